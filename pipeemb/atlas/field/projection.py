"""The fitted function from a pipeline, through its predicted profile, to its place on the landscape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pipeemb.atlas.geography import Island, Region, Traits, rectangle
from pipeemb.embed.storage import Arrays, prefixed, under
from pipeemb.pipeline import Pipeline

if TYPE_CHECKING:
    from pipeemb.surrogate import Profiles

WIDTH, HEIGHT = 4.0, 3.0
_FRAME = rectangle(-WIDTH / 2, WIDTH / 2, -HEIGHT / 2, HEIGHT / 2) * 1.03  # room for marks at the edge


@dataclass(frozen=True, eq=False)
class Field:
    kind: ClassVar[str] = "landscape"
    layout: ClassVar[str] = "behaviour"
    traits: ClassVar[Traits] = Traits(is_open=True)
    islands: ClassVar[list[Island]] = [Island(outline=_FRAME)]
    regions: ClassVar[list[Region]] = [Region("", _FRAME)]
    reading: ClassVar[str] = "Pipelines that perform alike lie close together; the axes have no unit."

    profiles: "Profiles"
    learners: list[str]
    weights: Arrays

    def embed(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        return self.profiles.embed(pipelines)

    def learners_of(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        return learner_columns(pipelines, self.learners)

    def island_of(self, pipelines: Sequence[Pipeline]) -> list[int]:
        return [0] * len(pipelines)

    def place(self, pipelines: Sequence[Pipeline], island: np.ndarray) -> np.ndarray:
        inputs = np.hstack([self.embed(pipelines), self.learners_of(pipelines)])
        return np.asarray(in_square(self.weights, inputs, np.tanh) * [WIDTH / 2, HEIGHT / 2])

    def to_state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, meta = self.profiles.to_state()
        return prefixed("profiles", arrays) | prefixed("projection", self.weights), {
            "profiles": meta,
            "learners": self.learners,
        }

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> Self:
        from pipeemb.surrogate import Profiles

        profiles = Profiles.from_state(under("profiles", arrays), meta["profiles"])
        return cls(profiles, meta["learners"], under("projection", arrays))


def in_square(weights: Mapping[str, Any], inputs: Any, tanh: Any) -> Any:
    """The network, on numpy arrays or in training on torch tensors: (n, width) to (n, 2), from -1 to 1."""
    hidden = inputs
    for layer in "12":
        hidden = hidden @ weights[f"weights{layer}"] + weights[f"bias{layer}"]
        hidden = hidden * (1 + tanh(hidden)) / 2
    free = hidden @ weights["weights3"] + weights["bias3"]
    return free / (1 + free**8) ** 0.125


def learner_columns(pipelines: Sequence[Pipeline], learners: Sequence[str]) -> np.ndarray:
    """A 1 for each pipeline's learner: its predictor, or the base learner that this holds."""
    column_of, columns = (
        {name: n for n, name in enumerate(learners)},
        np.zeros((len(pipelines), len(learners))),
    )
    for row, pipeline in enumerate(pipelines):
        nodes = (node for step in pipeline.steps if step.value == pipeline.predictor for node in step.walk())
        held = [node.value for node in nodes if node.value in column_of and not node.qualified]
        if (learner := held[-1] if held else pipeline.predictor) in column_of:
            columns[row, column_of[str(learner)]] = 1
    return columns
