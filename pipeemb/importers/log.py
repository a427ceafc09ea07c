"""What every reader produces: another tool's run as plain values, before it meets a space."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pipeemb.errors import PipeembError, unknown

MAX_EVALUATIONS = 1_000_000
MAX_FILE_BYTES = 1_000_000_000

Config: TypeAlias = dict[str, Any]
Objective: TypeAlias = str | int | None


class Evaluation(NamedTuple):
    config: int  # an index into Log.configs
    status: str
    loss: float = math.nan
    seconds: float = math.nan
    fold: str | int | None = None
    seed: int | None = None
    budget: float = math.nan
    error: str | None = None


class Incumbent(NamedTuple):
    step: int
    config: int
    loss: float


@dataclass
class Log:
    """One run. `evaluations` are in the order in which they finished."""

    place: tuple[str, ...]  # its name is the last part, and earlier parts tell namesakes apart
    tool: str
    configs: list[Config]
    evaluations: list[Evaluation]
    metric: str
    maximised: bool = False
    incumbents: list[Incumbent] | None = None  # None where the tool logs none
    definition: dict[str, Any] | None = None  # the ConfigSpace, in its JSON form, where the tool declares one
    domains: dict[str, dict[str, Any]] = field(default_factory=dict)  # parameters declared without conditions
    info: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.place[-1]

    def __post_init__(self) -> None:
        check_count(len(self.evaluations), self.name)
        self.evaluations = [_without_false_loss(evaluation) for evaluation in self.evaluations]


def _without_false_loss(evaluation: Evaluation) -> Evaluation:
    if evaluation.status != "ok":
        return evaluation._replace(loss=math.nan)
    if math.isfinite(evaluation.loss):
        return evaluation
    return evaluation._replace(status="crashed", loss=math.nan, error=evaluation.error or "No finite result.")


def check_count(evaluations: int, where: object) -> None:
    if evaluations > MAX_EVALUATIONS:
        raise PipeembError(
            f"{where}: {evaluations:,} evaluations are more than the limit of {MAX_EVALUATIONS:,}. "
            "Read fewer trials at a time."
        )


def check_size(path: Path) -> Path:
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise PipeembError(
            f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 10**6:,} MB. "
            "Export the parameters and scores as CSV."
        )
    return path


@contextmanager
def expecting(what: str, where: object) -> Iterator[None]:
    """Turn a missing field or a value of the wrong type, met while picking a record apart, into a message."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise PipeembError(
            f"{where}: this is not {what} ({cause[:200]}). Use the file as the tool wrote it."
        ) from error


def choose_objective(names: Sequence[str], objective: Objective, where: object) -> int:
    """The index of an objective given by name or by number, counting from 0; the first by default."""
    if objective is None:
        return 0
    for candidates in (list(names), [str(index) for index in range(len(names))]):
        if str(objective) in candidates:
            return candidates.index(str(objective))
    raise PipeembError(f"{where}: {unknown('objective', str(objective), names)}")


def number(value: Any) -> float:
    return math.nan if value is None else float(value)


def seed(value: Any) -> int | None:
    if value is not None and not -(2**63) <= int(value) < 2**63:
        raise ValueError(f"the seed {value} does not fit in 64 bits")
    return None if value is None else int(value)


def plain(value: Any) -> Any:
    """A parameter's value as None, a bool, a finite number or text that is the same in every process."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return re.sub(r" at 0x[0-9a-fA-F]+>", ">", " ".join(str(value).split()))


def identity(config: Mapping[str, Any]) -> str:
    return repr(sorted(config.items()))


def running_best(log: Log) -> list[Incumbent]:
    """The best so far at the largest budget so far, for a tool that logs no incumbents.

    Where rows are folds or seeds, a configuration counts once, with its mean, when its last row is in.
    """
    results: dict[object, list[tuple[int, Evaluation]]] = {}
    for step, row in enumerate(log.evaluations, 1):
        if row.status == "ok":
            repeated = row.fold is not None or row.seed is not None
            key = (identity(log.configs[row.config]), str(row.budget)) if repeated else step
            results.setdefault(key, []).append((step, row))
    path, best = [], (math.inf, math.inf)
    for rows in sorted(results.values(), key=lambda rows: rows[-1][0]):
        step, last = rows[-1]
        loss = sum(row.loss / len(rows) for _, row in rows)
        rank = (0 if math.isnan(last.budget) else -last.budget, loss)
        if rank < best:
            best = rank
            path.append(Incumbent(step, last.config, loss))
    return path
