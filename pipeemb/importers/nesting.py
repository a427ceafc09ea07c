"""The nested runs of MLflow and W&B. A parent is a search, or a trial whose children are its folds."""

import re
from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeemb.importers.tables import names
from pipeemb.importers.tables.guessing import results_in
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table
from pipeemb.wording import counted

_FOLD = re.compile(r"(?<![a-jl-z])(?:fold|split)[\W_]*(\d+)", re.IGNORECASE)


class _Family(NamedTuple):
    """The rows of one trial, by position."""

    heads: list[int]  # those that stand for the whole trial
    parts: list[int]
    counts: bool  # whether its parts are known to be folds, so that it may lack some


def gather_children(table: Table, layout: Layout, given: Collection[str]) -> None:
    """Leave one row for each trial, with the mean of its folds. The user has settled the columns `given`."""
    runs = _Runs(table, layout, given)
    families, searches = runs.families()
    if not (families or searches):
        return
    for search in searches:
        runs.hand_down(search)
    most = max((runs.folds_of(family) for family in families if family.counts), default=0)
    kept = np.ones(len(table), bool)
    kept[searches] = False
    for family in families:
        kept[[*family.heads, *family.parts]] = False
        kept[runs.merge(family, most)] = True
    cells = pd.DataFrame(runs.cells, table.cells.index, dtype=object)
    for name, numbers in runs.results.items() if families else ():
        cells[name] = pd.Series(
            ["" if np.isnan(each) else repr(each) for each in numbers.tolist()], cells.index, object
        )
    table.keep(kept, cells)
    layout.roles |= dict.fromkeys(runs.folds if families else (), "ignored")
    if parts := sum(len(family.parts) for family in families):
        layout.remarks.append(
            f"{counted(parts, 'run')} are folds or repeats of {counted(len(families), 'trial')}, "
            "and count with their mean."
        )
    if searches:
        layout.remarks.append(f"The parent run of a search is no trial, and is left out ({len(searches)}).")


class _Runs:
    def __init__(self, table: Table, layout: Layout, given: Collection[str]) -> None:
        self.layout, self.size = layout, len(table)
        self.status = layout.first("status") or table.add("status", [""] * len(table))
        layout.roles[self.status] = "status"
        self.cells = {name: table.cells[name].to_numpy(object, copy=True) for name in table.columns}
        results = filter(table.holds_numbers, results_in(table, layout))
        self.results = {name: table.floats(name).copy() for name in results}
        self.scored = np.any(
            [np.isfinite(numbers) for numbers in self.results.values()] or [np.zeros(len(table))], 0
        )
        parameters = layout.having("parameter")
        labels = {name: layout.label(name).removeprefix("tags.") for name in table.columns}
        roles = {name: names.suggested_role(label) for name, label in labels.items() if name not in given}
        numbered = [name for name in roles if roles[name] == "fold" and _numbers_folds(table, name)]
        self.folds = list(dict.fromkeys(layout.having("fold") + numbered))
        self.seeds = [name for name in roles if roles[name] == "seed"]
        self.parameters = [name for name in parameters if name not in self.folds]
        self.settings = [name for name in self.parameters if name not in self.seeds]
        self.settings += [name for role in ("run", "task", "optimiser") for name in layout.having(role)]
        self.names = layout.having("trial") + [name for name in table.columns if name.endswith("runName")]
        self.labels = list(map(self._label, range(len(table))))

    def _label(self, row: int) -> str:
        """Which fold a run says that it is, in a column or in its name."""
        named = (found[1] for name in self.names if (found := _FOLD.search(self.cells[name][row])))
        return "/".join(filter(None, (self.cells[name][row] for name in self.folds))) or next(named, "")

    def _setting(self, row: int) -> tuple[str, ...]:
        return tuple(self.cells[name][row] for name in self.settings)

    def _parents(self) -> list[int | str | None]:
        """For each run, the position of its parent, or else the name of its group."""
        columns, rows = self.layout.parents or [], dict[str, int]()
        for name in self.names:
            rows |= {
                cell: row for row, cell in pd.Series(self.cells[name]).drop_duplicates(keep=False).items()
            }
        rows.pop("", None)
        groups = [name for name in columns if names.words(name) != ("job", "type")]
        parents = []
        for row in range(self.size):
            found = [rows[cell] for name in columns if (cell := self.cells[name][row]) in rows]
            named = (cell for name in groups if (cell := self.cells[name][row]).strip("-"))
            parents.append(next((each for each in found if each != row), next(named, None)))
        return parents

    def families(self) -> tuple[list[_Family], list[int]]:
        """The trials that have several rows, and the parents that stand for searches."""
        self.parents = self._parents()
        searches = {parent for parent in self.parents if isinstance(parent, int)}
        children: dict[int | str | None, list[int]] = {}
        for row, parent in enumerate(self.parents):
            if row not in searches:
                children.setdefault(parent, []).append(row)
        families, nested = [], {self.parents[search] for search in searches}
        for parent, rows in children.items():
            if parent is not None and parent not in nested and self._are_one_trial(parent, rows):
                families.append(self._family([parent] if isinstance(parent, int) else [], rows))
                searches.discard(parent)
                continue
            alike: dict[Hashable, list[int]] = {}
            for row in rows:
                alike.setdefault(self._setting(row), []).append(row)
            # People group the runs of W&B in order to average them.
            grouped = isinstance(parent, str) and self.layout.tool == "W&B"
            for own in alike.values():
                if any(self.labels[row] for row in own) or (grouped and len(own) > 1):
                    families.append(self._family([], own))
        return families, sorted(searches)

    def _are_one_trial(self, parent: int | str, rows: list[int]) -> bool:
        """Whether these are folds, repeats or steps, where a search's children differ in their settings."""
        settings = {self._setting(row) for row in rows if self.scored[row]}
        clash = any(len(set(self.cells[name][rows]) - {""}) > 1 for name in self.settings)
        if clash or sum(map(any, settings)) > 1:
            return False
        if len(rows) > 1 or self.labels[rows[0]]:
            return True
        own = self._setting(rows[0])
        return isinstance(parent, int) and (not (any(own) and settings) or own == self._setting(parent))

    def _family(self, heads: list[int], rows: list[int]) -> _Family:
        folds = [row for row in rows if self.labels[row]]
        others = [row for row in rows if not self.labels[row]] if folds else []
        return _Family(heads + others, folds or rows, bool(folds or (heads and self.scored[rows].any())))

    def folds_of(self, family: _Family) -> int:
        return len({self.labels[row] or row for row in family.parts if self.scored[row]})

    def hand_down(self, search: int) -> None:
        """Children inherit nothing, but where each model has its own search, only that names the model."""
        rows = [row for row, parent in enumerate(self.parents) if parent == search]
        for name in self.settings:
            label, cells = self.layout.label(name), self.cells[name]
            if names.is_setting(label) and not names.is_outcome(label) and not any(cells[rows]):
                others = {cells[parent] for parent in self.parents if isinstance(parent, int)}
                cells[rows] = cells[search] if len(others - {""}) > 1 else ""

    def merge(self, family: _Family, most: int) -> int:
        """Write the trial into one of its rows, and return which. `most` is the folds of a whole trial."""
        rows = [*family.parts, *family.heads]
        target, parts = (family.heads or family.parts)[0], [row for row in family.parts if self.scored[row]]
        for name in self.parameters:
            said = dict.fromkeys(filter(None, self.cells[name][rows]))
            varies = name in self.seeds and len(said) > 1
            self.cells[name][target] = "" if varies else next(iter(said), "")
        for numbers in self.results.values():
            own, whole = (numbers[each][~np.isnan(numbers[each])] for each in (parts, family.heads))
            lacks_a_fold = 0 < len(own) < len(parts) and self.labels[parts[0]]
            numbers[target] = np.nan if lacks_a_fold else own.mean() if len(own) else [*whole, np.nan][0]
        ended = [cell for cell in self.cells[self.status][rows] if names.status(cell) != "ok"]
        is_short = family.counts and 0 < self.folds_of(family) < most
        self.cells[self.status][target] = [*ended, "pruned" if is_short else "ok"][0]
        return target


def _numbers_folds(table: Table, name: str) -> bool:
    """True of 0, 1, 2, but not of a count of folds or of a share of the rows."""
    numbers = np.unique(table.finite(name))
    return len(numbers) > 1 and numbers[0] <= 1 and not (numbers % 1).any()
