"""The broad grammar, and that everything in the shipped grammars really runs."""

import warnings
from collections import defaultdict

import numpy as np
import pytest
from scipy import sparse

import pipeemb as pe
from pipeemb.evaluate import imputes_itself, require_registered
from pipeemb.evaluate.builtin import BUILT_IN
from pipeemb.pipeline import Node

PREPROCESSORS = [name for name, part in BUILT_IN.items() if part.kind not in ("target", "predictor")]
QUICK_BASE = Node("base", "DecisionStump")


def covering_nodes(space):
    """For each component, as few nodes as hold every one of its values."""
    values = defaultdict(lambda: defaultdict(list))
    for parent, node in space.vocabulary:
        if parent and node.name != "base":
            values[parent][node.name].append(node)
    for name in dict.fromkeys(node.value for parent, node in space.vocabulary if not parent):
        base = (QUICK_BASE,) if name in space.meta_predictors else ()
        for turn in range(max(map(len, values[name].values()), default=1)):
            yield Node("", name, base + tuple(grid[turn % len(grid)] for grid in values[name].values()))


def ending_in_a_predictor(node):
    steps = (node, Node("", "DecisionStump")) if node.value in PREPROCESSORS else (node,)
    return pe.Pipeline(steps, steps[-1].value)


def fit_strictly(pipeline, data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", FutureWarning)
        warnings.simplefilter("error", DeprecationWarning)
        model = pe.to_sklearn(pipeline, data).fit(data.X, data.y)
        assert set(model.predict(data.X)) <= set(data.y), pipeline
    return model


def test_broad_has_the_papers_shape(broad):
    assert (len(broad.predictors), len(broad.meta_predictors)) == (30, 8)
    assert type(broad.size) is int and broad.size > 8e11
    lengths = {sum(node.value in BUILT_IN for node in p.walk()) for p in broad.sample(2000, stratified=True)}
    assert max(lengths) == 7
    assert broad.default.structure == ("RandomForest",)


def test_only_broad_imputes_for_itself(classic, broad):
    assert (imputes_itself(classic), imputes_itself(broad)) == (False, True)
    assert set(classic.predictors) < set(broad.predictors)


@pytest.mark.parametrize("name", ["classic", "broad"])
def test_every_component_and_value_fits_three_classes(name, wine):
    space = pe.load_space(name)
    require_registered(space)
    fitted = set()
    for node in covering_nodes(space):
        fit_strictly(ending_in_a_predictor(node), wine)
        fitted |= {("", "", node.value)} | {(node.value, child.name, child.value) for child in node.children}
    wanted = {(parent, node.name if parent else "", node.value) for parent, node in space.vocabulary}
    assert {entry for entry in wanted if entry[1] != "base"} <= fitted


def test_every_meta_predictor_fits_each_of_its_base_learners(broad, wine):
    quick = {
        "RandomForest": "n_estimators=2",
        "ExtraTrees": "n_estimators=2",
        "HistGradientBoosting": "max_iter=2",
        "MLP": "max_iter=2",
        "QDA": "shrinkage=0.1",
        "LogisticRegression": "max_iter=20",
    }
    small = dict.fromkeys(["AdaBoost", "Bagging", "BalancedBagging", "RandomSubspace"], ", n_estimators=2")
    pairs = [(parent, node.value) for parent, node in broad.vocabulary if node.name == "base"]
    assert len(pairs) == 7 * 22 + 14
    for meta, base in pairs:
        text = f"MinMaxScaler -> {meta}(base={base}({quick.get(base, '')}){small.get(meta, '')})"
        fit_strictly(pe.Pipeline.parse(text), wine)


@pytest.mark.parametrize("name", [name for name, part in BUILT_IN.items() if part.only != "regression"])
def test_sparse_data_is_densified_only_for_what_refuses_it(name, counts):
    values = {"QDA": (Node("shrinkage", "0.1"),), "MLP": (Node("max_iter", "5"),)}.get(name, ())
    values += (Node("features", "0.5"),) if BUILT_IN[name].features else ()
    model = fit_strictly(ending_in_a_predictor(Node("", name, values)), counts)
    if "columntransformer" in model.named_steps:
        assert not sparse.issparse(model[0].transform(counts.X))
        with pytest.raises((TypeError, ValueError, np.exceptions.AxisError, IndexError)):
            model[1:].fit(counts.X, counts.y)
