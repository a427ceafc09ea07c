"""What each strategy of a comparison found, and whether any one really did better."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeemb.analysis.traces import by_strategy
from pipeemb.culling.strategies import retitled
from pipeemb.trials import FAILED, Run, Trials
from pipeemb.wording import in_prose

SIGNIFICANCE = 0.05
_FEWEST_SEEDS = 3
_COUNTS = ("pipelines", "failed_pipelines", "invalid_pipelines", "seconds")


def is_comparison(trials: Trials) -> bool:
    """Whether these are our own searches of one dataset on the same folds, by two or more strategies."""
    runs = trials.runs.values()
    same = len(trials.tasks) == len({run.folds for run in runs}) == trials.frame["seed"].nunique() == 1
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
    finding: str = "fewer than two strategies have a result"

    @property
    def winner(self) -> str | None:
        return self.leader if self.tested and not self.tied else None

    def __str__(self) -> str:
        return (
            f"{self.finding} (p < {SIGNIFICANCE})."
            if self.winner
            else f"No winner is called: {self.finding}."
        )


def judge(trials: Trials) -> Verdict:
    """A winner only if it beats every rival beyond the noise of the seeds, and of the folds.

    Seeds share their folds, so on their own they would take a lucky row for a difference.
    """
    results = final_results(trials).dropna(subset="loss")
    losses = {str(strategy): own for strategy, own in results.groupby("strategy", sort=False)["loss"]}
    if len(losses) < 2:
        return Verdict(None)
    means = results.groupby("strategy", sort=False)[["loss", "test_loss"]].mean().round(12)
    leader, seeds = str(means["loss"].idxmin()), min(map(len, losses.values()))
    if seeds < _FEWEST_SEEDS:
        return Verdict(leader, finding=_finding(means, None, seeds))
    from scipy import stats  # slow to import

    finals = results[["strategy", "run", "pipeline_id"]].merge(trials.frame, on=["run", "pipeline_id"])
    finals = finals[~(finals["budget"] < finals["budget"].max())]  # the samples are no folds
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
    return Verdict(leader, True, tuple(tied), _finding(means, tied, seeds))


def _finding(means: pd.DataFrame, tied: list[str] | None, seeds: int) -> str:
    """Who leads, and whether beyond noise. `tied` is None if that could not be tested."""
    if means["loss"].nunique() == 1:
        return "the strategies tie in cross-validation"
    level = list(means.index[means["loss"] == means["loss"].min()])
    leader, on_top = level[0], ~(means["test_loss"][level] > means["test_loss"].min())
    lead = f"{_named(level)} leads" if len(level) == 1 else f"{_named(level, 'strategies')} lead"
    how = " in cross-validation" if on_top.any() else " in cross-validation but not on the test rows"
    if tied is None:
        few = "one seed" if seeds == 1 else f"{seeds} seeds"
        return f"{lead}{'' if on_top.all() else how}; {few} cannot rule out noise"
    if not (beaten := [name for name in means.index if name not in (leader, *tied)]):
        return f"{lead}{how}; the differences are within noise"
    wins = f"beats {_named(beaten)}" if tied else "wins"
    clauses = [f"{_named([leader])} {wins} in cross-validation, beyond noise"]
    if tied:
        clauses.append(f"it ties with {_named(tied)}")
    if not on_top[leader]:
        clauses.append("it does not lead on the test rows")
    return "; ".join(clauses)


def _named(names: list[str], many: str = "others") -> str:
    return f"{len(names)} {many}" if len(names) > 3 else retitled(in_prose(names))


def _p_over_folds(ours: pd.Series, theirs: pd.Series) -> float:
    """A paired t-test, with Nadeau and Bengio's correction for folds that share their training rows."""
    from scipy import stats

    count = len(ours)
    if count < 2:
        return np.nan
    t = stats.ttest_rel(ours, theirs).statistic / np.sqrt(1 + count / (count - 1))
    return float(2 * stats.t.sf(abs(t), count - 1))
