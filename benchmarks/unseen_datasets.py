"""Whether knowledge helps a search, on 32 datasets that neither it nor its surrogate has seen.

The control is `avatar`, the search without knowledge. `patient` is that search in the more lenient race of
`guided`, to show how much of a gain is the race's. Each seed has its own split and folds. All that is
finished is kept under --work, so the same command resumes.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from scipy.stats import wilcoxon

import pipeemb as pe
from models.build import shared_datasets
from pipeemb.files import write_csv
from pipeemb.optimise import Searcher
from pipeemb.optimise.contest import Contest
from pipeemb.optimise.plan import Budget
from pipeemb.optimise.racing import PATIENCE

STRATEGIES = ["avatar", "narrowed", "guided"]
PAIRS = [("narrowed", "avatar"), ("guided", "avatar"), ("guided", "patient")]  # each with its control
SEARCHED_ROWS, MOST_ROWS = 500, 2000
FOLDS = 3


def search(data, knowledge, seed, budgets, out, **options):
    """A row for each strategy and budget, and one at the seconds that the quickest strategy took."""
    rows, space = [], pe.load_space("broad")
    with Searcher(space, data, folds=FOLDS, seed=seed, **options) as searcher:
        contest = Contest(space, searcher.train, seeds=[seed], knowledge=[knowledge])
        entries = contest.entries(STRATEGIES)
        for entry in [*entries, replace(entries[0], name="patient")]:
            for budget in budgets:  # the larger continues the smaller, whose best has been tested by then
                with patch.dict(PATIENCE, forest=PATIENCE["guided"] * (entry.name == "patient")):
                    run = contest.run(searcher, entry, Budget(budget, None))
                rows.append(
                    (run.name, f"{budget} pipelines", run.loss, run.test_loss, run.seconds, run.failed)
                )
        trials = searcher.trials()
    path = trials.incumbents.merge(trials.frame[["run", "step", "elapsed"]])
    clock = max(min(run.seconds for run in trials.runs.values()), path.groupby("run")["elapsed"].min().max())
    reached = path[path["elapsed"] <= clock].groupby("run")["loss"].last()
    rows += [(name, "equal seconds", loss, None, clock, None) for name, loss in reached.items()]
    columns = ["strategy", "after", "cv_error", "test_error", "seconds", "failed"]
    write_csv(out, pd.DataFrame(rows, columns=columns).assign(dataset=data.name, seed=seed))


def report(table):
    """Errors in points. A gain is the control's error less the strategy's, with seeds averaged first."""
    rows = []
    for measure in ("cv_error", "test_error"):
        means = 100 * table.pivot_table(measure, ["after", "dataset"], "strategy")
        for after, errors in means.groupby("after"):
            for strategy, control in PAIRS:
                gain = (errors[control] - errors[strategy]).round(9)
                record = f"{(gain > 0).sum()}-{(gain == 0).sum()}-{(gain < 0).sum()}"
                facts = errors[control].mean(), errors[strategy].mean(), gain.mean(), gain.sem(), record
                rows.append((strategy, control, measure, after, *facts, f"{wilcoxon(gain).pvalue:.2g}"))
    columns = ["strategy", "control", "measure", "after", "theirs", "own", "gain", "±", "won-tied-lost", "p"]
    print(pd.DataFrame(rows, columns=columns).sort_values(columns[:4]).round(2).to_string(index=False))
    print(table.pivot_table("seconds", "after", "strategy").round(1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--large", action="store_true", help="all rows of adult and shuttle instead")
    parser.add_argument("--work", type=Path, default=Path("pipeemb-out/strategies"))
    parser.add_argument("--out", type=Path, help="a CSV file for every row of results")
    options = parser.parse_args()

    logging.getLogger("pipeemb").setLevel(logging.ERROR)
    held_out = shared_datasets.split(options.folder)[1]
    knowledge, tables = pe.read_knowledge("broad").without(held_out), []
    for seed in options.seeds:
        for name in ["adult", "shuttle"] if options.large else held_out:
            out = options.work / f"{name}{'-whole' * options.large}-{seed}.csv"
            if not out.exists():
                data = shared_datasets.read(options.folder, name)
                if options.large:
                    search(data, knowledge, seed, [10], out, time_limit=30)
                else:
                    data = data.take(range(len(data.y))).subsample(MOST_ROWS, seed)
                    share = max(0.25, 1 - SEARCHED_ROWS / len(data.y))
                    search(data, knowledge, seed, [10, 30], out, test_share=share, time_limit=10)
                print(name, seed, flush=True)
            tables.append(pd.read_csv(out))
    table = pd.concat(tables)
    if options.out:
        write_csv(options.out, table.round(6))
    print(table.round(4).to_string(index=False)) if options.large else report(table)


if __name__ == "__main__":
    main()
