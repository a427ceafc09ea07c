"""What a study has finished on one dataset. It lies beside that dataset's store of trials."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.culling import Strategy
from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate.protocol import FOLDS
from pipeemb.files import PathLike, read_json, read_text, write_text
from pipeemb.optimise.stages import Stages
from pipeemb.output import digest, require_same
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

    @property
    def stages(self) -> Stages:
        """The folds and samples of its searches, as the estimate found them."""
        return Stages(*self._content.get("stages", (self._content["settings"]["folds"], 1)))

    def read_data(self) -> Dataset:
        data = self.source.read()
        if data.task != self.design.task:
            raise PipeembError(
                f"The task of {data.name} is {data.task}, and a study has one task, here {self.design.task}. "
                "Give it a study of its own, or set `task` at the top of the file."
            )
        if (earlier := self._content.get("fingerprint", data.fingerprint)) != data.fingerprint:
            if self.has_searched:
                old, new = {"dataset": earlier}, {"dataset": data.fingerprint}
                require_same(self.folder, "results", old, new)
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
            old, new = dict(stored["settings"]), dict(self._content["settings"])
            earlier_k = {name: run["k"] for (name, _), run in self.runs.items()}
            binding = self.has_searched
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise PipeembError(
                f"{self.path} is damaged. Delete it, and the study rebuilds it from the stored trials."
            ) from error
        old.setdefault("optimiser", "forest")  # there was no other before this setting
        for plan in self.design.strategies:
            key = f"k for {plan.name}"
            old[key], new[key] = earlier_k.get(plan.name, plan.k), plan.k
        if binding:
            require_same(self.folder, "results", old, new)
        if old == new:
            self._content = stored
        else:
            self.runs = {}


def _settings(design: Design, source: Source) -> dict[str, Any]:
    return {
        "space": design.space.key,
        "knowledge": digest([_content(table) for table in design.knowledge]),
        "r30": design.r30_budget and asdict(design.r30_budget),
        "rows": source.rows,
        "optimiser": design.optimiser,
        **asdict(design.budget),
        **asdict(design.protocol),
        "folds": design.protocol.folds or FOLDS,  # each store of trials has the number that its data got
        **design.culling,
    }


def _content(table: PathLike) -> object:
    """What changes when the knowledge does. A shipped one goes by its name."""
    if not isinstance(table, Path):
        return table
    if table.is_dir():
        return [_content(file) for file in sorted(table.glob("*.csv*"))]
    try:
        return read_text(table)
    except PipeembError:
        if not table.is_file():
            raise
        return hashlib.blake2b(table.read_bytes()).hexdigest()  # compressed, or in another encoding


def read_results(design: Design, out: PathLike) -> pd.DataFrame:
    """A row for every run of the study: `ok`, `failed` or `pending`. No dataset is opened."""
    table = pd.concat([Ledger(design, source, out).table() for source in design.datasets], ignore_index=True)
    return table.astype({"base": "Int64", "k": "Int64", "cv_loss": float, "test_loss": float})
