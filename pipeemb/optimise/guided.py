"""Proposals from knowledge: complementary pipelines first, then what the surrogate finds most promising."""

import math
from collections.abc import Container, Mapping
from functools import lru_cache
from random import Random

import numpy as np
from scipy.special import ndtr

from pipeemb.meta.surrogate import Surrogate, openings
from pipeemb.meta.surrogate.portfolio import QUICK_SECONDS, Valid, length_prices, promising, require_profiles
from pipeemb.meta.surrogate.process import Described, Process, describe
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

_OPENINGS = 4
_PARENTS, _MUTANTS = 4, 100
_TIME_MATTERS = 0.33  # a pipeline that takes eight times as long must promise twice as much


class Guide:
    """Each proposal depends only on the seed and the results, and so never on measured time."""

    def __init__(self, space: Space, surrogate: Surrogate, seed: int) -> None:
        self._space, self._surrogate, self._seed = space, surrogate, seed
        self._profiles = require_profiles(surrogate)
        self._neighbours = lru_cache(maxsize=32)(space.neighbours)
        self._ranked: tuple[list[tuple[Pipeline, float | None]] | None, list[Pipeline]] = None, []
        self._pool: list[Pipeline] | None = None

    def propose(
        self, losses: Mapping[Pipeline, float | None], tried: Container[Pipeline], valid: Valid
    ) -> Pipeline | None:
        """A valid pipeline that is not in `tried`, or None if it knows of none. None is a failure's loss."""
        if self._pool is None:
            self._pool = promising(self._surrogate, self._space, self._seed, valid)
            self._described = self._describe(self._pool)
            self._openings = openings(self._surrogate, self._space, _OPENINGS, valid, self._pool)
        if opening := next((pipeline for pipeline in self._openings if pipeline not in tried), None):
            return opening
        if self._ranked[0] != list(losses.items()):  # with several workers, the results may not have changed
            self._ranked = list(losses.items()), self._by_promise(self._pool, losses)
        seen_of = self._profiles.features.seen_of
        alike = {seen_of(pipeline) for pipeline in losses}
        new = (each for each in self._ranked[1] if each not in tried and seen_of(each) not in alike)
        return next(filter(valid, new), None)

    def _by_promise(self, pool: list[Pipeline], losses: Mapping[Pipeline, float | None]) -> list[Pipeline]:
        """By expected improvement for the time that it costs."""
        results = {pipeline: math.inf if loss is None else loss for pipeline, loss in losses.items()}
        process = Process.of(self._profiles, list(results), np.array(list(results.values())))
        parents = sorted(results, key=results.__getitem__)[:_PARENTS] or self._openings
        near = self._near(parents, Random(f"guided {self._seed} {len(results)}"))
        described = self._described.plus(self._describe(near))
        mean, spread = process.forecast(described)
        best = process.forecast(self._describe(parents))[0] + length_prices(parents)
        gain = best.min(initial=1) - mean - length_prices(pool + near)
        z = gain / spread
        improvement = gain * ndtr(z) + spread * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        promise = improvement / (described.seconds + QUICK_SECONDS) ** _TIME_MATTERS
        candidates = pool + near
        return [candidates[row] for row in np.argsort(-promise, kind="stable")]

    def _near(self, parents: list[Pipeline], rng: Random) -> list[Pipeline]:
        parents, mutate = [parent for parent in parents if parent in self._space], self._space.mutate
        near = [neighbour for parent in parents for neighbour in self._neighbours(parent)]
        near += [mutate(mutate(rng.choice(parents), rng), rng) for _ in range(_MUTANTS if parents else 0)]
        return list(dict.fromkeys(near))

    def _describe(self, pipelines: list[Pipeline]) -> Described:
        return describe(self._profiles, pipelines, self._surrogate.rows)
