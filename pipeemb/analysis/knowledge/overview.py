"""What a knowledge base holds: how much, at what cost, in what order, and how hard each dataset is."""

import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.knowledge import Knowledge, challenge


class NotApplicable(PipeembError):
    """The knowledge lacks what an analysis needs."""


def fold_losses(knowledge: Knowledge) -> pd.DataFrame:
    """The evaluations that are of one fold each, in the cells that have a result."""
    rows = knowledge.evaluations.dropna(subset="loss")
    failed = knowledge.failed.stack(future_stack=True).reindex(
        pd.MultiIndex.from_frame(rows[["dataset", "predictor"]])
    )
    folds = rows[(rows["fold"] != "") & ~failed.to_numpy(bool)]
    if folds.empty:
        raise NotApplicable(f"This needs a loss for each fold, and {knowledge.name} has means only.")
    return folds


def counts(knowledge: Knowledge) -> pd.DataFrame:
    """Single-fold evaluations that gave a loss, with the most evaluated dataset and predictor first."""
    fold_losses(knowledge)
    return _by_margins(knowledge.counts, ascending=False)


def times(knowledge: Knowledge) -> pd.DataFrame:
    """Mean seconds an evaluation, with the quickest dataset and predictor first. A failure has no time."""
    seconds = knowledge.seconds.mask(knowledge.failed)
    if seconds.isna().all(axis=None):
        raise NotApplicable(f"This needs a column of seconds, and {knowledge.name} has none.")
    return _by_margins(seconds, ascending=True)


def ranks(knowledge: Knowledge) -> pd.DataFrame:
    """Each dataset's ranking, with the predictors in the leaderboard's order."""
    return knowledge.ranks[knowledge.ranks.mean().sort_values(kind="stable").index]


def _by_margins(table: pd.DataFrame, ascending: bool) -> pd.DataFrame:
    rows, columns = (table.mean(axis=axis).sort_values(ascending=ascending, kind="stable") for axis in (1, 0))
    return table.loc[rows.index, columns.index]


def require_both_kinds(knowledge: Knowledge) -> None:
    if not {"single", "multi"} <= set(knowledge.rows.dropna(subset="loss")["pipelines"]):
        raise NotApplicable(
            f"This needs pipelines of one component and of several, as searches leave them, and "
            f"{knowledge.name} does not have both."
        )


def components(knowledge: Knowledge) -> pd.DataFrame:
    """The single-fold losses of each dataset and predictor, in pipelines of one component and of several."""
    folds = fold_losses(knowledge)
    require_both_kinds(knowledge)
    groups = folds.groupby(["dataset", "predictor", "pipelines"])["loss"]
    return groups.agg(evaluations="count", mean="mean", min="min", max="max").reset_index()


def challenges(knowledge: Knowledge) -> pd.DataFrame:
    """The spread of the mean losses, failures aside, and its skewness (Eq. 7). Hardest first."""
    losses = knowledge.losses.mask(knowledge.failed)
    table = pd.DataFrame(
        {
            "skewness": challenge(knowledge).where(losses.notna().any(axis=1)),
            **{name: getattr(losses, name)(axis=1) for name in ("min", "median", "mean", "max")},
            "failed": knowledge.failed.sum(axis=1),
        }
    )
    return table.sort_values("skewness", ascending=False, kind="stable").reset_index()
