"""`explorer.html`: the map and its searches as one interactive file that opens offline."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pipeemb.atlas import Atlas, atlas_for, load_atlas
from pipeemb.explorer.page import Explorer
from pipeemb.files import PathLike
from pipeemb.importers import read_trials
from pipeemb.trials import Trials

if TYPE_CHECKING:
    from pipeemb.meta import Knowledge

__all__ = ["Explorer", "explore", "write_explorer"]


def write_explorer(
    atlas: Atlas, trials: Trials, path: PathLike, knowledge: "Knowledge | None" = None
) -> None:
    Explorer(atlas, trials, knowledge).save(path)


def explore(
    *sources: Any,
    atlas: Atlas | PathLike | None = None,
    knowledge: "Knowledge | PathLike | None" = None,
    **reading: Any,
) -> Explorer:
    """Read runs as `read_trials` does, find or make their map, and return its explorer."""
    if isinstance(knowledge, str | os.PathLike):
        from pipeemb.meta import read_knowledge

        knowledge = read_knowledge(knowledge)
    pinned = atlas if atlas is None or isinstance(atlas, Atlas) else load_atlas(atlas)
    if pinned:
        reading["space"] = pinned.space
    trials = read_trials(*sources, **reading)
    inferred = any(run.info.get("inferred") for run in trials.runs.values())
    found = pinned or atlas_for(trials.space, trials.pipelines.values(), inferred=inferred)
    if inferred:  # what these trials happen not to cover was not culled, so it must not turn grey
        for name, run in trials.runs.items():
            if run.space.key == trials.space.key:
                trials.runs[name] = replace(run, space=found.space)
    return Explorer(found, trials, knowledge)
