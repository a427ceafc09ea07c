"""`pipeemb analyse`: the culling paper's analyses of a knowledge base, as tables and figures."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import include_target_option, json_option, landmarker_option, out_option, print_table
from pipeemb.errors import PipeembError, unknown
from pipeemb.files import read_text, write_csv
from pipeemb.output import Output, file_stem
from pipeemb.progress import note

if TYPE_CHECKING:
    import pandas as pd

    from pipeemb.analysis.knowledge import Analysis

_BASES = ("knowledge", "against")
_BY_DATASET = {"components", "welch"}
_MOST_DRAWN = 30  # datasets that get figures of their own, unless they are named


@click.command()
@click.argument("knowledge", default="broad")
@click.option("--against", metavar="KNOWLEDGE", help="A second base to compare with.")
@click.option(
    "--only",
    metavar="NAME",
    multiple=True,
    help="Run and print this analysis: counts, times, ranks, components, component-ranks, bases, challenge, "
    "welch, groups, hits, oracle, expected or normalised. Repeatable. [default: all that apply]",
)
@click.option("-k", "ks", type=int, multiple=True, help="A size of cull. Repeatable. [default: 1 4 8 10 19]")
@click.option(
    "--metric",
    help="One of the knowledge's metrics, or what a table that does not say holds, such as accuracy.",
)
@click.option("--order", metavar="FILE", help="Ranks that separate the rounded losses of KNOWLEDGE.")
@click.option("--welch", metavar="FILE", help="Published Welch matrices, for a table of means.")
@landmarker_option
@click.option("--landmarks-from", metavar="KNOWLEDGE", help="Where a target's own landmarker losses are.")
@click.option(
    "--meta-predictor",
    "meta_predictors",
    metavar="NAME",
    multiple=True,
    help="Also compare the bases without these. [default: those of broad, or of the paper]",
)
@include_target_option
@click.option(
    "--dataset",
    "datasets",
    metavar="NAME",
    multiple=True,
    help=f"Draw the violins and the Welch matrix of this dataset. [default: the first {_MOST_DRAWN}]",
)
@click.option("--draw/--no-draw", default=True, help="Draw a figure for each table.")
@click.option(
    "--format", "suffix", type=click.Choice(["png", "svg", "pdf"]), default="png", help="Of figures."
)
@json_option
@out_option(None, "The folder for the results. [default: pipeemb-out/analyse-KNOWLEDGE]")
def command(
    only: tuple[str, ...],
    datasets: tuple[str, ...],
    draw: bool,
    suffix: str,
    as_json: bool,
    out: Path | None,
    **options: Any,
) -> None:
    """Analyse a knowledge base: what it holds, how hard its datasets are, and what culling by it is worth.

    KNOWLEDGE is a shipped name (broad by default) or a CSV table, as for `pipeemb cull`.
    """
    analysis = _analysis(**options)
    knowledge = analysis.knowledge
    if not knowledge.predictors:
        raise PipeembError(
            f"{knowledge.name} has no predictors, which these analyses compare. Try `pipeemb cull`."
        )
    for name in set(datasets) - set(knowledge.datasets):
        raise unknown(f"dataset of {knowledge.name}", name, knowledge.datasets)
    results = _results(analysis)
    results.check(out)
    tables, skipped = _tables(analysis, only)
    with results.claim(out, knowledge.name.partition(".")[0]) as folder:
        for name, table in tables.items():
            write_csv(folder / f"{name}.csv", table)
        for name in _BASES:  # so that `pipeemb plot` can draw the folder again
            if base := getattr(analysis, name):
                base.by_predictor().save(folder / f"{name}.csv.gz")
        if draw:
            _draw(analysis, tables, datasets, folder, suffix)
    _print(tables if only or as_json else {"challenge": tables["challenge"]}, skipped, as_json)
    click.echo(f"Wrote {', '.join(tables)} to {folder}", err=True)


def _analysis(
    knowledge: str,
    against: str | None,
    landmarks_from: str | None,
    metric: str | None,
    order: str | None,
    **rest: Any,
) -> "Analysis":
    from pipeemb.analysis.knowledge import Analysis
    from pipeemb.knowledge import Knowledge, read_knowledge
    from pipeemb.progress import note

    def surveyed(known: Knowledge) -> Knowledge:
        if known.hurried:
            note(
                f"{known.name}: left out {len(known.hurried)} datasets on which slow predictors were not run."
            )
        return known.without(known.hurried)

    other, marks = (
        surveyed(read_knowledge(name, metric=metric)) if name else None for name in (against, landmarks_from)
    )
    first = surveyed(read_knowledge(knowledge, metric=metric, order=order))
    return Analysis(first, other, landmarks_from=marks, **rest)


def _results(analysis: "Analysis") -> Output:
    from pipeemb.analysis.knowledge import ANALYSES

    # Files count by their content.
    settings: dict[str, Any] = dict(vars(analysis), welch=analysis.welch and read_text(analysis.welch))
    for name in ("knowledge", "against", "landmarks_from"):
        settings[name] = (base := settings[name]) and (base.rows.to_csv(), base.metric, base.base)
    return Output(
        "analyse", [*(f"{name}.*" for name in ANALYSES), *(f"{name}.csv.gz" for name in _BASES)], settings
    )


def _tables(analysis: "Analysis", only: tuple[str, ...]) -> "tuple[dict[str, pd.DataFrame], dict[str, str]]":
    from pipeemb.analysis.knowledge import ANALYSES, NotApplicable

    tables, skipped = {}, {}
    for name in only or ANALYSES:
        try:
            tables[name] = analysis.table(name)
        except NotApplicable as error:
            if only:
                raise PipeembError(f"{name}: {error}") from None
            skipped[name] = str(error)
    return tables, skipped


def _draw(
    analysis: "Analysis", tables: "dict[str, pd.DataFrame]", named: tuple[str, ...], folder: Path, suffix: str
) -> None:
    from pipeemb import plot
    from pipeemb.forking import share_out

    known = analysis.knowledge.datasets
    covered = {dataset for name in tables.keys() & _BY_DATASET for dataset in tables[name]["dataset"]}
    drawn = named or [dataset for dataset in known if dataset in covered][:_MOST_DRAWN]
    if not named and len(covered) > _MOST_DRAWN:
        note(f"Only the first {_MOST_DRAWN} datasets get figures of their own. Name others with --dataset.")
    jobs = [(name, [dataset]) for name in tables if name in _BY_DATASET for dataset in drawn]
    jobs += [(name, []) for name in tables if name not in _BY_DATASET]

    def save(name: str, datasets: list[str]) -> None:
        for dataset, figure in plot.analysis_figures(analysis, name, tables[name], datasets):
            # The number keeps apart names that differ only in what a file name cannot hold.
            stem = f"{name}/{known.index(dataset) + 1}-{file_stem(dataset)}" if dataset else name
            plot.save(figure, folder / f"{stem}.{suffix}")

    share_out("Drawing", [partial(save, *job) for job in jobs])


def _print(tables: "dict[str, pd.DataFrame]", skipped: dict[str, str], as_json: bool) -> None:
    for reason in dict.fromkeys(skipped.values()):
        note(f"Skipped {', '.join(name for name in skipped if skipped[name] == reason)}. {reason}")
    if as_json:
        records = {
            name: json.loads(t.to_json(orient="records", double_precision=15)) for name, t in tables.items()
        }
        click.echo(json.dumps({"tables": records, "skipped": skipped}, indent=1))
        return
    for name, table in tables.items():
        click.echo(f"\n{name}")
        print_table(table)
