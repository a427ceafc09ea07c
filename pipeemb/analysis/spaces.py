"""Tables that describe a space."""

import math
from collections.abc import Iterable

import pandas as pd

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space


def size_text(size: float) -> str:
    if size == math.inf:
        return "endlessly many"
    return f"{size:,}" if size < 10**21 else f"about 10^{math.log10(size):.0f}"


def predictor_table(space: Space) -> pd.DataFrame:
    """A row per predictor, with the number of pipelines that end in it; missing if they are endless."""
    sizes = space.predictor_sizes()
    return pd.DataFrame(
        {
            "predictor": space.predictors,
            "meta": [name in space.meta_predictors for name in space.predictors],
            "pipelines": pd.Series(
                [sizes[name] if sizes[name] < 2**63 else None for name in sizes], dtype="Int64"
            ),
        }
    )


def pipeline_table(pipelines: Iterable[Pipeline], tags: bool = False) -> pd.DataFrame:
    rows = [(p.id, p.predictor, str(p), p.tokens(tags)) for p in pipelines]
    return pd.DataFrame(rows, columns=["pipeline_id", "predictor", "pipeline", "tokens"])
