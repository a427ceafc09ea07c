"""Names on the map. They take their places when it is drawn, as only then is its size on the page known."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.patheffects import Stroke
from matplotlib.text import Text

from pipeemb.plot.canvas import INK, literal

# A name on the shore overlaps it, as a tab does. A part's name has its middle on the part, or is left out.
Where = Literal["inside", "part", "shore", "beside"]

_FULL_SIZE_INCHES = 4.2  # on a narrower map the names shrink, and on a wider one they grow a little
_SHRINKS = (1.0, 0.85, 0.7)
_GRID = np.stack(np.meshgrid(np.linspace(-1, 1, 7), np.linspace(-1, 1, 13)), -1).reshape(-1, 2)
_OVER_BOX = np.stack(np.meshgrid(np.linspace(-1, 1, 5), [-0.8, 0, 0.8]), -1).reshape(-1, 2)
_MOST_OBSTACLES = 600
_LEAST_ON_ITS_PART = 0.4  # of a name's box
_CLEARANCE = 1.8  # in points, between a name's padding and the middle of a mark
_SMALLEST_DETAIL = 4.0  # in points
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])|(?<=[_ .=-])")


def wrapped(name: str, width: int = 10) -> str:
    """Break a name into short lines between its words, also in CamelCase and snake_case."""
    lines = [""]
    for word in _WORD_START.split(name):
        if len(lines[-1]) > 2 and len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.strip() for line in lines)


class _Haloed(Text):
    """A path effect alone would turn the text into outlines in SVG and PDF, so it is drawn again without."""

    def draw(self, renderer: RendererBase) -> None:
        halo = Stroke(
            linewidth=0.3 * float(self.get_fontsize()), foreground="white", alpha=0.85, joinstyle="round"
        )
        self.set_path_effects([halo])
        super().draw(renderer)
        self.set_path_effects([])
        super().draw(renderer)


@dataclass
class _Label:
    text: Text
    size: float
    outline: np.ndarray  # of what it names: anticlockwise, in data units
    land: int | None  # the shore within which it belongs
    where: Where
    optional: bool
    shy: bool = False  # it would rather leave its shape, or go, than lie under a mark
    pointer: tuple[Line2D, np.ndarray] | None = (
        None  # its line to a cluster, and the points where that may end
    )


class Labels(Artist):
    """Moves each name to where it covers no other name, no other region, and as few marks as it can."""

    def __init__(self, ax: Axes, shores: list[np.ndarray]) -> None:
        super().__init__()
        self._ax, self._shores = ax, shores
        self._labels: list[_Label] = []
        self._marks = np.empty((0, 4))  # x, y, the cost of covering it, and its radius
        self._placed_for: tuple[float, ...] = ()
        self.set(zorder=-1, in_layout=False)
        ax.add_artist(self)

    def add(
        self,
        name: str,
        outline: np.ndarray,
        size: float,
        *,
        land: int | None = None,
        where: Where = "inside",
        optional: bool = False,
        halo: bool = False,
        **style: Any,
    ) -> Text:
        """Name a shape, from within or beside it. An optional name is left out where there is no room."""
        x, y = outline.mean(axis=0)
        spacing = 1.2 if "_" in name else 0.95  # or an underscore would touch the next line
        style = {"ha": "center", "va": "center", "linespacing": spacing, "zorder": 8, **style}
        text = (_Haloed if halo else Text)(x, y, literal(name), fontsize=size, in_layout=False, **style)
        self._ax.add_artist(text)
        self._labels.append(_Label(text, size, outline, land, where, optional))
        return text

    def point_to(
        self, members: np.ndarray, name: str, outline: np.ndarray, size: float, **style: Any
    ) -> None:
        """Name a cluster from free ground nearby, with a line to one of its inner members."""
        if not len(members):
            return
        self.add(name, outline, size, where="beside", optional=True, **style)
        line = Line2D([], [], color=INK, lw=0.4, zorder=7, gid="pointer", in_layout=False)
        apart = np.linalg.norm(members - np.median(members, axis=0), axis=1)
        self._labels[-1].pointer = line, members[apart <= np.median(apart)]
        self._ax.add_artist(line)

    def sink(self) -> None:
        """Put the names so far beneath the marks of a search. The optional ones keep clear of them."""
        for label in (label for label in self._labels if not label.pointer):
            label.text.set_zorder(3.5)
            label.shy = label.optional
            label.size *= 0.88 if label.where == "part" else 1

    def avoid(
        self, points: np.ndarray, cost: float, radius: float = _CLEARANCE, most: int = _MOST_OBSTACLES
    ) -> None:
        """Keep names off marks of this radius, in points."""
        some = points[:: len(points) // most + 1]
        self._marks = np.vstack(
            [self._marks, np.column_stack([some, np.full((len(some), 2), (cost, radius))])]
        )

    def avoid_line(self, points: np.ndarray) -> None:
        """Keep names off a line, and off the larger marks at its ends."""
        step = 0.01 * self._ax.viewLim.width
        along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        evenly = np.arange(0, along[-1], step)
        self.avoid(np.column_stack([np.interp(evenly, along, axis) for axis in points.T]), 0.3)
        self.avoid((points[[0, -1], None] + step * _OVER_BOX).reshape(-1, 2), 3)

    def draw(self, renderer: RendererBase) -> None:
        ax = self._ax
        view = (*np.divide(ax.bbox.size, ax.figure.dpi), *ax.viewLim.extents, len(self._labels))
        if view == self._placed_for:
            return
        self._placed_for = view
        scale = np.clip(np.sqrt(view[0] * view[1] * 1.2) / _FULL_SIZE_INCHES, 0.6, 1.35)
        taken = np.empty((0, 4))  # centre and half size
        for label in sorted(self._labels, key=lambda label: (label.optional, label.shy)):
            box = self._place(label, scale, taken, renderer)
            if box is None and label.shy and label.where == "inside":
                box = self._place(replace(label, where="shore"), scale * 0.85, taken, renderer)
            label.text.set_visible(box is not None)
            if box is not None:
                label.text.set_position(tuple(box[:2]))
                taken = np.vstack([taken, box])
            if label.pointer:
                line, ends = label.pointer
                line.set_data(_leader(box, ends).T if box is not None else ([], []))

    def _place(
        self, label: _Label, scale: float, taken: np.ndarray, renderer: RendererBase
    ) -> np.ndarray | None:
        view = self._ax.viewLim
        low, high = np.maximum(label.outline.min(0), view.min), np.minimum(label.outline.max(0), view.max)
        seen = np.array([view.contains(x, y) for x, y in label.outline])
        if not seen.any() or (label.optional and label.size * scale < 0.85 * _SMALLEST_DETAIL):
            return None
        label.text.set_visible(True)
        for shrink in _SHRINKS:
            label.text.set_fontsize(max(label.size * scale * shrink, _SMALLEST_DETAIL * label.optional))
            padding = renderer.points_to_pixels(label.size) * np.array(
                [0.9 if label.where == "part" else 0.4, 0.4]
            )
            pixels = np.add(label.text.get_window_extent(renderer).size, padding)
            half = pixels / 2 * view.size / self._ax.bbox.size
            spots = np.clip(_spots(label, seen, low, high, half), view.min + half, view.max - half)
            clashes = (np.abs(spots[:, None] - taken[:, :2]) < half + taken[:, 2:]).all(-1).sum(-1)
            covered = self._covered(spots, half)
            if label.shy or label.pointer:
                clashes += covered >= 1 if label.pointer else covered > 0
            if label.optional:
                clashes += self._misleads(label, spots, half)
            too_wide = label.where == "inside" and half[0] > 0.58 * (high - low)[0]
            if not clashes.all() and not too_wide:
                break
        if label.optional and clashes.all():
            return None
        costs = 1000 * clashes + covered + self._costs(label, spots, half)
        return np.concatenate([spots[costs.argmin()], half])

    def _covered(self, spots: np.ndarray, half: np.ndarray) -> np.ndarray:
        """The cost of the marks that a name would touch at each spot."""
        per_point = np.divide(self._ax.viewLim.size, self._ax.bbox.size) * self._ax.figure.dpi / 72
        places, reach = self._marks[:, :2], half + self._marks[:, 3:] * per_point
        near = ((places > spots.min(0) - reach) & (places < spots.max(0) + reach)).all(-1)
        return (np.abs(spots[:, None] - places[near]) < reach[near]).all(-1) @ self._marks[near, 2]

    def _misleads(self, label: _Label, spots: np.ndarray, half: np.ndarray) -> np.ndarray:
        """Where a name would seem to be that of other ground, or of another circle."""
        if label.where == "part":
            samples = (spots[:, None] + _OVER_BOX * half).reshape(-1, 2)
            on, ashore = (
                Path(outline).contains_points(samples).reshape(len(spots), -1)
                for outline in (label.outline, self._shores[label.land or 0])
            )
            return (
                ~on[:, len(_OVER_BOX) // 2]
                | (on.mean(axis=1) < _LEAST_ON_ITS_PART)
                | (ashore.mean(axis=1) < 0.8)
            )
        if label.pointer:
            samples = (spots[:, None] + _OVER_BOX * half).reshape(-1, 2)
            others = (other.outline for other in self._labels if other.pointer and other is not label)
            hits = np.array([Path(each).contains_points(samples) for each in others], bool)
            return np.asarray(hits.reshape(-1, len(spots), len(_OVER_BOX)).any(axis=(0, 2)))
        if not label.shy:
            return np.zeros(len(spots), dtype=bool)
        circles = [other.outline for other in self._labels if other.shy and other.where != "part"]
        centres = np.array([circle.mean(0) for circle in circles])
        radii = np.array([np.ptp(circle[:, 0]) / 2 for circle in circles])
        gaps = np.linalg.norm(spots[:, None] - centres, axis=-1) - radii
        own = np.array([circle is label.outline for circle in circles])
        return (gaps[:, ~own] < gaps[:, own] + half[1]).any(-1)

    def _costs(self, label: _Label, spots: np.ndarray, half: np.ndarray) -> np.ndarray:
        if label.pointer:
            gaps = (np.abs(spots[:, None] - label.pointer[1]) - half).clip(min=0)
            return np.asarray(np.linalg.norm(gaps, axis=-1).min(axis=1) / half[1])
        low, high = spots.min(0) - 2 * half, spots.max(0) + 2 * half
        others = [
            shore
            for number, shore in enumerate(self._shores)
            if label.land not in (None, number) and (shore.max(0) > low).all() and (shore.min(0) < high).all()
        ]

        def share_on(outlines: list[np.ndarray], reach: np.ndarray) -> np.ndarray:
            samples = (spots[:, None] + _OVER_BOX * reach).reshape(-1, 2)
            on = np.zeros(len(samples))
            for outline in outlines:
                on += Path(outline).contains_points(samples)
            return on.reshape(len(spots), -1).mean(-1)

        from_middle = (spots - label.outline.mean(0)) / (high - low)
        if label.where in ("inside", "part"):
            astray = 12 * share_on(others, half) + 8 * (1 - share_on([label.outline], half))
            return astray + np.linalg.norm(from_middle * (3, 1), axis=1)
        crowding = 30 * share_on(others, half) + 8 * share_on(others, half + 1.5 * half[1])
        return crowding + 3 * share_on([label.outline], half) + abs(from_middle[:, 0]) - from_middle[:, 1]


def _spots(
    label: _Label, seen: np.ndarray, low: np.ndarray, high: np.ndarray, half: np.ndarray
) -> np.ndarray:
    """Where the centre of a name may go: over its shape, or round it with their edges touching."""
    if label.where == "part":  # near its middle, so that it is in the same place on every map
        return (low + high) / 2 + _GRID * (high - low) * 0.24
    if label.where == "inside":
        return (low + high) / 2 + _GRID * (high - low) * 0.42
    corners = label.outline
    shore = np.linspace(corners, np.roll(corners, -1, axis=0), 3, endpoint=False).reshape(-1, 2)
    along = np.tile(np.roll(corners, -1, axis=0) - corners, (3, 1))
    outwards = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True)
    overlap = 0.45 * half[1] * (label.where == "shore")
    gaps = half[1] * np.array([0.3, 1.5, 3]) if label.pointer else [-overlap]
    touching = shore + np.clip(3 * outwards, -1, 1) * half
    return np.vstack([(touching + gap * outwards)[np.tile(seen, 3)] for gap in gaps])


def _leader(box: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The shortest line from a box, given as its centre and half size, to any of these points."""
    starts = ends.clip(box[:2] - 0.9 * box[2:], box[:2] + 0.9 * box[2:])
    nearest = np.linalg.norm(ends - starts, axis=1).argmin()
    return np.array([starts[nearest], ends[nearest]])
