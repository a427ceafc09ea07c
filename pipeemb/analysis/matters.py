"""Which parameters matter in a set of runs. The summary, the advice and the explorer all read it here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeemb.analysis.landscape.choices import choices_of
from pipeemb.analysis.landscape.importance import importance
from pipeemb.pipeline import Pipeline
from pipeemb.space.helpers import NUMBER, USED
from pipeemb.trials import Trials

FEWEST_PIPELINES = 8
_MOST_JUDGED = 5_000  # more would take long, and find only effects too small to act on


@dataclass(frozen=True, eq=False)
class Matters:
    """`effects` has a row for each parameter, or pair with `other`, whose effect stands out from chance.

    `share` is the part of the variance of `ranks` that it explains, over the `trials` in which it is active.
    """

    pipelines: list[Pipeline]  # those with a result or a failure
    ranks: np.ndarray  # 0 for the best; failures come last
    effects: pd.DataFrame

    @property
    def parameters(self) -> list[str]:
        """Those that matter alone or in a pair, the strongest first."""
        names = self.effects[["parameter", "other"]].to_numpy().ravel()
        return [name for name in dict.fromkeys(names) if name]


def what_matters(trials: Trials) -> Matters:
    rank_of = trials.ranks
    pipelines, rank = [trials.pipeline(key) for key in rank_of.index], rank_of.to_numpy(float)
    rows = np.sort(np.random.default_rng(0).permutation(len(rank))[:_MOST_JUDGED])
    effects = []
    if len(rows) >= FEWEST_PIPELINES and np.ptp(rank[rows]) > 0:
        choices = choices_of([pipelines[row] for row in rows], trials.space)
        names = {choice.name for choice in choices}
        effects = [
            (*_parted(term, names), share, round(active * len(rank)))
            for term, share, active, _ in importance(choices, rank[rows]).itertuples(index=False)
        ]
    table = pd.DataFrame(effects, columns=["parameter", "other", "share", "trials"])
    table[["parameter", "other"]] = table[["parameter", "other"]].map(_own_name)
    table = table.groupby(["parameter", "other"], as_index=False).agg({"share": "sum", "trials": "max"})
    return Matters(pipelines, rank, table.sort_values("share", ascending=False, ignore_index=True))


def comparable(trials: Trials) -> list[list[str]]:
    """The names of the runs, in groups that measure the same thing on the same data."""
    groups: dict[tuple[object, ...], list[str]] = {}
    for name, run in trials.runs.items():
        groups.setdefault(run.scale, []).append(name)
    return list(groups.values())


def _parted(term: str, names: set[str]) -> tuple[str, str]:
    if term in names:
        return term, ""
    halves = ((name, term.removeprefix(f"{name} × ")) for name in names)
    return next((first, second) for first, second in halves if second in names)


def _own_name(name: str) -> str:
    """A helper that inferring the space added speaks for its parameter."""
    return name.removesuffix(USED).removesuffix(NUMBER)
