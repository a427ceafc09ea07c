"""One parameter as the user declared it, laid along a line so that all that judges or draws it agrees."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pipeemb.space.choices import Domain, is_finite, listed
from pipeemb.space.domains import Range
from pipeemb.wording import written

_BESIDE = 0.25  # the gap between words that stand beside a range, which is 1 long
_ROOM = 0.05  # beyond the ends of a range
_MOST_TICKS = 6
_MARKS = 21


@dataclass(frozen=True, eq=False)
class Dimension:
    """Its ordered numbers are a `range` or listed `numbers`, and its other values are `words`.

    A number's *position* runs from 0 to 1 on the parameter's own scale. A value's *place* is where it is
    drawn: the numbers in order, and then the words.
    """

    name: str
    domain: Domain
    grid: tuple[float, float] | None = None  # the start and the step of a range that was drawn in steps
    guessed: bool = False  # the ends of its range were inferred from the values tried
    picks_component: bool = False
    presence: bool = False  # whether a tree has a component or a link, so False unless `params` names it
    derived: bool = False  # it describes a tree, as a link or the size does, and no search chooses it
    branches: dict[str, Domain] = field(
        default_factory=dict
    )  # by words such as "model = forest", if they differ
    active_where: str = ""  # in a ConfigSpace, its condition in such words

    @cached_property
    def range(self) -> Range | None:
        """One scale, also for a parameter with several ranges or with numbers beside one."""
        ranges = [choice for choice in listed(self.domain) if isinstance(choice, Range)]
        if not ranges:
            return None
        numbers = list(filter(is_finite, listed(self.domain)))
        ends = [*numbers, *(end for each in ranges for end in (each.low, each.high))]
        integer = all(each.integer for each in ranges) and all(isinstance(each, int) for each in numbers)
        return Range(min(ends), max(ends), integer, min(ends) > 0 and any(each.log for each in ranges))

    @cached_property
    def numbers(self) -> list[Any]:
        """The listed ones, in order, if there are several and no range."""
        numbers = sorted(set(filter(is_finite, listed(self.domain))))
        return numbers if len(numbers) > 1 and not self.range else []

    @cached_property
    def words(self) -> list[Any]:
        return [each for each in listed(self.domain) if not isinstance(each, Range) and not self.orders(each)]

    @property
    def varies(self) -> bool:
        return bool(self.range) or len(self.values) > 1

    @property
    def values(self) -> list[Any]:
        """All that are listed, in the order in which they are drawn."""
        return self.numbers + self.words

    def orders(self, value: Any) -> bool:
        return bool(self.range or self.numbers) and is_finite(value)

    def word(self, value: Any) -> int:
        """Its index in `words`, or -1."""
        return self._index.get(repr(value), -1)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {repr(word): index for index, word in enumerate(self.words)}

    def read(self, values: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The values as numbers, with NaN for a word, and as indices into `words`, with -1 for a number."""
        values = list(values)
        if self.range or self.numbers:
            numbers = np.array([value if is_finite(value) else np.nan for value in values], float)
        else:
            numbers = np.full(len(values), np.nan)
        words, rows = np.full(len(values), -1), np.flatnonzero(np.isnan(numbers)).tolist()
        words[rows] = [self.word(values[row]) for row in rows]
        return numbers, words

    def positions(self, numbers: Iterable[float]) -> np.ndarray:
        given = np.asarray(numbers, float)
        if not (scale := self.range):
            steps = np.linspace(0, 1, len(self.numbers))
            return np.interp(given, self.numbers, steps) if self.numbers else given
        if scale.log:
            return np.log(given.clip(min=1e-300) / scale.low) / math.log(scale.high / scale.low)
        return (given - scale.low) / (scale.high - scale.low)

    @cached_property
    def marks(self) -> list[float]:
        """Numbers that read well, from the least to the greatest, at which a cut can be made."""
        if not (scale := self.range):
            return self.numbers
        inner = [rounded(scale.at(step / (_MARKS - 1)), scale) for step in range(1, _MARKS - 1)]
        if self.grid:  # unrounded, as Optuna draws it: a trial at 0.30000000000000004 would lie above 0.3
            start, step = self.grid
            inner = [round((mark - start) / step) * step + start for mark in inner]
        return sorted({scale.low, scale.high, *(mark for mark in inner if scale.low < mark < scale.high)})

    @property
    def gap(self) -> float:
        """From one listed value's place to the next."""
        return _BESIDE if self.range else 1 / max(len(self.values) - 1, 1)

    @cached_property
    def places(self) -> list[float]:
        """Of `values`."""
        return [at * self.gap + (1 + _BESIDE if self.range else 0) for at in range(len(self.values))]

    @property
    def numbers_end(self) -> float | None:
        """The place of the highest number, where enough values are numbers to show an order."""
        return 1.0 if self.range else self.places[len(self.numbers) - 1] if len(self.numbers) > 2 else None

    @property
    def limits(self) -> tuple[float, float]:
        first = -_ROOM if self.range else -self.gap / 2
        return first, self.places[-1] + self.gap / 2 if self.values else 1 + _ROOM

    def place(self, values: Iterable[Any]) -> np.ndarray:
        return self.places_of(*self.read(values))

    def places_of(self, numbers: np.ndarray, words: np.ndarray) -> np.ndarray:
        count = len(self.numbers)
        of_number = (
            np.interp(numbers, self.numbers, self.places[:count]) if count else self.positions(numbers)
        )
        return np.where(words >= 0, np.array([*self.places[count:], np.nan])[words], of_number)

    def value_at(self, place: float) -> Any:
        if self.range and place <= 1:
            return self.range.at(place)
        return self.values[int(np.abs(np.subtract(self.places, place)).argmin())]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        values = [*(round_numbers(self.range) if self.range else ()), *self.values]
        return list(zip(self.place(values).tolist(), map(written, values), strict=True))


def rounded(number: float, scale: Range) -> float:
    """To about two digits of the range."""
    if scale.integer:
        return round(number)
    size = abs(number) if scale.log and scale.high > 3 * scale.low else (scale.high - scale.low) / 2
    return round(number, 1 - math.floor(math.log10(size)))


def round_numbers(scale: Range) -> list[float]:
    """The densest of the usual series that has few enough numbers in the range."""
    low, high = scale.low, scale.high
    if scale.log and high / low >= 8:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        series = [[lead * 10.0**power for power in powers for lead in (1, 2, 5)]]
        series += [[10.0**power for power in powers if power % every == 0] for every in range(1, len(powers))]
    else:
        unit = 10.0 ** math.floor(math.log10(high - low) - 1)
        steps = [lead * unit for lead in (2, 5, 10, 20, 50) if lead * unit >= 1 or not scale.integer]
        series = [
            [at * step for at in range(math.floor(low / step), math.ceil(high / step) + 1)] for step in steps
        ]
    slack = 1e-9
    inside = ([tick for tick in each if -slack <= scale.position(tick) <= 1 + slack] for each in series)
    return next((ticks for ticks in inside if len(ticks) <= _MOST_TICKS), [low, high])
