"""`pipeemb compare`: cull, search once for each strategy, and draw all of it on one map."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    downweight_option,
    include_target_option,
    json_option,
    k_option,
    knowledge_option,
    out_option,
    predictor_option,
    print_table,
    space_option,
)
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.results import DEFAULT_ROOT, digest, file_stem
from pipeemb.cli.search_options import SearchOptions, search_options
from pipeemb.errors import PipeembError
from pipeemb.files import write_csv
from pipeemb.progress import note

if TYPE_CHECKING:
    import pandas as pd

    from pipeemb.meta import Knowledge
    from pipeemb.optimise import Searcher
    from pipeemb.optimise.compare import Entry
    from pipeemb.trials import Trials

_RESULTS = ("map.png", "summary.csv", "explorer.html")


@click.command()
@data_options(required=False, default="breast_cancer")
@space_option("broad")
@predictor_option
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    metavar="NAME",
    help="baseline, avatar, r30, oracle, landmarked, leaderboard, portfolio, tailored, dynamic, random, "
    "or a name such as M1-k4. Repeatable. [default: the baseline, and the main culls that apply]",
)
@k_option
@knowledge_option
@click.option("--earlier", metavar="RUN", help="The run whose structure r30 fixes. [default: the baseline]")
@include_target_option
@downweight_option
@click.option("--seeds", type=click.IntRange(1, 100), default=1, metavar="N", help="Searches per strategy.")
@search_options(trials=30)
@out_option(None, "The folder for the results. [default: one under pipeemb-out, named after the settings]")
@json_option
def command(
    data: DataSource,
    space: str,
    predictor: str | None,
    strategies: tuple[str, ...],
    tables: tuple[str, ...],
    earlier: str | None,
    seeds: int,
    search: SearchOptions,
    out: Path | None,
    as_json: bool,
    **culling: Any,
) -> None:
    """Cull a space in several ways, search each, and draw where the searches went.

    DATA is a CSV, ARFF or Parquet file, or one of scikit-learn's datasets: breast_cancer (the default),
    digits, iris or wine. The same command again resumes; more strategies, seeds or budget add to it.
    """
    from pipeemb.evaluate import load_plugins
    from pipeemb.importers import read_trials
    from pipeemb.optimise.compare import applicable, prepare
    from pipeemb.space import load_space

    load_plugins(search.plugins)
    whole, dataset = load_space(space, predictor), data.read()
    train, _ = dataset.split(search.test_share, search.seed)
    names = strategies or applicable(whole, train, tables)
    entries = prepare(
        names,
        whole,
        train,
        knowledge=tables,
        seeds=range(search.seed, search.seed + seeds),
        earlier=read_trials(earlier) if earlier else None,
        **culling,
    )
    folder = out or _default_folder(dataset.name, dataset.fingerprint, entries, search)
    _require_own_folder(folder, entries)
    with search.searcher(whole, dataset, folder) as searcher:
        trials = _search(searcher, entries, search)
    _report(trials, folder, _knowledge_to_draw(entries, tables, trials), as_json)


def _default_folder(name: str, fingerprint: str, entries: "list[Entry]", search: SearchOptions) -> Path:
    settings = {key: value for key, value in vars(search).items() if key not in ("workers", "scheduler")}
    runs = [(entry.name, entry.space.key, entry.strategy.k) for entry in entries]
    return DEFAULT_ROOT / f"compare-{file_stem(name)}-{digest((fingerprint, settings, runs))[:6]}"


def _require_own_folder(folder: Path, entries: "list[Entry]") -> None:
    from pipeemb.trials.store import FILE_NAME, read_store

    if (folder / FILE_NAME).is_file():
        others = set(read_store(folder).runs) - {entry.name for entry in entries}
        if others:
            raise PipeembError(
                f"{folder} has different settings: it also holds {', '.join(sorted(others))}. "
                "Ask for those too, or choose another --out."
            )
    elif found := [name for name in _RESULTS if (folder / name).exists()]:
        raise PipeembError(f"{folder} holds another command's {found[0]}. Choose another --out.")


def _search(searcher: "Searcher", entries: "list[Entry]", search: SearchOptions) -> "Trials":
    from pipeemb.optimise.compare import run_entry

    results = []
    for number, entry in enumerate(entries, start=1):
        click.echo(f"[{number}/{len(entries)}] {entry.name}: {entry.reason}", err=True)
        results.append(run_entry(searcher, entry, trials=search.trials, seconds=search.seconds))
        if results[-1].problem:
            note(f"{entry.name}: {results[-1].problem}")
    found = [result for result in results if result.best is not None]
    if not found:
        raise PipeembError(f"No strategy found a pipeline that works. {results[0].problem}")
    best = min(found, key=lambda result: result.loss or 0.0).best
    assert best is not None
    searcher.write_source(best)
    return searcher.trials()


def _knowledge_to_draw(
    entries: "list[Entry]", tables: tuple[str, ...], trials: "Trials"
) -> "Knowledge | None":
    from pipeemb.meta import knowledge_for

    culled = next((entry for entry in entries if entry.culling), None)
    return knowledge_for(trials.space, culled.strategy.base, tables) if culled else None


def _report(trials: "Trials", folder: Path, knowledge: "Knowledge | None", as_json: bool) -> None:
    from pipeemb import plot
    from pipeemb.analysis.comparison import summarise_strategies, verdict
    from pipeemb.analysis.journeys import journeys
    from pipeemb.atlas import atlas_for
    from pipeemb.explorer import Explorer

    click.echo("Drawing", err=True)
    atlas = atlas_for(trials.space, trials.pipelines.values())
    travelled = journeys(atlas, trials)
    summary = summarise_strategies(trials).merge(travelled.strategies, on="strategy")
    write_csv(folder / "summary.csv", summary)
    for name in ("shares", "steps", "overlap"):
        write_csv(folder / f"{name}.csv", getattr(travelled, name))
    explorer = Explorer(atlas, trials, knowledge)
    plot.save(plot.comparison(atlas, trials, traces=explorer.traces), folder / "map.png")
    plot.save(plot.journeys(travelled), folder / "journeys.png")
    explorer.save(folder / "explorer.html")
    if as_json:
        print_table(summary, as_json)
    else:
        _print_summary(summary, len(trials.space.predictors))
    click.echo(verdict(trials), err=as_json)
    click.echo(f"Wrote {', '.join(_RESULTS)} and more to {folder}", err=True)


def _print_summary(summary: "pd.DataFrame", predictors: int) -> None:
    for row in summary.itertuples():
        kept = f"all {predictors} predictors" if row.kept.count(", ") + 1 == predictors else row.kept
        click.echo(f"\n{row.strategy} kept {kept}")
        best = f"best: {row.best_pipeline if row.failed_runs < row.seeds else 'no pipeline worked'}"
        click.echo(textwrap.fill(best, 110, initial_indent="  ", subsequent_indent=" " * 8))
    several = ["cv_loss_sd", "test_loss_sd", "failed_runs"] * bool(summary["seeds"].max() > 1)
    click.echo(f"\nLoss is {summary['metric'].iloc[0]}{', a mean over seeds' * bool(several)}.")
    print_table(summary[["strategy", "cv_loss", "test_loss", *several, "coverage", "best_culled"]])
