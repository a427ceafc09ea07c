"""How a population of trees changed: its scores, diversity, size and components, generation by generation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeemb.analysis.ancestry import ancestry, changes
from pipeemb.analysis.traces import Measure
from pipeemb.distance import affordable, tree_distances
from pipeemb.pipeline import Pipeline
from pipeemb.space.trees import TreeSpace, anatomy
from pipeemb.trials import Trials
from pipeemb.wording import counted, in_prose, written

_STRETCHES, _FEWEST_IN_STRETCH = 20, 10  # what stands for generations where a run logged none
_MOST_PERIODS = 60
_MOST_COMPARED, _COMPARING_SECONDS = 100, 0.2  # in one generation
_FEWEST_AT_START = 10
_FALSE_ALARMS = 0.01
_LEAST_RISE = 0.25
_MOST_TAKEOVERS = 3


class Takeover(NamedTuple):
    component: str
    at: int  # the generation from which most trials have it
    before: float  # its share of the first trials
    after: float  # and of those from then on


@dataclass(frozen=True, eq=False, repr=False)
class Evolution:
    """Of one run. A generation is the trials that were new in it, as tools do not log who survived."""

    trials: Trials
    run: str
    unit: str  # "generation", or "trial" where the run logged no generations
    tried: pd.DataFrame  # the run's rows of `Trials.tried`, with the `period` that each belongs to

    @property
    def measure(self) -> Measure:
        return Measure.of(self.trials.runs[self.run])

    @cached_property
    def generations(self) -> pd.DataFrame:
        """For each generation its `trials`, their `best` and `median` score, `size` and `diversity`.

        Size is the mean number of components, and diversity the mean number of edits between two trials.
        Very many generations are pooled, under the first of each pool.
        """
        rows = {}
        for period, own in self.tried.groupby("period"):
            trees = list(map(self.trials.pipeline, own["pipeline_id"]))
            losses = own["loss"][own["complete"]]
            size = np.mean([len(anatomy(tree).components) for tree in trees])
            scores = losses.min() * self.measure.sign, losses.median() * self.measure.sign
            rows[period] = len(own), *scores, size, _diversity(trees)
        columns = ["trials", "best", "median", "size", "diversity"]
        return pd.DataFrame(rows.values(), index=pd.Index(list(rows), name=self.unit), columns=columns)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """For each generation, the share of its trials with each component that some lack.

        Where all trees have the same components, as cells do, the columns are their settings' values.
        """
        parts = [anatomy(self.trials.pipeline(key)) for key in self.tried["pipeline_id"]]
        traits = [set(each.components) for each in parts]
        if all(own == traits[0] for own in traits):
            traits = [{f"{name}={value}" for name, value in each.settings} for each in parts]
        counts = Counter(name for own in traits for name in sorted(own))
        names = [name for name, count in counts.most_common(200) if count < len(traits)]
        has = pd.DataFrame([[name in own for name in names] for own in traits], columns=names, dtype=float)
        return has.groupby(self.tried["period"].to_numpy()).mean().rename_axis(self.unit)

    @cached_property
    def takeovers(self) -> list[Takeover]:
        """The components that few first trials had and most last ones have, beyond chance. Earliest first."""
        from scipy.stats import hypergeom  # slow to import

        sizes, periods = self.generations["trials"].to_numpy(), self.shares.index
        first = int(np.searchsorted(sizes.cumsum(), _FEWEST_AT_START)) + 1
        last = max(first, len(sizes) - max(1, len(sizes) // 4))
        early, late, found = sizes[:first].sum(), sizes[last:].sum(), []
        for name, share in self.shares.items() if late else ():
            counts = np.rint(share.to_numpy() * sizes)
            before, after = counts[:first].sum(), counts[last:].sum()
            chance = hypergeom.sf(after - 1, early + late, before + after, late) * self.shares.shape[1]
            rose = before / early < 0.5 < after / late and after / late - before / early >= _LEAST_RISE
            if rose and chance < _FALSE_ALARMS:
                lead = (counts - sizes / 2)[::-1].cumsum()[::-1]
                at = first + int(lead[first:].argmax())
                since = counts[at:].sum() / sizes[at:].sum()
                found.append(Takeover(str(name), int(periods[at]), before / early, since))
        return sorted(found, key=lambda each: (each.at, -each.after))

    @cached_property
    def ancestry(self) -> pd.DataFrame:
        """From a founder to the best pipeline: each one's `score`, and its `change` from the one before."""
        line = ancestry(self.trials, self.run)
        trees = list(map(self.trials.pipeline, line["pipeline_id"]))
        made = ["", *(changes(*pair) for pair in pairwise(trees))][: len(line)]
        kept = [name for name in ("trial", "generation", "parents", "step", "pipeline_id") if name in line]
        table = line[kept].assign(score=line["loss"] * self.measure.sign, change=made)
        return table.assign(pipeline=list(map(str, trees))).reset_index(drop=True)

    def lines(self) -> list[str]:
        return [self._course(), *self._takeovers(), *self._descent()]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    __repr__ = __str__

    def _course(self) -> str:
        table, finals = self.generations, self.trials.finals
        best = self.tried[self.tried["pipeline_id"].isin(finals["pipeline_id"][finals["run"] == self.run])]
        span = counted(len(self.tried), "trial")
        if self.unit == "generation":
            span += f" in {counted(self.tried['generation'].nunique(), 'generation')}"
        found = ""
        if len(best) and self.unit == "generation":
            found = (
                f", and found its best in generation {best['generation'].fillna(best['period']).iloc[0]:g}"
            )
        elif len(best):
            found = f", and found its best after {self.tried.index.get_loc(best.index[0]) + 1:,}"
        trends = [
            f"{words} went from {own.iloc[0]:.1f} to {own.iloc[-1]:.1f} {unit}"
            for words, own, unit in (
                ("the mean tree", table["size"], "components"),
                ("the mean distance between two trees", table["diversity"].dropna(), "edits"),
            )
            if len(own) > 1 and own.nunique() > 1
        ]
        course = f" From first to last, {', and '.join(trends)}." if trends else ""
        return f"{self.run} ran {span}{found}.{course}"

    def _takeovers(self) -> Iterator[str]:
        for each in self.takeovers[:_MOST_TAKEOVERS]:
            yield (
                f"{each.component} took over {'in' if self.unit == 'generation' else 'from'} {self.unit} "
                f"{each.at:,}: {each.before:.0%} of the first trials had it, "
                f"and {each.after:.0%} from then on."
            )
        if more := [each.component for each in self.takeovers[_MOST_TAKEOVERS:]]:
            yield f"Later so did {in_prose(more)}."

    def _descent(self) -> Iterator[str]:
        if len(line := self.ancestry):
            crossovers = sum(len(parents) > 1 for parents in line["parents"].iloc[1:])
            founder, score = line["trial"].iloc[0], line["score"].iloc[0]
            scored = "had no score" if np.isnan(score) else f"scored {written(float(score))}"
            yield (
                f"The best descends from trial {founder}, which {scored}, in {counted(len(line) - 1, 'step')}"
                f"{f', {crossovers} of them with two parents' if crossovers else ''}."
            )


def evolution_of(trials: Trials, run: str) -> Evolution | None:
    """None unless the run logged its descent, or searched trees in a known order."""
    tried = trials.tried[(trials.tried["run"] == run) & (trials.tried["status"] != "invalid")]
    if "generation" in tried and tried["generation"].nunique() > 1:
        generation = tried["generation"].ffill().bfill()
        firsts = np.unique(generation)
        firsts = firsts[:: -(-len(firsts) // _MOST_PERIODS)]
        period = firsts[np.searchsorted(firsts, generation, "right") - 1]
        return Evolution(trials, run, "generation", tried.assign(period=period.astype(int)))
    descends = "parents" in tried and any(isinstance(each, tuple) and each for each in tried["parents"])
    if not (descends or (isinstance(trials.space, TreeSpace) and run not in trials.unordered)):
        return None
    stretch = max(_FEWEST_IN_STRETCH, -(-len(tried) // _STRETCHES))
    number = np.minimum(np.arange(len(tried)) // stretch, max(0, len(tried) // stretch - 1))
    return Evolution(trials, run, "trial", tried.assign(period=number * stretch + 1))


def _diversity(trees: list[Pipeline]) -> float:
    sample = affordable(trees[:: -(-len(trees) // _MOST_COMPARED)], _COMPARING_SECONDS)
    pairs = len(sample) * (len(sample) - 1)
    return tree_distances(sample).sum() / pairs if pairs else np.nan
