"""Measure the shipped systematic knowledge: each predictor at its defaults on the 16 published datasets.

It resumes, so delete models/broad.knowledge.csv to start afresh. The five predictors of `classic` are
the same estimators as in `broad`, and their rows are copied.
"""

import argparse
from pathlib import Path

import shared_datasets

import pipeemb as pe
from pipeemb.evaluate.systematic import Protocol, measure_defaults
from pipeemb.shipped import MODELS

PROTOCOL = Protocol(rows=1000, folds=10, seed=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--out", type=Path, default=MODELS)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--time-limit", type=float, default=30, help="seconds for one fit on an idle core")
    parser.add_argument("--retry", action="store_true", help="measure again what met a limit")
    options = parser.parse_args()

    for name in shared_datasets.NAMES:
        knowledge = measure_defaults(
            pe.load_space("broad").predictors,
            shared_datasets.read(options.folder, name),
            options.out / "broad.knowledge.csv",
            PROTOCOL,
            retry=options.retry,
            workers=options.workers,
            time_limit=options.time_limit,
        )
    knowledge.only(pe.load_space("classic").predictors).save(options.out / "classic.knowledge.csv")
    print(knowledge.ranks.mean().sort_values().rename("mean rank").to_string(float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
