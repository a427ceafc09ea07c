"""The layout of a comparison. All lengths are in inches, and sizes of text in points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Annotation

from pipeemb.plot.basemap import fitted
from pipeemb.plot.canvas import FAINT_INK, Style, literal
from pipeemb.plot.flow import PAGE_HEIGHT, PAGE_WIDTH, Cell, Flow, sizes_for

_SMALLEST_CELL, _ROOMY_CELL = 1.05, 2.6
_SIDE_WIDTH = 3.5


class Heading(NamedTuple):
    title: str
    gloss: str  # follows the title where there is room
    summary: str
    brief: str  # in place of the summary, above a small map


@dataclass(frozen=True)
class Contents:
    headings: list[Heading]  # one for each map
    shape: float  # a map's height over its width
    size: float  # a map's width on a screen, as a share of the usual one
    charts: list[float]  # the height that each would like
    has_legend_map: bool  # the first map names the ground for the others, so it would like to be large


class Page(Flow):
    def __init__(self, contents: Contents, width: float | None) -> None:
        self._contents, maps = contents, len(contents.headings)
        sizes, columns = sizes_for(width), math.ceil(math.sqrt(maps))
        side = _SIDE_WIDTH if maps % columns == 0 and (width is None or width > PAGE_WIDTH) else 0
        cell = contents.size * (6.2 if maps == 1 else 3.6 if maps > 12 else 4.5)
        super().__init__(width or columns * cell + side + 2 * sizes.margin, sizes)
        self._columns = min(columns, max(1, int((self.room - side) // 3.2)))
        self._side = side * (maps % self._columns == 0)

    def panels(self, below: float) -> tuple[list[tuple[Axes, float]], list[Axes]]:
        """Each map's axes with its width, and the charts'. `below` is about the height of what follows."""
        for maps, charts in self._arrangements():
            bottom = max(cell.top + cell.height for cell in [*maps, *charts])
            if not self.printed or bottom + below <= PAGE_HEIGHT:
                break
        self.top, share = bottom, self.sizes.charts
        return list(map(self._map_axes, self._contents.headings, maps)), [
            self.axes(
                Cell(
                    left + 0.85 * share, top + 0.26 * share, width - 0.92 * share, height - 0.78 * share**1.7
                )
            )
            for left, top, width, height in charts
        ]

    def _arrangements(self) -> Iterator[tuple[list[Cell], list[Cell]]]:
        """From the roomiest to the tightest."""
        most = max(self._columns, min(len(self._contents.headings), int(self.room // _SMALLEST_CELL)))
        for columns, large_first in product(
            range(self._columns, most + 1), (self._contents.has_legend_map, False)
        ):
            maps, free = self._maps(columns, large_first)
            bottom, wanted = maps[-1].top + maps[-1].height, [*self._contents.charts]
            if self._side:
                height = min(bottom - self.top, 3.4 * sum(wanted))
                free = [Cell(self.width - self.margin - self._side, self.top, self._side, height)]
            roomy = [
                cell for cell in free if cell.width >= 2.4 and cell.width * cell.height >= 2.4 * sum(wanted)
            ]
            if roomy:
                yield maps, _shared(roomy[0], wanted)
                continue
            last = [cell for cell in free if cell.width >= 1.5][: len(wanted) > 1]
            wanted = [height * self.sizes.charts for height in wanted[: len(wanted) - len(last)]]
            height = max(wanted) if self.room >= 2.6 * len(wanted) else sum(wanted)
            yield maps, _shared(Cell(self.margin, bottom, self.room, height), wanted) + last

    def _maps(self, columns: int, large_first: bool) -> tuple[list[Cell], list[Cell]]:
        """The maps' cells, and what is left of their rows."""
        width, top, count = (self.room - self._side) / columns, self.top, len(self._contents.headings)
        rows = [(width, min(columns, count - start)) for start in range(0, count, columns)]
        if large_first and width < _ROOMY_CELL:
            others = [(width, min(columns, count - start)) for start in range(1, count, columns)]
            rows = [(min(self.room, 3.4), 1), *others]
        cells, free = [], []
        for width, number in rows:
            height = self._heading_height(width) + self._map_width(width) * self._contents.shape + self.margin
            cells += [Cell(self.margin + column * width, top, width, height) for column in range(number)]
            free.append(Cell(self.margin + number * width, top, self.room - number * width, height))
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
        return width - self.margin * (width < self.room)

    def _map_axes(self, heading: Heading, cell: Cell) -> tuple[Axes, float]:
        size, width = self.sizes.heading, self._map_width(cell.width)
        size *= max(0.75, min(1, width * 72 / (0.66 * size * len(heading.title) + 1)))
        title = self.text(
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
        self.text(
            cell.left,
            cell.top + 1.37 * self.sizes.heading / 72,
            self._summary(heading, cell.width),
            self.sizes.summary,
        )
        ax = self.axes(
            Cell(cell.left, cell.top + self._heading_height(cell.width), width, width * self._contents.shape)
        )
        ax.set_label(heading.title)
        return ax, width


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
