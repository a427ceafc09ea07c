"""A benchmark's tables and lines, each worked out when it is first asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from pipeemb.analysis.benchmark import wording
from pipeemb.analysis.benchmark.habits import habits, marked
from pipeemb.analysis.benchmark.progress import OPENING, Progress
from pipeemb.analysis.benchmark.roster import complete_block, roster
from pipeemb.analysis.benchmark.routes import Whereabouts, whereabouts
from pipeemb.analysis.benchmark.verdict import Verdict
from pipeemb.atlas import Atlas
from pipeemb.culling.strategies import retitled
from pipeemb.errors import PipeembError, unknown
from pipeemb.trials import Trials
from pipeemb.trials.importance import what_matters
from pipeemb.trials.order import SORTED, UNKNOWN
from pipeemb.trials.records import COSTS

_MOST_JUDGED = 1_500  # results of one task


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    """Runs of several optimisers, compared within each task. `str()` gives the lines."""

    FILES = (
        *("ranking.csv", "standings.csv", "scores-by-task.csv"),
        *("ranked-runs.csv", "ranking-curves.csv", "importance-by-task.csv"),
    )

    atlas: Atlas
    trials: Trials
    over: str | None = None  # what they are judged by, in place of the first of `costs`
    _progress: dict[str, Progress] = field(default_factory=dict, init=False)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """By run: its `task`, `optimiser` and `seed`, whether it `broke_off`, and whether it is `ranked`."""
        runs = roster(self.trials)
        runs["broke_off"] = _broke_off(self.trials, runs)
        if (ranked := complete_block(runs[~runs["broke_off"]])).empty:
            raise PipeembError(
                "No two optimisers ran on the same task, so none can be ranked. If they did, say so with "
                "--names '{task}/{optimiser}/{seed}' (names= in Python)."
            )
        return runs.assign(ranked=runs.index.isin(ranked.index))

    @cached_property
    def _tried(self) -> pd.DataFrame:
        """The ranked runs' trials in order. One that did not run to its end has no loss.

        Where the order is lost, as in a table that was sorted by score, a random one favours nobody.
        """
        runs, tried = self.runs[self.runs["ranked"]], self.trials.tried
        tried = tried[tried["run"].isin(runs.index) & ~tried["status"].isin(["invalid", "running"])]
        tried = tried.assign(loss=tried["loss"].where(tried["complete"]), trials=1)
        lost = [name for name, why in self.trials.unordered.items() if why in (SORTED, UNKNOWN)]
        tried["shuffled"] = tried["run"].isin(lost)
        tried["step"] = tried["step"].mask(
            tried["shuffled"], np.random.default_rng(0).permutation(len(tried))
        )
        return tried.sort_values("step", kind="stable").join(runs[["task", "optimiser"]], on="run")

    @cached_property
    def costs(self) -> list[str]:
        """What all runs have logged of what they spent. The first is the fairest to judge them by."""
        tried = self._tried
        logged = [name for name in COSTS if (tried[name] > 0).groupby(tried["run"]).any().all()]
        if tried.groupby("task")["budget"].nunique().max() < 2:
            logged = [name for name in logged if name != "budget"]
        return sorted(logged, key=lambda name: (name != self._allowance, name != "budget"))

    @cached_property
    def _allowance(self) -> str | None:
        """Whether our own searches were all given the same trials, or the same seconds."""
        first, *others = (run.budget or {} for run in self.trials.runs.values())
        given = (name for name in ("seconds", "trials") if first.get(name))
        return next(given, None) if all(other == first for other in others) else None

    def progress(self, over: str | None = None) -> Progress:
        over = over or self.over or self.costs[0]
        if over not in COSTS:
            raise unknown("cost", over, COSTS)
        if over not in self.costs:
            raise PipeembError(
                f"Not all of these runs tell their trials apart by {over}. Use {self.costs[0]}."
            )
        if over not in self._progress:
            tried = self._tried.assign(spent=self._spent(over))
            ended = [name for name, run in self.trials.runs.items() if run.ended and over == self._allowance]
            self._progress[over] = Progress(over, self.runs[self.runs["ranked"]], tried, ended)
        return self._progress[over]

    def _spent(self, over: str) -> pd.Series:
        """By the end of each trial. One with all its folds counts as one, but SMAC counts every fit."""
        tried = self._tried
        counted = tried[over].fillna(0).groupby(tried["run"]).cumsum()
        smacs = tried["run"].isin([name for name, run in self.trials.runs.items() if run.tool == "SMAC"])
        logged = self.trials.spent(over).groupby(self.trials.tried_rows).max()
        return counted.mask(~tried["shuffled"] & (smacs | (over != "trials")), logged)

    @property
    def ranking(self) -> pd.DataFrame:
        """A row for each count of trials and a column for each optimiser: its mean rank over the tasks."""
        return self.progress("trials").ranking

    def curves(self, over: str | None = None, targets: Mapping[str, float] | None = None) -> pd.DataFrame:
        """Mean `rank`, normalised `regret` and the share of runs that `reached` the target, with their bands.

        `over` is what was spent: "trials", "budget" or "seconds". `targets` gives tasks a score to reach, in
        place of that at which their median run ended.
        """
        for task in targets or ():
            if task not in self._signs:
                raise unknown("task", task, self._signs.index)
        return self.progress(over).curves(
            {task: self._signs[task] * at for task, at in (targets or {}).items()}
        )

    @cached_property
    def _signs(self) -> pd.Series:
        firsts = self.runs.drop_duplicates("task")
        return pd.Series(
            [-1 if self.trials.runs[name].maximised else 1 for name in firsts.index], firsts["task"]
        )

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each task and a column for each optimiser: the mean over seeds of the best score."""
        progress = self.progress()
        means = progress.finals.groupby([progress.runs["task"], progress.runs["optimiser"]]).mean().unstack()
        means = means.loc[progress.task_ranks.index, self.verdict.mean_ranks.index]
        return means.mul(self._signs[means.index], axis=0)

    @cached_property
    def verdict(self) -> Verdict:
        first, *others = self.trials.objectives
        return Verdict(self.progress(), first.name if others else None)

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row for each optimiser, the best first: how it ended, and how it searched."""
        ends = self.curves().drop_duplicates("optimiser", keep="last").set_index("optimiser")
        table = ends[["rank", "regret", "reached"]].join(self.habits)
        return table.loc[self.verdict.mean_ranks.index].rename_axis("optimiser")

    @cached_property
    def _marked(self) -> pd.DataFrame:
        return marked(self.progress().counted)

    @cached_property
    def habits(self) -> pd.DataFrame:
        return habits(self.trials, self._marked)

    @cached_property
    def whereabouts(self) -> Whereabouts:
        return whereabouts(self.atlas, self.trials, self._marked)

    @cached_property
    def importance_by_task(self) -> pd.DataFrame:
        """A row for each parameter that matters and a column for each task: its share there, or else 0."""
        observed, shares = self.trials.observations, {}
        for number, names in enumerate(self.trials.tasks):
            shares[self.runs["task"][names[0]]] = what_matters(
                observed.of_task(number).sample(_MOST_JUDGED)
            ).shares
        table = pd.DataFrame(shares).fillna(0.0).rename_axis(index="parameter", columns="task")
        return table.loc[table.mean(axis=1).sort_values(ascending=False, kind="stable").index]

    @property
    def importance(self) -> pd.Series:
        """The mean share of each parameter that matters on any task, or on all together, largest first."""
        shares = self.importance_by_task.mean(axis=1).combine_first(
            what_matters(self.trials.observations).shares
        )
        return shares.sort_values(ascending=False).rename("share")

    @property
    def nouns(self) -> tuple[str, str]:
        """What one of the rivals is called, and several."""
        are_cullings = all(run.kind for run in self.trials.runs.values())
        return ("strategy", "strategies") if are_cullings else ("optimiser", "optimisers")

    @property
    def grouping(self) -> str:
        return wording.grouping(self.runs, self.nouns)

    @property
    def caveats(self) -> list[str]:
        """What is missing or unequal, and what was done about it."""
        return [*wording.gaps(self.runs), *wording.inequalities(self.progress(), self.trials)]

    def lines(self) -> list[str]:
        """How the runs were grouped, who wins, how each searches, and what matters."""
        order = self.verdict.mean_ranks.index
        lines = [
            self.grouping,
            *self.caveats,
            *self.verdict.lines(),
            *self._at_equal_seconds(),
            *wording.conduct(self.habits.reindex(order).dropna(subset="runs"), self.verdict.objective),
            *wording.shared_effects(self.importance_by_task, self.importance.index, self.verdict.objective),
        ]
        return list(map(retitled, lines)) if any(run.kind for run in self.trials.runs.values()) else lines

    def _at_equal_seconds(self) -> list[str]:
        """Only if that has another winner."""
        if "seconds" not in self.costs or self.progress().over == "seconds":
            return []
        winner = Verdict(self.progress("seconds")).winner
        is_other = winner not in (None, self.verdict.mean_ranks.index[0])
        return [f"At equal seconds, {winner} wins instead, beyond the noise of seeds."] if is_other else []

    def files(self) -> dict[str, pd.DataFrame]:
        """The tables that `explore` writes, by their files' names."""
        progress, signs = self.progress(), self.runs["task"].map(self._signs)
        runs = self.runs.assign(best=progress.finals * signs, spent=progress.lengths, counted=progress.limits)
        curves = pd.concat({over: self.curves(over) for over in self.costs}, names=["over", "row"]).droplevel(
            "row"
        )
        tables = self.ranking, self.standings, self.results, runs, curves, self.importance_by_task
        return {
            name: table.reset_index(allow_duplicates=True)
            for name, table in zip(self.FILES, tables, strict=True)
        }

    def __str__(self) -> str:
        return "\n".join(self.lines())

    __repr__ = __str__


def _broke_off(trials: Trials, runs: pd.DataFrame) -> pd.Series:
    """Runs that ended in their opening, long before their other seeds. Their luck would swamp every mean."""
    lengths = trials.tried.groupby("run").size().reindex(runs.index, fill_value=0)
    usual = lengths.groupby([runs["task"], runs["optimiser"]]).transform("median")
    # So is a baseline of a few trials, or all its rivals would be cut to its length.
    second = usual.groupby([runs["task"], runs["optimiser"]]).first().groupby("task").nlargest(2)
    usual = usual.clip(lower=runs["task"].map(second.groupby(level=0).min()))
    is_ours = [trials.runs[name].tool == "pipeemb" for name in runs.index]  # which know that they ended
    return (lengths < OPENING) & (lengths <= usual / 5) & ~np.array(is_ours)
