"""The two boosting spaces, the measuring of their knowledge, and matching a user's space to it."""

import json

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.evaluate.protocol import Protocol
from pipeemb.evaluate.scoring import score_by_rounds, score_every_metric
from pipeemb.knowledge import by_rounds
from pipeemb.knowledge.boosters import LIGHTGBM, with_early_stopping
from pipeemb.knowledge.facts import Facts, facts_in
from pipeemb.knowledge.matching import match, plain_model
from pipeemb.knowledge.systematic import measure
from pipeemb.space import Range, load_configspace_dict
from pipeemb.space.dimension import Dimension

MODELS = ["lightgbm", "xgboost"]


def matched(model, names, fixed=None, **domains):
    domains = dict.fromkeys(names.split(), Range(0.5, 1, False, False)) | domains
    return match(pe.load_space(model), {name: Dimension(name, each) for name, each in domains.items()}, fixed)


def small(task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4))
    y = X[:, 0] + rng.normal(size=150)
    return pe.read_dataset(
        (X, y if task == "regression" else np.where(y > 0, "yes", "no")), name=task, task=task
    )


@pytest.mark.parametrize("model", MODELS)
def test_the_spaces_hold_nine_in_ten_of_users_ranges(model, shared):
    held = []
    for space in json.loads((shared / "spaces/tuned-by-users.json").read_text()):
        for each in space["parameters"] if space["model"] == model else ():
            ends = each.get("choices") or [each.get("low"), each.get("high")]
            if "choices" in each or None not in ends:
                found = matched(model, "", **{each["argument"]: ends})
                # A share or a rate of 0 is no value that a model could be fitted with.
                held.append(bool(found.names) and (not found.beyond or (ends[0] == 0 and ends[1] <= 1)))
    assert len(held) > 100 and np.mean(held) >= 0.9


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_fit_read_part_way_has_the_losses_of_the_librarys_own_shorter_fit(model, task):
    pytest.importorskip(model)
    space, data, rows = pe.load_space(model), small(task), np.split(np.arange(150), [100])
    values = space.params(space.default) | {"max_depth": 3, "reg_lambda": 2.0}
    stages = score_by_rounds(space.from_config(values), data, *rows, [10, 25], np.inf, 0)
    assert [rounds for rounds, _, _ in stages] == [10, 25]
    for rounds, _, losses in stages:
        shorter = space.from_config(values | {"n_estimators": rounds})
        assert losses == pytest.approx(score_every_metric(shorter, data, *rows, False, 0), rel=1e-4)


def test_one_file_takes_both_tasks_and_resumes(tmp_path, monkeypatch):
    pytest.importorskip("lightgbm")
    space, path = pe.load_space("lightgbm").narrow({"n_estimators": (10, 20)}), tmp_path / "mine.csv"
    for task in ("classification", "regression"):
        measure(space, small(task), path, Protocol(), 5)
    known, written = pe.read_knowledge(path), path.read_bytes()
    scored = known.measurements.groupby("dataset", observed=True)[["log_loss", "rmse"]].count()
    assert (np.diag(scored) >= 6).all() and not np.diag(scored.iloc[::-1]).any()
    facts = facts_in(known)
    assert facts["classification"] == Facts(100, 4, "classification", 2)
    assert facts["regression"].spread == pytest.approx(small("regression").y.std(), rel=0.25)
    monkeypatch.setattr(by_rounds, "Workers", None)
    measure(space, small("regression"), path, Protocol(), 5)
    assert path.read_bytes() == written


def test_early_stopping_keeps_the_best_round_so_far_and_stops_soon_after():
    space = pe.load_space("xgboost")
    texts = [
        space.from_config(space.params(space.default) | {"n_estimators": n}).text for n in (10, 20, 40, 80)
    ]
    table = pd.DataFrame({"pipeline": texts, "seconds": [1.0, 2, 4, 8], "rmse": [5.0, 3, 4, 6]})
    stopped = with_early_stopping(table.assign(dataset="d", status="ok", origin="random"), ["rmse"])[4:]
    assert stopped["rmse"].tolist() == [5, 3, 3, 3] and stopped["seconds"].tolist() == [1, 2, 4, 4]


@pytest.mark.parametrize("model", MODELS)
def test_the_shipped_knowledge_spans_both_tasks_and_many_sizes(model):
    facts = pd.DataFrame(facts_in(pe.read_knowledge(model)).values())
    assert len(facts) >= 120 and facts["task"].value_counts().min() >= 40
    assert facts["rows"].min() <= 200 and facts["rows"].max() == 20_000


def test_the_aliases_are_lightgbms_own_in_its_order():
    aliases = pytest.importorskip("lightgbm").basic._ConfigAliases
    for names in map(str.split, LIGHTGBM.aliases.values()):
        theirs = aliases.get_sorted(names[0])
        # Its scikit-learn interface lets every other name for the rounds overrule n_estimators.
        assert [name for name in names if name not in ("lr", "colsample", "n_estimators")] == [
            name for name in theirs if name != "n_estimators"
        ]


@pytest.mark.parametrize(
    ("model", "names", "known"),
    [
        ("lightgbm", "feature_fraction lambda_l2 drop_rate", "colsample_bytree reg_lambda"),
        ("lightgbm", "model__eta model__Num_Leaves pca__n", "learning_rate num_leaves"),
        ("lightgbm", "rf_max_depth rf_n_estimators lgbm_max_depth", "max_depth"),
        ("xgboost", "max_depth xgb_max_depth eta", "learning_rate max_depth"),
        ("xgboost", "eta lambda quantile_alpha", "learning_rate reg_lambda"),
    ],
)
def test_names_are_matched_by_alias_and_common_prefix(model, names, known):
    found = matched(model, names)
    assert list(found.names.values()) == known.split()
    assert not any(name.startswith("rf_") for name in found.names) and not found.overruled


def test_what_the_knowledge_lacks_is_said():
    rounds, depths, penalty = Range(50, 30_000, True, False), [-1, 4, None], Range(0, 1, False, False)
    fixed = {"boosting_type": "dart", "n_jobs": 4, "num_leafs": 3}
    found = matched("lightgbm", "drop_rate", fixed, n_estimators=rounds, max_depth=depths, reg_alpha=penalty)
    lacking, beyond, strange = found.notes()
    assert "drop_rate" in lacking and "n_estimators for 10 to 3000" in beyond
    assert "boosting_type, num_leafs" in strange


def test_what_is_not_given_stays_unknown():
    def guessed(fixed):
        return {
            (each["n_estimators"], each["early_stopping"])
            for each in matched("xgboost", "eta", fixed).guesses
        }

    assert len(guessed(None)) > 3
    assert guessed({"num_boost_round": 700}) == {(700, 0), (700, 1)}
    assert guessed({"n_estimators": 700, "early_stopping_rounds": 20}) == {(700, 1)}


def test_parameters_that_do_nothing_are_named():
    assert "unless your code sets" in matched("lightgbm", "subsample").idle()["subsample"]
    assert "frequency is 0" in matched("lightgbm", "subsample", {"bagging_freq": 0}).idle()["subsample"]
    assert not matched("lightgbm", "subsample", {"subsample_freq": 1}).idle()
    assert (
        not matched("lightgbm", "subsample bagging_freq").idle()
        and not matched("xgboost", "subsample").idle()
    )
    assert list(matched("lightgbm", "colsample_bytree feature_fraction").idle()) == ["colsample_bytree"]


def test_no_users_space_is_taken_for_another_models(shared):
    spaces = json.loads((shared / "spaces/tuned-by-users.json").read_text())
    found = []
    for space in spaces:
        names = {each["name"] for each in space["parameters"]}
        items = [{"type": "uniform_float", "name": name, "lower": 0.5, "upper": 1} for name in names]
        if booster := plain_model(load_configspace_dict({"hyperparameters": items})):
            found.append(booster.name == space["model"])
    assert all(found) and len(found) >= 24


def test_greek_letters_alone_name_no_model():
    def model_of(names):
        items = [{"name": name, "type": "uniform_float", "lower": 0.1, "upper": 1} for name in names.split()]
        return plain_model(load_configspace_dict({"hyperparameters": items}))

    assert model_of("lr alpha gamma") is None and model_of("learning_rate gamma lambda alpha") is None
    assert model_of("lr gamma subsample").name == "xgboost"


def test_fixed_may_have_one_callback_and_arguments_that_are_unset():
    lightgbm = pytest.importorskip("lightgbm")
    found = matched("lightgbm", "subsample", {"callbacks": lightgbm.early_stopping(5), "class_weight": None})
    assert found.fixed["early_stopping"] == 1 and not found.unknown_fixed
