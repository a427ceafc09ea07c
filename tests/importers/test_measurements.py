"""Columns that look like parameters and are none, and the objectives and curves of a table."""

import io
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

import pipeemb as pe

REPORTS = Path(__file__).with_name("reports")
AX = "trial_index,arm_name,trial_status,generation_node,"


def read(text, **options):
    return pe.read_trials(pd.read_csv(io.StringIO(text), dtype=object, keep_default_na=False), **options)


def drawn(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"lr": 10 ** rng.uniform(-4, -1, rows), "depth": rng.integers(2, 9, rows)})
    return frame, (np.log10(frame["lr"]) + 2.5) ** 2 / 4 + frame["depth"] / 40 + 0.05, rng


@pytest.mark.parametrize("rows", [12, 40, 300])
@pytest.mark.parametrize("order", ["lr depth qwk val_loss", "qwk lr depth val_loss", "val_loss qwk lr depth"])
def test_an_unknown_column_that_follows_the_score_is_a_doubt(rows, order):
    frame, loss, rng = drawn(rows)
    frame = frame.assign(val_loss=loss, qwk=1 - loss + rng.normal(0, 0.01, rows))[order.split()]
    with pytest.raises(pe.PipeembError, match=r"'qwk=parameter' or --role 'qwk=result'"):
        pe.read_trials(frame)
    for role, parameters in (("result", 2), ("parameter", 3)):
        assert len(pe.read_trials(frame, roles={"qwk": role}).space.parameters) == parameters


def test_an_unknown_metric_may_recur_in_a_small_grid_as_a_setting_does():
    frame = pd.read_csv(REPORTS / "prefixed-metrics.csv")[["cutoff", "ratio", "trial_prec", "trial_f1"]]
    with pytest.raises(pe.PipeembError, match="'ppv' may be a parameter or a result, as it follows trial_f1"):
        pe.read_trials(frame.rename(columns={"trial_prec": "ppv"}))


def test_a_counter_of_trials_in_a_small_space_is_no_epoch():
    rows = [{"iteration": at, "k": at % 3, "loss": at % 3} for at in range(20)]
    assert len(pe.read_trials(pd.DataFrame(rows))) == 20


@pytest.mark.parametrize("kind", ["uniform", "log", "spaced"])
def test_a_drawn_parameter_may_decide_the_score_alone(kind):
    frame, _, rng = drawn(10 if kind == "spaced" else 60)
    share = rng.permutation(np.linspace(0, 1, 10)) if kind == "spaced" else rng.random(60)
    frame = frame.assign(mixup=10**-share if kind == "log" else share, val_loss=share + 0.1)
    assert "mixup" in pe.read_trials(frame).space.parameters


@pytest.mark.parametrize("seed", [0, 4])
def test_a_sampler_that_closes_in_raises_no_doubt_about_a_parameter_but_does_about_a_metric(seed):
    def objective(trial):
        return trial.suggest_float("lr", 0, 1) / 50 + trial.suggest_float("mixup", 0, 1) ** 2

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=40)
    frame = pd.DataFrame([trial.params | {"val_loss": trial.value} for trial in study.trials])
    assert "mixup" in pe.read_trials(frame).space.parameters
    frame.insert(2, "qwk", 1 - frame["val_loss"])
    with pytest.raises(pe.PipeembError, match="'qwk' may be"):
        pe.read_trials(frame)


@pytest.mark.parametrize("further", ["latency", "n_params", "model_size", "train_loss", "memory_mb,fit_time"])
def test_the_further_metrics_of_ax_are_no_parameters(further, caplog):
    rows = (
        f"{at},{at}_0,COMPLETED,Sobol,0.{at}17,{f'{at + 3}.14,' * len(further.split(','))}0.{at}3,4"
        for at in range(5)
    )
    trials = read("\n".join([f"{AX}val_loss,{further},x1,width", *rows]))
    assert sorted(trials.space.parameters) == ["width", "x1"]
    assert "under what constraints" in caplog.text


def test_an_unknown_column_behind_the_first_metric_of_ax_is_a_doubt_until_a_trial_lacks_it():
    text = f"{AX}loss,l2norm,x1\n0,0_0,COMPLETED,Sobol,0.11,1.73,0.5\n1,1_0,COMPLETED,Sobol,0.42,1.21,0.7\n"
    with pytest.raises(pe.PipeembError, match="'l2norm' may be a parameter or a result"):
        read(text)
    assert list(read(text + "2,2_0,RUNNING,MBM,,,0.9").space.parameters) == ["x1"]
    assert len(read(text, roles={"l2norm": "minimised"}).front) == 2


@pytest.mark.parametrize(
    ("header", "options", "front"),
    [
        ("values_0,values_1", {"maximise": False}, [1, 2]),
        ("values_accuracy,values_latency", {}, [3, 4]),
        ("values_0,values_1", {"roles": {"values_0": "maximised", "values_1": "minimised"}}, [3, 4]),
        ("values_0,values_1", {"objective": "values_1", "maximise": False}, [1, 2]),
    ],
)
def test_the_objectives_of_optunas_frame(header, options, front):
    rows = ["0,0.1,5,1", "1,0.2,1.5,2", "2,0.3,1.5,3", "3,0.9,4,4", "4,0.25,9,5"]
    trials = read(
        "\n".join([f"number,{header},params_k,state", *(f"{row},COMPLETE" for row in rows)]), **options
    )
    assert sorted(trials.front["k"]) == front


def test_an_objective_of_unknown_direction_is_not_guessed_and_not_dropped_in_silence(caplog):
    trials = read(
        "number,values_0,values_1,params_k,state\n0,1,2,3,COMPLETE\n1,2,1,4,COMPLETE", maximise=True
    )
    assert len(trials.objectives) == 1 and "--role 'values_1=minimised'" in caplog.text


@pytest.mark.parametrize(
    "header",
    [
        "run,epoch,lr,val_loss",
        "name,lr,val_loss,epoch",
        "run_id,step,lr,train_loss,val_loss",
        "trial,params_lr,global_step,val_loss",
        "lr,epoch,val_loss",
        "run,lr,current_lr,epoch,val_loss",
    ],
)
@pytest.mark.parametrize("interleaved", [False, True])
def test_a_row_for_each_epoch_is_one_trial_with_a_curve(header, interleaved):
    rows = [
        {"run": at, "trial": at, "name": f"m{at}", "run_id": f"r{at}", "lr": rate, "params_lr": rate}
        | {"epoch": epoch, "step": epoch * 50, "global_step": epoch * 50, "current_lr": rate / epoch}
        | {"train_loss": 1 / epoch, "val_loss": abs(epoch - 3) / 7 + rate}
        for at, rate in enumerate((0.3, 0.01, 0.2))
        for epoch in (1, 2, 3, 4)
    ]
    frame = pd.DataFrame(sorted(rows, key=lambda row: row["epoch"] if interleaved else 0))
    trials = pe.read_trials(frame[header.split(",")])
    assert (len(trials.runs), len(trials), trials.best.params, trials.best.loss) == (
        1,
        3,
        {"lr": 0.01},
        0.01,
    )
    assert list(trials.curves.groupby("row").size()) == [4, 4, 4]


@pytest.mark.parametrize(("name", "early"), [("config/epochs", 0), ("pid", 8)])
def test_a_trial_whose_length_is_a_parameter_was_not_cut_short(name, early):
    lengths = [1, 3, 9] * 4
    facts = {
        "trial_id": range(12),
        "training_iteration": lengths,
        "config/k": range(12),
        "loss": range(12, 0, -1),
    }
    assert pe.read_trials(pd.DataFrame(facts | {name: lengths})).tried["early"].sum() == early


def test_rays_table_of_all_results_keeps_the_last_and_the_curve():
    trials = read("trial_id,training_iteration,config/k,acc\na,1,1,0.9\nb,1,2,0.1\nb,2,2,0.6\na,2,1,0.5\n")
    assert trials.best.params == {"k": 2}
    assert list(trials.frame["curve"]) == [{1: -0.1, 2: -0.6}, {1: -0.9, 2: -0.5}]


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("n_estimators", ["500", "1,250", "16,384"], [500, 1250, 16384]),
        ("max_features", ["16,384", "32,768"], [16384, 32768]),
        ("hidden_size", ["768", "1,280"], [768, 1280]),
        ("net", ["128,256", "64,128"], [(128, 256), (64, 128)]),
        ("hidden_layers", ["100,100", "50"], [(100, 100), 50]),
        ("max_features", ["1.0", "sqrt"], [1.0, "sqrt"]),
        ("max_features", ["1.0", "1", "3"], [1.0, 1, 3]),
        ("l1_ratio", ["0.0", "1.0"], [0.0, 1.0]),
        ("min_samples_leaf", ["1.0", "5.0"], [1, 5]),
        ("flag", ["0", "1"], [0, 1]),
    ],
)
def test_a_cell_keeps_its_meaning(name, cells, values):
    trials = pe.read_trials(pd.DataFrame({name: cells, "loss": [0.5] * len(cells)}))
    assert repr(
        [trials.space.params(trials.pipeline(key))[name] for key in trials.frame["pipeline_id"]]
    ) == repr(values)


@pytest.mark.parametrize("prefix", ["", "params."])
def test_the_books_of_keras_tuner_are_no_parameters(prefix):
    names = ["units", "tuner/epochs", "tuner/initial_epoch", "tuner/bracket", "tuner/round", "tuner/trial_id"]
    header = ",".join(prefix + name for name in names)
    trials = read(f"{header},val_loss\n8,2,0,1,0,,0.3\n16,2,0,1,0,,0.5\n8,6,2,1,1,0000,0.2\n")
    assert (list(trials.space.parameters), list(trials.frame["budget"])) == (["units"], [2, 2, 6])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tidymodels-long.csv", {}, r"mean mixes accuracy, roc_auc, as the column \.metric says"),
        ("tidymodels-long.csv", {"objective": "mean"}, r"column \.metric"),
        ("wandb-chart-export.csv", {}, "W&B chart.*runs table"),
    ],
)
def test_a_table_of_another_shape_is_refused_with_the_cause(name, options, message):
    with pytest.raises(pe.PipeembError, match=message):
        pe.read_trials(REPORTS / name, **options)


@pytest.mark.parametrize(
    ("text", "best"),
    [
        (
            "id,cost,.metric,.estimator,.estimate,.config\nFold1,1,rmse,standard,0.1,M1\n"
            "Fold2,1,rmse,standard,0.9,M1\nFold1,2,rmse,standard,0.3,M2\nFold2,2,rmse,standard,0.4,M2\n",
            {"cost": 2},
        ),
        ("cp,regr.rsq,runtime_learners,batch_nr,errors\n0.1,0.2,3.1,1,0\n0.2,0.7,2.2,2,0\n", {"cp": 0.2}),
        (
            "model_id,rank,ensemble_weight,type,cost,duration\n7,1,0.62,svc,0.0141,2.3\n2,2,0.38,mlp,0.0283,1.1\n",
            {"type": "svc"},
        ),
        (
            "name,model_type,metric_type,metric_value,train_time\n1_Baseline,Baseline,logloss,0.61,1.3\n"
            "2_Xgboost,Xgboost,logloss,0.27,9.2\n3_Xgboost,Xgboost,logloss,0.29,8.2\n",
            {"model_type": "Xgboost"},
        ),
        (
            "model_id,auc,predict_time_per_row_ms,fit_time_marginal,eval_metric\n"
            "GBM_1,0.91,0.0132,2.31,auc\nDRF_1,0.85,0.0271,4.77,auc\n",
            {"model_id": "GBM_1"},
        ),
    ],
    ids=["tidymodels' folds", "mlr3 untransformed", "auto-sklearn's leaderboard", "mljar's", "H2O's"],
)
def test_bookkeeping_is_no_parameter(text, best):
    assert read(text).best.params == best
