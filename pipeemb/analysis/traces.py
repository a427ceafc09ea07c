"""Where searches went on a map, and how their best loss fell."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from pipeemb.analysis.ancestry import ancestry
from pipeemb.atlas import Atlas
from pipeemb.space import Space
from pipeemb.trials import Run, Trials
from pipeemb.trials.objectives import MOST_FOR_VOLUME, volumes
from pipeemb.trials.results import ranks_in_runs

_KEYS = ["run", "pipeline_id"]


@dataclass(frozen=True)
class Measure:
    """What a run's losses are, for showing them as the optimiser did."""

    metric: str
    maximised: bool

    @classmethod
    def of(cls, run: Run) -> "Measure":
        return cls(run.metric, run.maximised)

    @property
    def sign(self) -> int:
        """A loss times this is the score as people know it."""
        return -1 if self.maximised else 1

    @property
    def direction(self) -> str:
        return f"({'higher' if self.maximised else 'lower'} is better)"

    def __str__(self) -> str:
        return f"{self.metric} {self.direction}"


@dataclass(frozen=True)
class Traces:
    """Searches placed on a map. Both tables have run, step, pipeline_id, loss, x, y and island."""

    # `Trials.results`, with each one's rank in its run from 0 to 1, and whether its loss is `partial`:
    # estimated from fewer folds or seeds than another's, as when it lost a race, or from a pruned start.
    # It is `ordered` if its run's order is known, and `on_front` if it is in the Pareto set.
    visits: pd.DataFrame
    incumbents: pd.DataFrame  # as logged; `on_path` marks one of each step's set, the best on the objective

    def select(self, runs: Iterable[Run], until: float = np.inf) -> "Traces":
        names = [run.name for run in runs]
        tables = self.visits, self.incumbents
        return Traces(*(table[table["run"].isin(names) & (table["step"] <= until)] for table in tables))

    @property
    def finals(self) -> pd.DataFrame:
        """The end of each run's path."""
        return self.incumbents[self.incumbents["on_path"]].drop_duplicates("run", keep="last")

    def visit_shares(self) -> pd.Series:
        """By island, the share of a run's pipelines that lay there, averaged over the runs."""
        tried = self.visits[self.visits["status"] != "invalid"]
        return pd.crosstab(tried["run"], tried["island"], normalize="index").mean()


@lru_cache(maxsize=4)  # the figure and the page both ask
def place_trials(atlas: Atlas, trials: Trials) -> Traces:
    visits, incumbents = trials.results.copy(), _marked(_paths(trials))
    ids = pd.concat([visits["pipeline_id"], incumbents["pipeline_id"]]).unique()
    pipelines = [trials.pipeline(pipeline_id) for pipeline_id in ids]
    positions, island = atlas.locate(pipelines)
    places = pd.DataFrame(positions, index=ids, columns=["x", "y"]).assign(island=island)
    stopped = (
        trials.tried[trials.tried["status"] == "pruned"].groupby(["run", "pipeline_id"])["estimate"].min()
    )
    guessed = visits.join(stopped[np.isfinite(stopped)], on=["run", "pipeline_id"])["estimate"]
    visits["loss"] = visits["loss"].fillna(guessed.where(visits["status"] == "pruned"))
    visits["partial"] = visits["loss"].notna() & ~visits["complete"]
    visits["rank"] = ranks_in_runs(visits, "loss")
    visits["ordered"] = ~visits["run"].isin(list(trials.unordered))
    front = trials.tried[trials.on_front] if trials.objectives[1:] else trials.tried.head(0)
    visits["on_front"] = pd.MultiIndex.from_frame(visits[_KEYS]).isin(pd.MultiIndex.from_frame(front[_KEYS]))
    # The order of a sorted table is no path, so only its end is kept.
    is_path = ~incumbents["run"].isin(list(trials.unordered)) | incumbents["ancestor"]
    incumbents = incumbents[is_path | ~incumbents.duplicated("run", keep="last")]
    return Traces(visits.join(places, on="pipeline_id"), incumbents.join(places, on="pipeline_id"))


def _paths(trials: Trials) -> pd.DataFrame:
    """Each run's incumbents, or where it logged parents the ancestry of its best."""
    paths = trials.incumbents.assign(ancestor=False)
    for run in trials.runs if "parents" in trials.frame else ():
        if len(line := ancestry(trials, run)):
            line = line[list(trials.incumbents.columns)].assign(ancestor=True)
            paths = pd.concat([paths[paths["run"] != run], line], ignore_index=True)
    return paths


def _marked(incumbents: pd.DataFrame) -> pd.DataFrame:
    return incumbents.assign(on_path=~incumbents.duplicated(["run", "step"], keep="last"))


def final_space(run: Run) -> Space:
    """What the run could still reach when it ended: less than its space, if it dropped predictors."""
    return run.space.restrict(run.kept) if run.dropped else run.space


def by_strategy(trials: Trials) -> dict[str, list[Run]]:
    """The runs that share a panel, under its title: a strategy's seeds on one task, or a run alone."""
    several_datasets = len({run.dataset for run in trials.runs.values()}) > 1
    groups: dict[str, list[Run]] = {}
    for run in trials.runs.values():
        title = str(run.strategy or run.name)
        if several_datasets and run.strategy and run.dataset:
            title += f" on {run.dataset}"
        groups.setdefault(title, []).append(run)
    apart: dict[str, list[Run]] = {}
    for title, runs in groups.items():
        is_one_task = len(runs) == 1 or len({trials.task_of[run.name] for run in runs}) == 1
        apart |= {title: runs} if is_one_task else {run.name: [run] for run in runs}
    return apart


def by_evaluations(trials: Trials, table: pd.DataFrame) -> pd.DataFrame:
    """The table with steps that count only real evaluations. Skipping an invalid pipeline costs none."""
    skipped = trials.frame[trials.frame["status"] == "invalid"].groupby("run")["step"]
    steps = table["step"].copy()
    for run, own in skipped:
        steps[table["run"] == run] -= np.searchsorted(np.sort(own), steps[table["run"] == run], "right")
    return table.assign(step=steps)


def best_so_far(trials: Trials, over: str = "trials") -> pd.DataFrame:
    """The logged incumbent's score against what `Trials.spent` counts: strategy, step, score, low, high.

    Over several seeds `score` is the median, and `low` and `high` the extremes. A curve starts when every
    seed has a score and lasts to the longest seed's last evaluation. It rises where the optimiser's log does.
    """
    incumbents = _marked(trials.incumbents)
    path = incumbents[incumbents["on_path"] & np.isfinite(incumbents["loss"])]
    signs = path["run"].map({name: Measure.of(run).sign for name, run in trials.runs.items()})
    return _curves(trials, path.assign(score=path["loss"] * signs.astype(float)), over)


def regrets(trials: Trials, over: str = "trials") -> pd.DataFrame:
    """As `best_so_far`, for several tasks: the score is the share of its task's results that are better."""
    incumbents = _marked(trials.incumbents)
    path = incumbents[incumbents["on_path"] & np.isfinite(incumbents["loss"])].assign(score=np.nan)
    for names in trials.tasks:
        losses = np.sort(trials.tried["estimate"][trials.tried["run"].isin(names)].dropna())
        own = path["run"].isin(names)
        path.loc[own, "score"] = np.searchsorted(losses, path["loss"][own]) / max(len(losses), 1)
    return _curves(trials, path, over)


def hypervolumes(trials: Trials, over: str = "trials") -> pd.DataFrame:
    """As `best_so_far`, for several objectives: the score is the hypervolume of the run's front so far.

    That is the share that the front beats of the box from a task's best results to just past its worst.
    With more than five objectives, the table is empty.
    """
    columns = [each.column for each in trials.objectives]
    ends = trials.frame["step"].groupby(trials.tried_rows).max()
    done = trials.tried.assign(step=ends, score=np.nan)[trials.tried["complete"]].dropna(subset=columns)
    done = done.sort_values("step", kind="stable")
    for names in trials.tasks if len(columns) <= MOST_FOR_VOLUME else ():
        task = done[done["run"].isin(names)]
        best, worst = task[columns].min().to_numpy(), task[columns].max().to_numpy()
        for _, own in task.groupby("run"):
            done.loc[own.index, "score"] = volumes(own[columns].to_numpy(), best, worst)
    return _curves(trials, done.dropna(subset="score").drop_duplicates(["run", "score"]), over)


def _curves(trials: Trials, path: pd.DataFrame, over: str) -> pd.DataFrame:
    """`path` has the run, the step and the score of each change."""
    spent = trials.frame[["run", "step"]].assign(spent=trials.spent(over)).sort_values("step", kind="stable")
    ends = spent.groupby("run")["spent"].max()
    path = pd.merge_asof(path.sort_values("step", kind="stable"), spent, on="step", by="run")
    path = path.assign(step=path["spent"].fillna(0).astype(ends.dtype)).drop_duplicates(
        ["run", "step"], keep="last"
    )
    curves = []
    for strategy, runs in by_strategy(trials).items():
        names = [run.name for run in runs]
        scores = path[path["run"].isin(names)].pivot(index="step", columns="run", values="score")
        if scores.empty:
            continue
        scores = scores.reindex(scores.index.union([ends[ends.index.isin(names)].max()])).ffill().dropna()
        spread = {"score": scores.median(axis=1), "low": scores.min(axis=1), "high": scores.max(axis=1)}
        curves.append(pd.DataFrame({"strategy": strategy, "step": scores.index, **spread}))
    columns = ["strategy", "step", "score", "low", "high"]
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=columns)


def plotted_range(losses: pd.Series) -> tuple[float, float]:
    """Wider than `usual_range`, as an axis tells more losses apart than colours do."""
    known = losses[np.isfinite(losses)]
    if known.empty:
        return 0.0, 1.0
    best = known.min()
    worst = known[known <= best + 4 * (known.drop_duplicates().quantile(0.75, "lower") - best)].max()
    worst = worst if worst > best else known.max()
    return float(best), float(worst if worst > best else best + (abs(best) or 1) / 100)


def usual_range(losses: pd.Series) -> tuple[float, float]:
    """From the best loss to the worst that is not an outlier, so that a few disasters flatten no scale."""
    distinct = np.unique(losses[np.isfinite(losses)])
    if not len(distinct):
        return 0.0, 1.0
    best, middle = distinct[0], distinct[len(distinct) // 2]
    worst = distinct[distinct <= best + 3 * (middle - best)][-1]
    return float(best), float(worst if worst > best else best + (abs(best) or 1) / 100)
