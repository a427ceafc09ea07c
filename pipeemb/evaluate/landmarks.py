"""Five cheap learners whose losses describe a dataset.

Rows, folds and seed are fixed here, so that losses on a new dataset compare with those in any knowledge file.
"""

from contextlib import suppress

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate.folds import Fold, make_folds
from pipeemb.evaluate.metrics import metric_for, metrics_for
from pipeemb.evaluate.scoring import score, score_every_metric
from pipeemb.pipeline import Pipeline

ROWS = 1_000
FOLDS = 10

# The first of each task learns nothing.
LANDMARKERS = {
    "classification": ("MajorityClass", "DecisionStump", "RandomTree", "GaussianNB", "NearestNeighbour"),
    "regression": ("MeanValue", "DecisionStump", "RandomTree", "BayesianRidge", "NearestNeighbour"),
}


def landmark(data: Dataset, *, metric: str | None = None) -> dict[str, float]:
    """Each landmarker's mean loss, or NaN for one that cannot run on this data."""
    metric = metric_for(data.task, metric)
    return {str(name): loss for name, loss in landmark_table(data, metric)[metric].items()}


def landmark_table(data: Dataset, metric: str | None = None) -> pd.DataFrame:
    """A row for each landmarker, with its mean loss in one metric, or else in all of the task's."""
    part, folds = landmark_split(data)
    columns = [metric] if metric else metrics_for(data.task)
    means = pd.DataFrame(index=list(LANDMARKERS[data.task]), columns=columns, dtype=float)

    def losses(pipeline: Pipeline, fold: Fold) -> dict[str, float]:
        if metric:
            return {metric: score(pipeline, part, *fold, metric=metric)}
        return score_every_metric(pipeline, part, *fold, True, 0)

    # With more threads, nearest neighbours at equal distances could come out in another order.
    with threadpool_limits(1):
        for name in means.index:
            with suppress(ValueError, MemoryError, PipeembError):
                pipeline = Pipeline.parse(name)
                means.loc[name] = pd.DataFrame([losses(pipeline, fold) for fold in folds]).mean(skipna=False)
    return means


def landmark_split(data: Dataset) -> tuple[Dataset, list[Fold]]:
    """The rows and the folds on which the landmarkers are measured. Groups and time hold as in a search."""
    part = data.subsample(max(ROWS, 2 * len(np.unique(data.strata))), seed=0)
    largest = int(np.unique(part.strata, return_counts=True)[1].max())
    if part.times is not None:
        apart = len(np.unique(part.times)) - 1
    else:
        apart = FOLDS if part.groups is None else len(np.unique(part.groups))
    folds = min(FOLDS, largest if data.task == "classification" else len(part.y) // 2, apart)
    return part, make_folds(part, max(2, folds), seed=0)
