"""The losses. Classes are numbered from 0, and a fold may lack some of them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from pipeemb.errors import unknown

EVERY_METRIC = "every metric"


class Predictions:
    """What a fitted model says of some rows. Each kind is computed once, and only if a metric asks for it."""

    def __init__(self, model: Any, X: Any, classes: int, sought: int | None) -> None:
        self._model, self._X, self._classes, self._sought = model, X, classes, sought

    @cached_property
    def labels(self) -> np.ndarray:
        return np.ravel(self._model.predict(self._X)).astype(int)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self._by_class(self._model.predict_proba(self._X))

    @cached_property
    def scores(self) -> dict[int, np.ndarray]:
        """For each class that is ranked, a score that is higher where the class is more likely.

        Of two classes only the sought one is ranked, and by margins where there are any, as in scikit-learn.
        """
        has_margins = hasattr(self._model, "decision_function")
        if hasattr(self._model, "predict_proba") and (self._sought is None or not has_margins):
            columns = self.probabilities
        else:
            margins = self._model.decision_function(self._X)
            columns = self._by_class(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins)
        return {label: column for label, column in enumerate(columns.T) if self._sought in (None, label)}

    def _by_class(self, columns: np.ndarray) -> np.ndarray:
        full = np.zeros((len(columns), self._classes))
        full[:, self._model.classes_] = columns
        if not np.isfinite(full).all():
            raise ValueError("The predicted probabilities are not finite.")
        return full


class Metric(NamedTuple):
    label: str
    loss: Callable[[np.ndarray, Any], float]  # of the true classes and the predictions
    needs: Literal["labels", "probabilities", "scores"] = "labels"

    def of(self, predictions: Predictions, y: np.ndarray) -> float:
        return self.loss(y, getattr(predictions, self.needs))


def _error(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(y != predicted))


def _tallies(y: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    """Per class: how many rows were right, belong to it, and were given to it."""
    classes = max(y.max(), predicted.max()) + 1
    return [np.bincount(rows, minlength=classes) for rows in (y[y == predicted], y, predicted)]


def _balanced_error(y: np.ndarray, predicted: np.ndarray) -> float:
    right, true, _ = _tallies(y, predicted)
    return float(1 - np.mean(right[true > 0] / true[true > 0]))


def _f1_loss(y: np.ndarray, predicted: np.ndarray) -> float:
    right, true, given = _tallies(y, predicted)
    seen = true + given > 0
    return float(1 - np.mean(2 * right[seen] / (true + given)[seen]))


def _log_loss(y: np.ndarray, probabilities: np.ndarray) -> float:
    tiny = np.finfo(float).eps
    return float(-np.mean(np.log(probabilities[np.arange(len(y)), y].clip(tiny, 1 - tiny))))


def _rankings(y: np.ndarray, scores: dict[int, np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each class: how many of its rows, and how many others, have each different score, highest first."""
    ranked = [label for label in scores if 0 < np.count_nonzero(y == label) < len(y)]
    if not ranked:
        raise ValueError("The rows to be scored are all of one class, so they cannot be ranked.")
    for label in ranked:
        level = np.unique(-scores[label], return_inverse=True)[1]
        yield np.bincount(level, y == label), np.bincount(level, y != label)


def _roc_auc_loss(y: np.ndarray, scores: dict[int, np.ndarray]) -> float:
    areas = [
        others @ (members.cumsum() - members / 2) / (members.sum() * others.sum())
        for members, others in _rankings(y, scores)
    ]
    return float(1 - np.mean(areas))


def _average_precision_loss(y: np.ndarray, scores: dict[int, np.ndarray]) -> float:
    precisions = [
        members @ (members.cumsum() / (members + others).cumsum()) / members.sum()
        for members, others in _rankings(y, scores)
    ]
    return float(1 - np.mean(precisions))


METRICS = {
    "error": Metric("error rate", _error),
    "balanced_error": Metric("balanced error rate", _balanced_error),
    "f1": Metric("1 − macro F1", _f1_loss),
    "log_loss": Metric("log loss", _log_loss, "probabilities"),
    "roc_auc": Metric("1 − ROC-AUC", _roc_auc_loss, "scores"),
    "average_precision": Metric("1 − average precision", _average_precision_loss, "scores"),
}


def metric_named(name: str) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]
