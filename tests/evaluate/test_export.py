"""The scikit-learn object and the source are the pipeline that was scored."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import pipeemb as pe
from pipeemb.evaluate import Validity, make_folds, score

pytestmark = pytest.mark.filterwarnings("ignore")

SLOW = {"RandomForest", "ExtraTrees", "HistGradientBoosting", "MLP", "AdaBoost"}


@pytest.mark.parametrize(("name", "seed"), [("wine", 1), ("messy", 2), ("counts", 3)])
def test_object_and_source_agree_with_the_scored_pipeline(name, seed, broad, request):
    data = request.getfixturevalue(name)
    train, test = fold = make_folds(data.y, 3)[0]
    check = Validity(data, impute=False, folds=[fold])

    def wanted(pipeline):
        return not SLOW & {node.value for node in pipeline.walk()} and not check.why_invalid(pipeline)

    compared = 0
    for pipeline in broad.sample(25, seed, stratified=True, where=wanted):
        try:
            loss = score(pipeline, data, train, test, impute=False, seed=5)
        except ValueError:
            continue
        made, written = pe.to_sklearn(pipeline, data, seed=5), {}
        exec(pe.to_source(pipeline, data, seed=5), written)
        known, new = data.take(train), data.take(test)
        predicted = made.fit(known.X, known.y).predict(new.X)
        assert np.mean(predicted != new.y) == pytest.approx(loss), pipeline
        assert np.array_equal(written["pipeline"].fit(known.X, known.y).predict(new.X), predicted), pipeline
        compared += 1
    assert compared >= 22


def test_the_object_cross_validates_and_pickles(messy):
    pipeline = pe.Pipeline.parse("InterquartileRange -> PCA(features=0.5) -> SMOTE -> OneVsOne(base=LDA)")
    folds, model = make_folds(messy.y, 3), pe.to_sklearn(pipeline, messy)
    expected = [score(pipeline, messy, *fold) for fold in folds]
    assert 1 - cross_val_score(model, messy.X, messy.y, cv=folds) == pytest.approx(expected)
    predicted = model.fit(messy.X, messy.y).predict(messy.X)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(messy.X), predicted)


def test_new_rows_may_have_gaps_and_levels_that_the_data_lacked(messy):
    clean = messy.take(np.flatnonzero(messy.X.notna().all(axis=1)))
    model = pe.to_sklearn(pe.Pipeline.parse("KNN"), clean).fit(clean.X, clean.y)
    assert len(model.predict(messy.X.assign(soil="loam"))) == len(messy.y)


def test_source_runs_in_a_process_without_pipeemb(messy, tmp_path):
    pipeline = pe.Pipeline.parse(
        "KNNImputer -> InterquartileRange -> SelectKBest(features=0.5, score_func=mutual_info_classif)"
        " -> EditedNearestNeighbours(kind_sel=mode) -> OneVsOne(base=MLP(hidden_layer_sizes=4, max_iter=20))"
    )
    (tmp_path / "best.py").write_text(pe.to_source(pipeline, messy))
    messy.X.assign(label=messy.y).to_csv(tmp_path / "data.csv", index=False)
    code = (
        "import sys; sys.modules['pipeemb'] = None; import pandas; from best import pipeline;"
        "X = pandas.read_csv('data.csv'); y = X.pop('label'); print(*pipeline.fit(X, y).predict(X))"
    )
    printed = subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], cwd=tmp_path, text=True)
    assert printed.split() == list(pe.to_sklearn(pipeline, messy).fit(messy.X, messy.y).predict(messy.X))


def test_text_from_a_grammar_stays_text_in_source(wine):
    value = "')\nraise SystemExit('''"
    pipeline = pe.Pipeline((pe.pipeline.Node("", "KNN", (pe.pipeline.Node("weights", value),)),), "KNN")
    written = {}
    exec(pe.to_source(pipeline, wine), written)
    assert written["pipeline"][-1].weights == value


@pytest.mark.parametrize(
    ("text", "bins"),
    [
        ("AdaBoost(base=HistGradientBoosting)", 16),
        ("Bagging(base=HistGradientBoosting(max_bins=99))", 99),
        ("OneVsOne(base=HistGradientBoosting)", 255),
    ],
)
def test_gradient_boosting_has_few_bins_only_under_sample_weights(text, bins, wine):
    assert pe.to_sklearn(pe.Pipeline.parse(text), wine)[-1].estimator.max_bins == bins
