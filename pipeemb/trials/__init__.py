"""What searches observed, in memory and in a store."""

from pipeemb.trials.observations import Observations
from pipeemb.trials.records import STATUSES, Best, Trials
from pipeemb.trials.results import FAILED, results_of, running_best
from pipeemb.trials.run import Run

__all__ = ["FAILED", "STATUSES", "Best", "Observations", "Run", "Trials", "results_of", "running_best"]
