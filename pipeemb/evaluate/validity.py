"""Telling that a pipeline cannot work without running it, after AVATAR in the culling paper.

A rule rejects only what is sure, or all but sure, to fail. What hangs on fitted values is let through.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError, require
from pipeemb.evaluate.calls import build
from pipeemb.evaluate.effects import passed_on, targets
from pipeemb.evaluate.folds import Fold, make_folds, why_unscorable
from pipeemb.evaluate.metrics import metric_for, metric_named
from pipeemb.evaluate.plan import Step, plan
from pipeemb.evaluate.table import prepare
from pipeemb.evaluate.traits import Traits
from pipeemb.pipeline import Pipeline

_NEED_SCORES = ("Calibrated", "OneVsOne", "OutputCode")


class Validity:
    """Judges pipelines for cross-validation on `folds` of `data`; by default on `make_folds(data)`."""

    def __init__(
        self,
        data: Dataset,
        *,
        metric: str | None = None,
        impute: bool = True,
        folds: list[Fold] | None = None,
    ) -> None:
        table = prepare(data)
        self._shape = table.shape
        metric = metric_for(data.task, metric)
        self._metric = metric_named(metric)
        self._impute = impute
        folds = make_folds(data) if folds is None else folds
        self._unscorable = why_unscorable(table.y, folds, metric)
        self._folds = Traits.of_folds(table, folds)

    def why_invalid(self, pipeline: Pipeline) -> str | None:
        """Why the pipeline will fail on at least one fold, or None if it may run."""
        require(pipeline, Pipeline, "The pipeline", "Pipeline.parse makes one from text.")
        if self._unscorable:
            return self._unscorable
        try:
            steps = plan(pipeline, self._shape, impute=self._impute, seed=0)
        except PipeembError as error:
            return str(error)
        if (needs := self._metric.needs) in ("probabilities", "scores") and _lacks(steps[-1], needs):
            return f"{steps[-1].component.name} gives no {needs}, which {self._metric.label} needs."
        parts = [part for step in steps for part in step.walk()]
        for part in parts:
            if part.component.name in _NEED_SCORES and part.base and _lacks(part.base, "scores"):
                return f"{part.base.component.name} gives no scores, which {part.component.name} needs."
        # Trying a step on the sample takes time, and tells only of signs.
        first = (
            self._folds[0] if any(map(_refuses_negatives, parts)) else replace(self._folds[0], sample=None)
        )
        return next(filter(None, (_first_refusal(parts, each) for each in (first, *self._folds[1:]))), None)


def _lacks(step: Step, needs: str) -> bool:
    # A user's estimator is not made here: that would run their code outside a worker.
    is_built_in = all(isinstance(part.component.factory, str) for part in step.walk())
    if not is_built_in:
        return False
    estimator = build(step.call)
    return not (
        hasattr(estimator, "predict_proba") or (needs == "scores" and hasattr(estimator, "decision_function"))
    )


def _first_refusal(parts: list[Step], traits: Traits | None) -> str | None:
    for part in parts:
        if traits is None:
            break
        rules = (_gaps, _negatives, _classes, *_OWN_RULES.get(part.component.name, ()))
        for rule in rules:
            if reason := rule(part, traits):
                return f"{part.component.name} {reason}."
        traits = passed_on(part, traits)
    return None


def _gaps(step: Step, traits: Traits) -> str | None:
    return "cannot take missing values" if step.component.accepts_missing is False and traits.gaps else None


def _refuses_negatives(step: Step) -> bool:
    return step.component.non_negative or step.values.get("score_func") == "chi2"


def _negatives(step: Step, traits: Traits) -> str | None:
    return "cannot take negative values" if _refuses_negatives(step) and traits.negatives else None


def _a_value_in_each_column(step: Step, traits: Traits) -> str | None:
    return "cannot take a column that is empty in all training rows" if traits.has_empty_column else None


def _classes(step: Step, traits: Traits) -> str | None:
    is_liblinear = step.component.name == "LogisticRegression" and step.setting("solver") == "liblinear"
    classes = np.count_nonzero(traits.fewest)
    refuses = step.component.binary_only or is_liblinear
    return f"takes two classes, and would get {classes}" if refuses and classes > 2 else None


def _short_of(what: str, needed: object, available: float) -> str | None:
    is_short = isinstance(needed, int) and needed > available
    return f"needs {needed:,} {what}, and would get at most {available:,.0f}" if is_short else None


def _enough_columns(step: Step, traits: Traits) -> str | None:
    return _short_of("columns", step.setting(step.component.features or ""), traits.columns)


def _two_columns(step: Step, traits: Traits) -> str | None:
    return _short_of("columns", 2, traits.columns)


def _a_row_per_component(step: Step, traits: Traits) -> str | None:
    return _short_of("rows", step.setting("n_components"), traits.rows)


def _enough_neighbours(step: Step, traits: Traits) -> str | None:
    return _short_of("rows", step.setting("n_neighbors"), traits.rows)


def _more_rows_than_classes(step: Step, traits: Traits) -> str | None:
    return _short_of("rows", int(np.count_nonzero(traits.fewest)) + 1, traits.rows)


def _two_rows_per_class(step: Step, traits: Traits) -> str | None:
    return _short_of("rows of each class", 2, traits.smallest_class)


def _a_row_per_inner_fold(step: Step, traits: Traits) -> str | None:
    return _short_of("rows of each class", step.setting("cv") or 5, traits.smallest_class)


def _neighbours_within_class(step: Step, traits: Traits) -> str | None:
    changed, neighbours = targets(step, traits, np.argmax), step.setting("k_neighbors")
    if changed is None or not isinstance(neighbours, int):
        return None
    grown = traits.most[changed & (traits.most < traits.most.max())]
    return _short_of("rows of each class", neighbours + 1, grown.min()) if len(grown) else None


def _a_pair_in_some_class(step: Step, traits: Traits) -> str | None:
    uses_neighbours = step.values.get("score_func") == "mutual_info_classif" and not step.shape.sparse
    return _short_of("rows of one class", 2, traits.most.max()) if uses_neighbours else None


_OWN_RULES: dict[str, tuple[Callable[[Step, Traits], str | None], ...]] = {
    "PCA": (_enough_columns, _a_row_per_component),
    "TruncatedSVD": (_two_columns, _enough_columns),
    "FeatureAgglomeration": (_two_columns, _enough_columns),
    "SelectKBest": (_a_pair_in_some_class,),
    "SMOTE": (_neighbours_within_class,),
    "KNN": (_enough_neighbours,),
    "HistGradientBoosting": (_a_value_in_each_column,),
    "LDA": (_more_rows_than_classes,),
    "QDA": (_two_rows_per_class,),
    "Calibrated": (_a_row_per_inner_fold,),
}
