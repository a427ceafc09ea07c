"""A space as the list of dicts that RandomizedSearchCV takes: one dict for each branch of its conditions."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pipeemb.errors import PipeembError, require
from pipeemb.space.base import Space
from pipeemb.space.branches import overlap
from pipeemb.space.choices import Domain, as_range, listed, with_bounds
from pipeemb.space.domains import Range
from pipeemb.space.exports.literals import literal
from pipeemb.space.exports.objects import objects_code
from pipeemb.space.helpers import arguments_of
from pipeemb.space.objects import INDEX, UNKNOWN
from pipeemb.space.parameters import Clause, Parameter, leaves
from pipeemb.space.suggesting import Outline

MOST_CASES = 256
_MOST_COPIES = 2_000
_MOST_WRITTEN_OUT = 12
_FAIR = 0.05  # how far a dict's share of the draws may be from its due
_FAIR_ON_A_GRID = 1.5  # the same as a factor, where keeping a grid has its own worth

_HEAD = '''"""A search space, written by pipeemb, for RandomizedSearchCV(model, distributions())."""

from scipy import stats
'''

_CLASSES = {
    "LogIntegers(": '''

class LogIntegers:
    """Whole numbers from `low` to `high` on a log scale, which scipy lacks."""

    def __init__(self, low, high):
        self.reals = stats.loguniform(low - 0.5, high + 0.5)

    def rvs(self, random_state=None):
        return round(float(self.reals.rvs(random_state=random_state)))
''',
    "OneOf(": '''

class OneOf(list):
    """Given plain lists alone, scikit-learn would favour the dict that has the most combinations."""

    def rvs(self, random_state=None):
        return self[stats.randint(0, len(self)).rvs(random_state=random_state)]
''',
}


class TooManyCases(PipeembError):
    pass


class _Case(NamedTuple):
    """A box in which the same parameters are active and nothing is forbidden."""

    box: dict[Parameter, Domain]
    point: dict[Parameter, Any]  # one of its points, in the inner form
    share: float  # of the draws, were each choice taken evenly


def sklearn_code(space: Space, widened: Space | None = None) -> str:
    """A module with `distributions(widen=False)`. It needs no pipeemb."""
    require(space, Space, "The space")
    outline, wide = (Outline(arguments_of(each.configspace_dict())) for each in (space, widened or space))
    lines = ["def distributions(widen=False):"]
    if widened:
        lines += ["    if widen:  # some values pass their old bounds: check that the model takes those"]
        lines += [f"        {line}" for line in _returned(wide, space.name)]
    lines += [f"    {line}" for line in _returned(outline, space.name)]
    code = "\n".join(lines)
    objects = objects_code({p: own for p in wide.parameters.values() if (own := _unknown(p, wide))})
    classes = "".join(text for call, text in _CLASSES.items() if call in code)
    return f"{_HEAD}{objects}{classes}\n\n{code}\n"


def _unknown(parameter: Parameter, outline: Outline) -> Any:
    if parameter.name.endswith(INDEX):
        return UNKNOWN
    choices = listed(outline.branches.whole(parameter))
    return {str(choice): UNKNOWN for choice in choices if parameter.value(choice) is UNKNOWN}


def _returned(outline: Outline, source: str) -> Iterator[str]:
    for clause in filter(_relates_ranges, outline.forbidden):
        names = " and ".join(parameter.name for parameter in clause.parameters)
        raise TooManyCases(f"{source} ties the values of {names}, which scikit-learn cannot say.")
    cases = _cases(outline, outline.forbidden, source)
    is_grid = all(_is_list(p, domain) for case in cases for p, domain in case.box.items())
    keeps_grid = is_grid and _is_fair_grid(cases)
    copies = [1] * len(cases) if keeps_grid else _copies([case.share for case in cases])
    if max(copies) > 1:
        yield "# scikit-learn takes each dict equally often, so one is repeated to give it its share."
    yield "return ["
    for case, count in zip(cases, copies, strict=True):
        sources = outline.helpers.fold({p.name: _source(p, domain) for p, domain in case.box.items()})
        yield "    *[{" if count > 1 else "    {"
        for at, (name, text) in enumerate(sources.items()):
            drawn = f"OneOf({text})" if is_grid and not keeps_grid and at == 0 else text
            yield f"        {literal(name.removesuffix(INDEX))}: {drawn},"
        yield f"    }}] * {count}," if count > 1 else "    },"
    yield "]"


def _is_list(parameter: Parameter, domain: Domain) -> bool:
    return not isinstance(domain, Range) or bool(domain.grid) or parameter.name.endswith(INDEX)


def _is_fair_grid(cases: list[_Case]) -> bool:
    sizes = [math.prod(map(_count, case.box.values())) for case in cases]
    ratios = [size / sum(sizes) / case.share for size, case in zip(sizes, cases, strict=True)]
    return max(ratios) <= _FAIR_ON_A_GRID * min(ratios)


def _count(domain: Domain) -> float:
    return domain.count if isinstance(domain, Range) else len(domain)


def _copies(shares: list[float]) -> list[int]:
    """The fewest copies of each that give it about its share."""
    least = min(shares)
    for multiple in range(1, round(0.5 / _FAIR) + 1):
        due = [share * min(multiple / least, _MOST_COPIES) for share in shares]
        copies = [max(round(each), 1) for each in due]
        if all(abs(count - each) <= _FAIR * each for count, each in zip(copies, due, strict=True)):
            break
    return copies


def _relates_ranges(clause: Clause) -> bool:
    return any(value is None and not parameter.choices for parameter, value in clause.thresholds)


def _cases(outline: Outline, forbidden: list[Clause], source: str) -> list[_Case]:
    branches = (branch for own in outline.branches.limited.values() for branch in own)
    items = [*outline.conditions.values(), *outline.forbiddens, *(b.when for b in branches if b.when)]
    tests = [outline.clause(leaf) for item in items for leaf in leaves(item)]
    cases = [_Case({}, {}, 1.0)]
    for name, parameter in outline.parameters.items():
        on_it = [test for test in tests if parameter in test.parameters]
        banning = [clause for clause in forbidden if parameter in clause.parameters]
        further = []
        for box, point, share in cases:
            if not outline.is_active(name, point):
                further.append(_Case(box, point, share))
                continue
            parts = [
                (domain, {**point, parameter: value}, size)
                for domain, value, size in _parts(parameter, outline.branches.given(parameter, point), on_it)
                if not any(clause.holds({**point, parameter: value}) for clause in banning)
            ]
            whole = sum(size for _, _, size in parts)
            further += [_Case({**box, parameter: part}, at, share * size / whole) for part, at, size in parts]
        cases = further
        if len(cases) > MOST_CASES:
            raise TooManyCases(f"{source} has over {MOST_CASES} branches for scikit-learn. Narrow it first.")
    total = sum(case.share for case in cases)
    return [case._replace(share=case.share / total) for case in cases]


def _parts(parameter: Parameter, domain: Domain, tests: list[Clause]) -> Iterator[tuple[Domain, Any, float]]:
    """Sets of values that no clause tells apart, each with one of them in the inner form, and its size."""
    if not isinstance(domain, Range):
        groups: dict[Any, list[Any]] = {}
        for value in domain:
            inner = parameter.encode(value)
            sides = (inner if test.parameters[1:] else test.holds({parameter: inner}) for test in tests)
            groups.setdefault(tuple(sides), []).append(value)
        yield from ((group, parameter.encode(group[0]), len(group)) for group in groups.values())
        return
    cuts = {value for test in tests for _, value in test.thresholds if value is not None}
    cuts = {domain.low, domain.high, *(cut for cut in cuts if domain.low < cut < domain.high)}
    spans = list(pairwise(sorted(cuts)))
    if domain.count < math.inf:  # then a cut's own value has weight, and may side with either neighbour
        margin = (domain.grid[1] if domain.grid else 1) / 100
        spans = sorted([(cut, cut) for cut in cuts] + [(low + margin, high - margin) for low, high in spans])
    joined: list[tuple[float, float, Any]] = []
    for low, high in filter(None, (domain.ends_within(*span) for span in spans)):
        outcomes = [test.holds({parameter: (low + high) / 2}) for test in tests]
        start = joined.pop()[0] if joined and joined[-1][2] == outcomes else low
        joined.append((start, high, outcomes))
    for low, high, _ in joined:
        part = [low] if low == high else overlap(with_bounds(domain, low, high), domain)
        half = 0.5 if domain.integer else 0
        size = _count(part) if domain.grid else domain.position(high + half) - domain.position(low - half)
        yield part, (low + high) / 2, size


def _source(parameter: Parameter, domain: Domain) -> str:
    name = literal(parameter.name)
    if parameter.name.endswith(INDEX):
        indices = _steps(domain) if isinstance(domain, Range) else literal(domain)
        return f"[_own({name}, index) for index in {indices}]"
    if not isinstance(domain, Range):
        values = [(choice, parameter.value(choice)) for choice in domain]
        if len(domain) > _MOST_WRITTEN_OUT and isinstance(whole := as_range(domain), Range):
            return f"list({_steps(whole)})"
        texts = (f"_own({name}, {literal(str(c))})" if v is UNKNOWN else literal(v) for c, v in values)
        return f"[{', '.join(texts)}]"
    low, high = domain.low, domain.high
    if domain.grid and domain.count <= _MOST_WRITTEN_OUT:
        return literal(domain.values())
    if domain.grid and domain.integer:
        return f"list({_steps(domain)})"
    if domain.grid:
        return f"[round({low} + {domain.grid[1]} * steps, 12) for steps in range({domain.count})]"
    if domain.integer:
        return f"LogIntegers({low}, {high})" if domain.log else f"stats.randint({low}, {high} + 1)"
    return f"stats.loguniform({low}, {high})" if domain.log else f"stats.uniform({low}, {high - low:.12g})"


def _steps(domain: Range) -> str:
    return f"range({domain.low}, {domain.high} + 1, {int(domain.grid[1]) if domain.grid else 1})"
