"""Measuring knowledge of whole pipelines on one dataset: many different pipelines, one fit each."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.data import Dataset
from pipeemb.evaluate.metrics import EVERY_METRIC, METRICS
from pipeemb.evaluate.registry import component
from pipeemb.evaluate.spaces import imputes_itself, require_registered
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import Job, Workers
from pipeemb.meta.surrogate.sampling import draw
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress
from pipeemb.space import Space

MOST_SCORED_ROWS = 600
_SHARE_PROVEN, _SHARE_NEAR = 0.08, 0.2
_GENERATIONS, _PARENTS = 3, 8
_PARENTS_PER_PREDICTOR = 2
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
    seed: int = 0,
    **pool_options: Any,
) -> pd.DataFrame:
    """A row for each of about `count` pipelines, all fitted on the same `rows` and scored on others.

    The column `origin` says why one was chosen: it is a predictor's `default`, a `random` draw, or `near`
    the best, either of this dataset or, as those in `proven`, of others. Pipelines that cannot work on this
    data are passed over. `pool_options` go to `Workers`.
    """
    require_registered(space)
    rows = min(rows or len(data.y), len(data.y) * 2 // 3)
    whole = data.take(range(len(data.y))).subsample(rows + MOST_SCORED_ROWS, seed)
    order = whole._stratified_order(seed)
    fold = np.sort(order[:rows]), np.sort(order[rows:])
    impute, rng = not imputes_itself(space), Random(f"{data.name} {seed}")
    validity = Validity(whole, impute=impute, folds=[fold])
    measured: dict[Pipeline, dict[str, Any]] = {}

    def is_wanted(pipeline: Pipeline) -> bool:
        return pipeline not in measured and _is_affordable(pipeline) and not validity.why_invalid(pipeline)

    with Workers(whole, **pool_options) as pool, progress(data.name, count) as report:

        def measure(origin: str, pipelines: Iterable[Pipeline]) -> None:
            jobs = [Job(pipeline, *fold, EVERY_METRIC, impute, seed) for pipeline in dict.fromkeys(pipelines)]
            measured.update({job.pipeline: {"origin": origin, "rows": rows} for job in jobs})
            for done, (job, outcome) in enumerate(pool.run(jobs), len(measured) - len(jobs) + 1):
                seconds = outcome.seconds if outcome.cpu_seconds is None else outcome.cpu_seconds
                facts = {"status": outcome.status, "seconds": seconds, "cause": outcome.error}
                measured[job.pipeline] |= facts | (outcome.losses or {})
                report(done, "pipelines")

        measure("default", defaults(space, lambda pipeline: not validity.why_invalid(pipeline)))
        usable = [pipeline for pipeline in dict.fromkeys(proven) if is_wanted(pipeline)]
        measure("near", rng.sample(usable, min(len(usable), round(count * _SHARE_PROVEN))))
        at_random = max(0, round(count * (1 - _SHARE_NEAR)) - len(measured))
        measure("random", draw(space, at_random, rng.getrandbits(32), is_wanted))
        for left in range(_GENERATIONS, 0, -1):
            wanted = (count - len(measured)) // left
            measure("near", _mutants(space, _leaders(measured), wanted, rng, is_wanted))
    table = pd.DataFrame(measured.values()).assign(dataset=data.name, pipeline=[p.text for p in measured])
    return table.reindex(
        columns=["dataset", "pipeline", "origin", "rows", "status", "seconds", "cause", *METRICS]
    )


def defaults(space: Space, works: Callable[[Pipeline], bool] = lambda _: True) -> list[Pipeline]:
    """Each predictor at its default values, alone and scaled; behind an imputer where it needs one."""
    found = []
    for start in dict.fromkeys([space.default, _with(space, space.default, "StandardScaler")]):
        swapped = [other for other in space.neighbours(start) if other.predictor != start.predictor]
        for pipeline in (start, *swapped):
            if pipeline.predictor in space.meta_predictors:
                pipeline = _with(space, pipeline, component(pipeline.predictor).default_base)
            imputed = _with(space, pipeline, "SimpleImputer")
            found += [each for each in (pipeline, imputed) if works(each)][:1]
    return found


def _with(space: Space, pipeline: Pipeline, name: str | None) -> Pipeline:
    """The pipeline with that component, or as it is if the space does not offer that."""
    offered = (other for other in space.neighbours(pipeline) if other.predictor == pipeline.predictor)
    return next((other for other in offered if any(node.value == name for node in other.walk())), pipeline)


def _is_affordable(pipeline: Pipeline) -> bool:
    nested = {node.value for step in pipeline.steps for child in step.children for node in child.walk()}
    return not nested & _SLOW or zlib.crc32(pipeline.text.encode()) % _SLOW_ENSEMBLES_ONE_IN == 0


def _leaders(measured: dict[Pipeline, dict[str, Any]]) -> list[Pipeline]:
    """The best pipelines of several predictors, by plain and by balanced error."""
    scored = [pipeline for pipeline, row in measured.items() if row["status"] == "ok"]
    leaders: list[Pipeline] = []
    for metric, count in (("error", _PARENTS), ("balanced_error", _PARENTS // 2)):
        own: list[Pipeline] = []
        for pipeline in sorted(scored, key=lambda each: measured[each][metric]):
            if sum(other.predictor == pipeline.predictor for other in own) < _PARENTS_PER_PREDICTOR:
                own.append(pipeline)
        leaders += own[:count]
    return leaders


def _mutants(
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
