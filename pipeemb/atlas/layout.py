"""The one call to UMAP, which lays out every island's references side by side."""

import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pipeemb.errors import PipeembError, unknown
from pipeemb.progress import note

METRICS = ("euclidean", "cosine", "manhattan")
FEWEST_REFERENCES, _MOST_REFERENCES = 100, 50_000
_FEWEST_FOR_UMAP = 60
_EPOCHS = 100
_START_RADIUS = 5.0


@dataclass(frozen=True)
class UmapSettings:
    neighbours: int = 15
    min_distance: float = 0.5
    metric: str = "euclidean"

    def __post_init__(self) -> None:
        if not 2 <= self.neighbours <= 200:
            raise PipeembError(f"UMAP's neighbours must be from 2 to 200, not {self.neighbours}.")
        if not 0 <= self.min_distance <= 1:
            raise PipeembError(f"UMAP's minimum distance must be from 0 to 1, not {self.min_distance}.")
        if self.metric not in METRICS:
            raise unknown("metric", self.metric, METRICS)


def check_references(count: int) -> None:
    if not FEWEST_REFERENCES <= count <= _MOST_REFERENCES:
        raise PipeembError(f"Ask for {FEWEST_REFERENCES} to {_MOST_REFERENCES:,} references, not {count}.")


def lay_out(vectors: np.ndarray, island: np.ndarray, settings: UmapSettings | None, seed: int) -> np.ndarray:
    """Each vector's place in its island's unit disc, (n, 2).

    Small islands keep their principal plane, and so do all without `settings`.
    """
    members = [np.flatnonzero(island == number) for number in np.unique(island)]
    local = np.zeros((len(vectors), 2))
    for rows in members:
        local[rows] = _in_disc(principal_plane(vectors[rows]))
    large = [rows for rows in members if len(rows) >= _FEWEST_FOR_UMAP]
    if large and settings:
        for rows, layout in zip(large, _umap(vectors, local, large, settings, seed), strict=True):
            local[rows] = _in_disc(layout)
    return local


def principal_plane(vectors: np.ndarray) -> np.ndarray:
    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    return centred @ axes


def _in_disc(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    radius = np.quantile(np.linalg.norm(centred, axis=1), 0.98)
    return 0.9 * centred / radius if radius > 1e-9 else np.zeros_like(centred)


def _umap(
    vectors: np.ndarray, local: np.ndarray, members: list[np.ndarray], settings: UmapSettings, seed: int
) -> list[np.ndarray]:
    import numba
    from threadpoolctl import threadpool_limits

    _announce_compilation()
    with threadpool_limits():  # restores OpenMP's limit, which numba raises to every core when it starts
        numba.get_num_threads()
    from umap import UMAP

    rows = np.concatenate(members)
    ends = np.cumsum([len(part) for part in members])
    indices, distances = _neighbours_within(vectors, members, settings)
    side = int(np.ceil(np.sqrt(len(members))))
    start = np.concatenate(
        [local[part] + 2.5 * np.array(divmod(number, side)) for number, part in enumerate(members)]
    )
    reducer = UMAP(
        n_neighbors=settings.neighbours,
        min_dist=settings.min_distance,
        n_epochs=_EPOCHS,
        init=_START_RADIUS * start,
        precomputed_knn=(indices, distances),
        random_state=seed,
        n_jobs=1,
        compatibility_layout=True,
    )
    with warnings.catch_warnings():
        # UMAP warns that it cannot place new points with given neighbours, which is not asked of it.
        warnings.filterwarnings("ignore", "precomputed_knn")
        layout = reducer.fit_transform(vectors[rows])
    return np.split(layout.astype(float), ends[:-1])


def _neighbours_within(
    vectors: np.ndarray, members: list[np.ndarray], settings: UmapSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Exact neighbours that never cross islands, numbered through `members`. UMAP reads -1 as none."""
    from sklearn.neighbors import NearestNeighbors

    shape = sum(map(len, members)), settings.neighbours
    indices, distances = np.full(shape, -1), np.full(shape, np.inf, dtype=np.float32)
    first = 0
    for rows in members:
        count = min(settings.neighbours, len(rows))
        finder = NearestNeighbors(n_neighbors=count, metric=settings.metric, algorithm="brute")
        gaps, nearest = finder.fit(vectors[rows]).kneighbors(vectors[rows])
        block = slice(first, first + len(rows)), slice(count)
        indices[block], distances[block] = nearest + first, gaps
        first += len(rows)
    return indices, distances


def _announce_compilation() -> None:
    spec = find_spec("umap")
    assert spec is not None and spec.origin is not None
    from numba import config

    folder = Path(config.CACHE_DIR or Path(spec.origin).parent)  # type: ignore[attr-defined]
    if not any(folder.rglob("layouts.*.nbi")):
        note("UMAP compiles itself on first use. That takes a minute or two, once.")
