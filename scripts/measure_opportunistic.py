"""Measure the shipped opportunistic knowledge: the by-products of SMAC searches of `broad`.

The searches are stored under --runs, so the script resumes.
"""

import argparse
from pathlib import Path

import pandas as pd
import shared_datasets

import pipeemb as pe
from pipeemb.meta import knowledge_from_trials, merge_knowledge
from pipeemb.optimise import Searcher
from pipeemb.shipped import MODELS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--runs", type=Path, default=Path("pipeemb-out/opportunistic"))
    parser.add_argument("--out", type=Path, default=MODELS / "broad-opportunistic.knowledge.csv")
    parser.add_argument(
        "--rows", type=int, default=500, help="rows of each dataset, a quarter of them unused"
    )
    parser.add_argument("--seeds", type=int, default=3, help="searches of each dataset")
    parser.add_argument("--trials", type=int, default=50, help="pipelines in each search")
    parser.add_argument("--seconds", type=float, default=60, help="the most that one search may take")
    parser.add_argument("--only", nargs="+", help="search just these datasets, and save no table")
    parser.add_argument("--time-limit", type=float, default=10, help="seconds for one fit")
    options = parser.parse_args()

    space, tables = pe.load_space("broad"), []
    for name in options.only or shared_datasets.NAMES:
        whole = shared_datasets.read(options.folder, name)
        sample = whole.take(range(len(whole.y))).subsample(options.rows, 0)
        with Searcher(space, sample, options.runs / name, time_limit=options.time_limit) as searcher:
            for seed in range(options.seeds):
                result = searcher.run(
                    f"seed {seed}", trials=options.trials, seconds=options.seconds, seed=seed
                )
                print(name, result.name, result.loss, flush=True)
            tables.append(knowledge_from_trials(searcher.trials(), whole))
    if options.only:
        return
    # Landmarked culling compares datasets by the landmarkers, which no search runs.
    searched, systematic = merge_knowledge(tables), pe.read_knowledge("classic").rows
    rows = pd.concat([searched.rows, systematic[systematic["role"] == "landmarker"]])
    pe.Knowledge.from_rows(rows, signatures=searched.signatures, base="opportunistic").save(options.out)


if __name__ == "__main__":
    main()
