"""scikit-learn source for the pieces of pipelines, which the page joins."""

from collections.abc import Iterable
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.evaluate.component import Shape
from pipeemb.evaluate.plan import chain, plan
from pipeemb.evaluate.source import Writer
from pipeemb.explorer.points import Points
from pipeemb.pipeline import Node, Pipeline

_MOST_STEPS, _MOST_PIPELINES = 5_000, 500
_ANY_ROWS = 1_000
_LAST = Node("", "GaussianNB")  # a plan must end with a predictor, which a piece need not


def sources(points: Points, best_first: Iterable[int], columns: int) -> dict[int, dict[str, Any]]:
    """By piece: every step of a listed space, or else the best pipelines that were tried."""
    tried = [points.parts[point][0] for point in best_first]
    pieces = list(points.steps)[:_MOST_STEPS] if points.listed else tried[:_MOST_PIPELINES]
    shape = Shape(_ANY_ROWS, columns, sparse=False, gaps=False, negative=True)
    found = ((piece, _source(points.steps[piece], shape)) for piece in pieces)
    return {piece: source for piece, source in found if source}


def _source(nodes: tuple[Node, ...], shape: Shape) -> dict[str, Any] | None:
    writer = Writer()
    try:
        steps = plan(Pipeline((*nodes, _LAST), None), shape, impute=False, seed=0)[:-1]
        calls = [writer.write(call, 1) for step in steps for call in step.calls]
    except PipeembError:  # not registered
        return None
    return {
        "imports": sorted(writer.imports),
        "helpers": list(writer.helpers.values()),
        "calls": calls,
        "resamples": str(chain([], steps).target).startswith("imblearn"),
        "reduces": any(step.component.features for step in steps),
    }
