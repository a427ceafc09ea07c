"""Measuring knowledge of whole pipelines on one dataset: many different pipelines, one fit each."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from random import Random
from typing import Any

import pandas as pd

from pipeemb.data import Dataset
from pipeemb.evaluate.metrics import EVERY_METRIC, metrics_for
from pipeemb.evaluate.registry import component
from pipeemb.evaluate.spaces import imputes_itself, require_registered
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import Job, Workers
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress
from pipeemb.space import Space
from pipeemb.space.usual import draw, usable, with_component

MOST_SCORED_ROWS = 600
_SHARE_PROVEN, _SHARE_NEAR = 0.08, 0.2
_GENERATIONS, _PARENTS = 3, 8
_PARENTS_PER_PREDICTOR, _PROVEN_PER_DATASET = 2, 3
# An ensemble of these takes ten times as long as the rest, and is seldom better than its learner alone.
_SLOW = {"RandomForest", "ExtraTrees", "HistGradientBoosting", "MLP", "GaussianProcess"}
_SLOW_ENSEMBLES_ONE_IN = 5


def measure_pipelines(
    space: Space,
    data: Dataset,
    count: int,
    *,
    rows: int | None = None,
    proven: Sequence[Pipeline] = (),
    only: Sequence[Pipeline] | None = None,
    known: pd.DataFrame | None = None,
    record: Callable[[dict[str, Any]], None] = lambda _: None,
    seed: int = 0,
    pool: Callable[..., Any] = Workers,
    **pool_options: Any,
) -> pd.DataFrame:
    """A row for each of about `count` pipelines, all fitted on the same `rows` and scored on others.

    The column `origin` says why one was chosen: it is a predictor's `default`, a `random` draw, or `near`
    the best, either of this dataset or, as those in `proven`, of others. Pipelines that cannot work on this
    data are passed over. With `only`, it measures just those, on the same rows. Rows in `known` are not
    measured again, and `record` gets each new one. `pool_options` go to `pool`.
    """
    require_registered(space, data.task)
    metrics = metrics_for(data.task)
    rows = min(rows or len(data.y), len(data.y) * 2 // 3)
    whole = data.take(range(len(data.y))).subsample(rows + MOST_SCORED_ROWS, seed)
    fold = whole.split_rows(1 - rows / len(whole.y), seed)
    impute, rng = not imputes_itself(space), Random(f"{data.name} {seed}")
    validity = Validity(whole, impute=impute, folds=[fold])
    stored = {} if known is None else {row["pipeline"]: row for row in known.to_dict("records")}
    measured: dict[Pipeline, dict[Any, Any]] = {}

    def works(pipeline: Pipeline) -> bool:
        return not validity.why_invalid(pipeline)

    def is_wanted(pipeline: Pipeline) -> bool:
        return pipeline not in measured and _is_affordable(pipeline) and works(pipeline)

    with ExitStack() as stack, progress(data.name, count) as report:
        started = cache(lambda: stack.enter_context(pool(whole, **pool_options)))

        def measure(origin: str, pipelines: Iterable[Pipeline]) -> None:
            facts = {"dataset": data.name, "origin": origin, "rows": len(fold[0]), **dict.fromkeys(metrics)}
            chosen = {each: stored.get(each.text) or {**facts, "pipeline": each.text} for each in pipelines}
            measured.update(chosen)
            jobs = [
                Job(each, *fold, EVERY_METRIC, impute, seed) for each in chosen if each.text not in stored
            ]
            finished = started().run(jobs) if jobs else ()
            for done, (job, outcome) in enumerate(finished, len(measured) - len(jobs) + 1):
                seconds = outcome.seconds if outcome.cpu_seconds is None else outcome.cpu_seconds
                measured[job.pipeline] |= {
                    "status": outcome.status,
                    "seconds": seconds,
                    **(outcome.losses or {}),
                }
                record(measured[job.pipeline])
                report(done, "pipelines")

        if only is not None:
            measure("near", usable(space, only, works))
        else:
            measure("default", defaults(space, works))
            good = [pipeline for pipeline in dict.fromkeys(proven) if is_wanted(pipeline)]
            measure("near", rng.sample(good, min(len(good), round(count * _SHARE_PROVEN))))
            at_random = max(0, round(count * (1 - _SHARE_NEAR)) - len(measured))
            measure("random", draw(space, at_random, rng.getrandbits(32), is_wanted))
            for left in range(_GENERATIONS, 0, -1):
                wanted = (count - len(measured)) // left
                measure("near", mutants(space, leaders(measured, metrics), wanted, rng, is_wanted))
    columns = ["dataset", "pipeline", "origin", "rows", "status", "seconds", *metrics]
    return pd.DataFrame(measured.values(), columns=columns).astype(dict.fromkeys(metrics, float))


def proven_in(measurements: pd.DataFrame, space: Space, metric: str = "error") -> list[Pipeline]:
    """The few best pipelines of each dataset."""
    tables = (table for _, table in measurements.groupby("dataset", sort=False, observed=True))
    best = (text for table in tables for text in table.nsmallest(_PROVEN_PER_DATASET, metric)["pipeline"])
    return list(map(space.parse, best))


def defaults(space: Space, works: Callable[[Pipeline], bool] = lambda _: True) -> list[Pipeline]:
    """Each predictor at its default values, alone and scaled; behind an imputer where it needs one."""
    found = []
    for start in dict.fromkeys([space.default, with_component(space, space.default, "StandardScaler")]):
        swapped = [other for other in space.neighbours(start) if other.predictor != start.predictor]
        for pipeline in (start, *swapped):
            if pipeline.predictor in space.meta_predictors:
                pipeline = with_component(space, pipeline, component(pipeline.predictor).default_base)
            found.append(pipeline)
    return usable(space, found, works)


def _is_affordable(pipeline: Pipeline) -> bool:
    nested = {node.value for step in pipeline.steps for child in step.children for node in child.walk()}
    return not nested & _SLOW or zlib.crc32(pipeline.text.encode()) % _SLOW_ENSEMBLES_ONE_IN == 0


def leaders(measured: dict[Pipeline, dict[Any, Any]], metrics: list[str]) -> list[Pipeline]:
    """The best pipelines of several predictors, by the first metric and by the second."""
    scored = [pipeline for pipeline, row in measured.items() if row["status"] == "ok"]
    found: list[Pipeline] = []
    for metric, count in ((metrics[0], _PARENTS), (metrics[1], _PARENTS // 2)):
        own: list[Pipeline] = []
        for pipeline in sorted(scored, key=lambda each: measured[each][metric]):
            if sum(other.predictor == pipeline.predictor for other in own) < _PARENTS_PER_PREDICTOR:
                own.append(pipeline)
        found += own[:count]
    return found


def mutants(
    space: Space, parents: list[Pipeline], count: int, rng: Random, is_wanted: Callable[[Pipeline], bool]
) -> list[Pipeline]:
    found: dict[Pipeline, None] = {}
    for _ in range(20 * count if parents else 0):
        mutant = rng.choice(parents)
        for _ in range(rng.randint(1, 3)):
            mutant = space.mutate(mutant, rng)
        if len(found) < count and is_wanted(mutant):
            found[mutant] = None
    return list(found)
