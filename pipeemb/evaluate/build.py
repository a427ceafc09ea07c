"""A pipeline as a scikit-learn object."""

from typing import Any

from pipeemb.data import Dataset
from pipeemb.evaluate.calls import Call, build
from pipeemb.evaluate.plan import chain, plan
from pipeemb.evaluate.table import prepare
from pipeemb.pipeline import Pipeline


def to_sklearn(pipeline: Pipeline, data: Dataset, seed: int = 0) -> Any:
    """An unfitted scikit-learn pipeline, the one that a search scored, for `fit(data.X, data.y)`."""
    return build(describe(pipeline, data, seed))


def describe(pipeline: Pipeline, data: Dataset, seed: int) -> Call:
    table = prepare(data)
    # New rows may have gaps where these have none. On rows without any, the imputer changes nothing.
    shape = table.shape if table.shape.sparse else table.shape._replace(gaps=True)
    steps = plan(pipeline, shape, impute=True, seed=seed)
    encoder = [table.encoder] if table.encoder else []
    return chain([*encoder, *(call for step in steps for call in step.calls)], steps)
