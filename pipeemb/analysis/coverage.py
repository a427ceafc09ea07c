"""The ground that runs gave up, and the ground that they never tried, one parameter at a time."""

from typing import NamedTuple

import numpy as np

from pipeemb.space.dimension import Dimension
from pipeemb.wording import listing, written

_WIDE = 0.25  # a stretch of less than this share of a parameter's numbers is not worth a word
_BY_CHANCE = 0.002  # how seldom random search may seem to have given a stretch up
_FEWEST_TO_MISS = 10  # with fewer trials of a parameter, gaps in it are no news
_MOST_NAMED = 4


class Stretch(NamedTuple):
    """Of one parameter's scale: the numbers between two places, or some listed values."""

    parameter: str
    words: str  # as in "max_iter above 15"
    spans: list[tuple[float, float]]  # open intervals
    share: float  # of the parameter's values

    def holds(self, places: np.ndarray) -> np.ndarray:
        return np.any([(low < places) & (places < high) for low, high in self.spans], axis=0)


def given_up(scale: Dimension, places: np.ndarray) -> list[Stretch]:
    """What a run tried in its first third and never again. `places` are in order, and NaN where inactive."""
    early, late = (part[np.isfinite(part)] for part in np.split(places, [len(places) // 3]))
    if len(late) < _FEWEST_TO_MISS:
        return []
    found = [_values(scale, _words(scale, early) - _words(scale, late))]
    if len(numbers := _numbers(scale, late)):
        found += [_numbers_between(scale, None, numbers.min()), _numbers_between(scale, numbers.max(), None)]
    return [
        stretch
        for stretch in found
        if stretch.share >= _WIDE
        and stretch.holds(early).any()
        and (1 - stretch.share) ** len(late) < _BY_CHANCE
    ]


def never_tried(scale: Dimension, places: np.ndarray) -> list[Stretch]:
    """Nothing for a parameter that was never active, as the choice above it says that."""
    places = places[np.isfinite(places)]
    if not len(places):
        return []
    found = (
        [_values(scale, missing)] if (missing := _words(scale, scale.places) - _words(scale, places)) else []
    )
    if len(numbers := _numbers(scale, places)) >= _FEWEST_TO_MISS:
        ends = [None, *np.unique(numbers), None]
        gaps = np.diff([0, *ends[1:-1], scale.numbers_end])
        wide = (_numbers_between(scale, *ends[at : at + 2]) for at in np.flatnonzero(gaps > 0.1))
        found += [stretch for stretch in wide if stretch.share >= _WIDE]
    return found


def too_seldom_set(scale: Dimension, places: np.ndarray) -> bool:
    """Whether a range had too few trials for `never_tried` to look for gaps in it."""
    return bool(scale.range) and 0 < len(_numbers(scale, places[np.isfinite(places)])) < _FEWEST_TO_MISS


def _numbers(scale: Dimension, places: np.ndarray) -> np.ndarray:
    return places[:0] if scale.numbers_end is None else places[places <= scale.numbers_end + 1e-9]


def _words(scale: Dimension, places: np.ndarray | list[float]) -> set[float]:
    end = -1 if scale.numbers_end is None else scale.numbers_end + 1e-9
    return {place for place in np.unique(places).tolist() if place > end}


def _values(scale: Dimension, places: set[float]) -> Stretch:
    names = [written(scale.value_at(place)) for place in sorted(places)]
    spans = [(place - scale.gap / 2, place + scale.gap / 2) for place in sorted(places)]
    share = len(places) / (len(scale.values) + bool(scale.range))
    return Stretch(scale.name, f"{scale.name} = {listing(names, _MOST_NAMED)}", spans, share)


def _numbers_between(scale: Dimension, low: float | None, high: float | None) -> Stretch:
    """None stands for the end of the numbers, which the stretch then includes."""
    end = scale.numbers_end or 0
    first, last = (None if place is None else written(scale.value_at(place)) for place in (low, high))
    words = (
        f"below {last}"
        if low is None
        else f"above {first}"
        if high is None
        else f"between {first} and {last}"
    )
    span = (
        scale.limits[0] if low is None else low,
        min(end + scale.gap / 2, scale.limits[1]) if high is None else high,
    )
    if scale.range and not (scale.range.integer and scale.range.count <= 20):
        share = min(span[1], 1) - max(span[0], 0)
    else:
        every = scale.range and range(int(scale.range.low), int(scale.range.high) + 1)
        steps = scale.place(every) if every else np.array(scale.places)
        share = float(np.mean((span[0] < steps) & (steps < span[1]) & (steps <= end + 1e-9)))
    return Stretch(scale.name, f"{scale.name} {words}", [span], share)
