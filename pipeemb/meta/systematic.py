"""Systematic knowledge: every predictor at its defaults, and the landmarkers, on one dataset."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate.crossvalidate import FoldResult, cross_validate
from pipeemb.evaluate.folds import make_folds
from pipeemb.evaluate.landmarks import landmark_folds
from pipeemb.evaluate.metrics import metric_named
from pipeemb.evaluate.registry import component
from pipeemb.evaluate.workers import Workers
from pipeemb.files import PathLike
from pipeemb.meta.knowledge import Knowledge
from pipeemb.meta.reading import read_knowledge
from pipeemb.pipeline import Node, Pipeline
from pipeemb.progress import note, progress

_UNFINISHED = ("timeout", "memout")


@dataclass(frozen=True)
class Protocol:
    """The settings on which the losses depend."""

    rows: int | None = None
    folds: int = 10
    seed: int = 0
    metric: str = "error"

    def describe(self, data: Dataset) -> str:
        return f"rows={min(self.rows or len(data.y), len(data.y))} folds={self.folds} seed={self.seed}"


def measure_defaults(
    predictors: Iterable[str],
    data: Dataset,
    path: PathLike,
    protocol: Protocol,
    *,
    retry: bool = False,
    **pool_options: Any,
) -> Knowledge:
    """Add to the knowledge file at `path` whatever it lacks of `data`, saving after each predictor.

    With `retry`, predictors that met a time or memory limit run again. `pool_options` go to `Workers`.
    """
    metric_named(protocol.metric)
    names = [component(name).name for name in predictors]
    part = data.subsample(protocol.rows) if protocol.rows else data
    if not names:
        raise PipeembError("The space has no predictors to measure. Say where they are with --predictor.")
    folds = make_folds(part, protocol.folds, protocol.seed)
    ledger = _Ledger(Path(path), data, protocol)
    done = ledger.measured("predictor", but=_UNFINISHED if retry else ())
    pending = {name: Pipeline((Node("", name),), name) for name in names if name not in done}
    if not ledger.measured("landmarker"):
        for name, results in landmark_folds(data, metric=protocol.metric).items():
            ledger.add("landmarker", name, results)
    if pending:
        with Workers(part, **pool_options) as pool, progress(data.name, len(pending)) as report:
            finished = cross_validate(pool, pending, folds, metric=protocol.metric, seed=protocol.seed)
            for count, (name, results) in enumerate(finished, 1):
                if results[-1].status != "ok":
                    note(f"{name} failed on {data.name}, which counts as total loss. {results[-1].error}")
                ledger.add("predictor", name, results)
                if ledger.has_losses:
                    ledger.save()
                report(count, name)
    ledger.save()
    return read_knowledge(Path(path))


def summarise(knowledge: Knowledge, dataset: str) -> pd.DataFrame:
    """A row for each predictor on one dataset, best first."""
    rows = knowledge.evaluations[knowledge.evaluations["dataset"] == dataset]
    table = rows.groupby("predictor", sort=False).agg(status=("status", "last"), seconds=("seconds", "sum"))
    table.insert(1, "loss", knowledge.losses.loc[dataset])
    return table.sort_values("loss", kind="stable").reset_index()


class _Ledger:
    """The rows of a knowledge file, of which only one dataset's are changed."""

    def __init__(self, path: Path, data: Dataset, protocol: Protocol) -> None:
        self.path, self.name, self.metric = path, data.name, protocol.metric
        self.protocol = protocol.describe(data)
        self.rows: list[dict[Any, Any]] = []
        self.signatures = {data.name: data.signature}
        if path.exists():
            self._take_over(read_knowledge(path))

    def _take_over(self, known: Knowledge) -> None:
        if (known.metric, known.base) != (self.metric, "systematic") or known.unit == "percent":
            raise PipeembError(
                f"{self.path} does not hold systematic knowledge of {self.metric} as pipeemb measures it. "
                "Choose another --out."
            )
        signature = self.signatures[self.name]
        if self.name in known.datasets and known.signatures.get(self.name) != signature:
            raise PipeembError(
                f"{self.path} has other data under the name {self.name!r}. Give yours a --name."
            )
        for name, other in known.signatures.items():
            if other == signature and name != self.name:
                raise PipeembError(f"{self.path} has this data already, as {name!r}. Pass that as --name.")
        self.rows = known.rows.to_dict("records")
        self.signatures |= known.signatures
        for earlier in {row["protocol"] for row in self._own()} - {self.protocol}:
            raise PipeembError(
                f"{self.path} has {self.name} measured with {earlier or 'unknown settings'}, "
                f"not {self.protocol}. Use those settings, or another --out."
            )

    def _own(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["dataset"] == self.name]

    def measured(self, role: str, but: tuple[str, ...] = ()) -> set[str]:
        rows = [row for row in self._own() if row["role"] == role]
        return {row["predictor"] for row in rows} - {row["predictor"] for row in rows if row["status"] in but}

    @property
    def has_losses(self) -> bool:
        return any(row["role"] == "predictor" and row["status"] == "ok" for row in self.rows)

    def add(self, role: str, name: str, results: list[FoldResult]) -> None:
        cell = {"dataset": self.name, "predictor": name, "role": role}
        self.rows = [row for row in self.rows if not cell.items() <= row.items()]
        self.rows += [cell | result._asdict() | {"protocol": self.protocol} for result in results]

    def save(self) -> None:
        Knowledge.from_rows(pd.DataFrame(self.rows), self.metric, self.signatures).save(self.path)
