"""The store that searches write to: each evaluation is committed as it finishes."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, NamedTuple

from pipeemb.files import PathLike
from pipeemb.output import ELSEWHERE, Taken, locked, require_same
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.trials import schema
from pipeemb.trials.records import Trials
from pipeemb.trials.run import Run
from pipeemb.trials.schema import FILE_NAME, read_store

__all__ = ["FILE_NAME", "Evaluation", "Store", "read_store", "save_copy"]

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
    budget: int | None = None  # its training rows, in a search that races on samples


class Store:
    """Runs that share a space and `settings`, in one file with one writer. Without a path it is in memory."""

    def __init__(self, path: PathLike | None, space: Space, settings: Mapping[str, Any]) -> None:
        self._space = space
        self._where = "the store" if path is None else path
        self._flushed = time.monotonic()
        with ExitStack() as stack, schema.explained(self._where):
            if path is not None:
                stack.enter_context(locked(path))
            self._database = sqlite3.connect(
                path or ":memory:", timeout=schema.BUSY_SECONDS, isolation_level=None
            )
            stack.callback(self._database.close)
            self._create_or_check({**settings, "space": space.key})
            [(version,)] = self._select("PRAGMA user_version")
            with self._writing() as database:
                for statement in schema.UPGRADES.get(version, ()):
                    database.execute(statement)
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

    def copy(self) -> bytes:
        """The whole store as it stands, for `save_copy`."""
        content = self._database.serialize()
        return content[:18] + b"\x01\x01" + content[20:]  # the header's mark for "no write-ahead log"

    def open_run(self, run: Run, settings: Mapping[str, Any]) -> Run:
        """Add a run, or check that the one of its name has these settings. Returns it as stored."""
        settings = {**settings, "space": run.space.key}
        with self._writing() as database:
            row = (
                run.name,
                json.dumps(run.space.to_dict()),
                run.metric,
                json.dumps(settings),
                json.dumps(run.info),
            )
            unused = "NOT EXISTS (SELECT 1 FROM evaluations WHERE run = name)"
            database.execute(f"DELETE FROM runs WHERE name = ? AND {unused}", [run.name])
            database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)", row)
        self._require_same(f"a run {run.name!r}", self.settings_of(run.name), settings)
        [(info,)] = self._select("SELECT info FROM runs WHERE name = ?", run.name)
        return Run.from_info(run.name, run.space, run.metric, json.loads(info))

    def save_run(self, run: Run) -> Run:
        with self._writing() as database:
            database.execute("UPDATE runs SET info = ? WHERE name = ?", [json.dumps(run.info), run.name])
        return run

    def settings_of(self, run: str) -> dict[str, Any]:
        """Those of a stored run, or none if there is no such run."""
        rows = self._select("SELECT settings FROM runs WHERE name = ?", run)
        return schema.run_settings(rows[0][0]) if rows else {}

    def require_only(self, runs: Collection[str]) -> None:
        """Refuse a store with other runs, whose results would be lost from the files beside it."""
        if others := [name for (name,) in self._select("SELECT name FROM runs") if name not in runs]:
            raise Taken(
                f"{self._where} holds runs with different settings ({', '.join(others)}). "
                f"Ask for those too, or choose {ELSEWHERE}."
            )

    def add(self, run: str, step: int, evaluation: Evaluation, incumbent_loss: float | None = None) -> None:
        """Commit an evaluation. `incumbent_loss` says that its pipeline thereby became the incumbent."""
        pipeline = evaluation.pipeline
        with self._writing() as database:
            database.execute("INSERT OR IGNORE INTO pipelines VALUES (?, ?)", [pipeline.id, pipeline.text])
            row = run, step, pipeline.id, *evaluation[1:]
            database.execute("INSERT INTO evaluations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            if incumbent_loss is not None:
                database.execute("INSERT INTO incumbents VALUES (?, ?, ?, ?)", [*row[:3], incumbent_loss])

    def evaluations(self, run: str) -> list[Evaluation]:
        rows = self._select(
            "SELECT text, fold, seed, status, loss, seconds, error, elapsed, reused, budget FROM evaluations "
            "JOIN pipelines ON id = pipeline_id WHERE run = ? ORDER BY step",
            run,
        )
        pipelines = {text: self._space.parse(text) for text in {row[0] for row in rows}}
        return [Evaluation(pipelines[text], *rest) for text, *rest in rows]

    def earlier(self, pipeline: Pipeline, fold: int, budget: int | None = None) -> Observed | None:
        """What any run has already observed for this fit."""
        query = (
            "SELECT status, loss, seconds, error FROM evaluations "
            "WHERE pipeline_id = ? AND fold = ? AND budget IS ? LIMIT 1"
        )
        return next(iter(self._select(query, pipeline.id, fold, budget)), None)

    def fold_losses(self, run: str, pipeline: Pipeline) -> list[float]:
        """At the largest budget that it reached."""
        query = "SELECT loss, budget FROM evaluations WHERE run = ? AND pipeline_id = ? ORDER BY budget, fold"
        rows = self._select(query, run, pipeline.id)
        return [loss for loss, budget in rows if budget == rows[-1][1]]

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
                self._require_same("a search", json.loads(stored), settings)
            return
        with self._writing() as database:
            # A store without results, left by a search that never got going, holds nobody to its settings.
            for statement in schema.CREATE if blank else ("DELETE FROM search", "DELETE FROM runs"):
                database.execute(statement)
            row = json.dumps(self._space.to_dict()), json.dumps(settings)
            database.execute("INSERT INTO search VALUES (?, ?)", row)

    def _require_same(self, what: str, stored: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
        require_same(self._where, what, stored, json.loads(json.dumps(settings)))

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


def save_copy(content: bytes, path: PathLike) -> None:
    """Write what `Store.copy` gave. It may replace a store only if it holds all that that one does."""
    with (
        locked(path),
        schema.explained(path),
        closing(sqlite3.connect(":memory:")) as ours,
        closing(sqlite3.connect(path, timeout=schema.BUSY_SECONDS)) as theirs,
    ):
        ours.deserialize(content)
        queries = ("SELECT settings FROM search", "SELECT run, pipeline_id, fold, loss FROM evaluations")
        for query in () if schema.is_blank(theirs, path) else queries:
            if not set(theirs.execute(query)) <= set(ours.execute(query)):
                raise Taken(f"{path} holds other results, which would be lost. Save to another folder.")
        ours.backup(theirs)
