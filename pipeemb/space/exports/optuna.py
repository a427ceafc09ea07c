"""A space as an Optuna function to paste."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pipeemb.errors import require
from pipeemb.space.base import Space
from pipeemb.space.branches import Branch
from pipeemb.space.choices import listed
from pipeemb.space.exports.literals import literal
from pipeemb.space.exports.objects import objects_code
from pipeemb.space.helpers import arguments_of
from pipeemb.space.objects import INDEX, UNKNOWN
from pipeemb.space.parameters import SIGNS, Parameter
from pipeemb.space.suggesting import Outline, Request, storable

_HEAD = '''"""A search space for Optuna, written by pipeemb. Call suggest(trial) in your objective.

Search it in a new study, as an old one lets no parameter change its choices, and some samplers draw a
changed range at random:

    new = optuna.create_study(directions=old.directions)
    carry_over(old, new)
"""

import re
import warnings

import optuna
{objects}

def suggest(trial, widen=False):
    """The trial's values.{widen}"""
    values = {{}}'''

_WIDEN = " With `widen`, some pass their old bounds: check that the model takes those."

_TAIL = '''    return values


def carry_over(old, new, widen=False):
    """Copy into the study `new` the finished and pruned trials of `old` that lie in this space.

    Returns how many were copied. No trial is copied twice.
    """
    if old.directions != new.directions:
        raise ValueError("The directions differ. Create the new study with directions=old.directions.")
    ended = old.get_trials(states=[optuna.trial.TrialState.COMPLETE, optuna.trial.TrialState.PRUNED])
    copies = [copy for trial in ended if (copy := _copy(trial, old, widen))]
    if not copies:
        warnings.warn(f"No trial of {old.study_name} lies in this space, so none was copied.", stacklevel=2)
    held = {_origin(trial, new) for trial in new.trials}
    copies = [copy for copy in copies if _origin(copy, new) not in held]
    new.add_trials(copies)
    return len(copies)


def _origin(trial, study):
    return trial.system_attrs.get("copy_of", f"{study.study_name} {trial.number} {trial.datetime_start}")


def _copy(trial, study, widen):
    replay = _Replay(trial.params)
    try:
        values = suggest(replay, widen)
        # A pruned trial may have stopped before it drew all its values.
        if not replay.params or (replay.lacks_some and trial.state != optuna.trial.TrialState.PRUNED):
            return None
        if any(_text(values.get(name, value)) != _text(value) for name, value in replay.unused.items()):
            return None
        # The rest of system_attrs is the old sampler's state, which would mislead the new one.
        constraints = {k: value for k, value in trial.system_attrs.items() if k.startswith("constraints")}
        return optuna.trial.create_trial(
            state=trial.state,
            values=trial.values,
            params=replay.params,
            distributions=replay.distributions,
            intermediate_values=trial.intermediate_values,
            user_attrs=trial.user_attrs,
            system_attrs={**constraints, "copy_of": _origin(trial, study)},
        )
    except (ValueError, optuna.TrialPruned):  # it lies outside
        return None


class _Replay:
    """Stands in for a trial, and answers with what an earlier one drew."""

    def __init__(self, drawn):
        self.drawn, self.unused, self.params, self.distributions = drawn, dict(drawn), {}, {}
        self.lacks_some = False

    def suggest_categorical(self, name, choices):
        def matches(drawn):
            same = [choice for choice in choices if choice == drawn and type(choice) is type(drawn)]
            return same + [choice for choice in choices if _text(choice) == _text(drawn)]

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            distribution = optuna.distributions.CategoricalDistribution(choices)
        return self._answer(name, distribution, matches, choices[0])

    def suggest_int(self, name, low, high, **scale):
        return self._number(name, optuna.distributions.IntDistribution(low, high, **scale))

    def suggest_float(self, name, low, high, **scale):
        return self._number(name, optuna.distributions.FloatDistribution(low, high, **scale))

    def _number(self, name, scale):
        def matches(drawn):
            slack = (scale.step or 0) * 1e-8  # 0.1 + 0.2 belongs to a range of steps that ends at 0.3
            inside = isinstance(drawn, (int, float)) and scale.low - slack <= drawn <= scale.high + slack
            return [min(max(drawn, scale.low), scale.high)] if inside else []

        return self._answer(name, scale, matches, scale.low)

    def _answer(self, name, distribution, matches, stand_in):
        """`depth:2` is `depth` in another branch, and `depth:used` says whether there is a `depth`."""
        stem, _, ending = name.rpartition(":")
        earlier = stem if name not in self.drawn and ending.isdigit() else name
        if earlier not in self.drawn and ending != "used":
            self.lacks_some = True
            return stand_in
        self.unused.pop(earlier, None)
        if not (found := matches(self.drawn.get(earlier, stem in self.drawn))):
            raise ValueError(f"{name} lies outside")
        self.params[name], self.distributions[name] = found[0], distribution
        return found[0]


def _text(value):
    """The same for a tuple and for the list that a storage makes of it, and for an object and its text."""
    if isinstance(value, (list, tuple)):
        return [_text(each) for each in value]
    return re.sub(r" at 0x\\w+>", ">", " ".join(str(value).split()))'''


class Step(NamedTuple):
    """Where `test` holds, a parameter is drawn from one of its branches. Without a request, none can be."""

    test: str
    parameter: Parameter
    branch: Branch
    request: Request | None


def optuna_code(space: Space, widened: Space | None = None) -> str:
    """A module with `suggest(trial, widen=False)` and `carry_over(old, new)`. It needs no pipeemb."""
    return "".join(f"{text}\n" for text, _ in optuna_lines(space, widened))


def optuna_lines(space: Space, widened: Space | None = None) -> list[tuple[str, Step | None]]:
    """The module's lines, each with the step that it makes, if it makes one."""
    require(space, Space, "The space")
    outline, wide = (Outline(arguments_of(each.configspace_dict())) for each in (space, widened or space))
    objects = {p: own for p in wide.parameters.values() if (own := _objects(p, wide))}
    own, wider = _steps(outline), _steps(wide)
    if [(s.test, s.parameter.name, not s.request) for s in own] == [
        (s.test, s.parameter.name, not s.request) for s in wider
    ]:
        body = list(_drawing(own, wider))
    else:
        body = [("if widen:", None), *_indented(_drawing(wider, wider))]
        body += [("else:", None), *_indented(_drawing(own, own))]
    body += [(text, None) for text in _ending(wide, objects)]
    head = _HEAD.format(objects=objects_code(objects), widen=_WIDEN if widened else "")
    before, after = ([(text, None) for text in part.split("\n")] for part in (head, _TAIL))
    return [*before, *_indented(body), *after]


def _indented(lines: Any) -> list[tuple[str, Step | None]]:
    return [(f"    {text}", step) for text, step in lines]


def spelled(parameter: Parameter, choice: Any) -> str:
    """A choice as Optuna is given it, which is in a form that its storages keep."""
    value = parameter.value(choice)
    return literal(value if isinstance(value, float) else storable(choice))


def _objects(parameter: Parameter, outline: Outline) -> Any:
    if parameter.name.endswith(INDEX):
        return UNKNOWN
    values = {str(storable(c)): (c, parameter.value(c)) for c in listed(outline.branches.whole(parameter))}
    return {
        text: value
        for text, (choice, value) in values.items()
        if isinstance(choice, tuple) or (value is not choice and not isinstance(value, float))
    }


def _steps(outline: Outline) -> list[Step]:
    steps = []
    for name, parameter in outline.parameters.items():
        for branch, request in outline.requests[parameter]:
            tests = [item for item in (outline.conditions.get(name), branch.when) if item]
            if request and branch.clause and tests[1:] and _is_enough(branch, outline.opens[name].parameters):
                del tests[0]
            test = " and ".join(_test(item, outline, inner=len(tests) > 1) for item in tests)
            steps.append(Step(test, parameter, branch, request))
    return steps


def _is_enough(branch: Branch, parents: tuple[Parameter, ...]) -> bool:
    """Whether the branch lists values of the one parent that opens its parameter, and so says it all."""
    when = branch.when or {}
    return when.get("type") == "IN" and [when["name"]] == [parent.name for parent in parents]


def _drawing(steps: list[Step], wider: list[Step]) -> Iterator[tuple[str, Step | None]]:
    last = ""
    for step, other in zip(steps, wider, strict=True):
        if step.test and step.test != last:
            yield f"if {step.test}:", None
        last, name = step.test, step.parameter.name
        if step.request and other.request:
            text = f"values[{literal(name)}] = {_call(step.parameter, step.request, other.request)}"
        else:
            text = f"raise optuna.TrialPruned({literal(f'No value of {name} is known to be allowed here.')})"
        yield f"    {text}" if step.test else text, step


def _ending(outline: Outline, objects: Mapping[Parameter, Any]) -> Iterator[str]:
    for item in outline.forbiddens:
        yield f"if {_test(item, outline)}:"
        yield '    raise optuna.TrialPruned("These values are forbidden together.")'
    for parameter in objects:
        name, drawn = literal(parameter.name.removesuffix(INDEX)), literal(parameter.name)
        yield f"if {drawn} in values:"
        yield f"    values[{name}] = _own({drawn}, values.pop({drawn}))"
    for name, number in outline.helpers.numbers.items():
        yield f"if {literal(number)} in values:"
        yield f"    values[{literal(name)}] = values.pop({literal(number)})"
    yield from (f"values.pop({literal(switch)}, None)" for switch in outline.helpers.switches)


def _call(parameter: Parameter, own: Request, wider: Request) -> str:
    def texts(request: Request) -> dict[str, str]:
        if "choices" in request.arguments:
            choices = ", ".join(spelled(parameter, choice) for choice in request.arguments["choices"])
            return {"choices": f"[{choices}]" if request.method else choices}
        return {key: literal(value) for key, value in request.arguments.items()}

    def call(request: Request, arguments: Mapping[str, str]) -> str:
        parts = [f"{key}={text}" if key in ("log", "step") else text for key, text in arguments.items()]
        if request.method is None:
            return parts[0]
        return f"trial.{request.method}({literal(request.name)}, {', '.join(parts)})"

    ours, theirs = texts(own), texts(wider)
    if (own.method, own.name, ours.keys()) != (wider.method, wider.name, theirs.keys()):
        return f"{call(wider, theirs)} if widen else {call(own, ours)}"
    return call(own, {k: t if t == theirs[k] else f"{theirs[k]} if widen else {t}" for k, t in ours.items()})


def _test(item: Mapping[str, Any], outline: Outline, inner: bool = False) -> str:
    """A condition or a forbidden clause as an expression over `values`, which lacks inactive parameters."""
    kind = item["type"].removeprefix("CLAUSE_").removeprefix("RELATION_")
    if kind in ("AND", "OR"):
        parts = [_test(part, outline, inner=True) for part in item.get("conditions") or item["clauses"]]
        joined = f" {kind.lower()} ".join(parts)
        return f"({joined})" if inner and kind == "OR" else joined
    clause = outline.clause(item)
    parameter = clause.parameters[0]
    subject = f"values[{literal(parameter.name)}]"
    optional = [literal(each.name) for each in clause.parameters if each.name in outline.conditions]
    if "right" in item:
        test = f"{subject} {SIGNS[item.get('lambda', kind)]} values[{literal(item['right'])}]"
    elif parameter.choices or kind == "IN":
        inner_values = range(len(parameter.choices)) if parameter.choices else item["values"]
        values = [parameter.decode(value) for value in inner_values if clause.holds({parameter: value})]
        texts = [spelled(parameter, value) for value in values]
        test = f"{subject} == {texts[0]}" if len(texts) == 1 else f"{subject} in [{', '.join(texts)}]"
    else:
        test = f"{subject} {SIGNS[kind]} {literal(item['value'])}"
    if optional and clause.holds({}):
        test = f"{optional[0]} not in values or {test}"
        return f"({test})" if inner else test
    return " and ".join([*(f"{name} in values" for name in optional), test])
