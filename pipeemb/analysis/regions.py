"""The map's named regions, what a culling leaves of them, and what the pipelines in a part of it share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeemb.atlas import SHORE, Atlas
from pipeemb.errors import PipeembError, unknown
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

Box = tuple[float, float, float, float]  # left, right, bottom, top

_PROBES = 100
_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Survey:
    regions: pd.DataFrame  # one per predictor: name, x, y, kept, outline (a convex polygon)
    islands: pd.DataFrame  # the discs within them: region, name, x, y, radius, kept
    references: pd.DataFrame  # x, y, island, kept

    @property
    def divided(self) -> bool:
        """Whether regions hold several islands. Otherwise each is one disc."""
        return len(self.islands) > len(self.regions)

    @property
    def box(self) -> Box:
        corners = np.concatenate(list(self.regions["outline"]))
        (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
        return left, right, bottom, top


def survey(atlas: Atlas, *smaller: Space) -> Survey:
    """The map's geography. With spaces, `kept` says what lies in any of them. A flat space has no names."""
    centres = atlas.projection.centres
    islands = pd.DataFrame(
        {
            "region": [island.region for island in atlas.islands],
            "name": [island.name for island in atlas.islands],
            "x": centres[:, 0],
            "y": centres[:, 1],
            "radius": atlas.projection.radii,
            "kept": True,
        }
    )
    references = pd.DataFrame(atlas.positions, columns=["x", "y"]).assign(island=atlas.island, kept=True)
    spaces = {space.key: space for space in smaller}
    if spaces and atlas.space.key not in spaces:
        references["kept"] = np.any([_kept_references(atlas, space) for space in spaces.values()], axis=0)
        # A small culling may hold no reference, so its own pipelines are asked too.
        probes = [p for space in spaces.values() for p in space.sample(_PROBES, stratified=True)]
        reached = atlas.island_of([pipeline for pipeline in probes if pipeline in atlas.space])
        islands["kept"] = islands.index.isin([*reached, *atlas.island[references["kept"]]])
    regions = [_region(str(name), part) for name, part in islands.groupby("region", sort=False)]
    return Survey(pd.DataFrame(regions), islands, references)


def _kept_references(atlas: Atlas, space: Space) -> np.ndarray:
    possible = [not island.region or island.region in space.predictors for island in atlas.islands]
    return np.array([possible[at] and atlas.references[row] in space for row, at in enumerate(atlas.island)])


def _region(name: str, islands: pd.DataFrame) -> dict[str, object]:
    centres, radii = islands[["x", "y"]].to_numpy(), islands["radius"].to_numpy() + SHORE
    outermost = (centres @ _CIRCLE.T + radii[:, None]).argmax(axis=0)
    outline = centres[outermost] + radii[outermost, None] * _CIRCLE
    x, y = centres.mean(axis=0)
    return {"name": name, "x": x, "y": y, "kept": bool(islands["kept"].any()), "outline": outline}


def region_box(atlas: Atlas, name: str) -> Box:
    """The box round a predictor's region, or round one island of it, as in `PCA -> KNN`."""
    titles = [island.title for island in atlas.islands]
    chosen = [name in (island.region, island.title) for island in atlas.islands]
    if not name or not any(chosen):
        raise unknown("region", name, filter(None, dict.fromkeys([*atlas.space.predictors, *titles])))
    centres, radii = atlas.projection.centres[chosen], atlas.projection.radii[chosen, None] + SHORE
    (left, bottom), (right, top) = (centres - radii).min(axis=0), (centres + radii).max(axis=0)
    return left, right, bottom, top


def references_in(atlas: Atlas, where: str | Box) -> np.ndarray:
    """The rows of `atlas.references` in a named region or in a box."""
    left, right, bottom, top = region_box(atlas, where) if isinstance(where, str) else where
    x, y = atlas.positions.T
    inside = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
    if isinstance(where, str):
        inside &= np.array([where in (island.region, island.title) for island in atlas.islands])[atlas.island]
    if not inside.any():
        extent = ", ".join(f"{edge:.1f}" for edge in survey(atlas).box)
        raise PipeembError(
            f"No pipeline lies in {where}. The map's left, right, bottom and top are {extent}."
        )
    return np.flatnonzero(inside)


def values_of(pipelines: Sequence[Pipeline], setting: str) -> list[str | None]:
    """Each pipeline's value of `predictor`, of a step's role, or of a parameter; None where it has none.

    A parameter is named in full (`KNN.weights`) or alone (`weights`), and then counts under any component.
    """
    if setting == "predictor" and any(pipeline.predictor for pipeline in pipelines):
        return [pipeline.predictor for pipeline in pipelines]
    settings = [pipeline.settings() for pipeline in pipelines]
    known = sorted({name for chosen in settings for name in chosen})
    names = [setting] if setting in known else [name for name in known if name.endswith(f".{setting}")]
    if not names:
        raise unknown("step or parameter", setting, known)
    return [next((chosen[name] for name in names if name in chosen), None) for chosen in settings]


def describe(pipelines: Sequence[Pipeline], background: Sequence[Pipeline] = ()) -> pd.DataFrame:
    """What pipelines share: a row per setting, with its commonest value or the range of its numbers.

    `share` of the pipelines have that value, against `background_share` of the background, usually the
    whole space. The settings that most set them apart come first.
    """
    chosen, usual = _tally(pipelines), _tally(background)
    rows = []
    for setting, counts in chosen.items():
        value, matching = _summary(counts, usual[setting])
        typical = sum(usual[setting][each] for each in matching)
        if len(matching) > 1 and typical > 0.95 * usual[setting].total():
            continue  # a range that takes in the whole parameter says nothing
        share = sum(counts[each] for each in matching) / len(pipelines)
        expected = typical / len(background) if background else np.nan
        rows.append((setting, value, share, expected))
    table = pd.DataFrame(rows, columns=["setting", "value", "share", "background_share"])
    surprise = table["share"] * np.log(table["share"] / table["background_share"].fillna(0).clip(lower=1e-3))
    return table.loc[surprise.sort_values(ascending=False, kind="stable").index].reset_index(drop=True)


def _tally(pipelines: Sequence[Pipeline]) -> defaultdict[str, Counter[str]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pipeline in pipelines:
        for setting, value in pipeline.settings().items():
            counts[setting][value] += 1
    return counts


def _summary(counts: Counter[str], usual: Counter[str]) -> tuple[str, list[str]]:
    """Words for the values in `counts`, and the values of either tally that the words cover."""
    commonest, times = counts.most_common(1)[0]
    numbers = as_numbers([*counts, *usual])
    if numbers is None or times >= 0.8 * counts.total():
        return commonest, [commonest]
    low, high = min(numbers[value] for value in counts), max(numbers[value] for value in counts)
    return f"{low:.4g} to {high:.4g}", [value for value, number in numbers.items() if low <= number <= high]


def as_numbers(values: Sequence[str]) -> dict[str, float] | None:
    """Each value as a number, or None unless all are finite numbers."""
    numbers = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").astype(float)
    return dict(zip(values, numbers, strict=True)) if np.isfinite(numbers).all() else None
