"""The guided search in a space of ranges, such as one model's: which values to try next."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from pipeemb.errors import PipeembError
from pipeemb.knowledge.boosters import STOPS_EARLY
from pipeemb.knowledge.matching import match
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space, read_space
from pipeemb.space.parameters import Parameter
from pipeemb.space.suggesting import Outline
from pipeemb.surrogate.belief import Belief, Points, Trust, as_scores
from pipeemb.surrogate.box import Box
from pipeemb.surrogate.matched import MatchedProfiles, Reading
from pipeemb.surrogate.model import Surrogate
from pipeemb.surrogate.portfolio import QUICK_SECONDS, TIME_PRICE, require_profiles
from pipeemb.surrogate.process import expected_improvement

Values = Mapping[str, Any]

_DRAWN_PER_PARAMETER, _MOST_DRAWN, _MOVED, _ROUNDS = 40, 240, 100, 3
_LEADERS, _PARENTS = 5, 6
# A belief may be sure that a parameter is settled, and be wrong. So some trials change just one, in turn.
_FIRST_PROBE, _PROBE_EVERY = 12, 3
_MOST_RESULTS = 130
_TIME_MATTERS = 0.1  # a trial that takes ten times as long must promise a quarter more
_KNOWN_LENGTH, _STRANGE_LENGTH, _IDLE_LENGTH = 1.0, 0.4, 4.0
_LEAST_CHANCE = 0.03
_FAILURES_REACH, _WARINESS = 0.15, 4


class Tuner:
    """Each proposal depends only on the results and the generator, and so never on measured time."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.box = reading, Box(reading.match)
        lengths = dict.fromkeys([*reading.match.unmatched, *reading.match.beyond], _STRANGE_LENGTH)
        lengths |= dict.fromkeys(reading.match.idle(), _IDLE_LENGTH)
        self._lengths = np.array([lengths.get(name, _KNOWN_LENGTH) for name in self.box.owners])

    @staticmethod
    def suits(surrogate: Surrogate) -> bool:
        """Whether its space is one model's, or was matched to the knowledge by its names."""
        profiles = surrogate.profiles
        return isinstance(profiles, MatchedProfiles) or bool(profiles and profiles.booster)

    @classmethod
    def of(cls, surrogate: Surrogate, space: Space) -> "Tuner":
        """For the surrogate's space, or a part of it."""
        profiles = require_profiles(surrogate)
        if isinstance(profiles, MatchedProfiles):
            whole = profiles.reading
            return cls(Reading(whole.profiles, match(whole.match.known, space.dimensions, whole.match.given)))
        assert profiles.booster
        known = read_space(profiles.booster.name)
        return cls(Reading(profiles, match(known, space.dimensions, {STOPS_EARLY: False})))

    def proposals(
        self,
        tried: Sequence[Values],
        losses: Sequence[float],
        rng: np.random.Generator,
        running: Sequence[Values] = (),
        pinned: Values | None = None,
        needed: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """The most promising first, and last those that were tried. A failure has an infinite loss.

        Trials that are still `running` are kept clear of. Every proposal has the `pinned` values, and one for
        the `needed` parameter.
        """
        box, known = self.box, np.array(losses, float)
        done, waiting, pins = box.places(tried), box.places(running), box.places([pinned or {}])
        kept = _most_telling(known)
        promise = self.promise(done[kept], known[kept], waiting)
        switched_off, has_gaps = _conditions(box, done[np.isfinite(known)], needed), np.isnan(done).any()

        def settled(places: np.ndarray) -> np.ndarray:
            whole = np.where(np.isnan(places), box.draw(len(places), rng), places) if has_gaps else places
            return switched_off(np.where(np.isnan(pins), whole, pins))

        count = min(_DRAWN_PER_PARAMETER * max(int(np.isnan(pins).sum()), 1), _MOST_DRAWN)
        places = box.draw(count, rng)
        if len(leaders := done[np.argsort(known, kind="stable")[:_LEADERS]]):
            places = np.vstack([places, box.moved(leaders[rng.integers(len(leaders), size=count // 2)], rng)])
        places = settled(places)
        promises = promise(places)
        for _ in range(_ROUNDS if count > _DRAWN_PER_PARAMETER else 0):
            parents = places[np.argsort(-promises, kind="stable")[:_PARENTS]]
            moved = settled(box.moved(parents[rng.integers(len(parents), size=_MOVED)], rng))
            places, promises = np.vstack([places, moved]), np.append(promises, promise(moved))
        if len(known) >= _FIRST_PROBE and len(known) % _PROBE_EVERY == 0 and np.isfinite(known).any():
            probes = settled(
                np.vstack([leaders[:1], box.probes(leaders[0], len(known) // _PROBE_EVERY, rng)])
            )
            places, promises = (
                np.vstack([places, probes]),
                np.append(promises, promises.max() + promise(probes)),
            )
        seen = {row.round(5).tobytes() for row in np.vstack([done, waiting]) + 0.0}
        is_repeat = np.array([row.tobytes() in seen for row in places.round(5) + 0.0])
        return map(box.values, places[np.lexsort([-promises, is_repeat])])

    def promise(
        self, done: np.ndarray, losses: np.ndarray, waiting: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function from places to their expected improvement, for the time that each costs."""
        (belief, scores, chances), tried = self._learn(done, losses), self.box.halfway(done)
        if len(waiting):  # as if each had given what is expected of it
            points = self._describe(np.vstack([done, waiting]), chances)[0]
            scores = np.append(scores, belief.forecast(points)[0][len(done) :])
            belief = Belief(points, scores, belief.trust)

        def promise(places: np.ndarray) -> np.ndarray:
            points, outputs = self._describe(places, chances)
            mean, spread = belief.forecast(points)
            gain = expected_improvement(scores.min() - mean, spread) if len(scores) else np.exp(-10 * mean)
            gain *= belief.novelty(points) * _survival(self.box.halfway(places), tried, np.isfinite(losses))
            return np.asarray(
                gain / (self.reading.profiles.seconds_of(outputs) + QUICK_SECONDS) ** _TIME_MATTERS
            )

        return promise

    def sampler(self, done: np.ndarray, losses: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from places to (places, datasets): the scores, if the data were like each known one."""
        kept, profiles = _most_telling(losses), self.reading.profiles
        belief, _, chances = self._learn(done[kept], losses[kept])

        def sample(places: np.ndarray) -> np.ndarray:
            points, outputs = self._describe(places, chances)
            mean, spread = belief.forecast(points)
            doubt_left = np.minimum(spread / belief.prior_spread(points), 1)[:, None]
            time = TIME_PRICE / 2 * np.log(profiles.seconds_of(outputs) + QUICK_SECONDS)
            return np.asarray(
                (mean + time)[:, None] + doubt_left * (profiles.scores_of(outputs) - points.expected[:, None])
            )

        return sample

    def _learn(self, done: np.ndarray, losses: np.ndarray) -> tuple[Belief, np.ndarray, np.ndarray]:
        """The belief, the results' scores, and the chance of each guess at the fixed values."""
        profiles, chances = self.reading.profiles, self.reading.guesses[1]
        outputs = self._outputs(done, range(len(chances)))
        scores = as_scores(losses, self._points(done, outputs, chances)) if len(done) else np.empty(0)
        if len(done) > 2 and len(chances) > 1:
            expected = (
                outputs[..., : profiles.width] @ profiles.vectors.mean(axis=0) + profiles.offsets.mean()
            )
            sure = Belief(self._points(done, outputs, chances, doubting=False), scores, Trust(self._lengths))
            misfits = sure.misfit(scores - expected)
            chances = chances * np.exp(
                (misfits.min() - misfits) / 4
            )  # half the evidence, as scores are rough
            chances = np.where(chances >= _LEAST_CHANCE * chances.sum(), chances, 0)
            chances /= chances.sum()
        points = self._points(done, outputs[chances > 0], chances[chances > 0])
        return Belief.learnt(points, scores, self._lengths), scores, chances

    def _describe(self, places: np.ndarray, chances: np.ndarray) -> tuple[Points, np.ndarray]:
        """With the network's mean outputs."""
        likely = np.flatnonzero(chances)
        outputs = self._outputs(places, likely.tolist())
        return self._points(places, outputs, chances[likely]), np.tensordot(chances[likely], outputs, 1)

    def _outputs(self, places: np.ndarray, guesses: Sequence[int]) -> np.ndarray:
        if not len(places):
            return np.empty((len(guesses), 0, self.reading.profiles.weights["last"].shape[1]))
        return self.reading.outputs(self.box.table(places), len(places), guesses)

    def _points(
        self, places: np.ndarray, outputs: np.ndarray, chances: np.ndarray, doubting: bool = True
    ) -> Points:
        """With `doubting`, they also vary as they do from one guess to another."""
        profiles = self.reading.profiles
        numbers = outputs[..., : profiles.width]
        by_guess = numbers @ profiles.vectors.mean(axis=0) + profiles.offsets.mean()
        expected, mean = chances @ by_guess, np.tensordot(chances, numbers, 1)
        deviations = mean @ self._spread[:-1] + self._spread[-1]
        if doubting:
            deviations = np.hstack([deviations, (by_guess - expected).T * np.sqrt(chances)])
        return Points(expected, deviations, self.box.coordinates(places))

    @cached_property
    def _spread(self) -> np.ndarray:
        """A root of the covariance of the datasets' vectors and offsets."""
        profiles = self.reading.profiles
        own = np.column_stack([profiles.vectors, profiles.offsets])
        _, lengths, directions = np.linalg.svd((own - own.mean(axis=0)) / np.sqrt(len(own)), False)
        return np.asarray(directions.T * lengths)


def pipelines_of(space: Space, proposals: Iterable[Values]) -> Iterator[Pipeline]:
    """Those that the space allows. Each is without the values that its choices leave inactive."""
    outline = Outline(space.configspace_dict())
    for proposal in proposals:
        given, active = outline.helpers.unfold(dict(proposal)), dict[Parameter, Any]()
        for name, parameter in outline.parameters.items():
            if outline.is_active(name, active) and (value := parameter.encode(given.get(name))) is not None:
                active[parameter] = value
        with suppress(PipeembError):
            yield space.from_config(
                {parameter.name: parameter.decode(value) for parameter, value in active.items()}
            )


def _most_telling(losses: np.ndarray) -> np.ndarray:
    """Of very many results, the best and an even share of the rest."""
    order, half = np.argsort(losses, kind="stable"), _MOST_RESULTS // 2
    if len(order) > _MOST_RESULTS:
        order = np.append(order[:half], order[np.linspace(half, len(order) - 1, half).round().astype(int)])
    return np.sort(order)


def _survival(places: np.ndarray, tried: np.ndarray, has_loss: np.ndarray) -> np.ndarray:
    """A weight that falls where trials have failed near any one value. A trial may fail before it has all."""
    if has_loss.all():
        return np.ones(len(places))
    near = np.nan_to_num(np.exp(-np.square((places[:, None] - tried) / _FAILURES_REACH)))
    usual = max((has_loss.sum() + 1) / (len(has_loss) + 1), 0.5)
    chances = (near[:, has_loss].sum(axis=1) + usual / 2) / (near.sum(axis=1) + 1 / 2)
    return np.asarray(chances.min(axis=1) ** _WARINESS)


def _conditions(box: Box, finished: np.ndarray, needed: str | None) -> Callable[[np.ndarray], np.ndarray]:
    """A function that blanks each parameter under the choices with which no finished trial drew it."""
    rules, is_drawn = [], ~np.isnan(finished)
    choices = [column for column, own in enumerate(box.dimensions) if not own.range]
    for child in np.flatnonzero(is_drawn.any(axis=0) & ~is_drawn.all(axis=0)):
        for parent in choices:
            opening, closing = (finished[rows, parent] for rows in (is_drawn[:, child], ~is_drawn[:, child]))
            if (
                parent != child
                and box.names[child] != needed
                and not np.isnan(opening).any()
                and not np.isin(closing, opening).any()
            ):
                rules.append((child, parent, closing))
                break

    def switched_off(places: np.ndarray) -> np.ndarray:
        for child, parent, closing in rules:
            places[np.isin(places[:, parent], closing), child] = np.nan
        return places

    return switched_off
