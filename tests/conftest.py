from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from scipy import sparse

import pipeemb as pe
from pipeemb.cli import main
from pipeemb.space import load_configspace_dict
from pipeemb.trials import Run, Trials, running_best

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's datasets, runs and spaces, which the project does not ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data, which is not part of the repository")
    return folder


@pytest.fixture(scope="session")
def classic():
    return pe.load_space("classic")


@pytest.fixture(scope="session")
def broad():
    return pe.load_space("broad")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PIPEEMB_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def run_cli(capsys):
    """Run `pipeemb ARGUMENTS` in this process, and return its exit status, output and errors."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        captured = capsys.readouterr()
        return status, captured.out, captured.err

    return run


@pytest.fixture(scope="session")
def wine():
    """Three classes, and no negative value."""
    return pe.read_dataset("wine")


@pytest.fixture(scope="session")
def messy():
    """Gaps, negative values, a category with gaps and a level that occurs once, and uneven text labels."""
    rng = np.random.default_rng(0)
    y = np.repeat(["ash", "beech", "cedar"], [70, 35, 15])
    numbers = rng.normal(size=(120, 5)) + (y == "beech")[:, None] - (y == "cedar")[:, None]
    numbers[rng.random(numbers.shape) < 0.08] = np.nan
    soil = rng.choice(["clay", 'it\'s "sand"', "peat", None], 120)
    soil[7] = "chalk"
    X = pd.DataFrame(numbers, columns=list("abcde"))
    X.insert(2, "soil", pd.Categorical(soil))
    return pe.Dataset(X, y, "messy")


@pytest.fixture(scope="session")
def counts():
    """A sparse matrix of word counts."""
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    rates = 0.1 + 0.9 * (np.arange(24) % 3 == y[:, None])
    return pe.Dataset(sparse.csr_matrix(rng.poisson(rates).astype(float)), y, "counts")


@pytest.fixture(scope="session")
def atlas():
    return pe.load_atlas("classic")


@pytest.fixture(scope="session")
def make_trials():
    """Trials from {run: [(pipeline, fold losses, or an error's text)]}, with the running best as the path.

    `own` gives single runs their fields, and the other keywords are fields of all.
    """

    def make(space, results, own=None, **fields):
        rows = []
        for run, tried in results.items():
            steps = (
                {"trial": trial, "pipeline_id": pipeline.id, "fold": fold, **facts}
                for trial, (pipeline, outcome) in enumerate(tried)
                for fold, facts in enumerate(
                    [{"status": "crashed", "error": outcome}]
                    if isinstance(outcome, str)
                    else [{"status": "ok", "loss": loss} for loss in outcome]
                )
            )
            rows += [{"run": run, "step": step, "seed": 0, **row} for step, row in enumerate(steps, 1)]
        runs = [Run(run, **{"space": space, **fields, **(own or {}).get(run, {})}) for run in results]
        pipelines = [pipeline for tried in results.values() for pipeline, _ in tried]
        frame = Trials(space, runs, pipelines, pd.DataFrame(rows), pd.DataFrame()).frame
        paths = [running_best(each).assign(run=run) for run, each in frame.groupby("run", sort=False)]
        return Trials(space, runs, pipelines, frame, pd.concat(paths))

    return make


@pytest.fixture(scope="session")
def tuned(make_trials):
    """One run of 120 trials, in which `rate` matters most, then `model`, and `noise` not at all.

    Every tenth trial crashed. Every seventh stopped after its first fold, which is the easy one. The best
    was tried twice.
    """
    parameters = [
        {"name": "model:__choice__", "type": "categorical", "choices": ["tree", "net", "linear"]},
        {"name": "rate", "type": "uniform_float", "lower": 0.001, "upper": 10.0, "log": True},
        {"name": "noise", "type": "uniform_int", "lower": 1, "upper": 1000},
        {"name": "tree:features", "type": "categorical", "choices": [1.0, "sqrt", None]},
        {"name": "net:dropout", "type": "categorical", "choices": [True, False]},
        {"name": "net:share", "type": "uniform_float", "lower": 0.1, "upper": 0.5},
    ]
    conditions = [
        {"type": "EQ", "child": "tree:features", "parent": "model:__choice__", "value": "tree"},
        {"type": "IN", "child": "net:dropout", "parent": "model:__choice__", "values": ["net", "linear"]},
        {"type": "EQ", "child": "net:share", "parent": "net:dropout", "value": True},
    ]
    clauses = [("model:__choice__", "linear"), ("net:dropout", False)]
    forbidden = {"type": "AND", "clauses": [{"type": "EQUALS", "name": n, "value": v} for n, v in clauses]}
    document = {"hyperparameters": parameters, "conditions": conditions, "forbiddens": [forbidden]}
    space, results = load_configspace_dict(document, "tuned"), []
    for number, pipeline in enumerate(space.sample(119, seed=1, stratified=True)):
        values = space.params(pipeline)
        loss = (
            0.2 + 0.05 * (np.log10(values["rate"]) + 1.5) ** 2 + 0.1 * (values["model:__choice__"] != "tree")
        )
        folds = [loss - 0.15, loss + 0.15][: 1 if number % 7 == 3 else 2]
        results.append((pipeline, "ValueError: it diverged" if number % 10 == 5 else folds))
    whole = [result for result in results if isinstance(result[1], list) and len(result[1]) == 2]
    return make_trials(
        space, {"tpe": [*results, min(whole, key=lambda result: sum(result[1]))]}, metric="error"
    )


@pytest.fixture(scope="session")
def tuned_explorer(tuned):
    return pe.explore(tuned)


@pytest.fixture(scope="session")
def evolved():
    """The explorer of 8 generations of 40 chains, which mutate. Scale feeding KNN helps, Noise harms, and
    nothing else matters. No founder has Scale.
    """
    rng, rows, population = np.random.default_rng(0), [], []
    for generation in range(8):
        born = []
        while len(born) < 40:
            parent = min(population[at] for at in rng.choice(40, 3)) if population else None
            root, steps = parent[2:] if parent else (rng.choice(["KNN", "Tree"]), [])
            steps = [*steps[: rng.integers(2, 4)]] if rng.random() < 0.7 else [*steps[:1]]
            offered = ["Noise", "PCA", "Bin", "Cut", *(["Scale"] if parent else [])]
            steps.insert(rng.integers(len(steps) + 1), rng.choice(offered))
            loss = rng.normal(0, 0.2) + 2 * ("Noise" in steps) - ((root, steps[0]) == ("KNN", "Scale"))
            tree = f"{root}({'('.join(steps)}(data{')' * len(steps)}, k={rng.integers(1, 40)})"
            rows.append((len(rows), generation, parent and parent[1], tree, loss))
            born.append((loss, len(rows) - 1, root, steps))
        population = born
    return pe.explore(pd.DataFrame(rows, columns=["id", "generation", "parent", "tree", "loss"]))
