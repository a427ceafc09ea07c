"""Where each optimiser's runs went on the map: their trials, their ends, and the routes that they shared."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from pipeemb.analysis.traces import place_trials
from pipeemb.atlas import Atlas
from pipeemb.trials import Trials

STAGES = ("early", "middle", "late")
_PLACE = ["x", "y"]
_MOVED = 3.0  # a run whose trials lie at random moves further, in its squared standard error, once in twenty
_STRAYING, _BY_CHANCE = 0.1, 0.02  # short runs do so more often; those that move must be more than that
_SHORTEST, _ALIKE = 0.08, 0.2  # of the map's width: a route's length, and the mean gap between its runs
_FEWEST_RUNS, _LEAST_SHARE = 2, 0.07  # of an optimiser's runs, for a route
_MOST_ROUTES = 5
_MOST = 0.7  # of some trials


@dataclass(frozen=True, eq=False)
class Whereabouts:
    """Each table has an `optimiser`. A route is the way that the middle of several runs' trials moved."""

    early: pd.DataFrame  # trials, with `x` and `y` on the map, in no order
    late: pd.DataFrame
    good: pd.DataFrame  # the pipelines of the good ground, once for each task
    ends: pd.DataFrame  # each run's best trial, and whether it is the `best` on its task
    routes: pd.DataFrame  # so many `runs`, that `share` of all, and a place for each of `STAGES`


def whereabouts(atlas: Atlas, trials: Trials, tried: pd.DataFrame) -> Whereabouts:
    places = place_trials(atlas, trials).visits.drop_duplicates("pipeline_id").set_index("pipeline_id")
    tried = tried.join(places[[*_PLACE, "island"]], on="pipeline_id")
    ends = tried.dropna(subset="loss").sort_values("loss", kind="stable").drop_duplicates("run")
    ends = ends.assign(best=ends["loss"] == ends.groupby("task")["loss"].transform("min"))
    width = float(np.ptp(atlas.positions, axis=0).max())
    routes = [
        (optimiser, runs, runs / own["run"].nunique(), *path)
        for optimiser, own in tried.groupby("optimiser")
        for runs, path in _routes(own, width)
    ]
    shuffled = tried.sample(frac=1, random_state=0)
    return Whereabouts(
        shuffled[shuffled["early"]],
        shuffled[shuffled["late"]],
        tried[tried["good"]].drop_duplicates(["task", "pipeline_id"]),
        ends,
        pd.DataFrame(routes, columns=["optimiser", "runs", "share", *STAGES]),
    )


def _routes(tried: pd.DataFrame, width: float) -> list[tuple[int, np.ndarray]]:
    """The commonest first, each with its count of runs."""
    early, late = tried[tried["early"]], tried[tried["late"]]
    homes = late.groupby("run")["island"].agg(lambda islands: np.bincount(islands).argmax())
    stages = [_middles(rows, homes) for rows in (early, tried[~tried["early"] & ~tried["late"]], late)]
    paths = pd.concat(stages, axis=1).reindex(_movers(early, late)).dropna().to_numpy()
    runs = tried["run"].nunique()
    if len(paths) < _FEWEST_RUNS or bdtrc(len(paths) - 1, runs, _STRAYING) > _BY_CHANCE:
        return []
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    bundle = fcluster(linkage(paths, "average"), _ALIKE * width * np.sqrt(len(STAGES)), "distance")
    fewest = max(_FEWEST_RUNS, _LEAST_SHARE * runs)
    routes = [
        (int(count), paths[bundle == number].mean(axis=0).reshape(-1, 2))
        for number, count in zip(*np.unique(bundle, return_counts=True), strict=True)
        if count >= fewest
    ]
    long = [route for route in routes if np.linalg.norm(route[1][-1] - route[1][0]) > _SHORTEST * width]
    return sorted(long, key=lambda route: -route[0])[:_MOST_ROUTES]


def _movers(early: pd.DataFrame, late: pd.DataFrame) -> pd.Index:
    before, after = early.groupby("run")[_PLACE], late.groupby("run")[_PLACE]
    moved = ((after.mean() - before.mean()) ** 2).sum(axis=1)
    return moved.index[moved > _MOVED * (before.sem() ** 2 + after.sem() ** 2).sum(axis=1, min_count=1)]


def _middles(rows: pd.DataFrame, homes: pd.Series) -> pd.DataFrame:
    """By run, on the island that holds most of these trials, or else on that where it ended."""
    share = rows.groupby(["run", "island"])["x"].transform("size") / rows.groupby("run")["x"].transform(
        "size"
    )
    has_most = (share >= _MOST).groupby(rows["run"]).transform("any")
    chosen = (share >= _MOST) | (~has_most & (rows["island"] == rows["run"].map(homes)))
    return rows[chosen].groupby("run")[_PLACE].mean()
