"""A pipeline as a scikit-learn object."""

from typing import Any

from pipeemb.data.dataset import Dataset, checked_seed
from pipeemb.errors import require
from pipeemb.evaluate.calls import Call, build
from pipeemb.evaluate.component import Shape
from pipeemb.evaluate.plan import chain, plan
from pipeemb.evaluate.table import encoder_for, prepare
from pipeemb.pipeline import Pipeline


def to_sklearn(pipeline: Pipeline, data: Dataset, seed: int = 0) -> Any:
    """An unfitted scikit-learn pipeline, the one that a search scored, for `fit(data.X, data.y)`."""
    return build(describe(pipeline, prepare(data).shape, encoder_for(data), seed))


def describe(pipeline: Pipeline, shape: Shape, encoder: Call | None, seed: int) -> Call:
    require(pipeline, Pipeline, "The pipeline", "Pipeline.parse makes one from text.")
    # New rows may have gaps where these have none. On rows without any, the imputer changes nothing.
    shape = shape if shape.sparse else shape._replace(gaps=True)
    steps = plan(pipeline, shape, impute=True, seed=checked_seed(seed))
    return chain([*([encoder] if encoder else []), *(call for step in steps for call in step.calls)], steps)
