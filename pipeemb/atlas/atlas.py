"""The atlas: an encoder, a projection to the plane, and the reference pipelines that show the space."""

import dataclasses
import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pipeemb.atlas.islands import Island, numbers_of
from pipeemb.atlas.layout import UmapSettings
from pipeemb.atlas.projection import Projection
from pipeemb.atlas.quality import Quality
from pipeemb.embed import Encoder
from pipeemb.embed.storage import read_state, write_state
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.pipeline import Pipeline
from pipeemb.shipped import MODELS
from pipeemb.space import Space

FORMAT_VERSION = 1
SUFFIX = ".atlas.safetensors"
REFERENCES = 5000
_BATCH = 2000
_MOST_TEXT_BYTES = 2**28


class References(Sequence[Pipeline]):
    """Pipelines that are read from their text when first asked for, as most figures need few of them."""

    def __init__(self, space: Space, texts: list[str]) -> None:
        self._space, self.texts = space, texts
        self._read: dict[str, Pipeline] = {}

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
    encoder: Encoder
    islands: list[Island]
    projection: Projection
    references: References
    positions: np.ndarray  # of the references, (n, 2)
    island: np.ndarray  # of each reference, as an index into `islands`
    quality: Quality  # on a uniform sample
    balanced_quality: Quality | None  # on a sample that takes the predictors in turn
    settings: UmapSettings
    seed: int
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
        """Fit a map of `space`, which is the encoder's own or a part of it."""
        from pipeemb.atlas.fitting import Fitter

        return Fitter(space, encoder, seed, references).fit(settings or UmapSettings())

    def place(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """Positions (n, 2). A pipeline's position depends on nothing else that is placed."""
        return self.locate(pipelines)[0]

    def locate(self, pipelines: Iterable[Pipeline]) -> tuple[np.ndarray, np.ndarray]:
        """Positions (n, 2) and islands (n,). The pipelines are read in batches, so they may be a stream."""
        stream, positions, islands = iter(pipelines), [np.empty((0, 2))], [np.empty(0, dtype=int)]
        while batch := list(islice(stream, _BATCH)):
            islands.append(np.array(self.island_of(batch)))
            positions.append(self.projection(self.encoder.embed(batch), islands[-1]))
        return np.concatenate(positions), np.concatenate(islands)

    def island_of(self, pipelines: Iterable[Pipeline]) -> list[int]:
        return numbers_of(self.islands, map(self.space.adopt, pipelines))

    def with_everything(self, limit: int = 100_000) -> "Atlas":
        """A copy that stores every pipeline's position, if the space has no more than `limit`."""
        try:
            if self.space.size > limit:
                return self
        except PipeembError:  # too tangled to count, which must not cost it its map
            return self
        return dataclasses.replace(self, everything=self.place(self.space).astype(np.float32))

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, with the space and the encoder in it."""
        encoder_arrays, encoder_meta = self.encoder.to_state()
        arrays = {
            **{f"encoder.{name}": array for name, array in encoder_arrays.items()},
            **{f"projection.{name}": array for name, array in vars(self.projection).items()},
            "references": np.frombuffer(zlib.compress(json.dumps(self.references.texts).encode()), np.uint8),
            "positions": self.positions.astype(np.float32),
            "island": self.island.astype(np.int16),
        }
        if self.everything is not None:
            arrays["everything"] = self.everything
        meta = {
            "space": self.space.to_dict(),
            "encoder": encoder_meta,
            "islands": [dataclasses.astuple(island) for island in self.islands],
            "quality": vars(self.quality),
            "balanced_quality": self.balanced_quality and vars(self.balanced_quality),
            "umap": vars(self.settings),
            "seed": self.seed,
        }
        write_state(path, "atlas", FORMAT_VERSION, arrays, meta)

    def __repr__(self) -> str:
        return f"<Atlas of {self.space.name}: {self.quality}>"


def shipped_atlases() -> dict[str, Path]:
    return {path.name.removesuffix(SUFFIX): path for path in sorted(MODELS.glob(f"*{SUFFIX}"))}


def load_atlas(name_or_path: PathLike) -> Atlas:
    """Open a shipped atlas by its space's name, or a file that `pipeemb map` wrote."""
    shipped = shipped_atlases()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise PipeembError(
            f"{path}: no such atlas. Give a file from `pipeemb map`, or {' or '.join(shipped)}."
        )
    arrays, meta = read_state(path, "atlas", FORMAT_VERSION)
    try:
        return _from_state(arrays, meta)
    except PipeembError as error:
        raise PipeembError(f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise PipeembError(f"{path}: the atlas is damaged. Fit it again with `pipeemb map`.") from error


def _from_state(arrays: dict[str, np.ndarray], meta: dict[str, Any]) -> Atlas:
    def under(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    encoder = Encoder.from_state(under("encoder."), meta["encoder"])
    space = encoder.space if encoder.space.to_dict() == meta["space"] else Space.from_dict(meta["space"])
    texts = json.loads(zlib.decompressobj().decompress(arrays["references"].tobytes(), _MOST_TEXT_BYTES))
    return Atlas(
        space=space,
        encoder=encoder,
        islands=[
            Island(region, None if others is None else tuple(others)) for region, others in meta["islands"]
        ],
        projection=Projection(**under("projection.")),
        references=References(space, texts),
        positions=arrays["positions"].astype(float),
        island=arrays["island"].astype(int),
        quality=Quality(**meta["quality"]),
        balanced_quality=meta["balanced_quality"] and Quality(**meta["balanced_quality"]),
        settings=UmapSettings(**meta["umap"]),
        seed=meta["seed"],
        everything=arrays.get("everything"),
    )
