"""What it depends on that trials failed, or were stopped: a setting, the moment, or nothing that shows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from pipeemb.space.table import Column, Table, varying
from pipeemb.trials.slices import Slice, slices_of

_FALSE_ALARMS = 0.01
_TRIES_PER_RANGE = 8  # its slices overlap, so they are fewer chances than their number
_FEWEST, _FEWEST_IN_A_ROW = 3, 5
_MOST_CAUSES = 6
_IN_ITS_BRANCH = np.log(0.01)


class Cause(NamedTuple):
    slices: tuple[Slice, ...]  # it takes all of them at once
    struck: int
    tried: int


@dataclass(frozen=True, eq=False)
class Setbacks:
    """The arrays are masks of the trials."""

    struck: np.ndarray
    causes: list[Cause]
    blamed: np.ndarray  # struck, and in the slices of a cause
    streaks: np.ndarray  # struck one after another, whatever their settings


def setbacks(
    table: Table, struck: np.ndarray, judged: np.ndarray, whole: np.ndarray, runs: list[np.ndarray]
) -> Setbacks:
    """Only the `judged` trials count, and on a parameter that they lack only if they are `whole`.

    `runs` has the rows of each run whose order is known.
    """
    left = judged.copy()
    causes: list[Cause] = []
    blamed, streaks = np.zeros_like(struck), np.zeros_like(struck)
    columns = varying(table.values()) if struck.sum() >= _FEWEST else []
    tries = sum(
        len(each.dimension.words) + min(len(each.dimension.marks), _TRIES_PER_RANGE) for each in columns
    )
    sure = np.log(_FALSE_ALARMS / max(tries, 1))
    while (struck & left).sum() >= _FEWEST and len(causes) < _MOST_CAUSES:
        chance, inside, worst = _likeliest(columns, struck, left, whole)
        streak = _longest_streak(struck, left, runs)
        in_a_row = _chance(struck[left], streak[left]) if streak.sum() >= _FEWEST_IN_A_ROW else 0.0
        if in_a_row < min(chance - 1e-6, np.log(_FALSE_ALARMS / left.sum())):
            streaks, left = streaks | streak, left & ~streak
        elif worst and chance < sure:
            slices = [worst]
            # Often only a pair fails, such as a solver and a penalty, or a depth and a width.
            others = [each for each in columns if each.name != worst.dimension.name]
            chance, within, second = _likeliest(others, struck, inside, whole)
            if second and chance < sure:
                slices, inside = [worst, second], within
            held = np.all([judged, ~streaks, *(each.holds(table[each.dimension.name]) for each in slices)], 0)
            causes.append(Cause(tuple(slices), int((held & struck).sum()), int(held.sum())))
            blamed, left = blamed | (inside & struck), left & ~inside
        else:
            break
    return Setbacks(struck, causes, blamed, streaks)


def _likeliest(
    columns: list[Column], struck: np.ndarray, among: np.ndarray, whole: np.ndarray
) -> tuple[float, np.ndarray, Slice | None]:
    """The slice in which the struck gather most surely, with its chance and its trials."""
    found = [
        (_chance(struck[rows], inside[rows]), -inside[rows].mean(), inside & among, each)
        for column in columns
        if (rows := among & (column.active | whole)).any()
        for family in slices_of(column.dimension)
        for each in family
        if (struck & rows & (inside := each.holds(column))).sum() >= _FEWEST
        # Else it may only stand for the choice that opens its parameter.
        and (
            column.active[rows].all()
            or _chance(struck[rows & column.active], inside[rows & column.active]) < _IN_ITS_BRANCH
        )
    ]
    chance, _, inside, worst = min(found, key=lambda each: each[:2], default=(0.0, 0, among, None))
    return chance, inside, worst


def _chance(struck: np.ndarray, inside: np.ndarray) -> float:
    """The logarithm of the chance that so many of the struck would lie inside: Fisher's exact test."""
    count, hits, held = len(struck), struck.sum(), inside.sum()
    both = np.arange((struck & inside).sum(), min(hits, held) + 1)
    return float(
        np.logaddexp.reduce(_ways(hits, both) + _ways(count - hits, held - both) - _ways(count, held))
    )


def _ways(count: int, chosen: np.ndarray | int) -> np.ndarray:
    return np.asarray(gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1))


def _longest_streak(struck: np.ndarray, left: np.ndarray, runs: list[np.ndarray]) -> np.ndarray:
    longest = np.arange(0)
    for rows in (rows[left[rows]] for rows in runs):
        starts, ends = np.flatnonzero(np.diff(struck[rows], prepend=False, append=False)).reshape(-1, 2).T
        if len(starts) and (ends - starts).max() > len(longest):
            at = (ends - starts).argmax()
            longest = rows[starts[at] : ends[at]]
    return np.isin(np.arange(len(struck)), longest)
