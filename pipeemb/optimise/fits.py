"""The fits of a search: on fixed folds of the training rows, and at the end on the test rows."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real

import numpy as np

from pipeemb.data import Dataset
from pipeemb.errors import require
from pipeemb.evaluate.folds import make_folds
from pipeemb.evaluate.metrics import metric_named
from pipeemb.evaluate.spaces import imputes_itself
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import MEMORY_LIMIT, TIME_LIMIT, Job, Outcome, Workers
from pipeemb.optimise.plan import checked_seed
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space


@dataclass(frozen=True)
class Protocol:
    """The settings on which a pipeline's losses depend. `seed` fixes the splits and the estimators."""

    folds: int = 10
    metric: str = "error"
    test_share: float = 0.25
    seed: int = 0
    time_limit: float | None = TIME_LIMIT
    memory_limit: float | None = MEMORY_LIMIT

    def __post_init__(self) -> None:
        require(self.folds, Integral, "folds")
        require(self.metric, str, "metric")
        require(self.test_share, Real, "test_share")
        for limit in ("time_limit", "memory_limit"):
            require(getattr(self, limit), Real | None, limit)
        metric_named(self.metric)
        object.__setattr__(self, "seed", checked_seed(self.seed))


class Fits:
    """`train` is the data without its test rows: all that a strategy may see."""

    def __init__(self, space: Space, data: Dataset, protocol: Protocol) -> None:
        self.data, self.protocol, self.seed = data, protocol, protocol.seed
        self.train, test = data.split(protocol.test_share, self.seed)
        self.parts = replace(self.train, test=test)
        self.folds = make_folds(self.train, protocol.folds, self.seed, protocol.metric)
        self._impute = not imputes_itself(space)
        self.settings = {  # what the runs of one store have in common
            "splitting": data.splitting,
            "dataset": data.fingerprint,
            "test share": protocol.test_share if data.test is None else None,
            "folds": len(self.folds),
            "metric": protocol.metric,
            "seed": self.seed,
            "time limit": protocol.time_limit,
            "memory limit": protocol.memory_limit,
        }

    def start(self, workers: int = 1, scheduler: str | None = None) -> Workers:
        """Start the workers, for the caller to close."""
        require(workers, Integral, "workers")
        self.workers = Workers(
            self.parts,
            workers,
            scheduler,
            time_limit=self.protocol.time_limit,
            memory_limit=self.protocol.memory_limit,
        )
        return self.workers

    def why_invalid(self, pipeline: Pipeline) -> str | None:
        return self._validity.why_invalid(pipeline)

    @cached_property
    def _validity(self) -> Validity:
        return Validity(self.train, metric=self.protocol.metric, impute=self._impute, folds=self.folds)

    def wait_for_workers(self) -> float:
        """Returns the seconds waited, which no run should pay for being the first."""
        start = time.monotonic()
        self.workers.wait_until_ready()
        return time.monotonic() - start

    def submit(self, pipeline: Pipeline, fold: int, seconds_left: float) -> None:
        cut_short = seconds_left if seconds_left < self.workers.time_limit else None
        job = Job(pipeline, *self.folds[fold], self.protocol.metric, self._impute, self.seed, fold, cut_short)
        self.workers.submit(job)

    def next_done(self) -> tuple[Pipeline, int, Outcome | None]:
        """A fit that the end of the budget stopped has no outcome, as that is no fault of its pipeline."""
        job, outcome = self.workers.next_done()
        was_cut_short = outcome.status == "timeout" and job.time_limit is not None
        return job.pipeline, job.tag, None if was_cut_short else outcome

    def test(self, pipeline: Pipeline) -> Outcome:
        """Fit on all training rows and score on the test rows, as `to_sklearn` would, gaps filled."""
        rows = np.arange(len(self.train.y))
        limit = 4 * self.workers.time_limit  # up to twice the rows of a fold, and more to predict
        self.workers.submit(Job(pipeline, rows, None, self.protocol.metric, True, self.seed, None, limit))
        return self.workers.next_done()[1]
