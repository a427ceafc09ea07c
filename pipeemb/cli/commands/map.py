"""`pipeemb map`: fit an atlas and save it."""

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
from pipeemb.errors import PipeembError


@click.command()
@space_option(None)
@predictor_option
@click.option(
    "--encoder", help="A shipped encoder or a file. [default: the space's shipped one, else a new one]"
)
@click.option("--neighbours", type=int, default=15, help="UMAP's number of neighbours.")
@click.option("--min-distance", type=float, default=0.5, help="UMAP's minimum distance.")
@click.option("--metric", default="euclidean", help="UMAP's metric: euclidean, cosine or manhattan.")
@click.option("--tune", is_flag=True, help="Choose those three greedily, starting from the given values.")
@click.option("--references", type=int, default=5000, help="How many pipelines the map is fitted on.")
@seed_option
@json_option
@out_option(None, "The atlas file. [default: pipeemb-out/SPACE.atlas.safetensors]")
def command(
    space: str | None,
    predictor: str | None,
    encoder: str | None,
    tune: bool,
    references: int,
    seed: int,
    as_json: bool,
    out: Path | None,
    **umap: Any,
) -> None:
    """Fit the map of a space, and save it as an atlas.

    The space is the encoder's unless --space is given, and classic if neither is.
    """
    import numpy as np
    import pandas as pd

    import pipeemb as pe
    from pipeemb.atlas import UmapSettings
    from pipeemb.atlas.atlas import SUFFIX, assemble
    from pipeemb.atlas.structure.fitting import Fitter
    from pipeemb.progress import note
    from pipeemb.space import shipped_spaces

    settings = UmapSettings(**umap)
    model = pe.load_encoder(encoder) if encoder else None
    mapped = model.space if model and not space else pe.load_space(space or "classic", predictor=predictor)
    out = out or Path("pipeemb-out", f"{Path(mapped.name).name}{SUFFIX}")
    earlier = pe.load_atlas(out.absolute()) if out.exists() else None
    taken = PipeembError(f"{out} holds another map, which figures may depend on. Remove it, or change --out.")
    if earlier and (earlier.space.key != mapped.key or earlier.made_with["seed"] != seed):
        raise taken
    if model is None:
        shipped = (space or "classic") in shipped_spaces() and not predictor
        model = pe.load_encoder(mapped.name) if shipped else pe.train(mapped, seed=seed)
    fitter = Fitter(mapped, model, seed, references)
    if tune:
        fitted, table = fitter.tune(settings)
    else:
        fitted = fitter.fit(settings)
        table = pd.DataFrame([vars(settings) | vars(fitted.quality)]).drop(columns="balanced")
    atlas = assemble(mapped, fitted)
    if earlier and not np.array_equal(earlier.positions, atlas.positions):
        raise taken
    atlas.with_everything().save(out)
    print_table(table, as_json)
    note(f"Wrote {out}: {atlas.quality}. Draw it with `pipeemb plot space --atlas {out}`.")
