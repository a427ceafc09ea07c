"""What ConfigSpace wrote before its version 1.0, respelled so that today's reads it with the same meaning."""

import math
from collections.abc import Mapping
from typing import Any

Item = dict[str, Any]

_DEVIATIONS = 5  # an unbounded normal is given bounds that fewer than one draw in a million passes
_RELATIONS = {"LESS": "RELATION_LT", "EQUALS": "RELATION_EQ", "GREATER": "RELATION_GT"}


def is_old(document: Mapping[str, Any]) -> bool:
    version = document.get("python_module_version")
    return "json_format_version" in document if version is None else str(version).startswith("0.")


def current_parameter(item: Mapping[str, Any]) -> Item:
    renamed = {"default": "default_value", "probabilities": "weights"}
    current = {renamed.get(key, key): value for key, value in item.items() if key != "q"}
    if current["type"] == "unparametrized":
        current["type"] = "constant"
    if current["type"] in ("normal_float", "normal_int") and current.get("lower") is None:
        return _bounded(current)
    return current


def _bounded(item: Item) -> Item:
    lower, upper = (item["mu"] + side * _DEVIATIONS * item["sigma"] for side in (-1, 1))
    if item.get("log"):  # mu and sigma were those of the logarithm, which no current type can say
        lower, upper = math.exp(lower), math.exp(upper)
        item = {key: value for key, value in item.items() if key not in ("mu", "sigma")}
        item["type"] = item["type"].replace("normal", "uniform")
    if item["type"].endswith("int"):
        lower, upper = max(math.floor(lower), 1) if item.get("log") else math.floor(lower), math.ceil(upper)
    default = item.get("default_value")
    default = None if default is None else min(max(default, lower), upper)
    return {**item, "lower": lower, "upper": upper, "log": bool(item.get("log")), "default_value": default}


def current_forbidden(item: Item) -> Item:
    if "clauses" in item:
        return {**item, "clauses": list(map(current_forbidden, item["clauses"]))}
    if item["type"] == "RELATION" and item["lambda"] in _RELATIONS:
        return {"type": _RELATIONS[item["lambda"]], "left": item["left"], "right": item["right"]}
    return item


def current_condition(item: Item, conditional: Mapping[str, list[Any]]) -> Item:
    """ "Not equal" was false under an inactive parent. `conditional` has the values of those that can be."""
    if "conditions" in item:
        return {**item, "conditions": [current_condition(part, conditional) for part in item["conditions"]]}
    if item["type"] != "NEQ" or item["parent"] not in conditional:
        return item
    if choices := conditional[item["parent"]]:
        others = [choice for choice in choices if choice != item["value"]]
        return {"type": "IN", "child": item["child"], "parent": item["parent"], "values": others}
    return {"type": "OR", "child": item["child"], "conditions": [{**item, "type": t} for t in ("LT", "GT")]}
