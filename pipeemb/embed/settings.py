"""What a training run was asked to do, and which pipelines it may not see."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral

from pipeemb.distance import COSTS
from pipeemb.errors import PipeembError, unknown
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

OBJECTIVES = ("metric", "reconstruct")
AGGREGATES = ("sum", "mean", "concat")
RESERVED_ONE_IN = 5
_LIMITS = {"dimensions": (4, 1024), "steps": (0, 10**6), "epochs": (1, 10**4), "size": (1, 10**6)}
_PAPER = {"dimensions": 64, "learning_rate": 1e-4, "epochs": 50, "size": 5_000}


@dataclass(frozen=True)
class Settings:
    """None stands for the objective's default, or for what suits the space."""

    objective: str = "metric"
    tags: bool = False
    cost: str | None = None
    dimensions: int | None = None
    learning_rate: float | None = None
    steps: int | None = None
    epochs: int | None = None
    size: int | None = None
    seed: int = 0
    aggregate: str = "sum"

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            raise unknown("objective", self.objective, OBJECTIVES)
        if self.aggregate not in AGGREGATES:
            raise unknown("aggregate", self.aggregate, AGGREGATES)
        if self.cost is not None and self.cost not in COSTS:
            raise unknown("cost", self.cost, COSTS)
        for name, (low, high) in {**_LIMITS, "seed": (0, 2**63 - 1)}.items():
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not isinstance(value, Integral) or not low <= int(value) <= high:
                raise PipeembError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")
            object.__setattr__(self, name, int(value))  # numpy's integers cannot be saved as JSON
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise PipeembError(f"The learning rate must be above 0, not {self.learning_rate}.")
        used, unused = ("steps", "epochs") if self.objective == "metric" else ("epochs", "steps")
        if getattr(self, unused) is not None:
            raise PipeembError(f"The {self.objective} objective trains for {used}, not {unused}. Set {used}.")
        if self.objective == "reconstruct" and (self.dimensions or 4) % 4:
            raise PipeembError("dimensions must be a multiple of 4, the number of attention heads.")

    @property
    def grades_numbers(self) -> bool:
        """Whether numbers on a grid enter by their position, as those from a range always do."""
        return self.objective == "metric" and self.cost == "graded"

    def for_space(self, space: Space) -> "Settings":
        """With the defaults filled in, but for those that depend on a sample of the space."""
        defaults = {"learning_rate": 5e-3} if self.objective == "metric" else _PAPER
        defaults = {**defaults, "cost": "graded" if space.has_ranges else "unit"}  # type: ignore[dict-item]
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return replace(self, **unset)  # type: ignore[arg-type]


class Reserve:
    """The pipelines kept from training: a fifth of the space by id, and any that the user excluded."""

    def __init__(self, excluded: Iterable[int] = ()) -> None:
        self.excluded = frozenset(excluded)

    def holds(self, pipeline: Pipeline) -> bool:
        number = int(pipeline.id, 16)
        return number % RESERVED_ONE_IN == 0 or number in self.excluded

    def allows(self, pipeline: Pipeline) -> bool:
        return not self.holds(pipeline)
