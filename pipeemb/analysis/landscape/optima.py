"""Local optima, their basins, and the network of escapes between them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph, csr_array

from pipeemb.analysis.landscape.neighbourhoods import Distances, blocks, nearest

KICK_SHARE = 0.05


@dataclass(frozen=True)
class Basins:
    """Optima are numbered from 0, best first."""

    optima: np.ndarray  # the row of the pipeline that stands for each optimum
    basin: np.ndarray  # the optimum that each pipeline descends to, or -1 if it meets only failures
    on_optimum: np.ndarray  # whether it is on that optimum's plateau

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.basin[self.basin >= 0], minlength=len(self.optima))


def descend(graph: csr_array, rank: np.ndarray, failed: np.ndarray, preferred: np.ndarray) -> Basins:
    """Steepest descent from every pipeline. Linked pipelines of equal loss form a plateau.

    A plateau without a better neighbour is one optimum, for which a `preferred` pipeline stands if it has
    one. On any other, a pipeline that is stuck takes the plateau's best exit. Ties go to the earlier row.
    """
    count, (source, target) = len(rank), graph.nonzero()
    level, better = rank[target] == rank[source], rank[target] < rank[source]
    flat = coo_array((np.ones(level.sum()), (source[level], target[level])), shape=graph.shape)
    plateau = csgraph.connected_components(flat, directed=False)[1]
    order = np.lexsort([~preferred, rank])
    place = np.argsort(order)

    def best_of(groups: np.ndarray, members: np.ndarray) -> np.ndarray:
        found = np.full(count, count)
        np.minimum.at(found, groups, place[members])
        return np.append(order, -1)[found]

    own_step = best_of(source[better], target[better])
    way_out = best_of(plateau[source[better]], target[better])[plateau]
    head = best_of(plateau, np.arange(count))[plateau]
    end = np.select([own_step >= 0, way_out >= 0], [own_step, way_out], head)
    while (end[end] != end).any():
        end = end[end]
    optima = order[(end[order] == order) & ~failed[order]]
    number = np.full(count, -1)
    number[optima] = np.arange(len(optima))
    return Basins(optima, number[end], (way_out < 0) & ~failed)


def escapes(basins: Basins, distances: Distances, counts: np.ndarray) -> pd.DataFrame:
    """Edges source, target, weight: the share of kicks from one optimum that descend to another, or back.

    A kick moves to any of the nearest twentieth of the pipelines, and at least twice as many as neighbours.
    """
    total = len(counts)
    reach = np.minimum(np.maximum(2 * counts, math.ceil(KICK_SHARE * total)), total - 1)
    edges = []
    for rows, block in blocks(distances, basins.optima, total):
        for row, kicked in zip(rows, nearest(block, reach[rows]), strict=True):
            targets, times = np.unique(basins.basin[kicked], return_counts=True)
            shares = zip(targets, times / times.sum(), strict=True)
            edges += [(basins.basin[row], target, share) for target, share in shares if target >= 0]
    return pd.DataFrame(edges, columns=["source", "target", "weight"])


def funnel_bottoms(basins: Basins, network: pd.DataFrame, rank: np.ndarray) -> np.ndarray:
    """Whether each optimum has no escape to a better one."""
    level = rank[basins.optima]
    improving = level[network["target"].to_numpy(int)] < level[network["source"].to_numpy(int)]
    return ~np.isin(np.arange(len(level)), network["source"][improving])
