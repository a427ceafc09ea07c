"""The layout of a comparison. All lengths are in inches, and sizes of text in points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation, Text

from pipeemb.plot.basemap import KEY_STYLE, fitted, key_columns
from pipeemb.plot.canvas import FAINT_INK, INK, Style, literal, new_figure
from pipeemb.plot.curves import clear_legend

PAGE_WIDTH, PAGE_HEIGHT = 7.5, 9.0  # the most that a paper has room for
_SMALLEST_CELL, _ROOMY_CELL = 1.05, 2.6
_SIDE_WIDTH, _BAR_WIDTH = 3.5, 3.3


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


class Heading(NamedTuple):
    title: str
    gloss: str  # follows the title where there is room
    summary: str
    brief: str  # in place of the summary, above a small map


class Cell(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Contents:
    headings: list[Heading]  # one for each map
    shape: float  # a map's height over its width
    size: float  # a map's width on a screen, as a share of the usual one
    charts: list[float]  # the height that each would like
    has_legend_map: bool  # the first map names the ground for the others, so it would like to be large


class Page:
    """Lays the figure out from the top down. Matplotlib's own layouts would draw every panel twice."""

    def __init__(self, contents: Contents, width: float | None) -> None:
        self._contents, maps = contents, len(contents.headings)
        self.printed = width is not None and width <= PAGE_WIDTH
        self.sizes = _PRINT if self.printed else _SCREEN
        self.top = self._margin = self.sizes.margin
        columns = math.ceil(math.sqrt(maps))
        side = _SIDE_WIDTH * (maps % columns == 0 and not self.printed)
        cell = contents.size * (6.2 if maps == 1 else 3.6 if maps > 12 else 4.5)
        self.width = width or columns * cell + side + 2 * self._margin
        self._room = self.width - 2 * self._margin
        self._columns = min(columns, max(1, int((self._room - side) // 3.2)))
        self._side = side * (maps % self._columns == 0)
        self._figure = new_figure((self.width, 1), layout="none")
        self._boxes: list[tuple[Axes, Cell]] = []
        self._texts: list[tuple[Artist, float]] = []

    def write(self, text: str, size: float, **style: object) -> None:
        lines = fitted(text, self.width - 2 * self._margin, size, "fontweight" in style)
        self._text(self._margin, self.top, lines, size, **style)
        self.top += (lines.count("\n") + 1) * size * 1.27 / 72

    def panels(self, below: float) -> tuple[list[tuple[Axes, float]], list[Axes]]:
        """Each map's axes with its width, and the charts'. `below` is about the height of what follows."""
        for maps, charts in self._arrangements():
            bottom = max(cell.top + cell.height for cell in [*maps, *charts])
            if not self.printed or bottom + below <= PAGE_HEIGHT:
                break
        self.top, share = bottom, self.sizes.charts
        return list(map(self._map_axes, self._contents.headings, maps)), [
            self._axes(
                Cell(
                    left + 0.85 * share, top + 0.26 * share, width - 0.92 * share, height - 0.78 * share**1.7
                )
            )
            for left, top, width, height in charts
        ]

    def _arrangements(self) -> Iterator[tuple[list[Cell], list[Cell]]]:
        """From the roomiest to the tightest."""
        most = max(self._columns, min(len(self._contents.headings), int(self._room // _SMALLEST_CELL)))
        for columns, large_first in product(
            range(self._columns, most + 1), (self._contents.has_legend_map, False)
        ):
            maps, free = self._maps(columns, large_first)
            bottom, wanted = maps[-1].top + maps[-1].height, [*self._contents.charts]
            if self._side:
                height = min(bottom - self.top, 3.4 * sum(wanted))
                free = [Cell(self.width - self._margin - self._side, self.top, self._side, height)]
            roomy = [
                cell for cell in free if cell.width >= 2.4 and cell.width * cell.height >= 2.4 * sum(wanted)
            ]
            if roomy:
                yield maps, _shared(roomy[0], wanted)
                continue
            last = [cell for cell in free if cell.width >= 1.5][: len(wanted) > 1]
            wanted = [height * self.sizes.charts for height in wanted[: len(wanted) - len(last)]]
            height = max(wanted) if self._room >= 2.6 * len(wanted) else sum(wanted)
            yield maps, _shared(Cell(self._margin, bottom, self._room, height), wanted) + last

    def _maps(self, columns: int, large_first: bool) -> tuple[list[Cell], list[Cell]]:
        """The maps' cells, and what is left of their rows."""
        width, top, count = (self._room - self._side) / columns, self.top, len(self._contents.headings)
        rows = [(width, min(columns, count - start)) for start in range(0, count, columns)]
        if large_first and width < _ROOMY_CELL:
            others = [(width, min(columns, count - start)) for start in range(1, count, columns)]
            rows = [(min(self._room, 3.4), 1), *others]
        cells, free = [], []
        for width, number in rows:
            height = (
                self._heading_height(width) + self._map_width(width) * self._contents.shape + self._margin
            )
            cells += [Cell(self._margin + column * width, top, width, height) for column in range(number)]
            free.append(Cell(self._margin + number * width, top, self._room - number * width, height))
            top += height
        return cells, free

    def _summary(self, heading: Heading, width: float) -> str:
        """Above a small map the brief form, or only its last clause."""
        size, roomy = (
            self.sizes.summary,
            width >= _ROOMY_CELL and not (self.width < 5 and self._contents.has_legend_map),
        )
        text = fitted(heading.summary if roomy else heading.brief, width, size)
        return text if roomy or "\n" not in text else fitted(heading.brief.rpartition(", ")[2], width, size)

    def _heading_height(self, width: float) -> float:
        lines = max(self._summary(heading, width).count("\n") + 1 for heading in self._contents.headings)
        return (1.7 * self.sizes.heading + 1.25 * self.sizes.summary * lines) / 72

    def _map_width(self, width: float) -> float:
        return width - self._margin * (width < self._room)

    def _map_axes(self, heading: Heading, cell: Cell) -> tuple[Axes, float]:
        size, width = self.sizes.heading, self._map_width(cell.width)
        size *= max(0.75, min(1, width * 72 / (0.66 * size * len(heading.title) + 1)))
        title = self._text(
            cell.left, cell.top, literal(heading.title, int(width * 112 / size)), size, fontweight="bold"
        )
        if (
            heading.gloss
            and 0.66 * size * len(heading.title) + 0.55 * self.sizes.summary * len(heading.gloss) < 69 * width
        ):
            place: Style = {
                "xycoords": title,
                "textcoords": "offset points",
                "va": "bottom",
                "color": FAINT_INK,
            }
            self._figure.add_artist(
                Annotation(heading.gloss, (1, 0), (4, 0.3), fontsize=self.sizes.summary, **place)
            )
        self._text(
            cell.left,
            cell.top + 1.37 * self.sizes.heading / 72,
            self._summary(heading, cell.width),
            self.sizes.summary,
        )
        ax = self._axes(
            Cell(cell.left, cell.top + self._heading_height(cell.width), width, width * self._contents.shape)
        )
        ax.set_label(heading.title)
        return ax, width

    def key_and_bars(self, key: list[Artist], bars: int) -> list[Axes]:
        """Draw the key, and return room for the colour bars: beside it, or above it on a narrow page."""
        share = self.sizes.charts
        bar_width, bar_height = min(_BAR_WIDTH * share, self._room / bars), 0.55 * share**1.5
        axes = [
            self._axes(
                Cell(
                    self._margin + place * bar_width + 0.1,
                    self.top + 0.04,
                    bar_width - 0.45 * share,
                    0.11 * share**2,
                )
            )
            for place in range(bars)
        ]
        side_by_side = self._room - bars * bar_width > 4 * share
        left = self._margin + (bars * bar_width + 0.1) * side_by_side
        self.top += 0 if side_by_side else bar_height
        room = self.width - self._margin - left
        columns = key_columns(key, room / share)
        height = max((math.ceil(len(key) / columns) * 0.16 + 0.1) * share, bar_height * side_by_side)
        holder = self._axes(Cell(left, self.top, room, height))
        holder.set_axis_off()
        style = KEY_STYLE | {"fontsize": KEY_STYLE["fontsize"] * share, "markerscale": share}
        holder.legend(handles=key, loc="upper left", ncols=columns, **style)
        self.top += height + 0.04
        return axes

    def finished(self, charts: list[Axes]) -> Figure:
        height = self.top + self._margin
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
            label.set(fontsize=size, text=fitted(label.get_text().replace(r"\$", "$"), inches + 0.2, size))

    def _axes(self, cell: Cell) -> Axes:
        ax = self._figure.add_axes((0, 0, 1, 1))
        self._boxes.append((ax, cell))
        return ax

    def _text(self, left: float, top: float, text: str, size: float, **style: object) -> Text:
        drawn = self._figure.text(left / self.width, 0, text, fontsize=size, va="top", color=INK)
        drawn.set(**style)
        self._texts.append((drawn, top))
        return drawn


def _shared(cell: Cell, heights: list[float]) -> list[Cell]:
    """A cell divided among charts: side by side if it is wide, and otherwise one below the other."""
    count = len(heights)
    if cell.width >= 2.6 * count and cell.width > 1.8 * cell.height:
        return [
            cell._replace(left=cell.left + n * cell.width / count, width=cell.width / count)
            for n in range(count)
        ]
    shares = np.divide(heights, sum(heights)) * cell.height
    return [
        cell._replace(top=cell.top + end - own, height=own)
        for own, end in zip(shares, shares.cumsum(), strict=True)
    ]


def _move_legend_aside(ax: Axes) -> None:
    """A low chart has no free corner, so its legend takes some of its width."""
    if (legend := ax.get_legend()) is None:
        return
    legend.set_loc("upper left")
    legend.set_bbox_to_anchor((1, 1.12))
    share = legend.get_window_extent().width / ax.bbox.width
    ax.set_position(ax.get_position().shrunk(max(0.3, 0.99 - share), 1))
