"""Feature columns as floats and categories."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from pipeemb.data import cells
from pipeemb.data.arff_file import SparseTable
from pipeemb.data.cells import Numbers, is_gap, is_number
from pipeemb.data.columns import as_labels
from pipeemb.errors import PipeembError
from pipeemb.frames import TEXT
from pipeemb.progress import note

_FEW = 10
_MARK_FORMS = {".": "decimal point", ",": "decimal comma"}


def dense_features(
    table: pd.DataFrame,
    where: str,
    decimal: str | None,
    like: pd.DataFrame | None = None,
    known_forms: Mapping[str, str] | None = None,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Each column typed by its content, or as the training features in `like` have it, and `Origin.forms`."""
    table, attrs = table.copy(deep=False), table.attrs
    table.attrs = {}  # pandas would copy them for every column
    texts = {name: _as_text(column) for name, column in table.items() if _is_text(column)}
    written = pd.DataFrame(texts, dtype=object)
    written.attrs = attrs
    numbers, earlier = Numbers(written, where, decimal), known_forms or {}
    if not numbers.table_marks:
        numbers.table_marks = {mark for mark, form in _MARK_FORMS.items() if form in earlier.values()}
    typed, forms = {}, {}
    for name, column in table.items():
        known, form = None if like is None else like[name].dtype, None
        if isinstance(known, pd.CategoricalDtype):
            typed[name], form = _categories(column, known.categories)
        elif name in texts:
            typed[name], form = _from_text(texts[name], numbers, known is not None, earlier.get(name))
        elif isinstance(column.dtype, pd.CategoricalDtype) and known is None:
            typed[name], form = _categories(column)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            typed[name] = numbers.require(_as_text(column))
        elif types.is_datetime64_any_dtype(column):
            typed[name], form = cells.as_days(column), attrs.get("date formats", {}).get(name, "date")
        elif column.dtype.kind == "m":
            typed[name], form = column / pd.Timedelta(days=1), "duration"
        else:
            typed[name] = column.astype(float)
        if form:
            forms[name] = form
        if typed[name].dtype == float:
            _require_finite(typed[name], name, where)
    return pd.DataFrame(typed, table.index).reset_index(drop=True), forms


def quantity(
    table: pd.DataFrame, name: str, where: str, decimal: str | None, earlier_form: str | None
) -> tuple[np.ndarray, str | None]:
    """One column as numbers, and its form. The other columns help to settle the decimal mark."""
    column, form = table[name], None
    if column.dtype.kind not in "biuf":
        top = table.head(200)
        written = pd.DataFrame({key: _as_text(each) for key, each in top.items() if _is_text(each)})
        written.attrs = table.attrs
        numbers = Numbers(written, where, decimal)
        numbers.table_marks = numbers.table_marks or {m for m, f in _MARK_FORMS.items() if f == earlier_form}
        column, form = _from_numbers(_as_text(column), numbers, True) or (
            numbers.require(_as_text(column)),
            None,
        )
    _require_finite(column.astype(float), name, where)
    return column.to_numpy(float), form


def _require_finite(column: pd.Series, name: object, where: str) -> None:
    if (infinite := np.isinf(column.to_numpy())).any():
        line = column.index[infinite][0]
        raise PipeembError(f"{where}:{line}: column {name!r} is infinite. Correct the cell, or empty it.")


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biufmM" and not isinstance(column.dtype, pd.CategoricalDtype)


def _as_text(column: pd.Series) -> pd.Series:
    texts = [
        "" if gap else str(cell).strip() for cell, gap in zip(column.tolist(), column.isna(), strict=True)
    ]
    return pd.Series(texts, column.index, object, column.name)


def _from_numbers(
    column: pd.Series, numbers: Numbers, must_be_numeric: bool
) -> tuple[pd.Series, str | None] | None:
    if (values := numbers.read(column)) is not None:
        is_plain = column.name not in numbers.marks and values.notna().all()
        return values, None if is_plain else _MARK_FORMS[numbers.marks.get(column.name, ".")]
    limited = cells.without_bounds(column, must_be_numeric)
    if (values := numbers.read(cells.without_unit(limited))) is not None:
        if limited is not column:
            cell = column[limited != column].iloc[0]
            note(f"In column {column.name!r}, limits such as {cell[:60]!r} are read as the number itself.")
        return values, _MARK_FORMS[numbers.marks.get(column.name, ".")]
    return None


def _from_text(
    column: pd.Series, numbers: Numbers, must_be_numeric: bool, earlier_form: str | None
) -> tuple[pd.Series, str | None]:
    if read := _from_numbers(column, numbers, must_be_numeric):
        return read
    limited = cells.without_bounds(column, must_be_numeric)
    day_first = {"date": False, "date, day first": True}.get(earlier_form or "")
    if dates := cells.read_dates(column, numbers.where, day_first):
        return dates[0], "date, day first" if dates[1] else "date"
    distinct = [cell for cell in limited.unique() if not is_gap(cell)]
    if {cell.casefold() for cell in distinct} <= {"true", "false"}:
        return column.str.casefold().map({"true": 1.0, "false": 0.0}).astype(float), "true or false"
    # A slip, or a few words such as "trace", must not turn measurements or dates into hundreds of categories.
    for fits, kind in ((is_number, "number"), (cells.is_date, "date")):
        strays = [cell for cell in distinct if not fits(cell)]
        fitting = len(distinct) - len(strays)
        # Whole numbers beside a word may be codes, such as months and "unknown".
        few_words = len(strays) <= 5 and (
            fitting > 30 or any("." in c or "," in c for c in filter(fits, distinct))
        )
        if strays and fitting >= _FEW and (few_words or len(strays) < len(distinct) / 10):
            raise numbers.error(limited, strays[0], f"is not a {kind}. Correct the cell, or empty it.")
    return (numbers.require(limited), None) if must_be_numeric else _categories(column)


def _categories(column: pd.Series, known: "pd.Index | tuple[()]" = ()) -> tuple[pd.Series, str | None]:
    """Levels are sorted, whatever the file declared. The `known` ones keep their codes."""
    written = as_labels(column)
    labels = cells.one_spelling(written, known) if _is_text(column) else written
    levels = [*known, *sorted(set(labels.dropna()) - set(known))]
    form = None if labels is written else "category, any spelling"
    return labels.astype(pd.CategoricalDtype(pd.Index(levels, dtype=TEXT))), form


def sparse_features(table: SparseTable, names: list[str], where: str) -> sparse.csr_matrix:
    """A nominal column of more than two levels becomes an indicator for each level but its first."""
    position = {name: i for i, name in enumerate(table.names)}
    wide = [name for name in names if len(table.levels.get(name, ())) > 2]
    blocks = [table.values[:, [position[name] for name in names if name not in wide]]]
    for name in wide:
        codes = table.values[:, position[name]].toarray()
        indicators = codes == np.arange(1, len(table.levels[name]))
        blocks.append(sparse.csc_matrix(np.where(np.isnan(codes), np.nan, indicators)))
    matrix = sparse.hstack(blocks, format="csr", dtype=float)
    if np.isinf(matrix.data).any():
        raise PipeembError(f"{where}: a feature is infinite. Correct the value, or leave it missing.")
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix
