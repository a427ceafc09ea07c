"""Which pipeline to try next, without knowledge. Each choice depends only on the seed and the history."""

from collections.abc import Mapping
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING

from pipeemb.optimise.history import History
from pipeemb.optimise.openings import openings
from pipeemb.optimise.plan import Plan
from pipeemb.optimise.tree_forest import TreeForest
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

if TYPE_CHECKING:
    from pipeemb.optimise.forest import SmacForest

_FEWEST_OPENINGS, _MOST_OPENINGS = 4, 10
_SHARE_WITHOUT_FOREST = 0.25
_SHARE_ANYWHERE = 0.25  # of the forest's trials; the others stay with one predictor
_PARENTS = 3
_MUTANTS = 20
_SAMPLED, _SAMPLE_LIFE = 150, 20  # random candidates, and the number of trials that they serve


def at_random(space: Space, history: History, seed: int) -> Pipeline | None:
    """A new pipeline, with each predictor as likely as another. None if there is none left."""
    seed = Random(f"{seed} random {len(history)}").getrandbits(32)
    return next(iter(space.sample(1, seed, stratified=True, where=lambda other: other not in history)), None)


def _forest_for(plan: Plan) -> "SmacForest | TreeForest":
    if plan.space.is_recursive:
        return TreeForest(plan.space, plan.seed)
    from pipeemb.optimise.forest import SmacForest  # SMAC takes seconds to import

    return SmacForest(plan.space, plan.seed)


class ForestProposer:
    """Proposes within `space`, and learns from all that was tried in the plan's, which may be larger."""

    def __init__(self, plan: Plan, space: Space, history: History) -> None:
        self.space, self._history, self._seed = space, history, plan.seed
        self._forest = _forest_for(plan)
        self._openings = openings(space, plan.ranking, self._rng("openings"))
        self._holds = lru_cache(maxsize=None)(space.__contains__)
        self._neighbours = lru_cache(maxsize=32)(space.neighbours)
        self._sampled = lru_cache(maxsize=1)(lambda seed: space.sample(_SAMPLED, seed, stratified=True))
        self._ranked = lru_cache(maxsize=1)(self._rank_candidates)

    def propose(self, surveying: bool = False) -> Pipeline | None:
        """Different predictors first, and then mostly what the forest finds most promising."""
        trials = len(self._history.losses)
        if (surveying or trials < _MOST_OPENINGS) and (opening := self._opening()):
            return opening
        if trials < _FEWEST_OPENINGS or self._rng("unguided", trials).random() < _SHARE_WITHOUT_FOREST:
            chosen = self._opening()
        else:
            chosen = self._first_new(self._ranked(trials))
        return chosen or at_random(self.space, self._history, self._seed)

    def _opening(self) -> Pipeline | None:
        tried = {pipeline.predictor for pipeline in self._history.losses}
        return self._first_new([p for name, own in self._openings.items() if name not in tried for p in own])

    def _rank_candidates(self, trials: int) -> list[Pipeline]:
        estimates = self._history.estimates()
        usable = {pipeline: loss for pipeline, loss in estimates.items() if self._holds(pipeline)}
        if len(usable) < 2:
            return []
        rng = self._rng("candidates", trials)
        if rng.random() < _SHARE_ANYWHERE:
            candidates = self._around(usable, trials, rng)
        else:
            candidates = self._for_one_predictor(next_to_tune(usable), trials, rng)
        rng.shuffle(candidates)  # the forest gives many the same value
        self._forest.train(estimates)
        promise = self._forest.promise(candidates)
        return sorted(promise, key=promise.__getitem__, reverse=True)

    def _for_one_predictor(self, own: Mapping[Pipeline, float], trials: int, rng: Random) -> list[Pipeline]:
        """Half the time only its own values, which the many possible steps before it would crowd out."""
        best = min(own, key=own.__getitem__)
        candidates = [other for other in self._around(own, trials, rng) if other.predictor == best.predictor]
        retuned = [other for other in candidates if other.steps[:-1] == best.steps[:-1]]
        return retuned if retuned and rng.random() < 0.5 else candidates

    def _around(self, estimates: Mapping[Pipeline, float], trials: int, rng: Random) -> list[Pipeline]:
        """Pipelines not yet fitted: one or two choices away from the best ones, and some from anywhere."""
        parents, mutate = sorted(estimates, key=estimates.__getitem__)[:_PARENTS], self.space.mutate
        candidates = [neighbour for parent in parents for neighbour in self._neighbours(parent)]
        candidates += [mutate(mutate(rng.choice(parents), rng), rng) for _ in range(_MUTANTS)]
        candidates += self._sampled(self._rng("sample", trials // _SAMPLE_LIFE).getrandbits(32))
        return [other for other in dict.fromkeys(candidates) if other not in self._history.losses]

    def _first_new(self, pipelines: list[Pipeline]) -> Pipeline | None:
        return next((pipeline for pipeline in pipelines if pipeline not in self._history), None)

    def _rng(self, purpose: str, number: int = 0) -> Random:
        return Random(f"{self._seed} {purpose} {number}")


def next_to_tune(estimates: Mapping[Pipeline, float]) -> dict[Pipeline, float]:
    """The estimates of the predictor whose turn it is: one that ranks high, and has improved lately.

    Left to itself, the forest spends every trial on harmless variants of the first good pipeline.
    """
    groups: dict[str | None, dict[Pipeline, float]] = {}
    for pipeline, loss in estimates.items():
        groups.setdefault(pipeline.predictor, {})[pipeline] = loss

    def trials_since_best(own: dict[Pipeline, float]) -> int:
        losses = list(own.values())
        return len(losses) - 1 - losses.index(min(losses))

    ranked = enumerate(sorted(groups.values(), key=lambda own: min(own.values())), 1)
    return min(ranked, key=lambda entry: entry[0] * (trials_since_best(entry[1]) + 2))[1]
