"""Expected improvement under the surrogate's trees, for a recursive grammar, which no ConfigSpace holds."""

from collections.abc import Mapping, Sequence

from scipy.stats import norm

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.surrogate.forest import TreeModel
from pipeemb.trials import Observations

_REMEMBERED = 150  # of the best pipelines, and as many of the latest


class TreeForest:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed

    def train(self, estimates: Mapping[Pipeline, float]) -> None:
        kept = sorted(estimates, key=estimates.__getitem__)[:_REMEMBERED] + list(estimates)[-_REMEMBERED:]
        observed = Observations.of_losses(self._space, {pipeline: estimates[pipeline] for pipeline in kept})
        self._model = TreeModel(self._space, observed, self._seed)

    def promise(self, pipelines: Sequence[Pipeline]) -> dict[Pipeline, float]:
        if not pipelines:
            return {}
        mean, spread = self._model.forecast(pipelines)
        gain, spread = self._model.ranks.min() - mean, spread.clip(min=1e-3)
        values = gain * norm.cdf(gain / spread) + spread * norm.pdf(gain / spread)
        return dict(zip(pipelines, values.tolist(), strict=True))
