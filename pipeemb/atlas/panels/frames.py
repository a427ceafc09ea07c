"""The frame of each panel: its outline, and the labels and ticks of its axes."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median_low
from typing import Any

import numpy as np

from pipeemb.atlas.geography import Axis, Region, rectangle
from pipeemb.atlas.panels.projection import SIZE, Direction, Panels, Table
from pipeemb.atlas.panels.scales import UNUSED, Scale, is_number

_NAMED = 3  # parameters of a mixed axis
_TYPICAL_AT, _TYPICAL_WITHIN = (0.08, 0.5, 0.92), 0.08
_LEAST_GAP = 0.07  # between the ticks of a range


def frames(panels: Panels, references: Sequence[Table]) -> list[Region]:
    """The regions that hold the whole of `panels.space`, which may be wider than the axes were made for."""
    domains, regions = panels.space.parameters, []
    for number, ((name, both), table) in enumerate(zip(panels.directions.items(), references, strict=True)):
        edges, axes = [], []
        for side, direction in enumerate(both):
            on_map = partial(panels.on_map, number, side)
            reach, axis = np.array([0.0, 1.0]), None
            if direction.effects:
                axis = _mixed_axis(direction, table, side, on_map)
            elif direction.scales:
                (scale,) = direction.scales
                now = Scale.of(scale.name, domains[scale.name], [*scale.levels, *table.values(scale.name)])
                ends = [*now.knots[:1], *now.knots[-1:], *now.levels]
                spreads = (-0.5, 0.5) if now.listed or now.levels else (0.0,)
                reach = np.concatenate([reach, *(scale.read(ends, spread)[1] for spread in spreads)])
                axis = _plain_axis(scale, now, on_map, SIZE[side])
            edges += on_map(np.array([reach.min(), reach.max()])).tolist()
            axes.append(axis)
        regions.append(Region(name, rectangle(*edges), tuple(axes)))
    return regions


def _plain_axis(scale: Scale, now: Scale, on_map: Callable[..., np.ndarray], length: float) -> Axis:
    marks = now.marks()
    ticks: list[tuple[float, str]] = []
    for place, mark in sorted(
        zip(on_map(scale.read(marks)[1]).tolist(), marks, strict=True), key=lambda t: t[0]
    ):
        least = _LEAST_GAP * length if is_number(mark) else 1e-9
        if not ticks or place - ticks[-1][0] >= least:
            ticks.append((place, _text(mark, 10)))
    return Axis(scale.name, tuple(ticks), (scale.name,))


def _mixed_axis(direction: Direction, table: Table, side: int, on_map: Callable[..., np.ndarray]) -> Axis:
    names = tuple(scale.name for scale in direction.scales)
    along, ticks = direction(table, table.jitter[:, side]), []
    for at in _TYPICAL_AT:
        if len(rows := np.flatnonzero(abs(along - at) <= _TYPICAL_WITHIN)):
            typical = (
                _typical([values[row] for row in rows]) for values in map(table.values, names[:_NAMED])
            )
            ticks.append((float(on_map(np.array(at))), " / ".join(typical)))
    more = f", and {len(names) - _NAMED} more" * (len(names) > _NAMED)
    return Axis(f"typical {' / '.join(names[:_NAMED])}{more}", tuple(ticks), names)


def _typical(values: list[Any]) -> str:
    values = [value for value in values if value != UNUSED] or values
    numbers = list(filter(is_number, values))
    if 2 * len(numbers) > len(values):
        return _text(median_low(numbers), 2)
    return Counter(map(str, values)).most_common(1)[0][0]


def _text(value: Any, digits: int) -> str:
    if not is_number(value) or isinstance(value, int):
        return str(value)
    return f"{float(f'{value:.{digits}g}'):.10g}"
