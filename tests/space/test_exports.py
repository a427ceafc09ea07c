"""What is handed to Optuna and scikit-learn is run by them, and must draw just the space's pipelines."""

import ConfigSpace as CS
import optuna
import pytest
from sklearn.model_selection import ParameterGrid, ParameterSampler

import pipeemb as pe
from pipeemb.space import load_configspace_dict
from pipeemb.space.exports import optuna_code, sklearn_code, space_files

optuna.logging.set_verbosity(optuna.logging.ERROR)


def module(code):
    names = {}
    exec(code, names)
    return names


def loss(values):
    return (values.get("k") == "b") + abs(values.get("n", 0) - 5) / 64


def drawn(suggest, trials=100, study=None):
    found = []
    study = study or optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: found.append(suggest(trial)) or loss(found[-1]), n_trials=trials)
    return found, study


def flat(*parameters, conditions=()):
    return load_configspace_dict({"hyperparameters": list(parameters), "conditions": list(conditions)})


def test_optuna_reaches_every_pipeline_and_no_other(cash):
    space = pe.load_space(cash()).narrow({"leaf": (2, 3)})
    live, study = drawn(space.suggest, 500)
    assert set(map(space.from_config, live)) == set(space)
    assert len(live) < len(study.trials)  # the forbidden ones were pruned
    assert drawn(module(optuna_code(space))["suggest"], 500)[0] == live


def test_a_grammar_is_suggested_by_the_names_of_its_configspace(classic):
    space = classic.narrow({"KNN.n_neighbors": [1, 3], "preprocessor": [None, "PCA"]})
    live, study = drawn(space.suggest, 30)
    assert (
        live
        == [trial.params for trial in study.trials]
        == drawn(module(optuna_code(space))["suggest"], 30)[0]
    )
    assert set(pe.read_trials(study, space=classic).pipelines.values()) == set(map(space.from_config, live))
    for values in ParameterSampler(module(sklearn_code(space))["distributions"](), 30, random_state=0):
        assert space.from_config(values) in classic


def test_scikit_learn_gets_one_dict_for_each_branch(cash):
    space = pe.load_space(cash()).narrow({"leaf": [1, 2, 3], "degree": [2, 3, 5]})
    grid = ParameterGrid(module(sklearn_code(space))["distributions"]())
    assert set(map(space.from_config, grid)) == set(space)
    whole = pe.load_space(cash(CS.Integer("n", (1, 100), log=True), CS.Float("x", (0.1, 0.7))))
    assert "advised_sklearn.py" not in space_files("advised", whole)  # it would draw leaf == degree
    listed = whole.narrow({"leaf": [1, 2, 3], "degree": [2, 3, 5]})
    values = list(ParameterSampler(module(sklearn_code(listed))["distributions"](), 150, random_state=0))
    assert all(whole.from_config(each) for each in values)
    assert 4 < sorted(each["n"] for each in values)[75] < 15


def test_widening_is_a_stated_choice_and_steps_are_kept():
    space = flat(
        {"name": "rate", "type": "uniform_float", "lower": 0.01, "upper": 0.1, "log": True},
        {
            "name": "drop",
            "type": "uniform_float",
            "lower": 0,
            "upper": 0.5,
            "meta": {"pipeemb_grid": [0, 0.1]},
        },
        {"name": "units", "type": "ordinal", "sequence": [16, 32, 48]},
    ).narrow({"drop": (0.15, 0.42)})
    wider = space.widen({"rate": (0.01, 1), "units": (16, 128)})
    files = space_files("advised", space, wider)
    assert list(files) == ["advised.json", "advised_widened.json", "advised_optuna.py", "advised_sklearn.py"]
    suggest, distributions = (
        module(files["advised_optuna.py"])["suggest"],
        module(files["advised_sklearn.py"])["distributions"],
    )
    for widen in (False, True):
        by_optuna = drawn(lambda trial, widen=widen: suggest(trial, widen), 40)[0]
        for values in (by_optuna, list(ParameterSampler(distributions(widen), 40, random_state=0))):
            assert (max(each["rate"] for each in values) > 0.1) == widen
            assert (128 in {each["units"] for each in values}) == widen
            assert {round(each["drop"], 9) for each in values} == {0.2, 0.3, 0.4}


def test_a_study_goes_on_in_a_narrower_space():
    def first(trial):
        return {
            "k": trial.suggest_categorical("k", ["a", "b", None]),
            "n": trial.suggest_int("n", 1, 64, log=True),
        }

    before, old = drawn(first, 30, optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0)))
    smaller = pe.read_trials(old).space.narrow({"k": ["a", None], "n": (2, 9)})
    code, new = module(optuna_code(smaller)), optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    code["carry_over"](old, new)
    assert (
        [trial.params for trial in new.trials]
        == [v for v in before if v["k"] != "b" and 2 <= v["n"] <= 9]
        != []
    )
    for values in (drawn(code["suggest"], 15, new)[0], drawn(smaller.suggest, 15, old)[0]):
        assert len(values) > 5 and all(map(smaller.from_config, values))


def test_a_trial_on_the_last_step_is_carried_over():
    old, new = optuna.create_study(), optuna.create_study()
    for share in (0.1 + 0.2, 0.4):
        old.enqueue_trial({"share": share})
    old.optimize(lambda trial: trial.suggest_float("share", 0.1, 1, step=0.1), n_trials=2)
    module(optuna_code(pe.read_trials(old).space.narrow({"share": (0.1, 0.35)})))["carry_over"](old, new)
    assert [trial.params for trial in new.trials] == [{"share": 0.3}]


def test_names_and_choices_stay_text_in_the_code():
    odd = ['"""\nraise SystemExit', "it's {x}", "\\", (1,), float("inf")]
    space = flat(
        {"name": odd[0], "type": "categorical", "choices": odd},
        {"name": odd[1], "type": "categorical", "choices": [0]},
        conditions=[{"type": "EQ", "child": odd[1], "parent": odd[0], "value": odd[0]}],
    )
    assert set(map(space.from_config, ParameterGrid(module(sklearn_code(space))["distributions"]()))) == set(
        space
    )
    with pytest.warns(UserWarning, match="persistent storage"):
        assert set(map(space.from_config, drawn(module(optuna_code(space))["suggest"], 30)[0])) == set(space)


def test_a_space_of_many_branches_has_no_file_for_scikit_learn(broad):
    assert list(space_files("space", broad)) == ["space.json", "space_optuna.py"]
    with pytest.raises(pe.PipeembError, match="must be an Optuna Trial"):
        broad.suggest({})
