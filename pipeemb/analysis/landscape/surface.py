"""The loss over the map, where something was measured nearby."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from pipeemb.analysis.regions import Box, Survey

REACH = 0.012  # of the map's longer side
CELLS = 500  # along that side
_MOST_NEAR = 16


class Surface(NamedTuple):
    losses: np.ndarray  # rows from the bottom up; NaN where nothing was measured nearby
    box: Box
    reach: float


def loss_surface(pipelines: pd.DataFrame, land: Survey) -> Surface:
    """Each cell's mean of the nearest losses within reach on its own island, weighted by nearness."""
    left, right, bottom, top = land.box
    side = max(right - left, top - bottom)
    step, reach = side / CELLS, REACH * side
    xs, ys = np.arange(left + step / 2, right, step), np.arange(bottom + step / 2, top, step)
    cells = np.stack(np.meshgrid(xs, ys), axis=-1)
    losses = np.full(cells.shape[:2], np.nan)
    for number, measured in pipelines.dropna(subset="loss").groupby("island"):
        island = land.islands.loc[number]
        on_it = np.hypot(cells[..., 0] - island["x"], cells[..., 1] - island["y"]) <= island["radius"] + step
        away, rows = KDTree(measured[["x", "y"]]).query(cells[on_it], _MOST_NEAR, distance_upper_bound=reach)
        weights = np.exp(-((3 * away / reach) ** 2))
        sums, totals = (weights * np.append(measured["loss"], 0)[rows]).sum(axis=1), weights.sum(axis=1)
        losses[on_it] = np.divide(sums, totals, out=losses[on_it], where=totals > 0)
    return Surface(losses, (left, left + len(xs) * step, bottom, bottom + len(ys) * step), reach)
