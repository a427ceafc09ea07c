"""What searches observed, in memory and in a store."""

from pipeemb.trials.records import STATUSES, Run, Trials

__all__ = ["STATUSES", "Run", "Trials"]
