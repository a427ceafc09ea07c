"""Expected improvement under SMAC's random forest."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from ConfigSpace import Configuration
from scipy.special import ndtri
from scipy.stats import rankdata
from smac.acquisition.function import EI
from smac.model.random_forest import RandomForest

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

# The forest learns from this many of the best pipelines and as many of the latest, so its cost levels off.
_REMEMBERED = 150


class SmacForest:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._configspace = space, space.configspace()
        self._coordinate = lru_cache(maxsize=8192, typed=True)(self._to_coordinate)
        self._configuration = lru_cache(maxsize=1024)(self._to_configuration)
        # Under SMAC's default of 2**20 leaves, allocating a tree takes longer than growing it.
        self._forest = RandomForest(
            self._configspace,
            n_trees=10,
            ratio_features=0.5,
            min_samples_split=2,
            min_samples_leaf=1,
            max_leaf_nodes=2 * _REMEMBERED,
            n_jobs=1,
            seed=seed,
        )
        self._improvement = EI()

    def train(self, estimates: Mapping[Pipeline, float]) -> None:
        """Learn normal scores of the losses' ranks, which no failure or scale of metric distorts."""
        best, latest = sorted(estimates, key=estimates.__getitem__), list(estimates)
        pipelines = list(dict.fromkeys(best[:_REMEMBERED] + latest[-_REMEMBERED:]))
        ranks = rankdata(np.round([estimates[pipeline] for pipeline in pipelines], 12))
        vectors = np.array([self._configuration(pipeline).get_array() for pipeline in pipelines])
        self._forest.train(vectors, ndtri((ranks - 0.5) / len(ranks)))
        self._improvement.update(self._forest, eta=self._forest.predict_marginalized(vectors)[0].min())

    def promise(self, pipelines: Sequence[Pipeline]) -> dict[Pipeline, float]:
        if not pipelines:
            return {}
        values = self._improvement([self._configuration(pipeline) for pipeline in pipelines])
        return dict(zip(pipelines, values.ravel().tolist(), strict=True))

    def _to_configuration(self, pipeline: Pipeline) -> Configuration:
        """Built from a vector, which skips ConfigSpace's slow checks: the space has made its own."""
        vector = np.full(len(self._configspace), np.nan)
        for name, value in self._space.to_config(pipeline).items():
            vector[self._configspace.index_of[name]] = self._coordinate(name, value)
        return Configuration(self._configspace, vector=vector)

    def _to_coordinate(self, name: str, value: Any) -> float:
        return float(self._configspace[name].to_vector(value))
