"""Every legal assignment of a finite ConfigSpace, as an expression that can be counted and unranked.

Once a parameter has a value, the rest fall into groups that no clause ties together. Each group is
solved once for each set of values that it can see.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from pipeemb.space.domains import Range
from pipeemb.space.expressions import NOTHING, Chain, Choice, Expression, Make
from pipeemb.space.parameters import Clause, Parameter

_MOST_WORK = 3_000_000
_MOST_DEPTH = 200


class _TooTangledError(Exception):
    pass


def assignments(
    order: list[Parameter], conditions: Mapping[Parameter, Clause], forbidden: list[Clause]
) -> Expression | None:
    """Sequences of flat nodes, one for each active parameter. None if that takes too much work."""
    try:
        return _Solver(order, conditions, forbidden).groups(order, {}, 0)
    except _TooTangledError:
        return None


class _Impossible(Chain):
    def __init__(self) -> None:
        super().__init__(())
        self.count = 0


class _Solver:
    def __init__(
        self, order: list[Parameter], conditions: Mapping[Parameter, Clause], forbidden: list[Clause]
    ) -> None:
        self.conditions = conditions
        self.tied: dict[Parameter, set[Parameter]] = {parameter: set() for parameter in order}
        self.forbidding: dict[Parameter, list[Clause]] = {parameter: [] for parameter in order}
        self.thresholds: dict[Parameter, set[Any]] = {parameter: set() for parameter in order}
        for child, clause in [*conditions.items(), *((clause.parameters[0], clause) for clause in forbidden)]:
            for parameter in (child, *clause.parameters):
                self.tied[parameter].update((child, *clause.parameters))
            for parameter, value in clause.thresholds:
                self.thresholds[parameter].add(value)
        for clause in forbidden:
            for parameter in clause.parameters:
                self.forbidding[parameter].append(clause)
        self.solved: dict[Any, Expression] = {}
        self.work = 0

    def groups(self, parameters: list[Parameter], values: dict[Parameter, Any], depth: int) -> Expression:
        self.work += 1 + len(parameters)
        if self.work > _MOST_WORK or depth > _MOST_DEPTH:
            raise _TooTangledError
        waiting, parts = {parameter: rank for rank, parameter in enumerate(parameters)}, []
        for first in parameters:
            if first in waiting:
                group = [(waiting.pop(first), first)]
                for _, member in group:
                    group += [(waiting.pop(other), other) for other in self.tied[member] if other in waiting]
                parts.append(self._group([member for _, member in sorted(group)], values, depth))
        return Chain([part for part in parts if part is not NOTHING])

    def _group(self, group: list[Parameter], values: dict[Parameter, Any], depth: int) -> Expression:
        first, *rest = group
        if first in self.conditions and not self.conditions[first].holds(values):
            return self.groups(rest, values, depth + 1) if rest else NOTHING
        seen = {other: values[other] for member in group for other in self.tied[member] if other in values}
        key = tuple(group), frozenset(seen.items())
        if key not in self.solved:
            options = []
            for value, made in self._cases(first):
                extended = {**seen, first: value}
                if not any(clause.holds(extended) for clause in self.forbidding[first]):
                    options.append(Chain([made, self.groups(rest, extended, depth + 1)]))
            self.solved[key] = Choice(options) if options else _Impossible()
        return self.solved[key]

    def _cases(self, parameter: Parameter) -> Iterator[tuple[int, Make]]:
        """Sets of values that no clause tells apart, each with one of its values."""
        domain, thresholds = parameter.domain, self.thresholds[parameter]
        if not isinstance(domain, Range):
            yield from ((i, Make(parameter.name, parameter.node(i).value)) for i in range(domain.count))
            return
        low, high = int(domain.low), int(domain.high)
        if None in thresholds and high - low > _MOST_WORK:
            raise _TooTangledError
        cuts = (
            range(low, high + 1)
            if None in thresholds
            else [math.floor(value) + step for value in thresholds if math.isfinite(value) for step in (0, 1)]
        )
        for start, stop in pairwise(sorted({low, high + 1, *(cut for cut in cuts if low < cut <= high)})):
            self.work += 1
            span = Range(start, stop - 1, integer=True, log=False) if stop - start > 1 else str(start)
            yield start, Make(parameter.name, span)
