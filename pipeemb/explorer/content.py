"""What the page shows of the space and the runs, as JSON. Tables are lists by column, joined by row."""

from contextlib import suppress
from typing import Any

import pandas as pd

from pipeemb.analysis.terrain import RAMP, surrogate_for
from pipeemb.analysis.traces import by_strategy, plotted_range, usual_range
from pipeemb.errors import PipeembError
from pipeemb.explorer.descent import descent
from pipeemb.explorer.layouts import layout
from pipeemb.explorer.packing import by_column
from pipeemb.explorer.parameters import parameters
from pipeemb.explorer.points import Points
from pipeemb.frames import TEXT
from pipeemb.knowledge import Knowledge
from pipeemb.space import Space
from pipeemb.space.trees import TreeSpace
from pipeemb.surrogate import Surrogate
from pipeemb.trials import FAILED, Run, Trials

_LONGEST_ERROR = 500
_MOST_SOURCES = 500
_KEYS = ["run", "pipeline_id"]


def content(
    trials: Trials, points: Points, surrogate: Surrogate | None, knowledge: Knowledge | None
) -> dict[str, Any]:
    space, runs = points.atlases[0].space, list(trials.runs.values())
    predictor_of = {name: number for number, name in enumerate(space.predictors)}
    stages = {run.name: _stages(run) for run in runs}
    reaches = {each.key: each for own in stages.values() for each in own.values()}
    strategies = by_strategy(trials)
    strategy_of = {run.name: number for number, own in enumerate(strategies.values()) for run in own}
    table, rows = trials.tried, trials.tried_rows
    described = _space(space)
    can_run = not (described["qualified"] or isinstance(space, TreeSpace))
    return {
        "space": described,
        "datasets": sorted({run.dataset for run in runs if run.dataset}),
        "parameters": parameters(points, trials),
        "trees": points.trees(),
        "descent": descent(trials, points),
        "predictors": [predictor_of.get(each.predictor or "", -1) for each in points.pipelines],
        "failures": FAILED,
        "layouts": [
            layout(
                points,
                at,
                list(reaches.values()),
                surrogate or (surrogate_for(atlas, trials) if at else None),
            )
            for at, atlas in enumerate(points.atlases)
        ],
        "terrainRamp": RAMP,
        "strategies": list(strategies),
        "runs": [
            {
                "name": run.name,
                "strategy": strategy_of[run.name],
                "reaches": [
                    {"step": step, "reach": list(reaches).index(each.key)}
                    for step, each in stages[run.name].items()
                ],
                "metric": run.metric,
                "sign": -1 if run.maximised else 1,
                "logged": run.logged_path,
                "reason": run.reason or "",
            }
            for run in runs
        ],
        **_observations(trials, table, rows, points.point_of),
        "usualLosses": usual_range(table["estimate"]),
        "plottedLosses": plotted_range(table["estimate"]),
        "ranks": {} if knowledge is None else knowledge.ranks.mean().dropna().to_dict(),
        "sources": _sources(trials, table, points) if runs and can_run else {},
    }


def _space(space: Space) -> dict[str, Any]:
    return {
        "name": space.name,
        "qualified": any(node.qualified for _, node in space.vocabulary),
        "predictors": space.predictors,
        "predictorParameter": space.predictor_parameter,
    }


def _stages(run: Run) -> dict[int, Space]:
    """What the run could reach, by the step from which it could."""
    stages = {0: run.space}
    for step in sorted({drop["step"] for drop in run.dropped}):
        gone = {drop["predictor"] for drop in run.dropped if drop["step"] <= step}
        stages[step] = run.space.restrict([name for name in run.space.predictors if name not in gone])
    return stages


def _observations(
    trials: Trials, table: pd.DataFrame, rows: pd.Series, point_of: dict[str, int]
) -> dict[str, Any]:
    run_of, frame = {name: number for number, name in enumerate(trials.runs)}, trials.frame

    def located(own: pd.DataFrame) -> pd.DataFrame:
        return own.assign(run=own["run"].map(run_of), point=own["pipeline_id"].map(point_of))

    shown = located(table).assign(number=table["trial"].astype(TEXT), complete=table["complete"].astype(int))
    evaluations = frame.assign(
        trial=rows,
        fold=frame["fold"].astype(TEXT),
        seed=frame["seed"].astype(object).astype(TEXT),  # JavaScript would round a long one
        error=frame["error"].str.slice(0, _LONGEST_ERROR),
    )
    says_more = rows.duplicated(keep=False) | frame["error"].notna()
    return {
        "trials": _columns(
            shown, "run point step number status loss estimate complete folds budget rank seconds"
        ),
        "evaluations": _columns(evaluations[says_more], "trial status loss fold seed budget error"),
        "incumbents": _columns(located(trials.incumbents), "run point step loss"),
        "lastSteps": frame.groupby("run")["step"].max().reindex(list(run_of), fill_value=0).tolist(),
    }


def _columns(table: pd.DataFrame, names: str) -> dict[str, list[Any]]:
    return by_column(table[names.split()].round({"seconds": 3, "rank": 4}))


def _sources(trials: Trials, table: pd.DataFrame, points: Points) -> dict[int, str]:
    """By point, for each run's result and the other best pipelines."""
    from pipeemb.evaluate.source import portable_source  # a ConfigSpace has no use for scikit-learn

    leading = pd.concat([trials.finals, table.sort_values("rank")]).drop_duplicates("pipeline_id")
    found = {}
    for run, key in leading[_KEYS].head(_MOST_SOURCES).itertuples(index=False):
        own = trials.runs[run]
        with suppress(PipeembError):  # a component is not registered
            found[points.point_of[key]] = portable_source(
                points.tried[key], own.columns, metric=own.metric_name
            )
    return found
