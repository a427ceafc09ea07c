"""Whether the order of a run's trials is that of a search. Without one, there is no story to tell."""

from collections import Counter, defaultdict
from math import prod

import numpy as np
import pandas as pd

from pipeemb.space.table import Column, Table, varying
from pipeemb.trials.results import ranks_of
from pipeemb.trials.run import Run

UNKNOWN, SORTED, GRID, IMPROVEMENTS = "unknown", "sorted", "grid", "improvements"
_FEWEST_SORTED = 7  # distinct losses; chance puts so many in order once in 2,500 runs
_WORSENING = 0.95  # no search gets worse so steadily, but a table that is sorted by a like metric does


def why_unordered(run: Run, tried: pd.DataFrame, table: Table) -> str | None:
    """`tried` and `table` hold the run's trials."""
    if run.tool == "pipeemb":
        return None
    if run.improvements_only:
        return IMPROVEMENTS
    if _is_grid(tried, table):
        return GRID
    losses = tried["loss"].dropna().to_numpy()
    is_table = run.roles is not None  # a tool's own log cannot have been sorted
    if is_table and len(np.unique(losses)) >= _FEWEST_SORTED:
        steps = np.diff(losses)
        if (steps >= 0).all() or (steps <= 0).all():
            return SORTED
        if len(losses) >= 20 and np.corrcoef(ranks_of(losses), np.arange(len(losses)))[0, 1] > _WORSENING:
            return SORTED
    is_undated = is_table and "date" not in (run.roles or {}).values()
    return UNKNOWN if run.unordered or (is_undated and any(map(_is_sorted_by, table.values()))) else None


def _is_sorted_by(column: Column) -> bool:
    steps = np.diff(column.numbers)
    return bool(np.count_nonzero(steps) >= _FEWEST_SORTED and ((steps >= 0).all() or (steps <= 0).all()))


def _is_grid(tried: pd.DataFrame, table: Table) -> bool:
    """Whether every combination of the values was run, and equally often. Each branch may have its own."""
    columns = varying(table.values())
    if len(set(Counter(tried["pipeline_id"].tolist()).values())) != 1 or len(columns) < 2:
        return False
    places = np.column_stack([np.nan_to_num(each.places, nan=np.inf) for each in columns])
    branches, widest = defaultdict(list), 0
    for row, inactive in enumerate(np.isinf(places)):
        branches[inactive.tobytes()].append(row)
    for rows in branches.values():
        branch = set(map(tuple, places[rows].tolist()))
        sizes = [size for values in zip(*branch, strict=True) if (size := len(set(values))) > 1]
        if prod(sizes) != len(branch):
            return False
        widest = max(widest, len(sizes))
    return widest > 1


def is_swept(table: Table) -> bool:
    """Whether some parameter went through its values in turn, as in loops, so that time stands for it."""
    for column in varying(table.values()):
        places = column.places[np.isfinite(column.places)]
        steps, count = np.diff(places), len(np.unique(places))
        in_blocks = np.count_nonzero(steps) < min(3 * count, len(places) / 4)
        in_blocks &= np.unique(places, return_counts=True)[1].max() <= 0.7 * len(places)
        if len(places) > len(column.places) / 2 and (in_blocks or (steps >= 0).all() or (steps <= 0).all()):
            return True
    return False
