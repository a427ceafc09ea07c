"""Pipelines as people use them. Uniform draws nearly all have every preparing step; good ones have few."""

from collections.abc import Callable, Iterable
from random import Random

from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import Space

_ROUNDS = 8


def draw(
    space: Space, n: int, seed: int = 0, where: Callable[[Pipeline], bool] | None = None
) -> list[Pipeline]:
    """Up to `n` different pipelines: the predictors in turn, and each preparing step half of the time."""
    rng = Random(f"draw {seed}")
    found: dict[Pipeline, bool] = {}
    for _ in range(_ROUNDS):
        missing = n - sum(found.values())
        if missing <= 0:
            break
        for whole in space.sample(max(missing, n // 4), rng.getrandbits(32), stratified=True):
            pipeline = _with_fewer_steps(space, whole, rng)
            if pipeline in found:  # short pipelines are few, and soon run out
                pipeline = whole
            if pipeline not in found:
                found[pipeline] = where is None or where(pipeline)
    return [pipeline for pipeline, wanted in found.items() if wanted][:n]


def _with_fewer_steps(space: Space, pipeline: Pipeline, rng: Random) -> Pipeline:
    *preparing, last = pipeline.steps
    if last.qualified:  # a ConfigSpace's parameters cannot be left out
        return pipeline
    share = rng.uniform(0.2, 1.0)
    dropped = [step for step in preparing if rng.random() >= share]

    def without(steps: list[Node]) -> Pipeline:
        return Pipeline((*(step for step in preparing if step not in steps), last), pipeline.predictor)

    if not dropped:
        return pipeline
    if (shorter := without(dropped)) not in space:  # some steps may be needed
        shorter = without([step for step in dropped if without([step]) in space])
    return space.adopt(shorter) if shorter in space else pipeline


def with_component(space: Space, pipeline: Pipeline, name: str | None) -> Pipeline:
    """The pipeline with that component added, or as it is if the space does not offer that."""
    offered = (other for other in space.neighbours(pipeline) if other.predictor == pipeline.predictor)
    return next((other for other in offered if any(node.value == name for node in other.walk())), pipeline)


def usable(space: Space, pipelines: Iterable[Pipeline], works: Callable[[Pipeline], bool]) -> list[Pipeline]:
    """Those that work, and those that do so behind an imputer."""
    imputed = with_component(space, space.default, "SimpleImputer")
    imputer = tuple(step for step in imputed.steps if step.value == "SimpleImputer")
    found = []
    for pipeline in pipelines:
        behind = Pipeline((*imputer, *pipeline.steps), pipeline.predictor)
        if works(pipeline):
            found.append(pipeline)
        elif behind in space and works(behind):
            found.append(space.adopt(behind))
    return found
