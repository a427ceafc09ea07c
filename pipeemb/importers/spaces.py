"""The one space that holds several runs, and the part of it that each could reach."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.importers.drawn import with_branches
from pipeemb.importers.infer import infer
from pipeemb.importers.log import Log, draws
from pipeemb.importers.union import Json, are_related, listed, only_in, union, unrelated, wider_parameter
from pipeemb.progress import note
from pipeemb.space import Space, load_configspace_dict, read_space, shipped_spaces
from pipeemb.space.choices import is_number
from pipeemb.space.helpers import NUMBER, USED
from pipeemb.space.parameter_space import ParameterSpace
from pipeemb.space.parameters import value_text
from pipeemb.wording import listing

_PROBES = 50
_INFERRED = " (inferred)"


def common_space(declared: Mapping[str, Space]) -> Space:
    """The widest of the runs' spaces, or where each lacks something of another, one that holds them all."""
    by_key = {space.key: (name, space) for name, space in sorted(declared.items(), reverse=True)}
    spaces = dict(by_key.values())
    if len(spaces) == 1:
        return next(iter(spaces.values()))
    grammars = {name: space for name, space in spaces.items() if not isinstance(space, ParameterSpace)}
    if grammars:
        return _widest_grammar(grammars)
    merged = union({name: space.configspace_dict() for name, space in spaces.items()})
    joined = ParameterSpace(merged, " + ".join(sorted({space.name for space in spaces.values()})))
    return next((space for space in spaces.values() if space.key == joined.key), joined)


def _widest_grammar(grammars: Mapping[str, Space]) -> Space:
    names = sorted(grammars, key=lambda name: (-len(grammars[name].vocabulary), grammars[name].key))
    for candidates in (map(grammars.__getitem__, names), map(read_space, shipped_spaces())):
        for candidate in candidates:
            if not any(_lacks(candidate, space) for space in grammars.values()):
                return candidate
    widest = grammars[names[0]]
    other = next(name for name in names if _lacks(widest, grammars[name]))
    alone = {names[0]: _lacks(grammars[other], widest), other: _lacks(widest, grammars[other])}
    raise unrelated(
        names[0], other, f"{only_in(alone)}. If both are cullings, give the full grammar as --space"
    )


def _lacks(space: Space, other: Space) -> list[str]:
    """What `other` has and `space` has not: predictors if any, else values, else whole pipelines."""
    if space.key == other.key:
        return []
    ours, theirs = (
        {f"{node.name}={node.value}": None for _, node in each.vocabulary if not node.ranged}
        for each in (space, other)
    )
    return (
        [name for name in other.predictors if name not in space.predictors]
        or [choice for choice in theirs if choice not in ours]
        or [str(pipeline) for pipeline in other.sample(_PROBES, stratified=True) if pipeline not in space]
    )


def inferred_space(logs: Mapping[str, Log]) -> Space:
    """One space for runs that declare none, from all their trials."""
    names = sorted(logs)
    configs, finished = [], []
    domains: dict[str, Json] = {}
    for name, rows in zip(names, draws([logs[name] for name in names]), strict=True):
        configs += [logs[name].configs[row.config] for row in rows]
        finished += [row.status == "ok" for row in rows]
    try:
        for name in names:
            for key, domain in logs[name].domains.items():
                domains[key] = wider_parameter(domains.get(key, domain), domain)
        for log in logs.values():  # a table may hold values that a study beside it does not declare
            for key in {key for config in log.configs for key in config} - log.domains.keys():
                domains.pop(key, None)
        stated = {child: told for name in names for child, told in logs[name].conditions.items()}
        definition = infer(configs, finished, domains, stated)
    except PipeembError as error:
        raise PipeembError(
            f"{listing(names, 3)}: no space can be inferred, as {error}. Give one as --space."
        ) from None
    _require_related(logs, definition)
    conditions = [item for item in definition["conditions"] if item != stated.get(item["child"])]
    conditions = [item for item in conditions if not item["child"].endswith(NUMBER)]
    space = as_drawn(load_configspace_dict(definition, shared_name(logs) + _INFERRED), logs)
    if not all(log.domains for log in logs.values()):
        note(
            f"{listing(names, 3)} did not declare a space, so it is inferred from the trials: "
            f"{len(space.parameters)} parameters, {len(conditions)} conditional."
        )
    elif conditions:
        note(f"{listing(names, 3)}: the parameters' conditions are inferred from the trials.")
    return space


def as_drawn(space: Space, logs: Mapping[str, Log]) -> Space:
    """An inferred space, which may be an atlas's, with the branches of these runs."""
    if not (isinstance(space, ParameterSpace) and space.name.endswith(_INFERRED) and logs):
        return space
    return ParameterSpace(
        with_branches(space.configspace_dict(), logs), space.name, space.predictor_parameter
    )


def shared_name(logs: Mapping[str, Log]) -> str:
    """A lone run's name, or that of the seeds' strategy, or of the storage or folder that holds all runs."""
    names = {log.strategy or name for name, log in logs.items()}
    if len(names) == 1:
        return names.pop()
    levels = zip(*(log.place[:-1] for log in logs.values()), strict=False)
    above = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    return above[-1] if len(above) > 1 and above[-1] not in names else "shared space"


def _require_related(logs: Mapping[str, Log], definition: Json) -> None:
    """Runs are unrelated if many parameters that one always sets are never set by another."""
    unexplained = [
        item["child"] for item in definition["conditions"] if item.get("parent", "").endswith(USED)
    ]
    always, ever = {}, {}
    for name, log in logs.items():
        used = [log.configs[row.config].keys() for row in log.evaluations if row.status == "ok"]
        always[name] = [key for key in unexplained if used and all(key in keys for keys in used)]
        ever[name] = set().union(*log.configs)
    kinds = {(tuple(always[name]), frozenset(ever[name])): name for name in sorted(logs, reverse=True)}
    for first in sorted(kinds.values()):
        for second in sorted(kinds.values()):
            alone = {
                a: [key for key in always[a] if key not in ever[b]]
                for a, b in ((first, second), (second, first))
            }
            if not are_related(ever[first], ever[second], alone):
                raise unrelated(first, second, only_in(alone))


def reach(space: Space, own: Space | None, log: Log | None = None) -> Space:
    """A run's own space, in the terms of the common one, so that what it left out can be greyed."""
    chooser = getattr(space, "predictor_parameter", None)
    if own is not None and isinstance(own, ParameterSpace) == isinstance(space, ParameterSpace):
        if own.key == space.key:
            return space
        added = {node.name for _, node in space.vocabulary} - {node.name for _, node in own.vocabulary}
        if any(name.endswith(USED) for name in added):  # its pipelines now have switches that it lacks
            return _part(space, own.parameters)
        offers_it = chooser in {node.name for _, node in own.vocabulary if not node.ranged}
        return read_space(own, chooser) if offers_it else own
    if own is None:
        return _declared_part(space, log) if log and isinstance(space, ParameterSpace) else space
    offered = {
        value_text(value)
        for item in own.configspace_dict()["hyperparameters"]
        if chooser in (None, item["name"])
        for value in listed(item) or ()
    }
    kept = [name for name in space.predictors if name in offered]
    return space.restrict(kept) if 0 < len(kept) < len(space.predictors) else space


def _declared_part(space: Space, log: Log) -> Space:
    """The ranges and choices that the run declared or tried. Of a table, what it could reach is unknown."""
    changes: dict[str, Any] = {}
    shared = space.parameters
    for name in log.domains.keys() & shared.keys():
        domain, whole = log.domains[name], shared[name]
        tried = [config[name] for config in log.configs if name in config]
        if isinstance(whole, list) and (values := listed(domain)) is not None:
            own = set(map(value_text, [*values, *tried]))
            changes[name] = [value for value in whole if value_text(value) in own]
        elif all(map(is_number, ends := [*(listed(domain) or (domain["lower"], domain["upper"])), *tried])):
            changes[name] = (min(ends), max(ends))
    return _part(space, changes)


def _part(space: Space, changes: Mapping[str, Any]) -> Space:
    with suppress(PipeembError):  # a space that the user gave may have none of a declared range
        return space.narrow(changes)
    return space
