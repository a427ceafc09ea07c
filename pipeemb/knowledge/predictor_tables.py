"""Knowledge from tables by predictor: wide ones, and long ones such as our format 1."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from pipeemb.data.cells import Numbers, cell_error, is_gap, is_number, one_spelling
from pipeemb.data.signature import Signature
from pipeemb.data.table import read_table
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.importers.tables.names import SUMMARY
from pipeemb.knowledge import storage
from pipeemb.knowledge.scores import SCORES, is_score, require_losses
from pipeemb.knowledge.table import BASES, UNITS, Knowledge
from pipeemb.progress import note
from pipeemb.wording import listing

CELL = ("dataset", "predictor")
NAMES = [*CELL, "fold", "protocol", "pipeline"]
SYNONYMS = {
    "dataset": ("dataset", "data_set", "dataset_name", "dataset_id", "data", "task", "task_id"),
    "predictor": ("predictor", "algorithm", "classifier", "model", "learner", "estimator", "method"),
    "seconds": ("seconds", "time", "runtime", "fit_time"),
}
# The names that a column of results may have, with the metric that each states.
LOSSES = {
    **dict.fromkeys(("loss", "mean_loss", "mean", "value")),
    **dict.fromkeys(("error", "error_rate", "mean_error"), "error"),
    **{name: name for name in ("balanced_error", "log_loss", "accuracy", "balanced_accuracy")},
}
_CHOICES = {
    "role": ("predictor", "landmarker"),
    "pipelines": ("single", "multi", "all"),
    "unit": UNITS,
    "base": BASES,
}


def standard_names(names: pd.Index) -> dict[str, str]:
    plain = {name: re.sub(r"[\s-]+", "_", name.casefold().strip(" (%)")) for name in names}
    for standard, synonyms in SYNONYMS.items():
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
        return require_losses(knowledge)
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


def from_wide(table: pd.DataFrame, numbers: Numbers, metric: str | None, name: str) -> Knowledge:
    return _knowledge(_wide_rows(table, numbers), table, metric, base=None, name=name)


def _wide_rows(table: pd.DataFrame, numbers: Numbers) -> pd.DataFrame:
    where = numbers.where
    named = [name for name, meaning in standard_names(table.columns).items() if meaning == "dataset"]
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
    measured = [name for name in table.columns[1:] if not SUMMARY.fullmatch(name)]
    table = table[~labels.str.fullmatch(SUMMARY)]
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
        if table.columns[0].casefold() in SYNONYMS["predictor"]
        else ["dataset", "predictor"]
    )
    return wide.set_axis(names).stack(future_stack=True).rename_axis(axes).rename("loss").reset_index()


def _holds_words(column: pd.Series) -> bool:
    return not any(map(is_number, column)) and not all(map(is_gap, column))


def from_long(table: pd.DataFrame, numbers: Numbers, metric: str | None, name: str) -> Knowledge:
    where = numbers.where
    if table.columns.has_duplicates:
        raise PipeembError(
            f"{where}: two columns mean {table.columns[table.columns.duplicated()][0]!r}. Keep one."
        )
    version = require_version(table, where)
    results = next((column for column in LOSSES if column in table), None)
    if results is None or "dataset" not in table:
        raise PipeembError(
            f"{where}: a long table needs the columns dataset, predictor, and one of {', '.join(LOSSES)}."
        )
    for column in table.columns.intersection([*NAMES, "metric"]):
        table[column] = storage.unquoted(table[column])
    for column in table.columns.intersection(["status", *_CHOICES]):
        table[column] = table[column].str.casefold()
    table = table[~(table["dataset"].str.fullmatch(SUMMARY) & (table["predictor"] == ""))]
    _check_cells(table, where)
    if not version:
        table = table.assign(**{column: one_spelling(table[column]) for column in ("dataset", "predictor")})
    rows = table.assign(loss=numbers.require(table[results]))
    for column in table:
        if column in ("seconds", "order") or column.startswith(storage.LOSS_IN):
            rows[column] = numbers.require(table[column])
    rows = with_protocols(rows)
    if "status" in rows:
        rows["status"] = rows["status"].replace(["success", "complete", "completed", "done"], "ok")
    stated = fact(table, "metric", where) or LOSSES[results]
    if metric and stated and metric != stated:
        raise PipeembError(f"{where} says that it holds {stated}, not {metric}.")
    facts = {column: fact(table, column, where) for column in ("unit", "base")}
    return _knowledge(
        rows, table, stated or metric, signatures=signatures_in(table, where), name=name, **facts
    )


def _check_cells(table: pd.DataFrame, where: str) -> None:
    for column in ("dataset", "predictor"):
        if (table[column] == "").any():
            raise cell_error(where, table[column], "", f"is where this row's {column} must be named.")
    for column in table.columns.intersection(list(_CHOICES)):
        for cell in set(table[column]) - {"", *_CHOICES[column]}:
            raise cell_error(where, table[column], cell, f"must be one of {', '.join(_CHOICES[column])}.")


def fact(table: pd.DataFrame, column: str, where: str) -> str | None:
    """What a column says of the whole file. One row is enough to say it."""
    values = [cell for cell in table[column].unique() if cell] if column in table else []
    if len(values) > 1:
        raise cell_error(where, table[column], values[1], f"differs from {values[0]!r}. Keep one in a file.")
    return values[0] if values else None


def signatures_in(table: pd.DataFrame, where: str) -> dict[str, str]:
    if "signature" not in table:
        return {}
    signed = table[table["signature"] != ""].drop_duplicates("dataset")
    for line, text in signed["signature"].items():
        try:
            Signature.from_text(text)
        except PipeembError as error:
            raise PipeembError(f"{where}:{line}: {error}") from None
    return dict(zip(signed["dataset"], signed["signature"], strict=True))


def with_order(knowledge: Knowledge, path: PathLike) -> Knowledge:
    table = read_table(path)
    places = _wide_rows(table, Numbers(table, str(path))).set_index(["dataset", "predictor"])["loss"]
    order = places.reindex(pd.MultiIndex.from_frame(knowledge.rows[["dataset", "predictor"]]))
    if order.isna().any():
        dataset, predictor = order.index[order.isna()][0]
        raise PipeembError(
            f"{path}: no place is given for {predictor} on {dataset}. Use the table's own order."
        )
    return replace(knowledge, stated=knowledge.rows.assign(order=order.to_numpy()))


def require_version(table: pd.DataFrame, where: str) -> str | None:
    version = fact(table, "version", where)
    if version and version.removesuffix(".0") not in map(str, range(1, storage.FORMAT_VERSION + 1)):
        raise PipeembError(
            f"{where} is of format version {version}, and this is {storage.FORMAT_VERSION}. Upgrade pipeemb."
        )
    return version


def with_protocols(rows: pd.DataFrame) -> pd.DataFrame:
    if "protocol" not in rows:
        return rows
    given = rows["protocol"].astype(object).mask(rows["protocol"] == "")
    return rows.assign(
        protocol=given.fillna(given.groupby(rows["dataset"], observed=True).transform("first"))
    )
