"""What runs show. All that speaks of runs, models them or draws them reads this, and not their facts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pipeemb.pipeline import Pipeline
from pipeemb.space import Range, Space
from pipeemb.space.choices import listed
from pipeemb.space.table import Table, tabulate, take
from pipeemb.trials.results import FAILED, ranks_of

if TYPE_CHECKING:
    from pipeemb.trials.records import Trials


@dataclass(frozen=True, eq=False)
class Observations:
    """A row for each pipeline and task, if it has a result or failed there. `Trials.tasks` defines a task.

    `rows` has the `task` by number, the `pipeline_id`, the `loss` (infinite for a failure), whether it is
    `complete`, the `budget` that it reached, and its `rank` within the task from 0 to 1, with failures last.
    """

    space: Space  # as it was searched
    pipelines: Sequence[Pipeline]
    rows: pd.DataFrame
    columns: Table

    @classmethod
    def of(cls, trials: "Trials") -> "Observations":
        results = trials.results
        results = results[results["loss"].notna() | results["status"].isin([*FAILED, "infeasible"])]
        task_of = {name: number for number, names in enumerate(trials.tasks) for name in names}
        results = results.assign(task=results["run"].map(task_of), loss=results["loss"].fillna(np.inf))
        keys = ["task", "pipeline_id"]
        # One run's complete result says more than another's estimate.
        surest = results[results["complete"] == results.groupby(keys)["complete"].transform("max")]
        rows = surest.groupby(keys, sort=False).agg({"loss": "mean", "complete": "max", "budget": "max"})
        rows = rows.reset_index().fillna({"loss": np.inf})
        rows["rank"] = rows.groupby("task")["loss"].transform(ranks_of).astype(float)
        ids = rows["pipeline_id"].tolist()
        return cls(trials.searched_space, [trials.pipelines[key] for key in ids], rows, trials.table(ids))

    @classmethod
    def of_losses(cls, space: Space, losses: Mapping[Pipeline, float]) -> "Observations":
        """Of one task. A failure's loss is infinite."""
        rows = pd.DataFrame({"pipeline_id": [each.id for each in losses], "loss": list(losses.values())})
        rows = rows.assign(task=0, complete=np.isfinite(rows["loss"]), budget=np.nan)
        return cls(space, list(losses), rows.assign(rank=ranks_of(rows["loss"])), space.table(losses))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ranks(self) -> np.ndarray:
        return self.rows["rank"].to_numpy(float)

    def take(self, rows: np.ndarray) -> "Observations":
        """These rows, with the ranks that they had among all."""
        pipelines, own = [self.pipelines[row] for row in rows], self.rows.iloc[rows].reset_index(drop=True)
        return Observations(self.space, pipelines, own, take(self.columns, rows))

    def sample(self, most: int) -> "Observations":
        """For work that more rows would only slow."""
        if len(self) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).permutation(len(self))[:most]))

    @cached_property
    def pooled(self) -> "Observations":
        """One row for each pipeline. Across tasks only ranks compare, so its loss is then its mean rank."""
        if self.rows["task"].nunique() < 2:
            return self
        first = self.take(np.flatnonzero(~self.rows["pipeline_id"].duplicated()))
        means = self.rows.groupby("pipeline_id", sort=False)["rank"].mean().to_numpy()
        rows = first.rows.assign(task=0, loss=means, rank=means)
        return Observations(self.space, first.pipelines, rows, first.columns)

    @property
    def losses(self) -> dict[Pipeline, float]:
        return dict(zip(self.pooled.pipelines, self.pooled.rows["loss"].tolist(), strict=True))


def as_searched(space: Space, params: Sequence[Mapping[str, object]]) -> Space:
    """The space without the margins that were added to ranges inferred from these values."""
    guessed = {name: dimension for name, dimension in space.dimensions.items() if dimension.guessed}
    changes = {}
    for name, column in tabulate(guessed, params).items():
        seen = column.numbers[np.isfinite(column.numbers)]
        if len(seen) and np.ptp(seen) > 0:
            words = [choice for choice in listed(column.dimension.domain) if not isinstance(choice, Range)]
            changes[name] = [*words, (seen.min(), seen.max())]
    return space.narrow(changes)
