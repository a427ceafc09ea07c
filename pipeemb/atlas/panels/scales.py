"""A Dimension as an atlas stores it, so that its points stay where they are when the space grows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeemb.space import Range
from pipeemb.space.choices import is_finite, listed
from pipeemb.space.dimension import Dimension, round_numbers

UNUSED = "unused"
_KNOTS = 9
_MOST_LISTED = 12  # a range of no more whole numbers than this is treated as a list of them


@dataclass(frozen=True)
class Scale:
    name: str
    knots: Sequence[float]  # the listed numbers, or even steps through a range
    levels: Sequence[str]  # the other values
    listed: bool = True
    log: bool = False
    integer: bool = False

    @classmethod
    def of(cls, dimension: Dimension, seen: Iterable[Any]) -> "Scale":
        """Of the values that are no numbers, it has those `seen`."""
        name, scale = dimension.name, dimension.range
        texts = {str(value) for value in seen if not dimension.orders(value)}
        levels = [
            text for text in dict.fromkeys([*map(str, listed(dimension.domain)), UNUSED]) if text in texts
        ]
        if not scale:
            return cls(name, dimension.numbers, levels)
        if scale.count <= _MOST_LISTED:
            return cls(name, list(range(int(scale.low), int(scale.high) + 1)), levels)
        ends = scale.low - scale.integer / 2, scale.high + scale.integer / 2
        knots = (np.geomspace if scale.log else np.linspace)(*ends, _KNOTS)
        return cls(name, knots.tolist(), levels, False, scale.log, scale.integer)

    def read(self, values: Sequence[Any], jitter: Any = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each value's index among the knots and then the levels, and its place on a line from 0 to 1.

        `jitter`, from -0.5 to 0.5, spreads equal values over their band. A value that the scale lacks lies
        beyond an end of the line.
        """
        knots, number_of = len(self.knots), {level: number for number, level in enumerate(self.levels)}
        numbers = np.array([value if knots and is_finite(value) else np.nan for value in values], dtype=float)
        other = np.isnan(numbers)
        level = np.zeros(len(values))
        level[other] = [
            number_of.get(str(values[row]), len(self.levels)) for row in np.flatnonzero(other).tolist()
        ]
        room = knots if self.listed else max(4, 2 * len(self.levels))
        index, place = knots + level, room + level + 0.5 + jitter
        if knots:
            scaled = numbers + jitter * self.integer, np.array(self.knots, dtype=float)
            if self.log:
                scaled = np.log(scaled[0].clip(min=1e-300)), np.log(scaled[1])
            at = extended(*scaled, np.arange(knots))
            along = at + 0.5 + jitter if self.listed else at * room / (knots - 1)
            index = np.where(other, index, at.clip(0, knots - 1))
            place = np.where(other, place, along.clip(max=room) if self.levels else along)
        return index, place / (room + len(self.levels))

    @property
    def size(self) -> int:
        return len(self.knots) + len(self.levels)

    def marks(self) -> list[Any]:
        """Values that deserve a tick."""
        if self.listed:
            return [*self.knots[:: -(-len(self.knots) // _MOST_LISTED) or 1], *self.levels]
        half = self.integer / 2
        return [
            *round_numbers(Range(self.knots[0] + half, self.knots[-1] - half, self.integer, self.log)),
            *self.levels,
        ]


def extended(x: np.ndarray, known: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Linear interpolation that goes on beyond both ends."""
    left = (np.searchsorted(known, x) - 1).clip(0, len(known) - 2)
    slope = np.diff(heights)[left] / np.diff(known)[left]
    return np.asarray(heights[left] + slope * (x - known[left]))
