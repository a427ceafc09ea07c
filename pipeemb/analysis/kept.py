"""How much of each place on a map was kept. The figures and the page both draw this one grid."""

from enum import IntEnum
from functools import lru_cache
from itertools import chain

import numpy as np
from scipy import ndimage

from pipeemb.analysis.membership import members_of
from pipeemb.analysis.regions import Survey
from pipeemb.analysis.terrain import Grid
from pipeemb.space import Space
from pipeemb.space.usual import draw

Places = tuple[np.ndarray, np.ndarray]  # positions and islands

_PROBES = 1000
_REACHED = 0.95  # of a space's own pipelines lie on the ground that they make open
_REACHED_BY_A_GUEST = 0.99  # which has no references there to add the rest
_ROUND_A_REFERENCE, _ROUND_A_TRIAL = 0.7, 1.2  # in reaches of a place
_MOST = 0.6  # not a half, which one cut often leaves, so that chance would pick the stripes
_MOST_TOLD_IN_PARTS = 12  # circles; a smaller one has one level throughout
_SMOOTHING = 1.5  # in cells


class Kept(IntEnum):
    """No kept reference and no trial lies on NONE, and no culled reference on ALL."""

    NONE = 0
    FEW = 1
    MOST = 2  # 60% or more
    ALL = 3


@lru_cache(maxsize=64)
def kept_ground(land: Survey) -> np.ndarray | None:
    """A `Kept` for each cell of the map's `Grid`, or None where nothing was culled."""
    atlas, grid, kept = land.atlas, Grid.of(land.atlas), land.references["kept"].to_numpy()
    if kept.all():
        return None
    visits = land.visits[["x", "y"]].to_numpy(float), land.visits["island"].to_numpy(int)
    if atlas.layout == "structure" and len(atlas.islands) > _MOST_TOLD_IN_PARTS:
        return _opened(grid, _by_island(land)[grid.beyond_the_shore(grid.island)], visits)
    known = atlas.positions[kept], atlas.island[kept]
    if land.guests:  # they tune only some parameters, so the references say little of where they lie
        places = atlas.locate(chain(*(draw(space, _PROBES // len(land.guests)) for space in land.guests)))
        held = _thickly_held(grid, places, len(kept), _REACHED_BY_A_GUEST)
        reached = _rounded(grid, held | _near(grid, visits, _ROUND_A_TRIAL))
        return _opened(grid, np.where(reached, Kept.ALL, Kept.NONE), _joined(known, visits))
    probes, asked = _probes(land), np.ones(len(kept), bool)
    if atlas.traits.has_axes:
        reached = _within_ranges(grid, _joined(probes, known), (atlas.positions[~kept], atlas.island[~kept]))
        # What lies beyond the straight end of a range says nothing of the ground before it.
        asked = kept | ndimage.binary_erosion(reached, border_value=1)[grid.cells(atlas.positions)]
    judges = atlas.positions[asked], atlas.island[asked], kept[asked]
    share, steady = (grid.gather(*judges, widen=widen)[1] for widen in (1, 2.5))
    share = np.where(np.isnan(share), land.islands["kept"].to_numpy()[grid.island], share)
    if not atlas.traits.has_axes:
        near = _near(grid, known, _ROUND_A_REFERENCE) | _thickly_held(grid, probes, len(kept))
        reached = _rounded(grid, near | (share > 0.25))
    culled = atlas.positions[asked & ~kept], atlas.island[asked & ~kept]
    whole = ~_rounded(grid, _near(grid, culled, _ROUND_A_REFERENCE) | (share < 0.9))
    levels = np.select([~reached, whole, steady >= _MOST], [Kept.NONE, Kept.ALL, Kept.MOST], Kept.FEW)
    levels = _opened(grid, levels, _joined(known, visits))
    np.minimum.at(levels, grid.cells(culled[0]), Kept.MOST)
    return levels


def _opened(grid: Grid, levels: np.ndarray, places: Places) -> np.ndarray:
    """With a patch round each of these that lies on culled ground, as one tried before its culling does."""
    stranded = grid.beyond_the_shore(levels)[grid.cells(places[0])] == Kept.NONE
    patches = _near(grid, (places[0][stranded], places[1][stranded]), _ROUND_A_TRIAL)
    levels = grid.beyond_the_shore(np.where(patches, levels.clip(min=Kept.FEW), levels)).astype(np.uint8)
    np.maximum.at(levels, grid.cells(places[0]), Kept.FEW)  # one on the very shore may be in a cell off land
    return levels


def _by_island(land: Survey) -> np.ndarray:
    islands = land.islands
    share = (
        land.references.groupby("island")["kept"].mean().reindex(islands.index).fillna(islands["kept"] * 1.0)
    )
    return np.select(
        [~islands["kept"], share == 1, share >= _MOST], [Kept.NONE, Kept.ALL, Kept.MOST], Kept.FEW
    )


def _probes(land: Survey) -> Places:
    """A small space holds few references, so its own pipelines say where it lies."""
    atlas, count = land.atlas, _PROBES // len(land.spaces)

    def drawn(space: Space) -> list:
        return space.sample(count, stratified=True) if atlas.traits.has_axes else draw(space, count)

    return atlas.locate(chain(*(members_of(atlas.space, space, drawn(space)) for space in land.spaces)))


def _joined(first: Places, second: Places) -> Places:
    return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])


def _near(grid: Grid, places: Places, reach: float) -> np.ndarray:
    """A disc round each pipeline, within its island. Near discs flow together."""
    return np.asarray(grid.gather(*places, widen=reach)[0] > 0.8)


def _rounded(grid: Grid, cells: np.ndarray) -> np.ndarray:
    """These cells and a few more, so that the ground has no pinholes or sharp bays."""
    filled = grid.beyond_the_shore(cells) * 1.0
    return np.asarray(cells | (ndimage.gaussian_filter(filled, _SMOOTHING) > 0.5))


def _thickly_held(grid: Grid, places: Places, references: int, share: float = _REACHED) -> np.ndarray:
    """The ground on which nearly all of these pipelines lie."""
    reached = np.zeros_like(grid.land)
    for _ in range(2 if len(places[0]) else 0):  # the more ground they cover, the more thinly they lie
        widen = max(1, np.sqrt(reached[grid.land].mean() * references / len(places[0])))
        (count,) = grid.gather(*places, widen=widen)
        reached = count >= max(np.quantile(count[grid.cells(places[0])], 1 - share), 0.1)
    return reached


def _within_ranges(grid: Grid, kept: Places, culled: Places) -> np.ndarray:
    """On each panel, the cells whose row and column both hold kept pipelines."""
    cells = np.zeros_like(grid.land)
    for number in np.unique(kept[1]):
        ours, theirs = (grid.cells(positions[island == number]) for positions, island in (kept, culled))
        rows, columns = map(_open_lines, cells.shape, ours, theirs)
        cells |= np.outer(rows, columns) & (grid.beyond_the_shore(grid.island) == number)
    return cells


def _open_lines(count: int, kept: np.ndarray, culled: np.ndarray) -> np.ndarray:
    """A line that holds no pipeline, as between two choices, is like the nearest that holds one."""
    is_open = np.isin(np.arange(count), kept)
    is_open |= ndimage.binary_closing(is_open, np.ones(4, bool))
    is_empty = ~is_open & ~np.isin(np.arange(count), culled)
    (nearest,) = ndimage.distance_transform_edt(is_empty, return_distances=False, return_indices=True)
    return np.asarray(is_open[nearest])
