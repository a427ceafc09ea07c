"""Choosing the two axes of one branch: the parameters that matter most there."""

import numpy as np

from pipeemb.atlas.panels.projection import Direction, Points
from pipeemb.atlas.panels.scales import UNUSED, Scale
from pipeemb.space.table import take
from pipeemb.trials.importance import Importance, importance, strength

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
        self._scales = {
            each.name: each for each in scales if used[each.name] >= min(_MOSTLY, max(used.values()))
        }

    def choose(
        self, rows: np.ndarray, ranks: np.ndarray, matters: Importance | None = None
    ) -> tuple[Direction, Direction]:
        """From these trials alone, unless what `matters` is known already."""
        columns = take({name: self.tried.columns[name] for name in self._scales}, rows)
        strong = [
            name for name in (matters or importance(columns.values(), ranks)).parameters if name in columns
        ]
        if len(strong) < 2 and len(rows) > 1:
            strong += sorted(columns, key=lambda name: -max(strength(columns[name], ranks), 0))
        names = list(dict.fromkeys([*strong, *columns]))[:2]
        x, y, *_ = [*(Direction([self._scales[name]]) for name in names), Direction(), Direction()]
        return x, y
