"""What is known of a table's columns: first from its tool and from the user, and then by guessing."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pipeemb.importers.tables.table import Table


@dataclass
class Layout:
    tool: str = "table"
    roles: dict[str, str] = field(default_factory=dict)  # by column; one of `importers.roles.ROLES`
    labels: dict[str, str] = field(default_factory=dict)  # a column's name without its tool's prefix
    all_parameters_known: bool = False
    maximised: dict[str, bool] = field(default_factory=dict)  # by column, where the tool says
    results_in_any_order: bool = False  # the tool sorted them, so that being first means nothing
    rows: str = "unsorted"  # or "newest first", "in order", or "without order"
    any_budget: bool = False  # the tool picks its best without regard to budgets
    one_process: bool = False  # so that a memory address stands for one object
    domains: dict[str, dict[str, Any]] = field(default_factory=dict)
    metric: str | None = None  # the score as people read it, where its column's name is not that
    objectives: tuple[str, ...] = ()
    optimised: list[str] = field(default_factory=list)  # the columns of all that the tool searched for
    parents: list[str] | None = None  # of a tracker, the columns that name a run's parent or its group
    curves: Callable[[str], Mapping[str, Mapping[float, float]]] | None = None  # of a result, by trial
    doubtful: str | None = None  # a column that may be a parameter or a result
    remarks: list[str] = field(default_factory=list)

    def having(self, role: str) -> list[str]:
        return [column for column, given in self.roles.items() if given == role]

    def first(self, role: str) -> str | None:
        return next(iter(self.having(role)), None)

    def free(self, table: Table) -> list[str]:
        return [column for column in table.columns if column not in self.roles]

    def label(self, column: str) -> str:
        return self.labels.get(column, column)

    def give(self, role: str, columns: Iterable[str]) -> None:
        """Give this role to those of the columns that have none yet."""
        for column in columns:
            self.roles.setdefault(column, role)

    def optimise(self, columns: Iterable[str]) -> None:
        self.optimised = list(columns)
        self.roles |= dict.fromkeys(self.optimised, "result") | dict.fromkeys(self.optimised[:1], "score")
