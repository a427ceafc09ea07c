"""Measuring knowledge into a file, to which several commands may add at once and any may resume."""

import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate.crossvalidate import cross_validate
from pipeemb.evaluate.folds import make_folds
from pipeemb.evaluate.landmarks import landmark_table
from pipeemb.evaluate.metrics import metrics_for
from pipeemb.evaluate.protocol import FOLDS, Protocol
from pipeemb.evaluate.registry import component
from pipeemb.evaluate.spaces import require_registered
from pipeemb.evaluate.workers import Workers
from pipeemb.files import PathLike
from pipeemb.knowledge.boosters import TRAINED_ON, booster_of
from pipeemb.knowledge.by_rounds import measure_by_rounds
from pipeemb.knowledge.measurements import checked, joined, no_measurements
from pipeemb.knowledge.measuring import measure_pipelines, proven_in
from pipeemb.knowledge.reading import read_knowledge
from pipeemb.knowledge.storage import LOSS_IN
from pipeemb.knowledge.table import Knowledge, completed, no_rows, unit_of
from pipeemb.output import ELSEWHERE, locked, require_same
from pipeemb.pipeline import Node, Pipeline
from pipeemb.progress import note, progress
from pipeemb.space import Space

MOST_ROWS = 1_000  # on which a whole pipeline is fitted, unless a number is given
_UNFINISHED = ("timeout", "memout")
_SECONDS_BETWEEN_SAVES = 10
_KEYS = ["dataset", "predictor", "role"]


def measure(
    space: Space,
    data: Dataset,
    path: PathLike,
    protocol: Protocol,
    pipelines: int,
    *,
    rows: int | None = None,
    retry: bool = False,
    **pool_options: Any,
) -> Knowledge:
    """Add to the file at `path` what it lacks of `data`: the defaults by fold, and about so many `pipelines`.

    It uses at most `rows`. With `retry`, fits that met a time or memory limit run again. `pool_options`
    go to `Workers`.
    """
    require_registered(space, data.task)
    if booster_of(space) and pipelines:
        return _measure_booster(space, data, Path(path), protocol, pipelines, rows, retry, pool_options)
    with _Ledger(Path(path), data, protocol, rows, space if pipelines else None) as ledger:
        _add_defaults(ledger, space.predictors, data, protocol, rows, retry, pool_options)
        if pipelines:
            table = ledger.known.measurements
            own = table[(table["dataset"] == data.name) & ~(table["status"].isin(_UNFINISHED) & retry)]
            # Only earlier datasets suggest pipelines, so that adding a later one changes nothing here.
            earlier = ledger.known.datasets[: [*ledger.known.datasets, data.name].index(data.name)]
            measure_pipelines(
                space,
                data.subsample(rows) if rows else data,
                pipelines,
                rows=rows or MOST_ROWS,
                proven=proven_in(table[table["dataset"].isin(earlier)], space, ledger.metric),
                known=own,
                record=lambda row: ledger.add_pipelines([row]),
                seed=protocol.seed,
                **protocol.limits | pool_options,
            )
    return ledger.result()


def _measure_booster(
    space: Space,
    data: Dataset,
    path: Path,
    protocol: Protocol,
    fits: int,
    rows: int | None,
    retry: bool,
    pool_options: dict[str, Any],
) -> Knowledge:
    """One model has no rival predictors to cross-validate, and its file may hold datasets of both tasks."""
    protocol = replace(protocol, metric=protocol.metric or TRAINED_ON[data.task])
    with _Ledger(path, data, protocol, rows, space) as ledger:
        table = ledger.known.measurements
        own = table[(table["dataset"] == data.name) & ~(table["status"].isin(_UNFINISHED) & retry)]
        options = protocol.limits | pool_options
        measure_by_rounds(
            space,
            data,
            fits,
            rows=rows,
            known=own,
            record=ledger.add_pipelines,
            seed=protocol.seed,
            **options,
        )
    return ledger.result().in_metric(protocol.metric_on(data))


def measure_defaults(
    predictors: Iterable[str],
    data: Dataset,
    path: PathLike,
    protocol: Protocol,
    *,
    rows: int | None = None,
    retry: bool = False,
    **pool_options: Any,
) -> Knowledge:
    """As `measure`, for these predictors at their defaults alone."""
    with _Ledger(Path(path), data, protocol, rows, None) as ledger:
        _add_defaults(ledger, predictors, data, protocol, rows, retry, pool_options)
    return ledger.result()


def _add_defaults(
    ledger: "_Ledger",
    predictors: Iterable[str],
    data: Dataset,
    protocol: Protocol,
    rows: int | None,
    retry: bool,
    pool_options: dict[str, Any],
) -> None:
    names = [component(name).name for name in predictors]
    part = data.subsample(rows) if rows else data
    if not names:
        raise PipeembError("The space has no predictors to measure. Say where they are with --predictor.")
    folds = make_folds(
        part, FOLDS if protocol.folds is None else protocol.folds, protocol.seed, ledger.metric
    )
    done = ledger.measured("predictor", but=_UNFINISHED if retry else ())
    pending = {name: Pipeline((Node("", name),), name) for name in names if name not in done}
    if not ledger.measured("landmarker"):
        ledger.add_rows(landmark_rows(data, ledger.metric))
    if not pending:
        return
    with Workers(part, **protocol.limits | pool_options) as pool, progress(data.name, len(pending)) as report:
        finished = cross_validate(pool, pending, folds, metric=ledger.metric, seed=protocol.seed)
        for count, (name, results) in enumerate(finished, 1):
            if results[-1].status != "ok":
                note(f"{name} failed on {data.name}, which counts as total loss. {results[-1].error}")
            ledger.add_rows(pd.DataFrame(results).assign(dataset=data.name, predictor=name, role="predictor"))
            report(count, name)


def landmark_rows(data: Dataset, metric: str | None = None) -> pd.DataFrame:
    """A row for each landmarker, with its mean loss in every metric, as `Knowledge.from_rows` takes them."""
    means = landmark_table(data)
    metric = metric or means.columns[0]
    rows = means.add_prefix(LOSS_IN).assign(loss=means[metric], dataset=data.name, role="landmarker")
    return rows.rename_axis("predictor").reset_index()


def summarise(knowledge: Knowledge, dataset: str) -> pd.DataFrame:
    """A row for each predictor at its defaults on one dataset, best first."""
    rows = knowledge.evaluations[knowledge.evaluations["dataset"] == dataset]
    table = rows.groupby("predictor", sort=False).agg(status=("status", "last"), seconds=("seconds", "sum"))
    table.insert(1, "loss", knowledge.losses.loc[dataset])
    return table.sort_values("loss", kind="stable").reset_index()


class _Ledger:
    """Adds one dataset's results to a knowledge file, every few seconds and on leaving."""

    def __init__(
        self, path: Path, data: Dataset, protocol: Protocol, rows: int | None, space: Space | None
    ) -> None:
        if path.suffix.lower() in (".xlsx", ".xlsm") or path.is_dir():
            raise PipeembError(f"{path}: knowledge is kept in a CSV file. Choose {ELSEWHERE}.")
        self._path, self._name, self._signature = path, data.name, data.signature
        self.metric, self._metrics, self._space = protocol.metric_on(data), metrics_for(data.task), space
        split = (
            " split=time" if data.times is not None else " split=groups" if data.groups is not None else ""
        )
        used = min(rows or len(data.y), len(data.y))
        self._protocol = f"rows={used} folds={protocol.folds or FOLDS} seed={protocol.seed}{split}"
        self._rows: list[pd.DataFrame] = []
        self._pipelines: list[dict[str, Any]] = []
        self._saved_at = time.monotonic()
        self.known = self._read()

    def _read(self) -> Knowledge:
        if not self._path.exists():
            return Knowledge(no_rows(), self.metric, "raw", "systematic")
        known, path, name = read_knowledge(self._path), self._path, self._name
        metric = known.metric if booster_of(self._space) else self.metric
        if (known.metric, known.base) != (metric, "systematic") or known.unit == "percent":
            raise PipeembError(
                f"{path} does not hold systematic knowledge of {self.metric} as pipeemb measures it. "
                f"Choose {ELSEWHERE}."
            )
        if known.space and self._space and known.space.key != self._space.key:
            raise PipeembError(
                f"{path} holds pipelines of {known.space.name}. Give that space, or choose {ELSEWHERE}."
            )
        if name in known.datasets and known.signatures.get(name) != self._signature:
            raise PipeembError(f"{path} has other data under the name {name!r}. Give yours a --name.")
        for other, signature in known.signatures.items():
            if signature == self._signature and other != name:
                raise PipeembError(f"{path} has this data already, as {other!r}. Pass that as --name.")
        for earlier in known.stated.loc[known.stated["dataset"] == name, "protocol"].unique():
            require_same(
                path, name, {"measured with": earlier or "unknown"}, {"measured with": self._protocol}
            )
        return known

    def measured(self, role: str, but: tuple[str, ...] = ()) -> set[str]:
        rows = self.known.stated
        rows = rows[(rows["dataset"] == self._name) & (rows["role"] == role)]
        return set(rows["predictor"]) - set(rows.loc[rows["status"].isin(but), "predictor"])

    def add_rows(self, rows: pd.DataFrame) -> None:
        self._rows.append(rows.assign(protocol=self._protocol))
        self._save_if_due()

    def add_pipelines(self, rows: list[dict[str, Any]]) -> None:
        self._pipelines += rows
        self._save_if_due()

    def _save_if_due(self) -> None:
        if time.monotonic() > self._saved_at + _SECONDS_BETWEEN_SAVES:
            self._save()

    def _save(self) -> None:
        if not (self._rows or self._pipelines):
            return
        with locked(self._path, wait=True):
            knowledge = self._added_to(self._read())  # another command may have written meanwhile
            if knowledge.evaluations["loss"].notna().any():
                knowledge.save(self._path)
                self.known, self._rows, self._pipelines = knowledge, [], []
        self._saved_at = time.monotonic()

    def _added_to(self, old: Knowledge) -> Knowledge:
        rows = completed(pd.concat(self._rows), self._name) if self._rows else no_rows()
        replaced = pd.MultiIndex.from_frame(old.stated[_KEYS]).isin(pd.MultiIndex.from_frame(rows[_KEYS]))
        stated = pd.concat([old.stated[~replaced], rows], ignore_index=True)
        new = no_measurements()
        if self._space and self._pipelines:
            table = pd.DataFrame(self._pipelines)
            new = checked(
                table.astype(dict.fromkeys(self._metrics, float)), self._space, self.metric, self._name
            )
        signatures = {**old.signatures, self._name: self._signature}
        unit, space = unit_of(stated["loss"], old.metric), old.space or self._space
        measurements = joined([old.measurements, new])
        return Knowledge(stated, old.metric, unit, old.base, signatures, old.name, space, measurements)

    def result(self) -> Knowledge:
        if self._rows or self._pipelines:
            raise PipeembError(f"No predictor works on {self._name}, so there is nothing to learn.")
        return read_knowledge(self._path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()
