"""The columns of a source that say where a row belongs: ids, the group and the time."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.data import columns, splits
from pipeemb.data.features import dense_features
from pipeemb.data.groups import as_groups, can_be_split, copies, joined
from pipeemb.data.identifiers import Judge, Verdict, id_keys, id_values, written_once
from pipeemb.data.names import names_a_person
from pipeemb.data.sources import Source
from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError
from pipeemb.progress import note


class Grouping:
    """Takes ids out of the features, and then settles the groups and times."""

    def __init__(self, source: Source, keep: list[str], group: Any, time: Any) -> None:
        self._source, self._keep = source, keep
        self._is_off = group is False or (
            isinstance(group, str) and group == "none" and group not in source.names
        )
        self._group = [] if self._is_off else self._given(group, "group")
        self._time = self._given(time, "time")
        if len(self._time) > 1:
            raise PipeembError(f"{source.where}: the time is one column, not {len(self._time)}.")
        self._found: dict[str, Verdict] = {}  # the columns that are taken for groups
        self._individuals: set[str] = set()  # those of them that name people or animals
        self._given_up: set[str | None] = set()  # and those that keep no rows together
        self._judge: Judge | None = None

    @property
    def named(self) -> list[str]:
        """The columns that the user gave a role."""
        return [str(each.name) for each in (*self._group, *self._time) if each.name in self._source.names]

    def _given(self, wanted: Any, role: str) -> list[pd.Series]:
        if wanted is None:
            return []
        rows = len(self._source.column(self._source.names[0]))
        is_array = isinstance(wanted, np.ndarray | pd.Series | pd.Index | pd.Categorical)
        if not is_array and not (isinstance(wanted, list) and len(wanted) == rows):
            return [self._source.column(name) for name in columns.select(wanted, self._source.names)]
        if np.shape(wanted) != (rows,):
            raise PipeembError(f"The {role} has the shape {np.shape(wanted)}. Give one value a row: {rows}.")
        return [pd.Series(wanted, name=f"({role})").set_axis(range(1, rows + 1))]

    def without_named_ids(
        self, features: list[str], targets: list[str], y: np.ndarray, task: Task, labelled: np.ndarray
    ) -> list[str]:
        grouping = [column.name for column in self._group if column.name not in self._keep]
        features = [name for name in features if name not in grouping]
        if not isinstance(self._source.table, pd.DataFrame):
            return features
        table = self._source.table[labelled]
        table.attrs = {}
        self._judge = judge = Judge(table, targets, y, task)

        def by_name(name: str, suspected: bool = False) -> Verdict | None:
            once = written_once(self._source.column(name), name, name == table.columns[0])
            return once or judge.by_name(name, suspected)

        # An id that the user dropped still says which rows belong together.
        for name in table.columns.difference([*features, *targets, *self.named], sort=False):
            values = id_values(table[name])
            with suppress(ValueError):
                values = values.astype(float)
            self._record(name, by_name(name) or judge.by_content(name, values))
        unnamed = self._source.attrs["unnamed"] if self._source.header else ()
        return [
            name
            for name in features
            if name in self._keep or self._stays(name, by_name(name, name == "1" and name in unnamed))
        ]

    def without_other_ids(self, X: pd.DataFrame, forms: dict[str, str]) -> list[str]:
        def stays(name: str) -> bool:
            # Neither a date nor a number in a bare array is anyone's id.
            is_measured = X[name].dtype == float and (
                self._source.attrs.get("is array") or _is_dated(forms, name)
            )
            if self._judge is None or is_measured or name in self._keep:
                return True
            return self._stays(name, self._judge.by_content(name, X[name]))

        return [name for name in X.columns if stays(name)]

    def _stays(self, name: str, verdict: Verdict | None) -> bool:
        if verdict := self._record(name, verdict):
            where = self._source.where
            note(
                f"{where}: left out column {name!r}, which {verdict.why}. --keep (keep=) makes it a feature."
            )
        return verdict is None

    def _record(self, name: str, verdict: Verdict | None) -> Verdict | None:
        if verdict and self._judge:
            verdict = self._judge.with_visits(name, verdict)
        if verdict and verdict.is_group:
            self._found[name] = verdict
        if verdict and verdict.is_individual:
            self._individuals.add(name)
        return verdict

    def _keys(self, column: pd.Series, name: str) -> pd.Series:
        return id_keys(column, self._found[name].suffix if name in self._found else None)

    def settle(
        self, X: Any, y: np.ndarray, labelled: np.ndarray, decimal: str | None
    ) -> tuple[np.ndarray | None, np.ndarray | None, str | None]:
        """The groups, the times, and those two in words."""
        times = self._times(self._time[0][labelled], decimal) if self._time else None
        groups, kept_together = None, []
        for column in self._group:
            groups = joined(groups, as_groups(self._keys(column, str(column.name))[labelled]))
            kept_together.append(f"rows of one {column.name!r}")
        for name, found in () if self._is_off else self._candidates(X, y, labelled):
            what = f"rows of one {name!r}" if name else "copies of a row"
            if name and self._found[name].suffix:
                what += ", less its last part,"
            merged, is_individual = joined(groups, found), name in self._individuals
            if merged.max() == (len(y) - 1 if groups is None else groups.max()):
                self._given_up |= set() if is_individual else {name}  # a counter restarts in a test file
            elif (can_be_split(merged) or self._stands_alone(name, groups)) and not _spans(merged, times):
                groups = merged
                kept_together.append(what)
            else:
                self._given_up.add(name)
                note(
                    f"{self._source.where}: {what} are not kept together, as too few rows could be split off."
                )
        parts = [f"{' and '.join(kept_together)} stay together"] if kept_together else []
        parts += [f"the rows of a later {column.name!r} are tested" for column in self._time]
        splitting = ", and ".join(parts) or None
        if splitting:
            count = "" if groups is None else f" ({groups.max() + 1:,} groups in {len(y):,} rows)"
            note(f"{self._source.where}: in the folds and the test split, {splitting}{count}.")
        return groups, times, splitting

    def _stands_alone(self, name: str | None, groups: np.ndarray | None) -> bool:
        """Individuals stay together however few they are, unless that would chain other groups."""
        return groups is None and name in self._individuals

    def _candidates(self, X: Any, y: np.ndarray, labelled: np.ndarray) -> list[tuple[str | None, np.ndarray]]:
        """People first, and then the coarsest, as not all may be kept together at once."""
        found = {
            name: as_groups(self._keys(self._source.column(name), name)[labelled]) for name in self._found
        }
        order = sorted(
            found,
            key=lambda name: (not names_a_person(name), name not in self._individuals, found[name].max()),
        )
        candidates: list[tuple[str | None, np.ndarray]] = [(name, found[name]) for name in order]
        repeated = copies(X, y)
        return candidates if repeated is None else [*candidates, (None, repeated)]

    def _times(self, column: pd.Series, decimal: str | None) -> np.ndarray:
        where, name = self._source.where, column.name
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        times = dense_features(column.to_frame(), where, decimal)[0][name]
        if isinstance(times.dtype, pd.CategoricalDtype):
            # Periods that start with their year, such as 2024-03 or 2024 Q1, sort as text.
            levels = times.cat.categories
            if not levels.str.fullmatch(r"\d{4}[-/ ]?[A-Za-z]?\d\d?").all() or levels.str.len().nunique() > 1:
                raise PipeembError(
                    f"{where}: the time {name!r} holds {levels[0][:60]!r}. Give dates or numbers."
                )
            times = times.cat.codes.where(times.notna())
        if times.isna().any():
            line = column.index[times.isna().to_numpy()][0]
            raise PipeembError(
                f"{where}:{line}: this row has no time in {name!r}. Fill it in, or delete the row."
            )
        return times.to_numpy(float)

    def unseen(self, test: Source, labelled: np.ndarray) -> np.ndarray:
        """Which of a test file's labelled rows belong to no group that the training rows have."""
        found = [] if self._is_off else [name for name in self._found if name not in self._given_up]
        seen, shared = np.zeros(labelled.sum(), bool), []
        for name in (*(str(column.name) for column in self._group), *found):
            if name in test.names and name in self._source.names:
                ours = self._keys(self._source.column(name), name).dropna()
                own = self._keys(test.column(name), name).isin(ours).to_numpy()[labelled]
                seen |= own
                shared += [repr(name)] if own.any() else []
            elif name in self._source.names:
                note(
                    f"{test.where} has no column {name!r}, so its overlap with the training rows cannot be "
                    f"checked. If they share a {name!r}, the test loss is too good. Add the column."
                )
        if shared:
            outcome = "are left out of the test"
            if seen.all():
                outcome = "are not used. The test rows are split off the training file instead"
            note(
                f"{test.where}: {seen.sum():,} of {len(seen):,} rows have a {' or a '.join(shared)} that the "
                f"training rows have too, so they {outcome}. --group none (group=) tests on them."
            )
        return ~seen


def _is_dated(forms: dict[str, str], name: str) -> bool:
    return name in forms and not forms[name].startswith("decimal")


def _spans(groups: np.ndarray, times: np.ndarray | None) -> bool:
    """Whether most groups last through the times, as in a panel, so that testing them would leave no past."""
    if times is None:
        return False
    with_groups, without = (len(splits.split_by_time(times, each, 0.5)[0]) for each in (groups, None))
    return with_groups < without / 2
