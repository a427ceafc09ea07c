"""The `narrowed` strategy: drop one choice at a time, for as long as a short search gains by it.

Pipelines are drawn as optimisers draw them, each choice evenly, and the surrogate predicts their rank on
each known dataset. A choice goes if the best of a few draws is then expected to be better. That keeps
predictors which complement each other, and drops the steps and values that seldom win anywhere.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeemb.meta.surrogate import Profiles
from pipeemb.meta.surrogate.profiles import rank_of
from pipeemb.pipeline import Pipeline
from pipeemb.space import Range, Space
from pipeemb.space.choices import is_number

DRAWS = (10, 50)  # the longer search keeps what is only now and then the best
_POOL, _MOST_POOLS, _MOST_DATASETS = 1200, 10, 128
_LEAST_GAIN = 0.002  # as a share of the expected best
UNIFORM, _CHECKED = False, 4
_LEAST_LEFT = 0.3  # of a pool, before another is drawn
_FEWEST_SEEN, _SURE = 6, 2.0
_TRIMS = (0.15, 0.3, 0.5)  # shares of a range
_NOISE = 0.1  # in units of the score: what the surrogate cannot predict of one result
_TIME_PRICE, _QUICK_SECONDS = 0.012, 0.05


class Drop(NamedTuple):
    """One step of a narrowing, with the predicted mean ranks of pipelines with what went and what stayed."""

    name: str
    kept: list[Any] | Range
    rank_dropped: float
    rank_kept: float


@dataclass(frozen=True)
class Narrowing:
    space: Space
    changes: dict[str, Any]  # as `Space.narrow` takes them
    drops: list[Drop]
    before: float  # the predicted rank of the best of DRAWS[0] draws
    after: float
    predictor_ranks: dict[str, float]  # predicted means, each where the predictor was last drawn


def narrow(
    space: Space,
    profiles: Profiles,
    regrets: np.ndarray,
    *,
    start: Mapping[str, Any] | None = None,
    protected: Mapping[str, list[Any]] | None = None,
    valid: Callable[[Pipeline], bool] | None = None,
    seed: int = 0,
) -> Narrowing:
    """Go on from the changes in `start`. Values in `protected` stay, and only `valid` pipelines count."""
    domains, drops = {**space.parameters, **(start or {})}, list[Drop]()
    changes, ranks, before = dict(start or {}), dict[str, float](), None
    for number in range(_MOST_POOLS + 1):
        smaller = space.narrow(changes)
        pipelines = smaller.sample(_POOL, seed + number, stratified=not UNIFORM, where=valid)
        pool = _Pool(space, pipelines, profiles, regrets, seed)
        ranks |= pool.predictor_ranks()
        before = pool.expected_rank() if before is None else before
        count = len(drops)
        while number < _MOST_POOLS and pool.share_left > _LEAST_LEFT:
            if (drop := pool.take_best(domains, protected or {})) is None:
                break
            drops.append(drop)
            domains[drop.name] = changes[drop.name] = drop.kept
        if len(drops) == count:
            break
    changes = {name: kept for name, kept in changes.items() if name in pool.values or name in (start or {})}
    drops = [drop for drop in drops if drop.name in changes]
    return Narrowing(smaller, changes, drops, before or 0.0, pool.expected_rank(), ranks)


class _Pool:
    """Drawn pipelines, each weighted by its chance of being drawn from what is left of the space."""

    def __init__(
        self, space: Space, pipelines: list[Pipeline], profiles: Profiles, regrets: np.ndarray, seed: int
    ) -> None:
        rng, outputs = np.random.default_rng(seed), profiles.outputs(pipelines)
        scores = profiles.scores_of(outputs)
        datasets = np.random.default_rng(seed).permutation(scores.shape[1])[:_MOST_DATASETS]
        scores = scores[:, datasets]
        self._ranks = rank_of(scores).T
        time = np.log1p(profiles.seconds_of(outputs, None) / _QUICK_SECONDS)
        self._costs = rank_of(scores + _TIME_PRICE * time[:, None] + _NOISE * rng.normal(size=scores.shape)).T
        levels = np.linspace(0, 1, regrets.shape[1])
        self._costs = np.array(
            [np.interp(own, levels, each) for own, each in zip(self._costs, regrets[datasets], strict=True)]
        )
        self._order = np.argsort(self._costs, axis=1)
        self._steps = np.diff(np.take_along_axis(self._costs, self._order, axis=1), prepend=0)
        self._predictors = np.array([pipeline.predictor or "" for pipeline in pipelines])
        _, own, counts = np.unique(self._predictors, return_inverse=True, return_counts=True)
        self._weights = 1 / counts[own] / len(counts)  # a predictor with few pipelines soon runs out
        if UNIFORM:
            self._weights = np.full(len(own), 1 / len(own))
        self.values: dict[str, dict[int, Any]] = {}
        for row, pipeline in enumerate(pipelines):
            for name, value in space.params(pipeline).items():
                self.values.setdefault(name, {})[row] = value
        self._options: dict[str, list[tuple[Any, np.ndarray, np.ndarray]]] = {}

    @property
    def share_left(self) -> float:
        return float(np.mean(self._weights > 0))

    def predictor_ranks(self) -> dict[str, float]:
        means = self._ranks.mean(axis=0)
        return {
            str(name): float(means[self._predictors == name].mean()) for name in set(self._predictors) if name
        }

    def expected_rank(self) -> float:
        order = np.argsort(self._ranks, axis=1)
        steps = np.diff(np.take_along_axis(self._ranks, order, axis=1), prepend=0)
        return float((_worse(self._weights[order]) ** DRAWS[0] * steps).sum(axis=1).mean())

    def take_best(self, domains: Mapping[str, Any], protected: Mapping[str, list[Any]]) -> Drop | None:
        """Make the drop that gains most, if any gains enough and surely."""
        for name in self.values.keys() - self._options.keys():
            self._options[name] = list(_options(domains[name], self.values[name], protected.get(name, [])))
        options = [(name, *option) for name in sorted(self._options) for option in self._options[name]]
        if not options:
            return None
        harm, weights = self._harm(), self._weights
        going, staying = (self._matrix([option[side] for option in options]) for side in (2, 3))
        masses = [side @ weights for side in (going, staying)]
        counts = [side @ (weights > 0).astype(float) for side in (going, staying)]
        with np.errstate(invalid="ignore", divide="ignore"):
            means = [
                side @ (weights[:, None] * harm) / mass[:, None]
                for side, mass in zip((going, staying), masses, strict=True)
            ]
            gaps, overall = means[0] - means[1], harm.mean(axis=1)
            spread = sum(
                np.maximum(side @ (weights * overall**2) / mass - mean.mean(axis=1) ** 2, 0) / count
                for side, mass, mean, count in zip((going, staying), masses, means, counts, strict=True)
            )
            # Chance has two ways in: the pipelines that were drawn, and the datasets that are known.
            doubt = np.sqrt(spread + gaps.var(axis=1) / max(gaps.shape[1] - 1, 1) / _SURE**2)
            gains = masses[0] * gaps.mean(axis=1)
            if UNIFORM:
                gains = masses[0] * (means[0].mean(axis=1) - weights @ overall) / (1 - masses[0])
            is_sure = (gaps.mean(axis=1) > _SURE * doubt) & (np.minimum(*counts) >= _FEWEST_SEEN)
        gains, before, tried = np.where(is_sure, gains, 0), self._expected(weights), []
        # Those gains are slopes, which overrate a large drop, so the likeliest are worked out in full.
        for best in np.argsort(-gains, kind="stable")[:_CHECKED]:
            if gains[best] >= _LEAST_GAIN:
                name, kept, gone, stays = options[best]
                after = weights.copy()
                if not UNIFORM:
                    after[stays] *= 1 + masses[0][best] / masses[1][best]
                after[gone] = 0
                after /= after.sum()
                tried.append((np.mean(1 - self._expected(after) / before), best, after))
        gain, best, after = max(tried, key=lambda each: each[0], default=(0, 0, weights))
        if gain < _LEAST_GAIN:
            return None
        name, kept, gone, stays = options[best]
        ranks = [
            float(np.average(self._ranks.mean(axis=0)[rows], weights=weights[rows])) for rows in (gone, stays)
        ]
        self._weights = after
        del self._options[name]
        return Drop(name, kept, *ranks)

    def _expected(self, weights: np.ndarray) -> np.ndarray:
        """The mean regret of the best of each number of draws."""
        worse = _worse(weights[self._order])
        return np.array([(worse**draws * self._steps).sum(axis=1).mean() for draws in DRAWS])

    def _harm(self) -> np.ndarray:
        """(pipelines, datasets): how the expected best rises with each pipeline's chance, in proportion."""
        steps = self._steps
        worse, slopes = _worse(self._weights[self._order]), np.zeros_like(steps)
        for draws in DRAWS:
            others = worse ** (draws - 1) * steps
            slopes += draws * others.cumsum(axis=1) / (others * worse).sum(axis=1).mean() / len(DRAWS)
        harm = np.empty_like(slopes)
        np.put_along_axis(harm, self._order, slopes, axis=1)
        return harm.T

    def _matrix(self, groups: list[np.ndarray]) -> csr_array:
        ends = np.cumsum([0, *map(len, groups)])
        return csr_array((np.ones(ends[-1]), np.concatenate(groups), ends), (len(groups), len(self._weights)))


def _worse(weights: np.ndarray) -> np.ndarray:
    """For pipelines in order from the best, the chance that one draw is no better than each."""
    return np.asarray((1 - weights.cumsum(axis=1) + weights).clip(0, 1))


def _options(
    domain: list[Any] | Range, values: Mapping[int, Any], protected: list[Any]
) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
    """What could be kept of one parameter, with the pool's rows that would go and those that would stay."""
    rows = np.fromiter(values, int)
    if isinstance(domain, Range):
        numbers = np.fromiter(values.values(), float)
        for share in _TRIMS:
            for kept in (_part(domain, share, 1), _part(domain, 0, 1 - share)):
                if kept is not None:
                    inside = (kept.low <= numbers) & (numbers <= kept.high)
                    yield kept, rows[~inside], rows[inside]
        return
    texts = np.array([repr(value) for value in values.values()])
    numbers = sorted(filter(is_number, domain))
    for value in domain if len(domain) > 1 else ():
        # Numbers go from the ends, so that what stays has no holes.
        if (
            value not in protected
            and not isinstance(value, Range)
            and not (is_number(value) and value in numbers[1:-1])
        ):
            gone = texts == repr(value)
            yield [other for other in domain if other is not value], rows[gone], rows[~gone]


def _part(whole: Range, start: float, end: float) -> Range | None:
    """A part of a range by position, with ends as people write them. None if it is no smaller, or a point."""
    kind = round if whole.integer else lambda number: float(f"{number:.2g}")
    low = whole.low if start == 0 else max(whole.low, kind(whole.at(start)))
    high = whole.high if end == 1 else min(whole.high, kind(whole.at(end)))
    return Range(low, high, whole.integer, whole.log) if 0 < high - low < whole.high - whole.low else None
