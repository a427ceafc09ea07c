"""Evaluations as facts: a crash is a status and a missing loss, never a penalty."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pipeemb.errors import PipeembError, unknown
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

STATUSES = ("ok", "crashed", "timeout", "memout", "invalid", "pruned", "running")

_FRAME_COLUMNS = {
    "run": "str",
    "step": "int64",
    "pipeline_id": "str",
    "status": "str",
    "loss": "float64",
    "seconds": "float64",
    "fold": "object",  # our fold number, or another tool's instance name
    "seed": "Int64",
    "budget": "float64",
    "error": "str",
}
_INCUMBENT_COLUMNS = {"run": "str", "step": "int64", "pipeline_id": "str", "loss": "float64"}


@dataclass(frozen=True)
class Run:
    """One search: the space that it could reach, and how to read its losses."""

    name: str
    space: Space
    metric: str = "loss"
    maximised: bool = False  # the losses are negated scores, shown to people as the scores
    logged_path: bool = True  # False where the tool logs no incumbents, so the path is the running best
    info: Mapping[str, Any] = field(default_factory=dict)  # JSON facts: tool, strategy, dataset, seed, ...


class Trials:
    """One row of `frame` per evaluation, and in `incumbents` the best pipelines as the optimiser logged them.

    `step` counts a run's evaluations from 1. An incumbent's step is the evaluation after which it took over.
    `space` holds the pipelines of all runs; each run's own, perhaps culled, space is in `runs`.
    """

    def __init__(
        self,
        space: Space,
        runs: Iterable[Run],
        pipelines: Iterable[Pipeline],
        frame: pd.DataFrame,
        incumbents: pd.DataFrame,
    ) -> None:
        self.space = space
        self.runs = {run.name: run for run in runs}
        self.pipelines = {pipeline.id: pipeline for pipeline in pipelines}
        self.frame = _with_columns(frame, _FRAME_COLUMNS)
        self.frame["loss"] = self.frame["loss"].where(self.frame["status"] == "ok")
        self.incumbents = _with_columns(incumbents, _INCUMBENT_COLUMNS)

    @property
    def finals(self) -> pd.DataFrame:
        """Each run's last row of `incumbents`: its result."""
        return self.incumbents.drop_duplicates("run", keep="last")

    def pipeline(self, pipeline_id: str) -> Pipeline:
        """The pipeline behind an id in `frame` or `incumbents`."""
        if pipeline_id not in self.pipelines:
            raise PipeembError(
                f"No pipeline has the id {pipeline_id!r}. Take one from the pipeline_id column."
            )
        return self.pipelines[pipeline_id]

    def select(self, *names: str) -> "Trials":
        """The named runs alone."""
        for name in names:
            if name not in self.runs:
                raise unknown("run", name, self.runs)
        frame = self.frame[self.frame["run"].isin(names)]
        return Trials(
            self.space,
            [self.runs[name] for name in names],
            [self.pipelines[pipeline_id] for pipeline_id in frame["pipeline_id"].unique()],
            frame,
            self.incumbents[self.incumbents["run"].isin(names)],
        )

    def by_pipeline(self) -> pd.DataFrame:
        """One row per run and pipeline: first step, status, mean loss, evaluations and seconds.

        The loss averages the folds or seeds that succeeded at the largest budget at which any did.
        The status is `ok` if there is a loss, and otherwise that of the last evaluation.
        """
        frame, keys = self.frame, ["run", "pipeline_id"]
        budget = frame["budget"].fillna(0).where(frame["loss"].notna())
        largest = budget.groupby([frame[key] for key in keys]).transform("max")
        table = (
            frame.assign(loss=frame["loss"].where(budget == largest))
            .groupby(keys, sort=False, as_index=False)
            .agg(
                step=("step", "min"),
                status=("status", "last"),
                loss=("loss", "mean"),
                evaluations=("loss", "count"),
                seconds=("seconds", "sum"),
            )
        )
        return table.assign(status=table["status"].where(table["loss"].isna(), "ok"))

    def __repr__(self) -> str:
        counts = f"{len(self.frame)} evaluations of {len(self.pipelines)} pipelines"
        return f"<Trials: {counts} in {', '.join(self.runs) or 'no run'}>"


def _with_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    extra = [name for name in table.columns if name not in columns]
    return table.reindex(columns=[*columns, *extra]).astype(columns).reset_index(drop=True)
