"""A smaller ConfigSpace by removing choices, not by forbidding them, which makes sampling slow."""

from collections.abc import Mapping
from typing import Any

from pipeemb.space.parameters import Parameter, read_clause

Item = dict[str, Any]


def narrowed(
    document: Item, parameters: Mapping[str, Parameter], kept: Mapping[Parameter, list[int]]
) -> Item:
    """The document with only the `kept` choices, and without what can then never be active.

    Its parameters must be listed parents first.
    """
    conditions = {item["child"]: item for item in document["conditions"]}
    gone: set[Parameter] = set()

    def simplified(item: Item) -> Item | None:
        """The clause over what is left, or None if it can never hold."""
        if item["type"] in ("AND", "OR"):
            key = "conditions" if "conditions" in item else "clauses"
            parts = list(filter(None, map(simplified, item[key])))
            if not parts or (item["type"] == "AND" and len(parts) < len(item[key])):
                return None
            return {**item, key: parts} if len(parts) > 1 else parts[0]
        clause = read_clause(item, parameters)
        if gone.intersection(clause.parameters):
            return None
        parameter, *others = clause.parameters
        if others or parameter not in kept:
            return item
        values = [parameter.decode(index) for index in kept[parameter] if clause.holds({parameter: index})]
        subject: Item = {key: item[key] for key in ("child", "parent", "name") if key in item}
        return {"type": "IN", **subject, "values": values} if values else None

    items, still_conditional = [], []
    for item in document["hyperparameters"]:
        parameter = parameters[item["name"]]
        if parameter.name in conditions:
            if condition := simplified(conditions[parameter.name]):
                still_conditional.append(condition)
            elif not read_clause(conditions[parameter.name], parameters).holds(
                {narrow: indices[0] for narrow, indices in kept.items()}
            ):
                gone.add(parameter)
                continue
        items.append(_with_choices(parameter, kept[parameter]) if parameter in kept else item)
    forbiddens = list(filter(None, map(simplified, document["forbiddens"])))
    return {**document, "hyperparameters": items, "conditions": still_conditional, "forbiddens": forbiddens}


def _with_choices(parameter: Parameter, indices: list[int]) -> Item:
    item = dict(parameter.item)
    if parameter.kind == "constant":
        return item
    item["choices" if parameter.kind == "categorical" else "sequence"] = list(map(parameter.decode, indices))
    if item.get("weights"):
        item["weights"] = [item["weights"][index] for index in indices]
    if parameter.domain.default not in indices:
        item["default_value"] = parameter.decode(indices[0])
    return item
