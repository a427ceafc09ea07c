"""Only what is true is said of runs that prune, fail, have several objectives or tasks, or have no order."""

import json
from itertools import product

import numpy as np
import optuna
import pandas as pd
import pytest

import pipeemb as pe
from benchmarks import planted, told_truly
from pipeemb.analysis import account, traces
from pipeemb.trials.importance import what_matters


def study_of(objective, trials=60, seed=0, **settings):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed), **settings)
    study.optimize(objective, trials, catch=ArithmeticError)
    return study


def table(count=40, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((count, 2)), columns=["x", "y"])


@pytest.mark.parametrize(
    ("kind", "sampler"),
    [
        ("plain", "TPE"),
        ("hyperband", "random"),
        ("failing setting", "random"),
        ("two objectives", "random"),
        ("two tasks", "TPE"),
        ("noise", "TPE"),
    ],
)
def test_planted_studies_are_told_truly(kind, sampler):
    truth = planted.Truth(kind, sampler, 1)
    faults, _ = told_truly.faults(truth, planted.run(truth, None))
    assert not [fault for fault, found in faults.items() if found]


def test_a_choice_that_starts_slowly_is_always_pruned_and_stays():
    def objective(trial):
        slow = trial.suggest_categorical("cell", ["gru", "lstm"]) == "gru"
        loss = trial.suggest_float("x", 0, 1)
        trial.report(loss + 1 + 5 * slow, 0)
        if slow or (loss > 0.5 and trial.number % 3):
            raise optuna.TrialPruned
        trial.report(loss, 1)
        return loss

    trials = pe.read_trials(study_of(objective, 80))
    frame, matters = trials.to_frame(), what_matters(trials.observations)
    assert trials.tried["estimate"].tolist() == pytest.approx(frame["x"] + 5 * (frame["cell"] == "gru"))
    assert set(matters.parameters) == {"cell", "x"}
    said = " ".join([*account.fates(trials), *account.never_finished(trials, matters)])
    assert f"{(frame['status'] == 'pruned').sum()} were pruned" in said and "Early results foretold" in said
    assert f"cell = gru ({(frame['cell'] == 'gru').sum()} trials)" in said
    left = pe.advise(trials).space.parameters
    assert left["cell"] == ["gru", "lstm"] and left["x"].high < 1
    assert trials.usual_cost == "budget"
    assert traces.best_so_far(trials, "budget")["step"].iloc[-1] == frame["budget"].sum()
    ax = pe.plot.trial_curves(trials)
    assert sum(len(lines.get_segments()) for lines in ax.collections) == 81  # the best is drawn twice


def test_reports_of_another_metric_are_put_on_the_scale_of_the_results():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.report(3 - 100 * x, 0)
        if x > 0.5:
            raise optuna.TrialPruned
        return x

    trials = pe.read_trials(study_of(objective, 30))
    assert trials.tried["estimate"].tolist() == pytest.approx(trials.to_frame()["x"])


def test_a_run_that_ends_in_failures_broke_and_no_setting_is_blamed():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.number >= 40:
            raise ArithmeticError
        return x + 0 * trial.suggest_float("late", 0, 1)

    study = optuna.create_study(study_name="run", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, 55, catch=ArithmeticError)
    explorer = pe.explore(study)
    assert "run broke: the last 15 of its 55 trials failed" in str(explorer.summary)
    assert "settled" not in str(explorer.summary) and not explorer.trials.failures.causes
    assert len(explorer.trials.observations) == 40 == explorer.trials.to_frame()["late"].count()


@pytest.mark.parametrize("paired", [True, False])
def test_failures_are_blamed_on_a_pair_of_settings_only_if_it_takes_both(paired):
    def objective(trial):
        solver = trial.suggest_categorical("solver", ["lbfgs", "saga", "liblinear"])
        penalty = trial.suggest_categorical("penalty", ["l1", "l2"])
        x = trial.suggest_float("x", 0, 1)
        if solver == "lbfgs" and (penalty == "l1" if paired else trial.number % 2):
            raise ArithmeticError
        return x

    study = study_of(objective, 100)
    failed = sum(trial.value is None for trial in study.trials)
    with_solver = sum(trial.params["solver"] == "lbfgs" for trial in study.trials)
    assert (
        f"{failed} of {failed} trials with both solver = lbfgs and penalty = l1 failed"
        if paired
        else f"{failed} of {with_solver} trials with solver = lbfgs failed"
    ) in " ".join(account.fates(pe.read_trials(study)))


def test_a_study_without_a_name_is_told_of_by_a_short_one():
    study = study_of(lambda trial: trial.suggest_float("x", 0, 1), 20)
    explorer = pe.explore(study)
    assert list(explorer.trials.runs) == [study.study_name]
    assert f"of study-{study.study_name[8:12]}," in str(explorer.summary)
    assert "no-name" not in str(explorer.summary)


def test_the_front_and_its_hypervolume_are_those_that_optuna_finds():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x, x - y

    study = study_of(objective, 40, directions=["minimize", "maximize"])
    trials = pe.read_trials(study)
    assert trials.front["trial"].tolist() == [trial.number for trial in study.best_trials]
    losses = np.array([trial.values for trial in study.trials]) * [1, -1]
    scaled = (losses - losses.min(axis=0)) / np.ptp(losses, axis=0) / 1.1
    grid = np.array(list(product(np.arange(0.001, 1, 0.002), repeat=2)))
    beaten = (scaled[trials.on_front] <= grid[:, None]).all(axis=2).any(axis=1).mean()
    assert traces.hypervolumes(trials)["score"].iloc[-1] == pytest.approx(beaten, abs=0.003)
    matters = what_matters(trials.observations).by_objective
    assert matters["values_0"].parameters == ["x"] and set(matters["values_1"].parameters) == {"x", "y"}
    assert len(pe.plot.front(trials).lines[-1].get_xdata()) == len(study.best_trials)


@pytest.mark.parametrize(
    ("change", "tasks"), [(lambda x: x, 1), (lambda x: x + 0.15, 2), (lambda x: 1 - x, 2)]
)
def test_runs_are_one_task_if_their_results_agree(change, tasks):
    first, second = table(), table(seed=1)
    noise = np.random.default_rng(2).normal(0, 0.03, 40)
    both = [
        first.assign(run="a", loss=first["x"] + noise),
        second.assign(run="b", loss=change(second["x"]) - noise),
    ]
    trials = pe.read_trials(pd.concat(both), roles={"run": "run"})
    assert len(trials.tasks) == tasks
    assert trials.observations.rows.groupby("task")["rank"].min().tolist() == [0] * tasks
    assert what_matters(trials.observations).parameters == ["x"]


def test_only_the_order_of_a_search_tells_a_story():
    tried = table().assign(loss=lambda t: t["x"])
    grid = pd.DataFrame(product([1, 2, 4], [0.1, 0.2, 0.3]), columns=["x", "y"]).assign(loss=tried["loss"])
    reasons = [
        pe.read_trials(each).unordered.values()
        for each in (tried, tried.sort_values("loss", ignore_index=True), grid)
    ]
    assert list(map(list, reasons)) == [[], ["sorted"], ["grid"]]
    (scores,) = pe.plot.best_so_far(pe.read_trials(grid)).lines
    assert scores.get_ydata().tolist() == sorted(grid["loss"])


def test_the_repeats_of_a_small_noisy_space_are_evidence():
    tried = (table(60) > 0.5).assign(loss=lambda t: t["x"] + np.random.default_rng(1).normal(0, 0.3, 60))
    assert what_matters(pe.read_trials(tried).observations).parameters == ["x"]


def test_leaving_a_parameter_unset_is_a_value_that_can_matter_and_be_cut():
    tried = table(60).assign(y=lambda t: t["y"].where(t.index % 3 > 0))
    trials = pe.read_trials(tried.assign(loss=tried["x"] / 10 + tried["y"].isna()))
    assert list(account.worst_values(trials)) == ["The 20 results with y = (unset) are the worst of all 60."]
    advice = pe.advise(trials)
    assert "Drop (unset) from y: the best of 20 trials with (unset) came 41st." in advice.lines()
    assert all("y" in advice.space.params(pipeline) for pipeline in advice.space.sample(20))


def test_no_part_is_cut_that_ties_with_the_best():
    tried = table(80).assign(loss=lambda t: (t["x"] < 0.3).astype(float))
    left = pe.advise(pe.read_trials(tried)).space.parameters["x"]
    assert 0.2 <= left.low <= tried["x"][tried["loss"] == 0].min()


@pytest.mark.parametrize(
    "name",
    [
        "sorted-by-score.csv",
        "whole-grid.csv",
        "flaml-improvements-only.log",
        "unfinished-trials.csv",
        "worst-part-kept.csv",
    ],
)
def test_what_must_and_must_not_be_said_of_real_shapes(shared, name):
    case = json.loads((shared / "cases/runs/expected.json").read_text())[name]
    explorer = pe.explore(shared / "cases/runs" / name, **case.get("options", {}))
    said = f"{explorer.summary}\n{explorer.advice}"
    assert not [words for words in case.get("never_says", ()) if words in said]
    assert any(words in said for words in case.get("says_one_of", ["Best"]))


def test_a_choice_that_always_fails_is_dropped_for_that():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.suggest_categorical("solver", ["a", "b", "broken"]) == "broken":
            raise ArithmeticError
        return x

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, 60, catch=ArithmeticError)
    broken = sum(trial.value is None for trial in study.trials)
    assert f"Drop broken from solver: {broken} trials with broken failed" in str(pe.explore(study).advice)


@pytest.mark.parametrize("count", [12, 20])
def test_an_optimum_in_the_middle_has_its_share_in_a_short_study(count):
    tried = table(count).assign(loss=lambda t: (t["x"] - t["x"].median()) ** 2)
    assert what_matters(pe.read_trials(tried).observations).shares["x"] > 0.5


def test_repeats_that_the_objective_skips_count_against_no_setting():
    seen = set()

    def objective(trial):
        setting = trial.suggest_int("depth", 2, 10), trial.suggest_int("leaf", 1, 4)
        if setting in seen:
            raise optuna.TrialPruned
        seen.add(setting)
        return -setting[0]

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, 70)
    (said,) = account.fates(pe.read_trials(study))
    assert said.startswith(f"Of 70 trials, {len(seen)} finished and {70 - len(seen)} were skipped for repeat")


def test_an_early_loss_can_foretell_a_final_accuracy():
    def objective(trial):
        trial.report(x := trial.suggest_float("x", 0, 1), 0)
        if x > 0.6:
            raise optuna.TrialPruned
        return 1 - x

    assert pe.read_trials(study_of(objective, 30, direction="maximize")).foresight.foretold


def test_a_run_did_not_break_if_their_settings_explain_its_last_failures():
    tried = table(60).assign(loss=lambda t: t["x"])
    tried.loc[55:, "y"] = np.linspace(0.85, 0.95, 5)
    said = str(pe.explore(tried.assign(loss=tried["loss"].where(tried["y"] < 0.8))).summary)
    assert "trials with y above" in said and "broke" not in said
