"""Figures about encoders: learning curves, and agreement with tree-edit distance."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from pipeemb.embed import Encoder
from pipeemb.embed.correlation import MEASURES, distance_pairs, mean_and_interval
from pipeemb.embed.sweep import describe, repeats
from pipeemb.errors import require, unknown
from pipeemb.plot.canvas import FAINT_INK, INK, axes_or_new, colours, literal, new_figure, tidy
from pipeemb.plot.entry import require_columns

_MEASURE_NAMES = {
    "spearman": "Spearman correlation with tree-edit distance",
    "pearson": "Pearson correlation with tree-edit distance",
    "recall": "Recall of the 10 nearest by tree-edit distance",
}
_SETTING = "{space}, {objective}{aim}, {form}\n{dimensions} dimensions, learning rate {learning_rate:g}"
_JOINED = {"sum": "summed", "mean": "averaged", "concat": "concatenated"}
_CONTROL_MARKERS = {"token counts": "x", "one-hot": "+"}


def _title(setting: Mapping[Any, Any]) -> str:
    aggregate = setting.get("trained_for", "sum")
    return literal(_SETTING.format(**setting, aim="" if aggregate == "sum" else f" for {aggregate}"))


def learning_curves(encoders: Encoder | Iterable[Encoder]) -> Figure:
    """A panel per setting: the losses and, by epoch, the correlation with tree-edit distance.

    Bands are 95% intervals over seeds.
    """
    listed = [encoders] if isinstance(encoders, Encoder) else list(encoders)
    for encoder in listed if listed else (None,):
        require(encoder, Encoder, "Each of the encoders", "Open one with pe.load_encoder(path).")
    groups = repeats(listed)
    columns = min(len(groups), 4)
    rows = -(-len(groups) // columns)
    figure = new_figure((max(3.6 * columns, 4.8), 3.0 * rows))
    for place, group in enumerate(groups, start=1):
        ax = figure.add_subplot(rows, columns, place)
        ax.set_title(_title(describe(group)), fontsize=9)
        tidy(ax)
        _draw_curves(ax, group)
    return figure


def _draw_curves(ax: Axes, group: list[Encoder]) -> None:
    history = pd.DataFrame([point for encoder in group for point in encoder.history], dtype=float)
    if history.empty:
        ax.text(0.5, 0.5, "No training steps", ha="center", color=FAINT_INK, transform=ax.transAxes)
        return
    unit = "epoch" if "epoch" in history else "step"

    def draw(on: Axes, column: str, name: str, colour: Any) -> list[Line2D]:
        at, values = zip(*history.groupby(unit)[column], strict=True)
        mean, spread = np.transpose([mean_and_interval(seeds.to_numpy()) for seeds in values])
        on.fill_between(np.array(at), mean - spread, mean + spread, color=colour, alpha=0.25, linewidth=0)
        return on.plot(np.array(at), mean, color=colour, label=name, marker="o" if len(at) == 1 else "")

    first, second, third = colours(3)
    lines = draw(ax, "train_loss", "training", first) + draw(ax, "test_loss", "reserved", second)
    if "spearman" in history and history["spearman"].notna().any():
        right = ax.twinx()
        lines += draw(right, "spearman", "correlation", third)
        right.set_ylim(min(0, history["spearman"].min()), 1)
        right.set_ylabel(f"Spearman, {_JOINED[group[0].aggregate]} vectors", fontsize=9)
        tidy(right)
        right.grid(False)
    if unit == "step":
        ax.set_yscale("log")
        ax.yaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set_xlabel(unit.capitalize(), fontsize=9)
    ax.set_ylabel("Loss per token" if unit == "epoch" else "Weighted squared error", fontsize=9)
    title = f"mean of {len(group)} seeds, 95% band" if len(group) > 1 else None
    below: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, -0.2),
        "ncols": 3,
        "columnspacing": 1,
    }
    ax.legend(handles=lines, frameon=False, fontsize=8, title=title, title_fontsize=8, **below)


def correlations(
    table: pd.DataFrame, *, metric: str = "euclidean", measure: str = "spearman", ax: Axes | None = None
) -> Axes:
    """A table from `correlate`: a band per setting, with each aggregate and control and its 95% interval."""
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    require_columns(table, f"metric aggregate vectors {measure} {measure}_ci", "`correlate`")
    if metric not in set(table["metric"]):
        raise unknown("metric", metric, table["metric"].unique())
    table = table[table["metric"] == metric]
    names = table["aggregate"].where(table["vectors"] == "encoder", table["vectors"])
    series = list(names.unique())
    # Each setting's rows end with the same control.
    bands = (names == names.iloc[-1]).shift(fill_value=False).cumsum()
    count = int(bands.max()) + 1
    ax = axes_or_new(ax, (8.0, 1.5 + 0.95 * count))
    for place, (name, colour) in enumerate(zip(series, colours(len(series)), strict=True)):
        rows, heights = table[names == name], bands[names == name] + (place + 1) / (len(series) + 1)
        is_control = name in _CONTROL_MARKERS
        spreads = rows[f"{measure}_ci"].fillna(0)
        ax.errorbar(
            rows[measure],
            heights,
            xerr=spreads,
            fmt=_CONTROL_MARKERS.get(name, "o"),
            markersize=5,
            color=FAINT_INK if is_control else colour,
            label=f"{name} (untrained)" if is_control else name,
        )
        for value, spread, height in zip(rows[measure], spreads, heights, strict=True):
            ax.text(value + spread, height, f"   {value:.3f}", va="center", fontsize=7, color=INK)
    tidy(ax)
    firsts = table.groupby(bands).head(1).to_dict("records")
    labels = [_title(row) if "space" in row else "" for row in firsts]
    ax.set_yticks(np.arange(count) + 0.5, labels)
    ax.grid(False, axis="y")
    for edge in range(1, count):
        ax.axhline(edge, color=FAINT_INK, linewidth=0.4)
    ax.margins(x=0.12)
    ax.set_ylim(count, 0)
    ax.set_xlabel(f"{_MEASURE_NAMES[measure]}, on held-out pipelines", fontsize=9)
    ax.set_title(f"{metric.capitalize()} distance between vectors", fontsize=10, loc="left")
    ax.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def fidelity(encoder: Encoder, *, cost: str | None = None, ax: Axes | None = None) -> Axes:
    """Embedding distance against tree-edit distance, for pairs of held-out pipelines."""
    pairs = distance_pairs(encoder, cost=cost)
    ax = axes_or_new(ax, (5.6, 4.2))
    cells = ax.hexbin(pairs["tree"], pairs["embedding"], gridsize=60, bins="log", mincnt=1, linewidths=0)
    ax.figure.colorbar(cells, ax=ax, label="Pairs of held-out pipelines")
    if encoder.settings.objective == "metric":  # unexplained, the bend looks like a fault
        edits = np.linspace(0, pairs["tree"].max(), 200)
        ax.plot(edits, np.sqrt(edits), "--", color=FAINT_INK, lw=0.8, label="its target, the square root")
        ax.legend(loc="lower right", fontsize=8, frameon=False)
    ax.set_xlabel(f"Tree-edit distance ({cost or encoder.cost} cost)", fontsize=9)
    ax.set_ylabel(f"Euclidean distance between {_JOINED[encoder.aggregate]} vectors", fontsize=9)
    ax.set_title(_title(describe([encoder])), fontsize=9)
    tidy(ax)
    return ax
