import contextlib
import itertools
import json
import math

import ConfigSpace as CS
import pytest
from hypothesis import given, settings, strategies as st

import pipeemb as pe
from pipeemb.space import load_configspace_dict


def test_the_count_matches_what_configspace_accepts(cash):
    configspace = cash()
    space = pe.load_space(configspace)
    sampled = {space.from_config(configuration) for configuration in configspace.sample_configuration(4000)}
    assert set(space) == sampled
    assert space.size == len(sampled)
    for pipeline in space:
        CS.Configuration(configspace, values=space.to_config(pipeline)).check_valid_configuration()


def test_conditions_give_the_nesting(cash):
    space = pe.load_space(cash())
    pipeline = space.from_config({"scale": True, "degree": 5, "model": "svc", "kernel": "poly"})
    assert pipeline.tree() == (
        "pipeline",
        (("model=svc", (("kernel=poly", (("degree=5", ()),)),)), ("scale=True", ())),
    )
    assert (pipeline.predictor, space.predictors) == ("svc", ["svc", "tree", "knn"])


@pytest.mark.parametrize("kept", [*itertools.combinations(["svc", "tree", "knn"], 2), ["tree"], ["knn"]])
def test_restricting_keeps_ids_and_gives_a_legal_configspace(cash, kept):
    space = pe.load_space(cash())
    expected = {pipeline.id for pipeline in space if pipeline.predictor in kept}
    assert {pipeline.id for pipeline in pe.load_space(space.restrict(kept).configspace())} == expected


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_files_give_the_same_space_as_the_object(cash, tmp_path, suffix):
    configspace = cash(CS.Float("C", (1e-3, 1e3), log=True), CS.Categorical("layers", [(8,), (8, 4)]))
    getattr(configspace, f"to_{suffix}")(tmp_path / f"space.{suffix}")
    space = pe.load_space(tmp_path / f"space.{suffix}")
    assert space.size == math.inf
    assert space.sample(20) == pe.load_space(configspace).sample(20)
    assert len({space.from_config(each) for each in configspace.sample_configuration(20)}) == 20


def test_list_choices_and_look_alikes_stay_distinct():
    items = [{"type": "categorical", "name": "x", "choices": [(-2, -1), (1, 2), 1, "1", None, "a,b (c)"]}]
    space = load_configspace_dict({"hyperparameters": json.loads(json.dumps(items))})
    assert space.predictors == []
    assert [space.to_config(space.parse(pipeline.text))["x"] for pipeline in space] == items[0]["choices"]


@pytest.mark.parametrize("join", [CS.AndConjunction, CS.OrConjunction])
def test_whatever_configspace_samples_is_accepted(join):
    a, b, c = (CS.Categorical(name, ["x", "y"]) for name in "abc")
    configspace = CS.ConfigurationSpace(seed=0)
    configspace.add(a, b, c, CS.EqualsCondition(b, a, "x"))
    configspace.add(join(CS.NotEqualsCondition(c, b, "y"), CS.EqualsCondition(c, a, "x")))
    space = pe.load_space(configspace)
    assert {space.from_config(each) for each in configspace.sample_configuration(200)} == set(space)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"model": "svc", "scale": True}, "'kernel' is active but has no value"),
        ({"model": "svc", "scale": True, "kernel": "rbf", "depth": 1}, "'depth' is set but inactive"),
        ({"model": "mlp", "scale": True}, "'model' is mlp, not svc, tree, knn"),
        ({"model": "knn", "scale": False, "weights": None}, "model=knn with scale=False is forbidden"),
    ],
)
def test_a_configuration_from_outside_is_explained(cash, values, cause):
    with pytest.raises(pe.PipeembError, match=cause):
        pe.load_space(cash()).from_config(values)


def test_a_thousand_parameters():
    models = [f"m{index}" for index in range(111)]
    names = [(model, f"{model}:p{index}") for model in models for index in range(9)]
    space = load_configspace_dict(
        {
            "hyperparameters": [{"type": "categorical", "name": "model", "choices": models}]
            + [{"type": "uniform_int", "name": name, "lower": 1, "upper": 10} for _, name in names],
            "conditions": [{"type": "EQ", "child": n, "parent": "model", "value": m} for m, n in names],
        }
    )
    assert space.size == 111 * 10**9
    assert {pipeline.predictor for pipeline in space.sample(111, stratified=True)} == set(models)
    assert space.restrict(models[:2]).size == 2 * 10**9
    flat = [{"type": "categorical", "name": f"p{index}", "choices": [0, 1]} for index in range(1000)]
    assert load_configspace_dict({"hyperparameters": flat}).size == 2**1000


@pytest.mark.parametrize(
    "text",
    [
        "model {a, b} [a]\nC [0.1, 10] [1]l # cost\n\nConditionals:\nC | model in {a}\n",
        "model categorical {a, b} [a]\nC real [0.1, 10] [1]log\nC | model == a\n",
    ],
)
def test_both_pcs_dialects(tmp_path, text):
    path = tmp_path / "space.pcs"
    path.write_text(text)
    pipeline = pe.load_space(path).from_config({"model": "a", "C": 1.0})
    assert pipeline.steps[0].children[0].position == pytest.approx(0.5)
    for junk in ("junk line", "C | nothing in {a}"):
        path.write_text(f"{junk}\n{text}")
        with pytest.raises(pe.PipeembError, match=r"space\.pcs:1: "):
            pe.load_space(path)


def test_yaml_runs_no_code(tmp_path):
    (tmp_path / "space.yaml").write_text(f"a: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    with pytest.raises(pe.PipeembError, match=r"space\.yaml:1: broken YAML"):
        pe.load_space(tmp_path / "space.yaml")
    assert not (tmp_path / "ran").exists()


def test_yaml_aliases_cannot_blow_up(tmp_path):
    doubling = "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
    (tmp_path / "space.yaml").write_text("a0: &a0 [x]\n" + doubling)
    with pytest.raises(pe.PipeembError, match="aliases expand too far"):
        pe.load_space(tmp_path / "space.yaml")


JUNK = st.sampled_from([None, 0, -1.5, math.inf, math.nan, "", "model", "AND", [], [1], {}, {"type": "EQ"}])


@given(st.data())
@settings(max_examples=200)
def test_a_damaged_document_gives_a_space_or_our_error(cash, data):
    document = json.loads(json.dumps(pe.load_space(cash()).configspace_dict()))
    item = data.draw(
        st.sampled_from([document, *(i for v in document.values() if type(v) is list for i in v)])
    )
    item[data.draw(st.sampled_from(sorted(item)))] = data.draw(JUNK)
    with contextlib.suppress(pe.PipeembError):
        space = load_configspace_dict(document)
        assert all(space.parse(pipeline.text) == pipeline for pipeline in space.sample(3))


def test_auto_sklearn_samples_break_none_of_its_forbidden_clauses(shared):
    space = pe.load_space(shared / "spaces/auto-sklearn_2017_11_17.pcs")
    configspace = space.configspace()
    assert (len(configspace), len(configspace.forbidden_clauses)) == (138, 79)
    assert space.predictor_parameter == "classifier:__choice__"
    for pipeline in space.sample(300, stratified=True):
        CS.Configuration(configspace, values=space.to_config(pipeline)).check_valid_configuration()
    assert len(space.restrict(["multinomial_nb", "qda"]).configspace().sample_configuration(5)) == 5


def test_old_json_and_its_pcs_twin_load_without_a_flag(shared):
    assert len(pe.load_space(shared / "spaces/yahpo_rbv2_super.json").configspace()) == 41
    run = shared / "runs/smac1-outlier-cash"
    from_json, from_pcs = pe.load_space(run / "configspace.json"), pe.load_space(run / "configspace.pcs")
    assert all(pipeline in from_pcs for pipeline in from_json.sample(100))


def test_tuples_come_back_as_tuples(cash, tmp_path):
    cash(CS.Categorical("layers", [(100,), (8, 4)])).to_json(tmp_path / "space.json")
    space = pe.load_space(tmp_path / "space.json")
    assert {space.params(pipeline)["layers"] for pipeline in space.sample(30)} == {(100,), (8, 4)}
    assert {each["layers"] for each in space.configspace().sample_configuration(30)} == {(100,), (8, 4)}
    pipeline = space.narrow({"layers": [(100,)]}).default
    assert "(100,)" in str(pipeline)
    assert space.parse(str(pipeline)).text == pipeline.text
    assert space.narrow({"layers": (8, 4)}).parameters["layers"] == [(8, 4)]


def test_what_configspace_meant_before_its_version_1():
    space = load_configspace_dict(
        {
            "hyperparameters": [
                {"name": "model", "type": "categorical", "choices": ["svm", "rf"], "default": "svm"},
                {"name": "kernel", "type": "categorical", "choices": ["rbf", "linear"], "default": "rbf"},
                {"name": "gamma", "type": "normal_float", "log": True, "mu": -2, "sigma": 1, "default": 0.1},
                {"name": "a", "type": "normal_int", "log": False, "mu": 5, "sigma": 2, "default": 5},
                {"name": "b", "type": "normal_float", "mu": 0, "sigma": 1, "lower": None, "upper": None},
            ],
            "conditions": [
                {"child": "kernel", "parent": "model", "type": "EQ", "value": "svm"},
                {"child": "gamma", "parent": "kernel", "type": "NEQ", "value": "linear"},
            ],
            "forbiddens": [{"left": "a", "right": "b", "type": "RELATION", "lambda": "LESS"}],
            "python_module_version": "0.6.1",
            "json_format_version": 0.4,
        }
    )
    assert space.from_config({"model": "rf", "a": 12, "b": -3.5})
    assert space.from_config({"model": "svm", "kernel": "rbf", "gamma": 4.0, "a": 1, "b": 0.5})
    for each in space.configspace().sample_configuration(100):
        assert ("gamma" in dict(each)) == (dict(each).get("kernel") == "rbf")
        assert each["a"] >= each["b"]
        assert space.from_config(each)
