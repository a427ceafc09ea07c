"""`pipeemb explore`: what happened in runs that were made elsewhere, or here, and what to try next."""

import gc
import textwrap
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    fixed_option,
    json_option,
    layout_option,
    out_option,
    predictor_option,
    print_table,
    run_option,
    score_options,
    space_option,
)
from pipeemb.cli.run_options import axes_option, role_options
from pipeemb.memory import seldom_collecting

if TYPE_CHECKING:
    from pipeemb.explorer import Explorer

_WIDTH = 110


@click.command()
@click.argument("sources", metavar="RUN...", nargs=-1, required=True)
@score_options
@role_options
@run_option
@click.option(
    "--atlas", help="Draw on this map, so that no point moves: a file from --out, or a shipped name."
)
@layout_option
@axes_option
@click.option(
    "--knowledge",
    help="Knowledge of the space, shipped or a file, for the advice and the colours; or none. "
    "[default: lightgbm or xgboost, where the names leave no doubt]",
)
@fixed_option
@space_option(None)
@predictor_option
@json_option
@out_option(
    None,
    "The folder for the figures, page, map and advised space. [default: pipeemb-out/explore-RUN]",
)
def command(sources: tuple[str, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """See what happened in SMAC, Optuna, scikit-learn or pipeemb runs, and get a better space back.

    RUN is a SMAC output folder or a parent of many, an Optuna storage, cv_results_ or any table of trials,
    another tuner's folder, log or export, or the folder of a pipeemb search.
    """
    click.get_current_context().with_resource(seldom_collecting())
    from pipeemb.explorer import explore
    from pipeemb.explorer.folder import Request, write_folder

    request = Request(sources, options)
    request.output(out).check(out)
    explorer = explore(*sources, **options)
    explorer.start_page()
    _print_findings(explorer, as_json)
    click.echo(err=True)
    write_folder(explorer, request, out, partial(click.echo, err=True))
    gc.freeze()  # with the next line this ages all objects, or the collector would search them on the way out
    gc.unfreeze()


def _print_findings(explorer: "Explorer", as_json: bool) -> None:
    from pipeemb.analysis.runs import summarise_runs
    from pipeemb.culling.strategies import titled

    if as_json:
        table = summarise_runs(explorer.trials)
        print_table(table.join(explorer.benchmark.runs, on="run") if explorer.benchmark else table, as_json)
    elif explorer.benchmark:
        click.echo("The best score of a run, as the mean over seeds")
        print_table(
            explorer.benchmark.results.rename_axis(columns=None).reset_index(allow_duplicates=True), as_json
        )
    else:
        table = summarise_runs(explorer.trials).drop(columns="pipeline")
        print_table(table.assign(run=table["run"].map(titled)), as_json)
    for title, lines in (("What happened", explorer.summary.lines()), ("Advice", explorer.advice.lines())):
        click.echo(f"\n{title}", err=as_json)
        for line in lines:
            click.echo(
                textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="    "), err=as_json
            )
