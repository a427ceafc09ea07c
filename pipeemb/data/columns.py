"""Which columns a user means, and the labels that a target column holds."""

import re
from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from pipeemb.data.cells import EMPTY, is_gap, is_number, without_unit
from pipeemb.data.names import names_a_kind, names_a_quantity, names_a_tally
from pipeemb.errors import PipeembError, require, unknown

Columns = str | int | Iterable[str | int]

_FEWEST_ROWS_TO_JUDGE, _MOST_VALUES_JUDGED = 20, 1_000
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f", "positive", "negative", "pos", "neg"}
_NEVER_LABELS = {"n/a", "n.a.", "nan", "null", "#n/a", "<na>"}


def select(wanted: Columns, names: Sequence[str]) -> list[str]:
    """Resolve names, numbers from 1, ranges such as 52-57, and lists of them with commas. A name wins."""
    if isinstance(wanted, Iterable) and not isinstance(wanted, str):
        return list(dict.fromkeys(name for part in wanted for name in select(part, names)))
    require(wanted, str | Real, "A column", "Give its name, or its number from 1.")
    text = str(wanted).strip()
    if text in names:
        return [text]
    alike = [name for name in names if name.casefold() == text.casefold()]
    if len(alike) == 1:
        return alike
    if "," in text:
        return select(text.split(","), names)
    if text in ("first", "last"):
        return [names[0 if text == "first" else -1]]
    if not (match := re.fullmatch(r"(-?\d{1,9})(?:-(\d{1,9}))?", text)):
        raise unknown("column", text, names)
    start = int(match[1]) + (len(names) + 1 if text.startswith("-") else 0)
    end = int(match[2] or start)
    if not 1 <= start <= end <= len(names):
        raise PipeembError(f"There is no column {text}. Columns are counted from 1 to {len(names)}.")
    return list(names[start - 1 : end])


def as_labels(column: pd.Series) -> pd.Series:
    """Trimmed text, missing where the cell is empty. `None` and `NA` are labels like any other."""
    codes, values = pd.factorize(column)
    texts = [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v).strip() for v in values]
    labels = np.array([None if text in EMPTY else text for text in (*texts, "")], object)
    return pd.Series(labels[codes], column.index, object, column.name)


def gap_words(labels: pd.Series) -> tuple[str, ...]:
    """The words in a target that stand for no label. `None` may be a class, and so may NA beside EU."""
    words = list(labels.dropna().unique())
    gaps, classes = [w for w in words if is_gap(w)], [w for w in words if not is_gap(w)]
    if len(classes) < 2:
        return tuple(word for word in gaps if word.casefold() in _NEVER_LABELS)
    if all(is_number(word) or word.casefold() in _ANSWERS for word in classes):
        return tuple(gaps)
    among_codes = all(len(word) <= 2 or (len(word) <= 5 and word.isupper()) for word in classes)
    return tuple(w for w in gaps if w.casefold() in _NEVER_LABELS or (w == "NA" and not among_codes))


def label_array(labels: pd.Series) -> np.ndarray:
    """Integers if all labels are whole numbers, so that 1, +1 and 1.0 are one class in any format."""
    if all(re.fullmatch(r"[-+]?(0|[1-9]\d{0,14})([.,]0{1,2}|\.0+)?", label) for label in labels.unique()):
        return labels.str.replace(",", ".").to_numpy(float).astype(np.int64)
    return labels.to_numpy(str)


def require_variety(y: np.ndarray, target: str, where: str, may_scatter: bool) -> None:
    """Refuse a target with one value, or with so many labels that they are no classes."""
    values = np.unique(y)
    subject, remedy = f"{where}: the target {target!r}", "Name the column to predict with --target (target=)."
    if len(values) < 2:
        what = "value" if y.dtype.kind == "f" else "class"
        raise PipeembError(
            f"{subject} has a single {what}, {str(values[0])!r}; two or more are needed. {remedy}"
        )
    if not may_scatter and _is_scattered(len(values), len(y)):
        raise PipeembError(f"{subject} has {len(values)} different values in {len(y)} rows. {remedy}")


def _is_scattered(values: int, rows: int) -> bool:
    return rows >= _FEWEST_ROWS_TO_JUDGE and values > rows / 2


def is_quantity(labels: pd.Series, target: str) -> bool:
    """Whether a target's labels are numbers that plainly measure something."""
    judged = without_unit(pd.Series(labels.unique()[:_MOST_VALUES_JUDGED], dtype=object))
    numbers = [label for label in judged if is_number(label)]
    if len(numbers) <= 0.9 * len(judged):
        return False
    y = label_array(labels)
    count = len(np.unique(y))
    fractional = y.dtype.kind == "U" and any(re.search(r"[.,]\d*[1-9]", label) for label in numbers)
    # A few fractions may be codes, such as 1.1 and 2.1, unless they are halves or hardly recur.
    are_halves = all(re.fullmatch(r"-?\d+([.,][05]0*)?", label) for label in numbers)
    are_amounts = fractional and (are_halves or labels.value_counts().median() == 1)
    if (
        count > (3 if fractional else 5)
        and (are_amounts or names_a_tally(target))
        and not names_a_kind(target)
    ):
        return True
    return _is_scattered(count, len(y)) or (fractional and count > min(10, len(y) / 2)) or _counts(y, target)


def _counts(y: np.ndarray, target: str) -> bool:
    """Whether whole numbers measure something. Codes for classes are few, and count up from 0 or 1."""
    values, sizes = np.unique(y, return_counts=True)
    if len(values) <= 10:
        return False
    if len(values) > 100 and len(values) > len(y) / 10:
        return True
    if names_a_kind(target):
        return False
    if names_a_quantity(target) or y.dtype.kind != "i":
        return names_a_quantity(target) or len(values) > 30
    are_codes = values[0] in (0, 1) and values[-1] < 1.5 * len(values)
    if are_codes and sizes.min() == sizes.max():
        return False
    # A quantity's counts rise and fall smoothly. Codes have no order, unless it is by size.
    is_bell = np.sum(np.diff(sizes) ** 2) < 0.5 * len(sizes) * sizes.var() and sizes.argmax() > 0
    has_tail = sizes[-1] < sizes.max() / 10
    return bool(
        len(values) > 30 or (is_bell and has_tail) or (len(values) > 15 and (is_bell or not are_codes))
    )


def _flags(column: pd.Series) -> np.ndarray | None:
    """Where an indicator column is on, or None if it is no indicator."""
    if column.nunique() > 3:
        return None
    text = as_labels(column).fillna("").str.casefold()
    on = text.isin(("1", "+1", "1.0", "true", "yes"))
    return on.to_numpy() if (on | text.isin(("0", "-1", "0.0", "-1.0", "false", "no"))).all() else None


def combine_indicators(columns: list[pd.Series], where: str) -> pd.Series:
    """The target that is spread over several columns: in each row, the name of the one that is on."""
    flags = [flag for flag in map(_flags, columns) if flag is not None]
    if len(flags) < len(columns) or (np.sum(flags, axis=0) != 1).any():
        raise PipeembError(
            f"{where}: a target of several columns needs 1 in exactly one of them in every row, "
            "and 0 or -1 in the others. Name one column."
        )
    names = np.array([column.name for column in columns], object)
    return pd.Series(names[np.argmax(flags, axis=0)], columns[0].index)


def refuse_spread_target(table: pd.DataFrame, target: str, features: list[str], where: str) -> None:
    """Refuse features that spread one class over indicators with the target, as they give it away."""
    on = _flags(table[target])
    if on is None or len(table) < _FEWEST_ROWS_TO_JUDGE:
        return
    first = last = table.columns.get_loc(target)
    for step in (1, -1):
        while not on.all() and 0 <= (position := (last if step == 1 else first) + step) < table.shape[1]:
            flags = _flags(table.iloc[:, position])
            if flags is None or (flags & on).any():
                break
            on, first, last = on | flags, min(first, position), max(last, position)
    leaking = [name for name in table.columns[first : last + 1] if name in features]
    if on.all() and leaking:
        raise PipeembError(
            f"{where}: columns {first + 1} to {last + 1} spread one class over indicator columns, "
            f"so the others would give away the target {target!r}. "
            f"Give --target {first + 1}-{last + 1} (target=) to predict that class, "
            f"or drop {','.join(leaking)}."
        )
