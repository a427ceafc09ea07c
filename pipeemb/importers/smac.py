"""SMAC 1.x and 2.x, read from their JSON: SMAC's own loader takes only its newest layout."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pipeemb.files import read_json, read_text
from pipeemb.importers.log import (
    Evaluation,
    Incumbent,
    Log,
    Objective,
    check_count,
    check_size,
    choose_objective,
    expecting,
    identity,
    json_lines,
    number,
    seed,
)
from pipeemb.importers.origin import Origin
from pipeemb.importers.values import plain

HISTORY = "runhistory.json"

_FACADES = {"HyperparameterOptimization": "HPO", "AlgorithmConfiguration": "AC"}
_PLACEHOLDER_COST = 2**31 - 1
_STATUS_CODES = {0: "running", 1: "ok", 2: "crashed", 3: "timeout", 4: "memout"}
_STATUS_NAMES = {
    "SUCCESS": "ok",
    "DONOTADVANCE": "ok",
    "TIMEOUT": "timeout",
    "CAPPED": "timeout",
    "CRASHED": "crashed",
    "ABORT": "crashed",
    "MEMOUT": "memout",
    "STOP": "pruned",
    "RUNNING": "running",
}
_KEY = ("config_id", "instance", "seed", "budget")
_RESULT = ("status", "starttime", "endtime", "additional_info")
_LIST_FIELDS = {10: (*_KEY, "cost", "time", *_RESULT), 11: (*_KEY, "cost", "time", "cpu_time", *_RESULT)}


def read_folder(folder: Path, place: tuple[str, ...], objective: Objective) -> Log:
    history = read_json(check_size(folder / HISTORY))
    names = _objective_names(folder)
    log, index_of, chosen = _read_history(history, names, objective, folder / HISTORY, place)
    log.definition = saved_space(folder)
    if (path := folder / "scenario.json").is_file():
        with expecting("a SMAC scenario", path):
            scenario = read_json(path)
            log.origin = _origin(
                scenario.get("seed"), scenario.get("_meta", {}).get("facade", {}).get("name")
            )
    if (path := folder / "intensifier.json").is_file():
        with expecting("a SMAC trajectory", path):
            log.incumbents = _trajectory(read_json(check_size(path))["trajectory"], index_of, chosen)
    elif (path := folder / "traj.json").is_file():
        log.incumbents = _old_trajectory(path, log, chosen)
    return _with_true_costs(log)


def read_facade(facade: Any, objective: Objective) -> Log:
    """A live optimiser, as it stands in memory, which may be ahead of its files."""
    runs, scenario = facade.runhistory, facade.scenario
    history = {
        "data": [{**vars(key), **vars(value)} for key, value in runs.items()],
        "configs": {
            str(config_id): _json_form(dict(config)) for config_id, config in runs.ids_config.items()
        },
    }
    place = (f"{scenario.name}/{scenario.seed}",)
    log, index_of, chosen = _read_history(history, _names(scenario.objectives), objective, place[0], place)
    log.origin = _origin(scenario.seed, type(facade).__name__)
    log.definition = _json_form(scenario.configspace.to_serialized_dict())
    log.incumbents = _trajectory([asdict(item) for item in facade.intensifier.trajectory], index_of, chosen)
    return _with_true_costs(log)


def _origin(own_seed: Any, facade: str | None) -> Origin:
    kind = str(facade or "").removesuffix("Facade")
    return Origin(seed=seed(own_seed), engine=f"SMAC {_FACADES.get(kind, kind)}".strip())


def _json_form(value: Any) -> Any:
    return json.loads(
        json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    )


def _names(objectives: Any) -> list[str]:
    return [objectives] if isinstance(objectives, str) else [str(name) for name in objectives]


def _objective_names(folder: Path) -> list[str]:
    if (path := folder / "scenario.json").is_file():
        with expecting("a SMAC scenario", path):
            return _names(read_json(check_size(path)).get("objectives", []))
    if (path := folder / "scenario.txt").is_file():
        for line in read_text(check_size(path)).splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "multi_objectives":
                return [name.strip(" []'\"") for name in value.split(",")]
    return []


def saved_space(folder: Path) -> dict[str, Any] | None:
    if (path := folder / "configspace.json").is_file():
        with expecting("a ConfigSpace", path):
            return dict(read_json(check_size(path)))
    if (path := folder / "configspace.pcs").is_file():
        from pipeemb.space import read_space

        definition: dict[str, Any] = _json_form(read_space(path).configspace().to_serialized_dict())
        return definition
    return None


def _read_history(
    history: Any, names: list[str], objective: Objective, where: object, place: tuple[str, ...]
) -> tuple[Log, dict[int, int], int]:
    """The run without its path, each SMAC id's index in its configs, and the chosen objective's index."""
    with expecting("a SMAC run history", where):
        check_count(len(history["data"]), where)
        rows = _in_order_of_finish([_fields(row) for row in history["data"]])
        used = dict.fromkeys(int(row["config_id"]) for row in rows)
        index_of = {config_id: index for index, config_id in enumerate(used)}
        configs = [_config(history["configs"][str(config_id)]) for config_id in used]
        width = max((len(row["cost"]) for row in rows if isinstance(row["cost"], list)), default=1)
        names = names or (["cost"] if width == 1 else [f"cost {index}" for index in range(width)])
        chosen = choose_objective(names, objective, where)
        evaluations = [_evaluation(row, index_of, chosen) for row in rows]
    log = Log(place, "SMAC", configs, evaluations, names[chosen] + _aggregate(evaluations))
    log.objectives = tuple(names)
    log.other_objectives = dict.fromkeys([*names[:chosen], *names[chosen + 1 :]], False)
    return log, index_of, chosen


def _config(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: plain(value) if isinstance(value, list) else value for name, value in values.items()}


def _fields(row: Any) -> Mapping[str, Any]:
    if isinstance(row, dict):
        return row
    if len(row) == 2:  # 1.x: a key and a value, with 0 for no budget; older releases end both early
        key, value = row
        fields = dict(zip(_KEY, key, strict=False)) | dict(zip(_LIST_FIELDS[10][4:], value, strict=False))
        return fields | {"budget": fields.get("budget") or None}
    if len(row) not in _LIST_FIELDS:
        raise ValueError(f"a row has {len(row)} fields, where SMAC writes 10 or 11")
    return dict(zip(_LIST_FIELDS[len(row)], row, strict=True))


def _status(row: Mapping[str, Any]) -> str:
    status = row["status"]
    if isinstance(status, dict):
        return _STATUS_NAMES[status["__enum__"].removeprefix("StatusType.")]
    return _STATUS_CODES[status]


def _in_order_of_finish(rows: list[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """SMAC lists trials as they were submitted, but its trajectory counts them as they finished."""
    finished = [row for row in rows if _status(row) != "running"]
    if all(number(row.get("endtime")) > 0 for row in finished):
        finished.sort(key=lambda row: float(row["endtime"]))
    return finished + [row for row in rows if _status(row) == "running"]


def _cost(cost: Any, chosen: int) -> float:
    value = number(cost[chosen] if isinstance(cost, list) else cost)
    return value if math.isfinite(value) and value not in (_PLACEHOLDER_COST, 2**31) else math.nan


def _evaluation(row: Mapping[str, Any], index_of: Mapping[int, int], chosen: int) -> Evaluation:
    status, details = _status(row), row.get("additional_info")
    error = details.get("error") if isinstance(details, dict) else None
    width = len(row["cost"]) if isinstance(row["cost"], list) else 1
    return Evaluation(
        config=index_of[int(row["config_id"])],
        status=status,
        loss=_cost(row["cost"], chosen) if status == "ok" else math.nan,
        seconds=math.nan if status == "running" else number(row.get("time")),
        fold=None if row.get("instance") is None else str(row["instance"]),
        seed=seed(row.get("seed")),
        budget=number(row.get("budget")),
        error=None if error is None else str(error),
        trial=int(row["config_id"]),
        others=tuple(_cost(row["cost"], index) for index in range(width) if index != chosen),
    )


def _aggregate(evaluations: list[Evaluation]) -> str:
    varied: dict[str, set[Any]] = {
        "instances": {row.fold for row in evaluations},
        "seeds": {row.seed for row in evaluations},
    }
    over = " and ".join(name for name, values in varied.items() if len(values) > 1)
    return f" (mean over {over})" if over else ""


def _trajectory(items: Any, index_of: Mapping[int, int], chosen: int) -> list[Incumbent]:
    """With several objectives a step is a Pareto set: one row for each member, the best one last."""
    path: list[Incumbent] = []
    for item in items:
        step = _step(item["trial"])
        members = [
            Incumbent(step, index_of[config_id], _cost(cost, chosen))
            for config_id, cost in zip(item["config_ids"], item["costs"], strict=True)
            if config_id in index_of  # a run killed between two writes has a trajectory ahead of its history
        ]
        path += _best_last(members)
    return path


def _best_last(members: list[Incumbent]) -> list[Incumbent]:
    return sorted(members, key=lambda member: -math.inf if math.isnan(member.loss) else -member.loss)


def _step(count: Any) -> int:
    if not 0 <= int(count) < 2**31:
        raise ValueError(f"{count} is no count of trials")
    return int(count)


def _old_trajectory(path: Path, log: Log, chosen: int) -> list[Incumbent]:
    index_of = {identity(config): index for index, config in enumerate(log.configs)}
    incumbents = []
    for where, item in json_lines(path):
        with expecting("a SMAC 1.x trajectory", where):
            if (index := index_of.get(identity(_config(item["incumbent"])))) is not None:
                incumbents.append(Incumbent(_step(item["evaluations"]), index, _cost(item["cost"], chosen)))
    return incumbents


def _with_true_costs(log: Log) -> Log:
    """SMAC logs a cost only as an incumbent takes over, and that is a mean with any crash cost in it."""
    if not log.incumbents:
        return log
    rows: dict[int, list[tuple[int, Evaluation]]] = {}
    for step, row in enumerate(log.evaluations, 1):
        if row.status != "running":
            rows.setdefault(row.config, []).append((step, row))

    def so_far(config: int, step: int) -> list[Evaluation]:
        own = rows.get(config, [])
        return [row for at, row in own if at <= step] or [row for _, row in own[:1]]

    path = []
    for item in log.incumbents:
        seen = so_far(item.config, item.step)
        sound = bool(seen) and all(row.status == "ok" for row in seen)
        path.append(item if sound else item._replace(loss=_mean_cost(seen)))
    logged = [item for item in path if item.step == path[-1].step] if len(log.objectives) > 1 else path[-1:]
    end = max([path[-1].step, *(at for item in logged for at, _ in rows.get(item.config, ()))])
    final = _best_last([Incumbent(end, item.config, _mean_cost(so_far(item.config, end))) for item in logged])
    before = {item.config: item.loss for item in logged}
    changed = (not math.isclose(item.loss, before[item.config]) for item in final if math.isfinite(item.loss))
    if end > path[-1].step and any(changed):
        path += final
    if rival := _sound_rival(path[-1], rows):
        path.append(rival)
    log.incumbents = path
    return log


def _furthest(rows: list[Evaluation]) -> tuple[float, list[Evaluation]]:
    """The largest budget among the rows, and the rows at it."""
    budgets = [0 if math.isnan(row.budget) else row.budget for row in rows]
    largest = max(budgets, default=0)
    return largest, [row for row, budget in zip(rows, budgets, strict=True) if budget == largest]


def _mean_cost(rows: list[Evaluation]) -> float:
    _, furthest = _furthest([row for row in rows if row.status == "ok"])
    return sum(row.loss for row in furthest) / len(furthest) if furthest else math.nan


def _sound_rival(final: Incumbent, rows: Mapping[int, list[tuple[int, Evaluation]]]) -> Incumbent | None:
    """Where a mild crash cost let a configuration win that failed: the best that did as much and did not."""
    budget, own = _furthest([row for _, row in rows.get(final.config, ())])
    if all(row.status == "ok" for row in own):
        return None
    rivals = []
    for config, steps in rows.items():
        reached, theirs = _furthest([row for _, row in steps])
        if reached >= budget and len(theirs) >= len(own) and all(row.status == "ok" for row in theirs):
            rivals.append((-reached, _mean_cost(theirs), config))
    if not rivals:
        return None
    _, loss, config = min(rivals)
    return Incumbent(max(final.step, rows[config][-1][0]), config, loss)
