"""The settings on which a pipeline's losses depend, in a search, a census and knowledge alike."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError, require
from pipeemb.evaluate.metrics import metric_for, metric_named
from pipeemb.evaluate.workers.jobs import MEMORY_LIMIT, TIME_LIMIT

FOLDS = 10


@dataclass(frozen=True)
class Protocol:
    """`seed` fixes the splits and the estimators. The data decide `folds` and `metric`, if need be."""

    folds: int | None = None
    metric: str | None = None
    test_share: float = 0.25
    seed: int = 0
    time_limit: float | None = TIME_LIMIT
    memory_limit: float | None = MEMORY_LIMIT

    def __post_init__(self) -> None:
        require(self.folds, Integral | None, "folds")
        require(self.metric, str | None, "metric")
        require(self.test_share, Real, "test_share")
        for limit in ("time_limit", "memory_limit"):
            require(getattr(self, limit), Real | None, limit)
        if self.metric is not None:
            metric_named(self.metric)
        object.__setattr__(self, "seed", checked_seed(self.seed))

    def metric_on(self, data: Dataset) -> str:
        return metric_for(data.task, self.metric)

    def settings(self, data: Dataset, folds: int) -> dict[str, Any]:
        """What the runs of one store have in common."""
        return {
            "splitting": data.splitting,
            "dataset": data.fingerprint,
            "test share": self.test_share if data.test is None or not self.test_share else None,
            "folds": folds,
            "metric": self.metric_on(data),
            "seed": self.seed,
            "time limit": self.time_limit,
            "memory limit": self.memory_limit,
        }

    @property
    def limits(self) -> dict[str, Any]:
        """As `Workers` takes them."""
        return {"time_limit": self.time_limit, "memory_limit": self.memory_limit}


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise PipeembError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}.")
    return int(seed)
