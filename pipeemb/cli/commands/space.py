from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeemb.cli.common import json_option, predictor_option, print_table, seed_option

if TYPE_CHECKING:
    import pandas as pd

    from pipeemb.space import Space


@click.command("space")
@click.argument("source", metavar="[SPACE]", required=False)
@predictor_option
@click.option("--keep", multiple=True, metavar="PREDICTOR", help="Keep only this predictor. Repeatable.")
@click.option(
    "--columns", type=click.IntRange(1), help="Turn feature shares into counts of this many columns."
)
@click.option("--parameters", is_flag=True, help="List the parameters and their values.")
@click.option("--sample", type=click.IntRange(1, 10**6), help="List this many random pipelines.")
@click.option("--stratified", is_flag=True, help="Sample the predictors in turn.")
@click.option("--tags", is_flag=True, help="List the sample's tokens with tags.")
@click.option(
    "--export",
    type=click.Path(path_type=Path),
    help="Save as ConfigSpace .json, as .bnf, or as an Optuna function in .py.",
)
@seed_option
@json_option
def command(
    source: str | None,
    predictor: str | None,
    keep: tuple[str, ...],
    columns: int | None,
    parameters: bool,
    sample: int | None,
    stratified: bool,
    tags: bool,
    export: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Count, sample, restrict or convert a space.

    SPACE is classic (the default), broad, a .bnf, .json, .yaml or .pcs file, or a run.
    """
    from pipeemb.analysis.spaces import pipeline_table, predictor_table, size_text
    from pipeemb.importers import load_space
    from pipeemb.space import export_space

    space = load_space(source or "classic", predictor)
    space = space.restrict(keep) if keep else space
    space = space.with_columns(columns) if columns else space
    click.echo(f"{space.name}: {size_text(space.size)} pipelines", err=as_json)
    if export:
        export_space(space, export)
        click.echo(f"Wrote {export}", err=True)
    if sample is None:
        print_table(
            _parameter_table(space) if parameters or not space.predictors else predictor_table(space), as_json
        )
    elif as_json:
        print_table(pipeline_table(space.sample(sample, seed, stratified), tags), as_json)
    else:
        for pipeline in space.sample(sample, seed, stratified):
            click.echo(f"{pipeline.id}  {' '.join(pipeline.tokens(tags)) if tags else pipeline}")


def _parameter_table(space: "Space") -> "pd.DataFrame":
    import pandas as pd

    from pipeemb.space.choices import describe

    rows = [(name, describe(domain, most=40)) for name, domain in space.parameters.items()]
    return pd.DataFrame(rows, columns=["parameter", "values"])
