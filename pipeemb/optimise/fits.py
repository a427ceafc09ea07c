"""The fits of a search: on fixed folds of the training rows, and at the end on the test rows."""

import time
from dataclasses import replace
from functools import cached_property
from numbers import Integral

import numpy as np

from pipeemb.data import Dataset
from pipeemb.errors import require
from pipeemb.evaluate.folds import make_folds
from pipeemb.evaluate.protocol import Protocol
from pipeemb.evaluate.spaces import imputes_itself
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import Job, Outcome, Workers
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space


class Fits:
    """`train` is the data without its test rows: all that a strategy may see."""

    def __init__(self, space: Space, data: Dataset, protocol: Protocol) -> None:
        self.data, self.protocol, self.seed = data, protocol, protocol.seed
        self.metric = protocol.metric_on(data)
        self.train, test = data.split(protocol.test_share, self.seed)
        self.parts = replace(self.train, test=test)
        self.folds = make_folds(self.train, protocol.folds, self.seed, self.metric)
        self._impute = not imputes_itself(space)
        self.settings = protocol.settings(data)

    def start(self, workers: int = 1, scheduler: str | None = None) -> Workers:
        """Start the workers, for the caller to close."""
        require(workers, Integral, "workers")
        self.workers = Workers(self.parts, workers, scheduler, **self.protocol.limits)
        return self.workers

    def why_invalid(self, pipeline: Pipeline) -> str | None:
        return self._validity.why_invalid(pipeline)

    @cached_property
    def _validity(self) -> Validity:
        return Validity(self.train, metric=self.metric, impute=self._impute, folds=self.folds)

    def wait_for_workers(self) -> float:
        """Returns the seconds waited, which no run should pay for being the first."""
        start = time.monotonic()
        self.workers.wait_until_ready()
        return time.monotonic() - start

    def submit(self, pipeline: Pipeline, fold: int, seconds_left: float) -> None:
        cut_short = seconds_left if seconds_left < self.workers.time_limit else None
        job = Job(pipeline, *self.folds[fold], self.metric, self._impute, self.seed, fold, cut_short)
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
        self.workers.submit(Job(pipeline, rows, None, self.metric, True, self.seed, None, limit))
        return self.workers.next_done()[1]
