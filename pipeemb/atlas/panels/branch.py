"""Choosing the two directions of one branch from the ranks of its trials."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from pipeemb.atlas.panels.projection import SIZE, Direction, Table
from pipeemb.atlas.panels.scales import UNUSED, Scale
from pipeemb.atlas.quality import explained_share
from pipeemb.space import Space

_FEWEST_TO_LEARN, _FEWEST_TO_COMPARE = 8, 25  # trials
_MOST_MODELLED, _MOST_PAIRED = 10, 7  # parameters
_MOST_COMPARED = 400  # trials
_ROUNDS = 15
_SMOOTH = 0.23  # the length, on a scale from 0 to 1, over which an effect changes
_SLIGHT = 0.005  # of the variance of the ranks
_WORTH_MIXING = 0.05  # of explained share; two plain axes are easier to read
_MOSTLY = 0.6  # of a branch, in which a parameter must be used to be an axis by itself
_QUANTILES = 17


class Branch:
    """The trials and the references of one branch, read on the scale of each parameter that varies there."""

    def __init__(self, space: Space, tried: Table, references: Table) -> None:
        self.references, self._tried = references, tried
        rows = [*tried.rows, *references.rows]
        active = set().union(*rows)
        scales = []
        for name, domain in space.parameters.items():
            if name in active:
                seen = {repr(value): value for value in (row.get(name, UNUSED) for row in rows)}
                if len(seen) > 1:
                    scales.append(Scale.of(name, domain, seen.values()))
        # Where the trials cannot tell, the parameters that fill a panel best come first.
        self.scales = sorted(scales, key=lambda scale: (UNUSED in scale.levels, scale.listed, -scale.size))
        used = [np.mean([scale.name in row for row in references.rows or rows]) for scale in self.scales]
        self._plain = [number for number, share in enumerate(used) if share >= min(_MOSTLY, max(used))]
        self._read = cache(self._read_anew)
        self._design = cache(self._design_anew)

    def _read_anew(self, table: Table, number: int, side: int) -> tuple[np.ndarray, np.ndarray]:
        scale = self.scales[number]
        return scale.read(table.values(scale.name), table.jitter[:, side])

    def _design_anew(self, number: int) -> np.ndarray:
        index, scale = self._read(self._tried, number, 1)[0], self.scales[number]
        return np.maximum(0, 1 - abs(index[:, None] - np.arange(scale.size))) @ _shapes(scale)

    def place(self, both: tuple[Direction, Direction]) -> np.ndarray:
        """Where the trials lie in a panel with these directions."""
        along = [
            each.along(
                [self._read(self._tried, self.scales.index(scale), side) for scale in each.scales],
                self._tried.jitter[:, side],
            )
            for side, each in enumerate(both)
        ]
        return np.column_stack(along) * SIZE

    def choose(self, rows: np.ndarray, ranks: np.ndarray) -> list[tuple[Direction, Direction]]:
        """From these trials alone, the directions to use, and then the best two plain ones."""
        effects = self._effects(rows, ranks)
        order = list(dict.fromkeys(number for number in [*effects, *self._plain] if number in self._plain))
        plain = [Direction([self.scales[number]]) for number in order[:_MOST_PAIRED]]
        plain += [Direction()] * (2 - len(plain))
        if len(rows) < _FEWEST_TO_COMPARE or len(self.scales) < 3 or np.ptp(ranks) == 0:
            return [(plain[0], plain[1])] * 2

        def share(both: tuple[Direction, Direction]) -> float:
            return explained_share(self.place(both)[rows[:_MOST_COMPARED]], ranks[:_MOST_COMPARED])

        # Two parameters may matter only together, which their separate effects do not show.
        pairs = list(combinations(plain, 2))
        shares = np.array(list(map(share, pairs)))
        pair = pairs[shares.argmax() if shares.max() > shares[0] + _WORTH_MIXING else 0]
        if len(others := {number: at for number, at in effects.items() if number != order[0]}) > 1:
            mixed = plain[0], self._mixed(others)
            if share(mixed) > share(pair) + _WORTH_MIXING:
                return [mixed, pair]
        return [pair, pair]

    def _mixed(self, effects: dict[int, np.ndarray]) -> Direction:
        direction = Direction([self.scales[n] for n in effects], [at.tolist() for at in effects.values()])
        sums = direction.summed([self._read(self.references, number, 1) for number in effects])
        noise = float(sums.std() * (0.4 if len(np.unique(sums)) < 50 else 0) + 1e-6)
        quantiles = np.quantile(sums + noise * self.references.jitter[:, 1], np.linspace(0, 1, _QUANTILES))
        return replace(direction, noise=noise, quantiles=(quantiles + 1e-9 * np.arange(_QUANTILES)).tolist())

    def _effects(self, rows: np.ndarray, ranks: np.ndarray) -> dict[int, np.ndarray]:
        """By the number of its scale, the effect of each parameter that has one, the strongest first."""
        if len(rows) < _FEWEST_TO_LEARN or np.ptp(ranks) == 0 or not self.scales:
            return {}
        target = (ranks - ranks.mean()) / ranks.std()
        designs = {n: (own := self._design(n)[rows]) - own.mean(axis=0) for n in range(len(self.scales))}
        promise = {number: ((target @ design) ** 2).sum() for number, design in designs.items()}
        kept = sorted(designs, key=lambda number: -promise[number])[:_MOST_MODELLED]
        weights = dict(zip(kept, _additive([designs[number] for number in kept], target), strict=True))
        size = {number: (designs[number] @ weights[number]).var() for number in kept}
        strong = sorted((number for number in kept if size[number] > _SLIGHT), key=lambda n: -size[n])
        return {number: _shapes(self.scales[number]) @ weights[number] for number in strong}


def _shapes(scale: Scale) -> np.ndarray:
    """Being unused has no effect of its own, as that belongs to the choice that switches it off."""
    unused = UNUSED in scale.levels
    return np.pad(_smooth_shapes(len(scale.knots), scale.size - unused), (0, int(unused)))


@cache
def _smooth_shapes(knots: int, size: int) -> np.ndarray:
    """A square root of the prior covariance of an effect: smooth over numbers, and free on other values."""
    gaps = abs(np.subtract.outer(*[np.linspace(0, 1, knots)] * 2)) / _SMOOTH
    covariance, centring = np.eye(size), np.eye(size) - 1 / size
    covariance[:knots, :knots] = np.exp(-gaps) * (1 + gaps)
    values, vectors = np.linalg.eigh(centring @ covariance @ centring)
    return np.asarray(vectors * np.sqrt(values.clip(min=0) / (values.mean() or 1)))


def _additive(designs: list[np.ndarray], target: np.ndarray) -> list[np.ndarray]:
    """Bayesian regression with a variance for each design, set by MacKay's rule, so that idle ones vanish."""
    widths = [design.shape[1] for design in designs]
    whole, group = np.hstack(designs), np.repeat(range(len(designs)), widths)
    gram, moments = whole.T @ whole, whole.T @ target
    variances, noise = np.full(len(designs), 1 / len(designs)), 0.5
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / variances[group]))
        weights = covariance @ moments / noise
        determined = 1 - covariance.diagonal() / variances[group]
        variances = (np.bincount(group, weights**2) / np.bincount(group, determined).clip(1e-9)).clip(1e-4)
        left = max(len(target) - 1 - determined.sum(), 1)
        noise = max(((target - whole @ weights) ** 2).sum() / left, 1e-3)
    return np.split(weights, np.cumsum(widths)[:-1])
