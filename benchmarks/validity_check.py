"""Measure the validity check against really running sampled `broad` pipelines.

Half of the pipelines are drawn uniformly and half stratified. They are dealt out to the datasets, and
each is fitted on one of ten folds, which the check is told. Exits with 1 if a target is missed.
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd
from scipy import sparse

import pipeemb as pe
from models.build import shared_datasets
from pipeemb.evaluate import Validity, make_folds
from pipeemb.evaluate.workers import Job, Workers
from pipeemb.progress import progress

# With gaps, negative values, rare classes, categories and a sparse matrix among them.
DATASETS = ["secom", "waveform", "yeast", "gcredit", "dexter", "winequality", "shuttle", "ml-prove"]
TARGET = 0.9


def cut_down(data, rows, columns):
    data = data.subsample(rows)
    if sparse.issparse(data.X):
        fullest = np.argsort(-np.diff(data.X.tocsc().indptr), kind="stable")[:columns]
        return pe.Dataset(data.X[:, np.sort(fullest)], data.y, data.name)
    return pe.Dataset(data.X.iloc[:, :columns], data.y, data.name)


def judge_and_run(data, pipelines, metric):
    folds = make_folds(data, 10)
    checks = [Validity(data, metric=metric, impute=False, folds=[fold]) for fold in folds]
    jobs = [
        Job(each, *folds[at % 10], metric, impute=False, tag=at % 10) for at, each in enumerate(pipelines)
    ]
    with Workers(data, time_limit=600) as pool, progress(data.name, len(jobs)) as report:
        for done, (job, outcome) in enumerate(pool.run(jobs), 1):
            start = time.thread_time()
            reason = checks[job.tag].why_invalid(job.pipeline)
            yield {
                "dataset": data.name,
                "pipeline": str(job.pipeline),
                "fold": job.tag,
                "reason": reason,
                "check_ms": 1000 * (time.thread_time() - start),
                "run_ms": 1000 * (outcome.cpu_seconds or outcome.seconds),
                "status": outcome.status,
                "error": outcome.error,
            }
            report(done)


def summarise(results):
    ran, rejected = results["status"] == "ok", results["reason"].notna()
    counts = pd.DataFrame(
        {
            "pipelines": 1,
            "ran": ran,
            "falsely rejected": ran & rejected,
            "failed": ~ran,
            "caught": ~ran & rejected,
        }
    )
    table = counts.groupby(results["dataset"], sort=False).sum()
    table.loc["all"] = table.sum()
    return table.assign(share=table["caught"] / table["failed"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder that holds datasets/")
    parser.add_argument("--datasets", nargs="+", default=DATASETS, choices=shared_datasets.NAMES)
    parser.add_argument("--pipelines", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--columns", type=int, default=120)
    parser.add_argument("--metric", default="error")
    parser.add_argument("--seed", type=int, default=300, help="the rules were written with seeds below 300")
    parser.add_argument("--details", help="a CSV file for every pipeline's verdict and outcome")
    options = parser.parse_args()

    space, half = pe.load_space("broad"), options.pipelines // 2
    pipelines = space.sample(half, options.seed) + space.sample(options.pipelines - half, options.seed, True)
    pipelines = [pipelines[at] for at in np.random.default_rng(options.seed).permutation(len(pipelines))]
    rows = []
    for at, name in enumerate(options.datasets):
        data = cut_down(shared_datasets.read(options.folder, name), options.rows, options.columns)
        rows += judge_and_run(data, pipelines[at :: len(options.datasets)], options.metric)
    results = pd.DataFrame(rows)
    if options.details:
        results.to_csv(options.details, index=False)

    table = summarise(results)
    print(table.to_string(float_format="{:.1%}".format, na_rep="-"))
    print(f"Mean CPU ms per pipeline: {results['check_ms'].mean():.2f} to check, ", end="")
    print(f"{results['run_ms'].mean():.0f} to run")
    missed = results[(results["status"] != "ok") & results["reason"].isna()]
    print("Not caught:", missed["error"].str[:90].value_counts().rename_axis(None).to_string(), sep="\n")
    return table.loc["all", "falsely rejected"] > 0 or table.loc["all", "share"] < TARGET


if __name__ == "__main__":
    sys.exit(int(main()))
