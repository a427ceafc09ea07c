"""One fit of a boosted model, read at several numbers of rounds.

The libraries' own interfaces bin a table once for all its fits, and predict with only the new trees.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

ROUNDS = "n_estimators"
Stage = tuple[int, np.ndarray]  # so many rounds, and the margins of the rows to be scored


class _LightGBM:
    def __init__(self, X: Any, y: np.ndarray, scored: Any, classes: int) -> None:
        import lightgbm

        self._booster, self._scored = lightgbm.Booster, scored
        self._task: dict[str, Any] = {"objective": "binary" if classes else "regression"}
        if classes > 2:
            self._task = {"objective": "multiclass", "num_class": classes}
        self._task |= {"verbose": -1, "num_threads": 1, "feature_pre_filter": False, "force_col_wise": True}
        self._table = lightgbm.Dataset(X, y, params=self._task).construct()

    def stages(self, values: Mapping[str, Any], rounds: Sequence[int], seed: int) -> Iterator[Stage | None]:
        model = self._booster({**self._task, **values, "seed": seed}, self._table)
        margins: Any = 0.0
        read = 0
        for done in range(1, rounds[-1] + 1):
            model.update()
            if done not in rounds:
                yield None
                continue
            if model.current_iteration() > read:  # a round that finds no split adds no tree
                margins = margins + model.predict(self._scored, read, -1, raw_score=True, num_threads=1)
                read = model.current_iteration()
            yield done, margins


class _XGBoost:
    def __init__(self, X: Any, y: np.ndarray, scored: Any, classes: int) -> None:
        import xgboost

        self._booster = xgboost.Booster
        self._task: dict[str, Any] = {"objective": "binary:logistic" if classes else "reg:squarederror"}
        if classes > 2:
            self._task = {"objective": "multi:softprob", "num_class": classes}
        self._task |= {"verbosity": 0, "nthread": 1}
        self._table = xgboost.QuantileDMatrix(X, y, nthread=1)
        self._scored = xgboost.DMatrix(scored, nthread=1)

    def stages(self, values: Mapping[str, Any], rounds: Sequence[int], seed: int) -> Iterator[Stage | None]:
        model = self._booster({**self._task, **values, "seed": seed}, [self._table, self._scored])
        for done in range(1, rounds[-1] + 1):
            model.update(self._table, done - 1)
            yield (done, model.predict(self._scored, output_margin=True)) if done in rounds else None


TRAINERS: dict[str, type[_LightGBM | _XGBoost]] = {"LightGBM": _LightGBM, "XGBoost": _XGBoost}


def staged(
    trainer: _LightGBM | _XGBoost, values: Mapping[str, Any], rounds: Sequence[int], seconds: float, seed: int
) -> Iterator[tuple[int, np.ndarray, float]]:
    """The margins after each of `rounds`, and the processor time so far, without the caller's own.

    It ends early where the next number of rounds would take it past `seconds`.
    """
    settings = {name: value for name, value in values.items() if name != ROUNDS}
    spent, since = 0.0, time.process_time()
    for stage in filter(None, trainer.stages(settings, rounds, seed)):
        done, margins = stage
        spent += time.process_time() - since
        yield done, margins, spent
        following = next((count for count in rounds if count > done), done)
        if spent * following / done > seconds:
            return
        since = time.process_time()


class Margins:
    """Stands in for the fitted model, and takes its margins in place of rows. Regression has no classes."""

    def __init__(self, classes: int) -> None:
        self.classes_ = np.arange(classes)

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return self.predict_proba(margins).argmax(axis=1) if len(self.classes_) else margins

    def predict_proba(self, margins: np.ndarray) -> np.ndarray:
        margins = margins.astype(float)
        return np.asarray(
            softmax(margins, axis=1) if margins.ndim == 2 else expit(np.column_stack([-margins, margins]))
        )
