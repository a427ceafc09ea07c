"""The ground of one layout: its regions and names, its terrain, and what each run's space left of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.kept import kept_ground
from pipeemb.analysis.regions import region_title, survey
from pipeemb.analysis.terrain import Grid, Terrain, terrain
from pipeemb.atlas import Atlas
from pipeemb.atlas.geography import Axis
from pipeemb.explorer.packing import as_bytes, plain_list
from pipeemb.explorer.points import Points
from pipeemb.space import Space
from pipeemb.surrogate import Surrogate

_DECIMALS = 4  # of a position; a map is a few units wide


def layout(
    points: Points, number: int, spaces: Sequence[Space], surrogate: Surrogate | None
) -> dict[str, Any]:
    atlas, samples = points.atlases[number], points.samples[number]
    x, y = (plain_list(pd.Series(axis).round(_DECIMALS)) for axis in points.positions(number).T)
    grid, ground = Grid.of(atlas), terrain(atlas, surrogate)
    return {
        "name": atlas.layout,
        "smallPrint": atlas.small_print,
        "thinVeil": bool(atlas.guest),  # a user must see the good ground that their own ranges cut off
        "x": x,
        "y": y,
        "samples": [samples.start, samples.stop],
        "listed": points.is_listed(atlas),
        "regions": [
            _outlined(
                region, title=region_title(atlas.space, region.name), axes=list(map(_axis, region.axes))
            )
            for region in atlas.regions
        ],
        "islands": [_outlined(island, region=island.region) for island in atlas.islands],
        "parts": [_outlined(part) for part in atlas.parts] if atlas.traits.is_open else [],
        "grid": {"box": grid.box, "rows": grid.land.shape[0], "columns": grid.land.shape[1]},
        "terrain": ground and _terrain(ground),
        "reaches": [_reach(atlas, space) for space in spaces],
    }


def _outlined(ground: Any, **more: Any) -> dict[str, Any]:
    return {"name": ground.name, "outline": ground.outline.round(_DECIMALS).tolist(), **more}


def _axis(axis: Axis | None) -> dict[str, Any] | None:
    return {"label": axis.label, "ticks": axis.ticks, "mixed": len(axis.parameters) > 1} if axis else None


def _terrain(ground: Terrain) -> dict[str, Any]:
    return {
        "ranks": _picture(ground.grid, np.nan_to_num(ground.ranks, nan=0.5)),
        "sureness": _picture(ground.grid, ground.sureness),
        "levels": ground.levels,
        "source": f"Predicted from {ground.source}, not measured. It fades where it is unsure.",
    }


def _reach(atlas: Atlas, space: Space) -> dict[str, Any]:
    land = survey(atlas, space)
    levels = kept_ground(land)
    return {
        "islands": land.islands["kept"].tolist(),
        "shares": None if levels is None else as_bytes(85 * levels[::-1]),
    }


def _picture(grid: Grid, cells: np.ndarray) -> str:
    """A byte for each cell, from the top row down."""
    return as_bytes((255 * np.nan_to_num(grid.beyond_the_shore(cells)).clip(0, 1)[::-1]).round())
