"""What one dataset's results add to the knowledge: a Gaussian process over the pipelines' scores."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import ndtr

from pipeemb.frames import ranked
from pipeemb.pipeline import Pipeline
from pipeemb.surrogate.profiles import Profiles

_MOST_RESULTS, _MOST_TO_TUNE = 800, 200
# The variances of what no known dataset shows, and of the noise. The first of each is the usual one.
_NOVELTIES, _NOISES = (0.008, 0.003, 0.02, 0.05), (0.012, 0.004, 0.03)
TRUSTED = 0.65  # of the covariance over the known datasets, the rest of which is their noise
_SETTINGS_REACH, _PROFILE_REACH = 24.0, 0.04  # squared distances
_GRID = np.linspace(-0.6, 1.6, 111)
_BATCH = 4000


class Described(NamedTuple):
    """Pipelines as the process sees them."""

    expected: np.ndarray  # the mean score over the known datasets
    deviations: np.ndarray  # from that mean; their inner product is the covariance over the datasets
    settings: np.ndarray
    seconds: np.ndarray

    def take(self, rows: slice | np.ndarray) -> "Described":
        return Described(*(part[rows] for part in self))


def describe(profiles: Profiles, pipelines: Sequence[Pipeline]) -> Described:
    outputs = profiles.outputs(pipelines)
    scores = profiles.scores_of(outputs)
    expected = scores.mean(axis=1)
    deviations = (scores - expected[:, None]) * np.sqrt(TRUSTED / scores.shape[1])
    return Described(
        expected, deviations, profiles.features(pipelines).toarray(), profiles.seconds_of(outputs)
    )


class Process:
    """Starts from the profiles' mean and covariance, and departs from them as far as the results demand."""

    def __init__(self, tried: Described, losses: np.ndarray) -> None:
        self._tried = tried
        self._novelty, self._noise = _NOVELTIES[0], _NOISES[0]
        if not len(losses):
            return
        known, novel = _covariances(self._tried, self._tried)
        spread = np.sqrt(known.diagonal() + self._novelty + self._noise)
        self.scores = _as_scores(losses, self._tried.expected, spread)
        residuals = self.scores - self._tried.expected
        self._novelty, self._noise = _likeliest(known, novel, residuals)
        self._factor = cho_factor(known + self._novelty * novel + self._noise * np.eye(len(losses)), True)
        self._weights = cho_solve(self._factor, residuals)

    @classmethod
    def of(cls, profiles: Profiles, pipelines: Sequence[Pipeline], losses: np.ndarray) -> "Process":
        """A failure has an infinite loss. Of very many results it takes some, evenly from best to worst."""
        spaced = np.linspace(0, len(losses) - 1, min(len(losses), _MOST_RESULTS)).round().astype(int)
        kept = np.sort(np.argsort(losses, kind="stable")[spaced])
        return cls(describe(profiles, [pipelines[row] for row in kept]), losses[kept])

    def forecast(self, pipelines: Described) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each score."""
        mean = pipelines.expected.copy()
        variance = np.square(pipelines.deviations).sum(axis=1) + self._novelty
        for start in range(0, len(mean) if len(self._tried.expected) else 0, _BATCH):
            rows = slice(start, start + _BATCH)
            known, novel = _covariances(self._tried, pipelines.take(rows))
            cross = known + self._novelty * novel
            mean[rows] += self._weights @ cross
            variance[rows] -= np.square(solve_triangular(self._factor[0], cross, lower=True)).sum(axis=0)
        return mean, np.sqrt(variance.clip(1e-8))

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each result's score, and that score as the other results predict it."""
        precision = cho_solve(self._factor, np.eye(len(self.scores))).diagonal()
        return self.scores, self.scores - self._weights / precision


def expected_improvement(gain: np.ndarray, spread: np.ndarray) -> np.ndarray:
    z = gain / spread
    return np.asarray(gain * ndtr(z) + spread * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def _covariances(some: Described, others: Described) -> tuple[np.ndarray, np.ndarray]:
    """As over the known datasets, and of effects that none of them has."""
    alike = _squared_distances(some.deviations, others.deviations)
    alike += np.square(some.expected[:, None] - others.expected)
    novel = np.exp(-alike / _PROFILE_REACH)
    novel += np.exp(-_squared_distances(some.settings, others.settings) / _SETTINGS_REACH)
    return some.deviations @ others.deviations.T, novel / 2


def _squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(np.square(some).sum(1)[:, None] + np.square(others).sum(1) - 2 * some @ others.T)


def _as_scores(losses: np.ndarray, expected: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The scores that these pipelines are likely to have between them, dealt out in the order of the losses.

    Ranking them among themselves would not do: the worst of ten good pipelines is not the worst of a space.
    """
    share_below = ndtr((_GRID[:, None] - expected) / spread).mean(axis=1)
    return np.asarray(np.interp((ranked(losses) - 0.5) / len(losses), share_below, _GRID).clip(0, 1))


def _likeliest(known: np.ndarray, novel: np.ndarray, residuals: np.ndarray) -> tuple[float, float]:
    rows = np.arange(len(residuals))[:: -(-len(residuals) // _MOST_TO_TUNE)]
    known, novel, residuals = known[np.ix_(rows, rows)], novel[np.ix_(rows, rows)], residuals[rows]

    def surprise(variances: tuple[float, float]) -> float:
        novelty, noise = variances
        factor = cho_factor(known + novelty * novel + noise * np.eye(len(rows)), True)
        unusual = np.log(novelty / _NOVELTIES[0]) ** 2 + np.log(noise / _NOISES[0]) ** 2
        return float(
            residuals @ cho_solve(factor, residuals) + 2 * np.log(factor[0].diagonal()).sum() + unusual
        )

    return min(product(_NOVELTIES, _NOISES), key=surprise)
