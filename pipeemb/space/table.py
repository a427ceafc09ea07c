"""Pipelines as a table: a typed column for each parameter, missing where it is inactive."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pipeemb.space.dimension import Dimension


@dataclass(frozen=True, eq=False)
class Column:
    dimension: Dimension
    active: np.ndarray
    values: np.ndarray  # Python's own objects; NaN where inactive
    numbers: np.ndarray  # NaN for a word, and where inactive
    words: np.ndarray  # indices into the dimension's words, or -1

    @classmethod
    def of(cls, dimension: Dimension, length: int, given: Mapping[int, Any]) -> "Column":
        """`given` has the values by row."""
        rows = np.fromiter(given, int, len(given))
        active, values = np.zeros(length, bool), np.full(length, np.nan, object)
        numbers, words = np.full(length, np.nan), np.full(length, -1)
        active[rows], values[rows] = True, np.fromiter(given.values(), object, len(given))
        objects, which = distinct_objects(values[rows])
        numbers[rows], words[rows] = (each[which] for each in dimension.read(objects))
        return cls(dimension, active, values, numbers, words)

    @property
    def name(self) -> str:
        return self.dimension.name

    @cached_property
    def positions(self) -> np.ndarray:
        return self.dimension.positions(self.numbers)

    @cached_property
    def places(self) -> np.ndarray:
        return self.dimension.places_of(self.numbers, self.words)

    @cached_property
    def varies(self) -> bool:
        """Whether its rows hold more than one value."""
        places = self.places[np.isfinite(self.places)]
        return bool(len(places) and np.ptp(places) > 0)

    def take(self, rows: np.ndarray) -> "Column":
        parts = self.active, self.values, self.numbers, self.words
        return Column(self.dimension, *(part[rows] for part in parts))

    def cuts(self, groups: int) -> np.ndarray:
        """The lowest number of each group but the first. Groups are single values, or else equally full."""
        numbers = self.numbers[np.isfinite(self.numbers)]
        distinct = np.unique(numbers)
        if len(distinct) > groups:
            distinct = np.unique(np.quantile(numbers, np.arange(groups) / groups, method="higher"))
        return distinct[1:]

    def label(self, word: int) -> str:
        value = self.dimension.words[word]
        return "(none)" if value is None and self.dimension.picks_component else str(value)

    def span(self, rows: np.ndarray) -> str:
        """The numbers of these rows, in words."""
        low, high = (f"{value:.6g}" for value in (self.numbers[rows].min(), self.numbers[rows].max()))
        return low if low == high else f"{low} to {high}"


Table: TypeAlias = dict[str, Column]


def tabulate(dimensions: Mapping[str, Dimension], rows: Sequence[Mapping[str, Any]]) -> Table:
    """A column for each dimension, and one such as `PCA.n#2` for each repeat within a pipeline."""
    given: dict[str, dict[int, Any]] = defaultdict(dict)
    for name, each in dimensions.items():
        given[name] = dict.fromkeys(range(len(rows)), False) if each.presence else {}
    for row, values in enumerate(rows):
        for name, value in values.items():
            given[name][row] = value
    table = {}
    for name, own in given.items():
        if dimension := dimensions.get(name) or dimensions.get(name.rpartition("#")[0]):
            named = dimension if dimension.name == name else replace(dimension, name=name)
            table[name] = Column.of(named, len(rows), own)
    return table


def distinct_objects(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each object once, and which of them each value is. A long column mostly repeats a few."""
    identities = np.fromiter(map(id, values.tolist()), np.uint64, len(values))
    _, firsts, which = np.unique(identities, return_index=True, return_inverse=True)
    return values[firsts], which


def take(table: Table, rows: np.ndarray) -> Table:
    return {name: column.take(rows) for name, column in table.items()}


def varying(columns: Iterable[Column]) -> list[Column]:
    return sorted((column for column in columns if column.varies), key=lambda column: column.name)
