"""Finding the atlas for a space: a shipped one, a cached one, or a new one."""

import os
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path

from pipeemb.atlas.atlas import SUFFIX, Atlas, load_atlas, shipped_atlases
from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.trials import Trials

_PROBES = 300
_QUICK_TO_PLACE = 20_000


def cache_folder() -> Path:
    return Path(os.environ.get("PIPEEMB_CACHE") or user_cache_path("pipeemb")) / "atlases-1"


def atlas_for(
    space: Space,
    pipelines: Iterable[Pipeline] = (),
    *,
    layout: str | None = "structure",
    inferred: bool = False,
) -> Atlas:
    """The map of a space in that layout. None asks for `behaviour` where the space has one.

    A structure map that is not at hand is trained, fitted and cached.
    """
    pipelines = list(pipelines)
    if layout != "structure":
        if shipped := stored_atlas(space, pipelines, layout=layout or "behaviour", inferred=inferred):
            return shipped
        if layout:
            raise PipeembError(
                f"{space.name} has no behaviour map. Use the layout `structure`, or fit one with "
                "`pipeemb map --knowledge` and give it as the atlas."
            )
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
    """The map on which to draw runs."""
    inferred = any(run.inferred for run in trials.runs.values())
    return atlas_for(trials.space, trials.pipelines.values(), layout=layout, inferred=inferred)


def _search(
    space: Space, pipelines: list[Pipeline], layout: str, inferred: bool
) -> tuple[Atlas | None, str | None]:
    """The atlas that serves, or else why one that holds some of the pipelines does not."""
    probes = [] if inferred and pipelines else [space.default, *space.sample(_PROBES, stratified=True)]
    outgrown = None
    for path in [*shipped_atlases(layout).values(), *(_cached() if layout == "structure" else ())]:
        try:
            atlas = load_atlas(path)
        except PipeembError as error:
            note(f"Passing over a stored map. {error}")
            continue
        if _same_division(atlas.space, space):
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
    from pipeemb.embed import train

    note(f"There is no map of {space.name} yet. Making one takes about a minute, once.")
    atlas = Atlas.fit(space, train(space)).with_everything(_QUICK_TO_PLACE)
    try:
        atlas.save(cache_folder() / f"{space.key}{SUFFIX}")
    except PipeembError as error:
        note(f"The map is not cached. Set PIPEEMB_CACHE to a writable folder. {error}")
    return atlas
