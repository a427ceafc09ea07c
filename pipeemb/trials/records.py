"""Evaluations as facts: a crash is a status and a missing loss, never a penalty."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError, unknown
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.trials.results import FAILED, RESULT_COLUMNS, ranks_of, results_of
from pipeemb.trials.run import Run

STATUSES = ("ok", "crashed", "timeout", "memout", "invalid", "infeasible", "pruned", "running")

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
    "trial": "object",  # the tool's own number or id, which the folds of one trial share
}
_INCUMBENT_COLUMNS = {"run": "str", "step": "int64", "pipeline_id": "str", "loss": "float64"}
_TRIAL_COLUMNS = [
    *("run", "trial", "status", "loss", "score", "complete", "budget", "seconds"),
    *("error", "pipeline", "pipeline_id"),
]


@dataclass(frozen=True)
class Best:
    """The pipeline that a search reported as its best."""

    pipeline: Pipeline
    params: dict[str, Any]  # typed values, by the names that `Space.narrow` takes
    loss: float
    score: float  # the loss in the tool's own sign
    test_loss: float | None
    run: str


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

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row per run and pipeline, with the one loss by which to compare the run's pipelines.

        A pipeline is `complete` if it succeeded on every fold and seed at the largest budget, and its `loss`
        is then their mean. For one that stopped earlier, `loss` is corrected for how hard its folds and
        budget were, and never leads the run; it is missing if nothing ties those to the rest of the run.
        One that failed anywhere has that `status` and no `loss`. `mean_loss` is the plain mean of its
        `evaluations` that succeeded at its largest `budget`, and `step` and `trial` are its first.
        """
        parts = []
        for name, rows in self.frame.groupby("run", sort=False):
            run = self.runs[str(name)]
            result = results_of(rows.assign(budget=np.nan) if run.any_budget else rows, run.folds)
            parts.append(result.reset_index().assign(run=name))
        columns = ["run", "pipeline_id", *RESULT_COLUMNS]
        if not parts:
            return pd.DataFrame(columns=columns).astype({"step": int, "loss": float, "complete": bool})
        return pd.concat(parts, ignore_index=True)[columns]

    @cached_property
    def ranks(self) -> pd.Series:
        """By pipeline id, the rank of its result over all runs, from 0 for the best to 1. Failures are last.

        Runs of different metrics or datasets are ranked apart, and those ranks averaged.
        """
        ranked = (pd.Series(ranks_of(each.to_numpy()), each.index) for each in self.pooled() if len(each) > 1)
        return pd.concat([pd.Series(dtype=float), *ranked]).groupby(level=0, sort=False).mean()

    def pooled(self) -> list[pd.Series]:
        """For each set of runs whose losses compare, the losses by pipeline id. A failure's is infinite."""
        results = self.results
        results = results[results["loss"].notna() | results["status"].isin([*FAILED, "infeasible"])]
        scales = {name: repr(run.scale) for name, run in self.runs.items()}
        parts = []
        for _, alike in results.groupby(results["run"].map(scales)):
            # One run's complete result says more than another's estimate.
            surest = alike[alike["complete"] == alike.groupby("pipeline_id")["complete"].transform("max")]
            losses = surest["loss"].fillna(np.inf).groupby(surest["pipeline_id"], sort=False).mean()
            parts.append(losses.fillna(np.inf))
        return parts

    def by_pipeline(self) -> pd.DataFrame:
        """One row per run and pipeline, as in `results`, with a budget only if some pipeline has one."""
        return self.results.drop(columns=["budget"] * bool(self.results["budget"].isna().all()))

    @property
    def best(self) -> Best | None:
        """The best of the runs' last incumbents, at the largest budget. None if no run has one."""
        finals = self.finals[self.finals["loss"].abs() < np.inf]
        runs = [self.runs[name] for name in finals["run"]]
        if len({run.scale for run in runs}) > 1:
            raise PipeembError(
                "These runs differ in their metric or dataset, so no pipeline is the best of them all. "
                f"Choose runs first, as in trials.select({runs[0].name!r}).best."
            )
        if not runs:
            return None
        budgets = self.frame[self.frame["loss"].notna()].groupby(["run", "pipeline_id"])["budget"].max()
        finals = finals.join(budgets * (not any(run.any_budget for run in runs)), on=["run", "pipeline_id"])
        finals = finals.fillna({"budget": 0})
        row = finals.sort_values(["budget", "loss"], ascending=[False, True]).iloc[0]
        run, pipeline, loss = self.runs[row["run"]], self.pipeline(row["pipeline_id"]), float(row["loss"])
        score = -loss if run.maximised else loss
        return Best(pipeline, self.space.params(pipeline), loss, score, run.test_loss, run.name)

    def to_frame(self) -> pd.DataFrame:
        """One row per trial, with a typed column per parameter, which is missing where it has no effect.

        A trial of our own searches is a pipeline with all its folds, and has the loss of `results`.
        `score` is the loss in the tool's own sign. A parameter named like a column here gets `param_` first.
        """
        keys, trials = ["run", "pipeline_id"], self.trial_numbers
        rows = self.frame.loc[trials.index]
        groups = rows.groupby(trials)
        table = groups[["run", "trial", "pipeline_id", "budget", "error"]].first()
        table["status"] = rows["status"].where(rows["status"] != "ok").groupby(trials).first().fillna("ok")
        table["seconds"] = groups["seconds"].sum(min_count=1)
        result = table[keys].join(self.results.set_index(keys), on=keys)
        ours = table["run"].isin([name for name, run in self.runs.items() if run.tool == "pipeemb"])
        table["loss"] = groups["loss"].mean().where(table["status"] == "ok").mask(ours, result["loss"])
        signs = {name: -1.0 if run.maximised else 1.0 for name, run in self.runs.items()}
        table["score"] = table["loss"] * table["run"].map(signs).astype(float)
        table["complete"] = result["complete"] & table["loss"].notna() & ~(table["budget"] < result["budget"])
        tried = {key: self.pipelines[key] for key in table["pipeline_id"].unique()}
        table["pipeline"] = table["pipeline_id"].map({key: str(each) for key, each in tried.items()})
        params = pd.DataFrame([self.space.params(each) for each in tried.values()], list(tried), dtype=object)
        params = params.apply(_typed).rename(columns=lambda name: "param_" * (name in _TRIAL_COLUMNS) + name)
        return table[_TRIAL_COLUMNS].join(params, on="pipeline_id").reset_index(drop=True)

    @cached_property
    def trial_numbers(self) -> pd.Series:
        """The trial that each row of `frame` belongs to. A pipeline skipped as invalid was never tried."""
        rows = self.frame[self.frame["status"] != "invalid"]
        rows = rows.assign(alone=rows["step"].where(rows["trial"].isna()))
        keys = ["run", "trial", "alone", "pipeline_id", "budget"]
        return rows.groupby(keys, sort=False, dropna=False).ngroup()

    def __len__(self) -> int:
        return self.trial_numbers.nunique()

    def _repr_html_(self) -> str:
        table = self.to_frame().sort_values(["complete", "loss"], ascending=[False, True])
        shown = table[["run", "trial", "status", "score", "complete", "pipeline"]].head(10)
        with pd.option_context("display.max_colwidth", None):
            html = shown.to_html(index=False, border=0, na_rep="-", float_format="{:.4g}".format)
        return f"<p>{escape(repr(self)[1:-1])}. The leading trials:</p>{html}"

    def __repr__(self) -> str:
        counts = f"{len(self.frame)} evaluations of {len(self.pipelines)} pipelines"
        return f"<Trials: {counts} in {', '.join(self.runs) or 'no run'}>"


def _with_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    extra = [name for name in table.columns if name not in columns]
    return table.reindex(columns=[*columns, *extra]).astype(columns).reset_index(drop=True)


def _typed(values: pd.Series) -> pd.Series:
    """Values of one type get its column type. A mixture stays, as 1 and 1.0 can differ in meaning."""
    given = values[[value is None or value == value for value in values]]  # without the inactive ones' NaN
    kinds, gaps = set(map(type, given)), len(given) < len(values)
    types = {
        bool: "boolean" if gaps else "bool",
        int: "Int64" if gaps else "int64",
        float: "float64",
        str: "str",
    }
    if kinds == {int} and given.abs().max() >= 2**63:
        return values
    return values.astype(types.get(kinds.pop(), "object")) if len(kinds) == 1 else values
