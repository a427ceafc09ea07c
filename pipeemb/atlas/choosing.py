"""Finding the atlas for a space: a shipped one, a cached one, or a new one."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from platformdirs import user_cache_path

from pipeemb.atlas.atlas import LAYOUTS, PROBES, SUFFIX, Atlas, assemble, load_atlas, shipped_atlases
from pipeemb.atlas.quality import Explained
from pipeemb.errors import PipeembError, require, unknown
from pipeemb.files import PathLike
from pipeemb.output import digest
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.space.trees import TreeSpace
from pipeemb.trials import Trials

if TYPE_CHECKING:
    from pipeemb.knowledge import Knowledge

_QUICK_TO_PLACE = 20_000
_BRIEF_STEPS, _FEW_REFERENCES = 60, 3000


def cache_folder() -> Path:
    return Path(os.environ.get("PIPEEMB_CACHE") or user_cache_path("pipeemb")) / "atlases-1"


def choose_atlas(
    subject: Space | Trials,
    layout: str | None = None,
    pinned: Atlas | PathLike | None = None,
    knowledge: "Knowledge | None" = None,
    fixed: Mapping[str, Any] | None = None,
) -> Atlas:
    """The map for a space or for runs. A map that is not at hand is fitted, and cached if it can serve again.

    Unless `pinned` or `layout` decides, it is the first of these: a shipped behaviour map, for runs one
    whose axes are parameters, one shaped by `knowledge`, and the structure map. Trees of any shape,
    whether a run's own or a recursive grammar's, get the layout `umap`. A space that is matched to knowledge
    of a boosted model is drawn on that model's map, with its `fixed` arguments.
    """
    from pipeemb.knowledge.boosters import booster_of

    require(subject, Space | Trials, "What the map is for")
    require(pinned, Atlas | str | os.PathLike | None, "The atlas")
    if layout not in (None, *LAYOUTS):
        raise unknown("layout", str(layout), LAYOUTS)
    space, trials = (subject.space, subject) if isinstance(subject, Trials) else (subject, None)
    if pinned is not None:
        atlas = pinned_atlas(pinned, layout)
        return _matched(atlas, space, fixed) or atlas.covering(space)
    any_shape = space.is_recursive and not (layout or (knowledge and knowledge.covers(space)))
    if layout == "umap" or any_shape or isinstance(space, TreeSpace):
        return _cloud(space, layout)
    booster = booster_of(knowledge.space) if knowledge and layout != "structure" else None
    if booster and (found := _matched(load_atlas(booster.name, "behaviour"), space, fixed)):
        return found
    pipelines = list(trials.pipelines.values()) if trials else []
    inferred = bool(trials and any(run.inferred for run in trials.runs.values()))
    if layout == "structure":
        return _structure_map(space, pipelines, inferred)
    if shipped := stored_atlas(space, pipelines, layout="behaviour", inferred=inferred):
        return shipped
    if trials is not None:
        from pipeemb.atlas.panels.fitting import NoPattern, fit_panels, plain_panels

        fitted = fit_panels(space, trials.observations)
        if isinstance(fitted, NoPattern):
            note(f"{fitted.reason} The map has plain axes. To choose them, give --axes A,B.")
            fitted = plain_panels(space, trials.observations)
        return assemble(space, fitted)
    if knowledge is not None and knowledge.covers(space):
        return _by_knowledge(_structure_map(space, pipelines, inferred), knowledge, insist=bool(layout))
    if layout:
        raise PipeembError(
            f"{space.name} has no behaviour map, which takes knowledge of its whole pipelines. "
            "Give that, or use the layout `structure`."
        )
    return _structure_map(space, pipelines, inferred)


def atlas_on_axes(trials: Trials, axes: str | Sequence[str]) -> Atlas:
    """The map whose axes are these two or three parameters, given as a list or as "A,B"."""
    from pipeemb.atlas.panels.fitting import chosen_panels

    require(axes, str | list | tuple, "The axes")
    names = [str(name).strip() for name in (axes.split(",") if isinstance(axes, str) else axes)]
    if len(names) not in (2, 3):
        raise PipeembError(f"The axes must be two parameters, or three for a further panel, not {axes!r}.")
    return assemble(trials.space, chosen_panels(trials.space, trials.observations, names))


def _matched(atlas: Atlas, space: Space, fixed: Mapping[str, Any] | None) -> Atlas | None:
    """A boosted model's behaviour map, for a user's own space of that model."""
    from pipeemb.atlas.matched import MatchedAtlas
    from pipeemb.knowledge.boosters import booster_of
    from pipeemb.knowledge.matching import match

    if not (atlas.profiles and booster_of(atlas.space)) or booster_of(space):
        return None
    return MatchedAtlas.of(atlas, space, fixed) if match(atlas.space, space.dimensions).is_useful else None


def pinned_atlas(pinned: Atlas | PathLike, layout: str | None) -> Atlas:
    atlas = pinned if isinstance(pinned, Atlas) else load_atlas(pinned, layout)
    if layout not in (None, atlas.layout):
        raise PipeembError(f"The atlas is a {atlas.layout} map, not a {layout} map. Leave the layout out.")
    return atlas


def _by_knowledge(structure: Atlas, knowledge: "Knowledge", insist: bool) -> Atlas:
    try:
        field = _field(structure, knowledge)
    except PipeembError as error:
        if insist:
            raise
        note(f"This is the structure map. {error}")
        return structure
    if insist or (isinstance(field.quality, Explained) and field.quality.beats_controls):
        return field
    note(f"This is the structure map, as on one shaped by {knowledge.name} {field.quality}.")
    return structure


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


def _search(
    space: Space, pipelines: list[Pipeline], layout: str, inferred: bool
) -> tuple[Atlas | None, str | None]:
    """The atlas that serves, or else why one that holds some of the pipelines does not."""
    paths = [*_shipped_like(space, layout), *(_cached() if layout == "structure" else ())]
    is_probed = paths and not (inferred and pipelines)
    probes = [space.default, *space.sample(PROBES, stratified=True)] if is_probed else []
    outgrown = None
    for path in paths:
        if (atlas := _opened(path)) and _same_division(atlas.space, space):
            if atlas.space.key == space.key or not (
                reason := _why_outside(atlas.space, [*pipelines, *probes])
            ):
                return atlas, None
            if any(pipeline in atlas.space for pipeline in pipelines):
                outgrown = reason
    return None, outgrown


def _shipped_like(space: Space, layout: str) -> list[Path]:
    """Every shipped map has a region for each predictor, so a space without any need not open them."""
    return list(shipped_atlases(layout).values()) if space.predictors else []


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


def _cloud(space: Space, layout: str | None) -> Atlas:
    if layout == "behaviour":
        raise PipeembError(f"{space.name} holds trees, which have no behaviour map. Leave the layout out.")
    structure = None if isinstance(space, TreeSpace) else stored_atlas(space)
    space = structure.space if structure else space
    path = cache_folder() / "umap" / f"{digest([space.key, space.name])}{SUFFIX}"
    if path.is_file() and (cached := _opened(path)):
        return cached
    from pipeemb.atlas.cloud.fitting import brief_encoder, fit_cloud

    return _cache(fit_cloud(space, structure.encoder if structure else brief_encoder(space)), path)


def _field(structure: Atlas, knowledge: "Knowledge") -> Atlas:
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
