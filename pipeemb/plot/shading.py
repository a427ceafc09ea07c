"""The two layers over a map's ground: the terrain, and the veil on what was culled."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap, to_rgb, to_rgba
from matplotlib.patches import Patch
from matplotlib.path import Path
from scipy import ndimage

from pipeemb.analysis.kept import Kept, kept_ground
from pipeemb.analysis.regions import Survey
from pipeemb.analysis.terrain import RAMP, Grid, Terrain
from pipeemb.atlas import Atlas
from pipeemb.plot.canvas import FAINT_INK, INK, Style
from pipeemb.plot.scale import colour_bar

KEPT: Style = {"facecolor": "#e9f2fb", "edgecolor": "#7fa6cc", "linewidth": 0.7}
CULLED: Style = {"facecolor": "#dadada", "edgecolor": "#bdbdbd", "linewidth": 0.5}
_UNSURE = "#f4f4f4"
_VEIL = (*to_rgb(CULLED["facecolor"]), 0.9)
_THIN_VEIL = (*_VEIL[:3], 0.62)  # a user must see the good ground that their own ranges cut off
# The stripes are grey too, so that more of the ground shows where more of it was kept.
_STRIPE_WIDTHS: dict[int, float] = {Kept.FEW: 1.5, Kept.MOST: 0.6}
_STRIPES, _STRIPE = "/////", "#c4c4c4"
_FINER = 4  # pixels to a cell


def _shades(terrain: Terrain) -> ScalarMappable:
    edges = [0, *terrain.levels, 1]
    colours = LinearSegmentedColormap.from_list("terrain", RAMP, len(edges) - 1)
    return ScalarMappable(BoundaryNorm(edges, colours.N), colours)


def _clip(ax: Axes, artist: Artist, outlines: Sequence[np.ndarray]) -> None:
    shapes = (Path([*outline, outline[0]], closed=True) for outline in outlines)
    artist.set_clip_path(Path.make_compound_path(*shapes), ax.transData)


def _padded(grid: Grid, cells: np.ndarray) -> tuple[np.ndarray, ...]:
    """The arguments of a contour that reaches the edge of the map."""
    xs, ys = (np.pad(axis, 1, "reflect", reflect_type="odd") for axis in grid.centres)
    return xs, ys, np.pad(cells, 1, "edge")


@lru_cache(maxsize=1)
def _picture(terrain: Terrain) -> np.ndarray:
    ranks, sureness = (
        _finer(_finer(terrain.grid.beyond_the_shore(cells).astype(np.float32).T).T)
        for cells in (np.nan_to_num(terrain.ranks, nan=0.5), terrain.sureness)
    )
    shades = _shades(terrain).to_rgba(np.array([0, *terrain.levels]))
    shares = np.linspace(0, 1, 256)[:, None, None]
    palette = np.rint(255 * (shades * shares + np.multiply(to_rgba(_UNSURE), 1 - shares))).astype(np.uint8)
    bands = np.searchsorted(terrain.levels, ranks, "right")
    return np.asarray(
        palette.reshape(-1, 4).take(np.rint(255 * sureness).astype(int) * len(shades) + bands, axis=0)
    )


def _finer(cells: np.ndarray) -> np.ndarray:
    """With more rows, by straight lines between the cells' centres."""
    places = ((np.arange(_FINER * len(cells), dtype=np.float32) + 0.5) / _FINER - 0.5).clip(0, len(cells) - 1)
    below = places.astype(int)
    steps = np.diff(cells, axis=0, append=cells[-1:])
    return np.asarray(cells[below] + steps[below] * (places % 1)[:, None])


def draw_terrain(ax: Axes, land: Survey, terrain: Terrain, shrink: float = 1.0) -> None:
    grid, view = terrain.grid, ax.axis()
    outlines = _open_outlines(land)
    _clip(
        ax, ax.imshow(_picture(terrain), origin="lower", extent=grid.box, zorder=1.2, gid="terrain"), outlines
    )
    ranks = np.ma.masked_where(terrain.sureness < 0.4, terrain.ranks)
    sure = np.ma.masked_invalid(grid.beyond_the_shore(ranks.filled(np.nan)))
    if sure.count() and (levels := [level for level in terrain.levels if sure.min() < level < sure.max()]):
        look: Style = {"colors": [(*to_rgb(INK), 0.3)], "linewidths": 0.35 * shrink, "zorder": 1.3}
        _clip(ax, ax.contour(*_padded(grid, sure.filled(np.nan)), levels, gid="contours", **look), outlines)
    frames = [np.vstack([outline, outline[:1]]) for outline in outlines]
    ax.add_collection(LineCollection(frames, color=FAINT_INK, lw=0.5, zorder=2.9), autolim=False)
    ax.axis(view)


def terrain_bar(cax: Axes, terrain: Terrain, orientation: str, brief: bool = False) -> None:
    label = "ground: predicted rank" if brief else f"ground: rank predicted from {terrain.source}"
    bar = colour_bar(
        cax, _shades(terrain), label, orientation=orientation, ticks=[0, 0.5, 1], spacing="proportional"
    )
    bar.set_ticklabels(["best", "middling", "worst"])


def small_print(atlas: Atlas, terrain: Terrain | None) -> str:
    if terrain is None:
        return atlas.small_print
    skill = f"Spearman {terrain.skill:.2f}, cross-validated"
    return f"{atlas.small_print} The ground is predicted from {terrain.source} ({skill})."


def terrain_key(terrain: Terrain) -> list[Artist]:
    faded = (terrain.sureness[terrain.grid.land] < 0.8).mean() > 0.02
    return [Patch(label="faded: unsure", fc=_UNSURE, ec=FAINT_INK, lw=0.4)] if faded else []


def _open_outlines(land: Survey) -> list[np.ndarray]:
    pairs = zip(land.atlas.islands, land.islands["open"], strict=True)
    return [island.outline for island, is_open in pairs if is_open]


def _veiled_outlines(land: Survey) -> list[np.ndarray]:
    """A region that is one island has a rim round that, which must not look kept."""
    return _open_outlines(land) if land.divided else list(land.regions["outline"][land.regions["open"]])


def _levels_shown(land: Survey) -> set[int]:
    """On the islands that are open. The others are grey already."""
    if (levels := kept_ground(land)) is None:
        return set()
    grid = Grid.of(land.atlas)
    return set(np.unique(levels[grid.land & land.islands["open"].to_numpy()[grid.island]]).tolist())


def draw_veil(ax: Axes, land: Survey, shrink: float = 1.0, *, over_terrain: bool) -> None:
    """On bare ground it lies under the references' dots, whose own colours say which were kept."""
    levels, shown = kept_ground(land), _levels_shown(land)
    if levels is None or shown <= {Kept.ALL}:
        return
    grid, view, zorder = Grid.of(land.atlas), ax.axis(), 2.2 if over_terrain else 1.6

    def outlined(cells: np.ndarray) -> tuple[np.ndarray, ...]:
        # Smoothed, but never so that the middle of a cell changes sides.
        smooth = ndimage.gaussian_filter(cells * 1.0, 1.2)
        return _padded(grid, np.where(cells, smooth.clip(min=0.52), smooth.clip(max=0.48)))

    layers = []
    if not over_terrain and (given_up := (land.islands["open"] & ~land.islands["kept"]).to_numpy()).any():
        patches = outlined(given_up[grid.beyond_the_shore(grid.island)] & (levels > Kept.NONE))
        layers.append(ax.contourf(*patches, [0.5, 2], colors=[KEPT["facecolor"]], zorder=zorder - 0.1))
    for level in shown & set(_STRIPE_WIDTHS):
        hatches = ["/" * round(len(_STRIPES) / shrink)]
        look: Style = {"colors": "none", "hatches": hatches, "zorder": zorder, "gid": "stripes"}
        layers.append(ax.contourf(*outlined(levels == level), [0.5, 2], **look))
        layers[-1].set(hatchcolor=_STRIPE, hatch_linewidth=_STRIPE_WIDTHS[level] * shrink)
    if Kept.NONE in shown:
        culled, veil = outlined(levels == Kept.NONE), _THIN_VEIL if land.guests else _VEIL
        layers.append(ax.contourf(*culled, [0.5, 2], colors=[veil], zorder=zorder + 0.1, gid="veil"))
        width = (0.7 if over_terrain else 0.4) * shrink
        layers.append(ax.contour(*culled, [0.5], colors=FAINT_INK, linewidths=width, zorder=zorder + 0.2))
    for layer in layers:
        _clip(ax, layer, _veiled_outlines(land))
    ax.axis(view)


def veil_key(lands: Sequence[Survey], ground: str, brief: bool) -> list[Artist]:
    key: list[Artist] = [Patch(label="culled", **CULLED)] if lands else []
    if any(_levels_shown(land) & set(_STRIPE_WIDTHS) for land in lands):
        look: Style = {"fc": ground, "ec": FAINT_INK, "lw": 0.4, "hatch": _STRIPES, "hatch_linewidth": 1.2}
        label = "partly culled" if brief else "partly culled (wider stripes: more)"
        key.append(Patch(label=label, hatchcolor=_STRIPE, **look))
    return key
