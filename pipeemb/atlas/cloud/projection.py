"""The fitted function from a pipeline, through its vector, to a place among those that UMAP laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from pipeemb.atlas.geography import Island, Region, Traits, rectangle
from pipeemb.embed import Encoder
from pipeemb.embed.storage import Arrays, prefixed, under
from pipeemb.pipeline import Pipeline

_GRID = 64  # vectors are rounded to whole numbers of this fraction, so that their distances are exact
_NEAREST = 6
_SHARPNESS = 3
_TOGETHER = 0.15  # on the map: neighbours further apart than this are of different clusters
_MARGIN, _FLATTEST = 0.15, 0.72  # a flatter map would squeeze the charts beside it


def rounded(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors * _GRID).clip(-(2**15), 2**15 - 1).astype(np.int16)


@dataclass(frozen=True, eq=False)
class Cloud:
    kind: ClassVar[str] = "cloud"
    layout: ClassVar[str] = "umap"
    traits: ClassVar[Traits] = Traits(is_open=True)
    reading: ClassVar[str] = (
        "Pipelines that are few edits apart lie close together; the axes, and the gaps between clusters, "
        "have no unit."
    )

    encoder: Encoder
    anchors: np.ndarray  # the `rounded` vectors that UMAP laid out, (n, width)
    places: np.ndarray  # (n, 2)

    @cached_property
    def islands(self) -> list[Island]:
        (left, bottom), (right, top) = self.places.min(axis=0) - _MARGIN, self.places.max(axis=0) + _MARGIN
        spare = max(0, _FLATTEST * (right - left) - (top - bottom)) / 2
        return [Island(outline=rectangle(left, right, bottom - spare, top + spare))]

    @property
    def regions(self) -> list[Region]:
        return [Region("", self.islands[0].outline)]

    def embed(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        return self.encoder.embed(pipelines)

    def island_of(self, pipelines: Sequence[Pipeline]) -> list[int]:
        return [0] * len(pipelines)

    def place(self, pipelines: Sequence[Pipeline], island: np.ndarray) -> np.ndarray:
        """An anchor keeps its place. Any other lies among its nearest, in the cluster of most of them."""
        vectors, anchors = rounded(self.embed(pipelines)).astype(float), self.anchors.astype(float)
        squared = vectors @ (-2 * anchors.T)
        squared += (anchors**2).sum(axis=1)
        count = min(_NEAREST, len(anchors))
        nearest = np.argpartition(squared, count - 1, axis=1)[:, :count]
        gaps = np.take_along_axis(squared, nearest, axis=1) + (vectors**2).sum(axis=1, keepdims=True)
        weights, places = (gaps + 1e-3) ** -_SHARPNESS, self.places[nearest].astype(float)
        together = np.exp(-((places[:, :, None] - places[:, None]) ** 2).sum(axis=3) / _TOGETHER**2)
        central = (together * weights[:, None]).sum(axis=2).argmax(axis=1)
        weights = weights * together[np.arange(len(central)), central]
        return np.asarray((weights[..., None] * places).sum(axis=1) / weights.sum(axis=1, keepdims=True))

    def to_state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, meta = self.encoder.to_state()
        return prefixed("encoder", arrays) | {"anchors": self.anchors, "places": self.places}, {
            "encoder": meta
        }

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> Self:
        return cls(
            Encoder.from_state(under("encoder", arrays), meta["encoder"]), arrays["anchors"], arrays["places"]
        )
