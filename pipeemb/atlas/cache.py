"""Finding the atlas for a space: a shipped one, a cached one, or a new one."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from platformdirs import user_cache_path

from pipeemb.atlas.atlas import PROBES, SUFFIX, Atlas, assemble, load_atlas, shipped_atlases
from pipeemb.errors import PipeembError, require
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.trials import FAILED, Trials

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

        fitted = fit_panels(space, {trials.pipeline(key): rank for key, rank in _ranks(trials).items()})
        if not isinstance(fitted, NoPattern):
            return assemble(space, fitted)
        note(f"{fitted.reason} This is the structure map, on which near means written alike.")
    return atlas_for(space, pipelines, inferred=inferred)


def _ranks(trials: Trials) -> pd.Series:
    results = trials.results[trials.results["loss"].notna() | trials.results["status"].isin(FAILED)]
    scales = {name: f"{run.metric} {run.maximised} {run.dataset}" for name, run in trials.runs.items()}
    ranks = results["loss"].fillna(float("inf")).groupby(results["run"].map(scales)).rank(pct=True)
    return ranks.groupby(results["pipeline_id"]).mean()


def _search(
    space: Space, pipelines: list[Pipeline], layout: str, inferred: bool
) -> tuple[Atlas | None, str | None]:
    """The atlas that serves, or else why one that holds some of the pipelines does not."""
    probes = [] if inferred and pipelines else [space.default, *space.sample(PROBES, stratified=True)]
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
