"""A pipeline drawn as a tree, with the edits that part it from another. Lengths are in lines of text."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyBboxPatch, Patch

from pipeemb.distance.edits import Marked, mark_edits
from pipeemb.pipeline import Node, Pipeline
from pipeemb.plot.canvas import FAINT_INK, INK, fit_figure_to, literal, new_figure
from pipeemb.space.trees.anatomy import is_setting

_LETTER, _BOLD_LETTER = 0.44, 0.5
_PADDING, _ACROSS, _BETWEEN = 0.3, 1.2, 0.45
_SPACING = 1.35  # a line's height, in font sizes
_LARGEST_FONT, _SMALLEST_FONT = 8.5, 4.5
_LONGEST, _DEEPEST = 34, 16
# A sign goes with each colour, so that a print in grey says the same.
_MARKS = {
    "kept": ("", INK, "#f4f7fa"),
    "added": ("+ ", "#00704f", "#d9f2e8"),
    "removed": ("− ", "#b03a00", "#fde3d5"),
    "changed": ("Δ ", "#8a5a00", "#fdf0cc"),
}


class _Box(NamedTuple):
    """A component, with its settings below its name."""

    rows: list[Marked]
    inputs: list["_Box"]
    width: float
    height: float
    reach: float  # the height that it needs with its inputs


def tree(pipeline: Pipeline, before: Pipeline | None = None, ax: Axes | None = None) -> Axes:
    """The pipeline as a tree, from its root on the left. With `before`, both, with their edits marked."""
    own = ax or new_figure((7.0, 3.0 if before is None else 5.0), layout="none").add_axes((0, 0, 1, 1))
    if before is None:
        across, down = draw_trees(own, [Marked.of(pipeline)], [""])
    else:
        across, down = draw_trees(own, list(mark_edits(before, pipeline)), ["before", "after"])
    if ax is None:
        own.set_position((0, 0, across / own.viewLim.width, down / -own.viewLim.height))
        own.set(xlim=(-_PADDING, across - _PADDING), ylim=(down, 0))
        fit_figure_to(own)
    return own


def draw_trees(ax: Axes, trees: list[Marked], titles: list[str]) -> np.ndarray:
    """As large as the axes allow, with deep parts folded away if need be. Returns the room that they took."""
    heads = [each.children[0] if len(each.children) == 1 else each for each in trees]
    room = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) / ax.figure.dpi * 72
    heading = 1.6 if any(titles) else 0
    for depth in range(_DEEPEST, 0, -1):
        boxes = [_box(head, depth) for head in heads]
        sizes = np.array([(_extent(box) + _ACROSS, box.reach + heading + _BETWEEN) for box in boxes])
        sizes[:, 0] = sizes[:, 0].clip(min=[len(title) * _LETTER + _ACROSS for title in titles])
        lines = [min(room / sizes.max(axis=0) / counts) for counts in ((len(boxes), 1), (1, len(boxes)))]
        line = min(max(lines), _LARGEST_FONT * _SPACING)
        if line >= _SMALLEST_FONT * _SPACING:
            break
    ax.set(xlim=(-_PADDING, room[0] / line - _PADDING), ylim=(room[1] / line, 0))
    ax.set_axis_off()
    corner, along = np.zeros(2), (0, 1) if lines[1] >= line else (1, 0)
    for box, title, size in zip(boxes, titles, sizes, strict=True):
        left, top = corner
        ax.text(
            left, top + 0.7, literal(title), va="center", fontsize=min(7, line / _SPACING), color=FAINT_INK
        )
        _draw(ax, box, left, top + heading, line / _SPACING)
        corner += size * along
    used = {each.mark for tree in trees for each in tree.walk()}
    marks = [mark for mark in _MARKS if mark in used - {"kept"}]
    if marks:
        key = [Patch(label=f"{_MARKS[m][0]}{m}", ec=_MARKS[m][1], fc=_MARKS[m][2], lw=0.7) for m in marks]
        ax.legend(
            handles=key,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=3,
            frameon=False,
            fontsize=7,
            borderpad=0,
        )
    return np.maximum(corner, sizes.max(axis=0))


def _text(each: Marked, is_head: bool) -> str:
    node = each.node
    is_named = node.name and (not is_head or node.keyed or node.qualified or node.position is not None)
    return _MARKS[each.mark][0] + (f"{node.name} = {node.shown}" if is_named else node.shown)


def _box(head: Marked, depth: int) -> _Box:
    settings = [each for each in head.children if each.node.name and is_setting(each.node)]
    settings = settings if head.node.children else []  # the steps of a pipeline are no settings of it
    below = [each for each in head.children if each not in settings]
    if not depth and len(folded := [node for each in below for node in each.walk()]) > 1:
        mark = folded[0].mark if len({each.mark for each in folded}) == 1 else "changed"
        below = [Marked(Node("", f"{len(folded):,} more nodes"), [], mark)]
    inputs = [_box(each, max(0, depth - 1)) for each in below]
    widths = (min(len(_text(each, each is head)), _LONGEST) for each in (head, *settings))
    width = max(next(widths) * _BOLD_LETTER, max(widths, default=0) * _LETTER) + 2 * _PADDING
    height = 1 + len(settings) + _PADDING
    reach = sum(each.reach + _BETWEEN for each in inputs) - _BETWEEN
    return _Box([head, *settings], inputs, width, height, max(height, reach))


def _extent(box: _Box) -> float:
    return box.width + max((_ACROSS + _extent(each) for each in box.inputs), default=0)


def _draw(ax: Axes, box: _Box, left: float, top: float, font: float) -> None:
    middle, (_, ink, fill) = top + box.reach / 2, _MARKS[box.rows[0].mark]
    first, right = middle - box.height / 2, left + box.width
    edge = FAINT_INK if ink == INK else ink
    shape = "round,pad=0,rounding_size=0.3"
    ax.add_artist(FancyBboxPatch((left, first), box.width, box.height, shape, fc=fill, ec=edge, lw=font / 12))
    for row, each in enumerate(box.rows):
        _, ink, own = _MARKS[each.mark]
        backing = {"fc": own, "lw": 0, "pad": 0.6} if own != fill and each.mark != "kept" else None
        text, y = literal(_text(each, not row), _LONGEST), first + _PADDING / 2 + row + 0.55
        weight = "normal" if row else "bold"
        ax.text(left + _PADDING, y, text, va="center", fontsize=font, color=ink, weight=weight, bbox=backing)
    top = middle - (sum(each.reach + _BETWEEN for each in box.inputs) - _BETWEEN) / 2
    for below in box.inputs:
        bend, end = right + _ACROSS / 2, top + below.reach / 2
        ax.plot(
            [right, bend, bend, right + _ACROSS], [middle, middle, end, end], color=FAINT_INK, lw=font / 12
        )
        _draw(ax, below, right + _ACROSS, top, font)
        top += below.reach + _BETWEEN
