"""Asking an Optuna trial for a space's values. Optuna itself is the caller's."""

import math
import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from pipeemb.errors import PipeembError
from pipeemb.space.branches import Branch, Branches, offers
from pipeemb.space.choices import Domain, identical, plain
from pipeemb.space.domains import Range
from pipeemb.space.helpers import Helpers
from pipeemb.space.objects import UNKNOWN, described
from pipeemb.space.parameters import Clause, Parameter, read_clause

_NEED_ONE_RANGE = ("CmaEsSampler", "GPSampler", "QMCSampler")


class Request(NamedTuple):
    """The call of a `Trial` that draws a parameter in one branch. Without a method, its one value is set."""

    method: str | None
    name: str
    arguments: dict[str, Any]


class Outline:
    """A ConfigSpace document as the other tools need it: each parameter after its parents."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.parameters = {item["name"]: Parameter(item) for item in document["hyperparameters"]}
        self.conditions = {item["child"]: item for item in document["conditions"]}
        self.forbiddens: list[dict[str, Any]] = document["forbiddens"]
        self.opens = {child: self.clause(item) for child, item in self.conditions.items()}
        self.forbidden = list(map(self.clause, self.forbiddens))
        self.helpers = Helpers({name: parameter.offered for name, parameter in self.parameters.items()})
        self.branches = Branches(self.parameters, self.conditions)
        self.requests = {p: _requests(p, self.branches.of(p)) for p in self.parameters.values()}

    def clause(self, item: Mapping[str, Any]) -> Clause:
        return read_clause(item, self.parameters)

    def is_active(self, name: str, values: Mapping[Parameter, Any]) -> bool:
        return name not in self.opens or self.opens[name].holds(values)


def _requests(parameter: Parameter, branches: list[Branch]) -> list[tuple[Branch, Request | None]]:
    """Within a study, Optuna lets a name's bounds and step vary. Other choices or types need other names."""
    calls = [_call(parameter, branch.domain) if branch.domain else None for branch in branches]
    several = [call for b, call in zip(branches, calls, strict=True) if call and not _is_single(b.domain)]
    kinds = list(dict.fromkeys(map(_kind, several or list(filter(None, calls)))))
    requests: list[Request | None] = []
    for branch, call in zip(branches, calls, strict=True):
        if call and several and _is_single(branch.domain):
            call = _single(branch.domain, *several[0])
        if call is None:
            requests.append(None)
        elif _kind(call) not in kinds or (not several and kinds[1:]):
            requests.append(Request(None, parameter.name, {"choices": branch.domain}))
        else:
            number = kinds.index(_kind(call))
            name = f"{parameter.name}:{number + 1}" if number else parameter.name
            requests.append(Request(call[0], name, call[1]))
    return list(zip(branches, requests, strict=True))


def _is_single(domain: Domain) -> bool:
    return not isinstance(domain, Range) and len(domain) == 1


def _single(domain: Any, method: str, like: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """One value in the manner of the other branches, if it can be."""
    (value,) = domain
    if "low" not in like or type(value) is not type(like["low"]) or (like.get("log") and value <= 0):
        return "suggest_categorical", {"choices": domain}
    return method, {"low": value, "high": value} | ({"log": True} if like.get("log") else {})


def _kind(call: tuple[str, dict[str, Any]]) -> str:
    return repr((call[0], call[1].get("log"), call[1].get("choices")))


def _call(parameter: Parameter, domain: Domain) -> tuple[str, dict[str, Any]]:
    if isinstance(domain, Range):
        scale = {"step": domain.grid[1]} if domain.grid else {"log": True} if domain.log else {}
        return "suggest_int" if domain.integer else "suggest_float", {
            "low": domain.low,
            "high": domain.high,
            **scale,
        }
    kinds = set(map(type, domain))
    if parameter.kind not in ("categorical", "constant") and kinds in ({int}, {float}):
        steps = {round(after - before, 12) for before, after in pairwise(domain)}
        step, ends = min(steps, default=1), {"low": domain[0], "high": domain[-1]}
        if len(steps) <= 1 and step > 0 and kinds == {int}:
            is_log = getattr(parameter.domain, "log", False)
            return "suggest_int", ends | ({"step": step} if step > 1 else {"log": True} if is_log else {})
        if parameter.grid and all(math.isclose(each, parameter.grid[1]) for each in steps):
            return "suggest_float", ends | {"step": parameter.grid[1]}
    return "suggest_categorical", {"choices": domain}


def storable(choice: Any) -> Any:
    """Optuna's storages turn a tuple into a list, and then refuse the tuple as another choice."""
    return list(map(storable, choice)) if isinstance(choice, tuple) else choice


def suggest(outline: Outline, trial: Any) -> dict[str, Any]:
    if not hasattr(trial, "suggest_categorical"):
        raise PipeembError(
            f"The trial must be an Optuna Trial, not a {type(trial).__name__}. "
            "Call space.suggest(trial) inside the objective."
        )
    values: dict[Parameter, Any] = {}
    drawn, outside = {}, []
    for name, parameter in outline.parameters.items():
        if not outline.is_active(name, values):
            continue
        pairs = (pair for pair in outline.requests[parameter] if pair[0].applies(values))
        branch, request = next(pairs, (Branch([]), None))
        inner = parameter.encode(answer := _ask(trial, parameter, request)) if request else None
        if inner is None or (parameter.choices and not offers(branch.domain, parameter.decode(inner))):
            outside.append(name)
            continue
        values[parameter] = inner
        is_count = isinstance(answer, int) and request and request.method != "suggest_float"
        drawn[name] = _value(parameter, inner, answer) if parameter.choices else answer if is_count else inner
    # Only now, as a sampler learns nothing from a pruned trial that lacks some of its values.
    if outside:
        raise _pruned(f"The value of {outside[0]} lies outside the space.")
    if any(clause.holds(values) for clause in outline.forbidden):
        raise _pruned("These values are forbidden together.")
    return outline.helpers.fold(drawn)


def _value(parameter: Parameter, index: Any, answer: Any) -> Any:
    """An object that no text can restore is the study's own, if the study has it, and else its text."""
    value = parameter.value(parameter.decode(index))
    return answer if value is UNKNOWN else value


def _ask(trial: Any, parameter: Parameter, request: Request) -> Any:
    """Within a study Optuna lets bounds change, but neither the choices nor the scale."""
    method, name, arguments = request
    if method is None:
        return arguments["choices"][0]
    earlier = _earlier(trial, name)
    if "choices" in arguments:
        arguments = {"choices": list(map(storable, arguments["choices"]))}
    if hasattr(earlier, "choices"):
        offered = [*map(plain, earlier.choices), *map(described, earlier.choices)]
        wanted = request.arguments.get("choices", parameter.choices)
        if all(any(identical(ours, theirs) for theirs in offered) for ours in wanted):
            method, arguments = "suggest_categorical", {"choices": earlier.choices}
    elif earlier is not None and "low" in arguments:
        if earlier.log and method == "suggest_int" and "step" not in arguments:
            arguments = arguments | {"log": True}
        is_other = (earlier.low, earlier.high) != (arguments["low"], arguments["high"])
        if is_other and len(parameter.branches) < 2:
            _warn_of_other_range(type(trial.study.sampler).__name__)
    return getattr(trial, method)(name, **arguments)


def _warn_of_other_range(sampler: str) -> None:
    if sampler in _NEED_ONE_RANGE:
        warnings.warn(
            f"{sampler} draws a parameter at random once its range has changed within a study. "
            "Search this space in a new study; carry_over in its Optuna file copies the trials.",
            stacklevel=5,
        )


def _earlier(trial: Any, name: str) -> Any:
    trials = trial.study.get_trials(deepcopy=False) if hasattr(trial, "study") else ()
    return next((other.distributions[name] for other in trials if name in other.distributions), None)


def _pruned(reason: str) -> Exception:
    import optuna

    return optuna.TrialPruned(reason)
