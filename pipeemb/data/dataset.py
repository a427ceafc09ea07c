"""A classification dataset, its identity, and its stratified parts."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from pipeemb.data.signature import Signature
from pipeemb.errors import PipeembError


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features and labels. `read_dataset` makes one, and checks it."""

    X: Any  # a DataFrame of float and category columns, or a scipy CSR matrix
    y: np.ndarray
    name: str = "data"
    test: "Dataset | None" = None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the values in their order, the test rows included. Names play no part."""
        digest = hashlib.blake2b(repr(self.X.shape).encode(), digest_size=16)
        if sparse.issparse(self.X):
            for part in (self.X.indptr, self.X.indices, self.X.data):
                digest.update(part.astype("<f8").tobytes())
        else:
            digest.update(pd.util.hash_pandas_object(self.X, index=False).to_numpy().tobytes())
        digest.update(repr(self.y.tolist()).encode())
        digest.update(self.test.fingerprint.encode() if self.test else b"")
        return digest.hexdigest()

    @cached_property
    def signature(self) -> str:
        """One line of text by which the dataset, or a part of it, is recognised under any name."""
        return Signature.of(self).to_text()

    def take(self, rows: ArrayLike) -> "Dataset":
        """These rows, by position, without the test rows."""
        rows = np.asarray(rows)
        X = self.X[rows] if sparse.issparse(self.X) else self.X.iloc[rows].reset_index(drop=True)
        return Dataset(X, self.y[rows], self.name)

    def subsample(self, n: int, seed: int = 0) -> "Dataset":
        """At most `n` rows, with every class in about its share. The test rows stay as they are."""
        if n >= len(self.y):
            return self
        classes = len(np.unique(self.y))
        if n < classes:
            raise PipeembError(f"{self.name}: {n} rows cannot hold its {classes} classes. Keep more rows.")
        return replace(self.take(np.sort(self._stratified_order(seed)[:n])), test=self.test)

    def split(self, share: float = 0.25, seed: int = 0) -> tuple["Dataset", "Dataset"]:
        """Training and test rows: the test file, or else a stratified share. Training keeps every class."""
        if self.test is not None:
            return replace(self, test=None), self.test
        if not 0 < share < 1:
            raise PipeembError(f"The test share is {share}. Give a number between 0 and 1.")
        cut = max(len(self.y) - max(round(share * len(self.y)), 1), len(np.unique(self.y)))
        if cut == len(self.y):
            raise PipeembError(f"{self.name}: every class has one row, so none can be set aside for testing.")
        order = self._stratified_order(seed)
        return self.take(np.sort(order[:cut])), self.take(np.sort(order[cut:]))

    def _stratified_order(self, seed: int) -> np.ndarray:
        """An order of the rows that starts with one of each class, and whose every prefix is stratified."""
        shuffled = np.random.default_rng(seed).permutation(len(self.y))
        labels = pd.Series(self.y[shuffled])
        by_class = labels.groupby(labels)
        place = by_class.cumcount().to_numpy()
        depth = np.where(place == 0, 0, (place + 0.5) / by_class.transform("size").to_numpy())
        return shuffled[np.argsort(depth, kind="stable")]

    def __repr__(self) -> str:
        rows, columns = self.X.shape
        return f"<Dataset {self.name}: {rows} rows, {columns} features, {len(np.unique(self.y))} classes>"
