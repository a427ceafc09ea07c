"""Knowledge from CSV: our own files, and other people's wide and long tables."""

import os
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.data.cells import Numbers, cell_error, is_gap, is_number, one_spelling
from pipeemb.data.signature import Signature
from pipeemb.data.table import read_table
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.importers.plain_table import _is_result as is_result
from pipeemb.meta import storage
from pipeemb.meta.knowledge import BASES, DEFAULTS, RATES, UNITS, Knowledge, completed, listing, unit_of
from pipeemb.meta.pipeline_tables import from_matrix, from_parameters, from_texts, read_numbers
from pipeemb.meta.scores import SCORES, is_score, require_losses
from pipeemb.progress import note
from pipeemb.shipped import MODELS
from pipeemb.space import Space, load_space

_SUFFIX = ".knowledge.csv"
_DESCRIPTIONS = "pipelines.*"  # beside a table with a column for each pipeline
_CELL = ("dataset", "predictor")
_NAMES = [*_CELL, "fold", "protocol", "pipeline"]
_MEASURED = (*RATES, "origin", "rows", "cause")
_SYNONYMS = {
    "dataset": ("dataset", "data_set", "dataset_name", "dataset_id", "data", "task", "task_id"),
    "predictor": ("predictor", "algorithm", "classifier", "model", "learner", "estimator", "method"),
    "seconds": ("seconds", "time", "runtime", "fit_time"),
}
# The names that a column of results may have, with the metric that each states.
_LOSSES = {
    **dict.fromkeys(("loss", "mean_loss", "mean", "value")),
    **dict.fromkeys(("error", "error_rate", "mean_error"), "error"),
    **{name: name for name in ("balanced_error", "log_loss", "accuracy", "balanced_accuracy")},
}
# What a long table by predictor may hold beside its results. Any other column is a parameter.
_NO_PARAMETER = re.compile(
    "|".join(
        [*_SYNONYMS, *_LOSSES, *DEFAULTS, "version|metric|unit|base|signature|loss:.*|seed|repeat|n|count"]
    )
    + "|(.*_)?(min|max|std|sd|se|var|median|rank|score)|(note|comment|remark)s?|date|run"
)
_CHOICES = {
    "role": ("predictor", "landmarker"),
    "pipelines": ("single", "multi", "all"),
    "unit": UNITS,
    "base": BASES,
}
_SUMMARY = re.compile(r"total|sum|mean|average|avg|median", re.IGNORECASE)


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
    default, and "accuracy" is turned into error. `space` holds a table's pipelines, in place of an inferred
    one. `order` is a wide table of ranks that separates losses which were rounded alike.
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
    return _with_order(knowledge, order) if order else knowledge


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
    numbers = Numbers(table.iloc[:200, :50].astype(object), str(path), decimal)
    names = _standard_names(table.columns)
    meanings = list(names.values())
    if {"version", "space"} <= set(meanings):
        return read_knowledge(_from_stored(table, numbers, name), metric=metric)
    if "dataset" in meanings and (columns := _parameter_columns(table, names)):
        if list(columns.values()) == ["pipeline"] and table[next(iter(columns))].str.contains("=").any():
            return _from_texts(table.rename(columns=names), numbers, name, metric, space)
        dataset, predictor = (next((n for n in names if names[n] == each), None) for each in _CELL)
        return from_parameters(
            table.rename(columns={dataset: "dataset"}), str(path), name, metric, space, predictor
        )
    if "predictor" in meanings[1:] or set(_CELL) <= set(meanings):
        return _from_long(table.rename(columns=names), numbers, metric, name)
    for other in sorted(set(path.parent.glob(_DESCRIPTIONS)) - {path}):
        if (
            other.suffixes[0] == ".csv"
            and table.columns[1:].isin((rows := read_table(other)).iloc[:, 0]).all()
        ):
            stated = _LOSSES.get(path.name.partition(".")[0])
            knowledge = from_matrix(table, numbers, rows, str(other), name, metric or stated, space)
            return knowledge if metric or stated else _checked(knowledge)
    return _knowledge(_from_wide(table, numbers), table, metric, base=None, name=name)


def _parameter_columns(table: pd.DataFrame, names: dict[str, str]) -> dict[str, str]:
    """The columns that tell whole pipelines apart, in a table with a row for each evaluation."""
    keys = [column for column, meaning in names.items() if meaning in (*_CELL, "fold", "role", "pipelines")]
    scored = any(
        meaning in _LOSSES or is_result(column) for column, meaning in names.items() if meaning != "mean"
    )
    if not scored or not table.duplicated(keys).any():
        return {}
    named = {column: meaning for column, meaning in names.items() if column not in table.attrs["unnamed"]}
    return {
        column: meaning
        for column, meaning in named.items()
        if not _NO_PARAMETER.fullmatch(meaning) and not is_result(column) and meaning not in _MEASURED
    }


def _from_texts(
    table: pd.DataFrame, numbers: Numbers, name: str, metric: str | None, space: Space | None
) -> Knowledge:
    losses = [column for column in table if column in (*RATES, "log_loss", "loss", metric)]
    if not losses:
        raise PipeembError(f"{numbers.where}: no column is headed loss, or named after a metric. Rename one.")
    columns = [*losses, *table.columns.intersection(["seconds", "rows"])]
    table = table.assign(**{column: numbers.require(table[column]) for column in columns})
    return from_texts(table, name, metric or losses[0].replace("loss", "error", losses[0] == "loss"), space)


def _from_stored(table: pd.DataFrame, numbers: Numbers, name: str) -> Knowledge:
    """Format 2: the rows of format 1, and then whole pipelines."""
    where = numbers.where
    _require_version(table, where)
    if lacking := [column for column in (*_CELL, "role", "metric") if column not in table]:
        raise PipeembError(f"{where}: the column {lacking[0]!r} is gone. Make the file again.")
    metric, unit, base = (_fact(table, column, where) for column in ("metric", "unit", "base"))
    values = {
        column: read_numbers(table[column], numbers) for column in table if storage.holds_numbers(column)
    }
    texts = {column: storage.unquoted(table[column]) for column in table.columns.intersection(_NAMES)}
    table = table.assign(**values, **texts)
    whole = table["role"] == "pipeline"
    measurements, space = storage.read_measurements(table[whole], _fact(table, "space", where), where)
    metric = (metric or "").removeprefix("'")
    if metric not in measurements:
        raise PipeembError(f"{where}: the column 'loss:{metric}' is gone. Make the file again.")
    stated = completed(_with_protocols(table[~whole].assign(loss=table.get("loss"))), name)
    unit = unit or unit_of(measurements[metric], metric)
    return Knowledge(stated, metric, unit, base, _signatures(table, where), name, space, measurements)


def _require_version(table: pd.DataFrame, where: str) -> str | None:
    version = _fact(table, "version", where)
    if version and version.removesuffix(".0") not in map(str, range(1, storage.FORMAT_VERSION + 1)):
        raise PipeembError(
            f"{where} is of format version {version}, and this is {storage.FORMAT_VERSION}. Upgrade pipeemb."
        )
    return version


def _with_protocols(rows: pd.DataFrame) -> pd.DataFrame:
    if "protocol" not in rows:
        return rows
    given = rows["protocol"].astype(object).mask(rows["protocol"] == "")
    return rows.assign(protocol=given.fillna(given.groupby(rows["dataset"]).transform("first")))


def _checked(knowledge: Knowledge) -> Knowledge:
    require_losses(knowledge)
    return knowledge


def _standard_names(names: pd.Index) -> dict[str, str]:
    plain = {name: re.sub(r"[\s-]+", "_", name.casefold().strip(" (%)")) for name in names}
    for standard, synonyms in _SYNONYMS.items():
        found = (name for synonym in synonyms for name in plain if plain[name] == synonym)
        if (name := next(found, None)) is not None:
            plain[name] = standard
    return plain


def _knowledge(rows: pd.DataFrame, table: pd.DataFrame, metric: str | None, **facts: Any) -> Knowledge:
    """Settle what the values are. Our own files state a base, and hold losses whatever their metric."""
    if not facts.get("unit") and any(cell.endswith("%") for cell in table.to_numpy().ravel()[:1000]):
        facts["unit"] = "percent"
    turned = metric in SCORES and not facts.get("base")
    knowledge = Knowledge.from_rows(rows, SCORES[str(metric)] if turned else metric or "error", **facts)
    if metric is None:
        return _checked(knowledge)
    if not turned:
        if is_score(metric) and not facts.get("base"):
            raise PipeembError(
                f"{knowledge.name}: {metric} is higher when better. Give losses, such as 1 - {metric}."
            )
        return knowledge
    note(f"{knowledge.name} holds {metric}, which is turned into a loss by taking it from the perfect score.")
    return replace(
        knowledge, stated=knowledge.rows.assign(loss=knowledge.total_loss - knowledge.rows["loss"])
    )


def _from_wide(table: pd.DataFrame, numbers: Numbers) -> pd.DataFrame:
    where = numbers.where
    named = [name for name, meaning in _standard_names(table.columns).items() if meaning == "dataset"]
    if named:
        passed = (named[0], *table.attrs["unnamed"])  # a column without a name holds row numbers
        table = table[[named[0], *(name for name in table.columns if name not in passed)]]
    labels = table.iloc[:, 0]
    if labels.str.fullmatch(r"-?\d*[.,]\d+").all() or table.shape[1] < 2:
        raise PipeembError(
            f"{where}: the first column must name the datasets, and the others the predictors."
        )
    if Numbers(table, where).read(pd.Series(table.columns[1:])) is not None and "." in "".join(table.columns):
        raise PipeembError(f"{where}: the first row holds numbers. Add a header that names the predictors.")
    if (labels == "").any():
        raise cell_error(where, labels, "", "is where this row's dataset must be named.")
    measured = [name for name in table.columns[1:] if not _SUMMARY.fullmatch(name)]
    table = table[~labels.str.fullmatch(_SUMMARY)]
    table.attrs = {}
    remarks = [name for name in measured if _holds_words(table[name])]
    if len(remarks) > len(measured) / 2:
        raise PipeembError(
            f"{where}: column {remarks[0]!r} holds no losses. A table needs a row a dataset and a column a "
            "predictor, or the columns dataset, predictor and loss."
        )
    if remarks:
        note(f"{where}: left out {listing(remarks)}, which hold words and no losses.")
    measured = [name for name in measured if name not in remarks]
    wide = pd.DataFrame({name: numbers.require(table[name]) for name in measured})
    names = labels[wide.index]
    repeats = wide.assign(**{"\0": names}).duplicated()
    if repeats.any():
        note(f"{where}: left out {repeats.sum()} rows that repeat an earlier one.")
    wide, names = wide[~repeats], names[~repeats]
    if names.duplicated().any():
        line = names.index[names.duplicated()][0]
        raise PipeembError(f"{where}:{line}: {names[line]!r} has a second row with other values. Keep one.")
    axes = (
        ["predictor", "dataset"]
        if table.columns[0].casefold() in _SYNONYMS["predictor"]
        else ["dataset", "predictor"]
    )
    return wide.set_axis(names).stack().rename_axis(axes).rename("loss").reset_index()


def _holds_words(column: pd.Series) -> bool:
    return not any(map(is_number, column)) and not all(map(is_gap, column))


def _from_long(table: pd.DataFrame, numbers: Numbers, metric: str | None, name: str) -> Knowledge:
    where = numbers.where
    if table.columns.has_duplicates:
        raise PipeembError(
            f"{where}: two columns mean {table.columns[table.columns.duplicated()][0]!r}. Keep one."
        )
    version = _require_version(table, where)
    results = next((column for column in _LOSSES if column in table), None)
    if results is None or "dataset" not in table:
        raise PipeembError(
            f"{where}: a long table needs the columns dataset, predictor, and one of {', '.join(_LOSSES)}."
        )
    for column in table.columns.intersection([*_NAMES, "metric"]):
        table[column] = storage.unquoted(table[column])
    for column in table.columns.intersection(["status", *_CHOICES]):
        table[column] = table[column].str.casefold()
    table = table[~(table["dataset"].str.fullmatch(_SUMMARY) & (table["predictor"] == ""))]
    _check_cells(table, where)
    if not version:
        table = table.assign(**{column: one_spelling(table[column]) for column in ("dataset", "predictor")})
    rows = table.assign(loss=numbers.require(table[results]))
    for column in table:
        if column in ("seconds", "order") or column.startswith(storage.LOSS_IN):
            rows[column] = numbers.require(table[column])
    rows = _with_protocols(rows)
    if "status" in rows:
        rows["status"] = rows["status"].replace(["success", "complete", "completed", "done"], "ok")
    stated = _fact(table, "metric", where) or _LOSSES[results]
    if metric and stated and metric != stated:
        raise PipeembError(f"{where} says that it holds {stated}, not {metric}.")
    facts = {column: _fact(table, column, where) for column in ("unit", "base")}
    return _knowledge(rows, table, stated or metric, signatures=_signatures(table, where), name=name, **facts)


def _check_cells(table: pd.DataFrame, where: str) -> None:
    for column in ("dataset", "predictor"):
        if (table[column] == "").any():
            raise cell_error(where, table[column], "", f"is where this row's {column} must be named.")
    for column in table.columns.intersection(list(_CHOICES)):
        for cell in set(table[column]) - {"", *_CHOICES[column]}:
            raise cell_error(where, table[column], cell, f"must be one of {', '.join(_CHOICES[column])}.")


def _fact(table: pd.DataFrame, column: str, where: str) -> str | None:
    """What a column says of the whole file. One row is enough to say it."""
    values = [cell for cell in table[column].unique() if cell] if column in table else []
    if len(values) > 1:
        raise cell_error(where, table[column], values[1], f"differs from {values[0]!r}. Keep one in a file.")
    return values[0] if values else None


def _signatures(table: pd.DataFrame, where: str) -> dict[str, str]:
    if "signature" not in table:
        return {}
    signed = table[table["signature"] != ""].drop_duplicates("dataset")
    for line, text in signed["signature"].items():
        try:
            Signature.from_text(text)
        except PipeembError as error:
            raise PipeembError(f"{where}:{line}: {error}") from None
    return dict(zip(signed["dataset"], signed["signature"], strict=True))


def _with_order(knowledge: Knowledge, path: PathLike) -> Knowledge:
    table = read_table(path)
    places = _from_wide(table, Numbers(table, str(path))).set_index(["dataset", "predictor"])["loss"]
    order = places.reindex(pd.MultiIndex.from_frame(knowledge.rows[["dataset", "predictor"]]))
    if order.isna().any():
        dataset, predictor = order.index[order.isna()][0]
        raise PipeembError(
            f"{path}: no place is given for {predictor} on {dataset}. Use the table's own order."
        )
    return replace(knowledge, stated=knowledge.rows.assign(order=order.to_numpy()))
