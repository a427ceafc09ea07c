"""Advice on landscapes whose truth is known, and on other people's runs."""

import json
import math
import re

import numpy as np
import optuna
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.analysis.advice import advise
from pipeemb.space import load_configspace_dict


def number(name, lower=0.0, upper=1.0, log=False):
    kind = "uniform_int" if isinstance(lower, int) else "uniform_float"
    return {"name": name, "type": kind, "lower": lower, "upper": upper, "log": log}


FLAT = load_configspace_dict(
    {
        "hyperparameters": [
            *(number("rate", 1e-4, 1.0, log=True), number("depth", 2, 12), number("noise")),
            {"name": "kind", "type": "categorical", "choices": ["a", "b", "bad"]},
        ]
    }
)


def bowl(params):
    return abs(math.log10(params["rate"]) + 2) + (12 - params["depth"]) / 5 + 2 * (params["kind"] == "bad")


def run(space, loss, pipelines):
    rows = [space.to_config(pipeline) | {"loss": loss(space.params(pipeline))} for pipeline in pipelines]
    table = pd.DataFrame(rows)
    return pe.read_trials(table, space=space, parameters=list(table.columns.drop("loss")))


def actions(advice):
    return dict(zip(advice.changes["parameter"], advice.changes["action"], strict=True))


def test_it_narrows_drops_widens_and_names_what_made_no_difference():
    trials = run(FLAT, bowl, FLAT.sample(200))
    advice = advise(trials)
    done = set(zip(advice.changes["parameter"], advice.changes["action"], strict=True))
    assert done >= {("rate", "narrow"), ("kind", "drop"), ("depth", "widen"), ("noise", "no difference")}
    left = advice.space.parameters
    assert 1e-4 < left["rate"].low < 0.003 and 0.03 < left["rate"].high < 1
    assert (left["kind"], left["noise"], left["depth"].high) == (["a", "b"], FLAT.parameters["noise"], 12)
    assert advice.widened.parameters["depth"].high > 12
    assert trials.best.pipeline in advice.space
    bad = trials.to_frame().assign(place=lambda t: t["loss"].rank()).query("kind == 'bad'")
    place = f"{bad['place'].min():.0f}(st|nd|rd|th)"
    assert re.search(f"the best of {len(bad)} trials with bad came {place}", str(advice))

    files = advice.files()
    assert set(advice.FILES) - set(files) == {
        "advised.bnf",
        "advised_first.json",
    }  # of grammars, by knowledge
    assert load_configspace_dict(json.loads(files["advised.json"])).key == advice.space.key
    study = optuna.create_study()
    study.optimize(lambda trial: bowl(advice.space.suggest(trial)), n_trials=5)
    assert all(FLAT.from_config(trial.params) in advice.space for trial in study.trials)


def test_untried_ground_is_not_cut():
    """The loss rises with the rate as far as it was tried, and one choice was never tried."""
    tried = FLAT.narrow({"rate": (1e-4, 0.01), "kind": ["a", "bad"]}).sample(120)
    advice = advise(run(FLAT, lambda p: math.log10(p["rate"]) + (p["kind"] == "bad") * 3, tried))
    assert advice.space.parameters["rate"].high == 1
    assert advice.space.parameters["kind"] == ["a", "b"]


def test_ground_tried_only_in_bad_company_is_not_cut():
    """As after an optimiser's first random trials: deep trees were only ever tried with a bad rate."""
    early = FLAT.narrow({"rate": (0.1, 1), "kind": "a"}).sample(40)
    late = FLAT.narrow({"rate": (0.003, 0.03), "depth": (2, 4), "kind": "a"}).sample(80)
    rng = np.random.default_rng(0)
    advice = advise(run(FLAT, lambda p: abs(math.log10(p["rate"]) + 2) + rng.normal(0, 0.1), early + late))
    assert advice.space.parameters["depth"].high == 12
    assert advice.space.parameters["rate"].high < 0.5


def test_a_lone_best_trial_in_bad_ground_stays():
    pipelines = FLAT.sample(120)
    lucky = max(map(FLAT.params, pipelines), key=bowl)
    trials = run(FLAT, lambda params: -1 if params == lucky else bowl(params), pipelines)
    assert trials.best.params == lucky
    assert trials.best.pipeline in advise(trials).space


def test_noise_and_too_few_trials_leave_the_space_whole():
    rng = np.random.default_rng(0)
    noisy = [advise(run(FLAT, lambda _: rng.random(), FLAT.sample(60, seed))) for seed in range(4)]
    assert all(advice.space.key == advice.widened.key == FLAT.key for advice in noisy)
    assert "no better than chance" in noisy[0].verdict
    for count in (1, 5):
        advice = advise(run(FLAT, bowl, FLAT.sample(count)))
        assert advice.changes.empty and "needs more results" in str(advice)


def test_a_grammar_loses_a_bad_predictor_and_a_step(classic):
    def loss(params):
        return (params["classifier"] == "AdaBoost") + (params["preprocessor"] == "PCA") + rng.normal(0, 0.1)

    rng = np.random.default_rng(0)
    advice = advise(run(classic, loss, classic.sample(150, stratified=True)))
    assert "AdaBoost" not in advice.space.predictors and len(advice.space.predictors) == 4
    assert advice.space.parameters["preprocessor"] == [None, "StandardScaler", "SelectKBest"]


def test_the_ends_guessed_for_a_table_are_not_handed_back():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"min_samples_split": rng.integers(2, 23, 100), "x": rng.uniform(0.13, 0.87, 100)})
    advice = advise(pe.read_trials(table.assign(loss=table["min_samples_split"] + table["x"])))
    handed = load_configspace_dict(json.loads(advice.files()["advised.json"])).parameters
    assert handed["min_samples_split"].low == 2 and handed["min_samples_split"].high < 12
    assert handed["x"].low == table["x"].min()
    assert actions(advice)["min_samples_split"] == "narrow"


def test_wrong_arguments_are_explained():
    with pytest.raises(pe.PipeembError, match="must be a Trials"):
        advise("run.db")


def test_the_sample_studies(shared):
    trials = pe.read_trials(shared / "runs/optuna-one-model.db")
    tpe, random = advise(trials.select("tpe")), advise(trials.select("random"))
    assert trials.select("random").best.pipeline in tpe.space  # TPE left that ground early
    assert tpe.space.parameters["max_iter"].high == 40
    assert actions(tpe)["min_samples_leaf"] == "widen"
    assert 0.01 < random.space.parameters["learning_rate"].low < 0.17
    assert actions(random)["l2_regularization"] == "no difference"


def test_knowledge_advises_where_the_trials_are_too_few(broad):
    pipelines = broad.narrow({"predictor": ["KNN", "SVC", "RandomForest"]}).sample(6, stratified=True)
    losses = iter(range(6))
    trials = run(broad, lambda _: next(losses), pipelines)
    advice = advise(trials, "broad")
    assert advise(trials).space is trials.space
    assert "MajorityClass" not in advice.space.predictors and "ExtraTrees" in advice.space.predictors
    assert trials.best.pipeline in advice.space
    assert advice.changes["evidence"].str.contains("other datasets").all()
    assert "MajorityClass" in advice.changes.set_index("parameter").loc["predictor", "dropped"]


def test_a_stepped_range_is_cut_on_its_steps_and_its_trials_are_carried_over():
    def objective(trial):
        return abs(trial.suggest_float("share", 0.05, 1, step=0.05) - 0.4) + trial.suggest_float("x", 0, 0.01)

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=120)
    advice = advise(pe.read_trials(study))
    left = advice.space.parameters["share"]
    assert {left.low, left.high} <= {trial.params["share"] for trial in study.trials} - {0.05, 1}
    code, new = {}, optuna.create_study()
    exec(advice.files()["advised_optuna.py"], code)
    code["carry_over"](study, new)
    assert len(new.trials) == sum(left.low <= trial.params["share"] <= left.high for trial in study.trials)


def test_advice_keeps_to_steps_and_names_each_branch():
    def objective(trial):
        low = 1 if trial.suggest_categorical("model", ["boost", "forest"]) == "boost" else 11
        return (
            trial.suggest_int("units", 32, 1024, step=32) / 300
            + trial.suggest_int("depth", low, low + 19) / 6
        )

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=150)
    advice = advise(pe.read_trials(study))
    rows = advice.changes[advice.changes["action"] == "narrow"].set_index("parameter")
    assert re.fullmatch(r"32 to \d+ in steps of 32", rows.loc["units", "now"])
    assert re.fullmatch(r"above \d+", rows.loc["units", "dropped"])
    assert all(units % 32 == 0 for units in advice.widened.parameters["units"])
    assert re.search(
        r"\(1 to \d+ where model = boost; 11 to \d+ where model = forest\)", rows.loc["depth", "now"]
    )


def test_a_list_of_shares_is_not_widened_past_one():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subsample": rng.choice([0.5, 0.7, 1.0], 90), "units": rng.choice([4, 8, 16], 90)})
    loss = 9 - 4 * table["subsample"] - np.log2(table["units"]) + rng.random(90) / 10
    widened = advise(pe.read_trials(table.assign(x=rng.random(90), loss=loss))).widened.parameters
    assert max(widened["units"]) == 32 and max(widened["subsample"]) == 1
