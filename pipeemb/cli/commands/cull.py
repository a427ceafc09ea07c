"""`pipeemb cull`: what a strategy keeps and why, drawn and exported."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    downweight_option,
    fixed_option,
    include_target_option,
    json_option,
    k_option,
    knowledge_option,
    landmarker_option,
    layout_option,
    out_option,
    predictor_option,
    print_table,
    seed_option,
    space_option,
)
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.errors import PipeembError

if TYPE_CHECKING:
    from pipeemb.culling import Culling
    from pipeemb.data import Dataset
    from pipeemb.knowledge import Knowledge
    from pipeemb.space import Space


@click.command()
@data_options(required=False)
@click.option("--dataset", metavar="NAME", help="The target's name in the knowledge, in place of DATA.")
@click.option(
    "--strategy",
    help="narrowed, portfolio, tailored, leaderboard, landmarked, oracle, random, or a name such as M1-k4. "
    "[default: narrowed, or portfolio with -k or with knowledge of few whole pipelines]",
)
@k_option
@knowledge_option
@click.option(
    "--metric",
    help="One of the knowledge's metrics, or what a table or run that does not say holds, such as accuracy. "
    "[default: error]",
)
@click.option("--order", metavar="FILE", help="Ranks that separate the rounded losses of one table.")
@click.option(
    "--runs",
    metavar="[DATASET=]RUN",
    multiple=True,
    help="Learn from a past search, ours or another tool's. With *=RUN, each run is named after its dataset.",
)
@click.option("--single-component", is_flag=True, help="Ignore pipelines of more than one component.")
@landmarker_option
@include_target_option
@downweight_option
@space_option(None)
@predictor_option
@fixed_option
@seed_option
@click.option("--draw/--no-draw", default=True, help="Draw the culled space and the knowledge on the map.")
@layout_option
@click.option("--by", type=click.Choice(["rank", "loss"]), default="rank", help="What colours the knowledge.")
@click.option("--show", metavar="DATASET", multiple=True, help="Also draw the knowledge of this dataset.")
@json_option
@out_option(None, "The folder for the smaller space and its figures. [default: pipeemb-out/cull-STRATEGY]")
def command(
    data: DataSource,
    dataset: str | None,
    strategy: str | None,
    k: int | None,
    space: str | None,
    predictor: str | None,
    out: Path | None,
    **options: Any,
) -> None:
    """Choose what is worth searching, and export the smaller space for your own optimiser.

    DATA is the dataset that you will search. Only the oracle uses what the knowledge holds about it,
    whatever the file is called. Without --space, it is the knowledge's own space.
    """
    from pipeemb.culling import cull, parse_strategy
    from pipeemb.culling.folder import written_in
    from pipeemb.importers import load_space
    from pipeemb.knowledge.choosing import space_for

    base = parse_strategy(strategy, k).base if strategy else None
    full = load_space(space, predictor) if space else None
    target = _target(data, dataset)
    knowledge = _knowledge(full, base, predictor, getattr(target, "task", None), options)
    if isinstance(target, str) and dataset is None and target not in knowledge.datasets:
        data.read()  # it says that there is no such file
    full = full or space_for(knowledge, predictor)
    knowledge = knowledge.single_component() if options["single_component"] else knowledge
    if strategy is None and knowledge.predictors and (options["order"] or options["single_component"]):
        strategy = "portfolio"
    choices = {name: options[name] for name in ("include_target", "downweight_easy", "fixed", "seed")}
    kept = cull(
        knowledge, strategy, k, target, space=full, landmarkers=options["landmarkers"] or None, **choices
    )
    _print(kept, options["as_json"])
    if full or out or options["runs"]:
        folder = kept.save(out, **{name: options[name] for name in ("draw", "layout", "by", "show")})
        click.echo(f"Wrote {', '.join(written_in(folder))} to {folder}", err=True)
    if not full:
        click.echo("No shipped space has these predictors. Give --space to export and draw one.", err=True)


def _knowledge(
    space: "Space | None", base: int | None, predictor: str | None, task: Any, options: dict[str, Any]
) -> "Knowledge":
    from pipeemb.knowledge import knowledge_for, read_knowledge
    from pipeemb.knowledge.opportunistic import from_sources

    tables, metric, order = options["tables"], options["metric"], options["order"]
    if order and len(tables) != 1:
        raise PipeembError("--order belongs to one table. Give exactly one --knowledge.")
    given = [read_knowledge(table, metric=metric, space=space, order=order) for table in tables]
    if options["runs"]:
        given.append(from_sources(list(map(_past_search, options["runs"])), metric, None, predictor))
    knowledge = knowledge_for(space, base, given, None if given else metric, task)
    return knowledge.in_metric(metric) if metric and not given else knowledge


def _past_search(text: str) -> "tuple[Dataset | str | None, str]":
    """`DATASET=RUN`. A dataset that is given as a file is recognised later by its content."""
    from pipeemb.data import read_dataset

    name, _, run = ("", "", text) if Path(text).exists() or "=" not in text else text.partition("=")
    return read_dataset(name) if Path(name).is_file() else name or None, run


def _target(data: DataSource, name: str | None) -> "Dataset | str | None":
    """The data, or what may be a name in the knowledge."""
    from pipeemb.data import BUNDLED

    if data.source is None:
        return name
    if name is not None:
        raise PipeembError("Give DATA or --dataset, not both.")
    return data.read() if data.source in BUNDLED or Path(data.source).is_file() else data.source


def _print(kept: "Culling", as_json: bool) -> None:
    keeps = f"{kept.strategy} keeps {', '.join(kept.predictors)}" if kept.predictors else kept.strategy
    click.echo(f"{keeps}: {kept.reason}.", err=as_json)
    table = kept.table()
    if kept.space:
        table["kept"] = table["predictor"].isin(kept.space.predictors)
    if as_json:
        print_table(table if kept.ranking or kept.evidence is None else kept.evidence, as_json)
    elif kept.evidence is None:
        table = table.assign(kept=table["kept"].map({True: "yes", False: ""})).dropna(axis=1, how="all")
        print_table(table.rename(columns={"score": kept.measure}))
    else:
        for row in kept.evidence.itertuples():
            line = (
                f"{row.parameter}: kept {row.kept}; dropped {row.dropped}. {row.why}"
                if row.dropped
                else str(row.why)
            )
            click.echo(textwrap.fill(line, 110, initial_indent="  ", subsequent_indent=" " * 6))
        if kept.first:
            click.echo("\n  ".join(["Try these first:", *map(str, kept.first)]))
