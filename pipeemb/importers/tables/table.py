"""A table of trials as text cells, with its numbers and parameters' values read out of them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.data import read_table
from pipeemb.data.cells import Numbers, cell_error, is_number
from pipeemb.errors import PipeembError
from pipeemb.importers.log import Config, check_count, plain
from pipeemb.progress import note

# `none` is a choice in many spaces, so fewer spellings mean "unused" here than in a dataset.
_UNUSED = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "-", "?", "–", "—"})
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_BOOLEANS = {"true": True, "false": False}


class Table:
    def __init__(self, cells: pd.DataFrame, where: str, place: tuple[str, ...]) -> None:
        if cells.empty:
            raise PipeembError(f"{where}: it has no trials. Give a header, and a row for each trial.")
        check_count(len(cells), where)
        self.cells, self.where, self.place = cells, where, place
        self._numbers = Numbers(cells, where)

    @classmethod
    def from_file(cls, path: Path) -> "Table":
        return cls(read_table(path), str(path), (*path.resolve().parent.parts, path.stem))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        cells = frame.astype(object).where(frame.notna(), "").map(lambda cell: str(cell).strip())
        cells = cells.astype(object).rename(columns=str).reset_index(drop=True)
        if cells.columns.has_duplicates:
            raise PipeembError("Two columns of the table have the same name. Rename one.")
        cells.attrs["unnamed"] = [name for name in cells if name.startswith("Unnamed: ")]
        return cls(cells, "the table", ("trials",))

    def holds_numbers(self, name: str) -> bool:
        """Whether most filled cells are numbers, so that any other is a mistake to report."""
        filled = [cell for cell in self.cells[name].head(1000) if cell.casefold() not in _UNUSED]
        return sum(map(is_number, filled)) >= len(filled) / 2

    def numbers(self, name: str) -> list[float]:
        return list(self._numbers.require(self.cells[name]))

    def sort_by(self, counters: Iterable[str]) -> None:
        """Restore the trials' order from the first column that counts them, as people sort by score."""
        for name in counters:
            if (numbers := self._numbers.read(self.cells[name])) is not None and numbers.notna().all():
                self.cells = self.cells.loc[numbers.sort_values(kind="stable").index]
                return

    def drop_rows_without(self, names: Iterable[str]) -> None:
        """A row of units or of totals sets no parameter, and is no trial."""
        blank = self.cells[list(names)].map(lambda cell: cell.casefold() in _UNUSED).all(axis=1)
        if blank.any():
            note(f"{self.where}:{blank.idxmax()}: rows that set no parameter are left out ({blank.sum()}).")
            self.cells = self.cells[~blank]

    def configs(self, columns: Mapping[str, str]) -> list[Config]:
        """Each row's parameters, given the column of each. An empty cell is a parameter not in use."""
        configs: list[Config] = [{} for _ in range(len(self.cells))]
        for parameter, name in columns.items():
            values = self._values(self.cells[name])
            for config, cell in zip(configs, self.cells[name].tolist(), strict=True):
                if cell in values:
                    config[parameter] = values[cell]
        return configs

    def _values(self, column: pd.Series) -> dict[str, Any]:
        cells = column.drop_duplicates()
        cells = cells[[cell.casefold() not in _UNUSED for cell in cells]]
        for cell in filter(_SPREADSHEET_ERROR.fullmatch, cells):
            raise cell_error(self.where, column, cell, "is a spreadsheet's error. Correct the cell.")
        values = {
            cell: None if cell == "None" else _BOOLEANS.get(cell.casefold(), plain(cell)) for cell in cells
        }
        numeric = cells.loc[[is_number(cell) for cell in cells]]
        numbers = self._numbers.require(numeric).tolist()
        whole = all(number.is_integer() and abs(number) < 2**53 for number in numbers)
        return values | {
            cell: int(n) if whole else plain(n) for cell, n in zip(numeric, numbers, strict=True)
        }
