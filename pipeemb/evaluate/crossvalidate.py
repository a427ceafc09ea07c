"""Cross-validation of several pipelines in worker processes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipeemb.data import Dataset
from pipeemb.evaluate.folds import Fold, make_folds
from pipeemb.evaluate.plan import plan
from pipeemb.evaluate.table import prepare
from pipeemb.evaluate.workers import Job, Outcome, Workers
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress


class FoldResult(NamedTuple):
    fold: int
    status: str
    loss: float | None
    seconds: float  # of processor time where that is known, so that a busy machine does not inflate it
    error: str | None = None


def compare_pipelines(
    pipelines: Iterable[Pipeline],
    data: Dataset,
    *,
    folds: int = 10,
    metric: str | None = None,
    seed: int = 0,
    **pool_options: Any,
) -> pd.DataFrame:
    """A row for each pipeline, all cross-validated on the same folds. `pool_options` go to `Workers`."""
    named, splits = {str(pipeline): pipeline for pipeline in pipelines}, make_folds(data, folds, seed, metric)
    for pipeline in named.values():
        plan(pipeline, prepare(data).shape, impute=True, seed=seed)  # a misspelt name stops everything now
    rows = {}
    with Workers(data, **pool_options) as pool, progress("Cross-validating", len(named)) as report:
        for name, results in cross_validate(pool, named, splits, metric=metric, seed=seed):
            losses = np.array([result.loss for result in results], dtype=float)
            rows[name] = {
                "pipeline": name,
                "status": results[-1].status,
                "loss": losses.mean(),
                "std": losses.std(),
                "seconds": sum(result.seconds for result in results),
                "losses": losses.tolist(),
                "error": results[-1].error,
            }
            report(len(rows))
    return pd.DataFrame([rows[name] for name in named])


def cross_validate(
    pool: Workers,
    pipelines: Mapping[str, Pipeline],
    folds: list[Fold],
    *,
    metric: str | None = None,
    impute: bool = True,
    seed: int = 0,
) -> Iterator[tuple[str, list[FoldResult]]]:
    """Each pipeline's name and results as soon as it is done. A pipeline stops at its first failed fold."""
    outcomes: dict[str, dict[int, Outcome]] = {name: {} for name in pipelines}

    def jobs() -> Iterator[Job]:
        for name, pipeline in pipelines.items():
            for number, (train, test) in enumerate(folds):
                if name in outcomes and all(done.status == "ok" for done in outcomes[name].values()):
                    yield Job(pipeline, train, test, metric, impute, seed, tag=(name, number))

    for job, outcome in pool.run(jobs()):
        name, number = job.tag
        if name in outcomes:
            outcomes[name][number] = outcome
            if results := _if_finished(outcomes[name], len(folds)):
                del outcomes[name]
                yield name, results


def _if_finished(outcomes: dict[int, Outcome], folds: int) -> list[FoldResult] | None:
    """The folds in order up to the first failure, which is the same for any number of workers."""
    results = []
    for number in range(folds):
        if number not in outcomes:
            return None
        outcome = outcomes[number]
        seconds = outcome.seconds if outcome.cpu_seconds is None else outcome.cpu_seconds
        results.append(FoldResult(number, outcome.status, outcome.loss, seconds, outcome.error))
        if outcome.status != "ok":
            break
    return results
