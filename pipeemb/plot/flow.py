"""A figure that is laid out from the top down. All lengths are in inches, and sizes of text in points."""

import math
import re
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from pipeemb.errors import PipeembError
from pipeemb.plot.basemap import KEY_STYLE, fitted, key_columns
from pipeemb.plot.canvas import INK, new_figure
from pipeemb.plot.curves import clear_legend
from pipeemb.progress import note

PAGE_WIDTH, PAGE_HEIGHT = 7.5, 9.0  # the most that a paper has room for
_NARROWEST, _WIDEST = 3.0, 40.0
_BAR_WIDTH = 3.3
_LONGEST_WORD = 22  # letters of a label that are not broken


class Sizes(NamedTuple):
    title: float
    subtitle: float
    heading: float
    summary: float
    small_print: float
    charts: float  # the charts, the key and the colour bars, as a share of their usual size
    margin: float


_SCREEN = Sizes(14, 10, 11, 8.2, 7, 1.0, 0.14)
_PRINT = Sizes(8.5, 6.8, 7.5, 6.2, 5.3, 0.8, 0.06)


class Cell(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def sizes_for(width: float | None) -> Sizes:
    """For print if the user asks for a width that fits a page, and otherwise for a screen."""
    if width is not None and not _NARROWEST <= width <= _WIDEST:
        raise PipeembError(f"The width must be from {_NARROWEST:g} to {_WIDEST:g} inches, not {width:g}.")
    return _PRINT if width is not None and width <= PAGE_WIDTH else _SCREEN


class Flow:
    """`top` is how far down it has been filled. Matplotlib's own layouts would draw every panel twice."""

    def __init__(self, width: float, sizes: Sizes) -> None:
        self.width, self.sizes, self.printed = width, sizes, sizes is _PRINT
        self.top = self.margin = sizes.margin
        self.room = width - 2 * self.margin
        self._figure = new_figure((width, 1), layout="none")
        self._boxes: list[tuple[Axes, Cell]] = []
        self._texts: list[tuple[Artist, float]] = []

    def write(self, text: str, size: float, **style: object) -> None:
        lines = fitted(text, self.width - 2 * self.margin, size, "fontweight" in style)
        self.text(self.margin, self.top, lines, size, **style)
        self.top += (lines.count("\n") + 1) * size * 1.27 / 72

    def key_and_bars(self, key: list[Artist], bars: int) -> list[Axes]:
        """Draw the key, and return room for the colour bars: beside it, or above it on a narrow page."""
        share = self.sizes.charts
        bar_width, bar_height = (
            min(_BAR_WIDTH * share, self.room / max(bars, 1)),
            0.55 * share**1.5 if bars else 0,
        )
        axes = [
            self.axes(
                Cell(
                    self.margin + place * bar_width + 0.1,
                    self.top + 0.04,
                    bar_width - 0.45 * share,
                    0.11 * share**2,
                )
            )
            for place in range(bars)
        ]
        side_by_side = self.room - bars * bar_width > 4 * share
        left = self.margin + (bars * bar_width + 0.1 if bars and side_by_side else 0)
        self.top += 0 if side_by_side else bar_height
        room = self.width - self.margin - left
        columns = key_columns(key, room / share)
        height = max((math.ceil(len(key) / columns) * 0.16 + 0.1) * share, bar_height * side_by_side)
        holder = self.axes(Cell(left, self.top, room, height))
        holder.set_axis_off()
        style = KEY_STYLE | {"fontsize": KEY_STYLE["fontsize"] * share, "markerscale": share}
        holder.legend(handles=key, loc="upper left", ncols=columns, **style)
        self.top += height + 0.04
        return axes

    def finished(self, charts: list[Axes]) -> Figure:
        height = self.top + self.margin
        self._figure.set_size_inches(self.width, height)
        for ax, (left, top, width, tall) in self._boxes:
            ax.set_position((left / self.width, 1 - (top + tall) / height, width / self.width, tall / height))
        for text, top in self._texts:
            text.set(y=1 - top / height)
        for ax in charts:
            if self.printed:
                self._shrink_text(ax)
            if self.printed and ax.bbox.width >= 1.8 * ax.bbox.height:
                _move_legend_aside(ax)
            else:
                clear_legend(ax)
        if self.printed and height > PAGE_HEIGHT:
            note(
                f"The figure is {height:.1f} inches tall, which overflows most pages. "
                f"Choose fewer runs{' or a greater width' if self.width < PAGE_WIDTH - 1 else ''}."
            )
        return self._figure

    def _shrink_text(self, ax: Axes) -> None:
        for text in ax.findobj(Text):
            text.set_fontsize(min(float(text.get_fontsize()) * self.sizes.charts, self.sizes.heading))
        for line in [*ax.lines, *(legend.get_lines() if (legend := ax.get_legend()) else [])]:
            line.set(lw=0.75 * line.get_linewidth(), ms=0.7 * line.get_markersize())
        ax.tick_params(labelsize=self.sizes.summary, pad=1.5)
        ax.xaxis.labelpad = ax.yaxis.labelpad = 1.5
        for label in (ax.xaxis.label, ax.yaxis.label):  # which may reach a little past the ends of their axis
            inches = (ax.bbox.width if label is ax.xaxis.label else ax.bbox.height) / self._figure.dpi
            size = min(float(label.get_fontsize()), self.sizes.summary)
            words = label.get_text().replace(r"\$", "$")
            word = min(max(map(len, re.split("[ \n]", words))) + 1, _LONGEST_WORD) * 0.55 * size / 72
            label.set(fontsize=size, text=fitted(words, max(inches + 0.2, word), size))

    def axes(self, cell: Cell) -> Axes:
        ax = self._figure.add_axes((0, 0, 1, 1))
        self._boxes.append((ax, cell))
        return ax

    def text(self, left: float, top: float, text: str, size: float, **style: object) -> Text:
        drawn = self._figure.text(left / self.width, 0, text, fontsize=size, va="top", color=INK)
        drawn.set(**style)
        self._texts.append((drawn, top))
        return drawn


def _move_legend_aside(ax: Axes) -> None:
    """A low chart has no free corner, so its legend takes some of its width."""
    if (legend := ax.get_legend()) is None:
        return
    legend.set_loc("upper left")
    legend.set_bbox_to_anchor((1, 1.12))
    share = legend.get_window_extent().width / ax.bbox.width
    ax.set_position(ax.get_position().shrunk(max(0.3, 0.99 - share), 1))
