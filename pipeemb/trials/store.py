"""The store that searches write to: each evaluation is committed as it finishes."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from pipeemb.files import PathLike
from pipeemb.output import locked, require_same
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.trials import schema
from pipeemb.trials.records import Trials
from pipeemb.trials.schema import FILE_NAME, read_store

__all__ = ["FILE_NAME", "Evaluation", "Store", "read_store"]

_FLUSH_SECONDS = 5.0

# Status, loss, seconds and error.
Observed = tuple[str, float | None, float, str | None]


class Evaluation(NamedTuple):
    pipeline: Pipeline
    fold: int | None  # None for a pipeline that was skipped as invalid
    seed: int
    status: str
    loss: float | None
    seconds: float
    error: str | None
    elapsed: float  # the run's clock when this finished
    reused: bool


class Store:
    """Runs that share a space and `settings`, in one file with one writer. Without a path it is in memory."""

    def __init__(self, path: PathLike | None, space: Space, settings: Mapping[str, Any]) -> None:
        self._space = space
        self._where = "the store" if path is None else path
        self._flushed = time.monotonic()
        with ExitStack() as stack, schema.explained(self._where):
            if path is not None:
                stack.enter_context(locked(path))
            self._database = sqlite3.connect(path or ":memory:", schema.BUSY_SECONDS, isolation_level=None)
            stack.callback(self._database.close)
            self._create_or_check({**settings, "space": space.key})
            # A write-ahead log lets readers in at any time, and survives a kill without a sync per row.
            self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")
            stack.callback(self._fold_log_into_file)
            self._open = stack.pop_all()

    def close(self) -> None:
        self._open.close()

    def read(self) -> Trials:
        with schema.explained(self._where):
            return schema.read_tables(self._database, self._where)

    def open_run(
        self, name: str, space: Space, metric: str, settings: Mapping[str, Any], info: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Add a run, or check that the one of that name has these settings. Returns its stored info."""
        settings = {**settings, "space": space.key}
        with self._writing() as database:
            row = name, json.dumps(space.to_dict()), metric, json.dumps(settings), json.dumps(dict(info))
            unused = "NOT EXISTS (SELECT 1 FROM evaluations WHERE run = name)"
            database.execute(f"DELETE FROM runs WHERE name = ? AND {unused}", [name])
            database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)", row)
            stored, facts = database.execute(
                "SELECT settings, info FROM runs WHERE name = ?", [name]
            ).fetchone()
        self._require_same(f"a run {name!r}", stored, settings)
        return dict(json.loads(facts))

    def set_info(self, run: str, info: Mapping[str, Any]) -> None:
        with self._writing() as database:
            database.execute("UPDATE runs SET info = ? WHERE name = ?", [json.dumps(dict(info)), run])

    def add(self, run: str, step: int, evaluation: Evaluation, incumbent_loss: float | None = None) -> None:
        """Commit an evaluation. `incumbent_loss` says that its pipeline thereby became the incumbent."""
        pipeline = evaluation.pipeline
        with self._writing() as database:
            database.execute("INSERT OR IGNORE INTO pipelines VALUES (?, ?)", [pipeline.id, pipeline.text])
            row = run, step, pipeline.id, *evaluation[1:]
            database.execute("INSERT INTO evaluations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            if incumbent_loss is not None:
                database.execute("INSERT INTO incumbents VALUES (?, ?, ?, ?)", [*row[:3], incumbent_loss])

    def evaluations(self, run: str) -> list[Evaluation]:
        rows = self._select(
            "SELECT text, fold, seed, status, loss, seconds, error, elapsed, reused FROM evaluations "
            "JOIN pipelines ON id = pipeline_id WHERE run = ? ORDER BY step",
            run,
        )
        pipelines = {text: self._space.parse(text) for text in {row[0] for row in rows}}
        return [Evaluation(pipelines[text], *rest) for text, *rest in rows]

    def earlier(self, pipeline: Pipeline, fold: int) -> Observed | None:
        """What any run has already observed for this fit."""
        query = (
            "SELECT status, loss, seconds, error FROM evaluations WHERE pipeline_id = ? AND fold = ? LIMIT 1"
        )
        return next(iter(self._select(query, pipeline.id, fold)), None)

    def test(self, pipeline: Pipeline) -> Observed | None:
        query = "SELECT status, loss, seconds, error FROM tests WHERE pipeline_id = ?"
        return next(iter(self._select(query, pipeline.id)), None)

    def add_test(self, pipeline: Pipeline, observed: Observed) -> None:
        with self._writing() as database:
            database.execute("INSERT INTO tests VALUES (?, ?, ?, ?, ?)", [pipeline.id, *observed])

    def _create_or_check(self, settings: Mapping[str, Any]) -> None:
        blank = schema.is_blank(self._database, self._where)
        if not blank and self._select("SELECT 1 FROM evaluations LIMIT 1"):
            for (stored,) in self._select("SELECT settings FROM search"):
                self._require_same("a search", stored, settings)
            return
        with self._writing() as database:
            # A store without results, left by a search that never got going, holds nobody to its settings.
            for statement in schema.CREATE if blank else ("DELETE FROM search", "DELETE FROM runs"):
                database.execute(statement)
            row = json.dumps(self._space.to_dict()), json.dumps(settings)
            database.execute("INSERT INTO search VALUES (?, ?)", row)

    def _require_same(self, what: str, stored: str, settings: Mapping[str, Any]) -> None:
        require_same(self._where, what, json.loads(stored), json.loads(json.dumps(settings)))

    def _select(self, query: str, *values: Any) -> list[Any]:
        with schema.explained(self._where):
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with schema.explained(self._where):
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                yield self._database
            if time.monotonic() - self._flushed > _FLUSH_SECONDS:  # so that a power cut loses little
                self._database.execute("PRAGMA wal_checkpoint(PASSIVE)")
                self._flushed = time.monotonic()

    def _fold_log_into_file(self) -> None:
        """Leave one file, which opens from a read-only folder too. With a reader present, the log stays."""
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA busy_timeout = 0")
            self._database.execute("PRAGMA journal_mode = DELETE")
