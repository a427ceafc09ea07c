"""`pipeemb cull`: what a strategy keeps and why, drawn and exported."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    downweight_option,
    include_target_option,
    json_option,
    k_option,
    knowledge_option,
    landmarker_option,
    out_option,
    predictor_option,
    print_table,
    seed_option,
    space_option,
)
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.results import Results, file_stem
from pipeemb.errors import PipeembError
from pipeemb.files import write_text

if TYPE_CHECKING:
    from pipeemb.data import Dataset
    from pipeemb.meta import Culling, Knowledge
    from pipeemb.space import Space
    from pipeemb.trials import Trials

_RECORD, _RECORD_VERSION = "culling.json", 1
_RESULTS = (_RECORD, "space.json", "space.bnf", "culled.png", "knowledge.png", "knowledge.csv")


@click.command()
@data_options(required=False)
@click.option("--dataset", metavar="NAME", help="The target's name in the knowledge, in place of DATA.")
@click.option(
    "--strategy",
    default="portfolio",
    help="portfolio, tailored, leaderboard, landmarked, oracle, random, or a name such as M1-k4.",
)
@k_option
@knowledge_option
@click.option(
    "--metric", help="What a table or run that does not say holds, such as accuracy. [default: error]"
)
@click.option("--order", metavar="FILE", help="Ranks that separate the rounded losses of one table.")
@click.option(
    "--runs", metavar="[DATASET=]RUN", multiple=True, help="Learn from a past search, ours or imported."
)
@click.option("--single-component", is_flag=True, help="Ignore pipelines of more than one component.")
@landmarker_option
@include_target_option
@downweight_option
@space_option(None)
@predictor_option
@seed_option
@click.option("--draw/--no-draw", default=True, help="Draw the culled space and the knowledge on the map.")
@click.option("--by", type=click.Choice(["rank", "loss"]), default="rank", help="What colours the knowledge.")
@click.option("--show", metavar="DATASET", multiple=True, help="Also draw the knowledge of this dataset.")
@json_option
@out_option(None, "The folder for the smaller space and its figures. [default: pipeemb-out/cull-STRATEGY]")
def command(
    data: DataSource,
    dataset: str | None,
    strategy: str,
    k: int | None,
    space: str | None,
    predictor: str | None,
    out: Path | None,
    **options: Any,
) -> None:
    """Choose the predictors worth searching, and export the smaller space as ConfigSpace JSON and BNF.

    DATA is the dataset that you will search. Only the oracle uses what the knowledge holds about it,
    whatever the file is called. Without --space, the space is found by the knowledge's predictors.
    """
    from pipeemb.meta import cull, parse_strategy
    from pipeemb.space import load_space

    plan = parse_strategy(strategy, k)
    full = load_space(space, predictor) if space else None
    searches = _searches(options["runs"], predictor)
    knowledge = _knowledge(full, plan.base, searches, options)
    full = full or _space_for(knowledge, [trials.space for trials, _ in searches])
    choices = {name: options[name] for name in ("include_target", "downweight_easy", "seed")}
    target = _target(data, dataset, knowledge)
    kept = cull(
        knowledge, plan, dataset=target, space=full, landmarkers=options["landmarkers"] or None, **choices
    )
    smaller = full and full.restrict(kept)
    table = kept.table()
    if smaller:
        table["kept"] = table["predictor"].isin(smaller.predictors)
    folder = _write(out, kept, smaller) if smaller or out or options["runs"] else None
    summary = f"{kept.strategy} keeps {', '.join(kept.predictors)}: {kept.reason}."
    click.echo(summary, err=options["as_json"])
    if not options["as_json"]:
        table = table.assign(kept=table["kept"].map({True: "yes", False: ""})).dropna(axis=1, how="all")
        table = table.rename(columns={"score": kept.measure})
    print_table(table, options["as_json"])
    if folder:
        if options["runs"]:
            knowledge.save(folder / "knowledge.csv")
        if full and smaller and options["draw"]:
            _draw(folder, full, smaller, knowledge, kept, options["by"], options["show"])
        written = [name for name in _RESULTS if (folder / name).exists()]
        click.echo(f"Wrote {', '.join(written)} to {folder}", err=True)
    if not smaller:
        click.echo("No shipped space has these predictors. Give --space to export and draw one.", err=True)


def _searches(sources: tuple[str, ...], predictor: str | None) -> list[tuple["Trials", str | None]]:
    """Each past search, with the name given to its dataset."""
    from pipeemb.importers import read_trials

    parts = (
        ("", "", text) if Path(text).exists() or "=" not in text else text.partition("=") for text in sources
    )
    return [(read_trials(path, predictor=predictor), name or None) for name, _, path in parts]


def _knowledge(
    space: "Space | None",
    base: int | None,
    searches: list[tuple["Trials", str | None]],
    options: dict[str, Any],
) -> "Knowledge":
    from pipeemb.meta import knowledge_for, knowledge_from_trials, read_knowledge

    tables, metric, order = options["tables"], options["metric"], options["order"]
    if order and len(tables) != 1:
        raise PipeembError("--order belongs to one table. Give exactly one --knowledge.")
    given = [read_knowledge(table, metric=metric, order=order) for table in tables]
    given += [knowledge_from_trials(trials, name, metric=metric) for trials, name in searches]
    knowledge = knowledge_for(space, base, given)
    return knowledge.single_component() if options["single_component"] else knowledge


def _space_for(knowledge: "Knowledge", searched: list["Space"]) -> "Space | None":
    """The searched or shipped space with the fewest predictors that has all those of the knowledge."""
    from pipeemb.space import load_space, shipped_spaces

    spaces = [*searched, *map(load_space, shipped_spaces())]
    covering = [space for space in spaces if set(knowledge.predictors) <= set(space.predictors)]
    return min(covering, key=lambda space: len(space.predictors), default=None)


def _target(data: DataSource, name: str | None, knowledge: "Knowledge") -> "Dataset | str | None":
    from pipeemb.data import BUNDLED

    if data.source is None:
        return name
    if name is not None:
        raise PipeembError("Give DATA or --dataset, not both.")
    if data.source in knowledge.datasets and data.source not in BUNDLED and not Path(data.source).is_file():
        return data.source
    return data.read()


def _write(out: Path | None, kept: "Culling", smaller: "Space | None") -> Path:
    record = {
        "version": _RECORD_VERSION,
        "space": smaller and smaller.key,
        **{name: getattr(kept, name) for name in ("strategy", "predictors", "reason", "measure", "scores")},
    }
    folder = Results("cull", _RESULTS, record).claim(out, kept.strategy)
    write_text(folder / _RECORD, json.dumps(record, indent=1) + "\n")
    if smaller:
        write_text(folder / "space.json", json.dumps(smaller.configspace_dict(), indent=1) + "\n")
        try:
            grammar = smaller.to_bnf()
        except PipeembError as error:
            click.echo(f"No BNF is written. {error}", err=True)
        else:
            write_text(folder / "space.bnf", grammar)
    return folder


def _draw(
    folder: Path,
    full: "Space",
    smaller: "Space",
    knowledge: "Knowledge",
    kept: "Culling",
    by: str,
    shown: tuple[str, ...],
) -> None:
    from pipeemb import plot
    from pipeemb.atlas import atlas_for

    atlas = atlas_for(full)
    plot.save(
        plot.culled(atlas, smaller, title=f"What {kept.strategy} kept of {full.name}"), folder / "culled.png"
    )
    plot.save(plot.knowledge_map(atlas, knowledge.without(kept.left_out), by=by), folder / "knowledge.png")
    for name in dict.fromkeys(filter(None, (kept.nearest, *shown))):
        plot.save(plot.knowledge_map(atlas, knowledge, name, by), folder / f"knowledge-{file_stem(name)}.png")
