"""What knowledge says of one model's ranges: which ends waste trials, and which cut off good ground."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from pipeemb.frames import ranked
from pipeemb.knowledge.boosters import NO_PENALTY
from pipeemb.pipeline import Pipeline
from pipeemb.space import Range, Space
from pipeemb.space.changes import Change
from pipeemb.space.choices import with_bounds
from pipeemb.space.dimension import Dimension, rounded
from pipeemb.surrogate import Surrogate
from pipeemb.surrogate.matched import Cells
from pipeemb.surrogate.portfolio import QUICK_SECONDS, TIME_PRICE, complementary
from pipeemb.surrogate.tuning import Tuner, pipelines_of
from pipeemb.wording import counted

NO_EFFECT = "no effect"
_DRAWN, _BEST_SHARE = 3000, 0.02
_NOISE = 0.02  # in units of the score; a smaller difference than this is no reason to cut
# A few datasets favour even the poorest settings, so a lower bar would leave most waste uncut.
_MOST_LOST, _LEAST_SAVED, _LEAST_RATIO = 0.05, 0.15, 5
_FIRST, _SPARED, _POLISHED, _ROUNDS = 5, 3, 400, 3
_FEWEST_TO_OBJECT = 5  # trials in a part, and outside it, before they must agree that it is worse
_LEAST_GAIN, _LEAST_GAINING, _STEPS = 0.012, 0.4, 13


@dataclass(frozen=True)
class Review:
    """All of it is predicted, not measured."""

    kept: dict[str, Any]  # as `Space.narrow` takes them
    further: dict[str, tuple[float, float]]  # as `Space.widen` takes them
    changes: list[Change]
    first: list[Pipeline]  # each adds most to those before it
    share_left: float  # of random draws
    merit_left: float  # the share of the best settings
    datasets: int

    @property
    def verdict(self) -> str:
        if not self.kept:
            return "no end of a range is surely a waste of trials"
        best = f"{self.merit_left:.0%} of the best settings"
        return f"{best} are predicted to lie in {self.share_left:.0%} of the space"

    def in_sentences(self) -> Iterator[tuple[Change, str, str]]:
        """Each change with what it drops, and its evidence as it stands alone."""
        for change in self.changes:
            if change.action == NO_EFFECT:
                yield change, "", f"{change.evidence}."
            elif change.action == "widen":
                wider = change.row()["now"]
                yield change, "", f"Consider widening {change.parameter} to {wider}: {change.evidence}."
            else:
                yield change, change.dropped, f"{change.evidence.capitalize()}."

    def spaces(self, space: Space) -> tuple[Space, Space]:
        """What is left of the space, and that with its ends moved out over the good ground."""
        smaller = space.narrow(self.kept)
        return smaller, smaller.widen(self.further)


def review(surrogate: Surrogate, space: Space | None = None) -> Review:
    """Of the surrogate's space, or of a part of it. Its results count too, and the best of them stay."""
    space = space or surrogate.space
    tuner, rng = Tuner.of(surrogate, space), np.random.default_rng(surrogate.seed)
    box, match = tuner.box, tuner.reading.match
    tried = box.places(list(map(surrogate.space.params, surrogate.losses)))
    losses = np.array([*surrogate.losses.values()])
    sample = tuner.sampler(tried, losses)
    drawn = box.draw(_DRAWN, rng, evenly=True)
    candidates, costs = drawn, sample(drawn)
    noisy = costs + _NOISE * rng.normal(size=costs.shape)
    merit = (noisy <= np.quantile(noisy, _BEST_SHARE, axis=0)).mean(axis=1)
    for _ in range(_ROUNDS):  # each dataset's favourite is improved, and stands for it from then on
        best = np.unique(np.append(costs.argmin(axis=0), np.argsort(costs.mean(axis=1))[:20]))
        moved = box.moved(candidates[rng.choice(best, _POLISHED)], rng)
        candidates, costs = np.vstack([candidates[best], moved]), np.vstack([costs[best], sample(moved)])
    # A setting that suits one known dataset alone is partly that one's noise.
    order = complementary(0.7 * costs + 0.3 * costs.mean(axis=1, keepdims=True))
    found = pipelines_of(space, (box.values(candidates[row]) for row in order))
    first = list(islice(_new(found, surrogate.losses), _FIRST))
    leaders = tried[np.argsort(losses)[: max(_SPARED, len(losses) // 10)]]
    spared = np.vstack([box.places(list(map(space.params, first))), leaders])

    known = counted(costs.shape[1], "known dataset")
    of_drawn, of_tried, of_spared = map(box.table, (drawn, tried, spared))
    favourites, idle = box.table(candidates[costs.argmin(axis=0)]), match.idle()
    further: dict[str, tuple[float, float]] = {}
    kept, changes, left = {}, [], np.ones(len(drawn), bool)
    for name, own in match.dimensions.items():
        if name in idle:
            changes.append(Change(NO_EFFECT, name, own.domain, own.domain, idle[name]))
        if name in idle or name not in match.names or not own.varies:
            continue
        evidence = _Evidence(of_drawn[name], of_tried[name], of_spared[name], merit, ranked(losses))
        ends, words = evidence.ends(own, match.beyond.get(name)), evidence.words(own)
        going = _outside(evidence.drawn, ends, words)
        if going.any():
            kept[name] = [word for at, word in enumerate(own.words) if at not in words] + (
                [ends] if own.marks else []
            )
            of = "its widest range" if space.dimensions[name].branches else "random trials"
            why = (
                f"the rest takes {going.mean():.0%} of {of}, and is predicted to hold "
                f"{merit[going].sum() / merit.sum():.0%} of the best settings"
            ) + (f", by these trials and {known}" if len(losses) else f" on {known}")
            now = space.narrow({name: kept[name]}).parameters.get(name, [])
            changes.append(Change("drop" if words else "narrow", name, own.domain, now, why))
            left &= ~going
        whole = match.known.dimensions.get(match.names[name])
        if not (whole and whole.range and own.marks) or own.words:
            continue
        for end, share in _pressed(tuner, name, own, whole.range, favourites):
            bound, side = (own.marks[0], "below") if end < own.marks[0] else (own.marks[-1], "above")
            if bound in ends:  # that end was not cut
                low, high = further.get(name, ends)
                further[name] = min(low, end), max(high, end)
                why = f"a value {side} {bound:g} is predicted to do better on {share:.0%} of {known}"
                wider = with_bounds(own.range, *further[name]) if own.range else sorted([*own.numbers, end])
                changes.append(Change("widen", name, own.domain, wider, why))
    return Review(
        kept,
        further,
        changes,
        first,
        float(left.mean()),
        float(merit[left].sum() / merit.sum()),
        costs.shape[1],
    )


def _new(pipelines: Iterator[Pipeline], tried: Iterable[Pipeline]) -> Iterator[Pipeline]:
    seen = set(tried)
    for pipeline in pipelines:
        if pipeline not in seen:
            seen.add(pipeline)
            yield pipeline


Column = tuple[np.ndarray, np.ndarray]  # of numbers, and of words
_WHOLE = (-np.inf, np.inf)


def _outside(column: Column, ends: tuple[float, float], words: list[int]) -> np.ndarray:
    return (column[0] < ends[0]) | (column[0] > ends[1]) | np.isin(column[1], words)


@dataclass(frozen=True)
class _Evidence:
    """On one parameter."""

    drawn: Column
    tried: Column
    spared: Column
    merit: np.ndarray  # of each draw: the share of datasets on which it is among the best
    ranks: np.ndarray  # of the trials

    def ends(self, own: Dimension, known: Range | None) -> tuple[float, float]:
        """The deepest cuts that lose little. An end that reaches beyond the `known` range stays."""
        if not (marks := own.marks):
            return _WHOLE
        low, high = marks[0], marks[-1]
        if not known or low >= known.low:
            low = max((mark for mark in marks if self._is_waste((mark, np.inf), [])), default=low)
        if not known or high <= known.high:
            high = min((mark for mark in marks if self._is_waste((-np.inf, mark), [])), default=high)
        return (low, high) if low < high or (low == high and own.numbers) else (marks[0], marks[-1])

    def words(self, own: Dimension) -> list[int]:
        return [at for at in range(len(own.words)) if self._is_waste(_WHOLE, [at])]

    def _is_waste(self, ends: tuple[float, float], words: list[int]) -> bool:
        going, there = _outside(self.drawn, ends, words), _outside(self.tried, ends, words)
        lost = self.merit[going].sum() / self.merit.sum()
        if lost > _MOST_LOST or going.mean() < max(_LEAST_SAVED, _LEAST_RATIO * lost):
            return False
        if (fewer := min(there.sum(), (~there).sum())) >= _FEWEST_TO_OBJECT:
            gap = (self.ranks[there].mean() - self.ranks[~there].mean()) / (self.ranks.std() or 1)
            if gap * np.sqrt(fewer) < 1:
                return False
        return not _outside(self.spared, ends, words).any()


def _pressed(
    tuner: Tuner, name: str, own: Dimension, known: Range, favourites: Cells
) -> Iterator[tuple[float, float]]:
    """A further end, and the share of datasets whose favourite would gain by a value past the present one."""
    low, high = own.marks[0], own.marks[-1]
    floor = max(known.low, NO_PENALTY) if known.log else known.low
    is_whole = own.range.integer if own.range else all(isinstance(each, int) for each in own.numbers)
    inside = _costs(
        tuner, name, np.array([*own.marks[:: max(1, len(own.marks) // 8)], high], float), favourites
    )
    for bound, limit in ((low, floor), (high, known.high)):
        if (limit >= bound) if limit == floor else (limit <= bound or bound <= 0):
            continue
        beyond = (np.geomspace if known.log else np.linspace)(bound, limit, _STEPS)[1:]
        beyond = beyond.round() if is_whole else beyond
        outside = _costs(tuner, name, beyond, favourites)
        gains = inside.min(axis=0) - outside.min(axis=0)
        if (gaining := gains > _LEAST_GAIN).mean() >= _LEAST_GAINING:
            # As far as most of them need for most of their gain.
            enough = (inside.min(axis=0) - outside >= 0.8 * gains).argmax(axis=0)[gaining]
            end = float(beyond[int(np.quantile(enough, 0.75, method="higher"))])
            end = round(float(f"{end:.2g}")) if is_whole else rounded(end, known)
            if not low <= end <= high and end > 0:
                yield end, float(gaining.mean())


def _costs(tuner: Tuner, name: str, values: np.ndarray, favourites: Mapping[str, Any]) -> np.ndarray:
    """(values, datasets): the score of each dataset's favourite, with each value in place of its own."""
    count = len(favourites[name][0])
    cells = {
        key: (np.tile(own[0], len(values)), np.tile(own[1], len(values))) for key, own in favourites.items()
    }
    cells[name] = values.repeat(count), np.full(count * len(values), -1)
    profiles, outputs = tuner.reading.profiles, tuner.reading.mean_outputs(cells, count * len(values))
    numbers = outputs[:, : profiles.width].reshape(len(values), count, -1)
    seconds = profiles.seconds_of(outputs).reshape(len(values), count)
    return np.asarray(
        (numbers * profiles.vectors).sum(axis=2) + TIME_PRICE / 2 * np.log(seconds + QUICK_SECONDS)
    )
