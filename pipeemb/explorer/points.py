"""The pipelines on the page: all of a small space or else the atlas's references, and those that were tried.

A pipeline is written as pieces of its text. In a listed space, pipelines share a piece for each step.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeemb.analysis.regions import Survey
from pipeemb.atlas import Atlas
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import Space
from pipeemb.trials import Trials


class Points:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self.listed = atlas.everything is not None
        self.pieces: dict[str, int] = {}
        self.steps: dict[int, tuple[Node, ...]] = {}  # of the pieces that are at hand as trees
        self._piece_of: dict[Node, int] = {}
        self.predictors: list[str | None]
        if atlas.everything is not None:
            self.positions = atlas.everything
            self.parts, self.predictors = self._listing()
        else:
            self.positions = atlas.positions
            self.parts = [(self._piece(text),) for text in atlas.references.texts]
            self.predictors = [atlas.islands[number].region for number in atlas.island]
        self.land = len(self.parts)

    def _listing(self) -> tuple[list[tuple[int, ...]], list[str | None]]:
        parts, predictors = [], []
        for pipeline in self._atlas.space:
            parts.append(self._parts(pipeline))
            predictors.append(pipeline.predictor)
        return parts, predictors

    def _piece(self, text: str) -> int:
        return self.pieces.setdefault(text, len(self.pieces))

    def _parts(self, pipeline: Pipeline) -> tuple[int, ...]:
        if not self.listed:
            self.steps[piece := self._piece(pipeline.text)] = pipeline.steps
            return (piece,)
        parts = []
        for step in pipeline.steps:
            if (known := self._piece_of.get(step)) is None:
                known = self._piece_of[step] = self._piece(Pipeline((step,), None).text)
                self.steps[known] = (step,)
            parts.append(known)
        return tuple(parts)

    def add(self, trials: Trials, places: pd.DataFrame) -> dict[str, int]:
        """The point of each id in `places`, added at its x and y where the map has none for it yet."""
        space, point_of = self._atlas.space, {parts: point for point, parts in enumerate(self.parts)}
        points, new = {}, []
        for key in places.index:
            pipeline = (
                trials.pipeline(key) if trials.space.key == space.key else space.adopt(trials.pipeline(key))
            )
            if (parts := self._parts(pipeline)) not in point_of:
                point_of[parts] = len(self.parts)
                self.parts.append(parts)
                self.predictors.append(pipeline.predictor)
                new.append(key)
            points[key] = point_of[parts]
        self.positions = np.vstack([self.positions, places.loc[new, ["x", "y"]].to_numpy(float)])
        return points

    def inside(self, space: Space, land: Survey) -> np.ndarray:
        """Which points of the land lie in a smaller space, whose survey is given."""
        if not self.listed:
            return np.asarray(land.references["kept"])
        by_predictor = self.of_predictors(space.predictors)
        if by_predictor.sum() == space.size:
            return by_predictor
        return np.array([pipeline in space for pipeline in self._atlas.space])

    def of_predictors(self, names: Sequence[str]) -> np.ndarray:
        kept = set(names)
        return np.array([not kept or name in kept for name in self.predictors[: self.land]])
