"""The two kinds of panel that these figures are made of: heat maps and violins."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from pipeemb.culling.strategies import titled
from pipeemb.plot.canvas import INK, axes_or_new, literal

GAP = "#e3e6e9"
MOST_NAMED = 60  # rows or columns; more go without their names
_CELL = (0.36, 0.23)  # inches


def heat_size(table: pd.DataFrame) -> tuple[float, float]:
    rows, columns = (count if count <= MOST_NAMED else MOST_NAMED // 2 for count in table.shape)
    return max(columns * _CELL[0] + 2.6, 6.0), max(rows * _CELL[1] + 2.0, 3.2)


def heat_map(
    table: pd.DataFrame,
    label: str,
    title: str,
    *,
    colours: str = "viridis",
    norm: Normalize | None = None,
    number: Callable[[float], str] = "{:.3g}".format,
    ax: Axes | None = None,
) -> Axes:
    """A table as coloured cells that hold their numbers. A missing value is grey."""
    ax = axes_or_new(ax, heat_size(table))
    colour_bar(cells(ax, table, colours, norm, number), ax, label)
    heading(ax, title)
    return ax


def cells(
    ax: Axes,
    table: pd.DataFrame,
    colours: Any,
    norm: Normalize | None,
    number: Callable[[float], str] | None = None,
) -> AxesImage:
    values = table.to_numpy(float)
    scale = mpl.colormaps.get_cmap(colours).with_extremes(bad=GAP)
    image = ax.imshow(values, scale, norm, aspect="auto", interpolation="nearest")
    name_ticks(ax, "y", table.index)
    name_ticks(ax, "x", table.columns)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    if number and max(table.shape) <= MOST_NAMED:
        dark = image.to_rgba(values)[..., :3] @ (0.3, 0.59, 0.11) < 0.5
        for row, column in np.argwhere(np.isfinite(values)):
            colour, text = "white" if dark[row, column] else INK, number(values[row, column])
            ax.text(column, row, text, ha="center", va="center", fontsize=6, color=colour, in_layout=False)
    return image


def colour_bar(
    image: AxesImage, beside: Axes | list[Axes], label: str, shrink: float = 0.8, **style: Any
) -> None:
    bar = image.figure.colorbar(image, ax=beside, shrink=shrink, aspect=28, pad=0.015, **style)
    bar.set_label(literal(label), fontsize=8, color=INK)
    bar.ax.tick_params(labelsize=7.5)
    bar.ax.spines[:].set_visible(False)


def name_ticks(ax: Axes, axis: str, names: Iterable[object]) -> None:
    labels = [literal(titled(str(name)), 32) for name in names]
    along = ax.xaxis if axis == "x" else ax.yaxis
    if len(labels) > MOST_NAMED:
        along.set_ticks([])
        along.set_label_text(
            f"{getattr(names, 'name', None) or 'predictor'}, in the table's order", fontsize=8
        )
        return
    slanted = axis == "x" and max(map(len, labels)) > 4
    style: dict[str, Any] = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    along.set_ticks(range(len(labels)), labels, fontsize=7.5, **style)


def heading(ax: Axes, title: str, size: float = 10.5) -> None:
    ax.set_title(literal(title, 130), loc="left", fontsize=size, fontweight="bold", color=INK)


def key(ax: Axes, colours: dict[str, str], more: Sequence[Any] = ()) -> None:
    """A row above the panel, at its right, where it hides nothing."""
    handles = [*(Patch(color=colour, label=literal(name, 50)) for name, colour in colours.items()), *more]
    place: dict[str, Any] = {"bbox_to_anchor": (1, 1), "borderaxespad": 0.1, "columnspacing": 1.2}
    ax.legend(
        handles=handles,
        loc="lower right",
        ncols=len(handles),
        frameon=False,
        fontsize=7.5,
        handlelength=1.1,
        **place,
    )


def violins(ax: Axes, samples: Sequence[Any], colour: str, *, offset: float = 0, width: float = 0.8) -> None:
    """A violin at 0, 1, 2... with a stroke at its mean. Without spread there is only the stroke."""
    for place, sample in enumerate(samples):
        values, x = pd.Series(sample, dtype=float).dropna(), place + offset
        if values.empty:
            continue
        if values.std() > 1e-9:
            drawn: Any = ax.violinplot(values, [x], widths=width, showextrema=False)
            drawn["bodies"][0].set(facecolor=colour, alpha=0.55, linewidth=0)
        ax.plot([x - width / 3, x + width / 3], [values.mean()] * 2, color=colour, linewidth=1.6, gid="mean")
    ax.set_xlim(-0.6, len(samples) - 0.4)
