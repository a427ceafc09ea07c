"""Ray Tune's experiments: a folder for each trial. They are read as the table that Ray would make of them."""

import csv
import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.files import read_json, read_text
from pipeemb.importers.log import check_size, expecting, json_lines, last_line
from pipeemb.importers.tables import Table, exports
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.values import flattened

FILES = _PARAMETERS, _RESULTS = "params.json", "result.json"

_PROGRESS, _ERROR = "progress.csv", "error.txt"
_STATUSES = {"ERROR": "crashed", "RUNNING": "running", "PENDING": "running"}


def is_trial(folder: Path) -> bool:
    """Other programs write a `result.json` too, but not beside `params.json` or with Ray's count in it."""
    if (folder / _PARAMETERS).is_file():
        return any((folder / name).is_file() for name in (_RESULTS, _PROGRESS, _ERROR))
    with (folder / _RESULTS).open("rb") as file:
        return b'"training_iteration"' in file.readline(2**20)


def read_experiment(experiment: Path, folders: list[Path], place: tuple[str, ...]) -> tuple[Table, Layout]:
    metrics, statuses = _state(experiment)
    rows, configs, reports = [], [], {}
    for folder in folders:
        with expecting("a trial of Ray Tune", folder):
            results = _results(folder)
            result = {name: value for each in results for name, value in each.items()}  # none need repeat all
            config = result.pop("config", None) or read_json(check_size(folder / _PARAMETERS))
            configs.append(flattened(config, "/"))
            row = {name: value for name, value in flattened(result, "/").items() if _is_scalar(name, value)}
        reports[str(row.setdefault("trial_id", folder.name))] = results
        row["status"] = statuses.get(str(row["trial_id"]), "ok" if result else "running")
        if row["status"] == "running" and result.get("done") is True:  # the state is saved only now and then
            row["status"] = "ok"
        # A trial that was tried again keeps the file of its first error, so the state knows better.
        if (folder / _ERROR).is_file() and statuses.get(str(row["trial_id"]), "crashed") == "crashed":
            row |= {"status": "crashed", "message": last_line(read_text(check_size(folder / _ERROR)))}
        rows.append({"training_iteration": None} | row)
    table = Table.from_frame(pd.DataFrame(rows, dtype=object), str(experiment), place)
    layout = exports.ray(table)
    assert layout is not None
    exports.take_parameters(table, layout, table.spread("config", configs))
    layout.optimise(metric for metric in metrics if metric in table.columns)
    layout.curves = lambda score: _curves(reports, score)
    return table, layout


def _curves(reports: dict[str, list[dict[str, Any]]], score: str) -> dict[str, dict[float, float]]:
    curves: dict[str, dict[float, float]] = {trial: {} for trial in reports}
    for trial, results in reports.items():
        for count, result in enumerate(results, 1):
            with suppress(KeyError, TypeError, ValueError, OverflowError):
                value = result[score] if score in result else flattened(result, "/")[score]
                curves[trial][float(result.get("training_iteration", count))] = float(value)
    return curves if any(len(curve) > 1 for curve in curves.values()) else {}


def _is_scalar(name: str, value: Any) -> bool:
    """RLlib reports hundreds of lists and settings, which are no results."""
    return not isinstance(value, tuple) and not name.startswith("config/")


def _results(folder: Path) -> list[dict[str, Any]]:
    results: list[dict[str, Any]] = []
    if (path := folder / _RESULTS).is_file():
        results += (dict(result) for _, result in json_lines(path))
        for result in results[:-1] if results and "config" in results[-1] else ():
            result.pop("config", None)  # every report repeats it
    elif (path := folder / _PROGRESS).is_file():
        with suppress(csv.Error):
            for row in csv.DictReader(io.StringIO(read_text(check_size(path)))):
                results.append({name: cell for name, cell in row.items() if name and cell})
    return results


def _state(experiment: Path) -> tuple[list[str], dict[str, str]]:
    """The metrics that were tuned, and each trial's status, where the experiment's latest state has them.

    Its other fields are pickles in hexadecimal, which stay closed.
    """
    for path in sorted(experiment.glob("experiment_state-*.json"))[-1:]:
        with suppress(PipeembError, LookupError, TypeError, ValueError, AttributeError):
            state = read_json(check_size(path))
            texts = [each[0] for each in state.get("trial_data", ())] or state.get("checkpoints", ())
            trials = [json.loads(text) if isinstance(text, str) else text for text in texts]
            statuses = {str(trial["trial_id"]): _STATUSES.get(trial["status"], "ok") for trial in trials}
            metric = state["runner_data"].get("_metric")
            return list(map(str, metric if isinstance(metric, list) else [metric])), statuses
    return [], {}
