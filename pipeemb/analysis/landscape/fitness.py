"""One comparable loss for each pipeline, whatever folds, budgets and failures its evaluations met."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph
from scipy.sparse.linalg import lsqr
from scipy.stats import rankdata

from pipeemb.analysis.runs import FAILED
from pipeemb.errors import PipeembError
from pipeemb.trials import Run, Trials

STATES = ("measured", "estimated", "failed", "unfinished")
ROUNDING = 1e-11  # means of the same fold losses in another order differ by less than this share


def fitness(trials: Trials) -> pd.DataFrame:
    """By pipeline id, in its order: the state, which is one of `STATES`, and the loss.

    A measured pipeline ran on every fold at the largest budget. An estimated one stopped earlier.
    """
    _require_one_protocol(trials)
    frame = trials.frame.assign(budget=trials.frame["budget"].fillna(0))
    succeeded = np.isfinite(frame["loss"])
    cells = (
        frame.assign(
            condition=frame.groupby(["budget", frame["fold"].astype(str)], dropna=False).ngroup(),
            loss=frame["loss"].where(succeeded),
            failed=~succeeded & frame["status"].isin([*FAILED, "invalid", "ok"]),
        )
        .groupby(["pipeline_id", "condition"], as_index=False)
        .agg(budget=("budget", "first"), loss=("loss", "mean"), failed=("failed", "any"))
    )
    failed = cells["pipeline_id"].isin(cells.loc[cells["failed"] & cells["loss"].isna(), "pipeline_id"])
    table = _losses(cells[~failed & cells["loss"].notna()]).reindex(cells["pipeline_id"].unique())
    table.loc[cells.loc[failed, "pipeline_id"].unique(), "state"] = "failed"
    return table.fillna({"state": "unfinished"}).rename_axis("pipeline_id")


def ranks(losses: np.ndarray) -> np.ndarray:
    """From 0 for the best to 1, with equal losses tied and missing ones tied last."""
    known = np.unique(losses[np.isfinite(losses)])
    level = np.cumsum(np.append(~np.isclose(known[1:], known[:-1], rtol=ROUNDING, atol=0), True))
    return (rankdata(np.append(0, level)[np.searchsorted(known, losses)]) - 1) / (len(losses) - 1)


def _losses(cells: pd.DataFrame) -> pd.DataFrame:
    if cells.empty:
        return pd.DataFrame({"state": pd.Series(dtype="str"), "loss": pd.Series(dtype=float)})
    cells = _linked(cells)
    final = cells[cells["budget"] == cells["budget"].max()]
    whole = final.groupby("pipeline_id")["loss"].agg(["mean", "size"])
    measured = whole.loc[whole["size"] == final["condition"].nunique(), "mean"]
    partial = cells[~cells["pipeline_id"].isin(measured.index)]
    parts = [pd.DataFrame({"state": "measured", "loss": measured})]
    if len(partial):
        offsets = _offsets(cells)
        offsets -= offsets[final["condition"].unique()].mean()
        furthest = partial[partial["budget"] == partial.groupby("pipeline_id")["budget"].transform("max")]
        shifted = furthest["loss"] - furthest["condition"].map(offsets)
        estimated = shifted.groupby(furthest["pipeline_id"]).mean()
        # One lucky fold must not pass for the best pipeline, nor tie with it.
        floor = measured.min() + 100 * ROUNDING * (abs(measured.min()) or 1)
        parts.append(pd.DataFrame({"state": "estimated", "loss": estimated.clip(lower=floor)}))
    return pd.concat(parts)


def _ends(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's pipeline and condition, in one numbering."""
    pipelines = pd.factorize(cells["pipeline_id"])[0]
    return pipelines, pipelines.max() + 1 + cells["condition"].to_numpy()


def _linked(cells: pd.DataFrame) -> pd.DataFrame:
    """Without the folds and budgets that no pipeline ties to the others, as their difficulty is unknown."""
    pipelines, conditions = _ends(cells)
    graph = coo_array((np.ones(len(cells)), (pipelines, conditions)), shape=(conditions.max() + 1,) * 2)
    group = csgraph.connected_components(graph, directed=False)[1][pipelines]
    return cells[group == np.bincount(group[cells["budget"] == cells["budget"].max()]).argmax()]


def _offsets(cells: pd.DataFrame) -> pd.Series:
    """How hard each fold and budget is, by least squares of loss = pipeline + condition."""
    pipelines, conditions = _ends(cells)
    rows = np.tile(np.arange(len(cells)), 2)
    design = coo_array((np.ones(len(rows)), (rows, np.append(pipelines, conditions)))).tocsr()
    effects = lsqr(design, cells["loss"].to_numpy(), atol=1e-14, btol=1e-14, iter_lim=10_000)[0]
    return pd.Series(effects[pipelines.max() + 1 :])


def _require_one_protocol(trials: Trials) -> None:
    rows = trials.frame.groupby("run", sort=False)
    protocols = {name: _protocol(trials.runs[str(name)], frame) for name, frame in rows}
    first = next(iter(protocols), None)
    for name, protocol in protocols.items():
        if differing := [what for what, value in protocol.items() if value != protocols[first][what]]:
            raise PipeembError(
                f"The runs {first!r} and {name!r} differ in their {differing[0]}, so their losses make no "
                "one landscape. Choose runs that agree, with --run or Trials.select."
            )


def _protocol(run: Run, frame: pd.DataFrame) -> dict[str, Hashable]:
    ours = run.info.get("tool") == "pipeemb"
    return {
        "metric": (run.metric, run.maximised),
        "dataset": run.info.get("signature") or run.info.get("dataset"),
        "folds": (run.info.get("folds"), ours or frame["fold"].notna().any()),
        "split of the rows": ours and (frame["seed"].iloc[0], "optimiser" in run.info),
        "use of budgets": (frame["budget"] > 0).any(),
    }
