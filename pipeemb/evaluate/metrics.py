"""The losses, from scikit-learn. Classes are numbered from 0, and a fold may lack some of them."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError, unknown
from pipeemb.evaluate.calls import resolve

EVERY_METRIC = "every metric"


class Predictions:
    """What a fitted model says of some rows. Each kind is computed once, and only if a metric asks for it."""

    def __init__(self, model: Any, X: Any, classes: int, sought: int | None) -> None:
        self._model, self._X, self._classes, self._sought = model, X, classes, sought

    @cached_property
    def labels(self) -> np.ndarray:
        return np.ravel(self._model.predict(self._X)).astype(int)

    @cached_property
    def values(self) -> np.ndarray:
        return np.ravel(self._model.predict(self._X))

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
    loss: Callable[[np.ndarray, Any], float]  # of the true classes or values, and the predictions
    needs: Literal["labels", "probabilities", "scores", "values"] = "labels"
    scorer: str | None = None  # scikit-learn's name for the score behind it, where the two agree on any rows

    @property
    def task(self) -> Task:
        return "regression" if self.needs == "values" else "classification"

    def of(self, predictions: Predictions, y: np.ndarray) -> float:
        return self.loss(y, getattr(predictions, self.needs))


def _theirs(name: str, y: np.ndarray, predicted: np.ndarray, **options: Any) -> float:
    return float(resolve(f"sklearn.metrics:{name}")(y, predicted, **options))


def _one_minus(name: str, y: np.ndarray, predicted: np.ndarray, **options: Any) -> float:
    return 1 - _theirs(name, y, predicted, **options)


def _error(y: np.ndarray, predicted: np.ndarray) -> float:
    return _theirs("zero_one_loss", y, predicted, normalize=False) / len(y)  # 1 - accuracy rounds otherwise


def _log_loss(y: np.ndarray, probabilities: np.ndarray) -> float:
    return _theirs("log_loss", y, probabilities, labels=range(probabilities.shape[1]))


def _ranking_loss(name: str, y: np.ndarray, scores: dict[int, np.ndarray]) -> float:
    """The mean over the classes that these rows can rank."""
    ranked = [label for label in scores if 0 < np.count_nonzero(y == label) < len(y)]
    if not ranked:
        raise ValueError("The rows to be scored are all of one class, so they cannot be ranked.")
    return float(np.mean([_one_minus(name, y == label, scores[label]) for label in ranked]))


# The first of each task is its default.
METRICS = {
    "error": Metric("error rate", _error, "labels", "accuracy"),
    "balanced_error": Metric(
        "balanced error rate", partial(_one_minus, "balanced_accuracy_score"), "labels", "balanced_accuracy"
    ),
    "f1": Metric("1 − macro F1", partial(_one_minus, "f1_score", average="macro"), "labels", "f1_macro"),
    "log_loss": Metric("log loss", _log_loss, "probabilities"),
    "roc_auc": Metric("1 − ROC-AUC", partial(_ranking_loss, "roc_auc_score"), "scores"),
    "average_precision": Metric(
        "1 − average precision", partial(_ranking_loss, "average_precision_score"), "scores"
    ),
    "rmse": Metric(
        "RMSE", partial(_theirs, "root_mean_squared_error"), "values", "neg_root_mean_squared_error"
    ),
    "mae": Metric("MAE", partial(_theirs, "mean_absolute_error"), "values", "neg_mean_absolute_error"),
    "r2": Metric("1 − R²", partial(_one_minus, "r2_score"), "values", "r2"),
}


def metrics_for(task: Task) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.task == task]


def metric_for(task: Task, name: str | None = None) -> str:
    """The name of the task's default metric, or `name` if that suits the task."""
    suitable = metrics_for(task)
    if name is not None and (its := metric_named(name).task) != task:
        raise PipeembError(
            f"The metric {name} is for {its}, and the data's task is {task}. "
            f"Choose among {', '.join(suitable)}, or give --task {its} (task=)."
        )
    return name or suitable[0]


def metric_named(name: str) -> Metric:
    if not isinstance(name, str) or name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]
