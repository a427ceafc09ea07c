"""Telling what a path or an object holds, and handing it to its reader."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pipeemb.data.table import is_packed
from pipeemb.errors import PipeembError
from pipeemb.importers import flaml, hpbandster, keras_tuner, mlflow, neps, optuna, ray_tune, smac, syne_tune
from pipeemb.importers.log import Log, Objective, check_count, check_size, identity
from pipeemb.importers.sklearn_space import record_ranges
from pipeemb.importers.snapshot import is_log, snapshot
from pipeemb.importers.tables import Table, cv_results, read_table
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.trees import tpot
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.trials import Trials
from pipeemb.trials.schema import APPLICATION_ID, FILE_NAME, read_store
from pipeemb.wording import listing

_SQLITE = b"SQLite format 3\0"
_SMAC_DEFAULT = "smac3_output"  # the one folder whose name says nothing about a run in it
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".dill", ".sav")
_PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_ACCEPTED = (
    "Give a table of trials, or the output of SMAC, Optuna, keras-tuner, Ray Tune, FLAML, HpBandSter, "
    "Syne Tune, NePS, MLflow, TPOT or pipeemb."
)


class Own(NamedTuple):
    """One run that is already in our own form."""

    place: tuple[str, ...]
    trials: Trials


@dataclass(frozen=True)
class Reader:
    objective: Objective = None
    maximise: bool | None = None
    roles: Mapping[str, str] | None = None
    parameters: Sequence[str] = ()
    space: Space | None = None
    runs: Sequence[str] = ()  # so that a doubt about an experiment that is not wanted stops nothing

    def read(self, source: Any) -> list[Log | Own]:
        if isinstance(source, str | os.PathLike):
            path = _local_path(source)
            try:
                return self._folder(path) if path.is_dir() else self._file(path)
            except OSError as error:
                raise PipeembError(f"{error.filename or path}: {error.strerror}. Check the path.") from error
        if isinstance(source, Trials):
            return _own(source, ())
        if tpot.is_run(source):
            return self._table(*tpot.read_live(source))
        if hasattr(source, "runhistory") and hasattr(source, "intensifier"):
            return [smac.read_facade(source, self.objective)]
        if hasattr(source, "study_name") and hasattr(source, "get_trials"):
            return [optuna.read_study(source, self.objective)]
        if hasattr(source, "cv_results_") or (hasattr(source, "refit") and hasattr(source, "scoring")):
            return self._search(source)
        if isinstance(source, Mapping) and cv_results.is_cv_results(source):
            return self._table(cv_results.table_of(source, "cv_results"))
        if hasattr(source, "trials") and hasattr(source, "idxs_vals"):  # of hyperopt
            return self._table(Table.from_frame(pd.DataFrame(source.trials)))
        if isinstance(source, pd.DataFrame):
            return self._table(Table.from_frame(source))
        raise PipeembError(
            f"This {type(source).__name__} is no run. Give a path, an Optuna Study, a SMAC facade, "
            "a fitted scikit-learn search or its cv_results_, or a DataFrame."
        )

    def _table(self, table: Table, layout: Layout | None = None) -> list[Log | Own]:
        layout = layout or neps.layout_of(table)
        return [
            *read_table(table, self.objective, self.maximise, self.roles, self.parameters, layout, self.space)
        ]

    def _search(self, search: Any) -> list[Log | Own]:
        name, refit = type(search).__name__, getattr(search, "refit", None)
        if not hasattr(search, "cv_results_"):
            raise PipeembError(f"This {name} has no results yet. Fit it first.")
        table = cv_results.table_of(search.cv_results_, name)
        refitted = refit if isinstance(refit, str) and cv_results.SCORE + refit in table.columns else None
        scoring = search.scoring if isinstance(getattr(search, "scoring", None), str) else "score"
        wanted = refitted if self.objective is None else self.objective
        layout, other = cv_results.layout_of(table, wanted, scoring)
        logs = read_table(table, other, self.maximise, self.roles, self.parameters, layout)
        own_rule = callable(refit) and (wanted is None or len(layout.objectives) == 1)
        for log in logs:
            log.remark = None  # the user saw no columns
            record_ranges(log, search)
            trials = [row.trial for row in log.evaluations]
            if own_rule and getattr(search, "best_index_", None) in trials:
                log.chosen = trials.index(search.best_index_)
        return [*logs]

    def _folder(self, folder: Path) -> list[Log | Own]:
        holding: dict[str, list[Path]] = {}
        for above, below, names in os.walk(folder):
            below[:] = sorted(name for name in below if name != mlflow.TRASH)
            if mlflow.is_run(names, below):
                below.clear()  # its artifacts may be many, and may repeat its search in another tool's form
                holding.setdefault(mlflow.META, []).append(Path(above))
            for name in _MARKS.intersection(names):
                holding.setdefault(name, []).append(Path(above))
        found = self._smac(folder, [each / smac.HISTORY for each in holding.get(smac.HISTORY, ())])
        for each in holding.get(FILE_NAME, ()):
            found += self._file(each / FILE_NAME)
        for project, trials in _by_parent(holding.get(keras_tuner.TRIAL, ()), keras_tuner.is_trial).items():
            found.append(
                keras_tuner.read_project(project, trials, _place(project), self.objective, self.maximise)
            )
        ray_trials = sorted({each for name in ray_tune.FILES for each in holding.get(name, ())})
        for experiment, trials in _by_parent(ray_trials, ray_tune.is_trial).items():
            found += self._table(*ray_tune.read_experiment(experiment, trials, _place(experiment)))
        for each in filter(hpbandster.is_run, holding.get(hpbandster.CONFIGS, ())):
            found.append(hpbandster.read_folder(each, _place(each), self.objective))
        for each in holding.get(syne_tune.METADATA, ()):
            if results := syne_tune.results_in(each):
                found += self._file(results)
        for each in holding.get(neps.MARK, [folder]):
            found += [run for path in neps.tables_in(each) for run in self._file(path)]
        if not found:
            files = sorted(path for path in folder.iterdir() if path.is_file() and not is_log(path))
            files = [
                path
                for path in files
                if _start(path).startswith(_SQLITE) or _log_reader(path) or tpot.is_json(path)
            ]
            found = [run for path in files for run in self._file(path)]
        if runs := holding.get(mlflow.META):
            if found:  # most often the same trials, with less about them
                note(f"{runs[0].parent.parent}: MLflow's runs are left out. To read them, name this folder.")
            found = found or self._experiments(mlflow.read_folders(runs), folder)
        if not found and (database := mlflow.database_beside(folder)):
            found = self._file(database)
        if not found and (folder / "explore.settings.json").is_file():
            raise PipeembError(
                f"{folder} holds what `explore` found, but not the trials. Give the run that it read."
            )
        if not found:
            raise PipeembError(f"{folder}: there is no {smac.HISTORY} or other run in it. {_ACCEPTED}")
        return found

    def _experiments(self, experiments: list[mlflow.Experiment], store: Path) -> list[Log | Own]:
        wanted = [each for each in experiments if any(fnmatchcase(each.name, run) for run in self.runs)]
        found, idle = [], []
        for experiment in wanted or experiments:
            if cause := experiment.lacks():
                idle.append(f"{experiment.name!r} ({cause})")
                continue
            try:
                runs = self._table(*experiment.table(store))
            except PipeembError as error:
                remedy = " To read other experiments, name them with --run (runs= in Python)."
                raise type(error)(f"{error}{remedy if len(wanted or experiments) > 1 else ''}") from error
            if len({identity(config) for run in runs if isinstance(run, Log) for config in run.configs}) > 1:
                found += runs
            else:
                idle.append(f"{experiment.name!r} ({mlflow.ONE_SETTING})")
        if not found:
            raise PipeembError(
                f"{store} holds no search: {'; '.join(idle[:10]) or 'it has no run'}. "
                "A search is two or more runs with different parameters and a metric."
            )
        if idle:
            note(f"{store}: experiments that hold no search are left out: {listing(idle, 10)}.")
        return found

    def _smac(self, folder: Path, histories: list[Path]) -> list[Log | Own]:
        found: list[Log | Own] = []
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
                log.strategy = "/".join(parts[:-1])
            found.append(log)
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
        if tpot.is_json(path):
            return self._table(tpot.read_json_file(path))
        if reader := _log_reader(path):
            return [*reader(path, self.objective)]
        if path.name in _PARTS_OF_FOLDERS or path.name.startswith("experiment_state-"):
            return self._folder(path.parent)
        if not is_packed(path) and path.suffix.lower() != ".csv" and start.lstrip().startswith(_NO_TABLES):
            raise PipeembError(f"{path}: this is no run that pipeemb reads. {_ACCEPTED}")
        table = Table.from_file(path)
        return self._table(table, syne_tune.layout_of(table, path))

    def _database(self, path: Path, header: bytes) -> list[Log | Own]:
        if int.from_bytes(header[68:72]) != APPLICATION_ID:
            with snapshot(path) as database:
                tables = {
                    name
                    for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                }
                if tables >= optuna.TABLES:
                    return [*optuna.read_database(database, path, self.objective)]
                if tables >= mlflow.TABLES:
                    return self._experiments(mlflow.read_database(database, path), path)
                if "evaluations" not in tables:  # a store just begun has its mark in its log only
                    raise PipeembError(
                        f"{path}: this database is not of MLflow, of Optuna 3 or later, or of pipeemb. "
                        f"{_ACCEPTED}"
                    )
        place = (
            path.resolve().parent.parts
            if path.name == FILE_NAME
            else (*path.resolve().parent.parts, path.stem)
        )
        return _own(read_store(path), place)


_SMAC_FILES = ("runhistory", "intensifier", "scenario", "configspace", "optimization", "traj", "stats")
_PARTS_OF_FOLDERS = ("oracle.json", hpbandster.CONFIGS, hpbandster.RESULTS)
_MARKS = {smac.HISTORY, FILE_NAME, keras_tuner.TRIAL, *ray_tune.FILES, hpbandster.CONFIGS, syne_tune.METADATA}
_MARKS |= {neps.MARK}
_NO_TABLES = (b"{", b"[", b"PK\x03\x04", b"PAR1")


def _log_reader(path: Path) -> Callable[[Path, Objective], list[Log]] | None:
    start = _start(path).removeprefix(codecs.BOM_UTF8).lstrip()
    readers = {b'"op_code"': optuna.read_journal, b'"record_id"': flaml.read_log}
    return next((read for key, read in readers.items() if start.startswith(b"{") and key in start), None)


def _by_parent(folders: Iterable[Path], is_trial: Callable[[Path], bool]) -> dict[Path, list[Path]]:
    """The folders of single trials, by the folder of their search."""
    groups: dict[Path, list[Path]] = {}
    for folder in filter(is_trial, folders):
        groups.setdefault(folder.parent if folder.name else folder.resolve().parent, []).append(folder)
    return groups


def _beside_history(path: Path) -> bool:
    return path.with_name(smac.HISTORY).is_file()


def _local_path(source: str | os.PathLike[str]) -> Path:
    text = re.sub("^(sqlite:///|file:(//)?)", "", os.fspath(source))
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
