"""How far a map can be trusted, measured against tree-edit distance."""

from dataclasses import dataclass

import numpy as np

NEAREST = 10


@dataclass(frozen=True)
class Quality:
    """Both figures are 1 for a perfect map, and None where there are too few pipelines to tell."""

    trustworthiness: float | None  # whether neighbours on the map are true neighbours
    spearman: float | None  # whether distances on the map keep their true order
    pipelines: int
    unseen: bool  # none of the pipelines is a reference; false only where the references are the whole space

    def __str__(self) -> str:
        figures = {"trustworthiness": self.trustworthiness, "Spearman": self.spearman}
        known = ", ".join(f"{name} {value:.2f}" for name, value in figures.items() if value is not None)
        if not known:
            return "too few pipelines to measure"
        return f"{known} against tree-edit distance, on {self.pipelines:,} {'unseen ' * self.unseen}pipelines"


def measure(points: np.ndarray, distances: np.ndarray, *, unseen: bool = True) -> Quality:
    """Compare points (n, any width) with their true distances (n, n)."""
    from scipy.spatial.distance import pdist, squareform
    from scipy.stats import spearmanr
    from sklearn.manifold import trustworthiness

    count = len(points)
    true, mapped = squareform(distances, checks=False), pdist(points)
    trust = rank_correlation = None
    if nearest := min(NEAREST, (count - 1) // 2):
        trust = float(
            trustworthiness(distances.astype(float), points, n_neighbors=nearest, metric="precomputed")
        )
        if np.ptp(true) > 0 and np.ptp(mapped) > 0:
            rank_correlation = float(spearmanr(true, mapped).statistic)
    return Quality(trust, rank_correlation, count, unseen)
