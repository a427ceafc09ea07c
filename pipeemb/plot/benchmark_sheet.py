"""Who wins a benchmark, and when: rank, regret and targets reached, the test over tasks, and what matters."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.study import RankTest
from pipeemb.plot.canvas import FAINT_INK, INK, colours, literal
from pipeemb.plot.charts import REST, label
from pipeemb.plot.flow import Cell, Flow, sizes_for
from pipeemb.plot.tables import marks
from pipeemb.plot.tables.studies import critical_difference

_CHARTS = {
    "rank": ("Rank (1 is best)", "mean rank"),
    "regret": ("Regret", "normalised regret"),
    "reached": ("Target reached", "share of runs"),
}
_DASHES: tuple[Any, ...] = ("-", (0, (4, 1.2)), (0, (1.2, 1)), (0, (5, 1.2, 1.2, 1.2)))
_MOST_COLOURED, _MOST_PARAMETERS = 8, 10
_SCREEN_WIDTH, _LETTER = 12.0, 0.064  # in inches


def benchmark(
    benchmark: Benchmark,
    title: str | None = None,
    *,
    over: str | None = None,
    targets: Mapping[str, float] | None = None,
    width: float | None = None,
) -> Figure:
    """The sheet of a benchmark. `over` and `targets` are those of its `curves`, and `width` is in inches."""
    page, verdict = Flow(width or _SCREEN_WIDTH, sizes_for(width)), benchmark.verdict
    curves, over = benchmark.curves(over, targets), benchmark.progress(over).over
    page.write(title or verdict.headline, page.sizes.title, fontweight="bold")
    page.top += 0.02
    page.write(benchmark.grouping, page.sizes.subtitle)
    page.top += page.margin
    names, narrow = list(verdict.mean_ranks.index), page.width < 5
    key = _key(names)
    page.key_and_bars([*key.values()], 0)
    across = 1 if narrow else len(_CHARTS)
    charts = []
    for place, measure in enumerate(_CHARTS):
        is_low = not narrow or place == len(_CHARTS) - 1
        height = (1.25 if is_low else 1.05) if narrow else 0.24 * page.width
        left = page.margin + place % across * page.room / across
        charts.append(
            _chart(page, Cell(left, page.top, page.room / across, height), 0.65, 0.45 if is_low else 0.2)
        )
        _draw_curves(charts[-1], curves, measure, over, key)
        if not is_low:
            charts[-1].set_xlabel("")
        if (place + 1) % across == 0:
            page.top += height + page.margin
    start = end = page.top
    panels, room = _panels(benchmark), page.room if narrow else page.room / 2 - page.margin
    for draw in panels:
        is_right = not narrow and len(panels) > 1 and draw is panels[-1]
        page.top = start if is_right else page.top
        charts.append(draw(page, page.width - page.margin - room if is_right else page.margin, room))
        end = max(end, page.top)
    page.top = end
    small_print = " ".join([_small_print(bool(targets)), *benchmark.caveats])
    page.write(small_print, page.sizes.small_print, color=FAINT_INK)
    return page.finished(charts)


def _panels(benchmark: Benchmark) -> list[Callable[[Flow, float, float], Axes]]:
    """What goes below the curves. Each draws itself given its left edge and its width."""
    panels: list[Callable[[Flow, float, float], Axes]] = []
    ranks = benchmark.progress().task_ranks[benchmark.verdict.mean_ranks.index].T
    shares = benchmark.importance_by_task.head(_MOST_PARAMETERS)
    if test := benchmark.verdict.test:
        panels.append(partial(_draw_test, test))
    if ranks.shape[1] > 1:
        blues = "Blues_r", Normalize(-0.3 * len(ranks), 1.15 * len(ranks)), "{:.3g}".format
        panels.append(partial(_draw_table, "Rank on each task", ranks, blues))
    if len(shares):
        greens = "Greens", Normalize(0), lambda share: f"{max(share, 0.01):.0%}"
        title = "What matters" if shares.shape[1] == 1 else "What matters on each task"
        panels.append(partial(_draw_table, title, shares.where(shares > 0), greens))
    return panels


def _chart(page: Flow, cell: Cell, left: float, below: float) -> Axes:
    """Axes in a cell, with so much room for their labels on a screen, and less in print."""
    left, below, above = np.multiply((left, below, 0.26), page.sizes.charts)
    return page.axes(
        Cell(cell.left + left, cell.top + above, cell.width - left - 0.1, cell.height - above - below)
    )


def _key(names: list[str]) -> dict[str, Line2D]:
    """The leading optimisers have a colour each."""
    leading = names[: _MOST_COLOURED - 1] if len(names) > _MOST_COLOURED else names
    key = {
        name: Line2D([], [], color=colour, ls=_DASHES[place % len(_DASHES)], lw=1.6, label=literal(name, 30))
        for place, (name, colour) in enumerate(zip(leading, colours(len(leading)), strict=True))
    }
    if rest := len(names) - len(leading):
        key[""] = Line2D([], [], color=REST, lw=0.7, label=f"{rest} others")
    return key


def _draw_curves(ax: Axes, curves: pd.DataFrame, measure: str, over: str, key: Mapping[str, Line2D]) -> None:
    for name, own in curves.groupby("optimiser", sort=False):
        line = key.get(str(name)) or key[""]
        (drawn,) = ax.plot(own["spent"], own[measure], zorder=3 if name in key else 2)
        drawn.set(color=line.get_color(), lw=line.get_linewidth(), gid=measure)
        drawn.set_linestyle(_DASHES[list(key).index(name) % len(_DASHES)] if name in key else "-")
        if name in key:
            band = own[f"{measure}_low"], own[f"{measure}_high"]
            ax.fill_between(own["spent"], *band, color=line.get_color(), alpha=0.13, lw=0)
    label(ax, _CHARTS[measure][0], over if over == "trials" else f"{over} spent", _CHARTS[measure][1])
    ax.margins(x=0)
    if over == "trials":
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    elif curves["spent"].max() > 200 * curves["spent"].min():
        ax.set_xscale("log")
    if measure == "rank":
        ax.set_ylim(curves["optimiser"].nunique() + 0.1, 0.9)
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    elif measure == "reached":
        ax.set_ylim(-0.02, 1.02)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    elif (least := curves["regret"][curves["regret"] > 0].min()) < 0.1:
        ax.set(yscale="log", ylim=(0.6 * least, 1.05))
        ax.yaxis.set_major_locator(LogLocator(numticks=6))
        ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    else:
        ax.set_ylim(-0.02, 1.02)


def _draw_test(test: RankTest, page: Flow, left: float, room: float) -> Axes:
    height = (0.13 * len(test.mean_ranks) + 1.35) * page.sizes.charts
    ax = critical_difference(test, _chart(page, Cell(left, page.top, room, height), 0, 0.05))
    title = f"On other tasks like these (Friedman p = {test.p:.3g})"
    ax.set_title(title, loc="left", fontsize=9.5, fontweight="bold", color=INK, y=1)
    page.top += height + page.margin
    return ax


def _draw_table(
    title: str, table: pd.DataFrame, look: tuple[Any, ...], page: Flow, left: float, room: float
) -> Axes:
    """The tasks are the columns. `look` is the colours, their scale, and how to write a number."""
    rows, columns = (_LETTER * min(max(len(str(name)) for name in names), 32) for names in table.axes)
    cell = (room / page.sizes.charts - rows - 0.25) / table.shape[1]
    is_level = columns + 1.5 * _LETTER < cell or table.shape[1] > marks.MOST_NAMED
    below = 0.25 if is_level else 0.15 + 0.82 * columns
    height = (0.2 * min(len(table), marks.MOST_NAMED) + below + 0.26) * page.sizes.charts
    ax = _chart(page, Cell(left, page.top, room, height), rows + 0.15, below)
    marks.cells(ax, table, *look[: 3 if cell > 0.27 else 2])
    ax.set_title(title, loc="left", fontsize=9.5, fontweight="bold", color=INK)
    for tick in ax.get_xticklabels() if is_level else ():
        tick.set(rotation=0, ha="center")
    page.top += height + page.margin
    return ax


def _small_print(has_targets: bool) -> str:
    target = "was given, or else is" if has_targets else "is"
    return (
        "Bands hold 95% of the means when the seeds are drawn again. Regret runs from 0, "
        "the best result found on a task, to 1, its median opening trial. "
        f"A task's target {target} where its median run ended. "
        "A bar joins those that Nemenyi's test cannot tell apart. "
        "In the tables, darker is better or matters more, and grey does not stand out from chance."
    )
