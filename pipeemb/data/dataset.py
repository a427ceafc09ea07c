"""A dataset, its identity, and its parts."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from pipeemb.data import splits
from pipeemb.data.origin import Origin
from pipeemb.data.signature import Signature
from pipeemb.data.tasks import TASKS, Task, strata
from pipeemb.errors import PipeembError, unknown


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features, and a label or a quantity for each row. `read_dataset` makes one, and checks it."""

    X: Any  # a DataFrame of float and category columns, or a scipy CSR matrix
    y: np.ndarray
    name: str = "data"
    test: "Dataset | None" = None
    groups: np.ndarray | None = None  # a number for each row; rows that share one are never parted
    times: np.ndarray | None = None  # a number for each row; later rows test what earlier ones trained
    splitting: str | None = None  # those two in words
    origin: Origin | None = None
    rows: np.ndarray | None = None  # in a part, each row's position in the whole
    task: Task = "classification"

    def __post_init__(self) -> None:
        if (
            not (isinstance(self.X, pd.DataFrame) or sparse.issparse(self.X))
            or np.shape(self.y) != self.X.shape[:1]
        ):
            raise PipeembError(
                "A Dataset holds a DataFrame or a sparse matrix, and a label for each row. "
                "read_dataset((X, y)) makes one from arrays."
            )
        if self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        for name in ("groups", "times"):
            if (values := getattr(self, name)) is not None and np.shape(values) != (len(self.y),):
                raise PipeembError(f"{self.name}: `{name}` needs one value for each of {len(self.y)} rows.")

    @cached_property
    def strata(self) -> np.ndarray:
        """What a sample keeps in proportion: each row's class, or the band of values in which it lies."""
        return strata(self.y, self.task)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the values in their order, with the test rows, groups and times. Names play no part."""
        digest = hashlib.blake2b(repr(self.X.shape).encode(), digest_size=16)
        if sparse.issparse(self.X):
            for part in (self.X.indptr, self.X.indices, self.X.data):
                digest.update(part.astype("<f8").tobytes())
        else:
            digest.update(pd.util.hash_pandas_object(self.X, index=False).to_numpy().tobytes())
        digest.update(repr(self.y.tolist()).encode())
        digest.update(b"regression" if self.task == "regression" else b"")
        digest.update(self.test.fingerprint.encode() if self.test else b"")
        for tag, values in ((b"groups", self.groups), (b"times", self.times)):
            if values is not None:
                digest.update(tag + pd.util.hash_array(np.asarray(values)).tobytes())
        return digest.hexdigest()

    @cached_property
    def signature(self) -> str:
        """One line of text by which the dataset, or a part of it, is recognised under any name."""
        return Signature.of(self).to_text()

    def take(self, rows: ArrayLike) -> "Dataset":
        """These rows, by position, without the test rows."""
        try:
            rows = np.arange(len(self.y))[np.ravel(rows) if np.size(rows) else []]
        except IndexError:
            raise PipeembError(f"{self.name}: give rows as positions from 0 to {len(self.y) - 1}.") from None
        X = self.X[rows] if sparse.issparse(self.X) else self.X.iloc[rows].reset_index(drop=True)
        groups, times = (
            None if each is None else np.asarray(each)[rows] for each in (self.groups, self.times)
        )
        places = rows if self.rows is None else self.rows[rows]
        return replace(self, X=X, y=self.y[rows], test=None, groups=groups, times=times, rows=places)

    def subsample(self, n: int, seed: int = 0) -> "Dataset":
        """At most `n` rows, with every class, or band of values, in about its share. The test rows stay."""
        if not isinstance(n, int | Integral):
            raise PipeembError(f"The number of rows is {n!r}. Give a whole number.")
        if n >= len(self.y):
            return self
        if n < (count := len(np.unique(self.strata))):
            kinds = "classes" if self.task == "classification" else "bands of values"
            raise PipeembError(f"{self.name}: {n} rows cannot hold its {count} {kinds}. Keep more rows.")
        order = splits.stratified_order(self.strata, checked_seed(seed))
        return replace(self.take(np.sort(order[:n])), test=self.test)

    def split(self, share: float = 0.25, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """Training and test rows: the test file, the latest share, or a stratified share of whole groups."""
        if self.test is not None:
            return replace(self, test=None), self.test
        if not isinstance(share, float | Real) or not 0 < share < 1:
            raise PipeembError(f"The test share is {share!r}. Give a number between 0 and 1.")
        train, test = self.split_rows(share, seed)
        if not len(test):
            cause = self.splitting or "every class has one row"
            raise PipeembError(f"{self.name}: {cause}, so no row can be set aside for testing.")
        self.require_trainable(train)
        return self.take(train), self.take(test)

    def split_rows(self, share: float, seed: int) -> splits.Fold:
        """The positions of the training rows, and of about this share of test rows."""
        return self._splitter.split(share, checked_seed(seed))

    def fold_rows(self, n_folds: int, seed: int) -> list[splits.Fold]:
        """The positions of the training rows and of the test rows of each fold."""
        folds = self._splitter.folds(n_folds, checked_seed(seed))
        for train, _ in folds:
            self.require_trainable(train)
        return folds

    @property
    def _splitter(self) -> splits.Splitter:
        return splits.Splitter(self.strata, self.groups, self.times, self.task)

    def require_trainable(self, rows: np.ndarray) -> None:
        """Refuse training rows in which groups or times have left fewer than two classes."""
        if (self.groups is not None or self.times is not None) and len(np.unique(self.y[rows])) < 2:
            kinds = "classes" if self.task == "classification" else "values"
            raise PipeembError(
                f"{self.name}: where {self.splitting or 'groups and times are respected'}, a split has fewer "
                f"than two {kinds} to train on. Add rows, or choose another group or time column."
            )

    def __repr__(self) -> str:
        rows, columns = self.X.shape
        target = f"{len(np.unique(self.y))} classes" if self.task == "classification" else self.task
        return f"<Dataset {self.name}: {rows} rows, {columns} features, {target}>"


def checked_seed(seed: int) -> int:
    if not isinstance(seed, int | Integral) or not 0 <= seed < 2**32:
        raise PipeembError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    return int(seed)
