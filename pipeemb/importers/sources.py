"""Telling what a path or an object holds, and handing it to its reader."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers import optuna, smac
from pipeemb.importers.log import Log, Objective, check_count, check_size
from pipeemb.trials import Trials
from pipeemb.trials.schema import APPLICATION_ID, FILE_NAME, read_store

_SQLITE = b"SQLite format 3\0"
_SMAC_DEFAULT = "smac3_output"  # the one folder whose name says nothing about a run in it
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".dill", ".sav")
_PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_ACCEPTED = (
    "Give a SMAC output folder, an Optuna storage, a CSV table of trials, or the folder of a pipeemb search."
)


class Own(NamedTuple):
    """One run that is already in our own form."""

    place: tuple[str, ...]
    trials: Trials


@dataclass(frozen=True)
class Reader:
    objective: Objective = None
    maximise: bool | None = None

    def read(self, source: Any) -> list[Log | Own]:
        if isinstance(source, str | os.PathLike):
            path = _local_path(source)
            try:
                return self._folder(path) if path.is_dir() else self._file(path)
            except OSError as error:
                raise PipeembError(f"{error.filename or path}: {error.strerror}. Check the path.") from error
        if isinstance(source, Trials):
            return _own(source, ())
        if hasattr(source, "runhistory") and hasattr(source, "intensifier"):
            return [smac.read_facade(source, self.objective)]
        if hasattr(source, "study_name") and hasattr(source, "get_trials"):
            return [optuna.read_study(source, self.objective)]
        return self._table(source)

    def _folder(self, folder: Path) -> list[Log | Own]:
        found: list[Log | Own] = []
        histories = sorted(folder.rglob(smac.HISTORY))
        for history in histories:
            parts = history.parent.relative_to(folder).parts
            is_seed = len(histories) > 1 and history.parent.name.removeprefix("run_").isdigit()
            if is_seed and len(parts) == 1:  # SMAC writes NAME/SEED, and a seed alone names nothing
                parts = (folder.resolve().name, *parts)
            above = history.parent.resolve().parts[: -len(parts)]
            alone = _place(history.parent if folder.resolve().name == _SMAC_DEFAULT else folder)
            place = (*above, "/".join(parts)) if len(histories) > 1 and parts else alone
            log = smac.read_folder(history.parent, place, self.objective)
            if is_seed and parts:
                log.info["strategy"] = "/".join(parts[:-1])
            found.append(log)
        for store in sorted(folder.rglob(FILE_NAME)):
            found += self._file(store)
        if not found:
            databases = sorted(
                path for path in folder.iterdir() if path.is_file() and _start(path).startswith(_SQLITE)
            )
            found = [run for path in databases for run in self._file(path)]
        if not found:
            raise PipeembError(f"{folder}: there is no {smac.HISTORY} or database in it. {_ACCEPTED}")
        return found

    def _file(self, path: Path) -> list[Log | Own]:
        start = _start(check_size(path))
        if start.startswith(_PICKLE_STARTS) or path.suffix.lower() in _PICKLE_SUFFIXES:
            raise PipeembError(
                f"{path}: a pickle can run any code, so it is not opened. If you trust it, load it in "
                "Python and give the object to pipeemb.read_trials, or save its trials as CSV."
            )
        if start.startswith(_SQLITE):
            return self._database(path, start)
        if path.suffix.lower() in (".json", ".txt") and path.stem in _SMAC_FILES and _beside_history(path):
            return [smac.read_folder(path.parent, _place(path.parent), self.objective)]
        if start.lstrip().startswith(b"{") and b'"op_code"' in start:
            return [*optuna.read_journal(path, self.objective)]
        if start.lstrip().startswith((b"{", b"[", b"PK\x03\x04", b"PAR1")) and path.suffix.lower() != ".csv":
            raise PipeembError(f"{path}: this is no run that pipeemb reads. {_ACCEPTED}")
        return self._table(path)

    def _database(self, path: Path, header: bytes) -> list[Log | Own]:
        if int.from_bytes(header[68:72]) != APPLICATION_ID:
            with _untouched(path, header) as database:
                tables = {
                    name
                    for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                }
                if tables >= optuna.TABLES:
                    return [*optuna.read_database(database, path, self.objective)]
                if "evaluations" not in tables:  # a store just begun has its mark in its log only
                    raise PipeembError(
                        f"{path}: this database is not of Optuna 3 or later, nor of pipeemb. {_ACCEPTED}"
                    )
        place = (
            path.resolve().parent.parts
            if path.name == FILE_NAME
            else (*path.resolve().parent.parts, path.stem)
        )
        return _own(read_store(path), place)

    def _table(self, source: Any) -> list[Log | Own]:
        # These load the dataset readers, which other runs need not wait for.
        from pipeemb.importers import cv_results, tables
        from pipeemb.importers.tables.table import Table

        if hasattr(source, "refit") and hasattr(source, "scoring"):
            return [cv_results.read_search(source, self.objective)]
        if isinstance(source, Mapping) and cv_results.is_cv_results(source):
            return [cv_results.read_dict(source, self.objective, "cv_results")]
        if not isinstance(source, Path | pd.DataFrame):
            raise PipeembError(
                f"A {type(source).__name__} is no run. Give a path, an Optuna Study, a SMAC facade, "
                "a fitted scikit-learn search or its cv_results_, or a DataFrame."
            )
        table = Table.from_file(source) if isinstance(source, Path) else Table.from_frame(source)
        if cv_results.is_cv_results(table.cells):
            return [cv_results.read_table(table, self.objective)]
        return [*tables.read_table(table, self.objective, self.maximise)]


_SMAC_FILES = ("runhistory", "intensifier", "scenario", "configspace", "optimization", "traj", "stats")


def _beside_history(path: Path) -> bool:
    return path.with_name(smac.HISTORY).is_file()


def _local_path(source: str | os.PathLike[str]) -> Path:
    text = os.fspath(source).removeprefix("sqlite:///")
    if "://" in text:
        # The address is not repeated, as it may hold a password.
        raise PipeembError(
            "A database server is not read directly. Load the study with optuna.load_study, "
            "and give it to pipeemb.read_trials."
        )
    return Path(text).expanduser()


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def _place(folder: Path) -> tuple[str, ...]:
    *above, name = folder.resolve().parts
    return (*above[:-1], f"{above[-1]}/{name}") if name.isdigit() and above else (*above, name)


def _own(trials: Trials, place: tuple[str, ...]) -> list[Log | Own]:
    check_count(len(trials.frame), place[-1] if place else "the trials")
    return [Own((*place, name), trials.select(name)) for name in trials.runs]


@contextmanager
def _untouched(path: Path, header: bytes) -> Iterator[sqlite3.Connection]:
    """One snapshot of a database. Even a reader writes beside one with a log, so then a copy is read."""
    logs = [log for suffix in ("-wal", "-journal") if (log := path.with_name(path.name + suffix)).exists()]
    with tempfile.TemporaryDirectory() as scratch:
        address = f"{path.resolve().as_uri()}?mode=ro"
        if logs or header[18:19] == b"\x02":
            for file in (path, *filter(Path.exists, logs)):
                shutil.copyfile(file, Path(scratch, file.name))
            address = Path(scratch, path.name).as_uri()
        try:
            with closing(sqlite3.connect(address, timeout=30, uri=True, isolation_level=None)) as database:
                database.execute("BEGIN")
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise PipeembError(
                f"{path}: {error}. Check that it is a whole storage of Optuna 3 or later."
            ) from error
