"""`pipeemb explore`: the map of runs that were made elsewhere, or here."""

import gc
from functools import partial
from pathlib import Path
from typing import Any

import click

from pipeemb.cli.common import (
    atlas_option,
    json_option,
    out_option,
    predictor_option,
    print_table,
    run_option,
    score_options,
    space_option,
)
from pipeemb.cli.results import Results
from pipeemb.errors import PipeembError

_RESULTS = ("map.png", "explorer.html")


@click.command()
@click.argument("sources", metavar="RUN...", nargs=-1, required=True)
@score_options
@run_option
@atlas_option
@click.option(
    "--knowledge", help="Meta-knowledge, shipped or a file, by whose ranks the explorer can colour."
)
@space_option(None)
@predictor_option
@json_option
@out_option(None, "The folder for map.png and explorer.html. [default: pipeemb-out/explore-RUN]")
def command(
    sources: tuple[str, ...],
    atlas: str | None,
    knowledge: str | None,
    out: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Draw SMAC, Optuna, scikit-learn or pipeemb runs on the map of their space.

    RUN is a SMAC output folder or a parent of many, an Optuna storage, cv_results_ or any table of trials
    as CSV, or the folder of a pipeemb search. A space's first map takes about a minute, and is then cached.
    """
    from pipeemb import plot
    from pipeemb.analysis.runs import summarise_runs
    from pipeemb.explorer import explore

    if atlas and (reading["space"] or reading["predictor"]):
        raise PipeembError(
            "An atlas has its own space and predictor. Give --atlas, or --space and --predictor."
        )
    # Large runs make millions of small objects that all stay alive, so frequent collections only cost time.
    click.get_current_context().call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(200_000)
    results = Results("explore", _RESULTS, {**reading, "atlas": atlas, "knowledge": knowledge}, sources)
    results.check(out)
    explorer = explore(sources, atlas=atlas, knowledge=knowledge, **reading)
    trials = explorer.trials
    figure = plot.comparison(explorer.atlas, trials, traces=explorer.traces)
    folder = results.claim(out, next(iter(trials.runs)))
    plot.save(figure, folder / "map.png")
    explorer.save(folder / "explorer.html")
    table = summarise_runs(trials)
    print_table(table if as_json else table.drop(columns="pipeline"), as_json)
    click.echo(f"Wrote {' and '.join(str(folder / name) for name in _RESULTS)}", err=True)
