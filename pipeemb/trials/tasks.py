"""Which runs are one task, so that their losses can be compared."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from pipeemb.space.table import Table, take, varying
from pipeemb.trials.effects import Regression, effects_of, tempered
from pipeemb.trials.results import ranks_of
from pipeemb.trials.run import Run

_FEWEST = 5  # results, to tell whether a run agrees with others
_MOST_COMPARED, _MOST_CANDIDATES = 200, 3
_SURE = 1e-3
_LEAST_ALIKE = 0.5  # what one pair of like trials tells of a difference
_LEVEL, _SHAPE = 0.3, 1.0  # how much of the noise a difference in level, or in effects, may amount to


def declared_tasks(runs: Iterable[Run]) -> list[list[list[str]]]:
    """The groups of runs that the user or the files call one task. Those of one list may be one too."""
    found: dict[Hashable, dict[Hashable, list[str]]] = {}
    for run in runs:
        dataset = run.signature or run.dataset
        rivals = dataset or run.optimiser or run.tool in ("pipeemb", None)
        seeds = run.strategy if run.tool == "SMAC" and run.strategy else run.name
        groups = found.setdefault((run.metric, run.maximised, dataset), {})
        groups.setdefault(None if rivals else seeds, []).append(run.name)
    return [list(groups.values()) for groups in found.values()]


def joined(groups: list[list[str]], results: pd.DataFrame, table: Table) -> list[list[str]]:
    """The groups, joined where their results agree. `table` has the parameters of the `results`."""
    losses, ids = results["loss"].to_numpy(float), results["pipeline_id"].to_numpy()
    of_run = results.groupby("run").indices
    rows = [np.array([row for name in names for row in of_run.get(name, ())], int) for names in groups]
    tasks: list[tuple[list[str], np.ndarray]] = []
    for at in sorted(range(len(groups)), key=lambda at: -len(rows[at])):
        own = rows[at]
        middle = np.median(losses[own]) if len(own) else 0
        nearest = sorted(
            range(len(tasks)), key=lambda task: len(own) and abs(np.median(losses[tasks[task][1]]) - middle)
        )
        for task in nearest[:_MOST_CANDIDATES]:
            names, theirs = tasks[task]
            if _agree(own, theirs, losses, ids, table):
                tasks[task] = names + groups[at], np.append(theirs, own)
                break
        else:
            tasks.append((groups[at], own))
    return [names for names, _ in tasks]


def _agree(ours: np.ndarray, theirs: np.ndarray, losses: np.ndarray, ids: np.ndarray, table: Table) -> bool:
    """`theirs` are at least as many rows as `ours`."""
    if not len(ours) or len(theirs) < _FEWEST:
        return True
    _, own, other = np.intersect1d(ids[ours], ids[theirs], return_indices=True)
    same = np.isclose(losses[ours[own]], losses[theirs[other]], rtol=1e-9, atol=0)
    if len(np.unique(losses[ours[own]][same])) >= 3 and same.mean() > 0.5:
        return True
    low, high = losses[theirs].min(), losses[theirs].max()
    margin = (high - low) / 2 if len(ours) < _FEWEST else 0
    if losses[ours].max() < low - margin or losses[ours].min() > high + margin:
        return False  # they disagree, or else they nowhere searched alike
    if len(ours) < _FEWEST:
        return True
    rng = np.random.default_rng(0)
    ours, theirs = (rng.permutation(rows)[:_MOST_COMPARED] for rows in (ours, theirs))
    rows = np.append(ours, theirs)
    side = (np.arange(len(rows)) < len(ours)).astype(float)[:, None]
    columns = varying(take(table, rows).values())
    scales = tempered(losses[rows]), ranks_of(losses[rows])
    terms, apart = effects_of(columns, scales, [side], side[:, 0])
    shared = [curves for term in terms for curves in term.curves]
    model, every = Regression(apart.losses).beside(shared), np.arange(len(rows))
    if np.sum(model.without(side) ** 2) < _LEAST_ALIKE:
        return False
    by_task = [side, *(term.by_task for term in terms if term.by_task is not None)]
    for curves, most in ((side, _LEVEL), (np.hstack(by_task), _SHAPE)):
        chance, squares = model.test(curves, every)
        if chance < _SURE and squares > most * (model.left @ model.left - squares):
            return False
    return True
