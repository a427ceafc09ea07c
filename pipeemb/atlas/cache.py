"""Finding the atlas for a space: a shipped one, a cached one, or a new one."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from platformdirs import user_cache_path

from pipeemb.atlas.atlas import PROBES, SUFFIX, Atlas, assemble, load_atlas, shipped_atlases
from pipeemb.atlas.quality import Explained
from pipeemb.errors import PipeembError, require
from pipeemb.output import digest
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.trials import Trials

if TYPE_CHECKING:
    from pipeemb.knowledge import Knowledge

_QUICK_TO_PLACE = 20_000
_BRIEF_STEPS, _FEW_REFERENCES = 60, 3000


def cache_folder() -> Path:
    return Path(os.environ.get("PIPEEMB_CACHE") or user_cache_path("pipeemb")) / "atlases-1"


def atlas_for(
    space: Space,
    pipelines: Iterable[Pipeline] = (),
    *,
    layout: str | None = "structure",
    inferred: bool = False,
    knowledge: "Knowledge | None" = None,
) -> Atlas:
    """The map of a space in that layout. None asks for `behaviour` where the space has one.

    It has one if one ships, or if `knowledge` of its whole pipelines makes one that explains more than
    the structure map. A map that is not at hand is fitted and cached.
    """
    require(space, Space, "The space")
    pipelines = list(pipelines)
    if layout == "structure":
        return _structure_map(space, pipelines, inferred)
    if shipped := stored_atlas(space, pipelines, layout=layout or "behaviour", inferred=inferred):
        return shipped
    if knowledge is not None and knowledge.covers(space):
        structure = _structure_map(space, pipelines, inferred)
        try:
            landscape = _landscape(structure, knowledge)
        except PipeembError as error:
            if layout:
                raise
            note(f"This is the structure map. {error}")
            return structure
        if layout or (isinstance(landscape.quality, Explained) and landscape.quality.beats_controls):
            return landscape
        note(f"This is the structure map, as on one shaped by {knowledge.name} {landscape.quality}.")
        return structure
    if layout:
        raise PipeembError(
            f"{space.name} has no behaviour map, which takes knowledge of its whole pipelines. "
            "Give that, or use the layout `structure`."
        )
    return _structure_map(space, pipelines, inferred)


def _structure_map(space: Space, pipelines: list[Pipeline], inferred: bool) -> Atlas:
    found, outgrown = _search(space, pipelines, "structure", inferred)
    if outgrown:
        note(
            f"This reaches beyond an earlier map, so the map is refitted and its points will move. {outgrown}"
        )
    return found or _new_atlas(space)


def stored_atlas(
    space: Space, pipelines: Iterable[Pipeline] = (), *, layout: str = "structure", inferred: bool = False
) -> Atlas | None:
    """The first shipped, or else the oldest cached, atlas whose space holds `space` and `pipelines`.

    Age decides so that later runs never move a map. A space that was `inferred` from the pipelines shifts
    as they grow, so then only they need to be held.
    """
    return _search(space, list(pipelines), layout, inferred)[0]


def atlas_for_runs(trials: Trials, layout: str | None = None) -> Atlas:
    """The map on which to draw runs: their space's behaviour map, or else one shaped by their results.

    Where those are too few or show no pattern, a note says so, and it is the structure map.
    """
    require(trials, Trials, "The runs")
    space, pipelines = trials.space, trials.pipelines.values()
    inferred = any(run.inferred for run in trials.runs.values())
    if layout != "structure":
        if shipped := stored_atlas(space, pipelines, layout=layout or "behaviour", inferred=inferred):
            return shipped
        from pipeemb.atlas.panels.fitting import NoPattern, fit_panels

        fitted = fit_panels(space, {trials.pipeline(key): rank for key, rank in trials.ranks.items()})
        if not isinstance(fitted, NoPattern):
            return assemble(space, fitted)
        note(f"{fitted.reason} This is the structure map, on which near means written alike.")
    return _structure_map(space, list(pipelines), inferred)


def _search(
    space: Space, pipelines: list[Pipeline], layout: str, inferred: bool
) -> tuple[Atlas | None, str | None]:
    """The atlas that serves, or else why one that holds some of the pipelines does not."""
    probes = [] if inferred and pipelines else [space.default, *space.sample(PROBES, stratified=True)]
    outgrown = None
    for path in [*shipped_atlases(layout).values(), *(_cached() if layout == "structure" else ())]:
        if (atlas := _opened(path)) and _same_division(atlas.space, space):
            if atlas.space.key == space.key or not (
                reason := _why_outside(atlas.space, [*pipelines, *probes])
            ):
                return atlas, None
            if any(pipeline in atlas.space for pipeline in pipelines):
                outgrown = reason
    return None, outgrown


def _cached() -> list[Path]:
    return sorted(
        cache_folder().glob(f"[!.]*{SUFFIX}"), key=lambda path: (path.stat().st_mtime_ns, path.name)
    )


def _same_division(mapped: Space, space: Space) -> bool:
    """Whether the map's regions are of the same kind of thing as the space's predictors."""
    return mapped.predictor_parameter == space.predictor_parameter and bool(mapped.predictors) == bool(
        space.predictors
    )


def _why_outside(mapped: Space, pipelines: list[Pipeline]) -> str | None:
    try:
        for pipeline in pipelines:
            if mapped.adopt(pipeline).predictor != pipeline.predictor:
                return "Its predictors are other components."
    except PipeembError as error:
        return str(error)
    return None


def _new_atlas(space: Space) -> Atlas:
    """A first picture should come soon, so it has a brief training and spares UMAP's compiling."""
    from pipeemb.atlas.structure.fitting import Fitter
    from pipeemb.embed import train

    note(f"There is no map of {space.name} yet. Making one takes about 20 seconds, once.")
    fitted = Fitter(space, train(space, steps=_BRIEF_STEPS), 0, _FEW_REFERENCES).fit(None)
    return _cache(assemble(space, fitted), cache_folder() / f"{space.key}{SUFFIX}")


def _landscape(structure: Atlas, knowledge: "Knowledge") -> Atlas:
    space, table = structure.space, knowledge.measurements[["dataset", "pipeline", knowledge.metric]]
    content = int(pd.util.hash_pandas_object(table, index=False).sum())
    path = cache_folder() / "behaviour" / f"{space.key}-{digest(content)}{SUFFIX}"
    if path.is_file() and (cached := _opened(path)):
        return cached
    from pipeemb.atlas.field.fitting import fit_field

    note(f"There is no behaviour map of {space.name} yet. Making one takes a minute or two, once.")
    return _cache(fit_field(structure, space, knowledge), path)


def _opened(path: Path) -> Atlas | None:
    try:
        return load_atlas(path)
    except PipeembError as error:
        note(f"Passing over a stored map. {error}")
        return None


def _cache(atlas: Atlas, path: Path) -> Atlas:
    atlas = atlas.with_everything(_QUICK_TO_PLACE)
    try:
        atlas.save(path)
    except PipeembError as error:
        note(f"The map is not cached. Set PIPEEMB_CACHE to a writable folder. {error}")
    return atlas
