"""Folds: the same for every pipeline and strategy that shares the data and the seed."""

from numbers import Integral

import numpy as np

from pipeemb.data.dataset import Dataset, checked_seed
from pipeemb.data.splits import Fold, Splitter, stratified_order
from pipeemb.errors import PipeembError
from pipeemb.evaluate.metrics import metric_for, metric_named

__all__ = ["Fold", "make_folds"]

_FEWEST_SAMPLED, _FEWEST_SCORED = 1_000, 2_000
_FEWEST_OF_A_CLASS = 10  # so that what works on all rows, such as SMOTE, works on a sample too


def make_folds(
    data: Dataset | np.ndarray, n_folds: int = 10, seed: int = 0, metric: str | None = None
) -> list[Fold]:
    """The training rows and the test rows of each fold, for a dataset or for bare labels.

    A dataset's groups and times are respected. Without them, these are the folds of `StratifiedKFold`, or
    for regression of `KFold`. Folds on which the `metric` cannot be measured are refused.
    """
    if not isinstance(n_folds, int | Integral) or n_folds < 2:
        raise PipeembError(f"Cross-validation needs at least 2 folds, not {n_folds!r}.")
    if isinstance(data, Dataset):
        y, metric, folds = data.y, metric_for(data.task, metric), data.fold_rows(n_folds, seed)
    elif (y := np.asarray(data)).ndim == 1:
        metric = metric or "error"
        folds = Splitter(y, task=metric_named(metric).task).folds(n_folds, checked_seed(seed))
    else:
        raise PipeembError(f"Folds are made for a Dataset or for labels, not for {type(data).__name__}.")
    if reason := why_unscorable(y, folds, metric):
        raise PipeembError(reason)
    return folds


def samples_of(data: Dataset, fold: Fold, growth: int, seed: int) -> list[Fold]:
    """Parts of a fold, the smallest first. Each has `growth` times the training rows of the one before."""
    train, test = (rows[stratified_order(data.strata[rows], seed, _FEWEST_OF_A_CLASS)] for rows in fold)
    fewest = max(_FEWEST_SAMPLED, 2 * _FEWEST_OF_A_CLASS * len(np.unique(data.strata)))
    size, found = len(train), list[Fold]()
    while (size := size // growth) >= fewest:
        found.insert(0, (np.sort(train[:size]), np.sort(test[: max(size, _FEWEST_SCORED)])))
    return found


def why_unscorable(y: np.ndarray, folds: list[Fold], metric: str) -> str | None:
    """Test rows that all have one class can be ranked neither well nor badly, and have no variance."""
    measure = metric_named(metric)
    if measure.needs != "scores" and metric != "r2":
        return None
    mixed = sum((y[test] != y[test][0]).any() for _, test in folds)
    if mixed == len(folds):
        return None
    fewer = f"{mixed} folds or fewer, or " if mixed > 1 else ""
    what, verb, other = ("value", "judge", "rmse") if metric == "r2" else ("class", "rank", "balanced_error")
    return (
        f"{len(folds) - mixed} of the {len(folds)} folds would test on rows of a single {what}, which "
        f"{metric} cannot {verb}. Use {fewer}the metric {other}."
    )
