"""The base map that every figure draws on: regions, islands, their names, and the small print."""

import textwrap
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch, Polygon
from scipy import ndimage
from scipy.spatial import ConvexHull

from pipeemb.analysis.regions import Box, Survey, within
from pipeemb.analysis.terrain import RAMP, Terrain
from pipeemb.atlas import Atlas
from pipeemb.plot.canvas import FAINT_INK, INK, Style, fit_figure_to, ink_on, literal, new_figure
from pipeemb.plot.directions import draw_directions
from pipeemb.plot.labels import Labels, wrapped
from pipeemb.plot.shading import CULLED, KEPT, draw_terrain, draw_veil, terrain_key, veil_key

KEPT_DOTS, _CULLED_DOTS, _CULLED_INK = "#9cc0e3", "#b9b9b9", "#666666"
BACKING = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.6, "linewidth": 0}
_MOST_TABS = 8  # so few names have room beside their regions, where no mark covers them
MAP, _OWN_FIGURE = "map", "map alone"  # the gids of a map's axes


def map_axes(ax: Axes | None, land: Survey, inches: float = 6.0) -> Axes:
    """The caller's axes, or new ones of the map's shape, round which `finish` fits their figure."""
    if ax is not None:
        return ax
    left, right, bottom, top = view_of(land)
    figure = new_figure((inches, inches * min(1.0, (top - bottom) / (right - left))), layout="none")
    return figure.add_axes((0, 0, 1, 1), gid=_OWN_FIGURE)


def view_of(land: Survey) -> Box:
    """The land, with room round it for names and axes."""
    left, right, bottom, top = land.box
    if land.atlas.traits.has_axes:
        unit = np.ptp(land.regions["outline"][0][:, 1])
        ticks = [text for axis in land.atlas.regions[0].axes if axis for _, text in axis.ticks]
        alone = 0.19 if any(len(text) > 7 for text in ticks) else 0.14  # a long one takes two lines
        before, above = (alone, 0.04) if len(land.regions) == 1 else (0.3, 0.14)
        return left - 1.2 * before * unit, right + 0.04 * unit, bottom - before * unit, top + above * unit
    margin = 0.002 if land.atlas.traits.is_open else 0.045 if land.divided else 0.015
    margin *= max(right - left, top - bottom)
    return left - margin, right + margin, bottom - margin, top + margin


def width_of(ax: Axes, land: Survey) -> float:
    """Of the map on these axes, in inches."""
    left, right, bottom, top = view_of(land)
    width, height = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) / ax.figure.dpi
    return float(min(width, height * (right - left) / (top - bottom)))


def shrink_for(inches: float) -> float:
    """How much smaller marks and lines are on a narrow map."""
    return min(1.0, inches / 2.9) ** 0.75


def draw_land(
    ax: Axes,
    land: Survey,
    terrain: Terrain | None = None,
    *,
    dots: bool = True,
    parts: bool = True,
    fills: Mapping[str, Any] | None = None,
    notes: Mapping[str, str] | None = None,
    unnamed: Collection[str] = (),
    inches: float | None = None,
) -> Labels:
    """Draw the regions, grey where culled. `fills` and `notes` give some a colour and a second line.

    The ground shows the terrain, or else with `dots` the reference pipelines. `inches` is the width that
    the map will have, if the axes have not been given it yet.
    """
    inches = inches or width_of(ax, land)
    shrink = shrink_for(inches)
    fills, notes, traits = fills or {}, notes or {}, land.atlas.traits
    left, right, bottom, top = view_of(land)
    ax.set(
        xlim=(left, right), ylim=(bottom, top), aspect="equal", xticks=[], yticks=[], gid=ax.get_gid() or MAP
    )
    ax.spines[:].set_visible(False)
    labels = Labels(ax, list(land.regions["outline"]))
    tabs = land.divided or (bool(unnamed) and len(land.regions) - len(unnamed) <= _MOST_TABS)
    for number, region in enumerate(land.regions.itertuples()):
        style = KEPT if region.kept else CULLED
        if region.name in fills:
            style = style | {"facecolor": fills[region.name], "edgecolor": FAINT_INK}
        ax.add_artist(Polygon(region.outline, zorder=0, label=f"_{region.name}", **style))
        if traits.names_regions and region.name and region.name not in unnamed:
            _name_region(labels, number, region, style, notes.get(region.name), len(land.regions) > 12, tabs)
    _draw_islands(ax, land, labels, fills)
    if terrain:
        draw_terrain(ax, land, terrain, shrink)
    elif dots:
        references = land.references
        colours = np.where(references["kept"], KEPT_DOTS, _CULLED_DOTS)
        size = np.clip(3000 / len(references), 0.9, 14) * shrink**3
        scatter(ax, references, size, c=colours, zorder=2, gid="references")
    draw_veil(ax, land, shrink, over_terrain=bool(terrain))
    if traits.has_axes:
        draw_directions(ax, land, notes, inches)
    elif parts and (traits.is_open or len(land.islands) == 1):
        name_parts(labels, land.atlas)
    return labels


def name_parts(labels: Labels, atlas: Atlas, size: float = 6.5) -> None:
    """Say what lies where, as far as there is room. `size` is that of names inside circles."""
    look: Style = {"color": INK, "style": "italic", "halo": True, "gid": "part"}
    size, regions = 8.6 if atlas.traits.is_open else size, [region.name for region in atlas.regions]
    for part in atlas.parts:
        if atlas.layout == "umap":  # whose names are lists, and would hide a cluster
            members = atlas.positions[within(part.outline, atlas.positions)]
            labels.point_to(members, part.name.replace(", ", ",\n"), part.outline, 7.5, **look)
        else:
            land = regions.index(atlas.islands[part.island].region)
            labels.add(
                wrapped(part.name, 13), part.outline, size, land=land, where="part", optional=True, **look
            )
    if atlas.layout == "umap":
        labels.avoid(atlas.positions, 0.2)


def name_extremes(labels: Labels, terrain: Terrain) -> None:
    """Point out the best and the worst ground, so that nobody needs the colour bar to find them."""
    xs, ys = terrain.grid.centres
    places = np.stack(np.meshgrid(xs, ys), axis=-1)
    for name, ranks, ink in ("best", terrain.ranks, "white"), ("worst", -terrain.ranks, FAINT_INK):
        patches, _ = ndimage.label(ranks <= np.nanquantile(ranks, 0.04))
        ground = places[patches == np.bincount(patches[patches > 0]).argmax()]
        outline = ground[ConvexHull(ground, qhull_options="QJ").vertices]
        look: Style = {"color": ink, "weight": "bold", "gid": name}
        labels.add(f"expected\n{name}", outline, 8, where="part", **look)


def _name_region(
    labels: Labels,
    number: int,
    region: Any,
    style: Mapping[str, Any],
    note: str | None,
    many: bool,
    tab: bool,
) -> None:
    name, fill = wrapped(_shortened(region.name), 9 if many else 14), style["facecolor"]
    look: Style = {"land": number, "gid": f"region-{number}", "color": _ink(region.kept, fill)}
    look["fontweight"] = "bold" if region.kept and not many else "normal"
    if note:
        name += f"\n{note}" if not tab or "\n" in name else f"  {note}"
    if not tab:
        backing = BACKING if fill == KEPT["facecolor"] else None
        labels.add(name, region.outline, 6.2 if many else 8, bbox=backing, **look)
    else:
        box = {"boxstyle": "round,pad=0.22", "fc": fill, "ec": style["edgecolor"], "lw": style["linewidth"]}
        labels.add(name, region.outline, 8, where="shore", bbox=box, **look)


def _shortened(name: str) -> str:
    """A dotted path is known by its end, and an estimator's repr by its start."""
    if len(name) > 40 and "(" in name:
        name = name.partition("(")[0] + "(…)"
    return name if len(name) <= 40 else f"…{name[-39:]}"


def _ink(kept: bool, fill: Any) -> str:
    return ink_on(fill or "white") if kept else _CULLED_INK


def _draw_islands(ax: Axes, land: Survey, labels: Labels, fills: Mapping[str, Any]) -> None:
    if not land.divided:
        return
    outlines, kept = [island.outline for island in land.atlas.islands], land.islands["kept"]
    faces = np.where(kept, "none" if fills else "#f8fbfe", CULLED["facecolor"])
    edges = np.where(kept, KEPT_DOTS, _CULLED_DOTS)
    ax.add_collection(PolyCollection(outlines, fc=faces, ec=edges, lw=0.4, zorder=1), autolim=False)
    number_of = {name: number for number, name in enumerate(land.regions["name"])}
    for island, outline in zip(land.islands.itertuples(), outlines, strict=True):
        colour = _ink(island.kept, fills.get(island.region))
        name = wrapped(_shortened(island.name), 9)
        look: Style = {"color": colour, "style": "italic", "zorder": 3.5, "gid": "circle"}
        look |= {"bbox": BACKING} if island.kept and not fills else {}
        labels.add(name, outline, 5.4, land=number_of[island.region], optional=True, **look)


def scatter(ax: Axes, table: Any, size: Any, **style: Any) -> Any:
    """Draw a table's x and y. Dense points become an image in vector files, which stay small."""
    style = {"linewidths": 0, **style}
    return ax.scatter(table["x"], table["y"], s=size, rasterized=len(table) > 500, **style)


def land_key(lands: Sequence[Survey], terrain: Terrain | None = None, *, brief: bool = False) -> list[Artist]:
    culled = [land for land in lands if not land.references["kept"].all()]
    if terrain:
        return veil_key(culled, RAMP[1], brief) + terrain_key(terrain)
    whole = Patch(label="kept" if culled else "search space", **KEPT)
    return [whole, *veil_key(culled, KEPT["facecolor"], brief)]


def finish(
    ax: Axes, atlas: Atlas, title: str, key: Sequence[Artist] = (), *, key_title: str = "", subtitle: str = ""
) -> Axes:
    """Give a one-panel map its title, its key and its small print."""
    inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
    lines = fitted(subtitle, inches, 8)
    place = {"xy": (0, 1), "xycoords": "axes fraction", "xytext": (0, 3), "textcoords": "offset points"}
    ax.annotate(lines, fontsize=8, color=INK, va="bottom", **place)  # type: ignore[arg-type]
    pad = 8 + 10 * len(lines.splitlines())
    ax.set_title(
        fitted(title, inches, 11, True), loc="left", fontsize=11, fontweight="bold", color=INK, pad=pad
    )
    rows = 0
    if key:
        columns = key_columns(key, inches)
        rows = -(-len(key) // columns) + bool(key_title)
        below: Style = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": columns}
        ax.legend(handles=key, title=literal(key_title), title_fontsize=7.5, **below, **KEY_STYLE)
    ax.set_xlabel(
        fitted(atlas.small_print, 0.93 * inches, 6), fontsize=6, color=FAINT_INK, labelpad=8 + 11.5 * rows
    )
    if ax.get_gid() == _OWN_FIGURE:
        fit_figure_to(ax)
    return ax


def key_columns(key: Sequence[Artist], inches: float) -> int:
    """The most columns in which a key fits that width."""
    widths = np.array([0.34 + 0.055 * len(str(handle.get_label())) for handle in key])
    fitting = (n for n in range(len(key), 1, -1) if sum(map(max, np.array_split(widths, n))) <= inches)
    return next(fitting, 1)


KEY_STYLE: Style = {
    "frameon": False,
    "fontsize": 7.5,
    "handlelength": 1.6,
    "handletextpad": 0.5,
    "columnspacing": 1.3,
    "borderaxespad": 0.0,
}


def fitted(text: str, inches: float, font_size: float, bold: bool = False) -> str:
    """Text wrapped to about that width, for drawing as it is."""
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in text) / max(1, len(text))
    width = max(12, int(inches * 72 / (font_size * ((0.63 if bold else 0.55) + 0.5 * wide))))
    return literal(
        "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in text.splitlines())
    )
