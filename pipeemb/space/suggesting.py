"""Asking an Optuna trial for a space's values. Optuna itself is the caller's."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.space.choices import identical, is_number, plain
from pipeemb.space.domains import Range
from pipeemb.space.helpers import Helpers
from pipeemb.space.parameters import Clause, Parameter, read_clause


class Outline:
    """A ConfigSpace document as the other tools need it: each parameter after its parents."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.parameters = {item["name"]: Parameter(item) for item in document["hyperparameters"]}
        self.conditions = {item["child"]: item for item in document["conditions"]}
        self.forbiddens: list[dict[str, Any]] = document["forbiddens"]
        self.opens = {child: self.clause(item) for child, item in self.conditions.items()}
        self.forbidden = list(map(self.clause, self.forbiddens))
        self.helpers = Helpers({name: parameter.offered for name, parameter in self.parameters.items()})

    def clause(self, item: Mapping[str, Any]) -> Clause:
        return read_clause(item, self.parameters)

    def is_active(self, name: str, values: Mapping[Parameter, Any]) -> bool:
        return name not in self.opens or self.opens[name].holds(values)


def grid_of(item: Mapping[str, Any]) -> tuple[float, float] | None:
    """The start and the step of a range that a study drew in steps."""
    match item.get("meta"):
        case {"pipeemb_grid": [start, step]} if is_number(start) and is_number(step) and step > 0:
            return start, step
    return None


def request(parameter: Parameter) -> tuple[str, dict[str, Any]]:
    """The `Trial` method that draws this parameter, and its arguments."""
    domain = parameter.domain
    if isinstance(domain, Range):
        method = "suggest_int" if domain.integer else "suggest_float"
        if grid := grid_of(parameter.item):
            start, step = grid
            first, last = ((end - start) / step for end in (domain.low, domain.high))
            counts = math.ceil(first - 1e-9), math.floor(last + 1e-9)
            low, high = (round(start + count * step, 12) for count in counts)
            if low <= high:
                return method, {"low": low, "high": high, "step": step}
        return method, {"low": domain.low, "high": domain.high} | ({"log": True} if domain.log else {})
    values = parameter.choices
    if parameter.kind == "ordinal" and all(type(value) is int for value in values):
        steps = {after - before for before, after in pairwise(values)} or {1}
        if len(steps) == 1 and (step := steps.pop()) > 0:
            return "suggest_int", {"low": values[0], "high": values[-1]} | (
                {"step": step} if step > 1 else {}
            )
    return "suggest_categorical", {"choices": values}


def suggest(outline: Outline, trial: Any) -> dict[str, Any]:
    if not hasattr(trial, "suggest_categorical"):
        raise PipeembError(
            f"The trial must be an Optuna Trial, not a {type(trial).__name__}. "
            "Call space.suggest(trial) inside the objective."
        )
    values: dict[Parameter, Any] = {}
    outside = []
    for name, parameter in outline.parameters.items():
        if outline.is_active(name, values):
            if (value := parameter.encode(_ask(trial, parameter))) is None:
                outside.append(name)
            else:
                values[parameter] = value
    # Only now, as a sampler learns nothing from a pruned trial that lacks some of its values.
    if outside:
        raise _pruned(f"The value of {outside[0]} lies outside the space.")
    if any(clause.holds(values) for clause in outline.forbidden):
        raise _pruned("These values are forbidden together.")
    return outline.helpers.fold({p.name: p.decode(value) for p, value in values.items()})


def _ask(trial: Any, parameter: Parameter) -> Any:
    """Within a study Optuna lets bounds change, but neither the choices nor the scale."""
    method, arguments = request(parameter)
    earlier = _earlier(trial, parameter.name)
    if hasattr(earlier, "choices"):
        offered = list(map(plain, earlier.choices))
        if all(any(identical(ours, theirs) for theirs in offered) for ours in parameter.choices):
            method, arguments = "suggest_categorical", {"choices": earlier.choices}
    elif getattr(earlier, "log", False) and method == "suggest_int" and "step" not in arguments:
        arguments["log"] = True
    return getattr(trial, method)(parameter.name, **arguments)


def _earlier(trial: Any, name: str) -> Any:
    trials = trial.study.get_trials(deepcopy=False) if hasattr(trial, "study") else ()
    return next((other.distributions[name] for other in trials if name in other.distributions), None)


def _pruned(reason: str) -> Exception:
    import optuna

    return optuna.TrialPruned(reason)
