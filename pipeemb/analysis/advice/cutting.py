"""Which slices to cut off a space. The surrogate proposes a cut, and measured results must bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeemb.analysis.advice.evidence import Results
from pipeemb.space.table import Table
from pipeemb.trials.slices import Slice, slices_of

PROMISING = 0.2  # the share of the space, by predicted rank, that the cuts spare
# Of the promising pipelines that have its parameter, a cut may lose this times the share of the space that it
# leaves. The smaller the space already is, the less another cut is worth.
MOST_LOST = 0.13
MOST_LOST_IN_ALL = 0.2
_FEWEST_PROMISING = 10
_THINNEST, _SHUNNED = 0.08, 0.5


@dataclass(frozen=True)
class Cut:
    slice: Slice
    witness: Results


def choose_cuts(
    probes: Table,
    predicted: np.ndarray,
    spared: Table,
    witnesses: Sequence[Results],
) -> tuple[list[Cut], float]:
    """The cuts, best shown first, and the share of the random `probes` left. The `spared` trials stay."""
    is_promising = predicted <= np.quantile(predicted, PROMISING)
    names = [name for name in probes if name in spared]
    strong = names if witnesses[-1].datasets else witnesses[0].strong
    active = np.array([probes[name].active for name in names])
    families, fewest = [], min(_FEWEST_PROMISING, len(predicted) / 10)  # a small space has few probes
    for name in names:
        good = is_promising & probes[name].active
        for slices in slices_of(probes[name].dimension) if good.sum() >= fewest else ():
            family = [
                (each, float(lost), _opened(active, inside))
                for each in slices
                if (lost := (inside := each.holds(probes[name]))[good].mean()) <= MOST_LOST
                and inside.any()
                and (name in strong or _is_shunned(lost, inside[probes[name].active].mean()))
                and not each.holds(spared[name]).any()
            ]
            families.append(family)
    cuts: list[Cut] = []
    left = np.ones(len(is_promising), bool)
    tried = {witness: np.ones(len(witness.ranks), bool) for witness in witnesses}

    def largest(family: list[tuple[Slice, float, int]]) -> tuple[float, Cut] | None:
        for each, lost, opened in family:
            remaining = left & ~each.holds(probes[each.dimension.name])
            is_cheap = (
                lost <= MOST_LOST * remaining.mean()
                and 1 - remaining[is_promising].mean() <= MOST_LOST_IN_ALL
            )
            if is_cheap and remaining.sum() < left.sum():
                for witness, rows in tried.items():
                    if errors := witness.against(each, rows, opened):
                        return errors, Cut(each, witness)
        return None

    while found := [(*best, index) for index, family in enumerate(families) if (best := largest(family))]:
        _, cut, index = max(found, key=lambda entry: entry[0])
        del families[index]
        cuts.append(cut)
        name = cut.slice.dimension.name
        left &= ~cut.slice.holds(probes[name])
        for witness, rows in tried.items():
            if name in witness.columns:
                rows &= ~cut.slice.holds(witness.columns[name])
    return cuts, float(left.mean())


def _is_shunned(lost: float, share: float) -> bool:
    """A slice of an idle parameter holds its share of the promising pipelines, however it did by chance."""
    return share >= _THINNEST and lost <= _SHUNNED * share


def _opened(active: np.ndarray, inside: np.ndarray) -> int:
    """How many parameters are active in the slice alone."""
    return int((active[:, inside].any(axis=1) & ~active[:, ~inside].any(axis=1)).sum())
