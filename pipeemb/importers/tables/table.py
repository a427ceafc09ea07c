"""A table of trials as text cells, with its numbers, times and parameters' values read out of them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.data.cells import Numbers, cell_error, is_gap, is_number, read_dates
from pipeemb.data.table import read_table, table_stem
from pipeemb.errors import PipeembError
from pipeemb.importers.log import Config, check_count
from pipeemb.importers.tables import names
from pipeemb.importers.trees.objects import with_trees_written
from pipeemb.importers.values import literal, plain, read_dict, without_addresses
from pipeemb.progress import note

# `none` is a choice in many spaces, so fewer spellings mean "unused" here than in a dataset.
_UNUSED = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "-", "?", "–", "—"})
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|Err:\d+")
_SPREAD = re.compile(r"\s*\(?(±|\+/-|\+-).*")
_TUPLE_OF_ONE = re.compile(r"\((?:(?:np\.\w+\()?([-+\d.e]+|-?inf|nan)\)?,)?\)")
_BOOLEANS = {"true": True, "false": False}
_SIZES = re.compile(r"[1-9]\d*(,[1-9]\d*)+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?([ T_].*)?|\d{8}[-_T]\d{4,6}|\d\d?[-/.]\d\d?[-/.]\d{4}([ T,].*)?"
)
_DURATION = re.compile(
    r"(?:(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d*)?)|(?:\d[\d.]*\s*(?:ms|s|min|m|h)\s*)+"
)
_SAMPLE = 500


class Table:
    def __init__(self, cells: pd.DataFrame, where: str, place: tuple[str, ...]) -> None:
        if cells.empty:
            raise PipeembError(f"{where}: it has no trials. Give a header, and a row for each trial.")
        check_count(len(cells), where)
        self.where, self.place = where, place
        pandas_index = [name for name in cells if re.fullmatch(r"Unnamed: \d+(\.\d+)?", name)]
        self.unnamed = [*cells.attrs.get("unnamed", ()), *pandas_index]
        self.cells = cells.copy(deep=False)
        self.cells.attrs = {}  # pandas would copy them for every column
        self.added: set[str] = set()
        self._exact: dict[str, dict[str, Any]] = {}  # by column and cell, values that text would blur
        self._floats: dict[str, np.ndarray] = {}
        for name in filter(names.is_result, self.columns):
            self.unwrap(name)
        # To a reader of numbers, the tuple (100,) is a debt with a decimal comma.
        head = self.cells.head(200).map(lambda cell: "" if cell.startswith("(") else cell)
        self._numbers = Numbers(head, where)
        commas = any(cell.startswith("0,") for cell in head.to_numpy().ravel())
        self._has_points = "." in self._numbers.table_marks and not commas

    @classmethod
    def from_file(cls, path: Path) -> "Table":
        return cls(_read_cells(path), str(path), (*path.resolve().parent.parts, table_stem(path)))

    @classmethod
    def from_frame(
        cls, frame: pd.DataFrame, where: str = "the table", place: tuple[str, ...] = ("trials",)
    ) -> "Table":
        if isinstance(frame.columns, pd.MultiIndex):
            frame = frame.set_axis([_joined(map(str, levels)) for levels in frame.columns], axis=1)
        if (frame := _without_twin(frame)).columns.has_duplicates:
            raise PipeembError("Two columns of the table have the same name. Rename one.")
        frame = with_trees_written(frame)
        labels = [level or f"Unnamed: {at}" for at, level in enumerate(frame.index.names)]
        if not (frame.index.equals(pd.RangeIndex(len(frame))) and frame.index.name is None):
            frame = frame.rename_axis(labels).reset_index(drop=any(label in frame for label in labels))
        texts = {
            str(name): ["" if gap else str(cell).strip() for cell, gap in zip(own, own.isna(), strict=True)]
            for name, own in frame.items()
        }
        return cls(pd.DataFrame(texts, dtype=object), where, place)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def filled(self, name: str) -> list[str]:
        """The first cells that hold anything: enough to tell what kind of column this is."""
        cells = self.cells[name].to_numpy()
        return [cell for cell in cells[cells != ""][:_SAMPLE] if cell.casefold() not in _UNUSED]

    def unwrap(self, name: str) -> str:
        """Make numbers of a result's tuples of one, as DEAP's fitnesses are. Returns the name."""
        cells = self.filled(name)
        if cells and all(map(_TUPLE_OF_ONE.fullmatch, cells)):
            self.cells[name] = self.cells[name].map(partial(_TUPLE_OF_ONE.sub, r"\1"))
            self._floats.pop(name, None)
        return name

    def distinct(self, *columns: str) -> int:
        """How many different rows these columns have."""
        return len(set(zip(*(self.cells[name].to_numpy() for name in columns), strict=True))) or 1

    def holds_numbers(self, name: str) -> bool:
        """Whether most filled cells are numbers, so that any other is a mistake to report."""
        cells = [cell for cell in self.filled(name)[:50] if not (is_gap(cell) or failure(cell))]
        return sum(_is_number(_SPREAD.sub("", cell)) for cell in cells) >= len(cells) / 2

    def holds_dates(self, name: str) -> bool:
        cells = self.filled(name)[:50]
        return bool(cells) and all(map(_DATE.fullmatch, cells))

    def holds_durations(self, name: str) -> bool:
        cells = self.filled(name)[:50]
        return bool(cells) and all(map(_DURATION.fullmatch, cells))

    def floats(self, name: str) -> np.ndarray:
        """The column's numbers, and NaN for any other cell."""
        if name not in self._floats:
            self._floats[name] = np.full(len(self), np.nan)
            with suppress(PipeembError):
                self._floats[name] = self._read(self.cells[name], lenient=True)
        return self._floats[name]

    def finite(self, name: str) -> np.ndarray:
        return np.asarray(self.floats(name)[np.isfinite(self.floats(name))])

    def numbers(self, name: str) -> np.ndarray:
        """The column's numbers. A cell may say that a trial failed, and any other text is a mistake."""
        return self._read(self.cells[name], lenient=False)

    def _read(self, column: pd.Series, lenient: bool) -> np.ndarray:
        numbers = self._numbers.read(column)
        if numbers is None or (lenient and "(" in "".join(self.filled(str(column.name)))):
            bare = {cell: "" if failure(cell) else _SPREAD.sub("", cell) for cell in column.unique()}
            bare = {cell: "" if lenient and not _is_number(text) else text for cell, text in bare.items()}
            numbers = self._numbers.require(column.map(bare).astype(object))
        return np.asarray(numbers, float)

    def seconds(self, name: str) -> np.ndarray:
        if self.holds_durations(name):
            return np.array([_seconds(cell) for cell in self.cells[name]])
        units = [names.SECONDS_IN[word] for word in names.words(name)[-1:] if word in names.SECONDS_IN]
        return self.floats(name) * (units[0] if units else 1)

    def add(self, what: str, values: Iterable[Any]) -> str:
        """Add a column that was worked out from others, and return its name."""
        self.added.add(name := f"({what})")
        self.cells[name] = pd.Series(list(map(str, values)), self.cells.index, dtype=object)
        return name

    def moments(self, name: str) -> np.ndarray | None:
        """Numbers that sort as the column's dates or counts do, or None if many rows have none."""
        column, moments = self.cells[name], None
        if not self.holds_dates(name):
            moments = self.floats(name)
        elif column.str.match(r"\d{4}[-/.]?\d\d[-/.]?\d\d(\D\d\d|$)").all():  # these sort as text
            moments = column.rank(method="dense").to_numpy()
        else:
            with suppress(PipeembError):
                dates = read_dates(column, self.where)
                moments = None if dates is None else dates[0].to_numpy(float)
        return moments if moments is not None and np.isfinite(moments).mean() >= 0.8 else None

    def keep(self, rows: np.ndarray, cells: pd.DataFrame | None = None) -> None:
        """Keep these rows alone, given by their positions or by a mask, and take any new `cells` for them."""
        self.cells = (self.cells if cells is None else cells).iloc[rows]
        self._floats = {name: numbers[rows] for name, numbers in self._floats.items() if cells is None}

    def drop_rows_without(self, columns: Iterable[str]) -> None:
        """A row of units or of totals sets no parameter, and is no trial."""
        blank = np.ones(len(self), bool)
        for name in columns:
            blank[blank] = [cell.casefold() in _UNUSED for cell in self.cells[name].to_numpy()[blank]]
        if blank.any():
            line = self.cells.index[blank][0]
            note(f"{self.where}:{line}: rows that set no parameter are left out ({blank.sum()}).")
            self.keep(~blank)

    def drop_summaries(self) -> None:
        """Leave out the last rows while they open with a word such as `Total`, where it is no choice."""
        while len(self) > 2:
            name, word = next(((name, cell) for name, cell in self.cells.iloc[-1].items() if cell), ("", ""))
            sums = names.SUMMARY.fullmatch(word) or re.fullmatch("(?i)(std|sd|min|max|best):?", word)
            if not sums or (self.cells[name] == word).sum() > 1:
                return
            labels = word[0].isupper() and self.distinct(name) == len(self) > 6
            if not (labels or "total" in word.lower() or self.holds_numbers(name)):
                return
            note(f"{self.where}:{self.cells.index[-1]}: the row {word!r} sums up the others. It is left out.")
            self.keep(np.arange(len(self) - 1))

    def dicts(self, name: str) -> list[Config] | None:
        """Each row's dict, if the column holds dicts of named values."""
        if not (first := self.filled(name)[:1]) or read_dict(first[0]) is None:
            return None
        read = [{} if cell.casefold() in _UNUSED else read_dict(cell) for cell in self.cells[name]]
        if None in read and name.casefold() != "params":
            return None
        if None in read:
            cell = self.cells[name].iloc[read.index(None)]
            raise cell_error(self.where, self.cells[name], cell, "is no dict, unlike the rest. Complete it.")
        return [row or {} for row in read]

    def spread(self, name: str, rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
        """Put a column for each of the rows' keys in the place of the column `name`, and name them by key."""
        columns = {key: f"{name}.{key}" for row in rows for key in row}
        texts = {}
        for key, column in columns.items():
            exact = self._exact[column] = {}
            texts[column] = [_cell(row[key], exact) if key in row else "" for row in rows]
        at = self.columns.index(name) if name in self.cells else self.cells.shape[1]
        parts = self.cells.iloc[:, :at], self.cells.iloc[:, at:]
        before, after = (part.drop(columns=[name, *texts], errors="ignore") for part in parts)
        self.cells = pd.concat([before, pd.DataFrame(texts, self.cells.index, dtype=object), after], axis=1)
        return columns

    def configs(self, columns: Mapping[str, str], one_process: bool = False) -> list[Config]:
        """Each row's parameters, given the column of each. An empty cell is a parameter not in use."""
        configs: list[Config] = [{} for _ in range(len(self))]
        for parameter, name in columns.items():
            values = self._exact.get(name) or self._values(self.cells[name])
            used = {at: values[cell] for at, cell in enumerate(self.cells[name].tolist()) if cell in values}
            for at, value in zip(used, without_addresses(used.values(), one_process), strict=True):
                configs[at][parameter] = value
        return configs

    def _values(self, column: pd.Series) -> dict[str, Any]:
        cells = column.drop_duplicates()
        cells = cells[[cell.casefold() not in _UNUSED for cell in cells.tolist()]]
        for cell in filter(_SPREADSHEET_ERROR.fullmatch, cells.tolist()):
            raise cell_error(self.where, column, cell, "is a spreadsheet's error. Correct the cell.")
        sizes = list(filter(_SIZES.fullmatch, cells)) if self._has_points else []
        values = {cell: literal(f"({cell})") for cell in sizes} if _are_layers(column, sizes) else {}
        numeric = cells.loc[[cell not in values and _is_number(cell) for cell in cells.tolist()]]
        numbers = dict(zip(numeric.tolist(), self._numbers.require(numeric).tolist(), strict=True))
        whole = {cell for cell, number in numbers.items() if number.is_integer() and abs(number) < 2**53}
        # pandas writes a count as 4.0. But to a forest 1.0 is all features, and 1 is one of them.
        pointed = {cell for cell in whole if re.search(r"[.,]0$", cell)}
        if len(whole) < len(numbers) or max(numbers.values(), default=0) <= 1 or {"1", "1.0"} <= whole:
            whole = whole - pointed if pointed or len(whole) == len(numbers) else set()
        values |= {cell: int(number) if cell in whole else plain(number) for cell, number in numbers.items()}
        words = (cell for cell in cells.tolist() if cell not in values)
        return values | {cell: _BOOLEANS.get(cell.casefold(), literal(cell)) for cell in words}


def _cell(value: Any, exact: dict[str, Any]) -> str:
    """Text for the value, by which `exact` finds it again. The number 1 and the word "1" stay apart."""
    text = str(value) or repr(value)
    while type(exact.setdefault(text, value)) is not type(value):
        text += " "
    return text


def _are_layers(column: pd.Series, cells: list[str]) -> bool:
    """True of 64,32 and 128,256, and false of 1,250 and 16,384, which are one number each."""
    if not all(map(_THOUSANDS.fullmatch, cells)):
        return True
    named = re.search("layer|hidden|sizes|units|shape", str(column.name).casefold())
    parts = [list(map(int, cell.split(","))) for cell in cells]
    usual = all(own[0] >= 8 and (named or not any(part % 16 for part in own)) for own in parts)
    return usual and not any(int(cell.replace(",", "")).bit_count() == 1 for cell in cells)


def failure(cell: str) -> str | None:
    """The status that a cell says in place of a score, as `#DIV/0!` or `OOM` do."""
    status = names.status(cell) if cell[:1].isalpha() else None
    return "crashed" if _SPREADSHEET_ERROR.fullmatch(cell) else None if status == "ok" else status


def _is_number(cell: str) -> bool:
    return not cell.startswith("(") and (cell.replace(".", "", 1).isdecimal() or is_number(cell))


def _seconds(cell: str) -> float:
    if not (found := _DURATION.fullmatch(cell)):
        return math.nan
    if found[2]:
        return float(np.dot([float(part or 0) for part in found.groups()], (86400, 3600, 60, 1)))
    parts = re.findall(r"(\d+(?:\.\d*)?)\s*([a-z]+)", cell)
    return sum(float(amount) * names.SECONDS_IN[unit] for amount, unit in parts)


def _joined(levels: Iterable[str]) -> str:
    return "_".join(level for level in levels if level and not level.startswith("Unnamed: "))


def _without_twin(frame: pd.DataFrame) -> pd.DataFrame:
    """NePS writes one of its columns twice."""
    return frame.loc[:, ~(frame.columns.duplicated() & (frame.columns == "evaluation_duration"))]


def _read_cells(path: Path) -> pd.DataFrame:
    try:
        cells = read_table(path)
    except PipeembError:
        if (joined := _under_odd_header(path)) is None:
            raise
        return joined
    may_have_two = "params" in map(str.lower, cells) and len(cells) > 1 and (cells.iloc[0] == "").sum() > 1
    joined = _under_odd_header(path) if may_have_two else None
    return cells if joined is None else joined


def _under_odd_header(path: Path) -> pd.DataFrame | None:
    """That of NePS, or of Optuna's `multi_index` frames, with the parameters' names below `params`."""
    rows = read_table(path, header=False)
    if len(rows) < 2:
        return None
    upper, lower, rows.attrs = [cell.lower() for cell in rows.iloc[0]], rows.iloc[1].tolist(), {}
    if upper.count("evaluation_duration") > 1 and len(set(rows.iloc[0])) == len(upper) - 1:
        return _without_twin(rows.iloc[1:].set_axis(rows.iloc[0].tolist(), axis=1))
    if "params" not in upper or lower[upper.index("params")][:1] in "{":
        return None
    # Below a column with one name, as `number` or `state`, the second row is empty.
    if not any(cell == "" for name, cell in zip(upper, lower, strict=True) if name in ("number", "state")):
        return None
    for at in range(1, len(upper)):  # a spreadsheet merges equal names
        upper[at] = upper[at] or (upper[at - 1] if lower[at] else "")
    joined = [_joined(pair) or f"Unnamed: {at}" for at, pair in enumerate(zip(upper, lower, strict=True))]
    return rows.iloc[2:].set_axis(joined, axis=1) if len(set(joined)) == len(joined) else None
