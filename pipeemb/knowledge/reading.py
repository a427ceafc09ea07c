"""Knowledge from a shipped name or a file, whichever kind of table it holds."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.data.cells import Numbers
from pipeemb.data.table import read_table
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.importers import load_space
from pipeemb.knowledge import storage
from pipeemb.knowledge.pipeline_tables import (
    from_matrix,
    from_parameters,
    from_texts,
    parameter_columns,
    read_numbers,
)
from pipeemb.knowledge.predictor_tables import (
    CELL,
    LOSSES,
    NAMES,
    fact,
    from_long,
    from_wide,
    require_version,
    signatures_in,
    standard_names,
    with_order,
    with_protocols,
)
from pipeemb.knowledge.scores import require_losses
from pipeemb.knowledge.table import Knowledge, completed, unit_of
from pipeemb.shipped import MODELS
from pipeemb.space import Space

_SUFFIX = ".knowledge.csv"
_DESCRIPTIONS = "pipelines.csv*"  # beside a table with a column for each pipeline


def shipped_knowledge() -> list[str]:
    return sorted(_shipped_files())


def _shipped_files() -> dict[str, Path]:
    return {path.name.partition(_SUFFIX)[0]: path for path in MODELS.glob(f"*{_SUFFIX}*")}


def read_knowledge(
    source: PathLike | Knowledge,
    *,
    metric: str | None = None,
    space: Any = None,
    order: PathLike | None = None,
    decimal: str | None = None,
) -> Knowledge:
    """Read a shipped name, a saved file, or a table of losses by predictor or with a column per parameter.

    `metric` chooses among a file's metrics, or names the values of a table that does not say: error rates by
    default, and "accuracy" is turned into error. `space` holds pipelines that a table writes out as text.
    `order` is a wide table of ranks that separates losses which were rounded alike.
    """
    if isinstance(source, Knowledge):
        return source.in_metric(metric) if metric else source
    if not isinstance(source, str | os.PathLike):
        raise PipeembError(f"A {type(source).__name__} is no knowledge. Give a shipped name or a path.")
    if source in _shipped_files():
        knowledge = read_knowledge(_read_shipped(str(source)), metric=metric)
    else:
        path = Path(source)
        knowledge = _read(_table_in(path), path.name, metric, space and load_space(space), decimal)
    return with_order(knowledge, order) if order else knowledge


@lru_cache
def _read_shipped(name: str) -> Knowledge:
    return _read(_shipped_files()[name], name, None, None, None)


def _table_in(path: Path) -> Path:
    """The file itself, or a folder's one table of losses."""
    if not path.exists():
        raise PipeembError(
            f"{path}: no such file. Give a CSV file, or one of: {', '.join(shipped_knowledge())}."
        )
    if not path.is_dir():
        return path
    tables = [file for file in path.glob("*.csv*") if not file.match(_DESCRIPTIONS)]
    if len(tables) != 1:
        raise PipeembError(f"{path}: the folder has {len(tables)} CSV tables of losses. Name one file.")
    return tables[0]


def _read(path: Path, name: str, metric: str | None, space: Space | None, decimal: str | None) -> Knowledge:
    table = storage.read_quickly(path)
    table = read_table(path) if table is None else table
    if table.empty:
        raise PipeembError(f"{path}: the table has a header and no rows.")
    numbers = Numbers(table.head(200).select_dtypes(object), str(path), decimal)
    names = standard_names(table.columns)
    meanings = list(names.values())
    if {"version", "space"} <= set(meanings):
        return read_knowledge(_from_stored(table, numbers, name), metric=metric)
    if "dataset" in meanings and (columns := parameter_columns(table, names)):
        if list(columns.values()) == ["pipeline"] and table[next(iter(columns))].str.contains("=").any():
            return from_texts(table.rename(columns=names), numbers, name, metric, space)
        headed = {meaning: column for column, meaning in names.items()}
        return from_parameters(table, str(path), name, metric, headed["dataset"], headed.get("predictor"))
    if "predictor" in meanings[1:] or set(CELL) <= set(meanings):
        return from_long(table.rename(columns=names), numbers, metric, name)
    for beside in sorted(set(path.parent.glob(_DESCRIPTIONS)) - {path}):
        if table.columns[1:].isin((described := read_table(beside)).iloc[:, 0]).all():
            metric = metric or LOSSES.get(path.name.partition(".")[0])
            knowledge = from_matrix(table, numbers, described, str(beside), name, metric)
            return knowledge if metric else require_losses(knowledge)
    return from_wide(table, numbers, metric, name)


def _from_stored(table: pd.DataFrame, numbers: Numbers, name: str) -> Knowledge:
    """Format 2: the rows of format 1, and then whole pipelines."""
    where = numbers.where
    require_version(table, where)
    if lacking := [column for column in (*CELL, "role", "metric") if column not in table]:
        raise PipeembError(f"{where}: the column {lacking[0]!r} is gone. Make the file again.")
    metric, unit, base = (fact(table, column, where) for column in ("metric", "unit", "base"))
    # A spreadsheet may have saved the file again, with its own separator and decimal mark.
    resaved = filter(storage.holds_numbers, table.select_dtypes(object))
    values = {column: read_numbers(table[column], numbers) for column in resaved}
    texts = {column: storage.unquoted(table[column]) for column in table.columns.intersection(NAMES)}
    table = table.assign(**values, **texts)
    whole = table["role"] == "pipeline"
    measurements, space = storage.read_measurements(table[whole], fact(table, "space", where), where)
    metric = (metric or "").removeprefix("'")
    if metric not in measurements:
        raise PipeembError(f"{where}: the column 'loss:{metric}' is gone. Make the file again.")
    stated = completed(with_protocols(table[~whole].assign(loss=table.get("loss"))), name)
    unit = unit or unit_of(measurements[metric], metric)
    return Knowledge(stated, metric, unit, base, signatures_in(table, where), name, space, measurements)
