"""Cross-validating every pipeline of a space, or a uniform sample of it, with no racing."""

import math
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError, require
from pipeemb.evaluate.crossvalidate import cross_validate
from pipeemb.evaluate.folds import make_folds
from pipeemb.evaluate.metrics import metric_named
from pipeemb.evaluate.protocol import FOLDS, Protocol
from pipeemb.evaluate.spaces import imputes_itself, require_registered
from pipeemb.evaluate.table import prepare
from pipeemb.evaluate.workers import MEMORY_LIMIT, TIME_LIMIT, Workers
from pipeemb.files import PathLike
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress
from pipeemb.space import Space
from pipeemb.trials import Run, Trials
from pipeemb.trials.store import FILE_NAME, Evaluation, Store
from pipeemb.wording import as_figure

RUN = "census"
MAX_PIPELINES = 100_000


def evaluate_all(
    space: Space,
    data: Dataset,
    out: PathLike | None = None,
    *,
    sample: int | None = None,
    folds: int | None = None,
    metric: str | None = None,
    seed: int = 0,
    time_limit: float | None = TIME_LIMIT,
    memory_limit: float | None = MEMORY_LIMIT,
    **pool_options: Any,
) -> Trials:
    """Evaluate all of `space`, or `sample` pipelines of it, on the same folds of all rows.

    With `out`, the same call resumes and a larger sample continues. The order is random, so what an
    interrupted call leaves is a uniform sample. `pool_options` go to `Workers`.
    """
    require(space, Space, "The space", "Load one with pe.load_space.")
    require(data, Dataset, "The data", "Read them with pe.read_dataset.")
    folds = FOLDS if folds is None else folds
    protocol = Protocol(folds, metric, 0, seed, time_limit, memory_limit)
    metric, settings = protocol.metric_on(data), protocol.settings(data, folds)
    wanted, label = _pipelines(space, sample, seed), metric_named(metric).label
    require_registered(space, data.task)
    splits, impute = make_folds(data, folds, seed, metric), not imputes_itself(space)
    run = Run(
        RUN,
        space,
        label,
        tool="pipeemb",
        strategy=RUN,
        seed=seed,
        dataset=data.name,
        signature=data.signature,
        columns=prepare(data).shape.columns,
        metric_name=metric,
        folds=folds,
    )
    with closing(Store(None if out is None else Path(out) / FILE_NAME, space, settings)) as store:
        store.open_run(run, {})
        ledger = _Ledger(store, folds)
        if left := {pipeline.id: pipeline for pipeline in wanted if not ledger.is_done(pipeline)}:
            with (
                Workers(data, **protocol.limits, **pool_options) as pool,
                progress("Evaluating", len(wanted)) as report,
            ):
                results = cross_validate(pool, left, splits, metric=metric, seed=seed, impute=impute)
                for done, (name, outcomes) in enumerate(results, len(wanted) - len(left) + 1):
                    for fold, *observed in outcomes:
                        ledger.add(left[name], fold, seed, observed)
                    report(done, f"best {as_figure(ledger.best)}")
        return store.read()


def _pipelines(space: Space, sample: int | None, seed: int) -> list[Pipeline]:
    count = space.size if sample is None else sample
    if count > MAX_PIPELINES:
        many = "endlessly many" if count == math.inf else f"{count:,}"
        raise PipeembError(
            f"That is {many} pipelines of {space.name}, and the limit is {MAX_PIPELINES:,}. "
            "Give a smaller space, or a sample (--sample N, or sample= in Python)."
        )
    return space.sample(int(count), seed)


class _Ledger:
    """What the store holds, and the running best of the pipelines that ran on every fold."""

    def __init__(self, store: Store, folds: int) -> None:
        self._store, self._folds = store, folds
        earlier = store.evaluations(RUN)
        self._steps = len(earlier)
        self._start = time.monotonic() - (earlier[-1].elapsed if earlier else 0)
        self._losses: dict[Pipeline, list[Any]] = defaultdict(list)
        for evaluation in earlier:
            self._losses[evaluation.pipeline].append(evaluation.loss)
        self.best = min(map(self._mean, self._losses), default=math.inf)

    def is_done(self, pipeline: Pipeline) -> bool:
        losses = self._losses[pipeline]
        return len(losses) == self._folds or None in losses

    def add(self, pipeline: Pipeline, fold: int, seed: int, observed: list[Any]) -> None:
        if fold < len(self._losses[pipeline]):  # stored before an interruption
            return
        status, loss, seconds, error = observed
        self._losses[pipeline].append(loss)
        self._steps += 1
        improves = self._mean(pipeline) < self.best
        self.best = min(self.best, self._mean(pipeline))
        elapsed = time.monotonic() - self._start
        evaluation = Evaluation(pipeline, fold, seed, status, loss, seconds, error, elapsed, False)
        self._store.add(RUN, self._steps, evaluation, self.best if improves else None)

    def _mean(self, pipeline: Pipeline) -> float:
        losses = self._losses[pipeline]
        return fmean(losses) if len(losses) == self._folds and None not in losses else math.inf
