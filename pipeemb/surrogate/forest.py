"""What one dataset's results say by themselves: extra trees on their ranks."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pipeemb.errors import PipeembError
from pipeemb.frames import ranked
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.choices import typed
from pipeemb.space.table import Table, tabulate
from pipeemb.surrogate.extra_trees import ExtraTrees
from pipeemb.trials import Observations

_MOST_TREES, _FEWEST_TREES, _TREES_TIMES_RESULTS = 100, 24, 100_000
_FOLDS, _MANY = 5, 500  # with many results, a few trees are enough to tell the skill
_MOST_LEAVES = 2000
_MOST_MODELLED = 5000  # results; more change no forecast that matters


class TreeModel:
    def __init__(self, space: Space, observed: Observations, seed: int) -> None:
        observed = observed.pooled.sample(_MOST_MODELLED)
        self._space, self._seed = space, seed
        self._dimensions = {name: column.dimension for name, column in observed.columns.items()}
        self._words = {
            name: np.unique(column.words[column.words >= 0])
            for name, column in observed.columns.items()
            if column.varies or (column.active.any() and not column.active.all())
        }
        self._inputs = self._encode(_with_any_values(observed, seed), len(observed))
        self.ranks = (ranked(observed.ranks) - 0.5) / len(observed)
        self._count = int(np.clip(_TREES_TIMES_RESULTS // len(observed), _FEWEST_TREES, _MOST_TREES))

    def forecast(self, pipelines: Sequence[Pipeline]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the trees' ranks."""
        table = tabulate(self._dimensions, list(map(self._values, pipelines)))
        votes = self._trees.votes(self._encode(table, len(pipelines)))
        return votes.mean(axis=0), votes.std(axis=0)

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each result's rank, and that rank as trees that never saw it predict it."""
        fold = np.random.default_rng(self._seed).permutation(len(self.ranks)) % _FOLDS
        predicted = np.empty(len(fold))
        for number in np.unique(fold):
            trees = self._grow(fold != number, self._count // (3 if len(fold) < _MANY else 10))
            predicted[fold == number] = trees.votes(self._inputs[fold == number]).mean(axis=0)
        return self.ranks, predicted

    @cached_property
    def _trees(self) -> ExtraTrees:
        return self._grow(slice(None), self._count)

    def _grow(self, rows: np.ndarray | slice, count: int) -> ExtraTrees:
        ranks = self.ranks[rows]
        return ExtraTrees(self._inputs[rows], ranks, count, max(1, len(ranks) // _MOST_LEAVES), self._seed)

    def _values(self, pipeline: Pipeline) -> dict[str, Any]:
        """A map may be of a wider space than the trials', and its pipelines need a forecast too."""
        try:
            return self._space.params(pipeline)
        except PipeembError:
            return {name: typed(text) for name, text in pipeline.settings().items()}

    def _encode(self, table: Table, length: int) -> np.ndarray:
        inputs = [np.zeros(length)]
        for name, words in self._words.items():
            column = table[name]
            inputs += [column.words == word for word in words]
            if column.dimension.marks:
                inputs += [np.isfinite(column.numbers), np.nan_to_num(column.positions)]
        return np.column_stack(inputs).astype(np.float32)


def _with_any_values(observed: Observations, seed: int) -> Table:
    """Where a trial stopped before it drew a value, that of another at random, as any would have done.

    Left missing, it would itself foretell the failure, and the setting to blame would go free.
    """
    whole = observed.rows["whole"].to_numpy(bool)
    if whole.all() or not whole.any():
        return observed.columns
    rng, table = np.random.default_rng(seed), {}
    for name, column in observed.columns.items():
        donors = rng.choice(np.flatnonzero(whole), len(whole))
        table[name] = column.take(np.where(whole | column.active, np.arange(len(whole)), donors))
    return table
