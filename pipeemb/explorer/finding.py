"""What the page opens on, and the parameters that it plots the score against."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.advice import Advice
from pipeemb.analysis.comparison import judge, kept_predictors, summarise_strategies
from pipeemb.analysis.summary import MOST_SHOWN, Summary
from pipeemb.analysis.traces import by_strategy
from pipeemb.explorer.layouts import plain_list
from pipeemb.explorer.points import Points
from pipeemb.space.dimension import Dimension
from pipeemb.trials import Best, Trials
from pipeemb.trials.importance import Importance, what_matters

_MOST_WORDS = 6
_FORMATS = {
    "_optuna.py": "Optuna",
    "_sklearn.py": "scikit-learn",
    "_widened.json": "ConfigSpace, widened",
    ".json": "ConfigSpace",
}


def comparison_finding(trials: Trials, points: Points) -> dict[str, Any]:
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
    table = summary[["cv_loss", "cv_loss_sd", "test_loss", "test_loss_sd", "reason"]].assign(
        strategy=summary["strategy"].map(order),
        kept=summary["kept"].mask(whole, f"all {len(space.predictors)} predictors"),
        point=summary["pipeline_id"].map(points.point_of).astype("Int64"),
    )
    rows = [
        dict(zip(table, row, strict=True))
        for row in zip(*(plain_list(table[name]) for name in table), strict=True)
    ]
    seeds = summary["seeds"].max()
    spread = f", as the mean and standard deviation of {seeds} seeds" if seeds > 1 else ""
    comparison = {
        "verdict": str(judge(trials)),
        "rows": rows,
        "caption": f"The loss is {summary['metric'][0]}{spread}.",
    }
    matters, scales = (
        what_matters(trials.observations),
        {name: each for name, each in space.dimensions.items() if each.varies},
    )
    names = [name for name in dict.fromkeys([*matters.parameters, *space.roles[::-1][:2]]) if name in scales]
    return {
        "finding": {"best": _point(trials.best, points), "comparison": comparison},
        "scales": _scales((scales[name] for name in names[:MOST_SHOWN]), matters, trials),
    }


def run_finding(account: Summary, advice: Advice, points: Points) -> dict[str, Any]:
    advised = {"lines": advice.lines(), "exports": _by_format(advice.files()) or None}
    return {
        "finding": {
            "best": _point(account.stories[0].best, points),
            "account": account.lines(),
            "advice": advised,
        },
        "scales": _scales((account.scales[name] for name in account.shown), account.matters, account.trials),
    }


def _point(best: Best | None, points: Points) -> int | None:
    return None if best is None else points.point_of[best.pipeline.id]


def _by_format(files: Mapping[str, str]) -> dict[str, str]:
    titles = {name: next(title for end, title in _FORMATS.items() if name.endswith(end)) for name in files}
    return {titles[name]: files[name] for name in sorted(files, key=lambda name: titles[name] != "Optuna")}


def _scales(scales: Iterable[Dimension], matters: Importance, trials: Trials) -> list[dict[str, Any]]:
    alone: pd.Series = matters.effects[matters.effects["other"] == ""].set_index("parameter")["share"]
    return [
        {
            "name": scale.name,
            "share": alone.get(scale.name),
            "range": scale.range
            and {key: getattr(scale.range, key) for key in ("low", "high", "log", "integer")},
            "listed": list(zip(map(str, scale.values), scale.places, strict=True)),
            "ordered": scale.numbers_end is not None,
            "step": scale.gap,
            "limits": scale.limits,
            "ticks": scale.ticks,
        }
        for scale in (_as_tried(each, trials) for each in scales)
    ]


def _as_tried(scale: Dimension, trials: Trials) -> Dimension:
    """A long list of words keeps only those that were tried, as the plot is small."""
    if scale.numbers_end or len(scale.values) <= _MOST_WORDS:
        return scale
    words = trials.table(trials.pipelines)[scale.name].words
    tried = [*scale.numbers, *(scale.words[word] for word in np.unique(words[words >= 0]))]
    return replace(scale, domain=tried) if len(tried) > 1 else scale
