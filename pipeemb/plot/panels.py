"""The main figure: a map per strategy with one colour scale and one key, and the curves beside them."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeemb.analysis.traces import Measure, Traces, by_strategy, place_trials
from pipeemb.atlas import Atlas
from pipeemb.errors import PipeembError
from pipeemb.plot.canvas import FAINT_INK, INK, literal, new_figure
from pipeemb.plot.curves import best_so_far
from pipeemb.plot.land import KEY_STYLE, fitted, key_columns, small_print, view_of
from pipeemb.plot.scale import LossScale
from pipeemb.plot.traces import Panel, draw_panel, require_runs, trace_key
from pipeemb.trials import Trials

MOST_PANELS = 64
# All lengths are in inches.
_MARGIN = 0.14
_NARROWEST, _WIDEST = 3.0, 40.0
_STACKED_CURVES = 2.6
_BAR = (2.9, 0.55)


@dataclass(frozen=True)
class Sheet:
    """A drawn comparison, with the parts that an animation redraws."""

    figure: Figure
    maps: list[tuple[Axes, Panel]]
    curves: list[Axes]
    scale: LossScale
    marks: list[Artist]


def comparison(
    atlas: Atlas,
    trials: Trials,
    title: str | None = None,
    *,
    width: float | None = None,
    traces: Traces | None = None,
) -> Figure:
    """A map per strategy, with its seeds together. `width` is in inches: 3.4 suits one column of a paper.

    `traces` saves placing the trials again, where the caller has `place_trials(atlas, trials)` already.
    """
    return draw_sheet(atlas, trials, title, width, traces).figure


def draw_sheet(
    atlas: Atlas, trials: Trials, title: str | None, width: float | None, traces: Traces | None = None
) -> Sheet:
    require_runs(trials)
    groups = by_strategy(trials)
    if len(groups) > MOST_PANELS:
        raise PipeembError(
            f"There are {len(groups)} panels to draw, and the limit is {MOST_PANELS}. Choose runs."
        )
    if width is not None and not _NARROWEST <= width <= _WIDEST:
        raise PipeembError(f"The width must be from {_NARROWEST:g} to {_WIDEST:g} inches, not {width:g}.")
    traces = traces or place_trials(atlas, trials)
    panels = [Panel.of(name, runs, atlas, traces) for name, runs in groups.items()]
    by_measure: dict[Measure, list[str]] = {}
    for run in trials.runs.values():
        by_measure.setdefault(Measure.of(run), []).append(run.name)

    page = _Page(panels, len(by_measure), width)
    page.write(title or _title(trials, len(panels)), 13 if page.width > 5 else 10.5, fontweight="bold")
    page.write(_subtitle(atlas, len(panels)), 8.5, color=FAINT_INK)
    page.top += 0.12
    scale, maps, marks = LossScale(trials, traces), [], []
    for panel, ax in zip(panels, page.map_axes(), strict=True):
        crowded = page.cell < 3.9 and len(panel.land.regions) > 12
        marks += draw_panel(ax, panel, scale, name_culled=not crowded)
        maps.append((ax, panel))
    chosen = [trials] if len(by_measure) == 1 else [trials.select(*names) for names in by_measure.values()]
    curves = [best_so_far(part, ax) for part, ax in zip(chosen, page.curve_axes(), strict=True)]
    scale.draw(page.key_and_bar(trace_key(panels)), "horizontal")
    page.write(small_print(atlas), 6.5, color=FAINT_INK)
    return Sheet(page.finished(), maps, curves, scale, marks)


def _title(trials: Trials, panels: int) -> str:
    runs = trials.runs.values()
    datasets = {run.info.get("dataset") for run in runs}
    strategies = all(run.info.get("strategy") for run in runs)
    subject = (
        "the search went"
        if panels == 1
        else "each strategy sent the search"
        if strategies
        else "each run went"
    )
    on = f" on {datasets.pop()}" if len(datasets) == 1 and None not in datasets else ""
    return f"Where {subject}{on}"


def _subtitle(atlas: Atlas, panels: int) -> str:
    maps = "A map" if panels == 1 else "Each panel is the same map"
    return f"{maps} of the search space {atlas.space.name}, on which each point is a pipeline."


class _Page:
    """Lays the figure out from the top down. Matplotlib's own layouts would draw every panel twice."""

    def __init__(self, panels: list[Panel], curves: int, width: float | None) -> None:
        self._panels, self._curves = panels, curves
        cells = len(panels) + curves
        self._columns = cells if cells <= 3 else math.ceil(math.sqrt(cells))
        if width is None:
            cell = 5.6 if cells == 2 else 3.6 if cells > 12 else 4.9
            width = self._columns * cell + 2 * _MARGIN
        self._columns = min(self._columns, max(1, int(width // 3.3)))
        self.width, self.cell = width, (width - 2 * _MARGIN) / self._columns
        self.top = _MARGIN
        self._figure = new_figure((width, 1), layout="none")
        self._boxes: list[tuple[Axes, tuple[float, float, float, float]]] = []
        self._texts: list[tuple[Artist, float]] = []
        left, right, bottom, top = view_of(panels[0].land)
        self._map_height = (self.cell - 0.1) * float(np.clip((top - bottom) / (right - left), 0.55, 1.05))
        self._summaries = [fitted(panel.summary, self.cell - 0.1, 7.5) for panel in panels]
        self._heading = 0.26 + 0.13 * max(summary.count("\n") + 1 for summary in self._summaries)
        self._row = self._heading + self._map_height + 0.12

    def write(self, text: str, size: float, **style: object) -> None:
        lines = fitted(text, self.width - 2 * _MARGIN, size)
        self._text(_MARGIN, self.top, lines, size, **style)
        self.top += (lines.count("\n") + 1) * size * 1.25 / 72

    def map_axes(self) -> list[Axes]:
        axes = []
        for number, (panel, summary) in enumerate(zip(self._panels, self._summaries, strict=True)):
            row, column = divmod(number, self._columns)
            left, top = _MARGIN + column * self.cell, self.top + row * self._row
            self._text(left, top, literal(panel.title, int(self.cell * 10)), 10.5, fontweight="bold")
            self._text(left, top + 0.2, summary, 7.5)
            axes.append(self._axes(left, top + self._heading, self.cell - 0.1, self._map_height))
            axes[-1].set_label(panel.title)
        return axes

    def curve_axes(self) -> list[Axes]:
        """The cells after the maps. The last takes what is left of its row."""
        axes, first = [], len(self._panels)
        height = self._row if self._columns > 1 else _STACKED_CURVES
        self.top += first // self._columns * self._row
        for number in range(self._curves):
            row, column = divmod(first % self._columns + number, self._columns)
            span = self._columns - column if number == self._curves - 1 else 1
            left, top = _MARGIN + column * self.cell + 0.78, self.top + row * height + 0.24
            axes.append(self._axes(left, top, min(span, 2) * self.cell - 0.85, height - 0.78))
        self.top += (row + 1) * height
        return axes

    def key_and_bar(self, key: list[Artist]) -> Axes:
        """Draw the key, and return room for the colour bar: beside it, or above it on a narrow page."""
        room, (bar_width, bar_height) = self.width - 2 * _MARGIN, _BAR
        side_by_side = room > 2.6 * bar_width
        bar = self._axes(_MARGIN + 0.12, self.top + 0.04, min(bar_width, room) - 0.3, 0.11)
        left = _MARGIN + (bar_width + 0.2) * side_by_side
        self.top += 0 if side_by_side else bar_height
        columns = key_columns(key, self.width - _MARGIN - left)
        height = max(math.ceil(len(key) / columns) * 0.16 + 0.1, bar_height * side_by_side)
        holder = self._axes(left, self.top, self.width - _MARGIN - left, height)
        holder.set_axis_off()
        holder.legend(handles=key, loc="upper left", ncols=columns, **KEY_STYLE)
        self.top += height + 0.04
        return bar

    def finished(self) -> Figure:
        height = self.top + _MARGIN
        self._figure.set_size_inches(self.width, height)
        for ax, (left, top, width, tall) in self._boxes:
            ax.set_position((left / self.width, 1 - (top + tall) / height, width / self.width, tall / height))
        for text, top in self._texts:
            text.set(y=1 - top / height)
        return self._figure

    def _axes(self, left: float, top: float, width: float, height: float) -> Axes:
        ax = self._figure.add_axes((0, 0, 1, 1))
        self._boxes.append((ax, (left, top, width, height)))
        return ax

    def _text(self, left: float, top: float, text: str, size: float, **style: object) -> None:
        drawn = self._figure.text(left / self.width, 0, text, fontsize=size, va="top", color=INK)
        drawn.set(**style)
        self._texts.append((drawn, top))
