"""The axes of a map that runs have shaped: a parameter and its real values along each edge of a region."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from pipeemb.analysis.regions import Survey, as_numbers, box_of, region_title
from pipeemb.atlas.geography import Axis
from pipeemb.plot.canvas import FAINT_INK, INK, Style, literal

_CHARACTER = 0.56  # of the font's size, across
_LONGEST_TICK = 24
_OVER_PATHS: Style = {"zorder": 8, "bbox": {"pad": 0.3, "fc": "white", "alpha": 0.85, "lw": 0}}


def draw_directions(ax: Axes, land: Survey, notes: Mapping[str, str], inches: float) -> None:
    """`inches` is the width of the whole map, which decides how much text there is room for."""
    points = 72 * inches / ax.viewLim.width  # to a unit of the map
    for region, kept in zip(land.atlas.regions, land.regions["kept"], strict=True):
        left, right, bottom, top = box_of([region.outline])
        size = float(np.clip(np.sqrt((top - bottom) * points) / 1.9, 3.6, 8))
        if region.name:
            title = region_title(land.atlas.space, region.name)
            name = literal(title, int((right - left) * points / (size * 0.75)) - 4)
            look: Style = {"weight": "bold", "color": INK if kept else FAINT_INK, "va": "bottom"}
            _write(
                ax, f"{name}  {notes.get(region.name, '')}".strip(), (left, top), (0, 1.5), size + 0.6, **look
            )
        for side, axis in enumerate(region.axes):
            if axis:
                ends, edge = ((left, right), bottom) if side == 0 else ((bottom, top), left)
                label = (
                    re.sub(rf"\b{re.escape(region.name)}[:._]+", "", axis.label)
                    if region.name
                    else axis.label
                )
                _draw_axis(ax, replace(axis, label=label), side, ends, edge, size, points)


def _draw_axis(
    ax: Axes, axis: Axis, side: int, ends: tuple[float, float], edge: float, size: float, points: float
) -> None:
    """Along the bottom for side 0, and up the left for side 1. All text runs along its edge."""
    order = 1 - 2 * side
    look: Style = {
        "ha": "center",
        "va": ("top", "bottom")[side],
        "rotation": 90 * side,
        "rotation_mode": "anchor",
    }
    length = (ends[1] - ends[0]) * points / (_CHARACTER * size)  # in characters
    places = np.array([place for place, _ in axis.ticks])
    room = np.diff(np.sort(places)).min(initial=ends[1] - ends[0]) * points / (_CHARACTER * 0.9)
    # Words all stand, smaller or cut short. Of numbers, every other one tells the scale.
    longest = min(max((len(value) for _, value in axis.ticks), default=1), _LONGEST_TICK)
    small = float(np.clip(room / longest, 0.72 * size, 0.9 * size))
    are_numbers = len(axis.parameters) > 1 or as_numbers([value for _, value in axis.ticks]) is not None
    stride = math.ceil((longest + 0.5 if are_numbers else 3) * small / room)
    for number, (place, value) in enumerate(axis.ticks):
        spot = (place, edge)[::order]
        ax.plot(*spot, marker=(3, 0)[side], ms=2.2, mew=0.5, color=FAINT_INK, clip_on=False)
        if number % stride == 0:
            text = literal(value, _LONGEST_TICK if are_numbers else int(stride * room / small))
            in_corner = (
                side and len(text) < 8 and place - ends[0] < len(text) * _CHARACTER * small / 2 / points
            )
            own = look | {"color": FAINT_INK, "gid": "tick"} | ({"ha": "left"} if in_corner else {})
            _write(ax, text, spot, (0, -3.2)[::order], small, **own)
    middle, label = (np.mean(ends), edge)[::order], literal(axis.label, int(length) + 8)
    _write(
        ax,
        label,
        middle,
        (0, -4.2 - (1.1 + 0.35 * side) * size)[::order],
        size,
        color=INK,
        gid="direction",
        **look,
    )


def _write(ax: Axes, text: str, at: tuple, offset: tuple, size: float, **style: object) -> None:
    ax.annotate(text, at, offset, textcoords="offset points", fontsize=size, **_OVER_PATHS).set(**style)
