"""Meta-knowledge: the losses of whole pipelines on past datasets, and the tables by predictor."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError, require, unknown
from pipeemb.evaluate.metrics import METRICS
from pipeemb.files import PathLike
from pipeemb.knowledge import storage
from pipeemb.knowledge.measurements import by_predictor, checked, metrics_of, no_measurements, tidy
from pipeemb.knowledge.storage import LOSS_IN
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

# A `relative` loss is a multiple of what predicting the mean loses on the same dataset.
TOTAL_LOSS = {"fraction": 1.0, "percent": 100.0, "relative": 2.0}
UNITS = (*TOTAL_LOSS, "raw")
BASES = ("systematic", "opportunistic", "mixed")
RATES = ("error", "balanced_error", "f1", "roc_auc", "average_precision")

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
_PROBES = 100
MEAN_PREDICTOR = "MeanValue"
QUICK = "quick"  # the origin of a pipeline that was measured where slow ones were passed over


@dataclass(frozen=True, eq=False, repr=False)
class Knowledge:
    """Losses on past datasets: of whole pipelines in `measurements`, and by predictor in `rows`.

    The other tables derive from `rows`, with a row a dataset and a column a predictor, in the table's own
    unit.
    """

    stated: pd.DataFrame  # the rows that were given by predictor; `rows` adds the view of whole pipelines
    metric: str
    unit: str
    base: str | None = None
    signatures: Mapping[str, str] = field(default_factory=dict)
    name: str = "the knowledge"
    space: Space | None = None  # of the whole pipelines, if there are any
    measurements: pd.DataFrame = field(default_factory=no_measurements)
    parsed: dict[str, Pipeline] = field(default_factory=dict)  # shared with parts of this knowledge
    unread: bool = False  # it has only a shipped table's name and space, which is all that a surrogate needs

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
        full = completed(rows, name)
        if full.loc[full["role"] == "predictor", "loss"].isna().all():
            raise PipeembError(
                f"{name}: no predictor has a loss on any dataset, so there is nothing to learn."
            )
        signed = _among(signatures, full["dataset"].unique())
        return cls(full, metric, unit or unit_of(full["loss"], metric), base, signed, name)

    @classmethod
    def from_measurements(
        cls,
        table: pd.DataFrame,
        space: Space,
        metric: str = "error",
        signatures: Mapping[str, str] | None = None,
        *,
        rows: pd.DataFrame | None = None,
        base: str | None = "systematic",
        name: str = "the knowledge",
    ) -> "Knowledge":
        """From a table of `dataset`, `pipeline` (of `space`, or its text) and a loss column for each metric.

        It may also have `status`, `seconds`, `rows` and `origin`. `rows` adds rows as `from_rows` takes them.
        """
        require(table, pd.DataFrame, "The measurements")
        require(space, Space, "The space", "Load one with pe.load_space.")
        measurements = checked(table, space, metric, name)
        if measurements[metric].isna().all():
            raise PipeembError(
                f"{name}: no pipeline has a loss on any dataset, so there is nothing to learn."
            )
        stated = no_rows() if rows is None else completed(rows, name)
        signed = _among(signatures, [*stated["dataset"].unique(), *measurements["dataset"].unique()])
        unit = unit_of(measurements[metric], metric)
        return cls(stated, metric, unit, base, signed, name, space, measurements)

    @property
    def metrics(self) -> list[str]:
        """The metrics that `in_metric` offers."""
        return list(dict.fromkeys([self.metric, *metrics_of(self.measurements)]))

    @property
    def tasks(self) -> set[Task]:
        """Those of its metrics. There is none where these are not ours."""
        return {METRICS[name].task for name in self.metrics if name in METRICS}

    @cached_property
    def hurried(self) -> list[str]:
        """The datasets on which slow predictors were passed over, and which so cannot rank them all."""
        return list(self.measurements.loc[self.measurements["origin"] == QUICK, "dataset"].unique())

    def relative(self) -> "Knowledge":
        """The view by predictor, with a regression's losses freed of their datasets' units."""
        if self.unit != "raw" or self.metric not in METRICS or METRICS[self.metric].task != "regression":
            return self
        rows = self.rows
        means = rows[rows["predictor"] == MEAN_PREDICTOR].groupby("dataset")["loss"].mean()
        units = rows["dataset"].map(means).fillna(2 * rows.groupby("dataset")["loss"].transform("median"))
        losses = (rows["loss"] / units).clip(upper=TOTAL_LOSS["relative"])
        return replace(self.by_predictor(rows.assign(loss=losses)), unit="relative")

    def in_metric(self, metric: str) -> "Knowledge":
        """The same knowledge by another of its metrics, less the rows that were not measured in that one."""
        if metric == self.metric:
            return self
        if metric not in self.metrics:
            raise unknown(f"metric of {self.name}", metric, self.metrics)
        losses = self.stated.get(LOSS_IN + metric, pd.Series(np.nan, self.stated.index))
        stated = self.stated.assign(loss=losses, order=np.nan)[losses.notna()]
        return replace(self, stated=stated, metric=metric, unit=unit_of(self.measurements[metric], metric))

    @cached_property
    def pipelines(self) -> dict[str, Pipeline]:
        """The pipeline behind each text in `measurements`."""
        texts = self.measurements["pipeline"].cat.categories.tolist()
        if self.space:
            self.parsed.update({text: self.space.parse(text) for text in texts if text not in self.parsed})
        return {text: self.parsed[text] for text in texts}

    def covers(self, space: Space) -> bool:
        """Whether it holds whole pipelines of this space, or of one that is mostly the same."""
        require(space, Space, "The space", "Load one with pe.load_space.")
        if self.space is None or self.space.key == space.key:
            return self.space is not None
        pairs = ((space, self.space), (self.space, space))
        return any(
            np.mean([pipeline in other for pipeline in one.sample(_PROBES, stratified=True)]) >= 0.5
            for one, other in pairs
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The evaluations by predictor. Where none is stated, the predictor's whole pipelines give one."""
        if self.measurements.empty:
            return self.stated
        view = completed(by_predictor(self.measurements, self.metric), self.name)
        given = pd.MultiIndex.from_frame(self.stated.loc[self.stated["role"] == "predictor", _CELL])
        return pd.concat(
            [self.stated, view[~pd.MultiIndex.from_frame(view[_CELL]).isin(given)]], ignore_index=True
        )

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        """The predictors' rows, without a part that a mean over `all` pipelines already covers."""
        rows = self.rows[self.rows["role"] == "predictor"]
        whole = rows["pipelines"] == "all"
        return rows[whole | ~whole.groupby([rows[key] for key in _CELL]).transform("any")]

    @cached_property
    def datasets(self) -> list[str]:
        stated = self.stated.loc[self.stated["role"] == "predictor", "dataset"]
        return list(dict.fromkeys([*stated.unique(), *self.measurements["dataset"].unique()]))

    @cached_property
    def predictors(self) -> list[str]:
        return list(self.evaluations["predictor"].unique())

    @cached_property
    def losses(self) -> pd.DataFrame:
        """Mean losses, missing where there is no result. A cross-validation with a failed fold has none."""
        means = self._wide(self.evaluations, "loss", "mean")
        if self.base == "systematic":
            means = means.where(self.counts == self._wide(self.evaluations, "loss", "size"))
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

    def _wide(self, rows: pd.DataFrame, column: str, how: str, names: Any = None) -> pd.DataFrame:
        table = rows.groupby(_CELL, observed=True)[column].agg(how).unstack()
        return table.reindex(index=self.datasets, columns=self.predictors if names is None else names)

    def single_component(self) -> "Knowledge":
        """Without the pipelines that have steps before the predictor, whose cells become missing."""
        rows = self.rows[self.rows["pipelines"] == "single"]
        if not (rows["role"] == "predictor").any():
            raise PipeembError(f"{self.name} holds no evaluation of a predictor on its own.")
        cells = self.evaluations[_CELL].drop_duplicates()
        present = pd.MultiIndex.from_frame(rows.loc[rows["role"] == "predictor", _CELL])
        emptied = cells[~pd.MultiIndex.from_frame(cells).isin(present)]
        return self.by_predictor(pd.concat([rows, emptied.assign(**DEFAULTS)], ignore_index=True))

    def by_predictor(self, rows: pd.DataFrame | None = None) -> "Knowledge":
        """The view by predictor alone, without the whole pipelines."""
        stated = self.rows if rows is None else rows
        return replace(self, stated=stated, space=None, measurements=no_measurements())

    def only(self, predictors: Iterable[str]) -> "Knowledge":
        """These predictors alone, ranked among themselves. Stored landmarkers stay."""
        names, stated, measured = _names(predictors, "The predictors"), self.stated, self.measurements
        stated = stated[stated["predictor"].isin(names) | (stated["role"] == "landmarker")]
        return replace(self, stated=stated, measurements=tidy(measured[measured["predictor"].isin(names)]))

    def without(self, datasets: Iterable[str]) -> "Knowledge":
        """The same, less these datasets."""
        gone = _names(datasets, "The datasets")
        if not gone:
            return self
        return replace(
            self,
            stated=self.stated[~self.stated["dataset"].isin(gone)],
            signatures={name: text for name, text in self.signatures.items() if name not in gone},
            measurements=tidy(self.measurements[~self.measurements["dataset"].isin(gone)]),
        )

    def save(self, path: PathLike) -> None:
        """Write the long CSV form, compressed if the name ends in .gz or .xz."""
        defaults = {name: value for name, value in DEFAULTS.items() if name != "seconds"}
        unused = [name for name, value in defaults.items() if self.stated[name].isin([value]).all()]
        facts = {"metric": self.metric, "unit": self.unit, "base": self.base}
        space = self.space if len(self.measurements) else None
        storage.write(
            path, self.stated.drop(columns=unused), self.measurements, space, self.signatures, facts
        )

    def __repr__(self) -> str:
        pipelines = len(self.measurements["pipeline"].cat.categories)
        size = f"{pipelines:,} pipelines" if pipelines else f"{len(self.predictors)} predictors"
        datasets = f"{len(self.datasets)} dataset{'s' if len(self.datasets) != 1 else ''}"
        return f"<Knowledge {self.name}: {self.metric} ({self.unit}) of {size} on {datasets}>"


def completed(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Rows by predictor with all the columns of `DEFAULTS`, and their losses in other metrics."""
    require(rows, pd.DataFrame, "The rows")
    if lacking := [column for column in (*_CELL, "loss") if column not in rows]:
        raise PipeembError(f"{name}: the rows have no column {lacking[0]!r}. Add it.")
    full = rows.reindex(columns=[*_CELL, *DEFAULTS]).reset_index(drop=True)
    for column in full:
        default = DEFAULTS.get(column, "")
        values = full[column].astype(object)
        full[column] = values.where(values.notna() & (values != ""), default).astype(type(default))
    full["loss"] = full["loss"].where((full["status"] == "ok") & np.isfinite(full["loss"]))
    others = [column for column in rows if str(column).startswith(LOSS_IN) and rows[column].notna().any()]
    return full.assign(**{column: rows[column].to_numpy(float) for column in others})


def no_rows() -> pd.DataFrame:
    return completed(pd.DataFrame(columns=[*_CELL, "loss"]), "")


def _names(given: Iterable[str], what: str) -> list[str]:
    require(given, Iterable, what, "Give a list of names.")
    return [given] if isinstance(given, str) else list(given)


def _among(signatures: Mapping[str, str] | None, datasets: Iterable[str]) -> dict[str, str]:
    known = set(datasets)
    return {dataset: text for dataset, text in (signatures or {}).items() if dataset in known}


def unit_of(losses: pd.Series, metric: str) -> str:
    if metric not in RATES or losses.min() < 0 or losses.max() > 100:
        return "raw"
    return "percent" if losses.max() > 1 else "fraction"
