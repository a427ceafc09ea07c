import random

import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.trials import Run, Trials


@pytest.fixture(scope="session")
def atlas():
    return pe.load_atlas("classic")


@pytest.fixture(scope="session")
def broad_atlas():
    return pe.load_atlas("broad")


def random_searches(space, runs, count=30):
    """Trials in which each run mixes random pipelines with changes to its best, on made-up losses."""
    pipelines, rows, incumbents = [], [], []
    for seed, run in enumerate(runs):
        rng, best, lowest = random.Random(seed), None, float("inf")
        for step, pipeline in enumerate(run.space.sample(count, seed, stratified=True), 1):
            if step > 8 and step % 2:
                pipeline = run.space.mutate(best, rng)
            loss = 0.1 + random.Random(pipeline.predictor).random() / 20 + rng.expovariate(15)
            loss -= run.maximised
            status = "crashed" if step % 11 == 0 else "ok"
            pipelines.append(pipeline)
            rows.append(
                {"run": run.name, "step": step, "pipeline_id": pipeline.id, "status": status, "loss": loss}
            )
            if status == "ok" and loss < lowest:
                best, lowest = pipeline, loss
                incumbents.append(rows[-1])
    return Trials(space, runs, pipelines, pd.DataFrame(rows), pd.DataFrame(incumbents).drop(columns="status"))


@pytest.fixture(scope="session")
def searches():
    return random_searches


@pytest.fixture(scope="session")
def two_strategies(classic):
    spaces = {"baseline": classic, "leaderboard": classic.restrict(["KNN", "MLP"])}
    runs = [Run(name, space, "error", strategy=name, dataset="raisin") for name, space in spaces.items()]
    return random_searches(classic, runs)
