"""What is sure about the training data of one fold, as it passes from step to step."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipeemb.evaluate.folds import Fold
from pipeemb.evaluate.table import Table

# Where a step draws at random, an outcome counts as sure if it is expected this often: it then
# fails to happen about once in a million.
SURE = 14.0


@dataclass(frozen=True)
class Marks:
    """The gaps, or the negative values, that are sure to be there. Every count is a lower bound."""

    rows: np.ndarray  # marked training rows in each class
    per_row: int = 0  # marked cells in each of those rows
    test_columns: int = 0  # marked columns among the rows to be predicted
    everywhere: bool = False  # in about half of every column, as after centring

    def __bool__(self) -> bool:
        return self.everywhere or self.test_columns > 0 or (self.per_row > 0 and bool(self.rows.any()))

    def none(self) -> "Marks":
        return Marks(np.zeros_like(self.rows))

    def after_dropping_columns(self, count: int) -> "Marks":
        return replace(self, per_row=max(0, self.per_row - count), test_columns=max(0, self.test_columns - count))

    def in_random_rows(self, draws: float | np.ndarray) -> "Marks":
        """As seen by learners that together draw each row `draws` times on average."""
        return self if np.sum(self.rows * draws) >= SURE else replace(self, rows=np.zeros_like(self.rows))

    def in_random_columns(self, draws: float) -> "Marks":
        columns = max(self.test_columns, self.per_row if self.rows.any() else 0)
        return self if self.everywhere or columns * draws >= SURE else self.none()


@dataclass(frozen=True)
class Traits:
    fewest: np.ndarray  # bounds on the rows of each class
    most: np.ndarray
    columns: int  # at most
    gaps: Marks
    negatives: Marks
    row_limit: float = math.inf

    @classmethod
    def of_folds(cls, table: Table, folds: list[Fold]) -> list["Traits"]:
        gap_cells, negative_cells = table.X != table.X, table.X < 0
        gaps, negatives = _row_sums(gap_cells), _row_sums(negative_cells)
        found = []
        for train, test in folds:
            _, y, counts = np.unique(table.y[train], return_inverse=True, return_counts=True)
            # Estimators refuse gaps when they predict as well, but negative values only when they fit.
            test_columns = int(np.count_nonzero(_row_sums(gap_cells[test].T)))
            marks = replace(_marks(gaps[train], y), test_columns=test_columns), _marks(negatives[train], y)
            found.append(cls(counts, counts, table.shape.columns, *marks))
        return found

    @property
    def rows(self) -> int:
        """At most."""
        return int(min(self.most.sum(), self.row_limit))

    @property
    def exact(self) -> bool:
        return bool((self.fewest == self.most).all())

    @property
    def smallest_class(self) -> float:
        """Some class has at least one row, and at most this many."""
        present = self.most[self.fewest > 0]
        return present.min() if len(present) else math.inf

    def with_classes(self, fewest: np.ndarray, most: np.ndarray) -> "Traits":
        """After rows were added, or dropped by a choice that cannot be foreseen."""
        dropped = np.maximum(self.most - fewest, 0)

        def left(marks: Marks) -> Marks:
            everywhere = marks.everywhere and fewest.sum() * self.columns / 2 >= SURE
            return replace(marks, rows=np.maximum(marks.rows - dropped, 0), everywhere=bool(everywhere))

        return replace(self, fewest=fewest, most=most, gaps=left(self.gaps), negatives=left(self.negatives))


def _row_sums(cells: Any) -> np.ndarray:
    return np.asarray(cells.sum(axis=1)).ravel()


def _marks(cells_in_row: np.ndarray, y: np.ndarray) -> Marks:
    marked = cells_in_row > 0
    rows = np.bincount(y[marked], minlength=y.max() + 1)
    return Marks(rows, int(cells_in_row[marked].min()) if marked.any() else 0)
