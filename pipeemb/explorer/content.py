"""Everything that the page shows, as JSON. Tables are lists by column, and refer to each other by row."""

import base64
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipeemb.analysis.regions import survey
from pipeemb.analysis.traces import Traces, by_strategy, final_space, usual_range
from pipeemb.atlas import Atlas
from pipeemb.explorer.points import Points
from pipeemb.space import Space
from pipeemb.trials import Run, Trials

if TYPE_CHECKING:
    from pipeemb.meta import Knowledge

_DECIMALS = 4  # of a position; the largest island has radius 1
_ASSUMED_COLUMNS = 20
_LONGEST_ERROR = 500


def content(atlas: Atlas, trials: Trials, traces: Traces, knowledge: "Knowledge | None") -> dict[str, Any]:
    points, land = Points(atlas), survey(atlas)
    places = pd.concat([traces.visits, traces.incumbents]).drop_duplicates("pipeline_id")
    point_of = points.add(trials, places.set_index("pipeline_id"))
    runs = list(trials.runs.values())
    visits = traces.visits.assign(point=lambda table: table["pipeline_id"].map(point_of))
    space = _space(atlas)
    predictor_of = {name: number for number, name in enumerate(atlas.space.predictors)}
    return {
        "space": space,
        "datasets": sorted({str(run.info["dataset"]) for run in runs if run.info.get("dataset")}),
        "regions": [
            {"name": region.name, "outline": region.outline.round(_DECIMALS).tolist()}
            for region in land.regions.itertuples()
        ],
        "islands": land.islands.drop(columns="kept").to_dict("records"),
        "pieces": list(points.pieces),
        "points": {
            "land": points.land,
            "x": points.positions[:, 0].astype(float).round(_DECIMALS).tolist(),
            "y": points.positions[:, 1].astype(float).round(_DECIMALS).tolist(),
            "parts": points.parts,
            "predictor": [predictor_of.get(name or "", -1) for name in points.predictors],
        },
        **_runs(atlas, trials, points),
        **_observations(trials, visits, point_of),
        "usualLosses": usual_range(visits["estimate"]),
        "ranks": {} if knowledge is None else knowledge.ranks.mean().dropna().to_dict(),
        **({} if space["qualified"] else _sources(runs, points, visits)),
    }


def _sources(runs: list[Run], points: Points, visits: pd.DataFrame) -> dict[str, Any]:
    from pipeemb.explorer.sources import sources  # loads scikit-learn, which a ConfigSpace has no use for

    widths = {run.info.get("columns") for run in runs}
    columns = widths.pop() if len(widths) == 1 else None
    return {
        "sources": sources(points, visits.sort_values("loss")["point"].unique(), columns or _ASSUMED_COLUMNS),
        "columns": {"count": columns or _ASSUMED_COLUMNS, "known": bool(columns)},
    }


def _space(atlas: Atlas) -> dict[str, Any]:
    space, vocabulary = atlas.space, atlas.space.vocabulary
    settings = (f"{parent}.{node.name}" if parent else node.name for parent, node in vocabulary if node.name)
    return {
        "name": space.name,
        "listed": atlas.everything is not None,
        "qualified": any(node.qualified for _, node in vocabulary),
        "predictors": space.predictors,
        "roles": [role for role in space.roles if role],
        "settings": list(dict.fromkeys(settings)),
        "quality": str(atlas.quality),
    }


def _runs(atlas: Atlas, trials: Trials, points: Points) -> dict[str, Any]:
    """The runs, their strategies, and the distinct parts of the map that they could reach."""
    strategies = by_strategy(trials)
    strategy_of = {run.name: number for number, runs in enumerate(strategies.values()) for run in runs}
    spaces = {run.name: final_space(run) for run in trials.runs.values()}
    distinct = {space.key: space for space in spaces.values()}
    return {
        "strategies": list(strategies),
        "reaches": [_reach(atlas, space, points) for space in distinct.values()],
        "runs": [
            {
                "name": name,
                "strategy": strategy_of[name],
                "reach": list(distinct).index(spaces[name].key),
                "metric": run.metric,
                "sign": -1 if run.maximised else 1,
                "logged": run.logged_path,
                "reason": str(run.info.get("reason") or ""),
            }
            for name, run in trials.runs.items()
        ],
    }


def _reach(atlas: Atlas, space: Space, points: Points) -> dict[str, Any]:
    land = survey(atlas, space)
    bits = np.packbits(points.inside(space, land), bitorder="little")
    return {"islands": land.islands["kept"].tolist(), "points": base64.b64encode(bits.tobytes()).decode()}


def _observations(trials: Trials, visits: pd.DataFrame, point_of: dict[str, int]) -> dict[str, Any]:
    run_of = {name: number for number, name in enumerate(trials.runs)}
    keys, frame, incumbents = ["run", "pipeline_id"], trials.frame, trials.incumbents
    evaluations = frame.assign(
        visit=pd.MultiIndex.from_frame(visits[keys]).get_indexer(pd.MultiIndex.from_frame(frame[keys])),
        fold=frame["fold"].astype("str"),
        seed=frame["seed"].astype(object).astype("str"),  # JavaScript would round a long one
        error=frame["error"].str.slice(0, _LONGEST_ERROR),
    )
    visits = visits.assign(run=visits["run"].map(run_of))
    incumbents = incumbents.assign(
        run=incumbents["run"].map(run_of), point=incumbents["pipeline_id"].map(point_of)
    )
    return {
        "visits": _columns(visits, "run point step status loss estimate evaluations rank seconds"),
        "evaluations": _columns(evaluations, "visit status loss fold seed budget error"),
        "incumbents": _columns(incumbents, "run point step loss"),
        "lastSteps": frame.groupby("run")["step"].max().reindex(list(run_of), fill_value=0).tolist(),
    }


def _columns(table: pd.DataFrame, names: str) -> dict[str, list[Any]]:
    table = table[names.split()].round({"seconds": 3, "rank": 4}).replace([math.inf, -math.inf], math.nan)
    return {
        str(name): column.astype(object).where(column.notna(), None).tolist()
        for name, column in table.items()
    }
