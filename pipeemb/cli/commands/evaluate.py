"""`pipeemb evaluate`: cross-validate pipelines, or measure a space's pipelines as knowledge."""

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
)
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.search_options import fit_options, searched_space_option
from pipeemb.errors import PipeembError

_DATA_ENDINGS = {".csv", ".tsv", ".arff", ".parquet", ".pq", ".xlsx"}
_DEFAULT_OUT = "pipeemb-out/knowledge.csv"


@click.command()
@data_options()
@click.argument("pipelines", metavar="[PIPELINE]...", nargs=-1)
@searched_space_option
@predictor_option
@seed_option
@fit_options
@click.option(
    "--pipelines",
    "count",
    type=click.IntRange(0),
    default=200,
    metavar="N",
    help="About how many whole pipelines to fit once each, beside the predictors' cross-validated defaults.",
)
@click.option("--name", help="The dataset's name in the knowledge file. [default: the file's name]")
@click.option("--retry", is_flag=True, help="Measure again what met a time or memory limit.")
@click.option("--source", "as_source", is_flag=True, help="Print the pipeline as Python, and run nothing.")
@out_option(
    None, f"The knowledge file to make or add to; .gz or .xz compresses it. [default: {_DEFAULT_OUT}]"
)
@json_option
def command(
    data: DataSource,
    pipelines: tuple[str, ...],
    space: str | None,
    predictor: str | None,
    seed: int,
    folds: int | None,
    metric: str | None,
    plugins: tuple[str, ...],
    count: int,
    name: str | None,
    retry: bool,
    as_source: bool,
    out: Path | None,
    as_json: bool,
    **pool_options: Any,
) -> None:
    """Cross-validate pipelines, or measure knowledge on past datasets.

    Write a pipeline as 'PCA(features=0.3) -> KNN(n_neighbors=5)'. With none, the space's pipelines are
    measured and added to a knowledge file, and DATA may be a folder of datasets. The same command resumes.
    """
    if pipelines and (out or name or retry):
        raise click.UsageError(
            "--out, --name and --retry are for a knowledge file. Give no pipeline with them."
        )
    if as_source and len(pipelines) != 1:
        raise click.UsageError("--source needs exactly one pipeline.")

    import pandas as pd

    from pipeemb.evaluate import load_plugins, to_source
    from pipeemb.evaluate.crossvalidate import compare_pipelines
    from pipeemb.evaluate.protocol import FOLDS, Protocol
    from pipeemb.knowledge.systematic import measure, summarise
    from pipeemb.optimise.options import space_for
    from pipeemb.pipeline import Pipeline
    from pipeemb.progress import note

    load_plugins(plugins)
    parsed = [Pipeline.parse(text) for text in pipelines]
    if as_source:
        click.echo(to_source(parsed[0], data.read(), seed), nl=False)
    elif parsed:
        table = compare_pipelines(
            parsed, data.read(), folds=folds or FOLDS, metric=metric, seed=seed, **pool_options
        )
        print_table(table if as_json else table.drop(columns=["losses", "error"]), as_json)
        failed = table[table["status"] != "ok"]
        for row in failed.itertuples():
            note(f"{row.pipeline}: {row.error}")
        if len(failed):
            raise SystemExit(1)
    else:
        out = out or Path(_DEFAULT_OUT)
        protocol, tables = Protocol(folds, metric, seed=seed), {}
        for source in _sources(data, name, out):
            dataset = source.read_whole()
            dataset = replace(dataset, name=name or dataset.name)
            whole = space_for(dataset, space, predictor)
            knowledge = measure(
                whole, dataset, out, protocol, count, rows=data.rows, retry=retry, **pool_options
            )
            tables[dataset.name] = summarise(knowledge.only(whole.predictors), dataset.name)
        table = pd.concat(tables, names=["dataset"]).reset_index(level=0)
        print_table(table.drop(columns=(["dataset"] if len(tables) == 1 else [])), as_json)
        size = f"{len(knowledge.measurements):,} fits of whole pipelines"
        note(f"Saved to {out}, which now holds {size}. Use it with --knowledge.")


def _sources(data: DataSource, name: str | None, out: Path) -> list[DataSource]:
    """DATA, or each file in that folder."""
    from pipeemb.data import BUNDLED

    folder = Path(data.source or "")
    if data.source in BUNDLED or not folder.is_dir():
        return [data]
    if name or data.test:
        raise click.UsageError("--name and --test belong to one dataset. Give a file, not a folder.")
    files = [
        path for path in sorted(folder.glob("[!.]*")) if _DATA_ENDINGS & {*map(str.lower, path.suffixes)}
    ]
    sources = [replace(data, source=str(path)) for path in files if path.resolve() != out.resolve()]
    if not sources:
        raise PipeembError(f"{folder} holds no CSV, ARFF, Parquet or Excel file. Give a folder of datasets.")
    return sources
