"""Five cheap learners whose losses describe a dataset.

Rows, folds and seed are fixed here, so that losses on a new dataset compare with those in any knowledge file.
"""

import math
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate.crossvalidate import FoldResult
from pipeemb.evaluate.folds import Fold, make_folds
from pipeemb.evaluate.metrics import metric_named
from pipeemb.evaluate.scoring import score
from pipeemb.pipeline import Pipeline

ROWS = 1_000
FOLDS = 10

LANDMARKERS = {
    name: Pipeline.parse(name)
    for name in ("MajorityClass", "DecisionStump", "RandomTree", "GaussianNB", "NearestNeighbour")
}


def landmark(data: Dataset, *, metric: str = "error") -> dict[str, float]:
    """Each landmarker's mean loss, or NaN for one that cannot run on this data."""
    return {
        name: float(np.mean([math.nan if result.loss is None else result.loss for result in results]))
        for name, results in landmark_folds(data, metric=metric).items()
    }


def landmark_split(data: Dataset) -> tuple[Dataset, list[Fold]]:
    """The rows and the folds on which the landmarkers are measured."""
    sizes = np.unique(data.y, return_counts=True)[1]
    part = data.subsample(max(ROWS, 2 * len(sizes)), seed=0)
    largest = int(np.unique(part.y, return_counts=True)[1].max())
    groups = math.inf if part.groups is None else len(np.unique(part.groups))
    # Time is left aside, as the losses that these are compared with were measured on shuffled rows.
    return part, make_folds(replace(part, times=None), int(max(2, min(FOLDS, largest, groups))), seed=0)


def landmark_folds(data: Dataset, *, metric: str = "error") -> dict[str, list[FoldResult]]:
    metric_named(metric)
    part, folds = landmark_split(data)
    # With more threads, nearest neighbours at equal distances could come out in another order.
    with threadpool_limits(1):
        return {name: _run(pipeline, part, folds, metric) for name, pipeline in LANDMARKERS.items()}


def _run(pipeline: Pipeline, data: Dataset, folds: list[Fold], metric: str) -> list[FoldResult]:
    results: list[FoldResult] = []
    for number, (train, test) in enumerate(folds):
        start = time.process_time()
        try:
            loss = score(pipeline, data, train, test, metric=metric)
        except (ValueError, MemoryError, PipeembError) as error:
            return [*results, FoldResult(number, "crashed", None, time.process_time() - start, str(error))]
        results.append(FoldResult(number, "ok", loss, time.process_time() - start))
    return results
