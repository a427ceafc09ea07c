"""The roles that a table's columns can have."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from pipeemb.errors import PipeembError, require, unknown

DIRECTIONS = {"minimised": False, "maximised": True}  # the roles of further objectives
ROLES = (
    *("score", *DIRECTIONS, "parameter", "result", "trial", "date", "run", "task", "optimiser"),
    *("status", "feasible", "seconds", "budget", "fold", "seed", "message", "ignored"),
    *("pipeline", "generation", "parents"),
)


def check_roles(roles: Mapping[str, str]) -> None:
    for column, role in roles.items():
        require(column, str, "A column's name")
        if role not in ROLES:
            raise unknown("role", role, ROLES)


def matching(pattern: str, labels: Mapping[str, str], where: str) -> list[str]:
    """The columns that the user means by a name, in any letter case and with `*` for anything.

    `labels` has each column's name without its tool's prefix, which serves as well.
    """
    wanted = pattern.casefold()
    for fits in (
        lambda name: name == pattern,
        lambda name: name.casefold() == wanted or fnmatchcase(name.casefold(), wanted),
    ):
        for names in ({column: column for column in labels}, labels):
            if found := [column for column, name in names.items() if fits(name)]:
                return found
    raise PipeembError(f"{where}: {unknown('column', pattern, labels)}")
