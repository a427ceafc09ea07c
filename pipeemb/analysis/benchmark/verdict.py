"""Who won a benchmark, and since when. Two kinds of noise are allowed for: other seeds, and other tasks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pipeemb.analysis.benchmark.progress import Progress
from pipeemb.analysis.comparison import SIGNIFICANCE
from pipeemb.analysis.study.ranking import RankTest, rank_test
from pipeemb.wording import counted, in_prose, written


@dataclass(frozen=True, eq=False)
class Verdict:
    progress: Progress
    objective: str | None = None  # the one that is ranked, where there are several

    @cached_property
    def mean_ranks(self) -> pd.Series:
        """At the end, best first."""
        return self.progress.task_ranks.mean().sort_values(kind="stable")

    @cached_property
    def beats(self) -> list[tuple[str, str]]:
        """The better and the worse of each pair that differs on these tasks, beyond the noise of seeds.

        Holm's rule keeps the chance of any false pair under the level of significance.
        """
        runs, losses = self.progress.runs, self.progress.finals.fillna(np.inf).to_numpy()
        rows, tasks = runs.groupby(["task", "optimiser"]).indices, runs["task"].unique()
        scores = {
            pair: _lead([(losses[rows[task, pair[0]]], losses[rows[task, pair[1]]]) for task in tasks])
            for pair in combinations(self.mean_ranks.index, 2)
        }
        found = []
        for done, (better, worse) in enumerate(sorted(scores, key=lambda pair: -abs(scores[pair]))):
            if 2 * ndtr(-abs(scores[better, worse])) >= SIGNIFICANCE / (len(scores) - done):
                break
            if scores[better, worse] > 0 and self.mean_ranks[better] < self.mean_ranks[worse]:
                found.append((better, worse))
        if self.test and len(runs) == len(rows):  # with one seed each, the test over tasks is the sharper
            found += self.test.different_pairs
        return [pair for pair in scores if pair in found]

    @cached_property
    def test(self) -> RankTest | None:
        """Whether the order would hold on other tasks like these."""
        return rank_test(self.progress.task_ranks)

    @property
    def winner(self) -> str | None:
        leader, *rivals = self.mean_ranks.index
        return leader if rivals and all((leader, rival) in self.beats for rival in rivals) else None

    @property
    def headline(self) -> str:
        tasks, (leader, *rivals) = self.progress.task_ranks.index, self.mean_ranks.index
        where = f"On these {len(tasks):,} tasks" if len(tasks) > 1 else f"On {_called(tasks[0])}"
        where += f", by {self.objective} alone" if self.objective else ""
        level = self.mean_ranks.index[np.isclose(self.mean_ranks, self.mean_ranks.iloc[0])]
        beaten = [rival for rival in rivals if (leader, rival) in self.beats]
        if self.winner:
            return f"{where}, {leader} wins, beyond the noise of seeds"
        if len(level) > 1:
            return f"{where}, there is no winner: {in_prose(level, 3)} are level"
        if beaten:
            tied = in_prose([rival for rival in rivals if rival not in beaten], 3)
            return f"{where}, {leader} beats {in_prose(beaten, 3)}, but is within noise of {tied}"
        return f"{where}, there is no winner: {leader} leads, but within the noise of seeds"

    def lines(self) -> list[str]:
        ranks = [f"{name} {rank:.2f}" for name, rank in self.mean_ranks.items()]
        lines = [
            f"{self.headline}.",
            f"Mean rank for equal {self.progress.over} (1 is best): {in_prose(ranks, 12)}.{self._when()}",
        ]
        leader = self.mean_ranks.index[0]
        if others := [pair for pair in self.beats if pair[0] != leader]:
            lines.append(f"Beyond the noise of seeds, {_in_words(others)}.")
        return [*lines, self.beyond_these_tasks]

    @property
    def beyond_these_tasks(self) -> str:
        tasks = counted(len(self.progress.task_ranks), "task")
        if not (test := self.test):
            return "Nothing is claimed for other tasks: Friedman's test takes 3 rivals and 2 tasks."
        figures = f"(Friedman p = {test.p:.3g}, critical difference {test.critical_difference:.2f})"
        if pairs := test.different_pairs:
            return f"On other tasks like these, expect that {_in_words(pairs)} {figures}."
        return f"From {tasks}, no difference can be promised on others {figures}."

    def _when(self) -> str:
        ranking, leader = self.progress.ranking, self.mean_ranks.index[0]
        ahead = ranking[leader] < ranking.drop(columns=leader).min(axis=1) - 1e-9
        if not ahead.iloc[-1] or self.progress.tried["shuffled"].any():
            return ""
        if ahead.all():
            return f" {leader} ranks first throughout."
        start = np.flatnonzero(~ahead)[-1] + 1
        since, over = ranking.index[start].item(), self.progress.over
        about = written(float(f"{since:.2g}"))
        point = {"trials": f"trial {since}", "seconds": f"{about} seconds"}.get(over, f"a budget of {about}")
        return f" {leader} ranks first from {point} on."


def _in_words(pairs: list[tuple[str, str]]) -> str:
    beaten = {name: [worse for better, worse in pairs if better == name] for name, _ in pairs}
    return in_prose([f"{name} beats {in_prose(rivals)}" for name, rivals in beaten.items()], 4, "; ")


def _called(task: str) -> str:
    return "this task" if task == "task 1" else task


def _lead(tasks: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """Van Elteren's test: Wilcoxon's rank sums within each task, added up.

    It gives the standard errors by which the first optimiser's runs end lower than the second's.
    """
    lead = variance = step = 0.0
    for ours, theirs in tasks:
        both = np.concatenate([ours, theirs])
        count = len(both)
        centred = ((both[:, None] > both).sum(axis=1) - (both[:, None] < both).sum(axis=1)) / 2 / (count + 1)
        lead -= centred[: len(ours)].sum()
        variance += len(ours) * len(theirs) / (count * (count - 1)) * (centred @ centred)
        step = max(step, 0.5 / (count + 1))  # for continuity, or three seeds each would seem to be proof
    return float(np.sign(lead) * max(abs(lead) - step, 0) / np.sqrt(variance)) if variance else 0.0
