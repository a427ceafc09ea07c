"""Strategies' ranks on each dataset, and whether they differ by more than chance."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import scipy

from pipeemb.analysis.comparison import SIGNIFICANCE

FEWEST_STRATEGIES, FEWEST_DATASETS = 3, 2


def comparable(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of those datasets and seeds on which every strategy has ended."""
    waiting = (runs["status"] == "pending").groupby([runs["dataset"], runs["seed"]]).transform("any")
    return runs[~waiting]


def strategy_ranks(runs: pd.DataFrame, loss: str = "cv_loss") -> pd.DataFrame:
    """A row per dataset, a column per strategy, by the rule of `rank_cells`."""
    cells = comparable(runs).groupby(["dataset", "strategy"], sort=False)[loss]
    keys = pd.DataFrame({"failed": cells.size() - cells.count(), "mean": cells.mean().fillna(0)})
    ranks = pd.Series(np.nan, keys.index)
    for rows in keys.groupby("dataset").indices.values():
        ranks.iloc[rows] = rank_cells(*keys.iloc[rows].to_numpy(float).T)
    return ranks.unstack().reindex(index=ranks.index.unique("dataset"), columns=runs["strategy"].unique())


def rank_cells(failed: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Ranks along the first axis. Fewer runs without a result rank first, and then the lower mean loss.

    So a strategy gains nothing from failing on the seeds on which it would have done badly.
    """
    digits, power = np.frexp(means)  # the same losses, summed in another order, must still tie
    places = scipy.stats.rankdata(np.ldexp(digits.round(12), power), axis=0)
    if not failed.any():
        return np.asarray(places)
    return np.asarray(
        scipy.stats.rankdata(scipy.stats.rankdata(failed, "min", axis=0) * len(means) + places, axis=0)
    )


@dataclass(frozen=True)
class RankTest:
    """Friedman's test of all the strategies, and Nemenyi's of each pair."""

    mean_ranks: pd.Series  # best first
    datasets: int
    statistic: float
    p: float
    critical_difference: float
    pairwise_p: pd.DataFrame

    @property
    def different_pairs(self) -> list[tuple[str, str]]:
        """The better strategy and the worse. None counts unless Friedman's test finds a difference."""
        pairs = combinations(self.mean_ranks.index, 2) if self.p < SIGNIFICANCE else ()
        return [pair for pair in pairs if self.pairwise_p.loc[pair] < SIGNIFICANCE]


def rank_test(ranks: pd.DataFrame) -> RankTest | None:
    """None with too few strategies or datasets to test."""
    datasets, strategies = ranks.shape
    if strategies < FEWEST_STRATEGIES or datasets < FEWEST_DATASETS:
        return None
    from scikit_posthocs import posthoc_nemenyi_friedman  # slow to import: it brings seaborn

    all_tied = (ranks.nunique(axis=1) == 1).all()
    statistic, p = (0.0, 1.0) if all_tied else scipy.stats.friedmanchisquare(*ranks.to_numpy().T)
    q = scipy.stats.studentized_range.isf(SIGNIFICANCE, strategies, np.inf) / math.sqrt(2)
    return RankTest(
        ranks.mean().sort_values(kind="stable"),
        datasets,
        float(statistic),
        float(p),
        float(q * math.sqrt(strategies * (strategies + 1) / (6 * datasets))),
        posthoc_nemenyi_friedman(ranks),
    )
