"""Optuna studies. Storages are read directly: Optuna's loader may migrate them, and it locks journals."""

import json
import math
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.importers.log import (
    Evaluation,
    Log,
    Objective,
    check_count,
    choose_objective,
    expecting,
    json_lines,
    number,
)
from pipeemb.importers.origin import Origin
from pipeemb.importers.union import choice, numbers, wider_parameter
from pipeemb.importers.values import plain, without_addresses

TABLES = {"studies", "study_directions", "study_system_attributes", "trials", "trial_params", "trial_values"}

_STATUSES = {
    "RUNNING": "running",
    "COMPLETE": "ok",
    "PRUNED": "pruned",
    "FAIL": "crashed",
    "WAITING": "running",
}
_JOURNAL_STATES = dict(enumerate(_STATUSES))
_JOURNAL_MAXIMISE = 2
_CREATE_STUDY, _DELETE_STUDY, _SET_USER_ATTRIBUTE, _SET_STUDY_ATTRIBUTE = 0, 1, 2, 3
_CREATE_TRIAL, _SET_PARAMETER, _SET_STATE, _REPORT, _SET_TRIAL_ATTRIBUTE = 4, 5, 6, 7, 9
_METRIC_NAMES = "study:metric_names"


@dataclass
class _Trial:
    state: str
    start: Any = None
    end: Any = None
    values: dict[int, Any] = field(default_factory=dict)
    parameters: dict[str, tuple[float, Any]] = field(default_factory=dict)  # internal value, distribution
    attributes: dict[str, Any] = field(default_factory=dict)
    reports: dict[Any, Any] = field(default_factory=dict)  # its intermediate values, by step

    @property
    def infeasible(self) -> bool:
        """Constraints are one list, or since Optuna 5 one attribute each. They are met at 0 and below."""
        named = [value for key, value in self.attributes.items() if key.startswith("constraints:")]
        return any(value > 0 for value in [*(self.attributes.get("constraints") or ()), *named])


@dataclass
class _Study:
    name: str
    maximised: list[bool] = field(default_factory=list)
    metrics: list[str] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)  # the user's
    trials: list[_Trial] = field(default_factory=list)


def read_database(database: sqlite3.Connection, path: Path, objective: Objective) -> list[Log]:
    query = database.execute
    with expecting("an Optuna storage", path):
        check_count(query("SELECT count(*) FROM trials").fetchone()[0], path)
        studies = {key: _Study(str(name)) for key, name in query("SELECT study_id, study_name FROM studies")}
        for key, direction in query("SELECT study_id, direction FROM study_directions ORDER BY objective"):
            studies[key].maximised.append(direction == "MAXIMIZE")
        attributes = "SELECT study_id, value_json FROM study_system_attributes WHERE key = ?"
        for key, names in query(attributes, [_METRIC_NAMES]):
            studies[key].metrics = json.loads(names)
        if query("SELECT 1 FROM sqlite_master WHERE name = 'study_user_attributes'").fetchone():
            for key, name, value in query("SELECT study_id, key, value_json FROM study_user_attributes"):
                studies[key].attributes[name] = json.loads(value)
        trials = {}
        columns = "trial_id, study_id, state, datetime_start, datetime_complete"
        for key, study, *fields in query(f"SELECT {columns} FROM trials ORDER BY number"):
            trials[key] = _Trial(*fields)
            studies[study].trials.append(trials[key])
        columns = "trial_id, param_name, param_value, distribution_json"
        for key, name, value, distribution in query(f"SELECT {columns} FROM trial_params ORDER BY param_id"):
            trials[key].parameters[name] = value, distribution
        for key, index, value in query("SELECT trial_id, objective, value FROM trial_values"):
            trials[key].values[index] = value
        if query("SELECT 1 FROM sqlite_master WHERE name = 'trial_intermediate_values'").fetchone():
            for key, step, value in query(
                "SELECT trial_id, step, intermediate_value FROM trial_intermediate_values"
            ):
                trials[key].reports[step] = value
        constraints = "SELECT trial_id, key, value_json FROM trial_system_attributes WHERE key LIKE ?"
        for key, name, value in query(constraints, ["constraints%"]):
            trials[key].attributes[name] = json.loads(value)
        return _logs(studies.values(), path, objective)


def read_journal(path: Path, objective: Objective) -> list[Log]:
    journal = _Journal()
    for where, entry in json_lines(path):
        with expecting("an Optuna journal", where):
            journal.apply(entry)
    with expecting("an Optuna journal", path):
        return _logs(journal.studies.values(), path, objective)


def read_study(live: Any, objective: Objective) -> Log:
    maximised = [direction.name == "MAXIMIZE" for direction in live.directions]
    study = _Study(live.study_name, maximised, live.metric_names, live.user_attrs)
    for trial in live.get_trials(deepcopy=False):
        parameters = {
            name: (distribution.to_internal_repr(trial.params[name]), _fields(distribution))
            for name, distribution in trial.distributions.items()
        }
        times, values = (trial.datetime_start, trial.datetime_complete), dict(enumerate(trial.values or ()))
        facts: tuple = (*times, values, parameters, trial.system_attrs, trial.intermediate_values)
        study.trials.append(_Trial(trial.state.name, *facts))
    log = _log(study, (study.name,), objective)
    log.origin = log.origin._replace(engine=type(live.sampler).__name__.removesuffix("Sampler") or "Sampler")
    return log


def _fields(distribution: Any) -> tuple[str, tuple[Any, ...]]:
    """In place of a storage's JSON, as a study in memory may choose among any objects."""
    return type(distribution).__name__, tuple(
        (key, plain(value)) for key, value in vars(distribution).items()
    )


class _Journal:
    """Replays a journal. Like Optuna, it passes over an operation that lost a race or was rejected."""

    def __init__(self) -> None:
        self.studies: dict[int, _Study] = {}
        self.studies_created = 0
        self.trials: list[_Trial] = []
        self.firsts: list[dict[str, str]] = []  # for each trial, its study's first distribution of each name
        self.firsts_by_study: dict[int, dict[str, str]] = {}

    def apply(self, entry: dict[str, Any]) -> None:
        operation = entry["op_code"]
        if operation == _CREATE_STUDY:
            if all(study.name != entry["study_name"] for study in self.studies.values()):
                maximised = [direction == _JOURNAL_MAXIMISE for direction in entry["directions"]]
                self.studies[self.studies_created] = _Study(str(entry["study_name"]), maximised)
                self.studies_created += 1
        elif operation in (_SET_PARAMETER, _SET_STATE, _REPORT, _SET_TRIAL_ATTRIBUTE):
            trial = self.trials[entry["trial_id"]]
            if _STATUSES[trial.state] != "running":
                return
            if operation == _SET_PARAMETER:
                name, distribution = entry["param_name"], entry["distribution"]
                if _family(self.firsts[entry["trial_id"]].setdefault(name, distribution)) == _family(
                    distribution
                ):
                    trial.parameters[name] = entry["param_value_internal"], distribution
            elif operation == _REPORT:
                trial.reports[entry["step"]] = entry["intermediate_value"]
            elif operation == _SET_TRIAL_ATTRIBUTE:
                trial.attributes.update(entry["system_attr"])
            else:
                self.set_state(trial, entry)
        elif entry.get("study_id") in self.studies:
            self.change_study(operation, entry)

    def change_study(self, operation: int, entry: dict[str, Any]) -> None:
        study = self.studies[entry["study_id"]]
        if operation == _DELETE_STUDY:
            del self.studies[entry["study_id"]]
        elif operation == _SET_USER_ATTRIBUTE:
            study.attributes.update(entry["user_attr"])
        elif operation == _SET_STUDY_ATTRIBUTE:
            study.metrics = entry["system_attr"].get(_METRIC_NAMES, study.metrics)
        elif operation == _CREATE_TRIAL:
            trial = _Trial("RUNNING", attributes=dict(entry.get("system_attrs", {})))
            trial.reports = dict(entry.get("intermediate_values") or {})
            self.firsts.append(self.firsts_by_study.setdefault(entry["study_id"], {}))
            for name, value in entry.get("params", {}).items():
                self.firsts[-1].setdefault(name, entry["distributions"][name])
                trial.parameters[name] = value, entry["distributions"][name]
            self.set_state(trial, entry)
            study.trials.append(trial)
            self.trials.append(trial)

    @staticmethod
    def set_state(trial: _Trial, entry: dict[str, Any]) -> None:
        trial.state = _JOURNAL_STATES[entry.get("state", 0)]
        trial.start = entry.get("datetime_start") or trial.start
        trial.end = entry.get("datetime_complete")
        trial.values = dict(enumerate(entry.get("values") or [entry.get("value")]))


@lru_cache(maxsize=4096)
def _family(distribution: str) -> str:
    """What all distributions of one name must share, or Optuna rejects the suggestion."""
    kind, attributes = itemgetter("name", "attributes")(json.loads(distribution))
    return repr((kind, attributes.get("log"), attributes.get("choices")))


def _logs(studies: Iterable[_Study], path: Path, objective: Objective) -> list[Log]:
    started = [study for study in studies if study.trials]
    if not started:
        raise PipeembError(f"{path}: no study in it has a trial yet. Come back when one has.")
    place = (*path.resolve().parent.parts, path.stem)
    return [_log(study, place if len(started) == 1 else (*place, study.name), objective) for study in started]


def _log(study: _Study, place: tuple[str, ...], objective: Objective) -> Log:
    count = len(study.maximised)
    names = [str(name) for name in study.metrics or (["value"] if count == 1 else [])]
    names = names or [f"values_{index}" for index in range(count)]
    chosen = choose_objective(names, objective, place[-1])
    sign = -1 if study.maximised[chosen] else 1
    declared: dict[tuple[str, Any], tuple[dict[str, Any], list[Any]]] = {}
    rest = [index for index in range(count) if index != chosen]
    from_zero = any(min(map(int, trial.reports), default=1) == 0 for trial in study.trials)
    configs, evaluations = [], []
    for index, trial in enumerate(study.trials):
        config = {}
        for name, (value, distribution) in trial.parameters.items():
            if (name, distribution) not in declared:
                declared[name, distribution] = _parameter(str(name), distribution)
            config[str(name)] = _external(value, *declared[name, distribution])
        configs.append(config)
        status = "infeasible" if trial.state == "COMPLETE" and trial.infeasible else _STATUSES[trial.state]
        loss = sign * number(trial.values.get(chosen))
        others = tuple(number(trial.values.get(other)) for other in rest)
        curve = {float(step) + from_zero: sign * number(value) for step, value in trial.reports.items()}
        budget = max(curve, default=math.nan)
        evaluations.append(
            Evaluation(
                index,
                status,
                loss,
                _seconds(trial),
                budget=budget,
                trial=index,
                others=others,
                curve=curve or None,
            )
        )
    log = Log(place, "Optuna", configs, evaluations, names[chosen], study.maximised[chosen])
    log.objectives, log.study, log.any_budget = tuple(names), study.name, True
    log.other_objectives = {names[other]: study.maximised[other] for other in rest}
    log.origin = Origin.of(study.attributes, "the studies' attributes")
    for parameter, _ in declared.values():
        name = parameter["name"]
        if name in log.domains and name not in log.ranges:
            drawn = {
                at: own.parameters[name][1] for at, own in enumerate(study.trials) if name in own.parameters
            }
            log.ranges[name] = {at: declared[name, distribution][0] for at, distribution in drawn.items()}
        log.domains[name] = wider_parameter(log.domains.get(name, parameter), parameter)
    return log


def _seconds(trial: _Trial) -> float:
    if not (trial.start and trial.end):
        return math.nan
    start, end = (datetime.fromisoformat(str(moment)) for moment in (trial.start, trial.end))
    return (end - start).total_seconds()


def _parameter(name: str, distribution: Any) -> tuple[dict[str, Any], list[Any]]:
    """An Optuna distribution as a ConfigSpace parameter in its JSON form, and its choices by index."""
    if isinstance(distribution, str):
        distribution = itemgetter("name", "attributes")(json.loads(distribution))
    kind, attributes = distribution[0], dict(distribution[1])
    if kind == "CategoricalDistribution":
        choices = without_addresses(map(plain, attributes["choices"]))
        return choice(name, choices), choices
    whole, log = kind.startswith("Int"), bool(attributes.get("log")) or "LogUniform" in kind
    step = attributes.get("step") or attributes.get("q")
    return numbers(name, attributes["low"], attributes["high"], whole, log, step), []


def _external(value: float, parameter: dict[str, Any], choices: list[Any]) -> Any:
    if parameter["type"] == "categorical":
        return choices[int(value)]
    whole = isinstance(parameter.get("sequence", [parameter.get("lower")])[0], int)
    return int(value) if whole else plain(float(value))
