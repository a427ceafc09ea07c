"""Options and output that commands share, so that they agree."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.wording import as_figure

if TYPE_CHECKING:
    import pandas as pd

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

seed_option = click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="Random seed.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
predictor_option = click.option(
    "--predictor", metavar="NAME", help="The rule or parameter that chooses the predictor."
)
atlas_option = click.option(
    "--atlas", help="Draw on this shipped atlas or file. [default: found or made for the space]"
)
layout_option = click.option(
    "--layout",
    type=click.Choice(["behaviour", "structure", "umap"]),
    help="What being near means on the map: performing alike, or few edits apart, in circles or in one UMAP. "
    "[default: behaviour where the space has it]",
)
k_option = click.option(
    "-k", type=int, help="How many predictors to keep. [default: 4, or 2 of fewer than 8]"
)
knowledge_option = click.option(
    "--knowledge",
    "tables",
    metavar="FILE",
    multiple=True,
    help="A shipped name or a CSV table; repeat to merge. [default: the space's]",
)
include_target_option = click.option(
    "--include-target", is_flag=True, help="Let the leaderboard see the target, as the paper does."
)
downweight_option = click.option(
    "--downweight-easy", is_flag=True, help="Weight each dataset by its challenge."
)
landmarker_option = click.option(
    "--landmarker", "landmarkers", metavar="NAME", multiple=True, help="A column to compare datasets by."
)
run_option = click.option(
    "--run", "runs", multiple=True, metavar="NAME", help="Only these runs; * matches anything."
)


def _as_arguments(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Any] | None:
    from pipeemb.space.choices import typed

    if lacking := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"{lacking[0]!r} has no value. Write it as in n_estimators=500.")
    return {
        name.strip(): typed(value.strip()) for name, _, value in (text.partition("=") for text in texts)
    } or None


fixed_option = click.option(
    "--fixed",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_as_arguments,
    help="An argument of LightGBM or XGBoost that the space does not tune, such as early_stopping_rounds=50.",
)


def score_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """How to read the score of another tool's run."""
    objective = click.option(
        "--objective",
        help="The objective or score column, by name or number. "
        "[default: the first objective, or the validation score]",
    )
    direction = click.option(
        "--maximise/--minimise", default=None, help="The direction of a plain table's score."
    )
    return objective(direction(command))


def space_option(default: str | None = "classic") -> Decorator:
    return click.option(
        "--space", default=default, help="A shipped space, a .bnf, .json, .yaml or .pcs file, or a run."
    )


def out_option(default: str | None, what: str) -> Decorator:
    return click.option("--out", type=click.Path(path_type=Path), default=default, help=what)


def print_table(table: "pd.DataFrame", as_json: bool = False) -> None:
    if as_json:
        click.echo(table.to_json(orient="records", indent=1, double_precision=15))
    else:
        click.echo(table.to_string(index=False, na_rep="-", float_format=as_figure))
