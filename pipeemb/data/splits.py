"""Which rows train and which test: by class alone, by whole groups, or by time."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError
from pipeemb.progress import note

Fold = tuple[np.ndarray, np.ndarray]


class Splitter(NamedTuple):
    """The one choice among the ways of splitting: time comes first, then groups."""

    strata: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    task: Task = "classification"

    def split(self, share: float, seed: int) -> Fold:
        if self.times is not None:
            return split_by_time(self.times, self.groups, share)
        if self.groups is not None:
            return split_by_group(self.strata, self.groups, share, seed)
        return split_by_class(self.strata, share, seed)

    def folds(self, n_folds: int, seed: int) -> list[Fold]:
        if self.times is not None:
            return folds_by_time(self.times, self.groups, n_folds)
        if self.groups is not None:
            return folds_by_group(self.strata, self.groups, n_folds, seed)
        from sklearn.model_selection import KFold, StratifiedKFold

        y, by_class = self.strata, self.task == "classification"
        # R² needs two rows in each fold.
        most = np.unique(y, return_counts=True)[1].max() if by_class else len(y) // 2
        if most < n_folds:
            cause = f"The largest class has {most} rows" if by_class else f"There are {len(y)} rows"
            raise PipeembError(f"{cause}, too few for {n_folds} folds. Use fewer folds.")
        with warnings.catch_warnings():
            # A class with fewer rows than folds is absent from some test folds, which the metrics allow for.
            warnings.filterwarnings("ignore", "The least populated class")
            kind = StratifiedKFold if by_class else KFold
            return list(kind(n_folds, shuffle=True, random_state=seed).split(y, y))


def stratified_order(y: np.ndarray, seed: int, fewest: int = 1) -> np.ndarray:
    """An order of the rows that starts with so few of each class, and whose every prefix is stratified."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    labels = pd.Series(y[shuffled])
    by_class = labels.groupby(labels)
    place = by_class.cumcount().to_numpy()
    depth = np.where(place < fewest, 0, (place + 0.5) / by_class.transform("size").to_numpy())
    return shuffled[np.argsort(depth, kind="stable")]


def split_by_class(y: np.ndarray, share: float, seed: int) -> Fold:
    cut = max(len(y) - max(round(share * len(y)), 1), len(np.unique(y)))
    order = stratified_order(y, seed)
    return np.sort(order[:cut]), np.sort(order[cut:])


def split_by_group(y: np.ndarray, groups: np.ndarray, share: float, seed: int) -> Fold:
    tested = _deal(y, groups, np.array([1 - share, share]), seed) == 1
    for label in np.setdiff1d(y, y[~tested]):
        tested &= groups != groups[y == label][0]
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def folds_by_group(y: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> list[Fold]:
    if (count := len(np.unique(groups))) < 2:
        raise PipeembError(
            "The training rows are all of one group, which must stay together, so no fold can test on "
            "another. Add rows of other groups, or give --group none (group=) to part them."
        )
    if count < n_folds:
        note(f"The training rows form {count} groups, so there are {count} folds, not {n_folds}.")
    part = (
        _deal(y, groups, np.ones(n_folds), seed)
        if count >= n_folds
        else np.unique(groups, return_inverse=True)[1]
    )
    return [(np.flatnonzero(part != fold), np.flatnonzero(part == fold)) for fold in np.unique(part)]


def _deal(y: np.ndarray, groups: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """Each row's part. The groups go in random order, each to the part that most lacks its classes."""
    classes, members = (np.unique(values, return_inverse=True)[1] for values in (y, groups))
    held = np.zeros((members.max() + 1, classes.max() + 1))
    np.add.at(held, (members, classes), 1)
    held /= held.sum(axis=0)
    order = np.random.default_rng(seed).permutation(len(held))
    # A large group that came last would tip its part over.
    order = order[np.argsort(held.max(axis=1)[order] < 0.25 / len(shares), kind="stable")]
    loads, parts = np.zeros((len(shares), held.shape[1])), np.zeros(len(held), int)
    for group in order:
        own = held[group]
        # The small term sends a class that all parts lack to the emptiest.
        parts[group] = (((loads + own / 2) @ (own + 1e-9)) / shares).argmin()
        loads[parts[group]] += own
    return parts[members]


def split_by_time(times: np.ndarray, groups: np.ndarray | None, share: float) -> Fold:
    moments, before = _moments(times)
    start = moments[np.abs(before - (1 - share) * len(times)).argmin()] if len(moments) else np.inf
    return _window(times, groups, start, np.inf)


def folds_by_time(times: np.ndarray, groups: np.ndarray | None, n_folds: int) -> list[Fold]:
    """The later two thirds of the rows in blocks, each tested after training on all that came before it."""
    moments, before = _moments(times)
    if len(moments) < n_folds:
        raise PipeembError(
            f"The training rows have {len(moments) + 1} different times, too few for {n_folds} folds. "
            "Use fewer folds than times."
        )
    steps = np.arange(n_folds)
    wanted = np.searchsorted(before, len(times) * (1 + 2 * steps / n_folds) / 3)
    # Rows of one time are never parted, and each block holds a time of its own.
    starts = moments[np.minimum(np.maximum.accumulate(wanted - steps), len(moments) - n_folds) + steps]
    return [_window(times, groups, *span) for span in zip(starts, [*starts[1:], np.inf], strict=True)]


def _moments(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times at which the rows can be cut, and how many rows come before each."""
    moments, counts = np.unique(times, return_counts=True)
    return moments[1:], np.cumsum(counts)[:-1]


def _window(times: np.ndarray, groups: np.ndarray | None, start: float, end: float) -> Fold:
    """A group that is tested loses its earlier rows."""
    trained, tested = times < start, (times >= start) & (times < end)
    if groups is not None:
        trained &= ~np.isin(groups, groups[tested])
    return np.flatnonzero(trained), np.flatnonzero(tested)
