"""The figures of `pipeemb plot` that draw another command's folder again."""

from pathlib import Path

import click

from pipeemb.cli.common import atlas_option
from pipeemb.cli.drawing import figure_option, save_figure, title_option
from pipeemb.errors import PipeembError, unknown
from pipeemb.output import file_stem

_folder = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))


@click.command()
@_folder
@click.option("--knowledge", "source", metavar="FILE", help="What was analysed. [default: the folder's copy]")
@click.option("--only", multiple=True, metavar="NAME", help="Only this analysis. Repeatable.")
@click.option("--dataset", "datasets", multiple=True, help="Draw this dataset's own figures too. Repeatable.")
@figure_option
def analysis(
    folder: Path, source: str | None, only: tuple[str, ...], datasets: tuple[str, ...], out: Path | None
) -> None:
    """The figures of the tables that `pipeemb analyse` wrote to FOLDER."""
    from pipeemb import plot
    from pipeemb.analysis.folders import read_analysis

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
        save_figure(
            figure,
            out.with_stem(f"{out.stem}-{name}") if out and out.suffix and len(figures) > 1 else out,
            name,
        )


@click.command()
@_folder
@click.option("--group", default="all", help="Only this group of the study's datasets.")
@figure_option
def study(folder: Path, group: str, out: Path | None) -> None:
    """The strategies' ranks in the results that `pipeemb study` wrote to FOLDER."""
    from pipeemb import plot
    from pipeemb.analysis.folders import read_study

    found = read_study(folder)
    if group not in (groups := ["all", *found.runs["group"].dropna().unique()]):
        raise unknown("group of datasets", group, groups)
    if found.ranks["cv"].empty:
        raise PipeembError(f"On no dataset of {folder} has every strategy ended. Let the study run on.")
    save_figure(plot.study_ranks(found, group), out, "ranks")


@click.command()
@_folder
@atlas_option
@title_option
@figure_option
def landscape(folder: Path, atlas: str | None, title: str | None, out: Path | None) -> None:
    """The sheet of the results that `pipeemb landscape` wrote to FOLDER."""
    import pipeemb as pe
    from pipeemb.analysis.folders import read_landscape

    found = read_landscape(folder, pe.load_atlas(atlas) if atlas else None)
    save_figure(pe.plot.landscape(found, title), out, "landscape")
