"""MLflow's two stores, `mlruns/` and `mlflow.db`. An experiment is read as its table of runs."""

import math
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import yaml

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, read_text
from pipeemb.importers.log import check_count, check_size, expecting, identity
from pipeemb.importers.tables import Table, exports
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.values import literal
from pipeemb.progress import note

META, TRASH = "meta.yaml", ".trash"
TABLES = {"experiments", "runs", "params", "metrics", "tags"}
ONE_SETTING = "it tried only one setting"

_STATUSES = dict(zip("12345", ("RUNNING", "SCHEDULED", "FINISHED", "FAILED", "KILLED"), strict=True))
_NAME = "mlflow.runName"
_TAGS = (_NAME, "mlflow.parentRunId", "mlflow.autologging", "fold")
_MACHINE = "system/"  # the metrics of processors and disks
_LONGEST_CURVE = 1000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # both make nothing but text, lists and dicts


# One value of a metric, after its step and its time. The greatest is the one that MLflow shows for the run.
Report: TypeAlias = tuple[int, int, float]


@dataclass
class Run:
    """What MLflow calls a run, and pipeemb a trial."""

    id: str
    name: str
    status: str
    start: float  # in milliseconds
    end: float
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)


@dataclass
class Experiment:
    name: str
    home: tuple[str, ...]  # the parts of its store's path
    history: Callable[[str, str], list[Report]]  # of a run's id and a metric
    runs: list[Run] = field(default_factory=list)

    def lacks(self) -> str | None:
        """Why this is no search, where that is plain."""
        if not any(run.params for run in self.runs):
            return "no run logged a parameter"
        if not any(run.metrics for run in self.runs):
            return "no run logged a metric"
        return ONE_SETTING if len({identity(run.params) for run in self.runs if run.params}) < 2 else None

    def table(self, store: Path) -> tuple[Table, Layout]:
        where, runs = f"{store}, experiment {self.name!r}", sorted(self.runs, key=_newest_first)
        metrics = sorted({name for run in runs for name in run.metrics})
        cells = {
            "run_id": [run.id for run in runs],
            "run_name": [run.tags.get(_NAME, run.name) for run in runs],
            "status": [run.status for run in runs],
            "start_time": [f"{run.start:.0f}" for run in runs],
            "duration": [str((run.end - run.start) / 1000) for run in runs],
            **{f"metrics.{name}": [str(run.metrics.get(name, "")) for run in runs] for name in metrics},
            **{f"tags.{tag}": [run.tags.get(tag, "") for run in runs] for tag in _TAGS[1:]},
        }
        frame = pd.DataFrame(cells, range(1, len(runs) + 1), dtype=object)
        table = Table(frame.loc[:, (frame != "").any()], where, (*self.home, self.name))
        table.spread(
            "params", [{name: literal(run.params[name]) for name in sorted(run.params)} for run in runs]
        )
        layout = exports.layout_of(table)
        layout.any_budget, layout.curves = True, lambda column: self._curves(layout.label(column), where)
        if all(math.isnan(run.start) for run in runs):
            layout.rows = "without order"
        return table, layout

    def _curves(self, metric: str, where: str) -> dict[str, dict[float, float]]:
        with expecting("an experiment of MLflow", where):
            scored = (run.id for run in self.runs if metric in run.metrics)
            histories = {key: _thinned(sorted(self.history(key, metric))) for key in scored}
        if not any(own[0][0] != own[-1][0] for own in histories.values() if own):
            return {}
        shift = min(own[0][0] for own in histories.values() if own) == 0
        return {key: {step + shift: value for step, _, value in own} for key, own in histories.items()}


def _thinned(history: list[Report]) -> list[Report]:
    """Every second or fourth report and so on, so that long and short curves still share steps."""
    return history[:: 1 << (len(history) // _LONGEST_CURVE).bit_length()] + history[-1:]


def _newest_first(run: Run) -> tuple[float, str]:
    return -np.nan_to_num(run.start), run.id


def is_run(files: Sequence[str], folders: Sequence[str]) -> bool:
    """Git keeps no empty folder, so a run may lack some of its own. A logged model has the same ones."""
    return META in files and not {"params", "metrics"}.isdisjoint(folders)


def database_beside(folder: Path) -> Path | None:
    """With a database, `mlruns/` holds only artifacts."""
    folder = folder.resolve()
    database = folder.parent / "mlflow.db"
    return database if folder.name == "mlruns" and database.is_file() else None


def read_folders(runs: Sequence[Path]) -> list[Experiment]:
    """The experiments to which these runs' folders belong."""
    check_count(len(runs), runs[0].parent)
    folders: dict[Path, list[Path]] = {}
    for run in map(Path.resolve, runs):
        folders.setdefault(run.parent, []).append(run)
    read = (_experiment(folder, own) for folder, own in folders.items())
    return sorted((each for each in read if each and each.runs), key=lambda each: each.name)


def _experiment(folder: Path, runs: list[Path]) -> Experiment | None:
    meta = _meta(folder) if (folder / META).is_file() else {}
    if meta.get("lifecycle_stage") == "deleted":
        return None

    def history(run: str, metric: str) -> list[Report]:
        return _reports(folder / run / "metrics" / metric)

    found = (_run(run) for run in runs)
    return Experiment(
        meta.get("name") or folder.name, folder.parent.parts, history, list(filter(None, found))
    )


def _meta(folder: Path) -> dict[str, str]:
    path = folder / META
    try:
        meta = yaml.load(_text(path), _LOADER) or {}
        return {key: value for key, value in meta.items() if isinstance(value, str) and value != "null"}
    except (yaml.YAMLError, AttributeError, RecursionError) as error:
        raise PipeembError(f"{path}: this is not YAML as MLflow writes it. Restore or delete it.") from error


def _run(folder: Path) -> Run | None:
    if not (meta := _meta(folder)):
        note(f"{folder / META}: the file is empty, so this run is left out.")
    if "status" not in meta or "model_id" in meta or meta.get("lifecycle_stage") == "deleted":
        return None
    with expecting("a run of MLflow", folder):
        start, end = (float(meta.get(key) or "nan") for key in ("start_time", "end_time"))
        name, status = (
            meta.get("run_name") or meta.get("name", ""),
            _STATUSES.get(meta["status"], meta["status"]),
        )
    run = Run(folder.name, name, status, start, end)
    run.params = {key: _text(path) for key, path in _files(folder / "params")}
    run.tags = {key: _text(path).strip() for key, path in _files(folder / "tags") if key in _TAGS}
    for key, path in _files(folder / "metrics"):
        with expecting("a metric of MLflow", path):
            if not key.startswith(_MACHINE) and (reports := _reports(path)):
                run.metrics[key] = max(reports)[-1]
    return run


def _files(folder: PathLike, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each file's key and path. A key with a slash, such as `val/loss`, lies in a folder."""
    with suppress(FileNotFoundError):
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                yield from _files(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file() and not entry.name.startswith("."):
                yield prefix + entry.name, entry.path


def _text(path: PathLike) -> str:
    """A store has many thousands of tiny files, so opening them is most of the work."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        if len(content := file.read(4096)) == 4096:
            return read_text(check_size(Path(path)))
    return content.decode(errors="replace")


def _reports(path: PathLike) -> list[Report]:
    """A line has the time, the value and the step. The first releases wrote no step."""
    lines = filter(None, map(str.split, _text(path).splitlines()))
    return [(int(each[2]) if len(each) > 2 else 0, int(each[0]), float(each[1])) for each in lines]


def read_database(database: sqlite3.Connection, path: Path) -> list[Experiment]:
    query = database.execute
    histories: dict[str, dict[str, list[Report]]] = {}

    def reports(table: str, where: str = "", *given: str) -> Iterator[tuple[str, str, Report]]:
        columns = "run_uuid, key, step, timestamp, value, is_nan"
        for run, key, step, time, value, is_nan in query(f"SELECT {columns} FROM {table} {where}", given):
            if is_nan or abs(value) == sys.float_info.max:  # which stands for infinity
                value = math.nan if is_nan else math.copysign(math.inf, value)
            yield run, key, (int(step or 0), int(time or 0), float(value))

    def history(run: str, metric: str) -> list[Report]:
        if metric not in histories:
            histories[metric] = {}
            for owner, _, report in reports("metrics", "WHERE key = ?", metric):
                histories[metric].setdefault(owner, []).append(report)
        return histories[metric].get(run, [])

    with expecting("a database of MLflow", path):
        check_count(query("SELECT count(*) FROM runs").fetchone()[0], path)
        home, kept = (*path.resolve().parent.parts, path.stem), "lifecycle_stage IS NOT 'deleted'"
        named = query(f"SELECT experiment_id, name FROM experiments WHERE {kept} ORDER BY name")
        experiments = {str(key): Experiment(str(name), home, history) for key, name in named}
        runs = {}
        columns = "experiment_id, run_uuid, name, status, start_time, end_time"
        for experiment, key, name, status, *times in query(f"SELECT {columns} FROM runs WHERE {kept}"):
            if str(experiment) in experiments:
                start, end = (math.nan if time is None else float(time) for time in times)
                runs[key] = Run(str(key), str(name or ""), str(status), start, end)
                experiments[str(experiment)].runs.append(runs[key])
        for run, key, value in query("SELECT run_uuid, key, value FROM params"):
            if run in runs:
                runs[run].params[str(key)] = str(value)
        for run, key, value in query(
            "SELECT run_uuid, key, value FROM tags WHERE key IN (?, ?, ?, ?)", _TAGS
        ):
            if run in runs:
                runs[run].tags[key] = str(value)
        has_latest = query("SELECT 1 FROM sqlite_master WHERE name = 'latest_metrics'").fetchone()
        for run, key, report in reports(
            "latest_metrics" if has_latest else "metrics", "ORDER BY step, timestamp"
        ):
            if run in runs and not key.startswith(_MACHINE):
                runs[run].metrics[key] = report[-1]
    return [experiment for experiment in experiments.values() if experiment.runs]
