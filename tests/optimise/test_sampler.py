"""`pe.Sampler`, and the advice on a user's own ranges, against planted losses."""

import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import pipeemb as pe
from pipeemb.analysis.kept import Kept, kept_ground
from pipeemb.analysis.regions import survey
from pipeemb.analysis.terrain import Grid

optuna = pytest.importorskip("optuna")
FIXED = {"n_estimators": 100, "early_stopping_rounds": None}


def usual(trial):
    """As on most data: a rate that is too low for 100 rounds does harm, and so do large leaves."""
    rate = trial.suggest_float("learning_rate", 1e-4, 0.03, log=True)
    leaf = trial.suggest_int("min_data_in_leaf", 5, 250, step=5)
    trial.suggest_float("subsample", 0.5, 1)
    trial.suggest_categorical("num_leaves", [7, 15, 31])
    return math.log(0.1 / rate) + leaf / 200


def contrary(trial):
    usual(trial)
    return (
        math.log(trial.params["learning_rate"] / 4e-4) ** 2
        + (trial.params["min_data_in_leaf"] / 100 - 2) ** 2
    )


def studied(objective, trials, knowledge="lightgbm", sampler=None, **options):
    study = optuna.create_study(sampler=sampler or pe.Sampler(knowledge, fixed=FIXED, seed=0), **options)
    study.optimize(objective, trials, catch=ZeroDivisionError)
    return study


def params(study):
    return [trial.params for trial in study.trials]


def test_the_first_trial_is_good_in_either_direction_and_a_study_resumes(caplog):
    whole = studied(usual, 5)
    assert whole.trials[0].params["learning_rate"] > 0.02 and whole.trials[0].params["min_data_in_leaf"] < 60
    assert sum("subsample has no effect" in message for message in caplog.messages) == 1
    assert params(studied(lambda trial: -usual(trial), 5, direction="maximize")) == params(whole)
    resumed = optuna.create_study(sampler=pickle.loads(pickle.dumps(whole.sampler)))
    resumed.add_trials(whole.trials[:3])
    resumed.optimize(usual, 2)
    assert params(resumed) == params(whole)


def test_it_follows_results_that_contradict_the_knowledge():
    assert studied(contrary, 30).best_value < 0.1


def test_it_learns_a_parameter_and_a_range_that_the_knowledge_lacks(caplog):
    def objective(trial):
        rounds = trial.suggest_int("n_estimators", 100, 30_000, log=True)
        return math.log(rounds / 15_000) ** 2 + 10 * (trial.suggest_float("path_smooth", 0, 1) - 0.7) ** 2

    assert studied(objective, 25).best_value < 0.1
    assert "no knowledge of path_smooth" in caplog.text and "n_estimators for 10 to 3000" in caplog.text


def test_it_takes_pruned_failed_enqueued_conditional_and_dependent_trials():
    def objective(trial):
        depth = trial.suggest_int("max_depth", 2, 8)
        assert 2 <= trial.suggest_int("num_leaves", 2, 2**depth) <= 2**depth
        if trial.suggest_categorical("boosting", ["gbdt", "dart"]) == "dart":
            trial.suggest_float("drop_rate", 0, 0.5)
        rate = trial.suggest_float("learning_rate", 0.01, 0.3)
        if trial.number % 4 == 1:
            trial.report(rate, 3)
            raise optuna.TrialPruned
        return rate / (trial.number % 4 != 2)

    study = studied(objective, 0)
    study.enqueue_trial({"max_depth": 3})
    study.optimize(objective, 10, catch=ZeroDivisionError)
    assert study.trials[0].params["max_depth"] == 3
    assert [trial.state.name for trial in study.trials[4:8]] == ["COMPLETE", "PRUNED", "FAIL", "COMPLETE"]


def test_trials_that_run_at_once_differ_and_a_small_grid_is_not_repeated():
    def ask(trial):
        return trial.suggest_categorical("eta", [0.01, 0.1]), trial.suggest_categorical(
            "max_depth", [2, 4, 6]
        )

    study = studied(lambda trial: sum(ask(trial)), 2, "xgboost")
    for _ in range(4):
        ask(study.ask())
    assert len({tuple(each.values()) for each in params(study)}) == 6


@pytest.mark.parametrize("directions", [["minimize"], ["minimize", "maximize"]])
def test_it_leaves_other_studies_to_tpe_and_says_so(directions, caplog):
    def objective(trial):
        names = ["learning_rate"] if directions[1:] else ["C", "tol"]
        return [sum(trial.suggest_float(name, 0.01, 1) for name in names)] * len(directions)

    ours = studied(objective, 3, directions=directions)
    tpe = studied(objective, 3, sampler=optuna.samplers.TPESampler(seed=0), directions=directions)
    assert params(ours)[-1] in params(tpe)
    assert sum("leaves this study to Optuna's TPE" in message for message in caplog.messages) == 1


def test_more_rows_get_larger_trees():
    def leaves(rows):
        sampler = pe.Sampler(
            "lightgbm", data=(np.zeros((rows, 10)), np.arange(rows) % 2), fixed=FIXED, seed=0
        )
        return optuna.create_study(sampler=sampler).ask().suggest_int("num_leaves", 2, 500, log=True)

    assert leaves(200) < leaves(25_000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"knowledge": "catboost"}, "no such file"),
        ({"knowledge": "xgboost", "data": (np.zeros((3, 2)), [1])}, "one target value for each row"),
        ({"knowledge": "xgboost", "fixed": ["n_estimators"]}, "`fixed`"),
    ],
)
def test_bad_arguments_are_refused_at_once(options, cause):
    with pytest.raises(pe.PipeembError, match=cause):
        pe.Sampler(**options)


def test_the_whole_space_gives_the_models_arguments_and_needs_no_heavy_library():
    script = """
import sys, optuna, pipeemb as pe
print(*pe.load_space("xgboost").suggest(optuna.create_study(sampler=pe.Sampler("xgboost")).ask()))
assert not {"torch", "xgboost", "lightgbm"} & set(sys.modules)
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert set(printed.split()) == set(pe.load_space("xgboost").parameters) - {"model"}


@pytest.fixture(scope="module")
def study():
    return studied(usual, 30, sampler=optuna.samplers.RandomSampler(0))


def test_ranges_are_culled_before_any_trial(study):
    space = pe.load_space(study)
    kept = pe.cull("lightgbm", "narrowed", space=space, fixed=FIXED)
    assert kept.space.parameters["learning_rate"].low > 0.002
    assert kept.widened.parameters["learning_rate"].high > 0.04
    assert len(set(kept.first)) == 5 and all(each in kept.space and each in space for each in kept.first)
    assert all(kept.space.params(each)["min_data_in_leaf"] % 5 == 0 for each in kept.first)
    assert "no effect" in kept.evidence.set_index("parameter").loc["subsample", "why"]


def test_a_study_is_matched_by_its_names_and_drawn_on_the_models_map(study, caplog):
    explorer = pe.explore(study, fixed=FIXED)
    assert "names are LightGBM's" in caplog.text and explorer.atlas.space.name == "lightgbm"
    atlas, advice = explorer.atlas, explorer.advice
    actions = set(zip(advice.changes["parameter"], advice.changes["action"], strict=True))
    assert {("learning_rate", "narrow"), ("learning_rate", "widen"), ("subsample", "no effect")} <= actions
    assert (
        explorer.trials.best.pipeline in advice.space
        and len(json.loads(advice.files()["advised_first.json"])) == 5
    )
    # A trial lies where the same settings lie in the model's own space, but for the guesses at the others.
    tried = list(explorer.trials.pipelines.values())
    rows = [explorer.trials.space.params(each) for each in tried]
    for row in rows:
        row["min_child_samples"] = row.pop("min_data_in_leaf")
    twins = [atlas.space.from_config(atlas.space.params(atlas.space.default) | row) for row in rows]
    assert np.median(np.linalg.norm(atlas.place(tried) - atlas.place(twins), axis=1)) < 0.15
    leaves = atlas.part_for(explorer.trials.space).parameters["min_child_samples"]
    assert (leaves.low, leaves.high) == (5, 250)
    assert explorer.html and pe.explore(study, knowledge="none").atlas.guest is None


def test_trials_that_contradict_the_knowledge_overrule_its_advice():
    trials = pe.read_trials(studied(contrary, 30, sampler=optuna.samplers.RandomSampler(0)))
    advice = pe.advise(trials, "lightgbm", fixed=FIXED)
    assert "so they alone decide" in advice.verdict and advice.space.parameters["learning_rate"].low <= 4e-4


def test_a_parameter_of_another_branch_than_the_leaders_always_gets_a_value():
    def objective(trial):
        loss = (math.log10(trial.suggest_float("learning_rate", 1e-3, 0.3, log=True)) + 1.5) ** 2
        if trial.suggest_categorical("extra_trees", [True, False]):
            return loss + trial.suggest_int("num_leaves", 8, 256) / 1e3
        return loss + trial.suggest_int("max_depth", 2, 12) / 100

    for seed in range(2):
        study = studied(objective, 22, sampler=pe.Sampler("lightgbm", seed=seed))
        assert all(trial.value is not None for trial in study.trials)


@pytest.mark.parametrize("stop", [optuna.TrialPruned, ZeroDivisionError])
def test_it_leaves_a_range_in_which_trials_stop_before_they_have_all_values(stop):
    def objective(trial):
        if (rate := trial.suggest_float("learning_rate", 1e-3, 0.3, log=True)) < 0.1:
            raise stop
        return (rate - 0.15) ** 2 + trial.suggest_int("num_leaves", 8, 256) / 1e5

    trials = studied(objective, 24, sampler=pe.Sampler("lightgbm", seed=0)).trials
    assert sum(trial.value is not None for trial in trials) >= 12  # random draws would finish 5


def test_only_parameters_that_do_nothing_are_called_idle_and_steps_are_kept():
    def objective(trial):
        trial.suggest_int("num_leaves", 31, 255), trial.suggest_int("max_depth", 2, 4)
        trial.suggest_float("feature_fraction", 0.2, 0.9, step=0.1)
        return 1 - trial.suggest_float("subsample", 0.1, 1)

    trials = pe.read_trials(studied(objective, 25, sampler=optuna.samplers.RandomSampler(0)))
    changes = pe.advise(trials, "lightgbm").changes
    assert changes["parameter"][changes["action"] == "no effect"].tolist() == ["num_leaves"]
    assert (changes["was"] != changes["now"])[changes["action"] == "narrow"].all()


def test_no_mapped_pipeline_counts_as_kept_on_ground_that_the_ranges_do_not_reach():
    explorer = pe.explore(studied(usual, 5), knowledge="lightgbm")
    land = survey(explorer.atlas, explorer.trials.space)
    levels = kept_ground(land)[Grid.of(land.atlas).cells(land.atlas.positions)]
    assert (levels == Kept.NONE).any() and not land.references["kept"][levels == Kept.NONE].any()
    assert land.kept_in_words == "tunes 4 of the model's 13 parameters"
