"""How a space is narrowed: one choice goes at a time, for as long as a short search gains by it.

The surrogate predicts the rank of drawn pipelines on each known dataset, and that dataset's own losses turn
the rank into a regret. A choice goes if the best of a few draws is then expected to be better. That keeps
predictors which complement each other, and drops the steps and values that seldom win anywhere.

In a vast space that takes many rounds of draws. Where the knowledge has measured a shortlist of pipelines on
most datasets, the first round therefore keeps just the components of the most complementary ones.
"""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeemb.errors import NotApplicable, PipeembError
from pipeemb.pipeline import Pipeline
from pipeemb.space import Range, Space
from pipeemb.space.choices import is_number
from pipeemb.surrogate import Profiles
from pipeemb.surrogate.portfolio import QUICK_SECONDS, TIME_PRICE, length_prices
from pipeemb.surrogate.profiles import rank_of

DRAWS = (10, 50)  # the longer search keeps what is only now and then the best
_POOL, _MOST_POOLS, _MOST_DATASETS = 1000, 8, 256
_POOL_AFTER_PORTFOLIO, _POOLS_AFTER_PORTFOLIO = 300, 1
_LEAST_LEFT = 0.2  # of a pool, before another is drawn
_LISTABLE = 10_000  # pipelines; from so few, people draw without regard to the choices on the way
_LEAST_GAIN = 0.003  # as a share of the whole space's expected regret
_CHECKED, _FEWEST_SEEN, _SURE = 4, 6, 2.0
_TRIMS, _LEAST_SPAN = (0.15, 0.3, 0.5), 0.2  # shares of what is left of a range, and of the whole
_NOISE = 0.1  # in units of the score: what the surrogate cannot predict of one result

Kept = list[Any] | Range


class Drop(NamedTuple):
    """One step of a narrowing, with the predicted mean ranks of pipelines with what went and what stayed."""

    name: str
    kept: Kept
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
    results: int  # that it rests on
    datasets: int


class Portfolio(NamedTuple):
    pipelines: list[Pipeline]  # whose components stay
    others: list[Pipeline]  # drawn from the whole space, to say what went


def narrow(
    space: Space,
    profiles: Profiles,
    regrets: np.ndarray,
    results: int,
    *,
    start: Mapping[str, Any],
    protected: Mapping[str, list[Any]],
    valid: Callable[[Pipeline], bool] | None = None,
    portfolio: Portfolio | None = None,
    seed: int = 0,
) -> Narrowing:
    """Go on from the changes in `start`. Values in `protected` stay, and only `valid` pipelines count.

    `regrets` has a row for each of the profiles' datasets, with its regrets at evenly spaced ranks.
    `results` is how many the profiles learnt from.
    """
    changes, drops, ranks, expected = dict(start), list[Drop](), dict[str, float](), []
    # Small gains are the surrogate's own noise after few results, and may not carry over from few datasets.
    least = max(_LEAST_GAIN, results**-0.5) + len(regrets) ** -2
    by_choice, scale = not is_listable(space), None
    size, pools = _POOL, _MOST_POOLS
    if portfolio:
        pool = _Pool(
            space, space, [*portfolio.others, *portfolio.pipelines], by_choice, profiles, regrets, seed
        )
        ranks, expected, scale = pool.predictor_ranks(), [pool.expected_rank()], pool.regrets()
        drops = list(pool.keep_components(space, protected, changes))
        changes |= {drop.name: drop.kept for drop in drops}
        size, pools = _POOL_AFTER_PORTFOLIO, _POOLS_AFTER_PORTFOLIO
    for number in range(pools + 1):
        smaller, count = space.narrow(changes), len(drops)
        pipelines = smaller.sample(size, seed + number, stratified=by_choice, where=valid)
        if not pipelines:
            raise PipeembError(f"No pipeline of {space.name} can work on this data. Choose another space.")
        pool = _Pool(smaller, space, pipelines, by_choice, profiles, regrets, seed)
        ranks |= pool.predictor_ranks()
        expected.append(pool.expected_rank())
        scale = pool.regrets() if scale is None else scale
        while number < pools and pool.share_left > _LEAST_LEFT:
            if (drop := pool.take_best(space.parameters | changes, protected, scale, least)) is None:
                break
            drops.append(drop)
            changes[drop.name] = drop.kept
        if len(drops) == count:
            break
    changes = {name: kept for name, kept in changes.items() if name in (*pool.values, *space.roles)}
    drops = [drop for drop in drops if drop.name in changes]
    return Narrowing(smaller, changes, drops, expected[0], expected[-1], ranks, results, len(regrets))


def is_listable(space: Space) -> bool:
    with suppress(NotApplicable):  # some cannot be counted
        return space.size <= _LISTABLE
    return False


class _Option(NamedTuple):
    """What could be kept of one parameter, with the pool's rows that would go and those that would stay."""

    name: str
    kept: Kept
    going: np.ndarray
    staying: np.ndarray


class _Pool:
    """Drawn pipelines, each weighted by its chance of being drawn from what is left of the space.

    `by_choice`, each choice is taken evenly, as optimisers take them. Otherwise each pipeline is.
    """

    def __init__(
        self,
        space: Space,
        whole: Space,
        pipelines: list[Pipeline],
        by_choice: bool,
        profiles: Profiles,
        regrets: np.ndarray,
        seed: int,
    ) -> None:
        rng, outputs = np.random.default_rng(seed), profiles.outputs(pipelines)
        datasets = rng.permutation(len(regrets))[:_MOST_DATASETS]
        scores = profiles.scores_of(outputs).T[datasets]
        prices = TIME_PRICE * np.log(profiles.seconds_of(outputs) + QUICK_SECONDS) + length_prices(pipelines)
        noisy = scores + prices - prices.min() + _NOISE * rng.normal(size=scores.shape)
        self._order, levels = np.argsort(noisy, axis=1), np.linspace(0, 1, regrets.shape[1])
        in_order = rank_of(np.take_along_axis(noisy, self._order, axis=1))
        costs = [np.interp(own, levels, each) for own, each in zip(in_order, regrets[datasets], strict=True)]
        self._steps = np.diff(costs, prepend=0).astype(np.float32)
        self._ranks = rank_of(scores)

        self._by_choice, self._predictors = by_choice, np.array([each.predictor or "" for each in pipelines])
        _, own, counts = np.unique(self._predictors, return_inverse=True, return_counts=True)
        weights = 1 / counts[own] if by_choice else np.ones(len(own))  # a small predictor soon runs out
        self._weights = weights / weights.sum()
        self._draws = (self._weights * max(len(own), 0 if by_choice else _POOL)).clip(
            1
        )  # that each stands for
        self._whole, self._options = whole.parameters, dict[str, list[_Option]]()
        self.values: dict[str, dict[int, Any]] = {}
        for row, pipeline in enumerate(pipelines):
            for name, value in space.params(pipeline).items():
                self.values.setdefault(name, {})[row] = value

    @property
    def share_left(self) -> float:
        return float(np.mean(self._weights > 0))

    def predictor_ranks(self) -> dict[str, float]:
        means, names = self._ranks.mean(axis=0), filter(None, np.unique(self._predictors))
        return {str(name): round(float(means[self._predictors == name].mean()), 4) for name in names}

    def expected_rank(self) -> float:
        order = np.argsort(self._ranks, axis=1)
        steps = np.diff(np.take_along_axis(self._ranks, order, axis=1), prepend=0)
        return float((_all_worse(self._weights, order, DRAWS[:1])[0] * steps).sum(axis=1).mean())

    def keep_components(
        self, space: Space, used: Mapping[str, list[Any]], settled: Container[str]
    ) -> Iterator[Drop]:
        """Of each choice among components, drop those that are not `used`. A step may still be left out."""
        means = self._ranks.mean(axis=0)
        for name, dimension in space.dimensions.items():
            domain = self._whole[name]
            if not dimension.picks_component or name in settled or not isinstance(domain, list):
                continue
            kept = [value for value in domain if value is None or value in used.get(name, ())]
            rows = self.values.get(name, {})
            going, staying = ([row for row in rows if (rows[row] in kept) == side] for side in (False, True))
            if going and staying:
                yield Drop(name, kept, float(means[going].mean()), float(means[staying].mean()))

    def take_best(
        self, domains: Mapping[str, Kept], protected: Mapping[str, list[Any]], scale: np.ndarray, least: float
    ) -> Drop | None:
        """Make the drop that gains most, if any surely gains the `least` share of the regrets in `scale`."""
        for name in self.values.keys() - self._options.keys():
            self._options[name] = list(
                _options(name, domains[name], self.values[name], protected.get(name, []))
            )
        options = [option for name in sorted(self._options) for option in self._options[name]]
        options = [
            option for option in options if _span(option.kept, self._whole[option.name]) >= _LEAST_SPAN
        ]
        before = self.regrets()
        if not options or not scale.all():
            return None
        # A slope overrates a large drop, so the likeliest few are worked out in full.
        slopes = self._slopes(options, scale)
        likely = [options[at] for at in np.argsort(-slopes, kind="stable")[:_CHECKED] if slopes[at] >= least]
        gains = [np.mean((before - self.regrets(self._without(option))) / scale) for option in likely]
        if max(gains, default=0) < least:
            return None
        best, means = likely[np.argmax(gains)], self._ranks.mean(axis=0)
        ranks = [np.average(means[rows], weights=self._weights[rows]) for rows in (best.going, best.staying)]
        self._weights = self._without(best)
        del self._options[best.name]
        return Drop(best.name, best.kept, *map(float, ranks))

    def _without(self, option: _Option) -> np.ndarray:
        weights = self._weights.copy()
        if self._by_choice:  # the parameter's other values take over its chance
            weights[option.staying] *= 1 + weights[option.going].sum() / weights[option.staying].sum()
        weights[option.going] = 0
        return np.asarray(weights / weights.sum())

    def regrets(self, weights: np.ndarray | None = None) -> np.ndarray:
        """For each number of draws, the expected regret of the best."""
        weights = self._weights if weights is None else weights
        return np.array(
            [(worse * self._steps).sum(axis=1).mean() for worse in _all_worse(weights, self._order, DRAWS)]
        )

    def _slopes(self, options: list[_Option], regrets: np.ndarray) -> np.ndarray:
        """Each option's gain to first order, or 0 unless what goes is surely worse than what stays."""
        others = _all_worse(self._weights, self._order, tuple(draws - 1 for draws in DRAWS))
        rise = sum(
            worse * np.float32(draws / regret)
            for worse, draws, regret in zip(others, DRAWS, regrets, strict=True)
        )
        harm = np.empty_like(self._steps)  # how the regret rises with each pipeline's chance
        np.put_along_axis(harm, self._order, (rise * self._steps).cumsum(axis=1) / len(DRAWS), axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            going = self._summary([option.going for option in options], harm)
            staying = self._summary([option.staying for option in options], harm)
            gaps = going.means - staying.means
            # Chance has two ways in: the pipelines that were drawn, and the datasets that are known.
            by_datasets = gaps.var(axis=1) / max(gaps.shape[1] - 1, 1)
            doubt = np.sqrt(_SURE**2 * (going.variance + staying.variance) + by_datasets)
            is_sure = (gaps.mean(axis=1) > doubt) & (np.minimum(going.seen, staying.seen) >= _FEWEST_SEEN)
            overall = (going.means.mean(axis=1) - self._weights @ harm.mean(axis=0)) / (1 - going.chance)
            return np.where(is_sure, going.chance * (gaps.mean(axis=1) if self._by_choice else overall), 0)

    def _summary(self, groups: list[np.ndarray], harm: np.ndarray) -> "_Summary":
        rows, ends = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
        weights = csr_array(
            (self._weights[rows].astype(np.float32), rows, ends), (len(groups), harm.shape[1])
        )
        chance, count = weights.sum(axis=1), (weights > 0) @ self._draws
        means = weights @ harm.T / chance[:, None]
        spread = weights @ harm.mean(axis=0, dtype=float) ** 2 / chance - means.mean(axis=1) ** 2
        return _Summary(chance, count, means, spread.clip(0) / count)


class _Summary(NamedTuple):
    """Of groups of pipelines."""

    chance: np.ndarray
    seen: np.ndarray
    means: np.ndarray  # of the harm, on each dataset
    variance: np.ndarray  # of its mean over the datasets


def _all_worse(weights: np.ndarray, order: np.ndarray, draws: tuple[int, ...]) -> list[np.ndarray]:
    """For pipelines in each dataset's order, the chance that none of so many draws is better than each."""
    chances = weights.astype(np.float32)[order]
    logs = np.log((1 - chances.cumsum(axis=1) + chances).clip(0.2, 1))  # any less comes to nothing
    return [np.exp(count * logs) for count in draws]


def _options(name: str, domain: Kept, values: Mapping[int, Any], protected: list[Any]) -> Iterator[_Option]:
    rows = np.fromiter(values, int)
    if isinstance(domain, Range):
        drawn = np.fromiter(values.values(), float)
        for kept in (_part(domain, *ends) for share in _TRIMS for ends in ((share, 1), (0, 1 - share))):
            if kept is not None and all(kept.low <= number <= kept.high for number in protected):
                inside = (kept.low <= drawn) & (drawn <= kept.high)
                yield _Option(name, kept, rows[~inside], rows[inside])
        return
    texts = np.array([repr(value) for value in values.values()])
    # Numbers go from the ends, so that what stays has no holes.
    staying = set(map(repr, [*protected, *sorted(filter(is_number, domain))[1:-1]]))
    for value in domain if len(domain) > 1 else ():
        if repr(value) not in staying and not isinstance(value, Range):
            gone = texts == repr(value)
            yield _Option(name, [other for other in domain if other is not value], rows[gone], rows[~gone])


def _span(part: Kept, whole: Kept) -> float:
    if isinstance(part, Range) and isinstance(whole, Range):
        return whole.position(part.high) - whole.position(part.low)
    return 1.0


def _part(whole: Range, start: float, end: float) -> Range | None:
    """A part of a range by position, with ends as people write them. None if it is no smaller, or a point."""

    def rounded(number: float) -> float:
        return round(number) if whole.integer else float(f"{number:.2g}")

    low = whole.low if start == 0 else max(whole.low, rounded(whole.at(start)))
    high = whole.high if end == 1 else min(whole.high, rounded(whole.at(end)))
    return Range(low, high, whole.integer, whole.log) if 0 < high - low < whole.high - whole.low else None
