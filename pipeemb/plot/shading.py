"""The two layers over a map's ground: the terrain, and the veil on what was culled."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap, to_rgb
from matplotlib.patches import Patch
from matplotlib.path import Path
from scipy import ndimage

from pipeemb.analysis.regions import Survey
from pipeemb.analysis.terrain import RAMP, Grid, Terrain, kept_share
from pipeemb.atlas import Atlas
from pipeemb.plot.canvas import FAINT_INK, INK, Style
from pipeemb.plot.scale import colour_bar

CULLED: Style = {"facecolor": "#dadada", "edgecolor": "#bdbdbd", "linewidth": 0.5}
_UNSURE = "#f4f4f4"
_VEIL = (*to_rgb(CULLED["facecolor"]), 0.9)
# The stripes are of the veil's colour, so that more of the ground shows where more of it was kept.
_PARTLY = ((0.0, 0.3, 1.5), (0.3, 0.75, 0.6))  # from one share kept to another, and the stripes' width
_STRIPES = "/////"
_MOST_VEILED = 12  # circles; smaller ones show what was culled by their grey dots alone
_FINER = 4  # pixels to a cell


def _shades(terrain: Terrain) -> ScalarMappable:
    edges = [0, *terrain.levels, 1]
    colours = LinearSegmentedColormap.from_list("terrain", RAMP, len(edges) - 1)
    return ScalarMappable(BoundaryNorm(edges, colours.N), colours)


def _beyond_the_shore(grid: Grid, cells: np.ndarray) -> np.ndarray:
    """Cells off land take the nearest value, so that clipping to the outlines leaves no ragged edge."""
    return cells[
        tuple(ndimage.distance_transform_edt(~grid.land, return_distances=False, return_indices=True))
    ]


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
        ndimage.zoom(_beyond_the_shore(terrain.grid, cells), _FINER, order=1, grid_mode=True, mode="nearest")
        for cells in (np.nan_to_num(terrain.ranks, nan=0.5), terrain.sureness)
    )
    fade = 1 - sureness[..., None]
    picture = _shades(terrain).to_rgba(ranks)[..., :3] * (1 - fade) + np.multiply(to_rgb(_UNSURE), fade)
    return np.asarray(255 * picture, dtype=np.uint8)


def draw_terrain(ax: Axes, land: Survey, terrain: Terrain, shrink: float = 1.0) -> None:
    grid, view = terrain.grid, ax.axis()
    outlines = [
        each.outline for each, kept in zip(land.atlas.islands, land.islands["kept"], strict=True) if kept
    ]
    _clip(
        ax, ax.imshow(_picture(terrain), origin="lower", extent=grid.box, zorder=1.2, gid="terrain"), outlines
    )
    ranks = np.ma.masked_where(terrain.sureness < 0.4, terrain.ranks)
    sure = np.ma.masked_invalid(_beyond_the_shore(grid, ranks.filled(np.nan)))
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


@lru_cache(maxsize=64)
def _veiled(land: Survey) -> np.ndarray | None:
    """The share that was kept of each place on the islands that are left, unless they are whole."""
    if land.atlas.layout == "structure" and len(land.islands) > _MOST_VEILED:
        return None
    if not (land.islands["kept"].to_numpy()[land.atlas.island] & ~land.references["kept"]).any():
        return None
    grid, share = Grid.of(land.atlas), kept_share(land)
    return np.where(grid.land & land.islands["kept"].to_numpy()[grid.island], share, np.nan)


def draw_veil(ax: Axes, land: Survey, shrink: float = 1.0) -> None:
    if (share := _veiled(land)) is None:
        return
    grid, view = Grid.of(land.atlas), ax.axis()
    outlines = [
        each.outline for each, kept in zip(land.atlas.islands, land.islands["kept"], strict=True) if kept
    ]
    share = _beyond_the_shore(grid, np.nan_to_num(share, nan=1))
    reached = _padded(grid, ndimage.gaussian_filter((share > 0) * 1.0, 1.2))
    layers = [ax.contourf(*reached, [-1, 0.5], colors=[_VEIL], zorder=2.3, gid="veil")]
    for low, high, width in _PARTLY:
        shown = _padded(grid, ndimage.gaussian_filter(((share > low) & (share <= high)) * 1.0, 1.2))
        stripes = ax.contourf(
            *shown,
            [0.5, 2],
            colors="none",
            hatches=["/" * round(len(_STRIPES) / shrink)],
            zorder=2.2,
            gid="stripes",
        )
        stripes.set(hatchcolor=_VEIL, hatch_linewidth=width * shrink)
        layers.append(stripes)
    if reached[2].min() < 0.5 < reached[2].max():
        layers.append(ax.contour(*reached, [0.5], colors=FAINT_INK, linewidths=0.7 * shrink, zorder=2.4))
    for layer in layers:
        _clip(ax, layer, outlines)
    ax.axis(view)


def veil_key(lands: Sequence[Survey], ground: str, brief: bool) -> list[Artist]:
    shares = [share for share in map(_veiled, lands) if share is not None]
    partly = any(((share > 0) & (share <= _PARTLY[-1][1])).any() for share in shares)
    stripes: Style = {"fc": ground, "ec": FAINT_INK, "lw": 0.4, "hatch": _STRIPES, "hatchcolor": _VEIL}
    label = "partly culled" + (" (wider stripes: more)" if not brief else "")
    key: list[Artist] = [Patch(label="culled", **CULLED)] if lands else []
    return key + ([Patch(label=label, hatch_linewidth=1.2, **stripes)] if partly else [])
