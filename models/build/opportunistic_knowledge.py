"""Measure the shipped opportunistic knowledge: the by-products of searches of a space without knowledge.

Each search opens with one pipeline for every predictor, so that no cell is untried.
The searches are stored under --runs, so the script resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

import pandas as pd

import pipeemb as pe
from models.build import shared_datasets
from models.build.boosting_datasets import index
from pipeemb.evaluate import Validity
from pipeemb.knowledge import merge_knowledge
from pipeemb.optimise import Searcher
from pipeemb.optimise.openings import openings
from pipeemb.optimise.plan import Budget, Plan
from pipeemb.shipped import MODELS


def first_pipelines(space, data):
    """For each predictor, the search's own opening, or else a drawn pipeline that can work on the data."""
    why_invalid, first = Validity(data, impute=False).why_invalid, []
    for predictor, pipelines in openings(space, (), Random(data.name)).items():
        if usable := next((each for each in pipelines if not why_invalid(each)), None):
            first.append(usable)
        else:
            own = space.narrow({space.roles[-1]: [predictor]})
            first += map(
                space.adopt, own.sample(1, stratified=True, where=lambda each: not why_invalid(each))
            )
    return first


def datasets(folder, space):
    if space.name == "broad":
        return [shared_datasets.read(folder, name) for name in shared_datasets.NAMES]
    listed = index(folder).query("part == 'collection' and task == 'regression' and not held_back")
    paths = listed["path"][::3].items()
    return [pe.read_dataset(path, "target", task="regression", name=name) for name, path in paths]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--runs", type=Path, default=Path("pipeemb-out/opportunistic"))
    parser.add_argument("--space", choices=["broad", "broad-regression"], default="broad")
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--rows", type=int, default=300, help="of each dataset, a quarter of them unused")
    parser.add_argument("--trials", type=int, default=40, help="pipelines in each dataset's search")
    parser.add_argument("--time-limit", type=float, default=5, help="seconds for one fit")
    options = parser.parse_args()

    space, tables = pe.load_space(options.space), []
    for whole in datasets(options.folder, space):
        sample = whole.take(range(len(whole.y))).subsample(options.rows, 0)
        with Searcher(
            space, sample, options.runs / whole.name, folds=options.folds, time_limit=options.time_limit
        ) as searcher:
            first = first_pipelines(space, searcher.train)
            searcher.follow("search", Plan(space, 0, "forest", first=first), Budget(options.trials, None))
            tables.append(pe.knowledge_from_trials(searcher.trials(), whole))
        print(tables[-1], f"{tables[-1].rows['seconds'].sum():.0f} s", flush=True)
    # Landmarked culling compares datasets by the landmarkers, which no search runs.
    searched, stated = merge_knowledge(tables), pe.read_knowledge(space.name)
    stated = stated.in_metric(searched.metric).stated
    marks = stated[(stated["role"] == "landmarker") & stated["dataset"].isin(searched.datasets)]
    marks = marks[searched.stated.columns]
    out = MODELS / f"{space.name}-opportunistic.knowledge.csv.xz"
    replace(searched, stated=pd.concat([searched.stated, marks], ignore_index=True)).save(out)


if __name__ == "__main__":
    main()
