"""How good the advice from 100 trials is, on other people's tables, and how long it takes.

    python -m benchmarks.advice_on_tables FOLDER

FOLDER holds xgboost.csv.gz and random-forest.csv.gz. The advice's constants were chosen on every other task,
from the first; this reports the rest.
A run is 100 rows of a task, and its other rows judge the advice.
Gain is the expected rank of the best of 20 draws from the advised space, over that from the whole space.
The control is the smallest box around the best tenth of the run.
"""

import logging
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pipeemb as pe
from pipeemb.progress import progress
from pipeemb.space import Range

RUNS = {"xgboost": 6, "random-forest": 1}  # of each task
TRIALS, DRAWS = 100, 20


def expected_best(ranks):
    none_better = (1 - np.arange(len(ranks) + 1) / len(ranks)) ** DRAWS
    return np.sort(ranks) @ -np.diff(none_better)


def judge(losses, kept):
    ranks = (losses.rank().to_numpy() - 0.5) / len(losses)
    best = (losses <= losses.quantile(0.02)).to_numpy()
    gain = expected_best(ranks[kept]) / expected_best(ranks) if kept.any() else np.nan
    return {"gain": gain, "best 2% kept": kept[best].mean(), "rows kept": kept.mean()}


def inside(rows, domains):
    held = [
        rows[name].between(each.low, each.high) if isinstance(each, Range) else rows[name].isin(each)
        for name, each in domains.items()
    ]
    return np.all(held, axis=0)


def box(run):
    good = run.nsmallest(len(run) // 10, "loss").drop(columns="loss")
    return {
        name: Range(own.min(), own.max() + 1e-9, False, False) if own.dtype.kind in "if" else list(own)
        for name, own in good.items()
    }


def timed_advice(run):
    trials = pe.read_trials(run, parameters=list(run.columns.drop("loss")))
    started = time.process_time()
    return trials, pe.advise(trials), time.process_time() - started


def judge_task(own, runs, rng):
    for number in range(runs):
        run = own.iloc[number * TRIALS : (number + 1) * TRIALS]
        rest = own.drop(run.index)
        _, advice, _ = timed_advice(run)
        trials, blind, _ = timed_advice(run.assign(loss=rng.permutation(run["loss"])))
        for method, domains, cuts_noise in (
            ("advice", advice.space.parameters, blind.space.key != trials.space.key),
            ("box", box(run), True),
        ):
            yield {
                "method": method,
                **judge(rest["loss"], inside(rest, domains)),
                "cuts shuffled": cuts_noise,
            }


def main(folder):
    logging.disable(logging.WARNING)
    rng, rows = np.random.default_rng(0), []
    for name, runs in RUNS.items():
        table = pd.read_csv(folder / f"{name}.csv.gz").rename(columns=lambda c: c.removeprefix("param_"))
        tasks = table["task"].unique()[1::2]
        with progress(name, len(tasks)) as tick:
            for number, task in enumerate(tasks, 1):
                own = table[table["task"] == task].drop(columns="task")
                rows += [{"table": name, "task": task, **row} for row in judge_task(own, runs, rng)]
                tick(number)
    by_task = pd.DataFrame(rows).groupby(["table", "method", "task"]).mean()
    print(by_task.groupby(["table", "method"]).agg(["mean", "sem"]).round(3).to_string(), flush=True)

    table = pd.read_csv(folder / "xgboost.csv.gz")
    table = table.assign(loss=table.groupby("task")["loss"].rank(pct=True)).drop(columns="task")
    for count in (100, 1000, 20_000):
        print(f"{count:,} trials: {timed_advice(table.head(count))[2]:.1f} CPU seconds")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
