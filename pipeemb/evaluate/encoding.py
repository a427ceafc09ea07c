"""From a table to a matrix. Exported source holds a copy of this class, so it must not use pipeemb."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, hstack
from sklearn.base import BaseEstimator, TransformerMixin


class TableEncoder(TransformerMixin, BaseEstimator):
    """Takes a table as text or as pandas read it. Gives its numbers, then a column for each level.

    `columns` says how each column that is used is written. Without it, all are used, as their types suggest.
    The levels are those seen in `fit`. A missing or unknown level sets none of its category's columns.
    """

    def __init__(self, columns: dict[str, str] | None = None, sparse: bool = False) -> None:
        self.columns = columns
        self.sparse = sparse

    def fit(self, X: Any, y: Any = None) -> "TableEncoder":
        self.forms_ = self.columns or {
            str(name).strip(): "number" if column.dtype.kind in "biuf" else "category"
            for name, column in pd.DataFrame(X).infer_objects().items()
        }
        self.levels_ = {
            name: pd.Index(sorted(set(self._read(column, self.forms_[name]).dropna())), dtype=object)
            for name, column in self._pick(X).items()
            if self.forms_[name].startswith("category")
        }
        return self

    def transform(self, X: Any) -> Any:
        cells = {name: self._read(column, self.forms_[name]) for name, column in self._pick(X).items()}
        numbers = [column.to_numpy(float) for name, column in cells.items() if name not in self.levels_]
        blocks = [np.array(numbers).reshape(-1, len(X)).T]
        for name, levels in self.levels_.items():
            codes = levels.get_indexer(cells[name])
            rows = np.flatnonzero(codes >= 0)
            block = csr_matrix((np.ones(len(rows)), (rows, codes[rows])), (len(X), len(levels)))
            blocks.append(block if self.sparse else block.toarray())
        return hstack(blocks, format="csr") if self.sparse else np.ascontiguousarray(np.hstack(blocks))

    def _pick(self, X: Any) -> pd.DataFrame:
        table = pd.DataFrame(X).infer_objects()
        if table.shape[1] == len(self.forms_) and not any(isinstance(name, str) for name in table):
            return table.set_axis(list(self.forms_), axis=1)
        return table.rename(columns=lambda name: str(name).strip())[list(self.forms_)]

    def _read(self, column: pd.Series, form: str) -> pd.Series:
        if column.dtype.kind in "biuf" and not form.startswith("category"):
            return column.astype(float)
        if column.dtype.kind == "m":
            return column / pd.Timedelta(days=1)
        codes, values = pd.factorize(column)
        texts = [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v).strip() for v in values]
        if form.startswith("category"):
            read: Any = [self._level(text, form) for text in texts]
        elif form.startswith("date"):
            read = self._days(texts, "date" if column.dtype.kind == "M" else form)
        else:
            read = [self._number(text, form) for text in texts]
        return pd.Series(np.array([*read, np.nan], object)[codes], dtype=object)

    def _level(self, text: str, form: str) -> str | None:
        key = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
        if form == "category, any spelling" and (len(key) > 2 or key == "no"):
            return key
        return None if text in ("", "?") else unicodedata.normalize("NFC", text)

    def _days(self, texts: list[str], form: str) -> np.ndarray:
        """Days since 1970. A date that starts with its year is never day first."""
        days, pattern = np.full(len(texts), np.nan), form[5:] if "%" in form else "mixed"
        day_first = np.array([form == "date, day first" and not text[:4].isdigit() for text in texts], bool)
        for first in set(day_first.tolist()):
            part = np.array(texts, object)[day_first == first]
            dates = pd.to_datetime(part, format=pattern, dayfirst=first, utc=True, errors="coerce")
            moments = dates.tz_localize(None).to_numpy("datetime64[us]")
            days[day_first == first] = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        return days

    def _number(self, text: str, form: str) -> float:
        """Without its thousands marks, unit or currency. Both (3) and 3- are negative."""
        if form == "true or false":
            return {"true": 1.0, "false": 0.0}.get(text.casefold(), np.nan)
        text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3})", "", text.replace("\u2212", "-"))
        text = text.replace(".", "").replace(",", ".") if form == "decimal comma" else text.replace(",", "")
        digits = re.search(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text)
        return float(digits[0]) * (-1 if re.search(r"^\D*[-(]|\d-$", text) else 1) if digits else np.nan
