"""The frame of each panel: its outline, and the labels and ticks of its axes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pipeemb.atlas.geography import Axis, Region, rectangle
from pipeemb.atlas.panels.projection import SIZE, Panels, Points
from pipeemb.atlas.panels.scales import Scale
from pipeemb.pipeline import Pipeline
from pipeemb.space.choices import is_finite
from pipeemb.wording import written

_LEAST_GAP = 0.07  # between the ticks of a range
_LONGEST_NUMBER = 8


def frames(panels: Panels, references: Sequence[Points]) -> list[Region]:
    """The regions that hold the whole of `panels.space`, which may be wider than the axes were made for."""
    dimensions, regions = panels.space.dimensions, []
    for number, ((name, both), table) in enumerate(zip(panels.directions.items(), references, strict=True)):
        edges, axes = [], []
        for side, direction in enumerate(both):
            on_map = partial(panels.on_map, number, side)
            reach, axis = np.array([0.0, 1.0]), None
            if direction.effects:  # of a stored atlas, whose ticks still hold
                axis = panels.regions[number].axes[side]
            elif direction.scales:
                (scale,) = direction.scales
                now = Scale.of(dimensions[scale.name], [*scale.levels, *table.values(scale.name)])
                ends = [*now.knots[:1], *now.knots[-1:], *now.levels]
                spreads = (-0.5, 0.5) if now.listed or now.levels else (0.0,)
                reach = np.concatenate([reach, *(scale.read(ends, spread)[1] for spread in spreads)])
                axis = _plain_axis(scale, now, on_map, SIZE[side])
            edges += on_map(np.array([reach.min(), reach.max()])).tolist()
            axes.append(axis)
        regions.append(Region(name, rectangle(*edges), tuple(axes)))
    return regions


def further_view(panels: Panels, references: Sequence[Pipeline]) -> Panels | None:
    """The lone panel again, with the third parameter upwards."""
    if panels.further is None:
        return None
    view = replace(panels, directions={"": (panels.directions[""][0], panels.further)}, further=None)
    return replace(view, regions=frames(view, [Points(panels.space, references)]))


def _plain_axis(scale: Scale, now: Scale, on_map: Callable[..., np.ndarray], length: float) -> Axis:
    marks = now.marks()
    ticks: list[tuple[float, str]] = []
    for place, mark in sorted(
        zip(on_map(scale.read(marks)[1]).tolist(), marks, strict=True), key=lambda t: t[0]
    ):
        least = _LEAST_GAP * length if is_finite(mark) else 1e-9
        if not ticks or place - ticks[-1][0] >= least:
            ticks.append((place, _text(mark)))
    return Axis(scale.name, tuple(ticks), (scale.name,))


def _text(value: Any) -> str:
    """A round number in full, and a drawn one to four digits."""
    is_round = isinstance(value, float) and len(text := f"{value:.10g}") <= _LONGEST_NUMBER
    return text if is_round else written(value)
