"""How trials did on their way: the losses that they reported, or those at the budgets that they climbed."""

from itertools import chain

import numpy as np
import pandas as pd


def curves_of(frame: pd.DataFrame, tried: pd.DataFrame, tried_rows: pd.Series) -> pd.DataFrame:
    """`Trials.curves`. A report that is no finite number, as when training diverges, is an infinite loss."""
    reports = frame["curve"].dropna() if "curve" in frame else pd.Series(dtype=object)
    reported = pd.DataFrame(
        {
            "row": np.repeat(tried_rows[reports.index].to_numpy(int), [len(curve) for curve in reports]),
            "budget": np.fromiter(chain.from_iterable(reports), float),
            "loss": np.fromiter(chain.from_iterable(curve.values() for curve in reports), float),
        }
    )
    reported["loss"] = reported["loss"].where(np.isfinite(reported["loss"]), np.inf)
    rungs = frame[~frame["run"].isin(frame["run"][reports.index])].dropna(subset=["budget", "loss"])
    rungs = rungs.assign(row=tried_rows).sort_values("budget", kind="stable")
    climbs = rungs.groupby(["run", "pipeline_id"])
    # Where each budget is a trial of its own, the last one gets the curve.
    apart = ~rungs["run"].isin(rungs["run"][rungs.groupby("row")["budget"].transform("nunique") > 1])
    rungs = rungs.assign(row=rungs["row"].mask(apart, climbs["row"].transform("last")))
    climbing = rungs["run"][climbs["budget"].transform("nunique") > 1]
    rungs = rungs.loc[rungs["run"].isin(climbing), ["row", "budget", "loss"]]
    curves = pd.concat([reported, rungs]).groupby(["row", "budget"], as_index=False).agg({"loss": "mean"})
    return curves.assign(run=tried["run"].to_numpy()[curves["row"].to_numpy(int)])[
        ["run", "row", "budget", "loss"]
    ]
