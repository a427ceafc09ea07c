"""Each verdict is held against really running the pipeline."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB

import pipeemb as pe
from pipeemb.evaluate import Validity, make_folds, score
from pipeemb.evaluate.builtin import BUILT_IN

SLOW = {"RandomForest", "ExtraTrees", "HistGradientBoosting", "MLP", "IsolationForest"}


def runs(pipeline, data, folds, **options):
    try:
        for fold in folds:
            score(pipeline, data, *fold, **options)
    except (ValueError, AttributeError, pe.PipeembError):
        return False
    return True


@pytest.fixture(scope="module")
def rare(wine):
    """Its smallest class has two rows in each of three training folds."""
    return wine.take(np.flatnonzero((wine.y != wine.y[-1]) | (np.arange(len(wine.y)) >= len(wine.y) - 3)))


@pytest.fixture(scope="module")
def hollow(wine):
    return pe.Dataset(wine.X.assign(empty=np.nan), wine.y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("messy", "KNN", "KNN cannot take missing values"),
        ("messy", "StandardScaler -> RandomUnderSampler -> Bagging(base=SVC)", "SVC cannot take missing"),
        ("messy", "AdaBoost(base=DecisionTree)", "AdaBoost cannot take missing"),
        ("messy", "StandardScaler -> Bagging(base=DecisionTree)", None),
        ("messy", "SimpleImputer -> MultinomialNB", "MultinomialNB cannot take negative"),
        ("messy", "SimpleImputer -> MinMaxScaler -> MultinomialNB", None),
        ("wine", "MultinomialNB", None),
        ("wine", "StandardScaler(with_mean=False) -> MultinomialNB", None),
        ("wine", "StandardScaler -> SelectKBest(features=1) -> MultinomialNB", "negative"),
        ("wine", "RobustScaler -> AttributeSelected(score_func=chi2)", "SelectKBest cannot take negative"),
        ("wine", "TruncatedSVD(features=1) -> MultinomialNB", None),
        ("wine", "TruncatedSVD(features=2) -> MultinomialNB", "negative"),
        ("wine", "StandardScaler -> RandomProjection -> MultinomialNB", "negative"),
        ("wine", "PCA(features=5) -> EditedNearestNeighbours -> MultinomialNB", "negative"),
        ("messy", "SimpleImputer -> FeatureAgglomeration(features=8) -> MultinomialNB", "negative"),
        ("wine", "StandardScaler -> Nystroem(kernel=cosine) -> MultinomialNB", "negative"),
        ("wine", "MinMaxScaler -> Nystroem(kernel=laplacian, n_components=10) -> MultinomialNB", None),
        ("wine", "Calibrated(base=NearestCentroid(metric=manhattan))", "gives no scores, which Calibrated"),
        ("wine", "OneVsOne(base=NearestCentroid(metric=manhattan))", "gives no scores"),
        ("wine", "OutputCode(base=NearestCentroid(metric=manhattan))", "gives no scores"),
        ("wine", "Calibrated(base=NearestCentroid(metric=euclidean))", None),
        ("wine", "Bagging(base=NearestCentroid(metric=manhattan))", None),
        ("hollow", "StandardScaler -> HistGradientBoosting(max_iter=2)", "empty in all training rows"),
        ("hollow", "SimpleImputer -> HistGradientBoosting(max_iter=2)", None),
        ("wine", "PCA(features=14) -> KNN", "PCA needs 14 columns"),
        ("wine", "LogisticRegression(solver=liblinear)", "takes two classes, and would get 3"),
        ("wine", "OneVsOne(base=LogisticRegression(solver=liblinear))", None),
        ("wine", "KNN(neighbours=3)", "Unknown KNN parameter 'neighbours'"),
        ("counts", "QuantileTransformer(n_quantiles=10) -> MultinomialNB", None),
        ("counts", "StandardScaler -> MultinomialNB", "negative"),
        ("rare", "SMOTE(k_neighbors=2) -> KNN", "SMOTE needs 3 rows of each class"),
        ("rare", "SMOTE(k_neighbors=1) -> KNN", None),
        ("rare", "RandomUnderSampler -> KNN(n_neighbors=7)", "KNN needs 7 rows, and would get at most 6"),
        ("rare", "RandomUnderSampler -> KNN(n_neighbors=6)", None),
        ("rare", "RandomUnderSampler -> KNN(n_neighbors=7, p=1, algorithm=brute)", "KNN needs 7 rows"),
        ("rare", "RandomUnderSampler -> OneVsOne(base=KNN(p=1))", "at most 4"),
        ("rare", "RandomUnderSampler -> OneVsOne(base=KNN)", "at most 4"),
        ("rare", "RandomUnderSampler -> Bagging(base=KNN, max_samples=0.5)", "at most 3"),
        ("rare", "RandomUnderSampler -> PCA(features=7) -> KNN", "PCA needs 7 rows"),
        ("rare", "Calibrated(base=GaussianNB, cv=3)", "Calibrated needs 3 rows of each class"),
        ("rare", "Calibrated(base=GaussianNB, cv=2)", None),
        ("rare", "RandomOverSampler -> Calibrated(base=GaussianNB, cv=3)", None),
        ("rare", "Calibrated(base=QDA(shrinkage=0.1), cv=2)", "QDA needs 2 rows of each class"),
    ],
)
def test_a_rule_and_its_limit(name, text, reason, request):
    data, pipeline = request.getfixturevalue(name), pe.Pipeline.parse(text)
    folds = make_folds(data.y, 3)
    verdict = Validity(data, impute=False, folds=folds).why_invalid(pipeline)
    assert verdict is None if reason is None else reason in verdict
    assert runs(pipeline, data, folds, impute=False) == (reason is None)


@pytest.mark.parametrize("name", [name for name, part in BUILT_IN.items() if part.only != "regression"])
def test_each_component_declares_truly_whether_it_takes_gaps(name, messy):
    text = {"MLP": "MLP(max_iter=2)", "HistGradientBoosting": "HistGradientBoosting(max_iter=2)"}.get(
        name, name
    )
    pipeline = pe.Pipeline.parse(text if BUILT_IN[name].kind == "predictor" else f"{name} -> DecisionStump")
    folds = make_folds(messy.y, 3)[:1]
    verdict = Validity(messy, impute=False, folds=folds).why_invalid(pipeline)
    assert runs(pipeline, messy, folds, impute=False) == (verdict is None)


def test_gaps_are_no_fault_where_they_are_imputed(messy):
    assert Validity(messy).why_invalid(pe.Pipeline.parse("KNN")) is None


def test_a_lone_negative_value_that_a_step_may_drop_is_let_through():
    X = np.random.default_rng(0).uniform(1, 2, size=(60, 3))
    X[0, 0] = -50
    data = pe.Dataset(pd.DataFrame(X), np.arange(60) % 2)
    folds = make_folds(data.y, 3)
    check, cleaned = Validity(data, folds=folds), pe.Pipeline.parse("InterquartileRange -> MultinomialNB")
    assert check.why_invalid(pe.Pipeline.parse("MultinomialNB"))
    assert check.why_invalid(cleaned) is None and runs(cleaned, data, folds)


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc", "average_precision"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_metric_needs_probabilities_or_scores(metric, classes, wine):
    data = pe.Dataset(wine.X, np.unique(wine.y, return_inverse=True)[1] % classes)
    folds = make_folds(data, 2)[:1]
    check, verdicts = Validity(data, metric=metric, folds=folds), set()
    bases = ("Ridge", "SGD(loss=log_loss)", "GaussianNB", "NearestCentroid(metric=manhattan)")
    holders = ("{}", "Bagging(base={}, n_estimators=2)", "BalancedBagging(base={}, n_estimators=2)")
    for base, holder in product(bases, (*holders, "OneVsOne(base={})", "OutputCode(base={})")):
        pipeline = pe.Pipeline.parse(f"StandardScaler -> {holder.format(base)}")
        verdicts.add(is_valid := check.why_invalid(pipeline) is None)
        assert runs(pipeline, data, folds, metric=metric) == is_valid, pipeline
    assert verdicts == {True, False}


def test_no_pipeline_is_valid_on_folds_that_cannot_be_ranked(wine):
    data = pe.Dataset(wine.X, np.arange(178) < 4)
    assert "single class" in Validity(data, metric="roc_auc").why_invalid(pe.Pipeline.parse("KNN"))


def test_a_users_component_is_judged_by_what_it_declares_and_nothing_else(messy):
    pe.register("Undeclared", ComplementNB)
    pe.register("Declared", ComplementNB, non_negative=True)
    pe.register("Binary", LogisticRegression, binary_only=True)
    check = Validity(messy, impute=False)
    assert check.why_invalid(pe.Pipeline.parse("Undeclared")) is None
    assert "negative" in check.why_invalid(pe.Pipeline.parse("Declared"))
    assert "two classes" in check.why_invalid(pe.Pipeline.parse("Binary"))


@pytest.mark.parametrize("name", ["messy", "rare", "counts"])
def test_no_sampled_pipeline_is_falsely_rejected(name, broad, request):
    data = request.getfixturevalue(name)
    folds = make_folds(data.y, 3)
    check = Validity(data, impute=False, folds=folds)
    sample = broad.sample(600, 1, True, where=lambda p: not SLOW & {node.value for node in p.walk()})
    rejected = [pipeline for pipeline in sample if check.why_invalid(pipeline)]
    assert len(rejected) > 10
    assert [pipeline for pipeline in rejected if runs(pipeline, data, folds, impute=False)] == []
