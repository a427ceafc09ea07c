"""The initial design: a fair first pipeline for each predictor."""

from collections.abc import Sequence
from random import Random

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.usual import with_component

_DRAWN_PER_PREDICTOR = 6


def openings(space: Space, ranking: Sequence[str], rng: Random) -> dict[str | None, list[Pipeline]]:
    """Predictors in the order in which to try them, each with pipelines to fall back on if one is invalid.

    Random preprocessing hides a predictor's merit, so it opens with its default values, behind only the
    steps that many predictors need. Ensembles come last and are drawn at random: their defaults are slow.
    """
    default, places = space.default, {name: place for place, name in enumerate(ranking)}
    names = rng.sample(space.predictors, len(space.predictors))
    names.sort(key=lambda name: (places.get(name, len(places)), name in space.meta_predictors))
    found: dict[str | None, list[Pipeline]] = {default.predictor: [default]}
    found |= {name: [] for name in names if name not in found}

    plain = [with_component(space, default, "StandardScaler"), default]
    for start in dict.fromkeys(plain + [with_component(space, start, "SimpleImputer") for start in plain]):
        swapped = [other for other in space.neighbours(start) if other.predictor != start.predictor]
        for pipeline in (start, *swapped):
            if pipeline.predictor not in space.meta_predictors:
                found.setdefault(pipeline.predictor, []).append(pipeline)

    drawn = space.sample(_DRAWN_PER_PREDICTOR * len(names), rng.getrandbits(32), stratified=True)
    for pipeline in sorted(drawn, key=lambda pipeline: len(pipeline.steps)):
        found.setdefault(pipeline.predictor, []).append(pipeline)
    return found
