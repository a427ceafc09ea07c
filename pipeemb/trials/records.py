"""Evaluations as facts: a crash is a status and a missing loss, never a penalty."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError, unknown
from pipeemb.frames import TEXT
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.table import Column, Table, tabulate, take
from pipeemb.trials.curves import curves_of
from pipeemb.trials.objectives import Objective, objectives_of, unbeaten
from pipeemb.trials.observations import Observations, as_searched
from pipeemb.trials.order import why_unordered
from pipeemb.trials.results import FAILED, RESULT_COLUMNS, ranks_in_runs, results_of
from pipeemb.trials.run import Run
from pipeemb.trials.setbacks import Setbacks, setbacks
from pipeemb.trials.stopping import Foresight, estimates, foresight, stopped_early
from pipeemb.trials.tasks import declared_tasks, joined
from pipeemb.wording import as_figure

STATUSES = ("ok", "crashed", "timeout", "memout", "invalid", "infeasible", "pruned", "running")
COSTS = ("trials", "budget", "seconds")

_FRAME_COLUMNS = {
    "run": TEXT,
    "step": "int64",
    "pipeline_id": TEXT,
    "status": TEXT,
    "loss": "float64",
    "seconds": "float64",
    "fold": "object",  # our fold number, or another tool's instance name
    "seed": "Int64",
    "budget": "float64",
    "error": TEXT,
    "trial": "object",  # the tool's own number or id, which the folds of one trial share
}
_DESCENT = ("generation", "parents")  # of an evolution; the parents are a tuple of `trial` ids
_KEYS = ["run", "pipeline_id"]
_INCUMBENT_COLUMNS = {"run": TEXT, "step": "int64", "pipeline_id": TEXT, "loss": "float64"}
_TRIAL_COLUMNS = [
    *("run", "trial", "status", "loss", "score", "scored_by", "complete", "budget", "seconds"),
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

    Where runs have them, `frame` also has `loss:NAME` for each further objective, the `curve` of losses that
    a trial reported by budget, and the parameters that stayed `undrawn` because it stopped before them.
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
        chosen = Trials(
            self.space,
            [self.runs[name] for name in names],
            [self.pipelines[pipeline_id] for pipeline_id in frame["pipeline_id"].unique()],
            frame,
            self.incumbents[self.incumbents["run"].isin(names)],
        )
        if "tasks" in vars(self):  # fewer runs must not be told apart anew
            chosen.tasks = chosen._in_order(self.tasks)
        return chosen

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row per run and pipeline, with the one loss by which to compare the run's pipelines.

        A pipeline is `complete` if it succeeded on every fold and seed at the largest budget, and its `loss`
        is then their mean. For one that stopped earlier, `loss` is corrected for how hard its folds and
        budget were, and never leads the run; it is missing if nothing ties those to the rest of the run.
        One that failed anywhere has that `status` and no `loss`. `mean_loss` is the plain mean of its
        `evaluations` that succeeded at its largest `budget`, and `step` and `trial` are its first.
        """
        frame, parts = self._settled, []
        budgeted = frame["run"].isin([name for name, run in self.runs.items() if not run.any_budget])
        conditional = frame[["fold", "seed"]].notna().any(axis=1) | (frame["budget"].notna() & budgeted)
        apart = frame["run"].isin([*frame["run"][conditional], *(n for n, r in self.runs.items() if r.folds)])
        if len(plain := frame[~apart]):  # these have nothing to correct, so hundreds of runs can go at once
            keys = plain.groupby(_KEYS, sort=False).ngroup()
            result = results_of(plain.assign(pipeline_id=keys, budget=np.nan)).reset_index(drop=True)
            parts.append(plain.loc[~keys.duplicated(), _KEYS].reset_index(drop=True).join(result))
        for name, rows in frame[apart].groupby("run", sort=False):
            run = self.runs[str(name)]
            result = results_of(rows.assign(budget=np.nan) if run.any_budget else rows, run.folds)
            parts.append(result.reset_index().assign(run=name))
        columns = ["run", "pipeline_id", *RESULT_COLUMNS]
        if not parts:
            return pd.DataFrame(columns=columns).astype({"step": int, "loss": float, "complete": bool})
        table = pd.concat(parts)[columns]
        order = pd.Index(frame["run"].unique()).get_indexer(table["run"])
        return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)

    @cached_property
    def tasks(self) -> list[list[str]]:
        """The runs' names, in groups whose losses can be compared.

        Runs of one metric are one task if they are said to be, or if their results agree where they searched
        alike. Runs that name different datasets never are.
        """
        found = []
        for groups in declared_tasks(self.runs.values()):
            if len(groups) > 1:
                final = self.tried[self.tried["complete"] & ~self.tried["early"]]
                results = final.groupby(_KEYS, as_index=False, sort=False).agg({"loss": "mean"})
                found += joined(groups, results, self.table(results["pipeline_id"]))
            else:
                found += groups
        return self._in_order(found)

    def _in_order(self, tasks: Iterable[Iterable[str]]) -> list[list[str]]:
        place = {name: at for at, name in enumerate(self.runs)}
        kept = (sorted(place.keys() & set(names), key=place.__getitem__) for names in tasks)
        return sorted(filter(None, kept), key=lambda names: place[names[0]])

    @cached_property
    def task_of(self) -> dict[str, int]:
        """Each run's place in `tasks`."""
        return {name: number for number, names in enumerate(self.tasks) for name in names}

    @cached_property
    def unordered(self) -> dict[str, str]:
        """The runs whose trials are not in the order of a search, each with the reason from `order.py`."""
        tried = self.tried[["pipeline_id", "loss"]].astype({"pipeline_id": object})
        reasons = {
            str(name): why_unordered(self.runs[str(name)], tried.iloc[rows], take(self.tried_table, rows))
            for name, rows in self.tried.groupby("run", sort=False).indices.items()
        }
        return {name: reason for name, reason in reasons.items() if reason}

    @cached_property
    def foresight(self) -> Foresight | None:
        """Whether early results foretold final ones. None unless a trial stopped early with a result."""
        tried = self.tried
        return foresight(tried, self.curves, tried["run"].map(self.task_of)) if tried["early"].any() else None

    @cached_property
    def failures(self) -> Setbacks:
        """Of the rows of `tried`: those that failed or broke a constraint, and what that depended on."""
        return self._setbacks(self.tried["status"].isin([*FAILED, "infeasible"]))

    @cached_property
    def blind_stops(self) -> Setbacks:
        """The same for those that were pruned without a result, unless they only repeated a finished one."""
        counted = ~self.skipped_repeats
        return self._setbacks(self._is_blind & counted, counted.to_numpy())

    @property
    def _is_blind(self) -> pd.Series:
        return self.tried["early"] & self.tried["estimate"].isna()

    @cached_property
    def skipped_repeats(self) -> pd.Series:
        """For each row of `tried`, whether it was pruned at once, after its run had finished its settings."""
        tried, blind = self.tried, self._is_blind
        if not blind.any():
            return blind
        finished = (tried["loss"].notna() & ~tried["early"]).groupby([tried["run"], tried["pipeline_id"]])
        return blind & (finished.cumsum() > 0)

    @property
    def whole(self) -> np.ndarray:
        """For each row of `tried`, whether the trial drew all its values."""
        return (
            self.tried["undrawn"].isna().to_numpy()
            if "undrawn" in self.tried
            else np.ones(len(self.tried), bool)
        )

    def _setbacks(self, struck: pd.Series, counted: np.ndarray | bool = True) -> Setbacks:
        tried = self.tried
        judged = ~tried["status"].isin(["running", "invalid"]).to_numpy() & counted
        runs = tried.groupby("run", sort=False).indices if struck.any() else {}
        ordered = [np.asarray(rows) for name, rows in runs.items() if name not in self.unordered]
        return setbacks(self.tried_table, struck.to_numpy(), judged, self.whole, ordered)

    @cached_property
    def objectives(self) -> list[Objective]:
        """What the runs optimised, beginning with the one that `loss` measures."""
        return objectives_of(list(self.runs.values()))

    @cached_property
    def front(self) -> pd.DataFrame:
        """The rows of `to_frame()` that no other of their task beats on all objectives: the Pareto set."""
        return self.to_frame()[self.on_front[self.tried["status"] != "invalid"].to_numpy()]

    @cached_property
    def on_front(self) -> pd.Series:
        """For each row of `tried`, whether it is in `front`. Only a complete trial can be."""
        tried, columns = self.tried, [each.column for each in self.objectives]
        whole = tried[tried["complete"]].dropna(subset=columns)
        flags = pd.Series(False, tried.index)
        for names in self.tasks:
            own = whole.loc[whole["run"].isin(names), columns]
            flags[own.index] = unbeaten(own.to_numpy(float))
        return flags

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The learning curves: for a `row` of `tried`, its `run` and its `loss` after each `budget`.

        They are what trials reported on the way, or else a pipeline's results at several budgets.
        """
        return curves_of(self.frame, self._measured, self.tried_rows)

    @cached_property
    def observations(self) -> Observations:
        return Observations.of(self)

    @cached_property
    def searched_space(self) -> Space:
        """`space`, but a range that was inferred reaches only as far as the values tried."""
        is_inferred = any(run.inferred for run in self.runs.values())
        return as_searched(self.space, self._params) if is_inferred else self.space

    def table(self, ids: Iterable[str]) -> Table:
        """The parameters of these pipelines, on the scales of `searched_space`."""
        return take(self._table, pd.Index(list(self.pipelines)).get_indexer(list(ids)))

    @cached_property
    def _params(self) -> list[dict[str, Any]]:
        """Without the values that only stand in for what no trial of that pipeline drew."""
        params = dict(zip(self.pipelines, map(self.space.params, self.pipelines.values()), strict=True))
        if "undrawn" in self.frame:
            partial = self.frame[self.frame["undrawn"].notna()]
            partial = partial[~partial["pipeline_id"].isin(self.frame["pipeline_id"].drop(partial.index))]
            for key, names in partial.groupby("pipeline_id")["undrawn"]:
                never = set.intersection(*map(set, names))
                params[str(key)] = {
                    name: value for name, value in params[str(key)].items() if name not in never
                }
        return list(params.values())

    @cached_property
    def tried_table(self) -> Table:
        """The parameters of each row of `tried`, missing also where the trial stopped before it drew them."""
        table = self.table(self.tried["pipeline_id"])
        undrawn = self.tried["undrawn"].dropna().explode() if "undrawn" in self.tried else pd.Series()
        for name, rows in undrawn.groupby(undrawn).groups.items():
            if column := table.get(str(name)):
                kept = np.setdiff1d(np.flatnonzero(column.active), rows).tolist()
                table[column.name] = Column.of(
                    column.dimension, len(column.active), {row: column.values[row] for row in kept}
                )
        return table

    @cached_property
    def _table(self) -> Table:
        return tabulate(self.searched_space.dimensions, self._params)

    def by_pipeline(self) -> pd.DataFrame:
        """One row per run and pipeline, as in `results`, with a budget only if some pipeline has one."""
        return self.results.drop(columns="budget") if self.results["budget"].isna().all() else self.results

    @property
    def best(self) -> Best | None:
        """The best of the runs' last incumbents, at the largest budget. None if no run has one."""
        finals = self.finals[self.finals["loss"].abs() < np.inf]
        runs = [self.runs[name] for name in finals["run"]]
        if sum(finals["run"].isin(names).any() for names in self.tasks) > 1:
            raise PipeembError(
                "These runs differ in their metric or dataset, or their results do not show that they share "
                "one. So no pipeline is the best of them all. "
                f"Choose runs first, as in trials.select({runs[0].name!r}).best."
            )
        if not runs:
            return None
        budgets = self.frame[self.frame["loss"].notna()].groupby(["run", "pipeline_id"])["budget"].max()
        finals = finals.join(budgets, on=["run", "pipeline_id"])
        if any(run.any_budget for run in runs):
            finals["budget"] = 0
        finals = finals.fillna({"budget": 0})
        row = finals.sort_values(["budget", "loss"], ascending=[False, True]).iloc[0]
        run, pipeline, loss = self.runs[row["run"]], self.pipeline(row["pipeline_id"]), float(row["loss"])
        score = -loss if run.maximised else loss
        return Best(pipeline, self.space.params(pipeline), loss, score, run.test_loss, run.name)

    def to_frame(self) -> pd.DataFrame:
        """One row per trial, with a typed column per parameter, which is missing where it has no effect.

        A trial of our own searches is a pipeline with all its folds, and has the loss of `results`.
        `score` is the loss in the tool's own sign, and `scored_by` its metric. With several objectives each
        has a column too, in its own sign.
        A parameter named like another column gets `param_` first, and an objective `objective_`.
        """
        rows = np.flatnonzero(self.tried["status"] != "invalid")
        tried = self.tried.iloc[rows].reset_index(drop=True)
        ours = tried["run"].isin([name for name, run in self.runs.items() if run.tool == "pipeemb"])
        results = tried.join(self.results.set_index(_KEYS)["loss"].rename("result"), on=_KEYS)["result"]
        loss, ids = tried["loss"].mask(ours, results), tried["pipeline_id"]
        signs = tried["run"].map({name: -1.0 if run.maximised else 1.0 for name, run in self.runs.items()})
        texts = ids.map({key: str(self.pipelines[key]) for key in ids.unique()})
        tried["scored_by"] = tried["run"].map({name: run.metric for name, run in self.runs.items()})
        table = tried.assign(loss=loss, score=loss * signs.astype(float), pipeline=texts)[_TRIAL_COLUMNS]
        for name in (name for name in reversed(_DESCENT) if name in tried):
            table.insert(2, name, tried[name])
        for each in self.objectives if len(self.objectives) > 1 else ():
            name = f"objective_{each.name}" if each.name in _TRIAL_COLUMNS else each.name
            table.insert(table.columns.tolist().index("complete"), name, tried[each.column] * each.sign)
        params = {
            f"param_{name}" if name in table else name: _typed(column)
            for name, column in take(self.tried_table, rows).items()
            if column.active.any()
        }
        return table.join(pd.DataFrame(params))

    @cached_property
    def tried(self) -> pd.DataFrame:
        """A row for each trial, and for each pipeline that was skipped as invalid.

        `loss` is what was measured. A trial is `early` if it was pruned or ran below the full budget. For
        such a one, or one that is not `complete`, `estimate` is corrected and never leads; else it is the
        loss. `rank` is the estimate's within its run.
        """
        table = self._measured.assign(early=False)
        result, scored = table[_KEYS].join(self.results.set_index(_KEYS), on=_KEYS), table["loss"].notna()
        table["complete"] = result["complete"].astype(bool) & scored & ~(table["budget"] < result["budget"])
        best = table["loss"].where(table["complete"]).groupby(table["run"]).transform("min")
        corrected = result["loss"].fillna(table["loss"]).clip(lower=best).where(scored)
        table["estimate"] = table["loss"].where(table["complete"], corrected)
        uneven = (table["status"] == "pruned") | (
            table["budget"] < table["budget"].groupby(table["run"]).transform("max")
        )
        curves = self.curves.groupby("run").indices if uneven.any() else {}
        for name, own in table[table["run"].isin(table["run"][uneven])].groupby("run"):
            run = self.runs[str(name)]
            table.loc[own.index, "early"] = early = stopped_early(run, own, self.table(own["pipeline_id"]))
            guessed = estimates(run, own.assign(early=early), self.curves.iloc[curves.get(name, [])])
            if not run.any_budget:  # `results` has those that it could tie to the others
                guessed = guessed[(result["loss"].isna() | ~scored)[guessed.index]]
            table.loc[guessed.index, "estimate"] = guessed
        return table.assign(rank=ranks_in_runs(table, "estimate"))

    @cached_property
    def _measured(self) -> pd.DataFrame:
        furthest = self.frame["budget"].groupby(self.tried_rows).transform("max")
        frame = self._settled.assign(
            loss=self._settled["loss"].mask(self.frame["budget"] < furthest), budget=furthest
        )
        groups = frame.assign(status=frame["status"].where(frame["status"] != "ok")).groupby(self.tried_rows)
        extra = [name for name in ("undrawn", *_DESCENT) if name in frame]
        table = groups[[*_KEYS, "step", "trial", "budget", "status", "error", *extra]].first()
        table["folds"], table["seconds"] = groups["loss"].count(), groups["seconds"].sum(min_count=1)
        table["loss"] = groups["loss"].mean().where(lambda loss: table["status"].isna() & np.isfinite(loss))
        for each in self.objectives[1:]:
            table[each.column] = groups[each.column].mean().where(table["loss"].notna())
        return table.assign(status=table["status"].fillna("ok"))

    @cached_property
    def _settled(self) -> pd.DataFrame:
        """`frame`, but where a trial has a row for each epoch, each has its best loss and its status."""
        frame = self.frame
        spans = frame["run"].isin([name for name, run in self.runs.items() if run.any_budget])
        if not (spans := spans & self.tried_rows.duplicated(keep=False)).any():
            return frame
        keys = [self.tried_rows, frame["fold"], frame["seed"]]
        pruned = spans & (frame["status"] == "pruned").groupby(self.tried_rows).transform("any")
        best = frame["loss"].groupby(keys, dropna=False).transform("min").where(frame["loss"].notna())
        return frame.assign(
            loss=frame["loss"].mask(spans, best).mask(pruned), status=frame["status"].mask(pruned, "pruned")
        )

    def spent(self, over: str) -> pd.Series:
        """For each row of `frame`, what its run had spent by its end: "trials", "budget" or "seconds".

        Trials are counted in evaluations, and a pipeline that was skipped as invalid is none. Rows that are
        the epochs of one trial cost only what each adds.
        """
        frame, rows = self.frame, self.tried_rows
        if over not in COSTS:
            raise unknown("cost", over, COSTS)
        epochs = frame["run"].isin([name for name, run in self.runs.items() if run.any_budget])
        costs = {
            "trials": (frame["status"] != "invalid").astype(int),
            "budget": frame["budget"] - frame["budget"].groupby(rows).shift().where(epochs).fillna(0),
            "seconds": frame["seconds"],
        }[over]
        if len(frame) and not (costs > 0).any():
            raise PipeembError(f"These runs logged no {over}. Draw them over trials.")
        in_order = frame["step"].sort_values(kind="stable").index
        return costs.fillna(0).clip(lower=0)[in_order].groupby(frame["run"]).cumsum().sort_index()

    @cached_property
    def usual_cost(self) -> str:
        """What curves run over by default: "budget" where trials differ in it, and else "trials"."""
        budgets = self._measured.groupby("run")["budget"]
        return "budget" if (budgets.count() > 0).all() and (budgets.nunique() > 1).any() else "trials"

    @cached_property
    def tried_rows(self) -> pd.Series:
        """The row of `tried` that each row of `frame` belongs to.

        A trial spans its budgets in our own searches, and where the tool compares trials at any budget.
        """
        spanning = [name for name, run in self.runs.items() if run.tool == "pipeemb" or run.any_budget]
        frame = self.frame.assign(budget=self.frame["budget"].mask(self.frame["run"].isin(spanning)))
        alone = frame["step"].where(frame["trial"].isna() | (frame["status"] == "invalid"))
        keys = ["run", "trial", "alone", "pipeline_id", "budget"]
        return frame.assign(alone=alone).groupby(keys, sort=False, dropna=False).ngroup()

    def __len__(self) -> int:
        return self.tried_rows[self.frame["status"] != "invalid"].nunique()

    def _repr_html_(self) -> str:
        table = self.to_frame().sort_values(["complete", "loss"], ascending=[False, True])
        shown = table[["run", "trial", "status", "score", "complete", "pipeline"]].head(10)
        with pd.option_context("display.max_colwidth", None):
            html = shown.to_html(index=False, border=0, na_rep="-", float_format=as_figure)
        return f"<p>{escape(repr(self)[1:-1])}. The leading trials:</p>{html}"

    def __repr__(self) -> str:
        counts = f"{len(self.frame)} evaluations of {len(self.pipelines)} pipelines"
        return f"<Trials: {counts} in {', '.join(self.runs) or 'no run'}>"


def _with_columns(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    extra = [name for name in table.columns if name not in columns]
    return table.reindex(columns=[*columns, *extra]).astype(columns).reset_index(drop=True)


def _typed(column: Column) -> pd.Series:
    """Values of one type get its column type. A mixture stays, as 1 and 1.0 can differ in meaning."""
    values = pd.Series(column.values, dtype=object)
    given = values[column.active]
    kinds, gaps = set(map(type, given)), len(given) < len(values)
    types = {
        bool: "boolean" if gaps else "bool",
        int: "Int64" if gaps else "int64",
        float: "float64",
        str: TEXT,
    }
    if kinds == {int} and given.abs().max() >= 2**63:
        return values
    return values.astype(types.get(kinds.pop(), "object")) if len(kinds) == 1 else values
