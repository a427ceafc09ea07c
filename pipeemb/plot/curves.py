"""Best-so-far curves."""

from collections.abc import Callable
from typing import Final

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pipeemb.analysis import traces
from pipeemb.analysis.comparison import final_results
from pipeemb.culling.strategies import titled
from pipeemb.errors import PipeembError
from pipeemb.plot.canvas import FAINT_INK, INK, Style, axes_or_new, colours, literal, tidy
from pipeemb.plot.charts import label
from pipeemb.trials import Trials
from pipeemb.trials.objectives import MOST_FOR_VOLUME

_MOST_NAMED = 8
_LEGEND_PLACES: Final = ("upper right", "center right", "lower right", "lower left", "upper left")
_DASHES = ("-", (0, (4, 1.2)), (0, (1.2, 1)), (0, (5, 1.2, 1.2, 1.2)))  # curves often lie on one another


def require_runs(trials: Trials) -> None:
    if trials.frame.empty:
        raise PipeembError("There is no trial to draw. Wait until the search has finished one.")


def best_so_far(trials: Trials, ax: Axes | None = None, over: str | None = None) -> Axes:
    """A curve per strategy: the median over its seeds, in a band from the best seed to the worst.

    They run `over` "trials", "budget" or "seconds": by default the budget where trials differ in it. Runs of
    several tasks are drawn by their ranks in them. A run whose trials have no order has no curve, and if
    none has one, the scores are drawn from the best to the worst.
    """
    require_runs(trials)
    measure, *others = dict.fromkeys(traces.Measure.of(run) for run in trials.runs.values())
    if others:
        raise PipeembError(
            f"The runs measure {measure} and {others[0]}, which share no axis. Draw them apart."
        )
    if len(trials.tasks) > 1:
        return _draw(
            trials, traces.regrets, traces.Measure("rank in its task", False), "Best so far", ax, over
        )
    if len(trials.unordered) == len(trials.runs) and trials.tried["complete"].any():
        return _best_first(trials, measure, ax)
    return _draw(trials, traces.best_so_far, measure, "Best so far", ax, over)


def _best_first(trials: Trials, measure: traces.Measure, ax: Axes | None) -> Axes:
    ax, losses = axes_or_new(ax, (5.0, 3.6)), trials.tried["loss"][trials.tried["complete"]].sort_values()
    ax.plot(range(1, len(losses) + 1), losses * measure.sign, ".", color=colours(1)[0], ms=4)
    label(ax, "Scores, best first", "place (the trials have no order)", literal(str(measure), 50))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return ax


def hypervolume(trials: Trials, ax: Axes | None = None, over: str | None = None) -> Axes:
    """As `best_so_far`, for two or three objectives: how much of their range each run's front beats."""
    require_runs(trials)
    if not 1 < (count := len(trials.objectives)) <= MOST_FOR_VOLUME:
        raise PipeembError(
            f"A hypervolume needs 2 or {MOST_FOR_VOLUME} objectives, and the runs have {count}."
        )
    return _draw(trials, traces.hypervolumes, traces.Measure("hypervolume", True), "Front so far", ax, over)


def _draw(
    trials: Trials,
    tabulate: Callable[[Trials, str], pd.DataFrame],
    measure: traces.Measure,
    title: str,
    ax: Axes | None,
    over: str | None,
) -> Axes:
    over = over or trials.usual_cost
    table, ax = tabulate(trials, over), axes_or_new(ax, (5.0, 3.6))
    groups = traces.by_strategy(trials)
    orderless = [name for name, runs in groups.items() if any(run.name in trials.unordered for run in runs)]
    table = table[~table["strategy"].isin(orderless)]
    curves = {str(name): curve for name, curve in table.groupby("strategy", sort=False)}
    named = list(curves)
    if len(curves) > _MOST_NAMED:
        named = sorted(curves, key=lambda name: curves[name]["score"].iloc[-1] * measure.sign)[
            : _MOST_NAMED - 1
        ]
    lines, names = [], [literal(titled(name), 36) for name in named]
    for place, (name, colour) in enumerate(zip(named, colours(len(named)), strict=True)):
        curve, dashes = curves[name], _DASHES[place % len(_DASHES)]
        lines += ax.step(
            curve["step"], curve["score"], where="post", color=colour, ls=dashes, lw=1.6, label=name
        )
        ax.plot(curve["step"].iloc[-1], curve["score"].iloc[-1], "o", color=colour, ms=3.5)
        ax.fill_between(
            curve["step"], curve["low"], curve["high"], step="post", color=colour, alpha=0.12, lw=0
        )
    if rest := [curve for name, curve in curves.items() if name not in named]:
        grey = [
            ax.step(c["step"], c["score"], where="post", color="#c3c8cd", lw=0.7, zorder=1)[0] for c in rest
        ]
        lines, names = [*lines, grey[0]], [*names, f"{len(rest)} others"]
    if curves:
        _focus(ax, table, measure.sign)
        ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
        spread = "median and range of runs" if (table["low"] < table["high"]).any() else None
        style: Style = {"fontsize": 7.5, "title_fontsize": 7.5, "framealpha": 0.85, "edgecolor": "0.85"}
        ax.legend(lines, names, title=spread, handlelength=2.6, **style)
    else:
        why = "the trials have no order" if orderless else "no best pipeline yet"
        ax.text(0.5, 0.5, why, transform=ax.transAxes, ha="center", color=FAINT_INK)
    tidy(ax, 7.5)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=over == "trials", steps=[1, 2, 5, 10]))
    evaluations = "evaluations" + (" (one fold each)" if trials.frame["fold"].nunique() > 1 else "")
    ax.set_xlabel(evaluations if over == "trials" else f"{over} spent", fontsize=8.5)
    parts = literal(measure.metric, 50), measure.direction
    ax.set_ylabel((" " if len(measure.metric) < 11 else "\n").join(parts), fontsize=8.5)
    ax.set_title(title, loc="left", fontsize=10.5, fontweight="bold", color=INK)
    clear_legend(ax)
    return ax


def clear_legend(ax: Axes) -> None:
    """Put the legend where it hides no curve, with more room above the curves if there is no such place."""
    if (legend := ax.get_legend()) is None:
        return
    low, high = ax.get_ylim()
    for headroom in (0, 0.15, 0.3, 0.5, 0.8):
        ax.set_ylim(low, high + headroom * (high - low))
        curves = [line.get_transform().transform_path(line.get_path()) for line in ax.lines]
        for place in _LEGEND_PLACES:
            legend.set_loc(place)
            box = legend.get_window_extent().padded(0.03 * ax.figure.dpi)
            if not any(curve.intersects_bbox(box, filled=False) for curve in curves):
                return
    ax.set_ylim(low, high)
    legend.set_loc("best")


def outcomes(trials: Trials, ax: Axes) -> Axes:
    """A row per strategy: its test loss for each seed and their mean, beside its cross-validated loss."""
    results, measure = final_results(trials), traces.Measure.of(next(iter(trials.runs.values())))
    groups = dict(list(results.groupby("strategy", sort=False)))
    palette = colours(len(groups)) if len(groups) <= _MOST_NAMED else [INK] * len(groups)
    for row, (own, colour) in enumerate(zip(groups.values(), palette, strict=True)):
        tests, validated = own["test_loss"] * measure.sign, own["loss"].mean() * measure.sign
        ax.plot(validated, row, "o", mfc="white", mec=colour, mew=1, ms=5, zorder=3, gid="cross-validated")
        ax.plot(tests.mean(), row, "o", color=colour, ms=6, zorder=4, gid="test")
        if len(own) > 1:
            equals = tests.groupby(tests)  # which small test sets give often
            shifts = (equals.cumcount() - (equals.transform("size") - 1) / 2) * min(0.16, 0.7 / len(own))
            ax.plot([tests.min(), tests.max()], [row, row], color=colour, lw=0.8)
            ax.plot(tests, row + shifts, ".", color=INK, ms=2.5, mew=0, zorder=5, gid="seeds")
    tidy(ax, 7.5)
    ax.set_yticks(range(len(groups)), [literal(titled(str(name)), 12) for name in groups])
    ax.set_ylim(len(groups) - 0.4, -0.6)
    ax.margins(x=0.12)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    seeds = ", ·\u00a0each\u00a0seed" if len(results) > len(groups) else ""
    ax.set_xlabel(f"●\u00a0test{seeds}, ○\u00a0cross-validated", fontsize=8.5)  # no line ends in a mark
    ax.set_title(
        f"Final {literal(measure.metric, 24)}", loc="left", fontsize=10.5, fontweight="bold", color=INK
    )
    return ax


def _focus(ax: Axes, table: pd.DataFrame, sign: int) -> None:
    """Let a terrible start run off the axes, so that the differences that matter can be seen."""
    losses = table[["low", "high"]] * sign
    ends = table.groupby("strategy")["step"].transform("max")
    in_force_until = table.groupby("strategy")["step"].shift(-1).fillna(ends)
    best, worst = losses.min(axis=None), losses.max(axis=None)
    settled = (table["score"] * sign)[in_force_until >= 0.15 * ends].max()
    if settled > best:
        worst = min(worst, best + 3 * (settled - best))
    scores = table["score"] * sign
    if scores.nunique() > 3:  # also one that lasts long, as far as every curve still ends in view
        worst = min(worst, max(traces.usual_range(scores)[1], losses[table["step"] == ends].max(axis=None)))
    span = worst - best or abs(best) / 10 or 1
    ax.set_ylim(*sorted([(best - 0.06 * span) * sign, (worst + 0.12 * span) * sign]))
    ax.set_xlim(left=0)
