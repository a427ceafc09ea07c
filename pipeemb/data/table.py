"""The one reader of delimited text and of sheets: separators, titles, empty rows and the header."""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.data.cells import is_gap, is_number
from pipeemb.data.opening import is_packed, is_workbook, read_data_text, read_sheet, table_stem
from pipeemb.errors import PipeembError, require
from pipeemb.files import PathLike

__all__ = ["is_packed", "read_table", "table_stem"]

_SEPARATORS = "\t;|, "  # on a tie the earlier wins, as a comma may also be a decimal mark
_SAMPLE_ROWS = 200

Row = tuple[int, list[str]]  # a line number and its cells


def read_table(path: PathLike, header: bool | None = True, encoding: str | None = None) -> pd.DataFrame:
    """Read a CSV or Excel file as trimmed text cells, indexed by line number. An empty cell is "".

    With `header=None` the content decides whether the first row holds names. A column that has no name
    is named by its number, from 1; `attrs["unnamed"]` lists those, and `attrs["header"]` is the decision.
    `attrs["options"]` and `attrs["places"]` tell pandas where the same cells are.
    """
    require(path, str | os.PathLike, "The table")
    rows, options, margin = _cells(path, encoding)
    rows = _without_title(rows)
    if not rows:
        raise PipeembError(f"{path}: the file is empty.")
    table = _rectangle(rows, path)
    if header is not False and _names_groups(table):
        table = table.iloc[1:]
    if header is None:
        header = _has_header(table, path)
    first_line = int(table.index[0])
    places = (table.columns + margin).tolist()
    names = table.iloc[0].tolist() if header else [""] * table.shape[1]
    numbers = [str(position + 1) for position in table.columns]
    table.columns = [name or number for name, number in zip(names, numbers, strict=True)]
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise PipeembError(f"{path}:{table.index[0]}: two columns are named {repeated!r}. Rename one.")
    if header:
        # Files joined end to end repeat their header.
        table = table[(table.to_numpy() != np.array(names, object)).any(axis=1)]
    unnamed = [number for name, number in zip(names, numbers, strict=True) if not name]
    # Where a name is lacking, pandas takes the columns by their places, from below the header.
    options["skiprows"] = first_line - (not (header and unnamed))
    table.attrs.update(header=header, unnamed=unnamed, options=options, places=places if unnamed else [])
    return table


def _cells(path: PathLike, encoding: str | None) -> tuple[list[Row], dict[str, Any], int]:
    """The rows that hold anything, the options with which pandas finds them, and the columns before them."""
    if is_workbook(path):
        sheet, place = read_sheet(path)
        margin = int((sheet != "").any().argmax()) if sheet.size else 0
        rows = [(line, cells[margin:]) for line, *cells in sheet.itertuples() if any(cells)]
        return rows, {"sheet_name": place}, margin
    text, encoding = read_data_text(path, encoding)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    return list(_rows(text, separator, path)), {"sep": separator, "encoding": encoding}, 0


def _rows(text: str, separator: str, path: PathLike | None = None) -> Iterator[Row]:
    """The rows that hold anything. Without `path`, broken quoting ends them instead of being an error."""
    lines = (line.strip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if path:
            raise PipeembError(f"{path}:{start}: {error}. Look for a quote that is never closed.") from error


def _regularity(text: str, separator: str) -> float:
    """The share of the first rows that the separator cuts into the usual number of cells."""
    widths = [len(cells) for _, cells in islice(_rows(text[: 2**20], separator), _SAMPLE_ROWS)]
    counts = Counter(width for width in widths if width > 1)
    share = max(counts.values()) / len(widths) if counts else 0
    return share / 2 if separator == " " else share


def _without_title(rows: list[Row]) -> list[Row]:
    """Drop the lines above the table and the remarks below it."""
    if not rows:
        return rows
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    used = max(sum(map(bool, cells)) for _, cells in rows[:_SAMPLE_ROWS])

    def is_remark(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        alone = len(filled) == 1 and used > 1 and bool(cells[0])
        short = len(filled) == 2 and width > 4 and not any(cells[2:])
        commented = cells[0].startswith("#") and len(cells) != width
        return commented or ((alone or short) and not is_number(cells[0]))

    first = next((i for i, (_, cells) in enumerate(rows) if not is_remark(cells)), 0)
    last = len(rows)
    while last > first + 1 and len(rows[last - 1][1]) == 1 and is_remark(rows[last - 1][1]):
        last -= 1
    return rows[first:last]


def _rectangle(rows: list[Row], path: PathLike) -> pd.DataFrame:
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    head = rows[0][1]
    if len(head) == width - 1 and any(cells[-1] for _, cells in rows[1:]):
        head.insert(0, "")  # R writes no name above its row names
    width = max(width, len(head)) if all(head) else width
    needed = min(width, len(head))
    for line, cells in rows:
        if len(cells) < needed or any(cells[width:]):
            raise PipeembError(
                f"{path}:{line}: this row has {len(cells)} cells, and the table has {width} columns. "
                "Complete the row, or quote any cell that holds the separator."
            )
        cells[:] = cells[:width] + [""] * (width - len(cells))
    table = pd.DataFrame([cells for _, cells in rows], index=[line for line, _ in rows], dtype=object)
    return table.loc[:, (table.to_numpy() != "").any(axis=0)]


def _names_groups(table: pd.DataFrame) -> bool:
    """Whether the first row is merged cells above the header, which is then text above numbers."""
    if len(table) < 3:
        return False
    groups, names = table.iloc[0].tolist(), table.iloc[1].tolist()
    if groups.count("") < 2 or any(map(is_gap, names)) or any(map(is_number, [*groups, *names])):
        return False
    below = ([cell for cell in column if not is_gap(cell)] for _, column in table.iloc[2:52].items())
    return any(cells and all(map(is_number, cells)) for cells in below)


def _has_header(table: pd.DataFrame, path: PathLike) -> bool:
    """Whether the first row is unlike the others: text above numbers, or a value that never recurs."""
    first, body = table.iloc[0].tolist(), table.iloc[1:]
    if not any(map(is_number, first)):
        others = body[(body.to_numpy() != np.array(first, object)).any(axis=1)]
        body = others if len(others) else body  # a header may be repeated further down
    text_above_numbers = numbers_above_numbers = recurring = unique = unseen = 0
    for cell, (_, column) in zip(first, body.items(), strict=True):
        if is_gap(cell):
            continue
        recurs, sample = (column == cell).any(), [value for value in column.head(50) if not is_gap(value)]
        numeric = bool(sample) and all(map(is_number, sample))
        unseen += not recurs
        text_above_numbers += numeric and not is_number(cell) and not recurs
        numbers_above_numbers += numeric and is_number(cell)
        if column.nunique() <= len(column) / (10 if numeric else 2):
            recurring, unique = recurring + recurs, unique + (not recurs)
    counted = [cell for cell in first if is_number(cell)]
    numbered = counted in ([str(n + start) for n in range(len(counted))] for start in (0, 1))
    if body.empty or (numbered and len(counted) > 2 and unseen > len(first) / 2):
        return True
    if text_above_numbers + unique > recurring and (
        text_above_numbers or (not numbers_above_numbers and unique > 3 * recurring)
    ):
        return True
    if recurring > 3 * unique or (numbers_above_numbers and recurring >= unique):
        return False
    raise PipeembError(
        f"{path}:{table.index[0]}: this row may be a header or data. "
        "Give --header or --no-header (header=True or False)."
    )
