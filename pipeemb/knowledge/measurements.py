"""The table of whole pipelines by dataset, and the view of it by predictor."""

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.frames import TEXT
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

# The columns beside the losses, with the value that each has where a table does not say. Text is held as
# categories, since millions of rows may share a few thousand pipelines.
LABELS = {"dataset": "", "pipeline": "", "predictor": "", "origin": "", "status": "ok"}
NUMBERS = ("rows", "seconds")


def metrics_of(table: pd.DataFrame) -> list[str]:
    return [column for column in table if column not in (*LABELS, *NUMBERS)]


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """The table with every column in its place and type, and no category that no row uses."""
    columns: dict[str, pd.Series] = {}
    for name, default in LABELS.items():
        labels = (table[name] if name in table else pd.Series(default, table.index)).astype("category")
        labels = labels.cat.rename_categories(labels.cat.categories.astype(TEXT))
        if labels.isna().any():
            labels = labels.cat.set_categories(labels.cat.categories.union([default])).fillna(default)
        used = np.bincount(labels.cat.codes, minlength=len(labels.cat.categories)) > 0
        columns[name] = labels if used.all() else labels.cat.set_categories(labels.cat.categories[used])
    for name in NUMBERS:
        columns[name] = table[name].astype(float) if name in table else pd.Series(np.nan, table.index)
    for name in metrics_of(table):
        losses = table[name].astype(float)
        columns[name] = losses.where((columns["status"] == "ok") & np.isfinite(losses))
    return pd.DataFrame(columns).reset_index(drop=True)


def no_measurements() -> pd.DataFrame:
    return tidy(pd.DataFrame())


def checked(table: pd.DataFrame, space: Space, metric: str, name: str) -> pd.DataFrame:
    """A caller's table, with each pipeline as the space writes it. Other columns of text are passed over."""
    table = table if metric in table else table.rename(columns={"loss": metric})
    if lacking := [column for column in ("dataset", "pipeline", metric) if column not in table]:
        raise PipeembError(f"{name}: the measurements have no column {lacking[0]!r}. Add it.")
    if not pd.api.types.is_numeric_dtype(table[metric]):
        raise PipeembError(f"{name}: the column {metric!r} must hold numbers.")
    if table[["dataset", "pipeline"]].isna().any(axis=None):
        raise PipeembError(f"{name}: every measurement must name its dataset and its pipeline.")
    codes, given = pd.factorize(table["pipeline"])
    own = [space.adopt(each) if isinstance(each, Pipeline) else space.parse(str(each)) for each in given]
    losses = [column for column in metrics_of(table) if pd.api.types.is_numeric_dtype(table[column])]
    table = table[[*table.columns.intersection([*LABELS, *NUMBERS]), *losses]].assign(
        dataset=table["dataset"].astype(TEXT), **labels_of(own, codes)
    )
    table = tidy(table)
    untried = (table["status"] == "ok") & table[losses].isna().all(axis=1)
    return tidy(table[~untried]) if untried.any() else table


def labels_of(pipelines: list[Pipeline], codes: np.ndarray) -> dict[str, pd.Categorical]:
    """The columns `pipeline` and `predictor` of rows that point into `pipelines`."""
    return {
        "pipeline": pd.Categorical([pipeline.text for pipeline in pipelines]).take(codes),
        "predictor": pd.Categorical([pipeline.predictor or "" for pipeline in pipelines]).take(codes),
    }


def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """One table of all, in which a later measurement of a pipeline on a dataset replaces an earlier one."""
    whole = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    return tidy(whole.drop_duplicates(["dataset", "pipeline"], keep="last"))


def by_predictor(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for each dataset and predictor.

    Where a dataset has the predictors' defaults, it is the better of those with and without scaling.
    Otherwise it is the mean over the predictor's pipelines.
    """
    cell = ["dataset", "predictor"]
    table = table.loc[table["predictor"] != "", [*cell, "origin", "status", "seconds", metric]]
    table = table.rename(columns={metric: "loss"})
    defaults = table[table["origin"] == "default"]
    best = defaults.loc[defaults.sort_values("loss", kind="stable").drop_duplicates(cell).index.sort_values()]
    others = table[~table["dataset"].isin(defaults["dataset"].unique())]
    means = others.groupby(cell, sort=False, observed=True, as_index=False)[["loss", "seconds"]].mean()
    means = means.assign(pipelines="all", status=np.where(means["loss"].isna(), "crashed", "ok"))
    return pd.concat([best.assign(pipelines="single"), means], ignore_index=True).drop(columns="origin")
