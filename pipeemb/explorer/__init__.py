"""`explorer.html`: the map and its searches as one interactive file that opens offline."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike as _Path
from typing import Any

from pipeemb.atlas import Atlas, choose_atlas, pinned_atlas
from pipeemb.atlas.choosing import atlas_on_axes
from pipeemb.errors import PipeembError, require
from pipeemb.explorer.folder import Request
from pipeemb.explorer.page import Explorer
from pipeemb.files import PathLike
from pipeemb.importers import read_trials
from pipeemb.knowledge import Knowledge, read_knowledge
from pipeemb.trials import Trials

__all__ = ["Explorer", "explore"]


def explore(
    *sources: Any,
    atlas: Atlas | PathLike | None = None,
    layout: str | None = None,
    axes: Sequence[str] | str | None = None,
    knowledge: Knowledge | PathLike | None = None,
    **reading: Any,
) -> Explorer:
    """Read runs as `read_trials` does, find or make their map, and return its explorer.

    The map is the space's behaviour map where it has one, and otherwise one shaped by the runs' results.
    `layout="structure"` asks for the structure map instead. An `atlas` pins the map, so that no point moves.
    `axes` names two parameters to draw the trials by, or three for a further panel.
    """
    require(atlas, Atlas | str | _Path | None, "The atlas")
    require(knowledge, Knowledge | str | _Path | None, "The knowledge")
    if axes is not None and (atlas is not None or layout == "structure"):
        raise PipeembError("An atlas or a structure map has its own directions. Give that, or the axes.")
    known = read_knowledge(knowledge) if isinstance(knowledge, str | _Path) else knowledge
    if atlas is None:
        trials = read_trials(*sources, **reading)
        found = choose_atlas(trials, layout) if axes is None else atlas_on_axes(trials, axes)
    else:
        found, trials = _on_pinned(pinned_atlas(atlas, layout), sources, reading)
    for name, run in trials.runs.items():
        # What these trials happen not to cover was not culled, so it must not turn grey.
        if run.inferred and run.space.key == trials.space.key:
            trials.runs[name] = replace(run, space=found.space)
    settings = {"atlas": atlas, "layout": layout, "knowledge": knowledge, **reading}
    return Explorer(found, trials, known, Request(sources, settings))


def _on_pinned(atlas: Atlas, sources: tuple[Any, ...], reading: dict[str, Any]) -> tuple[Atlas, Trials]:
    if reading.get("space") is not None or reading.get("predictor") is not None:
        raise PipeembError(
            "An atlas has its own space and predictor. Give the atlas, or the space and predictor."
        )
    if atlas.traits.has_axes:  # these reach further, for a run whose ranges were widened
        atlas = atlas.covering(read_trials(*sources, **reading).space)
    return atlas, read_trials(*sources, **{**reading, "space": atlas.space})
