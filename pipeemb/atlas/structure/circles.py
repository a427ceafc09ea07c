"""The fitted function from a pipeline to its circle, and to its place within it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from pipeemb.atlas.geography import CIRCLE, Island, Region, Traits
from pipeemb.atlas.structure.islands import SHORE, numbers_of
from pipeemb.embed import Encoder
from pipeemb.embed.storage import Arrays, prefixed, under
from pipeemb.pipeline import Pipeline


@dataclass(frozen=True, eq=False)
class Discs:
    """A small network puts a vector in the unit disc, which is then moved and scaled onto its island."""

    means: np.ndarray  # (islands, width)
    spreads: np.ndarray  # (islands,)
    linear: np.ndarray  # (islands, width, 2)
    weights1: np.ndarray  # (width, hidden)
    bias1: np.ndarray  # (islands, hidden)
    weights2: np.ndarray  # (hidden, hidden)
    bias2: np.ndarray  # (islands, hidden)
    weights3: np.ndarray  # (hidden, 2)
    centres: np.ndarray  # (islands, 2)
    radii: np.ndarray  # (islands,)

    def __call__(self, vectors: np.ndarray, island: np.ndarray) -> np.ndarray:
        positions = np.empty((len(vectors), 2))
        for number in np.unique(island):
            rows = island == number
            inputs = (vectors[rows].astype(float) - self.means[number]) / self.spreads[number]
            positions[rows] = self.centres[number] + self.radii[number] * in_disc(
                self, inputs, number, np.tanh
            )
        return positions


def in_disc(network: Any, inputs: Any, island: Any, tanh: Any) -> Any:
    """The network, on numpy arrays or in training on torch tensors: (..., n, width) to (..., n, 2)."""
    hidden = inputs @ network.weights1 + network.bias1[island][..., None, :]
    hidden = hidden * (1 + tanh(hidden)) / 2
    hidden = hidden @ network.weights2 + network.bias2[island][..., None, :]
    hidden = hidden * (1 + tanh(hidden)) / 2
    free = hidden @ network.weights3 + inputs @ network.linear[island]
    return free / (1 + (free**2).sum(-1)[..., None] ** 2) ** 0.25


@dataclass(frozen=True, eq=False)
class Circles:
    kind: ClassVar[str] = "circles"
    layout: ClassVar[str] = "structure"
    traits: ClassVar[Traits] = Traits(names_regions=True)

    encoder: Encoder
    division: list[Island]
    discs: Discs

    @cached_property
    def islands(self) -> list[Island]:
        rounds = zip(self.division, self.discs.centres, self.discs.radii, strict=True)
        return [replace(island, outline=centre + radius * CIRCLE) for island, centre, radius in rounds]

    @cached_property
    def regions(self) -> list[Region]:
        regions = []
        for name in dict.fromkeys(island.region for island in self.division):
            own = [island.region == name for island in self.division]
            centres, radii = self.discs.centres[own], self.discs.radii[own, None] + SHORE
            outermost = (centres @ CIRCLE.T + radii).argmax(axis=0)
            regions.append(Region(name, centres[outermost] + radii[outermost] * CIRCLE))
        return regions

    @property
    def reading(self) -> str:
        if any(island.name for island in self.division):
            parts = "A region holds one predictor's pipelines, a circle those with one more choice. Similar"
        elif any(island.region for island in self.division):
            parts = "A circle holds one predictor's pipelines. Within it, similar"
        else:
            parts = "Similar"
        return f"{parts} pipelines lie close together; the axes have no unit."

    def embed(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        return self.encoder.embed(pipelines)

    def island_of(self, pipelines: Sequence[Pipeline]) -> list[int]:
        return numbers_of(self.division, pipelines)

    def place(self, pipelines: Sequence[Pipeline], island: np.ndarray) -> np.ndarray:
        return self.discs(self.embed(pipelines), island)

    def to_state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, meta = self.encoder.to_state()
        return prefixed("encoder", arrays) | prefixed("projection", vars(self.discs)), {
            "encoder": meta,
            "islands": [(island.region, island.others) for island in self.division],
        }

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> Self:
        return cls(
            Encoder.from_state(under("encoder", arrays), meta["encoder"]),
            [Island(region, None if others is None else tuple(others)) for region, others in meta["islands"]],
            Discs(**under("projection", arrays)),
        )
