"""Knowledge of regression and of large data, as the strategies use it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, make_classification

import pipeemb as pe
from pipeemb.knowledge import knowledge_for
from pipeemb.optimise.contest import Contest


@pytest.fixture(scope="module")
def diabetes():
    return pe.read_dataset(load_diabetes(return_X_y=True)).subsample(150)


def test_a_datasets_unit_does_not_decide_a_portfolio():
    """Ridge wins on two datasets of three. The third is in large units."""
    losses = {"a": (1, 2, 4), "b": (1, 2, 4), "millions": (2e6, 1e6, 4e6)}
    names = ["Ridge", "KNN", "MeanValue"]
    rows = [(name, *each) for name, own in losses.items() for each in zip(names, own, strict=True)]
    knowledge = pe.Knowledge.from_rows(pd.DataFrame(rows, columns=["dataset", "predictor", "loss"]), "rmse")
    assert pe.cull(knowledge, "portfolio", 1).predictors == ["Ridge"]


def test_knowledge_of_one_task_is_never_used_for_the_other(diabetes, classic):
    with pytest.raises(pe.PipeembError, match="nothing of regression"):
        pe.cull("classic", dataset=diabetes)
    with pytest.raises(pe.PipeembError, match="nothing of classification"):
        pe.cull("broad-regression", dataset=pe.read_dataset("iris"))
    assert knowledge_for(classic.restrict(["RandomForest"]), metric="mae").name == "broad-regression"


def test_every_strategy_has_a_plan_for_regression(diabetes):
    contest = Contest(pe.load_space("broad-regression"), diabetes, "rmse")
    assert contest.defaults() == ["avatar", "leaderboard", "landmarked", "narrowed", "guided"]
    others = ["portfolio", "tailored", "random", "dynamic", "r30", "M1-k4", "L1-k4"]
    for entry in contest.entries([*contest.defaults(), *others]):
        kept = entry.plan.space.predictors
        assert not entry.strategy.needs_knowledge or entry.name == "guided" or "MeanValue" not in kept


def test_a_quantity_is_searched_in_its_own_space_by_default(diabetes):
    trials = pe.search(None, diabetes, trials=3, folds=2)
    run = trials.runs["search"]
    assert (trials.space.name, run.metric, run.optimiser) == ("broad-regression", "RMSE", "guided")
    assert run.test_loss < diabetes.y.std()


def test_size_changes_what_is_expected_of_a_pipeline(broad):
    def expected(rows, classes):
        made = make_classification(
            rows, n_informative=8, n_classes=classes, n_clusters_per_class=1, random_state=0
        )
        return pe.cull("broad", dataset=pe.read_dataset(made, task="classification"))

    small, large = expected(200, 2), expected(10_000, 50)
    plain = {each.predictor: each for each in broad.neighbours(broad.default)}
    pair = [plain["HistGradientBoosting"], plain["LDA"]]
    assert np.diff(large.surrogate.predict(pair)) > np.diff(small.surrogate.predict(pair))
    assert not {each.predictor for each in large.first} & {"OneVsOne", "OutputCode", "GaussianProcess"}


def test_cull_takes_a_pair_of_arrays():
    with pytest.raises(pe.PipeembError, match="nothing of regression"):
        pe.cull("classic", dataset=load_diabetes(return_X_y=True))
    assert len(pe.cull("classic", "portfolio", 2, make_classification(random_state=0)).predictors) == 2
