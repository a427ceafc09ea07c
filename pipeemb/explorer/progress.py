"""The curves that the page offers beside each run's best so far, and the trials' learning curves."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.evolution import evolution_of
from pipeemb.analysis.traces import Measure, best_so_far, by_strategy, hypervolumes, plotted_range, regrets
from pipeemb.explorer.packing import by_column
from pipeemb.trials import Trials
from pipeemb.trials.objectives import MOST_FOR_VOLUME

_MOST_CURVES = 60  # of runs that are no benchmark; more would be no use in so small a chart
_MOST_EVOLVED = 8  # runs, as diversity is slow to measure
_MOST_REPORTS = 200_000


def progress(trials: Trials, benchmark: Benchmark | None, numbers: Mapping[str, int]) -> list[dict[str, Any]]:
    """`numbers` has each strategy's place on the page. The page opens on the first curve that `leads`."""
    found = list(_standings(benchmark, numbers)) if benchmark else _of_runs(trials, numbers)
    found += _evolutions(trials, numbers) if len(numbers) == len(trials.runs) <= _MOST_EVOLVED else []
    steps_are_trials = len(trials.frame) == len(trials)
    return [
        each | {"replays": steps_are_trials and each["name"].endswith("trials")}
        for each in found
        if each["lines"]
    ]


def _of_runs(trials: Trials, numbers: Mapping[str, int]) -> list[dict[str, Any]]:
    ordered = [name for name in trials.runs if name not in trials.unordered]
    if not ordered or len(numbers) > _MOST_CURVES:
        return []
    trials = trials.select(*ordered) if trials.unordered else trials
    logged = [
        name
        for name in ("budget", "seconds")
        if (trials.frame[name] > 0).groupby(trials.frame["run"]).any().all()
    ]
    costs = dict.fromkeys([trials.usual_cost, "trials", *(name for name in logged if name == "seconds")])
    medians = " Medians over seeds." if len(by_strategy(trials)) < len(trials.runs) else ""
    found = []
    if len(trials.tasks) > 1:
        note = f"The share of its task's results that beat the best so far; lower is better.{medians}"
        found += [_curve(f"Regret, by {over}", note, regrets(trials, over), numbers) for over in costs]
    elif 1 < len(trials.objectives) <= MOST_FOR_VOLUME:
        note = f"How much the front beats on all objectives; higher is better.{medians}"
        found += [
            _curve(f"Hypervolume, by {over}", note, hypervolumes(trials, over), numbers, True)
            for over in costs
        ]
    else:
        note = f"{Measure.of(next(iter(trials.runs.values())))}.{medians}"
        for over in (name for name in costs if name != "trials"):
            table = best_so_far(trials, over)
            found.append(_curve(f"Best so far, by {over}", note, table, numbers, over == trials.usual_cost))
    return found


def _standings(benchmark: Benchmark, numbers: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    notes = {
        "rank": "Over all tasks and seeds; 1 is the best.",
        "regret": "Normalised, over all tasks and seeds; lower is better.",
    }
    for over in benchmark.costs:
        table = benchmark.curves(over).rename(columns={"optimiser": "strategy", "spent": "step"})
        for name, note in notes.items():
            leads = len(benchmark.trials.tasks) > 1
            curve = _curve(f"Mean {name}, by {over}", note, table.assign(score=table[name]), numbers, leads)
            yield curve | {"downwards": name == "rank"}


def _evolutions(trials: Trials, numbers: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    """The charts of the evolution's sheet, for runs that each have a colour of their own."""
    found = {title: evolution_of(trials, runs[0].name) for title, runs in by_strategy(trials).items()}
    evolved = {title: each for title, each in found.items() if each}
    for unit in dict.fromkeys(each.unit for each in evolved.values()):
        own = {title: each for title, each in evolved.items() if each.unit == unit}
        tables = {title: each.generations for title, each in own.items()}
        table = pd.concat(tables, names=["strategy", "step"]).reset_index()
        notes = {
            "median": str(next(iter(own.values())).measure),
            "diversity": "The mean number of edits between two trees",
            "size": "The mean number of components",
        }
        for name in list(notes)[len(trials.tasks) > 1 :]:  # scores of different tasks share no axis
            scores = table[name].where(np.isfinite(table[name].astype(float)))
            note = f"{notes[name]}, by {unit}."
            curve = _curve(name.capitalize(), note, table.assign(score=scores), numbers)
            yield curve | {"heights": scores.dropna().tolist(), "joined": True}


def _curve(
    name: str, note: str, table: pd.DataFrame, numbers: Mapping[str, int], leads: bool = False
) -> dict[str, Any]:
    """The first twentieth is left out of its `heights`, so that a poor start flattens nothing."""
    table = table.astype({"step": float, "score": float}).dropna(subset="score")
    lines = [
        {"strategy": numbers[str(strategy)], "x": own["step"].round(3).tolist(), "y": own["score"].tolist()}
        for strategy, own in table.groupby("strategy", sort=False)
        if strategy in numbers
    ]
    end = float(table["step"].max()) if lines else 0.0
    later = table["score"][table.groupby("strategy")["step"].shift(-1).fillna(end) >= end / 20]
    heights = [float(later.min()), float(later.max())] if lines else []
    return {"name": name, "note": note, "lines": lines, "end": end, "heights": heights, "leads": leads}


def learning(trials: Trials) -> dict[str, Any] | None:
    """Of very many reports, an even share of each trial's is kept, and its last."""
    curves = trials.curves[np.isfinite(trials.curves["loss"].astype(float))].sort_values(["row", "budget"])
    if not curves["row"].duplicated().any():
        return None
    from_last = curves.groupby("row").cumcount(ascending=False)
    shown = curves[from_last % -(-len(curves) // _MOST_REPORTS) == 0]
    table = shown[["row", "budget", "loss"]].rename(columns={"row": "trial"})
    return by_column(table) | {"plotted": plotted_range(curves["loss"])}
