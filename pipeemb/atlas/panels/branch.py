"""Choosing the axes of one branch: the parameters that matter most there."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from pipeemb.atlas.panels.projection import Direction, Points
from pipeemb.atlas.panels.scales import UNUSED, Scale
from pipeemb.errors import PipeembError, unknown
from pipeemb.space.table import Column, Table, take
from pipeemb.trials.importance import FALSE_ALARMS, Importance, importance
from pipeemb.wording import listing

_MOSTLY = 0.6  # of a branch, in which a parameter must be used to be an axis


class Branch:
    """The trials and the references of one branch, and the parameters that could be its axes."""

    def __init__(self, tried: Points, references: Points) -> None:
        self.tried, self.references = tried, references
        scales, used = [], {}
        for name, column in references.columns.items():
            own = tried.columns.get(name)
            if own and (column.active.any() or own.active.any()):
                seen = {repr(value): value for value in [*tried.values(name), *references.values(name)]}
                if len(seen) > 1:
                    scales.append(Scale.of(column.dimension, seen.values()))
                    used[name] = (column if len(column.active) else own).active.mean()
        # Where the trials cannot tell, the parameters that fill a panel best come first.
        scales.sort(key=lambda scale: (UNUSED in scale.levels, scale.listed, -scale.size))
        self.offered = {each.name: each for each in scales}
        self._scales = {
            each.name: each for each in scales if used[each.name] >= min(_MOSTLY, max(used.values()))
        }

    def choose(
        self, rows: np.ndarray, ranks: np.ndarray, matters: Importance | None = None
    ) -> list[Direction]:
        """Two, and a third where three matter. From these trials alone, unless what `matters` is known."""
        columns = take({name: self.tried.columns[name] for name in self._scales}, rows)
        strong = [
            name for name in (matters or importance(columns.values(), ranks)).parameters if name in columns
        ]
        names, is_clear = strong[:3], len(strong) > 2
        while len(names) < min(3, len(columns)):
            name, chance = _next_trend(columns, names, ranks)
            names, is_clear = [*names, name], chance < FALSE_ALARMS
        count = 3 if len(names) == 3 and is_clear else 2
        return [*(Direction([self._scales[name]]) for name in names), Direction(), Direction()][:count]

    def named(self, names: Sequence[str]) -> list[Direction]:
        """The axes that a user asks for. `C` stands for `SVC.C` or `svc:C` if no other name ends so."""
        found = []
        for name in names:
            ending = re.compile(rf"(?:.*(?:[.:]|__))?{re.escape(name)}", re.IGNORECASE)
            meant = [name] if name in self.offered else list(filter(ending.fullmatch, self.offered))
            if not meant:
                raise unknown("parameter that varies", name, self.offered)
            if meant[1:]:
                raise PipeembError(f"The axis {name!r} could be {listing(meant, 8)}. Give its whole name.")
            found += meant
        if len(set(found)) < len(found):
            raise PipeembError(f"The axes {', '.join(found)} name one parameter twice. Give different ones.")
        return [Direction([self.offered[name]]) for name in found]


def _next_trend(columns: Table, taken: Sequence[str], ranks: np.ndarray) -> tuple[str, float]:
    """The parameter that adds most to the smooth trends of those taken, and how often chance adds as much.

    A trend needs fewer trials to show than the effects of any shape that `importance` looks for.
    """
    terms = np.hstack([np.ones((len(ranks), 1)), *(_trend(columns[name]) for name in taken)])
    chances = {name: 1.0 for name in columns if name not in taken}
    before, used = _fit(terms, ranks)
    for name in chances:
        after, needed = _fit(np.hstack([terms, _trend(columns[name])]), ranks)
        if used < needed < len(ranks) and before > 1e-12:
            added, spare = needed - used, len(ranks) - needed
            chances[name] = fdtrc(added, spare, max(before - after, 0) / added / max(after / spare, 1e-15))
    best = min(chances, key=chances.__getitem__)
    return best, chances[best] * len(chances)


def _trend(column: Column) -> np.ndarray:
    """A parabola through its numbers, and a level for each word and for being inactive."""
    along, words = np.nan_to_num(column.positions), np.unique(column.words[column.words >= 0])
    return np.column_stack([along, along**2, ~column.active, column.words[:, None] == words])


def _fit(terms: np.ndarray, ranks: np.ndarray) -> tuple[float, int]:
    """The squared error that is left, and the degrees of freedom that were used."""
    weights, _, used, _ = np.linalg.lstsq(terms, ranks, rcond=1e-9)
    return float(((ranks - terms @ weights) ** 2).sum()), int(used)
