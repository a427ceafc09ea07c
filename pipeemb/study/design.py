"""A study file: which datasets, strategies and seeds to run, and on what budget."""

import math
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from pipeemb.culling import PAPER_STRATEGIES, Strategy, default_k, parse_strategy
from pipeemb.data import Dataset, read_dataset
from pipeemb.data.reading import BUNDLED
from pipeemb.data.tasks import TASKS, Task
from pipeemb.errors import PipeembError, unknown
from pipeemb.evaluate.metrics import metric_for, metric_named
from pipeemb.evaluate.protocol import Protocol
from pipeemb.evaluate.spaces import DEFAULT_SPACES, task_of
from pipeemb.files import PathLike, read_text
from pipeemb.importers import load_space
from pipeemb.knowledge import shipped_knowledge
from pipeemb.knowledge.regret import require_k
from pipeemb.optimise.contest import CONTEST_OPTIMISERS
from pipeemb.optimise.plan import Budget
from pipeemb.space import Space, shipped_spaces

FORMAT_VERSION = 1
MOST_RUNS = 100_000


def _whole(least: int, most: float = math.inf) -> tuple[str, Any]:
    bounds = f"from {least}" + (f" to {most}" if most < math.inf else "")
    return f"a whole number {bounds}", lambda value: type(value) is int and least <= value <= most


_TEXT = "text in quotes", lambda value: isinstance(value, str)
_NAMES = "a list of names", lambda value: isinstance(value, list) and all(isinstance(v, str) for v in value)
_SWITCH = "true or false", lambda value: isinstance(value, bool)
_POSITIVE = "a number above 0", lambda value: type(value) in (int, float) and 0 < value < math.inf
_SHARE = "a number between 0 and 1", lambda value: isinstance(value, float) and 0 < value < 1
_TABLE = "a table", lambda value: isinstance(value, dict)
_COLUMN = "a column's name or number", lambda value: type(value) in (str, int)
_BUDGET_KEYS = {"trials": _whole(1), "seconds": _POSITIVE}
_STUDY_KEYS = _BUDGET_KEYS | {
    **dict.fromkeys(("space", "predictor", "metric", "data"), _TEXT),
    **dict.fromkeys(("strategies", "knowledge"), _NAMES),
    **dict.fromkeys(("include_target", "downweight_easy"), _SWITCH),
    **dict.fromkeys(("version", "k", "seeds", "memory_limit"), _whole(1)),
    **dict.fromkeys(("rows", "folds"), _whole(2)),
    **dict.fromkeys(("datasets", "r30"), _TABLE),
    "optimiser": (" or ".join(CONTEST_OPTIMISERS), lambda value: value in CONTEST_OPTIMISERS),
    "task": (" or ".join(TASKS), lambda value: value in TASKS),
    "seed": _whole(0, 2**30),
    "time_limit": _POSITIVE,
    "test_share": _SHARE,
}
_DATASET_KEYS = {
    **dict.fromkeys(("file", "test", "encoding"), _TEXT),
    "decimal": ('"." or ","', lambda value: value in (".", ",")),
    "group": (
        "one word other than all",
        lambda value: value != "all" and re.fullmatch(r"'[\w-]{1,40}'", repr(value)),
    ),
    **dict.fromkeys(("target", "time", "group_by"), _COLUMN),
    **dict.fromkeys(("drop", "keep"), _NAMES),
    **dict.fromkeys(("header", "classes"), _SWITCH),
    "rows": _whole(2),
}
_READING = ("target", "drop", "keep", "header", "decimal", "encoding", "classes", "time", "group_by")


@dataclass(frozen=True)
class Source:
    """Where a dataset is. Nothing is opened until `read`."""

    name: str
    file: str | Path  # text for one of scikit-learn's
    test: Path | None = None
    rows: int | None = None
    group: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def missing_files(self) -> list[Path]:
        return [path for path in (self.file, self.test) if isinstance(path, Path) and not path.is_file()]

    def read(self) -> Dataset:
        data = read_dataset(self.file, test=self.test, name=self.name, **self.reading)
        return data.subsample(self.rows) if self.rows else data


@dataclass(frozen=True)
class Design:
    name: str
    space: Space
    datasets: list[Source]
    strategies: list[Strategy]
    seeds: range
    budget: Budget
    r30_budget: Budget | None  # of the search whose best structure r30 fixes; without it, the baseline's
    knowledge: list[PathLike]
    protocol: Protocol
    optimiser: str
    culling: Mapping[str, bool]

    @property
    def task(self) -> Task:
        return metric_named(str(self.protocol.metric)).task

    @property
    def runs_per_dataset(self) -> int:
        return len(self.strategies) * len(self.seeds)

    def sources(self, names: tuple[str, ...] = ()) -> list[Source]:
        """The datasets of these names, or all."""
        known = [source.name for source in self.datasets]
        for name in set(names) - set(known):
            raise unknown("dataset", name, known)
        return [source for source in self.datasets if source.name in (names or known)]


def read_design(path: PathLike, data: PathLike | None = None) -> Design:
    """Read a study file. Its paths are relative to it, and its datasets' to `data` if that is given."""
    file = Path(path)
    text = read_text(file)
    try:
        return _design(tomllib.loads(text), file, data)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PipeembError(f"{file}: this is not valid TOML. {error}") from None
    except PipeembError as error:
        raise PipeembError(f"{file}: {error}") from None


def _design(given: dict[str, Any], file: Path, data: PathLike | None) -> Design:
    if isinstance(version := given.get("version"), int) and version > FORMAT_VERSION:
        raise PipeembError(f"it is of version {version}, newer than our {FORMAT_VERSION}. Upgrade pipeemb.")
    _check(given, _STUDY_KEYS)
    for key in ("datasets", "strategies"):
        if not given.get(key):
            raise PipeembError(
                f"it names no {key}. Add `{key}`; the study page of the manual has an example."
            )
    folder = file.parent / given.get("data", "") if data is None else Path(data)
    sources = _sources(given["datasets"], folder, given.get("rows"), given.get("task"))
    name = given.get("space")
    named = name and load_space(
        name if name in shipped_spaces() else file.parent / name, given.get("predictor")
    )
    task = given.get("task") or _task(given.get("metric"), named or None, sources[0])
    space = named or load_space(DEFAULT_SPACES[task], given.get("predictor"))
    given = given | {"metric": metric_for(task, given.get("metric"))}
    protocol = Protocol(**{each.name: given[each.name] for each in fields(Protocol) if each.name in given})
    design = Design(
        file.stem,
        space,
        sources,
        _strategies(given["strategies"], given.get("k"), space),
        range(protocol.seed, protocol.seed + given.get("seeds", 1)),
        _budget(given, "a run"),
        _budget(_check(given["r30"], _BUDGET_KEYS, "r30."), "[r30]") if "r30" in given else None,
        [name if name in shipped_knowledge() else file.parent / name for name in given.get("knowledge", ())],
        protocol,
        given.get("optimiser", "forest"),
        {key: given.get(key, False) for key in ("include_target", "downweight_easy")},
    )
    if (runs := len(design.datasets) * design.runs_per_dataset) > MOST_RUNS:
        raise PipeembError(f"it asks for {runs:,} runs, and the limit is {MOST_RUNS:,}. Split the study.")
    return design


def _task(metric: str | None, space: Space | None, first: Source) -> Task:
    """That of the metric, or of the space, or else of the first dataset, if its file is there."""
    if task := metric_named(metric).task if metric else space and task_of(space):
        return task
    with suppress(PipeembError):  # running the study says what is wrong with the file
        return first.read().task
    return "classification"


def _check(table: dict[str, Any], keys: Mapping[str, tuple[str, Any]], prefix: str = "") -> dict[str, Any]:
    for key, value in table.items():
        if key not in keys:
            raise unknown("setting", prefix + key, [prefix + known for known in keys])
        wanted, fits = keys[key]
        if not fits(value):
            raise PipeembError(f"{prefix}{key} must be {wanted}, not {value!r:.60}.")
    return table


def _budget(table: Mapping[str, Any], what: str) -> Budget:
    if not table.keys() & _BUDGET_KEYS:
        raise PipeembError(f"it gives no budget for {what}. Add `trials = N` or `seconds = T`.")
    return Budget(table.get("trials"), table.get("seconds"))


def _strategies(names: list[str], k: int | None, space: Space) -> list[Strategy]:
    spelt_out = [each for name in names for each in (PAPER_STRATEGIES if name == "paper" else [name])]
    plans = [parse_strategy(name, k or default_k(len(space.predictors)) or None) for name in spelt_out]
    for plan in plans:
        if plan.k is not None:
            require_k(plan.k, len(space.predictors))
    return list({plan.name: plan for plan in plans}.values())


def _sources(table: Mapping[str, Any], folder: Path, rows: int | None, task: Task | None) -> list[Source]:
    sources: dict[str, Source] = {}
    for name, entry in table.items():
        if name in _STUDY_KEYS and not isinstance(entry, dict):
            raise PipeembError(f"{name} stands below [datasets], so it is read as a dataset. Move it above.")
        # The name becomes a folder's, and some file systems ignore letter case.
        if not re.fullmatch(r"\w[\w .+-]{0,79}", name) or name.casefold() in sources:
            raise PipeembError(
                f"{name!r:.90} cannot name a dataset. Use a distinct name of letters and digits."
            )
        options = _check(entry if isinstance(entry, dict) else {"file": entry}, _DATASET_KEYS, f"{name}.")
        if "file" not in options:
            raise PipeembError(f'the dataset {name} has no file. Add `file = "..."`.')
        file = folder / options["file"]
        sources[name.casefold()] = Source(
            name,
            options["file"] if options["file"] in BUNDLED and not file.is_file() else file,
            folder / options["test"] if "test" in options else None,
            options.get("rows", rows),
            options.get("group"),
            {key.removesuffix("_by"): options[key] for key in _READING if key in options} | {"task": task},
        )
    return list(sources.values())
