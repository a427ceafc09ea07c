"""Narrowing is checked against its definition: a filter on `params` over every pipeline."""

import json
import pickle
from random import Random
from types import SimpleNamespace

import ConfigSpace as CS
import pytest

import pipeemb as pe
from pipeemb.space import Range, load_configspace_dict

TANGLED = """
<start> ::= <prepare> <model> | <extra> <prepare> <prepare> Last
<extra> ::= Clip <size>
<prepare> ::= "" | Scale | PCA <size>
<model> ::= <base> | Bag <base> <size> <seed>
<base> ::= KNN <size> <weights> | Tree <depth> <weights>
<size> ::= 1 | 2 | 4
<seed> ::= "" | 7
<depth> ::= None | RANDINT(2, 6)
<weights> ::= uniform | distance
"""


def grammar(tmp_path, text):
    (tmp_path / "own.bnf").write_text(text)
    return pe.load_space(tmp_path / "own.bnf")


def not_equal():
    space = CS.ConfigurationSpace()
    model, scale = CS.Categorical("model", ["svm", "rf"]), CS.Categorical("scale", ["y", "n"])
    kernel, g = CS.Categorical("kernel", ["rbf", "linear", "poly"]), CS.Integer("g", (1, 4))
    h, k = CS.Categorical("h", [(1,), (1, 2)]), CS.Categorical("k", [0, 1])
    space.add(model, scale, kernel, g, h, k, CS.EqualsCondition(kernel, model, "svm"))
    space.add(
        CS.AndConjunction(CS.NotEqualsCondition(g, kernel, "linear"), CS.EqualsCondition(g, scale, "y"))
    )
    space.add(CS.NotEqualsCondition(h, kernel, "poly"), CS.GreaterThanCondition(k, g, 2))
    return space


def random_changes(space, rng):
    changes = {}
    for name, domain in rng.sample(sorted(space.parameters.items()), rng.randint(1, 3)):
        values = [
            value
            for choice in ([domain] if isinstance(domain, Range) else domain)
            for value in (range(choice.low, choice.high + 1) if isinstance(choice, Range) else [choice])
        ]
        if isinstance(domain, Range) and rng.random() < 0.7:
            low, high = sorted(rng.choices(values, k=2))
            changes[name] = (low, high), range(low, high + 1)
        else:
            changes[name] = (rng.sample(values, rng.randint(1, len(values))),) * 2
    return changes


@pytest.mark.parametrize("kind", ["grammar", "cash", "not equal"])
def test_it_keeps_exactly_the_pipelines_that_obey(cash, tmp_path, kind):
    source = {"cash": cash, "not equal": not_equal}.get(kind)
    space = pe.load_space(source()) if source else grammar(tmp_path, TANGLED)
    everything, rng = {pipeline: space.params(pipeline) for pipeline in space}, Random(0)
    for _ in range(30):
        changes = random_changes(space, rng)
        expected = {
            pipeline
            for pipeline, params in everything.items()
            if all(
                value in changes[name.partition("#")[0]][1]
                for name, value in params.items()
                if name.partition("#")[0] in changes
            )
        }
        given = {name: change for name, (change, _) in changes.items()}
        if not expected:
            with pytest.raises(pe.PipeembError, match="No pipeline"):
                space.narrow(given)
            continue
        smaller = space.narrow(given)
        assert set(smaller) == expected == {pipeline for pipeline in everything if pipeline in smaller}, given
        assert smaller.size == len(expected)
        assert set(pe.Space.from_dict(json.loads(json.dumps(smaller.to_dict())))) == expected
        if source:
            configspace = smaller.configspace()
            assert {space.from_config(each) for each in configspace.sample_configuration(30)} <= expected
            assert set(pe.load_space(configspace)) == expected


def test_a_shared_rule_is_narrowed_for_one_component_only(broad, tmp_path):
    smaller = broad.narrow(
        {
            "KNN.weights": "distance",
            "learning_rate": (0.05, 0.5),
            "imputation": [None],
            "transformation": ["StandardScaler", "RobustScaler"],
            "predictor": ["KNN", "AdaBoost", "Bagging"],
            "Bagging.base": ["KNN", "HistGradientBoosting"],
            "AdaBoost.base": ["DecisionTree"],
            "DecisionTree.criterion": ["entropy"],
            "PCA.features": (0, 0.3),
        }
    )
    left = smaller.parameters
    assert smaller.predictors == ["KNN", "AdaBoost", "Bagging"]
    assert left["transformation"] == ["StandardScaler", "RobustScaler"]
    assert "imputation" not in left
    assert (left["PCA.features"], len(left["SelectKBest.features"])) == ([0.15, 0.3], 6)
    assert left["AdaBoost.learning_rate"] == [0.05, 0.2, 0.5]
    assert left["HistGradientBoosting.learning_rate"] == [0.1, 0.3]
    rng = Random(0)
    for pipeline in smaller.sample(30, stratified=True):
        assert broad.parse(pipeline.text).id == pipeline.id
        assert smaller.mutate(pipeline, rng) in smaller
        assert smaller.from_config(smaller.to_config(pipeline)) == pipeline
    for again in (grammar(tmp_path, smaller.to_bnf()), pe.load_space(smaller.configspace())):
        assert (again.size, again.sample(5)) == (smaller.size, smaller.sample(5))
    assert pickle.loads(pickle.dumps(smaller)).key == smaller.key


def test_continuous_ranges_shrink_and_grow_on_their_own_scale(cash, tmp_path):
    own = grammar(tmp_path, "<s> ::= A <C> | B <C>\n<C> ::= LOGFLOAT(0.01, 100)")
    assert own.narrow({"A.C": (0.5, 1000)}).parameters["A.C"] == Range(0.5, 100, False, True)
    assert own.narrow({"A.C": (0.5, 1000)}).parameters["B.C"] == own.parameters["B.C"]
    assert [p.text for p in own.narrow({"s": "A", "C": [1, 2.5]})] == ["s=A(C=1.0)", "s=A(C=2.5)"]
    for space, name in ((own, "A.C"), (pe.load_space(cash(CS.Float("C", (0.01, 100), log=True))), "C")):
        wider = space.widen({name: (1, 1000)})
        assert (wider.parameters[name].low, wider.parameters[name].high) == (0.01, 1000)
        assert all(pipeline in wider for pipeline in space.sample(20))
        assert space.narrow(space.parameters) is space
    assert pe.load_space(cash()).widen({"depth": (1, 64)}).parameters["depth"] == [1, 4, 16, 64]


def test_recursion_is_narrowed_at_every_depth(tmp_path):
    space = grammar(
        tmp_path, "<s> ::= <step> <m>\n<step> ::= '' | <op> <step>\n<op> ::= A | B | C\n<m> ::= M"
    )
    steps = {step.value for p in space.narrow({"step": ["A", "C"]}).sample(30) for step in p.steps[:1]}
    assert steps == {"A", "C"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"KNN.neighbors": [1]}, "Did you mean 'KNN.n_neighbors'"),
        ({"KNN.n_neighbors": [1, 2]}, "cannot be 2 in classic: KNN.n_neighbors has 1, 3"),
        ({"learning_rate": (2, 3)}, "keeps no value of learning_rate"),
        ({"preprocessor": []}, r"\[None\] keeps only"),
        ({"KNN.p": [True]}, "cannot be True"),
        (["KNN"], "must be a Mapping, not a list"),
    ],
)
def test_a_mistaken_change_is_explained(changes, cause):
    with pytest.raises(pe.PipeembError, match=cause):
        pe.load_space("classic").narrow(changes)


def test_restricting_keeps_a_parameter_that_a_culled_one_did_not_rule_out():
    space = pe.load_space(not_equal(), "model")
    assert set(space.restrict("rf")) == {pipeline for pipeline in space if pipeline.predictor == "rf"}
    assert "g" in space.restrict("rf").parameters


def test_the_helpers_of_an_inferred_space_stay_out_of_sight():
    space = load_configspace_dict(
        {
            "hyperparameters": [
                {"name": "depth", "type": "categorical", "choices": [None, "number"]},
                {"name": "depth:number", "type": "uniform_int", "lower": 1, "upper": 9},
                {"name": "l1:used", "type": "categorical", "choices": [False, True]},
                {"name": "l1", "type": "ordinal", "sequence": [0.5]},
            ],
            "conditions": [
                {"type": "EQ", "child": "depth:number", "parent": "depth", "value": "number"},
                {"type": "EQ", "child": "l1", "parent": "l1:used", "value": True},
            ],
        }
    )
    assert space.parameters == {"depth": [None, Range(1, 9, True, False)], "l1": [0.5]}
    assert all(space.from_config(space.params(pipeline)) == pipeline for pipeline in space)
    for change, depths in (((2, 4), {2, 3, 4}), ([None], {None}), ([None, (8, 20)], {None, 8, 9})):
        smaller = space.narrow({"depth": change})
        assert {smaller.params(pipeline)["depth"] for pipeline in smaller} == depths
        assert set(smaller) <= set(space)


@pytest.mark.parametrize(
    "method",
    ["params", "adopt", "parse", "to_config", "from_config", "neighbours", "sample", "restrict", "widen"],
)
def test_a_wrong_kind_of_argument_is_our_error(cash, method):
    for space in (pe.load_space("classic"), pe.load_space(cash())):
        with pytest.raises(pe.PipeembError, match="must be"):
            getattr(space, method)(1.5)


def test_a_culling_can_keep_a_base_learner_for_one_ensemble(broad):
    names = ["Calibrated", "Bagging", "KNN"]
    smaller = broad.restrict(
        SimpleNamespace(predictors=names, ranking=names, base_learners={"Calibrated": ["LinearSVC", "Other"]})
    )
    assert set(smaller.predictors) == set(names)
    assert (smaller.parameters["Calibrated.base"], smaller.parameters["Bagging.base"]) == (
        ["LinearSVC", "KNN"],
        ["KNN"],
    )
