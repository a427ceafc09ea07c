"""From a file, a table or arrays to a checked Dataset."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.data import columns
from pipeemb.data.arff_file import SparseTable
from pipeemb.data.columns import Columns
from pipeemb.data.dataset import Dataset
from pipeemb.data.features import dense_features, sparse_features
from pipeemb.data.grouping import Grouping
from pipeemb.data.groups import copies
from pipeemb.data.opening import table_stem
from pipeemb.data.sources import BUNDLED, Source
from pipeemb.data.target import read_target, task_of
from pipeemb.data.tasks import TASKS, Task, strata
from pipeemb.errors import PipeembError, require, unknown
from pipeemb.progress import note

__all__ = ["BUNDLED", "read_dataset"]


def read_dataset(
    source: Any,
    target: Any = None,
    *,
    drop: Columns = (),
    keep: Columns = (),
    group: Any = None,
    time: Any = None,
    task: Task | None = None,
    classes: bool = False,
    header: bool | None = None,
    test: Any = None,
    decimal: str | None = None,
    encoding: str | None = None,
    name: str | None = None,
) -> Dataset:
    """Read a CSV, Excel, ARFF or Parquet file, a DataFrame, a pair `(X, y)`, or one of the `BUNDLED` names.

    Columns are given as names, numbers from 1, and ranges such as "52-57". The target defaults to the last
    column that has no other role. Several target columns are read as indicators of one class. The `task`
    is "regression" where the target is plainly a quantity, and otherwise "classification", for which
    `classes=True` is short. Ids and free text are left out, unless in `keep`.
    Rows that share `group` are never parted; by default those that share an id and copies of a row are not,
    and "none" turns that off. With `time`, later rows test what earlier rows trained. `target`, `group` and
    `time` may also be arrays with a value for each row. `test` is a second source of the same columns.
    Its rows of groups that the first has are left out.
    `header`, `decimal` and `encoding` settle what a CSV file leaves ambiguous.
    """
    require(classes, bool, "classes", "It declares that the target's numbers are classes.")
    if task is not None and (not isinstance(task, str) or task not in TASKS):
        raise unknown("task", task, TASKS)
    if classes and task == "regression":
        raise PipeembError(
            "Regression has no classes. Give --task (task=) or --classes (classes=), not both."
        )
    if isinstance(source, Dataset):
        if group is not None or time is not None or task not in (None, source.task):
            raise PipeembError(
                "This Dataset has been read already. Give group, time and task when you read it."
            )
        return source
    require(header, bool | None, "header")
    require(name, str | None, "The dataset's name")
    if _are_labels(target, source):
        source, target = (source, target), None
    train = Source.load(source, header, encoding)
    grouping = Grouping(train, columns.select(() if keep is None else keep, train.names), group, time)
    targets, features = _choose(train, target, () if drop is None else drop, grouping.named)
    asked = "classification" if classes else task
    task = task_of(train, targets, asked)
    y, labelled, origin = read_target(train, targets, task, decimal)
    is_declared = bool(asked) or len(targets) > 1 or train.declares(targets[0])
    columns.require_variety(y, targets[0], train.where, is_declared or task == "regression")

    features = grouping.without_named_ids(features, targets, y, task, labelled)
    X, forms = _features(train, features, labelled, decimal)
    if isinstance(X, pd.DataFrame):
        features = grouping.without_other_ids(X, forms)
        X = X[features]
    if not features:
        raise PipeembError(
            f"{train.where}: at least one feature is needed, and none is left. "
            "Keep a column that was left out with --keep (keep=)."
        )
    groups, times, splitting = grouping.settle(X, strata(y, task), labelled, decimal)
    origin = replace(
        origin,
        forms={name: form for name, form in forms.items() if name in features},
        leaves_out_columns=len(features) + len(targets) < len(train.names),
    )
    data = Dataset(X, y, name or table_stem(train.where), None, groups, times, splitting, origin, task=task)
    if test is None:
        return data
    other = Source.load(test, train.header, encoding)
    _require_same_columns(other, train, [*targets, *features])
    y, labelled, test_origin = read_target(other, targets, task, decimal, like=data)
    X, forms = _features(other, features, labelled, decimal, like=data)
    if not (unseen := grouping.unseen(other, labelled)).any():
        return data
    if not unseen.all():
        X = X[unseen].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[unseen]
        y, test_origin = y[unseen], replace(test_origin, tested=np.flatnonzero(unseen))
    data = replace(data, origin=replace(origin, forms={**forms, **origin.forms}))
    return _with_test(data, Dataset(X, y, table_stem(other.where), origin=test_origin, task=task))


def _features(
    source: Source, names: list[str], labelled: np.ndarray, decimal: str | None, like: Dataset | None = None
) -> tuple[Any, dict[str, str]]:
    if isinstance(source.table, SparseTable):
        return sparse_features(source.table, names, source.where)[labelled], {}
    known_forms = like.origin.forms if like and like.origin else None
    return dense_features(
        source.table.loc[labelled, names], source.where, decimal, like and like.X, known_forms
    )


def _are_labels(target: Any, source: Any) -> bool:
    rows = getattr(source, "shape", (None,))[0] if not isinstance(source, list) else len(source)
    return isinstance(target, np.ndarray | pd.Series | pd.Categorical) or (
        isinstance(target, list) and len(target) == rows
    )


def _choose(
    source: Source, target: Columns | None, drop: Columns, with_role: list[str]
) -> tuple[list[str], list[str]]:
    """The target columns, and the columns that may be features."""
    dropped = columns.select(drop, source.names)
    kept = [name for name in source.names if name not in dropped]
    free = [name for name in kept if name not in with_role]
    targets = free[-1:] if target is None else columns.select(target, source.names)
    features = [name for name in kept if name not in targets]
    if not features or not targets:
        raise PipeembError(
            f"{source.where}: a target and at least one feature are needed, and {len(kept)} of "
            f"{len(source.names)} columns are left. Check the separator and the dropped columns."
        )
    if both := [name for name in targets if name in with_role]:
        raise PipeembError(
            f"{source.where}: {both[0]!r} is the target, so it cannot be the group or time too."
        )
    if isinstance(source.table, pd.DataFrame) and len(targets) == 1:
        columns.refuse_spread_target(source.table, targets[0], features, source.where)
    if target is None and source.header is False:
        note(f"{source.where} has no header. The target is column {targets[0]}, unless you name another.")
    return targets, features


def _require_same_columns(test: Source, train: Source, needed: list[str]) -> None:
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
    if data.task == "classification" and not np.isin(test.y, data.y).any():
        raise PipeembError(
            f"{test.name}: no test label, such as {str(test.y[0])!r}, occurs in the training data, "
            f"which has labels such as {str(data.y[0])!r}. Spell them alike."
        )
    is_sparse = sparse.issparse(data.X)
    X = sparse.vstack([data.X, test.X], format="csr") if is_sparse else pd.concat([data.X, test.X])
    if (groups := copies(X, strata(np.concatenate([data.y, test.y]), data.task))) is not None:
        trained, tested = np.split(groups, [len(data.y)])
        if shared := np.isin(tested, trained).sum():
            note(
                f"{test.name}: {shared} test rows are copies of training rows, which flatters the test loss."
            )
    return replace(data, test=test)
