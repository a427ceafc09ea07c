"""A target that is a quantity: how it is read, split, fitted, judged and exported."""

import re
import runpy
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import pipeemb as pe
from pipeemb.evaluate import METRICS, Validity, landmark, make_folds, require_registered, score
from pipeemb.evaluate.builtin import BUILT_IN
from pipeemb.evaluate.helpers import PowerScaler, drop_outliers
from pipeemb.evaluate.metrics import metrics_for
from pipeemb.shipped import GRAMMARS

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(80, 3)).round(3), columns=list("abc"))
TABLE["price"] = (1000 * np.exp(TABLE["a"] + 0.1 * RNG.normal(size=80))).round(2)


@pytest.fixture(scope="module")
def prices():
    return pe.read_dataset(TABLE)


@pytest.mark.parametrize(
    ("spell", "separator"),
    [
        ("{}".format, ","),
        ("${:,.2f}".format, ";"),
        ("{} kg".format, ","),
        (lambda v: str(v).replace(".", ","), ";"),
    ],
)
def test_a_quantity_is_read_and_exported_however_it_is_spelt(spell, separator, tmp_path, monkeypatch):
    file = tmp_path / "t.csv"
    table = TABLE.assign(price=TABLE["price"].map(spell).mask(TABLE.index == 5, "n/a"))
    table.assign(**{name: (table[name] * 10).round().astype(int) for name in "abc"}).to_csv(
        file, sep=separator, index=False
    )
    data = pe.read_dataset(file)
    assert data.task == "regression" and data.y.tolist() == TABLE["price"].drop(5).tolist()
    train, test = data.split()
    parts, pipeline = (
        replace(train, test=test),
        pe.Pipeline.parse("IsolationForest(n_estimators=3) -> LogTarget -> Ridge"),
    )
    monkeypatch.setattr(sys, "argv", ["best.py", str(file)])
    for metric in metrics_for("regression"):
        (tmp_path / "best.py").write_text(pe.to_source(pipeline, parts, metric=metric))
        printed = runpy.run_path(str(tmp_path / "best.py"), run_name="__main__")["loss"]
        assert printed == pytest.approx(score(pipeline, parts, np.arange(len(train.y)), None, metric=metric))


def test_few_numbers_are_classes_unless_regression_is_asked_for():
    stars = TABLE.assign(price=np.arange(80) % 5)
    classes, quantity = pe.read_dataset(stars), pe.read_dataset(stars, task="regression")
    assert (classes.task, quantity.task) == ("classification", "regression")
    assert classes.fingerprint != quantity.fingerprint
    with pytest.raises(pe.PipeembError, match=r"rmse is for regression.*--task regression"):
        make_folds(classes, metric="rmse")


@pytest.mark.parametrize("metric", metrics_for("regression"))
def test_losses_equal_scikit_learns(metric, prices):
    pipeline = pe.Pipeline.parse("SelectKBest(features=2) -> ScaledTarget -> SVR(C=10.0)")
    ours = [score(pipeline, prices, *fold, metric=metric) for fold in make_folds(prices, 4, 3)]
    model = make_pipeline(
        SelectKBest(f_regression, k=2), TransformedTargetRegressor(SVR(C=10), transformer=StandardScaler())
    )
    folds = KFold(4, shuffle=True, random_state=3)
    theirs = cross_val_score(model, prices.X, prices.y, cv=folds, scoring=METRICS[metric].scorer)
    assert ours == pytest.approx((metric == "r2") - theirs)


def test_groups_and_times_hold_in_regression():
    grouped, timed = pe.read_dataset(TABLE, group=np.arange(80) // 4), pe.read_dataset(TABLE, time="b")
    assert all(not set(train // 4) & set(test // 4) for train, test in make_folds(grouped, 4))
    assert all(timed.times[train].max() < timed.times[test].min() for train, test in make_folds(timed, 4))


@pytest.mark.parametrize("power", [0.0, 0.5])
@pytest.mark.parametrize("offset", [0, -2000])
def test_a_bent_target_comes_back_and_ignores_its_unit(power, offset):
    y = TABLE[["price"]].to_numpy() + offset
    scaler = PowerScaler(power).fit(y)
    assert scaler.inverse_transform(scaler.transform(y)) == pytest.approx(y)
    assert PowerScaler(power).fit(y * 50).transform(y * 50) == pytest.approx(scaler.transform(y))
    assert np.isfinite(scaler.inverse_transform(np.array([-1e9, 1e9]))).all()


def test_outliers_are_dropped_among_all_rows(prices):
    call = BUILT_IN["InterquartileRange"].for_task("regression").call({"contamination": 0.1}, 0)
    options = call.keywords["kw_args"] | {"detector": pe.evaluate.helpers.InterquartileRange(0.1)}
    assert len(drop_outliers(prices.X.to_numpy(), prices.y, **options)[1]) == 72


@pytest.mark.parametrize(
    "name", [name for name, part in BUILT_IN.items() if part.regressor or part.only == "regression"]
)
def test_each_regressor_declares_truly_whether_it_takes_gaps(name, prices):
    text = f"{name}(max_iter=2)" if name in ("MLP", "HistGradientBoosting") else name
    text = f"{name}(n_estimators=2)" if "n_estimators" in BUILT_IN[name].parameters else text
    pipeline = pe.Pipeline.parse(text if BUILT_IN[name].kind == "predictor" else f"{name} -> DecisionStump")
    gappy, folds = replace(prices, X=prices.X.mask(prices.X > 1.5)), make_folds(prices, 2)[:1]
    assert np.isfinite(score(pipeline, gappy, *folds[0]))
    if Validity(gappy, impute=False, folds=folds).why_invalid(pipeline):
        with pytest.raises(ValueError, match="NaN"):
            score(pipeline, gappy, *folds[0], impute=False)
    else:
        assert np.isfinite(score(pipeline, gappy, *folds[0], impute=False))


def test_the_tasks_never_mix(prices):
    pe.register("Mine", LogisticRegression)
    for text in ("SMOTE -> Ridge", "Bagging(base=SVC)", "Mine"):
        assert "is for classification" in Validity(prices).why_invalid(pe.Pipeline.parse(text))
    assert "score_func" in Validity(prices).why_invalid(
        pe.Pipeline.parse("SelectKBest(score_func=chi2) -> SVR")
    )
    with pytest.raises(pe.PipeembError, match="Search broad-regression"):
        require_registered(pe.load_space("classic"), "regression")
    require_registered(pe.load_space("broad-regression"), "regression")


def test_landmarkers_follow_the_task(prices):
    losses = landmark(prices)
    assert losses["BayesianRidge"] < losses["MeanValue"]


def test_a_rule_that_both_broad_grammars_have_is_the_same():
    first, second = (
        dict(re.findall(r"^(<\S+>) ::=(.*(?:\n +.*)*)", (GRAMMARS / f"{name}.bnf").read_text(), re.MULTILINE))
        for name in ("broad", "broad-regression")
    )
    shared = first.keys() & second.keys()
    assert len(shared) > 30 and all(first[rule] == second[rule] for rule in shared)
