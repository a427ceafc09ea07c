"""Proposals from knowledge: complementary pipelines first, then what the surrogate finds most promising."""

import math
from collections.abc import Container, Iterator, Mapping
from functools import cached_property, lru_cache

import numpy as np

from pipeemb.optimise.proposals import next_to_tune
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.surrogate import Surrogate, openings
from pipeemb.surrogate.portfolio import (
    QUICK_SECONDS,
    Valid,
    familiar,
    length_prices,
    promising,
    require_profiles,
)
from pipeemb.surrogate.process import Described, Process, describe, expected_improvement
from pipeemb.surrogate.tuning import Tuner, pipelines_of

_OPENINGS, _LEADERS = 4, 4
_FIRST_TUNED, _FIRST_STRANGER = 12, 40  # trials
_FEWEST_FAMILIAR = 20
_TIME_MATTERS = 0.33  # a pipeline that takes eight times as long must promise twice as much

Pool = tuple[list[Pipeline], Described]


class Guide:
    """Each proposal depends only on the seed and the results, and so never on measured time.

    Given a free choice, it would spend every trial on harmless variants of the first good pipeline. So it
    chooses among the pipelines that the knowledge measured most, and later also tunes the leaders in turn.
    One model's space has no components to choose among, so there the `Tuner` proposes every trial.
    """

    def __init__(self, space: Space, surrogate: Surrogate, seed: int, valid: Valid) -> None:
        self._space, self._surrogate, self._seed, self._valid = space, surrogate, seed, valid
        self._profiles = require_profiles(surrogate)
        self._neighbours = lru_cache(maxsize=32)(space.neighbours)
        self._tuner = Tuner.of(surrogate, space) if Tuner.suits(surrogate) else None

    def propose(self, losses: Mapping[Pipeline, float], tried: Container[Pipeline]) -> Pipeline | None:
        """A valid pipeline that is not in `tried`, or None if it knows of none. A failure has loss inf."""
        if self._tuner:
            rng, values = (
                np.random.default_rng([self._seed, len(losses)]),
                map(self._surrogate.space.params, losses),
            )
            found = pipelines_of(self._space, self._tuner.proposals(list(values), list(losses.values()), rng))
            return next((each for each in found if each not in tried and self._valid(each)), None)
        if opening := next((pipeline for pipeline in self._openings if pipeline not in tried), None):
            return opening
        seen_of = self._profiles.features.seen_of
        alike = {seen_of(pipeline) for pipeline in losses}
        new = (each for each in self._candidates(losses) if each not in tried and seen_of(each) not in alike)
        return next(filter(self._valid, new), None)

    def _candidates(self, losses: Mapping[Pipeline, float]) -> Iterator[Pipeline]:
        """The best first. Each kind is followed by others, in case all of it has been tried."""
        process = Process.of(self._profiles, list(losses), np.array(list(losses.values())))
        own = {each: loss for each, loss in losses.items() if loss < math.inf and each in self._space}
        if own and len(losses) >= _FIRST_TUNED and len(losses) % 2 == 0:
            turn = next_to_tune(own)
            parent = min(turn, key=turn.__getitem__)
            near = [other for other in self._neighbours(parent) if other.predictor == parent.predictor]
            if len(losses) % 4 == 0:  # only its values, which the many possible steps would crowd out
                retuned = [other for other in near if other.structure == parent.structure]
                yield from self._by_promise(process, self._pool(retuned), [parent])
            yield from self._by_promise(process, self._pool(near), [parent])
        leaders = sorted(losses, key=losses.__getitem__)[:_LEADERS] or self._openings
        if len(losses) < _FIRST_STRANGER:
            yield from self._by_promise(process, self._familiar, leaders)
        yield from self._by_promise(process, self._anywhere, leaders)

    def _by_promise(self, process: Process, pool: Pool, rivals: list[Pipeline]) -> list[Pipeline]:
        """By expected improvement on the best of `rivals`, for the time that it costs."""
        candidates, described = pool
        mean, spread = process.forecast(described)
        best = process.forecast(self._pool(rivals)[1])[0] + length_prices(rivals)
        gain = best.min(initial=1) - mean - length_prices(candidates)
        promise = expected_improvement(gain, spread) / (described.seconds + QUICK_SECONDS) ** _TIME_MATTERS
        return [candidates[row] for row in np.argsort(-promise, kind="stable")]

    @cached_property
    def _openings(self) -> list[Pipeline]:
        return openings(self._surrogate, self._space, _OPENINGS, self._valid, self._familiar[0])

    @cached_property
    def _familiar(self) -> Pool:
        found = familiar(self._surrogate, self._space, self._valid)
        return self._pool(found) if len(found) >= _FEWEST_FAMILIAR else self._anywhere

    @cached_property
    def _anywhere(self) -> Pool:
        return self._pool(promising(self._surrogate, self._space, self._seed, self._valid))

    def _pool(self, pipelines: list[Pipeline]) -> Pool:
        return pipelines, describe(self._profiles, pipelines)
