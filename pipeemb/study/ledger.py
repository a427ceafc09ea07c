"""What a study has finished on one dataset. It lies beside that dataset's store of trials."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, read_json, read_text, write_text
from pipeemb.meta import Strategy
from pipeemb.study.design import Design, Source

FORMAT_VERSION = 1
FILE_NAME = "results.json"

# What is kept of a run, with the value that it has in one that could not start.
RUN_FIELDS: dict[str, Any] = {
    "status": "failed",  # or ok
    "cv_loss": None,
    "test_loss": None,
    "fold_losses": [],
    "pipelines": 0,
    "failed_pipelines": 0,
    "invalid_pipelines": 0,
    "seconds": 0.0,
    "kept": [],
    "structure": None,
    "best_pipeline": None,
    "reason": None,
    "problem": None,
}


class Ledger:
    """Opening one refuses results that were made with other settings."""

    def __init__(self, design: Design, source: Source, out: PathLike) -> None:
        self.design, self.source = design, source
        self.folder = Path(out, "datasets", source.name)
        self.path = self.folder / FILE_NAME
        self._content: dict[str, Any] = {"version": FORMAT_VERSION, "settings": _settings(design, source)}
        self.runs: dict[tuple[str, int], dict[str, Any]] = {}
        if self.path.exists():
            self._take_over(read_json(self.path))

    @property
    def pending(self) -> list[tuple[Strategy, int]]:
        """A seed at a time, so that a partial report compares like with like."""
        grid = [(plan, seed) for seed in self.design.seeds for plan in self.design.strategies]
        return [
            (plan, seed) for plan, seed in grid if not self.runs.get((plan.name, seed), {}).get("pipelines")
        ]

    @property
    def fit_seconds(self) -> float | None:
        """The mean time of a fit, once the estimate has measured it."""
        return self._content.get("fit_seconds")

    def read_data(self) -> Dataset:
        data = self.source.read()
        if self._content.get("fingerprint", data.fingerprint) != data.fingerprint:
            if self.has_searched:
                raise self._different(["other data"])
            self._content.pop("fit_seconds", None)
        self._content["fingerprint"] = data.fingerprint
        return data

    def add(self, strategy: Strategy, seed: int, **fields: Any) -> None:
        run = {"strategy": strategy.name, "k": strategy.k, "seed": seed}
        self.runs[strategy.name, seed] = run | RUN_FIELDS | fields
        self.save()

    def save(self, **facts: Any) -> None:
        self._content |= facts
        write_text(self.path, json.dumps(self._content | {"runs": list(self.runs.values())}))

    def table(self) -> pd.DataFrame:
        """A row for every run of the design. One that has not ended is `pending`."""
        about = {"dataset": self.source.name, "group": self.source.group}
        return pd.DataFrame(
            about
            | {"strategy": plan.name, "type": plan.kind, "base": plan.base, "k": plan.k, "seed": seed}
            | self.runs.get((plan.name, seed), RUN_FIELDS | {"status": "pending"})
            for plan in self.design.strategies
            for seed in self.design.seeds
        )

    @property
    def has_searched(self) -> bool:
        return any(run["pipelines"] for run in self.runs.values())

    def _take_over(self, stored: Any) -> None:
        try:
            if stored["version"] > FORMAT_VERSION:
                raise PipeembError(
                    f"{self.path} has format {stored['version']}, newer than our {FORMAT_VERSION}. "
                    "Upgrade pipeemb."
                )
            self.runs = {(run["strategy"], run["seed"]): run for run in stored["runs"]}
            changes, binding = self._changes(stored["settings"]), self.has_searched
        except (LookupError, TypeError, AttributeError) as error:
            raise PipeembError(
                f"{self.path} is damaged. Delete it, and the study rebuilds it from the stored trials."
            ) from error
        if not changes:
            self._content = stored
        elif binding:
            raise self._different(changes)
        else:
            self.runs = {}

    def _changes(self, old: dict[str, Any]) -> list[str]:
        changes = [
            f"another {key}" if key in ("space", "knowledge") else f"{key} {old.get(key)}, not {value}"
            for key, value in self._content["settings"].items()
            if old.get(key) != value
        ]
        earlier_k = {name: run["k"] for (name, _), run in self.runs.items()}
        return changes + [
            f"k {earlier_k[plan.name]} for {plan.name}, not {plan.k}"
            for plan in self.design.strategies
            if earlier_k.get(plan.name, plan.k) != plan.k
        ]

    def _different(self, changes: list[str]) -> PipeembError:
        return PipeembError(
            f"{self.folder} holds results of different settings ({'; '.join(changes)}). "
            "Restore those to resume, or choose another --out."
        )


def _settings(design: Design, source: Source) -> dict[str, Any]:
    tables = [read_text(table) if isinstance(table, Path) else table for table in design.knowledge]
    return {
        "space": design.space.key,
        "knowledge": hashlib.blake2b(repr(tables).encode(), digest_size=8).hexdigest(),
        "r30": design.r30_budget and asdict(design.r30_budget),
        "rows": source.rows,
        **asdict(design.budget),
        **design.searching,
        **design.culling,
    }


def read_results(design: Design, out: PathLike) -> pd.DataFrame:
    """A row for every run of the study: `ok`, `failed` or `pending`. No dataset is opened."""
    table = pd.concat([Ledger(design, source, out).table() for source in design.datasets], ignore_index=True)
    return table.astype({"base": "Int64", "k": "Int64", "cv_loss": float, "test_loss": float})
