"""Which parameters have an effect of their own, once all the others and the passing of time are allowed for.

An optimiser homes in on good values of a strong parameter while it settles, by chance, on some value of an
idle one. Judged alone, both seem to matter. So terms enter one regression, each only for what it adds.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from scipy.special import fdtrc, ndtri

from pipeemb.space.table import Column
from pipeemb.threads import one_thread
from pipeemb.trials.results import ranks_of

FALSE_ALARMS = 0.01  # the chance that noise gets a term
_LENIENCE = 20  # terms that are likelier by chance than that still stay in, since they hide others
MOST_PAIRED = 12
LEAST_SHARE, LEAST_OF_PAIR = 0.01, 0.03  # of the variance, among the rows that a term applies to
_ROWS_PER_KNOT, _MOST_KNOTS = 10, 12
_MOST_CROSSED = 12  # values of a choice, or tasks
_WARY_OF_PAIRS = 10  # a pair can fit the corners that single terms miss, whatever its second member is
_BORROWED_ROWS = 10
_MOST_PASSES = 4
_FURTHEST = (
    10  # times the spread of the best nine tenths; an optimiser leaves few poor trials, and they tell most
)
_NEGLIGIBLE, _FLAT, _BEYOND_DOUBT = 1e-9, 1e-7, 1e-6


@dataclass(frozen=True, eq=False)
class Term:
    """One parameter or a pair. Its `shapes` are sets of curves, 0 outside `rows`; the first bends once."""

    columns: tuple[Column, ...]
    rows: np.ndarray
    shapes: tuple[np.ndarray, ...]
    margins: tuple[np.ndarray, ...] = ()  # of a pair: what each of the two does alone
    by_task: np.ndarray | None = None  # the plainest shape, for each task apart

    @property
    def curves(self) -> list[np.ndarray]:
        """Those that all tasks share."""
        return [*self.margins, *self.shapes]

    @property
    def own(self) -> list[np.ndarray]:
        return [*self.shapes, *([] if self.by_task is None else [self.by_task])]


class Regression:
    """Least squares of the losses on the columns of an orthonormal `basis`."""

    def __init__(self, losses: np.ndarray, basis: np.ndarray | None = None) -> None:
        self.losses = losses
        self.basis = np.full((len(losses), 1), len(losses) ** -0.5) if basis is None else basis
        self.left = self.without(losses)

    def beside(self, curves: Sequence[np.ndarray]) -> "Regression":
        """With these curves too."""
        if not curves:
            return self
        new = self.without(np.hstack(curves))
        return Regression(self.losses, np.hstack([self.basis, new @ whitening(new.T @ new)]))

    def less(self, directions: np.ndarray) -> "Regression":
        """Without these directions, which are given in terms of the basis."""
        if not (count := directions.shape[1]):
            return self
        reflections, factors, *_ = lapack.dgeqrf(directions)
        turned = lapack.dormqr("L", "T", reflections, factors, self.basis.T, 64 * len(self.basis))[0]
        return Regression(self.losses, turned[count:].T)

    def without(self, values: np.ndarray) -> np.ndarray:
        """What the regression leaves unexplained of these."""
        return np.asarray(values - self.basis @ (self.basis.T @ values))

    @cached_property
    def _leverage(self) -> np.ndarray:
        return np.asarray(np.einsum("ij,ij->i", self.basis, self.basis))

    @cached_property
    def _scores(self) -> np.ndarray:
        """What is left, as normal scores. Then a few disasters neither pass for an effect nor hide one."""
        return self.without(ndtri(pd.Series(self.left.round(9)).rank().to_numpy() / (len(self.left) + 1)))

    def test(self, curves: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
        """The chance that these curves would explain as much of noise, and the squares that they explain.

        They are 0 outside `rows`.
        """
        own = rows if len(rows) < len(curves) else slice(None)
        curves, scores = curves[own], self._scores
        shared = self.basis[own].T @ curves
        axes = whitening(curves.T @ curves - shared.T @ shared)
        count, spare = axes.shape[1], len(rows) - self._leverage[own].sum() - axes.shape[1]
        if count < 1 or spare < 1 or self.left @ self.left < _NEGLIGIBLE * len(rows) * self.losses.var():
            return 1.0, 0.0
        explained, squares = (np.sum((values[own] @ curves @ axes) ** 2) for values in (scores, self.left))
        # A few rows are often quiet by luck, so their noise is drawn towards that of all rows.
        overall = (scores @ scores - explained) / max(len(scores) - self.basis.shape[1] - count, 1)
        noise = max(scores[own] @ scores[own] - explained, 0)
        steady = (noise + _BORROWED_ROWS * overall) / (spare + _BORROWED_ROWS)
        return float(fdtrc(count, spare, explained / count / max(steady, _NEGLIGIBLE))), float(squares)

    @property
    def skill(self) -> float:
        """How well it orders losses that it was not fitted to."""
        guesses = self.losses - self.left / (1 - self._leverage.clip(max=0.99))
        return -float(np.mean((ranks_of(guesses) - ranks_of(self.losses)) ** 2))


@one_thread()
def effects_of(
    columns: Sequence[Column],
    scales: Sequence[np.ndarray],
    given: Sequence[np.ndarray] = (),
    tasks: np.ndarray | None = None,
    tests: int = 1,
) -> tuple[list[Term], Regression]:
    """The terms that stand out beside the `given` curves, in the order found, and the regression.

    `scales` are the same losses on several scales. The one on which effects add up best decides. A
    parameter may act differently in each of the `tasks`. `tests` is how many such questions share the risk.
    """
    alone = [_alone(column, tasks) for column in columns]
    found = [_selected(alone, losses, given, FALSE_ALARMS / tests) for losses in scales]
    return max(found, key=lambda each: each[1].skill if each[0] else -np.inf)


def _selected(
    alone: list[Term], losses: np.ndarray, given: Sequence[np.ndarray], risk: float
) -> tuple[list[Term], Regression]:
    model = start = Regression(losses).beside(given)

    def doubt(term: Term, model: Regression) -> tuple[float, float]:
        """Under 1 for a term that stands out, with the squares that it explains to break ties."""
        if term.margins:
            model = model.beside(term.margins)
        chance, squares = min(model.test(shape, term.rows) for shape in term.own)
        rivals = _WARY_OF_PAIRS * len(pairs) if term.margins else len(alone)
        least = (LEAST_OF_PAIR if term.margins else LEAST_SHARE) * len(term.rows) * losses.var()
        return chance * len(term.own) * rivals / risk if squares >= least else np.inf, -squares

    def enter(terms: Sequence[Term]) -> bool:
        nonlocal model
        count = len(chosen)
        doubts = {term: doubt(term, model) for term in terms if term not in chosen}
        for term in sorted(doubts, key=doubts.__getitem__):
            bar = 1 if term.margins else _LENIENCE
            if doubts[term][0] < bar and (len(chosen) == count or doubt(term, model)[0] < bar):
                chosen.append(term)
                model = model.beside([*term.margins, *term.own])
        return len(chosen) > count

    chosen: list[Term] = []
    pairs: list[Term] = []
    for _ in range(_MOST_PASSES):
        if enter(alone):
            continue
        if pairs:
            break
        ordered = [
            *chosen,
            *sorted((term for term in alone if term not in chosen), key=lambda t: -len(t.rows)),
        ]
        pairs = list(_pairs(ordered[:MOST_PAIRED]))
        if not enter(pairs):
            break
    # One that came in early may only have stood for those that came later. The models without each are
    # found within the whole one's basis, which has far fewer dimensions than there are rows.
    basis = model.basis
    spans = {term: basis.T @ np.hstack([*term.margins, *term.own]) for term in chosen}

    whole = np.hstack([basis.T @ start.basis, *spans.values()])
    axes = whitening(whole @ whole.T)

    def fitted(terms: Iterable[Term]) -> Regression:
        """A direction is lost if the other terms alone gave it, so that they fit it with a leverage of 1."""
        if not (gone := set(spans) - set(terms)):
            return model
        dropped = axes.T @ np.hstack([span for term, span in spans.items() if term in gone])
        leverages, sums = np.linalg.eigh(dropped.T @ dropped)
        return model.less(axes @ dropped @ sums[:, leverages > 1 - _BEYOND_DOUBT])

    def beside_the_rest(term: Term) -> tuple[float, float]:
        return doubt(term, fitted(other for other in chosen if not set(term.columns) <= set(other.columns)))

    doubts = {term: beside_the_rest(term) for term in chosen}
    for term in sorted(doubts, key=doubts.__getitem__, reverse=True):
        if len(chosen) < len(doubts) and doubts[term][0] > _BEYOND_DOUBT:
            doubts[term] = beside_the_rest(term)
        if doubts[term][0] >= _LENIENCE:
            chosen.remove(term)
    return [term for term in chosen if doubts[term][0] < 1], fitted(chosen)


def _alone(column: Column, tasks: np.ndarray | None) -> Term:
    rows = np.flatnonzero(column.active)
    knots = int(np.clip(len(rows) / _ROWS_PER_KNOT, 3, _MOST_KNOTS))
    shapes = [_curves(column, 3)]
    if (supple := _curves(column, knots)).shape[1] > shapes[0].shape[1]:
        shapes.append(supple)
    if shapes[0].shape[1] > 1 and (column.words < 0).all():
        shapes.append(_curves(column, 2))
    by_task = None
    if tasks is not None and 1 < len(names := np.unique(tasks)) <= _MOST_CROSSED:
        by_task = np.hstack([_centred(shapes[0], column.active & (tasks == name)) for name in names])
    return Term((column,), rows, tuple(shapes), by_task=by_task)


def _pairs(terms: Sequence[Term]) -> Iterator[Term]:
    for first, second in combinations(terms, 2):
        both = first.columns[0].active & second.columns[0].active
        ours, theirs = (_centred(term.shapes[0], both) for term in (first, second))
        if (
            0 < _ROWS_PER_KNOT * ours.shape[1] * theirs.shape[1] <= both.sum()
            and max(ours.shape[1], theirs.shape[1]) <= _MOST_CROSSED
        ):
            crossed = (ours[:, :, None] * theirs[:, None, :]).reshape(len(both), -1)
            yield Term(
                first.columns + second.columns,
                np.flatnonzero(both),
                (_centred(crossed, both),),
                (ours, theirs),
            )


def _curves(column: Column, knots: int) -> np.ndarray:
    words = [column.words == word for word in np.unique(column.words[column.words >= 0])]
    numbers = np.isfinite(column.numbers)
    curves = np.column_stack([*words, broken_lines(np.where(numbers, column.positions, np.nan), knots)])
    return _centred(curves[:, 1:], column.active)  # the first follows from the others


def broken_lines(positions: np.ndarray, knots: int) -> np.ndarray:
    """Curves whose sums are the lines that bend at the knots. They are 0 where a position is missing.

    The knots lie closer together where the trials do, but leave no wide stretch bare.
    """
    seen = positions[np.isfinite(positions)]
    if len(at := np.unique(seen)) > knots:
        steps = np.linspace(0, 1, knots)
        at = np.unique((np.quantile(seen, steps) * 2 + at[0] + steps * np.ptp(at)) / 3)
    lines = [np.interp(positions, at, height) * np.isfinite(positions) for height in np.eye(len(at))]
    return np.nan_to_num(np.array(lines).reshape(len(at), len(positions)).T)


def _centred(curves: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray((curves - curves[rows].sum(axis=0) / max(rows.sum(), 1)) * rows[:, None])


def whitening(products: np.ndarray) -> np.ndarray:
    """From the products of curves with one another, the sums of them that are orthonormal."""
    sizes, axes = np.linalg.eigh(products)
    return np.asarray(axes[:, sizes > _FLAT] / np.sqrt(sizes[sizes > _FLAT]))


def tempered(losses: np.ndarray) -> np.ndarray:
    """The losses in standard deviations, with disasters and failures drawn in to just beyond the others."""
    known = losses[np.isfinite(losses)]
    if not len(known):
        return np.zeros(len(losses))
    best, high = known.min(), np.quantile(known, 0.9)
    worst = min(known.max(), best + _FURTHEST * (high - best)) if high > best else known.max()
    drawn = np.where(np.isfinite(losses), losses.clip(max=worst), worst + (0.1 * (worst - best) or 1))
    drawn = (drawn - best) / (np.ptp(drawn) or 1)
    return np.asarray((drawn - drawn.mean()) / (drawn.std() or 1))
