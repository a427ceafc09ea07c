"""How far a map can be trusted: against tree-edit distance, or by how much of the results it explains."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

NEAREST = 10


@dataclass(frozen=True)
class Quality:
    """Both figures are 1 for a perfect map, and None where there are too few pipelines to tell."""

    trustworthiness: float | None  # whether neighbours on the map are true neighbours
    spearman: float | None  # whether distances on the map keep their true order
    pipelines: int
    unseen: bool  # none of the pipelines is a reference; false only where the references are the whole space
    balanced: "Quality | None" = None  # the same on a sample that takes the predictors in turn

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Quality":
        return cls(**{**stored, "balanced": stored["balanced"] and cls(**stored["balanced"])})

    def __str__(self) -> str:
        figures = {"trustworthiness": self.trustworthiness, "Spearman": self.spearman}
        known = ", ".join(f"{name} {value:.2f}" for name, value in figures.items() if value is not None)
        if not known:
            return "too few pipelines to measure"
        which = "unseen pipelines" if self.unseen else "pipelines that shaped the map"
        return f"{known} against tree-edit distance, on {self.pipelines:,} {which}"

    def in_full(self) -> str:
        other, aside = self.balanced, ""
        if other and other.unseen and None not in (other.trustworthiness, other.spearman):
            aside = (
                f" ({other.trustworthiness:.2f} and {other.spearman:.2f} with equal numbers per predictor)"
            )
        return f"Map quality: {self}{aside}."


@dataclass(frozen=True)
class Explained:
    """The explained share of a behaviour map, beside those of its controls."""

    share: float | None  # None where too little was measured to tell
    controls: dict[str, float]
    judged_on: str  # as in "on 12 unseen datasets"

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Explained":
        return cls(**stored)

    @property
    def beats_controls(self) -> bool:
        return self.share is not None and self.share > max(0, *self.controls.values())

    def __str__(self) -> str:
        if self.share is None:
            return "the results do not show how much position explains"
        beside = "; ".join(f"{name}: {share:.2f}" for name, share in self.controls.items())
        aside = f" ({beside})" if beside else ""
        return f"position explains {self.share:.2f} of the loss's ranks {self.judged_on}{aside}"

    def in_full(self) -> str:
        return f"{str(self)[0].upper()}{str(self)[1:]}."


def explained_share(points: np.ndarray, ranks: np.ndarray) -> float:
    """How much of the ranks' variance the mean of each point's 10 nearest explains. Chance gives -0.1."""
    return share_of(neighbours_mean(points, ranks), ranks)


def share_of(guesses: np.ndarray, ranks: np.ndarray) -> float:
    return float(1 - ((guesses - ranks) ** 2).mean() / (ranks.var() or 1))


def group_mean(groups: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each of two or more items, the mean rank of the others in its group, or else of all others."""
    own = np.unique(groups, return_inverse=True)[1]
    others, total = np.bincount(own)[own] - 1, np.bincount(own, ranks)[own] - ranks
    return np.where(others > 0, total / others.clip(1), (ranks.sum() - ranks) / (len(ranks) - 1))


def neighbours_mean(points: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each of two or more points, the mean rank of its nearest others."""
    from scipy.spatial import KDTree

    nearest = KDTree(points).query(points, min(NEAREST + 1, len(points)))[1]
    # Among equal points, a point need not be the first of its own neighbours, nor one of them at all.
    own = nearest == np.arange(len(points))[:, None]
    own[~own.any(axis=1), -1] = True
    return np.asarray(ranks[nearest[~own].reshape(len(points), -1)].mean(axis=1))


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
