"""What every reader produces: another tool's run as plain values, before it meets a space."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pipeemb.errors import PipeembError, unknown
from pipeemb.files import read_text
from pipeemb.importers.origin import Origin
from pipeemb.progress import note

MAX_EVALUATIONS = 1_000_000
MAX_FILE_BYTES = 1_000_000_000
_FEW_SETTINGS = 12
TREE = "(tree)"  # the one key of a config that is a whole tree, which it holds as a Pipeline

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
    trial: str | int | None = None  # the tool's own number or id
    others: tuple[float, ...] = ()  # its scores on `Log.other_objectives`, in the tool's own sign
    curve: Mapping[float, float] | None = None  # its loss after each budget on the way, pruned or not
    generation: float = math.nan
    parents: tuple[Any, ...] = ()  # each is a trial's id as text, or a tree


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
    domains: dict[str, dict[str, Any]] = field(default_factory=dict)  # the declared parameters, by name
    ranges: dict[str, dict[int, dict[str, Any]]] = field(default_factory=dict)  # by config, where they vary
    conditions: dict[str, dict[str, Any]] = field(default_factory=dict)  # those declared, by their child
    any_budget: bool = False  # the tool picks its best without regard to budgets
    chosen: int | None = None  # the evaluation that the tool picked by a rule of the user's own
    objectives: tuple[str, ...] = ()  # all that `objective=` could pick
    other_objectives: dict[str, bool] = field(
        default_factory=dict
    )  # optimised too; whether each is maximised
    ordered: bool = True  # False where the evaluations are not known to be in the order of the search
    improvements_only: bool = False  # the tool logged no trial but those that beat earlier ones
    origin: Origin = field(default_factory=Origin)
    strategy: str | None = None
    study: str | None = None
    roles: dict[str, str] | None = None  # of a table's columns
    remark: str | None = None  # how the run was read, to tell the user

    @property
    def name(self) -> str:
        return self.place[-1]

    def __post_init__(self) -> None:
        check_count(len(self.evaluations), self.name)
        self.evaluations = [_without_false_loss(evaluation) for evaluation in self.evaluations]


def _without_false_loss(evaluation: Evaluation) -> Evaluation:
    if evaluation.status != "ok":
        return evaluation._replace(loss=math.nan, others=())
    if math.isfinite(evaluation.loss):
        return evaluation
    error = evaluation.error or "No finite result."
    return evaluation._replace(status="crashed", loss=math.nan, others=(), error=error)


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


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each line's place and value. A running or killed tool may not have finished the last one."""
    lines = read_text(check_size(path)).split("\n")
    for line_number, line in enumerate(lines, 1):
        try:
            value = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError):
            if line_number < len(lines):
                raise PipeembError(
                    f"{path}:{line_number}: broken JSON. Use the file as the tool wrote it."
                ) from None
            note(f"{path}:{line_number}: the last line is cut short, and is left out.")
        else:
            if line.strip():
                yield f"{path}:{line_number}", value


def last_line(message: Any) -> str | None:
    """What a traceback ends with."""
    lines = str(message or "").strip().splitlines()
    return lines[-1].strip() if lines else None


def choose_objective(names: Sequence[str], objective: Objective, where: object) -> int:
    """The index of an objective given by name, in any letter case, or by number from 0; else the first."""
    if objective is None:
        return 0
    given = str(objective)
    for wanted, candidates in (
        (given, list(names)),
        (given.casefold(), [name.casefold() for name in names]),
        (given, [str(index) for index in range(len(names))]),
    ):
        if wanted in candidates:
            return candidates.index(wanted)
    raise PipeembError(f"{where}: {unknown('objective', given, names)}")


def number(value: Any) -> float:
    return math.nan if value is None else float(value)


def seed(value: Any) -> int | None:
    if value is not None and not -(2**63) <= int(value) < 2**63:
        raise ValueError(f"the seed {value} does not fit in 64 bits")
    return None if value is None else int(value)


def identity(config: Mapping[str, Any]) -> str:
    return repr(sorted(config.items()))


def draws(logs: Sequence[Log]) -> list[list[Evaluation]]:
    """Each log's evaluations, less those that repeat a setting on another fold, seed, budget or run.

    Such repeats would pass a range off for a list. Among few settings, a list is the likelier reading.
    """
    rows = [log.evaluations for log in logs]
    cells = {(row.fold, row.seed, row.budget == row.budget and row.budget) for own in rows for row in own}
    if len(logs) == len(cells) == 1:
        return rows
    counts, seen, found = Counter[Any](), set(), []
    for number, log in enumerate(logs):
        found.append(own := list[Evaluation]())
        settings = list(map(identity, log.configs))
        for row in log.evaluations:
            setting = settings[row.config], row.status == "ok"
            counts[cell := (setting, number, row.fold, row.seed, str(row.budget))] += 1
            if (setting, counts[cell]) not in seen:
                seen.add((setting, counts[cell]))
                own.append(row)
    return found if len({setting for setting, _ in seen}) > _FEW_SETTINGS else rows
