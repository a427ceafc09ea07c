"""A landscape's numbers as charts, and the sheet that shows them with its maps."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeemb.analysis.landscape import Landscape
from pipeemb.analysis.landscape.views import COMPONENT_CONTROL, MEAN_CONTROL
from pipeemb.analysis.regions import survey
from pipeemb.plot.basemap import KEY_STYLE, fitted, key_columns, view_of
from pipeemb.plot.canvas import FAINT_INK, INK, axes_or_new, colours, literal, new_figure
from pipeemb.plot.charts import importance_bars, label
from pipeemb.plot.landscape_maps import count_optima, draw_optima, draw_surface, headline, loss_scale
from pipeemb.plot.shading import terrain_bar

MOST_BARS = 10
_AGREEMENTS = {
    "neighbours": "neighbours",
    "optima_found": "tree's optima found",
    "basins": "basins",
    "network": "network",
}
_MARKERS = "osD^"
_CHART = (5.2, 3.4)
# The sheet, in inches.
_WIDTH, _MARGIN, _CHART_HEIGHT = 13.2, 0.14, 2.4
_CELL = (_WIDTH - 2 * _MARGIN) / 3


def importance(landscape: Landscape, ax: Axes | None = None) -> Axes:
    """The choices, and pairs of choices, that explain most of the loss."""
    ax, table = axes_or_new(ax, _CHART), landscape.importance.head(MOST_BARS)
    names = [" ×\n".join(literal(part, 30) for part in name.split(" × ")) for name in table["choice"]]
    importance_bars(ax, names, table["share"])
    return ax


def agreement(landscape: Landscape, ax: Axes | None = None) -> Axes:
    """How much of the tree's landscape each other neighbourhood keeps."""
    ax, table = axes_or_new(ax, _CHART), landscape.agreement.set_index("neighbourhood")
    _dots(ax, {name: table[column].to_numpy() for column, name in _AGREEMENTS.items()})
    ax.set_xlim(min(0, table[list(_AGREEMENTS)].min().min()) - 0.04, 1.04)
    _chart(ax, list(table.index), "Agreement with tree neighbourhoods", "1 is the same landscape")
    _key(ax)
    return ax


def prediction(landscape: Landscape, ax: Axes | None = None) -> Axes:
    """How well a pipeline's k nearest predict its loss, left out, beside the two controls."""
    ax, table = axes_or_new(ax, _CHART), landscape.prediction
    voted = table.dropna(subset="k")
    _dots(ax, {f"k = {k:g}": rows["rmse"].to_numpy() for k, rows in voted.groupby("k")})
    errors = table.set_index("neighbourhood")["rmse"]
    for control, dashes in ((COMPONENT_CONTROL, "--"), (MEAN_CONTROL, ":")):
        ax.axvline(errors[control], color=INK, ls=dashes, lw=0.9, label=control)
    ax.set_xlim(0, 1.08 * errors.max() or 1)
    names = list(voted["neighbourhood"].unique())
    _chart(ax, names, "Do neighbours predict the loss?", "Leave-one-out RMSE (lower is better)")
    _key(ax)
    return ax


def _dots(ax: Axes, series: dict[str, np.ndarray]) -> None:
    shifts = 0.17 * (np.arange(len(series)) - (len(series) - 1) / 2)
    for place, ((name, values), colour) in enumerate(zip(series.items(), colours(len(series)), strict=True)):
        rows = np.arange(len(values)) + shifts[place]
        ax.plot(values, rows, _MARKERS[place], ms=4.5, color=colour, label=name)


def _chart(ax: Axes, names: list[str], title: str, unit: str) -> None:
    label(ax, title, unit, rows=[name.replace(" encoder", "\nencoder") for name in names])


def _key(ax: Axes) -> None:
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.19), ncols=2, **KEY_STYLE)


def landscape(landscape: Landscape, title: str | None = None) -> Figure:
    """The surface, the optima under the tree and under the last encoder, and the three charts."""
    land = survey(landscape.atlas)
    left, right, bottom, top = view_of(land)
    tall = (_CELL - 0.1) * float(np.clip((top - bottom) / (right - left), 0.55, 1.05))
    scope = fitted(landscape.scope, _WIDTH, 8.5)
    maps_at = 1.1 + 0.15 * scope.count("\n")
    charts_at = maps_at + tall + 1.05
    height = charts_at + _CHART_HEIGHT + 1.3
    figure = new_figure((_WIDTH, height), layout="none")

    def write(x: float, y: float, text: str, size: float, colour: str = INK, weight: str = "normal") -> None:
        figure.text(x / _WIDTH, 1 - y / height, text, fontsize=size, va="top", color=colour, weight=weight)

    def panel(x: float, y: float, width: float, depth: float) -> Axes:
        return figure.add_axes((x / _WIDTH, 1 - (y + depth) / height, width / _WIDTH, depth / height))

    write(_MARGIN, _MARGIN, literal(title or headline("The landscape", landscape), 120), 13, weight="bold")
    write(_MARGIN, 0.4, scope, 8.5)
    encoder = [name for name in landscape.agreement["neighbourhood"] if "encoder" in name][-1]
    key: dict[object, Artist] = {}
    for column, view in enumerate([None, "tree", encoder]):
        x = _MARGIN + column * _CELL
        ax = panel(x, maps_at, _CELL - 0.1, tall)
        marks = draw_optima(ax, landscape, land, view) if view else draw_surface(ax, landscape, land)
        key |= {mark.get_label(): mark for mark in marks}
        write(x, maps_at - 0.38, f"Local optima: {view}" if view else "Terrain", 10.5, weight="bold")
        write(x, maps_at - 0.18, count_optima(landscape, view) if view else "", 7.5)
    if landscape.terrain:
        terrain_bar(
            panel(_MARGIN + 0.3, maps_at + tall + 0.06, _CELL - 0.9, 0.11), landscape.terrain, "horizontal"
        )
    loss_scale(landscape).draw(
        panel(_MARGIN + _CELL + 0.1, maps_at + tall + 0.06, _CELL - 1.6, 0.11), "horizontal"
    )
    holder, handles = panel(2 * _CELL - 0.9, maps_at + tall + 0.04, _CELL + 1, 0.5), list(key.values())
    holder.set_axis_off()
    holder.legend(handles=handles, loc="upper left", ncols=key_columns(handles, _CELL + 1), **KEY_STYLE)
    for column, (chart, names) in enumerate([(importance, 1.6), (agreement, 1.15), (prediction, 1.15)]):
        chart(
            landscape, panel(_MARGIN + column * _CELL + names, charts_at, _CELL - names - 0.15, _CHART_HEIGHT)
        )
    write(_MARGIN, height - 0.3, fitted(landscape.atlas.small_print, _WIDTH - 0.3, 6.5), 6.5, FAINT_INK)
    return figure
