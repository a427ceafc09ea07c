"""What each strategy of a comparison found, and whether any one really did better."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeemb.analysis.traces import by_strategy
from pipeemb.trials import FAILED, Run, Trials

SIGNIFICANCE = 0.05
_FEWEST_SEEDS = 3
_COUNTS = ("pipelines", "failed_pipelines", "invalid_pipelines", "seconds")


def is_comparison(trials: Trials) -> bool:
    """Whether these are our own searches of one dataset on the same folds, by two or more strategies."""
    runs = trials.runs.values()
    same = (
        len({(run.signature, run.metric, run.folds) for run in runs}) == 1 == trials.frame["seed"].nunique()
    )
    return same and all(run.tool == "pipeemb" for run in runs) and len(by_strategy(trials)) > 1


def final_results(trials: Trials) -> pd.DataFrame:
    """A row per run, with its last incumbent. A run that found nothing keeps its row, without a loss."""
    statuses = trials.results.groupby(["run", "status"]).size()
    fitted = trials.results[trials.results["status"] != "invalid"].groupby("run").size()
    runs = pd.DataFrame(
        [
            {
                "run": run.name,
                "strategy": strategy,
                "test_loss": run.test_loss,
                "pipelines": fitted.get(run.name, 0),
                "failed_pipelines": sum(statuses.get((run.name, status), 0) for status in FAILED),
                "invalid_pipelines": statuses.get((run.name, "invalid"), 0),
                "seconds": run.seconds,
            }
            for strategy, members in by_strategy(trials).items()
            for run in members
        ],
        columns=["run", "strategy", "test_loss", *_COUNTS],
    ).astype(dict.fromkeys(["test_loss", *_COUNTS], float))
    return runs.merge(trials.finals[["run", "pipeline_id", "loss"]], how="left", on="run")


def summarise_strategies(trials: Trials) -> pd.DataFrame:
    """A row per strategy. Losses are means over its seeds; the pipeline is that of the best seed's run."""
    rows = []
    for strategy, results in final_results(trials).groupby("strategy", sort=False):
        best = results.sort_values("loss", kind="stable").iloc[0]
        run, found = trials.runs[best["run"]], pd.notna(best["loss"])
        rows.append(
            {
                "strategy": strategy,
                "kept": ", ".join(kept_predictors(run)),
                "best_pipeline": str(trials.pipeline(best["pipeline_id"])) if found else None,
                "cv_loss": results["loss"].mean(),
                "test_loss": results["test_loss"].mean(),
                "cv_loss_sd": round(results["loss"].std(), 12),  # or equal losses would seem to differ
                "test_loss_sd": round(results["test_loss"].std(), 12),
                "metric": run.metric,
                "seeds": len(results),
                "failed_runs": int(results["loss"].isna().sum()),
                **{name: results[name].mean() for name in _COUNTS},
                "pipeline_id": best["pipeline_id"],
                "reason": run.reason,
            }
        )
    return pd.DataFrame(rows)


def kept_predictors(run: Run) -> list[str]:
    return list(run.kept or run.space.predictors)


@dataclass(frozen=True)
class Verdict:
    leader: str | None  # the strategy with the lowest mean loss, if two or more have one
    tested: bool = False  # there were enough seeds to tell a difference from noise
    tied: tuple[str, ...] = ()  # the rivals within noise of the leader

    @property
    def winner(self) -> str | None:
        return self.leader if self.tested and not self.tied else None

    def __str__(self) -> str:
        if self.leader is None:
            return "No winner is called: fewer than two strategies have a result."
        if not self.tested:
            seeds = f"{_FEWEST_SEEDS} or more seeds"
            return f"No winner is called: it takes {seeds} to tell a difference from noise."
        if self.tied:
            rivals = ", ".join(self.tied)
            return f"No winner: {self.leader} has the lowest mean loss, but is within noise of {rivals}."
        return (
            f"{self.leader} wins by cross-validated loss, "
            f"beyond the noise of seeds and folds (p < {SIGNIFICANCE})."
        )


def verdict(trials: Trials) -> str:
    return str(judge(trials))


def judge(trials: Trials) -> Verdict:
    """A winner only if it beats every rival beyond the noise of the seeds, and of the folds.

    Seeds share their folds, so on their own they would take a lucky row for a difference.
    """
    results = final_results(trials).dropna(subset="loss")
    losses = {str(strategy): own for strategy, own in results.groupby("strategy", sort=False)["loss"]}
    if len(losses) < 2:
        return Verdict(None)
    leader = min(losses, key=lambda strategy: losses[strategy].mean())
    if min(map(len, losses.values())) < _FEWEST_SEEDS:
        return Verdict(leader)
    from scipy import stats  # slow to import

    finals = results[["strategy", "run", "pipeline_id"]].merge(trials.frame, on=["run", "pipeline_id"])
    folds = finals.pivot_table(index="fold", columns="strategy", values="loss")
    with warnings.catch_warnings(action="ignore"):  # equal losses give no p-value, which counts as a tie
        tied = [
            rival
            for rival in losses
            if rival != leader
            and not np.max(
                [
                    stats.ttest_ind(losses[leader], losses[rival], equal_var=False).pvalue,
                    _p_over_folds(folds[leader], folds[rival]),
                ]
            )
            < SIGNIFICANCE
        ]
    return Verdict(leader, True, tuple(tied))


def _p_over_folds(ours: pd.Series, theirs: pd.Series) -> float:
    """A paired t-test, with Nadeau and Bengio's correction for folds that share their training rows."""
    from scipy import stats

    count = len(ours)
    if count < 2:
        return np.nan
    t = stats.ttest_rel(ours, theirs).statistic / np.sqrt(1 + count / (count - 1))
    return float(2 * stats.t.sf(abs(t), count - 1))
