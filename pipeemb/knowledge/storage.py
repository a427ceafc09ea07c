"""The knowledge file: one long CSV table, in which nothing is said twice."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, atomic
from pipeemb.frames import TEXT
from pipeemb.knowledge.measurements import LABELS, NUMBERS, metrics_of, tidy
from pipeemb.space import Space

FORMAT_VERSION = 2
LOSS_IN = "loss:"  # with a metric's name, heads the losses in that metric
_ONCE_A_PIPELINE = ("pipeline", "predictor")
_FORMULA = r"[=+\-@']"


def write(
    path: PathLike,
    stated: pd.DataFrame,
    measurements: pd.DataFrame,
    space: Space | None,
    signatures: Mapping[str, str],
    facts: Mapping[str, str | None],
) -> None:
    table = _stored(stated, measurements) if space else stated.reset_index(drop=True)
    table = table.assign(seconds=table["seconds"].round(4))
    if "protocol" in table:
        uniform = table.groupby("dataset")["protocol"].transform("nunique") == 1
        table["protocol"] = table["protocol"].mask(uniform & table["dataset"].duplicated())
    facts = {"version": str(FORMAT_VERSION), **facts}
    facts |= {"space": json.dumps(space.to_dict())} if space else {}
    table = table.assign(**{column: pd.Series([value], dtype=object) for column, value in facts.items()})
    table["signature"] = table["dataset"].drop_duplicates().map(dict(signatures))
    for column in table.select_dtypes(["object", "string"]):
        # A leading quote keeps a spreadsheet from running a name as a formula. Reading takes it off.
        table[column] = table[column].astype(TEXT).str.replace(f"^({_FORMULA})", r"'\1", regex=True)
    # No time stamp, so that the same knowledge gives the same bytes.
    compression: Any = {"method": "gzip", "mtime": 0} if Path(path).suffix == ".gz" else "infer"
    with atomic(path) as scratch:
        table.to_csv(scratch, index=False, lineterminator="\n", float_format="%.7g", compression=compression)


def _stored(stated: pd.DataFrame, measurements: pd.DataFrame) -> pd.DataFrame:
    """Whole pipelines follow the other rows. Each has a number, and its text stands in its first row."""
    table = measurements.rename(columns={name: LOSS_IN + name for name in metrics_of(measurements)})
    table["number"] = pd.array(pd.factorize(table["pipeline"])[0], "Int64")
    again = table["number"].duplicated()
    for column in LABELS:
        table[column] = (table[column].mask(again) if column in _ONCE_A_PIPELINE else table[column]).astype(
            TEXT
        )
    return pd.concat([stated, table.assign(role="pipeline")], ignore_index=True)


def read_quickly(path: Path) -> pd.DataFrame | None:
    """The cells of a file of whole pipelines as `write` left it, or None for any other file."""
    try:
        columns = pd.read_csv(path, nrows=0).columns
        if not {"version", "space", "number"} <= set(columns):
            return None
        kinds = {column: float if holds_numbers(column) else TEXT for column in columns}
        gaps = {column: [""] for column in columns if holds_numbers(column)}
        table = pd.read_csv(path, dtype=kinds, keep_default_na=False, na_values=gaps)
    except Exception:  # each decompressor has errors of its own, and the general reader names the cause
        return None
    texts = {column: table[column].fillna("").astype("category") for column in columns if column not in gaps}
    return table.assign(**texts).set_axis(table.index + 2)


def unquoted(column: pd.Series) -> pd.Series:
    cells = column.astype("category").cat.categories.astype(TEXT)
    quoted = {cell: cell[1:] for cell in cells[cells.str.match(f"'{_FORMULA}")]}
    return column.map(lambda cell: quoted.get(cell, cell)) if quoted else column


def holds_numbers(column: str) -> bool:
    return column.startswith(LOSS_IN) or column in (*NUMBERS, "loss", "order", "number")


def read_measurements(table: pd.DataFrame, space: str | None, where: str) -> tuple[pd.DataFrame, Space]:
    """From the rows that `_stored` wrote, with text as categories. No pipeline is parsed."""
    try:
        definition = json.loads(space or "")
        named = table[table["pipeline"] != ""].drop_duplicates("number")
        places = pd.Index(named["number"]).get_indexer(table["number"])
    except (KeyError, ValueError, RecursionError):
        raise PipeembError(
            f"{where}: its whole pipelines need the columns number, pipeline and space. Make the file again."
        ) from None
    if (places < 0).any():
        line = table.index[places < 0][0]
        raise PipeembError(f"{where}:{line}: no row gives this pipeline's text. Restore the deleted rows.")
    columns = {column: named[column].array.take(places) for column in _ONCE_A_PIPELINE}
    losses = {column: column.removeprefix(LOSS_IN) for column in table if column.startswith(LOSS_IN)}
    table = table[[*table.columns.intersection([*LABELS, *NUMBERS]), *losses]].assign(**columns)
    return tidy(table.rename(columns=losses)), Space.from_dict(definition)
