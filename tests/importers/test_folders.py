"""keras-tuner, Ray Tune, FLAML, HpBandSter, Syne Tune and NePS, beyond the samples in `reports`."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import pipeemb as pe

REPORTS = Path(__file__).with_name("reports")


def write(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(value) + "\n" for value in values))


def keras_trial(folder, number, values, accuracy):
    under = [{"class_name": "Parent", "config": {"name": "model", "values": ["cnn"]}}]
    space = [
        {"class_name": "Choice", "config": {"name": "model", "values": ["mlp", "cnn", "rnn"]}},
        {
            "class_name": "Int",
            "config": {"name": "filters", "conditions": under, "min_value": 8, "max_value": 32, "step": 8},
        },
    ]
    seen = (
        {"val_loss": ("min", [1 + number]), "val_accuracy": ("max", [accuracy - 0.1, accuracy + 0.1])}
        if accuracy
        else {}
    )
    metrics = {
        name: {"direction": way, "observations": [{"value": value}]} for name, (way, value) in seen.items()
    }
    trial = {
        "trial_id": str(number),
        "hyperparameters": {"space": space, "values": values},
        "score": accuracy,
    }
    ending = (
        {"status": "COMPLETED"} if accuracy else {"status": "FAILED", "message": "Traceback\nValueError: x\n"}
    )
    write(folder / f"trial_{number}" / "trial.json", trial | ending | {"metrics": {"metrics": metrics}})


def test_keras_tuner_has_its_declared_space_and_its_own_best(tmp_path):
    keras_trial(tmp_path / "p", 0, {"model": "cnn", "filters": 16, "tuner/epochs": 9}, 0.6)
    keras_trial(tmp_path / "p", 2, {"model": "mlp", "filters": 8, "tuner/epochs": 3}, 0.7)
    keras_trial(tmp_path / "p", 10, {"model": "mlp", "tuner/epochs": 9}, None)
    trials = pe.read_trials(tmp_path)
    assert trials.space.parameters == {"model": ["mlp", "cnn", "rnn"], "filters": [8, 16, 24, 32]}
    assert trials.space.size == 6
    assert (trials.runs["p"].metric, trials.best.params, trials.best.score) == (
        "val_accuracy",
        {"model": "mlp"},
        0.7,
    )
    assert trials.frame[["trial", "status", "error"]].iloc[-1].tolist() == ["10", "crashed", "ValueError: x"]
    assert pe.read_trials(tmp_path, objective="val_loss").best.params == {"model": "cnn", "filters": 16}


def test_ray_judges_a_trial_by_its_last_result_and_knows_its_metric(tmp_path):
    for name, losses in (("a", [0.1, 0.5]), ("b", [0.3]), ("c", [0.01]), ("d", [])):
        config = {"net": {"sizes": [ord(name)]}}
        write(tmp_path / name / "params.json", config)
        results = (
            {
                "loss": 1 - loss,
                "val_loss": 1 - loss,
                "error_rate": loss,
                "training_iteration": at,
                "trial_id": name,
            }
            for at, loss in enumerate(losses, 1)
        )
        write(tmp_path / name / "result.json", *results)
    (tmp_path / "c" / "error.txt").write_text("Traceback\nMemoryError\n")
    write(tmp_path / "experiment_state-1.json", {"trial_data": [], "runner_data": {"_metric": "error_rate"}})
    trials = pe.read_trials(tmp_path)
    assert (trials.best.params, trials.best.loss) == ({"net/sizes": (98,)}, 0.3)
    assert list(trials.frame["status"]) == ["ok", "ok", "crashed", "running"]
    assert trials.frame["curve"][0] == {1: 0.1, 2: 0.5}


def test_hpbandster_trusts_the_largest_budget_and_keeps_failures(tmp_path):
    write(tmp_path / "configs.json", *([[0, 0, at], {"x": at}, {}] for at in range(4)))
    results = [(0, 1, {"loss": 0.1}, None), (1, 9, {"loss": 0.4}, None), (2, 9, None, "Traceback\nKeyError")]
    write(tmp_path / "results.json", *([[0, 0, at], budget, {}, *rest] for at, budget, *rest in results))
    trials = pe.read_trials(tmp_path / "results.json")
    assert (trials.best.params, list(trials.frame["status"])) == (
        {"x": 1},
        ["ok", "ok", "crashed", "running"],
    )


def test_flaml_takes_the_lowest_loss_at_any_sample_size(tmp_path):
    records = [
        {
            "record_id": at,
            "validation_loss": loss,
            "learner": "rf",
            "sample_size": size,
            "config": {"ml": {"n": at, "FLAML_sample_size": size}},
        }
        for at, (loss, size) in enumerate([(0.1, 100), (0.2, 400)])
    ]
    write(tmp_path / "automl.log", *records, {"curr_best_record_id": 0})
    assert pe.read_trials(tmp_path).best.params == {"learner": "rf", "n": 0}


def test_syne_tune_has_its_metric_mode_and_space_in_its_metadata(tmp_path):
    with zipfile.ZipFile(tmp_path / "results.csv.zip", "w") as packed:
        packed.write(REPORTS / "syne-tune-results.csv", "results.csv")
    rate = {"domain_cls": "Float", "domain_kwargs": {"lower": 1e-6, "upper": 1}, "sampler_cls": "LogUniform"}
    metadata = {"metric_names": ["mean_loss"], "metric_mode": "max", "config_space": json.dumps({"lr": rate})}
    write(tmp_path / "metadata.json", {"st_tuner_creation_timestamp": 0, **metadata})
    trials = pe.read_trials(tmp_path)
    assert trials.best.score == pytest.approx(0.98)
    assert (trials.space.parameters["lr"].low, trials.space.parameters["lr"].log) == (1e-6, True)


def test_the_grid_of_syne_tune_stays_a_grid_and_a_second_metric_is_an_objective(tmp_path):
    rows = [
        "loss,speed,trial_id,config_n,st_decision",
        "0.1,1,0,8,STOP",
        "0.2,5,1,32,STOP",
        "0.3,4,2,128,STOP",
    ]
    (tmp_path / "results.csv").write_text("\n".join(rows))
    grid = {"lower": 8, "upper": 128, "size": 5, "log_scale": True, "cast_int": True}
    space = {"n": {"domain_cls": "FiniteRange", "domain_kwargs": grid}}
    metrics = {"metric_names": ["loss", "speed"], "metric_mode": ["min", "max"]}
    write(tmp_path / "metadata.json", {"st_tuner_creation_timestamp": 0, "config_space": space, **metrics})
    trials = pe.read_trials(tmp_path)
    assert (trials.space.parameters["n"], list(trials.front["n"])) == ([8, 16, 32, 64, 128], [8, 32])


@pytest.mark.parametrize(
    ("sampling", "grid"), [("log", [2, 4, 8, 16, 32]), ("reverse_log", [2, 18, 26, 30, 32])]
)
def test_a_step_of_keras_tuner_on_a_log_scale_is_a_factor(tmp_path, sampling, grid):
    config = {"name": "n", "min_value": 2, "max_value": 32, "step": 2, "sampling": sampling}
    declared = {"space": [{"class_name": "Int", "config": config}], "values": {"n": 2}}
    trial = {"trial_id": "0", "hyperparameters": declared, "metrics": {"metrics": {}}, "status": "COMPLETED"}
    write(tmp_path / "trial_0" / "trial.json", trial | {"score": 0.5})
    assert pe.read_trials(tmp_path, maximise=True).space.parameters["n"] == grid


@pytest.mark.parametrize(
    ("name", "partial"), [("flaml-improvements-only.log", True), ("flaml-log.log", False)]
)
def test_flaml_logs_only_improvements_by_default(name, partial):
    (run,) = pe.read_trials(REPORTS / name).runs.values()
    assert run.improvements_only == partial


@pytest.mark.parametrize("name", ["random", "own-random", "hyperband", "own-hyperband"])
def test_neps_is_read_as_its_own_summary_says(written, name):
    folder = written / "neps" / name
    own, trials = pd.read_csv(folder / "summary/short.csv", index_col=0)["0"], pe.read_trials(folder)
    choice = "opt (index)" if name.startswith("own") else "opt"
    assert (list(trials.runs), sorted(trials.space.parameters)) == ([name], ["layers", "lr", choice])
    assert trials.best.loss == pytest.approx(float(own["best_objective_to_minimize"]))
    assert (trials.frame["status"] == "ok").sum() == float(own["num_success"])
    assert set(trials.frame["budget"].dropna()) == {"random": {3}, "own-random": set()}.get(name, {1, 3, 9})
    if name.startswith("own"):
        rate = trials.space.parameters["lr"]
        assert (rate.low, rate.high, rate.log) == (1e-4, 0.1, True)


def test_neps_with_two_objectives_has_a_front(written):
    path = written / "neps/two/summary/full.csv"
    frame = pd.read_csv(path).rename(columns={"evaluation_duration.1": "evaluation_duration"})
    pairs = {
        key: json.loads(cell) for key, cell in frame.set_index("id")["objective_to_minimize"].dropna().items()
    }
    front = [key for key, (a, b) in pairs.items() if not any(c < a and d <= b for c, d in pairs.values())]
    for source in (path, frame):
        assert sorted(pe.read_trials(source).front["trial"]) == front
