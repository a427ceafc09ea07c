"""Choosing the two directions of one branch from the ranks of its trials."""

from dataclasses import replace
from functools import cache

import numpy as np

from pipeemb.atlas.panels.effects import NOTHING, fit_effects
from pipeemb.atlas.panels.projection import SIZE, Direction, Table
from pipeemb.atlas.panels.scales import UNUSED, Scale
from pipeemb.atlas.quality import explained_share
from pipeemb.space import Space

_FEWEST_TO_LEARN, _FEWEST_TO_MIX = 8, 25  # trials
_SMOOTH = 0.23  # the length, on a scale from 0 to 1, over which an effect changes
_CLEARLY = 0.04  # more explained share, for which to give up the simpler choice
_MOST_RIVALS = 5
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
        sample = references.rows or rows
        used = [sum(scale.name in row for row in sample) / len(sample) for scale in self.scales]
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
        found = NOTHING
        if len(rows) >= _FEWEST_TO_LEARN and np.ptp(ranks) > 0:
            designs = {number: self._design(number)[rows] for number in range(len(self.scales))}
            found = fit_effects(designs, ranks, self._plain if len(rows) >= _FEWEST_TO_MIX else [])
        order = [number for number in dict.fromkeys([*found.weights, *self._plain]) if number in self._plain]
        best = max([order[:2], sorted(found.pair, key=order.index)], key=found.explained)
        if len(rows) < _FEWEST_TO_MIX or len(order) < 2:
            return [self._plain_axes(best)] * 2

        def share(both: tuple[Direction, Direction]) -> float:
            return explained_share(self.place(both)[rows], ranks)

        # The model proposes, and the map decides: a search's crowded trials can mislead a smooth model.
        rivals = [[order[0], other] for other in order[1:_MOST_RIVALS] if [order[0], other] != best]
        best = max(
            [best, *rivals], key=lambda pair: share(self._plain_axes(pair)) + _CLEARLY * (pair == best)
        )
        plain = self._plain_axes(best)
        others = {
            n: _shapes(self.scales[n]) @ weights for n, weights in found.weights.items() if n != best[0]
        }
        if len(others) > 1 and share(mixed := (plain[0], self._mixed(others))) > share(plain) + _CLEARLY:
            return [mixed, plain]
        return [plain, plain]

    def _plain_axes(self, numbers: list[int]) -> tuple[Direction, Direction]:
        x, y, *_ = [*(Direction([self.scales[number]]) for number in numbers), Direction(), Direction()]
        return x, y

    def _mixed(self, effects: dict[int, np.ndarray]) -> Direction:
        direction = Direction([self.scales[n] for n in effects], [at.tolist() for at in effects.values()])
        sums = direction.summed([self._read(self.references, number, 1) for number in effects])
        noise = float(sums.std() * (0.4 if len(np.unique(sums)) < 50 else 0) + 1e-6)
        quantiles = np.quantile(sums + noise * self.references.jitter[:, 1], np.linspace(0, 1, _QUANTILES))
        return replace(direction, noise=noise, quantiles=(quantiles + 1e-9 * np.arange(_QUANTILES)).tolist())


def _shapes(scale: Scale) -> np.ndarray:
    """Being unused has no effect of its own, as that belongs to the choice that switches it off."""
    unused = int(UNUSED in scale.levels)
    return np.pad(_smooth_shapes(len(scale.knots), scale.size - unused), (0, unused))


@cache
def _smooth_shapes(knots: int, size: int) -> np.ndarray:
    """A square root of the prior covariance of an effect: smooth over numbers, and free on other values.

    Its broadest shapes come first.
    """
    gaps = abs(np.subtract.outer(*[np.linspace(0, 1, knots)] * 2)) / _SMOOTH
    covariance, centring = np.eye(size), np.eye(size) - 1 / size
    covariance[:knots, :knots] = np.exp(-gaps) * (1 + gaps)
    values, vectors = np.linalg.eigh(centring @ covariance @ centring)
    return np.asarray(vectors * np.sqrt(values.clip(min=0) / (values.mean() or 1)))[:, ::-1]
