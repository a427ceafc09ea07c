"""Folds: the same for every pipeline and strategy that shares the data and the seed."""

import warnings
from numbers import Integral

import numpy as np
from sklearn.model_selection import StratifiedKFold

from pipeemb.data.dataset import Dataset, checked_seed
from pipeemb.data.splits import Fold, folds_by_group, folds_by_time
from pipeemb.errors import PipeembError

__all__ = ["Fold", "make_folds"]


def make_folds(data: Dataset | np.ndarray, n_folds: int = 10, seed: int = 0) -> list[Fold]:
    """The training rows and the test rows of each fold, for a dataset or for bare labels.

    A dataset's groups and times are respected. Without them, these are the folds of `StratifiedKFold`.
    """
    if not isinstance(n_folds, Integral) or n_folds < 2:
        raise PipeembError(f"Cross-validation needs at least 2 folds, not {n_folds!r}.")
    seed = checked_seed(seed)
    if not isinstance(data, Dataset):
        return _stratified(data, n_folds, seed)
    if data.times is not None:
        folds = folds_by_time(data.times, data.groups, n_folds)
    elif data.groups is not None:
        folds = folds_by_group(data.y, data.groups, n_folds, seed)
    else:
        return _stratified(data.y, n_folds, seed)
    for train, _ in folds:
        data.require_trainable(train)
    return folds


def _stratified(y: np.ndarray, n_folds: int, seed: int) -> list[Fold]:
    if np.ndim(y) != 1:
        raise PipeembError(f"Folds are made for a Dataset or for labels, not for {type(y).__name__}.")
    largest = np.unique(y, return_counts=True)[1].max()
    if largest < n_folds:
        raise PipeembError(
            f"The largest class has {largest} rows, too few for {n_folds} folds. Use fewer folds."
        )
    with warnings.catch_warnings():
        # A class with fewer rows than folds is absent from some test folds, which the metrics allow for.
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y))
