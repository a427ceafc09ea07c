"""Feature columns as floats and categories."""

import re

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from pipeemb.data.arff_file import SparseTable
from pipeemb.data.cells import Numbers, as_days, is_gap, is_number, one_spelling, read_dates, without_unit
from pipeemb.data.columns import as_labels
from pipeemb.errors import PipeembError

_ROW_NAME = re.compile(
    r"(?i:(row[ _]?)?(id|index|no\.?|number|names?)|row|#|unnamed: \d+|.+[ _.-](id|n[or]\.?|#))|.*[a-z]I[dD]"
)
_FEWEST_COUNTED = 30  # a shorter run of whole numbers may be a measurement


def row_identifiers(table: pd.DataFrame, names: list[str]) -> list[str]:
    """Columns that only number the rows. In a file sorted by class they would give the class away."""
    unnamed = table.attrs["unnamed"] if table.attrs.get("header") else ()
    suspects = [
        name
        for name in names
        if _ROW_NAME.fullmatch(name) or (name in unnamed and name == "1") or _counts_rows(table, name)
    ]
    return [
        name
        for name in suspects
        if table[name].is_unique and not as_labels(table[name]).str.fullmatch(r"-?\d*[.,]\d+").any()
    ]


def _counts_rows(table: pd.DataFrame, name: str) -> bool:
    """Whether a text file's first column holds 1, 2, 3 and so on, in any order, whatever its name."""
    if name != table.columns[0] or "header" not in table.attrs or len(table) < _FEWEST_COUNTED:
        return False
    values = np.sort(pd.to_numeric(table[name], errors="coerce"))
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def dense_features(
    table: pd.DataFrame, where: str, decimal: str | None, like: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Type each column by its content, or as the training features in `like` have it."""
    texts = {name: _as_text(column) for name, column in table.items() if _is_text(column)}
    numbers = Numbers(pd.DataFrame(texts, dtype=object), where, decimal)
    typed = {}
    for name, column in table.items():
        known = None if like is None else like[name].dtype
        if isinstance(known, pd.CategoricalDtype):
            typed[name] = _categories(column, known.categories)
        elif name in texts:
            typed[name] = _from_text(texts[name], numbers, must_be_numeric=known is not None)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            typed[name] = _categories(column) if known is None else numbers.require(_as_text(column))
        elif types.is_datetime64_any_dtype(column):
            typed[name] = as_days(column)
        else:
            typed[name] = column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column.astype(float)
        if typed[name].dtype == float and (infinite := np.isinf(typed[name].to_numpy())).any():
            line = table.index[infinite][0]
            raise PipeembError(f"{where}:{line}: column {name!r} is infinite. Correct the cell, or empty it.")
    return pd.DataFrame(typed).reset_index(drop=True)


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biufmM" and not isinstance(column.dtype, pd.CategoricalDtype)


def _as_text(column: pd.Series) -> pd.Series:
    cells = [
        "" if gap else str(cell).strip() for cell, gap in zip(column.tolist(), column.isna(), strict=True)
    ]
    return pd.Series(cells, column.index, object, column.name)


def _from_text(column: pd.Series, numbers: Numbers, must_be_numeric: bool) -> pd.Series:
    values = numbers.read(column)
    if values is None:
        values = numbers.read(without_unit(column))
    if values is None:
        values = read_dates(column, numbers.where)
    if values is not None:
        return values
    distinct = [cell for cell in column.unique() if not is_gap(cell)]
    if {cell.casefold() for cell in distinct} <= {"true", "false"}:
        return column.str.casefold().map({"true": 1.0, "false": 0.0}).astype(float)
    # One slip must not turn a measurement into hundreds of categories.
    if must_be_numeric or (len(distinct) > 10 and sum(map(is_number, distinct)) > 0.9 * len(distinct)):
        return numbers.require(column)
    return _categories(column)


def _categories(column: pd.Series, known: "pd.Index | tuple[()]" = ()) -> pd.Series:
    """Levels are sorted, whatever the file declared. The `known` ones keep their codes."""
    labels = as_labels(column)
    if _is_text(column):
        labels = one_spelling(labels, known)
    levels = [*known, *sorted(set(labels.dropna()) - set(known))]
    return labels.astype(pd.CategoricalDtype(pd.Index(levels, dtype="str")))


def sparse_features(table: SparseTable, names: list[str], where: str) -> sparse.csr_matrix:
    """A nominal column of more than two levels becomes an indicator for each level but its first."""
    position = {name: i for i, name in enumerate(table.names)}
    wide = [name for name in names if len(table.levels.get(name, ())) > 2]
    blocks = [table.values[:, [position[name] for name in names if name not in wide]]]
    for name in wide:
        codes = table.values[:, position[name]].toarray()
        blocks.append(sparse.csc_matrix(codes == np.arange(1, len(table.levels[name]))))
    matrix = sparse.hstack(blocks, format="csr", dtype=float)
    if np.isinf(matrix.data).any():
        raise PipeembError(f"{where}: a feature is infinite. Correct the value, or leave it missing.")
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix
