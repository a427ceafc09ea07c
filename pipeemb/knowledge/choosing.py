"""The knowledge for a space: the tables that the user gave, or else a shipped one."""

from collections.abc import Sequence

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.knowledge.merging import merge_knowledge
from pipeemb.knowledge.reading import read_knowledge, shipped_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.space import Space

_BASES = {1: "opportunistic", 2: "systematic"}


def knowledge_for(
    space: Space | None,
    base: int | None = None,
    given: Sequence[PathLike | Knowledge] = (),
    metric: str | None = None,
) -> Knowledge:
    """The knowledge for a strategy of this base: the given tables merged, or else the space's shipped one.

    A given table that does not state its base serves either. The result is in `metric` if it has that.
    """
    tables = [read_knowledge(source, space=space) for source in given] or [_shipped_for(space, base)]
    suitable = [table for table in tables if base is None or table.base in (_BASES[base], "mixed", None)]
    if not suitable:
        raise PipeembError(f"Base {base} is {_BASES[base or 2]} knowledge, and none of the given tables is.")
    if metric and all(metric in table.metrics for table in suitable):
        suitable = [table.in_metric(metric) for table in suitable]
    return merge_knowledge(suitable)


def _shipped_for(space: Space | None, base: int | None) -> Knowledge:
    suffix = "-opportunistic" if base == 1 else ""
    for name in dict.fromkeys([space.name if space else "broad", "broad"]):
        if name + suffix in shipped_knowledge():
            knowledge = read_knowledge(name + suffix)
            if space is None or set(space.predictors) <= set(knowledge.predictors):
                return knowledge
    raise PipeembError(
        f"No shipped {_BASES[base or 2]} knowledge covers {space.name if space else 'broad'}. "
        "Give a table with --knowledge; `pipeemb evaluate` measures one."
    )
