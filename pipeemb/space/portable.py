"""A document that ConfigSpace draws from as we do. It knows neither steps nor branches, so a range with
steps is listed, and what lies outside a branch is forbidden.
"""

import math
from collections.abc import Iterator
from typing import Any

from pipeemb.space.branches import Branch, hull, offers
from pipeemb.space.choices import Domain, is_finite, listed
from pipeemb.space.domains import Range
from pipeemb.space.narrowing import narrowed
from pipeemb.space.parameters import Item, Parameter, leaves
from pipeemb.space.suggesting import Outline

_MOST_LISTED = 10_000  # of a range with more steps, some are passed over
_DECIMALS = 13
_FRACTIONS_LISTED = 100  # of a range of fractions that shares its name with counts or with a list


def portable(document: Item) -> Item:
    """Its defaults may be forbidden."""
    outline = Outline(document)
    domains = {parameter: _domain(own) for parameter, own in outline.branches.limited.items()}
    document = narrowed(document, outline.parameters, domains)
    for item in document["hyperparameters"]:
        if isinstance(domain := domains.get(outline.parameters[item["name"]]), Range):
            item["type"] = "uniform_int" if domain.integer else "uniform_float"
            item["default_value"] = domain.read(item["default_value"]) or domain.low
    outline = Outline(document)
    outside = [
        clause
        for parameter, own in outline.branches.limited.items()
        for branch in own
        for clause in _outside(parameter, branch, outline)
    ]
    known = document["forbiddens"]
    return document | {"forbiddens": known + [clause for clause in outside if clause not in known]}


def _domain(branches: list[Branch]) -> Domain:
    parts = [part for branch in branches for part in listed(branch.domain)]
    ranges, whole = [part for part in parts if isinstance(part, Range)], hull([parts])
    if not isinstance(whole, Range):
        return sorted(whole) if len(branches) > 1 and all(map(is_finite, whole)) else whole
    are_spans = all(isinstance(b.domain, Range) or _is_run(b.domain, whole) for b in branches)
    if are_spans and all(not each.grid and each.integer == whole.integer for each in ranges):
        return whole
    values = [_values(part) if isinstance(part, Range) else [part] for part in parts]
    return sorted({value: None for each in values for value in each})


def _is_run(values: Any, whole: Range) -> bool:
    """Whether two bounds can say this list. A range of fractions never draws one given number."""
    return not values or (whole.integer and max(values) - min(values) == len(values) - 1)


def _values(domain: Range) -> list[Any]:
    if domain.count == math.inf:
        return [domain.at(at / (_FRACTIONS_LISTED - 1)) for at in range(_FRACTIONS_LISTED)]
    return domain.values(_MOST_LISTED)


def _outside(parameter: Parameter, branch: Branch, outline: Outline) -> Iterator[Item]:
    """The forbidden clauses that keep a parameter to one branch."""
    name, domain, whole = parameter.name, branch.domain, parameter.offered
    tests: list[Item] = []
    if not isinstance(whole, Range):
        others = [value for value in whole if not offers(domain, value)]
        tests = [{"type": "IN", "name": name, "values": others}] if others else []
    elif not domain:
        tests = [{"type": kind, "name": name, "value": whole.low} for kind in ("EQUALS", "CLAUSE_GT")]
    else:
        low, high = (domain.low, domain.high) if isinstance(domain, Range) else (min(domain), max(domain))
        tests += [{"type": "CLAUSE_LT", "name": name, "value": low}] if low > whole.low else []
        tests += [{"type": "CLAUSE_GT", "name": name, "value": high}] if high < whole.high else []
    opening = (
        [strict for leaf in leaves(branch.when) for strict in _strict(leaf, outline)] if branch.when else []
    )
    for test in (strict for each in tests for strict in _strict(each, outline)):
        yield {"type": "AND", "clauses": [*opening, test]} if opening else test


def _strict(test: Item, outline: Outline) -> list[Item]:
    """ConfigSpace 1.2 prints a line when it judges "at least", and rounds a bound but not a test of it."""
    if test["type"] == "IN":
        return [test]
    scale = outline.parameters[test["name"]].domain
    assert isinstance(scale, Range)
    if test["type"] == "CLAUSE_GE" and test["value"] <= scale.low:
        return []
    kind = "CLAUSE_GT" if test["type"] == "CLAUSE_GE" else test["type"]
    if scale.integer:
        return [test | {"type": kind, "value": test["value"] - 1 if kind != test["type"] else test["value"]}]
    return [test | {"type": kind, "value": round(test["value"], _DECIMALS)}]


def with_infinities(document: Item) -> Item:
    """The document with the numbers that it held as text."""
    found = {
        item["name"]: {text: value for text, value in Parameter(item).objects.items() if type(value) is float}
        for item in document["hyperparameters"]
    }

    def mended(item: Item) -> Item:
        own = found.get(item.get("parent") or item.get("name", ""), {})
        one = {key: own.get(str(item[key]), item[key]) for key in ("value", "default_value") if key in item}
        many = {k: [own.get(str(v), v) for v in item[k]] for k in ("choices", "values") if k in item}
        inner = {key: list(map(mended, item[key])) for key in ("conditions", "clauses") if key in item}
        return item | one | many | inner

    if not any(found.values()):
        return document
    sections = ("hyperparameters", "conditions", "forbiddens")
    return document | {section: list(map(mended, document[section])) for section in sections}
