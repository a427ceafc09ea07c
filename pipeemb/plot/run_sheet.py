"""What happened in a set of runs, on one sheet. Lengths are in inches."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.summary import Summary
from pipeemb.analysis.traces import plotted_range
from pipeemb.plot.benchmark_sheet import benchmark
from pipeemb.plot.canvas import FAINT_INK, INK, Style, colours, literal, new_figure, tidy
from pipeemb.plot.charts import REST, importance_bars, label, step_lengths
from pipeemb.plot.curves import best_so_far
from pipeemb.plot.evolution_sheet import evolution_sheet
from pipeemb.space.dimension import Dimension
from pipeemb.trials import FAILED

_WIDTH, _LEFT, _RIGHT = 12.0, 0.85, 0.25
_LINE, _LETTERS = 0.175, 178  # the height of a line of text, and how many letters it holds
_PLOT, _HEADING = 1.75, 0.42
_MOST_COLOURS, _MOST_EFFECTS, _MOST_LABELLED = 8, 8, 12
_MOST_UPRIGHT = 30  # labels of a long list, which stand on end
_MOST_DOTS = 4_000  # in one plot; more would only cover one another


def summary(told: Summary | Benchmark) -> Figure:
    """The summary's lines; the score against each main parameter, above where the trials went; and totals."""
    if isinstance(told, Benchmark):
        return benchmark(told)
    if told.evolutions:
        return evolution_sheet(told, next(iter(told.evolutions.values())))
    sheet = _Sheet(told)
    names, top = told.shown, sheet.text_height
    if names:
        sheet.heading(top, "Score against each main parameter")
        sheet.heading(top + _HEADING + _PLOT, "Where the trials went, from first to last")
        sheet.key(top)
        width = min(3.2, (_WIDTH - _LEFT - _RIGHT + 0.16) / len(names))
        for column, name in enumerate(names):
            left = _LEFT + column * width
            above = sheet.axes(left, top + _HEADING - 0.12, width - 0.16)
            below = sheet.axes(left, top + 2 * _HEADING + _PLOT - 0.12, width - 0.16)
            sheet.scores(above, name)
            sheet.visits(below, name)
            for ax in (above, below) if column else ():
                ax.set_ylabel("")
                ax.tick_params(labelleft=False)
        top += sheet.parameters_height
    top += 0.3
    sheet.effects(sheet.axes(1.75, top, 1.55))
    if not sheet.pair(sheet.axes(4.1, top, 1.9)):
        sheet.figure.axes[-1].remove()
    curve = best_so_far(told.trials, sheet.axes(6.85, top, 1.95))
    curve.set_title("Best so far", loc="left", fontsize=9.5, fontweight="bold", color=INK)
    sheet.steps(sheet.axes(9.5, top, _WIDTH - 9.5 - _RIGHT))
    return sheet.figure


class _Sheet:
    def __init__(self, told: Summary) -> None:
        self._told, tried = told, told.tried
        strategies = told.journeys.strategies["strategy"].tolist()
        named = strategies if len(strategies) <= _MOST_COLOURS else []
        self._colours = dict(zip(named, colours(len(named)), strict=True))
        # Mixed, so that no run lies wholly on top of another.
        self._rows = np.random.default_rng(0).permutation(len(tried))[:_MOST_DOTS]
        self._range = plotted_range(tried["estimate"])
        lines = [
            part for line in told.lines() for part in textwrap.wrap(line, _LETTERS, subsequent_indent="    ")
        ]
        self.text_height = 0.62 + _LINE * len(lines)
        crowded = any(map(_needs_slant, (told.scales[name] for name in told.shown)))
        self.parameters_height = (2 * (_HEADING + _PLOT) + 0.45 + 0.6 * crowded) * bool(told.shown)
        self._height = self.text_height + self.parameters_height + _PLOT + 1.2
        self.figure = new_figure((_WIDTH, self._height), layout="none")
        runs = list(told.trials.runs)
        subject = " and ".join(runs) if len(runs) < 3 else f"{len(runs)} runs"
        self._write(0.14, f"What happened in {literal(subject, 90)}", fontsize=13, fontweight="bold")
        for number, line in enumerate(lines):
            self._write(0.48 + number * _LINE, literal(line), fontsize=8.3)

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
        marks = [(literal(name, 20), "o", colour) for name, colour in self._colours.items()]
        marks.append(("best of its run", "*", INK))
        marks += [(name, marker, INK) for name, marker, rows in _kinds(tried)[1:] if rows.any()]
        handles: list[Line2D | Patch] = [
            Line2D([], [], ls="", marker=marker, ms=8 if marker == "*" else 4, color=colour)
            for _, marker, colour in marks
        ]
        labels = [name for name, *_ in marks]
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

    def scores(self, ax: Axes, name: str) -> None:
        """Trials with no score, or one past the plotted range, lie in a row of their own."""
        (best, worst), measure, losses = self._range, self._told.measure, self._told.tried["estimate"]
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
        ax.tick_params(labelbottom=False)

    def visits(self, ax: Axes, name: str) -> None:
        order = self._told.tried["order"].to_numpy()
        self._trials(ax, name, order)
        for story in self._told.stories:
            for stretch, since in story.given_up:
                for low, high in stretch.spans if stretch.parameter == name else ():
                    colour = self._colours.get(story.strategy, REST)
                    times = story.trials - since + 0.5, story.trials + 0.5
                    ax.fill_between((low, high), *times, color=colour, alpha=0.15, lw=0, zorder=0.8)
        ax.set_ylim(1.04 * order.max() + 0.5, 0.5 - 0.04 * order.max())
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set_ylabel("trials so far", fontsize=8)
        ax.set_xlabel(literal(name, 30), fontsize=8.5, color=INK)

    def _trials(self, ax: Axes, name: str, heights: np.ndarray) -> None:
        tried, places, rows = self._told.tried, self._spread(name), self._rows
        colour = tried["strategy"].map(self._colours).fillna(REST).to_numpy()
        size = float(np.clip(2500 / len(rows), 1.5, 11))
        for _, marker, of_kind in _kinds(tried):
            if len(own := rows[of_kind.to_numpy()[rows] & np.isfinite(places[rows])]):
                width = 0.6 * (marker in "x|")
                ax.scatter(
                    places[own], heights[own], size, list(colour[own]), marker=marker, lw=width, alpha=0.75
                )
        for story in self._told.stories[:_MOST_COLOURS]:
            own = ((tried["run"] == story.run) & (tried["order"] == story.best_at)).to_numpy()
            face = self._colours.get(story.strategy, REST)
            ax.scatter(places[own], heights[own], 120, face, marker="*", edgecolors=INK, lw=0.6, zorder=3)
        _set_scale(ax, self._told.scales[name])

    def _spread(self, name: str) -> np.ndarray:
        """Trials that share a listed value are spread out, so that their number shows."""
        scale, places = self._told.scales[name], self._told.places[name]
        shifts = np.random.default_rng(list(name.encode(errors="replace"))).uniform(-1, 1, len(places))
        return places + np.isin(places, scale.places) * shifts * 0.3 * scale.gap

    def effects(self, ax: Axes) -> None:
        effects = self._told.matters.effects.head(_MOST_EFFECTS)
        names = [
            f"{literal(name, 26)}\nwith {literal(other, 21)}" if other else literal(name, 26)
            for name, other in effects[["parameter", "other"]].to_numpy()
        ]
        importance_bars(ax, names, effects["share"])

    def pair(self, ax: Axes) -> bool:
        """The strongest pair, or else the two strongest parameters that are ever active together."""
        told, places = self._told, self._told.places
        effects, shown = told.matters.effects, told.shown
        pairs = [*zip(effects["parameter"], effects["other"], strict=True)]
        pairs += [(first, second) for at, second in enumerate(shown) for first in shown[:at]]
        ranks = told.tried["estimate"].rank(pct=True).to_numpy()
        for first, second in pairs:
            if {first, second} <= places.keys() and np.isfinite(places[first] + places[second] + ranks).any():
                rows = self._rows[np.argsort(-ranks[self._rows])]
                size = float(np.clip(3500 / len(rows), 2, 16))
                x, y = self._spread(first)[rows], self._spread(second)[rows]
                ax.scatter(x, y, size, ranks[rows], cmap="viridis", lw=0, vmin=0, vmax=1)
                _set_scale(ax, told.scales[first])
                ax.set_ylim(told.scales[second].limits)
                ax.set_yticks(*_ticks(told.scales[second], 8))
                label(ax, "Together (dark is good)", literal(first, 30), literal(second, 30))
                return True
        return False

    def steps(self, ax: Axes) -> None:
        travelled = self._told.journeys
        coverage = travelled.strategies.set_index("strategy")["coverage"]
        lines = step_lengths(ax, travelled.steps, list(coverage.index), self._colours)
        names = [f"{literal(strategy, 18)} covers {share:.0%}" for strategy, share in coverage.items()]
        if self._colours:
            look: Style = {"fontsize": 7, "framealpha": 0.85, "edgecolor": "none", "handlelength": 1.2}
            ax.legend(lines, names, loc="upper right", **look)
        ax.set_ylim(0, (1.1 + 0.13 * len(self._colours)) * ax.get_ylim()[1])


def _kinds(tried: pd.DataFrame) -> list[tuple[str, str, pd.Series]]:
    """Each kind of trial, with its marker and its rows."""
    failed, scored = tried["status"].isin(FAILED), tried["loss"].notna()
    return [
        ("complete", "o", tried["complete"]),
        ("partial, corrected", "^", scored & ~tried["complete"]),
        ("failed", "x", failed),
        ("no result", "|", ~scored & ~failed),
    ]


def _ticks(scale: Dimension, letters: int, most: int = _MOST_LABELLED) -> tuple[list[float], list[str]]:
    ticks = scale.ticks[:: -(-len(scale.ticks) // most)]
    return [place for place, _ in ticks], [literal(text, letters) for _, text in ticks]


def _needs_slant(scale: Dimension) -> bool:
    texts = _ticks(scale, 16)[1]
    return len(texts) * max(map(len, texts), default=0) > 30


def _set_scale(ax: Axes, scale: Dimension) -> None:
    style: Style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if _needs_slant(scale) else {}
    crowded = len(scale.ticks) > _MOST_LABELLED and not scale.numbers_end
    if crowded:
        style = {"rotation": 90, "fontsize": np.clip(120 / len(scale.ticks), 4, 7)}
    ax.set_xticks(*_ticks(scale, 16, _MOST_UPRIGHT if crowded else _MOST_LABELLED), **style)
    ax.set_xlim(scale.limits)
