"""The steps that a pipeline runs on a given matrix: its own, and those that make the data fit them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, get_args

from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError
from pipeemb.evaluate.calls import Call, build
from pipeemb.evaluate.component import Component, Kind, Shape, Values
from pipeemb.evaluate.registry import component, find
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space.choices import typed

MAX_DENSE_CELLS = 100_000_000
UNION = "Union"

_MEDIAN_IMPUTER = Node("", "SimpleImputer", (Node("strategy", "median"),))
# Unlike `toarray`, this also passes a dense matrix, which a user's transformer may have made.
_DENSIFY = Call(
    "sklearn.compose:ColumnTransformer",
    {"sparse_threshold": 0.0},
    ([("dense", "passthrough", Call("builtins:slice", arguments=(0, None)))],),
)


@dataclass(frozen=True)
class Step:
    component: Component
    values: Values  # with the component's defaults, and `features` as a count
    base: "Step | None"
    call: Call
    shape: Shape  # what the component is given
    densified: bool = False
    target: Call | None = None  # what transforms the target, for a predictor
    branches: tuple[list["Step"], ...] = ()  # of a union; one without steps passes its columns through

    def setting(self, name: str) -> Any:
        """The value that the estimator gets for a parameter, or None if it has no such parameter."""
        if name == self.component.features and "features" in self.values:
            return self.values["features"]
        parameter = self.component.parameters.get(name)
        return self.values.get(name, parameter and parameter.default)

    def walk(self) -> Iterator["Step"]:
        yield self
        if self.base:
            yield from self.base.walk()

    @property
    def calls(self) -> tuple[Call, ...]:
        call = self.call
        if self.target:
            parts = {"regressor": call, "transformer": self.target, "check_inverse": False}
            call = Call("sklearn.compose:TransformedTargetRegressor", parts)
        return (_DENSIFY, call) if self.densified else (call,)


def plan(pipeline: Pipeline, shape: Shape, *, impute: bool, seed: int) -> list[Step]:
    """With `impute`, a pipeline that would stop at a gap gets an imputer in front."""
    nodes = [part for node in pipeline.steps for part in _expand(node, shape.task)]
    if all(
        step.qualified for step in pipeline.steps
    ):  # a ConfigSpace's parameters have no order of their own
        nodes.sort(key=lambda node: get_args(Kind).index(component(node.value).kind))
    _check_ending(nodes)
    transforms = [node for node in nodes if component(node.value).kind == "target"]
    if len(transforms) > 1:
        raise PipeembError(f"A pipeline may transform its target once, not {len(transforms)} times.")
    nodes = [node for node in nodes if node not in transforms]
    if impute and shape.gaps and _stops_at_gaps(nodes, shape.task):
        nodes.insert(0, _MEDIAN_IMPUTER)
    steps = _in_line(nodes, shape, seed)
    if transforms:
        steps[-1] = replace(steps[-1], target=_step(transforms[0], _shape_after(steps[-1]), seed).call)
    return steps


def _in_line(nodes: list[Node], shape: Shape, seed: int) -> list[Step]:
    steps = []
    for node in nodes:
        step = _union(node, shape, seed) if node.value == UNION else _step(node, shape, seed)
        if shape.sparse and not _accepts_sparse(step, shape):
            _check_dense_size(step, shape)
            step = replace(step, shape=shape._replace(sparse=False), densified=True)
        steps.append(step)
        shape = _shape_after(step)
    return steps


def _union(node: Node, shape: Shape, seed: int) -> Step:
    """Children of one name run in line, as one branch. A child without a name is a branch by itself."""
    lines: dict[str | int, list[Node]] = {}
    for place, child in enumerate(node.children):
        own = lines.setdefault(child.name or place, [])
        if not is_skipped(child):
            if component(child.value).kind not in ("imputer", "transformer"):
                raise PipeembError(
                    f"{UNION} joins columns, so it cannot hold {child.value}. Put that outside."
                )
            own.append(child)
    branches = tuple(_in_line(own, shape, seed) for own in lines.values()) or ([],)
    calls = (
        chain([call for step in steps for call in step.calls], steps) if steps else "passthrough"
        for steps in branches
    )
    part = component(UNION)
    return Step(part, {}, None, Call(part.factory, arguments=tuple(calls)), shape, branches=branches)


def chain(calls: list[Call], steps: list[Step]) -> Call:
    """The pipeline object for `calls`; imbalanced-learn's where one of `steps` adds or drops rows."""
    changes_rows = any(step.component.kind in ("sampler", "outliers") for step in steps)
    return Call(f"{'imblearn' if changes_rows else 'sklearn'}.pipeline:make_pipeline", arguments=tuple(calls))


def is_skipped(step: Node) -> bool:
    """A ConfigSpace has no empty alternative, so a word stands for no step."""
    return step.value in ("None", "none", "passthrough")


def parameter_name(node: Node) -> str:
    """Without the prefix that other tools give it, as in `forest:max_depth` or `forest__max_depth`."""
    return re.split(r"[.:]|__", node.name)[-1]


def is_learner(child: Node, parent: Component) -> bool:
    """Whether `child` is a base learner, and not a value that happens to be spelt like one."""
    name = parameter_name(child)
    if name in ("base", "estimator"):
        return True
    return name not in parent.parameters and find(child.value) is not None


def parse_value(text: str) -> Any:
    """As a space types it, and with Python's spellings of infinity and of long numbers."""
    if text.lstrip("+-").lower() in ("inf", "infinity", "nan"):
        return float(text)
    return typed(text.replace("_", "") if re.fullmatch(r"\d+(_\d+)+", text) else text)


def _split(node: Node, task: Task) -> tuple[list[Node], Node | None]:
    """A component's values, with those nested under them (`rbf(gamma=0.1)`), and its base learner."""
    part = component(node.value).for_task(task)
    learners = [child for child in node.children if is_learner(child, part)]
    if len(learners) > 1:
        raise PipeembError(f"{node.value} holds {len(learners)} base learners, and the limit is one.")
    values = [value for child in node.children if child not in learners for value in child.walk()]
    default = Node("base", part.default_base) if part.default_base else None
    return values, learners[0] if learners else default


def _expand(node: Node, task: Task) -> list[Node]:
    if is_skipped(node):
        return []
    if node.value != "AttributeSelected":
        return [node]
    values, base = _split(node, task)
    assert base is not None
    defaults = [Node(name, str(value)) for name, value in component(node.value).defaults.items()]
    return [Node(node.name, "SelectKBest", (*defaults, *values)), *_expand(base, task)]


def _check_ending(nodes: list[Node]) -> None:
    if not nodes or component(nodes[-1].value).kind != "predictor":
        last = nodes[-1].value if nodes else "nothing"
        raise PipeembError(f"A pipeline must end with a predictor, not with {last}.")


def _stops_at_gaps(nodes: list[Node], task: Task) -> bool:
    for node in nodes:
        if component(node.value).kind == "imputer":
            return False
        held: Node | None = node
        while held:
            if not component(held.value).accepts_missing:
                return True
            held = _split(held, task)[1]
    return False


def _step(node: Node, shape: Shape, seed: int, weighted: bool = False) -> Step:
    part = component(node.value).for_task(shape.task)
    chosen, learner = _split(node, shape.task)
    values = {**part.defaults, **(part.weighted_defaults if weighted else {})}
    values |= {parameter_name(value): parse_value(value.value) for value in chosen}
    if "features" in values:
        values["features"] = _count(values["features"], shape)
    if learner is None:
        return Step(part, values, None, part.call(values, seed), shape)
    if learner.value == "AttributeSelected":
        raise PipeembError(f"{node.value} cannot hold AttributeSelected. Put SelectKBest before it instead.")
    base = _step(learner, shape, seed, part.gives_weights)
    name = parameter_name(learner) if parameter_name(learner) in part.parameters else "estimator"
    return Step(part, values, base, part.call({name: base.call, **values}, seed), shape)


def _count(features: Any, shape: Shape) -> int:
    if isinstance(features, float) and 0 < features <= 1:
        # The count is the same in every fold, as in exported source, where the fold has that many columns.
        return max(1, min(math.floor(features * shape.columns + 0.5), shape.columns - shape.unseen))
    if type(features) is int and features > 0:
        return features
    raise PipeembError(
        f"features={features} is neither a share from 0.0 to 1.0 nor a whole number of columns."
    )


def _accepts_sparse(step: Step, shape: Shape) -> bool:
    if shape.gaps and step.component.kind in ("outliers", "predictor"):
        return False  # trees take gaps or sparse matrices, but not both at once
    return all(_part_accepts_sparse(part, shape) for part in step.walk())


def _part_accepts_sparse(step: Step, shape: Shape) -> bool:
    rule = step.component.accepts_sparse
    if rule is None:
        tags = getattr(build(step.call), "__sklearn_tags__", None)
        return tags is not None and bool(tags().input_tags.sparse)
    return rule(step.values, shape) if callable(rule) else rule


def _check_dense_size(step: Step, shape: Shape) -> None:
    if shape.rows * shape.columns > MAX_DENSE_CELLS:
        raise PipeembError(
            f"{step.component.name} needs dense data, and {shape.rows:,} x {shape.columns:,} cells are more "
            f"than the limit of {MAX_DENSE_CELLS:,}. Reduce the columns before it."
        )


def _shape_after(step: Step) -> Shape:
    part, shape = step.component, step.shape
    if ends := [_shape_after(steps[-1]) if steps else shape for steps in step.branches]:
        counts = {name: sum(getattr(end, name) for end in ends) for name in ("columns", "unseen")}
        flags = {name: any(getattr(end, name) for end in ends) for name in ("sparse", "gaps", "negative")}
        return shape._replace(**counts, **flags)  # type: ignore[arg-type]
    wanted = step.setting(part.features) if part.features else None
    return shape._replace(
        columns=wanted if isinstance(wanted, int) else shape.columns,
        unseen=0 if isinstance(wanted, int) else shape.unseen,
        sparse=shape.sparse and not part.gives_dense,
        gaps=shape.gaps and part.kind != "imputer",
        negative=shape.negative or part.kind == "transformer",
    )
