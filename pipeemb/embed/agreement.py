"""How well distances between vectors follow tree-edit distances, over all pairs of one sample."""

import numpy as np
from scipy.sparse import issparse, sparray

NEAREST = 10
_CHUNK = 2**17


class Yardstick:
    """A square matrix of tree distances, ranked once so that many sets of vectors can be held against it."""

    def __init__(self, distances: np.ndarray) -> None:
        self._upper = np.triu(np.ones(distances.shape, bool), 1)
        square = distances.astype(np.float32)
        self._pairs = square[self._upper]
        ordered, order = _sort_with(self._pairs, np.arange(len(self._pairs), dtype=np.uint32))
        self._ranks = np.empty_like(order)
        self._ranks[order] = _doubled_ranks(ordered)

        self._nearest = min(NEAREST, len(square) - 1)
        np.fill_diagonal(square, np.inf)
        self._is_near = square <= np.partition(square, self._nearest - 1)[:, self._nearest - 1, None]

    def measure(self, distances: np.ndarray) -> dict[str, float]:
        """Pearson, Spearman with tied ranks averaged, and recall. Overwrites the diagonal."""
        pairs = distances[self._upper]
        ordered, tree_ranks = _sort_with(pairs, self._ranks)
        np.fill_diagonal(distances, np.inf)
        hits = 0
        for start in range(0, len(distances), 256):
            rows = slice(start, start + 256)
            nearest = np.argpartition(distances[rows], self._nearest - 1)[:, : self._nearest]
            hits += np.take_along_axis(self._is_near[rows], nearest, axis=1).sum()
        return {
            "pearson": _pearson(pairs, self._pairs),
            "spearman": _pearson(_doubled_ranks(ordered), tree_ranks),
            "recall": hits / (len(distances) * self._nearest),
        }


def inner_products(vectors: np.ndarray | sparray) -> np.ndarray:
    products = vectors @ vectors.T
    return products.toarray() if issparse(products) else products


def vector_distances(products: np.ndarray, metric: str) -> np.ndarray:
    """Euclidean or cosine distances, from the vectors' float32 inner products."""
    squares = products.diagonal()
    if metric == "cosine":
        out = np.sqrt(np.outer(squares, squares))
        np.divide(products, out, out=out, where=out > 0)
        return np.maximum(np.subtract(1, out, out=out), 0, out=out)
    out = products * -2
    out += squares
    out += squares[:, None]
    return np.sqrt(np.maximum(out, 0, out=out), out=out)


def _sort_with(values: np.ndarray, payload: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort non-negative float32s, each with a uint32. Their bits sort alike, and far faster than argsort."""
    packed = np.empty(len(values), [("payload", "<u4"), ("value", "<f4")])
    packed["payload"], packed["value"] = payload, np.abs(values)  # a negative zero would sort last
    packed.view("<u8").sort()
    return packed["value"], packed["payload"]


def _doubled_ranks(ordered: np.ndarray) -> np.ndarray:
    """Twice the average rank of each of the sorted values, which is a whole number."""
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return np.repeat((edges[:-1] + edges[1:]).astype(np.uint32), np.diff(edges))


def _pearson(a: np.ndarray, b: np.ndarray) -> float:
    mean_a, mean_b, sums = a.mean(dtype=float), b.mean(dtype=float), np.zeros(3)
    for start in range(0, len(a), _CHUNK):
        x, y = a[start : start + _CHUNK] - mean_a, b[start : start + _CHUNK] - mean_b
        sums += x @ y, x @ x, y @ y
    return float(sums[0] / np.sqrt(sums[1] * sums[2])) if sums[1] and sums[2] else np.nan
