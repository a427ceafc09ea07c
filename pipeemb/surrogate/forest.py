"""What one dataset's results say by themselves: extra trees on their ranks."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from pipeemb.pipeline import Pipeline
from pipeemb.surrogate.features import Features

_MOST_TREES, _FEWEST_TREES, _TREES_TIMES_RESULTS = 100, 24, 100_000
_FOLDS, _MANY = 5, 500  # with many results, a few trees are enough to tell the skill
_MOST_LEAVES = 2000


class TreeModel:
    def __init__(self, pipelines: Sequence[Pipeline], losses: np.ndarray, seed: int) -> None:
        """A failure has an infinite loss."""
        self._features, self._seed = Features.of(pipelines, ramps=1), seed
        self._inputs = self._encode(pipelines)
        self.ranks = (rankdata(losses) - 0.5) / len(losses)
        self._count = int(np.clip(_TREES_TIMES_RESULTS // len(losses), _FEWEST_TREES, _MOST_TREES))

    def forecast(self, pipelines: Sequence[Pipeline]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the trees' ranks."""
        votes = _votes(self._trees, self._encode(pipelines))
        return votes.mean(axis=0), votes.std(axis=0)

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each result's rank, and that rank as trees that never saw it predict it."""
        fold = np.random.default_rng(self._seed).permutation(len(self.ranks)) % _FOLDS
        predicted = np.empty(len(fold))
        for number in np.unique(fold):
            trees = self._grow(fold != number, self._count // (3 if len(fold) < _MANY else 10))
            predicted[fold == number] = _votes(trees, self._inputs[fold == number]).mean(axis=0)
        return self.ranks, predicted

    @cached_property
    def _trees(self) -> list:
        return self._grow(slice(None), self._count)

    def _grow(self, rows: np.ndarray | slice, count: int) -> list:
        from sklearn.tree import ExtraTreeRegressor

        inputs, ranks = self._inputs[rows], self.ranks[rows]
        leaf = max(1, len(ranks) // _MOST_LEAVES)
        seeds = np.random.default_rng(self._seed).integers(2**31, size=count).tolist()
        trees = (ExtraTreeRegressor(min_samples_leaf=leaf, max_features=None, random_state=s) for s in seeds)
        return [tree.fit(inputs, ranks, check_input=False) for tree in trees]

    def _encode(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        inputs = self._features(pipelines).toarray()
        return np.asarray(inputs if inputs.shape[1] else np.zeros((len(inputs), 1)), np.float32)


def _votes(trees: list, inputs: np.ndarray) -> np.ndarray:
    return np.array([tree.predict(inputs, check_input=False) for tree in trees])
