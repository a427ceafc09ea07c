"""Finding the atlas for a space: a shipped one, a cached one, or a new one."""

import os
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_cache_path

from pipeemb.atlas.atlas import FORMAT_VERSION, SUFFIX, Atlas, load_atlas, shipped_atlases
from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space

_PROBES = 300
_QUICK_TO_PLACE = 20_000


def cache_folder() -> Path:
    return Path(os.environ.get("PIPEEMB_CACHE") or user_cache_path("pipeemb")) / f"atlases-{FORMAT_VERSION}"


def atlas_for(space: Space, pipelines: Iterable[Pipeline] = (), *, inferred: bool = False) -> Atlas:
    """The first shipped, or else the oldest cached, atlas whose space holds `space` and `pipelines`.

    Age decides so that later runs never move a map. Where none serves, one is trained, fitted and cached.
    A space that was `inferred` from the pipelines shifts as they grow, so then only they need to be held.
    """
    pipelines, outgrown = list(pipelines), None
    probes = [] if inferred and pipelines else [space.default, *space.sample(_PROBES, stratified=True)]
    for path in [*shipped_atlases().values(), *_cached()]:
        try:
            atlas = load_atlas(path)
        except PipeembError as error:
            note(f"Passing over a stored map. {error}")
            continue
        if _same_division(atlas.space, space):
            if atlas.space.key == space.key or not (
                reason := _why_outside(atlas.space, [*pipelines, *probes])
            ):
                return atlas
            if any(pipeline in atlas.space for pipeline in pipelines):
                outgrown = reason
    if outgrown:
        note(
            f"This reaches beyond an earlier map, so the map is refitted and its points will move. {outgrown}"
        )
    return _new_atlas(space)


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
