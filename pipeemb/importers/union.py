"""The smallest ConfigSpace that holds several related ones, worked out on their JSON forms."""

import json
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from pipeemb.errors import PipeembError
from pipeemb.space.choices import distinct, is_number
from pipeemb.space.helpers import USED
from pipeemb.space.parameters import GRID, leaves
from pipeemb.wording import listing

Json: TypeAlias = dict[str, Any]

_MOST_STEPS_LISTED = 32


def choice(name: str, values: list[Any], ordered: bool = False) -> Json:
    if ordered and all(map(is_number, values)):
        return {"name": name, "type": "ordinal", "sequence": sorted(distinct(values))}
    return {"name": name, "type": "categorical", "choices": distinct(values)}


def numbers(name: str, low: Any, high: Any, whole: bool, log: bool, step: Any = None) -> Json:
    """A declared range. One with a few long steps between whole numbers is listed."""
    lower, upper = (int(end) if whole else float(end) for end in (low, high))
    if lower == upper:
        return choice(name, [lower], ordered=True)
    if whole and not log and int(step or 1) > 1 and (upper - lower) / int(step) < _MOST_STEPS_LISTED:
        return choice(name, list(range(int(lower), int(upper) + 1, int(step))), ordered=True)
    kind = "uniform_int" if whole else "uniform_float"
    parameter = {"name": name, "type": kind, "lower": lower, "upper": upper, "log": log and lower > 0}
    stepped = step and not log and not (whole and step == 1)
    return parameter | ({"meta": {GRID: [lower, step]}} if stepped else {})


def listed(parameter: Json) -> list[Any] | None:
    """A parameter's values, or None for a range."""
    if "value" in parameter:
        return [parameter["value"]]
    return parameter.get("choices", parameter.get("sequence"))


def switched(name: str) -> tuple[Json, Json]:
    """The switch and the condition for a parameter that only some trials have, for no visible reason."""
    condition = {"type": "EQ", "child": name, "parent": name + USED, "value": True}
    return {"name": name + USED, "type": "categorical", "choices": [False, True]}, condition


def are_related(ours: Collection[str], theirs: Collection[str], alone: Mapping[str, list[str]]) -> bool:
    """Whether one run follows up on the other: it may add or drop parameters, but it keeps most.

    `alone` has, for each run, those that it always sets and the other never does.
    """
    shared, apart = len(set(ours) & set(theirs)), sorted(map(len, alone.values()))
    fewest = min(len(ours), len(theirs))
    return not sum(apart) or shared == fewest > 0 or (shared >= sum(apart) and shared > fewest / 2)


def wider_parameter(first: Json, second: Json) -> Json:
    """A parameter that takes the values of both; `first` itself where it already does."""
    name, ours, theirs = first["name"], listed(first), listed(second)
    if ours is not None and theirs is not None:
        values = distinct(ours + theirs)
        if len(values) == len(distinct(ours)):
            return first
        if "sequence" in first and all(map(is_number, values)):
            return {"name": name, "type": "ordinal", "sequence": sorted(values)}
        return {"name": name, "type": "categorical", "choices": values}
    if ours is not None:
        return wider_parameter(second, first)
    ends = [second["lower"], second["upper"]] if theirs is None else theirs
    if not all(map(is_number, ends)):
        raise PipeembError(f"{name} is a range of numbers in one and a choice of {ends[:5]} in the other")
    lower, upper = min(first["lower"], *ends), max(first["upper"], *ends)
    whole = first["type"].endswith("int") and all(isinstance(end, int) for end in ends)
    if (lower, upper) == (first["lower"], first["upper"]) and whole == first["type"].endswith("int"):
        return first
    kind = "uniform_int" if whole else "uniform_float"
    return {"name": name, "type": kind, "lower": lower, "upper": upper, "log": first.get("log") and lower > 0}


def union(definitions: Mapping[str, Json]) -> Json:
    """Merge the spaces of the named runs. The result is the widest of them, if that holds the others."""
    (first_name, merged), *others = sorted(
        definitions.items(), key=lambda item: _width(item[1]), reverse=True
    )
    for name, definition in others:
        try:
            merged = _merge(merged, definition, first_name, name)
        except PipeembError as difference:
            raise unrelated(first_name, name, str(difference)) from None
    return merged


def unrelated(first: str, second: str, difference: str) -> PipeembError:
    return PipeembError(
        f"{first} and {second} searched different spaces: {difference.rstrip('.')}. "
        "Explore them one at a time; --run NAME picks runs from a folder or a storage."
    )


def _width(definition: Json) -> tuple[int, int, float, int, str]:
    parameters = definition["hyperparameters"]
    return (
        len(parameters),
        sum(len(listed(parameter) or ()) for parameter in parameters),
        sum(parameter["upper"] - parameter["lower"] for parameter in parameters if not listed(parameter)),
        -len(definition.get("forbiddens", ())),
        json.dumps(definition, sort_keys=True),  # so that the order of the arguments never matters
    )


def _merge(wide: Json, other: Json, wide_name: str, other_name: str) -> Json:
    ours, theirs = _parameters(wide), _parameters(other)
    our_conditions, their_conditions = _conditions(wide), _conditions(other)
    alone = {
        wide_name: [name for name in ours if name not in theirs and name not in our_conditions],
        other_name: [name for name in theirs if name not in ours and name not in their_conditions],
    }
    if not are_related(ours, theirs, alone):
        raise PipeembError(only_in(alone))
    for run, parameters, conditions in (
        (wide_name, ours, our_conditions),
        (other_name, theirs, their_conditions),
    ):
        for name in (name for name in alone[run] if not name.endswith(USED)):
            parameters[name + USED], conditions[name] = switched(name)
    parameters = theirs | {name: wider_parameter(one, theirs.get(name, one)) for name, one in ours.items()}
    conditions = their_conditions | {
        child: _wider_condition(one, their_conditions.get(child, one))
        for child, one in our_conditions.items()
    }
    clauses = distinct([*wide.get("forbiddens", ()), *other.get("forbiddens", ())])
    return wide | {
        "hyperparameters": [parameters[name] for name in ours | theirs],
        "conditions": [conditions[child] for child in our_conditions | their_conditions],
        "forbiddens": [clause for clause in clauses if not (_allows(wide, clause) or _allows(other, clause))],
    }


def only_in(alone: Mapping[str, list[str]]) -> str:
    return "; ".join(f"only {run} has {listing(names, 4)}" for run, names in alone.items() if names)


def _parameters(definition: Json) -> dict[str, Json]:
    return {parameter["name"]: parameter for parameter in definition["hyperparameters"]}


def _conditions(definition: Json) -> dict[str, Json]:
    return {condition["child"]: condition for condition in definition.get("conditions", ())}


def _values(leaf: Json) -> list[Any]:
    return leaf["values"] if "values" in leaf else [leaf.get("value")]


def _wider_condition(ours: Json, theirs: Json) -> Json:
    if ours == theirs:
        return ours
    tests = [*leaves(ours), *leaves(theirs)]
    parent = tests[0]["parent"]
    if "AND" not in (ours["type"], theirs["type"]) and all(
        leaf["type"] in ("EQ", "IN") and leaf["parent"] == parent for leaf in tests
    ):
        values = distinct([value for leaf in tests for value in _values(leaf)])
        if len(values) > sum(len(_values(leaf)) for leaf in leaves(ours)):
            return {"type": "IN", "child": ours["child"], "parent": parent, "values": values}
    # Culling prunes conditions in many ways. The trials themselves show whether the wider one fits them.
    return ours


def _allows(definition: Json, clause: Json) -> bool:
    """Whether a space offers what the clause forbids, and does not forbid it in the same words."""
    if clause in definition.get("forbiddens", ()):
        return False
    parameters = _parameters(definition)
    offered = []
    for leaf in leaves(clause):
        if leaf.get("name", leaf.get("left")) not in parameters:
            return False
        values = listed(parameters[leaf["name"]]) if "name" in leaf else None
        offered.append(values is None or any(value in values for value in _values(leaf)))
    return all(offered)
