"""A dataset as the matrix that estimators take.

The whole dataset is encoded once. A fit then gets only the columns of the levels that its training rows
hold, which is the matrix that an encoder fitted on those rows would give.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.data import Dataset
from pipeemb.data.tasks import Task
from pipeemb.errors import require
from pipeemb.evaluate.calls import Call, build
from pipeemb.evaluate.component import Shape

MAX_DENSE_LEVELS = 1_000
ENCODER = "pipeemb.evaluate.encoding:TableEncoder"


class Parts(NamedTuple):
    """The rows of one fit."""

    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    shape: Shape


@dataclass(frozen=True)
class Table:
    X: Any  # a float array or a CSR matrix
    y: np.ndarray  # each row's class, as its place among the labels; or its value
    labels: np.ndarray  # none in regression
    shape: Shape
    encoder: Any  # fitted, or None where there is no category
    first_level: int  # the columns from here on are levels

    @property
    def classes(self) -> int:
        return len(self.labels)

    @property
    def sought(self) -> int | None:
        """Of two classes, the rarer; of two equal ones, the second."""
        return 1 - int(np.bincount(self.y).argmax()) if self.classes == 2 else None

    def fold(self, train_rows: np.ndarray, test_rows: np.ndarray) -> Parts:
        return self._parts(train_rows, self.X[test_rows], self.y[test_rows], self.shape)

    def against(self, train_rows: np.ndarray, test: Dataset) -> Parts:
        """With other data as the test rows. Its classes that this table lacks are numbered last."""
        X = _matrix(test.X, self.encoder)
        y = test.y
        if self.classes:
            y = pd.Index([*self.labels, *np.setdiff1d(y, self.labels)]).get_indexer(y)
        other = _shape(X, test.task)
        shape = self.shape._replace(
            gaps=self.shape.gaps or other.gaps, negative=self.shape.negative or other.negative
        )
        return self._parts(train_rows, X, y, shape)

    def _parts(self, train_rows: np.ndarray, X_test: Any, y_test: np.ndarray, shape: Shape) -> Parts:
        X_train = self.X[train_rows]
        if self.encoder is not None:
            seen = X_train.getnnz(axis=0) > 0 if shape.sparse else X_train.any(axis=0)
            seen[: self.first_level] = True
            if not seen.all():
                X_train, X_test = (_matrix(X[:, seen]) for X in (X_train, X_test))
                shape = shape._replace(unseen=int(np.count_nonzero(~seen)))
        return Parts(X_train, self.y[train_rows], X_test, y_test, shape)


_tables: WeakKeyDictionary[Dataset, Table] = WeakKeyDictionary()


def prepare(data: Dataset) -> Table:
    require(data, Dataset, "The data", "Read it with read_dataset.")
    if data not in _tables:
        encoder = build(encoder_for(data)).fit(data.X) if _categories(data) else None
        X = _matrix(data.X, encoder)
        labels, y = np.empty(0), data.y
        if data.task == "classification":
            labels, y = np.unique(data.y, return_inverse=True)
        levels = sum(map(len, encoder.levels_.values())) if encoder else 0
        _tables[data] = Table(X, y, labels, _shape(X, data.task), encoder, X.shape[1] - levels)
    return _tables[data]


def encoder_for(data: Dataset) -> Call | None:
    """The step that takes the dataset's X, or its file's table. None if both are only plain numbers."""
    forms, categories = data.origin.forms if data.origin else {}, _categories(data)
    if sparse.issparse(data.X) or not (
        categories or forms or (data.origin and data.origin.leaves_out_columns)
    ):
        return None
    columns = {
        str(name).strip(): forms.get(name, "category" if name in categories else "number") for name in data.X
    }
    is_wide = sum(data.X[name].nunique() for name in categories) > MAX_DENSE_LEVELS
    return Call(ENCODER, {"sparse": True} if is_wide else {}, (columns,))


def _categories(data: Dataset) -> list[str]:
    return [] if sparse.issparse(data.X) else list(data.X.select_dtypes("category"))


def _matrix(X: Any, encoder: Any = None) -> Any:
    X = X if encoder is None else encoder.transform(X)
    return X.tocsr() if sparse.issparse(X) else np.ascontiguousarray(X, dtype=float)


def _shape(X: Any, task: Task) -> Shape:
    cells = np.asarray(X.data if sparse.issparse(X) else X)
    gaps, negative = bool(np.isnan(cells).any()), bool((cells < 0).any())
    return Shape(X.shape[0], X.shape[1], sparse.issparse(X), gaps, negative, task=task)
