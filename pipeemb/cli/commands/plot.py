"""`pipeemb plot`: draw a figure from saved results or from an atlas alone."""

from pathlib import Path
from typing import Any

import click

from pipeemb.cli import redrawing
from pipeemb.cli.common import (
    atlas_option,
    json_option,
    layout_option,
    predictor_option,
    print_table,
    score_options,
    seed_option,
    space_option,
)
from pipeemb.cli.drawing import (
    atlas_and_runs,
    atlas_of_space,
    chosen_runs,
    figure_option,
    runs_on_map,
    save_figure,
    say_wrote,
    surrogate_of,
    title_option,
)
from pipeemb.cli.run_options import axes_option, role_options
from pipeemb.errors import PipeembError

_by = click.option("--by", metavar="SETTING", help="Colour by `predictor`, a step's role or a parameter.")
_width = click.option("--width", type=float, help="The width in inches: 3.4 suits one column of a paper.")

_updated = click.option(
    "--updated",
    is_flag=True,
    help="Shade by what the knowledge expects after these results, not before them.",
)


def _of_space(function: Any) -> Any:
    return space_option(None)(predictor_option(atlas_option(figure_option(function))))


def _of_runs(function: Any) -> Any:
    results = click.argument("results", nargs=-1, required=True)
    only = click.option("--run", "only", multiple=True, help="Draw only this run or strategy. Repeatable.")
    return results(
        only(score_options(role_options(space_option(None)(predictor_option(figure_option(function))))))
    )


# By what a folder of results is known. One that holds trials is drawn as those, whatever was added to it.
_RESULT_FOLDERS = {
    "comparison": "trials.sqlite",
    "landscape": "landscape.json",
    "analysis": "analyse.settings.json",
    "study": "datasets",
}


class _Figures(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        is_result = args[0] not in self.commands and Path(args[0]).exists()
        if not is_result and args[0] not in self.commands:
            raise PipeembError(
                f"{args[0]}: no such file, folder or figure. The figures are {', '.join(self.commands)}."
            )
        found = (name for name, sign in _RESULT_FOLDERS.items() if Path(args[0], sign).exists())
        return super().resolve_command(ctx, ([next(found, "comparison")] if is_result else []) + args)


@click.group(cls=_Figures, commands=[redrawing.analysis, redrawing.study, redrawing.landscape])
def command() -> None:
    """Draw a figure from saved results, or of a space.

    `pipeemb plot RESULTS` draws runs as a comparison, and the folder of `analyse`, `study` or `landscape` as
    that command did. Wherever a figure takes a space, it takes a run too.
    """


@command.command()
@_of_runs
@atlas_option
@layout_option
@axes_option
@_updated
@title_option
@_width
def comparison(out: Path | None, updated: bool, title: str | None, width: float | None, **runs: Any) -> None:
    """A map per strategy or run, with best-so-far curves. An --out that ends in .gif replays it."""
    from pipeemb import plot

    atlas, trials = runs_on_map(**runs)
    options: dict[str, Any] = {"width": width, "surrogate": surrogate_of(atlas, trials, updated)}
    if out and out.suffix.lower() == ".gif":
        plot.animate(atlas, trials, out, title, **options)
        say_wrote(out)
    else:
        save_figure(plot.comparison(atlas, trials, title, **options), out, "map")


@command.command()
@_of_runs
@atlas_option
@layout_option
@axes_option
@_updated
@title_option
def trace(out: Path | None, updated: bool, title: str | None, **runs: Any) -> None:
    """The runs together on one map."""
    from pipeemb import plot

    atlas, trials = runs_on_map(**runs)
    save_figure(
        plot.trace(atlas, trials, title=title, surrogate=surrogate_of(atlas, trials, updated)), out, "trace"
    )


@command.command()
@_of_runs
@click.option(
    "--over",
    type=click.Choice(["trials", "budget", "seconds"]),
    help="The cost on the x axis. [default: budget where trials differ in it, else trials]",
)
def curves(
    results: tuple[str, ...], only: tuple[str, ...], over: str | None, out: Path | None, **reading: Any
) -> None:
    """The best-so-far curves alone."""
    import pipeemb as pe

    trials = chosen_runs(pe.read_trials(*results, **reading), only)
    save_figure(pe.plot.best_so_far(trials, over=over), out, "curves")


@command.command()
@_of_runs
@atlas_option
@layout_option
def journeys(out: Path | None, **runs: Any) -> None:
    """How each strategy moved: shares of the budget, coverage, step length and overlap."""
    from pipeemb import plot
    from pipeemb.analysis.journeys import journeys

    save_figure(plot.journeys(journeys(*runs_on_map(**runs))), out, "journeys")


@command.command()
@click.argument("tables", nargs=-1)
@click.option("--dataset", help="One dataset of the table. [default: the mean over all]")
@click.option("--by", type=click.Choice(["rank", "loss"]), default="rank", help="What the colours show.")
@layout_option
@_of_space
def knowledge(tables: tuple[str, ...], dataset: str | None, by: str, out: Path | None, **where: Any) -> None:
    """Meta-knowledge on the map: TABLES, or the space's shipped knowledge."""
    from pipeemb import plot
    from pipeemb.knowledge import knowledge_for

    atlas = atlas_of_space(**where)
    known = knowledge_for(atlas.space, given=tables)
    save_figure(plot.knowledge_map(atlas, known, dataset, by), out, "knowledge")


@command.command()
@click.argument("table", type=click.Path(exists=True, dir_okay=False))
@click.option("--metric", default="euclidean", help="The distance between vectors: euclidean or cosine.")
@click.option("--measure", default="spearman", help="Which column to draw.")
@figure_option
def correlations(table: str, metric: str, measure: str, out: Path | None) -> None:
    """The correlations.csv that `pipeemb correlate` wrote."""
    import pandas as pd

    from pipeemb import plot

    try:
        drawing = plot.correlations(pd.read_csv(table), metric=metric, measure=measure)
    except (KeyError, TypeError, ValueError) as error:
        raise PipeembError(f"{table}: this is no correlations.csv from `pipeemb correlate`.") from error
    save_figure(drawing, out, "correlations")


@command.command()
@click.argument("encoders", nargs=-1, required=True)
@figure_option
def learning(encoders: tuple[str, ...], out: Path | None) -> None:
    """The learning curves that shipped or saved ENCODERS hold."""
    import pipeemb as pe

    save_figure(pe.plot.learning_curves(map(pe.load_encoder, encoders)), out, "learning-curves")


@command.command("space")
@_by
@title_option
@layout_option
@_of_space
def whole_space(by: str | None, title: str | None, out: Path | None, **where: Any) -> None:
    """A space, coloured by predictor, preprocessor or any parameter."""
    from pipeemb import plot

    save_figure(plot.space(atlas_of_space(**where), by, title=title), out, "space")


@command.command()
@click.argument("kept", nargs=-1, required=True)
@title_option
@layout_option
@_of_space
def culled(kept: tuple[str, ...], title: str | None, out: Path | None, **where: Any) -> None:
    """A culled or narrowed space, without a search. KEPT is predictors' names, a space's file, or a run."""
    from pipeemb import plot
    from pipeemb.analysis.terrain import surrogate_for
    from pipeemb.atlas import choose_atlas
    from pipeemb.importers import load_space
    from pipeemb.knowledge.boosters import booster_of

    atlas, runs = atlas_and_runs(**where)
    if len(kept) == 1 and kept[0] not in atlas.space.predictors and Path(kept[0]).exists():
        if booster_of(atlas.space):  # a user's own ranges of the model
            atlas = choose_atlas(smaller := load_space(kept[0]), pinned=atlas)
        else:
            smaller = load_space(kept[0], where["predictor"] or atlas.space.predictor_parameter)
    else:
        smaller = atlas.space.restrict([name.strip() for names in kept for name in names.split(",")])
    save_figure(plot.culled(atlas, smaller, title=title, surrogate=surrogate_for(atlas, runs)), out, "culled")


@command.command()
@click.argument("region", required=False)
@click.option(
    "--box", type=(float, float, float, float), metavar="LEFT RIGHT BOTTOM TOP", help="Instead of REGION."
)
@_by
@json_option
@title_option
@layout_option
@_of_space
def zoom(
    region: str | None,
    box: Any,
    by: str | None,
    as_json: bool,
    title: str | None,
    out: Path | None,
    **where: Any,
) -> None:
    """A named part of the map, a predictor or a circle such as "PCA -> KNN", and what its pipelines share."""
    from pipeemb import plot
    from pipeemb.analysis.regions import describe, references_in

    if bool(region) == bool(box):
        raise PipeembError("Say where to zoom: give either a region's name or --box.")
    atlas = atlas_of_space(**where)
    is_free = atlas.traits.is_open and not (where["layout"] or where["atlas"])
    if is_free and region and region not in [part.name for part in atlas.parts]:
        atlas = atlas_of_space(
            where["space"], where["predictor"], None, "structure"
        )  # where a predictor has a region
    save_figure(plot.zoom(atlas, region or box, by, title=title), out, "zoom")
    inside = [atlas.references[row] for row in references_in(atlas, region or box)]
    print_table(describe(inside, atlas.references), as_json)


@command.command()
@click.option("--count", "each", type=click.IntRange(1, 10), default=2, help="Pairs of each kind.")
@seed_option
@json_option
@title_option
@_of_space
def pairs(each: int, seed: int, as_json: bool, title: str | None, out: Path | None, **where: Any) -> None:
    """Similar and different pairs of pipelines, as a table and on the map."""
    from pipeemb import plot
    from pipeemb.analysis.pairs import example_pairs

    atlas = atlas_of_space(**where, layout="structure")
    table = example_pairs(atlas, each, seed)
    save_figure(plot.pairs(atlas, table, title=title), out, "pairs")
    _print(table, as_json, ["kind", "tree_distance", "embedding_distance", "map_distance", "first", "second"])


@command.command()
@click.argument("pipeline")
@click.option("--count", "most", type=click.IntRange(1, 40), default=10, help="How many neighbours.")
@json_option
@title_option
@_of_space
def neighbours(
    pipeline: str, most: int, as_json: bool, title: str | None, out: Path | None, **where: Any
) -> None:
    """The nearest neighbours of PIPELINE, which is written as pipeemb prints it."""
    from pipeemb import plot
    from pipeemb.analysis.pairs import nearest_neighbours

    atlas = atlas_of_space(**where, layout="structure")
    centre = atlas.space.parse(pipeline)
    table = nearest_neighbours(atlas, centre, most)
    save_figure(plot.neighbours(atlas, centre, table, title=title), out, "neighbours")
    _print(table, as_json, ["tree_distance", "embedding_distance", "map_distance", "difference"])


def _print(table: Any, as_json: bool, for_people: list[str]) -> None:
    print_table(table if as_json else table[for_people], as_json)


@command.command()
@_of_runs
@atlas_option
@layout_option
@axes_option
@title_option
@_width
def optimisers(out: Path | None, title: str | None, width: float | None, **runs: Any) -> None:
    """Where each optimiser of a benchmark goes, over all its tasks and seeds."""
    from pipeemb import plot
    from pipeemb.analysis.benchmark import Benchmark

    save_figure(plot.optimisers(Benchmark(*runs_on_map(**runs)), title, width=width), out, "optimisers")


@command.command()
@_of_runs
@click.option("--over", type=click.Choice(["trials", "budget", "seconds"]), help="What to compare them by.")
@title_option
@_width
def benchmark(
    out: Path | None, over: str | None, title: str | None, width: float | None, **runs: Any
) -> None:
    """Who wins a benchmark, and when: rank, regret, targets reached and the critical difference."""
    from pipeemb import plot
    from pipeemb.analysis.benchmark import Benchmark

    save_figure(plot.benchmark(Benchmark(*runs_on_map(**runs), over), title, width=width), out, "benchmark")
