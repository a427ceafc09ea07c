"""A pipeline's settings as numbers: one column for each choice, and ramps along each number's scale."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from pipeemb.pipeline import Node, Pipeline

_MOST_KNOTS = 33
_MOST_LISTED = 12  # a number with no more values than this also gets a column for each


class Features:
    """`choices` names the columns that are 0 or 1. `scales` holds each number's quantiles.

    Both come from the pipelines that were learnt from and not from a space, so that a pipeline has the
    same features in every part of a space, and a number beyond its scale counts as the nearest end.
    """

    def __init__(
        self,
        choices: Sequence[str],
        scales: Mapping[str, Sequence[float]],
        ramps: int,
        ignored: Sequence[str] = (),
    ) -> None:
        self.choices, self.scales, self.ramps, self.ignored = (
            list(choices),
            dict(scales),
            ramps,
            list(ignored),
        )
        self._column = {name: column for column, name in enumerate(self.choices)}
        self._number = {name: number for number, name in enumerate(self.scales)}
        self._of_step = lru_cache(maxsize=50_000)(self._read)

    @classmethod
    def of(cls, pipelines: Iterable[Pipeline], ramps: int, ignored: Sequence[str] = ()) -> "Features":
        """With one ramp a number is one column, which is all that a forest needs.

        A step whose component is among `ignored` gets no column.
        """
        values: dict[str, set[str]] = {}
        for step in {step for pipeline in pipelines for step in pipeline.steps if step.value not in ignored}:
            for name, value in _settings(step, ""):
                values.setdefault(name, set()).add(value)
        choices, scales = [], {}
        for name, own in sorted(values.items()):
            numbers = {value: number for value in own if (number := _number(value)) is not None}
            if len(numbers) > 1:
                knots = np.linspace(0, 1, min(len(numbers), _MOST_KNOTS))
                scales[name] = np.quantile(list(numbers.values()), knots).tolist()
                choices.append(name)
                own = own if ramps > 1 and len(numbers) <= _MOST_LISTED else own - numbers.keys()
            choices += [f"{name}={value}" for value in sorted(own)]
        return cls(choices, scales, ramps, ignored)

    @property
    def width(self) -> int:
        return len(self.choices) + self.ramps * len(self.scales)

    def __call__(self, pipelines: Sequence[Pipeline]) -> csr_array:
        """A sparse (pipelines, width) matrix."""
        rows, columns, numbers = [], [], []
        for row, pipeline in enumerate(pipelines):
            for step in self.seen_of(pipeline):
                own_columns, own_numbers = self._of_step(step)
                rows += [row] * len(own_columns)
                columns += own_columns
                numbers += [(row, *number) for number in own_numbers]
        row, number, value = np.array(numbers, dtype=float).reshape(-1, 3).T
        for index, knots in enumerate(self.scales.values()):
            own = number == index
            value[own] = np.interp(value[own], knots, np.linspace(0, 1, len(knots)))
        ramp = np.arange(self.ramps)
        risen = (value[:, None] * self.ramps - ramp).clip(0, 1) - 0.5 * (self.ramps > 1)
        ramp_columns = len(self.choices) + number[:, None] * self.ramps + ramp
        cells = np.append(np.ones(len(rows)), risen / math.sqrt(self.ramps)).astype(np.float32)
        where = np.append(rows, row.repeat(self.ramps)), np.append(columns, ramp_columns)
        shape = len(pipelines), self.width
        return csr_array((cells, tuple(part.astype(np.int32) for part in where)), shape=shape)

    def seen_of(self, pipeline: Pipeline) -> tuple[Node, ...]:
        """The steps that the features tell apart."""
        return tuple(step for step in pipeline.steps if step.value not in self.ignored)

    def share_known(self, pipelines: Iterable[Pipeline]) -> float:
        """The share of these pipelines all of whose settings have a column."""

        def is_known(name: str, value: str) -> bool:
            return f"{name}={value}" in self._column or (name in self.scales and _number(value) is not None)

        known = [
            all(is_known(*setting) for step in self.seen_of(pipeline) for setting in _settings(step, ""))
            for pipeline in pipelines
        ]
        return float(np.mean(known))

    def _read(self, step: Node) -> tuple[list[int], list[tuple[int, float]]]:
        names, numbers = [], []
        for name, value in _settings(step, ""):
            names.append(f"{name}={value}")
            if name in self.scales and (number := _number(value)) is not None:
                names.append(name)
                numbers.append((self._number[name], number))
        return [self._column[name] for name in names if name in self._column], numbers


def _settings(node: Node, owner: str) -> Iterator[tuple[str, str]]:
    yield (node.name if node.qualified or not owner else f"{owner}.{node.name}"), node.value
    if node.children and not node.qualified:  # a learner is the same choice alone and inside an ensemble
        yield "component", node.value
    for child in node.children:
        yield from _settings(child, node.value)


def _number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
