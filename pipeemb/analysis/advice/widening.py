"""Bounds on which the good trials press, and how far to move them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from pipeemb.space import Range
from pipeemb.space.choices import as_range
from pipeemb.space.dimension import Dimension, rounded
from pipeemb.space.table import Column

_GOOD, _FEWEST_GOOD, _MOST_GOOD = 0.1, 5, 30
_OUTER = 0.2  # of a scale: where the good trials must crowd
_NEAR, _ON = 0.1, 0.02  # and where the best must lie, if the parameter matters and if that does not show
_FALSE_ALARMS = 0.01
_MOST_FACTOR = 10
_AT_LEAST_TWO = re.compile("split|bins|leaf_nodes|leaves")


@dataclass(frozen=True)
class Pressure:
    dimension: Dimension
    upper: bool
    further: float  # where the bound could move to
    crowding: int  # of the `good` trials
    good: int

    @property
    def bound(self) -> float:
        return self.dimension.marks[-self.upper]


def pressures(column: Column, ranks: np.ndarray, matters: bool) -> Iterator[Pressure]:
    """The bounds near which the best trial lies, and more of the good ones than chance would put there."""
    axis, rows = column.dimension, np.flatnonzero(column.active)
    good = rows[np.argsort(ranks[rows], kind="stable")][
        : int(np.clip(_GOOD * len(rows), _FEWEST_GOOD, _MOST_GOOD))
    ]
    if len(axis.marks) < 3 or len(rows) < 3 * _FEWEST_GOOD or ranks[good[0]] > np.quantile(ranks, _GOOD):
        return
    tried, marks = column.positions[good], axis.positions(axis.marks)
    for upper in (False, True):
        distances = np.abs(tried - upper)
        crowding = int((distances <= _OUTER).sum())
        by_chance = max(_OUTER, float(np.mean(np.abs(marks - upper) <= _OUTER)))
        presses = (
            distances[0] <= (_NEAR if matters else _ON)
            and bdtrc(crowding - 1, len(good), by_chance) < _FALSE_ALARMS
        )
        if presses and (further := _further(axis, upper)) != axis.marks[-upper]:
            yield Pressure(axis, upper, further, crowding, len(good))


def _further(axis: Dimension, upper: bool) -> float:
    """Half a range on, or one step of a list."""
    bound, inner, *_, opposite = axis.marks[::-1] if upper else axis.marks
    if scale := axis.range:
        factor = min(math.sqrt(scale.high / scale.low), _MOST_FACTOR) if scale.log else 1
        further = bound * factor ** (1 if upper else -1) if scale.log else bound + (bound - opposite) / 2
    else:
        low, second, *_ = axis.marks
        is_log = low > 0 and axis.marks[-1] - axis.marks[-2] > 1.5 * (second - low)
        scale = Range(low, axis.marks[-1], all(isinstance(number, int) for number in axis.marks), is_log)
        further = bound * bound / inner if is_log else 2 * bound - inner
    further = min(further, _ceiling(scale)) if upper else max(further, _floor(axis.name, scale))
    if further == bound:
        return bound
    tidy = rounded(further, scale) if scale.integer or abs(further) > abs(bound) else float(f"{further:.2g}")
    if grid := axis.grid or getattr(as_range(axis.numbers), "grid", None):
        tidy = round(bound + math.trunc(round((tidy - bound) / grid[1], 6)) * grid[1], 12)
    return max(tidy, bound) if upper else min(tidy, bound)


def _floor(name: str, scale: Range) -> float:
    """What is likely the model's own limit: most numbers may not reach 0, and -1 often means "no limit"."""
    if scale.low <= 0:
        return scale.low if scale.low in (0, -1) else -math.inf
    if not scale.integer:
        return scale.low / _MOST_FACTOR
    return 1 if scale.low <= 2 and not _AT_LEAST_TWO.search(name) else min(scale.low, 2)


def _ceiling(scale: Range) -> float:
    """A number that stays within 1 may be a share, and one that stays below 0 the logarithm of one."""
    if scale.high <= 0:
        return 0
    if scale.integer or scale.high > 1:
        return math.inf
    if not scale.log:
        return (scale.high + 1) / 2
    return 1.0 if scale.high < 1 or scale.low >= 0.1 else math.inf
