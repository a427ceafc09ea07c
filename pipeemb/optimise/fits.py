"""The fits of a search: on fixed folds of the training rows, and at the end on the test rows."""

import time

import numpy as np

from pipeemb.evaluate.folds import Fold
from pipeemb.evaluate.workers import Job, Outcome, Workers
from pipeemb.pipeline import Pipeline


class Fits:
    def __init__(self, workers: Workers, folds: list[Fold], metric: str, impute: bool, seed: int) -> None:
        self.workers, self.folds, self.seed = workers, folds, seed
        self._metric, self._impute = metric, impute

    def wait_for_workers(self) -> float:
        """Returns the seconds waited, which no run should pay for being the first."""
        start = time.monotonic()
        self.workers.wait_until_ready()
        return time.monotonic() - start

    def submit(self, pipeline: Pipeline, fold: int, seconds_left: float) -> None:
        cut_short = seconds_left if seconds_left < self.workers.time_limit else None
        train_rows, test_rows = self.folds[fold]
        job = Job(pipeline, train_rows, test_rows, self._metric, self._impute, self.seed, fold, cut_short)
        self.workers.submit(job)

    def next_done(self) -> tuple[Pipeline, int, Outcome | None]:
        """A fit that the end of the budget stopped has no outcome, as that is no fault of its pipeline."""
        job, outcome = self.workers.next_done()
        was_cut_short = outcome.status == "timeout" and job.time_limit is not None
        return job.pipeline, job.tag, None if was_cut_short else outcome

    def test(self, pipeline: Pipeline) -> Outcome:
        """Fit on all training rows and score on the test rows, as `to_sklearn` would, gaps filled."""
        rows = np.sort(np.concatenate(self.folds[0]))
        time_limit = 4 * self.workers.time_limit  # up to twice the rows of a fold, and more to predict
        self.workers.submit(Job(pipeline, rows, None, self._metric, True, self.seed, None, time_limit))
        return self.workers.next_done()[1]
