"""`pipeemb plot`: draw a figure from saved results or from an atlas alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    atlas_option,
    json_option,
    out_option,
    predictor_option,
    print_table,
    score_options,
    seed_option,
    space_option,
)
from pipeemb.errors import PipeembError
from pipeemb.output import DEFAULT_ROOT, numbered

if TYPE_CHECKING:
    from pipeemb.atlas import Atlas
    from pipeemb.trials import Trials

_out = out_option(None, "A .png, .svg or .pdf file, or a folder. [default: a new file in pipeemb-out/]")
_title = click.option("--title", help="The figure's title.")
_by = click.option("--by", metavar="SETTING", help="Colour by `predictor`, a step's role or a parameter.")
_width = click.option("--width", type=float, help="The width in inches: 3.4 suits one column of a paper.")


def _of_space(function: Any) -> Any:
    return space_option(None)(predictor_option(atlas_option(_out(function))))


def _of_runs(function: Any) -> Any:
    results = click.argument("results", nargs=-1, required=True)
    only = click.option("--run", "only", multiple=True, help="Draw only this run or strategy. Repeatable.")
    return results(only(score_options(space_option(None)(predictor_option(_out(function))))))


class _Figures(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        is_result = args[0] not in self.commands and Path(args[0]).exists()
        if not is_result and args[0] not in self.commands:
            raise PipeembError(
                f"{args[0]}: no such file, folder or figure. The figures are {', '.join(self.commands)}."
            )
        return super().resolve_command(ctx, ["comparison"] * is_result + args)


@click.group(cls=_Figures)
def command() -> None:
    """Draw a figure from saved results, or of a space.

    `pipeemb plot RESULTS` is short for `pipeemb plot comparison RESULTS`.
    """


@command.command()
@_of_runs
@atlas_option
@_title
@_width
def comparison(out: Path | None, title: str | None, width: float | None, **runs: Any) -> None:
    """A map per strategy or run, with best-so-far curves. An --out that ends in .gif replays it."""
    from pipeemb import plot

    atlas, trials = _on_map(**runs)
    if out and out.suffix.lower() == ".gif":
        plot.animate(atlas, trials, out, title, width=width)
        _wrote(out)
    else:
        _save(plot.comparison(atlas, trials, title, width=width), out, "map")


@command.command()
@_of_runs
@atlas_option
@_title
def trace(out: Path | None, title: str | None, **runs: Any) -> None:
    """The runs together on one map."""
    from pipeemb import plot

    _save(plot.trace(*_on_map(**runs), title=title), out, "trace")


@command.command()
@_of_runs
def curves(results: tuple[str, ...], only: tuple[str, ...], out: Path | None, **reading: Any) -> None:
    """The best-so-far curves alone."""
    import pipeemb as pe

    _save(pe.plot.best_so_far(_chosen(pe.read_trials(*results, **reading), only)), out, "curves")


@command.command()
@_of_runs
@atlas_option
def journeys(out: Path | None, **runs: Any) -> None:
    """How each strategy moved: shares of the budget, coverage, step length and overlap."""
    from pipeemb import plot
    from pipeemb.analysis.journeys import journeys

    _save(plot.journeys(journeys(*_on_map(**runs))), out, "journeys")


@command.command()
@click.argument("tables", nargs=-1)
@click.option("--dataset", help="One dataset of the table. [default: the mean over all]")
@click.option("--by", type=click.Choice(["rank", "loss"]), default="rank", help="What the colours show.")
@_of_space
def knowledge(tables: tuple[str, ...], dataset: str | None, by: str, out: Path | None, **where: Any) -> None:
    """Meta-knowledge on the map: TABLES, or the space's shipped knowledge."""
    from pipeemb import plot
    from pipeemb.meta import knowledge_for

    atlas = _atlas_of_space(**where)
    known = knowledge_for(atlas.space, given=tables)
    _save(plot.knowledge_map(atlas, known, dataset, by), out, "knowledge")


@command.command()
@click.argument("table", type=click.Path(exists=True, dir_okay=False))
@click.option("--metric", default="euclidean", help="The distance between vectors: euclidean or cosine.")
@click.option("--measure", default="spearman", help="Which column to draw.")
@_out
def correlations(table: str, metric: str, measure: str, out: Path | None) -> None:
    """The correlations.csv that `pipeemb correlate` wrote."""
    import pandas as pd

    from pipeemb import plot

    try:
        drawing = plot.correlations(pd.read_csv(table), metric=metric, measure=measure)
    except (KeyError, TypeError, ValueError) as error:
        raise PipeembError(f"{table}: this is no correlations.csv from `pipeemb correlate`.") from error
    _save(drawing, out, "correlations")


@command.command()
@click.argument("encoders", nargs=-1, required=True)
@_out
def learning(encoders: tuple[str, ...], out: Path | None) -> None:
    """The learning curves that shipped or saved ENCODERS hold."""
    import pipeemb as pe

    _save(pe.plot.learning_curves(map(pe.load_encoder, encoders)), out, "learning-curves")


@command.command("space")
@_by
@_title
@_of_space
def whole_space(by: str | None, title: str | None, out: Path | None, **where: Any) -> None:
    """A space, coloured by predictor, preprocessor or any parameter."""
    from pipeemb import plot

    _save(plot.space(_atlas_of_space(**where), by, title=title), out, "space")


@command.command()
@click.argument("kept", nargs=-1, required=True)
@_title
@_of_space
def culled(kept: tuple[str, ...], title: str | None, out: Path | None, **where: Any) -> None:
    """A culled space, without a search. KEPT is predictors' names, or the smaller space's file."""
    import pipeemb as pe

    atlas = _atlas_of_space(**where)
    if Path(kept[0]).is_file() and len(kept) == 1:
        smaller = pe.load_space(kept[0], predictor=where["predictor"] or atlas.space.predictor_parameter)
    else:
        smaller = atlas.space.restrict([name.strip() for names in kept for name in names.split(",")])
    _save(pe.plot.culled(atlas, smaller, title=title), out, "culled")


@command.command()
@click.argument("region", required=False)
@click.option(
    "--box", type=(float, float, float, float), metavar="LEFT RIGHT BOTTOM TOP", help="Instead of REGION."
)
@_by
@json_option
@_title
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
    """A region such as KNN, or an island such as "PCA -> KNN", and what its pipelines share."""
    from pipeemb import plot
    from pipeemb.analysis.regions import describe, references_in

    if bool(region) == bool(box):
        raise PipeembError("Say where to zoom: give either a region's name or --box.")
    atlas = _atlas_of_space(**where)
    _save(plot.zoom(atlas, region or box, by, title=title), out, "zoom")
    inside = [atlas.references[row] for row in references_in(atlas, region or box)]
    print_table(describe(inside, atlas.references), as_json)


@command.command()
@click.option("--count", "each", type=click.IntRange(1, 10), default=2, help="Pairs of each kind.")
@seed_option
@json_option
@_title
@_of_space
def pairs(each: int, seed: int, as_json: bool, title: str | None, out: Path | None, **where: Any) -> None:
    """Similar and different pairs of pipelines, as a table and on the map."""
    from pipeemb import plot
    from pipeemb.analysis.pairs import example_pairs

    atlas = _atlas_of_space(**where)
    table = example_pairs(atlas, each, seed)
    _save(plot.pairs(atlas, table, title=title), out, "pairs")
    _print(table, as_json, ["kind", "tree_distance", "embedding_distance", "map_distance", "first", "second"])


@command.command()
@click.argument("pipeline")
@click.option("--count", "most", type=click.IntRange(1, 40), default=10, help="How many neighbours.")
@json_option
@_title
@_of_space
def neighbours(
    pipeline: str, most: int, as_json: bool, title: str | None, out: Path | None, **where: Any
) -> None:
    """The nearest neighbours of PIPELINE, which is written as pipeemb prints it."""
    from pipeemb import plot
    from pipeemb.analysis.pairs import nearest_neighbours

    atlas = _atlas_of_space(**where)
    centre = atlas.space.parse(pipeline)
    table = nearest_neighbours(atlas, centre, most)
    _save(plot.neighbours(atlas, centre, table, title=title), out, "neighbours")
    _print(table, as_json, ["tree_distance", "embedding_distance", "map_distance", "difference"])


def _chosen(trials: "Trials", only: tuple[str, ...]) -> "Trials":
    from pipeemb.analysis.traces import by_strategy

    strategies = {name: [run.name for run in runs] for name, runs in by_strategy(trials).items()}
    names = [run for name in only for run in strategies.get(name, [name])]
    return trials.select(*dict.fromkeys(names)) if names else trials


def _on_map(results: tuple[str, ...], only: tuple[str, ...], **reading: Any) -> tuple["Atlas", "Trials"]:
    from pipeemb.explorer import explore

    found = explore(*results, **reading)
    return found.atlas, _chosen(found.trials, only)


def _atlas_of_space(space: str | None, predictor: str | None, atlas: str | None) -> "Atlas":
    from pipeemb.atlas import atlas_for, load_atlas
    from pipeemb.space import load_space

    if not atlas:
        return atlas_for(load_space(space or "classic", predictor=predictor))
    found = load_atlas(atlas)
    if space:
        found.place(
            load_space(space, predictor=predictor).sample(20, stratified=True)
        )  # refuses another space
    return found


def _save(drawing: Any, out: Path | None, name: str) -> None:
    from pipeemb import plot

    if out is None or out.is_dir() or not out.suffix:
        paths = ((out or DEFAULT_ROOT) / f"{stem}.png" for stem in numbered(name))
        out = next(path for path in paths if not path.exists())
    plot.save(drawing, out)
    _wrote(out)


def _wrote(path: Path) -> None:
    click.echo(f"Wrote {path}", err=True)


def _print(table: Any, as_json: bool, for_people: list[str]) -> None:
    print_table(table if as_json else table[for_people], as_json)
