"""The effect of each parameter on the ranks, and of the one pair that most clearly acts together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

_MOST_MODELLED = 10  # parameters
_ROUNDS = 15
_SLIGHT = 0.005  # of the variance of the ranks
_BROAD_SHAPES = 3  # of each parameter, whose products make the effect of a pair
_PAIR_VARIANCES = np.array([0.03, 0.1, 0.3, 1.0])[:, None]
_CONVINCING = 3.0  # the log of a Bayes factor


@dataclass(frozen=True)
class Effects:
    """Parameters go by their numbers. Those without an effect are left out, and the strongest is first."""

    weights: dict[int, np.ndarray]
    fitted: dict[int, np.ndarray]  # at each trial, in standard deviations of the ranks
    pair: tuple[int, ...] = ()
    joint: np.ndarray | float = 0.0  # what the pair adds at each trial

    def explained(self, numbers: Collection[int]) -> float:
        """The share of the ranks' variance that these parameters account for."""
        joint = self.joint if set(self.pair) <= set(numbers) else 0.0
        return float(np.var(sum((self.fitted.get(number, 0.0) for number in numbers), joint)))


NOTHING = Effects({}, {})


def fit_effects(designs: Mapping[int, np.ndarray], ranks: np.ndarray, paired: Sequence[int]) -> Effects:
    """A design has a row for each trial and a column for each shape that an effect may take."""
    if not designs:
        return NOTHING
    target = (ranks - ranks.mean()) / ranks.std()
    centred = {number: design - design.mean(axis=0) for number, design in designs.items()}
    kept = sorted(centred, key=lambda number: -((target @ centred[number]) ** 2).sum())[:_MOST_MODELLED]
    own = [centred[number] for number in kept]
    weights, noise = _regression(own, target)

    def product(pair: tuple[int, ...]) -> np.ndarray:
        first, second = (centred[number][:, :_BROAD_SHAPES] for number in pair)
        both = (first[:, :, None] * second[:, None]).reshape(len(target), -1)
        return np.asarray(both - both.mean(axis=0))

    left = target - np.hstack(own) @ np.concatenate(weights)
    pairs = combinations([number for number in kept if number in paired], 2)
    evidence = {pair: _evidence(product(pair), left, noise) for pair in pairs}
    pair: tuple[int, ...] = ()
    joint = 0.0
    if evidence and max(evidence.values()) > _CONVINCING:
        pair = max(evidence, key=evidence.__getitem__)
        *weights, last = _regression([*own, product(pair)], target)[0]
        joint = product(pair) @ last
    fitted = {number: centred[number] @ each for number, each in zip(kept, weights, strict=True)}
    strong = sorted((n for n in kept if fitted[n].var() > _SLIGHT), key=lambda n: -fitted[n].var())
    return Effects({number: weights[kept.index(number)] for number in strong}, fitted, pair, joint)


def _evidence(design: np.ndarray, target: np.ndarray, noise: float) -> float:
    """The log of how much likelier the target is with this design than as noise alone."""
    sizes, directions = np.linalg.eigh(design.T @ design / noise)
    along, grown = directions.T @ design.T @ target / noise, 1 + _PAIR_VARIANCES * sizes
    return float((_PAIR_VARIANCES * along**2 / grown - np.log(grown)).sum(axis=1).max() / 2)


def _regression(designs: list[np.ndarray], target: np.ndarray) -> tuple[list[np.ndarray], float]:
    """Bayesian weights and the noise. MacKay's rule gives each design a variance, so idle ones vanish."""
    widths = [design.shape[1] for design in designs]
    whole, group = np.hstack(designs), np.repeat(range(len(designs)), widths)
    gram, moments = whole.T @ whole, whole.T @ target
    variances, noise = np.full(len(designs), 1 / len(designs)), 0.5
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / variances[group]))
        weights = covariance @ moments / noise
        determined = 1 - covariance.diagonal() / variances[group]
        variances = (np.bincount(group, weights**2) / np.bincount(group, determined).clip(1e-9)).clip(1e-4)
        freedom = max(len(target) - 1 - determined.sum(), 1)
        noise = max(((target - whole @ weights) ** 2).sum() / freedom, 1e-3)
    return np.split(weights, np.cumsum(widths)[:-1]), noise
