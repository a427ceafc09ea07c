"""Expected improvement under SMAC's random forest."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from smac.acquisition.function import EI
from smac.model.random_forest import RandomForest

from pipeemb.optimise.encoding import Encoding
from pipeemb.pipeline import Pipeline

# The forest learns from this many of the best pipelines and as many of the latest, so its cost levels off.
_REMEMBERED = 150


class Surrogate:
    def __init__(self, encoding: Encoding, seed: int) -> None:
        self._encoding = encoding
        # Under SMAC's default of 2**20 leaves, allocating a tree takes longer than growing it.
        self._forest = RandomForest(
            encoding.configspace,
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
        vectors = np.array([self._encoding.configuration(pipeline).get_array() for pipeline in pipelines])
        self._forest.train(vectors, ndtri((ranks - 0.5) / len(ranks)))
        self._improvement.update(self._forest, eta=self._forest.predict_marginalized(vectors)[0].min())

    def promise(self, pipelines: Sequence[Pipeline]) -> dict[Pipeline, float]:
        if not pipelines:
            return {}
        values = self._improvement([self._encoding.configuration(pipeline) for pipeline in pipelines])
        return dict(zip(pipelines, values.ravel().tolist(), strict=True))
