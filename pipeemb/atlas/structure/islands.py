"""How a map is divided: a region per predictor, and in a simple space an island per preprocessing."""

from collections.abc import Iterable, Sequence

from pipeemb.atlas.geography import Island
from pipeemb.pipeline import Pipeline

SHORE = 0.1  # a region reaches this far beyond its islands, of which the largest has radius 1
_MOST_STRUCTURES = 24
_MOST_REGIONS = 100


def divide(pipelines: Sequence[Pipeline]) -> list[Island]:
    """The islands of the space from which these were sampled."""
    regions = {Island(pipeline.predictor or "") for pipeline in pipelines}
    if regions == {Island()} or len(regions) > _MOST_REGIONS:
        return [Island()]
    structures = set(map(_by_structure, pipelines))
    simple = len(regions) < len(structures) <= _MOST_STRUCTURES and all(
        len(s.others or ()) < 2 for s in structures
    )
    return sorted(structures if simple else regions)


def _by_structure(pipeline: Pipeline) -> Island:
    others = (
        step.label for step in pipeline.steps if step.position is None and step.value != pipeline.predictor
    )
    return Island(pipeline.predictor or "", tuple(others))


def numbers_of(islands: Sequence[Island], pipelines: Iterable[Pipeline]) -> list[int]:
    """Each pipeline's island. A structure too rare to have been sampled goes to the first of its region."""
    exact = {island: number for number, island in enumerate(islands)}
    first = {island.region: number for island, number in reversed(exact.items())}
    if islands[0].others is None:
        return [first.get(pipeline.predictor or "", 0) for pipeline in pipelines]
    return [exact.get(own := _by_structure(pipeline), first.get(own.region, 0)) for pipeline in pipelines]
