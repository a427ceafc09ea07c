"""Trials that were pruned, or never given the full budget. They are judged against others at that budget."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeemb.space.table import Table
from pipeemb.trials.results import ROUNDING, ranks_of
from pipeemb.trials.run import Run

FEWEST_LINKS = 5
_FORETOLD = 0.7
_MOST_RUNGS, _FEWEST_ON_A_RUNG = 8, 3


def stopped_early(run: Run, tried: pd.DataFrame, columns: Table) -> pd.Series:
    """Of one run's rows of `Trials.tried`, and their parameters.

    Where a tool compares trials at any budget, one of a few rungs still cuts a trial short. Lengths that are
    each trial's own, by early stopping or by a parameter, do not; nor does any of Optuna's, which says what
    it pruned.
    """
    budgets = tried["budget"].where(tried["loss"].notna())
    rungs = budgets.nunique()
    has_rungs = run.tool != "Optuna" and rungs <= min(_MOST_RUNGS, budgets.count() / _FEWEST_ON_A_RUNG)
    has_rungs = has_rungs and not any(_decides(column.values, budgets) for column in columns.values())
    return (tried["status"] == "pruned") | ((budgets < budgets.max()) & (has_rungs or not run.any_budget))


def _decides(values: Iterable[object], budgets: pd.Series) -> bool:
    """Whether each value has a budget of its own, as with `epochs`."""
    pairs = {(repr(value), budget) for value, budget in zip(values, budgets, strict=True) if budget > 0}
    return len(pairs) == len({value for value, _ in pairs}) == budgets.nunique()


def estimates(run: Run, tried: pd.DataFrame, curves: pd.DataFrame) -> pd.Series:
    """Where one run's `early` trials would have ended, had each kept its gap to those that finished.

    `curves` are the run's rows of `Trials.curves`. No estimate is as good as the best result.
    """
    ends = curves.drop_duplicates("row", keep="last").set_index("row")[["budget", "loss"]]
    early = tried.loc[tried["early"], ["budget", "loss"]]
    early = ends.reindex(early.index).fillna(early).dropna()
    finals = tried["loss"][~tried["early"]].dropna()
    best = finals.min()
    if finals.empty:  # the furthest stand in for them
        finals = early["loss"][(early["budget"] == early["budget"].max()) & np.isfinite(early["loss"])]
    links = curves[curves["row"].isin(finals.index) & np.isfinite(curves["loss"])]
    scale = _scale(links.drop_duplicates("row", keep="last").set_index("row")["loss"], finals)
    losses = (early["loss"] * scale).where(np.isfinite(early["loss"]), np.inf)
    links = links[links["budget"] <= early["budget"].max()]
    gaps = (links["loss"] * scale - links["row"].map(finals)).groupby(links["budget"]).median()
    if len(gaps):
        losses -= np.interp(early["budget"], gaps.index, gaps)
    elif not run.any_budget:  # no pipeline ran at two budgets, so all that compares is each budget's middle
        losses += finals.median() - losses.groupby(early["budget"]).transform("median")
    return losses.clip(lower=best + 100 * ROUNDING * (abs(best) or 1))


def _scale(lasts: pd.Series, finals: pd.Series) -> float:
    """Of the results to the last reports. It is not 1 where trials report another metric than they return."""
    ours, theirs = lasts.to_numpy(), finals[lasts.index].to_numpy()
    if len(ours) < FEWEST_LINKS or not (np.ptp(ours) and np.ptp(theirs)):
        return 1.0
    return float(theirs.std() / ours.std() * (-1 if np.corrcoef(ours, theirs)[0, 1] < -0.8 else 1))


def stages(curves: pd.DataFrame) -> pd.DataFrame:
    """By `row`, one run's losses at budgets where many trials can be compared without any estimate.

    `opening` is the loss at the last budget before trials were first stopped, or at a trial's first if it set
    in later; `opened` is that budget. `midway` is the loss at the last budget that half of them reached.
    """
    ends = curves.groupby("row")["budget"].max()
    first, half = (ends.quantile(share, "lower") for share in (0.05, 0.5))
    before = curves["budget"] <= first
    opening = pd.concat([curves[before].drop_duplicates("row", keep="last"), curves[~before]])
    opening = opening.drop_duplicates("row").set_index("row")
    midway = curves[curves["budget"] == half] if first < half < ends.max() else curves.iloc[:0]
    return pd.DataFrame(
        {
            "opening": opening["loss"],
            "opened": opening["budget"].clip(lower=first),
            "midway": midway.set_index("row")["loss"],
        }
    )


class Foresight(NamedTuple):
    """How well the results at the `budget` where most trials were stopped foretold those at the end."""

    budget: float
    links: int  # the trials that have both
    correlation: float  # of their ranks; missing with too few

    @property
    def foretold(self) -> bool:
        return self.correlation >= _FORETOLD


def foresight(tried: pd.DataFrame, curves: pd.DataFrame, task: pd.Series) -> Foresight | None:
    """None if no stopped trial has a result. `task` numbers the rows of `tried`."""
    ends = curves.drop_duplicates("row", keep="last")
    stops = ends["budget"][ends["row"].isin(tried.index[tried["early"]])]
    if stops.empty:
        return None
    finals = tried["loss"][~tried["early"]].dropna()
    links = curves[curves["row"].isin(finals.index)]
    counts = links["budget"].value_counts()
    usual = stops.value_counts().index
    budget = next((budget for budget in usual if counts.get(budget, 0) >= FEWEST_LINKS), usual[0])
    early = links[links["budget"] == budget].set_index("row")["loss"]
    if len(early) < FEWEST_LINKS:
        return Foresight(budget, len(early), np.nan)
    early *= np.sign(_scale(ends.set_index("row")["loss"][early.index], finals))
    ours, theirs = (each.groupby(task).transform(ranks_of) for each in (early, finals[early.index]))
    together = np.corrcoef(ours, theirs)[0, 1] if np.ptp(ours) and np.ptp(theirs) else 0
    return Foresight(budget, len(early), float(together))
