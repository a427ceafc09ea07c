"""Knowledge from CSV: our own files, and other people's wide and long tables."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.data.cells import Numbers, cell_error, is_gap, is_number, one_spelling
from pipeemb.data.signature import Signature
from pipeemb.data.table import read_table
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.meta.knowledge import BASES, FORMAT_VERSION, UNITS, Knowledge, listing
from pipeemb.progress import note
from pipeemb.shipped import MODELS

_SUFFIX = ".knowledge.csv"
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
_SCORES = {"accuracy": "error", "balanced_accuracy": "balanced_error"}
_CHOICES = {
    "role": ("predictor", "landmarker"),
    "pipelines": ("single", "multi", "all"),
    "unit": UNITS,
    "base": BASES,
}
_SUMMARY = re.compile(r"total|sum|mean|average|avg|median", re.IGNORECASE)


def shipped_knowledge() -> list[str]:
    return sorted(path.name.removesuffix(_SUFFIX) for path in MODELS.glob(f"*{_SUFFIX}"))


def read_knowledge(
    source: PathLike | Knowledge,
    *,
    metric: str | None = None,
    order: PathLike | None = None,
    decimal: str | None = None,
) -> Knowledge:
    """Read a shipped name, a wide table (a row a dataset, a column a predictor) or a long one.

    `metric` names the values of a table that does not say: error rates by default, and "accuracy" is turned
    into error. `order` is a wide table of ranks that separates losses which were rounded alike.
    """
    if isinstance(source, Knowledge):
        return source
    is_shipped = source in shipped_knowledge()
    path = MODELS / f"{source}{_SUFFIX}" if is_shipped else Path(source)
    if not path.exists():
        raise PipeembError(
            f"{path}: no such file. Give a CSV file, or one of: {', '.join(shipped_knowledge())}."
        )
    table = read_table(path)
    if table.empty:
        raise PipeembError(f"{path}: the table has a header and no rows.")
    numbers = Numbers(table, str(path), decimal)
    name = str(source) if is_shipped else path.name
    long = table.rename(columns=_standard_names(table.columns))
    if "predictor" in long.columns[1:] or {"predictor", "dataset"} <= set(long.columns):
        knowledge = _from_long(long, numbers, metric, name)
    else:
        rows = _from_wide(table, numbers)
        knowledge = _knowledge(rows, table, metric, base=None, name=name)
    return _with_order(knowledge, order) if order else knowledge


def _standard_names(names: pd.Index) -> dict[str, str]:
    plain = {name: re.sub(r"[\s-]+", "_", name.casefold().strip(" (%)")) for name in names}
    for standard, synonyms in _SYNONYMS.items():
        found = (name for synonym in synonyms for name in plain if plain[name] == synonym)
        if (name := next(found, None)) is not None:
            plain[name] = standard
    return plain


def _knowledge(rows: pd.DataFrame, table: pd.DataFrame, metric: str | None, **facts: Any) -> Knowledge:
    """Settle what the values are. Ranking accuracies as errors would keep the worst predictors."""
    if not facts.get("unit") and any(cell.endswith("%") for cell in table.to_numpy().ravel()[:1000]):
        facts["unit"] = "percent"
    knowledge = Knowledge.from_rows(rows, "error" if metric in (None, *_SCORES) else str(metric), **facts)
    total = knowledge.total_loss
    if metric is None and knowledge.unit != "raw" and knowledge.losses.min(axis=1).median() > 0.6 * total:
        raise PipeembError(
            f"{knowledge.name}: the values look like accuracies, and lower is taken as better. "
            "Say which they are with --metric accuracy or --metric error."
        )
    if metric not in _SCORES:
        if metric and re.search(r"auc|score|precision|recall|acc", metric) and not facts.get("base"):
            raise PipeembError(
                f"{knowledge.name}: {metric} is higher when better. Give losses, such as 1 - {metric}."
            )
        return knowledge
    note(f"{knowledge.name} holds {metric}, which is read as {_SCORES[metric]}.")
    errors = knowledge.rows.assign(loss=total - knowledge.rows["loss"])
    return replace(knowledge, rows=errors, metric=_SCORES[metric])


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
    version = _fact(table, "version", where)
    if version and version.removesuffix(".0") != str(FORMAT_VERSION):
        raise PipeembError(
            f"{where} is of format version {version}, and this is {FORMAT_VERSION}. Upgrade pipeemb."
        )
    results = next((column for column in _LOSSES if column in table), None)
    if results is None or "dataset" not in table:
        raise PipeembError(
            f"{where}: a long table needs the columns dataset, predictor, and one of {', '.join(_LOSSES)}."
        )
    for column in table.columns.intersection(["dataset", "predictor", "fold", "metric", "protocol"]):
        table[column] = table[column].str.replace(r"^'(?=[=+\-@'])", "", regex=True)
    for column in table.columns.intersection(["status", *_CHOICES]):
        table[column] = table[column].str.casefold()
    table = table[~(table["dataset"].str.fullmatch(_SUMMARY) & (table["predictor"] == ""))]
    _check_cells(table, where)
    if not version:
        table = table.assign(**{column: one_spelling(table[column]) for column in ("dataset", "predictor")})
    rows = table.assign(loss=numbers.require(table[results]))
    for column in table.columns.intersection(["seconds", "order"]):
        rows[column] = numbers.require(table[column])
    if "protocol" in rows:
        given = rows["protocol"].mask(rows["protocol"] == "")
        rows["protocol"] = given.fillna(given.groupby(rows["dataset"]).transform("first"))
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
    return replace(knowledge, rows=knowledge.rows.assign(order=order.to_numpy()))
