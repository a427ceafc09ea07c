"""What the registry can tell of a whole space, before anything runs."""

from pipeemb.errors import PipeembError
from pipeemb.evaluate.plan import is_learner, parameter_name, parse_value
from pipeemb.evaluate.registry import component, find
from pipeemb.space import Space


def imputes_itself(space: Space) -> bool:
    """Whether the space has an imputation step, so that gaps are left to its pipelines."""
    parts = (find(node.value) for parent, node in space.vocabulary if not parent)
    return any(part is not None and part.kind == "imputer" for part in parts)


def require_registered(space: Space) -> None:
    """Refuse a space with a component or a parameter that no estimator stands for."""
    steps = dict.fromkeys(node.value for parent, node in space.vocabulary if not parent)
    try:
        for name in (*space.predictors, *steps):
            component(name)
        for parent, node in space.vocabulary:
            part = find(parent)
            if part and is_learner(node, part):
                component(node.value)
            elif part:
                part.call({parameter_name(node): parse_value(node.value)}, seed=0)
    except PipeembError as error:
        raise PipeembError(f"Cannot run the space {space.name}. {error}") from error
