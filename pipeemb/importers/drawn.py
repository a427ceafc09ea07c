"""What the runs drew each parameter from, as the branches that keep every export within the user's space."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, groupby, pairwise, permutations
from typing import Any, NamedTuple

from pipeemb.importers.log import Config, Log, draws as first_draws
from pipeemb.importers.tried import Evidence, are_drawn, tried_domain
from pipeemb.importers.values import source_of
from pipeemb.progress import note
from pipeemb.space.branches import between, hull, offers, overlap, stored
from pipeemb.space.choices import Domain, bounds, is_finite, listed
from pipeemb.space.domains import Range
from pipeemb.space.helpers import NUMBER, USED, with_switches
from pipeemb.space.parameters import BRANCHES, OBJECTS, Item, Parameter, leaves
from pipeemb.wording import listing

_MOST_BRANCHES = 24
_STAIRS = 12  # that stand in for more than so many ranges
_NUDGE = 1e-11  # ConfigSpace rounds to 13 decimals
_MOST_PARENTS = 40
_MOST_JUDGED = 2_000  # trials
_BY_CHANCE, _BY_CHANCE_UNDER_A_STEP = 1e-4, 0.02
_MODEL = re.compile(
    r"(?i)(.*[\W_])?(model|clf|classifier|regressor|estimator|algorithm|learner)([\W_](name|type))?"
)

Branches = list[tuple[list[Item], Domain]]  # each with the tests that must all hold for it


class _Draw(NamedTuple):
    run: int
    config: Config
    domain: Domain  # as the tool recorded it
    key: str  # the same for the same domain
    is_best: bool


def with_branches(document: Item, logs: Mapping[str, Log]) -> Item:
    """The document, with each parameter's branches and objects as these runs show them."""
    finder = _Finder(document, [logs[name] for name in sorted(logs)])
    # A parameter that opens others is the likelier cause of two that go together, so it chooses last.
    for name in sorted(finder.parameters, key=lambda name: (finder.is_step(name), -finder.position[name])):
        finder.mark(finder.parameters[name])
    if finder.unexplained:
        note(
            f"The range of {listing(finder.unexplained, 4)} changes between trials for no visible reason. "
            "Exports use only a part that the trials share, which may lack the best of them."
        )
    if finder.unknown:
        note(f"Exports leave out {listing(finder.unknown, 4)}, as no trial shows what goes with it.")
    return document | {"hyperparameters": [parameter.item for parameter in finder.parameters.values()]}


class _Finder:
    def __init__(self, document: Item, logs: Sequence[Log]) -> None:
        self.parameters = {item["name"]: Parameter(item) for item in document["hyperparameters"]}
        self.logs = logs
        given = Counter(chain.from_iterable(config for log in logs for config in log.configs))
        count = sum(len(log.configs) for log in logs)
        self.everywhere = {name for name in given if given[name] == count}
        switches = [name for name in self.parameters if name.endswith((USED, NUMBER)) and name not in given]
        self.configs = [
            [with_switches(config, switches) for config in log.configs] if switches else log.configs
            for log in logs
        ]
        rows = ({row.config: None for row in own} for own in first_draws(logs))
        self.drawn = [own[at] for own, places in zip(self.configs, rows, strict=True) for at in places]
        order = dict.fromkeys(
            name for own in self.configs for config in own[:_MOST_JUDGED] for name in config
        )
        self.position = {name: at for at, name in enumerate([*(order | self.parameters)])}
        self.opened_by: dict[str, set[str]] = {name: set() for name in self.parameters}
        for condition in document["conditions"]:
            self.opened_by[condition["child"]] = {leaf["parent"] for leaf in leaves(condition)}
        self.opening = {name for parents in self.opened_by.values() for name in parents}
        self.parents = {name: set(parents) for name, parents in self.opened_by.items()}
        self.best = list(map(_best_config, logs))
        self.unexplained: list[str] = []
        self.unknown: list[str] = []

    def is_step(self, name: str) -> bool:
        is_own = not name.endswith(USED) and name + NUMBER not in self.parameters
        return is_own and (name in self.opening or bool(_MODEL.fullmatch(name)))

    def mark(self, parameter: Parameter) -> None:
        name = parameter.name
        rows = [config for config in self.drawn if name in config]
        meta = {key: value for key, value in parameter.meta.items() if key not in (BRANCHES, OBJECTS)}
        if parameter.choices:
            declared = [value for log in self.logs for value in log.domains.get(name, {}).get("choices", ())]
            values = [*{id(config[name]): config[name] for config in rows}.values(), *declared]
            if objects := {str(value): text for value in values if (text := source_of(value))}:
                meta[OBJECTS] = objects
        branches = self._declared(parameter) or (self._tried(parameter, rows) if rows else [])
        if untried := self._untried(parameter, rows):
            self.unknown += [f"{name} = {value}" for value in untried]
            branches = [(tests, [v for v in listed(own) if v not in untried]) for tests, own in branches]
        if branches[1:] or (branches and not _is_whole(branches[0][1], parameter)):
            meta[BRANCHES] = [stored(domain, _all_of(tests)) for tests, domain in branches]
            self.parents[name] |= {test["name"] for tests, _ in branches for test in tests}
        if meta or parameter.meta:
            parameter.item["meta"] = meta

    def _untried(self, parameter: Parameter, configs: list[Config]) -> list[Any]:
        """Choices that no trial took, of a parameter that opens others. Which go with these is not known."""
        is_stated = any(log.conditions for log in self.logs) or parameter.name.endswith(USED)
        if is_stated or not configs or parameter.name not in self.opening or parameter.kind != "categorical":
            return []
        taken = {parameter.encode(config[parameter.name]) for config in configs}
        return [choice for at, choice in enumerate(parameter.choices) if at not in taken]

    def _candidates(self, name: str, configs: Sequence[Config]) -> list[Parameter]:
        """The parameters that could decide this one's range: those always beside it, and not below it."""
        is_switched = any(parent.endswith(USED) for parent in self.opened_by[name])
        names = [other for other in configs[0] if other != name and other in self.parameters]
        names = [other for other in names if not (is_switched and self.opened_by[other])]
        names.sort(key=lambda other: (not self.is_step(other), not self.parameters[other].choices))
        return [
            self.parameters[other]
            for other in names[:_MOST_PARENTS]
            if (other in self.everywhere or all(other in config for config in configs))
            and not self._is_below(other, name)
        ]

    def _is_below(self, name: str, above: str) -> bool:
        seen, pending = set[str](), [name]
        while pending:
            pending += self.parents[last := pending.pop()] - seen
            seen |= self.parents[last]
        return above in seen

    def _tried(self, parameter: Parameter, configs: list[Config]) -> Branches:
        """Where no tool declared it, the values of each branch must speak for it."""
        name = parameter.name
        whole = tried_domain([config[name] for config in configs], parameter)
        if whole == [configs[0][name]]:
            return [([], whole)]
        judged = configs[:: math.ceil(len(configs) / _MOST_JUDGED)]
        found: list[tuple[float, int, Parameter]] = []
        own = [config[name] for config in judged]
        evidence = Evidence(own)
        candidates = self._candidates(name, configs)
        has_copies = not parameter.choices and are_drawn(own)
        for parent in (each for each in candidates if each.choices):
            parents = [config[parent.name] for config in judged]
            if 1 < len(set(parents)) <= min(_MOST_BRANCHES, len(judged) - 1):
                doubt = _BY_CHANCE_UNDER_A_STEP if self.is_step(parent.name) else _BY_CHANCE
                are_switches = name.endswith(USED) and parent.name.endswith(USED)
                is_sure = are_switches or own == parents or name.startswith(f"{parent.name}__")
                if has_copies:  # a draw that was run with each value of a third is evidence only once
                    values, beside = zip(*dict.fromkeys(zip(own, parents, strict=True)), strict=True)
                    chance = Evidence(values).of_branches(beside)
                else:
                    chance = evidence.of_branches(parents)
                if chance < math.log(doubt) or is_sure:
                    found.append((chance, len(found), parent))
        if not found:
            bounded = (_bounded(name, whole, parent, judged, evidence) for parent in candidates)
            return next(filter(None, bounded), [([], whole)])
        parent = min(found)[2]
        groups = _by_value(parent, configs, configs)
        return _listed(
            parent,
            {at: [([], tried_domain([c[name] for c in each], parameter))] for at, each in groups.items()},
        )

    def _declared(self, parameter: Parameter) -> Branches:
        """Empty unless each run that has the parameter recorded what it drew it from."""
        name, known = parameter.name, {}
        if name + NUMBER in self.parameters:
            return []

        def read(item: Item) -> tuple[Domain, str]:
            if id(item) not in known:
                domain = Parameter(item).offered
                known[id(item)] = domain, repr(stored(domain))
            return known[id(item)]

        draws = []
        for run, (log, configs) in enumerate(zip(self.logs, self.configs, strict=True)):
            each, one = log.ranges.get(name, {}), log.domains.get(name)
            for index, config in enumerate(configs):
                if name in config:
                    if (item := each.get(index, one)) is None:
                        return []
                    draws.append(_Draw(run, config, *read(item), index == self.best[run]))
        if not draws:
            return []
        return self._explained(name, draws) or [([], self._shared(name, draws))]

    def _explained(self, name: str, draws: list[_Draw], depth: int = 0) -> Branches:
        """The branches under one parent, or two, if any account for how the recorded ranges differ."""
        if len({draw.key for draw in draws}) == 1:
            return [([], draws[0].domain)]
        parents = self._candidates(name, [draw.config for draw in draws])
        changes = _changes(draws)
        if not changes:  # each run has one range, which is the run's own unless it has its own model
            parents = [parent for parent in parents if self.is_step(parent.name)]
        groups = {p: _by_value(p, [draw.config for draw in draws], draws) for p in parents if p.choices}
        groups = {p: own for p, own in groups.items() if len(own) > 1}
        most = max(2, len(draws) // 2)  # more groups than this agree by chance
        groups = {p: own for p, own in groups.items() if len(own) <= most or self.is_step(p.name)}
        left = {p: sum(map(_changes, own.values())) for p, own in groups.items()}
        ranked = sorted(groups, key=lambda p: (left[p], not self.is_step(p.name), len(groups[p])))

        def joined(parent: Parameter) -> Branches:
            own = groups[parent].items()
            return _listed(parent, {at: [([], hull(draw.domain for draw in each))] for at, each in own})

        if ranked and not left[ranked[0]]:
            return joined(ranked[0])
        for parent in parents if changes else ():
            if branches := _stairs(parent, draws):
                return branches
        for parent in ranked[:_MOST_BRANCHES] if not depth and changes else ():
            inner = {}
            for at, each in groups[parent].items():
                if not (below := self._explained(name, each, depth + 1)):
                    break
                inner[at] = below
            else:
                return _listed(parent, inner)
        # The user also changed a range between trials.
        is_near = ranked and left[ranked[0]] <= len(groups[ranked[0]]) and 4 * left[ranked[0]] < changes
        return joined(ranked[0]) if is_near and not depth else []

    def _shared(self, name: str, draws: list[_Draw]) -> Domain:
        domains = {draw.key: draw.domain for draw in draws}
        is_by_hand = _changes(draws) <= len(domains) <= max(2, len(draws) // 4) or not _changes(draws)
        is_listed = all(not isinstance(domain, Range) for domain in domains.values())
        if is_by_hand or (is_listed and not any(name in log.domains for log in self.logs)):
            return hull(domains.values())
        self.unexplained.append(name)
        commonest = Counter(draw.key for draw in draws).most_common(1)[0][0]
        return reduce(overlap, domains.values()) or domains[commonest]


def _best_config(log: Log) -> int | None:
    finished = ((row.loss, row.config) for row in log.evaluations if row.status == "ok")
    return min(finished, default=(0, None))[1]


def _is_whole(domain: Domain, parameter: Parameter) -> bool:
    whole = parameter.offered
    if isinstance(domain, Range) and isinstance(whole, Range):
        return stored(domain) == stored(whole)
    return set(map(repr, listed(domain))) >= set(map(repr, listed(whole)))


def _all_of(tests: list[Item]) -> Item | None:
    return {"type": "AND", "clauses": tests} if tests[1:] else tests[0] if tests else None


def _by_value(parent: Parameter, configs: Sequence[Config], rows: Sequence[Any]) -> dict[int, list[Any]]:
    """The rows, by the index of the parent's choice."""
    by_text: dict[str, tuple[Any, list[Any]]] = {}
    for config, row in zip(configs, rows, strict=True):
        by_text.setdefault(repr(value := config[parent.name]), (value, []))[1].append(row)
    groups: dict[Any, list[Any]] = {}
    for value, own in by_text.values():
        groups.setdefault(parent.encode(value), []).extend(own)
    groups.pop(None, None)
    return groups


def _changes(draws: Sequence[_Draw]) -> int:
    return sum(one.run == other.run and one.key != other.key for one, other in pairwise(draws))


def _listed(parent: Parameter, below: Mapping[int, Branches]) -> Branches:
    """The branches under each choice, with equal ones joined. Nothing is known under an untried choice."""
    alike: dict[str, tuple[list[Any], Branches]] = {}
    for index, choice in enumerate(parent.choices):
        own = below.get(index, [([], [])])
        key = repr([(tests, stored(domain)) for tests, domain in own])
        alike.setdefault(key, ([], own))[0].append(choice)
    if len({key for key, (_, own) in alike.items() if own[0][1] or own[1:]}) == 1:
        return next(iter(below.values()))
    return [
        ([{"type": "IN", "name": parent.name, "values": values}, *tests], domain)
        for values, own in alike.values()
        for tests, domain in own
    ]


def _bounded(
    name: str, whole: Domain, parent: Parameter, configs: list[Config], evidence: Evidence
) -> Branches:
    """The stairs of a number that in a table never passes another, as a second layer the first."""
    ends, limits = bounds(whole), [config[parent.name] for config in configs]
    if parent.choices or not ends or not (side := evidence.side_of(limits)):
        return []
    draws = []
    for config, limit in zip(configs, limits, strict=True):
        domain = between(whole, *((limit, ends[1]) if side > 0 else (ends[0], limit)))
        draws.append(_Draw(0, config, domain, repr(stored(domain)), False))
    return _stairs(parent, draws)


def _stairs(parent: Parameter, draws: list[_Draw]) -> Branches:
    """Bounds that move one way as a number grows. Between two of its values, only what both allow is sure."""
    runs = [list(own) for _, own in groupby(draws, key=lambda draw: draw.run)]
    own = max(runs, key=_changes)  # a later run may be an export's part of it
    at: dict[Any, _Draw] = {}
    for draw in own:
        value = draw.config[parent.name]
        if not is_finite(value) or at.setdefault(value, draw).key != draw.key:
            return []
    knots = sorted(at)
    ends = [bounds(at[knot].domain) for knot in knots]
    if None in ends or not all(
        sorted(side) in (list(side), list(side)[::-1]) for side in zip(*ends, strict=True)
    ):
        return []
    if len(knots) < 4 and len(own) < 2 * len(knots):  # so few are in some order by chance
        return []
    if len({draw.key for draw in own}) > _MOST_BRANCHES:
        even = {knots[round(step * (len(knots) - 1) / (_STAIRS - 1))] for step in range(_STAIRS)}
        knots = sorted(even | {draw.config[parent.name] for draw in own if draw.is_best})
    steps = list(_steps(parent, {knot: at[knot].domain for knot in knots}))
    if parent.choices:
        below: dict[int, Branches] = {
            index: [([], next(domain for start, domain in reversed(steps) if start <= choice))]
            for index, choice in enumerate(parent.choices)
            if is_finite(choice)
        }
        return _listed(parent, below)
    merged = [next(same) for _, same in groupby(steps, key=lambda step: repr(stored(step[1])))]
    low, high = bounds(parent.offered) or (0, 0)
    branches: Branches = []
    for (start, domain), (end, _) in pairwise([*merged, (math.inf, [])]):
        tests = [{"type": "CLAUSE_GE", "name": parent.name, "value": start}] if start > low else []
        tests += [{"type": "CLAUSE_LT", "name": parent.name, "value": end}] if end <= high else []
        if domain and tests[1:] and parent.kind.endswith("int") and end == start + 1:
            tests = [{"type": "IN", "name": parent.name, "values": [start]}]
        if end > low and start <= high:
            branches.append((tests, domain))
    return branches


def _steps(parent: Parameter, known: Mapping[Any, Domain]) -> Iterator[tuple[float, Domain]]:
    """Each step's first value of the parent, and what is sure from there to the next."""
    knots, domains = list(known), list(known.values())
    is_countable = parent.domain.count < math.inf

    def nudged(knot: float, way: int) -> float:
        return knot + way if parent.kind.endswith("int") else knot + way * max(abs(knot), 1) * _NUDGE

    def holds(wide: Domain, narrow: Domain) -> bool:
        return all(offers(wide, end) for end in bounds(narrow) or ())

    # Past the end at which the range is widest, it can only grow.
    before, after = (
        wide if holds(wide, narrow) else [] for wide, narrow in permutations((domains[0], domains[-1]))
    )
    gaps = [*(overlap(one, other) for one, other in pairwise(domains)), after]
    yield -math.inf, before
    for knot, following, own, gap in zip(knots, [*knots[1:], math.inf], domains, gaps, strict=True):
        if is_countable:
            yield knot, own
        # Among fractions, a knot goes with the gap that holds all its range.
        start = nudged(knot, 1 if is_countable or not holds(gap, own) else -1)
        if start < following:
            yield start, gap
