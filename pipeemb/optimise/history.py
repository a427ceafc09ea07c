"""What one run has seen so far. Every decision is a function of this and the seed, so a run can resume."""

import math
from statistics import fmean

from pipeemb.pipeline import Pipeline


class History:
    def __init__(self, folds: int) -> None:
        self.folds = folds
        self.losses: dict[Pipeline, dict[int, float]] = {}  # by fold, for each pipeline that was started
        self.failed: set[Pipeline] = set()
        self.invalid: set[Pipeline] = set()
        self.invalid_in_a_row = 0
        self._complete: list[Pipeline] = []

    def __contains__(self, pipeline: Pipeline) -> bool:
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
        if len(self.losses[pipeline]) == self.folds:
            self._complete.append(pipeline)

    def estimates(self) -> dict[Pipeline, float]:
        """Each pipeline's likely mean over all folds, in the order started; infinite where it failed.

        Most pipelines run on a fold or two, and folds differ more than good pipelines do. So a fold's
        difficulty, as the pipelines with all folds show it, is taken out of its losses.
        """
        complete = [self.losses[pipeline] for pipeline in self._complete] or [
            dict.fromkeys(range(self.folds), 0.0)
        ]
        by_fold = [fmean([losses[fold] for losses in complete]) for fold in range(self.folds)]
        overall = fmean(by_fold)
        estimates = {
            pipeline: overall + sum([loss - by_fold[fold] for fold, loss in losses.items()]) / len(losses)
            if losses
            else math.inf
            for pipeline, losses in self.losses.items()
            if losses or pipeline in self.failed
        }
        return estimates | dict.fromkeys(self.failed, math.inf)
