"""The loop, the race and the store together, on losses that are known without fitting."""

import logging
import math
from collections import Counter
from itertools import product
from statistics import fmean

import pytest

import pipeemb as pe
from pipeemb.optimise import dropping, loop
from pipeemb.optimise.history import History
from pipeemb.optimise.racing import Race
from pipeemb.trials.store import Store

COURSE = ["step", "pipeline_id", "fold", "status", "loss"]


def same_course(a, b):
    return a.trials.frame[COURSE].equals(b.trials.frame[COURSE]) and a.trials.incumbents.equals(
        b.trials.incumbents
    )


def dislikes_a_third(pipeline):
    return "not this one" if int(pipeline.id, 16) % 3 == 0 else None


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.bnf"
    path.write_text("<p> ::= A <x> <y> | B <x> | C\n<x> ::= 1 | 2 | 3 | 4 | 5\n<y> ::= a | b | c | d | e\n")
    return pe.load_space(path)


@pytest.mark.parametrize("workers", [1, 7])
def test_the_best_has_every_fold_and_beats_every_rival_that_has(classic, simulate, planted, workers):
    run = simulate(classic, 30, workers=workers)
    table = run.trials.results.set_index("pipeline_id")
    assert len(table) == run.info["trials"] == 30
    assert len(set(run.made)) == len(run.made) < 30 * 5 * 0.7
    for row in run.trials.incumbents.itertuples():
        assert row.loss == pytest.approx(
            fmean(planted(run.trials.pipeline(row.pipeline_id), f) for f in range(5))
        )
        assert (run.trials.frame["pipeline_id"][: row.step] == row.pipeline_id).sum() == 5
    assert run.trials.incumbents["loss"].is_monotonic_decreasing
    assert classic.parse(run.info["best"]).id == table[table["evaluations"] == 5]["loss"].idxmin()


def test_every_forest_run_beats_every_random_one_where_only_the_forest_can_help(classic, simulate):
    forests = classic.restrict(["RandomForest"])

    def losses(optimiser):
        return [simulate(forests, 40, optimiser=optimiser, seed=seed).info["loss"] for seed in range(3)]

    assert max(losses("forest")) < min(losses("random"))


def test_a_good_start_does_not_take_every_trial(classic, simulate):
    def loss(pipeline, fold):
        return 0.1 if pipeline.predictor == "RandomForest" else 0.2 if pipeline.predictor == "KNN" else 0.5

    counts = Counter(p.predictor for p in simulate(classic, 40, loss=loss).trials.pipelines.values())
    assert [name for name, _ in counts.most_common(2)] == ["RandomForest", "KNN"]
    assert counts["RandomForest"] <= 20


def test_the_first_pipelines_spread_over_predictors(broad, simulate):
    pipelines = set(simulate(broad, 10).trials.pipelines.values())
    assert len({pipeline.predictor for pipeline in pipelines}) == 10
    assert {pipeline.structure[:-1] for pipeline in pipelines - {broad.default}} == {("StandardScaler",)}


def test_a_pipeline_that_fails_on_one_fold_is_never_best_nor_fitted_again(classic, simulate, planted):
    def loss(pipeline, fold):
        if pipeline.predictor == "RandomForest":
            return None if fold == 2 else 0.0
        return planted(pipeline, fold)

    trials = simulate(classic, 20, loss=loss).trials
    assert "RandomForest" not in {trials.pipeline(id).predictor for id in trials.incumbents["pipeline_id"]}
    crashes = trials.frame[trials.frame["status"] == "crashed"]
    assert len(crashes) > 0 and crashes["loss"].isna().all()
    assert set(crashes.index) <= set(trials.frame.drop_duplicates("pipeline_id", keep="last").index)


def test_a_tie_on_the_first_fold_does_not_lose_a_better_pipeline(small, simulate):
    def loss(pipeline, fold):
        return 0.0 if pipeline.predictor == "C" and fold < 2 else 0.5

    for seed in range(4):
        assert simulate(small, 4, loss=loss, seed=seed).info["best"].endswith("C")


@pytest.mark.parametrize(("optimiser", "workers"), [("forest", 1), ("forest", 4), ("random", 1)])
def test_a_space_smaller_than_the_budget_is_searched_completely(small, simulate, optimiser, workers):
    run = simulate(small, 100, optimiser=optimiser, workers=workers, why_invalid=dislikes_a_third)
    assert set(run.trials.pipelines.values()) == set(small)
    assert run.info["ended"] == "exhausted"
    assert run.info["trials"] + run.info["invalid"] == small.size == 31


def test_invalid_pipelines_are_recorded_and_free(classic, simulate):
    run = simulate(classic, 15, why_invalid=dislikes_a_third)
    invalid = run.trials.frame[run.trials.frame["status"] == "invalid"]
    assert len({id for id, _ in run.made}) == 15
    assert len(invalid) == run.info["invalid"] > 0
    assert set(invalid["error"]) == {"not this one"}
    assert not any(dislikes_a_third(run.trials.pipeline(id)) for id, _ in run.made)


def test_a_search_ends_when_everything_is_invalid_or_crashes(classic, simulate, monkeypatch):
    monkeypatch.setattr(loop, "MAX_INVALID_IN_A_ROW", 60)
    info = simulate(classic, 5, why_invalid=lambda _: "no").info
    assert (info["ended"], info["invalid"], info["trials"], "best" in info) == ("invalid", 60, 0, False)
    run = simulate(classic, 12, loss=lambda *_: None)
    assert (run.info["failed"], len(run.made), "best" in run.info) == (12, 12, False)


@pytest.mark.parametrize("options", [{}, {"drop_to": 2}, {"optimiser": "random"}])
def test_a_run_interrupted_again_and_again_ends_the_same_and_repeats_nothing(classic, simulate, options):
    options = options | {"why_invalid": dislikes_a_third}
    whole = simulate(classic, 18, **options)
    store, made = Store(None, classic, {}), []
    while (part := simulate(classic, 18, store=store, stop_after=3, **options)).info[
        "ended"
    ] == "interrupted":
        made += part.made
    assert made + part.made == whole.made
    assert same_course(part, whole)


@pytest.mark.parametrize(("patience", "close_folds"), [(0, 1), (1.5, 3)])
def test_a_patient_race_keeps_a_close_rival_and_still_drops_a_poor_one(small, patience, close_folds):
    first, second, third, close, poor = small.sample(5)
    table = {first: [0.2, 0.2, 0.2], second: [0.3, 0.2, 0.25], third: [0.2, 0.3, 0.25]}
    table |= {close: [0.21] * 3, poor: [0.5] * 3}
    history, waiting = History(3), iter([close, poor])

    def challenger():
        if pipeline := next(waiting, None):
            history.start(pipeline)
        return pipeline

    race = Race(history, challenger, 0, patience)
    for pipeline, fold in product([first, second, third], range(3)):
        race.tell(pipeline, fold, table[pipeline][fold])
    while fit := race.ask():
        race.tell(*fit, table[fit[0]][fit[1]])
    assert (len(history.losses[close]), len(history.losses[poor])) == (close_folds, 1)


def test_a_guided_run_tries_several_kinds_of_learner_after_a_good_start(broad, simulate):
    def loss(pipeline, fold):
        return 0.1 if pipeline.predictor == "ExtraTrees" else 0.2

    run = simulate(broad, 20, loss=loss, optimiser="guided", surrogate=pe.Surrogate.fit(broad))
    assert len({pipeline.predictor for pipeline in run.trials.pipelines.values()}) >= 5


def test_on_data_with_gaps_a_guided_run_tries_its_usual_pipelines_behind_an_imputer(broad, simulate):
    def needs_imputer(pipeline):
        return None if "Imputer" in pipeline.text else "gaps"

    options = {"loss": lambda *_: 0.2, "optimiser": "guided", "surrogate": pe.Surrogate.fit(broad)}
    plain, gappy = (simulate(broad, 4, **options, why_invalid=why) for why in (lambda _: None, needs_imputer))
    assert gappy.info["invalid"] == 0
    assert {each.steps[-1] for each in gappy.trials.pipelines.values()} == {
        each.steps[-1] for each in plain.trials.pipelines.values()
    }


def test_a_guided_run_opens_as_the_knowledge_says_and_resumes(classic, simulate):
    options = {"optimiser": "guided", "surrogate": pe.Surrogate.fit(classic), "why_invalid": dislikes_a_third}
    whole, store = simulate(classic, 17, **options), Store(None, classic, {})
    simulate(classic, 17, store=store, stop_after=len(whole.made) - 9, **options)
    assert same_course(simulate(classic, 17, store=store, **options), whole)
    tried = list(map(whole.trials.pipeline, whole.trials.to_frame()["pipeline_id"]))
    assert (
        options["surrogate"].predict(tried).mean() < options["surrogate"].predict(classic.sample(200)).mean()
    )
    assert whole.info["invalid"] == 0


def test_first_pipelines_come_first(classic, simulate):
    first = classic.sample(3, seed=5)
    tried = simulate(classic, 5, first=first).trials.to_frame()["pipeline_id"]
    assert tried[:3].tolist() == [pipeline.id for pipeline in first]


def test_smac_proposes_and_keeps_what_it_does_by_itself(small, simulate, planted, tmp_path):
    from smac import HyperparameterOptimizationFacade, Scenario

    def mean_loss(config, seed):
        return fmean(planted(small.from_config(config), fold) for fold in range(5))

    scenario = Scenario(small.configspace(), "own", tmp_path, deterministic=True, n_trials=8, seed=3)
    smac = HyperparameterOptimizationFacade(scenario, mean_loss, logging_level=False)
    incumbent = smac.optimize()
    ours = simulate(small, 8, optimiser="smac", seed=3).trials
    theirs = [small.from_config(config).id for config in smac.runhistory.get_configs()]
    assert ours.to_frame()["pipeline_id"].tolist() == theirs
    assert ours.best.pipeline == small.from_config(incumbent)


def test_smac_goes_on_after_crashes_invalid_pipelines_and_a_stop(classic, simulate, planted):
    def loss(pipeline, fold):
        return None if pipeline.predictor == "KNN" else planted(pipeline, fold)

    options = {"optimiser": "smac", "loss": loss, "why_invalid": dislikes_a_third, "workers": 3}
    store = Store(None, classic, {})
    made = simulate(classic, 8, store=store, stop_after=12, **options).made
    run = simulate(classic, 8, store=store, **options)
    assert run.info["trials"] == 8 and len(set(made + run.made)) == len(made + run.made)
    assert run.trials.results["complete"].sum() == 8 - run.info["failed"]


def test_a_larger_budget_continues_as_if_it_had_been_given_at_first(classic, simulate):
    store = Store(None, classic, {})
    simulate(classic, 11, store=store)
    assert same_course(simulate(classic, 20, store=store), simulate(classic, 20))


def test_seeds_differ(classic, simulate):
    assert simulate(classic, 4, seed=1).made != simulate(classic, 4, seed=2).made


def test_a_reused_fit_is_not_repeated_but_is_charged_like_landmarking(classic, simulate):
    store = Store(None, classic, {})
    first = simulate(classic, 15, store=store, name="first")
    second = simulate(classic, seconds=1155, spent=1000, store=store, name="second")
    frame = second.trials.frame
    # Each fit is on record at 10 s. Searching takes some of the 5 s to spare, or on a slow day more.
    assert 10 <= len(frame) <= 15 < len(first.made)
    assert (second.made, second.info["ended"]) == ([], "seconds")
    assert frame["reused"].all() and (frame["seconds"] == 10).all()
    assert (frame["elapsed"] >= 1000 + 10 * frame["step"]).all()


def test_a_budget_that_landmarking_used_up_still_gives_one_whole_pipeline(classic, simulate):
    run = simulate(classic, seconds=1, spent=2)
    assert (run.info["trials"], len(run.made), "best" in run.info) == (1, 5, True)


def test_dynamic_drops_the_worst_predictors_and_never_returns_to_them(broad, simulate):
    run = simulate(broad, 40, drop_to=4)
    kept, dropped = run.info["kept"], run.info["dropped"]
    assert len(kept) == 4
    assert sorted(kept + [entry["predictor"] for entry in dropped]) == sorted(broad.predictors)
    assert sorted({entry["trials"] for entry in dropped}) == [16, 22, 28]
    table = run.trials.results
    for entry in dropped:
        for id in table[table["step"] > entry["step"]]["pipeline_id"]:
            assert entry["predictor"] not in {node.value for node in run.trials.pipeline(id).walk()}
    assert broad.parse(run.info["best"]).predictor in kept


def test_dynamic_keeps_a_base_learner_and_prefers_the_untried_to_the_bad(broad):
    losses = {"Bagging": 0.1, "AdaBoost": 0.2, "KNN": 0.3, "SVC": 0.5, "LDA": 0.6, "QDA": math.inf}
    assert dropping.survivors(broad, losses, 2, []) == ["Bagging", "KNN"]
    assert dropping.survivors(broad, losses, 4, ["MLP"]) == ["Bagging", "AdaBoost", "KNN", "MLP"]


@pytest.mark.parametrize("optimiser", ["forest", "smac"])
def test_smac_leaves_no_files_and_logs_nothing(
    classic, simulate, optimiser, tmp_path, monkeypatch, caplog, capfd
):
    monkeypatch.chdir(tmp_path)
    with caplog.at_level(logging.DEBUG):
        handlers = list(logging.getLogger().handlers)
        simulate(classic, 6, optimiser=optimiser)
        assert logging.getLogger().handlers == handlers
    assert (list(tmp_path.iterdir()), caplog.records, tuple(capfd.readouterr())) == ([], [], ("", ""))
