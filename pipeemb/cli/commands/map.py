"""`pipeemb map`: fit an atlas and save it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    import pandas as pd

    from pipeemb.atlas import Atlas, UmapSettings
    from pipeemb.embed import Encoder
    from pipeemb.knowledge import Knowledge
    from pipeemb.space import Space


@click.command()
@space_option(None)
@predictor_option
@click.option(
    "--knowledge",
    multiple=True,
    help="Losses of whole pipelines, shipped or a file, to lay the map out by. Repeatable.",
)
@click.option(
    "--hold-out",
    multiple=True,
    metavar="DATASET,...",
    help="Datasets that only judge the map. [default: a random third]",
)
@click.option(
    "--encoder", help="A shipped encoder or a file. [default: the space's shipped one, else a new one]"
)
@click.option(
    "--layout",
    type=click.Choice(["structure", "umap"]),
    help="A circle for each predictor, or one UMAP of all. [default: umap for trees of any shape]",
)
@click.option("--neighbours", type=int, default=15, help="UMAP's number of neighbours.")
@click.option("--min-distance", type=float, default=0.5, help="UMAP's minimum distance.")
@click.option("--metric", default="euclidean", help="UMAP's metric: euclidean, cosine or manhattan.")
@click.option("--tune", is_flag=True, help="Choose those three greedily, starting from the given values.")
@click.option("--references", type=int, default=5000, help="How many pipelines the map is fitted on.")
@seed_option
@json_option
@out_option(None, "The atlas file. [default: pipeemb-out/SPACE[-LAYOUT].atlas.safetensors]")
def command(
    space: str | None,
    predictor: str | None,
    knowledge: tuple[str, ...],
    hold_out: tuple[str, ...],
    encoder: str | None,
    layout: str | None,
    tune: bool,
    references: int,
    seed: int,
    as_json: bool,
    out: Path | None,
    **umap: Any,
) -> None:
    """Fit the map of a space, and save it as an atlas.

    With --knowledge it is the behaviour map, on which near means performing alike. Without, it is the
    structure map, on which near means few edits apart. The space is the knowledge's or the encoder's
    unless --space is given, and classic if none is.
    """
    import numpy as np

    import pipeemb as pe
    from pipeemb.atlas import UmapSettings
    from pipeemb.atlas.atlas import SUFFIX
    from pipeemb.output import DEFAULT_ROOT, ELSEWHERE, locked
    from pipeemb.progress import note
    from pipeemb.space.trees import TreeSpace

    if knowledge and (encoder or tune or layout):
        raise PipeembError("--encoder, --layout and --tune are for the structure map. Leave --knowledge out.")
    if hold_out and not knowledge:
        raise PipeembError("--hold-out names datasets of the knowledge. Give --knowledge too.")
    settings = UmapSettings(**umap)
    given = pe.load_space(space, predictor=predictor) if space else None
    known = _knowledge(knowledge, given) if knowledge else None
    model = pe.load_encoder(encoder) if encoder else None
    mapped = (
        given or (known and known.space) or (model and model.space) or pe.load_space("classic", predictor)
    )
    any_shape = mapped.is_recursive or isinstance(mapped, TreeSpace)
    layout = "behaviour" if known else layout or ("umap" if any_shape and not tune else "structure")
    if tune and layout == "umap":
        raise PipeembError("--tune is for the map of circles. Leave it or --layout out.")
    ending = SUFFIX if layout == "structure" else f"-{layout}{SUFFIX}"
    out = out or DEFAULT_ROOT / f"{Path(mapped.name).name}{ending}"
    taken = PipeembError(
        f"{out} holds another map, which figures may depend on. Remove it, or choose {ELSEWHERE}."
    )
    with locked(out):
        earlier = pe.load_atlas(out.absolute()) if out.exists() else None
        wanted = mapped.key, seed, layout
        if earlier and (earlier.space.key, earlier.made_with["seed"], earlier.layout) != wanted:
            raise taken
        if known:
            names = [name.strip() for listed in hold_out for name in listed.split(",")]
            atlas, table = _behaviour(mapped, known, seed, settings, references, names or None)
        else:
            atlas, table = _structure(mapped, model, layout, seed, settings, references, tune)
        if earlier and not np.array_equal(earlier.positions, atlas.positions):
            raise taken
        atlas.with_everything().save(out)
    print_table(table, as_json)
    note(f"Wrote {out}: {atlas.quality}. Draw it with `pipeemb plot space --atlas {out}`.")


def _knowledge(sources: tuple[str, ...], space: "Space | None") -> "Knowledge":
    from pipeemb.knowledge.choosing import knowledge_for

    known = knowledge_for(space, given=sources)
    if known.space is None:
        raise PipeembError(
            f"{known.name} holds losses by predictor alone, and a map needs those of whole pipelines. "
            "Measure some with `pipeemb evaluate`."
        )
    return known


def _behaviour(
    space: "Space",
    known: "Knowledge",
    seed: int,
    settings: "UmapSettings",
    references: int,
    held_out: list[str] | None,
) -> "tuple[Atlas, pd.DataFrame]":
    import pandas as pd

    from pipeemb.atlas import choose_atlas
    from pipeemb.atlas.field.fitting import fit_field
    from pipeemb.atlas.quality import Explained

    atlas = fit_field(
        choose_atlas(space, "structure"),
        space,
        known,
        seed,
        settings=settings,
        references=references,
        held_out=held_out,
    )
    assert isinstance(atlas.quality, Explained)
    shares = {"this map": atlas.quality.share, **atlas.quality.controls}
    return atlas, pd.DataFrame(shares.items(), columns=["position", "explained_share"])


def _structure(
    space: "Space",
    encoder: "Encoder | None",
    layout: str,
    seed: int,
    settings: "UmapSettings",
    references: int,
    tune: bool,
) -> "tuple[Atlas, pd.DataFrame]":
    import pandas as pd

    import pipeemb as pe
    from pipeemb.atlas.atlas import assemble, shipped_atlases
    from pipeemb.atlas.cloud.fitting import fit_cloud

    if encoder is None:
        shipped = space.name in shipped_atlases() and pe.load_space(space.name).key == space.key
        encoder = pe.load_encoder(space.name) if shipped else pe.train(space, seed=seed)
    table = None
    if layout == "umap":
        atlas = fit_cloud(space, encoder, seed, settings, references)
    else:
        from pipeemb.atlas.structure.fitting import Fitter

        fitter = Fitter(space, encoder, seed, references)
        fitted, table = fitter.tune(settings) if tune else (fitter.fit(settings), None)
        atlas = assemble(space, fitted)
    if table is None:
        table = pd.DataFrame([vars(settings) | vars(atlas.quality)]).drop(columns="balanced")
    return atlas, table
