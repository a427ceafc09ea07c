"""A still copy of another tool's SQLite database, which that tool may be writing to."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pipeemb.errors import PipeembError

_LOGS = ("-wal", "-journal")
_PATIENCE = 30  # seconds


def is_log(path: Path) -> bool:
    """Whether SQLite keeps this file beside a database. It comes and goes."""
    return path.name.endswith((*_LOGS, "-shm"))


@contextmanager
def snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """Reading in place would keep the writer waiting, and it gives up after a few seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path.name)
        try:
            if not _backed_up(path, copy):
                _copy_files(path, copy)
            with closing(sqlite3.connect(copy)) as database:
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise PipeembError(
                f"{path}: {error}. Check that it is a whole database of MLflow, or of Optuna 3 or later."
            ) from error


def _backed_up(path: Path, copy: Path) -> bool:
    """Copy under SQLite's own lock, unless opening the database would write to it or beside it."""
    with path.open("rb") as file:
        if file.read(19)[18:] == b"\x02":  # the mark of a write-ahead log
            return False
    address = f"{path.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, timeout=_PATIENCE, uri=True, isolation_level=None)) as database:
        try:
            database.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise PipeembError(f"{path}: another program keeps it locked. Try again later.") from error
            return False  # a killed writer left changes to undo, or the file system has no locks
        with closing(sqlite3.connect(copy)) as target:
            target.execute("PRAGMA synchronous = OFF")
            database.backup(target)
    return True


def _copy_files(path: Path, copy: Path) -> None:
    """A database and its log fit together if nothing was moved from the log to it while they were copied."""

    def state() -> tuple[int, int, bytes]:
        start = b""
        with suppress(FileNotFoundError), Path(f"{path}-wal").open("rb") as log:
            start = log.read(32)  # which changes when the log starts again
        return path.stat().st_mtime_ns, path.stat().st_size, start

    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        before = state()
        shutil.copyfile(path, copy)
        for suffix in _LOGS:
            Path(f"{copy}{suffix}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        if state() == before:
            return
    raise PipeembError(f"{path}: it changes faster than it can be copied. Try again later.")
