"""Which parameters matter: an analysis of variance that respects conditions and discounts chance."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from pipeemb.space.table import Column, varying
from pipeemb.trials.effects import broken_lines, effects_of, tempered
from pipeemb.trials.observations import Observations

FEWEST_RESULTS = 8
MOST_JUDGED = 2_000  # more would take long, and find only effects too small to act on
_ROWS_PER_PHASE, _MOST_PHASES = 20, 5  # of a run, over which its losses may drift
_LEAST_TOLD = 0.01
FALSE_ALARMS = 0.05  # the chance that noise gets a row for one parameter; the same for pairs
MOST_PAIRED = 40
_MOST_LEVELS = 12
_PIPELINES_PER_LEVEL = 8
_PIPELINES_PER_CELL = 4
_LEVELS_OF_A_BOWL = 6  # two halves would not show an optimum in the middle
_BORROWED_ROWS = 10
_MARGIN_PASSES = 5
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class _Term:
    """One choice or a pair, on the rows where all of it applies."""

    choices: tuple[Column, ...]
    rows: np.ndarray
    cells: np.ndarray
    margins: tuple[np.ndarray, ...]  # groupings whose effects are not this term's

    @classmethod
    def of(cls, *choices: Column) -> "_Term":
        rows = np.flatnonzero(np.all([choice.active for choice in choices], axis=0))
        levels = [_numbered(_levels(choice, rows, len(choices))) for choice in choices]
        if len(choices) == 1:
            return cls(choices, rows, levels[0], (np.zeros(len(rows), int),))
        return cls(choices, rows, _numbered(levels[0] * len(rows) + levels[1]), tuple(levels))

    def test(self, residual: np.ndarray) -> tuple[float, float, np.ndarray]:
        """The p-value, the sum of squares beyond chance, and the effect on each of the rows."""
        left = residual[self.rows]
        cells = self.cells.max(initial=-1) + 1
        own = cells - sum(margin.max(initial=0) for margin in self.margins) - 1
        # In a sparse table of two choices, the count of degrees of freedom above is too low.
        is_sparse = len(self.choices) > 1 and len(left) < _PIPELINES_PER_CELL * cells
        if own < 1 or cells >= len(left) or is_sparse:
            return 1.0, 0.0, left
        for margin in self.margins * _MARGIN_PASSES:
            left = left - _means(left, margin)
        effect = _means(left, self.cells)
        explained, noise = effect @ effect, np.sum((left - effect) ** 2) / (len(left) - cells)
        # A few rows are often quiet by luck, so their noise is drawn towards that of all rows.
        spare, overall = len(left) - cells, (residual @ residual - explained) / len(residual)
        steady = (spare * noise + _BORROWED_ROWS * overall) / (spare + _BORROWED_ROWS)
        ratio = explained / own / max(steady, _NEGLIGIBLE)
        return float(fdtrc(own, spare, ratio)), explained - own * noise, effect


@dataclass(frozen=True, eq=False)
class Importance:
    """`effects` has a row for each `parameter`, or pair with `other`, whose effect stands out from chance.

    `share` is the part of the variance of the ranks that it explains and that stronger ones have not, so a
    choice that an optimiser merely made together with a good one gets none. It is `active` in that share of
    the results, and `best` is its best value on average.
    """

    effects: pd.DataFrame
    by_objective: Mapping[str, "Importance"] = field(default_factory=dict)  # with several; `effects` has all

    @property
    def parameters(self) -> list[str]:
        """Those that matter alone or in a pair, the strongest first."""
        names = self.effects[["parameter", "other"]].to_numpy().ravel()
        return [name for name in dict.fromkeys(names) if name]

    @property
    def shares(self) -> pd.Series:
        """By parameter, the largest first. A pair's goes half to each. Of several objectives, the largest."""
        if self.by_objective:
            shares = pd.concat([each.shares for each in self.by_objective.values()]).groupby(level=0).max()
        else:
            effects = self.effects
            other = effects["other"].mask(effects["other"] == "", effects["parameter"])
            halves = effects.assign(share=effects["share"] / 2, other=other)
            shares = halves.melt("share", ["parameter", "other"]).groupby("value")["share"].sum()
        return shares.sort_values(ascending=False).rename_axis("parameter").astype(float)


@lru_cache(maxsize=4)
def what_matters(observed: Observations) -> Importance:
    """To any objective. Only what `effects_of` finds gets a share, as an optimiser chose these results."""
    if len(observed.objectives) < 2:
        return _what_matters(observed, 1)
    names = [each.name for each in observed.objectives]
    own = [_what_matters(each, len(names)) for each in observed.by_objective]
    effects = pd.concat([each.effects for each in own]).sort_values("share", ascending=False, kind="stable")
    effects = effects.drop_duplicates(["parameter", "other"], ignore_index=True)
    return Importance(effects, dict(zip(names, own, strict=True)))


def _what_matters(observed: Observations, tests: int) -> Importance:
    judged = observed.sample(MOST_JUDGED)
    views = [view for view in judged.views if len(view) >= FEWEST_RESULTS and np.ptp(view.ranks) > 0]
    found = {frozenset(names): names for view in views for names in _standing_out(view, tests * len(views))}
    found |= {frozenset([name]): [name] for name in observed.blamed if views and judged.columns[name].varies}
    terms = [_Term.of(*(judged.settings[name] for name in names)) for names in found.values()]
    rows, residual = [], judged.ranks - judged.ranks.sum() / max(len(judged), 1)
    total = residual @ residual
    while terms:
        terms.sort(key=lambda term: (-len(term.choices), term.test(residual)[1]))
        chance, squares, effect = (term := terms.pop()).test(residual)
        if chance < 1:
            residual[term.rows] -= effect
        rows.append(_row(term, max(squares / (total or 1), _LEAST_TOLD), judged.ranks))
    return _gathered(rows)


def _standing_out(observed: Observations, tests: int) -> list[list[str]]:
    rows = observed.rows
    losses = rows.groupby("task")["loss"].transform(lambda own: tempered(own.to_numpy(float))).to_numpy(float)
    times = rows["time"].to_numpy(float)
    drift = [broken_lines(times, int(np.clip(len(rows) / _ROWS_PER_PHASE, 2, _MOST_PHASES)))]
    columns = varying(observed.settings.values())
    terms, _ = effects_of(
        columns,
        (observed.ranks, losses),
        drift if len(rows) >= _ROWS_PER_PHASE else [],
        rows["task"].to_numpy(),
        tests,
    )
    found = [[column.name for column in term.columns] for term in terms]
    # Nothing else has an effect where trials fail, and that is no interaction.
    return [
        names
        for names in found
        if len(names) == 1 or np.isfinite(rows["loss"]).all() or not set(names) & set(observed.blamed)
    ]


def importance(columns: Iterable[Column], rank: np.ndarray) -> Importance:
    """Quick, and sound where no optimiser chose the results, as when a whole space was measured."""
    rows = []
    if len(rank) >= FEWEST_RESULTS and np.ptp(rank) > 0:
        choices, residual = varying(columns), rank - rank.mean()
        total = residual @ residual
        found = _explain([_Term.of(choice) for choice in choices], residual)
        first = [term.choices[0].name for term, _ in found]
        paired = sorted(choices, key=lambda choice: (choice.name not in first, -choice.active.sum()))
        found += _explain([_Term.of(*pair) for pair in combinations(paired[:MOST_PAIRED], 2)], residual)
        rows = [_row(term, squares / total, rank) for term, squares in found]
    return _gathered(rows)


def _row(term: _Term, share: float, rank: np.ndarray) -> tuple:
    name, other, *_ = [*(choice.name for choice in term.choices), ""]
    return name, other, share, len(term.rows) / len(rank), _best_cell(term, rank)


def _gathered(rows: list[tuple]) -> Importance:
    table = pd.DataFrame(rows, columns=["parameter", "other", "share", "active", "best"])
    return Importance(table.sort_values("share", ascending=False, kind="stable", ignore_index=True))


def _explain(terms: list[_Term], residual: np.ndarray) -> list[tuple[_Term, float]]:
    """Take the terms' effects out of `residual`, strongest first."""
    found = []
    for term in sorted(terms, key=lambda term: -term.test(residual)[1]):
        chance, squares, effect = term.test(residual)
        if chance < FALSE_ALARMS / len(terms):
            residual[term.rows] -= effect
            found.append((term, squares))
    return found


def _levels(choice: Column, rows: np.ndarray, factors: int) -> np.ndarray:
    groups = int(np.clip((len(rows) / _PIPELINES_PER_LEVEL) ** (1 / factors), 2, _MOST_LEVELS))
    if factors == 1:
        groups = max(groups, min(len(rows) // _PIPELINES_PER_CELL, _LEVELS_OF_A_BOWL))
    of_number = len(choice.dimension.words) + np.searchsorted(
        choice.cuts(groups), choice.numbers[rows], "right"
    )
    return np.where(choice.words[rows] >= 0, choice.words[rows], of_number)


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return (np.bincount(groups, values) / np.bincount(groups))[groups]


def _best_cell(term: _Term, rank: np.ndarray) -> str:
    rows = term.rows[term.cells == term.cells[_means(rank[term.rows], term.cells).argmin()]]
    return " × ".join(
        choice.label(choice.words[rows[0]]) if choice.words[rows[0]] >= 0 else choice.span(rows)
        for choice in term.choices
    )
