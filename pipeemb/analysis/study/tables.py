"""The tables of a study's report."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeemb.analysis.study.ranking import (
    FEWEST_DATASETS,
    FEWEST_STRATEGIES,
    RankTest,
    comparable,
    rank_test,
    strategy_ranks,
)
from pipeemb.analysis.welch import TIED, welch_matrix
from pipeemb.wording import listing

LOSSES = {"cv": "cross-validated loss", "test": "loss on unseen data"}
ALL = "all"
_CELL = ["dataset", "strategy"]


@dataclass(frozen=True)
class Findings:
    runs: pd.DataFrame
    ranks: dict[str, pd.DataFrame]  # by each of LOSSES
    tests: dict[tuple[str, str], RankTest]  # by group of datasets and loss, where there are enough to test
    tables: dict[str, pd.DataFrame]


def findings(runs: pd.DataFrame) -> Findings:
    """From `pipeemb.study.read_results`. At least one run must have ended."""
    ranks = {by: strategy_ranks(runs, f"{by}_loss") for by in LOSSES}
    cells = _cells(runs, ranks)
    parts = {ALL: ranks["cv"].index} | {
        str(group): ranks["cv"].index.intersection(members["dataset"].unique())
        for group, members in runs.groupby("group", sort=False)
    }
    tests = {
        (group, by): test
        for group, datasets in parts.items()
        for by in LOSSES
        if (test := rank_test(ranks[by].loc[datasets]))
    }
    tables = {
        "strategies": _strategies(runs, cells, ranks, parts),
        "groups": _groups(runs, cells),
        "datasets": cells.groupby("dataset", sort=False)[["consistency", "failures"]].mean().reset_index(),
        "ranks": cells,
        "failures": runs.loc[runs["problem"].notna(), [*_CELL, "seed", "status", "problem"]],
        "best-pipelines": _best_pipelines(runs),
    }
    return Findings(runs, ranks, tests, tables | (_test_tables(tests) if tests else {}))


def consistency(runs: pd.DataFrame) -> float:
    """The share of pairs of runs whose best pipelines' fold losses tie. A failed run ties with none."""
    if len(runs) < 2:
        return np.nan
    folds = runs.loc[runs["status"] == "ok", "fold_losses"].explode().astype(float)
    tied = welch_matrix(folds.groupby(level=0)).to_numpy() == TIED
    return np.triu(tied, 1).sum() / math.comb(len(runs), 2)


def _cells(runs: pd.DataFrame, ranks: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A row per dataset and strategy. Losses are means over the runs that have one."""
    ended = runs[runs["status"] != "pending"]
    groups = ended.assign(failed=ended["status"] == "failed").groupby(_CELL, sort=False)
    table = groups.agg(runs=("seed", "size"), failures=("failed", "sum"))
    table["consistency"] = groups.apply(consistency, include_groups=False)
    # Until a first seed has ended for all strategies, there is nothing to be like for like with.
    alike = comparable(runs)
    measured = pd.concat([alike, ended[~ended["dataset"].isin(alike["dataset"])]]).groupby(_CELL)
    for by in LOSSES:
        table[f"{by}_loss"] = measured[f"{by}_loss"].mean()
        table[f"{by}_rank"] = ranks[by].stack(future_stack=True).reindex(table.index)
    return table.reset_index()


def _strategies(
    runs: pd.DataFrame, cells: pd.DataFrame, ranks: dict[str, pd.DataFrame], parts: dict[str, pd.Index]
) -> pd.DataFrame:
    """A row per strategy, best first. The top half is what ranks better than the middle."""
    columns = {f"{by}_rank": table.mean() for by, table in ranks.items()}
    for group, datasets in parts.items():
        for by, table in ranks.items():
            name = f"{by}_top_half" + (f"_{group}" if group != ALL else "")
            columns[name] = (table.loc[datasets] < (table.shape[1] + 1) / 2).mean()
    columns["consistency"] = cells.groupby("strategy")["consistency"].mean()
    columns |= {
        status: (runs["status"] == status).groupby(runs["strategy"]).sum() for status in ("ok", "failed")
    }
    table = pd.DataFrame(columns, index=pd.Index(runs["strategy"].unique(), name="strategy"))
    return table.sort_values("cv_rank", kind="stable").reset_index()


def _groups(runs: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Tables 9 and 10: means over the strategies of one type, one knowledge base or one k."""
    facts = runs[["strategy", "type", "base", "k"]].drop_duplicates("strategy")
    facts = facts.assign(base=facts["base"].map({1: "opportunistic", 2: "systematic"}))
    described = cells.merge(facts, on="strategy")
    means = {
        by: described.groupby(by, sort=by != "type")[["cv_rank", "test_rank", "consistency", "failures"]]
        .mean()
        .rename(index=str)
        for by in ("type", "base", "k")
    }
    return pd.concat(means, names=["by", "value"]).reset_index()


def _best_pipelines(runs: pd.DataFrame) -> pd.DataFrame:
    """Table 12: the structure that each run ended on, with a column per seed."""
    shown = runs["structure"].where(runs["status"] == "ok", "(" + runs["status"] + ")")
    table = runs.assign(shown=shown).set_index([*_CELL, "seed"])["shown"].unstack()
    order = pd.MultiIndex.from_frame(runs[_CELL].drop_duplicates())
    return table.reindex(order).add_prefix("seed_").rename_axis(columns=None).reset_index()


def _test_tables(tests: dict[tuple[str, str], RankTest]) -> dict[str, pd.DataFrame]:
    friedman = pd.DataFrame(
        [
            (*key, test.datasets, test.statistic, test.p, test.critical_difference)
            for key, test in tests.items()
        ],
        columns=["group", "loss", "datasets", "statistic", "p", "critical_difference"],
    )
    pairwise = {key: test.pairwise_p.rename_axis(columns=None) for key, test in tests.items()}
    nemenyi = pd.concat(pairwise, names=["group", "loss", "strategy"]).reset_index()
    return {"friedman": friedman, "nemenyi": nemenyi}


def summarise(found: Findings) -> list[str]:
    """How far the study is, and what it can tell from noise."""
    counts = found.runs["status"].value_counts()
    ended = f"{len(found.runs) - counts.get('pending', 0):,} of {len(found.runs):,} runs have ended"
    lines = [f"{ended}, and {counts.get('failed', 0):,} failed."]
    if (ALL, "cv") not in found.tests:
        need = f"{FEWEST_STRATEGIES} strategies that have ended on {FEWEST_DATASETS} datasets"
        return [*lines, f"No difference is called: Friedman's test needs {need}."]
    for by, loss in LOSSES.items():
        test = found.tests[ALL, by]
        pairs = [f"{better} beats {worse}" for better, worse in test.different_pairs]
        verdict = (
            f"{listing(pairs, 12)}; other pairs are within noise" if pairs else "every pair is within noise"
        )
        lines.append(
            f"By {loss} on {test.datasets} datasets, {verdict} "
            f"(Friedman p = {test.p:.2g}, critical difference {test.critical_difference:.2f})."
        )
    return lines
