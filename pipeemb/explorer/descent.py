"""How the trees on the page descend from each other."""

from typing import Any

from pipeemb.analysis.ancestry import ancestry
from pipeemb.analysis.traces import by_evaluations
from pipeemb.explorer.points import Points
from pipeemb.space.trees import TreeSpace
from pipeemb.trials import Trials


def descent(trials: Trials, points: Points) -> dict[str, Any] | None:
    """Each trial's parents as rows of the trials, and for each run the ancestry of its best.

    None where pipelines have one shape and no parents, as a table of their values then compares them better.
    """
    tried, space = trials.tried, points.atlases[0].space
    if not ("parents" in tried or space.is_recursive or isinstance(space, TreeSpace)):
        return None
    parents = {}
    if "parents" in tried:
        rows = {
            key: row for row, key in reversed(list(enumerate(zip(tried["run"], tried["trial"], strict=True))))
        }
        for row, (run, named) in enumerate(zip(tried["run"], tried["parents"], strict=True)):
            if isinstance(named, tuple) and named:
                parents[row] = [rows[run, trial] for trial in named]
    lines = [
        [
            {"point": points.point_of[key], "step": int(step)}
            for key, step in by_evaluations(trials, ancestry(trials, run))[["pipeline_id", "step"]].to_numpy()
        ]
        for run in trials.runs
    ]
    return {"parents": parents, "ancestries": lines, "observed": isinstance(space, TreeSpace)}
