"""Folds: the same for every pipeline and strategy that shares the data and the seed."""

import warnings
from numbers import Integral

import numpy as np
from sklearn.model_selection import StratifiedKFold

from pipeemb.data.dataset import Dataset, checked_seed
from pipeemb.data.splits import Fold, folds_by_group, folds_by_time
from pipeemb.errors import PipeembError
from pipeemb.evaluate.metrics import metric_named

__all__ = ["Fold", "make_folds"]


def make_folds(
    data: Dataset | np.ndarray, n_folds: int = 10, seed: int = 0, metric: str = "error"
) -> list[Fold]:
    """The training rows and the test rows of each fold, for a dataset or for bare labels.

    A dataset's groups and times are respected. Without them, these are the folds of `StratifiedKFold`.
    Folds on which the `metric` cannot be measured are refused.
    """
    if not isinstance(n_folds, int | Integral) or n_folds < 2:
        raise PipeembError(f"Cross-validation needs at least 2 folds, not {n_folds!r}.")
    seed = checked_seed(seed)
    y = data.y if isinstance(data, Dataset) else np.asarray(data)
    if isinstance(data, Dataset) and data.times is not None:
        folds = folds_by_time(data.times, data.groups, n_folds)
    elif isinstance(data, Dataset) and data.groups is not None:
        folds = folds_by_group(y, data.groups, n_folds, seed)
    elif y.ndim == 1:
        folds = _stratified(y, n_folds, seed)
    else:
        raise PipeembError(f"Folds are made for a Dataset or for labels, not for {type(data).__name__}.")
    if isinstance(data, Dataset):
        for train, _ in folds:
            data.require_trainable(train)
    if reason := why_unscorable(y, folds, metric):
        raise PipeembError(reason)
    return folds


def why_unscorable(y: np.ndarray, folds: list[Fold], metric: str) -> str | None:
    """A ranking of test rows that are all of one class is neither good nor bad."""
    measure = metric_named(metric)
    mixed = (
        sum((y[test] != y[test][0]).any() for _, test in folds) if measure.needs == "scores" else len(folds)
    )
    if mixed == len(folds):
        return None
    fewer = f"{mixed} folds or fewer, or " if mixed > 1 else ""
    return (
        f"{len(folds) - mixed} of the {len(folds)} folds would test on rows of a single class, which "
        f"{metric} cannot rank. Use {fewer}the metric balanced_error."
    )


def _stratified(y: np.ndarray, n_folds: int, seed: int) -> list[Fold]:
    largest = np.unique(y, return_counts=True)[1].max()
    if largest < n_folds:
        raise PipeembError(
            f"The largest class has {largest} rows, too few for {n_folds} folds. Use fewer folds."
        )
    with warnings.catch_warnings():
        # A class with fewer rows than folds is absent from some test folds, which the metrics allow for.
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y))
