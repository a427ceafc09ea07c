"""The losses. Classes are numbered from 0, and a fold may lack some of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pipeemb.errors import unknown


class Metric(NamedTuple):
    label: str
    loss: Callable[[np.ndarray, np.ndarray], float]  # of the true classes and the predictions
    needs_probabilities: bool = False

    def of(self, model: Any, X: Any, y: np.ndarray, classes: int) -> float:
        if not self.needs_probabilities:
            return self.loss(y, np.ravel(model.predict(X)).astype(int))
        probabilities = np.zeros((len(y), classes))
        probabilities[:, model.classes_] = model.predict_proba(X)
        return self.loss(y, probabilities)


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


METRICS = {
    "error": Metric("error rate", _error),
    "balanced_error": Metric("balanced error rate", _balanced_error),
    "f1": Metric("1 − macro F1", _f1_loss),
    "log_loss": Metric("log loss", _log_loss, needs_probabilities=True),
}


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]
