"""What each built-in component produces: the traits after a step, or those that a base learner meets."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pipeemb.evaluate.calls import Call
from pipeemb.evaluate.plan import Step
from pipeemb.evaluate.traits import SURE, Traits

# Cleaning drops rows near class borders, and would have to leave only rows that are positive in all of these.
_CENTRED_THROUGH_CLEANING = 4
_MEAN_IMPUTER = Call("sklearn.impute:SimpleImputer")  # stands in for a slow one

Effect = Callable[[Step, Traits], Traits | None]


def passed_on(step: Step, traits: Traits) -> Traits | None:
    """None where nothing is sure any more, as after a component that a user registered."""
    effect = _EFFECTS.get(step.component.name)
    after = effect(step, traits) if effect else None
    if after is None:
        return None
    part, sample = step.component, after.sample
    keeps_columns = not part.features and after.columns == traits.columns
    if sample is None or not keeps_columns or part.kind in ("sampler", "predictor"):
        sample = None
    elif part.kind != "outliers":
        sample = sample.through(_MEAN_IMPUTER if part.name == "KNNImputer" else step.call)
    return replace(
        after,
        ties=after.ties if part.kind in ("imputer", "outliers") else None,
        has_empty_column=after.has_empty_column and keeps_columns and part.kind != "imputer",
        sample=sample,
    )


def targets(step: Step, traits: Traits, spared: Callable[..., Any]) -> np.ndarray | None:
    """The classes that a sampler changes. By default, all but the one at `spared(class sizes)`."""
    sizes, strategy = traits.most, step.setting("sampling_strategy")
    chosen = {"auto": spared(sizes), "minority": sizes.argmin(), "majority": sizes.argmax()}
    if not traits.exact or not isinstance(strategy, str) or strategy not in chosen:
        return None
    is_chosen = np.arange(len(sizes)) == chosen[strategy]
    return ~is_chosen if strategy == "auto" else is_chosen


def _unchanged(step: Step, traits: Traits) -> Traits:
    return traits


def _imputed(step: Step, traits: Traits) -> Traits | None:
    if step.setting("add_indicator"):
        return None
    return replace(traits, gaps=traits.gaps.none())


def _without_outliers(step: Step, traits: Traits) -> Traits | None:
    share = step.setting("contamination")
    if not isinstance(share, float) or not traits.exact:
        return None
    left = traits.most - (share * traits.most).astype(int)
    return traits.with_classes(left, left)


def _signs(traits: Traits, *, centred: bool) -> Traits:
    return replace(traits, negatives=replace(traits.negatives.none(), centred=centred * traits.columns))


def _standardised(step: Step, traits: Traits) -> Traits:
    return _signs(traits, centred=True) if step.setting("with_mean") else traits


def _robustly_scaled(step: Step, traits: Traits) -> Traits:
    if not step.setting("with_centering"):
        return traits
    # Taking away the median leaves nothing negative in a column that is mostly its own minimum.
    spread = 0 if traits.ties is None else int(np.count_nonzero(traits.ties < traits.fewest.sum() / 4))
    return replace(traits, negatives=replace(traits.negatives.none(), centred=spread))


def _ranked(step: Step, traits: Traits) -> Traits:
    normal = step.setting("output_distribution") == "normal"
    return _signs(traits, centred=normal and not step.shape.sparse)


def _made_positive(step: Step, traits: Traits) -> Traits | None:
    return None if step.setting("encode") in ("onehot", "onehot-dense") else _signs(traits, centred=False)


def _selected(step: Step, traits: Traits) -> Traits:
    count = step.setting("k")
    kept = min(count, traits.columns) if isinstance(count, int) else traits.columns
    return replace(
        traits, columns=kept, negatives=traits.negatives.after_dropping_columns(traits.columns - kept)
    )


def _projected(centred_from: float) -> Effect:
    """A reduction whose output is sure to hold both signs once it has `centred_from` columns."""

    def effect(step: Step, traits: Traits) -> Traits | None:
        count = step.setting(step.component.features or "")
        if not isinstance(count, int):
            return None
        return _signs(replace(traits, columns=count), centred=count >= centred_from)

    return effect


def _approximated(step: Step, traits: Traits) -> Traits | None:
    """The signs of a kernel's features depend on how close the rows lie, so they are tried on a sample."""
    after = _projected(math.inf)(step, traits)
    if after is None or traits.sample is None:
        return after
    # Centred columns make half as many negative cells, a margin for the steps that were not tried.
    centred = traits.sample.through(step.call).negatives_per_row()
    return replace(after, negatives=replace(after.negatives, centred=centred))


def _agglomerated(step: Step, traits: Traits) -> Traits | None:
    after, centred = _projected(1)(step, traits), traits.negatives.centred
    if after is None or centred == traits.columns:
        return after
    unmerged = max(0, centred - 2 * (traits.columns - after.columns))  # a merge involves two at most
    return replace(after, negatives=replace(after.negatives, centred=unmerged))


def _randomly_projected(step: Step, traits: Traits) -> Traits | None:
    # Each new column is a signed sum of about sqrt(columns) old ones. It is centred if it holds a centred
    # one, and otherwise as likely to be negative as positive.
    draws = traits.negatives.centred / math.sqrt(traits.columns)
    never_negative = (1 + math.exp(-math.sqrt(traits.columns))) / 2  # a sum of none is zero
    return _projected(SURE / max(draws, -math.log(never_negative)))(step, traits)


def _oversampled(step: Step, traits: Traits) -> Traits | None:
    changed = targets(step, traits, np.argmax)
    if changed is None:
        return None
    sizes = np.where(changed, traits.most.max(), traits.most)
    return traits.with_classes(sizes, sizes)


def _undersampled(step: Step, traits: Traits) -> Traits | None:
    changed = targets(step, traits, np.argmin)
    if changed is None:
        return None
    sizes = np.where(changed, traits.most.min(), traits.most)
    # Drawn with replacement, the rows of a class may all be copies of one.
    distinct = np.where(changed, 1, sizes) if step.setting("replacement") else sizes
    left = traits.with_classes(distinct, sizes)
    negatives = replace(left.negatives, centred=traits.with_classes(sizes, sizes).negatives.centred)
    return replace(left, fewest=sizes, negatives=negatives)


def _cleaned(step: Step, traits: Traits) -> Traits | None:
    changed = targets(step, traits, np.argmin)
    if changed is None:
        return None
    left = traits.with_classes(np.where(changed, 0, traits.most), traits.most)
    if traits.negatives.centred < _CENTRED_THROUGH_CLEANING:
        return left
    return replace(left, negatives=replace(left.negatives, centred=traits.negatives.centred))


def _in_random_rows(traits: Traits, draws: float | np.ndarray) -> Traits:
    gaps, negatives = traits.gaps.in_random_rows(draws), traits.negatives.in_random_rows(draws)
    return replace(traits, fewest=np.zeros_like(traits.fewest), gaps=gaps, negatives=negatives)


def _bagged(step: Step, traits: Traits) -> Traits | None:
    row_share, column_share = step.setting("max_samples") or 1.0, step.setting("max_features")
    if not isinstance(row_share, float) or not isinstance(column_share, float):
        return None
    learners, columns = step.setting("n_estimators"), max(1, int(column_share * traits.columns))
    if columns < traits.columns:
        gaps, negatives = (
            marks.in_random_columns(columns, traits.columns, learners)
            for marks in (traits.gaps, traits.negatives)
        )
        traits = replace(traits, columns=columns, gaps=gaps, negatives=negatives)
    if row_share == 1 and not step.setting("bootstrap"):
        return traits
    # A bootstrap sample may hold more rows of a class than the data does, but not more rows in all.
    limit = max(1, int(row_share * traits.rows))
    bagged = _in_random_rows(traits, learners * row_share)
    return replace(bagged, most=np.full_like(traits.most, limit), row_limit=limit)


def _bagged_in_balance(step: Step, traits: Traits) -> Traits:
    # Bootstrapping and then undersampling leave about half as many distinct rows as the rarest class has.
    draws = step.setting("n_estimators") * traits.fewest.min() / traits.most / 2
    return replace(_in_random_rows(traits, draws), most=np.full_like(traits.most, traits.rows))


def _in_inner_folds(step: Step, traits: Traits) -> Traits | None:
    folds = step.setting("cv") or 5
    if not isinstance(folds, int):
        return None
    # Each row is in some training fold, so no mark is lost.
    fewest, limit = traits.fewest * (folds - 1) // folds, traits.rows * (folds - 1) // folds
    most = traits.most.copy()
    rarest = most.argmin()
    most[rarest] = most[rarest] * (folds - 1) // folds  # in the fold that tests most of it
    return replace(traits, fewest=fewest, most=most, row_limit=limit)


def _in_pairs(step: Step, traits: Traits) -> Traits:
    """The two smallest classes, with the marks of all: each row is in some pair."""
    pair = np.argsort(np.where(traits.fewest > 0, traits.most, np.iinfo(int).max), kind="stable")[:2]
    if (traits.fewest[pair] == 0).any():
        return replace(
            traits, fewest=np.zeros(2, dtype=int), most=np.full(2, traits.rows), row_limit=traits.rows
        )
    return replace(traits, fewest=traits.fewest[pair], most=traits.most[pair])


def _in_codes(step: Step, traits: Traits) -> Traits | None:
    # A random code that gives every class the same bit fits no learner at all.
    classes = np.count_nonzero(traits.fewest)
    if (classes - 1) * int(classes * step.setting("code_size")) * math.log(2) < SURE:
        return None
    return replace(traits, fewest=np.zeros(2, dtype=int), most=np.full(2, traits.rows), row_limit=traits.rows)


_EFFECTS: dict[str, Effect] = {
    "SimpleImputer": _imputed,
    "KNNImputer": _imputed,
    "InterquartileRange": _without_outliers,
    "IsolationForest": _without_outliers,
    "LocalOutlierFactor": _without_outliers,
    "StandardScaler": _standardised,
    "MinMaxScaler": _made_positive,
    "MaxAbsScaler": _unchanged,
    "RobustScaler": _robustly_scaled,
    "Normalizer": _unchanged,
    "QuantileTransformer": _ranked,
    "KBinsDiscretizer": _made_positive,
    "PCA": _projected(1),
    "TruncatedSVD": _projected(2),  # the second column is orthogonal to the first
    "RandomProjection": _randomly_projected,
    "Nystroem": _approximated,
    "FeatureAgglomeration": _agglomerated,
    "SelectKBest": _selected,
    "RandomOverSampler": _oversampled,
    "SMOTE": _oversampled,
    "RandomUnderSampler": _undersampled,
    "TomekLinks": _cleaned,
    "EditedNearestNeighbours": _cleaned,
    "AdaBoost": _unchanged,
    "Bagging": _bagged,
    "RandomSubspace": _bagged,
    "BalancedBagging": _bagged_in_balance,
    "Calibrated": _in_inner_folds,
    "OneVsOne": _in_pairs,
    "OutputCode": _in_codes,
}
