"""The SQLite format of a store, and reading it. docs/search.md describes the tables."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.space import Space
from pipeemb.trials.records import Trials
from pipeemb.trials.run import Run

FILE_NAME = "trials.sqlite"
APPLICATION_ID = int.from_bytes(b"pemb")
VERSION = 2
BUSY_SECONDS = 30

CREATE = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE search (space TEXT NOT NULL, settings TEXT NOT NULL)",
    """CREATE TABLE runs (
        name TEXT PRIMARY KEY, space TEXT NOT NULL, metric TEXT NOT NULL,
        settings TEXT NOT NULL, info TEXT NOT NULL)""",
    "CREATE TABLE pipelines (id TEXT PRIMARY KEY, text TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE evaluations (
        run TEXT NOT NULL REFERENCES runs, step INTEGER NOT NULL,
        pipeline_id TEXT NOT NULL REFERENCES pipelines, fold INTEGER, seed INTEGER NOT NULL,
        status TEXT NOT NULL, loss REAL, seconds REAL NOT NULL, error TEXT,
        elapsed REAL NOT NULL, reused INTEGER NOT NULL, budget INTEGER,
        PRIMARY KEY (run, step)) WITHOUT ROWID""",
    "CREATE INDEX evaluations_by_fit ON evaluations (pipeline_id, fold)",
    """CREATE TABLE incumbents (
        run TEXT NOT NULL REFERENCES runs, step INTEGER NOT NULL,
        pipeline_id TEXT NOT NULL REFERENCES pipelines, loss REAL NOT NULL,
        PRIMARY KEY (run, step)) WITHOUT ROWID""",
    """CREATE TABLE tests (
        pipeline_id TEXT PRIMARY KEY REFERENCES pipelines,
        status TEXT NOT NULL, loss REAL, seconds REAL NOT NULL, error TEXT) WITHOUT ROWID""",
)
UPGRADES = {1: ("ALTER TABLE evaluations ADD COLUMN budget INTEGER", "PRAGMA user_version = 2")}


def read_store(path: PathLike) -> Trials:
    """All runs in a store, or in the folder that holds one. It is safe while a search writes to it."""
    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise PipeembError(f"{file}: no such file. Give the folder that a search wrote to.")
    with _reading(file) as database:
        if is_blank(database, file):
            raise PipeembError(f"{file}: no search has written to it yet.")
        return read_tables(database, file)


def stored_settings(file: Path) -> dict[str, Any]:
    """The settings to which a store's results hold further searches. Without results, there are none."""
    if not file.is_file():
        return {}
    with _reading(file) as database:
        query = "SELECT settings FROM search WHERE EXISTS (SELECT 1 FROM evaluations)"
        row = None if is_blank(database, file) else database.execute(query).fetchone()
    return json.loads(row[0]) if row else {}


@contextmanager
def _reading(file: Path) -> Iterator[sqlite3.Connection]:
    address = f"{file.resolve().as_uri()}?mode=ro"
    with (
        explained(file),
        closing(sqlite3.connect(address, timeout=BUSY_SECONDS, uri=True, isolation_level=None)) as database,
    ):
        yield database


def read_tables(database: sqlite3.Connection, where: PathLike) -> Trials:
    with database:
        database.execute("BEGIN")  # one snapshot for all tables
        definitions = database.execute("SELECT space FROM search").fetchall()
        runs = database.execute("SELECT name, space, metric, info FROM runs ORDER BY rowid").fetchall()
        texts = database.execute("SELECT id, text FROM pipelines").fetchall()
        frame, incumbents = (_by_run_and_step(database, table) for table in ("evaluations", "incumbents"))
    # A run's trials are the pipelines that it fitted, numbered from 1.
    fitted = frame[frame["fold"].notna()].groupby("run")["pipeline_id"]
    frame["trial"] = fitted.transform(lambda ids: pd.factorize(ids)[0] + 1).astype(object)
    try:
        space = Space.from_dict(json.loads(definitions[0][0]))
        trials = Trials(
            space,
            [
                Run.from_info(name, Space.from_dict(json.loads(own)), metric, json.loads(info))
                for name, own, metric, info in runs
            ],
            [space.parse(text) for _, text in texts],
            frame.astype({"reused": bool, "elapsed": float, "fold": "Int64"}),
            incumbents,
        )
        if not trials.pipelines.keys() >= {*frame["pipeline_id"], *incumbents["pipeline_id"]}:
            raise ValueError("a pipeline does not match its id")
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, PipeembError) as error:
        raise PipeembError(f"{where}: the store is damaged ({error}). Restore it from a copy.") from error
    return trials


def run_settings(text: str) -> dict[str, Any]:
    """Release 0.1 stored `optimiser`, where `smac` stood for the proposals that are now called `forest`."""
    settings: dict[str, Any] = json.loads(text)
    if earlier := settings.pop("optimiser", None):
        settings["proposals"] = "forest" if earlier == "smac" else earlier
    return settings


def _by_run_and_step(database: sqlite3.Connection, table: str) -> pd.DataFrame:
    query = f"SELECT t.* FROM runs JOIN {table} t ON t.run = runs.name ORDER BY runs.rowid, t.step"
    return pd.read_sql_query(query, database)


def is_blank(database: sqlite3.Connection, where: PathLike) -> bool:
    """Whether the database is empty. Anything else that is not a store that we can read is refused."""
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise PipeembError(f"{where}: this database was not written by pipeemb. Choose another file.")
    if tables and version > VERSION:
        raise PipeembError(
            f"{where}: the store has format {version}, newer than our {VERSION}. Upgrade pipeemb."
        )
    return not tables


@contextmanager
def explained(where: PathLike) -> Iterator[None]:
    """Turn SQLite's errors into ours."""
    try:
        yield
    except (sqlite3.Error, pd.errors.DatabaseError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            remedy = "What had finished is saved. Free some disk space and run the same command again."
        else:
            remedy = "Check that it is a whole pipeemb store, in a folder that you can write to."
        raise PipeembError(f"{where}: {error}. {remedy}") from error
