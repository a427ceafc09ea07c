"""Options and output that commands share, so that they agree."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

seed_option = click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="Random seed.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
predictor_option = click.option(
    "--predictor", metavar="NAME", help="The rule or parameter that chooses the predictor."
)


def space_option(default: str | None = "classic") -> Decorator:
    return click.option(
        "--space", default=default, help="A shipped space, or a .bnf, .json, .yaml or .pcs file."
    )


def out_option(default: str | None, what: str) -> Decorator:
    return click.option("--out", type=click.Path(path_type=Path), default=default, help=what)


def print_table(table: "pd.DataFrame", as_json: bool = False) -> None:
    if as_json:
        click.echo(table.to_json(orient="records", indent=1, double_precision=15))
    else:
        click.echo(table.to_string(index=False, na_rep="-", float_format="{:.4g}".format))
