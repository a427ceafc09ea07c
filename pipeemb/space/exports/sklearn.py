"""A space as the list of dicts that RandomizedSearchCV takes: one dict for each branch of its conditions."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from pipeemb.errors import PipeembError, require
from pipeemb.space.base import Space
from pipeemb.space.choices import Domain, with_bounds
from pipeemb.space.domains import Range
from pipeemb.space.exports.literals import literal
from pipeemb.space.helpers import arguments_of
from pipeemb.space.parameters import Clause, Parameter
from pipeemb.space.suggesting import Outline, request

MOST_CASES = 256

_HEAD = '''"""A search space, written by pipeemb, for RandomizedSearchCV(model, distributions())."""

from scipy import stats
'''

_LOG_INTEGERS = '''

class LogIntegers:
    """Whole numbers from `low` to `high` on a log scale, which scipy lacks."""

    def __init__(self, low, high):
        self.reals = stats.loguniform(low - 0.5, high + 0.5)

    def rvs(self, random_state=None):
        return round(float(self.reals.rvs(random_state=random_state)))
'''


class TooManyCases(PipeembError):
    pass


def sklearn_code(space: Space, widened: Space | None = None) -> str:
    """A module with `distributions(widen=False)`. It needs no pipeemb."""
    require(space, Space, "The space")
    lines = ["def distributions(widen=False):"]
    if widened:
        lines += ["    if widen:  # some values pass their old bounds: check that the model takes those"]
        lines += [f"        {line}" for line in _returned(widened)]
    lines += [f"    {line}" for line in _returned(space)]
    code = "\n".join(lines)
    return f"{_HEAD}{_LOG_INTEGERS * ('LogIntegers(' in code)}\n\n{code}\n"


def _returned(space: Space) -> Iterator[str]:
    outline = Outline(arguments_of(space.configspace_dict()))
    enforced = [clause for clause in outline.forbidden if not _relates_ranges(clause)]
    for clause in outline.forbidden:
        if clause not in enforced:
            names = " and ".join(literal(parameter.name) for parameter in clause.parameters)
            yield f"# Some values of {names} are forbidden together, which scikit-learn cannot say."
    yield "return ["
    for case in _cases(outline, enforced, space.name):
        yield "    {"
        sources = {p.name: _source(p, domain) for p, domain in case.items()}
        yield from (
            f"        {literal(name)}: {text}," for name, text in outline.helpers.fold(sources).items()
        )
        yield "    },"
    yield "]"


def _relates_ranges(clause: Clause) -> bool:
    return any(value is None and not parameter.choices for parameter, value in clause.thresholds)


def _cases(outline: Outline, forbidden: list[Clause], source: str) -> list[dict[Parameter, Domain]]:
    """Boxes in each of which the same parameters are active and nothing is forbidden."""
    items = [*outline.conditions.values(), *outline.forbiddens]
    leaves = [outline.clause(leaf) for item in items for leaf in _leaves(item)]
    cases: list[tuple[dict[Parameter, Domain], dict[Parameter, Any]]] = [({}, {})]  # with one point of each
    for name, parameter in outline.parameters.items():
        parts = list(_parts(parameter, [leaf for leaf in leaves if parameter in leaf.parameters]))
        own = [clause for clause in forbidden if parameter in clause.parameters]
        further = []
        for box, point in cases:
            if not outline.is_active(name, point):
                further.append((box, point))
                continue
            for domain, value in parts:
                if not any(clause.holds({**point, parameter: value}) for clause in own):
                    further.append(({**box, parameter: domain}, {**point, parameter: value}))
        cases = further
        if len(cases) > MOST_CASES:
            raise TooManyCases(f"{source} has over {MOST_CASES} branches for scikit-learn. Narrow it first.")
    return [box for box, _ in cases]


def _leaves(item: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    parts = item.get("conditions") or item.get("clauses")
    return [leaf for part in parts for leaf in _leaves(part)] if parts else [item]


def _parts(parameter: Parameter, leaves: list[Clause]) -> Iterator[tuple[Domain, Any]]:
    """Sets of values that no clause tells apart, each with one of its values in the inner form."""
    domain = parameter.domain
    if not isinstance(domain, Range):
        groups: dict[Any, list[int]] = {}
        for index in range(domain.count):
            outcomes = (index if leaf.parameters[1:] else leaf.holds({parameter: index}) for leaf in leaves)
            groups.setdefault(tuple(outcomes), []).append(index)
        yield from ((list(map(parameter.decode, group)), group[0]) for group in groups.values())
        return
    cuts = [value for leaf in leaves for _, value in leaf.thresholds if value is not None]
    if domain.integer:
        cuts = [math.floor(cut) + step for cut in cuts if math.isfinite(cut) for step in (0, 1)]
    end = domain.high + domain.integer
    for low, beyond in pairwise(sorted({domain.low, end, *(c for c in cuts if domain.low < c < end)})):
        high = beyond - domain.integer
        yield (
            ([low], low)
            if low == high
            else (with_bounds(domain, low, high), (low + high) // 2 if domain.integer else (low + high) / 2)
        )


def _source(parameter: Parameter, domain: Domain) -> str:
    if not isinstance(domain, Range):
        return literal(domain)
    low, high = domain.low, domain.high
    if step := (grid := request(parameter)[1]).get("step"):
        count = round((grid["high"] - grid["low"]) / step) + 1
        values = (round(grid["low"] + index * step, 12) for index in range(count))
        if count <= MOST_CASES and (inside := [value for value in values if low <= value <= high]):
            return literal(inside)
    if domain.integer:
        return f"LogIntegers({low}, {high})" if domain.log else f"stats.randint({low}, {high} + 1)"
    return f"stats.loguniform({low}, {high})" if domain.log else f"stats.uniform({low}, {high - low:.12g})"
