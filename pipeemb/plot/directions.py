"""The axes of a map that runs have shaped: a parameter and its real values along each edge of a region.

No text is cut short. It shrinks, wraps, or turns to stand inside its panel; only numbers are left out.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from pipeemb.analysis.regions import Survey, as_numbers, axis_title, box_of, region_title
from pipeemb.atlas.geography import Axis
from pipeemb.plot.canvas import FAINT_INK, INK, Style, literal

_SMALLEST = 0.75  # of the usual size, to which text shrinks before it wraps or turns
_SHORT = 7  # characters, which are not wrapped
_SPACE = 0.5  # between two ticks' texts, in sizes of the font
_JOINT = re.compile(r"(?<=[ _:./,])(?=[^_])|(?<=[a-z])(?=[A-Z])")
_OVER_PATHS: Style = {"zorder": 8, "bbox": {"pad": 0.3, "fc": "white", "alpha": 0.85, "lw": 0}}


@dataclass(frozen=True)
class _Edge:
    """The bottom of a region for side 0, and its left for side 1."""

    ax: Axes
    side: int
    ends: tuple[float, float]
    across: float  # the map's other coordinate
    points: float  # to a unit of the map
    size: float

    @property
    def length(self) -> float:
        return (self.ends[1] - self.ends[0]) * self.points

    def spot(self, place: float) -> tuple[float, ...]:
        return (place, self.across)[:: 1 - 2 * self.side]

    def write(
        self, text: str, place: float, away: float, size: float, along: float = 0, **look: object
    ) -> None:
        """Outside the region, running along the edge."""
        turned: Style = {"ha": "center", "va": ("top", "bottom")[self.side], "rotation": 90 * self.side}
        offset = (along, -away)[:: 1 - 2 * self.side]
        _write(self.ax, text, self.spot(place), offset, size, rotation_mode="anchor", **turned | look)


def draw_directions(ax: Axes, land: Survey, notes: Mapping[str, str], inches: float) -> None:
    """`inches` is the width of the whole map, which decides how much text there is room for."""
    points = 72 * inches / ax.viewLim.width
    for region, kept in zip(land.atlas.regions, land.regions["kept"], strict=True):
        left, right, bottom, top = box_of([region.outline])
        size = float(np.clip(np.sqrt((top - bottom) * points) / 1.9, 3.6, 8))
        if region.name:
            title = f"{region_title(land.atlas.space, region.name)}  {notes.get(region.name, '')}".strip()
            text, fitting = _fitted(title, 0.95 * (right - left) * points, size + 0.6)
            look: Style = {"weight": "bold", "color": INK if kept else FAINT_INK, "va": "bottom"}
            _write(ax, text, (left, top), (0, 1.5), fitting, **look)
        edges = (
            _Edge(ax, 0, (left, right), bottom, points, size),
            _Edge(ax, 1, (bottom, top), left, points, size),
        )
        for edge, axis in zip(edges, region.axes, strict=False):
            if axis:
                _draw_axis(edge, axis, axis_title(axis, region.name))
                _divide(edge, axis, edges[1 - edge.side].ends)


def _divide(edge: _Edge, axis: Axis, span: tuple[float, float]) -> None:
    """A gap across the panel between two choices, as nothing lies between them."""
    for (first, word), (second, other) in pairwise(axis.ticks if len(axis.parameters) == 1 else ()):
        if as_numbers([word]) is None and as_numbers([other]) is None:
            line = ([(first + second) / 2] * 2, span)[:: 1 - 2 * edge.side]
            width = min(4, 0.08 * (second - first) * edge.points)
            edge.ax.plot(*line, color="white", lw=width, solid_capstyle="butt", zorder=3, gid="divider")


def _draw_axis(edge: _Edge, axis: Axis, title: str) -> None:
    for place, _ in axis.ticks:
        look: Style = {"ms": 2.2, "mew": 0.5, "color": FAINT_INK, "clip_on": False}
        edge.ax.plot(*edge.spot(place), marker=(3, 0)[edge.side], **look)
    is_mixed = len(axis.parameters) > 1  # as an atlas of an earlier release may be
    words = [tick for tick in axis.ticks if not is_mixed and as_numbers([tick[1]]) is None]
    numbers = [tick for tick in axis.ticks if tick not in words]
    wrapped = [(place, _halved(text) if len(text) > _SHORT else text) for place, text in words]
    ways = product((words, wrapped), edge.size * np.linspace(0.9, _SMALLEST, 4))
    fitting = (way for way in ways if len(_apart(edge, *way)) == len(words))
    standing, small = next(fitting, ([], 0.9 * edge.size))
    if words and not standing:
        _write_inside(edge, words)
    outside = _apart(edge, [*standing, *_thinned(edge, numbers, small)], small)
    for place, text, shift in outside:
        edge.write(text, place, 3.2, small, shift, color=FAINT_INK, gid="tick")
    lines = max((text.count("\n") + 1 for _, text, _ in outside), default=0)
    text, size = _fitted(title, 0.98 * edge.length, edge.size)
    away = 4.2 + (1.25 * lines + 0.25 * edge.side) * small
    edge.write(text, float(np.mean(edge.ends)), away, size, color=INK, gid="direction")


def _apart(edge: _Edge, ticks: Sequence[tuple[float, str]], size: float) -> list[tuple[float, str, float]]:
    """The ticks that touch no earlier one, each with the shift in points that keeps it out of a corner."""
    kept: list[tuple[float, str, float]] = []
    taken: list[tuple[float, float]] = []
    for place, text in ticks:
        half, middle = _width(text) * size / 2, (place - edge.ends[0]) * edge.points
        first = half if edge.side else half - size  # only one of the two may reach into their corner
        shift = np.clip(middle, first, edge.length - half + size) - middle
        if abs(shift) - 0.01 <= half <= edge.length / 2 and all(
            abs(middle + shift - other) >= half + reach + _SPACE * size for other, reach in taken
        ):
            kept.append((place, text, float(shift)))
            taken.append((middle + shift, half))
    return kept


def _thinned(edge: _Edge, numbers: list[tuple[float, str]], size: float) -> list[tuple[float, str]]:
    """Every one, or every second or third, as a reader can tell those between."""
    series = (numbers[::stride] for stride in range(1, len(numbers) + 1))
    return next((each for each in series if len(_apart(edge, each, size)) == len(each)), [])


def _write_inside(edge: _Edge, words: Sequence[tuple[float, str]]) -> None:
    """Across the edge, where each needs only the height of a line."""
    gap = min((b - a for a, b in pairwise(sorted(place for place, _ in words))), default=np.inf) * edge.points
    depth = edge.length * (0.7, 1.25)[edge.side]
    size = min(_SMALLEST * edge.size, gap / 1.25, depth / max(_width(text) for _, text in words))
    look: Style = {"ha": "left", "va": "center", "rotation": 90 * (1 - edge.side), "rotation_mode": "anchor"}
    look |= {"color": INK, "gid": "tick"}
    for place, text in words:
        _write(edge.ax, text, edge.spot(place), (0, 1.5)[:: 1 - 2 * edge.side], size, **look)


def _fitted(text: str, room: float, size: float) -> tuple[str, float]:
    """The text and its size, in two lines if one would be too small."""
    if _width(text) * size * _SMALLEST > room:
        text, size = _halved(text), _SMALLEST * size
    return text, min(size, room / _width(text))


def _halved(text: str) -> str:
    """In two lines, if it has a joint."""
    joints = [each.start() for each in _JOINT.finditer(text)]
    at = min(joints, key=lambda joint: abs(2 * joint - len(text)), default=None)
    return text if at is None else f"{text[:at].rstrip()}\n{text[at:]}"


@lru_cache(maxsize=1024)
def _width(text: str) -> float:
    """Of its longest line, in sizes of the font."""
    font, measure = FontProperties(size=10), text_to_path.get_text_width_height_descent
    return max(0.1, *(measure(line, font, False)[0] / 10 for line in text.split("\n")))


def _write(ax: Axes, text: str, at: tuple, offset: tuple, size: float, **style: object) -> None:
    drawn = ax.annotate(literal(text), at, offset, textcoords="offset points", fontsize=size, **_OVER_PATHS)
    drawn.set(annotation_clip=False, **style)
