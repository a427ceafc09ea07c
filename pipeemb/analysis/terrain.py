"""What lies at each place of a map, on a grid: how good it is predicted to be.

A place stands for the pipelines that lie there. The surrogate is asked about those, so no measured loss is
ever spread over the plane.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage

from pipeemb.analysis.regions import Box, box_of, within
from pipeemb.atlas import Atlas
from pipeemb.knowledge.reading import shipped_knowledge
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space, shipped_spaces
from pipeemb.surrogate import Surrogate
from pipeemb.surrogate.profiles import Profiles
from pipeemb.surrogate.store import shipped_profiles
from pipeemb.trials import Trials
from pipeemb.trials.importance import what_matters
from pipeemb.trials.results import ranks_of
from pipeemb.wording import counted

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # of rank, for contours
RAMP = ("#17707f", "#3f9d9b", "#7fc1a6", "#c3deb0", "#eeebc4", "#fbf3df")  # from the best to the worst
_COLUMNS = {"structure": 320, "behaviour": 180, "umap": 180}
_NEAR = 40  # about this many pipelines speak for a place
_NO_IDEA = 12**-0.5  # the standard deviation of a rank drawn at random
_DOUBTS, _SURENESSES = (0.78, 1.05), (1.0, 0.3)  # ground fades between these shares of that


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells over a map, in rows from the bottom up."""

    box: Box
    island: np.ndarray  # of each cell, or -1 off land
    reach: np.ndarray  # of a place, in cells, by island

    @staticmethod
    @lru_cache(maxsize=4)
    def of(atlas: Atlas) -> "Grid":
        left, right, bottom, top = box_of([island.outline for island in atlas.islands])
        step = max(right - left, top - bottom) / _COLUMNS[atlas.layout]
        xs, ys = np.arange(left + step / 2, right, step), np.arange(bottom + step / 2, top, step)
        cells, island = np.stack(np.meshgrid(xs, ys), -1), np.full((len(ys), len(xs)), -1)
        for number, each in enumerate(atlas.islands):
            near = ((cells >= each.outline.min(0)) & (cells <= each.outline.max(0))).all(-1)
            near[near] = within(each.outline, cells[near])
            island[near] = number
        area, held = (
            np.bincount(at, minlength=len(atlas.islands)) for at in (island[island >= 0], atlas.island)
        )
        reach = np.sqrt(_NEAR * area / (4 * np.pi * held.clip(min=_NEAR)))
        return Grid((left, left + len(xs) * step, bottom, bottom + len(ys) * step), island, reach.clip(min=1))

    @property
    def land(self) -> np.ndarray:
        return self.island >= 0

    @property
    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column, and the y of each row."""
        (left, right, bottom, _), (rows, columns) = self.box, self.island.shape
        step = (right - left) / columns
        return left + (np.arange(columns) + 0.5) * step, bottom + (np.arange(rows) + 0.5) * step

    def cells(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each position."""
        (left, right, bottom, _), shape = self.box, self.island.shape
        rows, columns = ((positions[:, ::-1] - (bottom, left)) * shape[1] / (right - left)).astype(int).T
        return rows.clip(0, shape[0] - 1), columns.clip(0, shape[1] - 1)

    def beyond_the_shore(self, cells: np.ndarray) -> np.ndarray:
        """Cells off land take the nearest value, so that clipping to the outlines leaves no ragged edge."""
        nearest = ndimage.distance_transform_edt(~self.land, return_distances=False, return_indices=True)
        return np.asarray(cells[tuple(nearest)])

    def gather(
        self, positions: np.ndarray, island: np.ndarray, *values: np.ndarray, widen: float = 1
    ) -> list[np.ndarray]:
        """About how many of these pipelines lie at each place, and then their mean of each of `values`."""
        rows, columns = self.cells(positions)
        weights = np.array([np.ones(len(rows)), *values], dtype=float)
        sums = np.zeros((len(weights), *self.island.shape))
        for number, window in enumerate(ndimage.find_objects(self.island + 1)):
            if window is None or not (own := island == number).any():
                continue
            ground = self.island[window] == number
            at = (rows[own] - window[0].start).clip(0, len(ground) - 1)
            along = (columns[own] - window[1].start).clip(0, ground.shape[1] - 1)
            for total, weight in zip(sums, weights, strict=True):
                cells, reach = np.zeros(ground.shape), widen * self.reach[number]
                np.add.at(cells, (at, along), weight[own])
                # The wider look only fills the gaps between pipelines.
                near = ndimage.gaussian_filter(cells, reach) + 1e-3 * ndimage.gaussian_filter(
                    cells, 4 * reach
                )
                total[window][ground] = near[ground] * 4 * np.pi * reach**2
        with np.errstate(invalid="ignore"):
            return [sums[0], *(sums[1:] / sums[0])]


@dataclass(frozen=True, eq=False)
class Terrain:
    """The predicted rank of the pipelines at each place: 0 is the best, and NaN is where none lies."""

    grid: Grid
    ranks: np.ndarray
    sureness: np.ndarray  # from 0 to 1: low where the rank could be anything, or hardly a pipeline lies
    datasets: int  # how many known datasets the prediction rests on
    results: int  # and how many of this dataset's results
    skill: float
    levels: tuple[float, ...] = LEVELS

    @property
    def source(self) -> str:
        counts = {"known dataset": self.datasets, "result": self.results}
        return " and ".join(counted(count, what) for what, count in counts.items() if count)


def surrogate_for(atlas: Atlas, trials: Trials | None = None) -> Surrogate | None:
    """What shades a behaviour map unless another is given: the knowledge or the trials that shaped it."""
    if profiles := atlas.profiles:
        profiles = _with_held_out(profiles, atlas.space.name)
        metric = next((run.metric_name for run in trials.runs.values()), None) if trials else None
        return Surrogate(
            atlas.space, profiles.in_metric(metric) if metric in profiles.metrics else profiles, {}
        )
    if trials and atlas.layout == "behaviour" and what_matters(trials.observations).parameters:
        return Surrogate.fit(atlas.space, trials=trials)
    return None


def _with_held_out(profiles: Profiles, name: str) -> Profiles:
    """A shipped map never saw the datasets that judge it, but its colours can use them."""
    if name not in shipped_knowledge() or name not in shipped_spaces():
        return profiles
    whole = shipped_profiles(name)
    own, known = set(profiles.learnt_from), set(whole.learnt_from)
    return whole.in_metric(profiles.metric) if own < known and 2 * len(own) > len(known) else profiles


@lru_cache(maxsize=1)  # a further panel has the same pipelines
def _forecast(surrogate: Surrogate, pipelines: tuple[Pipeline, ...]) -> tuple[np.ndarray, np.ndarray]:
    return surrogate.forecast(pipelines)


def terrain(atlas: Atlas, surrogate: Surrogate | None, part: Space | None = None) -> Terrain | None:
    """Of the atlas's space, or of the pipelines of one `part` of it. None if the surrogate has no skill."""
    if surrogate is None or not surrogate.has_skill:
        return None
    grid, pipelines, places = Grid.of(atlas), list(atlas.references), (atlas.positions, atlas.island)
    if part is not None and part.key != atlas.space.key:
        pipelines = [
            each
            for each in atlas.part_for(part).sample(len(pipelines), stratified=True)
            if each in atlas.space
        ]
        places = atlas.locate(pipelines)
    ranks, spreads = _forecast(surrogate, tuple(pipelines))
    # Without knowledge these are ranks among the trials, which crowd on good ground, so all else looks worst.
    if not surrogate.profiles:
        low, high = (np.searchsorted(np.sort(ranks), ranks + way * spreads) / len(ranks) for way in (-1, 1))
        ranks, spreads = ranks_of(ranks), (high - low) / 2
    count, mean, square = grid.gather(*places, ranks, ranks**2 + spreads**2)
    # The doubt is the surrogate's own, and that of not knowing which of a place's pipelines is meant.
    doubt = np.sqrt((square - mean**2).clip(min=0)) / _NO_IDEA
    sureness = np.nan_to_num(np.interp(doubt, _DOUBTS, _SURENESSES)) * count.clip(max=1)
    datasets = len(surrogate.profiles.datasets) if surrogate.profiles else 0
    return Terrain(grid, mean, sureness, datasets, len(surrogate.losses), surrogate.skill or 0.0)
