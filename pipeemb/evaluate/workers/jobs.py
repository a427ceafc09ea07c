"""What is sent to a worker, and what comes back."""

import io
import math
import pickle
import sys
from collections.abc import Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline

if TYPE_CHECKING:
    import numpy as np

TIME_LIMIT = 60.0  # seconds for one fit and its predictions
MEMORY_LIMIT = 4096  # megabytes that one fit may add to its worker


class Job(NamedTuple):
    """One fit. `tag` stays with the caller, to tell which job has finished."""

    pipeline: Pipeline
    train_rows: "np.ndarray"
    test_rows: "np.ndarray | None"  # None for the dataset's own test part
    metric: str | None = None  # by default the task's
    impute: bool = True
    seed: int = 0
    tag: Any = None
    time_limit: float | None = None  # in place of the pool's
    rounds: tuple[int, ...] = ()  # of a boosted model, after each of which to take every metric
    enough_seconds: float = math.inf  # of processor time; it takes no rounds that would go past them


class Outcome(NamedTuple):
    status: str
    loss: float | None
    seconds: float
    error: str | None = None
    cpu_seconds: float | None = None  # unknown for a fit that was killed or died
    losses: dict[str, float] | None = None  # by metric, for a job that asked for every one
    stages: list[tuple[int, float, dict[str, float]]] | None = None  # rounds, seconds so far and losses


class Setup(NamedTuple):
    """All that a fresh worker needs, sent to it once."""

    time_limit: float
    memory_limit: float
    plugins: Sequence[str]
    payload: bytes  # the dataset and the registered components, unpickled once the plugins are loaded


def pack(value: Any) -> bytes:
    buffer = io.BytesIO()
    try:
        _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise PipeembError(
            f"A registered estimator cannot be sent to a worker ({error}). Register it in a plugin file."
        ) from error
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Sends code itself where a worker could not import it, as from a test module or a file run by path."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType):
            module = sys.modules.get(obj.__module__)
            if module is not None and obj.__module__ != "__main__" and not _importable(obj.__module__):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(obj)


def _importable(module: str) -> bool:
    package = module.partition(".")[0]
    return any(finder.find_spec(package, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
