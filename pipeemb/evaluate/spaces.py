"""What the registry can tell of a whole space, before anything runs."""

from pipeemb.data.tasks import TASKS, Task
from pipeemb.errors import PipeembError
from pipeemb.evaluate.component import Shape
from pipeemb.evaluate.plan import UNION, is_learner, is_skipped, parameter_name, parse_value, plan
from pipeemb.evaluate.registry import component, find
from pipeemb.pipeline import Node
from pipeemb.space import Space

_SAMPLE = 100
DEFAULT_SPACES: dict[Task, str] = {"classification": "broad", "regression": "broad-regression"}
_ANY_DATA = Shape(rows=100, columns=10, sparse=False, gaps=False, negative=False)


def imputes_itself(space: Space) -> bool:
    """Whether the space has an imputation step, so that gaps are left to its pipelines."""
    parts = (find(node.value) for parent, node in space.vocabulary if not parent)
    return any(part is not None and part.kind == "imputer" for part in parts)


def task_of(space: Space) -> Task | None:
    """The one task that the space's components allow, or None if they leave it open."""
    tasks = {part.only for _, node in space.vocabulary if (part := find(node.value))} - {None}
    return tasks.pop() if len(tasks) == 1 else None


def require_registered(space: Space, task: Task | None = None) -> None:
    """Refuse a space with a component or a parameter that no estimator stands for, in this task or in any."""
    own = task_of(space)
    if task and own and task != own:
        raise PipeembError(
            f"The space {space.name} is for {own}, and the data's task is {task}. "
            f"Search {DEFAULT_SPACES[task]}, or give --task {own} (task=)."
        )
    refusals = []
    for each in [known] if (known := task or own) else TASKS:
        if not (refusal := _refusal(space, each)):
            return
        refusals.append(refusal)
    raise PipeembError(f"Cannot run the space {space.name}. {refusals[0]}")


def _refusal(space: Space, task: Task) -> str | None:
    if not space.predictors and not any(find(node.value) for _, node in space.vocabulary):
        return "It names no estimator to fit. Search it with an objective of your own, as in Optuna."
    try:
        for name in space.predictors:
            component(name)
        for parent, node in space.vocabulary:
            if not node.qualified:
                _check_terminal(parent, node, task)
        # A ConfigSpace's vocabulary does not say what hangs under what, but its pipelines do.
        for pipeline in space.sample(_SAMPLE, stratified=True):
            plan(pipeline, _ANY_DATA._replace(task=task), impute=False, seed=0)
    except PipeembError as error:
        return str(error)
    return None


def _check_terminal(parent: str, node: Node, task: Task) -> None:
    parent = "" if parent == UNION else parent  # whose children are steps
    holder = (part := find(parent)) and part.for_task(task)
    if (not parent and not is_skipped(node)) or (holder and is_learner(node, holder)):
        component(node.value)
    elif holder:
        holder.call({parameter_name(node): parse_value(node.value)}, seed=0)
