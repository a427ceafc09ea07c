"""The few facts of a dataset that say which settings suit it, and how long a fit takes."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipeemb.data import Dataset, columns
from pipeemb.data.signature import Signature
from pipeemb.errors import PipeembError
from pipeemb.knowledge.table import Knowledge

_JUDGED = 5000  # values of a target, to tell its task
_VERY_WIDE = 1000  # columns, where a signature lists none


class Facts(NamedTuple):
    """Each is None where it is not known."""

    rows: float | None = None
    columns: float | None = None
    task: str | None = None
    classes: int | None = None
    spread: float | None = None  # of a regression's target, in whose unit some penalties are

    @classmethod
    def of(cls, data: Dataset) -> "Facts":
        return cls(*data.X.shape).with_target(data.y, data.task)

    @classmethod
    def given(cls, data: Any) -> "Facts":
        """Of a Dataset, of `(X, y)` as an estimator takes them, or of None."""
        if data is None or isinstance(data, Dataset):
            return cls() if data is None else cls.of(data)
        X, y = data if isinstance(data, tuple | list) and len(data) == 2 else ((), ())
        shape, target = X.shape if hasattr(X, "shape") else np.shape(X), pd.Series(np.ravel(y))
        if len(shape) != 2 or not 0 < shape[0] == len(target):
            raise PipeembError(
                "The data must be a Dataset, or (X, y) with one target value for each row of X."
            )
        some = target.dropna().iloc[:: len(target) // _JUDGED + 1]
        is_measured = some.dtype.kind == "f" and bool((some % 1).any())
        is_quantity = is_measured or (
            some.dtype.kind in "fiu" and columns.is_quantity(columns.as_labels(some), "")
        )
        return cls(*shape).with_target(
            target.dropna().to_numpy(), "regression" if is_quantity else "classification"
        )

    def with_target(self, y: np.ndarray, task: str) -> "Facts":
        if task == "regression":
            return self._replace(task=task, spread=float(np.nanstd(np.asarray(y, float))) or None)
        return self._replace(task=task, classes=len(set(np.ravel(y).tolist())))

    def numbers(self) -> np.ndarray:
        """Of a size near 1, with NaN for what is not known. The first is the size on which time depends."""
        rows, is_regression = _log(self.rows, 1000), self.task == "regression"
        unit = 0.0 if self.task == "classification" else _log(self.spread, 1) / math.log(10)
        return np.array(
            [
                rows,
                np.maximum(rows, 0),
                _log(self.columns, 15),
                0.0 if is_regression else _log(self.classes, 2),
                math.nan if self.task is None else is_regression,
                math.tanh(unit),
                math.tanh(unit - 2) + math.tanh(2),
            ]
        )


TIMED = slice(
    2, 4
)  # of those numbers, the two by which one pipeline slows more than another, beside the rows


def facts_in(knowledge: Knowledge) -> dict[str, Facts]:
    """What the knowledge tells of each dataset on which it measured whole pipelines."""
    found = {}
    for name, table in knowledge.measurements.groupby("dataset", observed=True, sort=False):
        facts = Facts(rows=table["rows"].median() if table["rows"].notna().any() else None)
        if "r2" in table and (scored := table[table["r2"] > 0]).size and "rmse" in table:
            spread = float((scored["rmse"] / np.sqrt(scored["r2"])).median())  # the loss is 1 − R²
            facts = facts._replace(task="regression", spread=spread)
        if text := knowledge.signatures.get(str(name)):
            signature = Signature.from_text(text)
            facts = facts._replace(
                rows=facts.rows or signature.rows, columns=len(signature.probes) or _VERY_WIDE
            )
            if "error" in table and table["error"].notna().any():
                facts = facts._replace(task="classification", classes=len(signature.class_shares))
        found[str(name)] = facts
    return found


def _log(number: float | None, usual: float) -> float:
    return math.log(number / usual) if number else math.nan
