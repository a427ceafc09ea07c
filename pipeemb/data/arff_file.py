"""ARFF, dense or sparse, through liac-arff once the forms that it misreads or refuses are rewritten."""

import re
from dataclasses import dataclass

import arff
import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.data.cells import cell_error
from pipeemb.data.opening import read_data_text
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_TABS = re.compile(rf"({_QUOTED})|\s*,\s*|\t\s*")
_WEIGHT = re.compile(r"(.+?)\s*[,\s]\s*\{\s*([-+.\deE]+)\s*\}")
_DATE_FORMAT = re.compile(rf"date\s+({_QUOTED}|\S+)", re.IGNORECASE)
# Java's letters for the parts of a date. Where a run of a letter is not listed, the single letter serves.
_DATE_PARTS = {
    "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "z": "%Z", "Z": "%z", "X": "%z",
}  # fmt: skip


@dataclass(frozen=True)
class SparseTable:
    names: list[str]
    values: sparse.csc_matrix  # a nominal cell holds its value's position among the levels
    levels: dict[str, list[str]]
    declared: bool = True  # whether the levels are the source's own word

    def column(self, name: str) -> pd.Series:
        cells = self.values[:, self.names.index(name)].toarray().ravel()
        if name not in self.levels:
            return pd.Series(cells, name=name)
        return pd.Series(cells, name=name).map(dict(enumerate(self.levels[name]))).astype("category")


def read_arff(path: PathLike, encoding: str | None = None) -> pd.DataFrame | SparseTable:
    """Nominal columns become categories, and dates of a declared format dates. Strings stay text."""
    text, encoding = read_data_text(path, encoding)
    written = [_without_comment(line.strip()) for line in text.split("\n")]
    lines = list(map(_plain, written))
    start = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise PipeembError(f"{path}: there is no @data line, so this is not a whole ARFF file.")
    numbers = [i + 1 for i in range(start + 1, len(lines)) if lines[i]]
    _drop_equal_weights(lines, numbers, path)
    is_sparse = bool(numbers) and all(lines[number - 1].startswith("{") for number in numbers)
    try:
        content = arff.load(
            lines, encode_nominal=is_sparse, return_type=arff.LOD if is_sparse else arff.DENSE
        )
    except (arff.ArffException, ValueError, IndexError) as error:
        raise _reworded(error, path) from error
    names = [name for name, _ in content["attributes"]]
    levels = {name: kind for name, kind in content["attributes"] if isinstance(kind, list)}
    texts = [name for name, kind in content["attributes"] if kind == "STRING"]
    if is_sparse and texts:
        raise PipeembError(f"{path}: {texts[0]!r} is a string attribute in sparse data. Declare its values.")
    if is_sparse:
        return SparseTable(names, _matrix(content["data"], len(names)), levels)
    cells = np.array(content["data"], object).reshape(-1, len(names))
    kinds = dict.fromkeys(levels, "category") | dict.fromkeys(texts, "object")
    columns = {name: pd.Series(cells[:, i], numbers, kinds.get(name, float)) for i, name in enumerate(names)}
    kinds_written = [match[2] for line in written[:start] if (match := _ATTRIBUTE.fullmatch(line))]
    formats = {}
    for name, kind in zip(names, kinds_written, strict=True):
        if declared := _DATE_FORMAT.match(kind):
            formats[name] = _date_format(declared[1], f"{path}: the date format of {name!r}")
            columns[name] = _dates(columns[name].rename(name), formats[name], path)
    table = pd.DataFrame(columns)
    quote = '"' if re.search(r'(?m)(^|,)\s*"', "\n".join(lines[start:])) else "'"
    options = {
        "skiprows": start + 1,
        "encoding": encoding,
        "quotechar": quote,
        "escapechar": "\\",
        "comment": "%",
    }
    if any("\t" in line and "," not in line for line in written[start:]):
        options["sep"] = "\t"
    table.attrs.update(
        {
            "date formats": {name: f"date {form}" for name, form in formats.items()},
            "options": options,
            "places": list(range(len(names))),
        }
    )
    return table


def _drop_equal_weights(lines: list[str], numbers: list[int], path: PathLike) -> None:
    weights = dict.fromkeys(numbers, 1.0)
    for number in numbers:
        if lines[number - 1].endswith("}") and (match := _WEIGHT.fullmatch(lines[number - 1])):
            lines[number - 1], weights[number] = match[1], pd.to_numeric(match[2], errors="coerce")
    if len(set(weights.values())) > 1:
        number = next(number for number, weight in weights.items() if weight != 1)
        raise PipeembError(
            f"{path}:{number}: this row has the instance weight {weights[number]:g}, but every row counts "
            "once in pipeemb. Remove the weights in braces, if the rows mean the same without them."
        )


def _date_format(declared: str, subject: str) -> str:
    def translated(match: re.Match[str]) -> str:
        if not match[2]:
            return match[0].strip("'").replace("%", "%%") or "'"
        if match[2] not in _DATE_PARTS:
            raise PipeembError(f"{subject} has the letter {match[2]}, which is not read. Use yyyy-MM-dd.")
        return _DATE_PARTS.get(match[0], _DATE_PARTS[match[2]])

    pattern = re.sub(r"\\(.)", r"\1", declared[1:-1]) if declared[0] in "'\"" else declared
    return re.sub(r"('[^']*'|%)|([A-Za-z])\2*", translated, pattern)


def _dates(column: pd.Series, form: str, path: PathLike) -> pd.Series:
    try:
        dates = pd.to_datetime(column, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise PipeembError(
            f"{path}: cannot use the date format of {column.name!r}. Use yyyy-MM-dd."
        ) from error
    for cell in column[dates.isna() & column.notna()]:
        raise cell_error(str(path), column, cell, "is not a date of the declared format. Correct the cell.")
    return dates


def _without_comment(line: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", line).strip() if "%" in line else line


def _plain(line: str) -> str:
    if attribute := _ATTRIBUTE.fullmatch(line):
        name, kind = attribute.groups()
        # liac-arff cuts 1.7 to 1 in an integer column, and knows neither ranges nor dates.
        kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", re.sub(r"(?i)^date\b.*", "string", kind))
        return f"@attribute {name} {kind}"
    if line.lower().startswith("@relation"):
        return "@relation data"
    if line.startswith("{"):
        return line.replace("\t", " ")
    return _TABS.sub(lambda match: match[1] or ",", line) if "\t" in line else line


def _reworded(error: Exception, path: PathLike) -> PipeembError:
    causes = {
        arff.BadDataFormat: "this row does not have one value for each attribute",
        arff.BadNumericalValue: "a numeric attribute holds text",
        arff.BadAttributeType: "the attribute's type is not numeric, string, date or a list of values",
        arff.BadAttributeName: "two attributes have this name",
    }
    line = getattr(error, "line", -1)
    cause = causes.get(type(error)) or str(getattr(error, "message", error)).split(", at line")[0][:200]
    cause = cause.replace("%d", str(line)).rstrip(".")
    return PipeembError(f"{path}{f':{line}' if line > 0 else ''}: broken ARFF: {cause}. Correct the line.")


def _matrix(rows: list[dict[int, float | None]], width: int) -> sparse.csc_matrix:
    values = np.array([value for row in rows for value in row.values()], float)
    columns = np.array([column for row in rows for column in row], np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((values, columns, starts), shape=(len(rows), width)).tocsc()
