"""What each run could reach: which of the page's points its space holds, and what that space lacks."""

from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.membership import held, kept_references, lacking, offered
from pipeemb.analysis.traces import by_evaluations
from pipeemb.explorer.packing import as_bytes
from pipeemb.explorer.points import Points
from pipeemb.space import Space
from pipeemb.space.table import take
from pipeemb.trials import Run, Trials


class Reaches:
    """The distinct spaces of the runs. One that dropped predictors as it went has one for each stage."""

    def __init__(self, trials: Trials) -> None:
        self._stages = {name: _stages(trials, run) for name, run in trials.runs.items()}
        distinct = {space.key: space for own in self._stages.values() for space in own.values()}
        self.spaces, self._numbers = list(distinct.values()), {key: at for at, key in enumerate(distinct)}

    def of_run(self, name: str) -> list[dict[str, int]]:
        return [{"step": step, "reach": self._numbers[each.key]} for step, each in self._stages[name].items()]

    def visits_of(self, space: Space, visits: pd.DataFrame) -> pd.DataFrame:
        """Those of the runs that had this space at some time."""
        names = [
            name for name, own in self._stages.items() if any(each.key == space.key for each in own.values())
        ]
        return visits[visits["run"].isin(names)]

    def described(self, points: Points) -> list[dict[str, Any]]:
        atlas, holdings = points.atlases[0], (_holds(space, points) for space in self.spaces)
        return [
            {
                "lacks": lacking(atlas.part_for(space), atlas.space),
                "holds": None if holds.all() else as_bytes(holds),
            }
            for space, holds in zip(self.spaces, holdings, strict=True)
        ]


def _stages(trials: Trials, run: Run) -> dict[int, Space]:
    """What the run could reach, by the step from which it could."""
    stages = {0: run.space}
    if not run.dropped:
        return stages
    drops = by_evaluations(trials, pd.DataFrame(run.dropped).assign(run=run.name))
    for step in sorted(set(drops["step"])):
        gone = set(drops["predictor"][drops["step"] <= step])
        stages[step] = run.space.restrict([name for name in run.space.predictors if name not in gone])
    return stages


def _holds(space: Space, points: Points) -> np.ndarray:
    holds, first = np.ones(len(points.pipelines), bool), points.atlases[0]
    for atlas, samples in zip(points.atlases, points.samples, strict=True):
        if (part := atlas.part_for(space)).key == atlas.space.key and not atlas.usual[0]:
            continue
        if not points.is_listed(atlas):
            holds[samples] = kept_references(atlas, part)
        elif atlas is first:
            holds[samples] = _held_among(part, atlas.space, points, samples, is_all=True)
    if space.key != (whole := first.guest or first.space).key:
        rest = range(max(samples.stop for samples in points.samples), len(holds))
        holds[rest] = _held_among(space, whole, points, rest)
    return holds


def _held_among(part: Space, whole: Space, points: Points, rows: range, is_all: bool = False) -> np.ndarray:
    table = {name: each for name, each in points.table.items() if name.partition("#")[0] in whole.dimensions}
    possible = offered(part, take(table, np.array(rows, int)), len(rows))
    if is_all and possible.sum() == part.size:  # then no more need be asked
        return possible
    return held(part, whole, points.pipelines[rows.start : rows.stop], possible)
