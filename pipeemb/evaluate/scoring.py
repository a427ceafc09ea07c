"""One evaluation: fit a pipeline on some rows, and take its loss on others."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from pipeemb.data import Dataset
from pipeemb.evaluate.calls import Target, build
from pipeemb.evaluate.metrics import METRICS, Predictions, metric_for, metrics_for
from pipeemb.evaluate.plan import chain, parse_value, plan
from pipeemb.evaluate.rounds import TRAINERS, Margins, staged
from pipeemb.evaluate.table import prepare
from pipeemb.pipeline import Pipeline

__all__ = ["prepare", "score", "score_by_rounds", "score_every_metric"]


class _Checked:
    """With `p=1` and fewer rows than neighbours, scikit-learn's own predicts nonsense and does not fail."""

    n_neighbors: int

    def fit(self, X: Any, y: Any) -> Any:
        if self.n_neighbors > len(y):
            raise ValueError(f"KNN needs {self.n_neighbors} rows, and got {len(y)}.")
        return super().fit(X, y)  # type: ignore[misc]


class _CheckedClassifier(_Checked, KNeighborsClassifier):
    pass


class _CheckedRegressor(_Checked, KNeighborsRegressor):
    pass


_STAND_INS: dict[Target, Target] = {
    "sklearn.neighbors:KNeighborsClassifier": _CheckedClassifier,
    "sklearn.neighbors:KNeighborsRegressor": _CheckedRegressor,
}


def score(
    pipeline: Pipeline,
    data: Dataset,
    train_rows: np.ndarray,
    test_rows: np.ndarray | None,
    *,
    metric: str | None = None,
    impute: bool = True,
    seed: int = 0,
) -> float:
    """The loss on `test_rows`, or for None on the dataset's own test part.

    Raises whatever the estimators raise. Without `impute`, gaps are left to the pipeline.
    """
    measure = METRICS[metric_for(prepare(data).shape.task, metric)]
    # A search tries many poor settings on purpose, and their loss says all that their warnings would.
    with warnings.catch_warnings(action="ignore"):
        return measure.of(*_predict(pipeline, data, train_rows, test_rows, impute, seed))


def score_every_metric(
    pipeline: Pipeline,
    data: Dataset,
    train_rows: np.ndarray,
    test_rows: np.ndarray | None,
    impute: bool,
    seed: int,
) -> dict[str, float]:
    """From one fit, the loss in each metric that the model's predictions allow."""
    with warnings.catch_warnings(action="ignore"):
        return _every_loss(*_predict(pipeline, data, train_rows, test_rows, impute, seed), data)


def score_by_rounds(
    pipeline: Pipeline,
    data: Dataset,
    train_rows: np.ndarray,
    test_rows: np.ndarray | None,
    rounds: Sequence[int],
    seconds: float,
    seed: int,
) -> list[tuple[int, float, dict[str, float]]]:
    """From one fit of a boosted model: after each of `rounds`, the seconds so far and every loss."""
    assert test_rows is not None
    [step], table = pipeline.steps, prepare(data)
    trainer = _trainer(step.value, data, tuple(train_rows.tolist()), tuple(test_rows.tolist()))
    values, y = {child.name: parse_value(child.value) for child in step.children}, table.y[test_rows]
    with warnings.catch_warnings(action="ignore"):
        return [
            (
                done,
                spent,
                _every_loss(
                    Predictions(Margins(table.classes), margins, table.classes, table.sought), y, data
                ),
            )
            for done, margins, spent in staged(trainer, values, rounds, seconds, seed)
        ]


@lru_cache(maxsize=1)
def _trainer(model: str, data: Dataset, train_rows: tuple[int, ...], test_rows: tuple[int, ...]) -> Any:
    table, train = prepare(data), list(train_rows)
    return TRAINERS[model](table.X[train], table.y[train], table.X[list(test_rows)], table.classes)


def _every_loss(predictions: Predictions, y: np.ndarray, data: Dataset) -> dict[str, float]:
    usual, *others = metrics_for(data.task)
    losses = {usual: METRICS[usual].of(predictions, y)}
    for name in others:
        with suppress(AttributeError, ValueError):
            losses[name] = METRICS[name].of(predictions, y)
    return losses


def _predict(
    pipeline: Pipeline,
    data: Dataset,
    train_rows: np.ndarray,
    test_rows: np.ndarray | None,
    impute: bool,
    seed: int,
) -> tuple[Predictions, np.ndarray]:
    table = prepare(data)
    if test_rows is None:
        assert data.test is not None
        parts = table.against(train_rows, data.test)
    else:
        parts = table.fold(train_rows, test_rows)
    steps = plan(pipeline, parts.shape, impute=impute, seed=seed)
    model = build(chain([call for step in steps for call in step.calls], steps), _STAND_INS)
    model.fit(parts.X_train, parts.y_train)
    classes = max(table.classes, parts.y_test.max() + 1) if table.classes else 0
    return Predictions(model, parts.X_test, classes, table.sought), parts.y_test
