"""A space as an Optuna function to paste."""

from collections.abc import Iterator, Mapping
from typing import Any

from pipeemb.errors import require
from pipeemb.space.base import Space
from pipeemb.space.exports.literals import literal
from pipeemb.space.helpers import USED, arguments_of
from pipeemb.space.parameters import Parameter
from pipeemb.space.suggesting import Outline, request

_SIGNS = {"EQ": "==", "EQUALS": "==", "NEQ": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}

_HEAD = '''"""A search space for Optuna, written by pipeemb. Call suggest(trial) in your objective.

Optuna lets no study change a parameter's choices, so start a new study and call carry_over(old, new) first.
"""

import warnings

import optuna


def suggest(trial, widen=False):
    """The trial's values.{widen}"""
    values = {{}}
'''

_TAIL = '''    return values


def carry_over(old, new, widen=False):
    """Copy those finished trials of the study `old` that lie in this space into the study `new`."""
    for trial in old.get_trials(states=[optuna.trial.TrialState.COMPLETE]):
        fixed = optuna.trial.FixedTrial({params})
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                suggest(fixed, widen)
                copy = optuna.trial.create_trial(
                    params={{n: _on_step(v, fixed.distributions[n]) for n, v in fixed.params.items()}},
                    distributions=fixed.distributions,
                    values=trial.values,
                    intermediate_values=trial.intermediate_values,
                    user_attrs=trial.user_attrs,
                    system_attrs=trial.system_attrs,
                )
        except (ValueError, optuna.TrialPruned):  # it lies outside
            continue
        new.add_trial(copy)


def _on_step(value, distribution):
    """Steps add up inexactly, and 0.30000000000000004 belongs to a range that ends at 0.3."""
    step = getattr(distribution, "step", None)
    ends = (distribution.low, distribution.high) if step else ()
    return next((end for end in ends if abs(value - end) < step * 1e-8), value)
'''


def optuna_code(space: Space, widened: Space | None = None) -> str:
    """A module with `suggest(trial, widen=False)` and `carry_over(old, new)`. It needs no pipeemb."""
    require(space, Space, "The space")
    outline, wide = (Outline(arguments_of(each.configspace_dict())) for each in (space, widened or space))
    head = _HEAD.format(
        widen=(
            " With `widen`, some pass their old bounds: check that the model takes those." if widened else ""
        )
    )
    body = "".join(f"    {line}\n" for line in _body(outline, wide))
    switches = [
        f"{literal(n)}: {literal(n.removesuffix(USED))} in trial.params" for n in outline.helpers.switches
    ]
    params = f"{{{', '.join(switches)}, **trial.params}}" if switches else "trial.params"
    return head + body + _TAIL.format(params=params)


def _body(outline: Outline, wide: Outline) -> Iterator[str]:
    last = None
    for name, parameter in outline.parameters.items():
        test = _test(wide.conditions[name], wide) if name in wide.conditions else None
        if test and test != last:
            yield f"if {test}:"
        last = test
        yield (
            "    " if test else ""
        ) + f"values[{literal(name)}] = {_call(parameter, wide.parameters[name])}"
    for item in wide.forbiddens:
        yield f"if {_test(item, wide)}:"
        yield '    raise optuna.TrialPruned("These values are forbidden together.")'
    for name, number in outline.helpers.numbers.items():
        yield f"if {literal(number)} in values:"
        yield f"    values[{literal(name)}] = values.pop({literal(number)})"
    yield from (f"values.pop({literal(switch)}, None)" for switch in outline.helpers.switches)


def _call(parameter: Parameter, wider: Parameter) -> str:
    (method, own), (other_method, other) = request(parameter), request(wider)

    def call(method: str, arguments: Mapping[str, str]) -> str:
        texts = [f"{key}={text}" if key in ("log", "step") else text for key, text in arguments.items()]
        return f"trial.{method}({literal(parameter.name)}, {', '.join(texts)})"

    ours, theirs = ({key: literal(value) for key, value in each.items()} for each in (own, other))
    if (method, own.keys()) != (other_method, other.keys()):
        return f"{call(other_method, theirs)} if widen else {call(method, ours)}"
    return call(
        method, {k: t if t == theirs[k] else f"{theirs[k]} if widen else {t}" for k, t in ours.items()}
    )


def _test(item: Mapping[str, Any], outline: Outline, inner: bool = False) -> str:
    """A condition or a forbidden clause as an expression over `values`, which lacks inactive parameters."""
    kind = item["type"].removeprefix("CLAUSE_").removeprefix("RELATION_")
    if kind in ("AND", "OR"):
        parts = [_test(part, outline, inner=True) for part in item.get("conditions") or item["clauses"]]
        joined = f" {kind.lower()} ".join(parts)
        return f"({joined})" if inner else joined
    clause = outline.clause(item)
    parameter = clause.parameters[0]
    subject = f"values[{literal(parameter.name)}]"
    optional = [literal(each.name) for each in clause.parameters if each.name in outline.conditions]
    if "right" in item:
        test = f"{subject} {_SIGNS[item.get('lambda', kind)]} values[{literal(item['right'])}]"
    elif parameter.choices or kind == "IN":
        inner_values = range(len(parameter.choices)) if parameter.choices else item["values"]
        values = [parameter.decode(value) for value in inner_values if clause.holds({parameter: value})]
        test = f"{subject} == {literal(values[0])}" if len(values) == 1 else f"{subject} in {literal(values)}"
    else:
        test = f"{subject} {_SIGNS[kind]} {literal(item['value'])}"
    if optional and clause.holds({}):
        test = f"{optional[0]} not in values or {test}"
        return f"({test})" if inner else test
    return " and ".join([*(f"{name} in values" for name in optional), test])
