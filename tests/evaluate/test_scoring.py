"""Losses, held against scikit-learn's own cross-validation of pipelines that are written out by hand."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import pipeemb as pe
from pipeemb.evaluate import make_folds, score
from pipeemb.evaluate.metrics import metrics_for
from pipeemb.evaluate.table import prepare

SCORERS = {
    "error": "accuracy",
    "balanced_error": "balanced_accuracy",
    "f1": "f1_macro",
    "log_loss": "neg_log_loss",
    "roc_auc": "roc_auc_ovr",
    "average_precision": "average_precision",
}


def ours(text, data, seed=0, **options):
    pipeline = pe.Pipeline.parse(text)
    return [score(pipeline, data, *fold, seed=seed, **options) for fold in make_folds(data.y, 5, seed)]


def theirs(model, data, seed=0, metric="error"):
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    scores = cross_val_score(model, data.X, data.y, cv=folds, scoring=SCORERS[metric], error_score="raise")
    return -scores if metric == "log_loss" else 1 - scores


@pytest.fixture
def seen():
    """What a predictor named Spy was given to fit and to predict."""
    log = {}

    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            log.update(X=X, y=y)
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            log["asked"] = X
            return np.zeros(X.shape[0])

    pe.register("Spy", Spy, accepts_sparse=True)
    return log


@pytest.mark.parametrize("metric", metrics_for("classification"))
@pytest.mark.parametrize(
    ("text", "steps"),
    [
        (
            "RandomForest(n_estimators=5, max_depth=2)",
            [RandomForestClassifier(5, max_depth=2, random_state=3)],
        ),
        (
            "StandardScaler -> PCA(features=0.3, whiten=True) -> KNN(n_neighbors=7)",
            [StandardScaler(), PCA(4, whiten=True), KNeighborsClassifier(7)],
        ),
        (
            "SelectKBest(features=2) -> SMOTE -> Bagging(base=GaussianNB, n_estimators=3)",
            [SelectKBest(k=2), SMOTE(random_state=3), BaggingClassifier(GaussianNB(), 3, random_state=3)],
        ),
    ],
)
def test_losses_equal_scikit_learns(text, steps, metric, wine):
    expected = theirs(make_pipeline(*steps), wine, 3, metric)
    assert ours(text, wine, 3, metric=metric) == pytest.approx(expected, abs=1e-9)
    assert expected.max() > 0


def test_encoding_once_equals_encoding_and_imputing_inside_each_fold(messy):
    complete = messy.take(np.flatnonzero(messy.X["soil"].notna()))
    prepared = make_column_transformer(
        (SimpleImputer(strategy="median"), list("abcde")), (OneHotEncoder(handle_unknown="ignore"), ["soil"])
    )
    expected = theirs(make_pipeline(prepared, LogisticRegression(tol=1e-10)), complete, metric="log_loss")
    assert ours("LogisticRegression(tol=1e-10)", complete, metric="log_loss") == pytest.approx(expected)


def test_gaps_are_filled_from_training_rows_alone(seen):
    data = pe.Dataset(pd.DataFrame({"x": [1, 2, 3, np.nan, 100, 200, 300, np.nan]}), np.arange(8) % 2)
    score(pe.Pipeline.parse("Spy"), data, np.arange(4), np.arange(4, 8))
    assert seen["X"][-1] == seen["asked"][-1] == 2


def test_gaps_are_left_to_a_pipeline_when_asked(messy):
    with pytest.raises(ValueError, match="NaN"):
        ours("KNN", messy, impute=False)
    assert ours("SimpleImputer(strategy=median) -> KNN", messy, impute=False) == ours("KNN", messy)
    assert ours("SimpleImputer(strategy=constant) -> KNN", messy) != ours("KNN", messy)


@pytest.mark.parametrize(
    ("step", "sizes"),
    [
        ("SMOTE", [56, 56, 56]),
        ("RandomUnderSampler", [12, 12, 12]),
        ("IsolationForest(contamination=0.1, n_estimators=5)", [51, 26, 11]),
        ("LocalOutlierFactor(contamination=0.1)", [51, 26, 11]),
        ("InterquartileRange(contamination=0.1)", [51, 26, 11]),
    ],
)
def test_rows_are_added_and_dropped_in_training_folds_only(step, sizes, messy, seen):
    train, test = make_folds(messy.y, 5)[0]
    score(pe.Pipeline.parse(f"{step} -> Spy"), messy, train, test)
    assert np.bincount(seen["y"]).tolist() == sizes
    given = prepare(messy).X[test]
    assert np.array_equal(seen["asked"][~np.isnan(given)], given[~np.isnan(given)])


@pytest.mark.parametrize("detector", ["IsolationForest", "LocalOutlierFactor", "InterquartileRange"])
def test_outlier_removal_drops_the_planted_rows_and_spares_a_rare_class(detector, seen):
    X = np.random.default_rng(0).normal(size=(62, 3))
    X[[5, 40]], X[60:] = [[30], [-30]], 50
    data = pe.Dataset(pd.DataFrame(X), np.repeat([0, 1, 2], [30, 30, 2]))
    score(pe.Pipeline.parse(f"{detector}(contamination=0.05) -> Spy"), data, np.arange(62), np.arange(3))
    assert np.array_equal(seen["X"], np.delete(X, [5, 40], axis=0))


@pytest.mark.parametrize(
    ("steps", "columns"),
    [
        ("PCA(features=0.45)", 6),
        ("PCA(features=1)", 1),
        ("PCA(features=1.0)", 13),
        ("PCA(features=0.01)", 1),
        ("SelectKBest(features=8) -> PCA(features=0.5)", 4),
        ("Nystroem(n_components=40) -> TruncatedSVD(features=0.5)", 20),
    ],
)
def test_features_is_a_share_of_the_columns_that_arrive_or_a_count(steps, columns, wine, seen):
    ours(f"{steps} -> Spy", wine)
    assert seen["X"].shape[1] == columns


def test_sparse_data_stays_sparse(counts, seen):
    ours(
        "LocalOutlierFactor -> StandardScaler(with_mean=False) -> SelectKBest(features=0.5) -> SMOTE -> Spy",
        counts,
    )
    assert sparse.issparse(seen["X"]) and sparse.issparse(seen["asked"])


def test_a_huge_sparse_matrix_is_refused_by_a_dense_learner_until_it_is_reduced():
    X = sparse.csr_matrix((np.arange(1.0, 201), (np.arange(200), np.arange(200) % 7)), shape=(200, 600_000))
    data = pe.Dataset(X, np.arange(200) % 2)
    with pytest.raises(pe.PipeembError, match="GaussianNB needs dense data"):
        ours("GaussianNB", data)
    fold = make_folds(data.y, 2)[0]
    assert 0 <= score(pe.Pipeline.parse("SelectKBest(features=5) -> GaussianNB"), data, *fold) <= 1


def test_a_category_with_very_many_levels_is_encoded_sparsely(seen):
    X = pd.DataFrame({"id": pd.Categorical(map(str, range(1500))), "x": np.arange(1500.0)})
    ours("Spy", pe.Dataset(X, np.arange(1500) % 2))
    assert sparse.issparse(seen["X"]) and seen["X"].shape[1] == 1201  # the levels of the training rows


@pytest.mark.filterwarnings("ignore")
def test_metrics_allow_for_a_class_that_a_fold_lacks(wine):
    y = np.where(np.arange(len(wine.y)) == 100, "a lone one", wine.y.astype(str))
    data = pe.Dataset(wine.X, y)
    for train, test in make_folds(y, 5):
        model = GaussianNB().fit(wine.X.iloc[train], y[train])
        predicted = model.predict(wine.X.iloc[test])
        chances = pd.DataFrame(model.predict_proba(wine.X.iloc[test]), columns=model.classes_)
        expected = {
            "balanced_error": 1 - metrics.balanced_accuracy_score(y[test], predicted),
            "f1": 1 - metrics.f1_score(y[test], predicted, average="macro"),
            "log_loss": metrics.log_loss(
                y[test], chances.reindex(columns=np.unique(y), fill_value=0.0), labels=np.unique(y)
            ),
        }
        for metric, loss in expected.items():
            assert score(pe.Pipeline.parse("GaussianNB"), data, train, test, metric=metric) == pytest.approx(
                loss
            )


def test_the_seed_decides_the_result(messy):
    text = "SelectKBest(features=0.5, score_func=mutual_info_classif) -> RandomUnderSampler -> RandomTree"
    pipeline, fold = pe.Pipeline.parse(text), make_folds(messy.y, 2)[0]
    losses = [[score(pipeline, messy, *fold, seed=seed) for seed in range(4)] for _ in range(2)]
    assert losses[0] == losses[1] and len(set(losses[0])) > 1


def test_too_few_rows_for_the_folds():
    with pytest.raises(pe.PipeembError, match="largest class has 3 rows, too few for 10 folds"):
        make_folds(np.arange(6) % 2)


def test_importing_loads_neither_torch_nor_matplotlib():
    code = (
        "import sys; from pipeemb.evaluate import *; import pipeemb.evaluate.workers;"
        "print({'torch', 'matplotlib', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize(
    ("text", "model"),
    [("KNN", KNeighborsClassifier()), ("Ridge", RidgeClassifier()), ("LDA", LinearDiscriminantAnalysis())],
)
def test_two_classes_are_ranked_as_by_scikit_learn_and_the_rarer_is_sought(text, model, rare, wine):
    data = pe.Dataset(wine.X.iloc[:, 2:5], np.where(wine.y == "class_2", rare, 1 - rare))
    methods = ("decision_function", "predict_proba")
    scorers = {
        "roc_auc": "roc_auc",
        "average_precision": metrics.make_scorer(
            metrics.average_precision_score, response_method=methods, pos_label=rare
        ),
    }
    for metric, scorer in scorers.items():
        expected = 1 - cross_val_score(model, data.X, data.y, cv=make_folds(data, 5), scoring=scorer)
        assert ours(text, data, metric=metric) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_folds_without_a_positive_are_refused_before_any_fit(metric, wine):
    data = pe.Dataset(wine.X, np.arange(178) % 30 == 0)
    with pytest.raises(pe.PipeembError, match=r"4 of the 10 folds .* Use 6 folds or fewer"):
        make_folds(data, 10, metric=metric)
    for fold in make_folds(data, 6, metric=metric):
        assert 0 <= score(pe.Pipeline.parse("GaussianNB"), data, *fold, metric=metric) <= 1
