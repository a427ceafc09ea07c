"""What happened in a set of runs, on one sheet. Lengths are in inches."""

import textwrap
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.summary import Summary
from pipeemb.analysis.traces import Measure, plotted_range
from pipeemb.culling.strategies import titled
from pipeemb.plot.benchmark_sheet import benchmark
from pipeemb.plot.canvas import FAINT_INK, INK, Style, colours, literal, new_figure, tidy
from pipeemb.plot.charts import REST, importance_bars, label, step_lengths
from pipeemb.plot.curves import best_so_far, hypervolume
from pipeemb.plot.evolution_sheet import evolution_sheet
from pipeemb.plot.labels import wrapped
from pipeemb.plot.trade_offs import FRONT, front, trial_curves
from pipeemb.space.dimension import Dimension
from pipeemb.trials import FAILED
from pipeemb.trials.objectives import MOST_FOR_VOLUME, Objective
from pipeemb.trials.results import ranks_of

_WIDTH, _LEFT, _RIGHT = 12.0, 0.85, 0.25
_LINE, _LETTERS = 0.175, 178  # the height of a line of text, and how many letters it holds
_PLOT, _HEADING = 1.75, 0.42
_CHART = _PLOT + 0.9  # a row of charts, with their titles and labels
_PLACES = (1.75, 1.55), (4.1, 1.9), (6.85, 1.95), (9.6, _WIDTH - 9.6 - _RIGHT)  # their left edges and widths
_WIDEST = 5.8  # of a chart in the last row, with its labels
_MOST_OBJECTIVES = 3
_MOST_COLOURS, _MOST_EFFECTS, _MOST_LABELLED = 8, 8, 12
_MOST_WRAPPED = 6
_MOST_UPRIGHT = 30  # labels of a long list, which stand on end
_MOST_DOTS = 4_000  # in one plot; more would only cover one another


def summary(told: Summary | Benchmark, over: str | None = None) -> Figure:
    """The summary's lines; the score against each main parameter, above where the trials went; and totals.

    The curves run `over` "trials", "budget" or "seconds", as in `best_so_far`.
    """
    if isinstance(told, Benchmark):
        return benchmark(told, over=over)
    if told.evolutions:
        return evolution_sheet(told, next(iter(told.evolutions.values())))
    sheet = _Sheet(told, over)
    names, top = told.shown, sheet.text_height
    if names:
        sheet.key(top)
        width = min(3.2, (_WIDTH - _LEFT - _RIGHT + 0.16) / len(names))
        for number, (heading, draw) in enumerate(sheet.rows):
            sheet.heading(top + number * (_HEADING + _PLOT), heading)
            for column, name in enumerate(names):
                ax = sheet.axes(
                    _LEFT + column * width, top + _HEADING - 0.12 + number * (_HEADING + _PLOT), width - 0.16
                )
                draw(ax, name)
                if number == len(sheet.rows) - 1:
                    ax.set_xlabel(literal(name, 30), fontsize=8.5, color=INK)
                else:
                    ax.tick_params(labelbottom=False)
                if column:
                    ax.set_ylabel("")
                    ax.tick_params(labelleft=False)
        top += sheet.parameters_height
    pitch = min(_WIDEST, (_WIDTH - _RIGHT) / max(len(sheet.extras), 1))
    wide = [(_LEFT + number * pitch, pitch - _LEFT) for number in range(len(sheet.extras))]
    for row, (charts, places) in enumerate([(sheet.charts, _PLACES), (sheet.extras, wide)]):
        for chart, (left, width) in zip(charts, places, strict=False):
            chart(ax := sheet.axes(left, top + 0.3 + row * _CHART, width))
            ax.set_title(ax.get_title("left"), loc="left", fontsize=9.5, fontweight="bold", color=INK)
    return sheet.figure


class _Sheet:
    def __init__(self, told: Summary, over: str | None) -> None:
        self._told, tried, trials = told, told.tried, told.trials
        self._ordered = ~tried["run"].isin(list(trials.unordered)).to_numpy()
        objectives = trials.objectives[:_MOST_OBJECTIVES]
        self.rows: list[tuple[str, Callable[[Axes, str], None]]] = [
            (
                f"{literal(each.name, 40) if objectives[1:] else 'Score'} against each main parameter",
                partial(self.scores, each),
            )
            for each in objectives
        ]
        if self._ordered.any():
            self.rows.append(("Where the trials went, from first to last", self.visits))
        self.charts, self.extras = list(self._charts(over)), list(self._extras(over))
        strategies = told.journeys.strategies["strategy"].tolist()
        named = strategies if len(strategies) <= _MOST_COLOURS else []
        self._colours = dict(zip(named, colours(len(named)), strict=True))
        # Mixed, so that no run lies wholly on top of another.
        self._rows = np.random.default_rng(0).permutation(len(tried))[:_MOST_DOTS]
        lines = [
            part for line in told.lines() for part in textwrap.wrap(line, _LETTERS, subsequent_indent="    ")
        ]
        self.text_height = 0.62 + _LINE * len(lines)
        crowded = any(map(_needs_slant, (told.scales[name] for name in told.shown)))
        self.parameters_height = (
            len(self.rows) * (_HEADING + _PLOT) + 0.45 + (0.6 if crowded else 0) if told.shown else 0
        )
        self._height = self.text_height + self.parameters_height + 0.3 + _CHART * (2 if self.extras else 1)
        self._height += 0.5 if (pair := self._pair()) and _needs_slant(told.scales[pair[0]]) else 0
        self.figure = new_figure((_WIDTH, self._height), layout="none")
        runs = list(told.trials.runs)
        subject = " and ".join(runs) if len(runs) < 3 else f"{len(runs)} runs"
        self._write(0.14, f"What happened in {literal(subject, 90)}", fontsize=13, fontweight="bold")
        for number, line in enumerate(lines):
            self._write(0.48 + number * _LINE, literal(line), fontsize=8.3)

    def _charts(self, over: str | None) -> Iterator[Callable[[Axes], object]]:
        trials, ordered = self._told.trials, self._ordered.any()
        yield self.effects
        if pair := self._pair():
            yield partial(self.pair, *pair)
        if ordered:
            yield partial(best_so_far, trials, over=over)
            yield self.steps

    def _extras(self, over: str | None) -> Iterator[Callable[[Axes], object]]:
        trials, ordered = self._told.trials, self._ordered.any()
        for each in trials.objectives[1:_MOST_OBJECTIVES]:
            yield partial(front, trials, against=each.name)
        if ordered and 1 < len(trials.objectives) <= MOST_FOR_VOLUME:
            yield partial(hypervolume, trials, over=over)
        if (trials.curves["run"].isin(trials.tasks[0]) & np.isfinite(trials.curves["loss"])).any():
            yield partial(trial_curves, trials)

    def _losses(self, objective: Objective) -> pd.Series:
        """Of several tasks, the ranks within each."""
        trials, tried = self._told.trials, self._told.tried
        losses = tried["estimate" if objective.column == "loss" else objective.column]
        if len(trials.tasks) == 1:
            return losses
        return (
            losses.dropna().groupby(tried["run"].map(trials.task_of)).transform(ranks_of).reindex(tried.index)
        )

    def _write(self, top: float, text: str, **style: object) -> None:
        self.figure.text(0.2 / _WIDTH, 1 - top / self._height, text, va="top", color=INK).set(**style)

    def heading(self, top: float, text: str) -> None:
        self._write(top + 0.06, text, fontsize=9.5, fontweight="bold")

    def axes(self, left: float, top: float, width: float) -> Axes:
        box = left / _WIDTH, 1 - (top + _PLOT) / self._height, width / _WIDTH, _PLOT / self._height
        ax = self.figure.add_axes(box)
        tidy(ax, 7)
        return ax

    def key(self, top: float) -> None:
        tried = self._told.tried
        marks = [(literal(titled(name), 20), "o", colour) for name, colour in self._colours.items()]
        marks.append(("best of its run", "*", INK))
        marks += [(name, marker, INK) for name, marker, rows in _kinds(tried)[1:] if rows.any()]
        handles: list[Line2D | Patch] = [
            Line2D([], [], ls="", marker=marker, ms=8 if marker == "*" else 4, color=colour)
            for _, marker, colour in marks
        ]
        labels = [name for name, *_ in marks]
        if self._told.trials.objectives[1:]:
            handles, labels = [*handles, Line2D([], [], **FRONT)], [*labels, "Pareto front"]
        if any(story.given_up for story in self._told.stories):
            handles, labels = [*handles, Patch(color=INK, alpha=0.15, lw=0)], [*labels, "given up"]
        corner = 1 - _RIGHT / _WIDTH, 1 - top / self._height
        style: Style = {
            "frameon": False,
            "fontsize": 7,
            "handletextpad": 0.3,
            "columnspacing": 1,
            "borderaxespad": 0,
        }
        self.figure.legend(
            handles, labels, loc="upper right", bbox_to_anchor=corner, ncols=len(labels), **style
        )

    def scores(self, objective: Objective, ax: Axes, name: str) -> None:
        """Trials with no score, or one past the plotted range, lie in a row of their own."""
        losses = self._losses(objective)
        best, worst = plotted_range(losses)
        measure = Measure(objective.name, objective.maximised)
        if len(self._told.trials.tasks) > 1:
            measure = Measure("rank in its task", False)
        low, edge, row, high = (
            measure.sign * (best + at * (worst - best)) for at in (-0.07, 1.04, 1.11, 1.18)
        )
        self._trials(ax, name, (measure.sign * losses).where(losses <= worst, row).to_numpy())
        if (losses <= worst).all():
            high = edge
        ticks = [
            tick
            for tick in MaxNLocator(5).tick_values(*sorted([low, edge]))
            if (tick - low) * (tick - edge) < 0
        ]
        labels = [f"{tick:.6g}" for tick in ticks]
        if high != edge:
            ax.axhline(edge, color=FAINT_INK, lw=0.6, ls=":")
            ticks, labels = [*ticks, row], [*labels, "worse" if (losses > worst).any() else "none"]
        ax.set_yticks(ticks, labels)
        ax.set_ylim(*sorted([low, high]))
        ax.set_ylabel(f"{literal(measure.metric, 28)}\n{measure.direction}", fontsize=8)

    def visits(self, ax: Axes, name: str) -> None:
        order = self._told.tried["order"].to_numpy()
        self._trials(ax, name, np.where(self._ordered, order, np.nan))
        for story in self._told.stories:
            for stretch, since in story.given_up:
                for low, high in stretch.spans if stretch.parameter == name else ():
                    colour = self._colours.get(story.strategy, REST)
                    times = story.trials - since + 0.5, story.trials + 0.5
                    ax.fill_between((low, high), *times, color=colour, alpha=0.15, lw=0, zorder=0.8)
        ax.set_ylim(1.04 * order.max() + 0.5, 0.5 - 0.04 * order.max())
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set_ylabel("trials so far", fontsize=8)

    def _trials(self, ax: Axes, name: str, heights: np.ndarray) -> None:
        tried, places, rows = self._told.tried, self._spread(name), self._rows
        colour = tried["strategy"].map(self._colours).fillna(REST).to_numpy()
        size = float(np.clip(2500 / len(rows), 1.5, 11))
        for _, marker, of_kind in _kinds(tried):
            if len(own := rows[of_kind.to_numpy()[rows] & np.isfinite(places[rows])]):
                width = 0.6 if marker in "x|1" else 0
                ax.scatter(
                    places[own],
                    heights[own],
                    size * (2 if marker == "1" else 1),
                    list(colour[own]),
                    marker=marker,
                    lw=width,
                    alpha=0.75,
                )
        for story in self._told.stories[:_MOST_COLOURS]:
            own = ((tried["run"] == story.run) & (tried["order"] == story.best_at)).to_numpy()
            face = self._colours.get(story.strategy, REST)
            ax.scatter(places[own], heights[own], 120, face, marker="*", edgecolors=INK, lw=0.6, zorder=3)
        if self._told.trials.objectives[1:]:
            own = self._told.trials.on_front[tried.index].to_numpy()
            ax.plot(places[own], heights[own], **FRONT)
        _set_scale(ax, self._told.scales[name])

    def _spread(self, name: str) -> np.ndarray:
        """Trials that share a listed value are spread out, so that their number shows."""
        scale, places = self._told.scales[name], self._told.places[name]
        shifts = np.random.default_rng(list(name.encode(errors="replace"))).uniform(-1, 1, len(places))
        return places + np.isin(places, scale.places) * shifts * 0.3 * scale.gap

    def effects(self, ax: Axes) -> None:
        matters = self._told.matters
        parts = [each.effects.assign(to=to) for to, each in (matters.by_objective or {"": matters}).items()]
        effects = pd.concat([part.head(max(_MOST_EFFECTS // len(parts), 1)) for part in parts])
        names = []
        for name, other, to in effects[["parameter", "other", "to"]].to_numpy():
            term = f"{literal(name, 26)}\nwith {literal(other, 21)}" if other else literal(name, 26)
            names.append(f"{term}, to {literal(to, 12)}" if to else term)
        importance_bars(ax, names, effects["share"])

    def _pair(self) -> tuple[str, str] | None:
        """The strongest pair, or else the two strongest parameters that are ever active together."""
        told, places = self._told, self._told.places
        effects, shown = told.matters.effects, told.shown
        pairs = [*zip(effects["parameter"], effects["other"], strict=True)]
        pairs += [(first, second) for at, second in enumerate(shown) for first in shown[:at]]
        scored = told.tried["estimate"].notna().to_numpy()
        for first, second in pairs:
            if {first, second} <= places.keys() and np.isfinite(places[first] + places[second])[scored].any():
                return first, second
        return None

    def pair(self, first: str, second: str, ax: Axes) -> None:
        told = self._told
        objective, *others = told.trials.objectives
        ranks = self._losses(objective).rank(pct=True).to_numpy()
        rows = self._rows[np.argsort(-ranks[self._rows])]
        size = float(np.clip(3500 / len(rows), 2, 16))
        x, y = self._spread(first)[rows], self._spread(second)[rows]
        ax.scatter(x, y, size, ranks[rows], cmap="viridis", lw=0, vmin=0, vmax=1)
        _set_scale(ax, told.scales[first])
        ax.set_ylim(told.scales[second].limits)
        ax.set_yticks(*_ticks(told.scales[second], 8))
        good = f"good {literal(objective.name, 10)}" if others else "good"
        label(ax, f"Together (dark is {good})", literal(first, 30), literal(second, 30))

    def steps(self, ax: Axes) -> None:
        travelled = self._told.journeys
        coverage = travelled.strategies.set_index("strategy")["coverage"]
        lines = step_lengths(
            ax,
            travelled.steps[~travelled.steps["run"].isin(list(self._told.trials.unordered))],
            list(coverage.index),
            self._colours,
        )
        names = [literal(titled(str(strategy)), 18) for strategy in coverage.index]
        if not self._told.stories[0].is_countable:
            names = [f"{name} covers {share:.0%}" for name, share in zip(names, coverage, strict=True)]
        if self._colours:
            look: Style = {"fontsize": 7, "framealpha": 0.85, "edgecolor": "none", "handlelength": 1.2}
            ax.legend(lines, names, loc="upper right", **look)
        ax.set_ylim(0, (1.1 + 0.13 * len(self._colours)) * ax.get_ylim()[1])


def _kinds(tried: pd.DataFrame) -> list[tuple[str, str, pd.Series]]:
    """Each kind of trial, with its marker and its rows."""
    failed, scored, early = tried["status"].isin(FAILED), tried["estimate"].notna(), tried["early"]
    return [
        ("complete", "o", tried["complete"] & ~early),
        ("partial, corrected", "^", scored & ~tried["complete"] & ~early),
        ("stopped early, estimated", "1", scored & early),
        ("failed", "x", failed),
        ("no result", "|", ~scored & ~failed),
    ]


def _ticks(scale: Dimension, letters: int, most: int = _MOST_LABELLED) -> tuple[list[float], list[str]]:
    ticks = scale.ticks[:: -(-len(scale.ticks) // most)]
    return [place for place, _ in ticks], [_tick(text, letters, len(ticks)) for _, text in ticks]


def _tick(text: str, letters: int, among: int) -> str:
    """Among few, a long name has room for more lines, and need not be cut."""
    lines = wrapped(text, letters).split("\n") if len(text) > letters and among <= _MOST_WRAPPED else []
    return (
        "\n".join(literal(line, letters + 3) for line in lines)
        if 1 < len(lines) <= 3
        else literal(text, letters)
    )


def _needs_slant(scale: Dimension) -> bool:
    texts = _ticks(scale, 16)[1]
    return len(texts) * max(map(len, "\n".join(texts).split("\n"))) > 30


def _set_scale(ax: Axes, scale: Dimension) -> None:
    style: Style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if _needs_slant(scale) else {}
    crowded = len(scale.ticks) > _MOST_LABELLED and not scale.numbers_end
    if crowded:
        style = {"rotation": 90, "fontsize": np.clip(120 / len(scale.ticks), 4, 7)}
    ax.set_xticks(*_ticks(scale, 16, _MOST_UPRIGHT if crowded else _MOST_LABELLED), **style)
    ax.set_xlim(scale.limits)
