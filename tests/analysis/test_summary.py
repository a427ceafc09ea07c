"""What `explore` says happened."""

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import pipeemb as pe
from pipeemb.analysis.coverage import given_up, never_tried
from pipeemb.analysis.journeys import journeys
from pipeemb.analysis.regions import region_title, survey
from pipeemb.space import Range
from pipeemb.space.dimension import Dimension
from pipeemb.trials.importance import what_matters

SIZES = Dimension("size", [Range(1, 1000, integer=True, log=True), None])
KERNELS = Dimension("kernel", ["rbf", "poly", "linear"])


def test_the_sample_shows_where_tpe_stopped_and_that_both_bests_lie_on_a_bound(shared):
    summary = pe.explore(shared / "runs" / "optuna-one-model.db").summary
    assert summary.matters.parameters[0] == "learning_rate"
    for words in (
        "rmse 55.33 (lower is better), in trial 25 of random",
        "tpe stopped trying max_iter above 15 for its last 110 trials, though random did better with 29.",
        "The bests of random and tpe lie at the lower bound of min_samples_leaf (2).",
        "tpe had settled",
        "random was still roaming",
    ):
        assert words in str(summary)
    assert "random stopped" not in str(summary)
    assert {"max_iter", "min_samples_leaf"} <= set(summary.shown)


def test_the_sheet_holds_the_lines_and_every_trial_of_the_main_parameter(tuned_explorer, tuned):
    summary = tuned_explorer.summary
    assert (
        summary.matters.parameters[:2] == ["rate", "model:__choice__"]
        and "noise" not in summary.matters.parameters
    )
    figure = pe.plot.summary(summary)
    assert " ".join(summary.lines()) in " ".join(text.get_text().strip() for text in figure.texts)
    *marks, star = (each.get_offsets() for each in figure.axes[0].collections)
    assert sum(map(len, marks)) == len(tuned)
    assert star[0].tolist() == pytest.approx(
        [np.log10(tuned.best.params["rate"] / 0.001) / 4, tuned.best.loss]
    )


def test_advice_on_many_results_models_a_sample_of_them(tuned, monkeypatch):
    fitted, fit = [], pe.Surrogate.fit
    monkeypatch.setattr("pipeemb.surrogate.forest._MOST_MODELLED", 80)
    monkeypatch.setattr(pe.Surrogate, "fit", lambda *given: fitted.append(fit(*given)) or fitted[-1])
    advice = pe.advise(tuned)
    assert [len(each._model.ranks) for each in fitted] == [80]
    assert tuned.best.pipeline in advice.space and advice.space.parameters["rate"].high < 5


def test_coverage_is_the_same_however_a_long_run_is_divided(tuned_explorer, tuned, monkeypatch):
    atlas = tuned_explorer.atlas
    probes, yardstick = (
        atlas.embed(atlas.space.sample(count, seed=seed, stratified=True))
        for seed, count in enumerate((1000, 100))
    )
    near = cdist(probes, atlas.embed(tuned.pipelines.values())).min(axis=1)
    monkeypatch.setattr("pipeemb.analysis.journeys._BLOCK", 7)
    assert journeys(atlas, tuned).strategies["coverage"][0] == pytest.approx(
        np.mean(near <= np.median(cdist(probes, yardstick).min(axis=1))), abs=0.002
    )


def test_a_parameter_is_judged_where_it_is_active():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"model": rng.choice(["a", "b", "c"], 150), "other": rng.random(150)})
    table["depth"] = np.where(table["model"] == "a", rng.random(150), np.nan)
    table["loss"] = table["depth"].fillna(0.5) + rng.normal(0, 0.05, 150)
    (effect,) = what_matters(pe.read_trials(table).observations).effects.itertuples()
    assert (effect.parameter, effect.active) == ("depth", pytest.approx(table["depth"].notna().mean()))


def test_ground_that_was_given_up_or_never_tried_is_named():
    sizes = SIZES.place([900, None, 3, 200, *[2, 5, 20, 9] * 12])
    assert [each.words for each in given_up(SIZES, sizes)] == ["size = None", "size above 20"]
    assert [each.words for each in never_tried(SIZES, sizes)] == ["size between 20 and 200"]
    kernels = KERNELS.place(["poly", *["rbf"] * 40])
    assert [each.words for each in given_up(KERNELS, kernels)] == ["kernel = poly"]
    assert [each.words for each in never_tried(KERNELS, kernels)] == ["kernel = linear"]
    assert never_tried(KERNELS, np.full(9, np.nan)) == []


def test_random_search_seldom_seems_to_have_given_anything_up():
    rng, scale = np.random.default_rng(0), Dimension("rate", Range(0, 1, integer=False, log=False))
    runs = [rng.random(rng.integers(5, 60)) for _ in range(500)]
    assert sum(bool(given_up(scale, places)) for places in runs) <= 5


@pytest.mark.parametrize("outcomes", [["it failed"], [[0.5]], [[0.5]] * 30, ["it failed"] * 30])
def test_runs_with_nothing_to_tell_say_so(atlas, classic, make_trials, outcomes):
    trials = make_trials(classic, {"run": list(zip(classic.sample(len(outcomes)), outcomes, strict=True))})
    summary = pe.Explorer(atlas, trials).summary
    assert ("No trial has a complete result" in str(summary)) == (outcomes[0] == "it failed")
    assert "too few results" in str(summary) or "no parameter's effect stands out" in str(summary)
    assert pe.plot.summary(summary).axes


def test_a_follow_up_of_one_model_with_a_seldom_used_switch_is_told_as_such():
    def objective(trial):
        prune = trial.suggest_categorical("prune", [False, True])
        return trial.suggest_float("x", 0, 1) + (trial.suggest_float("alpha", 0, 1) if prune else 0)

    def run(study, settings):
        for values in settings:
            study.enqueue_trial(values)
        study.optimize(objective, n_trials=len(settings))

    first, second = (optuna.create_study(study_name=name) for name in ("first", "second"))
    run(first, [{"x": n / 40, "prune": n % 10 == 0, "alpha": 0.5} for n in range(4, 41)])
    for trial in first.trials[:20]:
        kept = {"params": trial.params, "distributions": trial.distributions, "value": trial.value}
        second.add_trial(optuna.trial.create_trial(**kept))
    run(second, [{"x": x, "prune": False} for x in (0.5, 0.05)])
    explorer = pe.explore([first, second], layout="behaviour")
    told = str(explorer.summary)
    assert (
        "second began with 20 trials copied from first. Its 2 new trials beat them: 0.05 against 0.1." in told
    )
    assert "first began" not in told and "Too few trials set alpha" in told
    assert survey(explorer.atlas).kept_in_words == "both values of prune"
    assert region_title(explorer.atlas.space, "True") == "prune = True"
