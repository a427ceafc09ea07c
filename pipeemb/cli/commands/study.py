"""`pipeemb study`: run a grid of datasets, strategies and seeds, and report on it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipeemb.cli.common import json_option, layout_option, out_option, print_table
from pipeemb.cli.search_options import optimiser_option, worker_options
from pipeemb.errors import PipeembError
from pipeemb.output import DEFAULT_ROOT, file_stem

if TYPE_CHECKING:
    import pandas as pd

    from pipeemb.study import Design

_say = partial(click.echo, err=True)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--data", metavar="FOLDER", help="Where the datasets are. [default: as FILE says, or beside it]"
)
@click.option("--estimate", is_flag=True, help="Only estimate the cost of the runs that are left.")
@click.option(
    "--report", is_flag=True, help="Only report on the runs so far. It is safe while the study runs."
)
@click.option(
    "--dataset", "datasets", metavar="NAME", multiple=True, help="Run this dataset only. Repeatable."
)
@optimiser_option(None, "[default: as FILE says, or forest]")
@worker_options
@layout_option
@click.option(
    "--maps/--no-maps", default=True, help="Draw the strategies on the map, and write the explorers."
)
@json_option
@out_option(None, "The folder for the results. [default: pipeemb-out/study-NAME]")
def command(
    file: Path,
    data: str | None,
    estimate: bool,
    report: bool,
    datasets: tuple[str, ...],
    optimiser: str | None,
    layout: str | None,
    workers: int,
    scheduler: str | None,
    plugins: tuple[str, ...],
    maps: bool,
    as_json: bool,
    out: Path | None,
) -> None:
    """Run every strategy on every dataset with several seeds, as the TOML file FILE says, and rank them.

    The same command again resumes. More datasets, strategies or seeds in FILE add to the study.
    """
    from pipeemb.comparison import settled_atlas
    from pipeemb.culling.strategies import titled
    from pipeemb.evaluate import load_plugins
    from pipeemb.study import estimate_cost, read_design, run_study
    from pipeemb.study.report import OUTPUT, write_report

    if estimate and report:
        raise PipeembError("Give --estimate or --report, not both.")
    load_plugins(plugins)
    design = read_design(file, data)
    design = replace(design, optimiser=optimiser or design.optimiser)
    folder = out or DEFAULT_ROOT / f"study-{file_stem(design.name)}"
    OUTPUT.check(folder)
    settled_atlas(design.space, layout)
    if not report:
        cost = estimate_cost(design, folder, datasets)
        _say(_cost_in_words(design, cost))
        if estimate:
            print_table(cost, as_json)
            return
        run_study(design, folder, datasets=datasets, announce=_say, workers=workers, scheduler=scheduler)
    strategies, summary = write_report(design, folder, maps, layout)
    print_table(
        strategies if as_json else strategies.assign(strategy=strategies["strategy"].map(titled)), as_json
    )
    click.echo("\n".join(summary), err=as_json)
    _say(f"Wrote {folder / 'report.html'}, with its tables and figures beside it")


def _cost_in_words(design: "Design", cost: "pd.DataFrame") -> str:
    left, total = cost["runs_left"].sum(), len(cost) * design.runs_per_dataset
    words = f"{left:,} of {total:,} runs are left"
    if left:
        words += (
            f": {'roughly ' if design.budget.trials else ''}{_duration(cost['hours'].sum())} on one worker"
        )
    if earlier := cost["r30_hours"].sum():
        words += f", and {_duration(earlier)} for the searches that r30 follows"
    return f"{words}."


def _duration(hours: float) -> str:
    return f"{hours:,.0f} CPU hours" if hours >= 2 else f"{max(round(hours * 60, 1), 0.1):g} CPU minutes"
