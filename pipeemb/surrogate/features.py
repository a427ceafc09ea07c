"""A pipeline's settings as numbers: one column for each choice, and ramps along each number's scale."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pipeemb.knowledge.boosters import BOOSTERS, STOPS_EARLY, Booster, Columns, columns_in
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
        """A step whose component is among `ignored` gets no column."""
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

    def of_columns(self, columns: Columns) -> np.ndarray:
        """The same as a dense matrix, from a column for each parameter of a ConfigSpace.

        A column holds numbers with NaN where it is inactive, or else the values' texts.
        """
        matrix = np.zeros((len(next(iter(columns.values()))), self.width), np.float32)
        for name, column in columns.items():
            if name in self.scales:
                numbers = column if column.dtype.kind == "f" else np.array(list(map(_number, column)), float)
                first = len(self.choices) + self._number[name] * self.ramps
                matrix[:, first : first + self.ramps] = np.nan_to_num(self._risen(name, numbers))
                if name in self._column:
                    matrix[:, self._column[name]] = ~np.isnan(numbers)
        for choice, number in self._column.items():
            name, is_value, value = choice.partition("=")
            if is_value and name in columns:
                own = columns[name]
                matrix[:, number] = own == (_number(value) if own.dtype.kind == "f" else value)
        return matrix

    def _risen(self, name: str, numbers: np.ndarray) -> np.ndarray:
        knots = self.scales[name]
        positions = np.interp(numbers, knots, np.linspace(0, self.ramps, len(knots))).astype(np.float32)
        risen = (positions[:, None] - np.arange(self.ramps, dtype=np.float32)).clip(0, 1)
        return np.asarray((risen - 0.5 * (self.ramps > 1)) / math.sqrt(self.ramps))

    def to_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("choices", "scales", "ramps", "ignored")}

    @staticmethod
    def from_state(state: Mapping[str, Any]) -> "Features":
        if "booster" in state:
            return Meanings(BOOSTERS[state["booster"]], state["scales"], state["ramps"])
        return Features(**state)

    def __reduce__(self) -> tuple[Any, ...]:  # Optuna's users pickle a study with its sampler
        return Features.from_state, (self.to_state(),)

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


class Meanings(Features):
    """For a boosted model: what its values come to, such as the leaves that its depth allows.

    Settings that fit the same model thus have the same features.
    """

    def __init__(self, booster: Booster, scales: Mapping[str, Sequence[float]], ramps: int) -> None:
        super().__init__([], scales, ramps)
        self.booster = booster

    @classmethod
    def of_values(cls, booster: Booster, columns: Columns, ramps: int) -> "Meanings":
        scales = {}
        for name, numbers in booster.meanings(columns).items():
            knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _MOST_KNOTS), method="nearest"))
            if len(knots) > 1:
                scales[name] = knots.tolist()
        return cls(booster, scales, ramps)

    def __call__(self, pipelines: Sequence[Pipeline]) -> csr_array:
        if not pipelines:
            return csr_array((0, self.width), dtype=np.float32)
        return csr_array(self.of_columns(columns_in(pipeline.text for pipeline in pipelines)))

    def of_columns(self, columns: Columns) -> np.ndarray:
        meanings = self.booster.meanings(columns)
        return np.hstack([self._risen(name, meanings[name]) for name in self.scales])

    def to_state(self) -> dict[str, Any]:
        return {"booster": self.booster.component, "scales": self.scales, "ramps": self.ramps}

    def share_known(self, pipelines: Iterable[Pipeline]) -> float:
        names = {"model", *self.booster.aliases} - {STOPS_EARLY}
        return float(
            np.mean(
                [
                    {node.name for node in each.walk()} == names and each.predictor == self.booster.component
                    for each in pipelines
                ]
            )
        )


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
