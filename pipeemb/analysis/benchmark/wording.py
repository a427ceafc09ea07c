"""A benchmark in plain lines."""

from collections.abc import Iterator

import pandas as pd

from pipeemb.analysis.benchmark.habits import GOOD, PART, in_words
from pipeemb.analysis.benchmark.progress import Progress
from pipeemb.trials import Trials
from pipeemb.wording import counted, in_prose, written

TERMS = (
    f"Early and late are the first and last {PART:.0%} of a run. "
    f"The good ground is the best {GOOD:.0%} of all that was tried on a task."
)
_MOST_DESCRIBED = 12


def grouping(runs: pd.DataFrame, nouns: tuple[str, str]) -> str:
    optimisers, tasks = runs["optimiser"].unique(), runs["task"].unique()
    seeds = runs.groupby(["task", "optimiser"]).size()
    fewest = f"{seeds.min()} to " if seeds.min() < seeds.max() else ""
    named = "" if list(tasks) == ["task 1"] else f" ({in_prose(tasks)})"
    return (
        f"{counted(len(runs), 'run')}: {counted(len(optimisers), *nouns)} ({in_prose(optimisers)}) on "
        f"{counted(len(tasks), 'task')}{named}, with {fewest}{counted(seeds.max(), 'seed')} each."
    )


def gaps(runs: pd.DataFrame) -> Iterator[str]:
    if len(broken := runs.index[runs["broke_off"]]):
        yield f"Left out of the ranking, for ending within a few trials: {in_prose(broken, 4)}."
    runs = runs[~runs["broke_off"]]
    seeds, ranked = pd.crosstab(runs["task"], runs["optimiser"]), runs[runs["ranked"]]
    for optimiser in seeds.columns.difference(ranked["optimiser"].unique()):
        absent = in_prose(seeds.index[seeds[optimiser] == 0])
        yield f"{optimiser} is missing on {absent}, so it is left out of the ranking."
    seeds = seeds[ranked["optimiser"].unique()]
    if len(tasks := seeds.index.difference(ranked["task"].unique())):
        cells = [f"{in_prose(seeds.columns[seeds.loc[task] == 0])} on {task}" for task in tasks]
        which = "That task is" if len(tasks) == 1 else "Those tasks are"
        yield f"Runs are missing of {in_prose(cells, joint='; ')}. {which} left out of the ranking."
    most, cells = seeds.max(axis=1), seeds.drop(index=tasks).stack(future_stack=True)
    fewer = [
        f"{optimiser} on {task} ({count} of {most[task]})"
        for task, optimiser, count in cells.reset_index().itertuples(index=False)
        if count < most[task]
    ]
    if fewer:
        yield f"Seeds are missing of {in_prose(fewer)}. Each mean is over the seeds that there are."


def inequalities(progress: Progress, trials: Trials) -> Iterator[str]:
    lengths, limits, unit = progress.lengths, progress.limits, progress.over
    span = f"{_amount(lengths.min())} to {_amount(lengths.max())} {'in budget' if unit == 'budget' else unit}"
    if cut := int(progress.tried["run"].drop(progress.counted.index).nunique()):
        yield (
            f"The runs are of unequal length, from {span} (the shortest is {lengths.idxmin()}). So that none "
            f"gains by running longer, {counted(cut, 'run')} count only as far as a rival's on the same task."
        )
    elif unit == "trials" and limits.nunique() > 1 and not progress.finished:
        yield f"The runs are of unequal length, from {span}, but alike for all rivals."
    if len(empty := progress.finals.index[progress.finals.isna()]):
        yield f"No trial ran to its end in {in_prose(empty, 3)}. Such runs rank their optimiser lower."
    if len(shuffled := progress.tried["run"][progress.tried["shuffled"]].unique()):
        yield (
            f"The order of the trials is lost in {in_prose(shuffled, 3)}. They are taken in a random one, "
            "so only the end of a curve tells of the search, and early and late mean nothing."
        )
    runs = [trials.runs[name] for name in progress.runs.index]
    if partial := [run.name for run in runs if run.improvements_only]:
        yield f"Only improvements were logged in {in_prose(partial, 3)}, so more was spent than is counted."
    if several := next((run for run in runs if run.other_objectives), None):
        yield f"Only {several.metric} is ranked, and not {in_prose(several.other_objectives or ())}."


def _amount(spent: float) -> str:
    return f"{spent:,.0f}" if spent >= 10 or spent % 1 == 0 else written(spent)


def conduct(habits: pd.DataFrame, objective: str | None) -> Iterator[str]:
    for optimiser, habit in habits.head(_MOST_DESCRIBED).iterrows():
        claims = [f"{claim} ({figure})" for claim, figure in in_words(habit)]
        yield f"{optimiser} {in_prose(claims)}."
    rest = len(habits) - _MOST_DESCRIBED
    terms = f"{TERMS[:-1]}, by {objective} alone." if objective else TERMS
    yield terms + (f" The table of optimisers has {rest} more." if rest > 0 else "")


def shared_effects(importance: pd.DataFrame, overall: pd.Index, objective: str | None) -> Iterator[str]:
    """`overall` also has the parameters whose effects are too faint to show on any one task."""
    matters, count = importance > 0, importance.shape[1]
    tasks = "both tasks" if count == 2 else f"all {count} tasks"
    if overall.empty:
        yield "No parameter's effect stands out from chance."
    if everywhere := list(importance.index[matters.all(axis=1)]):
        shares = [f"{name} ({max(importance.loc[name].mean(), 0.01):.0%})" for name in everywhere]
        where = f" on {tasks}" if count > 1 else ""
        share = " to any objective, by its largest share" if objective else ", by its share"
        yield f"What matters{where}{share} of the variation in rank: {in_prose(shares, 8)}."
    elif len(importance):
        yield f"No parameter stands out on {tasks}."
    some = [
        f"{name} on {in_prose(row.index[row]) if row.sum() <= 3 else f'{row.sum()} of them'}"
        for name, row in matters.drop(index=everywhere).iterrows()
    ]
    if some:
        yield f"What stands out on some tasks only: {in_prose(some, 8, joint='; ')}."
    if len(faint := overall.drop(importance.index)):
        yield f"What stands out only in all results together: {in_prose(faint, 8)}."
