"""Which pipeline to try next. Each choice depends only on the seed and the history."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

from pipeemb.optimise.encoding import Encoding
from pipeemb.optimise.history import History
from pipeemb.optimise.surrogate import Surrogate
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

_FEWEST_OPENINGS, _MOST_OPENINGS = 5, 8
_OPENINGS_PER_PREDICTOR = 8
_SHARE_UNGUIDED = 0.2
_PARENTS = 4
_MUTANTS = 20
_SAMPLED, _SAMPLE_LIFE = 150, 20  # random candidates, and the number of trials that they serve


class Proposer:
    def __init__(
        self, space: Space, encoding: Encoding, history: History, seed: int, ranking: Sequence[str]
    ) -> None:
        self._history, self._seed, self._ranking = history, seed, ranking
        self._surrogate = Surrogate(encoding, seed)
        self._enter(space)

    def narrow(self, predictors: Sequence[str]) -> None:
        self._enter(self.space.restrict(predictors))

    def at_random(self) -> Pipeline | None:
        """A new pipeline, with each predictor as likely as another. None if there is none left."""
        seed = self._rng("random", len(self._history)).getrandbits(32)
        drawn = self.space.sample(
            1, seed, stratified=True, where=lambda pipeline: pipeline not in self._history
        )
        return drawn[0] if drawn else None

    def guided(self, surveying: bool = False) -> Pipeline | None:
        """Different predictors first, and then mostly what the surrogate finds most promising."""
        trials = len(self._history.losses)
        if (surveying or trials < _MOST_OPENINGS) and (opening := self._opening()):
            return opening
        if trials < _FEWEST_OPENINGS or self._rng("unguided", trials).random() < _SHARE_UNGUIDED:
            return self._opening() or self.at_random()
        return self._first_new(self._ranked(trials)) or self.at_random()

    def _enter(self, space: Space) -> None:
        self.space = space
        self._openings = self._draw_openings()
        self._neighbours = lru_cache(maxsize=32)(space.neighbours)
        self._sampled = lru_cache(maxsize=1)(lambda seed: space.sample(_SAMPLED, seed, stratified=True))
        self._ranked = lru_cache(maxsize=1)(self._rank_candidates)

    def _draw_openings(self) -> dict[str | None, list[Pipeline]]:
        """A few pipelines for each predictor, short ones first, as extra steps mostly hide its merit."""
        rng, default = self._rng("openings"), self.space.default
        places = {name: place for place, name in enumerate(self._ranking)}
        names = rng.sample(self.space.predictors, len(self.space.predictors))
        names.sort(key=lambda name: (places.get(name, len(places)), name in self.space.meta_predictors))
        openings: dict[str | None, list[Pipeline]] = {default.predictor: [default]}
        openings |= {name: [] for name in names if name not in openings}
        drawn = self.space.sample(_OPENINGS_PER_PREDICTOR * len(names), rng.getrandbits(32), stratified=True)
        for pipeline in sorted(drawn, key=lambda pipeline: len(pipeline.steps)):
            openings.setdefault(pipeline.predictor, []).append(pipeline)
        return openings

    def _opening(self) -> Pipeline | None:
        tried = {pipeline.predictor for pipeline in self._history.losses}
        return self._first_new([p for name, own in self._openings.items() if name not in tried for p in own])

    def _rank_candidates(self, trials: int) -> list[Pipeline]:
        estimates = self._history.estimates()
        if len(estimates) < 2:
            return []
        self._surrogate.train(estimates)
        rng = self._rng("candidates", trials)
        best = sorted(estimates, key=estimates.__getitem__)[: 4 * _PARENTS]
        parents = [pipeline for pipeline in best if pipeline in self.space] or [self.space.default]
        candidates = [neighbour for parent in parents[:_PARENTS] for neighbour in self._neighbours(parent)]
        candidates += [
            self.space.mutate(self.space.mutate(rng.choice(parents), rng), rng) for _ in range(_MUTANTS)
        ]
        candidates += self._sampled(self._rng("sample", trials // _SAMPLE_LIFE).getrandbits(32))
        rng.shuffle(candidates)  # the forest gives many the same value
        promise = self._surrogate.promise(
            [p for p in dict.fromkeys(candidates) if p not in self._history.losses]
        )
        return sorted(promise, key=promise.__getitem__, reverse=True)

    def _first_new(self, pipelines: list[Pipeline]) -> Pipeline | None:
        return next((pipeline for pipeline in pipelines if pipeline not in self._history), None)

    def _rng(self, purpose: str, number: int = 0) -> Random:
        return Random(f"{self._seed} {purpose} {number}")
