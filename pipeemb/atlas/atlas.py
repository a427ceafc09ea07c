"""The atlas: a space, the projection that places its pipelines, and the references that show it."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeemb.atlas.cloud.projection import Cloud
from pipeemb.atlas.field.projection import Field
from pipeemb.atlas.geography import Fitted, Island, Projection, Region, Traits
from pipeemb.atlas.layout import UmapSettings
from pipeemb.atlas.names import Part, find_parts
from pipeemb.atlas.panels.frames import further_view
from pipeemb.atlas.panels.projection import Panels
from pipeemb.atlas.quality import Explained, Quality
from pipeemb.atlas.structure.circles import Circles
from pipeemb.embed import Encoder
from pipeemb.embed.storage import read_state, write_state
from pipeemb.errors import NotApplicable, PipeembError, require, unknown
from pipeemb.files import PathLike, as_path
from pipeemb.pipeline import Pipeline
from pipeemb.shipped import MODELS
from pipeemb.space import Space
from pipeemb.space.trees import TreeSpace

if TYPE_CHECKING:
    from pipeemb.surrogate import Profiles

FORMAT_VERSION = 3  # adds the cloud, and profiles that know the data's size
SUFFIX = ".atlas.safetensors"
LAYOUTS = ("structure", "behaviour", "umap")
REFERENCES = 5000
_PROJECTIONS: dict[str, type[Projection]] = {each.kind: each for each in (Circles, Cloud, Field, Panels)}
PROBES = 300  # pipelines that stand for a space, when asking whether another holds it
_BATCH = 2000
_MOST_TEXT_BYTES = 2**28


class References(Sequence[Pipeline]):
    """Pipelines that are read from their text when first asked for, as most figures need few of them."""

    def __init__(self, space: Space, texts: list[str], read: Iterable[Pipeline] = ()) -> None:
        self._space, self.texts = space, texts
        self._read = {pipeline.text: pipeline for pipeline in read}

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        text = self.texts[index]
        if text not in self._read:
            self._read[text] = self._space.parse(text)
        return self._read[text]


@dataclass(frozen=True, eq=False, repr=False)
class Atlas:
    """The fixed map of one space. Get one from `Atlas.fit` or `load_atlas`."""

    space: Space
    projection: Projection
    quality: Quality | Explained
    references: References
    positions: np.ndarray  # of the references, (n, 2)
    island: np.ndarray  # of each reference, as an index into `islands`
    made_with: dict[str, Any] = field(default_factory=dict)  # the seed and UMAP's settings
    named: list[Part] | None = None  # where fitting has found the parts already
    everything: np.ndarray | None = None  # positions in the order of iter(space); see `with_everything`

    @staticmethod
    def fit(
        space: Space,
        encoder: Encoder,
        seed: int = 0,
        *,
        settings: UmapSettings | None = None,
        references: int = REFERENCES,
    ) -> "Atlas":
        """Fit the structure map of `space`, which is the encoder's own or a part of it."""
        from pipeemb.atlas.structure.fitting import Fitter

        require(space, Space, "The space", "Load one with pe.load_space.")
        require(encoder, Encoder, "The encoder", "Get one from pe.load_encoder or pe.train.")
        return assemble(space, Fitter(space, encoder, seed, references).fit(settings or UmapSettings()))

    @property
    def layout(self) -> str:
        """What near means: performing alike for `behaviour`, and else few edits apart."""
        return self.projection.layout

    @property
    def kind(self) -> str:
        """How it is drawn: as `circles`, as one `landscape` or `cloud`, or as `panels` with axes."""
        return self.projection.kind

    @property
    def traits(self) -> Traits:
        return self.projection.traits

    @property
    def regions(self) -> list[Region]:
        return self.projection.regions

    @property
    def islands(self) -> list[Island]:
        return self.projection.islands

    @cached_property
    def parts(self) -> list[Part]:
        """Named ground, largest first. A name is true of at least 80% of the pipelines in its outline."""
        if self.named is not None:
            return self.named
        if self.traits.has_axes:  # which say what lies where
            return []
        return find_parts(list(self.references), self.positions, self.island, self.space.predictors)

    @cached_property
    def predictors(self) -> list[str | None]:
        """The predictor of each reference."""
        regions = [island.region for island in self.islands]
        if not self.space.predictors:
            return [None] * len(self.island)
        return [regions[at] or self.references[row].predictor for row, at in enumerate(self.island)]

    @cached_property
    def views(self) -> list["Atlas"]:
        """This map, and where a third parameter matters, a further one that has it as an axis."""
        further = isinstance(self.projection, Panels) and further_view(self.projection, self.references)
        if not further:
            return [self]
        return [
            self,
            assemble(self.space, Fitted(further, self.quality, list(self.references), self.made_with)),
        ]

    @property
    def small_print(self) -> str:
        """How to read the map, and how far to trust it."""
        quality, source = self.quality, ""
        if isinstance(quality, Explained) and getattr(self.projection, "further", None):
            quality = replace(quality, controls={})  # what a third axis adds is for the further view to say
        if isinstance(self.space, TreeSpace):
            source = f" The map was made from the trees of {self.space.name}."
        return f"{self.projection.reading}{source} {quality.in_full()}"

    @property
    def encoder(self) -> Encoder:
        encoder: Encoder | None = getattr(self.projection, "encoder", None)
        if encoder is None:
            raise PipeembError(
                "This needs an encoder, which only a structure map has. Use the layout `structure`."
            )
        return encoder

    @property
    def profiles(self) -> "Profiles | None":
        """What the knowledge taught, where the map was laid out by that."""
        return getattr(self.projection, "profiles", None)

    @property
    def guest(self) -> Space | None:
        """A user's own space whose pipelines it also places, if it was matched to one."""
        return None

    @property
    def usual(self) -> list[dict[str, Any]]:
        """The ways in which the parameters that a guest does not tune are taken to be set."""
        return [{}]

    def part_for(self, space: Space) -> Space:
        """The part of its own space that a run's or a culling's stands for."""
        return space

    def place(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """Positions (n, 2). A pipeline's position depends on nothing else that is placed."""
        return self.locate(pipelines)[0]

    def locate(self, pipelines: Iterable[Pipeline]) -> tuple[np.ndarray, np.ndarray]:
        """Positions (n, 2) and islands (n,). The pipelines are read in batches, so they may be a stream."""
        return _locate(self.projection, self._own(pipelines))

    def island_of(self, pipelines: Iterable[Pipeline]) -> list[int]:
        return self.projection.island_of(list(self._own(pipelines)))

    def embed(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """A vector for each pipeline. The map follows the distances between these."""
        return self.projection.embed(list(self._own(pipelines)))

    def _own(self, pipelines: Iterable[Pipeline]) -> Iterator[Pipeline]:
        remedy = "Make each with atlas.space.parse(text) or atlas.space.from_config(values)."
        if isinstance(pipelines, str | Mapping) or not isinstance(pipelines, Iterable):
            require(pipelines, list, "The pipelines to place", remedy)
        for pipeline in pipelines:
            require(pipeline, Pipeline, "What an atlas places", remedy)
            yield self.space.adopt(pipeline)

    def covering(self, space: Space) -> "Atlas":
        """This map, with no point moved, for a later run's space. Only panels reach beyond their own."""
        require(space, Space, "The space")
        if isinstance(self.projection, Panels):
            from pipeemb.atlas.panels.fitting import widened

            if wider := widened(self.projection, space, self.made_with["seed"]):
                return assemble(wider[0].space, Fitted(wider[0], self.quality, wider[1], self.made_with))
        else:
            for pipeline in space.sample(PROBES, stratified=True):
                self.space.adopt(pipeline)
        return self

    def with_everything(self, limit: int = 100_000) -> "Atlas":
        """A copy that stores every pipeline's position, if the space has no more than `limit`."""
        try:
            if self.space.size > limit:
                return self
        except NotApplicable:  # too tangled to count, which must not cost it its map
            return self
        return replace(self, everything=self.place(self.space).astype(np.float32))

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, with the space and all that placing needs in it."""
        arrays, meta = self.projection.to_state()
        arrays |= {
            "references": np.frombuffer(zlib.compress(json.dumps(self.references.texts).encode()), np.uint8),
            "positions": self.positions.astype(np.float32),
            "island": self.island.astype(np.int16),
        }
        if self.everything is not None:
            arrays["everything"] = self.everything
        meta |= {
            "kind": self.kind,
            "space": self.space.to_dict(),
            "quality": asdict(self.quality),
            "made_with": self.made_with,
            "parts": None if self.named is None else [part.to_dict() for part in self.named],
        }
        write_state(path, "atlas", FORMAT_VERSION, arrays, meta)

    def __repr__(self) -> str:
        return f"<Atlas of {self.space.name}, by {self.layout}: {self.quality}>"


def assemble(space: Space, fitted: Fitted) -> Atlas:
    projection, quality, references, made_with = fitted
    shown = References(space, [pipeline.text for pipeline in references], references)
    return Atlas(space, projection, quality, shown, *_locate(projection, iter(references)), made_with)


def _locate(projection: Projection, stream: Iterator[Pipeline]) -> tuple[np.ndarray, np.ndarray]:
    positions, islands = [np.empty((0, 2))], [np.empty(0, dtype=int)]
    while batch := list(islice(stream, _BATCH)):
        islands.append(np.array(projection.island_of(batch)))
        positions.append(projection.place(batch, islands[-1]))
    # Single precision hides the last bits, in which a matrix product depends on the size of its batch.
    return np.concatenate(positions).astype(np.float32).astype(float), np.concatenate(islands)


def shipped_atlases(layout: str = "structure") -> dict[str, Path]:
    """By the name of their space."""
    if layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    ending = SUFFIX if layout == "structure" else f"-{layout}{SUFFIX}"
    found = {path.name.removesuffix(ending): path for path in sorted(MODELS.glob(f"*{ending}"))}
    return {name: path for name, path in found.items() if not name.endswith(LAYOUTS)}


def load_atlas(name_or_path: PathLike, layout: str | None = None) -> Atlas:
    """Open a file, or a shipped atlas by its space's name: by default its structure map, if one ships."""
    shipped = shipped_atlases(layout) if layout else shipped_atlases("behaviour") | shipped_atlases()
    remedy = f"Give a file from `pipeemb map`, or {' or '.join(shipped)}."
    if not shipped:
        remedy = f"No {layout} map ships. Fit one with `pipeemb map --layout {layout}`, and give its file."
    path = shipped.get(str(name_or_path), as_path(name_or_path, "The atlas to load", remedy))
    if not path.is_file():
        raise PipeembError(f"{path}: no such atlas. {remedy}")
    arrays, meta = read_state(path, "atlas", FORMAT_VERSION)
    try:
        atlas = _from_state(arrays, meta if "kind" in meta else _from_version_1(meta))
    except PipeembError as error:
        raise PipeembError(f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise PipeembError(f"{path}: the atlas is damaged. Fit it again with `pipeemb map`.") from error
    if layout not in (None, atlas.layout):
        raise PipeembError(f"{path}: this is a {atlas.layout} map, not a {layout} map. Leave the layout out.")
    return atlas


def _from_version_1(meta: dict[str, Any]) -> dict[str, Any]:
    quality = meta["quality"] | {"balanced": meta["balanced_quality"]}
    made_with = {"seed": meta["seed"], **meta["umap"]}
    return meta | {"kind": Circles.kind, "quality": quality, "made_with": made_with, "parts": None}


def _from_state(arrays: dict[str, np.ndarray], meta: dict[str, Any]) -> Atlas:
    projection = _PROJECTIONS[meta["kind"]].from_state(arrays, meta)
    encoder = getattr(projection, "encoder", None)
    is_shared = encoder and encoder.space.to_dict() == meta["space"]  # which spares compiling it twice
    space = encoder.space if encoder and is_shared else Space.from_dict(meta["space"])
    texts = json.loads(zlib.decompressobj().decompress(arrays["references"].tobytes(), _MOST_TEXT_BYTES))
    return Atlas(
        space=space,
        projection=projection,
        quality=(Explained if projection.layout == "behaviour" else Quality).from_dict(meta["quality"]),
        references=References(space, texts),
        positions=arrays["positions"].astype(float),
        island=arrays["island"].astype(int),
        made_with=meta["made_with"],
        named=meta["parts"] and [Part.from_dict(part) for part in meta["parts"]],
        everything=arrays.get("everything"),
    )
