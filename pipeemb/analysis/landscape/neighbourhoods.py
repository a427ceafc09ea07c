"""Who is near whom, by tree-edit distance or in any vectors. No full matrix of distances is kept."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress

Distances = Callable[[np.ndarray], np.ndarray]  # from some rows to all

MAX_TREE_SECONDS = 7200
VOTERS = (1, 5, 20)
_CELLS_AT_ONCE = 2**21
_TIE = 1e-9


def by_tree(pipelines: Sequence[Pipeline], tags: bool, cost: str) -> Distances:
    from pipeemb.distance.matrix import distance_matrix, pair_seconds
    from pipeemb.distance.packed import PackedTrees

    packed, everyone = PackedTrees(pipelines, tags, cost), np.arange(len(pipelines))
    seconds = len(packed) ** 2 * pair_seconds(packed, len(packed))
    if seconds > MAX_TREE_SECONDS:
        raise PipeembError(
            f"Comparing these {len(packed):,} trees would take about {seconds / 3600:.0f} core-hours, and "
            f"the limit is {MAX_TREE_SECONDS // 3600}. Choose fewer runs with --run."
        )
    return lambda rows: distance_matrix(packed, rows, everyone)


def by_vectors(vectors: Any) -> Distances:
    """Squared Euclidean distance between the rows of a dense or sparse array."""
    from sklearn.metrics.pairwise import euclidean_distances

    exact = vectors.astype(float)
    return lambda rows: euclidean_distances(exact[rows], exact, squared=True)


def blocks(distances: Distances, rows: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of the rows at a time with their distances, in which a pipeline is endlessly far from itself."""
    step = max(1, _CELLS_AT_ONCE // count)
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        block = distances(part)
        block[np.arange(len(part)), part] = np.inf
        yield part, block


def nearest(block: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A mask of each row's nearest `counts`, and of all that tie with the last of them."""
    return block <= _least(block, counts.max())[np.arange(len(block)), counts - 1, None] + _TIE


@dataclass(frozen=True)
class Neighbourhoods:
    graph: csr_array  # symmetric: a neighbour's neighbour is the pipeline itself
    counts: np.ndarray  # how many each pipeline chose, before that
    to_best: np.ndarray  # the distance to the nearest of the best pipelines
    predicted: dict[int, np.ndarray]  # the mean loss of that many nearest other pipelines


def find_neighbours(
    name: str, distances: Distances, counts: np.ndarray, losses: np.ndarray, best: np.ndarray
) -> Neighbourhoods:
    """One pass over all pairs. `losses` is NaN for a failed pipeline, which is a neighbour but no voter."""
    known = np.isfinite(losses)
    chosen, to_best = [], np.empty(len(losses))
    predicted = {voters: np.empty(len(losses)) for voters in VOTERS if voters < known.sum()}
    with progress(f"Neighbours ({name})", len(losses)) as report:
        for rows, block in blocks(distances, np.arange(len(losses)), len(losses)):
            chosen.append(csr_array(nearest(block, counts[rows])))
            to_best[rows] = np.where(best[rows], 0, block[:, best].min(axis=1))
            for voters, means in _means_of_nearest(block[:, known], losses[known], list(predicted)).items():
                predicted[voters][rows] = means
            report(rows[-1] + 1)
    graph = csr_array(vstack(chosen))
    return Neighbourhoods(graph + graph.T, np.diff(graph.indptr), to_best, predicted)


def _means_of_nearest(block: np.ndarray, losses: np.ndarray, counts: list[int]) -> dict[int, np.ndarray]:
    """By count. Pipelines that tie for the last places share them, so that no order of the rows matters."""
    if not counts:
        return {}
    ordered, means = _least(block, max(counts)), {}
    rows, columns = np.nonzero(block <= ordered[:, -1:] + _TIE)
    distances, votes = block[rows, columns], losses[columns]
    for count in counts:
        last = ordered[rows, count - 1]
        inside = distances < last - _TIE
        tied = (distances <= last + _TIE) & ~inside
        places = count - np.bincount(rows, inside)
        shared = places * np.bincount(rows, tied * votes) / np.bincount(rows, tied)
        means[count] = (np.bincount(rows, inside * votes) + shared) / count
    return means


def _least(block: np.ndarray, count: int) -> np.ndarray:
    """Each row's, in order."""
    return np.sort(np.partition(block, count - 1, axis=1)[:, :count], axis=1)
