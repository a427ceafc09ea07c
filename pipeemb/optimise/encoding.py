"""Pipelines as SMAC sees them: configurations of a ConfigSpace."""

from functools import lru_cache
from typing import Any

import numpy as np
from ConfigSpace import Configuration, ConfigurationSpace

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space


class Encoding:
    def __init__(self, space: Space) -> None:
        self.configspace = space.configspace()
        self._space = space
        self._coordinate = lru_cache(maxsize=8192, typed=True)(self._to_coordinate)
        self.configuration = lru_cache(maxsize=1024)(self._to_configuration)

    def _to_configuration(self, pipeline: Pipeline) -> Configuration:
        """Built from a vector, which skips ConfigSpace's slow checks: the space has made its own."""
        vector = np.full(len(self.configspace), np.nan)
        for name, value in self._space.to_config(pipeline).items():
            vector[self.configspace.index_of[name]] = self._coordinate(name, value)
        return _Configuration(self.configspace, vector, pipeline)

    def _to_coordinate(self, name: str, value: Any) -> float:
        return float(self.configspace[name].to_vector(value))


class _Configuration(Configuration):
    """A race holds one for each pipeline, so identity can stand in for ConfigSpace's slow comparison."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, configspace: ConfigurationSpace, vector: np.ndarray, pipeline: Pipeline) -> None:
        super().__init__(configspace, vector=vector)
        self.pipeline = pipeline

    def __str__(self) -> str:
        return self.pipeline.id
