"""Where a search fits a pipeline: on the folds, and with large data first on samples of the rows."""

from collections.abc import Sequence
from typing import NamedTuple

FOLDS_IF_LARGE = 3
LARGE = 5_000  # training rows, above which a search races on samples of them
GROWTH = 3  # from one sample to the next


class Stages(NamedTuple):
    """A *stage* is a fold's number, or below 0 a place in `samples`, counted from its end."""

    folds: int
    rows: int  # that a fold trains on
    samples: Sequence[int] = ()  # the rows that each trains on, the fewest first

    @property
    def sampled(self) -> range:
        return range(-len(self.samples), 0)

    def rows_of(self, stage: int) -> int:
        return self.samples[stage] if stage < 0 else self.rows

    def stored(self, stage: int) -> tuple[int, int | None]:
        """The fold and the budget by which a store knows this stage. The samples are of the last fold."""
        return stage if stage >= 0 else self.folds - 1, self.rows_of(stage) if self.samples else None

    def stage_of(self, fold: int, budget: int | None) -> int:
        return next((stage for stage in self.sampled if self.samples[stage] == budget), fold)
