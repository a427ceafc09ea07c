"""Options that say what the columns of a table of trials hold, and how runs are named."""

from collections.abc import Callable
from typing import Any

import click


def _roles(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [each.rpartition("=") for each in given]
    if not all(column for column, _, _ in pairs):
        raise click.BadParameter("write COLUMN=ROLE, as in rank=parameter.")
    return {column.strip(): role.strip() for column, _, role in pairs} or None


def _names(context: click.Context, option: click.Parameter, given: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in (given or "").split(",") if name.strip())


axes_option = click.option(
    "--axes",
    metavar="A,B",
    help="Draw the trials by these two parameters, or by three with a further panel. "
    "[default: those that matter most]",
)


def role_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """`roles`, `parameters` and `names`, as `read_trials` takes them."""
    roles = click.option(
        "--role",
        "roles",
        multiple=True,
        metavar="COLUMN=ROLE",
        callback=_roles,
        help="What a table's column holds: score, minimised or maximised (a further objective), "
        "parameter, result, trial, date, run, task, optimiser, status, feasible, seconds, budget, fold, "
        "seed, message, pipeline, generation, parents or ignored. Repeatable; * matches anything.",
    )
    parameters = click.option(
        "--parameters", metavar="A,B,...", callback=_names, help="All the columns of a table's parameters."
    )
    names = click.option(
        "--names",
        metavar="PATTERN",
        help="How the runs are named, as in '{task}/{optimiser}/{seed}'; * matches anything.",
    )
    return roles(parameters(names(command)))
