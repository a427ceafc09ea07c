"""A dataset as the matrix that estimators take.

Each category gets one column per level. That is a fixed function of a row, which learns nothing from
labels or from other rows' values, so it is applied once and not again in each fold.
"""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from pipeemb.data import Dataset
from pipeemb.evaluate.calls import Call, build
from pipeemb.evaluate.component import Shape

MAX_DENSE_LEVELS = 1_000


@dataclass(frozen=True)
class Table:
    X: Any  # a float array or a CSR matrix
    y: np.ndarray  # each row's class, as its place among the sorted labels
    classes: int
    shape: Shape
    encoder: Call | None  # what turns the dataset's own X into this one


_tables: WeakKeyDictionary[Dataset, Table] = WeakKeyDictionary()


def prepare(data: Dataset) -> Table:
    if data not in _tables:
        encoder = None if sparse.issparse(data.X) else _encoder(data.X)
        X = build(encoder).fit_transform(data.X) if encoder else data.X
        is_sparse = sparse.issparse(X)
        X = X.tocsr() if is_sparse else np.ascontiguousarray(X, dtype=float)
        cells = np.asarray(X.data if is_sparse else X)
        labels, y = np.unique(data.y, return_inverse=True)
        shape = Shape(len(y), X.shape[1], is_sparse, bool(np.isnan(cells).any()), bool((cells < 0).any()))
        _tables[data] = Table(X, y, len(labels), shape, encoder)
    return _tables[data]


def _encoder(frame: Any) -> Call | None:
    """Numbers first, then the levels. A missing or unknown level sets none of its category's columns."""
    levels = {
        name: sorted(column.dropna().unique().tolist()) or [""]
        for name, column in frame.select_dtypes("category").items()
    }
    if not levels:
        return None
    is_wide = sum(map(len, levels.values())) > MAX_DENSE_LEVELS
    one_hot = Call(
        "sklearn.preprocessing:OneHotEncoder",
        {"categories": list(levels.values()), "handle_unknown": "ignore", "sparse_output": is_wide},
    )
    numbers = [name for name in frame.columns if name not in levels]
    parts = [("numbers", "passthrough", numbers), ("levels", one_hot, list(levels))]
    return Call("sklearn.compose:ColumnTransformer", {"sparse_threshold": float(is_wide)}, (parts,))
