"""Meta-knowledge: what is known of each predictor's loss on each dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, write_text
from pipeemb.progress import note

FORMAT_VERSION = 1
TOTAL_LOSS = {"fraction": 1.0, "percent": 100.0}
UNITS = (*TOTAL_LOSS, "raw")
BASES = ("systematic", "opportunistic", "mixed")
RATES = ("error", "balanced_error", "f1")

# Each column of `Knowledge.rows`, with the value that it has where a table does not say.
DEFAULTS: dict[str, Any] = {
    "role": "predictor",  # or landmarker
    "pipelines": "single",  # or multi, or all for a mean over both
    "fold": "",  # empty in a row that is already a mean
    "status": "ok",
    "loss": np.nan,
    "seconds": np.nan,
    "order": np.nan,  # the predictor's place on its dataset, where rounded losses hide it
    "protocol": "",  # how the row was measured, such as "rows=1000 folds=10 seed=0"
}
_CELL = ["dataset", "predictor"]


@dataclass(frozen=True, eq=False, repr=False)
class Knowledge:
    """`rows` holds the evaluations. The other tables derive from it, with a row a dataset and a column a
    predictor, in the table's own unit.
    """

    rows: pd.DataFrame
    metric: str
    unit: str
    base: str | None = None
    signatures: Mapping[str, str] = field(default_factory=dict)
    name: str = "the knowledge"

    @classmethod
    def from_rows(
        cls,
        rows: pd.DataFrame,
        metric: str = "error",
        signatures: Mapping[str, str] | None = None,
        base: str | None = "systematic",
        unit: str | None = None,
        name: str = "the knowledge",
    ) -> "Knowledge":
        """From a table of `dataset`, `predictor`, `loss`, and any other columns among `DEFAULTS`."""
        if lacking := [column for column in (*_CELL, "loss") if column not in rows]:
            raise PipeembError(f"{name}: the rows have no column {lacking[0]!r}. Add it.")
        full = rows.reindex(columns=[*_CELL, *DEFAULTS]).reset_index(drop=True)
        for column in full:
            default = DEFAULTS.get(column, "")
            values = full[column].astype(object).where(full[column].notna() & (full[column] != ""), default)
            full[column] = values.astype(type(default))
        full["loss"] = full["loss"].where((full["status"] == "ok") & np.isfinite(full["loss"]))
        if full.loc[full["role"] == "predictor", "loss"].isna().all():
            raise PipeembError(
                f"{name}: no predictor has a loss on any dataset, so there is nothing to learn."
            )
        known = set(full["dataset"])
        signed = {dataset: text for dataset, text in (signatures or {}).items() if dataset in known}
        return cls(full, metric, unit or _unit_of(full["loss"], metric), base, signed, name)

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        """The predictors' rows, without a part that a mean over `all` pipelines already covers."""
        rows = self.rows[self.rows["role"] == "predictor"]
        whole = rows["pipelines"] == "all"
        return rows[whole | ~whole.groupby([rows[key] for key in _CELL]).transform("any")]

    @cached_property
    def datasets(self) -> list[str]:
        return list(self.evaluations["dataset"].unique())

    @cached_property
    def predictors(self) -> list[str]:
        return list(self.evaluations["predictor"].unique())

    @property
    def has_folds(self) -> bool:
        return bool((self.evaluations["fold"] != "").all())

    @cached_property
    def losses(self) -> pd.DataFrame:
        """Mean losses, missing where there is no result. A cross-validation with a failed fold has none."""
        means = self._wide(self.evaluations, "loss", "mean", skipna=self.base != "systematic")
        # Equal means must tie, in whatever order their folds were added up.
        return means.round(12) if self.counts.max(axis=None) > 1 else means

    @cached_property
    def total_loss(self) -> float:
        """What a missing loss counts as: 1 or 100 for a rate, and otherwise more than any loss seen."""
        low, high = self.rows["loss"].min(), self.rows["loss"].max()
        return TOTAL_LOSS.get(self.unit) or float(high + (high - low or 1))

    @cached_property
    def filled(self) -> pd.DataFrame:
        return self.losses.fillna(self.total_loss)

    @cached_property
    def failed(self) -> pd.DataFrame:
        """Where there is no result, which published tables write as total loss."""
        return self.filled >= self.total_loss

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Ranks from 1, ties averaged. A published order decides instead, and its failures share a place."""
        by_loss = self.filled.rank(axis=1)
        order = self._wide(self.evaluations, "order", "first")
        by_order = order.mask(self.failed, np.inf).rank(axis=1, method="min")
        return by_order.where(order.notna().all(axis=1), by_loss, axis=0)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The number of rows with a loss."""
        return self._wide(self.evaluations, "loss", "count").fillna(0).astype(int)

    @cached_property
    def seconds(self) -> pd.DataFrame:
        """Mean seconds a row."""
        return self._wide(self.evaluations, "seconds", "mean")

    @cached_property
    def landmarks(self) -> pd.DataFrame:
        """Mean losses of the stored landmarkers, a column each."""
        rows = self.rows[self.rows["role"] == "landmarker"]
        return self._wide(rows, "loss", "mean", rows["predictor"].unique())

    def _wide(
        self, rows: pd.DataFrame, column: str, how: str, names: Any = None, **options: Any
    ) -> pd.DataFrame:
        table = rows.groupby(_CELL)[column].agg(how, **options).unstack()
        return table.reindex(index=self.datasets, columns=self.predictors if names is None else names)

    def single_component(self) -> "Knowledge":
        """Without the pipelines that have steps before the predictor, whose cells become missing."""
        rows = self.rows[self.rows["pipelines"] == "single"]
        if not (rows["role"] == "predictor").any():
            raise PipeembError(f"{self.name} holds no evaluation of a predictor on its own.")
        cells = self.evaluations[_CELL].drop_duplicates()
        present = pd.MultiIndex.from_frame(rows.loc[rows["role"] == "predictor", _CELL])
        emptied = cells[~pd.MultiIndex.from_frame(cells).isin(present)]
        return replace(self, rows=pd.concat([rows, emptied.assign(**DEFAULTS)], ignore_index=True))

    def only(self, predictors: Iterable[str]) -> "Knowledge":
        """These predictors alone, ranked among themselves. Stored landmarkers stay."""
        kept = self.rows["predictor"].isin(list(predictors)) | (self.rows["role"] == "landmarker")
        return replace(self, rows=self.rows[kept])

    def without(self, datasets: Iterable[str]) -> "Knowledge":
        """The same, less these datasets."""
        gone = set(datasets)
        signatures = {name: text for name, text in self.signatures.items() if name not in gone}
        return replace(self, rows=self.rows[~self.rows["dataset"].isin(gone)], signatures=signatures)

    def save(self, path: PathLike) -> None:
        """Write the long CSV form. What holds for a whole file or dataset stands in its first row only."""
        table = self.rows.reset_index(drop=True)
        unused = [column for column, default in DEFAULTS.items() if table[column].isin([default]).all()]
        table = table.drop(columns=unused).assign(seconds=table["seconds"].round(4))
        if "protocol" in table:
            uniform = table.groupby("dataset")["protocol"].transform("nunique") == 1
            table["protocol"] = table["protocol"].mask(uniform & table["dataset"].duplicated())
        facts = {"version": str(FORMAT_VERSION), "metric": self.metric, "unit": self.unit, "base": self.base}
        table = table.assign(**{column: pd.Series([value], dtype=object) for column, value in facts.items()})
        table["signature"] = table["dataset"].drop_duplicates().map(dict(self.signatures))
        for column in table.select_dtypes(["object", "str"]):
            # A leading quote keeps a spreadsheet from running a name as a formula. Reading takes it off.
            table[column] = table[column].astype("str").str.replace(r"^([=+\-@'])", r"'\1", regex=True)
        write_text(path, table.to_csv(index=False, lineterminator="\n", float_format="%.7g"))

    def __repr__(self) -> str:
        size = f"{len(self.predictors)} predictors on {len(self.datasets)} datasets"
        return f"<Knowledge {self.name}: {self.metric} ({self.unit}) of {size}>"


def _unit_of(losses: pd.Series, metric: str) -> str:
    if metric not in RATES or losses.min() < 0 or losses.max() > 100:
        return "raw"
    return "percent" if losses.max() > 1 else "fraction"


def write_knowledge(
    path: PathLike,
    rows: pd.DataFrame,
    metric: str = "error",
    signatures: Mapping[str, str] | None = None,
    base: str = "systematic",
) -> None:
    Knowledge.from_rows(rows, metric, signatures, base).save(path)


def merge_knowledge(tables: Iterable[Knowledge]) -> Knowledge:
    """One table of all the datasets. Searches of a dataset add up; otherwise a later result replaces one."""
    first, *others = tables
    for other in others:
        first = _merge(first, other)
    return first


def _merge(old: Knowledge, new: Knowledge) -> Knowledge:
    if (old.metric, old.unit) != (new.metric, new.unit):
        raise PipeembError(
            f"{old.name} holds {old.metric} ({old.unit}), and {new.name} holds {new.metric} ({new.unit}). "
            "Tables merge only where metric and unit agree."
        )
    for dataset in old.signatures.keys() & new.signatures.keys():
        if old.signatures[dataset] != new.signatures[dataset]:
            raise PipeembError(
                f"{old.name} and {new.name} each have a dataset {dataset!r}, with other content. Rename one."
            )
    if uneven := sorted(set(old.predictors) ^ set(new.predictors)):
        note(f"Only one of {old.name} and {new.name} has {listing(uneven)}; the gaps count as total loss.")
    kept = old.rows
    if not old.base == new.base == "opportunistic":
        old_cells, new_cells = (pd.MultiIndex.from_frame(k.rows[[*_CELL, "role"]]) for k in (old, new))
        kept = kept[~old_cells.isin(new_cells)]
    if old.base != new.base:
        # Among mixed rows a failed fold no longer voids its cross-validation, so void it now.
        kept, new = _voided(kept, old.base), replace(new, rows=_voided(new.rows, new.base))
    return Knowledge(
        pd.concat([kept, new.rows], ignore_index=True),
        old.metric,
        old.unit,
        old.base if old.base == new.base else "mixed",
        {**old.signatures, **new.signatures},
        f"{old.name} + {new.name}",
    )


def _voided(rows: pd.DataFrame, base: str | None) -> pd.DataFrame:
    if base != "systematic":
        return rows
    whole = rows["loss"].notna().groupby([rows[key] for key in (*_CELL, "role")]).transform("all")
    return rows.assign(loss=rows["loss"].where(whole))


def listing(names: Iterable[str], most: int = 30) -> str:
    """Names for a one-line message."""
    names = [name[:60] for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
