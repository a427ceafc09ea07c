"""Numbers and dates in text cells, however they are spelled."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.progress import note

EMPTY = ("", "?")
# These are gaps among numbers and dates only. Among labels they are labels.
GAPS = frozenset(
    {*EMPTY, "na", "n/a", "n.a.", "nan", "nat", "null", "none", "#n/a", "<na>", "-", "--", "–", "—", "."}
)

_DECORATION = re.compile(r"^[$€£¥]\s*|(?<=^[-+(])[$€£¥]|\s*[$€£¥%]$|(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_ACCOUNTS_NEGATIVE = re.compile(r"\((.+)\)|([\d.,]+)-")
_UNIT = re.compile(r"(?<=\d)\s*[^\d\s.,+-][^\d.,]{0,9}$")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+|\d+)(?:{point}\d*)?|{point}\d+)"
        r"(?:e[-+]?\d+)?|[-+]?inf(?:inity)?",
        re.IGNORECASE,
    )
    for mark, point, group in ((".", r"\.", ","), (",", ",", r"\."))
}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_SAY_MARK = "Write the column without thousands marks, or give the decimal mark with --decimal (decimal=)."
_BOUND = re.compile(r"^[<>≤≥]=?\s*")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9}\.? \d\d?,? \d{4})([ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


def is_gap(cell: str) -> bool:
    return cell.casefold() in GAPS


def _bare(cell: str) -> str:
    bare = _DECORATION.sub("", cell.replace("−", "-"))
    negative = _ACCOUNTS_NEGATIVE.fullmatch(bare)
    return f"-{negative[1] or negative[2]}" if negative else bare


def _marks(cell: str) -> list[str]:
    """The decimal marks under which the cell is a number."""
    bare = _bare(cell)
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(bare)]


def is_number(cell: str) -> bool:
    return bool(_marks(cell))


def without_unit(column: pd.Series) -> pd.Series:
    """The column without the one unit that follows its numbers, as in "12 kg". Any other is left as it is."""
    cells = [cell for cell in column.unique() if not is_gap(cell)]
    units = {unit[0].strip() for cell in cells if (unit := _UNIT.search(cell))}
    if len(units) != 1 or len(cells) < 3:
        return column
    bare = {cell: _UNIT.sub("", cell) for cell in cells}
    numeric = all(map(is_number, bare.values())) and len(set(bare.values())) == len(bare)
    typed = sum(cell != number for cell, number in bare.items())
    return column.map(lambda cell: bare.get(cell, cell)) if numeric and typed > len(cells) / 2 else column


def without_bounds(column: pd.Series, is_measurement: bool) -> pd.Series:
    """A measurement with `<0.05` as the limit itself. Ranks such as 1, 2, >2 are left as they are."""
    cells = [cell for cell in column.unique() if not is_gap(cell)]
    limits = {cell: bare for cell in cells if _BOUND.match(cell) and is_number(bare := _BOUND.sub("", cell))}
    exact = [cell for cell in cells if cell not in limits]
    if not limits or not (
        is_measurement or len(cells) > 10 or any(re.search(r"\d[.,]\d", cell) for cell in exact)
    ):
        return column
    return column.map(lambda cell: limits.get(cell, cell))


def spelling_key(word: str) -> str:
    """What spellings of one word share. Short codes, such as the genotypes AA and Aa, stay apart."""
    key = unicodedata.normalize("NFKC", word).casefold().removesuffix(".")
    return key if len(key) > 2 or key == "no" else word


def one_spelling(column: pd.Series, known: Iterable[str] = ()) -> pd.Series:
    """Spell alike the words that differ in case or a full stop: as `known`, or else as most often."""
    words, usual = list(column.value_counts().index), dict[str, str]()
    for word in (*known, *words):
        usual.setdefault(spelling_key(word), word)
    exact = set(known)
    changed = {w: usual[key] for w in words if usual[key := spelling_key(w)] != w and w not in exact}
    if not changed:
        return column
    word, spelling = next(iter(changed.items()))
    note(f"In column {column.name!r}, spellings such as {word[:60]!r} are read as {spelling[:60]!r}.")
    return column.map(lambda cell: changed.get(cell, cell))


class Numbers:
    """Reads the numbers of one table. Cells that could be read two ways follow those that cannot."""

    def __init__(self, table: pd.DataFrame, where: str, decimal: str | None = None) -> None:
        if not isinstance(decimal, str | None) or decimal not in (None, *_SPELLINGS):
            raise PipeembError(f"The decimal mark is {decimal!r}. Give '.' or ','.")
        self.where, self.decimal = where, decimal
        self.table_marks = _proven_marks(pd.unique(table.head(200).to_numpy().ravel())[:5000])
        self.marks: dict[object, str] = {}  # by column, where Python's own reading would not do
        self._has_semicolons = table.attrs.get("options", {}).get("sep") == ";"

    def read(self, column: pd.Series) -> pd.Series | None:
        """The column as floats, or None if it holds text."""
        cells = column.to_numpy(object)
        if not self.decimal and self.table_marks != {","}:
            self._refuse_doubtful_dots(column)
        if "," not in (self.decimal, *self.table_marks):
            with suppress(ValueError):
                # Python would read the label 1_2 as twelve.
                if "_" not in "".join(cells):
                    filled = np.where(column.isin(("", "?", "NA")), "nan", cells)
                    return pd.Series(filled.astype(float), column.index)
        distinct = [cell for cell in pd.unique(cells) if not is_gap(cell)]
        if not all(map(is_number, distinct)):
            return None
        mark = self.marks[column.name] = self.decimal or self._mark(column, distinct)
        for cell in distinct:
            if mark not in _marks(cell):
                raise self.error(
                    column, cell, f"is not written with the decimal mark {mark!r}. Use one mark."
                )
        group = "," if mark == "." else "."
        values = {cell: float(_bare(cell).replace(group, "").replace(",", ".")) for cell in distinct}
        return column.map(values).astype(float)

    def require(self, column: pd.Series) -> pd.Series:
        numbers = self.read(column)
        if numbers is None:
            stray = next(cell for cell in column if not is_gap(cell) and not is_number(cell))
            raise self.error(column, stray, "is not a number. Correct the cell, or empty it.")
        return numbers

    def _mark(self, column: pd.Series, cells: list[str]) -> str:
        marks = _proven_marks(cells) or self.table_marks
        if len(marks) == 1:
            return next(iter(marks))
        for cell in cells:
            if "," in cell and len(_marks(cell)) == 2:
                raise self.error(column, cell, f"may hold a decimal comma or a thousands comma. {_SAY_MARK}")
        return "."

    def _refuse_doubtful_dots(self, column: pd.Series) -> None:
        """Every dot stands before three digits, and something suggests that it parts thousands."""
        dotted, whole = set(), set()
        for cell in dict.fromkeys(column.tolist()):
            if _MAYBE_THOUSANDS.fullmatch(bare := _bare(cell)):
                dotted.add(cell)
            elif re.fullmatch(r"[-+]?\d{1,3}", bare):
                whole.add(abs(int(bare)))
            elif not is_gap(cell):
                return
        # Whoever writes 953 for 953.000 would write 1.3 for 1.300, and many values would show that.
        beside_whole = max(whole, default=0) >= 10 and (not self.table_marks or len(dotted) >= 20)
        if dotted and (beside_whole or (self._has_semicolons and not self.table_marks)):
            cell = next(cell for cell in column if cell in dotted)
            raise self.error(column, cell, f"may hold a decimal point or a thousands dot. {_SAY_MARK}")

    def error(self, column: pd.Series, cell: str, cause: str) -> PipeembError:
        return cell_error(self.where, column, cell, cause)


def _proven_marks(cells: "list[str] | np.ndarray") -> set[str]:
    return {marks[0] for marks in map(_marks, cells) if len(marks) == 1}


def cell_error(where: str, column: pd.Series, cell: str, cause: str) -> PipeembError:
    line = column.index[column == cell][0]
    return PipeembError(f"{where}:{line}: {cell[:60]!r} in column {column.name!r} {cause}")


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def read_dates(column: pd.Series, where: str, day_first: bool | None = None) -> tuple[pd.Series, bool] | None:
    """The column as days since 1970 and whether its days come first, or None if it does not hold dates.

    The given `day_first` settles what the cells leave open.
    """
    # Databases write a missing date as zeros.
    cells = [cell for cell in column.unique() if not is_gap(cell) and not cell.startswith("0000-00-00")]
    if not cells or not all(map(is_date, cells)):
        return None
    if _may_start_with_short_year(cells):
        cause = "may start or end with its year. Write dates as 2024-12-31, or drop the column."
        raise cell_error(where, column, cells[0], cause)
    leading = {cell: match for cell in cells if (match := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", cell))}
    orders = {place == 1 for match in leading.values() for place in (1, 2) if int(match[place]) > 12}
    if orders or day_first is None:
        day_first = orders.pop() if len(orders) == 1 else None
    # A date that starts with its year is never day first.
    groups = ((list(leading), bool(day_first)), ([cell for cell in cells if cell not in leading], False))
    days = pd.concat(
        as_days(
            pd.Series(pd.to_datetime(group, dayfirst=first, utc=True, errors="coerce", format="mixed"), group)
        )
        for group, first in groups
        if group
    )
    if days.isna().mean() > 0.1:
        return None
    if days.isna().any():
        raise cell_error(
            where, column, days.index[days.isna()][0], "is no date. Correct the cell, or empty it."
        )
    unclear = [cell for cell, match in leading.items() if int(match[1]) != int(match[2])]
    if unclear and day_first is None:
        cause = "may have the day or the month first. Write dates as 2024-12-31, or drop the column."
        raise cell_error(where, column, unclear[0], cause)
    return column.map(days), bool(day_first)


def _may_start_with_short_year(cells: list[str]) -> bool:
    """As in 19-12-31 and 20-01-02: the last part varies as days do, and the first as years do."""
    matches = [re.match(r"(\d\d)[-/.](0\d|1[0-2])[-/.]([0-2]\d|3[01])(?!\d)", cell) for cell in cells]
    firsts, lasts = ([int(match[place]) for match in matches if match] for place in (1, 3))
    return len(firsts) == len(cells) and max(firsts) > 12 and bool(np.ptp(firsts) < np.ptp(lasts) / 2)


def as_days(dates: pd.Series) -> pd.Series:
    # Nanoseconds, the unit that pandas would choose, reach only from 1677 to 2262.
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return pd.Series((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"), dates.index)
