"""Many settings of a space at once, as a matrix of places with a column for each `Dimension`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pipeemb.knowledge.matching import Match
from pipeemb.space import Range
from pipeemb.space.dimension import Dimension
from pipeemb.surrogate.matched import Cells, cells_of

_MOST_BEND, _NEXT_TO_ZERO = 100, 1e-4
_STEPS = (0.04, 0.12, 0.3)
_WORD_APART = 0.3
_DRAWN_TO_PROBE, _PROBES, _CLEARLY, _FAR = 40, 4, 0.1, 0.35


class Box:
    """NaN is the place of a value that was not drawn."""

    def __init__(self, match: Match) -> None:
        self._match, self.names = match, list(match.dimensions)
        self.dimensions = list(match.dimensions.values())
        self._bends = np.array([_bend(match, dimension) for dimension in self.dimensions])
        self._has_range = np.array([dimension.range is not None for dimension in self.dimensions])

    def places(self, rows: Sequence[Mapping[str, Any]]) -> np.ndarray:
        table = cells_of(self._match, rows).values()
        return np.column_stack(
            [own.places_of(*read) for own, read in zip(self.dimensions, table, strict=True)]
        )

    def table(self, places: np.ndarray) -> Cells:
        return {
            name: _read(own, at) for name, own, at in zip(self.names, self.dimensions, places.T, strict=True)
        }

    def values(self, places: np.ndarray) -> dict[str, Any]:
        """Of one row, as the user's code gets them."""
        values = {}
        for (name, (numbers, words)), own in zip(
            self.table(places[None]).items(), self.dimensions, strict=True
        ):
            if words[0] >= 0:
                values[name] = own.words[words[0]]
            elif np.isfinite(number := float(numbers[0])) and not own.range:
                values[name] = own.numbers[own.numbers.index(number)]
            elif own.range and np.isfinite(number):
                short = number if own.grid else _shortened(number, own.range)
                values[name] = (
                    round(number) if own.range.integer else min(max(short, own.range.low), own.range.high)
                )
        return values

    def draw(self, count: int, rng: np.random.Generator, evenly: bool = False) -> np.ndarray:
        """Each value on the user's scale or, unless `evenly`, as often on the knowledge's."""
        even = rng.random((count, len(self.names)))
        places = np.where(evenly | (rng.random(even.shape) < 0.5), even, self._unbent(even))
        for column, own in enumerate(self.dimensions):
            if own.values:
                is_listed = rng.random(count) < (0.25 if own.range else 1)
                places[is_listed, column] = rng.choice(own.places, is_listed.sum())
        return self._snapped(places)

    def moved(self, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each row with a few of its values changed, mostly by a little."""
        (count, width), places = places.shape, self._inside(places)
        steps = rng.normal(size=places.shape) * rng.choice(_STEPS, (count, 1))
        near = self._snapped(self._unbent((self._bent(places) + steps).clip(0, 1)))
        jumps = ~self._has_range | ~(places <= 1) | (rng.random(places.shape) < 0.1)
        changes = rng.random(places.shape) < np.where(self._has_range, 0.45, 0.25)
        changes[np.arange(count), rng.integers(width, size=count)] = True
        return np.where(changes | np.isnan(places), np.where(jumps, self.draw(count, rng), near), places)

    def probes(self, best: np.ndarray, turn: int, rng: np.random.Generator) -> np.ndarray:
        """Copies of one row, with clearly other values of the parameter whose turn it is."""
        idle = self._match.idle()
        columns = [at for at, own in enumerate(self.dimensions) if own.varies and own.name not in idle]
        columns = [at for at in columns if not np.isnan(best[at])] or [0]
        column, probes = columns[turn % len(columns)], self._inside(np.tile(best, (_DRAWN_TO_PROBE, 1)))
        probes[:, column] = self.draw(_DRAWN_TO_PROBE, rng)[:, column]
        apart = np.abs(self.halfway(probes) - self.halfway(best))[:, column]
        is_near = apart < _FAR if self._has_range[column] else True
        return probes[(apart > _CLEARLY) & is_near][:_PROBES]

    def _inside(self, places: np.ndarray) -> np.ndarray:
        """A trial may lie outside the ranges, if it was enqueued or they have changed since."""
        return np.asarray(places.clip(0, [max([1, *own.places]) for own in self.dimensions]))

    def halfway(self, places: np.ndarray) -> np.ndarray:
        return (places + self._bent(places)) / 2

    def coordinates(self, places: np.ndarray) -> np.ndarray:
        """Numbers between the user's scale and the knowledge's, and a column for each word."""
        bent, columns = self.halfway(places), []
        for column, own in enumerate(self.dimensions):
            words = own.places[len(own.numbers) :] if own.varies else []
            is_word = (
                np.isclose(places[:, column, None], words) if words else np.zeros((len(places), 0), bool)
            )
            if own.range or own.numbers:
                columns.append(np.where(is_word.any(axis=1), 0.5, np.nan_to_num(bent[:, column], nan=0.5)))
            columns += list(_WORD_APART * is_word.T)
        return np.column_stack(columns) if columns else np.zeros((len(places), 0))

    @property
    def owners(self) -> list[str]:
        """The parameter of each coordinate."""
        counts = [
            bool(own.range or own.numbers) + (len(own.words) if own.varies else 0) for own in self.dimensions
        ]
        return [name for name, count in zip(self.names, counts, strict=True) for _ in range(count)]

    def _bent(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(np.log1p(self._bends * places.clip(0)) / np.log1p(self._bends))

    def _unbent(self, bent: np.ndarray) -> np.ndarray:
        return np.asarray(np.expm1(bent * np.log1p(self._bends)) / self._bends).clip(0, 1)

    def _snapped(self, places: np.ndarray) -> np.ndarray:
        for column, own in enumerate(self.dimensions):
            if own.grid or (own.range and own.range.integer):
                places[:, column] = own.places_of(*_read(own, places[:, column]))
            elif own.range and own.range.low == 0:  # random draws never give 0, so models may refuse it
                places[:, column] = places[:, column].clip(_NEXT_TO_ZERO)
        return places


def _shortened(number: float, scale: Range) -> float:
    """Four digits read well, but a narrow range far from 0 needs more."""
    extra = math.log10(max(abs(scale.low), abs(scale.high)) / (scale.high - scale.low))
    return float(f"{number:.{4 + max(0, int(extra))}g}")


def _bend(match: Match, own: Dimension) -> float:
    """How far an even range is bent, where the knowledge has the parameter on a log scale."""
    known = match.known.dimensions.get(match.names.get(own.name, ""))
    if not (known and known.range and known.range.log and own.range and not own.range.log):
        return 1e-6
    return min(own.range.high / own.range.low - 1, _MOST_BEND) if own.range.low > 0 else _MOST_BEND


def _read(own: Dimension, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values at these places, as `Dimension.read` gives them."""
    numbers, words = np.full(len(places), np.nan), np.full(len(places), -1)
    if scale := own.range:
        low, high = scale.low, scale.high
        numbers = low * (high / low) ** places if scale.log else low + places * (high - low)
        if own.grid or scale.integer:
            start, step = own.grid or (0, 1)
            first, last = np.ceil((low - start) / step - 1e-9), np.floor((high - start) / step + 1e-9)
            numbers = (start + step * ((numbers - start) / step).round().clip(first, last)).clip(low, high)
    if own.values:
        nearest = np.abs(np.nan_to_num(places)[:, None] - own.places).argmin(axis=1)
        is_listed = places > 1 + own.gap / 2 if scale else ~np.isnan(places)
        listed = np.array([*own.numbers, *[np.nan] * len(own.words)], float)
        numbers = np.where(is_listed, listed[nearest], numbers)
        words = np.where(is_listed, (nearest - len(own.numbers)).clip(-1), -1)
    return numbers, words
