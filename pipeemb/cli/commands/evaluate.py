"""`pipeemb evaluate`: cross-validate pipelines, or measure a space's predictors as meta-knowledge."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pipeemb.cli.common import (
    json_option,
    out_option,
    predictor_option,
    print_table,
    seed_option,
    space_option,
)
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.search_options import fit_options

_DEFAULT_OUT = "pipeemb-out/knowledge.csv"


@click.command()
@data_options()
@click.argument("pipelines", metavar="[PIPELINE]...", nargs=-1)
@space_option()
@predictor_option
@seed_option
@fit_options
@click.option("--name", help="The dataset's name in the knowledge file. [default: the file's name]")
@click.option("--retry", is_flag=True, help="Measure again the predictors that met a time or memory limit.")
@click.option("--source", "as_source", is_flag=True, help="Print the pipeline as Python, and run nothing.")
@out_option(None, f"The knowledge file to make or add to. [default: {_DEFAULT_OUT}]")
@json_option
def command(
    data: DataSource,
    pipelines: tuple[str, ...],
    space: str,
    predictor: str | None,
    seed: int,
    folds: int,
    metric: str,
    plugins: tuple[str, ...],
    name: str | None,
    retry: bool,
    as_source: bool,
    out: Path | None,
    as_json: bool,
    **pool_options: Any,
) -> None:
    """Cross-validate pipelines, or measure meta-knowledge.

    Write a pipeline as 'PCA(features=0.3) -> KNN(n_neighbors=5)'. With none, every predictor of the
    space is measured at its defaults and added to a knowledge file. The same command resumes that.
    """
    if pipelines and (out or name or retry):
        raise click.UsageError(
            "--out, --name and --retry are for a knowledge file. Give no pipeline with them."
        )
    if as_source and len(pipelines) != 1:
        raise click.UsageError("--source needs exactly one pipeline.")

    from pipeemb.evaluate import load_plugins, to_source
    from pipeemb.evaluate.crossvalidate import compare_pipelines
    from pipeemb.meta.systematic import Protocol, measure_defaults, summarise
    from pipeemb.pipeline import Pipeline
    from pipeemb.progress import note
    from pipeemb.space import load_space

    load_plugins(plugins)
    parsed = [Pipeline.parse(text) for text in pipelines]
    if as_source:
        click.echo(to_source(parsed[0], data.read(), seed), nl=False)
    elif parsed:
        table = compare_pipelines(parsed, data.read(), folds=folds, metric=metric, seed=seed, **pool_options)
        print_table(table if as_json else table.drop(columns=["losses", "error"]), as_json)
        failed = table[table["status"] != "ok"]
        for row in failed.itertuples():
            note(f"{row.pipeline}: {row.error}")
        if len(failed):
            raise SystemExit(1)
    else:
        predictors, whole = load_space(space, predictor=predictor).predictors, data.read_whole()
        dataset, out = replace(whole, name=name or whole.name), out or Path(_DEFAULT_OUT)
        protocol = Protocol(data.rows, folds, seed, metric)
        knowledge = measure_defaults(predictors, dataset, out, protocol, retry=retry, **pool_options)
        print_table(summarise(knowledge.only(predictors), dataset.name), as_json)
        note(f"Saved to {out}. Use it with --knowledge.")
