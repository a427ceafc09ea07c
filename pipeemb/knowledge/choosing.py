"""The knowledge for a space: the tables that the user gave, or else a shipped one."""

from collections.abc import Sequence

from pipeemb.data.tasks import Task
from pipeemb.errors import NotApplicable, PipeembError
from pipeemb.evaluate.metrics import METRICS, metrics_for
from pipeemb.evaluate.spaces import DEFAULT_SPACES, task_of
from pipeemb.files import PathLike
from pipeemb.knowledge.boosters import booster_of
from pipeemb.knowledge.matching import plain_model
from pipeemb.knowledge.merging import merge_knowledge
from pipeemb.knowledge.reading import read_knowledge, shipped_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.progress import note
from pipeemb.space import Space, read_space, shipped_spaces

_BASES = {1: "opportunistic", 2: "systematic"}


def knowledge_for(
    space: Space | None,
    base: int | None = None,
    given: Sequence[PathLike | Knowledge] = (),
    metric: str | None = None,
    task: Task | None = None,
) -> Knowledge:
    """The knowledge for a strategy of this base: the given tables merged, or else the space's shipped one.

    A given table that does not state its base serves either. The result is in `metric` if it has that.
    Knowledge of another task than the `task`, or else the metric's, is refused.
    """
    task = task or (METRICS[metric].task if metric in METRICS else None)
    tables = [read_knowledge(source, space=space) for source in given] or [_shipped_for(space, base, task)]
    tables = [for_task(table, task) for table in tables]
    suitable = [table for table in tables if base is None or table.base in (_BASES[base], "mixed", None)]
    if not suitable:
        raise PipeembError(f"Base {base} is {_BASES[base or 2]} knowledge, and none of the given tables is.")
    if metric and all(metric in table.metrics for table in suitable):
        suitable = [table.in_metric(metric) for table in suitable]
    return merge_knowledge(suitable)


def for_task(knowledge: Knowledge, task: Task | None) -> Knowledge:
    """The knowledge in a metric of this task."""
    if task is None or not knowledge.tasks:
        return knowledge
    if task not in knowledge.tasks:
        raise PipeembError(
            f"{knowledge.name} holds {knowledge.metric}, which says nothing of {task}. "
            f"Give knowledge of that task, such as {DEFAULT_SPACES[task]}."
        )
    if knowledge.metric not in METRICS or METRICS[knowledge.metric].task == task:
        return knowledge
    return knowledge.in_metric(next(name for name in metrics_for(task) if name in knowledge.metrics))


def space_for(knowledge: Knowledge, predictor: str | None = None) -> Space | None:
    """The knowledge's space, or the shipped one with the fewest predictors that has all of its own."""
    if knowledge.space and set(knowledge.predictors) <= set(knowledge.space.predictors):
        return read_space(knowledge.space, predictor)
    spaces = sorted(map(read_space, shipped_spaces()), key=lambda space: len(space.predictors))
    spaces = [space for space in spaces if not space.is_recursive]  # which is only an example
    return next((space for space in spaces if set(knowledge.predictors) <= set(space.predictors)), None)


def _shipped_for(space: Space | None, base: int | None, task: Task | None) -> Knowledge:
    usual = DEFAULT_SPACES[task or (task_of(space) if space else None) or "classification"]
    suffix = "-opportunistic" if base == 1 else ""
    if space and not suffix and (booster := booster_of(space) or plain_model(space)):
        if not booster_of(space):
            note(f"The names in {space.name} are {booster.component}'s, so the knowledge is {booster.name}.")
        return read_knowledge(booster.name)
    for name in dict.fromkeys([space.name if space else usual, usual]):
        if name + suffix in shipped_knowledge():
            knowledge = read_knowledge(name + suffix)
            knows_them = space is None or set(space.predictors) <= set(knowledge.predictors)
            if knows_them and task in (None, *knowledge.tasks):
                return knowledge
    raise NotApplicable(
        f"No shipped {_BASES[base or 2]} knowledge covers {space.name if space else usual}. "
        "Give a table with --knowledge; `pipeemb evaluate` measures one."
    )
