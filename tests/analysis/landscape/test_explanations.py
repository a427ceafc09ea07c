"""What matters, and the rules for the best regions."""

import re

import numpy as np
import pytest
from ConfigSpace import ConfigurationSpace

import pipeemb as pe
from pipeemb.analysis.landscape.report import importance_table as importance
from pipeemb.analysis.landscape.rules import find_rules
from pipeemb.space.table import varying


def choices_of(pipelines, space):
    return varying(space.table(pipelines).values())


def values(pipelines, name):
    return np.array([pipeline.settings().get(name, "nan") for pipeline in pipelines])


def test_a_planted_good_region_is_described_by_its_components_and_ranges(classic, plant, atlas):
    pipelines = classic.sample(900)
    nearest = values(pipelines, "KNN.n_neighbors").astype(float)
    inside = (values(pipelines, "preprocessor") == "PCA") & (nearest >= 7) & (nearest <= 15)
    losses = 0.3 - 0.15 * inside + np.random.default_rng(0).normal(0, 0.02, 900)
    (rule,) = pe.landscape(
        plant(classic, dict(zip(pipelines, losses, strict=True))), atlas
    ).rules.itertuples()
    assert rule.rule == "classifier = KNN and preprocessor = PCA and KNN.n_neighbors = 7 to 15"
    assert rule.pipelines == inside.sum() and rule.precision == 1 and rule.recall == inside.sum() / 90
    assert rule.median_loss == pytest.approx(0.15, abs=0.01)


def test_a_box_in_continuous_ranges_is_found():
    space = pe.load_space(ConfigurationSpace({"a": (0.0, 1.0), "b": (0.0, 1.0), "idle": (0.0, 1.0)}))
    pipelines = space.sample(2000)
    a, b = (values(pipelines, name).astype(float) for name in "ab")
    rules = find_rules(choices_of(pipelines, space), (a > 0.3) & (a < 0.6) & (b < 0.4), a)
    ends = re.fullmatch(r"a = (\S+) to (\S+) and b = (\S+) to (\S+)", rules["rule"][0]).groups()
    assert list(map(float, ends)) == pytest.approx([0.3, 0.6, 0, 0.4], abs=0.03)


def test_two_regions_get_a_rule_each_and_no_preprocessing_is_a_value(classic):
    pipelines = classic.sample(600, stratified=True)
    boosted = values(pipelines, "classifier") == "AdaBoost"
    bare = (values(pipelines, "MLP.activation") == "tanh") & (values(pipelines, "preprocessor") == "nan")
    rules = find_rules(choices_of(pipelines, classic), boosted | bare, np.zeros(600))
    assert list(rules["rule"]) == [
        "classifier = AdaBoost",
        "classifier = MLP and preprocessor = (none) and MLP.activation = tanh",
    ]


def test_shares_on_a_grid_are_the_planted_variances(grid):
    pipelines = list(grid)
    p, weights = values(pipelines, "KNN.p") == "1", values(pipelines, "KNN.weights") == "uniform"
    wide = values(pipelines, "KNN.leaf_size").astype(int) > 30
    table = importance(choices_of(pipelines, grid), 3.0 * p + 2 * (weights ^ wide) + 1 * weights)
    assert list(table["choice"]) == ["KNN.p", "KNN.weights × KNN.leaf_size", "KNN.weights"]
    assert list(table["share"]) == pytest.approx([9 / 14, 4 / 14, 1 / 14], abs=0.005)
    assert table["best"][0] == "2"


def test_a_parameter_gets_no_credit_for_its_component_or_for_its_company(classic):
    together = {("1", "uniform"), ("2", "distance")}
    pipelines = classic.sample(
        1500,
        where=lambda p: (
            p.predictor != "KNN"
            or (p.settings()["KNN.p"], p.settings()["KNN.weights"]) in together
            or p.id < "4"
        ),
    )
    loss = 1.0 * (values(pipelines, "classifier") == "RandomForest") + (values(pipelines, "KNN.p") == "1")
    noise = np.random.default_rng(0).normal(0, 0.3, 1500)
    assert list(importance(choices_of(pipelines, classic), loss + noise)["choice"]) == ["classifier", "KNN.p"]


def test_a_sparse_sample_of_a_large_space_seldom_invents_a_choice(broad):
    pipelines, rng = broad.sample(500, stratified=True), np.random.default_rng(0)
    choices, loss = choices_of(pipelines, broad), [broad.predictors.index(p.predictor) for p in pipelines]
    found = [list(importance(choices, loss + 10 * rng.random(500))["choice"]) for _ in range(20)]
    assert found.count(["predictor"]) >= 18  # 5% for single choices and 5% for pairs
