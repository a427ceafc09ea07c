"""Measure the shipped knowledge of broad-regression, on the datasets that are not held back.

A second round measures one shortlist of promising pipelines on the small ones, and a third measures the large
ones. All that is finished is kept under --work, so the same command resumes.
"""

import argparse
from functools import cache, partial
from pathlib import Path

import pandas as pd

import pipeemb as pe
from models.build import large_knowledge
from models.build.boosting_datasets import index
from models.build.forked import Forked
from models.build.knowledge import kept, shortlist
from pipeemb.evaluate.table import prepare
from pipeemb.knowledge.measuring import measure_pipelines, proven_in
from pipeemb.knowledge.systematic import landmark_rows
from pipeemb.shipped import MODELS

SPACE, METRIC = "broad-regression", "r2"  # the one metric that has no unit
PIPELINES, PIPELINES_IF_WIDE, ROWS, ROWS_IF_WIDE = 600, 400, 500, 200
TIME_LIMIT, SECONDS_IF_LARGE = 1.5, 190


def joined(tables):
    table = pd.concat(tables).drop_duplicates(["dataset", "pipeline"])
    return table.round({"seconds": 3})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--work", type=Path, default=Path("pipeemb-out/measured"))
    options = parser.parse_args()

    space, work, proven, tables = pe.load_space(SPACE), options.work / SPACE, [], []
    listed = index(options.folder).query("task == 'regression' and not held_back")
    small, large = (
        [pe.read_dataset(path, "target", task="regression", name=name) for name, path in part["path"].items()]
        for _, part in listed.groupby("part")
    )

    def keep(file, measure):
        tables.append(table := kept(work / file, measure))
        print(f"{file}: {len(table)} pipelines, {table['seconds'].sum():.0f} s", flush=True)

    def measure(data, **chosen):
        is_wide = prepare(data).shape.columns > 50
        count, rows = (PIPELINES_IF_WIDE, ROWS_IF_WIDE) if is_wide else (PIPELINES, ROWS)
        return measure_pipelines(space, data, count, rows=rows, pool=Forked, time_limit=TIME_LIMIT, **chosen)

    for data in small:
        keep(f"{data.name}.csv", partial(measure, data, proven=proven))
        proven += proven_in(tables[-1], space, METRIC)
    chosen = kept(work / "shortlist/pipelines.csv", partial(shortlist, space, joined(tables), METRIC))
    only = list(map(space.parse, chosen["pipeline"]))
    for data, first in zip(small, tables.copy(), strict=True):
        keep(f"shortlist/{data.name}.csv", partial(measure, data, only=only, known=first))
    of_small = pe.Knowledge.from_measurements(joined(tables), space, METRIC)
    surrogate = cache(lambda: pe.Surrogate.fit(space, of_small))

    def measure_large(data, rows):
        return large_knowledge.measure(surrogate(), data, rows, SECONDS_IF_LARGE)

    for data, rows in zip(large, large_knowledge.sizes(large), strict=True):
        keep(f"large/{data.name}.csv", partial(measure_large, data, rows))

    datasets = small + large
    marks = [
        kept(work / f"landmarks/{data.name}.csv", partial(landmark_rows, data, METRIC)) for data in datasets
    ]
    signatures = {data.name: data.signature for data in datasets}
    knowledge = pe.Knowledge.from_measurements(
        joined(tables), space, METRIC, signatures, rows=pd.concat(marks)
    )
    knowledge.save(MODELS / f"{SPACE}.knowledge.csv.xz")
    print(knowledge)


if __name__ == "__main__":
    main()
