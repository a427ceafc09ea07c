"""UMAP's layout (McInnes, Healy and Melville, 2018) in numpy.

umap-learn compiles for over a minute on first use, and a run's first map has seconds.
"""

import numpy as np
from scipy.optimize import curve_fit
from scipy.sparse import coo_array

from pipeemb.atlas.layout import UmapSettings, principal_plane

_EPOCHS = 200
_NEGATIVES = 5
_RATE = 0.5
_START_SPREAD = 7.0
_LONGEST_MOVE = 4.0
_TETHER = 0.05  # a weak pull back to the start, without which clusters drift to no purpose


def umap_layout(vectors: np.ndarray, settings: UmapSettings, seed: int) -> np.ndarray:
    """Places (n, 2). They start from the principal plane, which keeps much of the order of long distances."""
    plane = principal_plane(vectors.astype(float))
    rng = np.random.default_rng(seed)
    points = plane @ [1, 1j] * _START_SPREAD / (plane.std() or 1)
    if len(points) > settings.neighbours and plane.any():
        points = points + rng.normal(0, 0.01, (len(points), 2)) @ [1, 1j]
        points = _descend(points.astype(np.complex64), fuzzy_graph(vectors, settings), settings, rng)
    return np.column_stack([points.real, points.imag]).astype(float)


def fuzzy_graph(vectors: np.ndarray, settings: UmapSettings) -> coo_array:
    """How surely each two points are neighbours. Each point's own weights sum to log2 of their number."""
    from sklearn.neighbors import NearestNeighbors

    finder = NearestNeighbors(n_neighbors=settings.neighbours - 1, metric=settings.metric, algorithm="brute")
    gaps, nearest = finder.fit(vectors).kneighbors()
    beyond = gaps - gaps[:, :1]
    low, high = np.zeros(len(gaps)), 100 * beyond.max(axis=1) + 1e-9
    for _ in range(30):
        middle = (low + high) / 2
        weights = np.exp(-beyond / middle[:, None])
        too_wide = weights.sum(axis=1) > np.log2(settings.neighbours)
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    rows = np.repeat(np.arange(len(gaps)), nearest.shape[1])
    one_way = coo_array((weights.ravel(), (rows, nearest.ravel())), shape=(len(gaps), len(gaps))).tocsr()
    return (one_way + one_way.T - one_way * one_way.T).tocoo()


def _descend(
    points: np.ndarray, graph: coo_array, settings: UmapSettings, rng: np.random.Generator
) -> np.ndarray:
    """Points are complex numbers. In each epoch an edge pulls with the chance that is its weight."""
    (a, b), start = _curve(settings.min_distance), points
    for epoch in range(_EPOCHS):
        pulling = rng.random(graph.nnz) < graph.data
        heads, tails = graph.row[pulling], graph.col[pulling]
        apart = points[heads] - points[tails]
        squared = apart.real**2 + apart.imag**2 + np.float32(1e-9)
        power = a * squared**b
        moves = -4 * b * power / squared / (1 + power) * apart  # twice, as the edge has two directions
        apart = points[heads] - points[rng.integers(len(points), size=(_NEGATIVES, len(heads)))]
        squared = apart.real**2 + apart.imag**2 + np.float32(1e-3)
        push = np.minimum(2 * b / squared / (1 + a * squared**b), _LONGEST_MOVE / np.sqrt(squared))
        moves += (push * apart).sum(axis=0)
        total = np.bincount(heads, moves.real, len(points)) + 1j * np.bincount(heads, moves.imag, len(points))
        total += _TETHER * (start - points)
        points = points + (_RATE * (1 - epoch / _EPOCHS) * total).astype(np.complex64)
    return points


def _curve(min_distance: float) -> tuple[float, float]:
    """`a` and `b` of the closeness 1 / (1 + a d^2b), which is about 1 up to the minimum distance."""
    distances = np.linspace(0, 3, 300)
    wanted = np.exp(-(distances - min_distance).clip(min=0))
    a, b = curve_fit(lambda d, a, b: 1 / (1 + a * d ** (2 * b)), distances, wanted)[0]
    return float(a), float(b)
