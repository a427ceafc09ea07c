"""One parameter's values along a line, so that ranges, lists and mixtures are drawn and judged alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.space import Range, Space
from pipeemb.space.choices import is_number, listed

_BESIDE = 0.25  # the step between words that stand beside a range, which is 1 long
_ROOM = 0.05  # beyond the ends of a range
_MOST_TICKS = 6


@dataclass(frozen=True)
class Scale:
    """The numbers of a range lie from 0 to 1. Listed values are evenly spaced, numbers first and in order."""

    name: str
    range: Range | None
    values: list[Any]

    @classmethod
    def of(cls, space: Space) -> dict[str, "Scale"]:
        """By name, for each parameter that has more than one value."""
        scales = (cls._of(name, listed(domain)) for name, domain in space.parameters.items())
        return {scale.name: scale for scale in scales if scale.range or len(scale.values) > 1}

    @classmethod
    def _of(cls, name: str, choices: list[Any]) -> "Scale":
        ranges = [choice for choice in choices if isinstance(choice, Range)]
        numbers = sorted(choice for choice in choices if is_number(choice))
        words = [choice for choice in choices if not isinstance(choice, Range) and not is_number(choice)]
        if not ranges:
            return cls(name, None, numbers + words)
        ends = [*filter(math.isfinite, numbers), *(end for each in ranges for end in (each.low, each.high))]
        integer, log = all(each.integer for each in ranges), ranges[0].log and min(ends) > 0
        return cls(name, Range(min(ends), max(ends), integer, log), words)

    @property
    def step(self) -> float:
        """From one listed value to the next."""
        return _BESIDE if self.range else 1 / (len(self.values) - 1)

    @cached_property
    def places(self) -> list[float]:
        """Of the listed values."""
        return [at * self.step + (1 + _BESIDE) * bool(self.range) for at in range(len(self.values))]

    @property
    def numbers_end(self) -> float | None:
        """The place of the highest number, where enough values are numbers to make an order."""
        numbers = sum(map(is_number, self.values))
        return 1.0 if self.range else self.places[numbers - 1] if numbers > 2 else None

    @property
    def limits(self) -> tuple[float, float]:
        return -(_ROOM if self.range else self.step / 2), self.places[
            -1
        ] + self.step / 2 if self.values else 1 + _ROOM

    def place(self, values: Iterable[Any]) -> np.ndarray:
        known = {repr(value): place for value, place in zip(self.values, self.places, strict=True)}
        return np.array(
            [
                self.range.position(value)
                if self.range and is_number(value) and math.isfinite(value)
                else known.get(repr(value), math.nan)
                for value in values
            ]
        )

    def value_at(self, place: float) -> Any:
        if self.range and place <= 1:
            return self.range.at(place)
        return self.values[int(np.abs(np.subtract(self.places, place)).argmin())]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        numbers = (
            [(self.range.position(tick), tick) for tick in _round_numbers(self.range)] if self.range else []
        )
        return [
            (place, written(value))
            for place, value in [*numbers, *zip(self.places, self.values, strict=True)]
        ]


def plotted_range(losses: pd.Series) -> tuple[float, float]:
    """From the best loss to the worst that leaves room to tell the others apart."""
    known = losses[np.isfinite(losses)]
    if known.empty:
        return 0.0, 1.0
    best = known.min()
    worst = known[known <= best + 4 * (known.drop_duplicates().quantile(0.75, "lower") - best)].max()
    worst = worst if worst > best else known.max()
    return float(best), float(worst if worst > best else best + (abs(best) or 1) / 100)


def written(value: Any) -> str:
    """A value as people read it: a fraction has four digits."""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
    return str(value)


def _round_numbers(scale: Range) -> list[float]:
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
