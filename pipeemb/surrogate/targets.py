"""Knowledge as a network learns it: each loss as a rank on its dataset."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pipeemb.knowledge.facts import Facts
from pipeemb.surrogate.profiles import SCORE_POWER

_FEWEST_RANDOM = 30
_SHORTEST_SECONDS = 1e-3


@dataclass(frozen=True)
class Targets:
    """Sparse tables with a row for each pipeline text. A stored 0 is a value, not a gap."""

    texts: list[str]
    datasets: list[str]
    metrics: list[str]
    scores: csr_array  # a column for each metric and dataset
    log_seconds: csr_array  # a column for each dataset
    facts: np.ndarray  # a row of `Facts.numbers` for each dataset

    @classmethod
    def of(
        cls, measurements: pd.DataFrame, metrics: list[str], facts: Mapping[str, Facts] | None = None
    ) -> "Targets":
        """A crash ranks last. A fit that met its time limit says how slow it is, and nothing of its loss."""
        row, texts = pd.factorize(measurements["pipeline"])
        column, datasets = pd.factorize(measurements["dataset"])
        crashed = (measurements["status"] == "crashed").to_numpy()
        origin = measurements.get("origin")
        is_random = np.ones(len(row), bool) if origin is None else (origin == "random").to_numpy()
        scores = np.full((len(metrics), len(row)), np.nan)
        groups = pd.Series(column).groupby(column).indices.values()
        for own, metric in zip(scores, metrics, strict=True):
            losses = measurements[metric].to_numpy(float)
            for rows in groups:
                if np.isfinite(losses[rows]).any():  # otherwise the metric is of the other task
                    own[rows] = np.where(crashed[rows], 1.0, _scores(losses[rows], is_random[rows]))
        tasks = column + len(datasets) * np.arange(len(metrics))[:, None]
        seconds = measurements["seconds"].to_numpy(float).clip(_SHORTEST_SECONDS)
        return cls(
            list(texts),
            list(datasets),
            metrics,
            _table(np.tile(row, len(metrics)), tasks.ravel(), scores.ravel(), len(datasets) * len(metrics)),
            _table(row, column, np.where(crashed, np.nan, np.log(seconds)), len(datasets)),
            np.array([(facts or {}).get(name, Facts()).numbers() for name in datasets]),
        )


def _scores(losses: np.ndarray, is_random: np.ndarray) -> np.ndarray:
    return np.asarray(ranks_among(losses, is_random) ** SCORE_POWER)


def ranks_among(losses: np.ndarray, is_random: np.ndarray) -> np.ndarray:
    """The share of the random draws that beat each loss: trying many good pipelines shifts no rank."""
    scored = np.isfinite(losses)
    reference = np.sort(
        losses[scored & is_random if (scored & is_random).sum() >= _FEWEST_RANDOM else scored]
    )
    beaten = sum(np.searchsorted(reference, losses, side) for side in ("left", "right")) / 2
    return np.where(scored, beaten / max(len(reference), 1), np.nan)


def _table(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int) -> csr_array:
    known, shape = np.isfinite(values), (rows.max() + 1, width)
    where = rows[known], columns[known]
    table = csr_array((values[known].astype(np.float32), where), shape=shape)
    table.data /= csr_array((np.ones(known.sum(), np.float32), where), shape=shape).data  # repeats: the mean
    return table
