"""What a run sets out to do, and how much it may spend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from pipeemb.errors import PipeembError
from pipeemb.space import Space

DEFAULT_TRIALS = 50
MAX_INVALID_IN_A_ROW = 1000


@dataclass(frozen=True)
class Plan:
    """What decides a run's course, besides its budget and what it observes."""

    space: Space
    seed: int
    optimiser: str
    validity: bool
    drop_to: int | None
    ranking: Sequence[str]


@dataclass(frozen=True)
class Budget:
    """Distinct pipelines really fitted, seconds on the run's clock, or whichever of the two ends first."""

    trials: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        if self.trials is None and self.seconds is None:
            object.__setattr__(self, "trials", DEFAULT_TRIALS)
        if self.trials is not None:
            if not isinstance(self.trials, Integral) or self.trials < 1:
                raise PipeembError(f"The number of trials must be a whole number from 1, not {self.trials}.")
            object.__setattr__(self, "trials", int(self.trials))
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise PipeembError(f"The seconds of a search must be finite and above 0, not {self.seconds}.")

    def share_used(self, trials: int, seconds: float) -> float:
        return max(trials / (self.trials or math.inf), seconds / (self.seconds or math.inf))

    def seconds_left(self, seconds: float) -> float:
        return (self.seconds or math.inf) - seconds
