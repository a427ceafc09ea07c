"""What the knowledge expects of any pipeline: its profile, which is its rank on each known dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pipeemb.errors import PipeembError, require, unknown
from pipeemb.knowledge.boosters import Booster
from pipeemb.knowledge.facts import TIMED, Facts
from pipeemb.pipeline import Pipeline
from pipeemb.surrogate.features import Features, Meanings

Arrays = dict[str, np.ndarray]
SCORE_POWER = 0.7
ANY_METRIC = "any"  # each dataset counts in the first metric that was measured on it
_MOST_DIMENSIONS = 16
USUAL_ROWS, USUAL_GROWTH = 300, 0.5  # a fit takes about rows ** growth, unless the knowledge shows otherwise


@dataclass(frozen=True, eq=False, repr=False)
class Profiles:
    """A network from a pipeline's settings to a few numbers, which meet a learnt vector for each dataset.

    It predicts a *score*, a power of the rank that spreads out the best pipelines. A dataset's vector is
    partly explained by its facts, so given `facts` each speaks as if it had the same size and task.
    """

    features: Features
    weights: Arrays
    learnt_from: list[str]
    metrics: list[str]
    metric: str
    skills: Mapping[str, float]  # by metric: without results, on pipelines that were held back
    familiar: Sequence[str] = ()  # the texts of the pipelines that were measured most often
    facts: Facts = Facts()  # noqa: RUF009  # of the data to predict for

    def for_data(self, facts: Facts) -> "Profiles":
        return replace(self, facts=facts)

    @property
    def booster(self) -> Booster | None:
        """The boosted model that it learnt, if it learnt one."""
        return self.features.booster if isinstance(self.features, Meanings) else None

    def usual_metric(self, task: str | None) -> str:
        """The metric to go by where none is asked for: the knowledge's own, if that suits the task."""
        if self.booster:  # one model's settings do much the same in either task
            return ANY_METRIC
        return "rmse" if task == "regression" and "rmse" in self.metrics else self.metric

    @cached_property
    def datasets(self) -> list[str]:
        """Those that were measured in the metric."""
        return [self.learnt_from[number] for number in self._cells[1]]

    def in_metric(self, metric: str) -> "Profiles":
        if metric not in (*self.metrics, ANY_METRIC):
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
        return np.einsum("pk,kd->pd", self.outputs(pipelines)[:, : self.width], self._axes)

    def seconds(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """The time of one fit on the data; all equal for knowledge without times."""
        return self.seconds_of(self.outputs(pipelines))

    def outputs(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """The network's numbers for each pipeline, of which those past `width` are about its fit time."""
        weights, features = self.weights, self.features(as_list(pipelines))
        hidden = np.maximum(features @ weights["first"] + weights["first_bias"], 0)
        # A product for each row by itself is the same to the bit whatever else is in the batch.
        hidden = np.maximum((hidden[:, None] @ weights["second"]) + weights["second_bias"], 0)
        return np.asarray((hidden @ weights["last"])[:, 0] + features @ weights["direct"], dtype=float)

    def outputs_of(self, features: np.ndarray) -> np.ndarray:
        """The same from dense features, and quicker, as the last digit may depend on the batch."""
        weights = self.weights
        hidden = np.maximum(features @ weights["first"] + weights["first_bias"], 0)
        hidden = np.maximum(hidden @ weights["second"] + weights["second_bias"], 0)
        return np.asarray(hidden @ weights["last"] + features @ weights["direct"], dtype=float)

    def scores_of(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(outputs[:, : self.width] @ self.vectors.T + self.offsets)

    def seconds_of(self, outputs: np.ndarray) -> np.ndarray:
        if "log_seconds" not in self.weights:
            return np.ones(len(outputs))
        growth = (USUAL_GROWTH + outputs[:, -2]).clip(0) * np.log(
            (self.facts.rows or USUAL_ROWS) / USUAL_ROWS
        )
        if "seconds_by_facts" in self.weights:
            shape = np.nan_to_num(self.facts.numbers()[TIMED])
            growth += (self.weights["seconds_by_facts"] + outputs[:, self.width : -2]) @ shape
        return np.asarray(np.exp(outputs[:, -1] + growth + self.weights["log_seconds"].mean()))

    @property
    def width(self) -> int:
        return int(self.weights["vectors"].shape[-1])

    @cached_property
    def vectors(self) -> np.ndarray:
        """(datasets, numbers): what each dataset makes of the network's numbers."""
        return np.asarray(self.weights["vectors"][self._cells] + self._shift[:, :-1], dtype=float)

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.asarray(self.weights["offsets"][self._cells] + self._shift[:, -1], dtype=float)

    @property
    def skill(self) -> float | None:
        if self.metric != ANY_METRIC:
            return self.skills.get(self.metric)
        own = [self.skills[name] for at in set(self._cells[0]) if (name := self.metrics[at]) in self.skills]
        return min(own, default=None)

    def to_state(self) -> tuple[Arrays, dict[str, Any]]:
        # Training rounds to half precision, so nothing is lost here.
        arrays = {name: array.astype(np.float16) for name, array in self.weights.items()}
        meta = {name: getattr(self, name) for name in ("metrics", "metric", "skills", "familiar")}
        return arrays, {"features": self.features.to_state(), "datasets": self.learnt_from, **meta}

    @classmethod
    def from_state(cls, arrays: Arrays, meta: Mapping[str, Any]) -> "Profiles":
        weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        others = {name: value for name, value in meta.items() if name not in ("features", "datasets")}
        return cls(Features.from_state(meta["features"]), weights, meta["datasets"], **others)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        """For each dataset that counts, the numbers of its metric and of itself."""
        measured = self.weights.get("measured", np.ones_like(self.weights["offsets"])) > 0
        if self.metric == ANY_METRIC:
            metrics = measured.argmax(axis=0)
        else:
            metrics = np.full(len(self.learnt_from), self.metrics.index(self.metric))
        datasets = np.flatnonzero(measured[metrics, np.arange(len(metrics))])
        return metrics[datasets], datasets

    @cached_property
    def _shift(self) -> np.ndarray:
        """How each dataset's vector and offset would move if it had the facts of the data."""
        if "by_facts" not in self.weights:
            return np.zeros((len(self.datasets), self.width + 1))
        own = self.weights["facts"]
        wanted = self.facts.numbers().clip(own.min(axis=0), own.max(axis=0))
        if self.facts.task == "regression" and not isinstance(self.features, Meanings):
            # On datasets held out of broad-regression, the other facts made the first pipelines worse.
            wanted[TIMED.start :] = np.nan
        return np.asarray(np.nan_to_num(wanted - own[self._cells[1]]) @ self.weights["by_facts"])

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
