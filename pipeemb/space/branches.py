"""What a run drew a parameter from, where that is less than its space holds: a range for each branch.

A space holds every trial, so one name has one range in it. Whatever draws from the space, and so every
export, keeps to the branches. A parameter's `meta` lists them, each with the clause `when` that opens it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pipeemb.space.choices import Domain, bounds, distinct, identical, is_finite, listed, with_bounds
from pipeemb.space.domains import Range
from pipeemb.space.parameters import Clause, Item, Parameter, leaves, read_clause

_MOST_STEPS_COUNTED = 10_000


@dataclass(frozen=True)
class Branch:
    domain: Domain  # empty where nothing is known to be allowed
    when: Item | None = None
    clause: Clause | None = None

    def applies(self, values: Mapping[Parameter, Any]) -> bool:
        return self.clause is None or self.clause.holds(values)


def stored(domain: Domain, when: Item | None = None) -> Item:
    """A branch as `meta` has it."""
    opening = {"when": when} if when else {}
    if isinstance(domain, Range):
        return opening | {"range": [domain.low, domain.high, domain.integer, domain.log, domain.grid]}
    return opening | {"values": domain}


class Branches:
    def __init__(self, parameters: Mapping[str, Parameter], conditions: Mapping[str, Item]) -> None:
        """`parameters` come parents first."""
        self._parameters, self._conditions = parameters, conditions
        self.limited: dict[Parameter, list[Branch]] = {}
        for parameter in parameters.values():
            own = [
                Branch(overlap(domain, parameter.offered), when, when and read_clause(when, parameters))
                for domain, when in parameter.branches
            ]
            if any(branch.domain for branch in own):  # else the user narrowed it to ground that is new
                self.limited[parameter] = own
            elif getattr(parameter.domain, "grid", None):
                self.limited[parameter] = [Branch(overlap(parameter.offered, parameter.offered))]
        for parameter in reversed(list(parameters.values())):
            if parameter in self.limited:
                self._avoid_dead_ends(parameter)
        for parameter, own in self.limited.items():
            self.limited[parameter] = [b for b in own if self._is_reached(parameter, b)] or own

    def of(self, parameter: Parameter) -> list[Branch]:
        return self.limited.get(parameter) or [Branch(parameter.offered)]

    def given(self, parameter: Parameter, values: Mapping[Parameter, Any]) -> Domain:
        """What it may be drawn from, once its parents have these values."""
        return next((branch.domain for branch in self.of(parameter) if branch.applies(values)), [])

    def whole(self, parameter: Parameter) -> Domain:
        return hull(branch.domain for branch in self.of(parameter))

    def exclusions(self) -> list[Clause]:
        """For each parameter with branches, the clause that holds where its value lies outside them."""
        return list(map(self._exclusion, self.limited))

    def _exclusion(self, parameter: Parameter) -> Clause:
        def holds(values: Mapping[Parameter, Any]) -> bool:
            if parameter not in values:
                return False
            return not offers(self.given(parameter, values), parameter.decode(values[parameter]))

        clauses = [branch.clause for branch in self.of(parameter) if branch.clause]
        turns = [turn for branch in self.of(parameter) for turn in _turns(branch.domain)]
        return Clause(
            (*dict.fromkeys(parent for clause in clauses for parent in clause.parameters), parameter),
            holds,
            (*(each for clause in clauses for each in clause.thresholds), *((parameter, t) for t in turns)),
        )

    def _avoid_dead_ends(self, child: Parameter) -> None:
        """A parent gives up the values that leave the child none, so that no trial is spent on them."""
        dead = [b for b in self.of(child) if not b.domain and b.clause and len(b.clause.parameters) == 1]
        for branch in [*dead, *reversed(dead)]:  # a range shrinks from its ends, one branch at a time
            assert branch.clause
            (parent,) = branch.clause.parameters
            left = [replace(b, domain=self._without(b.domain, branch, child)) for b in self.of(parent)]
            if any(each.domain for each in left):
                self.limited[parent] = left

    def _without(self, domain: Domain, dead: Branch, child: Parameter) -> Domain:
        assert dead.clause and dead.when
        (parent,) = dead.clause.parameters

        def is_dead(value: Any) -> bool:
            values = {parent: parent.encode(value)}
            return dead.applies(values) and self._opens(child, parent, values) is True

        if not isinstance(domain, Range):
            return [value for value in domain if not is_dead(value)]
        ends = {leaf["type"]: leaf.get("value") for leaf in leaves(dead.when)}
        if dead.when["type"] == "IN":  # one whole number
            ends = {"CLAUSE_GE": dead.when["values"][0], "CLAUSE_LT": dead.when["values"][0] + 1}
        low, high = domain.low, domain.high
        if is_dead(low):
            low = ends.get("CLAUSE_LT", high + 1)
        if is_dead(high) and "CLAUSE_GE" in ends:
            high = ends["CLAUSE_GE"] - 1 if domain.integer else ends["CLAUSE_GE"]
        return between(domain, low, high)

    def _opens(self, child: Parameter, parent: Parameter, values: Mapping[Parameter, Any]) -> bool | None:
        """Whether the child is active where the parent has this value; None if that depends on more."""
        own, parents = (self._conditions.get(each.name) for each in (child, parent))
        if own is None or (parents and own | {"child": None} == parents | {"child": None}):
            return True
        condition = read_clause(own, self._parameters)
        return condition.holds(values) if condition.parameters == (parent,) else None

    def _is_reached(self, child: Parameter, branch: Branch) -> bool:
        if branch.clause is None or len(branch.clause.parameters) > 1:
            return True
        (parent,) = branch.clause.parameters
        domain = self.whole(parent)
        if isinstance(domain, Range):
            starts = [value for _, value in branch.clause.thresholds if domain.low <= value < domain.high]
            last = [domain.high] if domain.integer else []
            return any(branch.applies({parent: value}) for value in (domain.low, *starts, *last))
        cases = ({parent: parent.encode(value)} for value in domain)
        return any(branch.applies(each) and self._opens(child, parent, each) is not False for each in cases)


def offers(domain: Domain, value: Any) -> bool:
    if isinstance(domain, Range):
        return is_finite(value) and domain.read(value) is not None and domain.is_on_step(value)
    return any(_same(value, each) for each in domain)


def _same(one: Any, other: Any) -> bool:
    """A range of fractions holds the 5 of a branch of counts as 5.0."""
    return identical(one, other) or (is_finite(one) and is_finite(other) and one == other)


def overlap(domain: Domain, other: Domain) -> Domain:
    """What `other` leaves of `domain`, with the types and the scale of `domain`."""
    if not isinstance(domain, Range):
        if isinstance(other, Range):
            return [value for value in domain if offers(other, value)]
        kept = set(map(repr, other))
        return [value for value in domain if repr(value) in kept or _is_recast(value, other)]
    if not isinstance(other, Range):
        return [domain.read(value) for value in other if offers(domain, value)]
    stepped = domain if domain.grid or not other.grid else replace(domain, grid=other.grid)
    return between(stepped, other.low, other.high)


def _is_recast(value: Any, numbers: list[Any]) -> bool:
    return type(value) is int and all(type(each) is float for each in numbers) and value in numbers


def between(domain: Domain, low: float, high: float) -> Domain:
    if not isinstance(domain, Range):
        return [value for value in domain if is_finite(value) and low <= value <= high]
    ends = domain.ends_within(low, high)
    return [] if ends is None else [ends[0]] if ends[0] == ends[1] else with_bounds(domain, *ends)


def hull(domains: Iterable[Domain]) -> Domain:
    """The least list or range that holds them all. It keeps a step on which they all lie."""
    parts = distinct([part for domain in domains for part in listed(domain)])
    ranges = [part for part in parts if isinstance(part, Range)]
    if not ranges:
        return parts
    low, high = bounds(parts) or (0, 0)
    integer = all(part.integer if isinstance(part, Range) else type(part) is int for part in parts)
    whole = Range(
        *((low, high) if integer else (float(low), float(high))), integer, ranges[0].log and low > 0
    )
    marks = [mark for part in parts for mark in _two_steps(part)]
    for grid in sorted({each.grid for each in ranges if each.grid}, key=lambda grid: -grid[1]):
        if all(each.grid for each in ranges) and all(map(replace(whole, grid=grid).is_on_step, marks)):
            return replace(whole, grid=grid)
    return whole


def _two_steps(part: Any) -> list[float]:
    if isinstance(part, Range):
        return [part.on_step(step) for step in part.steps[:2]] if part.grid else []
    return [part] if is_finite(part) else []


def _turns(domain: Domain) -> list[Any]:
    """The numbers near which a value can pass in or out of it. None stands for any."""
    if not isinstance(domain, Range):
        return list(filter(is_finite, domain))
    if domain.grid:
        return domain.values() if domain.count <= _MOST_STEPS_COUNTED else [None]
    return [domain.low, domain.high]
