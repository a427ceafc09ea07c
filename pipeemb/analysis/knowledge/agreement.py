"""How well rankings of the predictors agree, by Pearson's r as in the paper."""

import warnings
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import stats

from pipeemb.analysis.knowledge.overview import NotApplicable, require_both_kinds
from pipeemb.culling import Culling
from pipeemb.knowledge import Knowledge

LEADERBOARD_ROW = "(leaderboard)"
_FEWEST = 3  # any two points correlate perfectly


def component_agreement(knowledge: Knowledge) -> pd.DataFrame:
    """Each dataset's ranks with multi-component pipelines against its ranks without them (Table 3)."""
    require_both_kinds(knowledge)
    whole = knowledge.ranks
    single = knowledge.single_component().ranks.reindex(whole.index)
    table = pd.DataFrame({"dataset": knowledge.datasets, "correlation": _by_row(whole, single)})
    if table["correlation"].isna().all():
        raise NotApplicable(f"This needs {_FEWEST} predictors that do not all tie on some dataset.")
    return table


def base_agreement(first: Knowledge, second: Knowledge, meta_predictors: Iterable[str] = ()) -> pd.DataFrame:
    """Two bases' ranks and losses on the datasets and predictors that both have, and their leaderboards."""
    datasets = [name for name in first.datasets if name in second.datasets]
    shared = [name for name in first.predictors if name in second.predictors]
    if not datasets or len(shared) < _FEWEST:
        raise NotApplicable(
            f"This needs a dataset and {_FEWEST} predictors that {first.name} and {second.name} name alike."
        )
    columns = _agreement(first.only(shared), second.only(shared), datasets)
    meta = set(meta_predictors)
    if _FEWEST <= len(plain := [name for name in shared if name not in meta]) < len(shared):
        without = _agreement(first.only(plain), second.only(plain), datasets)
        columns |= {f"{name}_without_meta": values for name, values in without.items()}
    return pd.DataFrame({"dataset": [*datasets, LEADERBOARD_ROW], **columns})


def _agreement(first: Knowledge, second: Knowledge, datasets: list[str]) -> dict[str, list[float]]:
    ranks = [base.ranks.reindex(datasets) for base in (first, second)]
    losses = [base.filled.reindex(datasets) for base in (first, second)]
    return {
        "ranks": [*_by_row(*ranks), _pearson(*(table.mean() for table in ranks))],
        "losses": [*_by_row(*losses), np.nan],
    }


def _by_row(first: pd.DataFrame, second: pd.DataFrame) -> list[float]:
    return [_pearson(first.loc[name], second.loc[name]) for name in first.index]


def oracle_agreement(knowledge: Knowledge, chosen: Mapping[str, Mapping[str, Culling]]) -> pd.DataFrame:
    """Each dataset's own ranks against the leaderboard's and the most similar dataset's (Fig. 7, Table 5)."""
    rows = []
    for dataset, by_strategy in chosen.items():
        own, row = knowledge.ranks.loc[dataset], dict[str, object](dataset=dataset)
        if leaderboard := by_strategy.get("leaderboard"):
            row["leaderboard"] = _pearson(own, pd.Series(leaderboard.scores).rank())
        if landmarked := by_strategy.get("landmarked"):
            row["landmarked"] = _pearson(own, knowledge.ranks.loc[landmarked.nearest])
            row["most_similar"] = landmarked.nearest
        rows.append(row)
    if all(len(row) == 1 for row in rows):
        raise NotApplicable(f"This needs results on two datasets, and {knowledge.name} has them on one.")
    return pd.DataFrame(rows, columns=["dataset", "leaderboard", "landmarked", "most_similar"])


def _pearson(first: pd.Series, second: pd.Series) -> float:
    """NaN where one side is constant."""
    if len(first) < _FEWEST:
        return np.nan
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        return float(stats.pearsonr(first, second.reindex(first.index)).statistic)
