"""What one run has seen so far. Every decision is a function of this and the seed, so a run can resume."""

import math

import numpy as np

from pipeemb.pipeline import Pipeline
from pipeemb.trials.results import corrected


class History:
    def __init__(self, folds: int, samples: int = 0) -> None:
        self.folds = folds
        self.samples: list[dict[Pipeline, float]] = [{} for _ in range(samples)]  # the losses on each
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
        """A `fold` below 0 is a place in `samples`, and None is for a pipeline that was skipped."""
        if fold is None:
            self.invalid.add(pipeline)
            self.invalid_in_a_row += 1
            return
        self.start(pipeline)
        if loss is None:
            self.failed.add(pipeline)
        elif fold < 0:
            self.samples[fold][pipeline] = loss
        else:
            self.losses[pipeline][fold] = loss

    @property
    def fitted(self) -> list[Pipeline]:
        """Those with a loss or a failure, in the order started."""
        sampled = self.samples[0] if self.samples else {}
        return [each for each, own in self.losses.items() if own or each in self.failed or each in sampled]

    def has_ended(self, pipeline: Pipeline) -> bool:
        """Whether it was skipped, has failed, or has run on every fold."""
        return pipeline in self.invalid or pipeline in self.failed or len(self.losses[pipeline]) == self.folds

    def estimates(self) -> dict[Pipeline, float]:
        """Each pipeline's loss as in `Trials.results`, in the order started; infinite where it failed."""
        seen, stages = self.fitted, range(-len(self.samples), self.folds)
        cells = [
            (number, stage, loss)
            for number, pipeline in enumerate(seen)
            if pipeline not in self.failed
            for stage, loss in self._by_stage(pipeline).items()
        ]
        numbers, stage, losses = np.reshape(cells, (-1, 3)).T
        conditions, budgets = stage.astype(int) - stages[0], stage.clip(max=0) - stages[0]
        found, _ = corrected(len(seen), numbers.astype(int), conditions, losses, budgets, self.folds)
        return {
            pipeline: math.inf if pipeline in self.failed else loss
            for pipeline, loss in zip(seen, found.tolist(), strict=True)
            if pipeline in self.failed or not math.isnan(loss)
        }

    def _by_stage(self, pipeline: Pipeline) -> dict[int, float]:
        samples = enumerate(self.samples, -len(self.samples))
        return {stage: own[pipeline] for stage, own in samples if pipeline in own} | self.losses[pipeline]
