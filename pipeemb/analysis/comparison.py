"""What each strategy of a comparison found, and whether any one really did better."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats

from pipeemb.analysis.traces import by_strategy
from pipeemb.trials import Run, Trials

SIGNIFICANCE = 0.05
_FEWEST_SEEDS = 3


def final_results(trials: Trials) -> pd.DataFrame:
    """A row per run, with its last incumbent. A run that found nothing keeps its row, without a loss."""
    runs = pd.DataFrame(
        [
            (run.name, strategy, run.info.get("test_loss"), run.info.get("trials"), run.info.get("seconds"))
            for strategy, members in by_strategy(trials).items()
            for run in members
        ],
        columns=["run", "strategy", "test_loss", "pipelines", "seconds"],
    ).astype({"test_loss": float, "pipelines": float, "seconds": float})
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
                "cv_loss_sd": results["loss"].std(),
                "test_loss_sd": results["test_loss"].std(),
                "metric": run.metric,
                "seeds": len(results),
                "failed_runs": int(results["loss"].isna().sum()),
                "pipelines": results["pipelines"].mean(),
                "seconds": results["seconds"].mean(),
                "pipeline_id": best["pipeline_id"],
                "reason": run.info.get("reason"),
            }
        )
    return pd.DataFrame(rows)


def kept_predictors(run: Run) -> list[str]:
    return list(run.info.get("kept") or run.space.predictors)


def verdict(trials: Trials) -> str:
    """A winner only if it beats every rival beyond the noise of the seeds, and of the folds.

    Seeds share their folds, so on their own they would take a lucky row for a difference.
    """
    results = final_results(trials).dropna(subset="loss")
    losses = dict(list(results.groupby("strategy", sort=False)["loss"]))
    if len(losses) < 2:
        return "No winner is called: fewer than two strategies have a result."
    if min(map(len, losses.values())) < _FEWEST_SEEDS:
        return f"No winner is called: it takes {_FEWEST_SEEDS} or more seeds to tell a difference from noise."
    leader = min(losses, key=lambda strategy: losses[strategy].mean())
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
                    stats.ttest_rel(folds[leader], folds[rival]).pvalue,
                ]
            )
            < SIGNIFICANCE
        ]
    if tied:
        return f"No winner: {leader} has the lowest mean loss, but is within noise of {', '.join(tied)}."
    return f"{leader} wins by cross-validated loss, beyond the noise of seeds and folds (p < {SIGNIFICANCE})."
