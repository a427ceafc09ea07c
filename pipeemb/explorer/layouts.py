"""The ground of one layout: its regions and names, its terrain, and what each run's space left of it."""

from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.kept import kept_ground
from pipeemb.analysis.regions import Survey, axis_title, region_title, survey
from pipeemb.analysis.terrain import Grid, Terrain, terrain
from pipeemb.atlas import Atlas
from pipeemb.atlas.geography import Axis
from pipeemb.explorer.packing import as_bytes, by_column, plain_list
from pipeemb.explorer.points import Points
from pipeemb.explorer.reaches import Reaches
from pipeemb.surrogate import Surrogate

_DECIMALS = 4  # of a position; a map is a few units wide


def layout(points: Points, number: int, reaches: Reaches, surrogate: Surrogate | None) -> dict[str, Any]:
    first, *further = (
        _view(points, number, view, reaches, surrogate) for view in points.atlases[number].views
    )
    return first | {"further": next(iter(further), None)}


def _view(
    points: Points, number: int, view: Atlas, reaches: Reaches, surrogate: Surrogate | None
) -> dict[str, Any]:
    samples, visits = points.samples[number], points.visits(view)
    x, y = (plain_list(pd.Series(axis).round(_DECIMALS)) for axis in points.positions(number, view).T)
    grid, ground = Grid.of(view), terrain(view, surrogate)
    return {
        "name": view.layout,
        "smallPrint": view.small_print,
        "thinVeil": bool(view.guest),  # a user must see the good ground that their own ranges cut off
        "x": x,
        "y": y,
        "samples": [samples.start, samples.stop],
        "listed": points.is_listed(points.atlases[number]),
        "regions": [
            _outlined(
                region,
                title=region_title(view.space, region.name),
                axes=[axis and _axis(axis, region.name) for axis in region.axes],
            )
            for region in view.regions
        ],
        "islands": [_outlined(island, region=island.region) for island in view.islands],
        "parts": [_outlined(part) for part in view.parts] if view.traits.is_open else [],
        "grid": {"box": grid.box, "rows": grid.land.shape[0], "columns": grid.land.shape[1]},
        "terrain": ground and _terrain(ground),
        "reaches": [
            _kept(survey(view, space, visits=reaches.visits_of(space, visits))) for space in reaches.spaces
        ],
    }


def _outlined(ground: Any, **more: Any) -> dict[str, Any]:
    return {"name": ground.name, "outline": ground.outline.round(_DECIMALS).tolist(), **more}


def _axis(axis: Axis, region: str) -> dict[str, Any]:
    parameter = None if axis.parameters[1:] else axis.parameters[0]
    return {"label": axis_title(axis, region), "ticks": axis.ticks, "parameter": parameter}


def _terrain(ground: Terrain) -> dict[str, Any]:
    return {
        "ranks": _picture(ground.grid, np.nan_to_num(ground.ranks, nan=0.5)),
        "sureness": _picture(ground.grid, ground.sureness),
        "levels": ground.levels,
        "source": f"Predicted from {ground.source}, not measured. It fades where it is unsure.",
    }


def _kept(land: Survey) -> dict[str, Any] | None:
    """None where nothing was culled."""
    if (levels := kept_ground(land)) is None:
        return None
    return {**by_column(land.islands[["kept", "open"]]), "levels": as_bytes(levels[::-1])}


def _picture(grid: Grid, cells: np.ndarray) -> str:
    """A byte for each cell, from the top row down."""
    return as_bytes((255 * np.nan_to_num(grid.beyond_the_shore(cells)).clip(0, 1)[::-1]).round())
