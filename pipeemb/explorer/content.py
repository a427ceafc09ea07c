"""What the page shows of the space and the runs, as JSON. Tables are lists by column, joined by row."""

import math
from contextlib import suppress
from typing import Any

import pandas as pd

from pipeemb.analysis.benchmark import Benchmark, roster
from pipeemb.analysis.membership import never_set
from pipeemb.analysis.regions import space_title
from pipeemb.analysis.terrain import RAMP, surrogate_for
from pipeemb.analysis.traces import by_evaluations, by_strategy, plotted_range, usual_range
from pipeemb.culling.strategies import titled
from pipeemb.errors import PipeembError
from pipeemb.explorer.descent import descent
from pipeemb.explorer.layouts import layout
from pipeemb.explorer.packing import by_column, plain_list
from pipeemb.explorer.parameters import parameters
from pipeemb.explorer.points import Points
from pipeemb.explorer.progress import learning, progress
from pipeemb.explorer.reaches import Reaches
from pipeemb.frames import TEXT
from pipeemb.knowledge import Knowledge
from pipeemb.space import Space
from pipeemb.space.trees import TreeSpace
from pipeemb.surrogate import Surrogate
from pipeemb.trials import FAILED, Run, Trials
from pipeemb.trials.results import ranks_in_runs
from pipeemb.wording import in_prose

_LONGEST_ERROR = 500
_MOST_SOURCES = 500
_OF_A_TRIAL = "run point step number status loss estimate complete folds budget rank seconds front"
_KEYS = ["run", "pipeline_id"]


def content(
    trials: Trials,
    points: Points,
    surrogate: Surrogate | None,
    knowledge: Knowledge | None,
    benchmark: Benchmark | None,
) -> dict[str, Any]:
    space, runs, reaches = points.atlases[0].space, list(trials.runs.values()), Reaches(trials)
    predictor_of = {name: number for number, name in enumerate(space.predictors)}
    listed, strategy_of = roster(trials), _strategies(trials, benchmark)
    ranked = benchmark.verdict.mean_ranks.index if benchmark else ()  # which gives them the sheet's colours
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*ranked, *strategy_of.values()]))}
    table = trials.tried.assign(task=trials.tried["run"].map(trials.task_of))
    table["rank"] = ranks_in_runs(table.assign(run=table["task"]), "estimate")
    described = _space(space)
    can_run = not (described["qualified"] or isinstance(space, TreeSpace))
    fitted_here = table[table["run"].isin([run.name for run in runs if run.tool == "pipeemb"])]
    seeds, unset = trials.frame.groupby("run")["seed"].first().dropna(), never_set(trials)
    return {
        "space": described,
        "datasets": sorted({run.dataset for run in runs if run.dataset}),
        "parameters": parameters(points, trials),
        "trees": points.trees(),
        "descent": descent(trials, points),
        "predictors": [predictor_of.get(each.predictor or "", -1) for each in points.pipelines],
        "failures": FAILED,
        "layouts": [
            layout(points, at, reaches, surrogate or (surrogate_for(atlas, trials) if at else None))
            for at, atlas in enumerate(points.atlases)
        ],
        "reaches": reaches.described(points),
        "terrainRamp": RAMP,
        "strategies": list(map(titled, numbers)),
        "tasks": [listed["task"][names[0]] for names in trials.tasks],
        "standings": benchmark and plain_list(benchmark.verdict.mean_ranks.reindex(list(numbers))),
        "runs": [
            {
                **_run(run),
                "strategy": numbers[strategy_of[run.name]],
                "aliases": [name for name in (strategy_of[run.name], run.strategy, run.optimiser) if name],
                "task": trials.task_of[run.name],
                "seed": listed["seed"][run.name],
                "fitSeed": str(seeds.get(run.name, 0)) if run.tool == "pipeemb" else None,
                "ordered": run.name not in trials.unordered,
                "neverSet": in_prose(unset.get(run.name, ())),
                "reaches": reaches.of_run(run.name),
            }
            for run in runs
        ],
        **_observations(trials, table, points.point_of),
        "progress": progress(trials, benchmark, numbers) if runs else [],
        "learning": learning(trials) if runs else None,
        "usualLosses": usual_range(table["estimate"]),
        "usualWorsts": {task: usual_range(own)[1] for task, own in table.groupby("task")["estimate"]},
        "plottedLosses": plotted_range(table["estimate"]),
        "ranks": {} if knowledge is None or knowledge.unread else knowledge.ranks.mean().dropna().to_dict(),
        "sources": _sources(trials, fitted_here, points, seeds) if len(fitted_here) and can_run else {},
    }


def _strategies(trials: Trials, benchmark: Benchmark | None) -> dict[str, str]:
    """By run, the name of those that share its colour: a strategy's seeds, or all runs of an optimiser."""
    if benchmark:
        return dict(benchmark.runs["optimiser"])
    return {run.name: title for title, runs in by_strategy(trials).items() for run in runs}


def _run(run: Run) -> dict[str, Any]:
    is_tested = run.test_loss is not None and math.isfinite(run.test_loss)
    return {
        "id": run.name,
        "name": titled(run.name),
        "metric": run.metric,
        "metricName": run.metric_name,
        "sign": -1 if run.maximised else 1,
        "logged": run.logged_path,
        "reason": run.reason or "",
        "testLoss": run.test_loss if is_tested else None,
    }


def _space(space: Space) -> dict[str, Any]:
    return {
        "name": space_title(space),
        "qualified": any(node.qualified for _, node in space.vocabulary),
        "predictors": space.predictors,
        "predictorParameter": space.predictor_parameter,
    }


def _observations(trials: Trials, table: pd.DataFrame, point_of: dict[str, int]) -> dict[str, Any]:
    run_of = {name: number for number, name in enumerate(trials.runs)}
    frame, rows, objectives = trials.frame, trials.tried_rows, trials.objectives

    def located(own: pd.DataFrame) -> pd.DataFrame:
        own = by_evaluations(trials, own)  # as the figures count
        return own.assign(run=own["run"].map(run_of), point=own["pipeline_id"].map(point_of))

    shown = located(table).assign(number=table["trial"].astype(TEXT), complete=table["complete"].astype(int))
    shown["front"] = trials.on_front.astype(int) if objectives[1:] else 0
    evaluations = frame.assign(
        trial=rows,
        fold=frame["fold"].astype(TEXT),
        seed=frame["seed"].astype(object).astype(TEXT),  # JavaScript would round a long one
        error=frame["error"].str.slice(0, _LONGEST_ERROR),
    )
    ends = by_evaluations(trials, frame).groupby("run")["step"].max()
    says_more = rows.duplicated(keep=False) | frame["error"].notna()
    return {
        "trials": _columns(shown, f"{_OF_A_TRIAL} generation" if "generation" in shown else _OF_A_TRIAL),
        "objectives": [
            {"name": each.name, "sign": each.sign, "losses": plain_list(table[each.column])}
            for each in (objectives if objectives[1:] else ())
        ],
        "evaluations": _columns(evaluations[says_more], "trial status loss fold seed budget error"),
        "incumbents": _columns(located(trials.incumbents), "run point step loss"),
        "lastSteps": ends.reindex(list(run_of), fill_value=0).tolist(),
    }


def _columns(table: pd.DataFrame, names: str) -> dict[str, list[Any]]:
    return by_column(table[names.split()].round({"seconds": 3, "rank": 4}))


def _sources(trials: Trials, table: pd.DataFrame, points: Points, seeds: pd.Series) -> dict[int, str]:
    """By point, for each run's result and the other best pipelines, with the seed of their fits."""
    from pipeemb.evaluate.source import portable_source  # a ConfigSpace has no use for scikit-learn

    finals = trials.finals[trials.finals["run"].isin(table["run"])]
    leading = pd.concat([finals, table.sort_values("rank")]).drop_duplicates("pipeline_id")
    found = {}
    for run, key in leading[_KEYS].head(_MOST_SOURCES).itertuples(index=False):
        own, seed = trials.runs[run], int(seeds.get(run, 0))
        with suppress(PipeembError):  # a component is not registered
            found[points.point_of[key]] = portable_source(
                points.tried[key], own.columns, seed, metric=own.metric_name
            )
    return found
