"""Rows that belong together: those that share an id, and copies of one row."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.data.identifiers import HANDFUL

_SPARSE_COLUMNS_JUDGED = 100


def as_groups(values: pd.Series | np.ndarray) -> np.ndarray:
    """A number for each row. A row without a value is a group of its own."""
    groups = pd.factorize(values)[0]
    groups[groups < 0] = groups.max() + 1 + np.arange(np.count_nonzero(groups < 0))
    return groups


def joined(first: np.ndarray | None, second: np.ndarray) -> np.ndarray:
    """The smallest groups that part neither a group of the first nor one of the second."""
    if first is None:
        return second
    from scipy.sparse.csgraph import connected_components

    size = first.max() + second.max() + 2
    links = sparse.coo_matrix((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return as_groups(connected_components(links, directed=False)[1][first])


def can_be_split(groups: np.ndarray) -> bool:
    """Ids that cross, such as users' and films', chain nearly all rows into one group."""
    sizes = np.bincount(groups)
    return bool(len(sizes) > HANDFUL and sizes.max() <= len(groups) / 2)


def copies(X: Any, y: np.ndarray) -> np.ndarray | None:
    """Groups of rows with the same features, or None if rows repeat only rarely or by chance."""
    rng = np.random.default_rng(0)
    if sparse.issparse(X):
        filled = sparse.csr_matrix((np.nan_to_num(X.data, nan=np.pi), X.indices, X.indptr), X.shape)
        groups = as_groups(filled @ rng.random(X.shape[1]))
    else:
        groups = as_groups(pd.util.hash_pandas_object(X, index=False))
    classes = pd.factorize(y)[0]
    labelled = as_groups(groups * (classes.max() + 1) + classes)
    # A row that fills a tenth of the table is a common value, such as all zeros, and would fill a fold.
    is_common = np.bincount(groups)[groups] > max(len(y) / 10, 2)
    is_copy = pd.Series(labelled).duplicated().to_numpy() & ~is_common
    shares = np.bincount(classes, is_copy) / np.bincount(classes)
    if is_copy.sum() < 2 or (is_copy.mean() < 0.01 and shares.max() < 0.02):
        return None  # too few to move a loss
    if sparse.issparse(X):
        X = pd.DataFrame(
            X[:, np.argsort(-X.getnnz(axis=0), kind="stable")[:_SPARSE_COLUMNS_JUDGED]].toarray()
        )
    codes = [pd.factorize(column)[0] + 1 for _, column in X.items()]
    if _by_chance(codes, classes, labelled):
        return None
    return as_groups(np.where(is_common, np.nan, groups))


def _by_chance(codes: list[np.ndarray], classes: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the columns have so few values that equal rows are to be expected.

    Columns that go together make equal rows likelier than their own values suggest. They also make rows
    that differ in one cell, which copying does not.
    """
    sizes = np.bincount(rows)
    agreement = [np.sum((np.bincount(column) / len(rows)) ** 2) for column in codes]
    if np.sum(sizes * (sizes - 1.0)) < 2 * np.prod(agreement) * np.sum(np.bincount(classes) ** 2.0):
        return True
    first = np.unique(rows, return_index=True)[1]
    rng = np.random.default_rng(0)
    cells = [
        rng.integers(2**63, size=each.max() + 1, dtype=np.uint64)[each[first]] for each in (*codes, classes)
    ]
    whole = np.sum(cells, axis=0)
    near = [pd.Series(whole - cell).duplicated().sum() for cell in cells[:-1]]
    odds = np.minimum(agreement, 0.5) / (1 - np.minimum(agreement, 0.5))
    return bool(np.count_nonzero(sizes > 1) < 2 * np.sum(near * odds))
