"""The dynamic strategy: start with every predictor, and drop the worst as evidence arrives."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

# The shares of the budget at which predictors are dropped. Each round keeps the same fraction of them.
ROUNDS = (0.4, 0.55, 0.7)


def number_to_keep(predictors: int, final: int, share_used: float) -> int:
    rounds = sum(share_used >= share for share in ROUNDS)
    return max(final, round(predictors * (final / predictors) ** (rounds / len(ROUNDS))))


def best_losses(space: Space, estimates: Mapping[Pipeline, float]) -> dict[str, float]:
    """For each predictor that was tried, its best pipeline's loss. A base learner shares its ensemble's."""
    best: dict[str, float] = {}
    names = set(space.predictors)
    for pipeline, loss in estimates.items():
        for name in names.intersection(node.value for node in pipeline.steps[-1].walk()):
            best[name] = min(loss, best.get(name, math.inf))
    return best


def survivors(space: Space, losses: Mapping[str, float], keep: int, ranking: Sequence[str]) -> list[str]:
    """The `keep` best predictors, best first. One not yet tried is middling; `ranking` breaks ties."""
    middling = median([loss for loss in losses.values() if loss < math.inf] or [0.0])
    places = {name: place for place, name in enumerate(ranking)}

    def merit(name: str) -> tuple[float, bool, bool, int]:
        is_meta = name in space.meta_predictors
        return losses.get(name, middling), name not in losses, is_meta, places.get(name, len(places))

    ranked = sorted(space.predictors, key=merit)
    kept = ranked[:keep]
    if all(name in space.meta_predictors for name in kept):
        kept[-1] = next(name for name in ranked if name not in space.meta_predictors)
    return kept
