"""The map's named regions, what a culling leaves of them, and what the pipelines in a part of it share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from pipeemb.analysis.membership import kept_references, members_of
from pipeemb.atlas import Atlas
from pipeemb.atlas.geography import Axis
from pipeemb.errors import PipeembError, unknown
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.helpers import USED
from pipeemb.space.trees import TreeSpace

Box = tuple[float, float, float, float]  # left, right, bottom, top

_PROBES = 100
_CHOOSES_A_MODEL = re.compile("predictor|classifier|regressor|estimator|model|learner|algo", re.IGNORECASE)
_BARE_VALUE = re.compile(r"true|false|none|yes|no|on|off|-?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Survey:
    atlas: Atlas
    spaces: list[Space]  # what `kept` is about; none if that is everything
    regions: pd.DataFrame  # one per predictor, or one in all: name, x, y, kept, open, outline (convex)
    islands: pd.DataFrame  # the regions, or the circles within them: region, name, x, y, radius, kept, open
    references: pd.DataFrame  # x, y, island, kept
    visits: pd.DataFrame  # x, y and island of the runs' trials
    guests: list[Space] = field(default_factory=list)  # `spaces` as their user wrote them, on a matched map

    @property
    def divided(self) -> bool:
        """Whether regions hold several islands."""
        return len(self.islands) > len(self.regions)

    @property
    def box(self) -> Box:
        return box_of(self.regions["outline"])

    @property
    def kept_in_words(self) -> str:
        """How many predictors are left, and what share of the references."""
        names, kept = self.atlas.space.predictors, self.references["kept"]
        left = {name for space in self.spaces for name in space.predictors} if self.spaces else set(names)
        whole = "both" if len(names) == 2 else f"all {len(names)}"
        count = whole if len(left) == len(names) else f"{len(left)} of {len(names)}"
        # In the space of one model, the branches are those of a parameter such as its kernel.
        chooser = self.atlas.space.predictor_parameter
        what = f"values of {chooser}" if chooser and not _CHOOSES_A_MODEL.search(chooser) else "predictors"
        what = "roots" if isinstance(self.atlas.space, TreeSpace) else what
        words = [f"{count} {what}"] if len(names) > 1 and not (chooser or "").endswith(USED) else []
        if untuned := len(self.atlas.usual[0]) if self.guests else 0:
            count_of_all = len(self.atlas.space.dimensions) - 1
            words.append(f"tunes {count_of_all - untuned} of the model's {count_of_all} parameters")
        elif not kept.all():
            words.append(f"{f'{kept.mean():.0%}' if kept.mean() >= 0.01 else '<1%'} of mapped pipelines")
        return ", ".join(words)


def space_title(space: Space) -> str:
    """Any space that was put together from runs has this ending in its name, even if they declared it."""
    return space.name.removesuffix(" (inferred)")


def region_title(space: Space, name: str) -> str:
    """A region's name, with its parameter where a value such as True says nothing alone."""
    chooser = space.predictor_parameter
    return f"{chooser} = {name}" if chooser and _BARE_VALUE.fullmatch(name) else name


def axis_title(axis: Axis, region: str) -> str:
    """Without the name of the region, which stands above it."""
    return re.sub(rf"\S*\b{re.escape(region)}[:._]+(?=\w)", "", axis.label) if region else axis.label


def survey(atlas: Atlas, *smaller: Space, visits: pd.DataFrame | None = None) -> Survey:
    """The map's geography. With spaces, `kept` says what lies in any of them. A flat space has no names.

    Ground is `open` if it is kept, or if it holds any of the `visits`, made before it was culled.
    """
    islands = pd.DataFrame(
        (island.region, island.name, *island.outline.mean(axis=0), np.ptp(island.outline[:, 0]) / 2, True)
        for island in atlas.islands
    ).set_axis(["region", "name", "x", "y", "radius", "kept"], axis=1)
    references = pd.DataFrame(atlas.positions, columns=["x", "y"]).assign(island=atlas.island, kept=True)
    spaces = {part.key: part for part in map(atlas.part_for, smaller)}
    if atlas.space.key in spaces and not atlas.usual[0]:
        spaces = {}
    if spaces:
        references["kept"] = np.any([kept_references(atlas, space) for space in spaces.values()], axis=0)
        # A small culling may hold no reference, so its own pipelines are asked too.
        probes = (
            members_of(atlas.space, each, each.sample(_PROBES, stratified=True)) for each in spaces.values()
        )
        reached = atlas.island_of(chain(*probes))
        islands["kept"] = islands.index.isin([*reached, *atlas.island[references["kept"]]])
    visits = (references.head(0) if visits is None else visits)[["x", "y", "island"]]
    islands["open"] = islands["kept"] | islands.index.isin(visits["island"])
    regions = islands.groupby("region", sort=False).agg(
        {"x": "mean", "y": "mean", "kept": "any", "open": "any"}
    )
    regions["outline"] = pd.Series({region.name: region.outline for region in atlas.regions})
    return Survey(
        atlas,
        list(spaces.values()),
        regions.reset_index(names="name"),
        islands,
        references,
        visits,
        list(smaller) if atlas.guest else [],
    )


def box_of(outlines: Iterable[np.ndarray]) -> Box:
    corners = np.concatenate(list(outlines))
    (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
    return left, right, bottom, top


def within(outline: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which points lie in a convex outline that runs anticlockwise."""
    inwards = (np.roll(outline, -1, axis=0) - outline)[:, ::-1] * (-1, 1)
    return (points @ inwards.T >= (outline * inwards).sum(axis=1) - 1e-9).all(axis=-1)


def outline_of(atlas: Atlas, name: str) -> np.ndarray:
    """Of a predictor's region, of one circle, as in `PCA -> KNN`, or of a named part."""
    named = {each.title: each.outline for each in atlas.islands}
    named |= {each.name: each.outline for each in atlas.regions}
    if name and name in named:
        return named[name]
    if parts := [part.outline for part in atlas.parts if part.name == name]:
        return parts[0]
    raise unknown("region", name, filter(None, dict.fromkeys([*named, *(part.name for part in atlas.parts)])))


def references_in(atlas: Atlas, where: str | Box) -> np.ndarray:
    """The rows of `atlas.references` in a named region or part, or in a box."""
    if isinstance(where, str):
        inside = within(outline_of(atlas, where), atlas.positions)
    else:
        (left, right, bottom, top), (x, y) = where, atlas.positions.T
        inside = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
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
