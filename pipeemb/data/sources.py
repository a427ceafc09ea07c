"""A file, a DataFrame or arrays as one table, whose columns have no roles yet."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.data import columns
from pipeemb.data.arff_file import SparseTable, read_arff
from pipeemb.data.opening import is_workbook, unpacked_name
from pipeemb.data.table import read_table
from pipeemb.errors import PipeembError

BUNDLED = ("breast_cancer", "digits", "iris", "wine")


@dataclass(frozen=True)
class Source:
    table: pd.DataFrame | SparseTable
    where: str
    reader: str | None = None  # the function of pandas that reads the same file

    @classmethod
    def load(cls, source: Any, header: bool | None, encoding: str | None = None) -> "Source":
        if not isinstance(source, str | os.PathLike):
            return cls(_from_memory(source), "data")
        path = Path(source)
        if source in BUNDLED and not path.is_file():
            from sklearn import datasets

            bunch = getattr(datasets, f"load_{source}")(as_frame=True)
            return cls(_from_memory((bunch.data, bunch.target_names[bunch.target])), str(source))
        if not path.exists():
            raise PipeembError(f"{path}: no such file. Give a file, or one of {', '.join(BUNDLED)}.")
        suffix = unpacked_name(path).suffix.lower()
        if suffix == ".arff":
            table = read_arff(path, encoding)
            return cls(table, str(path), "read_csv" if isinstance(table, pd.DataFrame) else None)
        if suffix in (".parquet", ".pq"):
            return cls(_from_memory(_read_parquet(path)), str(path), "read_parquet")
        if suffix in (".xls", ".ods", ".json", ".pkl", ".npy", ".npz", ".tar", ".tgz"):
            raise PipeembError(
                f"{path}: {suffix} files are not read. Save the data as CSV, .xlsx, ARFF or Parquet."
            )
        return cls(
            read_table(path, header, encoding), str(path), "read_excel" if is_workbook(path) else "read_csv"
        )

    @property
    def names(self) -> list[str]:
        return self.table.names if isinstance(self.table, SparseTable) else list(self.table.columns)

    @property
    def attrs(self) -> dict[Any, Any]:
        return {} if isinstance(self.table, SparseTable) else self.table.attrs

    @property
    def header(self) -> bool | None:
        return self.attrs.get("header")

    def column(self, name: str) -> pd.Series:
        return self.table.column(name) if isinstance(self.table, SparseTable) else self.table[name]

    def declares(self, name: str) -> bool:
        """Whether the source itself says that the column is categorical."""
        if isinstance(self.table, SparseTable):
            return name in self.table.levels and self.table.declared
        return isinstance(self.table[name].dtype, pd.CategoricalDtype)


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow

    try:
        return pd.read_parquet(path)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise PipeembError(f"{path}: cannot read this as Parquet. The file may be cut short.") from error


def _from_memory(source: Any) -> pd.DataFrame | SparseTable:
    features, labels = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    kind = type(features).__name__
    if not sparse.issparse(features) and not isinstance(features, pd.DataFrame):
        features = np.asarray(features, None if isinstance(features, np.ndarray) else object)
    if features.ndim != 2:
        raise PipeembError(
            "The data must be a file, a DataFrame, or a pair (X, y) with a two-dimensional X, "
            f"and this {kind} is none of those."
        )
    rows, width = features.shape
    if labels is not None and np.shape(labels) not in ((rows,), (rows, 1)):
        raise PipeembError(
            f"X has {rows} rows, and y has the shape {np.shape(labels)}. Give one label a row."
        )
    if labels is not None:
        labels = pd.Series(labels.array if isinstance(labels, pd.Series) else np.ravel(labels))
    numbers = [str(number + 1) for number in range(width)]
    if sparse.issparse(features):
        if labels is None:
            return SparseTable(numbers, sparse.csc_matrix(features, dtype=float), {})
        codes, levels = pd.factorize(columns.as_labels(labels), sort=True)
        values = sparse.hstack(
            [features, np.where(codes < 0, np.nan, codes)[:, None]], format="csc", dtype=float
        )
        return SparseTable(
            [*numbers, "y"], sparse.csc_matrix(values), {"y": list(levels)}, labels.dtype == "category"
        )
    names = [str(name) for name in features.columns] if isinstance(features, pd.DataFrame) else numbers
    if len(set(names)) < width:
        raise PipeembError("Two columns of the data have the same name. Rename one.")
    table = pd.DataFrame(features).set_axis(names, axis=1).reset_index(drop=True).infer_objects()
    table.attrs = {}
    if labels is not None:
        table = pd.concat([table, labels.rename("y" if "y" not in names else "(labels)")], axis=1)
    table = table.set_axis(range(1, rows + 1))
    table.attrs["is array"] = not isinstance(features, pd.DataFrame)
    return table
