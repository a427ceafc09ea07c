"""The words that are true of a pipeline, from which the names on a map are made."""

import re
from functools import lru_cache

from pipeemb.pipeline import Node, Pipeline

# Spellings of scikit-learn, auto-sklearn and Oboe, in lower case and without "classifier" or "regressor".
_MEMBERS = {
    "forests": "randomforest extratrees rf",
    "boosting": "histgradientboosting gradientboosting gbt adaboost ab xgboost xgb lightgbm lgbm catboost",
    "single trees": "decisiontree randomtree decisionstump extratree dt",
    "linear": "logisticregression logit linearsvc liblinearsvc lsvm ridge sgd perceptron lda "
    "elasticnet bayesianridge huber linearsvr",
    "naive Bayes": "gaussiannb gnb multinomialnb bernoullinb",
    "SVMs": "svc svm svr libsvmsvc ksvm",
    "scaled": "standardscaler minmaxscaler maxabsscaler robustscaler quantiletransformer standardize minmax",
    "resampled": "randomoversampler randomundersampler smote tomeklinks editednearestneighbours",
}
_FAMILY = {member: family for family, members in _MEMBERS.items() for member in members.split()}
LEARNER_FAMILIES = tuple(family for family in _MEMBERS if family not in ("scaled", "resampled"))
_FEW_FEATURES = 0.3  # as a share of the columns


def facts(pipeline: Pipeline) -> set[str]:
    """Its components, their families, and its values, as in `KNN`, `scaled`, `p=1` and `low alpha`."""
    found = {pipeline.predictor} if pipeline.predictor else set()
    for step in pipeline.steps:
        for node in step.walk():
            found.update(_of_node(node._replace(children=()), node is step or bool(node.children)))
    return found if "scaled" in found else found | {"unscaled"}


def family_of(component: str) -> str | None:
    return _FAMILY.get(re.sub(r"classifier|regressor|[^a-z]", "", component.lower()))


@lru_cache(maxsize=4096)
def _of_node(node: Node, is_component: bool) -> tuple[str, ...]:
    name = node.name.rpartition(":")[2].rpartition("__")[2]
    if node.name == "features" and node.value.startswith("0.") and float(node.value) <= _FEW_FEATURES:
        return ("few features",)
    if node.ranged:
        return (f"{'low' if (node.position or 0) < 0.5 else 'high'} {name}",)
    family = family_of(node.value)
    named = (is_component and not node.qualified) or node.name in ("", "base") or family
    return (node.value if named else f"{name}={node.value}", *([family] if family else []))
