"""`pipeemb search`: one search for the best pipeline."""

import json
from pathlib import Path
from typing import Any

import click

from pipeemb.cli.common import json_option, knowledge_option, out_option, predictor_option
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.search_options import optimiser_option, search_options, searched_space_option
from pipeemb.wording import as_figure


@click.command()
@data_options()
@searched_space_option
@predictor_option
@search_options(trials=50)
@optimiser_option(None, "[default: guided where knowledge covers the space, else forest]", guided=True)
@knowledge_option
@click.option("--validity/--no-validity", default=True, help="Skip pipelines that cannot work on this data.")
@out_option("pipeemb-out/search", "The folder for trials.sqlite and best_pipeline.py.")
@json_option
def command(data: DataSource, tables: tuple[str, ...], out: Path, as_json: bool, **options: Any) -> None:
    """Search a space for the best pipeline on a dataset.

    The same command again resumes the search, and a larger budget continues it.
    """
    from pipeemb.optimise import search

    trials = search(data=data.read(), knowledge=tables, out=out, **options)
    best, (run,) = trials.best, trials.runs.values()
    if best is None:
        raise SystemExit(1)  # the search has said why
    if as_json:
        names = ("optimiser", "loss", "test_loss", "trials", "failed", "invalid", "seconds", "ended")
        about = {"pipeline": str(best.pipeline), "pipeline_id": best.pipeline.id, "metric": run.metric_name}
        click.echo(json.dumps([about | {name: getattr(run, name) for name in names}], indent=1))
        return
    test_loss = "unknown" if best.test_loss is None else as_figure(best.test_loss)
    click.echo(
        f"Best pipeline: {best.pipeline}\n"
        f"Loss ({run.metric}): {as_figure(best.loss)} over {run.folds} folds, {test_loss} on the test rows\n"
        f"Pipelines ({run.optimiser} search): {run.trials} fitted in {run.seconds:.0f} s "
        f"({run.failed} failed), {run.invalid} skipped as invalid\n"
        f"Saved trials.sqlite and best_pipeline.py in {out}"
    )
