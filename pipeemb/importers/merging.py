"""Runs of any origin, gathered into one Trials on one space."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers.infer import completed
from pipeemb.importers.log import TREE, Evaluation, Log, check_count, expecting
from pipeemb.importers.sources import Own
from pipeemb.importers.spaces import as_drawn, common_space, inferred_space, reach, shared_name
from pipeemb.importers.trees.gathering import holds_trees, space_of_trees, with_parents
from pipeemb.importers.union import unrelated
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space, load_configspace_dict, read_space
from pipeemb.space.helpers import NUMBER, USED, with_switches
from pipeemb.space.parameter_space import ParameterSpace
from pipeemb.space.trees import TreeSpace
from pipeemb.trials import Run, Trials, running_best
from pipeemb.trials.objectives import loss_column

_NUMBERS = ("loss", "seconds", "budget", "generation")


class _Part(NamedTuple):
    """One run in the common space. Its columns get their types once, with those of all the others."""

    run: Run
    pipelines: Iterable[Pipeline]
    frame: pd.DataFrame
    incumbents: pd.DataFrame


def named(found: Sequence[Log | Own]) -> dict[str, Log | Own]:
    """Each run under its name, with as many folders before it as tell it from its namesakes."""
    on_disk = {item.place: item for item in found if len(item.place) > 1}  # a path given twice counts once
    items = [item for item in found if on_disk.get(item.place, item) is item]
    depths = [1] * len(items)
    while True:
        names = ["/".join(item.place[-depth:]) for item, depth in zip(items, depths, strict=True)]
        counts = Counter(names)
        clashing = [
            at for at, name in enumerate(names) if counts[name] > 1 and depths[at] < len(items[at].place)
        ]
        if not clashing:
            break
        for at in clashing:
            depths[at] += 1
    runs: dict[str, Log | Own] = {}
    for number, (name, item) in enumerate(zip(names, items, strict=True), 1):
        runs[f"{name} ({number})" if name in runs else name] = item
    return runs


def _drop_switches(log: Log) -> None:
    """A search in an exported space logs our own switches, which its other values imply."""
    for switch in [name for name in set().union(*log.configs) if name.endswith(USED)]:
        for facts in (*log.configs, log.domains, log.ranges):
            facts.pop(switch, None)


def merge(found: Mapping[str, Log | Own], given: Space | None, predictor: str | None) -> Trials:
    logs = {name: item for name, item in found.items() if isinstance(item, Log)}
    check_count(sum(len(log.evaluations) for log in logs.values()), "These runs")
    declared = {name: own for name, item in found.items() if (own := _declared(name, item))}
    for name in logs.keys() - declared.keys():
        _drop_switches(logs[name])
    ours = {name: item.trials for name, item in found.items() if isinstance(item, Own)}
    stores = {name: trials.space for name, trials in ours.items()}
    space = given or space_of_trees(logs, ours)
    inferred = given is None and (isinstance(space, TreeSpace) if space else not declared)
    space = space or (inferred_space(logs) if inferred else common_space(declared | stores))
    unnamed = {name: log for name, log in logs.items() if log.definition and not log.definition.get("name")}
    if not given and len(unnamed) == len(found) > 1 and isinstance(space, ParameterSpace):
        space = ParameterSpace(space.configspace_dict(), shared_name(unnamed))
    space = read_space(as_drawn(space, logs) if given else space, predictor)
    parts = []
    for name, item in found.items():
        try:
            if isinstance(item, Own):
                parts.append(_moved(name, item.trials, space))
            else:
                parts.append(_from_log(name, item, declared.get(name), space, inferred))
        except PipeembError as error:
            other = next((other for other in sorted(declared) if other != name), None)
            if given or not other or (name in declared and declared[name].key == space.key):
                raise PipeembError(f"{name}: {error} Give a space or an atlas that holds the run.") from error
            raise unrelated(other, name, f"in {name}, {str(error).partition(': ')[2]}") from error
    return Trials(
        space,
        [part.run for part in parts],
        [pipeline for part in parts for pipeline in part.pipelines],
        pd.concat([part.frame for part in parts]),
        pd.concat([part.incumbents for part in parts]),
    )


def _declared(name: str, item: Log | Own) -> Space | None:
    if isinstance(item, Own):
        return next(iter(item.trials.runs.values())).space
    if item.definition is None:
        return None
    with expecting("a ConfigSpace", f"{name}/configspace.json"):
        space = load_configspace_dict(item.definition, f"{name}/configspace.json")
    if isinstance(space, ParameterSpace):
        space.name = str(item.definition.get("name") or re.sub(r"/(run_)?\d+$", "", name))
    return space


def _moved(name: str, trials: Trials, space: Space) -> _Part:
    (run,) = trials.runs.values()
    same = space.key == trials.space.key
    adopted = {key: pipeline if same else space.adopt(pipeline) for key, pipeline in trials.pipelines.items()}
    ids = {key: pipeline.id for key, pipeline in adopted.items()}
    frame, incumbents = (
        table.assign(run=name, pipeline_id=table["pipeline_id"].map(ids))
        for table in (trials.frame, trials.incumbents)
    )
    own = reach(space, None if _of_trees(run.space, space) else run.space)
    return _Part(replace(run, name=name, space=own), adopted.values(), frame, incumbents)


def _of_trees(*spaces: Space) -> bool:
    return any(isinstance(space, TreeSpace) for space in spaces)


def _from_log(name: str, log: Log, own: Space | None, space: Space, inferred: bool) -> _Part:
    with expecting("a run", name):
        pipelines, undrawn = _pipelines(log, own, space)
    if undrawn:
        note(f"{name}: trials that stopped before they had all values are placed roughly: {len(undrawn)}.")
    ids = [pipeline.id for pipeline in pipelines]
    frame = _frame(name, log, ids, undrawn)
    run = Run(
        name,
        reach(space, own, log),
        log.metric,
        log.maximised,
        log.incumbents is not None,
        tool=log.tool,
        strategy=log.strategy,
        dataset=log.origin.task,
        optimiser=log.origin.optimiser,
        seed=log.origin.seed,
        study=log.study,
        objectives=log.objectives,
        other_objectives=log.other_objectives or None,
        unordered=not log.ordered,
        improvements_only=log.improvements_only,
        roles=log.roles,
        any_budget=log.any_budget,
        inferred=inferred,
    )
    return _Part(run, pipelines, frame, _incumbents(log, frame, ids).assign(run=name))


def _frame(name: str, log: Log, ids: list[str], undrawn: Mapping[int, tuple[str, ...]]) -> pd.DataFrame:
    """It is built in one go, as a benchmark has hundreds of runs, and pandas is slow to change a table."""
    rows = with_parents(log)
    columns: dict[str, Any] = {
        field: np.array(values, float) if field in _NUMBERS else np.fromiter(values, object, len(rows))
        for field, values in zip(Evaluation._fields, zip(*rows, strict=True), strict=True)
    }
    configs, others = columns.pop("config"), columns.pop("others")
    columns |= {"run": name, "step": range(1, len(rows) + 1), "pipeline_id": [ids[at] for at in configs]}
    for index, (objective, maximised) in enumerate(log.other_objectives.items()):
        scores = np.array([own[index] if own else np.nan for own in others], float)
        columns[loss_column(objective)] = np.where(
            np.isfinite(scores), -scores if maximised else scores, np.nan
        )
    if undrawn:
        columns["undrawn"] = [undrawn.get(at) for at in configs]
        columns["error"] = [
            f"It stopped before it drew {', '.join(names)}." if names and error is None else error
            for error, names in zip(columns["error"], columns["undrawn"], strict=True)
        ]
    given = {field: pd.notna(columns[field]).any() for field in ("curve", "generation")}
    given["parents"] = any(columns["parents"])
    return pd.DataFrame({field: values for field, values in columns.items() if given.get(field, True)})


def _incumbents(log: Log, frame: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """The path that the tool logged, or else the running best by the tool's own rule."""
    columns = ["step", "pipeline_id", "loss"]
    if log.incumbents is not None:
        return pd.DataFrame(
            [(step, ids[config], loss) for step, config, loss in log.incumbents], columns=columns
        )
    path = running_best(frame.assign(budget=math.nan) if log.any_budget else frame)
    if log.chosen is not None and (row := log.evaluations[log.chosen]).status == "ok":
        last = (len(frame), ids[row.config], row.loss)
        if tuple(path[columns].iloc[-1])[1:] != last[1:]:
            path = pd.concat([path, pd.DataFrame([last], columns=columns)])
    return path


def _pipelines(
    log: Log, own: Space | None, space: Space
) -> tuple[list[Pipeline], dict[int, tuple[str, ...]]]:
    """The pipeline of each of the log's configs, and the parameters that a config stopped short of.

    A pipeline needs a value for those to have a place on a map, but nothing else may read them.
    """
    if holds_trees(log):
        adopted = {tree: space.adopt(tree) for tree in {config[TREE] for config in log.configs}}
        return [adopted[config[TREE]] for config in log.configs], {}
    if own is not None:
        if isinstance(own, ParameterSpace) or own.key == space.key:
            return [space.from_config(config) for config in log.configs], {}
        # A culled grammar names its parameters in its own way.
        return [space.adopt(own.from_config(config)) for config in log.configs], {}
    definition = space.configspace_dict()
    given = set().union(*log.configs)
    names = (item["name"] for item in definition["hyperparameters"])
    switches = [name for name in names if name.endswith((USED, NUMBER)) and name not in given]
    finished = {row.config for row in log.evaluations if row.status == "ok"}
    pipelines, undrawn = [], {}
    for index, logged in enumerate(log.configs):
        config = with_switches(logged, switches)
        whole = config if index in finished else completed(config, definition)
        if len(whole) > len(config):
            undrawn[index] = tuple(name for name in whole if name not in config)
        pipelines.append(space.from_config(whole))
    return pipelines, undrawn
