"""What is sure about the training data of one fold, as it passes from step to step."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipeemb.evaluate.folds import Fold
from pipeemb.evaluate.sample import Sample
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
    centred: int = 0  # columns that are marked in a good part of any sample of rows, as after centring

    def __bool__(self) -> bool:
        return self.columns > 0

    @property
    def columns(self) -> int:
        return max(self.centred, self.test_columns, self.per_row if self.rows.any() else 0)

    def none(self) -> "Marks":
        return Marks(np.zeros_like(self.rows))

    def after_dropping_columns(self, count: int) -> "Marks":
        return Marks(self.rows, *(max(0, n - count) for n in (self.per_row, self.test_columns, self.centred)))

    def in_random_rows(self, draws: float | np.ndarray) -> "Marks":
        """As seen by learners that together draw each row `draws` times on average."""
        return self if np.sum(self.rows * draws) >= SURE else replace(self, rows=np.zeros_like(self.rows))

    def in_random_columns(self, kept: int, columns: int, learners: int) -> "Marks":
        """As seen by learners that each draw `kept` of the `columns`."""
        is_seen = self.columns + kept > columns or self.columns * learners * kept / columns >= SURE
        return self if is_seen else self.none()


@dataclass(frozen=True)
class Traits:
    fewest: np.ndarray  # bounds on the rows of each class
    most: np.ndarray
    columns: int  # at most
    gaps: Marks
    negatives: Marks
    ties: np.ndarray | None  # the most rows that share a value in each column, while those are the data's own
    row_limit: float = math.inf
    has_empty_column: bool = False
    sample: Sample | None = None  # in the first fold, up to the first step that changes the columns

    @classmethod
    def of_folds(cls, table: Table, folds: list[Fold]) -> list["Traits"]:
        gap_cells, negative_cells = table.X != table.X, table.X < 0
        gaps, negatives = _row_sums(gap_cells), _row_sums(negative_cells)
        ties = None if table.shape.sparse else np.array([_most_ties(column) for column in table.X.T])
        found: list[Traits] = []
        for train, test in folds:
            # Regression has, as it were, one class.
            classes = table.y[train] if table.classes else np.zeros(len(train))
            _, y, counts = np.unique(classes, return_inverse=True, return_counts=True)
            # Estimators refuse gaps when they predict as well, but negative values only when they fit.
            test_columns = int(np.count_nonzero(_row_sums(gap_cells[test].T)))
            centred = int(np.count_nonzero(_row_sums(negative_cells[train].T) >= 0.4 * len(train)))
            gap_marks = replace(_marks(gaps[train], y), test_columns=test_columns)
            negative_marks = replace(_marks(negatives[train], y), centred=centred)
            traits = cls(counts, counts, table.shape.columns, gap_marks, negative_marks, ties)
            is_empty = table.shape.gaps and _row_sums(gap_cells[train].T).max() == len(train)
            sample = None if found else Sample.of(table.X, train)
            found.append(replace(traits, has_empty_column=bool(is_empty), sample=sample))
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
            centred = marks.centred if fewest.sum() * marks.centred / 2 >= SURE or not dropped.any() else 0
            return replace(marks, rows=np.maximum(marks.rows - dropped, 0), centred=centred)

        return replace(self, fewest=fewest, most=most, gaps=left(self.gaps), negatives=left(self.negatives))


def _row_sums(cells: Any) -> np.ndarray:
    return np.asarray(cells.sum(axis=1)).ravel()


def _most_ties(column: np.ndarray) -> int:
    """Gaps count too, since an imputer may fill them with the commonest value."""
    gaps = np.isnan(column)
    return int(np.unique(column[~gaps], return_counts=True)[1].max(initial=0) + gaps.sum())


def _marks(cells_in_row: np.ndarray, y: np.ndarray) -> Marks:
    marked = cells_in_row > 0
    rows = np.bincount(y[marked], minlength=y.max() + 1)
    return Marks(rows, int(cells_in_row[marked].min()) if marked.any() else 0)
