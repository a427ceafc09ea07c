"""What a run sets out to do, and how much it may spend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from pipeemb.errors import PipeembError, require, unknown
from pipeemb.evaluate.protocol import checked_seed
from pipeemb.output import digest
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.surrogate import Surrogate

DEFAULT_TRIALS = 50
MAX_INVALID_IN_A_ROW = 1000
EDITION = 2  # rises when a release draws other conclusions from knowledge
OPTIMISERS = ("guided", "forest", "smac", "random")


@dataclass(frozen=True)
class Plan:
    """What decides a run's course, besides its budget and what it observes."""

    space: Space
    seed: int  # the optimiser's
    optimiser: str = "forest"
    validity: bool = True  # skip pipelines that cannot work
    drop_to: int | None = None  # drop predictors until this many are left
    ranking: Sequence[str] = ()  # the order in which predictors are first tried
    first: Sequence[Pipeline] = ()  # tried before any that the optimiser proposes
    surrogate: Surrogate | None = None  # what the optimiser `guided` follows

    def __post_init__(self) -> None:
        require(self.space, Space, "The space")
        object.__setattr__(self, "seed", checked_seed(self.seed))
        if self.optimiser not in OPTIMISERS:
            raise unknown("optimiser", self.optimiser, OPTIMISERS)
        if self.optimiser == "guided" and self.surrogate is None:
            raise PipeembError("A guided run needs a surrogate. Start it with pe.search or pe.compare.")
        if self.drop_to is not None and not 1 <= self.drop_to <= len(self.space.predictors):
            raise PipeembError(f"k must be from 1 to {len(self.space.predictors)}, not {self.drop_to}.")

    @property
    def settings(self) -> dict[str, Any]:
        """What a stored run must share with this plan to be resumed."""
        profiles = self.surrogate and self.surrogate.profiles
        return {
            **{name: getattr(self, name) for name in ("seed", "validity", "drop_to")},
            "proposals": self.optimiser,
            "ranking": list(self.ranking),
            "opening": digest([pipeline.id for pipeline in self.first]) if self.first else None,
            "knowledge": digest(sorted(profiles.datasets)) if profiles else None,
            "edition": EDITION if self.surrogate or self.first else None,
        }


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
                raise PipeembError(
                    f"The number of trials must be a whole number from 1, not {self.trials!r}."
                )
            object.__setattr__(self, "trials", int(self.trials))
        require(self.seconds, Real | None, "seconds")
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise PipeembError(f"The seconds of a search must be finite and above 0, not {self.seconds}.")

    def share_used(self, trials: int, seconds: float) -> float:
        return max(trials / (self.trials or math.inf), seconds / (self.seconds or math.inf))

    def seconds_left(self, seconds: float) -> float:
        return (self.seconds or math.inf) - seconds
