"""The space that holds runs of trees, and each trial's parents among the trials of its run."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.importers.log import TREE, Evaluation, Log
from pipeemb.importers.spaces import shared_name
from pipeemb.progress import note
from pipeemb.space import Space, read_space, shipped_spaces
from pipeemb.space.trees import TreeSpace
from pipeemb.trials import Trials
from pipeemb.wording import counted, listing


def holds_trees(log: Log) -> bool:
    return bool(log.configs) and TREE in log.configs[0]


def space_of_trees(logs: Mapping[str, Log], stores: Mapping[str, Trials]) -> Space | None:
    """For runs of trees a space of their own, unless a store's or a shipped one holds them all."""
    of_trees = {name for name, log in logs.items() if holds_trees(log)}
    of_trees |= {name for name, trials in stores.items() if isinstance(trials.space, TreeSpace)}
    if not of_trees:
        return None
    if others := logs.keys() - of_trees:
        raise PipeembError(
            f"The trials of {listing(sorted(of_trees), 3)} are trees, and those of "
            f"{listing(sorted(others), 3)} are lists of parameters, so no space holds both. Read them apart."
        )
    trees = [config[TREE] for log in logs.values() for config in log.configs]
    trees += [tree for trials in stores.values() for tree in trials.pipelines.values()]
    known: Iterable[Space] = [trials.space for trials in stores.values()]
    if all(child.name for tree in trees[:100] for step in tree.steps for child in step.children):
        known = chain(known, map(read_space, shipped_spaces()))
    name = shared_name(logs) if logs else next(iter(stores.values())).space.name
    holding = (space for space in known if all(tree in space for tree in trees))
    return next(holding, None) or TreeSpace.of(trees, name)


def _across_generations(rows: list[Evaluation]) -> list[Evaluation] | None:
    """If parents are counted within the generation before, as gplearn's are, the rows with ids for them.

    Where the trials' own ids start again too, they become such as `2-14`.
    """
    if any(math.isnan(row.generation) for row in rows):
        return None
    ids = [row.trial for row in rows]
    are_unique, restart = len(set(ids)) == len(ids), None not in ids and len(set(ids)) < len(ids)
    generations: dict[float, dict[str, Any]] = {}
    for at, row in enumerate(rows):
        own = generations.setdefault(row.generation, {})
        number = str(row.trial if restart else len(own))
        ids[at] = own.setdefault(number, row.trial if are_unique else f"{row.generation:g}-{number}")
    before = {later: generations[earlier] for earlier, later in pairwise(sorted(generations))}
    named = [(row, parent) for row in rows for parent in row.parents if isinstance(parent, str)]
    if not named or not all(parent in before.get(row.generation, ()) for row, parent in named):
        return None
    if not restart and len(generations) < 3:  # the first generation's places may just as well be ids
        return None

    def parents(row: Evaluation) -> tuple[Any, ...]:
        return tuple(str(before[row.generation][p]) if isinstance(p, str) else p for p in row.parents)

    return [row._replace(trial=own, parents=parents(row)) for row, own in zip(rows, ids, strict=True)]


def with_parents(log: Log) -> list[Evaluation]:
    """The evaluations, with their parents as the ids of earlier trials. Without ids, trials count from 0."""
    rows = log.evaluations
    if not any(row.parents for row in rows):
        return rows
    rows = _across_generations(rows) or rows
    if all(row.trial is None for row in rows):
        rows = [row._replace(trial=number) for number, row in enumerate(rows)]
    earlier: dict[object, str | int | None] = {}
    found, lost = [], 0
    for row in rows:
        parents = [earlier.get(parent) for parent in row.parents]
        lost += None in parents
        found.append(row._replace(parents=tuple(each for each in dict.fromkeys(parents) if each is not None)))
        earlier[str(row.trial)] = row.trial
        earlier.setdefault(log.configs[row.config].get(TREE), row.trial)
    if lost:
        note(f"{log.name}: ancestry ends at {counted(lost, 'trial')} with a parent that is no earlier trial.")
    return found
