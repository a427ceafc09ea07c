"""The base map that every figure draws on: regions, islands, their names, and the small print."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch, Polygon

from pipeemb.analysis.regions import Box, Survey
from pipeemb.atlas import Atlas
from pipeemb.plot.canvas import FAINT_INK, INK, Style, fit_figure_to, literal, new_figure
from pipeemb.plot.labels import Labels, wrapped

KEPT: Style = {"facecolor": "#e9f2fb", "edgecolor": "#7fa6cc", "linewidth": 0.7}
CULLED: Style = {"facecolor": "#e4e4e4", "edgecolor": "#c4c4c4", "linewidth": 0.5, "hatch": "////"}
_CULLED_HATCH: Style = {"hatchcolor": "#d4d4d4", "hatch_linewidth": 0.4}
_KEPT_DOTS, _CULLED_DOTS, _CULLED_INK = "#b3cde6", "#c6c6c6", "#707070"
BACKING = {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.6, "linewidth": 0}
_INCHES = 6.0
_MOST_TABS = 8  # so few names have room beside their regions, where no mark covers them
_OWN_FIGURE = "map"
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def map_axes(ax: Axes | None, land: Survey) -> Axes:
    """The caller's axes, or new ones of the map's shape, round which `finish` fits their figure."""
    if ax is not None:
        return ax
    left, right, bottom, top = view_of(land)
    figure = new_figure((_INCHES, _INCHES * min(1.0, (top - bottom) / (right - left))), layout="none")
    return figure.add_axes((0, 0, 1, 1), gid=_OWN_FIGURE)


def view_of(land: Survey) -> Box:
    """The land, with room round it for names."""
    left, right, bottom, top = land.box
    margin = (0.045 if land.divided else 0.015) * max(right - left, top - bottom)
    return left - margin, right + margin, bottom - margin, top + margin


def draw_land(
    ax: Axes,
    land: Survey,
    *,
    dots: bool = True,
    fills: Mapping[str, Any] | None = None,
    notes: Mapping[str, str] | None = None,
    unnamed: Collection[str] = (),
    shrink: float = 1.0,
) -> Labels:
    """Draw the regions, grey where culled. `fills` and `notes` give some a colour and a second line."""
    fills, notes = fills or {}, notes or {}
    left, right, bottom, top = view_of(land)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    labels = Labels(ax, list(land.regions["outline"]))
    tabs = land.divided or (bool(unnamed) and len(land.regions) - len(unnamed) <= _MOST_TABS)
    for number, region in enumerate(land.regions.itertuples()):
        style = KEPT if region.kept else CULLED | _CULLED_HATCH
        if region.name in fills:
            style = style | {"facecolor": fills[region.name], "edgecolor": FAINT_INK}
        ax.add_artist(Polygon(region.outline, zorder=0, label=f"_{region.name}", **style))
        if region.name and region.name not in unnamed:
            _name_region(labels, number, region, style, notes.get(region.name), len(land.regions) > 12, tabs)
    _draw_islands(ax, land, labels, fills)
    if dots:
        references = land.references
        colours = np.where(references["kept"], _KEPT_DOTS, _CULLED_DOTS)
        size = np.clip(3000 / len(references), 0.9, 14) * shrink**3
        scatter(ax, references, size, c=colours, zorder=2, gid="references")
    return labels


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
    if fill is not None and np.dot(to_rgb(fill), (0.3, 0.59, 0.11)) < 0.5:
        return "white"
    return INK if kept else _CULLED_INK


def discs(land: Survey) -> np.ndarray:
    """Each island's outline, (islands, corners, 2)."""
    islands = land.islands
    return islands[["x", "y"]].to_numpy()[:, None] + islands["radius"].to_numpy()[:, None, None] * CIRCLE


def _draw_islands(ax: Axes, land: Survey, labels: Labels, fills: Mapping[str, Any]) -> None:
    if not land.divided:
        return
    outlines, kept = discs(land), land.islands["kept"]
    faces = np.where(kept, "none" if fills else "#f8fbfe", CULLED["facecolor"])
    edges = np.where(kept, _KEPT_DOTS, _CULLED_DOTS)
    ax.add_collection(PolyCollection(list(outlines), fc=faces, ec=edges, lw=0.4, zorder=1), autolim=False)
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


def land_key(any_culled: bool) -> list[Artist]:
    key: list[Artist] = [Patch(label="kept: open to the search" if any_culled else "search space", **KEPT)]
    return key + [Patch(label="culled", **CULLED, **_CULLED_HATCH)] * any_culled


def small_print(atlas: Atlas) -> str:
    if any(island.name for island in atlas.islands):
        parts = "A region holds one predictor's pipelines, a circle those with one more choice. Similar"
    elif any(island.region for island in atlas.islands):
        parts = "A circle holds one predictor's pipelines. Within it, similar"
    else:
        parts = "Similar"
    quality, balanced = str(atlas.quality), atlas.balanced_quality
    if balanced and balanced.unseen and None not in (balanced.trustworthiness, balanced.spearman):
        quality += (
            f" ({balanced.trustworthiness:.2f} and {balanced.spearman:.2f} with equal numbers per predictor)"
        )
    return f"{parts} pipelines lie close together; the axes have no unit. Map quality: {quality}."


def finish(
    ax: Axes, atlas: Atlas, title: str, key: Sequence[Artist] = (), *, key_title: str = "", subtitle: str = ""
) -> Axes:
    """Give a one-panel map its title, its key and its small print."""
    inches = ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi
    lines = fitted(subtitle, inches, 8)
    place = {"xy": (0, 1), "xycoords": "axes fraction", "xytext": (0, 3), "textcoords": "offset points"}
    ax.annotate(lines, fontsize=8, color=INK, va="bottom", **place)  # type: ignore[arg-type]
    pad = 8 + 10 * len(lines.splitlines())
    ax.set_title(fitted(title, inches, 11), loc="left", fontsize=11, fontweight="bold", color=INK, pad=pad)
    rows = 0
    if key:
        columns = key_columns(key, inches)
        rows = -(-len(key) // columns) + bool(key_title)
        below: Style = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": columns}
        ax.legend(handles=key, title=literal(key_title), title_fontsize=7.5, **below, **KEY_STYLE)
    ax.set_xlabel(
        fitted(small_print(atlas), inches, 6), fontsize=6, color=FAINT_INK, labelpad=8 + 11.5 * rows
    )
    if ax.get_gid() == _OWN_FIGURE:
        fit_figure_to(ax)
    return ax


def key_columns(key: Sequence[Artist], inches: float) -> int:
    """The most columns in which a key fits that width."""
    widths = np.array([0.36 + 0.057 * len(str(handle.get_label())) for handle in key])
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


def fitted(text: str, inches: float, font_size: float) -> str:
    """Text wrapped to about that width, for drawing as it is."""
    width = max(12, int(inches * 72 / (font_size * (0.62 if font_size >= 9 else 0.54))))
    return literal("\n".join(textwrap.fill(line, width) for line in text.splitlines()))
