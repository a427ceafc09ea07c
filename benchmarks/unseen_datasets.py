"""Whether knowledge helps a search, on datasets that neither it nor its surrogate has seen.

The control is `avatar`, the search without knowledge. The outside controls are LightGBM at its defaults, and
FLAML for the same seconds. All clocks count processor time. What is finished is kept under --work, so the
same command resumes.
"""

import argparse
import logging
import time
import warnings
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import flaml
import lightgbm
import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

import pipeemb as pe
from benchmarks.processor_clock import processor_clock
from models.build import shared_datasets
from models.build.boosting_datasets import index
from pipeemb.evaluate.metrics import METRICS, metric_for
from pipeemb.evaluate.table import prepare
from pipeemb.files import write_csv
from pipeemb.optimise import Searcher
from pipeemb.optimise.contest import Contest
from pipeemb.optimise.options import space_for
from pipeemb.optimise.plan import Budget

STRATEGIES, TRIALS, FOLDS = ["avatar", "narrowed", "guided"], 10, 3
SECONDS = {"classification": 2, "regression": 2, "large": 6}
SEARCHED_ROWS, MOST_ROWS, LARGE_ROWS = 500, 2_000, 8_000


def datasets(folder, group):
    """Each one's name, a function that reads it, and the datasets to take out of the knowledge."""
    held = index(folder).query("held_back")
    if group == "classification":
        names = shared_datasets.split(folder)[1]
        hidden = shared_datasets.with_relatives(folder, names)
        return [(name, lambda name=name: shared_datasets.read(folder, name), hidden) for name in names]
    if group == "regression":
        held = held[held["task"] == "regression"].drop_duplicates("family")
    else:
        held = held[held["part"] == "large"]
    return [
        (name, lambda name=name, row=row: pe.read_dataset(row.path, "target", task=row.task, name=name), [])
        for name, row in held.iterrows()
    ]


def search(data, hidden, seconds, seed, share):
    """A row for each strategy and budget."""
    space, rows, settings = space_for(data, None), [], {"folds": FOLDS, "test_share": share, "time_limit": 20}
    with processor_clock(), Searcher(space, data, seed=seed, **settings) as searcher:
        known = pe.read_knowledge(space.name).without(hidden)
        contest = Contest(space, searcher.train, metric_for(data.task), [seed], knowledge=[known])
        for entry in contest.entries(STRATEGIES):
            for after, budget in (
                (f"{TRIALS} pipelines", Budget(TRIALS)),
                ("equal seconds", Budget(None, seconds)),
            ):
                run = contest.run(searcher, replace(entry, name=f"{entry.name}, {after}"), budget)
                rows.append((entry.name, after, run.loss, run.test_loss, run.seconds, run.trials))
    return rows


def outside(data, seconds, seed, share):
    """The outside controls, fitted on the same training rows. Only their test losses compare with ours."""
    train, test = data.split(share, seed)
    parts, metric = prepare(train).against(np.arange(len(train.y)), test), metric_for(data.task)
    if parts.shape.gaps and not parts.shape.sparse:  # FLAML fills gaps only in a DataFrame
        parts = parts._replace(X_train=pd.DataFrame(parts.X_train), X_test=pd.DataFrame(parts.X_test))
    is_quantity = data.task == "regression"
    boosted = (lightgbm.LGBMRegressor if is_quantity else lightgbm.LGBMClassifier)(n_jobs=1, verbose=-1)
    options = {"task": data.task, "metric": "rmse" if is_quantity else "accuracy", "seed": seed}
    tuned = flaml.AutoML(time_budget=seconds, n_jobs=1, verbose=0, **options)
    for name, model in (("LightGBM", boosted), ("FLAML", tuned)):
        start = time.process_time()
        with patch.object(time, "time", time.process_time), warnings.catch_warnings(action="ignore"):
            loss = METRICS[metric].loss(parts.y_test, _fitted(model, parts).predict(parts.X_test))
        yield name, "equal seconds", None, loss, time.process_time() - start, None


def _fitted(model, parts):
    model.fit(parts.X_train, parts.y_train)
    return model


def measure(group, data, hidden, seed):
    """Losses are in points: of error, or of RMSE as a percentage of the target's standard deviation."""
    data = replace(data, test=None).subsample(LARGE_ROWS if group == "large" else MOST_ROWS, seed)
    share = 0.25 if group == "large" else max(0.25, 1 - SEARCHED_ROWS / len(data.y))
    rows = [*search(data, hidden, SECONDS[group], seed, share), *outside(data, SECONDS[group], seed, share)]
    table = pd.DataFrame(rows, columns=["strategy", "after", "cv_loss", "test_loss", "seconds", "pipelines"])
    table[["cv_loss", "test_loss"]] *= 100 / (data.y.std() if data.task == "regression" else 1)
    return table.assign(group=group, dataset=data.name, seed=seed)


def report(table):
    """A gain is the control's loss less the strategy's, with seeds averaged first."""
    rows = []
    for measured in ("cv_loss", "test_loss"):
        means = table.pivot_table(measured, ["group", "after", "dataset"], "strategy")
        for (group, after), losses in means.groupby(["group", "after"]):
            losses = losses.dropna(axis=1, how="all")
            for control in losses.columns.difference(STRATEGIES[1:]):
                for strategy in STRATEGIES[1:]:
                    gain = (losses[control] - losses[strategy]).round(9).dropna()
                    record = f"{(gain > 0).sum()}-{(gain == 0).sum()}-{(gain < 0).sum()}"
                    facts = losses[control].mean(), gain.mean(), record, f"{wilcoxon(gain).pvalue:.2g}"
                    rows.append((group, control, after, measured, strategy, *facts))
    columns = ["group", "control", "after", "measure", "strategy", "theirs", "gain", "won-tied-lost", "p"]
    print(pd.DataFrame(rows, columns=columns).sort_values(columns[:5]).round(2).to_string(index=False))
    print(table.pivot_table(["seconds", "pipelines"], ["group", "after"], "strategy").round(1).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--groups", nargs="+", choices=SECONDS, default=list(SECONDS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--work", type=Path, default=Path("pipeemb-out/strategies"))
    parser.add_argument("--out", type=Path, help="a CSV file for every row of results")
    options = parser.parse_args()

    logging.getLogger("pipeemb").setLevel(logging.ERROR)
    tables = []
    for seed in options.seeds:
        for group in options.groups:
            for name, read, hidden in datasets(options.folder, group):
                if not (out := options.work / f"{group}-{name}-{seed}.csv").exists():
                    write_csv(out, measure(group, read(), hidden, seed))
                    print(group, name, seed, flush=True)
                tables.append(pd.read_csv(out))
    table = pd.concat(tables)
    if options.out:
        write_csv(options.out, table.round(4))
    report(table)


if __name__ == "__main__":
    main()
