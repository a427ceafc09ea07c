"""A row for each trial, with what was measured beside the loss by which to compare it."""

import numpy as np
import pandas as pd

from pipeemb.trials import Trials

_KEYS = ["run", "pipeline_id"]


def trial_table(trials: Trials) -> tuple[pd.DataFrame, pd.Series]:
    """The trials of `Trials.to_frame` and the invalid pipelines, and the row of each evaluation.

    `loss` is what was measured. `estimate` is the same for a `complete` trial; for a partial one it is
    corrected, and never leads. `rank` is the estimate's within its run.
    """
    frame = trials.frame
    alone = -1 - frame.index.to_series()
    rows = pd.Series(pd.factorize(trials.trial_numbers.reindex(frame.index).fillna(alone))[0])
    groups = frame.assign(status=frame["status"].where(frame["status"] != "ok")).groupby(rows)
    table = groups[[*_KEYS, "step", "trial", "budget", "status"]].first()
    table["folds"], table["seconds"] = groups["loss"].count(), groups["seconds"].sum()
    table["loss"] = groups["loss"].mean().where(lambda loss: table["status"].isna() & np.isfinite(loss))
    table["status"] = table["status"].fillna("ok")
    result, scored = table[_KEYS].join(trials.results.set_index(_KEYS), on=_KEYS), table["loss"].notna()
    table["complete"] = result["complete"].astype(bool) & scored & ~(table["budget"] < result["budget"])
    best = table["loss"].where(table["complete"]).groupby(table["run"]).transform("min")
    corrected = result["loss"].fillna(table["loss"]).clip(lower=best).where(scored)
    table["estimate"] = table["loss"].where(table["complete"], corrected)
    return table.assign(rank=table.groupby("run")["estimate"].rank(pct=True)), rows
