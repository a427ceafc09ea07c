"""The pipelines on the page: each layout's untried samples, and then those that were tried.

A pipeline is written as pieces of its text. In a listed space, pipelines share a piece for each step.
"""

from functools import cache

import numpy as np
import pandas as pd

from pipeemb.analysis.traces import Traces
from pipeemb.atlas import LAYOUTS, Atlas, stored_atlas
from pipeemb.pipeline import Node, Pipeline
from pipeemb.trials import Trials


class Points:
    def __init__(self, atlas: Atlas, trials: Trials, traces: Traces) -> None:
        self.atlases = [atlas, *_other_layouts(atlas)]
        self.pieces: dict[str, int] = {}
        self.parts: list[tuple[int, ...]] = []
        self.predictors: list[str | None] = []
        self._listed = atlas.everything is not None
        self._step_piece = cache(self._step_piece_of)
        self.samples: list[range] = []  # for each atlas
        for each in self.atlases:
            self.samples.append(self._add_samples(each))
        self._places = pd.concat([traces.visits, traces.incumbents]).drop_duplicates("pipeline_id")
        own = trials.space.key == atlas.space.key
        pipelines = {key: trials.pipeline(key) for key in self._places["pipeline_id"]}
        self.tried = pipelines if own else {key: atlas.space.adopt(each) for key, each in pipelines.items()}
        self.point_of = self._add_tried()  # by pipeline id

    def positions(self, number: int) -> np.ndarray:
        """Of every point on that atlas, (n, 2). The samples of another atlas have none."""
        atlas, samples = self.atlases[number], self.samples[number]
        positions = np.full((len(self.parts), 2), np.nan)
        positions[samples.start : samples.stop] = (
            atlas.everything if self.is_listed(atlas) else atlas.positions
        )
        tried = atlas.place(self.tried.values()) if number else self._places[["x", "y"]].to_numpy(float)
        positions[list(self.point_of.values())] = tried
        return positions

    def is_listed(self, atlas: Atlas) -> bool:
        """Whether its samples are all the pipelines of its space."""
        return self._listed and atlas.everything is not None and atlas.space.key == self.atlases[0].space.key

    def _add_samples(self, atlas: Atlas) -> range:
        first = len(self.parts)
        if self.is_listed(atlas) and first:
            return self.samples[0]
        if self.is_listed(atlas):
            for pipeline in atlas.space:
                self.parts.append(self._parts(pipeline))
                self.predictors.append(pipeline.predictor)
        else:
            self.parts += [(self._piece(text),) for text in atlas.references.texts]
            self.predictors += atlas.predictors
        return range(first, len(self.parts))

    def _add_tried(self) -> dict[str, int]:
        known, points = {self.parts[point]: point for point in self.samples[0]}, {}
        for key, pipeline in self.tried.items():
            if (parts := self._parts(pipeline)) not in known:
                known[parts] = len(self.parts)
                self.parts.append(parts)
                self.predictors.append(pipeline.predictor)
            points[key] = known[parts]
        return points

    def _parts(self, pipeline: Pipeline) -> tuple[int, ...]:
        return tuple(map(self._step_piece, pipeline.steps)) if self._listed else (self._piece(pipeline.text),)

    def _step_piece_of(self, step: Node) -> int:
        return self._piece(Pipeline((step,), None).text)

    def _piece(self, text: str) -> int:
        return self.pieces.setdefault(text, len(self.pieces))


def _other_layouts(atlas: Atlas) -> list[Atlas]:
    """Those that are at hand. None is fitted for the sake of the page."""
    found = (stored_atlas(atlas.space, layout=layout) for layout in LAYOUTS if layout != atlas.layout)
    return [other for other in found if other is not None]
