"""What the page needs to write a selection as a smaller space. It unpacks this only when asked to."""

import json
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.explorer.points import Points
from pipeemb.space.choices import is_finite
from pipeemb.space.domains import Range
from pipeemb.space.exports.literals import literal
from pipeemb.space.exports.optuna import Step, optuna_lines, spelled
from pipeemb.space.parameters import BRANCHES, Item, Parameter
from pipeemb.space.suggesting import Outline
from pipeemb.trials import Trials


def narrowing(trials: Trials, points: Points) -> dict[str, Any] | None:
    """The space in both formats, and by point its values as [parameter, value, parameter, value, ...].

    A value is a number, or an index into its parameter's choices. A point that the space does not draw,
    such as a trial that was enqueued outside it, has none.
    """
    try:
        document = trials.space.portable_dict()
    except PipeembError:  # it has too many parameters
        return None
    outline = Outline(document)
    numbers = {name: number for number, name in enumerate(outline.parameters)}
    values = {}
    for key, point in points.point_of.items():
        if own := _values(outline, trials.space.to_config(trials.pipeline(key))):
            values[point] = [part for p, value in own.items() for part in (numbers[p.name], value)]
    return {
        "name": document["name"],
        "format": document["format_version"],
        "parameters": list(map(_described, outline.parameters.values())),
        "conditions": [_clause(item, outline) for item in document["conditions"]],
        "forbiddens": [_clause(item, outline) for item in document["forbiddens"]],
        "optuna": [_line(text, step, outline) for text, step in optuna_lines(trials.space)],
        "values": values,
    }


def _values(outline: Outline, config: dict[str, Any]) -> dict[Parameter, Any] | None:
    values = {}
    for name, value in config.items():
        if not (parameter := outline.parameters.get(name)) or (inner := parameter.encode(value)) is None:
            return None
        values[parameter] = inner
    if any(clause.holds(values) for clause in outline.forbidden):
        return None
    exact = {parameter for clause in outline.forbidden for parameter in clause.parameters}
    return {p: v if p in exact or not isinstance(v, float) else float(f"{v:.7g}") for p, v in values.items()}


def _described(parameter: Parameter) -> dict[str, Any]:
    """Its choices are JSON texts, as JavaScript has one type for 1 and 1.0, and its JSON no infinity."""
    meta = {key: value for key, value in parameter.meta.items() if key not in ("pipeemb", BRANCHES)}
    scale = parameter.domain
    return {
        "name": parameter.name,
        "type": parameter.kind,
        "meta": json.dumps(meta or None),
        "choices": list(map(json.dumps, parameter.choices)),
        "range": [scale.low, scale.high] if isinstance(scale, Range) else None,
        "log": isinstance(scale, Range) and scale.log,
    }


def _clause(item: Item, outline: Outline) -> Item:
    """A test of a listed parameter has the indices `at` which it holds, in place of its values."""
    if key := next((key for key in ("conditions", "clauses") if key in item), None):
        return item | {key: [_clause(part, outline) for part in item[key]]}
    clause = outline.clause(item)
    parameter, *others = clause.parameters
    if others or not parameter.choices:
        return item
    at = [index for index in range(len(parameter.choices)) if clause.holds({parameter: index})]
    return {key: value for key, value in item.items() if key not in ("value", "values")} | {"at": at}


def _line(text: str, step: Step | None, outline: Outline) -> Any:
    """A line that draws a parameter comes in parts, between which the page puts other bounds or choices."""
    if step is None:
        return text
    name, when = step.parameter.name, step.branch.when
    line = {"text": text, "name": name, "when": _when(when, outline) if when else None}
    if not (step.request and step.request.method and name in outline.parameters):
        return line
    method, drawn_as, arguments = step.request
    line["start"] = (
        f"{text.partition('values[')[0]}values[{literal(name)}] = trial.{method}({literal(drawn_as)}, "
    )
    if "choices" in arguments:
        parameter = outline.parameters[name]
        keys = (parameter.encode(choice) if parameter.choices else choice for choice in arguments["choices"])
        texts = (spelled(step.parameter, choice) for choice in arguments["choices"])
        return line | {"choices": list(zip(keys, texts, strict=True))}
    options = "".join(f", {key}={literal(arguments[key])}" for key in ("log", "step") if key in arguments)
    grid = arguments.get("step", 1 if method == "suggest_int" else None)
    bounds = {"low": arguments["low"], "high": arguments["high"], "isFloat": method == "suggest_float"}
    return line | bounds | {"step": grid, "end": f"{options})"}


def _when(item: Item, outline: Outline) -> Item | None:
    """A branch's clause in the terms of the outline, which may list what the space holds as a range."""
    if "clauses" in item:
        return item | {"clauses": list(filter(None, (_when(part, outline) for part in item["clauses"])))}
    if (parent := outline.parameters.get(item["name"])) is None or not parent.choices:
        return item if parent else None
    if item["type"] == "IN":
        at = [index for value in item["values"] if (index := parent.encode(value)) is not None]
    else:
        is_from = item["type"] == "CLAUSE_GE"
        at = [
            i
            for i, each in enumerate(parent.choices)
            if is_finite(each) and (each >= item["value"]) == is_from
        ]
    return {"type": "IN", "name": parent.name, "at": at}
