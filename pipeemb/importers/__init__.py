"""Reading runs: our own, those of other optimisers, and any table of trials."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pipeemb.errors import PipeembError, require, unknown
from pipeemb.files import read_text
from pipeemb.importers.grouping import group
from pipeemb.importers.log import Log, Objective
from pipeemb.importers.merging import merge, named
from pipeemb.importers.roles import check_roles
from pipeemb.importers.sources import Own, Reader
from pipeemb.importers.tables.scores import NoDirection
from pipeemb.memory import seldom_collecting
from pipeemb.progress import note
from pipeemb.space import Space, read_space, shipped_spaces
from pipeemb.space.loading import MAX_FILE_BYTES, SUFFIXES
from pipeemb.trials import Trials

__all__ = ["load_space", "read_trials", "space_or_runs"]

_SPACE_IN_JSON = re.compile(r'"hyperparameters"|"trees":\s*\[\s*"')


@seldom_collecting()
def read_trials(
    *sources: Any,
    objective: Objective = None,
    maximise: bool | None = None,
    space: Any = None,
    predictor: str | None = None,
    runs: Iterable[str] | str = (),
    roles: Mapping[str, str] | None = None,
    parameters: Iterable[str] | str = (),
    names: str | None = None,
) -> Trials:
    """Read runs into one `Trials`, on the one space that holds them all. Their files are never changed.

    A source is a path (a folder or file of SMAC, Optuna, MLflow, keras-tuner, Ray Tune, FLAML, HpBandSter,
    Syne Tune, NePS or pipeemb, a parent of many, or a table of trials), an Optuna `Study`, a SMAC facade,
    hyperopt's `Trials`, a fitted scikit-learn search or its `cv_results_`, a DataFrame, `Trials`, or a list.

    `objective` picks one of several, or a table's score column, by name or by number from 0. `maximise`
    gives a plain table's direction where the column's name does not. `space` reads the trials in that space,
    instead of the declared or inferred one, and `predictor` names the parameter that chooses the predictor.
    `runs` keeps the runs with these names, in which `*` matches anything. For a table, `roles` gives columns
    their roles, as in `{"rank": "parameter"}`, and `parameters` names all of its parameters' columns.
    `names` is the pattern of the runs' names or paths, as in `"{task}/{optimiser}/{seed}"`.
    """
    require(objective, str | int | None, "The objective")
    require(maximise, bool | None, "maximise")
    require(roles, Mapping | None, "The roles", 'Write them as in {"rank": "parameter"}.')
    require(names, str | None, "The names", 'Write them as in "{task}/{optimiser}/{seed}".')
    check_roles(roles or {})
    space = None if space is None else load_space(space)
    runs = _texts(runs, "The runs")
    reader = Reader(objective, maximise, roles, _texts(parameters, "The parameters"), space, runs)
    given = [
        each for source in sources for each in (source if isinstance(source, list | tuple) else [source])
    ]
    if not given:
        raise PipeembError("No run was given. Name a folder or a file.")
    found = named([run for source in given for run in reader.read(source)])
    found = _with_trials(_chosen(found, runs))
    for name, item in found.items():
        if isinstance(item, Log) and maximise not in (None, item.maximised):
            raise PipeembError(
                f"{name}: {item.tool} records its own direction. Leave out --maximise and --minimise "
                "(maximise= in Python)."
            )
    for remark in dict.fromkeys(item.remark for item in found.values() if isinstance(item, Log)):
        if remark:
            note(remark)
    group(found, names)
    return merge(found, space, predictor)


def load_space(source: Any, predictor: str | None = None) -> Space:
    """Load a shipped name, a .bnf, .json, .yaml or .pcs file, a ConfigurationSpace, or the space of a run.

    A run is anything that `read_trials` takes. `predictor` names the rule or parameter that chooses the
    predictor. By default that is a grammar's last step, or the categorical with the most descendants.
    """
    found = space_or_runs(source, predictor)
    return found if isinstance(found, Space) else found.space


def space_or_runs(source: Any, predictor: str | None = None) -> Space | Trials:
    if isinstance(source, Trials):
        return read_space(source.space, predictor)
    if not _is_run(source):
        return read_space(source, predictor)
    try:
        return read_trials(source, predictor=predictor)
    except NoDirection:  # which a space does not need
        return read_trials(source, predictor=predictor, maximise=False).space


def _is_run(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return not (isinstance(source, Space | int | float | None) or hasattr(source, "to_serialized_dict"))
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises for an unknown user)
    if source in shipped_spaces() or not (path.exists() or "://" in os.fspath(source)):
        return False
    if path.suffix.lower() == ".json" and path.is_file():  # tools log in JSON too
        return path.stat().st_size > MAX_FILE_BYTES or not _SPACE_IN_JSON.search(read_text(path))
    return path.suffix.lower() not in SUFFIXES


def _texts(given: Iterable[str] | str, what: str) -> list[str]:
    require(given, Iterable, what, "Give a list of names.")
    return [given] if isinstance(given, str) else list(map(str, given))


def _chosen(found: dict[str, Log | Own], patterns: list[str]) -> dict[str, Log | Own]:
    kept = set()
    for pattern in patterns:
        matching = [pattern] if pattern in found else [name for name in found if fnmatchcase(name, pattern)]
        if not matching:
            raise unknown("run", pattern, found)
        kept.update(matching)
    return {name: item for name, item in found.items() if name in kept or not patterns}


def _with_trials(found: dict[str, Log | Own]) -> dict[str, Log | Own]:
    empty = [name for name, item in found.items() if isinstance(item, Log) and not item.evaluations]
    if len(empty) == len(found):
        raise PipeembError(
            f"{', '.join(empty) or 'The store'} has no trial yet. Come back when one is logged."
        )
    if empty:
        note(f"Left out, as they have no trial yet: {', '.join(empty)}.")
    return {name: item for name, item in found.items() if name not in empty}
