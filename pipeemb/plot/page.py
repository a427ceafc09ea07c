"""The layout of a comparison. All lengths are in inches, and sizes of text in points."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from pipeemb.plot.basemap import KEY_STYLE, fitted, key_columns, view_of
from pipeemb.plot.canvas import INK, literal, new_figure
from pipeemb.plot.traces import Panel

PAGE_WIDTH, PAGE_HEIGHT = 7.5, 9.0  # the most that a paper has room for
_ROUND_THE_MAPS = 1.7  # about what the title, the key and the small print take in print
_SMALLEST_CELL, _ROOMY_CELL = 1.4, 3.0
_BAR_WIDTH = 2.9


class Sizes(NamedTuple):
    title: float
    subtitle: float
    heading: float
    summary: float
    small_print: float
    charts: float  # the curves, the key and the colour bar, as a share of their usual size
    margin: float


_SCREEN = Sizes(13, 8.5, 10.5, 7.5, 6.5, 1.0, 0.14)
_PRINT = Sizes(9, 6.5, 7.5, 6.2, 5.5, 0.82, 0.06)


class Page:
    """Lays the figure out from the top down. Matplotlib's own layouts would draw every panel twice."""

    def __init__(self, panels: list[Panel], curves: int, width: float | None) -> None:
        self._panels, self._curves = panels, curves
        self.printed = width is not None and width <= PAGE_WIDTH
        self.sizes = _PRINT if self.printed else _SCREEN
        self.top = self._margin = self.sizes.margin
        cells = len(panels) + curves
        columns = cells if cells <= 3 else math.ceil(math.sqrt(cells))
        cell = 5.6 if cells == 2 else 3.6 if cells > 12 else 4.9
        self.width = width or columns * cell + 2 * self._margin
        self._room = self.width - 2 * self._margin
        self._divide(min(columns, max(1, int(self.width // 3.3))))
        while self.printed and self._overflows() and self._room / (self._columns + 1) >= _SMALLEST_CELL:
            self._divide(self._columns + 1)
        self._figure = new_figure((self.width, 1), layout="none")
        self._boxes: list[tuple[Axes, tuple[float, float, float, float]]] = []
        self._texts: list[tuple[Artist, float]] = []

    def _divide(self, columns: int) -> None:
        self._columns, self.cell = columns, self._room / columns
        self._map_width = self.cell - 0.7 * self._margin
        left, right, bottom, top = view_of(self._panels[0].land)
        self._map_height = self._map_width * float(np.clip((top - bottom) / (right - left), 0.55, 1.05))
        self._summaries = [
            fitted(panel.brief if self.cell < _ROOMY_CELL else panel.summary, self.cell, self.sizes.summary)
            for panel in self._panels
        ]
        lines = max(summary.count("\n") + 1 for summary in self._summaries)
        self._heading = (1.7 * self.sizes.heading + 1.25 * self.sizes.summary * lines) / 72
        self._row = self._heading + self._map_height + self._margin

    def _curve_cells(self) -> list[tuple[float, int, int, float]]:
        """For each chart, its depth below the first map, its column, how many it spans, and its height."""
        cells, own_row = [], 1.7 if self.printed else 2.6
        row, column = divmod(len(self._panels), self._columns)
        depth = row * self._row
        for number in range(self._curves):
            if column and (self._columns - column) * self.cell < 2.2:
                depth, column = depth + self._row, 0
            alone = column == 0 and (self.printed or self._columns == 1)
            span = self._columns - column if self.printed or number == self._curves - 1 else 1
            cells.append((depth, column, span, own_row if alone else self._row))
            if (column := column + span) == self._columns:
                depth, column = depth + cells[-1][-1], 0
        return cells

    def _overflows(self) -> bool:
        depth, *_, height = self._curve_cells()[-1]
        return depth + height + _ROUND_THE_MAPS > PAGE_HEIGHT

    def write(self, text: str, size: float, **style: object) -> None:
        lines = fitted(text, self.width - 2 * _SCREEN.margin, size)
        self._text(self._margin, self.top, lines, size, **style)
        self.top += (lines.count("\n") + 1) * size * 1.25 / 72

    def map_axes(self) -> list[Axes]:
        axes, size = [], self.sizes.heading
        for number, (panel, summary) in enumerate(zip(self._panels, self._summaries, strict=True)):
            row, column = divmod(number, self._columns)
            left, top = self._margin + column * self.cell, self.top + row * self._row
            self._text(left, top, literal(panel.title, int(self.cell * 105 / size)), size, fontweight="bold")
            self._text(left, top + 1.37 * size / 72, summary, self.sizes.summary)
            axes.append(self._axes(left, top + self._heading, self._map_width, self._map_height))
            axes[-1].set_label(panel.title)
        return axes

    def curve_axes(self) -> list[Axes]:
        """The cells after the maps. The last takes what is left of its row."""
        axes, share = [], self.sizes.charts
        for depth, column, span, height in self._curve_cells():
            left, top = self._margin + column * self.cell + 0.78 * share, self.top + depth + 0.24 * share
            width = (span if self.printed else min(span, 2)) * self.cell
            axes.append(self._axes(left, top, width - 0.85 * share, height - 0.78 * share))
        self.top += depth + height
        return axes

    def key_and_bar(self, key: list[Artist]) -> Axes:
        """Draw the key, and return room for the colour bar: beside it, or above it on a narrow page."""
        share = self.sizes.charts
        side_by_side, bar_height = self._room > 2.6 * _BAR_WIDTH * share**2, 0.55 * share
        bar_width = _BAR_WIDTH * share if side_by_side else min(self._room, 1.2 * _BAR_WIDTH)
        bar = self._axes(self._margin + 0.12, self.top + 0.04, bar_width - 0.3, 0.11 * share**2)
        left = self._margin + (bar_width + 0.2) * side_by_side
        self.top += 0 if side_by_side else bar_height
        room = self.width - self._margin - left
        columns = key_columns(key, room / share)
        height = max((math.ceil(len(key) / columns) * 0.16 + 0.1) * share, bar_height * side_by_side)
        holder = self._axes(left, self.top, room, height)
        holder.set_axis_off()
        style = KEY_STYLE | {"fontsize": KEY_STYLE["fontsize"] * share, "markerscale": share}
        holder.legend(handles=key, loc="upper left", ncols=columns, **style)
        self.top += height + 0.04
        return bar

    def finished(self, charts: list[Axes]) -> Figure:
        height = self.top + self._margin
        self._figure.set_size_inches(self.width, height)
        for ax, (left, top, width, tall) in self._boxes:
            ax.set_position((left / self.width, 1 - (top + tall) / height, width / self.width, tall / height))
        for text, top in self._texts:
            text.set(y=1 - top / height)
        for ax in charts * self.printed:
            self._shrink_text(ax)
            _move_legend_aside(ax)
        return self._figure

    def _shrink_text(self, ax: Axes) -> None:
        for text in ax.findobj(Text):
            text.set_fontsize(min(float(text.get_fontsize()) * self.sizes.charts, self.sizes.heading))
        ax.tick_params(labelsize=self.sizes.summary)

    def _axes(self, left: float, top: float, width: float, height: float) -> Axes:
        ax = self._figure.add_axes((0, 0, 1, 1))
        self._boxes.append((ax, (left, top, width, height)))
        return ax

    def _text(self, left: float, top: float, text: str, size: float, **style: object) -> None:
        drawn = self._figure.text(left / self.width, 0, text, fontsize=size, va="top", color=INK)
        drawn.set(**style)
        self._texts.append((drawn, top))


def _move_legend_aside(ax: Axes) -> None:
    """A low chart has no free corner, so its legend takes some of its width."""
    legend = ax.get_legend()
    if legend is None or ax.bbox.width < 1.8 * ax.bbox.height:
        return
    legend.set_loc("upper left")
    legend.set_bbox_to_anchor((1, 1.12))
    share = legend.get_window_extent().width / ax.bbox.width
    ax.set_position(ax.get_position().shrunk(max(0.3, 0.99 - share), 1))
