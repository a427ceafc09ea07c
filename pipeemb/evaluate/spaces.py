"""What the registry can tell of a whole space, before anything runs."""

from pipeemb.errors import PipeembError
from pipeemb.evaluate.component import Shape
from pipeemb.evaluate.plan import is_learner, is_skipped, parameter_name, parse_value, plan
from pipeemb.evaluate.registry import component, find
from pipeemb.pipeline import Node
from pipeemb.space import Space

_SAMPLE = 100
_ANY_DATA = Shape(rows=100, columns=10, sparse=False, gaps=False, negative=False)


def imputes_itself(space: Space) -> bool:
    """Whether the space has an imputation step, so that gaps are left to its pipelines."""
    parts = (find(node.value) for parent, node in space.vocabulary if not parent)
    return any(part is not None and part.kind == "imputer" for part in parts)


def require_registered(space: Space) -> None:
    """Refuse a space with a component or a parameter that no estimator stands for."""
    try:
        for name in space.predictors:
            component(name)
        for parent, node in space.vocabulary:
            if not node.qualified:
                _check_terminal(parent, node)
        # A ConfigSpace's vocabulary does not say what hangs under what, but its pipelines do.
        for pipeline in space.sample(_SAMPLE, stratified=True):
            plan(pipeline, _ANY_DATA, impute=False, seed=0)
    except PipeembError as error:
        raise PipeembError(f"Cannot run the space {space.name}. {error}") from error


def _check_terminal(parent: str, node: Node) -> None:
    holder = find(parent)
    if (not parent and not is_skipped(node)) or (holder and is_learner(node, holder)):
        component(node.value)
    elif holder:
        holder.call({parameter_name(node): parse_value(node.value)}, seed=0)
