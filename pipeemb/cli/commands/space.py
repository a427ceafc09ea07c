from pathlib import Path

import click

from pipeemb.cli.common import json_option, predictor_option, print_table, seed_option


@click.command("space")
@click.argument("source", metavar="[SPACE]", required=False)
@click.option("--space", "named", hidden=True)
@predictor_option
@click.option("--keep", multiple=True, metavar="PREDICTOR", help="Keep only this predictor. Repeatable.")
@click.option(
    "--columns", type=click.IntRange(1), help="Turn feature shares into counts of this many columns."
)
@click.option("--sample", type=click.IntRange(1, 10**6), help="List this many random pipelines.")
@click.option("--stratified", is_flag=True, help="Sample the predictors in turn.")
@click.option("--tags", is_flag=True, help="List the sample's tokens with tags.")
@click.option("--export", type=click.Path(path_type=Path), help="Save as ConfigSpace .json, or as .bnf.")
@seed_option
@json_option
def command(
    source: str | None,
    named: str | None,
    predictor: str | None,
    keep: tuple[str, ...],
    columns: int | None,
    sample: int | None,
    stratified: bool,
    tags: bool,
    export: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Count, sample, restrict or convert a space.

    SPACE is classic (the default), broad, or a .bnf, .json, .yaml or .pcs file.
    """
    from pipeemb.analysis.spaces import pipeline_table, predictor_table, size_text
    from pipeemb.space import export_space, load_space

    space = load_space(source or named or "classic", predictor)
    space = space.restrict(keep) if keep else space
    space = space.with_columns(columns) if columns else space
    click.echo(f"{space.name}: {size_text(space.size)} pipelines", err=as_json)
    if export:
        export_space(space, export)
        click.echo(f"Wrote {export}", err=True)
    if sample is None:
        print_table(predictor_table(space), as_json)
    elif as_json:
        print_table(pipeline_table(space.sample(sample, seed, stratified), tags), as_json)
    else:
        for pipeline in space.sample(sample, seed, stratified):
            click.echo(f"{pipeline.id}  {' '.join(pipeline.tokens(tags)) if tags else pipeline}")
