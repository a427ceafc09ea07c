import json
from itertools import product

import numpy as np
import optuna
import pandas as pd
import pytest

import pipeemb as pe

GRID = list(product(["credit_g", "wine"], ["random_search", "tpe"], [0, 1]))


def origins(trials):
    return [(run.dataset, run.optimiser, run.seed) for run in trials.runs.values()]


@pytest.fixture(scope="module")
def table():
    rows = pd.DataFrame([(*run, trial) for run in GRID for trial in range(6)])
    rows.columns = ["task", "optimizer", "seed", "trial"]
    random = np.random.default_rng(0)
    return rows.assign(x=random.random(len(rows)).round(4), loss=random.random(len(rows)).round(4))


SPELLINGS = {
    "as it is": lambda table: table,
    "sorted by loss": lambda table: table.sort_values("loss", ignore_index=True),
    "without a counter": lambda table: table.drop(columns="trial"),
    "other names": lambda table: table.set_axis(
        ["Dataset", "method", "rep", "iteration", "x", "loss"], axis=1
    ),
    "worded seeds, last": lambda table: table.drop(columns="seed").assign(
        seed="seed_" + table["seed"].map(str)
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_tables_columns_tell_its_runs_apart(table, spelling):
    trials = pe.read_trials(SPELLINGS[spelling](table))
    assert sorted(origins(trials)) == GRID and list(trials.space.parameters) == ["x"]
    first = next(name for name, origin in zip(trials.runs, origins(trials), strict=True) if origin == GRID[0])
    assert trials.select(first).to_frame()["loss"].tolist() == table["loss"].head(6).tolist()
    assert trials.runs[first].metric == "loss"


def test_a_table_of_trees_is_grouped_too(table):
    trees = table.assign(x="tree(knn(k=" + (100 * table["x"]).astype(int).map(str) + "), pca())")
    assert origins(pe.read_trials(trees.rename(columns={"x": "pipeline"}))) == GRID


def test_unknown_optimisers_are_told_by_their_counters_and_adam_stays_a_parameter(table):
    ours = table.replace({"random_search": "ours", "tpe": "theirs"}).query("seed == 0").drop(columns="seed")
    assert {run.optimiser for run in pe.read_trials(ours).runs.values()} == {"ours", "theirs"}
    fitted = pe.read_trials(table.replace({"random_search": "adam", "tpe": "sgd"}))
    assert "optimizer" in fitted.space.parameters
    by_hand = pe.read_trials(table.rename(columns={"optimizer": "who"}), roles={"who": "run"})
    assert origins(by_hand) == GRID


@pytest.mark.parametrize("columns", [["seed", "trial", "x", "loss"], ["seed", "x", "loss"]])
def test_a_seed_that_repeats_a_trial_is_no_run(table, columns):
    searches = table.head(12)[columns]
    assert [run.seed for run in pe.read_trials(searches).runs.values()] == [0, 1]
    repeats = pe.read_trials(searches.assign(x=np.tile(table["x"].head(6), 2)))
    assert len(repeats.runs) == 1
    assert repeats.best.loss == pytest.approx(table.head(12).groupby("trial")["loss"].mean().min())


def study(name=None, storage=None, engine=None, **attributes):
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    made = optuna.create_study(study_name=name, storage=storage, sampler=engine)
    for key, value in attributes.items():
        made.set_user_attr(key, value)
    made.optimize(lambda trial: trial.suggest_float("x", 0, 1), 2)
    return made


@pytest.mark.parametrize(
    ("form", "names"), [("{}_{}_s{}", "{task}_{optimizer}_s{seed}"), ("x/{}/{}/{}", None), ("{}-{}-{}", None)]
)
def test_names_tell_runs_apart(form, names):
    assert origins(pe.read_trials([study(form.format(*run)) for run in GRID], names=names)) == GRID


def test_a_pattern_reads_paths_and_names_the_run_that_does_not_fit(table, tmp_path):
    for (task, optimiser, seed), rows in table.groupby(["task", "optimizer", "seed"]):
        (tmp_path / optimiser / task).mkdir(parents=True, exist_ok=True)
        rows[["x", "loss"]].to_csv(tmp_path / optimiser / task / f"run{seed}.csv", index=False)
    files = sorted(tmp_path.rglob("*.csv"))
    assert sorted(origins(pe.read_trials(files, names="{optimiser}/{task}/run{seed}.csv"))) == GRID
    with pytest.raises(pe.PipeembError, match=r"run0' is not named as"):
        pe.read_trials(files, names="{task}+{seed}")
    with pytest.raises(pe.PipeembError, match="no pattern"):
        pe.read_trials(files, names="{tusk}/{seed}")


@pytest.mark.parametrize("kind", ["live", "database", "journal"])
def test_a_studys_attributes_tell_runs_apart(kind, tmp_path):
    path = tmp_path / "runs"
    journal = optuna.storages.journal.JournalFileBackend
    storages = {"live": None, "database": f"sqlite:///{path}"}
    storage = storages[kind] if kind in storages else optuna.storages.JournalStorage(journal(str(path)))
    made = [study(None, storage, dataset=t, optimizer="adam", sampler=o, seed=s) for t, o, s in GRID[1:3]]
    assert origins(pe.read_trials(made if kind == "live" else path)) == GRID[1:3]


def test_a_live_studys_sampler_is_its_optimiser():
    samplers = [optuna.samplers.RandomSampler, optuna.samplers.TPESampler] * 2
    trials = pe.read_trials([study(engine=sampler()) for sampler in samplers])
    assert origins(trials) == [(None, "Random", None), (None, "TPE", None)] * 2 and len(trials.tasks) == 1


def test_smacs_folders_and_optunas_studies_share_a_measure(tmp_path, write_smac):
    definition = {"hyperparameters": [{"name": "x", "type": "uniform_float", "lower": 0.0, "upper": 1.0}]}
    for task, facade, seed in product(["iris", "wine"], ["Random", "BlackBox"], [3, 4]):
        folder = tmp_path / f"{task}_{facade[:2].lower()}x" / str(seed)
        write_smac(folder, definition | {"conditions": [], "forbiddens": []}, [{"x": 0.5}, {"x": seed / 10}])
        scenario = {"seed": seed, "_meta": {"facade": {"name": f"{facade}Facade"}}}
        (folder / "scenario.json").write_text(json.dumps(scenario))
    trials = pe.read_trials(tmp_path, [study(task=task, sampler="tpe") for task in ("iris", "wine")])
    assert origins(trials)[:3] == [("iris", "blx", 3), ("iris", "blx", 4), ("iris", "rax", 3)]
    assert [len(names) for names in trials.tasks] == [5, 5]
