"""How a population of trees evolved, on one sheet. Lengths are in inches."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pipeemb.analysis.evolution import Evolution
from pipeemb.analysis.summary import Summary
from pipeemb.analysis.traces import plotted_range
from pipeemb.distance.edits import Marked, mark_edits
from pipeemb.errors import PipeembError
from pipeemb.plot.canvas import FAINT_INK, INK, colours, literal, new_figure
from pipeemb.plot.charts import REST, importance_bars, label
from pipeemb.plot.labels import wrapped
from pipeemb.plot.tree_drawing import draw_trees
from pipeemb.wording import short_name, written

_WIDTH = 12.0
_LINE, _LETTERS = 0.175, 178
_PLOT, _TREES = 1.9, 2.7
_MOST_COMPONENTS, _MOST_EFFECTS, _MOST_STEPS, _MOST_DOTS = 5, 8, 16, 4_000
(_BLUE,) = colours(1)


def evolution_sheet(told: Summary, evolved: Evolution) -> Figure:
    """The summary's lines; scores, diversity, size and components over time; the best and its descent."""
    lines = [
        part for line in told.lines() for part in textwrap.wrap(line, _LETTERS, subsequent_indent="    ")
    ]
    top = 1.0 + _LINE * len(lines)
    height = top + _PLOT + 0.9 + _TREES + 0.25
    figure = new_figure((_WIDTH, height), layout="none")

    def write(down: float, text: str, **style: object) -> None:
        figure.text(0.2 / _WIDTH, 1 - down / height, text, va="top", color=INK).set(**style)

    def axes(left: float, down: float, width: float, tall: float = _PLOT) -> Axes:
        return figure.add_axes((left / _WIDTH, 1 - (down + tall) / height, width / _WIDTH, tall / height))

    write(0.14, f"How {literal(evolved.run, 90)} evolved", fontsize=13, fontweight="bold")
    for number, line in enumerate(lines):
        write(0.48 + number * _LINE, literal(line), fontsize=8.3)
    _scores(axes(0.85, top, 2.5), evolved)
    _trend(axes(3.95, top, 1.45), evolved, "diversity", "mean edits between two trees")
    _trend(axes(6.0, top, 1.45), evolved, "size", "mean number of components")
    _components(axes(8.1, top, 2.45), evolved)
    top += _PLOT + 0.9
    effects = told.matters.effects.head(_MOST_EFFECTS)
    terms = (
        f"{name} with {other}" if other else name
        for name, other in effects[["parameter", "other"]].to_numpy()
    )
    names = [wrapped(literal(short_name(term), 54), 28) for term in terms]
    importance_bars(axes(1.7, top, 1.25, _TREES - 0.3), names, effects["share"])
    has_line = len(evolved.ancestry) > 0
    if has_line:
        _descent(axes(3.3, top, 3.7, _TREES), evolved)
    _best(axes(7.2, top, 4.6, _TREES) if has_line else axes(3.5, top, 8.3, _TREES), evolved)
    return figure


def _in_time(ax: Axes, evolved: Evolution, title: str, y: str) -> None:
    label(ax, title, evolved.unit, y)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _scores(ax: Axes, evolved: Evolution) -> None:
    tried, table, sign = evolved.tried, evolved.generations, evolved.measure.sign
    rng = np.random.default_rng(0)
    if evolved.unit == "generation":
        times = tried["generation"].fillna(tried["period"])
        spread, middles = rng.uniform(-0.25, 0.25, len(tried)), times.groupby(tried["period"]).mean()
    else:
        times = tried["period"] + tried.groupby("period").cumcount()
        spread, middles = np.zeros(len(tried)), times.groupby(tried["period"]).mean()
    rows = rng.permutation(len(tried))[:_MOST_DOTS]
    ax.scatter((times + spread).iloc[rows], sign * tried["loss"].iloc[rows], 3, REST, lw=0, label="trial")
    ax.plot(middles, table["median"], color=_BLUE, lw=1.3, label="median")
    best, worst = plotted_range(tried["loss"])
    if len(line := evolved.ancestry):
        at = times.groupby(tried["step"]).first().reindex(line["step"])
        ax.plot(at, line["score"], "o-", color=INK, ms=2.5, lw=1, label="ancestry of the best")
    else:
        so_far = sign * tried["loss"].where(tried["complete"]).cummin().ffill()
        ax.plot(times, so_far, color=INK, lw=1, drawstyle="steps-post", label="best so far")
    ax.set_ylim(*sorted(sign * (best + at * (worst - best)) for at in (-0.06, 1.05)))
    hidden = int((tried["loss"] > best + 1.05 * (worst - best)).sum())
    _in_time(ax, evolved, "Scores", f"{literal(evolved.measure.metric, 28)}\n{evolved.measure.direction}")
    if hidden:
        ax.set_title(f"{hidden:,} worse ones not shown", loc="right", fontsize=6.5, color=FAINT_INK)
    ax.legend(
        loc="lower right" if sign < 0 else "upper right", fontsize=6.5, framealpha=0.85, edgecolor="none"
    )


def _trend(ax: Axes, evolved: Evolution, name: str, meaning: str) -> None:
    values = evolved.generations[name]
    ax.plot(values.index, values, color=_BLUE, lw=1.4, marker="o" if len(values) < 8 else "", ms=3)
    _in_time(ax, evolved, name.capitalize(), meaning)
    ax.set_ylim(0, 1.1 * values.max() if values.max() > 0 else 1)


def _components(ax: Axes, evolved: Evolution) -> None:
    shares, risen = evolved.shares, {each.component: each.at for each in evolved.takeovers}
    late = shares.tail(max(1, len(shares) // 4)).mean().sort_values(ascending=False, kind="stable")
    names = list(dict.fromkeys([*risen, *late.index]))[:_MOST_COMPONENTS]
    for name, colour in zip(names, colours(len(names)), strict=True):
        width = 1.8 if name in risen else 1
        text = wrapped(literal(short_name(name), 54), 20)
        ax.plot(shares.index, shares[name], color=colour, lw=width, label=text)
        if name in risen:
            ax.plot(risen[name], shares[name][risen[name]], "o", color=colour, ms=5, mec="white")
    _in_time(ax, evolved, "Components" + (" (● took over)" if risen else ""), "share of the trials")
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if names:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=6.5, frameon=False, handlelength=1)


def _descent(ax: Axes, evolved: Evolution) -> None:
    line = evolved.ancestry
    rows = [
        (str(each.trial), "none" if np.isnan(each.score) else written(each.score), each.change or "founder")
        for each in line.itertuples()
    ]
    rows = [
        (trial, score, f"× {change}" if at and len(parents) > 1 else change)
        for at, ((trial, score, change), parents) in enumerate(zip(rows, line["parents"], strict=True))
    ]
    if len(rows) > _MOST_STEPS:
        rows[1 : 2 - _MOST_STEPS] = [("…", "", f"{len(rows) - _MOST_STEPS + 1} more steps")]
    ax.set_axis_off()
    ax.set_title("Ancestry of the best", loc="left", fontsize=9.5, fontweight="bold", color=INK)
    for row, cells in enumerate([("trial", "score", "change (×: with a second parent)"), *rows]):
        for left, cell, letters in zip((0, 0.1, 0.23), cells, (7, 10, 58), strict=True):
            text = cell if len(cell) <= letters else f"{cell[: letters - 1]}…"
            down = 1 - (row + 0.6) / (_MOST_STEPS + 1)
            ax.text(left, down, literal(text), fontsize=6.8, va="center", color=INK if row else FAINT_INK)


def _best(ax: Axes, evolved: Evolution) -> None:
    line, best = evolved.ancestry, evolved.trials.select(evolved.run).best
    if best is None:
        ax.set_axis_off()
        return
    trees, titles = [Marked.of(best.pipeline)], [""]
    if len(line):
        try:
            trees = list(mark_edits(evolved.trials.pipeline(line["pipeline_id"].iloc[0]), best.pipeline))
            titles = [
                f"its founder, trial {line['trial'].iloc[0]}",
                f"the best, trial {line['trial'].iloc[-1]}",
            ]
        except PipeembError:
            titles = ["too large to compare with its founder"]
    draw_trees(ax, trees, titles)
    ax.set_title("The best pipeline", loc="left", fontsize=9.5, fontweight="bold", color=INK)
