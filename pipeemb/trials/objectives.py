"""The objectives of runs, and the trials that no other beats on all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeemb.trials.run import Run

MOST_FOR_VOLUME = 3  # objectives; with more, following a long run takes minutes
_MARGIN = 0.1  # beyond the worst, so that the ends of a front add volume too


class Objective(NamedTuple):
    name: str
    maximised: bool
    column: str  # of `Trials.frame` and `Trials.tried`. It holds losses, so lower is better

    @property
    def sign(self) -> int:
        """A loss times this is the score as people know it."""
        return -1 if self.maximised else 1

    @property
    def direction(self) -> str:
        return f"({'higher' if self.maximised else 'lower'} is better)"

    def __str__(self) -> str:
        return f"{self.name} {self.direction}"


def loss_column(name: str) -> str:
    return f"loss:{name}"


def objectives_of(runs: Sequence[Run]) -> list[Objective]:
    """The first run's, without any that another run lacks."""
    if not runs:
        return []
    first = runs[0]
    shared = [
        Objective(name, maximised, loss_column(name))
        for name, maximised in (first.other_objectives or {}).items()
        if all((run.other_objectives or {}).get(name) == maximised for run in runs)
    ]
    name = first.metric.partition(" (mean over ")[0] if shared else first.metric
    return [Objective(name, first.maximised, "loss"), *shared]


def unbeaten(losses: np.ndarray) -> np.ndarray:
    """Which rows no other row beats. Equal rows do not beat each other."""
    if not len(losses) or losses.shape[1] == 1:
        return np.asarray(losses[:, 0] == losses.min(initial=np.inf))
    rows, places = np.unique(losses, axis=0, return_inverse=True)
    is_kept, left = np.zeros(len(rows), bool), np.arange(len(rows))
    while len(left):  # in sorted order, no row beats an earlier one
        is_kept[left[0]] = True
        left = left[(rows[left] < rows[left[0]]).any(axis=1)]
    return is_kept[places.ravel()]


def volumes(losses: np.ndarray, best: np.ndarray, worst: np.ndarray) -> np.ndarray:
    """The hypervolume after each row: the beaten share of the box from `best` to just past `worst`."""
    from moarchiving import get_mo_archive

    scaled = (losses - best) / np.where(worst > best, worst - best, 1) / (1 + _MARGIN)
    front, found = get_mo_archive(reference_point=[1.0] * len(best)), []
    for point in scaled.tolist():
        front.add(point)
        found.append(front.hypervolume)
    return np.array(found, float)
