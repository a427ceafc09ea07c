"""Tables and searches with a planted truth, in forms that are easily misread."""

from functools import partial

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import HalvingRandomSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import pipeemb as pe
from pipeemb.trials.importance import what_matters


def draws(count=30, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"lr": 10 ** rng.uniform(-5, -1, count), "batch": rng.choice([16, 32, 64], count)})
    return table, (np.log10(table["lr"]) + 3) ** 2 + 0.2


def study_of(objective, trials, study=None):
    study = study or optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, trials)
    return study


def exported(source):
    module = {}
    exec(pe.advise(pe.read_trials(source)).files()["advised_optuna.py"], module)
    return module


def drawn_by(suggest, count=60):
    found = []
    study_of(lambda trial: found.append(suggest(trial)) or 0, count)
    return found


def test_a_column_for_each_fold_counts_with_the_mean():
    table, loss = draws()
    noise = np.random.default_rng(1).normal(0, 0.5, (3, len(table)))
    folds = pd.DataFrame({f"fold{at}_rmse": loss + 2 + own for at, own in enumerate(noise, 1)})
    assert folds["fold1_rmse"].idxmin() != folds.mean(axis=1).idxmin()
    assert pe.read_trials(table.join(folds)).best.loss == pytest.approx(folds.mean(axis=1).min())


def test_rows_of_the_training_split_are_no_trials():
    table, loss = draws()
    both = pd.concat([table.assign(split="train", loss=loss / 9), table.assign(split="val", loss=loss)])
    trials = pe.read_trials(both.reset_index(drop=True))
    assert len(trials.tried) == 30 and trials.best.loss == pytest.approx(loss.min())


def test_a_parameter_whose_values_sound_like_splits_keeps_its_rows():
    table, loss = draws()
    table = table.assign(bn_mode=["train", "eval"] * 15, loss=loss)
    assert len(pe.read_trials(table).tried) == 30
    named = pe.read_trials(table.rename(columns={"bn_mode": "mode"}), parameters=["lr", "mode"])
    assert len(named.tried) == 30


def test_pruned_trials_stay_though_they_log_another_metric():
    table, loss = draws()
    table = table.assign(status=["ok"] * 20 + ["pruned"] * 10, val_loss=loss[:20], last_loss=loss[20:])
    assert pe.read_trials(table).tried["status"].tolist() == table["status"].tolist()


def test_a_column_beside_trees_may_be_named_by_a_symbol():
    programs = [f"add(x, sin({at}))" for at in range(4)]
    table = pd.DataFrame({"#": range(4), "expr": programs, "mse": [0.1, 0.2, 0.3, 0.4]})
    assert len(pe.read_trials(table).pipelines) == 4


def test_minus_one_for_an_error_is_a_failure():
    table, loss = draws()
    trials = pe.read_trials(table.assign(val_rmse=loss.mask(table.index < 3, -1)))
    assert trials.failures.struck.sum() == 3 and trials.best.loss == pytest.approx(loss[3:].min())


@pytest.mark.parametrize("name", ["1-auc", "val_acc_drop", "error_reduction"])
def test_a_change_in_a_metric_has_no_known_direction(name):
    table, loss = draws()
    with pytest.raises(pe.PipeembError, match="better or worse"):
        pe.read_trials(table.assign(**{name: loss}))


def test_trials_with_the_metric_under_another_name_did_not_fail():
    table, loss = draws()
    trials = pe.read_trials(table.assign(val_rmse=loss[:20], rmse=loss[20:]))
    assert trials.tried["status"].tolist() == ["ok"] * 20


@pytest.mark.parametrize("column", ["data", "data_path", "function"])
def test_a_column_of_tasks_is_no_parameter(column):
    table, loss = draws()
    trials = pe.read_trials(table.assign(**{column: np.repeat(["a", "b"], 15)}, loss=loss))
    assert len(trials.tasks) == 2 and column not in trials.space.parameters


@pytest.mark.parametrize("is_long", [True, False])
def test_each_task_may_have_its_own_metric(is_long):
    table, loss = draws()
    table["task"], first = np.repeat(["a", "b"], 15), table.index < 15
    if is_long:
        table = table.assign(
            metric=np.where(first, "accuracy", "rmse"), score=loss.mask(first, 1 / (1 + loss))
        )
    else:
        table = table.assign(accuracy=1 / (1 + loss[first]), rmse=loss[~first])
    runs = pe.read_trials(table).runs.values()
    assert {(run.dataset, run.metric, run.maximised) for run in runs} == {
        ("a", "accuracy", True),
        ("b", "rmse", False),
    }


def test_draws_that_were_run_with_two_optimisers_depend_on_nothing():
    table, loss = draws(25)
    both = pd.concat([table.assign(optimizer=name, loss=loss) for name in ("adam", "sgd")], ignore_index=True)
    values = drawn_by(exported(both)["suggest"])
    tried = set(zip(table["lr"], table["batch"], strict=True))
    assert {each["batch"] for each in values} == {16, 32, 64}
    assert any((each["lr"], each["batch"]) not in tried for each in values)


def test_the_resource_of_a_halving_search_is_no_parameter():
    X = np.random.default_rng(0).random((40, 2))
    settings = {"resource": "max_iter", "min_resources": 20, "max_resources": 60, "n_candidates": 6, "cv": 2}
    search = HalvingRandomSearchCV(LogisticRegression(), {"C": loguniform(0.01, 1)}, **settings)
    assert list(pe.read_trials(search.fit(X, X[:, 0] > 0.5)).space.parameters) == ["C"]


def test_an_export_keeps_a_condition_on_three_parameters():
    def objective(trial):
        if sum(trial.suggest_categorical(name, [0, 1]) for name in "abc") == 3:
            trial.suggest_int("leaves", 4, 64)
        return 0

    for values in drawn_by(exported(study_of(objective, 80))["suggest"]):
        assert ("leaves" in values) == (values["a"] + values["b"] + values["c"] == 3)


def test_an_export_lacks_an_untried_choice_whose_parameters_are_unknown():
    def objective(trial):
        if trial.suggest_categorical("kernel", ["linear", "rbf", "sigmoid"]) != "linear":
            trial.suggest_float("gamma", 0, 1)
        return 0

    study = optuna.create_study()
    for kernel in ["linear", "rbf"] * 5:
        study.enqueue_trial({"kernel": kernel})
    values = drawn_by(exported(study_of(objective, 10, study))["suggest"])
    assert {(each["kernel"], "gamma" in each) for each in values} == {("linear", False), ("rbf", True)}


def test_a_follow_up_with_an_exports_switch_is_read_beside_the_first_study():
    old = study_of(lambda trial: trial.suggest_float("x", 0, 1), 15)
    study_of(lambda trial: trial.suggest_float("x", 0, 1) + 0 * trial.suggest_float("wd", 0, 1), 15, old)
    suggest = exported(old)["suggest"]
    new = study_of(lambda trial: suggest(trial)["x"], 8)
    assert "wd:used" in new.trials[0].params
    assert set(pe.read_trials(old, new.trials_dataframe(), maximise=False).space.parameters) == {"x", "wd"}
    trials = pe.read_trials(old, new)
    assert set(trials.space.parameters) == {"x", "wd"}
    assert not any(run.dataset or run.strategy not in (None, "Random") for run in trials.runs.values())


def test_the_default_of_a_live_pipeline_is_a_value_that_can_matter():
    depths, sizes = [None, 2, 4] * 14, range(10, 52)
    forests = [
        RandomForestClassifier(size, max_depth=depth) for size, depth in zip(sizes, depths, strict=True)
    ]
    scores = [0.6 + 0.3 * (depth is None) for depth in depths] + np.random.default_rng(0).random(42) / 100
    table = pd.DataFrame({"pipeline": [make_pipeline(StandardScaler(), each) for each in forests]})
    matters = what_matters(pe.read_trials(table.assign(accuracy=scores)).observations)
    assert matters.parameters == ["RandomForestClassifier.max_depth"]


def test_live_pipelines_that_differ_only_in_a_function_stay_apart():
    steps = [make_column_transformer((StandardScaler(), make_column_selector(each))) for each in "ab"]
    steps += map(FunctionTransformer, [partial(np.round, decimals=1), partial(np.round, decimals=2)])
    steps += map(FunctionTransformer, [lambda x: x + 1, lambda x: x + 2])
    pipelines = [make_pipeline(step, LogisticRegression()) for step in steps]
    assert len(pe.read_trials(pd.DataFrame({"pipeline": pipelines, "accuracy": range(6)})).pipelines) == 6


def test_a_feature_in_a_program_may_have_spaces_and_a_unit():
    programs = [f"add(log(worst area), mul({at}, petal width (cm)))" for at in range(4)]
    trials = pe.read_trials(pd.DataFrame({"expr": programs, "mse": [0.1, 0.2, 0.3, 0.4]}))
    assert set(trials.space.components) == {"add", "log", "mul", "worst area", "petal width (cm)"}


@pytest.mark.parametrize(
    ("ids", "last"), [([0, 1] * 3, ("1-0",)), (None, ("1-0",)), (range(10, 16), (12,))], ids=str
)
def test_a_parent_may_be_a_place_in_the_generation_before(ids, last):
    table = pd.DataFrame({"expr": [f"add(x, sin({at}))" for at in range(6)], "mse": np.arange(6) / 7})
    table = table.assign(generation=[0, 0, 1, 1, 2, 2], parent_idx=[None, None, 1, 0, 1, 0])
    frame = pe.read_trials(table if ids is None else table.assign(id=list(ids))).to_frame()
    assert frame["parents"].iloc[-1] == last
