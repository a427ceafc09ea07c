import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.analysis.benchmark import Benchmark


def search(optimiser, loss_of, random, trials):
    """Ten random trials, and then the habit that the optimiser is named for."""
    points, losses = random.random((trials, 4)), np.empty(trials)
    for at in range(trials):
        if at >= 10 and optimiser == "closer":
            points[at] = points[losses[:at].argmin()] + random.normal(0, 0.25 * 0.94**at, 4)
        elif at >= 10 and optimiser == "repeater" and at % 2:
            points[at] = points[random.integers(at)]
        elif optimiser == "edger":
            points[at, 0] = 0
        points[at] = points[at].clip(0, 1).round(5)
        losses[at] = loss_of(points[at])
    return pd.DataFrame(points, columns=list("abcd")).assign(trial=range(trials), loss=losses)


@pytest.fixture(scope="session")
def plant():
    """`a` and `b` matter on all tasks, `c` on the first alone, and `d` on none. The tasks' scales differ."""

    def make(optimisers=("random", "closer", "repeater", "edger"), tasks=3, seeds=4, trials=40):
        runs = []
        for task in range(tasks):
            best, weights = np.array([0.7, 0.25 + 0.1 * task, 0.8, 0]), np.array([2, 1, task == 0, 0])

            def loss_of(point, best=best, weights=weights, scale=10**task):
                return scale * (1 + weights @ (point - best) ** 2)

            for number, optimiser in enumerate(optimisers):
                for seed in range(seeds):
                    run = search(optimiser, loss_of, np.random.default_rng([task, number, seed]), trials)
                    runs.append(run.assign(task=f"t{task}", optimiser=optimiser, seed=seed))
        return pd.concat(runs, ignore_index=True)[["task", "optimiser", "seed", "trial", *"abcd", "loss"]]

    return make


@pytest.fixture(scope="session")
def planted(plant):
    return plant()


@pytest.fixture(scope="session")
def explorer(planted):
    return pe.explore(planted)


@pytest.fixture(scope="session")
def benchmark_of(explorer):
    return lambda table, **reading: Benchmark(explorer.atlas, pe.read_trials(table, **reading))
