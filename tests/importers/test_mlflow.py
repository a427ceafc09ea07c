"""MLflow's stores as MLflow wrote them, and the nested runs of MLflow and W&B."""

import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pipeemb as pe

STORES = ["mlruns", "mlflow.db"]
FOLDS = {0.1: [0.1, 0.6, 0.8], 0.01: [0.3, 0.31, 0.32], 0.001: [0.5, 0.5, 0.5]}  # one of 0.1's is lucky


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("name", ["curves", "folds", "autolog"])
def test_an_experiment_reads_like_the_table_that_mlflow_makes_of_it(written, store, name):
    ours = pe.read_trials(written / "mlflow" / store, runs=name)
    theirs = pe.read_trials(written / "mlflow" / f"{name}.csv")
    assert list(ours.runs) == [name]
    tables = [each.frame[["pipeline_id", "status", "loss"]] for each in (ours, theirs)]
    if name == "autolog":  # whose runs all start at once
        tables = [table.sort_values("pipeline_id", ignore_index=True) for table in tables]
        assert ours.runs[name].unordered
    assert_frame_equal(*tables)


@pytest.mark.parametrize("store", STORES)
def test_values_failures_and_curves_are_kept_and_the_store_is_left_alone(written, snapshot, store):
    before = snapshot(written / "mlflow")
    trials = pe.read_trials(written / "mlflow" / store, runs="curves")
    assert list(trials.frame["status"]) == ["ok", "ok", "crashed", "crashed", "ok"]  # a sixth was deleted
    assert list(trials.frame["budget"]) == [3, 3, 3, 2, 3]
    assert repr([trials.best.params[name] for name in ("opt/lr", "max_features", "sizes")]) == (
        "[0.03414, 1.0, (8, 1)]"
    )
    last = trials.best.loss
    assert trials.frame["curve"][0] == pytest.approx({1: last + 2 / 3, 2: last + 1 / 6, 3: last})
    assert snapshot(written / "mlflow") == before


@pytest.mark.parametrize("store", STORES)
def test_an_experiment_without_a_search_says_so(written, store, caplog):
    with pytest.raises(pe.PipeembError, match=r"holds no search: 'once' \(it tried only one setting"):
        pe.read_trials(written / "mlflow" / store, runs="once")
    with pytest.raises(pe.PipeembError, match="Unknown run 'gone'"):
        pe.read_trials(written / "mlflow" / store, runs="gone")
    assert "hold no search are left out: 'once'" in caplog.text


def test_any_path_to_the_store_serves(written, tmp_path):
    metas = (written / "mlflow/mlruns").glob("*/meta.yaml")
    (experiment,) = (meta.parent for meta in metas if "name: folds" in meta.read_text())
    shutil.copytree(experiment, tmp_path / "old/mlruns/7")
    (tmp_path / "new/mlruns/1/artifacts").mkdir(parents=True)
    shutil.copy(written / "mlflow/mlflow.db", tmp_path / "new")
    old, new = tmp_path / "old", tmp_path / "new"
    for path in (
        old,
        old / "mlruns/7",
        f"file://{old}/mlruns",
        new,
        new / "mlruns",
        f"sqlite:///{new}/mlflow.db",
    ):
        assert pe.read_trials(path, runs="folds").best.params == {"lr": 0.01}


def test_a_damaged_store_names_the_file(written, tmp_path):
    shutil.copytree(written / "mlflow", tmp_path, dirs_exist_ok=True)
    metric = next(tmp_path.glob("mlruns/[0-9]*/*/metrics/val_loss"))
    for path, message in (
        (metric, "val_loss: this is not a metric"),
        (metric.parents[1] / "meta.yaml", "not YAML"),
    ):
        path.write_text("<<<<<<< HEAD\n: [")
        with pytest.raises(pe.PipeembError, match=message):
            pe.read_trials(tmp_path / "mlruns")
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database, database:
        database.execute("UPDATE latest_metrics SET value = 'x'")
    with pytest.raises(pe.PipeembError, match="not a database of MLflow"):
        pe.read_trials(tmp_path / "mlflow.db")


def nested(parent, child, sweep=None, folds=FOLDS):
    """`search_runs()` of a parent for each rate, and a child for each of its folds."""
    rows = [{"run_id": sweep, "params.trials": 3, "metrics.best_val_loss": 0.1}] if sweep else []
    for rate, losses in folds.items():
        facts = {"params.lr": rate, "metrics.val_loss": sum(losses) / len(losses), "metrics.mean_loss": 1}
        rows.append(
            {"run_id": f"p{rate}", "tags.mlflow.parentRunId": sweep} | {key: facts[key] for key in parent}
        )
        for fold, loss in enumerate(losses):
            facts = {"params.lr": rate, "params.fold": fold, "params.seed": fold, "metrics.val_loss": loss}
            own = {"run_id": f"c{rate}-{fold}", "tags.mlflow.parentRunId": f"p{rate}"}
            rows.append(own | {key: facts[key] for key in child})
    return pd.DataFrame(rows[::-1])


@pytest.mark.parametrize("sweep", [None, "sweep"])
@pytest.mark.parametrize(
    ("parent", "child"),
    [
        (["params.lr"], ["metrics.val_loss"]),
        (["params.lr", "metrics.val_loss"], ["params.fold", "metrics.val_loss"]),
        (["params.lr", "metrics.mean_loss"], ["params.lr", "params.seed", "metrics.val_loss"]),
        ([], ["params.lr", "params.fold", "metrics.val_loss"]),
        (["params.lr", "metrics.val_loss"], []),
    ],
)
def test_folds_as_child_runs_count_with_their_mean(parent, child, sweep):
    trials = pe.read_trials(nested(parent, child, sweep))
    assert (len(trials), trials.best.params, trials.best.loss) == (3, {"lr": 0.01}, pytest.approx(0.31))


def test_a_trial_that_lacks_a_fold_or_failed_on_one_is_never_the_best():
    frame = nested(["params.lr"], ["metrics.val_loss"], folds=FOLDS | {1.0: [0.01], 2.0: [0.02, 0.02, 0.02]})
    trials = pe.read_trials(frame.assign(status=["FAILED"] + ["FINISHED"] * (len(frame) - 1)))
    assert list(trials.frame["status"]) == ["ok", "ok", "ok", "pruned", "crashed"]


def test_a_path_or_a_counter_that_every_run_logs_is_no_parameter():
    runs = pd.DataFrame(
        {"run_id": [f"r{at}" for at in range(12)], "experiment_id": "1", "status": "FINISHED"}
    )
    runs["params.depth"], runs["metrics.loss"] = [2, 4, 6] * 4, [at % 5 / 7 for at in range(12)]
    runs["params.output_dir"], runs["params.trial_no"] = [f"out/run_{at}" for at in range(12)], range(12)
    assert list(pe.read_trials(runs).space.parameters) == ["depth"]


def test_a_search_for_each_model_names_the_model():
    rows = [(model, "", model, "", "") for model in "ab"]
    rows += [(f"{model}{k}", model, "", k, k + ord(model)) for model in "ab" for k in (1, 2)]
    columns = ["run_id", "tags.mlflow.parentRunId", "params.model", "params.k", "metrics.loss"]
    assert pe.read_trials(pd.DataFrame(rows, columns=columns)).best.params == {"model": "a", "k": 1}


@pytest.mark.parametrize("kind", ["group", "sweep", "names", "column", "summary"])
def test_the_folds_of_wandb_count_with_their_mean(kind):
    rows = []
    for rate, losses in FOLDS.items():
        whole = {"Name": f"sky-{rate}", "lr": rate, "val_loss": sum(losses) / 3}
        rows += [whole] if kind in ("sweep", "summary") else []
        for fold, loss in enumerate(losses):
            own = {
                "group": {"Group": f"g{rate}"},
                "sweep": {"Group": "ab12", "Job Type": whole["Name"], "lr": None},
                "names": {"Name": f"{rate}-fold-{fold}"},
            }.get(kind, {"fold": fold})
            rows.append({"Name": f"fog-{len(rows)}", "lr": rate, "val_loss": loss} | own)
    frame = pd.DataFrame(rows).assign(State="finished", Runtime=4, Sweep="ab12")
    trials = pe.read_trials(frame[sorted(frame)])
    assert (len(trials), trials.best.params, trials.best.loss) == (3, {"lr": 0.01}, pytest.approx(0.31))


def test_the_api_of_wandb_lists_the_oldest_first():
    frame = pd.DataFrame({"summary": [{"loss": 2}, {"loss": 1}, {}], "config": [{"k": k} for k in range(3)]})
    trials = pe.read_trials(frame.assign(name=list("abc"), state=["finished", "finished", "preempting"]))
    assert trials.frame[["trial", "status"]].to_numpy().tolist() == [
        ["a", "ok"],
        ["b", "ok"],
        ["c", "pruned"],
    ]
