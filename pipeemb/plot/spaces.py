"""The map of a space with no search on it: coloured by a choice, culled, or by a value per predictor."""

from collections import Counter
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pipeemb.analysis.regions import as_numbers, space_title, survey, values_of
from pipeemb.analysis.terrain import surrogate_for, terrain
from pipeemb.atlas import Atlas
from pipeemb.errors import PipeembError
from pipeemb.plot.basemap import draw_land, finish, land_key, map_axes, name_parts, scatter
from pipeemb.plot.canvas import colours, literal
from pipeemb.plot.scale import beside, colour_bar, number
from pipeemb.plot.shading import KEPT, terrain_bar
from pipeemb.space import Space
from pipeemb.surrogate import Surrogate

_MOST_CATEGORIES = 18
_ABSENT = "#c9ced3"


def space(atlas: Atlas, by: str | None = None, ax: Axes | None = None, *, title: str | None = None) -> Axes:
    """The space, coloured by `predictor`, a step's role such as `preprocessor`, or any parameter."""
    by = by or ("predictor" if atlas.space.predictors else atlas.references[0].steps[0].name)
    values, land = values_of(atlas.references, by), survey(atlas)
    has_circles = len(land.islands) > 1
    ax = map_axes(ax, land, 9.5 if has_circles else 6.0)  # with room to name the clusters inside them
    name_parts(draw_land(ax, land, dots=False, parts=False), atlas, 4.4 if has_circles else 6.5)
    named_on_map = by == "predictor" and len(land.regions) > 1
    key = colour_by(ax, land.references, values, by, keyed=not named_on_map)
    return finish(ax, atlas, title or f"The space {space_title(atlas.space)}, by {by}", key)


def colour_by(
    ax: Axes, points: pd.DataFrame, values: Sequence[str | None], setting: str, *, keyed: bool = True
) -> list[Artist]:
    """Draw points in the colours of their values, and return the key. Many numbers get a colour bar."""
    size = float(np.clip(12000 / len(points), 3, 30))
    counts = Counter(value for value in values if value is not None)
    numbers = as_numbers(list(counts))
    present = np.array([value is not None for value in values])
    groups = {f"no {setting}": (~present, _ABSENT)}
    if numbers and len(numbers) > 10:
        low, high = min(numbers.values()), max(numbers.values())
        norm = LogNorm() if low > 0 and high / low > 100 else Normalize()
        shades = [numbers[value] for value in values if value is not None]
        drawn = scatter(ax, points[present], size, c=shades, cmap="viridis", norm=norm, zorder=3)
        colour_bar(beside(ax), drawn, setting, ticks=None)
    else:
        shown = [value for value, _ in counts.most_common(_MOST_CATEGORIES if keyed else None)]
        column = pd.Series(values, dtype=object)
        rest = {f"{len(counts) - len(shown)} other values": (present & ~column.isin(shown), "#555555")}
        groups = {name: (column.eq(name), colour) for name, colour in _palette(shown).items()} | rest | groups
    key: list[Artist] = []
    for name, (rows, colour) in groups.items():
        if rows.any():
            scatter(ax, points[np.asarray(rows)], size, c=[colour], zorder=2 if colour == _ABSENT else 3)
            key.append(Line2D([], [], ls="none", marker="o", ms=5, color=colour, label=literal(name, 40)))
    return key if keyed else []


def _palette(values: list[str]) -> dict[str, str]:
    """Words get distinct colours, and numbers an ordered ramp."""
    numbers = {value: found[value] for value in values if (found := as_numbers([value]))}
    if len(numbers) < 3:
        return dict(zip(sorted(values), colours(len(values)), strict=True))
    ramp = map(mpl.colors.to_hex, mpl.colormaps["viridis"](np.linspace(0, 0.95, len(numbers))))
    words = sorted(set(values) - set(numbers))
    warm = [colour for colour in colours(len(words) + 3) if colour not in colours(3)]
    return dict(zip([*sorted(numbers, key=numbers.__getitem__), *words], [*ramp, *warm], strict=False))


def culled(
    atlas: Atlas,
    smaller: Space,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    surrogate: Surrogate | None = None,
) -> Axes:
    """What a culling or a narrowing kept of the atlas's space. The rest is grey."""
    atlas.place(smaller.sample(20, stratified=True))  # refuses a space that is no part of this one
    land, ground = survey(atlas, smaller), terrain(atlas, surrogate or surrogate_for(atlas))
    ax = map_axes(ax, land)
    draw_land(ax, land, ground)
    if ground:
        terrain_bar(beside(ax), ground, "vertical")
    words = [land.kept_in_words]
    if isinstance(atlas.space.size, int) and isinstance(smaller.size, int):
        share = smaller.size / atlas.space.size
        words.append(f"{100 * share:.3g}% of all" if share >= 1e-4 else "under 0.01% of all")
    title = title or f"What the culling kept of the space {space_title(atlas.space)}"
    return finish(ax, atlas, title, land_key([land], ground), subtitle=", ".join(filter(None, words)))


def regions(
    atlas: Atlas,
    values: Mapping[str, float] | pd.Series,
    *,
    label: str = "",
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour each predictor's region, or its pipelines, by a value such as its rank. Low is dark."""
    land = survey(atlas)
    known = pd.Series(dict(values), dtype=float).reindex(atlas.space.predictors)
    known = known[np.isfinite(known)]
    if known.empty:
        names = ", ".join(atlas.space.predictors) or "it has none"
        raise PipeembError(
            f"None of the values is for a predictor of the space {space_title(atlas.space)} ({names})."
        )
    ax = map_axes(ax, land)
    shades = ScalarMappable(Normalize(known.min(), known.max()), "viridis")
    colour_bar(beside(ax), shades, label)
    fills = dict.fromkeys([*land.regions["name"]], "white") | {
        name: shades.to_rgba(value) for name, value in known.items()
    }
    notes = {str(name): number(value, 3) for name, value in known.items()}
    draw_land(ax, land, dots=False, fills=fills, notes=notes)
    if len(land.regions) == 1:  # the predictors mingle
        scatter(
            ax, land.references, 5, c=[fills.get(name or "", "white") for name in atlas.predictors], zorder=3
        )
    key = (
        [Patch(label="no value", fc="white", ec=KEPT["edgecolor"])]
        if len(known) < len(atlas.space.predictors)
        else []
    )
    return finish(
        ax, atlas, title or f"The predictors of {space_title(atlas.space)}, by {label or 'value'}", key
    )
