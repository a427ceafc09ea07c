"""What each run did, and the result that its optimiser reported."""

import numpy as np
import pandas as pd

from pipeemb.analysis.ancestry import ancestry
from pipeemb.trials import FAILED, Trials


def summarise_runs(trials: Trials) -> pd.DataFrame:
    """A row per run. `best` is its last incumbent's score, in the tool's sign, by the rule in `path`."""
    finals = trials.finals.set_index("run")
    rows = []
    for name, run in trials.runs.items():
        frame = trials.frame[trials.frame["run"] == name]
        loss = finals["loss"].get(name, np.nan)
        rows.append(
            {
                "run": name,
                "tool": run.tool,
                "evaluations": len(frame),
                "pipelines": frame["pipeline_id"].nunique(),
                "failed": frame["status"].isin(FAILED).sum(),
                "best": -loss if run.maximised else loss,
                "metric": run.metric,
                "better": "higher" if run.maximised else "lower",
                "path": "ancestry"
                if len(ancestry(trials, name))
                else "as logged"
                if run.logged_path
                else "running best",
                "pipeline": None if np.isnan(loss) else str(trials.pipeline(finals["pipeline_id"][name])),
            }
        )
    return pd.DataFrame(rows)
