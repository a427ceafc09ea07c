"""Measure the shipped knowledge of a space: whole pipelines on 96 published datasets.

Each finished dataset is kept under --work, so the same command resumes.
"""

import argparse
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import shared_datasets

import pipeemb as pe
from pipeemb.evaluate.table import prepare
from pipeemb.files import write_text
from pipeemb.meta.measuring import measure_pipelines

EVALUATIONS = {"broad": 51_000, "classic": 10_300}
LARGER_SETS = (300, 1000, 200, 500, 2000, 400)
PROVEN_PER_DATASET = 3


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--space", choices=EVALUATIONS, default="broad")
    parser.add_argument("--work", type=Path, default=Path("pipeemb-out/measured"))
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--scheduler", help="the address of a Dask scheduler")
    options = parser.parse_args()

    space, proven = pe.load_space(options.space), []
    # The datasets kept for reporting come last, so that they choose no pipeline for the others.
    names = [name for part in shared_datasets.split(options.folder) for name in part]
    datasets = [shared_datasets.read(options.folder, name) for name in names]
    for data, rows, count in plan(datasets, EVALUATIONS[options.space]):
        path = options.work / options.space / f"{data.name}.csv"
        if not path.exists():
            pool = {"workers": options.workers, "scheduler": options.scheduler, "time_limit": 2 + rows / 500}
            table = measure_pipelines(space, data, int(count), rows=rows, proven=proven, **pool)
            write_text(path, table.to_csv(index=False, float_format="%.6g"))
        table = pd.read_csv(path)
        proven += map(space.parse, table.nsmallest(PROVEN_PER_DATASET, "error")["pipeline"])
        print(f"{data.name}: {len(table)} pipelines, {rows} rows, {table['seconds'].sum():.0f} s", flush=True)


if __name__ == "__main__":
    main()
