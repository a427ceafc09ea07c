"""`pipeemb compare`: search once for each strategy, and draw all of it on one map."""

import textwrap
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    atlas_option,
    downweight_option,
    include_target_option,
    json_option,
    k_option,
    knowledge_option,
    layout_option,
    out_option,
    predictor_option,
    print_table,
)
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.search_options import optimiser_option, search_options, searched_space_option
from pipeemb.output import DEFAULT_ROOT, digest, file_stem

if TYPE_CHECKING:
    import pandas as pd

_CHANGE_NO_RESULT = ("workers", "scheduler", "layout", "atlas")


@click.command()
@data_options(required=False, default="breast_cancer")
@searched_space_option
@predictor_option
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    metavar="NAME",
    help="avatar (no knowledge), narrowed, guided, leaderboard, landmarked, portfolio, tailored, "
    "oracle, dynamic, random, baseline, r30, or a name such as M1-k4. Repeatable. "
    "[default: avatar, and the main ones that apply]",
)
@k_option
@knowledge_option
@click.option("--earlier", metavar="RUN", help="The run whose structure r30 fixes. [default: the baseline]")
@include_target_option
@downweight_option
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    default=1,
    metavar="N",
    help="Searches per strategy. They share the test rows and the folds, and differ in the optimiser's seed.",
)
@search_options(trials=30)
@optimiser_option("forest")
@layout_option
@atlas_option
@out_option(None, "The folder for the results. [default: one under pipeemb-out, named after the settings]")
@json_option
def command(
    data: DataSource,
    space: str | None,
    predictor: str | None,
    tables: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Search your data with and without knowledge of other datasets, and draw where each search went.

    DATA is a table of examples, or one of scikit-learn's datasets: breast_cancer (the default), digits, iris
    or wine. The same command again resumes. With --out, more strategies, seeds or budget add to it.
    """
    from pipeemb.analysis.comparison import kept_predictors
    from pipeemb.comparison import compare
    from pipeemb.evaluate.metrics import metric_for
    from pipeemb.optimise.options import space_for

    dataset = data.read()
    whole = space_for(dataset, space, predictor)
    options["metric"] = metric_for(dataset.task, options["metric"])
    settings = sorted((name, value) for name, value in options.items() if name not in _CHANGE_NO_RESULT)
    key = digest((version("pipeemb"), dataset.fingerprint, whole.key, tables, settings))[:6]
    out = out or DEFAULT_ROOT / f"compare-{file_stem(dataset.name)}-{key}"
    result = compare(dataset, whole, knowledge=tables, out=out, **options)
    if as_json:
        print_table(result.summary, as_json)
    else:
        counts = {run.strategy: len(kept_predictors(run)) for run in result.trials.runs.values()}
        _print_summary(result.summary, len(whole.predictors), counts)
    click.echo(result.verdict, err=as_json)
    click.echo(f"Wrote map.png, summary.csv, explorer.html and more to {out}", err=True)


def _print_summary(summary: "pd.DataFrame", predictors: int, kept_by: dict[str | None, int]) -> None:
    from pipeemb.culling.strategies import retitled, titled

    for row in summary.to_dict("records"):
        name = retitled(row["strategy"])
        whole = f"all {predictors} predictors" if predictors > 1 else "the one predictor"
        kept = whole if kept_by[row["strategy"]] == predictors else row["kept"]
        click.echo("\n" + textwrap.fill(f"{name} kept {kept}", 110, subsequent_indent=" " * 8))
        best = f"best: {row['best_pipeline'] if row['failed_runs'] < row['seeds'] else 'no pipeline worked'}"
        click.echo(textwrap.fill(best, 110, initial_indent="  ", subsequent_indent=" " * 8))
    several = ["cv_loss_sd", "test_loss_sd", "failed_runs"] if summary["seeds"].max() > 1 else []
    click.echo(f"\nLoss is {summary['metric'].iloc[0]}{'. Figures are means over seeds' if several else ''}.")
    counts = ["pipelines", "failed_pipelines", "seconds"]
    shown = summary.assign(strategy=summary["strategy"].map(titled))
    print_table(shown[["strategy", "cv_loss", "test_loss", *several, *counts, "best_culled"]])
