"""`pipeemb train`: one encoder, or a sweep of them."""

from itertools import product
from pathlib import Path
from typing import Any

import click

from pipeemb.cli.common import (
    json_option,
    out_option,
    predictor_option,
    print_table,
    seed_option,
    space_option,
)


@click.command(short_help="Train an encoder for a space, or a sweep of them.")
@space_option()
@predictor_option
@click.option(
    "--objective",
    type=click.Choice(["metric", "reconstruct"]),
    help="Ours, or the paper's.  [default: metric; reconstruct with --sweep]",
)
@click.option(
    "--aggregate",
    type=click.Choice(["sum", "mean", "concat"]),
    multiple=True,
    help="How token vectors are joined; the metric objective trains for it. Repeatable.  [default: sum]",
)
@click.option("--tags/--no-tags", default=None, help="The tree form.  [default: no tags; both with --sweep]")
@click.option(
    "--cost", type=click.Choice(["unit", "graded"]), help="[default: graded if the space has ranges]"
)
@click.option("--dimensions", type=int, multiple=True, help="Width of the vectors. Repeatable.")
@click.option("--learning-rate", type=float, multiple=True, help="Repeatable.")
@click.option(
    "--columns", type=int, multiple=True, help="Resolve feature shares to this many columns. Repeatable."
)
@click.option("--steps", type=int, help="Batches, for the metric objective.  [default: up to 1,000]")
@click.option("--epochs", type=int, help="Most epochs, for reconstruction.  [default: 50]")
@click.option("--size", type=int, help="Training pipelines.  [default: 5,000 for reconstruction]")
@click.option(
    "--repeats", type=click.IntRange(1, 1000), help="Seeds per setting.  [default: 1; 5 with --sweep]"
)
@click.option("--sweep", is_flag=True, help="Run the paper's grid, narrowed by any of the options above.")
@click.option("--device", help="cpu or cuda.  [default: a GPU where there is one]")
@seed_option
@out_option(None, "A .safetensors file for one encoder, or a folder.  [default: pipeemb-out/encoders]")
@json_option
def command(
    space: str,
    predictor: str | None,
    objective: str | None,
    aggregate: tuple[str, ...],
    tags: bool | None,
    dimensions: tuple[int, ...],
    learning_rate: tuple[float, ...],
    columns: tuple[int, ...],
    repeats: int | None,
    sweep: bool,
    device: str | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train an encoder, or one for each combination of repeated options.

    Each is saved as it ends, and the same command again trains only those that are missing.
    A folder also gets the losses and learning curves of all the encoders in it.
    """
    from pipeemb import plot
    from pipeemb.embed import Settings, sweep as sweeps
    from pipeemb.errors import PipeembError
    from pipeemb.files import write_csv
    from pipeemb.importers import load_space
    from pipeemb.output import locked
    from pipeemb.progress import note

    whole = load_space(space, predictor=predictor)
    grid = product(
        range(seed, seed + (repeats or (sweeps.PAPER_REPEATS if sweep else 1))),
        [whole.with_columns(count) for count in columns] or [whole],
        dimensions or (sweeps.PAPER_DIMENSIONS if sweep else [None]),
        learning_rate or (sweeps.PAPER_LEARNING_RATES if sweep else [None]),
        [False, True] if sweep and tags is None else [bool(tags)],
        aggregate or ["sum"],
    )
    objective = objective or ("reconstruct" if sweep else "metric")
    out = out or Path("pipeemb-out/encoders")
    is_file = out.suffix == ".safetensors"
    runs = {}
    for run_seed, run_space, width, rate, form, joined in grid:
        chosen = Settings(
            objective, form, dimensions=width, learning_rate=rate, seed=run_seed, aggregate=joined, **settings
        )
        chosen = chosen.for_space(run_space)
        name = sweeps.file_name(run_space, chosen)
        runs[name] = run_space, chosen, out if is_file else out / name
    if is_file and len(runs) > 1:
        raise PipeembError(f"These options make {len(runs)} encoders. Give --out a folder.")
    if out.is_file() and not is_file:
        raise PipeembError(f"{out} is a file. Give --out a folder, or a name that ends in .safetensors.")

    encoders = sweeps.train_all(list(runs.values()), device)
    table = sweeps.losses(encoders)
    print_table(table if as_json else table.dropna(axis=1, how="all"), as_json)
    if not is_file:
        with locked(out, wait=True):
            in_folder = sweeps.load_encoders([str(out)])
            write_csv(out / "losses.csv", sweeps.losses(in_folder))
            write_csv(out / "learning-curves.csv", sweeps.curves(in_folder))
            plot.save(plot.learning_curves(in_folder), out / "learning-curves.png")
    note(f"Saved in {next(iter(runs.values()))[2] if len(runs) == 1 else out}")
