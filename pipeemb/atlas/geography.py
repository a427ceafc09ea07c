"""What every kind of map offers to those who draw it, and to the atlas that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pipeemb.atlas.quality import Explained, Quality
from pipeemb.pipeline import Pipeline

_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Axis:
    """What one direction of a region follows."""

    label: str
    ticks: tuple[tuple[float, str], ...]  # a coordinate of the map, and the real value there
    parameters: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Region:
    """The ground of one predictor. Where a map is not divided by predictor, it has one, with no name."""

    name: str
    outline: np.ndarray  # a convex polygon, (corners, 2)
    axes: tuple[Axis | None, ...] = ()  # x and y, where directions have a meaning


@dataclass(frozen=True, order=True)
class Island:
    """A region, or one of the circles that divide it. Every pipeline lies on exactly one."""

    region: str = ""
    others: tuple[str, ...] | None = None  # the other steps' components, where these divide the region
    outline: np.ndarray = field(default_factory=lambda: CIRCLE, compare=False, repr=False)

    @property
    def name(self) -> str:
        return "" if self.others is None else "+ " + ", ".join(self.others) if self.others else "alone"

    @property
    def title(self) -> str:
        return " -> ".join([*(self.others or ()), self.region])


class Traits(NamedTuple):
    """What those who draw a map need to know of its kind."""

    has_axes: bool = False  # its directions are parameters, so a range has straight ends and can be widened
    follows_runs: bool = False  # it was shaped by the results of the runs that it shows
    names_regions: bool = False  # each predictor has ground of its own, which bears its name
    is_open: bool = False  # it is one ground with no margin, on which only its parts have names


class Projection(Protocol):
    """The function from one pipeline to its place, in numpy alone, and the ground that it places on."""

    kind: ClassVar[str]
    layout: ClassVar[str]
    traits: ClassVar[Traits]

    @property
    def islands(self) -> list[Island]: ...

    @property
    def regions(self) -> list[Region]: ...

    @property
    def reading(self) -> str:
        """How to read the map, in a sentence or two."""

    def embed(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        """Vectors whose distances the map follows."""

    def island_of(self, pipelines: Sequence[Pipeline]) -> list[int]: ...

    def place(self, pipelines: Sequence[Pipeline], island: np.ndarray) -> np.ndarray: ...

    def to_state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]: ...

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> Self: ...


class Fitted(NamedTuple):
    """What fitting any kind of map gives."""

    projection: Projection
    quality: Quality | Explained
    references: list[Pipeline]
    made_with: dict[str, Any]


def rectangle(left: float, right: float, bottom: float, top: float) -> np.ndarray:
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top]], dtype=float)
