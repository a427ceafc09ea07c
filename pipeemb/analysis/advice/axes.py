"""Each parameter as an axis, pipelines as values on those axes, and the slices that advice can cut off."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pipeemb.pipeline import Pipeline
from pipeemb.space import Range, Space
from pipeemb.space.choices import Domain, bounds, is_number, listed
from pipeemb.space.parameter_space import ParameterSpace
from pipeemb.space.suggesting import grid_of

_MARKS = 21


class Axis:
    """A parameter's numbers lie from 0 to 1 on its own scale. Its other values are `words`."""

    def __init__(self, name: str, domain: Domain, grid: tuple[float, float] | None = None) -> None:
        """`grid` is the start and the step of a range that a study drew in steps."""
        self.name, self.domain, self._grid = name, domain, grid
        choices = listed(domain)
        ranges = [choice for choice in choices if isinstance(choice, Range)]
        self.numbers = sorted({c for c in choices if is_number(c) and math.isfinite(c)}) if not ranges else []
        self.scale = _spanning(ranges, choices) if ranges else None
        if len(self.numbers) < 2:
            self.numbers = []
        self.words = [c for c in choices if not isinstance(c, Range) and not self.orders(c)]
        self._word = {repr(word): index for index, word in enumerate(self.words)}

    def orders(self, value: Any) -> bool:
        return bool(self.scale or self.numbers) and is_number(value) and math.isfinite(value)

    def word(self, value: Any) -> int:
        return self._word.get(repr(value), -1)

    def positions(self, numbers: np.ndarray) -> np.ndarray:
        if self.scale:
            low, high = self.scale.low, self.scale.high
            return (
                np.log(numbers / low) / math.log(high / low)
                if self.scale.log
                else (numbers - low) / (high - low)
            )
        return (
            np.interp(numbers, self.numbers, np.linspace(0, 1, len(self.numbers)))
            if self.numbers
            else numbers
        )

    @cached_property
    def marks(self) -> list[float]:
        """Numbers that read well, from the least to the greatest, at which a cut can be made."""
        if not (scale := self.scale):
            return self.numbers
        inner = (self._mark(scale.at(step / (_MARKS - 1)), scale) for step in range(1, _MARKS - 1))
        return sorted({scale.low, scale.high, *(mark for mark in inner if scale.low < mark < scale.high)})

    def _mark(self, number: float, scale: Range) -> float:
        if not self._grid:
            return rounded(number, scale)
        start, step = self._grid
        # Unrounded, as Optuna draws it: a trial at 0.30000000000000004 would lie above 0.3.
        return round((rounded(number, scale) - start) / step) * step + start

    def slices(self) -> Iterator[list["Slice"]]:
        """For each end the slices from the largest down, and for each word its own."""
        yield [Slice(self, "below", mark) for mark in self.marks[:0:-1] if self._is_whole(mark)]
        yield [Slice(self, "above", mark) for mark in self.marks[:-1] if self._is_whole(mark)]
        yield from ([Slice(self, "word", word)] for word in self.words)

    def _is_whole(self, mark: float) -> bool:
        return not self.scale or self.scale.integer or self.scale.low < mark < self.scale.high


def rounded(number: float, scale: Range) -> float:
    if scale.integer:
        return round(number)
    size = abs(number) if scale.log and scale.high > 3 * scale.low else (scale.high - scale.low) / 2
    return round(number, 1 - math.floor(math.log10(size)))


def _spanning(ranges: list[Range], choices: list[Any]) -> Range:
    """One scale for a grammar's parameter that has several ranges, or numbers beside a range."""
    low, high = bounds([c for c in choices if not is_number(c) or math.isfinite(c)]) or (0, 1)
    integer = all(c.integer if isinstance(c, Range) else not isinstance(c, float) for c in choices)
    return Range(low, high, integer, low > 0 and all(each.log for each in ranges))


@dataclass(frozen=True)
class Column:
    numbers: np.ndarray  # NaN for a word, and where the parameter is inactive
    words: np.ndarray  # indices into the axis's words, or -1

    @cached_property
    def active(self) -> np.ndarray:
        return (self.words >= 0) | ~np.isnan(self.numbers)


@dataclass(frozen=True)
class Slice:
    """The numbers below or above `value`, or else that one word."""

    axis: Axis
    side: Literal["below", "above", "word"]
    value: Any

    def holds(self, column: Column) -> np.ndarray:
        if self.side == "word":
            return np.asarray(column.words == self.axis.word(self.value))
        return np.asarray(
            column.numbers < self.value if self.side == "below" else column.numbers > self.value
        )

    def __str__(self) -> str:
        return f"with {self.value}" if self.side == "word" else f"{self.side} {self.value:g}"


def axes_of(space: Space) -> dict[str, Axis]:
    """The parameters that have more than one value."""
    items = space.configspace_dict()["hyperparameters"] if isinstance(space, ParameterSpace) else ()
    grids = {item["name"]: grid_of(item) for item in items}
    axes = (Axis(name, domain, grids.get(name)) for name, domain in space.parameters.items())
    return {axis.name: axis for axis in axes if axis.marks or axis.words[1:]}


def columns_of(pipelines: Sequence[Pipeline], space: Space, axes: Mapping[str, Axis]) -> dict[str, Column]:
    """A parameter that some pipeline has twice gets no column, as a cut would bear on both."""
    columns = {name: Column(np.full(len(pipelines), np.nan), np.full(len(pipelines), -1)) for name in axes}
    repeated = set()
    for row, pipeline in enumerate(pipelines):
        for name, value in space.params(pipeline).items():
            if name not in axes:
                repeated.add(name.rpartition("#")[0])
            elif axes[name].orders(value):
                columns[name].numbers[row] = value
            else:
                columns[name].words[row] = axes[name].word(value)
    return {name: column for name, column in columns.items() if name not in repeated}
