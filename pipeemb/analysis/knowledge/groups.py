"""Which predictors cannot be told apart, and the chance of keeping one of the best by luck."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import stats

from pipeemb.analysis.knowledge.overview import fold_losses
from pipeemb.analysis.welch import DIFFERENT, TIED, UNTESTABLE, welch_matrix
from pipeemb.data.cells import Numbers
from pipeemb.data.table import read_table
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.knowledge import Knowledge
from pipeemb.knowledge.regret import require_k
from pipeemb.wording import listing

_KEYS = ["dataset", "predictor"]


def welch_matrices(knowledge: Knowledge) -> pd.DataFrame:
    """A row per dataset and predictor, a column per predictor: 1 tied, 0 different, -1 not testable."""
    matrices = {
        dataset: welch_matrix(rows.groupby("predictor")["loss"]).reindex(
            index=knowledge.predictors, columns=knowledge.predictors, fill_value=UNTESTABLE
        )
        for dataset, rows in fold_losses(knowledge).groupby("dataset", sort=False)
    }
    return pd.concat(matrices, names=_KEYS)


def read_welch(path: PathLike, knowledge: Knowledge) -> pd.DataFrame:
    """Published matrices for a table of means, in the layout of `welch_matrices`."""
    table = read_table(path)
    table = table.rename(columns=dict(zip(table.columns, _KEYS, strict=False)))
    if lacking := [name for name in (*_KEYS, *knowledge.predictors) if name not in table]:
        raise PipeembError(
            f"{path}: no column is named {listing(lacking, 3)}. Give the columns dataset and predictor, "
            f"and one for each predictor of {knowledge.name}."
        )
    numbers = Numbers(table, str(path))
    cells = pd.DataFrame({name: numbers.require(table[name]) for name in knowledge.predictors}, table.index)
    if (wrong := ~cells.isin([TIED, DIFFERENT, UNTESTABLE]).all(axis=1) | table.duplicated(_KEYS)).any():
        raise PipeembError(
            f"{path}:{wrong.idxmax()}: each dataset and predictor needs one row of 1, 0 and -1."
        )
    given = cells.set_axis(pd.MultiIndex.from_frame(table[_KEYS]))
    datasets = [name for name in knowledge.datasets if name in set(table["dataset"])]
    wanted = pd.MultiIndex.from_product([datasets, knowledge.predictors], names=_KEYS)
    if not datasets or not wanted.isin(given.index).all():
        raise PipeembError(f"{path}: its rows are not the datasets and predictors of {knowledge.name}.")
    return given.reindex(wanted).astype(int)


def in_order(knowledge: Knowledge, matrices: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """One dataset's matrix, best predictor first."""
    order = knowledge.ranks.loc[dataset].sort_values(kind="stable").index
    return matrices.loc[dataset].loc[order, order]


def tied_groups(matrix: pd.DataFrame) -> list[range]:
    """The paper's squares along the diagonal of an ordered matrix, best first. They may overlap.

    Each starts from the best predictor that is in no group yet, and takes in better and then worse
    neighbours for as long as every pair within it is tied.
    """
    tied = (matrix.to_numpy() == TIED) | np.eye(len(matrix), dtype=bool)
    groups, stop = [], 0
    while stop < len(tied):
        start, stop = stop, stop + 1
        while start > 0 and tied[start - 1, start:stop].all():
            start -= 1
        while stop < len(tied) and tied[stop, start:stop].all():
            stop += 1
        groups.append(range(start, stop))
    return groups


def best_groups(knowledge: Knowledge, matrices: pd.DataFrame) -> pd.DataFrame:
    """Table 4: the best and second-best groups, with the dataset of the smallest best group first."""
    rows = []
    for dataset in matrices.index.unique("dataset"):
        matrix = in_order(knowledge, matrices, dataset)
        ran = matrix.index[~knowledge.failed.loc[dataset, matrix.index]]
        best, second, *_ = [*(ran[group] for group in tied_groups(matrix.loc[ran, ran])), ran[:0], ran[:0]]
        row = {"dataset": dataset}
        for name, members in (("best", best), ("second", second)):
            losses = knowledge.losses.loc[dataset, members]
            row[f"{name}_n"] = len(members)
            row |= {f"{name}_{how}": losses.agg(how) for how in ("mean", "min", "max")}
        names = {"best": ", ".join(best), "second": ", ".join(second)}
        rows.append(row | {"overlap": len(best.intersection(second))} | names)
    return pd.DataFrame(rows).sort_values("best_n", kind="stable", ignore_index=True)


def hit_probabilities(knowledge: Knowledge, groups: pd.DataFrame, ks: Iterable[int]) -> pd.DataFrame:
    """The chance that k random predictors include one of the best group."""
    table, predictors = groups[["dataset", "best_n"]].copy(), len(knowledge.predictors)
    for k in ks:
        require_k(k, predictors)
        table[f"k{k}"] = stats.hypergeom.sf(0, predictors, table["best_n"], k)
    return table
