"""Small charts that several sheets share."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pipeemb.plot.canvas import FAINT_INK, INK, tidy

REST = "#aab1b8"  # of what has no colour of its own


def label(ax: Axes, title: str, x: str = "", y: str = "", rows: Sequence[str] | None = None) -> None:
    """`rows` names the bars or dots of a chart that is read from the top down."""
    tidy(ax, 7.5)
    ax.set_title(title, loc="left", fontsize=9.5, fontweight="bold", color=INK)
    ax.set_xlabel(x, fontsize=8)
    ax.set_ylabel(y, fontsize=8)
    if rows is not None:
        ax.set_yticks(range(len(rows)), rows, linespacing=1.05)
        ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)


def importance_bars(ax: Axes, names: Sequence[str], shares: pd.Series) -> None:
    bars = ax.barh(range(len(names)), shares, 0.62, color=FAINT_INK)
    ax.bar_label(bars, [f"{max(share, 0.01):.0%}" for share in shares], fontsize=7, padding=2)
    label(ax, "What matters", "share of the variation in rank", rows=names)
    ax.tick_params(axis="y", labelsize=7 if len(names) < 7 else 6)
    ax.set(xlim=(0, 1.25 * shares.max() if names else 1), ylim=(max(len(names), 4) - 0.5, -0.5))
    ax.xaxis.set(major_locator=MaxNLocator(3), major_formatter=PercentFormatter(1, decimals=0))
    if not names:
        ax.text(0.5, 0.5, "nothing stands out", transform=ax.transAxes, ha="center", fontsize=8)


def step_lengths(
    ax: Axes, steps: pd.DataFrame, strategies: Sequence[str], colour_of: Mapping[str, str]
) -> list[Line2D]:
    """A moving mean for each strategy."""
    lines = []
    for strategy in strategies:
        mean = steps[steps["strategy"] == strategy].groupby("trial")["distance"].mean()
        smooth = mean.rolling(max(3, len(mean) // 8), center=True, min_periods=1).mean()
        colour = colour_of.get(strategy, REST)
        lines += ax.plot(smooth.index, smooth, color=colour, lw=1.4, zorder=2 if strategy in colour_of else 1)
    label(ax, "Step length", "trials", "distance from the one before")
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return lines
