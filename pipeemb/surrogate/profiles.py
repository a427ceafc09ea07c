"""What the knowledge expects of any pipeline: its profile, which is its rank on each known dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pipeemb.errors import PipeembError, require, unknown
from pipeemb.pipeline import Pipeline
from pipeemb.surrogate.features import Features

Arrays = dict[str, np.ndarray]
SCORE_POWER = 0.7
_MOST_DIMENSIONS = 16
USUAL_ROWS, USUAL_GROWTH = 300, 0.5  # a fit takes about rows ** growth, unless the knowledge shows otherwise


@dataclass(frozen=True, eq=False, repr=False)
class Profiles:
    """A network from a pipeline's settings to a few numbers, which meet a learnt vector for each dataset.

    It predicts a *score*, a power of the rank that spreads out the best pipelines.
    """

    features: Features
    weights: Arrays
    datasets: list[str]
    metrics: list[str]
    metric: str
    skills: Mapping[str, float]  # by metric: without results, on pipelines that were held back
    familiar: Sequence[str] = ()  # the texts of the pipelines that were measured most often

    def in_metric(self, metric: str) -> "Profiles":
        if metric not in self.metrics:
            raise unknown("metric of this knowledge", metric, self.metrics)
        return replace(self, metric=metric)

    def scores(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """(pipelines, datasets)."""
        return self.scores_of(self.outputs(pipelines))

    def ranks(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """(pipelines, datasets): from 0 for the best to 1 for the worst."""
        return rank_of(self.scores(pipelines))

    def embed(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """Vectors whose distance is the root mean square difference between two pipelines' profiles."""
        return np.einsum("pk,kd->pd", self.outputs(pipelines)[:, :-2], self._axes)

    def seconds(self, pipelines: Iterable[Pipeline], rows: int | None = None) -> np.ndarray:
        """The time of one fit on so many rows of a typical dataset; all equal for knowledge without times."""
        return self.seconds_of(self.outputs(pipelines), rows)

    def outputs(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """The network's numbers for each pipeline, of which the last two are about its fit time."""
        weights, features = self.weights, self.features(as_list(pipelines))
        hidden = np.maximum(features @ weights["first"] + weights["first_bias"], 0)
        # A product for each row by itself is the same to the bit whatever else is in the batch.
        hidden = np.maximum((hidden[:, None] @ weights["second"]) + weights["second_bias"], 0)
        return np.asarray((hidden @ weights["last"])[:, 0] + features @ weights["direct"], dtype=float)

    def scores_of(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(outputs[:, :-2] @ self.vectors.T + self.weights["offsets"][self._metric])

    def seconds_of(self, outputs: np.ndarray, rows: int | None = None) -> np.ndarray:
        if "log_seconds" not in self.weights:
            return np.ones(len(outputs))
        growth = (USUAL_GROWTH + outputs[:, -2]).clip(0) * np.log((rows or USUAL_ROWS) / USUAL_ROWS)
        return np.asarray(np.exp(outputs[:, -1] + growth + self.weights["log_seconds"].mean()))

    @property
    def vectors(self) -> np.ndarray:
        """(datasets, numbers): what each dataset makes of the network's numbers."""
        return np.asarray(self.weights["vectors"][self._metric], dtype=float)

    @property
    def skill(self) -> float | None:
        return self.skills.get(self.metric)

    def to_state(self) -> tuple[Arrays, dict[str, Any]]:
        names = ("datasets", "metrics", "metric", "skills", "familiar")
        features = {name: getattr(self.features, name) for name in ("choices", "scales", "ramps", "ignored")}
        # Training rounds to half precision, so nothing is lost here.
        arrays = {name: array.astype(np.float16) for name, array in self.weights.items()}
        return arrays, {"features": features, **{name: getattr(self, name) for name in names}}

    @classmethod
    def from_state(cls, arrays: Arrays, meta: Mapping[str, Any]) -> "Profiles":
        weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        return cls(**{**meta, "features": Features(**meta["features"]), "weights": weights})

    @property
    def _metric(self) -> int:
        return self.metrics.index(self.metric)

    @cached_property
    def _axes(self) -> np.ndarray:
        _, lengths, directions = np.linalg.svd(self.vectors / np.sqrt(len(self.datasets)), False)
        axes = (directions.T * lengths)[:, :_MOST_DIMENSIONS]
        return np.asarray(axes * np.sign(axes[np.abs(axes).argmax(0), range(axes.shape[1])]))

    def __repr__(self) -> str:
        return f"<Profiles of {self.metric} on {len(self.datasets)} datasets>"


def rank_of(scores: np.ndarray) -> np.ndarray:
    """The ranks for these scores, bent gently at both ends so that no two scores get the same."""
    low = np.logaddexp(0, 20 * scores) / 20
    return np.asarray((low - np.logaddexp(0, 20 * (scores - 1)) / 20).clip(0, 1) ** (1 / SCORE_POWER))


def as_list(pipelines: Iterable[Pipeline]) -> list[Pipeline]:
    if isinstance(pipelines, str | Pipeline) or not isinstance(pipelines, Iterable):
        raise PipeembError("Give a list of pipelines, such as space.sample(10) or [space.parse(text)].")
    listed = list(pipelines)
    for pipeline in listed:
        require(pipeline, Pipeline, "Each pipeline", "Make one with space.parse or space.from_config.")
    return listed
