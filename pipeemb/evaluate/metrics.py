"""The losses. Classes are numbered from 0, and a fold may lack some of them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from pipeemb.errors import unknown

EVERY_METRIC = "every metric"


class Predictions:
    """What a fitted model says of some rows. Each kind is computed once, and only if a metric asks for it."""

    def __init__(self, model: Any, X: Any, classes: int) -> None:
        self._model, self._X, self._classes = model, X, classes

    @cached_property
    def labels(self) -> np.ndarray:
        return np.ravel(self._model.predict(self._X)).astype(int)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self._by_class(self._model.predict_proba(self._X))

    @cached_property
    def scores(self) -> np.ndarray:
        """A column for each class, higher where the class is more likely."""
        if hasattr(self._model, "predict_proba"):
            return self.probabilities
        margins = self._model.decision_function(self._X)
        return self._by_class(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins)

    def _by_class(self, columns: np.ndarray) -> np.ndarray:
        full = np.zeros((len(columns), self._classes))
        full[:, self._model.classes_] = columns
        if not np.isfinite(full).all():
            raise ValueError("The predicted probabilities are not finite.")
        return full


class Metric(NamedTuple):
    label: str
    loss: Callable[[np.ndarray, np.ndarray], float]  # of the true classes and the predictions
    needs: Literal["labels", "probabilities", "scores"] = "labels"

    @property
    def needs_probabilities(self) -> bool:
        return self.needs == "probabilities"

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


def _thresholds(is_member: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many members of a class, and how many other rows, have each different score, highest first."""
    level = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(level, is_member), np.bincount(level, ~is_member)


def _present(y: np.ndarray) -> np.ndarray:
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError("The rows to be scored are all of one class, so they cannot be ranked.")
    return classes


def _roc_auc_loss(y: np.ndarray, scores: np.ndarray) -> float:
    areas = []
    for label in _present(y):
        members, others = _thresholds(y == label, scores[:, label])
        areas.append(others @ (members.cumsum() - members / 2) / (members.sum() * others.sum()))
    return float(1 - np.mean(areas))


def _average_precision_loss(y: np.ndarray, scores: np.ndarray) -> float:
    classes = _present(y)
    if scores.shape[1] == 2:  # of two classes, the rarer is the one sought
        classes = [1 - np.bincount(y).argmax()]
    precisions = []
    for label in classes:
        members, others = _thresholds(y == label, scores[:, label])
        precisions.append(members @ (members.cumsum() / (members + others).cumsum()) / members.sum())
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
    if name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]
