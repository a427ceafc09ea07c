"""Measure a space's promising pipelines on 2,000 to 20,000 rows, for so many processor seconds a dataset.

The command adds large classification datasets that are not held back to the shipped knowledge of broad.
All that is finished is kept under --work, so the same command resumes.
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import median

import pandas as pd

import pipeemb as pe
from models.build.boosting_datasets import index
from models.build.forked import Forked
from models.build.knowledge import joined, kept
from pipeemb.evaluate.metrics import EVERY_METRIC, metrics_for
from pipeemb.evaluate.table import prepare
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import Job
from pipeemb.knowledge import merge_knowledge
from pipeemb.knowledge.facts import Facts
from pipeemb.knowledge.measuring import defaults, leaders, mutants
from pipeemb.knowledge.systematic import landmark_rows
from pipeemb.knowledge.table import QUICK
from pipeemb.shipped import MODELS
from pipeemb.space.usual import draw
from pipeemb.surrogate.portfolio import familiar

SIZES, SIZES_IF_DEAR = (5_000, 20_000, 2_000, 10_000, 3_000), (2_000, 4_000)
SCORED_ROWS, TIME_LIMIT, SECONDS = 4_000, 12.0, 230
# The share of a dataset's seconds by which each kind of pipeline has had its turn.
DEFAULTS, RANDOM, FAMILIAR, NEAR = 0.4, 0.52, 0.76, (0.84, 0.92, 1.0)


def sizes(datasets):
    usual, dear = cycle(SIZES), cycle(SIZES_IF_DEAR)
    for data in datasets:
        table = prepare(data)
        is_dear = table.shape.columns > 100 or table.classes > 8
        yield min(next(dear if is_dear else usual), len(data.y) * 3 // 4)


def measure(surrogate, data, rows, seconds):
    """A table as `measure_pipelines` gives. `surrogate` has learnt from small datasets."""
    space, rng, measured, ratios, late = surrogate.space, Random(data.name), {}, [1.0], Counter()
    whole = replace(data, test=None).subsample(rows + SCORED_ROWS)
    fold = whole.split_rows(1 - rows / len(whole.y), 0)
    profiles = surrogate.profiles.for_data(Facts(rows))
    validity = Validity(whole, impute=False, folds=[fold])

    def works(pipeline):
        return pipeline not in measured and not validity.why_invalid(pipeline)

    def fit_until(share, origin, pipelines):
        for pipeline, expected in zip(pipelines, profiles.seconds(pipelines), strict=True):
            if sum(row["seconds"] for row in measured.values()) > share * seconds:
                return
            # Kernel methods grow much faster than small datasets show.
            names = {node.value for node in pipeline.steps[-1].walk()}
            growth = (rows / 1500) ** 2 if "GaussianProcess" in names else 1
            growth *= max(1, rows / 4000) if names & {"SVC", "SVR", "KernelRidge"} else 1
            is_slow = expected * growth * median(ratios) > 0.7 * TIME_LIMIT or any(
                late[name] > 0 for name in names
            )
            if is_slow or not works(pipeline):
                continue
            outcome = pool.fit(Job(pipeline, *fold, EVERY_METRIC, impute=False))
            ratios.append(outcome.seconds / expected)
            late[pipeline.predictor] += 1 if outcome.status == "timeout" else -1
            facts = {"dataset": data.name, "pipeline": pipeline.text, "origin": origin, "rows": len(fold[0])}
            measured[pipeline] = facts | {"status": outcome.status, "seconds": outcome.seconds}
            measured[pipeline] |= outcome.losses or {}

    with Forked(whole, TIME_LIMIT) as pool:
        # Of a predictor's defaults, alone and scaled, the one that is expected to do better.
        plain = defaults(space, works)
        best_first = [plain[row] for row in surrogate.predict(plain).argsort()]
        plain = list({each.predictor: each for each in reversed(best_first)}.values())
        plain.sort(key=lambda each: (each.predictor in space.meta_predictors, best_first.index(each)))
        fit_until(DEFAULTS, "default", plain)
        fit_until(RANDOM, "random", rng.sample(draw(space, 200, rng.getrandbits(32)), 150))
        known = familiar(surrogate, space, works)[:150]
        fit_until(FAMILIAR, QUICK, rng.sample(known, len(known)))
        for share in NEAR:
            fit_until(
                share, QUICK, mutants(space, leaders(measured, metrics_for(data.task))[:6], 80, rng, works)
            )
    return pd.DataFrame(measured.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--work", type=Path, default=Path("pipeemb-out/measured"))
    options = parser.parse_args()

    listed = index(options.folder).query("part == 'large' and task == 'classification' and not held_back")
    datasets = [pe.read_dataset(path, "target", name=name) for name, path in listed["path"].items()]
    small, work = pe.read_knowledge("broad").without(listed.index), options.work / "broad"
    surrogate, tables, marks = cache(lambda: pe.Surrogate.fit(small.space, small)), [], []
    for data, rows in zip(datasets, sizes(datasets), strict=True):
        path = work / f"large/{data.name}.csv"
        tables.append(kept(path, lambda data=data, rows=rows: measure(surrogate(), data, rows, SECONDS)))
        marks.append(kept(work / f"landmarks/{data.name}.csv", partial(landmark_rows, data)))
    signatures = {data.name: data.signature for data in datasets}
    large = pe.Knowledge.from_measurements(
        joined(tables), small.space, "error", signatures, rows=pd.concat(marks)
    )
    merge_knowledge([small, large]).save(MODELS / "broad.knowledge.csv.xz")


if __name__ == "__main__":
    main()
