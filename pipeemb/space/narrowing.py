"""A smaller ConfigSpace by removing values, not by forbidding them, which makes sampling slow."""

from collections.abc import Mapping
from typing import Any

from pipeemb.space.choices import Domain, is_number
from pipeemb.space.domains import Range
from pipeemb.space.parameters import BRANCHES, Item, Parameter, read_clause


def narrowed(document: Item, parameters: Mapping[str, Parameter], kept: Mapping[Parameter, Domain]) -> Item:
    """The document with only the `kept` values, and without what can then never be active.

    Its parameters must be listed parents first.
    """
    conditions = {item["child"]: item for item in document["conditions"]}
    gone: set[Parameter] = set()

    def simplified(item: Item) -> Item | bool:
        """The clause over what is left, or its truth where that no longer depends on any value."""
        if item["type"] in ("AND", "OR"):
            key, decisive = "conditions" if "conditions" in item else "clauses", item["type"] == "OR"
            parts = [simplified(part) for part in item[key]]
            if any(part is decisive for part in parts):
                return decisive
            parts = [part for part in parts if not isinstance(part, bool)]
            return {**item, key: parts} if parts[1:] else parts[0] if parts else not decisive
        clause = read_clause(item, parameters)
        if gone.intersection(clause.parameters):
            return clause.holds({})
        parameter, *others = clause.parameters
        if others or parameter not in kept:
            return item
        domain = kept[parameter]
        if isinstance(domain, Range):
            return _on_range(item, domain, clause.holds({parameter: domain.low}))
        values = [value for value in domain if clause.holds({parameter: _inner(parameter, value)})]
        if item["type"] == "NEQ":  # it also holds where the parameter is inactive, which IN cannot say
            return len(values) == len(domain) or item
        return _among(item, values)

    items, still_conditional = [], []
    for item in document["hyperparameters"]:
        parameter = parameters[item["name"]]
        condition = simplified(conditions[parameter.name]) if parameter.name in conditions else True
        if condition is False:
            gone.add(parameter)
            continue
        if condition is not True:
            still_conditional.append(condition)
        items.append(with_domain(parameter, kept[parameter]) if parameter in kept else item)
        if any(when for _, when in parameter.branches):
            left = [
                (each, not each.get("when") or simplified(each["when"])) for each in parameter.meta[BRANCHES]
            ]
            branches = [each | {"when": None if when is True else when} for each, when in left if when]
            items[-1] = items[-1] | {"meta": parameter.meta | {BRANCHES: branches}}
    forbiddens = list(filter(None, map(simplified, document["forbiddens"])))
    return {**document, "hyperparameters": items, "conditions": still_conditional, "forbiddens": forbiddens}


def _inner(parameter: Parameter, value: Any) -> float | None:
    """A number that widening added to a list counts as the end that it extends."""
    if (inner := parameter.encode(value)) is not None or not parameter.choices:
        return value if inner is None else inner
    return parameter.encode(min(filter(is_number, parameter.choices), key=lambda old: abs(old - value)))


def _subject(item: Item) -> Item:
    return {key: item[key] for key in ("child", "parent", "name") if key in item}


def _among(item: Item, values: list[Any]) -> Item | bool:
    return {"type": "IN", **_subject(item), "values": values} if values else False


def _on_range(item: Item, domain: Range, holds_at_low: bool) -> Item | bool:
    """ConfigSpace refuses a clause whose value lies outside the parameter's bounds."""
    if item["type"] == "IN":
        return _among(item, [value for value in item["values"] if domain.low <= float(value) <= domain.high])
    if domain.low <= float(item["value"]) <= domain.high:
        return item
    if item["type"] == "NEQ" or not holds_at_low:
        return holds_at_low
    at_low = {**_subject(item), "value": domain.low}
    if "child" not in item:
        return {"type": "CLAUSE_GE", **at_low}
    return {"type": "OR", "child": item["child"], "conditions": [{"type": t, **at_low} for t in ("EQ", "GT")]}


def with_domain(parameter: Parameter, domain: Domain) -> Item:
    """The parameter's entry with other bounds or values."""
    item = dict(parameter.item)
    default = parameter.decode(parameter.domain.default)
    if isinstance(domain, Range):
        default = min(max(default, domain.low), domain.high)
        return {**item, "lower": domain.low, "upper": domain.high, "default_value": default}
    if isinstance(parameter.domain, Range):
        default = min(domain, key=lambda value: abs(value - default))
        kind = {"type": "ordinal", "name": parameter.name, "sequence": domain}
        return {**kind, "default_value": default, "meta": item.get("meta")}
    if parameter.kind == "constant":
        return item
    indices = [parameter.encode(value) for value in domain]
    item["choices" if parameter.kind == "categorical" else "sequence"] = domain
    if item.get("weights"):
        item["weights"] = None if None in indices else [item["weights"][index] for index in indices]
    if parameter.domain.default not in indices:
        item["default_value"] = domain[0]
    return item
