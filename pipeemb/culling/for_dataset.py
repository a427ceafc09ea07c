"""Narrowing for a dataset: what must stay so that its pipelines can run, and what went, in words."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.culling.by_knowledge import DRAWS, Narrowing, Portfolio, is_listable, narrow
from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate.registry import find
from pipeemb.knowledge.table import Knowledge
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.changes import Change
from pipeemb.space.usual import usable
from pipeemb.surrogate import Surrogate, openings
from pipeemb.surrogate.portfolio import familiar, require_profiles
from pipeemb.wording import counted

EVIDENCE = ["parameter", "kept", "dropped", "rank_kept", "rank_dropped", "why"]
_FIRST_PIPELINES, _LEVELS = 5, 51
_PORTFOLIO, _FEWEST_FAMILIAR, _OTHERS = 10, 40, 240
_CLEARLY_WORSE = 0.01

Check = Callable[[Pipeline], bool]


def _validity_check(space: Space, dataset: Dataset | str | None, metric: str) -> Check | None:
    """Whether a pipeline can work on the dataset. None without data, or in a space that we cannot run."""
    if not isinstance(dataset, Dataset):
        return None
    from pipeemb.evaluate import METRICS, Validity, imputes_itself, require_registered

    try:
        require_registered(space, dataset.task)
    except PipeembError:
        return None
    rows = np.arange(len(dataset.y))
    validity = Validity(
        dataset,
        metric=metric if metric in METRICS else None,
        impute=not imputes_itself(space),
        folds=[(rows, rows)],
    )
    return lambda pipeline: validity.why_invalid(pipeline) is None


def narrow_for(
    surrogate: Surrogate, knowledge: Knowledge, dataset: Dataset | str | None
) -> tuple[Narrowing, list[Pipeline]]:
    """The narrowing, and the first pipelines to try in it."""
    space, profiles = surrogate.space, require_profiles(surrogate)
    valid = _validity_check(space, dataset, knowledge.metric)
    # Knowledge holds only pipelines that could run, so it cannot tell whether an imputer is needed.
    imputers = {
        name: domain
        for name, domain in space.parameters.items()
        if isinstance(domain, list) and any(map(_is_imputer, domain))
    }
    is_whole = isinstance(dataset, Dataset) and valid is not None and not _has_gaps(dataset)
    start = {name: [None] for name, domain in imputers.items() if is_whole and None in domain}
    protected = {name: [next(filter(_is_imputer, domain))] for name, domain in imputers.items()}
    regrets = regrets_by_rank(knowledge, profiles.datasets)
    results = int(knowledge.measurements["dataset"].isin(profiles.datasets).sum())
    count = min(_FIRST_PIPELINES, len(regrets))  # more would be near copies
    run = partial(
        narrow, space, profiles, regrets, results, start=start, protected=protected, seed=surrogate.seed
    )
    if is_listable(space):
        narrowing = run(valid=valid)
        return narrowing, openings(surrogate, narrowing.space, count, valid)
    # Draws from a large space seldom meet its best pipelines, so those come first and keep what they need.
    portfolio = _portfolio(surrogate, knowledge, valid, bool(start))
    leaders = portfolio.pipelines if portfolio else openings(surrogate, space.narrow(start), count, valid)
    for name, value in (setting for pipeline in leaders for setting in space.params(pipeline).items()):
        protected.setdefault(name, []).append(value)
    # Checking every draw is slow, and matters only where whole predictors cannot be scored.
    narrowing = run(valid=valid if knowledge.metric == "log_loss" else None, portfolio=portfolio)
    return narrowing, list(map(narrowing.space.adopt, leaders[:count]))


def _portfolio(
    surrogate: Surrogate, knowledge: Knowledge, valid: Check | None, needs_no_imputer: bool
) -> Portfolio | None:
    """The most complementary of the pipelines that were measured on most datasets, if there are many."""
    space = surrogate.space
    candidates = familiar(surrogate, space)
    if needs_no_imputer:
        candidates = [each for each in candidates if not any(_is_imputer(step.value) for step in each.steps)]
    table = knowledge.measurements
    drawn = table.loc[table["origin"] == "random", "pipeline"]
    if len(candidates) < _FEWEST_FAMILIAR or len(drawn) < _OTHERS:
        return None

    @cache
    def working(pipeline: Pipeline) -> list[Pipeline]:
        return [pipeline] if valid is None or valid(pipeline) else usable(space, [pipeline], valid)

    chosen = openings(surrogate, space, _PORTFOLIO, lambda each: bool(working(each)), candidates)
    others = []
    for text in drawn.sample(_OTHERS, random_state=surrogate.seed):
        with suppress(PipeembError):  # the space may be a part of the knowledge's
            others.append(space.parse(text))
    if not chosen or len(others) < _OTHERS / 2:
        return None
    return Portfolio(list(dict.fromkeys(working(each)[0] for each in chosen)), others)


def _has_gaps(dataset: Dataset) -> bool:
    from pipeemb.evaluate.table import prepare

    return any(prepare(part).shape.gaps for part in (dataset, dataset.test) if part)


def regrets_by_rank(knowledge: Knowledge, datasets: list[str]) -> np.ndarray:
    """(datasets, levels): how far from the best loss a pipeline is at evenly spaced ranks.

    A rank matters more on a dataset where pipelines differ more. Losses without a common unit count alike.
    """
    table, regrets = knowledge.measurements, np.zeros((len(datasets), _LEVELS))
    losses, is_random = table[knowledge.metric].to_numpy(), (table["origin"] == "random").to_numpy()
    places = table.groupby("dataset", observed=True).indices
    for own, rows in zip(regrets, map(places.__getitem__, datasets), strict=True):
        rows = rows[np.isfinite(losses[rows])]
        drawn = rows[is_random[rows]] if is_random[rows].any() else rows
        if len(drawn):
            own[:] = np.quantile(losses[drawn], np.linspace(0, 1, _LEVELS)) - losses[drawn].min()
        if knowledge.unit == "raw" and own.any():
            own /= np.median(own[own > 0])
    return regrets


def _is_imputer(value: Any) -> bool:
    component = find(value) if isinstance(value, str) else None
    return component is not None and component.kind == "imputer"


def evidence(whole: Space, narrowing: Narrowing) -> pd.DataFrame:
    """A row for each narrowed parameter, with the predicted mean ranks just before its choices went."""
    rows = []
    for name, kept in narrowing.changes.items():
        ranks = [(drop.rank_kept, drop.rank_dropped) for drop in narrowing.drops if drop.name == name]
        means = np.mean(ranks, axis=0) if ranks else (np.nan, np.nan)
        absent = "None" if "." in name else "no step"
        change = Change("narrow", name, whole.parameters[name], kept, _why(*means), absent)
        rows.append((name, change.in_words(kept), change.dropped, *means, change.evidence))
    return pd.DataFrame(rows, columns=EVIDENCE)


def _why(kept: float, dropped: float) -> str:
    if np.isnan(kept):
        return "The data has no gaps."
    if dropped - kept < _CLEARLY_WORSE:
        return "What went is predicted to be no worse on average, but slower or less often among the best."
    return f"What went is predicted to beat {1 - dropped:.0%} of pipelines, and what stayed {1 - kept:.0%}."


def reason(narrowing: Narrowing) -> str:
    datasets = narrowing.datasets
    source = f"{narrowing.results:,} results on {counted(datasets, 'dataset')}"
    if not narrowing.drops:
        return f"{source} show no choice to be surely worse than the others"
    count = len(narrowing.changes)
    return (
        f"{count} choice{' is' if count == 1 else 's are'} narrowed; by {source}, "
        f"the best of {DRAWS[0]} random draws is predicted to beat {1 - narrowing.after:.0%} of pipelines, "
        f"against {1 - narrowing.before:.0%} before"
    )
