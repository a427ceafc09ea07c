"""`pipeemb plot`: draw a figure from saved results or from an atlas alone."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    atlas_option,
    json_option,
    layout_option,
    out_option,
    predictor_option,
    print_table,
    score_options,
    seed_option,
    space_option,
)
from pipeemb.cli.run_options import role_options
from pipeemb.errors import PipeembError, unknown
from pipeemb.output import DEFAULT_ROOT, file_stem, numbered

if TYPE_CHECKING:
    from pipeemb.atlas import Atlas
    from pipeemb.meta.surrogate import Surrogate
    from pipeemb.trials import Trials

_USUAL_SPACE = "classic"
_out = out_option(None, "A .png, .svg or .pdf file, or a folder. [default: a new file in pipeemb-out/]")
_title = click.option("--title", help="The figure's title.")
_by = click.option("--by", metavar="SETTING", help="Colour by `predictor`, a step's role or a parameter.")
_width = click.option("--width", type=float, help="The width in inches: 3.4 suits one column of a paper.")

_updated = click.option(
    "--updated",
    is_flag=True,
    help="Shade by what the knowledge expects after these results, not before them.",
)
_folder = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))


def _of_space(function: Any) -> Any:
    return space_option(None)(predictor_option(atlas_option(_out(function))))


def _of_runs(function: Any) -> Any:
    results = click.argument("results", nargs=-1, required=True)
    only = click.option("--run", "only", multiple=True, help="Draw only this run or strategy. Repeatable.")
    return results(only(score_options(role_options(space_option(None)(predictor_option(_out(function)))))))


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
        return super().resolve_command(ctx, [next(found, "comparison")] * is_result + args)


@click.group(cls=_Figures)
def command() -> None:
    """Draw a figure from saved results, or of a space.

    `pipeemb plot RESULTS` draws runs as a comparison, and the folder of `analyse`, `study` or `landscape` as
    that command did. Wherever a figure takes a space, it takes a run too.
    """


@command.command()
@_of_runs
@atlas_option
@layout_option
@_updated
@_title
@_width
def comparison(out: Path | None, updated: bool, title: str | None, width: float | None, **runs: Any) -> None:
    """A map per strategy or run, with best-so-far curves. An --out that ends in .gif replays it."""
    from pipeemb import plot

    atlas, trials = _on_map(**runs)
    options = {"width": width, "surrogate": _surrogate(atlas, trials, updated)}
    if out and out.suffix.lower() == ".gif":
        plot.animate(atlas, trials, out, title, **options)
        _wrote(out)
    else:
        _save(plot.comparison(atlas, trials, title, **options), out, "map")


@command.command()
@_of_runs
@atlas_option
@layout_option
@_updated
@_title
def trace(out: Path | None, updated: bool, title: str | None, **runs: Any) -> None:
    """The runs together on one map."""
    from pipeemb import plot

    atlas, trials = _on_map(**runs)
    _save(plot.trace(atlas, trials, title=title, surrogate=_surrogate(atlas, trials, updated)), out, "trace")


@command.command()
@_of_runs
def curves(results: tuple[str, ...], only: tuple[str, ...], out: Path | None, **reading: Any) -> None:
    """The best-so-far curves alone."""
    import pipeemb as pe

    _save(pe.plot.best_so_far(_chosen(pe.read_trials(*results, **reading), only)), out, "curves")


@command.command()
@_of_runs
@atlas_option
@layout_option
def journeys(out: Path | None, **runs: Any) -> None:
    """How each strategy moved: shares of the budget, coverage, step length and overlap."""
    from pipeemb import plot
    from pipeemb.analysis.journeys import journeys

    _save(plot.journeys(journeys(*_on_map(**runs))), out, "journeys")


@command.command()
@click.argument("tables", nargs=-1)
@click.option("--dataset", help="One dataset of the table. [default: the mean over all]")
@click.option("--by", type=click.Choice(["rank", "loss"]), default="rank", help="What the colours show.")
@layout_option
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
@layout_option
@_of_space
def whole_space(by: str | None, title: str | None, out: Path | None, **where: Any) -> None:
    """A space, coloured by predictor, preprocessor or any parameter."""
    from pipeemb import plot

    _save(plot.space(_atlas_of_space(**where), by, title=title), out, "space")


@command.command()
@click.argument("kept", nargs=-1, required=True)
@_title
@layout_option
@_of_space
def culled(kept: tuple[str, ...], title: str | None, out: Path | None, **where: Any) -> None:
    """A culled or narrowed space, without a search. KEPT is predictors' names, a space's file, or a run."""
    from pipeemb import plot
    from pipeemb.analysis.terrain import surrogate_for
    from pipeemb.importers.any_space import load_space

    runs = _runs_named(where["space"], where["predictor"])
    atlas = _atlas_of_space(**where, runs=runs)
    if len(kept) == 1 and kept[0] not in atlas.space.predictors and Path(kept[0]).exists():
        smaller = load_space(kept[0], where["predictor"] or atlas.space.predictor_parameter)
    else:
        smaller = atlas.space.restrict([name.strip() for names in kept for name in names.split(",")])
    _save(plot.culled(atlas, smaller, title=title, surrogate=surrogate_for(atlas, runs)), out, "culled")


@command.command()
@click.argument("region", required=False)
@click.option(
    "--box", type=(float, float, float, float), metavar="LEFT RIGHT BOTTOM TOP", help="Instead of REGION."
)
@_by
@json_option
@_title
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
    atlas = _atlas_of_space(**where)
    is_free = atlas.kind == "landscape" and not (where["layout"] or where["atlas"])
    if is_free and region and region not in [part.name for part in atlas.parts]:
        atlas = _atlas_of_space(
            where["space"], where["predictor"], None, "structure"
        )  # where a predictor has a region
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

    atlas = _atlas_of_space(**where, layout="structure")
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

    atlas = _atlas_of_space(**where, layout="structure")
    centre = atlas.space.parse(pipeline)
    table = nearest_neighbours(atlas, centre, most)
    _save(plot.neighbours(atlas, centre, table, title=title), out, "neighbours")
    _print(table, as_json, ["tree_distance", "embedding_distance", "map_distance", "difference"])


@command.command()
@_folder
@click.option("--knowledge", "source", metavar="FILE", help="What was analysed. [default: the folder's copy]")
@click.option("--only", multiple=True, metavar="NAME", help="Only this analysis. Repeatable.")
@click.option("--dataset", "datasets", multiple=True, help="Draw this dataset's own figures too. Repeatable.")
@_out
def analysis(
    folder: Path, source: str | None, only: tuple[str, ...], datasets: tuple[str, ...], out: Path | None
) -> None:
    """The figures of the tables that `pipeemb analyse` wrote to FOLDER."""
    from pipeemb import plot
    from pipeemb.analysis.saved import read_analysis

    found, tables = read_analysis(folder, source)
    for kind, names, known in ("analysis", only, tables), ("dataset", datasets, found.knowledge.datasets):
        for name in set(names) - set(known):
            raise unknown(f"{kind} in {folder}", name, known)
    figures = {
        file_stem(f"{name}-{dataset}" if dataset else name): figure
        for name in only or tables
        for dataset, figure in plot.analysis_figures(found, name, tables[name], datasets)
    }
    if not figures:
        raise PipeembError("Those analyses have a figure for each dataset. Name one with --dataset.")
    for name, figure in figures.items():  # several figures add their names to that of the file
        _save(
            figure,
            out.with_stem(f"{out.stem}-{name}") if out and out.suffix and len(figures) > 1 else out,
            name,
        )


@command.command()
@_folder
@click.option("--group", default="all", help="Only this group of the study's datasets.")
@_out
def study(folder: Path, group: str, out: Path | None) -> None:
    """The strategies' ranks in the results that `pipeemb study` wrote to FOLDER."""
    from pipeemb import plot
    from pipeemb.analysis.saved import read_study

    found = read_study(folder)
    if group not in (groups := ["all", *found.runs["group"].dropna().unique()]):
        raise unknown("group of datasets", group, groups)
    if found.ranks["cv"].empty:
        raise PipeembError(f"On no dataset of {folder} has every strategy ended. Let the study run on.")
    _save(plot.study_ranks(found, group), out, "ranks")


@command.command()
@_folder
@atlas_option
@_title
@_out
def landscape(folder: Path, atlas: str | None, title: str | None, out: Path | None) -> None:
    """The sheet of the results that `pipeemb landscape` wrote to FOLDER."""
    import pipeemb as pe
    from pipeemb.analysis.saved import read_landscape

    found = read_landscape(folder, pe.load_atlas(atlas) if atlas else None)
    _save(pe.plot.landscape(found, title), out, "landscape")


def _surrogate(atlas: "Atlas", trials: "Trials", updated: bool) -> "Surrogate | None":
    from pipeemb.analysis.terrain import surrogate_for
    from pipeemb.meta.surrogate import Surrogate

    if not updated:
        return None
    expected = surrogate_for(atlas, trials)
    return expected.updated(trials) if expected else Surrogate.fit(atlas.space, trials=trials)


def _chosen(trials: "Trials", only: tuple[str, ...]) -> "Trials":
    from pipeemb.analysis.traces import by_strategy

    strategies = {name: [run.name for run in runs] for name, runs in by_strategy(trials).items()}
    names = [run for name in only for run in strategies.get(name, [name])]
    return trials.select(*dict.fromkeys(names)) if names else trials


def _on_map(results: tuple[str, ...], only: tuple[str, ...], **reading: Any) -> tuple["Atlas", "Trials"]:
    from pipeemb.explorer import explore

    found = explore(*results, **reading)
    return found.atlas, _chosen(found.trials, only)


def _runs_named(space: str | None, predictor: str | None) -> "Trials | None":
    """The runs that stand for a space, if that is how it was given."""
    from pipeemb.importers import read_trials
    from pipeemb.space import load_space

    with suppress(PipeembError):
        load_space(space or _USUAL_SPACE, predictor)
        return None
    with suppress(PipeembError):  # it is reported when it is loaded as a space
        return read_trials(space, predictor=predictor)
    return None


def _atlas_of_space(
    space: str | None,
    predictor: str | None,
    atlas: str | None,
    layout: str | None,
    runs: "Trials | None" = None,
) -> "Atlas":
    from pipeemb.atlas import atlas_for, atlas_for_runs, load_atlas
    from pipeemb.importers.any_space import load_space

    if atlas:
        found = load_atlas(atlas, layout)
        return found.covering(load_space(space, predictor)) if space else found
    if runs := runs or _runs_named(space, predictor):
        return atlas_for_runs(runs, layout)
    return atlas_for(load_space(space or _USUAL_SPACE, predictor), layout=layout)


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
