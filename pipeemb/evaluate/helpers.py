"""Steps that the libraries lack. Exported source holds copies of them, so they must not use pipeemb."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone


def resample_with_any_labels(X: Any, y: Any, sampler: Any) -> tuple[Any, Any]:
    """Run a sampler that fails on labels which are text."""
    labels, numbers = np.unique(y, return_inverse=True)
    X, numbers = clone(sampler).fit_resample(X, numbers)
    return X, labels[numbers]


def drop_outliers(X: Any, y: Any, detector: Any, by_class: bool = True) -> tuple[Any, Any]:
    """Drop the most outlying share of each class. A rare class looks outlying as a whole, and must stay."""
    fitted = clone(detector).fit(X)
    has_own_scores = hasattr(fitted, "negative_outlier_factor_")
    normality = fitted.negative_outlier_factor_ if has_own_scores else fitted.score_samples(X)
    y = np.asarray(y)
    keep = np.ones(len(y), dtype=bool)
    classes = y if by_class else np.zeros(len(y))
    for label in np.unique(classes):
        rows = np.flatnonzero(classes == label)
        worst_first = rows[np.argsort(normality[rows], kind="stable")]
        keep[worst_first[: int(detector.contamination * len(rows))]] = False
    return X[keep], y[keep]


class AnyLabels(ClassifierMixin, BaseEstimator):
    """Runs a classifier that takes only classes which are numbered from 0, with none missing."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> "AnyLabels":
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator).fit(X, numbers)
        return self

    def predict(self, X: Any) -> Any:
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)


class PowerScaler(BaseEstimator):
    """Shortens a target's upper tail by a root, or with `power=0` by the logarithm, and standardises it."""

    def __init__(self, power: float = 0.0) -> None:
        self.power = power

    def fit(self, y: Any, _: Any = None) -> "PowerScaler":
        low = y.min()
        # Values of zero or less are moved above zero, by an amount that does not depend on their unit.
        self.shift_ = 0.0 if low > 0 else 0.1 * ((y - low).mean() or 1.0) - low
        bent = self._bent(y)
        self.mean_, self.scale_ = bent.mean(), bent.std() or 1.0
        self.low_, self.high_ = bent.min(), bent.max()
        return self

    def transform(self, y: Any) -> Any:
        return (self._bent(y) - self.mean_) / self.scale_

    def inverse_transform(self, scaled: Any) -> Any:
        """A prediction far outside the known values would overflow, or have no root."""
        bent = np.clip(scaled * self.scale_ + self.mean_, self.low_, self.high_ + self.scale_)
        return (bent ** (1 / self.power) if self.power else np.exp(bent)) - self.shift_

    def _bent(self, y: Any) -> Any:
        return (y + self.shift_) ** self.power if self.power else np.log(y + self.shift_)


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
