"""The pipelines on the page: each layout's untried samples, and then those that were tried."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.traces import place_trials
from pipeemb.atlas import LAYOUTS, Atlas, stored_atlas
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import Space
from pipeemb.space.dimension import Dimension
from pipeemb.space.table import Column, Table
from pipeemb.trials import Trials


class Points:
    def __init__(self, atlas: Atlas, trials: Trials) -> None:
        self.atlases = [atlas, *_other_layouts(atlas)]
        self.pipelines: list[Pipeline] = []
        self._tables: list[tuple[Table, int]] = []
        self.samples: list[range] = []  # for each atlas
        for each in self.atlases:
            self.samples.append(self._add_samples(each))
        self._space = atlas.guest or atlas.space  # of the tried pipelines
        self._trials = trials
        self.tried = {
            key: self._space.adopt(trials.pipeline(key)) for key in self._places(atlas)["pipeline_id"]
        }
        self.point_of = self._add_tried(trials)  # by pipeline id
        self.table = _stacked(self._tables)

    def positions(self, number: int, view: Atlas) -> np.ndarray:
        """Of every point on a view of that atlas, (n, 2). The samples of another atlas have none."""
        atlas, samples = self.atlases[number], self.samples[number]
        positions = np.full((len(self.pipelines), 2), np.nan)
        if not self.is_listed(atlas):
            positions[samples] = view.positions
        else:
            positions[samples] = (
                view.everything if view is atlas else view.place(self.pipelines[: len(samples)])
            )
        places = self._places(view)
        positions[places["pipeline_id"].map(self.point_of).to_numpy(int)] = places[["x", "y"]].to_numpy(float)
        return positions

    def visits(self, view: Atlas) -> pd.DataFrame:
        return place_trials(view, self._trials).visits

    def _places(self, view: Atlas) -> pd.DataFrame:
        traces = place_trials(view, self._trials)
        return pd.concat([traces.visits, traces.incumbents]).drop_duplicates("pipeline_id")

    def is_listed(self, atlas: Atlas) -> bool:
        """Whether its samples are all the pipelines of its space."""
        first = self.atlases[0]
        is_stored = first.everything is not None and atlas.everything is not None
        return is_stored and atlas.space.key == first.space.key

    def trees(self) -> dict[str, list[Any]]:
        """Each point's `steps`, as numbers into the distinct `nodes`, which are [name, value, children].

        A ConfigSpace's node has no value, as the table holds that under its name.
        """
        nodes: dict[tuple[Any, ...], int] = {}

        def nested(node: Node) -> tuple[Any, ...]:
            return node.name, None if node.qualified else node.value, tuple(map(nested, node.children))

        def number(step: Node) -> int:
            return nodes.setdefault(nested(step), len(nodes))

        number_of = cache(number) if self.is_listed(self.atlases[0]) else number
        return {"steps": [list(map(number_of, each.steps)) for each in self.pipelines], "nodes": list(nodes)}

    def _add_samples(self, atlas: Atlas) -> range:
        if self.is_listed(atlas) and self.samples:
            return self.samples[0]
        return self._add(atlas.space, list(atlas.space if self.is_listed(atlas) else atlas.references))

    def _add_tried(self, trials: Trials) -> dict[str, int]:
        space = self._space
        known = {self.pipelines[point].steps: point for point in self.samples[0]}
        points = {key: known.get(pipeline.steps, -1) for key, pipeline in self.tried.items()}
        new = [key for key, point in points.items() if point < 0]
        table = trials.table(new) if trials.space.key == space.key else None
        return points | dict(zip(new, self._add(space, [self.tried[key] for key in new], table), strict=True))

    def _add(self, space: Space, pipelines: Sequence[Pipeline], table: Table | None = None) -> range:
        self._tables.append((space.table(pipelines) if table is None else table, len(pipelines)))
        self.pipelines += pipelines
        return range(len(self.pipelines) - len(pipelines), len(self.pipelines))


def _other_layouts(atlas: Atlas) -> Iterable[Atlas]:
    """Those that are at hand. None is fitted for the sake of the page."""
    if atlas.guest:
        return []
    found = (stored_atlas(atlas.space, layout=layout) for layout in LAYOUTS if layout != atlas.layout)
    return [other for other in found if other is not None]


def _stacked(parts: Sequence[tuple[Table, int]]) -> Table:
    """Tables with their lengths, one below the other. A column is on the first dimension of its name."""
    table = {}
    for name in dict.fromkeys(name for part, _ in parts for name in part):
        dimension = next(part[name].dimension for part, _ in parts if name in part)
        columns = [_on(dimension, part.get(name), length) for part, length in parts]
        arrays = zip(*((each.active, each.values, each.numbers, each.words) for each in columns), strict=True)
        table[name] = Column(dimension, *map(np.concatenate, arrays))
    return table


def _on(dimension: Dimension, column: Column | None, length: int) -> Column:
    if column and column.dimension is dimension:
        return column
    rows = np.flatnonzero(column.active).tolist() if column else []
    return Column.of(dimension, length, {row: column.values[row] for row in rows} if column else {})
