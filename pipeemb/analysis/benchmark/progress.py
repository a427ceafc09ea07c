"""How far each optimiser had come after spending so much: its rank, regret and runs at the target."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pipeemb.analysis.comparison import SIGNIFICANCE
from pipeemb.analysis.study.ranking import rank_cells

MEASURES = ("rank", "regret", "reached")
OPENING = 10  # so many trials of a run are still as good as random
_POINTS, _RESAMPLES = 100, 200


@dataclass(frozen=True, eq=False)
class Progress:
    """Runs of every optimiser on every task, along one axis: trials, budget or seconds.

    `runs` is a roster. `tried` has their trials in order: the `run`, what it has `spent` so far, and the
    `loss`, which is missing unless the trial ran to its end.
    """

    over: str
    runs: pd.DataFrame
    tried: pd.DataFrame
    finished: Collection[str] = ()  # runs that were all allowed the same, and so did not stop early

    @cached_property
    def optimisers(self) -> list[str]:
        return list(self.runs["optimiser"].unique())

    @cached_property
    def lengths(self) -> pd.Series:
        return self.tried.groupby("run")["spent"].max().reindex(self.runs.index).fillna(0)

    @cached_property
    def limits(self) -> pd.Series:
        """How far each run counts. Where one stopped early, one run of each rival stops there too.

        Leaving a short run out would favour an optimiser whose bad runs end early, and letting the others
        go on would favour them.
        """
        runs = self.runs.assign(length=self.lengths.mask(self.runs.index.isin(self.finished), np.inf))
        runs["shortest"] = runs.groupby(["task", "seed"])["length"].transform("min")  # pairs up equal seeds
        limits: dict[str, float] = {}
        for _, own in runs.sort_values(["length", "shortest", "seed"]).groupby("task"):
            cells = [lengths for _, lengths in own.groupby("optimiser")["length"]]
            for cell in cells:
                shares = (np.arange(len(cell)) + 0.5) / len(cell)
                rivals = [other.to_numpy()[(shares * len(other)).astype(int)] for other in cells]
                limits.update(zip(cell.index, np.min(rivals, axis=0), strict=True))
        return pd.Series(limits, dtype=float).reindex(self.runs.index).clip(upper=self.lengths)

    @cached_property
    def counted(self) -> pd.DataFrame:
        """The rows of `tried` within the limits."""
        return self.tried[self.tried["spent"] <= self.tried["run"].map(self.limits) * (1 + 1e-9)]

    @cached_property
    def grid(self) -> np.ndarray:
        end = self.limits.max()
        if self.over == "trials":
            return np.arange(1, int(end) + 1)
        firsts = self.tried[self.tried["spent"] > 0].groupby("run")["spent"].min()
        return np.geomspace(min(firsts.median(), end / 2), end, _POINTS)

    @cached_property
    def best(self) -> np.ndarray:
        """The best loss so far of each run at each point of the grid. It is missing before a first result."""
        best, tried = np.full((len(self.runs), len(self.grid)), np.nan), self.counted
        columns = np.searchsorted(self.grid, tried["spent"]).clip(max=len(self.grid) - 1)
        np.fmin.at(best, (self.runs.index.get_indexer(tried["run"]), columns), tried["loss"].to_numpy(float))
        return np.asarray(np.fmin.accumulate(best, axis=1))

    @cached_property
    def finals(self) -> pd.Series:
        return pd.Series(self.best[:, -1], self.runs.index)

    @cached_property
    def task_ranks(self) -> pd.DataFrame:
        """At the end: a row for each task, and a column for each optimiser."""
        ranks = {
            task: _ranks([self.best[rows, -1:] for rows in cells])[:, 0, 0] for task, cells in self._cells()
        }
        return pd.DataFrame.from_dict(ranks, orient="index", columns=self.optimisers).rename_axis("task")

    @cached_property
    def ranking(self) -> pd.DataFrame:
        ranks = [_ranks([self.best[rows] for rows in cells])[:, 0] for _, cells in self._cells()]
        index, columns = pd.Index(self.grid, name=self.over), pd.Index(self.optimisers, name="optimiser")
        return pd.DataFrame(np.mean(ranks, axis=0).T, index, columns)

    @cached_property
    def regret(self) -> np.ndarray:
        """`best` from 0, for the best loss on its task, to 1, for the median opening trial or worse."""
        tried, tasks = self.counted, self.runs["task"]
        task = tried["run"].map(tasks)
        scored = tried["loss"].notna()
        opening = tried["loss"].where(scored.groupby(tried["run"]).cumsum() <= OPENING)
        least, most = tried["loss"].groupby(task).min(), tried["loss"].groupby(task).max()
        usual = opening.groupby(task).median().where(lambda median: median > least, most)
        span = (usual - least).where(usual > least, 1)
        regret = (self.best - tasks.map(least).to_numpy()[:, None]) / tasks.map(span).to_numpy()[:, None]
        return np.nan_to_num(regret.clip(max=1), nan=1)

    def curves(self, targets: Mapping[str, float] | None = None) -> pd.DataFrame:
        """A row for each optimiser and point, with each of `MEASURES` and the ends of its band.

        A task's target is the loss in `targets`, or else that at which the median run on it ended. The bands
        come from drawing each task's seeds again, with replacement.
        """
        tasks = self.runs["task"]
        wanted = tasks.map({**self.finals.groupby(tasks).median().to_dict(), **(targets or {})}).to_numpy()
        sparse = np.linspace(0, len(self.grid) - 1, _POINTS), np.geomspace(1, len(self.grid), 30) - 1
        points = np.unique(np.concatenate(sparse).round().astype(int))
        best, regret = self.best[:, points], self.regret[:, points]
        reached, random = best <= wanted[:, None], np.random.default_rng(0)
        sums = np.zeros((len(MEASURES), len(self.optimisers), 1 + _RESAMPLES, len(points)))
        for _, cells in self._cells():
            seeds = [tuple(self.runs["seed"].iloc[rows]) for rows in cells]
            drawn = {own: _resampled(len(own), random) for own in seeds}  # equal seeds may share their luck
            weights = [drawn[own] for own in seeds]
            sums[0] += _ranks([best[rows] for rows in cells], weights)
            for total, values in zip(sums[1:], (regret, reached), strict=True):
                total += [own @ values[rows] / len(rows) for own, rows in zip(weights, cells, strict=True)]
        columns: dict[str, np.ndarray] = {}
        for name, means in zip(MEASURES, sums / tasks.nunique(), strict=True):
            low, high = np.quantile(means[:, 1:], [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2], axis=1)
            columns |= {name: means[:, 0].ravel(), f"{name}_low": low.ravel(), f"{name}_high": high.ravel()}
        index = pd.MultiIndex.from_product([self.optimisers, self.grid[points]], names=["optimiser", "spent"])
        return pd.DataFrame(columns, index).reset_index()

    def _cells(self) -> Iterator[tuple[str, list[np.ndarray]]]:
        """For each task, the positions of each optimiser's runs, in the order of their seeds."""
        rows, seeds = self.runs.groupby(["task", "optimiser"]).indices, self.runs["seed"].to_numpy()
        rows = {cell: own[np.argsort(seeds[own], kind="stable")] for cell, own in rows.items()}
        for task in self.runs["task"].unique():
            yield task, [rows[task, optimiser] for optimiser in self.optimisers]


def _resampled(count: int, random: np.random.Generator) -> np.ndarray:
    """How often each run is drawn: once each in the first row, and with replacement in the rest."""
    return np.vstack([np.ones(count), random.multinomial(count, np.full(count, 1 / count), _RESAMPLES)])


def _ranks(cells: list[np.ndarray], weights: list[np.ndarray] | None = None) -> np.ndarray:
    """By optimiser, row of weights and point. Each cell has one optimiser's losses by run and point."""
    failed, means = [], []
    for losses, own in zip(cells, weights or [np.ones((1, len(cell))) for cell in cells], strict=True):
        scored = own @ np.isfinite(losses)
        failed.append(1 - scored / len(losses))
        means.append(own @ np.nan_to_num(losses) / scored.clip(min=1))
    return rank_cells(np.array(failed), np.array(means))
