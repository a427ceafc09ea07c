"""What the page opens on, and the parameters that it plots the score against."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from pipeemb.analysis.advice import Advice
from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.comparison import judge, kept_predictors, summarise_strategies
from pipeemb.analysis.summary import MOST_SHOWN, Summary
from pipeemb.analysis.traces import by_strategy
from pipeemb.explorer.packing import by_row
from pipeemb.space.trees import TreeSpace
from pipeemb.trials import Best, Trials
from pipeemb.trials.importance import Importance, what_matters

_FORMATS = {
    "_optuna.py": "Optuna",
    "_sklearn.py": "scikit-learn",
    "_first.json": "First trials",
    "_widened.json": "ConfigSpace, widened",
    ".json": "ConfigSpace",
    ".bnf": "Grammar",
}


def comparison_finding(trials: Trials, point_of: Mapping[str, int]) -> dict[str, Any]:
    """The rows are those of summary.csv."""
    summary, space = summarise_strategies(trials), trials.space
    order = {name: number for number, name in enumerate(by_strategy(trials))}
    whole = summary["kept"].isin(
        [
            ", ".join(kept)
            for kept in map(kept_predictors, trials.runs.values())
            if len(kept) == len(space.predictors)
        ]
    )
    count = len(space.predictors)
    table = summary[["cv_loss", "cv_loss_sd", "test_loss", "test_loss_sd", "reason"]].assign(
        strategy=summary["strategy"].map(order),
        kept=summary["kept"].mask(whole, f"all {count} predictors" if count > 1 else "the one predictor"),
        point=summary["pipeline_id"].map(point_of).astype("Int64"),
    )
    seeds = summary["seeds"].max()
    spread = f", as the mean and standard deviation of {seeds} seeds" if seeds > 1 else ""
    comparison = {
        "verdict": str(judge(trials)),
        "rows": by_row(table),
        "caption": f"The loss is {summary['metric'][0]}{spread}.",
    }
    matters, scales = (
        what_matters(trials.observations),
        {name: each for name, each in space.dimensions.items() if each.varies},
    )
    names = [name for name in dict.fromkeys([*matters.parameters, *space.roles[::-1][:2]]) if name in scales]
    return {
        "finding": {"best": _point(trials.best, point_of), "comparison": comparison},
        "plotted": _plotted(names[:MOST_SHOWN], matters),
    }


def benchmark_finding(benchmark: Benchmark, advice: Advice, point_of: Mapping[str, int]) -> dict[str, Any]:
    """Of several tasks, no pipeline is the best."""
    trials, shares = benchmark.trials, benchmark.importance.head(MOST_SHOWN)
    best = _point(trials.best, point_of) if len(trials.tasks) == 1 else None
    return {
        "finding": {
            "best": best,
            "account": benchmark.lines(),
            "headlines": 1 + len(benchmark.caveats) + len(benchmark.verdict.lines()),
            "advice": _advised(advice),
        },
        "plotted": [{"name": name, "share": share} for name, share in shares.items()],
    }


def _advised(advice: Advice) -> dict[str, Any]:
    files = {} if isinstance(advice.space, TreeSpace) else advice.files()  # trees have no form to paste
    return {"lines": advice.lines(), "exports": _by_format(files) or None}


def run_finding(account: Summary, advice: Advice, point_of: Mapping[str, int]) -> dict[str, Any]:
    return {
        "finding": {
            "best": _point(account.stories[0].best, point_of),
            "account": account.lines(),
            "headlines": len(account.headlines),
            "advice": _advised(advice),
        },
        "plotted": _plotted(account.shown, account.matters),
    }


def _point(best: Best | None, point_of: Mapping[str, int]) -> int | None:
    return None if best is None else point_of[best.pipeline.id]


def _by_format(files: Mapping[str, str]) -> dict[str, str]:
    titles = {name: next(title for end, title in _FORMATS.items() if name.endswith(end)) for name in files}
    return {titles[name]: files[name] for name in sorted(files, key=lambda name: titles[name] != "Optuna")}


def _plotted(names: Iterable[str], matters: Importance) -> list[dict[str, Any]]:
    alone: pd.Series = matters.effects[matters.effects["other"] == ""].set_index("parameter")["share"]
    return [{"name": name, "share": alone.get(name)} for name in names]
