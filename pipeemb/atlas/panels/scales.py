"""One parameter's values laid along a line: its numbers in order, then a band for each other value."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeemb.space import Range

UNUSED = "unused"
_KNOTS = 9
_MOST_LISTED = 12  # a range of no more whole numbers than this is treated as a list of them
_TICKS = 6


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


@dataclass(frozen=True)
class Scale:
    name: str
    knots: Sequence[float]  # the listed numbers, or even steps through a range
    levels: Sequence[str]  # the other values
    listed: bool = True
    log: bool = False
    integer: bool = False

    @classmethod
    def of(cls, name: str, domain: Range | Sequence[Any], seen: Iterable[Any]) -> "Scale":
        """The scale of a parameter's domain. Of the values that are no numbers, it has those `seen`."""
        choices: list[Any] = [domain] if isinstance(domain, Range) else list(domain)
        ranges = [choice for choice in choices if isinstance(choice, Range)]
        numbers = {*filter(is_number, choices), *(end for each in ranges for end in (each.low, each.high))}
        texts = {str(value) for value in seen if len(numbers) < 2 or not is_number(value)}
        levels = [text for text in dict.fromkeys([*map(str, choices), UNUSED]) if text in texts]
        if not ranges:
            return cls(name, sorted(numbers) if len(numbers) > 1 else [], levels)
        low, high, integer = min(numbers), max(numbers), all(each.integer for each in ranges)
        if integer and high - low < _MOST_LISTED:
            return cls(name, list(range(int(low), int(high) + 1)), levels)
        log = ranges[0].log and low > 0
        knots = (np.geomspace if log else np.linspace)(low - integer / 2, high + integer / 2, _KNOTS)
        return cls(name, knots.tolist(), levels, False, log, integer)

    def read(self, values: Sequence[Any], jitter: Any = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each value's index among the knots and then the levels, and its place on a line from 0 to 1.

        `jitter`, from -0.5 to 0.5, spreads equal values over their band. A value that the scale lacks lies
        beyond an end of the line.
        """
        knots, number_of = len(self.knots), {level: number for number, level in enumerate(self.levels)}
        numbers = np.array([value if knots and is_number(value) else np.nan for value in values], dtype=float)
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
        low, high = self.knots[0], self.knots[-1]
        slack = 1e-9 * (low if self.log else high - low)

        def inside(numbers: Iterable[float]) -> list[Any]:
            within = [each for each in numbers if low - slack <= each <= high + slack]
            return [each for each in within if not self.integer or each == round(each)]

        if self.log and high > 8 * low:
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            for digits in ((1,), (1, 3), (1, 2, 5)):
                if len(found := inside(digit * 10.0**power for power in powers for digit in digits)) >= 4:
                    break
            return [*found[:: -(-len(found) // _TICKS)], *self.levels]
        unit = 10.0 ** math.floor(math.log10((high - low) / _TICKS))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times * _TICKS >= high - low)
        steps = range(math.floor(low / step), math.ceil(high / step) + 1)
        return [*inside(number * step for number in steps), *self.levels]


def extended(x: np.ndarray, known: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Linear interpolation that goes on beyond both ends."""
    left = (np.searchsorted(known, x) - 1).clip(0, len(known) - 2)
    slope = np.diff(heights)[left] / np.diff(known)[left]
    return np.asarray(heights[left] + slope * (x - known[left]))
