"""Stratified folds: the same for every pipeline and strategy that shares the labels and the seed."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold

from pipeemb.errors import PipeembError

Fold = tuple[np.ndarray, np.ndarray]


def make_folds(y: np.ndarray, n_folds: int = 10, seed: int = 0) -> list[Fold]:
    """The training rows and the test rows of each fold, as `StratifiedKFold` shuffles them."""
    largest = np.unique(y, return_counts=True)[1].max()
    if n_folds < 2:
        raise PipeembError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    if largest < n_folds:
        raise PipeembError(
            f"The largest class has {largest} rows, too few for {n_folds} folds. Use fewer folds."
        )
    with warnings.catch_warnings():
        # A class with fewer rows than folds is absent from some test folds, which the metrics allow for.
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y))
