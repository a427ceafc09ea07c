"""keras-tuner's projects: a folder for each trial, and the order of the trials in `oracle.json`."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.files import read_json
from pipeemb.importers.log import (
    Config,
    Evaluation,
    Log,
    Objective,
    check_size,
    choose_objective,
    expecting,
    last_line,
    number,
)
from pipeemb.importers.union import Json, choice, numbers, wider_parameter
from pipeemb.importers.values import plain
from pipeemb.progress import note
from pipeemb.space.choices import distinct
from pipeemb.space.parameters import is_met

TRIAL = "trial.json"

_STATUSES = {
    **dict.fromkeys(("RUNNING", "IDLE"), "running"),
    **dict.fromkeys(("FAILED", "INVALID"), "crashed"),
    "COMPLETED": "ok",
    "STOPPED": "pruned",
}
_MOST_FACTORS = 1000
_OWN = "tuner/"  # Hyperband keeps its books among the values


def is_trial(folder: Path) -> bool:
    return folder.resolve().name.startswith("trial_")


def read_project(
    project: Path, folders: list[Path], place: tuple[str, ...], objective: Objective, maximise: bool | None
) -> Log:
    trials = []
    for path in (folder / TRIAL for folder in folders):
        if path.stat().st_size:
            trials.append(read_json(check_size(path)))
        else:
            note(f"{path}: the file is empty, so this trial is left out.")
    oracle = read_json(check_size(path)) if (path := project / "oracle.json").is_file() else {}
    with expecting("a keras-tuner project", project):
        ended = {trial_id: at for at, trial_id in enumerate(oracle.get("end_order", ()))}
        trials.sort(key=lambda trial: (ended.get(trial["trial_id"], len(ended)), len(trial["trial_id"])))
        directions = {name: each["direction"] for trial in trials for name, each in _metrics(trial).items()}
        tuned = _tuned_for(trials)
        names = [tuned or "score", *(name for name in directions if name != tuned)]
        metric = names[choose_objective(names, objective, project)]
        scored = any(trial["score"] is not None for trial in trials)
        if metric not in directions and maximise is None and scored:
            raise PipeembError(
                f"{project}: is a higher score better or worse? "
                "Give --maximise or --minimise (maximise=True or False in Python)."
            )
        maximised = directions[metric] == "max" if metric in directions else bool(maximise)
        log = Log(place, "keras-tuner", [], [], metric, maximised, any_budget=True, objectives=tuple(names))
        spaces = [each.get("hyperparameters", {}).get("space", ()) for each in (*trials, oracle)]
        scopes = _declare(log, distinct([item for space in distinct(spaces) for item in space]))
        rows = []
        for index, trial in enumerate(trials):
            values = trial["hyperparameters"]["values"]
            log.configs.append(config := _active(values, log.conditions))
            for name, own in scopes.items():
                opened = (domain for tests, domain in own if all(is_met(test, config) for test in tests))
                if name in config and own[1:] and (domain := next(opened, None)):
                    log.ranges.setdefault(name, {})[index] = domain
            score = number(trial["score"]) if metric == names[0] else _best(_metrics(trial).get(metric))
            rows.append(
                Evaluation(
                    index,
                    _STATUSES[trial["status"]],
                    -score if maximised else score,
                    budget=number(values.get(f"{_OWN}epochs")),
                    error=last_line(trial.get("message")),
                    trial=str(trial["trial_id"]),
                )
            )
    return replace(log, evaluations=rows)


def _metrics(trial: Json) -> dict[str, Json]:
    return dict(trial["metrics"]["metrics"])


def _best(metric: Json | None) -> float:
    """A metric's best step, each step being the mean of the trial's executions."""
    means = [fmean(map(number, step["value"])) for step in metric["observations"]] if metric else []
    pick = max if metric and metric["direction"] == "max" else min
    return pick(filter(math.isfinite, means), default=math.nan)


def _tuned_for(trials: list[Json]) -> str | None:
    """The objective's name is not stored. It is the metric that the trials' scores repeat."""
    matches = Counter(
        name
        for trial in trials
        for name, metric in _metrics(trial).items()
        if math.isclose(_best(metric), number(trial["score"]), rel_tol=1e-6)
    )
    return max(matches, key=lambda name: (matches[name], name.startswith("val_")), default=None)


def _declare(log: Log, items: list[Json]) -> dict[str, list[tuple[list[Json], Json]]]:
    """One name may be declared under several parents. Returns each name's tests and range under each."""
    scopes: dict[str, list[tuple[list[Json], Json]]] = {}
    clashing = set()
    for item in items:
        name, domain = str(item["config"]["name"]), _domain(item["class_name"], item["config"])
        try:
            log.domains[name] = wider_parameter(log.domains.get(name, domain), domain)
        except PipeembError:
            clashing.add(name)
        parents = (condition["config"] for condition in item["config"].get("conditions") or ())
        tests = [
            {"type": "IN", "child": name, "parent": parent["name"], "values": list(parent["values"])}
            for parent in parents
        ]
        scopes.setdefault(name, []).append((tests, domain))
    for name, own in scopes.items():
        if all(each := [tests for tests, _ in own]):
            log.conditions[name] = _joined(
                "OR", name, [_joined("AND", name, tests) for tests in distinct(each)]
            )
    for name in clashing:
        del log.domains[name]
    return scopes


def _joined(kind: str, child: str, parts: list[Json]) -> Json:
    return parts[0] if len(parts) == 1 else {"type": kind, "child": child, "conditions": parts}


def _domain(kind: str, config: Json) -> Json:
    name = str(config["name"])
    if kind in ("Int", "Float"):
        low, high, step = config["min_value"], config["max_value"], config.get("step")
        if (sampling := config.get("sampling") or "linear") == "linear":
            return numbers(name, low, high, kind == "Int", False, step)
        count = int(math.log(high / low, step) + 1e-8) + 1 if step and step > 1 else math.inf
        if count > _MOST_FACTORS:
            return numbers(name, low, high, kind == "Int", sampling == "log")
        grid = [low * math.pow(step or 1, power) for power in range(int(count))]  # the step is a factor
        grid = grid if sampling == "log" else [high + low - value for value in grid]
        return choice(name, list(map(int, grid)) if kind == "Int" else grid, ordered=True)
    values = (
        [False, True] if kind == "Boolean" else [config["value"]] if kind == "Fixed" else config["values"]
    )
    return choice(name, list(map(plain, values)), ordered=bool(config.get("ordered")))


def _active(values: dict[str, Any], conditions: dict[str, Json]) -> Config:
    """Old releases also keep the values of parameters that were not used."""
    config = {name: plain(value) for name, value in values.items() if not name.startswith(_OWN)}
    return {
        name: value
        for name, value in config.items()
        if name not in conditions or is_met(conditions[name], config)
    }
