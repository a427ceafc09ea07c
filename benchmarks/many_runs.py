"""Time `pipeemb explore` on a benchmark of 600 runs, check its ranks, and count the verdict's false alarms.

    python -m benchmarks.many_runs

The runs are planted: six ways to search a bowl in six dimensions, on ten tasks, with ten seeds of 100 trials.
"""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.explore_speed import timed
from pipeemb.analysis.benchmark.progress import Progress
from pipeemb.analysis.benchmark.verdict import Verdict

RUN = ["task", "optimiser", "seed"]
STEPS = {"random": None, "tiny": 0.02, "small": 0.05, "medium": 0.1, "large": 0.2, "wide": 0.5}
TRIALS, NOISE_BENCHMARKS = 100, 300


def search(task: int, optimiser: str, seed: int) -> pd.DataFrame:
    bottom, weights = np.random.default_rng(task).normal(0.5, 0.15, 6), np.array([1, 0.7, 0.3, 0, 0, 0])
    random = np.random.default_rng([task, list(STEPS).index(optimiser), seed])
    points, losses = random.random((TRIALS, 6)), np.empty(TRIALS)
    for at in range(TRIALS):
        if at >= 10 and (step := STEPS[optimiser]):
            points[at] = (points[losses[:at].argmin()] + random.normal(0, step, 6)).clip(0, 1)
        losses[at] = 10 ** (task % 3) * (1 + weights @ (points[at] - bottom) ** 2)
    keys = pd.DataFrame({"task": f"t{task}", "optimiser": optimiser, "seed": seed, "trial": range(TRIALS)})
    return keys.join(pd.DataFrame(points.round(6), columns=list("abcdef"))).assign(loss=losses)


def by_pandas(table: pd.DataFrame) -> pd.DataFrame:
    best = table.assign(best=table.groupby(RUN)["loss"].cummin())
    return (
        best.groupby(["trial", "task", "optimiser"])["best"]
        .mean()
        .unstack()
        .rank(axis=1)
        .groupby("trial")
        .mean()
    )


def false_alarms(tasks: int, optimisers: int, seeds: int) -> tuple[float, float]:
    """Of benchmarks of pure noise, the share in which any pair is called: on these tasks, and on others."""
    runs = pd.DataFrame(product(*(map(str, range(n)) for n in (tasks, optimisers, seeds))), columns=RUN)
    random, called = np.random.default_rng(0), []
    for _ in range(NOISE_BENCHMARKS):
        tried = pd.DataFrame({"run": runs.index, "spent": 1, "loss": random.lognormal(size=len(runs))})
        verdict = Verdict(Progress("trials", runs, tried))
        called.append((bool(verdict.beats), bool(verdict.test and verdict.test.different_pairs)))
    return tuple(np.mean(called, axis=0))


def main() -> None:
    table = pd.concat([search(*run) for run in product(range(10), STEPS, range(10))], ignore_index=True)
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(file := Path(scratch, "runs.csv"), index=False)
        wall, cpu = timed(["-m", "pipeemb", "explore", file, "--out", Path(scratch, "out")])
        ranking = pd.read_csv(Path(scratch, "out/ranking.csv"), index_col=0)
    gap = abs(ranking.to_numpy() - by_pandas(table)[ranking.columns].to_numpy()).max()
    print(f"600 runs: {wall:.1f} s, {cpu:.1f} CPU s. Largest difference from pandas' ranks: {gap:.2g}")
    here, elsewhere = false_alarms(4, 3, 5)
    print(f"Noise is called on these tasks in {here:.1%}, and for other tasks in {elsewhere:.1%}.")


if __name__ == "__main__":
    main()
