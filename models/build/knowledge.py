"""Measure the shipped knowledge of a space: whole pipelines on 96 published datasets.

A second round measures one shortlist of promising pipelines on them all. The culling paper's 16 also
get each predictor's defaults fold by fold, for its analyses. All that is finished is kept under --work, so
the same command resumes.
"""

import argparse
from dataclasses import replace
from functools import partial
from itertools import compress, cycle
from pathlib import Path

import numpy as np
import pandas as pd

import pipeemb as pe
from models.build import shared_datasets
from pipeemb.evaluate.metrics import METRICS
from pipeemb.evaluate.protocol import Protocol
from pipeemb.evaluate.table import prepare
from pipeemb.files import write_text
from pipeemb.knowledge.measuring import measure_pipelines, proven_in
from pipeemb.knowledge.systematic import landmark_rows, measure_defaults
from pipeemb.shipped import MODELS
from pipeemb.surrogate import openings

EVALUATIONS = {"broad": 51_000, "classic": 10_300}
LARGER_SETS = (300, 1000, 200, 500, 2000, 400)
BY_FOLD = Protocol(time_limit=30)
SHORTLIST_PER_PREDICTOR, SHORTLIST_SECONDS, SHORTLIST_SCORE = 8, 0.35, 0.08
DECIMALS = 4  # finer than one row in the 600 that are scored


def plan(datasets, evaluations):
    """Each dataset's training rows and pipelines. The dearer a fit, the fewer pipelines."""
    larger, rows, weights = cycle(LARGER_SETS), [], []
    for data in datasets:
        table = prepare(data)
        is_dear = table.shape.columns > 100 or table.classes > 8
        wanted = 200 if is_dear else next(larger) if len(data.y) >= 2000 else 300
        rows.append(min(wanted, len(data.y) * 2 // 3))
        weights.append((max(rows[-1], 300) * max(table.shape.columns, 30) * max(table.classes, 3)) ** -0.4)
    share = np.maximum(np.array(weights) / sum(weights), 0.4 / len(datasets))
    return zip(datasets, rows, np.ceil(evaluations * share / share.sum()).astype(int), strict=True)


def kept(path, measure):
    """The table at `path`, which is measured first if it is not there."""
    if not path.exists():
        write_text(path, measure().to_csv(index=False, float_format="%.6g"))
    return pd.read_csv(path)


def shortlist(space, table, metric="error"):
    """Each predictor's most complementary pipelines that are quick, and expected to lead on some dataset.

    A network's favourites hold its worst errors, so they teach it the most. Ensembles are left out, as
    they would double the cost.
    """
    surrogate = pe.Surrogate.fit(space, pe.Knowledge.from_measurements(table, space, metric))
    profiles = replace(surrogate.profiles, familiar=())  # so that it favours nothing for being measured
    found = []
    for name in (name for name in space.predictors if name not in space.meta_predictors):
        own = space.restrict([name])
        found += openings(replace(surrogate, profiles=profiles), own, SHORTLIST_PER_PREDICTOR)
    is_quick = profiles.seconds(found) < SHORTLIST_SECONDS
    leads = profiles.scores(found).min(axis=1) < SHORTLIST_SCORE
    return pd.DataFrame({"pipeline": [each.text for each in compress(found, is_quick & leads)]})


def joined(tables):
    table = pd.concat(tables).drop_duplicates(["dataset", "pipeline"])
    return table.round(dict.fromkeys(METRICS, DECIMALS) | {"seconds": 3})


def by_fold(datasets, work, pool):
    """The rows of the defaults on the paper's datasets. Broad's predictors include classic's."""
    path, predictors = work / "defaults.csv", pe.load_space("broad").predictors
    known = pe.read_knowledge(path) if path.exists() else None
    for data in datasets:
        has_all = (
            known and data.name in known.datasets and known.seconds.loc[data.name].count() == len(predictors)
        )
        if data.name in shared_datasets.NAMES and not has_all:
            known = measure_defaults(predictors, data, path, BY_FOLD, rows=1000, **pool)
    return known.evaluations


def pack(space, datasets, tables, folds, work):
    marks = [kept(work / f"landmarks/{data.name}.csv", partial(landmark_rows, data)) for data in datasets]
    names = [data.name for data in datasets]
    folds = folds[folds["predictor"].isin(space.predictors) & folds["dataset"].isin(names)]
    return pe.Knowledge.from_measurements(
        joined(tables),
        space,
        signatures={data.name: data.signature for data in datasets},
        rows=pd.concat([folds, *marks]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--space", choices=EVALUATIONS, default="broad")
    parser.add_argument("--work", type=Path, default=Path("pipeemb-out/measured"))
    parser.add_argument("--out", type=Path, default=MODELS, help="the folder for the knowledge file")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--scheduler", help="the address of a Dask scheduler")
    options = parser.parse_args()

    space, proven, tables = pe.load_space(options.space), [], []
    pool, work = {"workers": options.workers, "scheduler": options.scheduler}, options.work / options.space
    # The datasets kept for reporting come last, so that they choose no pipeline for the others.
    developed_on, held_out = shared_datasets.split(options.folder)
    datasets = [shared_datasets.read(options.folder, name) for name in developed_on + held_out]
    planned = list(plan(datasets, EVALUATIONS[options.space]))

    def measure(file, data, rows, count, **chosen):
        settings = {"rows": rows, "time_limit": 2 + rows / 500, **pool, **chosen}
        tables.append(table := kept(work / file, partial(measure_pipelines, space, data, count, **settings)))
        print(f"{file}: {len(table)} pipelines, {rows} rows, {table['seconds'].sum():.0f} s", flush=True)

    for data, rows, count in planned:
        measure(f"{data.name}.csv", data, rows, int(count), proven=proven)
        proven += proven_in(tables[-1], space)
    listed = kept(
        work / "shortlist/pipelines.csv", partial(shortlist, space, joined(tables[: len(developed_on)]))
    )
    for (data, rows, _), first in zip(planned, tables.copy(), strict=True):
        only = list(map(space.parse, listed["pipeline"]))
        measure(f"shortlist/{data.name}.csv", data, rows, len(only), only=only, known=first)
    knowledge = pack(space, datasets, tables, by_fold(datasets, options.work, pool), options.work)
    knowledge.save(options.out / f"{options.space}.knowledge.csv.xz")
    print(knowledge)


if __name__ == "__main__":
    main()
