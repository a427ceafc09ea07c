"""How each strategy spent its budget, how far it stepped, and how much the strategies overlap."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipeemb.analysis.journeys import Journeys
from pipeemb.culling.strategies import titled
from pipeemb.plot.canvas import INK, colours, literal, new_figure
from pipeemb.plot.charts import REST, label, step_lengths

_MOST_COLOURS = 8
_MOST_NUMBERED = 10


def journeys(travelled: Journeys) -> Figure:
    """Four panels: the budget's shares, coverage, step length over time, and overlap."""
    strategies = travelled.strategies["strategy"].tolist()
    height = max(2.6, 0.9 + 0.17 * len(strategies))
    figure = new_figure((11.0, 2 * height + 0.6))
    (shares, coverage), (steps, overlap) = figure.subplots(2, 2, width_ratios=(3, 2))
    _shares(shares, travelled.shares, strategies)
    _coverage(coverage, travelled.strategies)
    _steps(steps, travelled.steps, strategies)
    _overlap(overlap, travelled.overlap, strategies)
    figure.suptitle(
        "Where each strategy sent the optimiser, measured in the embedding", color=INK, weight="bold"
    )
    return figure


def _label(ax: Axes, title: str, xlabel: str = "", rows: list[str] | None = None) -> None:
    label(ax, title, xlabel, rows=[literal(titled(name), 28) for name in rows or ()])


def _key(ax: Axes, handles: list, names: list[str]) -> None:
    labels = [literal(titled(name), 24) for name in names]
    ax.legend(handles, labels, fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _shares(ax: Axes, shares: pd.DataFrame, strategies: list[str]) -> None:
    table = (
        shares.pivot(index="strategy", columns="predictor", values="evaluations")
        .reindex(strategies)
        .fillna(0)
    )
    named = list(table.sum().nlargest(_MOST_COLOURS).index)
    shown, palette = table[named], colours(len(named))
    if len(table.columns) > len(named):
        shown = shown.assign(**{f"{len(table.columns) - len(named)} others": 1 - shown.sum(axis=1)})
    starts = shown.cumsum(axis=1) - shown
    bars = [
        ax.barh(range(len(strategies)), shown[name], left=starts[name], color=colour, edgecolor="white")
        for name, colour in zip(shown, [*palette, REST], strict=False)
    ]
    _label(ax, "Budget by predictor", "Share of evaluations", strategies)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    _key(ax, bars, list(shown))


def _coverage(ax: Axes, table: pd.DataFrame) -> None:
    bars = ax.barh(range(len(table)), table["coverage"], color=colours(1)[0])
    marks = [" (best culled away)" if culled else "" for culled in table["best_culled"]]
    labels = [
        f"{share:.{int(share < 0.1)}%}{mark}" for share, mark in zip(table["coverage"], marks, strict=True)
    ]
    ax.bar_label(bars, labels, fontsize=7, padding=2)
    xlabel = "Share of the space near a fitted pipeline\n(100 random pipelines cover half)"
    _label(ax, "Coverage", xlabel, table["strategy"].tolist())
    ax.set_xlim(0, max(0.05, 1.7 * table["coverage"].max()))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _steps(ax: Axes, steps: pd.DataFrame, strategies: list[str]) -> None:
    named = strategies[:_MOST_COLOURS]
    lines = step_lengths(ax, steps, strategies, dict(zip(named, colours(len(named)), strict=True)))
    rest = len(strategies) - len(named)
    _key(ax, lines[: len(named) + 1], named + ([f"{rest} others"] if rest else []))


def _overlap(ax: Axes, overlap: pd.DataFrame, strategies: list[str]) -> None:
    both = pd.concat([overlap, overlap.rename(columns={"strategy": "other", "other": "strategy"})])
    table = both.pivot(index="strategy", columns="other", values="overlap").reindex(
        index=strategies, columns=strategies
    )
    values = table.to_numpy(dtype=float)
    image = ax.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    _label(ax, "Overlap of what they covered", rows=strategies)
    ax.grid(False)
    ax.set_xticks(
        range(len(strategies)), [literal(titled(name), 28) for name in strategies], rotation=60, ha="right"
    )
    if len(strategies) > _MOST_NUMBERED:
        ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1))
        ax.tick_params(labelsize=6)
        return
    for row, shares in enumerate(values):
        for column, share in enumerate(shares):
            text = "–" if pd.isna(share) else f"{share:.0%}"
            ax.text(
                column, row, text, ha="center", va="center", fontsize=7, color="white" if share > 0.6 else INK
            )
