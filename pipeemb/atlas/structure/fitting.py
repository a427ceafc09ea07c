"""Fitting a structure map: sample references, lay them out, learn the projection, and measure the result."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.atlas.geography import Fitted
from pipeemb.atlas.layout import METRICS, UmapSettings, check_references, lay_out
from pipeemb.atlas.quality import Quality, measure
from pipeemb.atlas.references import CHECKED, Check, choose_references
from pipeemb.atlas.structure.arrangement import arrange
from pipeemb.atlas.structure.circles import Circles, Discs
from pipeemb.atlas.structure.islands import divide, numbers_of
from pipeemb.atlas.structure.learning import learn_network
from pipeemb.embed import Encoder
from pipeemb.progress import note
from pipeemb.space import Space

_MOST_SHOWN = 5000  # more references make a better fit, but only a slower and no clearer picture
_WIDEST = 256
# Numbers differ by less than choices do, so without a push their pipelines would shrink into dots.
_SPREADING = 0.5
_SMALLEST_ISLAND, _SMALLEST_REGION = 0.45, 0.75  # radii; a region needs room for its name
_BALANCED_CHECKED = 1000
_CHOICES: dict[str, tuple[Any, ...]] = {
    "neighbours": (5, 15, 30, 50),
    "min_distance": (0.0, 0.1, 0.5, 0.9),
    "metric": METRICS,
}


class Fitter:
    """Holds what does not depend on UMAP's settings, so that tuning repeats only the rest."""

    def __init__(self, space: Space, encoder: Encoder, seed: int, references: int) -> None:
        check_references(references)
        self._space, self._encoder, self._seed = space, encoder, seed
        stratified, uniform = choose_references(space, references, seed)
        self._references = stratified + uniform
        self._uniform = np.arange(len(stratified), len(self._references))
        vectors = encoder.embed(self._references).astype(float)
        self._islands = divide(self._references)
        self._island = np.array(numbers_of(self._islands, self._references))
        parts = [vectors[self._island == number] for number in range(len(self._islands))]
        self._means = np.array([part.mean(0) for part in parts], dtype=np.float32)
        self._spreads = np.array([np.sqrt(part.var(0).sum()) or 1e-3 for part in parts], dtype=np.float32)
        self._vectors = vectors
        self._checks = [self._check(CHECKED, seed + 2)]
        if len(space.predictors) > 1:
            self._checks.append(self._check(_BALANCED_CHECKED, seed + 2, stratified=True))

    def _check(self, count: int, seed: int, stratified: bool = False) -> Check:
        return Check.drawn(self._space, self._encoder, set(self._references), count, seed, stratified)

    def fit(self, settings: UmapSettings | None) -> Fitted:
        """Without settings the fit is brief: it starts from each circle's principal plane, not from UMAP."""
        circles = self._circles(settings)
        shown = np.sort(np.random.default_rng(self._seed).permutation(len(self._island))[:_MOST_SHOWN])
        references = [self._references[row] for row in shown]
        return Fitted(
            circles,
            self._quality(circles),
            references,
            {"seed": self._seed, **(vars(settings) if settings else {})},
        )

    def _quality(self, circles: Circles) -> Quality:
        uniform, *balanced = (
            measure(circles.place(sample, np.array(circles.island_of(sample))), true, unseen=new)
            for sample, true, new in self._checks
        )
        return replace(uniform, balanced=balanced[0] if balanced else None)

    def _circles(self, settings: UmapSettings | None) -> Circles:
        island, count = self._island, len(self._islands)
        inputs = (self._vectors - self._means[island]) / self._spreads[island, None]
        basis = _basis(inputs)
        layout = lay_out(self._vectors @ basis, island, settings, self._seed)
        weights = learn_network(
            inputs @ basis, island, layout, _SPREADING * self._space.has_ranges, self._seed, not settings
        )
        weights |= {name: (basis @ weights[name]).astype(np.float32) for name in ("linear", "weights1")}
        unit = Discs(
            self._means, self._spreads, **weights, centres=np.zeros((count, 2)), radii=np.ones(count)
        )
        # A squared spread is half the mean tree distance within the island.
        smallest = _SMALLEST_REGION if self._islands[0].others is None else _SMALLEST_ISLAND
        radii = np.maximum((self._spreads / self._spreads.max()).astype(float) ** 2, smallest)
        region = np.unique([each.region for each in self._islands], return_inverse=True)[1]
        local = unit(self._vectors, island)
        centres = arrange(self._vectors, local, island, self._uniform, radii, region, self._seed)
        return Circles(
            self._encoder, self._islands, replace(unit, centres=centres.astype(float), radii=radii)
        )

    def tune(self, start: UmapSettings) -> tuple[Fitted, pd.DataFrame]:
        """Try each setting's values in turn and keep the best, by trustworthiness plus Spearman.

        The choice is made on one sample and the returned atlas is measured on another.
        """
        reported, self._checks = self._checks, [self._check(CHECKED, self._seed + 3)]
        tried = {start: self._quality(self._circles(start))}
        best = start
        for name, values in _CHOICES.items():
            for settings in (replace(best, **{name: value}) for value in values):
                if settings not in tried:
                    tried[settings] = self._quality(self._circles(settings))
                    note(f"{settings}: {tried[settings]}")
            best = max(
                tried, key=lambda each: (tried[each].trustworthiness or 0) + (tried[each].spearman or 0)
            )
        self._checks = reported
        rows = [
            {
                **vars(each),
                "trustworthiness": found.trustworthiness,
                "spearman": found.spearman,
                "chosen": each == best,
            }
            for each, found in tried.items()
        ]
        return self.fit(best), pd.DataFrame(rows)


def _basis(inputs: np.ndarray) -> np.ndarray:
    """The directions (width, at most _WIDEST) in which the fit works."""
    if inputs.shape[1] <= _WIDEST:
        return np.eye(inputs.shape[1])
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(inputs, _WIDEST, n_iter=2, random_state=0)[2].T
