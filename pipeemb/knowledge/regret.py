"""What a choice of k predictors is worth on each dataset of a table."""

import math
from numbers import Integral

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError, require
from pipeemb.knowledge.table import Knowledge


def require_k(k: int, predictors: int) -> None:
    if not isinstance(k, Integral) or not 1 <= k <= predictors:
        raise PipeembError(
            f"k is {k}, and there are {predictors} predictors. Choose k from 1 to {predictors}."
        )


def random_culling_loss(knowledge: Knowledge, k: int = 4) -> pd.Series:
    """By dataset, the exact expected best loss among k predictors drawn at random."""
    require(knowledge, Knowledge, "The knowledge", "Read it with pe.read_knowledge.")
    n = len(knowledge.predictors)
    require_k(k, n)
    chances = [math.comb(n - place, k - 1) / math.comb(n, k) for place in range(1, n + 1)]
    return pd.Series(np.sort(knowledge.filled.to_numpy()) @ chances, knowledge.filled.index, name="loss")


def challenge(knowledge: Knowledge) -> pd.Series:
    """The paper's skewness, (mean - min) / (max - min), without failures. Near 0, most predictors do well."""
    losses = knowledge.filled.mask(knowledge.failed)
    best = losses.min(axis=1)
    return ((losses.mean(axis=1) - best) / (losses.max(axis=1) - best)).fillna(0).rename("challenge")
