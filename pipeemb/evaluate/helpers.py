"""Steps that the libraries lack. Exported source holds copies of them, so they must not use pipeemb."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone


def resample_with_any_labels(X: Any, y: Any, sampler: Any) -> tuple[Any, Any]:
    """Run a sampler that fails on labels which are text."""
    labels, numbers = np.unique(y, return_inverse=True)
    X, numbers = clone(sampler).fit_resample(X, numbers)
    return X, labels[numbers]


def drop_outliers(X: Any, y: Any, detector: Any) -> tuple[Any, Any]:
    """Drop the most outlying share of each class. A rare class looks outlying as a whole, and must stay."""
    fitted = clone(detector).fit(X)
    has_own_scores = hasattr(fitted, "negative_outlier_factor_")
    normality = fitted.negative_outlier_factor_ if has_own_scores else fitted.score_samples(X)
    y = np.asarray(y)
    keep = np.ones(len(y), dtype=bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        worst_first = rows[np.argsort(normality[rows], kind="stable")]
        keep[worst_first[: int(detector.contamination * len(rows))]] = False
    return X[keep], y[keep]


class InterquartileRange(BaseEstimator):
    """A row is as outlying as its farthest value, in interquartile ranges from the column's median."""

    def __init__(self, contamination: float = 0.05) -> None:
        self.contamination = contamination

    def fit(self, X: Any, y: Any = None) -> "InterquartileRange":
        low, self.median_, high = np.nanpercentile(X, [25, 50, 75], axis=0)
        self.range_ = np.where(high > low, high - low, np.inf)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        return -np.nan_to_num(np.abs(np.asarray(X) - self.median_) / self.range_).max(axis=1)
