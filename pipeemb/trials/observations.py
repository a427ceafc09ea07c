"""What runs show. All that speaks of runs, models them or draws them reads this, and not their facts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pipeemb.pipeline import Pipeline
from pipeemb.space import Range, Space
from pipeemb.space.choices import listed
from pipeemb.space.table import Table, tabulate, take, varying
from pipeemb.space.unset import with_unset
from pipeemb.trials.objectives import Objective
from pipeemb.trials.order import is_swept
from pipeemb.trials.results import FAILED, ranks_of
from pipeemb.trials.stopping import stages

if TYPE_CHECKING:
    from pipeemb.trials.records import Trials

_FEW_POINTS = 20
_TREND = 2.5  # standard errors
_STAGES = ["opening", "opened", "midway"]


@dataclass(frozen=True, eq=False)
class Observations:
    """A row for each pipeline and task, if it has something to tell. `Trials.tasks` defines a task.

    `rows` has the `task` by number, the `pipeline_id`, its `loss`, and its `rank` within the task from 0 to
    1. It may be `complete`, or have stopped `early` at its `budget`, and then its loss is an estimate. A
    failure has an infinite loss, and a row only if its settings are to blame. The same goes for a trial that
    was pruned without a result. A row is `whole` if it drew all its values. `time` runs from 0 to 1 through
    its run, and is missing without an order. Further objectives have the columns that they name.

    A space of a few points has a row for each result, as all that it can tell lies in the repeats.
    """

    space: Space  # as it was searched
    pipelines: Sequence[Pipeline]
    rows: pd.DataFrame
    columns: Table
    objectives: Sequence[Objective] = ()
    blamed: Sequence[str] = ()  # the parameters on which failures, or stops without a result, depend
    only_improvements: bool = False  # the tool logged no others, so the rows are no sample of anything

    @classmethod
    def of(cls, trials: "Trials") -> "Observations":
        results = _results(trials)
        picked = results["run"].isin([name for name, run in trials.runs.items() if run.improvements_only])
        only_improvements = bool(picked.any() and picked.all())
        results = results[~picked | only_improvements]
        further = [each.column for each in trials.objectives[1:]]
        keys = ["task", "pipeline_id", "repeat"]
        # One run's complete result says more than another's estimate, and that more than a blind stop.
        surety = 2 * results["complete"] + (np.isfinite(results["loss"]) | ~results["early"])
        surest = results[surety == surety.groupby([results[key] for key in keys]).transform("max")]
        how = dict.fromkeys(["loss", "time", *_STAGES, *further], "mean") | dict.fromkeys(
            ["complete", "early", "whole", "budget"], "max"
        )
        rows = surest.groupby(keys, sort=False).agg(how).reset_index().drop(columns="repeat")
        ids = rows["pipeline_id"].tolist()
        pipelines = [trials.pipelines[key] for key in ids]
        rows = _ranked(rows.fillna({"loss": np.inf}))
        causes = trials.failures.causes + trials.blind_stops.causes
        blamed = [each.dimension.name for cause in causes for each in cause.slices]
        return cls(
            trials.searched_space,
            pipelines,
            rows,
            trials.table(ids),
            trials.objectives,
            blamed,
            only_improvements,
        )

    @classmethod
    def of_losses(cls, space: Space, losses: Mapping[Pipeline, float]) -> "Observations":
        """Of one task. A failure's loss is infinite."""
        rows = pd.DataFrame({"pipeline_id": [each.id for each in losses], "loss": list(losses.values())})
        rows = rows.assign(
            task=0,
            complete=np.isfinite(rows["loss"]),
            early=False,
            whole=True,
            **dict.fromkeys(["budget", "time", *_STAGES], np.nan),
        )
        return cls(space, list(losses), _ranked(rows), space.table(losses))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ranks(self) -> np.ndarray:
        return self.rows["rank"].to_numpy(float)

    def take(self, rows: np.ndarray) -> "Observations":
        """These rows, with the ranks that they had among all."""
        pipelines, own = [self.pipelines[row] for row in rows], self.rows.iloc[rows].reset_index(drop=True)
        return replace(self, pipelines=pipelines, rows=own, columns=take(self.columns, rows))

    @cached_property
    def settings(self) -> Table:
        """`columns`, but where nothing decides if a parameter is set, being unset is one of its values."""
        return with_unset(self.space, self.columns, self.rows["whole"].to_numpy(bool))

    @property
    def steered(self) -> bool:
        """Whether an optimiser may have chosen the rows: they got better or closer, or have no order."""
        times = self.rows["time"].to_numpy(float)
        if len(self) < 3 or np.isnan(times).any() or not np.ptp(times):
            return True
        gaps = [abs(each.places - np.nanmedian(each.places)) for each in varying(self.columns.values())]
        trends = [self.ranks, *(np.nan_to_num(gap, nan=np.nanmean(gap)) for gap in gaps)]
        falls = [
            -np.corrcoef(each, times)[0, 1] * np.sqrt(len(self)) for each in trends if np.ptp(each) > 1e-9
        ]
        return bool(falls) and max(falls[0], sum(falls) / np.sqrt(len(falls))) > _TREND

    @property
    def views(self) -> list["Observations"]:
        """The rows in ways that compare like with like. Slow starts and failures can hide what decides.

        Where trials stopped early, these are the finished ones, and all at a budget that many reached.
        """
        rows = self.rows
        finished = ~rows["early"] & np.isfinite(rows["loss"])
        if self.only_improvements:
            return []
        if finished.all():
            return [self]
        budgets = rows.groupby(["task", "opened"], dropna=False).ngroup()
        staged = [rows.assign(loss=rows["opening"], task=budgets), rows.assign(loss=rows["midway"])]
        staged = [own for own in staged if own["loss"].notna().any()]
        if not staged or np.isinf(rows["loss"]).any():
            staged.insert(0, rows)
        views = []
        for own in (rows.assign(loss=rows["loss"].where(finished)), *staged):
            view = replace(self, rows=own).take(np.flatnonzero(own["loss"].notna()))
            views.append(replace(view, rows=_ranked(view.rows)))
        return views

    def of_task(self, number: int) -> "Observations":
        return self.take(np.flatnonzero(self.rows["task"] == number))

    @cached_property
    def by_objective(self) -> list["Observations"]:
        """For each objective, the same rows with its losses and ranks."""
        if len(self.objectives) < 2:
            return [self]
        losses = [self.rows[each.column].fillna(np.inf) for each in self.objectives]
        return [
            replace(
                self, rows=_ranked(self.rows.assign(loss=loss)), objectives=[each._replace(column="loss")]
            )
            for each, loss in zip(self.objectives, losses, strict=True)
        ]

    @cached_property
    def overall(self) -> "Observations":
        """The same rows, ranked by their mean rank on all objectives."""
        if len(self.objectives) < 2:
            return self
        means = np.mean([each.ranks for each in self.by_objective], axis=0)
        return replace(self, rows=_ranked(self.rows.assign(loss=means)), objectives=())

    def sample(self, most: int) -> "Observations":
        """For work that more rows would only slow."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).permutation(len(self))[:most]))

    @cached_property
    def pooled(self) -> "Observations":
        """One row for each pipeline. Across tasks only ranks compare, so its loss is then its mean rank."""
        several = self.rows["task"].nunique() > 1
        if not several and self.rows["pipeline_id"].is_unique:
            return self
        first = self.take(np.flatnonzero(~self.rows["pipeline_id"].duplicated()))
        means = self.rows.groupby("pipeline_id", sort=False)[["rank", "loss"]].mean()
        ranks, losses = means["rank"].to_numpy(), means["rank" if several else "loss"].to_numpy()
        return replace(first, rows=first.rows.assign(task=0, loss=losses, rank=ranks))

    @property
    def losses(self) -> dict[Pipeline, float]:
        return dict(zip(self.pooled.pipelines, self.pooled.rows["loss"].tolist(), strict=True))


def _results(trials: "Trials") -> pd.DataFrame:
    """What each run shows of each of its pipelines."""
    tried, keys = trials.tried, ["run", "pipeline_id"]
    further = [each.column for each in trials.objectives[1:]]
    # Our own searches fit each pipeline in a process of its own, so its failure is its own too.
    ours = tried["run"].isin([name for name, run in trials.runs.items() if run.tool == "pipeemb"])
    failures = trials.failures.blamed | (trials.failures.struck & ours)
    tried = tried.assign(
        blamed=failures | trials.blind_stops.blamed,
        whole=trials.whole,
        time=_times(trials),
    )
    tried = tried.join(_stages(trials))
    facts = tried.groupby(keys, sort=False).agg(
        dict.fromkeys(["blamed", "whole", *_STAGES], "max") | {"time": "min"}
    )
    told = tried[tried["estimate"].notna() | tried["blamed"]]
    told = told.assign(
        reach=told["budget"].where(told["early"], np.inf).where(told["estimate"].notna()).fillna(-1)
    )
    told = told[told["reach"] == told.groupby(keys)["reach"].transform("max")]
    how = dict.fromkeys(["estimate", *further], "mean") | {"early": "min", "reached": "max"}
    furthest = told.assign(reached=told["budget"]).groupby(keys, sort=False).agg(how)
    results = trials.results.join(facts, on=keys).join(furthest, on=keys, how="inner")
    early = results["early"].astype(bool)
    any_budget = results["run"].isin([name for name, run in trials.runs.items() if run.any_budget])
    failed = results["status"].isin([*FAILED, "infeasible"])
    results = results.assign(
        loss=results["loss"].mask(any_budget | results["loss"].isna(), results["estimate"]).mask(failed),
        complete=results["complete"] & ~early,
        early=early & ~failed,
        budget=results["reached"],
        repeat=0,
    )
    results = results[results["loss"].notna() | results["blamed"]].sort_index()
    results = results.assign(task=results["run"].map(trials.task_of), loss=results["loss"].fillna(np.inf))
    if results["pipeline_id"].nunique() >= _FEW_POINTS or trials.frame["fold"].notna().any() or ours.any():
        return results
    final = tried[tried["complete"] & ~tried["early"]].drop_duplicates([*keys, "loss"])
    final = final[final.duplicated(keys, keep=False)].assign(task=lambda t: t["run"].map(trials.task_of))
    repeated = pd.MultiIndex.from_frame(results[keys]).isin(pd.MultiIndex.from_frame(final[keys]))
    return pd.concat([results[~repeated], final.assign(repeat=final.index)]) if len(final) else results


def _stages(trials: "Trials") -> pd.DataFrame:
    stopping = trials.tried["run"][trials.tried["early"]]
    curves = trials.curves[trials.curves["run"].isin(stopping)].groupby("run") if len(stopping) else ()
    parts = [stages(own) for _, own in curves]
    return pd.concat(parts) if parts else pd.DataFrame(columns=_STAGES, dtype=float)


def _times(trials: "Trials") -> np.ndarray:
    times = np.full(len(trials.tried), np.nan)
    for name, rows in trials.tried.groupby("run", sort=False).indices.items():
        if name not in trials.unordered and not is_swept(take(trials.tried_table, np.asarray(rows))):
            times[rows] = np.linspace(0, 1, len(rows))
    return times


def _ranked(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(rank=rows.groupby("task")["loss"].transform(ranks_of).astype(float))


def as_searched(space: Space, params: Sequence[Mapping[str, object]]) -> Space:
    """The space without the margins that were added to ranges inferred from these values."""
    guessed = {name: dimension for name, dimension in space.dimensions.items() if dimension.guessed}
    changes = {}
    for name, column in tabulate(guessed, params).items():
        seen = column.numbers[np.isfinite(column.numbers)]
        if len(seen) and np.ptp(seen) > 0:
            words = [choice for choice in listed(column.dimension.domain) if not isinstance(choice, Range)]
            changes[name] = [*words, (seen.min(), seen.max())]
    return space.narrow(changes)
