import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import pipeemb as pe
from pipeemb.knowledge.facts import Facts
from pipeemb.optimise.guided import Guide
from pipeemb.space.usual import draw
from pipeemb.surrogate import Profiles, openings, store
from pipeemb.surrogate.features import Features
from pipeemb.surrogate.targets import Targets, ranks_among

SAMPLE = Path(__file__).parents[1] / "formats" / "v1.surrogate.safetensors"


def planted(pipeline, likes_neighbours):
    """Two kinds of dataset with opposite tastes in predictors. Both dislike PCA."""
    liked = "KNN" if likes_neighbours else "MLP"
    settings = pipeline.settings()
    return (
        0.3 * (pipeline.predictor != liked)
        + 0.1 * ("PCA" in pipeline.structure)
        + float(settings.get("KNN.n_neighbors", 20)) / 1000
    )


@pytest.fixture(scope="module")
def knowledge(classic):
    rows = [
        (f"set {number}", pipeline.text, "ok", 0.1, planted(pipeline, number % 2))
        for number in range(6)
        for pipeline in draw(classic, 150, number)
    ]
    table = pd.DataFrame(rows, columns=["dataset", "pipeline", "status", "seconds", "error"])
    return pe.Knowledge.from_measurements(table, classic)


@pytest.fixture(scope="module")
def model(classic, knowledge):
    return pe.Surrogate(classic, store.learn(knowledge), {})


@pytest.fixture(scope="module")
def unseen(classic, knowledge):
    return draw(classic, 150, 99, where=lambda pipeline: pipeline.text not in knowledge.pipelines)


@pytest.mark.parametrize("taste", [True, False])
def test_a_few_results_tell_which_kind_of_dataset_it_is(model, unseen, taste):
    losses = [planted(pipeline, taste) for pipeline in unseen]
    informed = model.updated(dict(zip(unseen[:10], losses, strict=False)))
    before, after = (spearmanr(each.predict(unseen[10:]), losses[10:])[0] for each in (model, informed))
    assert after > max(0.7, before + 0.1)
    assert informed.forecast(unseen[10:])[1].mean() < model.forecast(unseen[10:])[1].mean()


def test_openings_complement_each_other(model, classic):
    assert {pipeline.predictor for pipeline in openings(model, classic, 2)} == {"KNN", "MLP"}
    without_knn = openings(model, classic, 3, valid=lambda pipeline: pipeline.predictor != "KNN")
    assert len(without_knn) == 3 and "KNN" not in {pipeline.predictor for pipeline in without_knn}


def test_a_guide_follows_the_results_and_repeats_itself(model, classic):
    def run():
        guide, losses = Guide(classic, model, 0, lambda _: True), {}
        for _ in range(12):
            pipeline = guide.propose(losses, losses)
            losses[pipeline] = planted(pipeline, True)
        return list(losses)

    tried = run()
    assert len(tried) == 12 and tried == run()
    assert sum(pipeline.predictor == "KNN" for pipeline in tried[4:]) >= 6


def test_without_knowledge_it_finds_a_pattern_and_admits_to_none(classic, unseen):
    losses = [planted(pipeline, True) for pipeline in unseen]
    model = pe.Surrogate.fit(classic, trials=dict(zip(unseen[:80], losses, strict=False)))
    true_skill = spearmanr(model.predict(unseen[80:]), losses[80:])[0]
    assert model.profiles is None and model.has_skill and true_skill > 0.9
    assert model.skill == pytest.approx(true_skill, abs=0.1)
    shuffled = np.random.default_rng(0).permutation(losses)
    assert not pe.Surrogate.fit(classic, trials=dict(zip(unseen, shuffled, strict=True))).has_skill
    assert pe.Surrogate.fit(classic, trials=dict(zip(unseen[:5], losses, strict=False))).skill is None


def test_a_failure_ranks_last(classic, unseen):
    losses = {pipeline: None if pipeline.predictor == "MLP" else 0.2 for pipeline in unseen[:40]}
    ranks = pd.Series(pe.Surrogate.fit(classic, trials=losses).predict(unseen[40:]))
    is_mlp = np.array([pipeline.predictor == "MLP" for pipeline in unseen[40:]])
    assert ranks[is_mlp].min() > ranks[~is_mlp].max()


def test_pipelines_near_the_best_shift_no_rank_and_a_timeout_is_no_loss():
    drawn = np.linspace(0.1, 0.9, 40)
    losses, is_random = np.append(drawn, np.zeros(100)), np.arange(140) < 40
    assert ranks_among(losses, is_random)[:40] == pytest.approx((np.arange(40) + 0.5) / 40)
    table = pd.DataFrame(
        {"dataset": "a", "pipeline": list("pqr"), "status": ["ok", "crashed", "timeout"], "seconds": 2.0}
    )
    targets = Targets.of(table.assign(error=[0.1, np.nan, np.nan]), ["error"])
    assert np.diff(targets.scores.indptr).tolist() == [1, 1, 0] and targets.scores[1, 0] == 1
    assert np.diff(targets.log_seconds.indptr).tolist() == [1, 0, 1]


def test_an_embedding_depends_on_one_pipeline_and_survives_storing(model, unseen):
    together = model.profiles.embed(unseen)
    again = Profiles.from_state(*model.profiles.to_state())
    assert np.array_equal(np.vstack([again.embed([pipeline]) for pipeline in unseen[:9]]), together[:9])
    scores = model.profiles.scores(unseen[:2])
    assert np.linalg.norm(together[0] - together[1]) == pytest.approx(
        np.sqrt(np.mean(np.diff(scores, axis=0) ** 2))
    )


def test_a_surrogate_of_format_1_opens(classic):
    [(_, profiles)] = store.read_profiles(SAMPLE)
    knn, forest = (
        next(p for p in classic.sample(20, stratified=True) if p.predictor == name)
        for name in ("KNN", "RandomForest")
    )
    assert profiles.ranks([knn])[0, 1] < 0.3 < profiles.ranks([forest])[0, 1]


@pytest.mark.parametrize("name", ["broad", "classic"])
def test_shipped_surrogates_leave_the_target_out_without_training(name, monkeypatch):
    monkeypatch.setattr(store, "learn", None)
    space, knowledge = pe.load_space(name), pe.read_knowledge(name)
    assert len(pe.Surrogate.fit(space).profiles.datasets) == len(knowledge.datasets) >= 80
    for dataset in ("adult", "abalone", "ionosphere"):
        model = pe.Surrogate.fit(space, knowledge, dataset=dataset)
        assert model.left_out == (dataset,) and dataset not in model.profiles.datasets and model.has_skill


def test_the_shipped_surrogate_knows_what_is_well_known_without_torch():
    script = """
import sys, pipeemb as pe
space = pe.load_space("broad")
svc = "SVC(C=1.0, class_weight=None, coef0=0.0, kernel=rbf)"
texts = "StandardScaler(with_mean=True) -> " + svc, svc, "MajorityClass"
scaled, unscaled, majority = pe.Surrogate.fit(space).predict([space.parse(text) for text in texts])
assert 0 <= scaled < unscaled < majority <= 1 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_wrong_arguments_are_named(model, classic, broad, knowledge, monkeypatch):
    monkeypatch.setattr(store, "learn", lambda *_: model.profiles)
    for call, message in [
        (lambda: pe.Surrogate.fit("classic"), "must be a Space"),
        (lambda: pe.Surrogate.fit(classic, trials=[0.1]), "The trials must be"),
        (lambda: pe.Surrogate.fit(classic, trials={"KNN": 0.1}), "Each pipeline must be a Pipeline"),
        (lambda: pe.Surrogate.fit(classic, trials={classic.default: 0.1}), "two or more"),
        (lambda: pe.Surrogate.fit(broad, knowledge), "never tried"),
        (lambda: model.profiles.in_metric("log_loss"), "Unknown metric"),
        (lambda: pe.Surrogate.fit(classic, SAMPLE.with_name("v1.knowledge.csv")), "by name only"),
        (lambda: model.predict(classic.default), "a list of pipelines"),
    ]:
        with pytest.raises(pe.PipeembError, match=message):
            call()


def test_the_second_format_opens_and_predicts_by_the_datas_facts():
    [(_, profiles)] = store.read_profiles(SAMPLE.with_name("v2.surrogate.safetensors"))
    space = pe.load_space("xgboost")
    deep, shallow = (space.from_config(space.params(space.default) | {"max_depth": n}) for n in (8, 2))
    small, large = (
        profiles.in_metric("rmse").for_data(Facts(rows, 10, "regression")) for rows in (200, 20_000)
    )
    assert len(profiles.datasets) + len(small.datasets) == len(profiles.learnt_from)
    gaps = [np.subtract(*each.ranks([deep, shallow]).mean(axis=1)) for each in (small, large)]
    assert gaps[0] > gaps[1] + 0.05 and large.seconds([deep]) > 3 * small.seconds([deep])


def test_columns_give_the_features_that_pipelines_give():
    space = pe.load_space("lightgbm")
    pipelines = space.sample(30)
    features, table = Features.of(pipelines, 4), space.table(pipelines)
    columns = {
        name: each.values.astype(str).astype(object) if each.dimension.words else each.numbers
        for name, each in table.items()
    }
    assert np.allclose(features.of_columns(columns), features(pipelines).toarray(), atol=1e-6)
