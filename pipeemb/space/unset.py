"""Parameters that some trials left unset for no visible reason. To be unset is then one of their values."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pipeemb.space.base import Space
from pipeemb.space.choices import listed
from pipeemb.space.helpers import USED
from pipeemb.space.parameter_space import ParameterSpace
from pipeemb.space.table import Column, Table

UNSET = "(unset)"


def with_unset(space: Space, table: Table, whole: np.ndarray | bool = True) -> Table:
    """The table with that value. A row that is not `whole` may only have stopped before the parameter."""
    table = dict(table)
    for name in optional(space) & table.keys():
        column = table[name]
        dimension = replace(column.dimension, domain=[*listed(column.dimension.domain), UNSET])
        values, rows = np.where(column.active, column.values, UNSET), np.flatnonzero(column.active | whole)
        table[name] = Column.of(dimension, len(values), {row: values[row] for row in rows.tolist()})
    return table


def optional(space: Space) -> set[str]:
    items = space.configspace_dict()["hyperparameters"] if isinstance(space, ParameterSpace) else ()
    switches = (item["name"] for item in items if False in item.get("choices", ()))
    return {name.removesuffix(USED) for name in switches if name.endswith(USED)}


def always_setting(space: Space, names: Collection[str]) -> Space:
    """The pipelines that set these parameters."""
    changes = {name + USED: lambda used: [used] if used else [] for name in optional(space) & set(names)}
    return (space._revised(changes, space.name) if changes else None) or space
