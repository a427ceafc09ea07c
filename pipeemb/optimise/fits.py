"""The fits of a search: on fixed folds of the training rows, and at the end on the test rows."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from pipeemb.data import Dataset
from pipeemb.errors import require
from pipeemb.evaluate.folds import make_folds, samples_of
from pipeemb.evaluate.protocol import FOLDS, Protocol
from pipeemb.evaluate.spaces import imputes_itself
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import Job, Outcome, Workers
from pipeemb.optimise.stages import FOLDS_IF_LARGE, GROWTH, LARGE, Stages
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space


class Fits:
    """`train` is the data without its test rows: all that a strategy may see.

    Only large data has samples. A store that was begun without them is continued without, so its
    settings are given as `earlier`.
    """

    def __init__(
        self, space: Space, data: Dataset, protocol: Protocol, earlier: Mapping[str, Any] | None = None
    ) -> None:
        self.data, self.protocol, self.seed = data, protocol, protocol.seed
        self.metric = protocol.metric_on(data)
        self.train, test = data.split(protocol.test_share, self.seed)
        self.parts = replace(self.train, test=test)
        is_large = len(self.train.y) > LARGE and (not earlier or "samples" in earlier)
        usual = FOLDS_IF_LARGE if is_large else FOLDS
        self.folds = make_folds(
            self.train, usual if protocol.folds is None else protocol.folds, self.seed, self.metric
        )
        # In time, the last fold has the most rows.
        self._samples = samples_of(self.train, self.folds[-1], GROWTH, self.seed) if is_large else []
        sizes = [len(train) for train, _ in self._samples]
        self.stages = Stages(len(self.folds), len(self.folds[-1][0]), sizes)
        self.work = self.seconds = 0.0  # of all fits so far: in fits on a whole fold, and in time
        self._impute = not imputes_itself(space)
        self.settings = protocol.settings(data, len(self.folds))
        if is_large:
            self.settings["samples"] = sizes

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

    def submit(self, pipeline: Pipeline, stage: int, seconds_left: float) -> None:
        cut_short = seconds_left if seconds_left < self.workers.time_limit else None
        rows = self._samples[stage] if stage < 0 else self.folds[stage]
        self.workers.submit(Job(pipeline, *rows, self.metric, self._impute, self.seed, stage, cut_short))

    def next_done(self) -> tuple[Pipeline, int, Outcome | None]:
        """A fit that the end of the budget stopped has no outcome, as that is no fault of its pipeline."""
        job, outcome = self.workers.next_done()
        self.work += self.stages.rows_of(job.tag) / self.stages.rows
        self.seconds += outcome.seconds
        was_cut_short = outcome.status == "timeout" and job.time_limit is not None
        return job.pipeline, job.tag, None if was_cut_short else outcome

    def test(self, pipeline: Pipeline) -> Outcome:
        """Fit on all training rows and score on the test rows, as `to_sklearn` would, gaps filled."""
        rows = np.arange(len(self.train.y))
        limit = 4 * self.workers.time_limit  # up to twice the rows of a fold, and more to predict
        self.workers.submit(Job(pipeline, rows, None, self.metric, True, self.seed, None, limit))
        return self.workers.next_done()[1]
