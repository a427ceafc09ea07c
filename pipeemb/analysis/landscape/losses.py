"""The losses that make a landscape: those of all runs together, where they measure the same thing."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.trials import FAILED, Run, Trials, results_of

STATES = ("measured", "estimated", "failed", "unfinished")


def pooled(trials: Trials) -> pd.DataFrame:
    """By pipeline id, in its order: the state, which is one of `STATES`, and the loss."""
    _require_one_protocol(trials)
    results = results_of(trials.frame).sort_index()
    failed = results["status"].isin([*FAILED, "invalid", "infeasible"])
    state = np.select([results["complete"], results["loss"].notna(), failed], STATES[:3], STATES[3])
    return results.assign(state=state)[["state", "loss"]]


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
    ours = run.tool == "pipeemb"
    return {
        "metric": (run.metric, run.maximised),
        "dataset": run.signature or run.dataset,
        "folds": (run.folds, ours or frame["fold"].notna().any()),
        "split of the rows": ours and (frame["seed"].iloc[0], bool(run.optimiser)),
        "use of budgets": (frame["budget"] > 0).any(),
    }
