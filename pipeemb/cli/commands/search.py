import json
from pathlib import Path

import click

from pipeemb.cli.common import json_option, out_option, predictor_option, space_option
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.search_options import SearchOptions, search_options
from pipeemb.errors import PipeembError
from pipeemb.progress import note


@click.command()
@data_options()
@space_option()
@predictor_option
@search_options()
@click.option(
    "--optimiser", type=click.Choice(["smac", "random"]), default="smac", help="Random is the control."
)
@click.option("--validity/--no-validity", default=True, help="Skip pipelines that cannot work on this data.")
@out_option("pipeemb-out/search", "The folder for trials.sqlite and best_pipeline.py.")
@json_option
def command(
    data: DataSource,
    space: str,
    predictor: str | None,
    search: SearchOptions,
    optimiser: str,
    validity: bool,
    out: Path,
    as_json: bool,
) -> None:
    """Search a space for the best pipeline on a dataset.

    The same command again resumes the search, and a larger budget continues it.
    """
    from pipeemb.space import load_space

    whole, dataset = load_space(space, predictor), data.read()
    with search.searcher(whole, dataset, out) as searcher:
        result = searcher.run(
            trials=search.trials, seconds=search.seconds, optimiser=optimiser, validity=validity
        )
        if result.best is None:
            raise PipeembError(str(result.problem))
        searcher.write_source(result.best)
    if result.problem:
        note(result.problem)

    info = result.info
    if as_json:
        facts = {
            key: info[key] for key in ("loss", "test_loss", "trials", "failed", "invalid", "seconds", "ended")
        }
        best = {"pipeline": str(result.best), "pipeline_id": result.best.id, "metric": search.metric}
        click.echo(json.dumps([best | facts], indent=1))
        return
    test_loss = "unknown" if result.test_loss is None else f"{result.test_loss:.4f}"
    click.echo(
        f"Best pipeline: {result.best}\n"
        f"Loss ({searcher.metric_label}): {result.loss:.4f} over {info['folds']} folds, "
        f"{test_loss} on the test rows\n"
        f"Pipelines: {info['trials']} fitted in {info['seconds']:.0f} s ({info['failed']} failed), "
        f"{info['invalid']} skipped as invalid\n"
        f"Saved trials.sqlite and best_pipeline.py in {out}"
    )
