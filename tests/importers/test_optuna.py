import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from pandas.testing import assert_frame_equal

import pipeemb as pe
from pipeemb.importers.snapshot import snapshot as still_copy

optuna = pytest.importorskip("optuna")
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def objective(trial):
    if trial.suggest_categorical("model", ["net", "tree"]) == "tree":
        return (trial.suggest_categorical("depth", [None, 2, 4]) or 1) / 10
    layers = trial.suggest_int("layers", 1, 3)
    units = [trial.suggest_int(f"units{layer}", 4, 64, log=True) for layer in range(layers)]
    if units[0] > 45:
        raise optuna.TrialPruned
    return sum(units) / 200 + trial.suggest_float("dropout", 0, 0.5, step=0.1)


def study_in(storage, trials=30, name="study", **options):
    sampler = optuna.samplers.RandomSampler(seed=0)
    study = optuna.create_study(storage=storage, study_name=name, sampler=sampler, **options)
    study.optimize(objective, n_trials=trials)
    return study


def journal(path):
    return optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(path)))


def test_a_maximised_study_with_pruned_and_failed_trials(runs, expected):
    trials, answer = pe.read_trials(runs / "optuna-cash.db"), expected["optuna-cash.db"]
    assert trials.frame["status"].value_counts().to_dict() == {"ok": 23, "crashed": 19, "pruned": 58}
    assert trials.frame["loss"].count() == 23
    assert len(trials.pipelines) == answer["distinct_configs"]
    path = [[item["number"] + 1, -item["value"]] for item in answer["trajectory"]]
    assert trials.incumbents[["step", "loss"]].to_numpy().tolist() == path
    best = trials.pipeline(trials.incumbents["pipeline_id"].iloc[-1])
    assert trials.space.to_config(best) == answer["best_config"]
    (run,) = trials.runs.values()
    assert run.maximised and not run.logged_path


def test_inferred_conditions_are_those_of_the_same_space_as_smac_declares_it(runs):
    inferred, declared = (pe.read_trials(runs / name).space for name in ("optuna-cash.db", "smac-cash"))
    conditions = [
        c for c in declared.configspace_dict()["conditions"] if c["child"] != "random_forest:criterion"
    ]
    assert inferred.configspace_dict()["conditions"] == conditions


@pytest.mark.parametrize("kind", ["sqlite", "journal"])
def test_a_storage_reads_like_the_live_study_and_is_left_alone(tmp_path, snapshot, kind):
    path = tmp_path / "study.store"
    study = study_in(f"sqlite:///{path}" if kind == "sqlite" else journal(path), direction="maximize")
    study.add_trial(study.best_trial)
    study.set_metric_names(["accuracy"])
    before = snapshot(tmp_path)
    saved, live = pe.read_trials(path), pe.read_trials(study)
    assert snapshot(tmp_path) == before
    assert_frame_equal(saved.frame, live.frame)
    assert saved.runs["study"].metric == "accuracy"
    assert saved.incumbents["loss"].iloc[-1] == -study.best_value
    for trial, key in zip(study.trials, saved.frame["pipeline_id"], strict=True):
        assert trial.params.items() <= saved.space.to_config(saved.pipeline(key)).items()


def test_a_number_of_layers_opens_each_layer():
    conditions = {
        c["child"]: c for c in pe.read_trials(study_in(None, 60)).space.configspace_dict()["conditions"]
    }
    assert conditions["units2"] == {"type": "GT", "child": "units2", "parent": "layers", "value": 2}
    assert conditions["dropout"] == {"type": "EQ", "child": "dropout", "parent": "model", "value": "net"}


def test_trials_that_stopped_early_are_kept_and_change_no_space():
    study = study_in(None)
    before = pe.read_trials(study)
    study.ask()
    study.ask().suggest_categorical("model", ["net", "tree"])
    after = pe.read_trials(study)
    assert after.space.key == before.space.key
    assert list(after.frame["status"][-2:]) == ["running", "running"]
    assert "stopped before it drew model" in after.frame["error"].iloc[-2]
    assert after.to_frame()["model"].iloc[-2:].isna().tolist() == [True, False]


def test_each_objective_has_its_own_direction(tmp_path):
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: [trial.suggest_float("x", 0, 1)] * 2, n_trials=8)
    values = [trial.values[0] for trial in study.trials]
    assert pe.read_trials(study).incumbents["loss"].iloc[-1] == min(values)
    assert pe.read_trials(study, objective="values_1").incumbents["loss"].iloc[-1] == -max(values)
    study.trials_dataframe(multi_index=True).to_csv(tmp_path / "study.csv", index=False)
    assert pe.read_trials(tmp_path / "study.csv", objective=1, maximise=True).best.score == max(values)


def test_a_journal_with_several_studies_a_deleted_one_and_a_torn_line(tmp_path):
    storage = journal(tmp_path / "all.log")
    for count, name in enumerate("abc", 5):
        study_in(storage, count, name)
    optuna.delete_study(study_name="b", storage=storage)
    with (tmp_path / "all.log").open("a") as file:
        file.write('{"op_code":4,"worker_id":"x')
    assert pe.read_trials(tmp_path / "all.log").frame["run"].value_counts().to_dict() == {"a": 5, "c": 7}


def test_a_journal_skips_a_suggestion_that_optuna_rejected(tmp_path):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(f"{tmp_path}/j.log"))
    study = optuna.create_study(storage=storage)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=3)
    study.optimize(
        lambda trial: len(trial.suggest_categorical("x", ["a", "b"])), n_trials=1, catch=ValueError
    )
    assert '"x"' in (tmp_path / "j.log").read_text().splitlines()[-2]
    assert_frame_equal(*(pe.read_trials(each).frame.drop(columns="run") for each in (tmp_path, study)))


def test_a_write_ahead_log_is_read_and_left_alone(tmp_path, runs, snapshot):
    path = shutil.copyfile(runs / "optuna-cash.db", tmp_path / "cash.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("UPDATE trials SET state = 'FAIL' WHERE number = 0")
        before = snapshot(tmp_path)
        assert pe.read_trials(f"sqlite:///{path}").frame["status"][0] == "crashed"
        assert snapshot(tmp_path) == before
    before = snapshot(tmp_path)
    assert len(pe.read_trials(path).frame) == 100
    assert snapshot(tmp_path) == before


WRITER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=30)
database.executescript(f"PRAGMA journal_mode = {sys.argv[2]}; PRAGMA wal_autocheckpoint = 200")
print(flush=True)
while True:
    database.executescript(
        "BEGIN IMMEDIATE; UPDATE trial_values SET value = value + 1; "
        "UPDATE trial_params SET param_value = param_value + 1; COMMIT"
    )
    __import__("time").sleep(0.002)
"""


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_a_database_that_is_being_written_is_seen_between_two_changes(tmp_path, mode):
    path = tmp_path / "live.db"
    with closing(sqlite3.connect(path)) as database, database:
        for table, column in (("trial_values", "value"), ("trial_params", "param_value")):
            database.execute(f"CREATE TABLE {table} ({column}, padding)")
            database.executemany(f"INSERT INTO {table} VALUES (0, ?)", [["x" * 500]] * 100)
    seen = set()
    with subprocess.Popen([sys.executable, "-c", WRITER, path, mode], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            while len(seen) < 30:
                with still_copy(path) as database:
                    query = "SELECT value FROM trial_values UNION SELECT param_value FROM trial_params"
                    (state,) = database.execute(query).fetchall()
                seen.add(state)
                assert writer.poll() is None
        finally:
            writer.kill()


def test_the_table_of_a_study_reads_like_the_study(tmp_path):
    study = study_in(None)
    study.trials_dataframe().to_csv(tmp_path / "study.csv")
    table, live = pe.read_trials(tmp_path / "study.csv", maximise=False), pe.read_trials(study)
    assert_frame_equal(table.frame[["status", "loss"]], live.frame[["status", "loss"]])


def test_reading_a_storage_needs_no_optuna(runs):
    code = (
        "import sys, pipeemb as pe; sys.modules['optuna'] = 0; print(len(pe.read_trials(sys.argv[1]).frame))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, runs / "optuna-cash.db"], capture_output=True, text=True
    )
    assert done.stdout == "100\n"


@pytest.mark.parametrize("kind", ["sqlite", "journal"])
@pytest.mark.parametrize("spelling", ["list", "named"])
def test_an_infeasible_trial_is_never_the_best(tmp_path, kind, spelling):
    def limited(trial):
        x = trial.suggest_float("x", 0, 1)
        key, value = ("constraints", [-1, 0.5 - x]) if spelling == "list" else ("constraints:x", 0.5 - x)
        trial.storage.set_trial_system_attr(trial._trial_id, key, value)
        return x

    path = tmp_path / "study.store"
    storage = f"sqlite:///{path}" if kind == "sqlite" else journal(path)
    study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(1))
    study.optimize(limited, n_trials=7)
    study.trials_dataframe(multi_index=True).to_csv(tmp_path / "study.csv")
    statuses = ["infeasible" if trial.value < 0.5 else "ok" for trial in study.trials]
    assert len(set(statuses)) == 2
    for source in (study, path, study.trials_dataframe(multi_index=True), tmp_path / "study.csv"):
        trials = pe.read_trials(source, maximise=False)
        assert trials.best.params == min(
            (t.params for t in study.trials if t.value >= 0.5), key=lambda p: p["x"]
        )
        assert list(trials.to_frame()["status"]) == statuses


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_choices_and_an_enqueued_value_outside_its_range():
    choices = [lambda: 0, lambda: 1, dict, (1, 2), "a", "a"]
    study = optuna.create_study()
    for at, choice in enumerate(choices):
        study.enqueue_trial({"f": choice, "n": at})
    study.optimize(lambda trial: trial.suggest_categorical("f", choices) and trial.suggest_int("n", 2, 9), 6)
    trials = pe.read_trials(study)
    assert len(trials.space.parameters["f"]) == trials.to_frame()["f"].nunique() == 5
    assert (1, 2) in trials.space.parameters["f"] and trials.best.params["n"] == 0


def test_a_narrower_study_has_a_narrower_space_and_neither_names_the_shared_one(tmp_path):
    storage = journal(tmp_path / "both.log")
    for name, high, kinds in (("narrow", 1, "ab"), ("wide", 10, "abc")):
        study = optuna.create_study(storage=storage, study_name=name)
        study.optimize(
            lambda t, h=high, k=kinds: t.suggest_float("x", 0, h) * len(t.suggest_categorical("k", list(k))),
            3,
        )
    trials = pe.read_trials(tmp_path / "both.log")
    narrow = trials.runs["narrow"].space.parameters
    assert (narrow["x"].high, narrow["k"], trials.space.name) == (1, ["a", "b"], "both (inferred)")
    assert trials.runs["wide"].space.key == trials.space.key


@pytest.mark.parametrize("kind", ["memory", "sqlite", "journal"])
def test_intermediate_values_and_further_objectives_are_kept(tmp_path, kind):
    path = tmp_path / "study.db"
    storage = {"memory": None, "sqlite": f"sqlite:///{path}", "journal": kind == "journal" and journal(path)}
    pruned = optuna.create_study(study_name="pruned", direction="maximize", storage=storage[kind])
    for steps, state in ((3, "COMPLETE"), (1, "PRUNED")):
        trial = pruned.ask()
        trial.suggest_float("x", 0, 1)
        for step in range(steps):
            trial.report(0.5 + step, step)
        pruned.tell(trial, 2.5 if state == "COMPLETE" else None, optuna.trial.TrialState[state])
    both = optuna.create_study(study_name="both", directions=["minimize", "maximize"], storage=storage[kind])
    for values in ([1, 1], [2, 3], [3, 2], [1, 1]):
        trial = both.ask()
        trial.suggest_float("x", 0, 1)
        both.tell(trial, values)

    trials = pe.read_trials(pruned if kind == "memory" else path, runs="pruned")
    curves = [[0, 1, -0.5], [0, 2, -1.5], [0, 3, -2.5], [1, 1, -0.5]]
    assert trials.curves[["row", "budget", "loss"]].to_numpy().tolist() == curves
    assert trials.to_frame()["budget"].tolist() == [3, 1]
    trials = pe.read_trials(both if kind == "memory" else path, runs="both")
    assert [(each.name, each.maximised) for each in trials.objectives] == [
        ("values_0", False),
        ("values_1", True),
    ]
    assert trials.to_frame()["values_1"].tolist() == [1, 3, 2, 1]
    assert trials.front["trial"].tolist() == [0, 1, 3]
