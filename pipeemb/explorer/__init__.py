"""`explorer.html`: the map and its searches as one interactive file that opens offline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike as _Path
from typing import Any

from pipeemb.analysis.benchmark import is_benchmark
from pipeemb.atlas import Atlas, choose_atlas, pinned_atlas
from pipeemb.atlas.choosing import atlas_on_axes
from pipeemb.errors import PipeembError, require
from pipeemb.explorer.folder import Request
from pipeemb.explorer.page import Explorer
from pipeemb.files import PathLike
from pipeemb.importers import read_trials
from pipeemb.knowledge import Knowledge, read_knowledge
from pipeemb.knowledge.boosters import BOOSTERS, booster_of
from pipeemb.knowledge.matching import matches, plain_model, speaks_of
from pipeemb.knowledge.table import no_rows
from pipeemb.memory import seldom_collecting
from pipeemb.progress import note
from pipeemb.space import read_space
from pipeemb.threads import one_thread
from pipeemb.trials import Trials

__all__ = ["Explorer", "explore"]


@seldom_collecting()
@one_thread()
def explore(
    *sources: Any,
    atlas: Atlas | PathLike | None = None,
    layout: str | None = None,
    axes: Sequence[str] | str | None = None,
    knowledge: Knowledge | PathLike | None = None,
    fixed: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Explorer:
    """Read runs as `read_trials` does, find or make their map, and return its explorer.

    The map is the space's behaviour map where it has one, and otherwise one shaped by the runs' results.
    `layout="structure"` asks for the structure map instead. An `atlas` pins the map, so that no point moves.
    `axes` names two parameters to draw the trials by, or three for a further panel.
    Runs that plainly tune LightGBM or XGBoost are drawn on that model's map and advised by its knowledge,
    unless they are a benchmark or `knowledge` is "none". `fixed` has the arguments that they do not tune.
    """
    require(atlas, Atlas | str | _Path | None, "The atlas")
    require(knowledge, Knowledge | str | _Path | None, "The knowledge")
    if axes is not None and (atlas is not None or layout == "structure"):
        raise PipeembError("An atlas or a structure map has its own directions. Give that, or the axes.")
    pinned = None if atlas is None else pinned_atlas(atlas, layout)
    if pinned and not (pinned.profiles and booster_of(pinned.space)):
        found, trials = _on_pinned(pinned, sources, reading)
        known = _knowledge(knowledge, trials)
    else:
        trials = read_trials(*sources, **reading)
        known = _knowledge(_by_names(trials) if knowledge is None else knowledge, trials)
        found = (
            choose_atlas(trials, layout, pinned, known, fixed)
            if axes is None
            else atlas_on_axes(trials, axes)
        )
    if known and booster_of(known.space) and not speaks_of(known, trials.space):
        note(f"Too few of the runs' parameters are known to {known.name}, so its knowledge is not used.")
    for name, run in trials.runs.items():
        # What these trials happen not to cover was not culled, so it must not turn grey.
        if run.inferred and not found.guest and run.space.key == trials.space.key:
            trials.runs[name] = replace(run, space=found.space)
    settings = {"atlas": atlas, "layout": layout, "knowledge": knowledge, **reading}
    settings |= {"fixed": fixed} if fixed else {}
    return Explorer(found, trials, known, Request(sources, settings), fixed)


def _knowledge(source: Knowledge | PathLike | None, trials: Trials) -> Knowledge | None:
    """A boosted model's table takes longer to read than all the rest, so it stays unread if it can."""
    if source is None or source == "none":
        return None
    is_shipped = any(source == booster.name for booster in BOOSTERS.values())
    if is_shipped and not any(run.signature for run in trials.runs.values()):  # of a dataset to leave out
        unread = Knowledge(
            no_rows(), "log_loss", "raw", name=str(source), space=read_space(source), unread=True
        )
        if matches(unread, trials.space):
            return unread
    return read_knowledge(source)


def _by_names(trials: Trials) -> str | None:
    """Not for a benchmark, whose optimisers differ too little on the map of a model's whole space."""
    if booster_of(trials.space) or is_benchmark(trials) or (booster := plain_model(trials.space)) is None:
        return None
    note(
        f"The parameters' names are {booster.component}'s, so the map and the advice use the knowledge "
        f'{booster.name}. To go by the trials alone, give --knowledge none (knowledge="none").'
    )
    return booster.name


def _on_pinned(atlas: Atlas, sources: tuple[Any, ...], reading: dict[str, Any]) -> tuple[Atlas, Trials]:
    if reading.get("space") is not None or reading.get("predictor") is not None:
        raise PipeembError(
            "An atlas has its own space and predictor. Give the atlas, or the space and predictor."
        )
    if atlas.traits.has_axes:  # these reach further, for a run whose ranges were widened
        atlas = atlas.covering(read_trials(*sources, **reading).space)
    return atlas, read_trials(*sources, **{**reading, "space": atlas.space})
