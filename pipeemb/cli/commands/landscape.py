"""`pipeemb landscape`: the landscape of evaluated pipelines, and evaluating a whole space for it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    atlas_option,
    json_option,
    out_option,
    predictor_option,
    print_table,
    run_option,
    score_options,
    seed_option,
    space_option,
)
from pipeemb.cli.data_options import DataSource, data_options
from pipeemb.cli.run_options import role_options
from pipeemb.cli.search_options import fit_options
from pipeemb.errors import PipeembError
from pipeemb.files import write_csv, write_text
from pipeemb.memory import seldom_collecting
from pipeemb.output import Output
from pipeemb.wording import as_figure

if TYPE_CHECKING:
    from pipeemb.analysis.landscape import Landscape

_FIGURE = "landscape.png"
_PRINTED_ROWS = 10


class _Jobs(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        implied = args and args[0] not in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, ["analyse", *args] if implied else args)


@click.group(cls=_Jobs, short_help="Local optima, ruggedness, and what matters in a space.")
def command() -> None:
    """Find the local optima, the ruggedness and the choices that matter, from evaluated pipelines.

    `pipeemb landscape RUN...` is short for `pipeemb landscape analyse RUN...`.
    """


@command.command()
@click.argument("sources", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--encoder", "encoders", multiple=True, metavar="FILE", help="Compare this encoder too. Repeatable."
)
@click.option(
    "--neighbours",
    type=click.IntRange(1),
    metavar="K",
    help="The nearest K, with ties. [default: 1 in a complete space, up to 10 in a sample]",
)
@click.option("--tolerance", type=float, default=0.0, help="Losses this close count as neutral.")
@score_options
@role_options
@run_option
@atlas_option
@space_option(None)
@predictor_option
@json_option
@out_option(None, "The folder for landscape.png and the tables. [default: pipeemb-out/landscape]")
def analyse(
    sources: tuple[str, ...],
    encoders: tuple[str, ...],
    neighbours: int | None,
    tolerance: float,
    atlas: str | None,
    as_json: bool,
    out: Path | None,
    **reading: Any,
) -> None:
    """Analyse runs: ours, or any that `pipeemb explore` reads."""
    click.get_current_context().with_resource(seldom_collecting())
    import pipeemb as pe
    from pipeemb.analysis.landscape.report import FORMAT_VERSION, TABLES

    tables = {f"landscape-{name}.csv": name for name in TABLES}
    settings: dict[str, Any] = {
        "encoders": encoders,
        "atlas": atlas,
        "neighbours": neighbours,
        "tolerance": tolerance,
    }
    # Other runs would change every figure, so they count as settings.
    settings["sources"] = sorted(str(Path(source).resolve()) for source in sources)
    output = Output("landscape", [_FIGURE, *tables], settings | reading)
    output.check(out)
    found = pe.landscape(
        pe.read_trials(sources, **reading),
        pe.load_atlas(atlas) if atlas else None,
        encoders=[pe.load_encoder(name) for name in encoders],
        neighbours=neighbours,
        tolerance=tolerance,
    )
    facts = {"scope": found.scope, "complete": found.complete, "counts": found.counts} | vars(found.measure)
    with output.claim(out) as folder:
        write_text(
            folder / "landscape.json",
            json.dumps(
                {
                    "version": FORMAT_VERSION,
                    **facts,
                    "dataset": found.dataset,
                    "space": found.space.to_dict(),
                },
                indent=1,
            )
            + "\n",
        )
        for file, name in tables.items():
            write_csv(folder / file, getattr(found, name))
        pe.plot.save(pe.plot.landscape(found), folder / _FIGURE)
    if as_json:
        shown = (name for name in TABLES if name != "pipelines")
        records = {
            name: getattr(found, name).to_json(orient="records", double_precision=15) for name in shown
        }
        click.echo(json.dumps(facts | {name: json.loads(text) for name, text in records.items()}, indent=1))
    else:
        _print(found)
    click.echo(f"Wrote {folder / _FIGURE} and {len(tables)} tables beside it.", err=True)


def _print(found: "Landscape") -> None:
    from pipeemb.analysis.landscape.views import verdict

    sign, score = found.measure.sign, found.measure.metric
    optima = found.optima[found.optima["neighbourhood"] == "tree"].head(_PRINTED_ROWS)
    optima = optima.assign(loss=optima["loss"] * sign)[["loss", "state", "plateau", "basin", "pipeline"]]
    rules = found.rules.assign(median_loss=found.rules["median_loss"] * sign)
    sections = {
        "Statistics": found.statistics,
        "Agreement with tree neighbourhoods (1 is the same)": found.agreement,
        "What matters": found.importance.head(_PRINTED_ROWS),
        "The best regions": rules.rename(columns={"median_loss": "median"}),
        f"The best local optima{'' if found.complete else ' of the sample'}": optima.rename(
            columns={"loss": score}
        ),
        "Predicting a pipeline's loss from the k nearest others": found.prediction.astype({"k": float}),
    }
    click.echo(f"{found.scope} The measure is {found.measure}.")
    for heading, table in sections.items():
        click.echo(f"\n{heading}")
        if table.empty:
            click.echo("Nothing stands out from chance.")
        else:
            print_table(table)
    click.echo(verdict(found.prediction))


@command.command()
@data_options()
@space_option()
@predictor_option
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N pipelines, drawn at random.")
@seed_option
@fit_options
@out_option("pipeemb-out/census", "The folder for trials.sqlite.")
def evaluate(
    data: DataSource, space: str, predictor: str | None, plugins: tuple[str, ...], out: Path, **options: Any
) -> None:
    """Cross-validate every pipeline of a space, on every fold. The same command resumes."""
    import pipeemb as pe
    from pipeemb.evaluate import load_plugins

    load_plugins(plugins)
    trials = pe.evaluate_all(pe.load_space(space, predictor), data.read(), out, **options)
    failures = trials.frame[trials.frame["status"] != "ok"]
    if trials.incumbents.empty:
        raise PipeembError(f"No pipeline ran on every fold. The first cause: {failures['error'].iloc[0]}")
    best = trials.incumbents.iloc[-1]
    click.echo(
        f"Pipelines: {len(trials.pipelines):,} evaluated ({len(failures):,} failed)\n"
        f"Best: {trials.pipeline(best['pipeline_id'])}, with a loss of {as_figure(best['loss'])}\n"
        f"Saved trials.sqlite in {out}. Next: pipeemb landscape {out}"
    )
