"""What one run has seen so far. Every decision is a function of this and the seed, so a run can resume."""

import math

import numpy as np

from pipeemb.pipeline import Pipeline
from pipeemb.trials.results import corrected


class History:
    def __init__(self, folds: int) -> None:
        self.folds = folds
        self.losses: dict[Pipeline, dict[int, float]] = {}  # by fold, for each pipeline that was started
        self.failed: set[Pipeline] = set()
        self.invalid: set[Pipeline] = set()
        self.invalid_in_a_row = 0

    def __contains__(self, pipeline: object) -> bool:
        return pipeline in self.losses or pipeline in self.invalid

    def __len__(self) -> int:
        return len(self.losses) + len(self.invalid)

    def start(self, pipeline: Pipeline) -> None:
        if pipeline not in self.losses:
            self.losses[pipeline] = {}
            self.invalid_in_a_row = 0

    def add(self, pipeline: Pipeline, fold: int | None, loss: float | None) -> None:
        if fold is None:
            self.invalid.add(pipeline)
            self.invalid_in_a_row += 1
            return
        self.start(pipeline)
        if loss is None:
            self.failed.add(pipeline)
            return
        self.losses[pipeline][fold] = loss

    def has_ended(self, pipeline: Pipeline) -> bool:
        """Whether it was skipped, has failed, or has run on every fold."""
        return pipeline in self.invalid or pipeline in self.failed or len(self.losses[pipeline]) == self.folds

    def estimates(self) -> dict[Pipeline, float]:
        """Each pipeline's loss as in `Trials.results`, in the order started; infinite where it failed."""
        seen = [pipeline for pipeline, own in self.losses.items() if own or pipeline in self.failed]
        cells = [
            (number, fold, loss)
            for number, pipeline in enumerate(seen)
            if pipeline not in self.failed
            for fold, loss in self.losses[pipeline].items()
        ]
        numbers, folds, losses = np.reshape(cells, (-1, 3)).T
        found, _ = corrected(
            len(seen), numbers.astype(int), folds.astype(int), losses, 0 * losses, self.folds
        )
        return {
            pipeline: math.inf if pipeline in self.failed else loss
            for pipeline, loss in zip(seen, found.tolist(), strict=True)
            if pipeline in self.failed or not math.isnan(loss)
        }
