"""What the registry knows of one terminal: how to make it, and what it accepts and produces."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, NamedTuple

from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError, unknown
from pipeemb.evaluate.calls import Call, Function, Target, resolve

Values = Mapping[str, Any]
Kind = Literal["imputer", "outliers", "transformer", "sampler", "target", "predictor"]


class Shape(NamedTuple):
    """The matrix that reaches a step. `gaps` and `negative` say that it may hold such values."""

    rows: int
    columns: int
    sparse: bool
    gaps: bool
    negative: bool
    unseen: int = 0  # of the columns, those that this fit lacks, as levels that its training rows do not hold
    task: Task = "classification"


@dataclass(frozen=True)
class Component:
    name: str
    factory: Target  # for classification, or for the one task that it has, or for both
    kind: Kind = "predictor"
    defaults: Values = field(default_factory=dict)
    features: str | None = None  # the factory's parameter that sets how many columns come out
    accepts_missing: bool | None = False  # None: not declared, so gaps are imputed but never held against it
    accepts_sparse: bool | Callable[[Values, Shape], bool] | None = True  # None: as its tags say
    gives_dense: bool = False
    non_negative: bool = False
    binary_only: bool = False
    needs_numeric_labels: bool = False
    default_base: str | None = None  # the learner that a meta-predictor holds unless it is given one
    gives_weights: bool = False  # a meta-predictor that fits its base learner with sample weights
    weighted_defaults: Values = field(default_factory=dict)  # further defaults inside such a one
    adapt: Callable[[dict[str, Any], int], Values] | None = None  # (values, seed) -> the factory's keywords
    regressor: Target | None = None  # the factory for regression, where that is another
    in_regression: Values = field(default_factory=dict)  # other fields that then differ
    only: Task | None = None  # the one task that it serves

    def for_task(self, task: Task) -> "Component":
        """The component with the task's `factory`, and `only` for that task."""
        if self.only not in (None, task):
            raise PipeembError(f"{self.name} is for {self.only}, and the data's task is {task}.")
        if task == "classification":
            return self
        return replace(self, factory=self.regressor or self.factory, only=task, **self.in_regression)

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return _parameters(self.factory)

    def call(self, values: Values, seed: int) -> Call:
        """The call that makes this component, seeded, from the values that a pipeline chose."""
        keywords = {**self.defaults, **values}
        if self.features and "features" in keywords:
            keywords[self.features] = keywords.pop("features")
        if self.adapt:
            keywords = dict(self.adapt(keywords, seed))
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in self.parameters.values())
        for name in keywords:
            if name not in self.parameters and not takes_any:
                raise unknown(f"{self.name} parameter", name, self.parameters)
        if "random_state" in self.parameters:
            keywords.setdefault("random_state", seed)
        call = Call(self.factory, keywords)
        if self.kind == "outliers":
            whole = {"by_class": False} if self.only == "regression" else {}
            return _as_sampler("drop_outliers", detector=call, **whole)
        if self.needs_numeric_labels and self.kind == "predictor":
            return Call("pipeemb.evaluate.helpers:AnyLabels", arguments=(call,))
        return _as_sampler("resample_with_any_labels", sampler=call) if self.needs_numeric_labels else call


@cache
def _parameters(factory: Target) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(resolve(factory)).parameters
    except ModuleNotFoundError as error:  # only the boosting libraries are optional
        raise PipeembError(f'{error.name} is not installed. Run `pip install "pipeemb[boosting]"`.') from None


def _as_sampler(helper: str, **inner: Any) -> Call:
    # A sampler runs during `fit` alone, so no row that is to be predicted is ever dropped.
    function = Function(f"pipeemb.evaluate.helpers:{helper}")
    return Call("imblearn:FunctionSampler", {"func": function, "kw_args": inner, "validate": False})
