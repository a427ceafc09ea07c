"""The fitted function from a pipeline to its branch's panel, and to its place on that panel's axes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from pipeemb.atlas.geography import Axis, Island, Region, Traits
from pipeemb.atlas.panels.scales import UNUSED, Scale, extended
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.table import Table

SIZE = np.array([4 / 3, 1.0])
_PITCH = SIZE + 0.4
_SPREAD = 0.9  # of its band, over which equal values lie
# How far beyond its ends an axis goes on, for ranges that are widened later. Neighbours leave less room.
_MARGIN_ALONE, _MARGIN = 0.6, 0.08


class Points:
    """Pipelines' values by parameter, and for each pipeline two fixed numbers that spread equal values."""

    def __init__(self, space: Space, pipelines: Sequence[Pipeline], columns: Table | None = None) -> None:
        self.columns = space.table(pipelines) if columns is None else columns
        digests = (hashlib.blake2b(pipeline.id.encode(), digest_size=4).digest() for pipeline in pipelines)
        self.jitter = (np.frombuffer(b"".join(digests), "<u2").reshape(-1, 2) / 2**16 - 0.5) * _SPREAD

    def values(self, name: str) -> list[Any]:
        column = self.columns.get(name)
        return (
            np.where(column.active, column.values, UNUSED).tolist() if column else [UNUSED] * len(self.jitter)
        )


@dataclass(frozen=True)
class Direction:
    """One axis: a parameter's own scale, or nothing. A stored atlas may also sum the effects of several."""

    scales: Sequence[Scale] = ()
    effects: Sequence[Sequence[float]] = ()  # for each scale, at its knots and levels
    noise: float = 0.0  # spreads the sums, where they take few values
    quantiles: Sequence[float] = ()  # of the sums, which lie at even steps along the axis

    def __call__(self, points: Points, side: int) -> np.ndarray:
        """Places from 0 to 1."""
        jitter = points.jitter[:, side]
        read = [scale.read(points.values(scale.name), jitter) for scale in self.scales]
        if not self.effects:
            return read[0][1] if read else 0.5 + jitter / _SPREAD
        pairs = zip(read, self.effects, strict=True)
        sums = np.sum([np.interp(index, range(len(at)), at, right=0) for (index, _), at in pairs], axis=0)
        steps = np.linspace(0, 1, len(self.quantiles))
        return extended(sums + self.noise * jitter, np.array(self.quantiles), steps).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Panels:
    kind: ClassVar[str] = "panels"
    layout: ClassVar[str] = "behaviour"
    traits: ClassVar[Traits] = Traits(has_axes=True, follows_runs=True)

    space: Space
    directions: dict[str, tuple[Direction, Direction]]  # by branch, in the order in which they are read
    columns: int
    regions: list[Region]
    further: Direction | None = None  # takes the place of y in a second view of a lone panel
    chosen: bool = False  # the user named the axes
    plain: bool = False  # the results were too few, or showed too little, to choose them
    pooled: bool = False  # they were chosen by the ranks of several tasks together

    @cached_property
    def islands(self) -> list[Island]:
        return [Island(region.name, outline=region.outline) for region in self.regions]

    @property
    def reading(self) -> str:
        mixed = any(direction.effects for both in self.directions.values() for direction in both)
        several = len(self.directions) > 1
        axes = f"The axes are the parameters {'that were asked for' if self.chosen else 'that mattered most'}"
        words = (
            f"Each panel holds one branch of the space. {axes}, where trials could tell" if several else axes
        )
        if self.pooled:
            words += (
                ", to all tasks at once. One whose best values differ between tasks can matter more on each"
            )
        if self.plain:
            words = "Each panel holds one branch of the space. " if several else ""
            words += "The axes are plain parameters, which need not be those that matter"
        if mixed:
            words += ". An axis that mixes parameters goes from their better values to their worse"
        return f"{words}. Equal values are spread a little."

    @cached_property
    def _scales(self) -> list[Scale]:
        return [Scale.of(each, [UNUSED, *each.values]) for each in self.space.dimensions.values()]

    def embed(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        """Every parameter counts alike: from one end of a range to the other is as far as another choice."""
        table, columns = Points(self.space, pipelines), []
        for scale in self._scales:
            index, _ = scale.read(table.values(scale.name))
            knots = len(scale.knots)
            if knots:
                columns.append(np.where(index < knots, index / (knots - 1), 0.5))
            columns += [(index == knots + level) / np.sqrt(2) for level in range(len(scale.levels) - 1)]
        return np.column_stack([np.zeros(len(pipelines)), *columns]).astype(np.float32)

    def island_of(self, pipelines: Sequence[Pipeline]) -> list[int]:
        number_of = {name: number for number, name in enumerate(self.directions)}
        return [number_of.get(pipeline.predictor or "", 0) for pipeline in pipelines]

    def place(self, pipelines: Sequence[Pipeline], island: np.ndarray) -> np.ndarray:
        positions = np.empty((len(pipelines), 2))
        for number, both in enumerate(self.directions.values()):
            if rows := np.flatnonzero(island == number).tolist():
                table = Points(self.space, [pipelines[row] for row in rows])
                for side, direction in enumerate(both):
                    positions[rows, side] = self.on_map(number, side, direction(table, side))
        return positions

    def on_map(self, number: int, side: int, along: np.ndarray) -> np.ndarray:
        """The map's x (side 0) or y of places along an axis of one panel."""
        margin = _MARGIN_ALONE if "" in self.directions else _MARGIN
        beyond = along - along.clip(0, 1)
        row, column = divmod(number, self.columns)
        squeezed = along.clip(0, 1) + beyond * margin / (margin + abs(beyond))
        return np.asarray((column, -row)[side] * _PITCH[side] + squeezed * SIZE[side])

    def to_state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        panels = [
            {
                "name": region.name,
                "outline": region.outline.tolist(),
                "axes": [axis and asdict(axis) for axis in region.axes],
                "directions": list(map(asdict, self.directions[region.name])),
            }
            for region in self.regions
        ]
        further = self.further and asdict(self.further)
        flags = {"chosen": self.chosen, "plain": self.plain, "pooled": self.pooled}
        return {}, {"panels": panels, "columns": self.columns, "further": further, **flags}

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> Self:
        def direction(stored: dict[str, Any]) -> Direction:
            return replace(Direction(**stored), scales=[Scale(**scale) for scale in stored["scales"]])

        def axis(label: str, ticks: list[Any], parameters: list[str]) -> Axis:
            return Axis(label, tuple(map(tuple, ticks)), tuple(parameters))

        directions, regions = {}, []
        for panel in meta["panels"]:
            x, y = map(direction, panel["directions"])
            directions[panel["name"]] = x, y
            axes = tuple(stored and axis(**stored) for stored in panel["axes"])
            regions.append(Region(panel["name"], np.array(panel["outline"], dtype=float), axes))
        further = direction(meta["further"]) if meta.get("further") else None
        space = Space.from_dict(meta["space"])
        flags = (meta.get(name, False) for name in ("chosen", "plain", "pooled"))
        return cls(space, directions, meta["columns"], regions, further, *flags)
