"""The slices of a parameter: what advice can cut off, and what failures can be blamed on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pipeemb.space.dimension import Dimension
from pipeemb.space.table import Column, Table


@dataclass(frozen=True)
class Slice:
    """The numbers below or above `value`, or else that one word."""

    dimension: Dimension
    side: Literal["below", "above", "word"]
    value: Any

    def holds(self, column: Column) -> np.ndarray:
        if self.side == "word":
            return np.asarray(column.words == self.dimension.word(self.value))
        return np.asarray(
            column.numbers < self.value if self.side == "below" else column.numbers > self.value
        )

    @property
    def words(self) -> str:
        if self.dimension.presence:
            return self.dimension.name
        return f"{self.dimension.name} {f'= {self.value}' if self.side == 'word' else self}"

    def __str__(self) -> str:
        if self.dimension.presence:
            return "with it"
        return f"with {self.value}" if self.side == "word" else f"{self.side} {self.value:g}"


def slices_of(dimension: Dimension) -> Iterator[list[Slice]]:
    """For each end the slices from the largest down, and for each word its own."""
    if dimension.presence:  # a component can go, but no search can be told to keep one in every tree
        yield [Slice(dimension, "word", True)]
        return
    scale, marks = dimension.range, dimension.marks
    # A cut at the end of a continuous range would leave a single point.
    below, above = (marks[1:], marks[:-1]) if not scale or scale.integer else (marks[1:-1], marks[1:-1])
    yield [Slice(dimension, "below", mark) for mark in reversed(below)]
    yield [Slice(dimension, "above", mark) for mark in above]
    yield from ([Slice(dimension, "word", word)] for word in dimension.words)


def cuttable(table: Table) -> Table:
    """Without constants, what only describes a tree, or a parameter that some pipeline has twice."""
    repeated = {name.removesuffix("#2") for name in table if name.endswith("#2")}
    return {
        name: column
        for name, column in table.items()
        if column.dimension.varies
        and not column.dimension.derived
        and not repeated & {name, name.rpartition("#")[0]}
    }
