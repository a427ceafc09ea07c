"""`pipeemb correlate`: how closely embedding distance follows tree-edit distance."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import json_option, out_option, print_table, seed_option, space_option
from pipeemb.output import Output

if TYPE_CHECKING:
    import pandas as pd

_CAVEAT = (
    "The metric objective is supervised by the very distance that it is checked against here. The paper's "
    "objective (reconstruct) is not, and its published 0.79 is on its own grammar, which is not public."
)


@click.command(short_help="Check encoders against tree-edit distance, beside untrained controls.")
@click.argument("sources", metavar="[ENCODER]...", nargs=-1)
@click.option("--encoder", "named", multiple=True, help="The same as an ENCODER argument.")
@space_option(None)
@click.option("--samples", type=int, default=5, help="Stratified samples of reserved pipelines.")
@click.option("--size", type=int, help="Pipelines in a sample.  [default: 5,000; fewer if trees are large]")
@click.option(
    "--aggregate",
    type=click.Choice(["sum", "mean", "concat"]),
    multiple=True,
    help="Repeatable.  [default: all, the encoder's own first]",
)
@click.option("--cost", type=click.Choice(["unit", "graded"]), help="[default: the encoder's own]")
@seed_option
@out_option(None, "Folder for the table and figures.  [default: pipeemb-out/correlate]")
@json_option
def command(
    sources: tuple[str, ...],
    named: tuple[str, ...],
    space: str | None,
    aggregate: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Correlate embedding distance with tree-edit distance, over all pairs of held-out pipelines.

    ENCODER is a shipped name, a file or a folder of files. The default is the shipped encoder of
    --space, or classic. Encoders that differ only in their seed share rows, with intervals over seeds.
    """
    from pipeemb import plot
    from pipeemb.embed import AGGREGATES
    from pipeemb.embed.sweep import correlations, load_encoders
    from pipeemb.files import write_csv
    from pipeemb.importers import load_space
    from pipeemb.progress import note

    sampled = load_space(space) if space else None
    encoders = load_encoders([*sources, *named] or [sampled.name if sampled else "classic"])
    options["aggregates"] = [name for name in AGGREGATES if name in aggregate] or None
    checked = sorted(repr((each.space.key, each.settings, each.history[-1:])) for each in encoders)
    settings = {"encoders": checked, "space": sampled and sampled.key, **options}
    output = Output("correlate", ["correlations.csv"], settings)
    output.check(out)

    table = correlations(encoders, sampled, **options)
    print_table(table if as_json else _for_people(table), as_json)
    with output.claim(out) as folder:
        write_csv(folder / "correlations.csv", table)
        for metric in table["metric"].unique():
            plot.save(plot.correlations(table, metric=metric), folder / f"spearman-{metric}.png")
        if len(encoders) == 1:
            plot.save(plot.fidelity(encoders[0], cost=options["cost"]), folder / "distances.png")
    note(f"{_CAVEAT}\nSaved in {folder}")


def _for_people(table: "pd.DataFrame") -> "pd.DataFrame":
    """Join each figure to its interval, and say once what all rows share."""
    from pipeemb.embed.correlation import MEASURES

    shown = table.drop(columns=[f"{measure}_ci" for measure in MEASURES])
    for measure in MEASURES:
        intervals = table[f"{measure}_ci"].map(" ±{:.3f}".format, na_action="ignore").fillna("").astype(str)
        shown[measure] = table[measure].map("{:.3f}".format) + intervals
    always = {"vectors", "aggregate", "metric", *MEASURES}
    shared = [name for name in shown if name not in always and shown[name].nunique() == 1]
    click.echo(", ".join(f"{name}: {shown[name][0]}" for name in shared) + "\n")
    return shown.drop(columns=shared)
