"""Welch's t-test between every pair of several samples."""

import numpy as np
import pandas as pd
import scipy
from pandas.api.typing import SeriesGroupBy

from pipeemb.analysis.comparison import SIGNIFICANCE

TIED, DIFFERENT, UNTESTABLE = 1, 0, -1


def welch_matrix(samples: SeriesGroupBy) -> pd.DataFrame:
    """A sample of one cannot be tested. Two constant samples, which have no p-value, tie if equal."""
    summary = samples.agg(["mean", "std", "count"]).round(12)
    across, down = summary.to_numpy().T[:, None, :], summary.to_numpy().T[:, :, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        p = scipy.stats.ttest_ind_from_stats(*down, *across, equal_var=False).pvalue
    cells = np.where(p < SIGNIFICANCE, DIFFERENT, TIED)
    cells[np.minimum(down[2], across[2]) < 2] = UNTESTABLE
    return pd.DataFrame(cells, summary.index, summary.index)
