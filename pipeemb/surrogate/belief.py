"""What results add to the knowledge in a space of ranges: a Gaussian process that learns what to trust.

`process.py` chooses among many components from few results, and keeps its settings. Here the results also
say how much each parameter matters, and whether the knowledge holds at all.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from pipeemb.frames import ranked

# Each part of the covariance: its usual variance where the knowledge holds, and where it does not; and how
# far the logarithm may stray from that.
_PARTS = {
    "level": (0.01, 0.01, 0.01),  # all results are better or worse than expected
    "slope": (0.01, 0.1, 2.0),  # the knowledge overstates differences, or has them backwards
    "known": (0.8, 0.02, 0.7),  # the dataset departs from the mean as known datasets do
    "alike": (0.003, 0.0003, 1.0),  # settings that the knowledge cannot tell apart depart alike
    "near": (0.005, 0.03, 1.2),  # so do settings whose values are near
    "noise": (0.002, 0.001, 1.2),
}
_USUAL, _WITHOUT, _STRAY = np.array(list(_PARTS.values())).T
_DOUBT = 1.5  # the logarithm of the odds that the knowledge holds
_LENGTH_WITHOUT = 0.7  # times the usual lengths
_LENGTH_STRAY, _PROFILE_REACH = 1.0, 0.04
_FEWEST_TO_TUNE, _MOST_TO_TUNE, _STEPS = 4, 70, 8
_WORST_GAP = 30
_GRID = np.linspace(-0.8, 1.8, 131)
_BY_VALUE, _USUAL_GAP = 0.85, 0.4
_SAME = 0.08  # of a length; a setting this near a tried one is no new draw from the noise


class Points(NamedTuple):
    expected: np.ndarray  # the mean score over the known datasets
    deviations: np.ndarray  # their inner product is the covariance over the datasets
    coordinates: np.ndarray  # of the user's own values, about 1 across

    def take(self, rows: np.ndarray) -> "Points":
        return Points(*(part[rows] for part in self))


def as_scores(losses: np.ndarray, points: Points) -> np.ndarray:
    """The scores that these points are likely to have between them, dealt out in the order of the losses.

    They are then spaced partly as the losses are, so that two near-equal results say little.
    """
    spread = np.sqrt(_variances(_USUAL, points) - _USUAL[0])
    share_below = ndtr((_GRID[:, None] - points.expected) / spread).mean(axis=1)
    dealt = np.interp((ranked(losses) - 0.5) / len(losses), share_below, _GRID)
    is_scored = np.isfinite(losses)
    gaps = losses[is_scored] - losses[is_scored].min(initial=np.inf)
    if len(gaps) > 2 and (usual := np.quantile(gaps, _USUAL_GAP)) > 0:
        spaced, own = np.log1p(gaps.clip(max=_WORST_GAP * usual) / usual), dealt[is_scored]
        spaced = own.mean() + (spaced - spaced.mean()) * own.std() / spaced.std()
        dealt[is_scored] += _BY_VALUE * (spaced - own)
        dealt[~is_scored] = dealt.max()
    return np.asarray(dealt)


class Trust(NamedTuple):
    """What a belief takes for granted."""

    lengths: np.ndarray  # how far each coordinate's effect reaches
    sizes: np.ndarray = _USUAL
    in_knowledge: bool = True


class Belief:
    def __init__(self, tried: Points, scores: np.ndarray, trust: Trust) -> None:
        self._tried, self.trust = tried, trust
        self._centre = float(tried.expected.mean()) if len(scores) else 0.0
        if len(scores):
            self._factor = cho_factor(self._between(tried) + trust.sizes[-1] * np.eye(len(scores)), True)
            self._residuals = scores - self._expected(tried)
            self._weights = cho_solve(self._factor, self._residuals)

    @classmethod
    def learnt(cls, tried: Points, scores: np.ndarray, lengths: np.ndarray) -> "Belief":
        """With the trust under which these results are likeliest."""
        usual = cls(tried, scores, Trust(lengths))
        if len(scores) < _FEWEST_TO_TUNE:
            return usual
        without = cls(tried, scores, Trust(lengths * _LENGTH_WITHOUT, _WITHOUT, in_knowledge=False))
        start = without if without._surprise() + _DOUBT < usual._surprise() else usual
        return cls(tried, scores, start._tuned())

    def forecast(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the score that a trial would get."""
        if not len(self._tried.expected):
            return points.expected, self.prior_spread(points)
        cross = self._between(points)
        explained = np.square(solve_triangular(self._factor[0], cross, lower=True, check_finite=False))
        variance = (
            self.prior_spread(points) ** 2 + self.trust.sizes[1] * (points.expected - self._centre) ** 2
        )
        return self._expected(points) + self._weights @ cross, np.sqrt(
            (variance - explained.sum(axis=0)).clip(1e-9)
        )

    def novelty(self, points: Points) -> np.ndarray:
        """From 0 for a setting that was as good as tried, to 1."""
        apart = cdist(self._tried.coordinates / self.trust.lengths, points.coordinates / self.trust.lengths)
        return np.asarray(1 - np.exp(-np.square(apart.min(axis=0, initial=np.inf) / _SAME)))

    def _expected(self, points: Points) -> np.ndarray:
        return points.expected if self.trust.in_knowledge else np.full(len(points.expected), self._centre)

    def _surprise(self) -> float:
        return float(self._residuals @ self._weights / 2 + np.log(self._factor[0].diagonal()).sum())

    def prior_spread(self, points: Points) -> np.ndarray:
        return np.asarray(np.sqrt(_variances(self.trust.sizes, points)))

    def misfit(self, residuals: np.ndarray) -> np.ndarray:
        """For each row of residuals, twice its negative log-likelihood, less a constant."""
        return np.asarray((residuals.T * cho_solve(self._factor, residuals.T)).sum(axis=0))

    def _between(self, points: Points) -> np.ndarray:
        apart = cdist(self._tried.coordinates / self.trust.lengths, points.coordinates / self.trust.lengths)
        parts = [*self._fixed_parts(self._tried, points), _matern(apart)[0]]
        return np.asarray(sum(size * part for size, part in zip(self.trust.sizes, parts, strict=False)))

    def _fixed_parts(self, some: Points, others: Points) -> list[np.ndarray]:
        known = some.deviations @ others.deviations.T
        own, theirs = (np.square(each.deviations).sum(axis=1) for each in (some, others))
        alike = own[:, None] + theirs - 2 * known + np.square(some.expected[:, None] - others.expected)
        slope = np.outer(some.expected - self._centre, others.expected - self._centre)
        return [np.ones_like(known), slope, known, np.exp(-alike / _PROFILE_REACH)]

    def _tuned(self) -> Trust:
        """The likeliest sizes and lengths, in a few steps from its own."""
        count = len(self._residuals)
        rows = np.linspace(0, count - 1, min(count, _MOST_TO_TUNE)).round().astype(int)
        tried, residuals = self._tried.take(rows), self._residuals[rows]
        fixed, identity = self._fixed_parts(tried, tried), np.eye(len(rows))
        squares = np.square(tried.coordinates[:, None] - tried.coordinates).reshape(len(rows) ** 2, -1)
        usual = np.append(self.trust.sizes, self.trust.lengths)
        stray = np.append(_STRAY, np.full(len(self.trust.lengths), _LENGTH_STRAY))

        def surprise(steps: np.ndarray) -> tuple[float, np.ndarray]:
            sizes, lengths = np.split(usual * np.exp(steps * stray), [len(_USUAL)])
            near, slope = _matern(np.sqrt(squares @ lengths**-2).reshape(identity.shape))
            parts = np.array([*fixed, near, identity]).reshape(len(sizes), -1)
            factor = cho_factor((sizes @ parts).reshape(identity.shape), True, check_finite=False)
            inverse = cho_solve(factor, identity, check_finite=False)
            weights = inverse @ residuals
            pull = (inverse - np.outer(weights, weights)).ravel() / 2
            by_length = sizes[-2] * ((pull * slope.ravel()) @ squares) / lengths**2
            cost = residuals @ weights / 2 + np.log(factor[0].diagonal()).sum() + steps @ steps / 2
            return float(cost), np.append(sizes * (parts @ pull), by_length) * stray + steps

        from scipy.optimize import minimize  # slow to import

        limits, options = [(-3.5, 3.5)] * len(usual), {"maxiter": _STEPS, "maxfun": _STEPS + 2, "ftol": 1e-4}
        steps = minimize(surprise, np.zeros(len(usual)), jac=True, bounds=limits, options=options).x
        sizes, lengths = np.split(usual * np.exp(steps * stray), [len(_USUAL)])
        return self.trust._replace(sizes=sizes, lengths=lengths)


def _variances(sizes: np.ndarray, points: Points) -> np.ndarray:
    return np.asarray(sizes[0] + sizes[2] * np.square(points.deviations).sum(axis=1) + sizes[3:].sum())


def _matern(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel, and its slope by the logarithm of a length, per squared distance along that."""
    scaled = math.sqrt(5) * distances
    decay = np.exp(-scaled)
    return (1 + scaled + scaled**2 / 3) * decay, 5 / 3 * (1 + scaled) * decay
