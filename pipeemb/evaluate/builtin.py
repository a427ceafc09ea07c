"""The components of the shipped grammars."""

from functools import partial
from typing import Any

from pipeemb.errors import unknown
from pipeemb.evaluate.calls import Call, Function
from pipeemb.evaluate.component import Component, Values

_CLASS_SCORES = ("f_classif", "chi2", "mutual_info_classif")
_QUANTITY_SCORES = ("f_regression", "mutual_info_regression")


def _with_score_function(offered: tuple[str, ...], values: dict[str, Any], seed: int) -> Values:
    if "score_func" not in values:
        return values
    name = values["score_func"]
    if name not in offered:
        raise unknown("score_func", name, offered)
    function = Function(f"sklearn.feature_selection:{name}")
    seeded = Call("functools:partial", {"random_state": seed}, (function,))
    return values | {"score_func": seeded if name.startswith("mutual_info") else function}


def _with_quantity_score(values: dict[str, Any], seed: int) -> Values:
    return _with_score_function(_QUANTITY_SCORES, {"score_func": _QUANTITY_SCORES[0], **values}, seed)


def _with_layers(values: dict[str, Any], seed: int) -> Values:
    size = values.get("hidden_layer_sizes")
    return values | {"hidden_layer_sizes": (size,)} if isinstance(size, int) else values


def _with_kernel(values: dict[str, Any], seed: int) -> Values:
    if "length_scale" not in values:
        return values
    scale = {"length_scale": values.pop("length_scale"), "length_scale_bounds": "fixed"}
    return values | {"kernel": Call("sklearn.gaussian_process.kernels:RBF", scale)}


def _if_shrunk(implied: Values, values: dict[str, Any], seed: int) -> Values:
    """The discriminants' default solver cannot shrink."""
    return values if values.get("shrinkage") is None else {**implied, **values}


def _both(name: str, stem: str, **fields: Any) -> Component:
    """A learner whose two classes are named as scikit-learn names them."""
    return Component(name, f"{stem}Classifier", regressor=f"{stem}Regressor", **fields)


_imputer = partial(Component, kind="imputer", defaults={"keep_empty_features": True}, accepts_missing=True)
_outliers = partial(Component, kind="outliers", defaults={"contamination": 0.05})
_transformer = partial(Component, kind="transformer")
_scaler = partial(_transformer, accepts_missing=True)
_projection = partial(_transformer, features="n_components", gives_dense=True)
_selection = partial(
    Component,
    features="k",
    adapt=partial(_with_score_function, _CLASS_SCORES),
    in_regression={"adapt": _with_quantity_score},
)
_sampler = partial(Component, kind="sampler", only="classification")
_target = partial(Component, kind="target", only="regression", accepts_missing=True)
_classifier = partial(Component, only="classification")
_regressor = partial(Component, only="regression")
_trees = partial(_both, accepts_missing=True)
_dense = partial(_classifier, accepts_sparse=False)
# A meta-predictor accepts what both it and its base learner accept.
_meta = partial(_both, accepts_missing=True, default_base="DecisionTree")
_class_meta = partial(_classifier, accepts_missing=True, default_base="DecisionTree")

_PREPROCESSORS = (
    _imputer("SimpleImputer", "sklearn.impute:SimpleImputer"),
    _imputer("KNNImputer", "sklearn.impute:KNNImputer", accepts_sparse=False),
    _outliers(
        "InterquartileRange",
        "pipeemb.evaluate.helpers:InterquartileRange",
        accepts_missing=True,
        accepts_sparse=False,
    ),
    _outliers("IsolationForest", "sklearn.ensemble:IsolationForest", accepts_missing=True),
    _outliers("LocalOutlierFactor", "sklearn.neighbors:LocalOutlierFactor"),
    _scaler(
        "StandardScaler",
        "sklearn.preprocessing:StandardScaler",
        accepts_sparse=lambda values, shape: not values.get("with_mean", True),
    ),
    _scaler("MinMaxScaler", "sklearn.preprocessing:MinMaxScaler", accepts_sparse=False),
    _scaler("MaxAbsScaler", "sklearn.preprocessing:MaxAbsScaler"),
    _scaler(
        "RobustScaler",
        "sklearn.preprocessing:RobustScaler",
        accepts_sparse=lambda values, shape: not values.get("with_centering", True),
    ),
    _scaler(
        "QuantileTransformer",
        "sklearn.preprocessing:QuantileTransformer",
        accepts_sparse=lambda values, shape: not shape.negative,
    ),
    _transformer("Normalizer", "sklearn.preprocessing:Normalizer"),
    _transformer(
        "KBinsDiscretizer",
        "sklearn.preprocessing:KBinsDiscretizer",
        defaults={"encode": "ordinal"},
        accepts_sparse=False,
    ),
    _projection(
        "PCA",
        "sklearn.decomposition:PCA",
        # ARPACK, the solver for sparse input, cannot find all the components.
        accepts_sparse=lambda values, shape: (
            values.get("svd_solver") not in ("full", "randomized")
            and values.get("features", values.get("n_components") or 0) < shape.columns - shape.unseen
        ),
    ),
    _projection("TruncatedSVD", "sklearn.decomposition:TruncatedSVD"),
    _projection("Nystroem", "sklearn.kernel_approximation:Nystroem"),
    _projection(
        "RandomProjection",
        "sklearn.random_projection:SparseRandomProjection",
        defaults={"features": 0.5},
        gives_dense=False,
    ),
    _transformer(
        "FeatureAgglomeration",
        "sklearn.cluster:FeatureAgglomeration",
        features="n_clusters",
        accepts_sparse=False,
    ),
    _selection("SelectKBest", "sklearn.feature_selection:SelectKBest", kind="transformer"),
    # Its children of one name are one branch, whose own steps say what they accept.
    _transformer("Union", "sklearn.pipeline:make_union", accepts_missing=None),
    _sampler("RandomOverSampler", "imblearn.over_sampling:RandomOverSampler", accepts_missing=True),
    _sampler("RandomUnderSampler", "imblearn.under_sampling:RandomUnderSampler", accepts_missing=True),
    _sampler("SMOTE", "imblearn.over_sampling:SMOTE"),
    _sampler("TomekLinks", "imblearn.under_sampling:TomekLinks"),
    _sampler(
        "EditedNearestNeighbours",
        "imblearn.under_sampling:EditedNearestNeighbours",
        needs_numeric_labels=True,
    ),
    _target("ScaledTarget", "sklearn.preprocessing:StandardScaler"),
    _target("RootTarget", "pipeemb.evaluate.helpers:PowerScaler", defaults={"power": 0.5}),
    _target("LogTarget", "pipeemb.evaluate.helpers:PowerScaler"),
    _target(
        "QuantileTarget",
        "sklearn.preprocessing:QuantileTransformer",
        defaults={"n_quantiles": 100, "output_distribution": "normal"},
    ),
)

_BASE_PREDICTORS = (
    _trees("RandomForest", "sklearn.ensemble:RandomForest"),
    _trees("ExtraTrees", "sklearn.ensemble:ExtraTrees"),
    _trees(
        "HistGradientBoosting",
        "sklearn.ensemble:HistGradientBoosting",
        accepts_sparse=False,
        # With sample weights, scikit-learn sorts each column again for each bin, which dwarfs the fit.
        weighted_defaults={"max_bins": 16},
    ),
    _trees("DecisionTree", "sklearn.tree:DecisionTree"),
    _trees("RandomTree", "sklearn.tree:DecisionTree", defaults={"max_features": "sqrt"}),
    _trees("DecisionStump", "sklearn.tree:DecisionTree", defaults={"max_depth": 1}),
    _classifier("LogisticRegression", "sklearn.linear_model:LogisticRegression"),
    _classifier("LinearSVC", "sklearn.svm:LinearSVC"),
    Component("Ridge", "sklearn.linear_model:RidgeClassifier", regressor="sklearn.linear_model:Ridge"),
    _both("SGD", "sklearn.linear_model:SGD"),
    _classifier("Perceptron", "sklearn.linear_model:Perceptron"),
    _dense("GaussianNB", "sklearn.naive_bayes:GaussianNB"),
    _classifier("MultinomialNB", "sklearn.naive_bayes:MultinomialNB", non_negative=True),
    _classifier("BernoulliNB", "sklearn.naive_bayes:BernoulliNB"),
    _classifier("SVC", "sklearn.svm:SVC"),
    _both("MLP", "sklearn.neural_network:MLP", adapt=_with_layers),
    _both(
        "GaussianProcess",
        "sklearn.gaussian_process:GaussianProcess",
        accepts_sparse=False,
        adapt=_with_kernel,
    ),
    _both("KNN", "sklearn.neighbors:KNeighbors"),
    _both("NearestNeighbour", "sklearn.neighbors:KNeighbors", defaults={"n_neighbors": 1}),
    _classifier("NearestCentroid", "sklearn.neighbors:NearestCentroid"),
    _dense(
        "LDA",
        "sklearn.discriminant_analysis:LinearDiscriminantAnalysis",
        adapt=partial(_if_shrunk, {"solver": "lsqr"}),
    ),
    _dense(
        "QDA",
        "sklearn.discriminant_analysis:QuadraticDiscriminantAnalysis",
        # `tol` is an absolute variance, by which columns in small units would count as collinear.
        adapt=partial(_if_shrunk, {"solver": "eigen", "tol": 0.0}),
    ),
    _classifier("MajorityClass", "sklearn.dummy:DummyClassifier", accepts_missing=True),
    _regressor("ElasticNet", "sklearn.linear_model:ElasticNet"),
    _regressor("BayesianRidge", "sklearn.linear_model:BayesianRidge", accepts_sparse=False),
    _regressor("Huber", "sklearn.linear_model:HuberRegressor"),
    _regressor("LinearSVR", "sklearn.svm:LinearSVR"),
    _regressor("SVR", "sklearn.svm:SVR"),
    _regressor("MeanValue", "sklearn.dummy:DummyRegressor", accepts_missing=True),
)

_META_PREDICTORS = (
    _meta(
        "AdaBoost",
        "sklearn.ensemble:AdaBoost",
        accepts_missing=False,
        default_base="DecisionStump",
        gives_weights=True,
        in_regression={"default_base": "DecisionTree", "gives_weights": False},  # it draws rows instead
    ),
    _meta("Bagging", "sklearn.ensemble:Bagging", gives_weights=True),
    _class_meta("BalancedBagging", "imblearn.ensemble:BalancedBaggingClassifier"),
    _meta(
        "RandomSubspace",
        "sklearn.ensemble:Bagging",
        defaults={"bootstrap": False, "max_features": 0.5},
        gives_weights=True,
    ),
    # No estimator of its own: a plan writes it as this selection followed by the base learner.
    _selection(
        "AttributeSelected",
        "sklearn.feature_selection:SelectKBest",
        defaults={"features": 0.5},
        accepts_missing=True,
        default_base="DecisionTree",
    ),
    _class_meta("Calibrated", "sklearn.calibration:CalibratedClassifierCV", default_base="LinearSVC"),
    _class_meta("OneVsOne", "sklearn.multiclass:OneVsOneClassifier", default_base="LogisticRegression"),
    _class_meta("OutputCode", "sklearn.multiclass:OutputCodeClassifier"),
)

BUILT_IN = {part.name: part for part in (*_PREPROCESSORS, *_BASE_PREDICTORS, *_META_PREDICTORS)}


def _seeded(values: dict[str, Any], seed: int) -> Values:
    return {"random_state": seed, **values}


# Their libraries are an extra, and an estimator that a user registers under one of these names goes first.
OPTIONAL = {
    part.name: part
    for part in (
        _trees("LightGBM", "lightgbm:LGBM", defaults={"n_jobs": 1, "verbose": -1}, adapt=_seeded),
        _trees(
            "XGBoost",
            "xgboost:XGB",
            defaults={"n_jobs": 1},
            adapt=_seeded,
            needs_numeric_labels=True,
            in_regression={"needs_numeric_labels": False},
        ),
    )
}
