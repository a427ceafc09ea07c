"""Each run's task, optimiser and seed, and which of the runs can be ranked against one another."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from pipeemb.trials import Run, Trials


def roster(trials: Trials) -> pd.DataFrame:
    """By run, the `task`, `optimiser` and `seed` as text. A run with no optimiser stands for its own."""
    runs, titles = trials.runs, _task_titles(trials)
    task_of = {name: title for title, names in zip(titles, trials.tasks, strict=True) for name in names}
    ours = {(run.strategy, run.optimiser) for run in runs.values() if run.tool == "pipeemb"}
    optimisers_of = Counter(strategy for strategy, _ in ours)
    table = pd.DataFrame(
        [(task_of[name], _optimiser(run, optimisers_of)) for name, run in runs.items()],
        index=pd.Index(list(runs), name="run"),
        columns=["task", "optimiser"],
    )
    counts = table.groupby(["task", "optimiser"]).cumcount()
    return table.assign(
        seed=[str(counts[name] if run.seed is None else run.seed) for name, run in runs.items()]
    )


def _task_titles(trials: Trials) -> list[str]:
    firsts = [trials.runs[names[0]] for names in trials.tasks]
    titles = [run.dataset or f"task {number}" for number, run in enumerate(firsts, 1)]
    for detail in ([run.metric for run in firsts], range(1, len(firsts) + 1)):
        counts = Counter(titles)
        titles = [
            f"{title} ({own})" if counts[title] > 1 else title
            for title, own in zip(titles, detail, strict=True)
        ]
    return titles


def _optimiser(run: Run, optimisers_of: Mapping[str | None, int]) -> str:
    """Our own searches compete by strategy, and by optimiser too where a strategy was run with several."""
    if optimisers_of.get(run.strategy, 0) > 1:
        return str(run.optimiser) if len(optimisers_of) == 1 else f"{run.strategy} ({run.optimiser})"
    return run.strategy or run.optimiser or run.name


def is_benchmark(trials: Trials) -> bool:
    """Whether several optimisers were each run more than once, with other seeds or on other tasks.

    Our own searches of one dataset are a comparison instead, which knows their folds and test rows.
    """
    runs = trials.runs.values()
    if not runs or not all(run.optimiser for run in runs):
        return False
    if len(trials.tasks) == 1 and all(run.tool == "pipeemb" for run in runs):
        return False
    table = roster(trials)
    rivals = table.groupby("task")["optimiser"].nunique()
    return bool(rivals.max() > 1 and len(table) > table["optimiser"].nunique())


def complete_block(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of those tasks on which every optimiser ran, so that none gains by missing a hard one.

    An optimiser that would cost more than half of the tasks is left out instead.
    """
    present = pd.crosstab(runs["task"], runs["optimiser"]) > 0
    contested = present[present.sum(axis=1) > 1]
    present = contested if len(contested) else present
    while present.shape[1] > 2 and present.all(axis=1).mean() < 0.5:
        present = present.drop(columns=present.sum().idxmin())
    tasks = present.index[present.all(axis=1)]
    return runs[runs["task"].isin(tasks) & runs["optimiser"].isin(present.columns)]
