"""From a file, a table or arrays to a checked Dataset."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.data import columns
from pipeemb.data.arff_file import SparseTable, read_arff
from pipeemb.data.cells import one_spelling
from pipeemb.data.columns import Columns
from pipeemb.data.dataset import Dataset
from pipeemb.data.features import dense_features, row_identifiers, sparse_features
from pipeemb.data.opening import table_stem, unpacked_name
from pipeemb.data.table import read_table
from pipeemb.errors import PipeembError
from pipeemb.progress import note

BUNDLED = ("breast_cancer", "digits", "iris", "wine")


def read_dataset(
    source: Any,
    target: Any = None,
    *,
    drop: Columns = (),
    header: bool | None = None,
    test: Any = None,
    decimal: str | None = None,
    name: str | None = None,
) -> Dataset:
    """Read a CSV, ARFF or Parquet file, a DataFrame, a pair `(X, y)`, or one of the `BUNDLED` names.

    `target` and `drop` take names, numbers from 1, and ranges such as "52-57". The target defaults to the
    last column that is not dropped. Several target columns are read as indicators of one class. Beside
    features in memory, `target` may also be the labels themselves. `test` is a second source of the same
    columns. `header` and `decimal` settle what a CSV file leaves ambiguous.
    """
    if isinstance(source, Dataset):
        return source
    if _are_labels(target, source):
        source, target = (source, target), None
    train = _Source.load(source, header)
    targets, features = _choose(train, target, drop)
    data = train.dataset(targets, features, decimal)
    if test is not None:
        other = _Source.load(test, train.header)
        _require_same_columns(other, train, [*targets, *features])
        data = _with_test(data, other.dataset(targets, features, decimal, like=data))
    declared = len(targets) > 1 or train.declares(targets[0])
    columns.require_classes(data.y, targets[0], train.where, declared)
    return replace(data, name=name or data.name)


@dataclass(frozen=True)
class _Source:
    table: pd.DataFrame | SparseTable
    where: str
    header: bool | None = None

    @classmethod
    def load(cls, source: Any, header: bool | None) -> "_Source":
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
            return cls(read_arff(path), str(path))
        if suffix in (".parquet", ".pq"):
            return cls(_from_memory(_read_parquet(path)), str(path))
        if suffix in (".xls", ".ods", ".json", ".pkl", ".npy", ".npz"):
            raise PipeembError(f"{path}: {suffix} files are not read. Save the data as CSV, ARFF or Parquet.")
        table = read_table(path, header)
        return cls(table, str(path), table.attrs["header"])

    @property
    def names(self) -> list[str]:
        return self.table.names if isinstance(self.table, SparseTable) else list(self.table.columns)

    def column(self, name: str) -> pd.Series:
        return self.table.column(name) if isinstance(self.table, SparseTable) else self.table[name]

    def declares(self, name: str) -> bool:
        """Whether the source itself says that the column is categorical."""
        return isinstance(self.column(name).dtype, pd.CategoricalDtype)

    def dataset(
        self, targets: list[str], features: list[str], decimal: str | None, like: Dataset | None = None
    ) -> Dataset:
        if len(targets) > 1:
            labels = columns.combine_indicators([self.column(name) for name in targets], self.where)
        else:
            labels = columns.as_labels(self.column(targets[0]))
            if like or not self.declares(targets[0]):
                labels = one_spelling(labels, np.unique(like.y).astype(str).tolist() if like else ())
        labelled = labels.notna().to_numpy()
        if not labelled.any():
            raise PipeembError(f"{self.where}: there are no rows with a value in the target {targets[0]!r}.")
        if not labelled.all():
            note(f"{self.where}: left out {(~labelled).sum()} rows that have no {targets[0]!r}.")
        if isinstance(self.table, SparseTable):
            X = sparse_features(self.table, features, self.where)[labelled]
        else:
            table = self.table.loc[labelled, features]
            table.attrs = {}  # pandas would copy them for every column
            X = dense_features(table, self.where, decimal, like and like.X)
        y = columns.label_array(labels[labelled])
        is_flag = self.column(targets[0]).dtype == bool and len(targets) == 1
        return Dataset(X, y == "True" if is_flag else y, table_stem(self.where))


def _are_labels(target: Any, source: Any) -> bool:
    rows = getattr(source, "shape", (None,))[0] if not isinstance(source, list) else len(source)
    return isinstance(target, np.ndarray | pd.Series | pd.Categorical) or (
        isinstance(target, list) and len(target) == rows
    )


def _choose(source: _Source, target: Columns | None, drop: Columns) -> tuple[list[str], list[str]]:
    """The target columns and the feature columns."""
    dropped = columns.select(drop, source.names)
    kept = [name for name in source.names if name not in dropped]
    targets = kept[-1:] if target is None else columns.select(target, source.names)
    features = [name for name in kept if name not in targets]
    if isinstance(source.table, pd.DataFrame) and targets:
        if len(targets) == 1:
            columns.refuse_spread_target(source.table, targets[0], features, source.where)
        for name in row_identifiers(source.table, features):
            note(f"{source.where}: left out column {name!r}, which only identifies the rows.")
            features.remove(name)
    if not features or not targets:
        raise PipeembError(
            f"{source.where}: a target and at least one feature are needed, and {len(kept)} of "
            f"{len(source.names)} columns are left. Check the separator and --drop."
        )
    if target is None and source.header is False:
        note(f"{source.where} has no header. The target is column {targets[0]}; --target names another.")
    return targets, features


def _require_same_columns(test: _Source, train: _Source, needed: list[str]) -> None:
    present = set(test.names)
    if lacking := [name for name in needed if name not in present]:
        cause = f"has no column {lacking[0]!r}"
    elif train.header is False and len(test.names) != len(train.names):
        cause = f"has {len(test.names)} columns, not {len(train.names)}"
    elif type(test.table) is not type(train.table):
        cause = "and the training data are not both sparse"
    elif isinstance(test.table, SparseTable) and test.table.levels != train.table.levels:
        cause = "declares other nominal values"
    else:
        return
    raise PipeembError(f"{test.where}: the test data {cause}. Give it the form of {train.where}.")


def _with_test(data: Dataset, test: Dataset) -> Dataset:
    if data.y.dtype.kind != test.y.dtype.kind:
        data, test = (replace(part, y=part.y.astype(str)) for part in (data, test))
    if not np.isin(test.y, data.y).any():
        raise PipeembError(
            f"{test.name}: no test label, such as {str(test.y[0])!r}, occurs in the training data, "
            f"which has labels such as {str(data.y[0])!r}. Spell them alike."
        )
    return replace(data, test=test)


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow

    try:
        return pd.read_parquet(path)
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise PipeembError(f"{path}: cannot read this as Parquet. The file may be cut short.") from error


def _from_memory(source: Any) -> pd.DataFrame | SparseTable:
    features, labels = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    if not sparse.issparse(features) and not isinstance(features, pd.DataFrame):
        features = np.asarray(features, None if isinstance(features, np.ndarray) else object)
    if features.ndim != 2:
        raise PipeembError("The data must be a file, a DataFrame, or a pair (X, y) with a two-dimensional X.")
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
        columns.require_classes(columns.label_array(columns.as_labels(labels).dropna()), "y", "data", False)
        codes, levels = pd.factorize(columns.as_labels(labels), sort=True)
        values = sparse.hstack(
            [features, np.where(codes < 0, np.nan, codes)[:, None]], format="csc", dtype=float
        )
        return SparseTable([*numbers, "y"], sparse.csc_matrix(values), {"y": list(levels)})
    names = [str(name) for name in features.columns] if isinstance(features, pd.DataFrame) else numbers
    if len(set(names)) < width:
        raise PipeembError("Two columns of the data have the same name. Rename one.")
    table = pd.DataFrame(features).set_axis(names, axis=1).reset_index(drop=True).infer_objects()
    table.attrs = {}
    if labels is not None:
        table = pd.concat([table, labels.rename("y" if "y" not in names else "(labels)")], axis=1)
    return table.set_axis(range(1, rows + 1))
