"""`explorer.html`: the map and its searches as one interactive file that opens offline."""

import os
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
    trials = read_trials(*sources, **reading | ({"space": pinned.space} if pinned else {}))
    return Explorer(pinned or atlas_for(trials.space, trials.pipelines.values()), trials, knowledge)
