"""The line of descent from a run's first generation to its best pipeline, and what each step changed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipeemb.distance import tree_distances
from pipeemb.distance.edits import Marked, mark_edits
from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline
from pipeemb.space.trees.anatomy import is_setting
from pipeemb.trials import Trials
from pipeemb.wording import listing, short_name

_MOST_CHANGES = 3


def ancestry(trials: Trials, run: str) -> pd.DataFrame:
    """Rows of `trials.tried`, from a founder to the run's best. Empty where the best has no parent.

    Of two parents, the line follows the one that is fewer edits from the child.
    """
    if "parents" not in trials.frame:
        return trials.tried.head(0)
    own = trials.tried[trials.tried["run"] == run]
    best = own[own["pipeline_id"].isin(trials.finals.loc[trials.finals["run"] == run, "pipeline_id"])]
    if best.empty:
        return own.head(0)
    row_of = dict(zip(own["trial"][::-1], own.index[::-1], strict=True))
    line = [best.index[0]]
    while isinstance(named := own.at[line[-1], "parents"], tuple):
        parents = [row_of[trial] for trial in named if row_of.get(trial, np.inf) < line[-1]]
        if not parents:
            break
        child, *others = map(trials.pipeline, own.loc[[line[-1], *parents], "pipeline_id"])
        line.append(parents[tree_distances([child], others).argmin()] if others[1:] else parents[0])
    return own.loc[line[::-1]] if line[1:] else own.head(0)


def changes(before: Pipeline, after: Pipeline) -> str:
    """As in "+PCA, KNN.k 3 → 5". The settings that come or go with a component are not named."""
    try:
        old, new = mark_edits(before, after)
    except PipeembError:
        return "too large to compare"
    return (
        listing([*_changes(new, ("added", "changed")), *_changes(old, ("removed",))], _MOST_CHANGES) or "none"
    )


def _changes(parent: Marked, marks: tuple[str, ...]) -> Iterator[str]:
    for each in parent.children:
        node, other = each.node, each.partner
        if not is_setting(node) or parent.mark == "kept":
            owner = f"{short_name(parent.node.value)}." if is_setting(node) and node.name else ""
            if each.mark == "changed" and each.mark in marks and other and other.node.name == node.name:
                name = f"{owner}{node.name} " if owner else ""
                yield f"{name}{short_name(other.node.shown)} → {short_name(node.shown)}"
            elif each.mark in marks:
                name = f"{owner}{node.name}={node.shown}" if owner else short_name(node.shown)
                yield f"{'−' if each.mark == 'removed' else '+'}{name}"
        yield from _changes(each, marks)
