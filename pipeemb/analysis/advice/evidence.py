"""Measured results as a witness against a slice: it was tried fairly, and did worse for its own sake."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from pipeemb.knowledge.table import Knowledge
from pipeemb.space import Space
from pipeemb.space.table import Table
from pipeemb.space.unset import with_unset
from pipeemb.trials import Observations
from pipeemb.trials.effects import whitening
from pipeemb.trials.slices import Slice, cuttable

FEWEST_TRIED = 3  # in a slice, and as many again for each parameter that only it opens
REACH = 0.1  # of a scale: how far from a result ground still counts as tried
SURE = 1.5  # standard errors
SURER = 2.0  # for a parameter whose effect does not stand out as a whole
_BORNE_OUT = 1.0
_MOST_OPENED = 4
_MOST_ALLOWED_FOR = 8
_MOST_KNOWN = 4000


@dataclass(frozen=True, eq=False)
class Results:
    """Pipelines with the rank of their measured loss, from 0 for the best to 1."""

    columns: Table
    ranks: np.ndarray
    early: np.ndarray  # those that stopped early, whose rank is an estimate
    strong: Sequence[str] = ()  # parameters whose effects must not be laid at another's door
    datasets: int = 0  # for knowledge, how many the results come from
    by_objective: Sequence[np.ndarray] = ()  # with several, the ranks on each
    foretold: bool = False  # early results foretold final ones, so that few finished trials are enough
    steered: bool = False  # an optimiser may have tied idle parameters to good ones

    @classmethod
    def of(cls, observed: Observations, strong: Sequence[str], foretold: bool) -> "Results":
        each = [own.ranks for own in observed.by_objective] if len(observed.objectives) > 1 else []
        early = observed.rows["early"].to_numpy(bool)
        return cls(
            cuttable(observed.settings),
            observed.overall.ranks,
            early,
            strong,
            0,
            each,
            foretold,
            observed.steered,
        )

    def against(self, cut: Slice, left: np.ndarray, opened: int) -> float:
        """By how many standard errors the slice did worse, or 0 if that is not shown.

        Only the results `left` by earlier cuts count: one that was bad for another reason tried nothing. One
        that stopped early may only have started slowly, so the finished ones must bear the cut out.
        """
        name = cut.dimension.name
        column = self.columns.get(name)
        is_known = bool(self.datasets) or name in self.strong
        if column is None or (self.steered and not is_known):
            return 0.0
        rows, inside = left & column.active, cut.holds(column)
        finished = rows & ~self.early
        tried = rows if self.foretold else finished
        if (
            (tried & inside).sum() < FEWEST_TRIED * (1 + min(opened, _MOST_OPENED))
            or not (finished & inside).any()
            or (finished & ~inside).sum() < FEWEST_TRIED
            or not _covers(cut, column.numbers[tried & inside])
            or not _covers(cut, column.numbers[finished & inside], 2 * REACH)
        ):
            return 0.0

        def worse_by(ranks: np.ndarray, among: np.ndarray) -> float:
            others = [terms[among] for other, terms in self._terms.items() if other != name]
            others = [terms for terms in others if not _opens(terms, inside[among])]
            return _worse_by(ranks[among], inside[among], others)

        errors = worse_by(self.ranks, rows)
        if errors < (SURE if is_known else SURER) or (
            self.early[rows].any() and worse_by(self.ranks, finished) < _BORNE_OUT
        ):
            return 0.0
        return errors if all(worse_by(ranks, rows) > -_BORNE_OUT for ranks in self.by_objective) else 0.0

    @cached_property
    def _terms(self) -> dict[str, np.ndarray]:
        """For each strong parameter, the curves and constants that its effect is made of."""
        terms = {}
        for name in [name for name in self.strong if name in self.columns][:_MOST_ALLOWED_FOR]:
            column = self.columns[name]
            position = np.nan_to_num(column.positions - 0.5)
            curves = [position**power for power in (1, 2, 3)] if column.dimension.marks else []
            words = [column.words == index for index in np.unique(column.words[column.words >= 0])]
            terms[name] = np.column_stack([column.active, *curves, *words])
        return terms


def _opens(terms: np.ndarray, inside: np.ndarray) -> bool:
    """Whether the slice decides if that parameter is active, so that its effect is the slice's own."""
    return not (terms[inside, 0].any() and terms[~inside, 0].any())


def _covers(cut: Slice, numbers: np.ndarray, reach: float = REACH) -> bool:
    """Whether every mark of the slice is within reach of a result, and its far end within `REACH`."""
    if cut.side == "word":
        return True
    marks = np.array(cut.dimension.marks, dtype=float)
    marks = marks[marks < cut.value] if cut.side == "below" else marks[marks > cut.value]
    gaps = np.abs(cut.dimension.positions(marks)[:, None] - cut.dimension.positions(numbers))
    return bool(gaps.min(axis=1).max() <= reach and gaps[0 if cut.side == "below" else -1].min() <= REACH)


def _worse_by(ranks: np.ndarray, inside: np.ndarray, others: list[np.ndarray]) -> float:
    """The t statistic of lying in the slice, in a regression of the ranks on that and the other effects."""
    design, both = np.column_stack([np.ones(len(ranks)), *others]), np.column_stack([ranks, inside])
    axes = whitening(design.T @ design)
    rank, own = (both - design @ (axes @ (axes.T @ (design.T @ both)))).T
    spare, spread = len(ranks) - axes.shape[1] - 1, own @ own
    if spare < FEWEST_TRIED or spread < 1e-6:
        return 0.0
    effect = rank @ own / spread
    noise = np.sum((rank - effect * own) ** 2) / spare
    return float(effect * np.sqrt(spread / max(noise, 1e-12)))


def known_results(knowledge: Knowledge, metric: str, space: Space) -> Results:
    """A sample of what the knowledge measured of this space's pipelines, ranked within each dataset."""
    table = knowledge.measurements
    if (is_random := table["origin"] == "random").any():  # the others were chosen for being good
        table = table[is_random]
    losses = table[metric].mask(table["status"] == "crashed", np.inf)
    table = table.assign(rank=losses.groupby(table["dataset"], observed=True).rank(pct=True)).dropna(
        subset="rank"
    )
    table = table.sample(min(len(table), _MOST_KNOWN), random_state=0)
    assert knowledge.space
    pipelines = [knowledge.parsed.get(text) or knowledge.space.parse(text) for text in table["pipeline"]]
    ours = [pipeline.checked_by == space.key or pipeline in space for pipeline in pipelines]
    columns = cuttable(with_unset(space, space.table(compress(pipelines, ours))))
    ranks = table["rank"].to_numpy()[ours]
    return Results(columns, ranks, np.zeros(len(ranks), bool), datasets=table["dataset"].nunique())
