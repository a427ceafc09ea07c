"""Charts of runs that have more to show than one loss: several objectives, and learning curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pipeemb.analysis.traces import Measure, plotted_range
from pipeemb.errors import PipeembError
from pipeemb.plot.canvas import INK, Style, axes_or_new, colours, literal
from pipeemb.plot.charts import REST, label
from pipeemb.trials import Trials

FRONT: Style = {"marker": "D", "mfc": "none", "mec": INK, "mew": 0.8, "ms": 5, "ls": "none"}
_LEGEND: Style = {"fontsize": 7, "framealpha": 0.85, "edgecolor": "none", "handlelength": 1.2}
_MOST_CURVES, _MOST_TASKS = 300, 8


def front(trials: Trials, ax: Axes | None = None, against: str | None = None) -> Axes:
    """The first objective against the second, or the one named, with the Pareto front marked."""
    first, *others = trials.objectives
    second = next((each for each in others if against in (None, each.name)), None)
    if second is None:
        names = ", ".join(each.name for each in trials.objectives)
        raise PipeembError(f"A front needs a further objective, and the runs have only {names}.")
    ax, tried = axes_or_new(ax, (4.2, 3.6)), trials.tried
    x, y = (tried[each.column].where(tried["complete"]) * each.sign for each in (first, second))
    task = tried["run"].map(trials.task_of)
    palette = (
        colours(len(trials.tasks)) if 1 < len(trials.tasks) <= _MOST_TASKS else [REST] * len(trials.tasks)
    )
    ax.scatter(x, y, float(np.clip(2500 / max(len(x), 1), 1.5, 11)), [palette[at] for at in task], lw=0)
    for _, own in x[trials.on_front].sort_values().groupby(task) if len(others) == 1 else ():
        ax.step(own, y[own.index], where="pre" if first.maximised else "post", color=INK, lw=0.6)
    ax.plot(x[trials.on_front], y[trials.on_front], label="Pareto front", **FRONT)
    titles = [f"{literal(each.name, 24)} {each.direction}" for each in (first, second)]
    label(ax, "Objective against objective", titles[0], titles[1])
    ax.legend(**_LEGEND)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    return ax


def trial_curves(trials: Trials, ax: Axes | None = None) -> Axes:
    """The learning curves or rungs of the first task's trials, at most 300, and where each stopped."""
    curves = trials.curves[trials.curves["run"].isin(trials.tasks[0]) & np.isfinite(trials.curves["loss"])]
    if curves.empty:
        raise PipeembError("No trial has results at several budgets, so there is no learning curve to draw.")
    ax, tried = axes_or_new(ax, (5.0, 3.6)), trials.tried
    measure, rows = Measure.of(trials.runs[trials.tasks[0][0]]), curves["row"].unique()
    finals = tried["loss"][rows].where(~tried["early"][rows]).dropna()
    best = [finals.idxmin()] if len(finals) else []
    drawn = curves[curves["row"].isin([*best, *np.random.default_rng(0).permutation(rows)[:_MOST_CURVES]])]
    lines = {row: own[["budget", "loss"]].to_numpy() * [1, measure.sign] for row, own in drawn.groupby("row")}
    kinds = [
        ("stopped early", REST, 0.5, [row for row in lines if tried["early"][row]]),
        ("finished", colours(1)[0], 0.6, [row for row in lines if row in finals.index]),
        ("best", INK, 1.5, best),
    ]
    handles = []
    for name, colour, width, own in kinds:
        if own:
            ax.add_collection(
                LineCollection([lines[row] for row in own], colors=colour, linewidths=width, alpha=0.7)
            )
            ax.plot(
                *np.array([lines[row][-1] for row in own]).T, ".", color=colour, ms=3.5, mew=0, zorder=1.5
            )
            handles.append(Line2D([], [], color=colour, lw=1.2, label=name))
    low, high = plotted_range(drawn["loss"])
    ax.set_ylim(*sorted(measure.sign * (low + at * (high - low)) for at in (-0.05, 1.1)))
    budgets = np.unique(drawn["budget"])
    title = "Learning curves" if len(lines) == len(rows) else f"{len(lines)} of {len(rows):,} learning curves"
    label(
        ax,
        title,
        "step" if "curve" in trials.frame else "budget",
        f"{literal(measure.metric, 28)}\n{measure.direction}",
    )
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=budgets[-1] > 2))
    if len(budgets) <= 8 and budgets[0] > 0 and budgets[-1] >= 9 * budgets[0]:
        ax.set_xscale("log")
        ax.set_xticks(budgets, [f"{budget:.3g}" for budget in budgets])
        ax.minorticks_off()
    ax.legend(handles=handles, loc="lower right" if measure.maximised else "upper right", **_LEGEND)
    return ax
