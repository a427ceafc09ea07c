"""What is to be predicted: a class or a quantity."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

Task = Literal["classification", "regression"]
TASKS: tuple[Task, ...] = get_args(Task)

_BANDS, _ROWS_PER_BAND = 5, 10


def strata(y: np.ndarray, task: Task) -> np.ndarray:
    """What a sample keeps in proportion: each row's class, or the band of the values in which it lies."""
    if task == "classification":
        return y
    bands = min(_BANDS, max(1, len(y) // _ROWS_PER_BAND))
    return np.asarray((pd.Series(y).rank(pct=True, method="min") * bands - 1e-9).astype(int))
