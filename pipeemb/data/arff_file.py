"""ARFF, dense or sparse, through liac-arff once the forms that it misreads or refuses are rewritten."""

import re
from dataclasses import dataclass

import arff
import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.data.opening import read_data_text
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_TABS = re.compile(rf"({_QUOTED})|\s*,\s*|\t\s*")


@dataclass(frozen=True)
class SparseTable:
    names: list[str]
    values: sparse.csc_matrix  # a nominal cell holds its value's position among the levels
    levels: dict[str, list[str]]

    def column(self, name: str) -> pd.Series:
        cells = self.values[:, self.names.index(name)].toarray().ravel()
        if name not in self.levels:
            return pd.Series(cells, name=name)
        return pd.Series(cells, name=name).map(dict(enumerate(self.levels[name]))).astype("category")


def read_arff(path: PathLike) -> pd.DataFrame | SparseTable:
    """Nominal columns become categories. Strings and dates stay text."""
    lines = [_plain(line.strip()) for line in read_data_text(path)[0].split("\n")]
    start = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise PipeembError(f"{path}: there is no @data line, so this is not a whole ARFF file.")
    numbers = [i + 1 for i in range(start + 1, len(lines)) if lines[i]]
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
    return pd.DataFrame(columns)


def _plain(line: str) -> str:
    if "%" in line:
        line = _COMMENT.sub(lambda match: match[1] or "", line).strip()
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
