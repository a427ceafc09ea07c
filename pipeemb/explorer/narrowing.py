"""What the page needs to write a selection as a smaller space. It unpacks this only when asked to."""

import json
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.explorer.points import Points
from pipeemb.space.exports import optuna_code
from pipeemb.space.exports.literals import literal
from pipeemb.space.parameters import Parameter
from pipeemb.space.suggesting import Outline, request
from pipeemb.trials import Trials


def narrowing(trials: Trials, points: Points) -> dict[str, Any] | None:
    """The space in both formats, and by point its values as [parameter, value, parameter, value, ...].

    A value is a number, or an index into its parameter's choices.
    """
    space = trials.space
    try:
        document = space.configspace_dict()
        json.dumps(document, allow_nan=False)
    except (PipeembError, ValueError):  # it has too many parameters, or a choice that JSON lacks
        return None
    parameters = Outline(document).parameters
    numbers = {name: number for number, name in enumerate(parameters)}
    values = {
        point: [
            part
            for name, value in space.to_config(trials.pipeline(key)).items()
            for part in (numbers[name], _short(parameters[name], value))
        ]
        for key, point in points.point_of.items()
    }
    return {
        "document": document,
        "parameters": list(map(_described, parameters.values())),
        "optuna": optuna_code(space).splitlines(),
        "values": values,
    }


def _short(parameter: Parameter, value: Any) -> Any:
    if parameter.choices:
        return parameter.encode(value)
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _described(parameter: Parameter) -> dict[str, Any]:
    """With the parts of its line in the Optuna function, and its choices as JSON, which keeps 1.0 a float."""
    method, arguments = request(parameter)
    options = "".join(f", {key}={literal(arguments[key])}" for key in ("log", "step") if key in arguments)
    name = literal(parameter.name)
    return {
        "name": parameter.name,
        "start": f"values[{name}] = trial.",
        "call": f"suggest_categorical({name}, " if parameter.choices else f"{method}({name}, ",
        "end": ")" if parameter.choices else f"{options})",
        "literals": list(map(literal, parameter.choices)),
        "choices": list(map(json.dumps, parameter.choices)),
    }
