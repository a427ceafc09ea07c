"""What a table's values say of the list or the range that they were drawn from. In doubt, the lesser."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from pipeemb.space.choices import Domain, distinct, is_finite
from pipeemb.space.domains import Range
from pipeemb.space.parameters import Parameter

_SHORT_LIST, _LONG_LIST, _LONGEST_LIST = 12, 40, 200
_MOST_STEPS = 1_000  # fractions on a finer grid were only rounded
_MOST_SEEN_FOR_STEPS = 5_000
_BOUNDED_BY_CHANCE = 1e-5


def tried_domain(seen: Sequence[Any], parameter: Parameter) -> Domain:
    """The values themselves, or the range from the least to the greatest on the steps that they share."""
    if not isinstance(scale := parameter.domain, Range):
        return sorted(distinct(seen), key=lambda value: parameter.encode(value) or 0)
    counts, kinds = Counter(seen), set(map(type, seen))
    numbers = sorted(counts)
    if len(numbers) == 1 or (len(kinds) > 1 and len(numbers) <= _LONGEST_LIST):
        return sorted(distinct(seen))
    integer = kinds == {int}
    low, high = numbers[0], numbers[-1]
    whole = Range(low, high, True, scale.log) if integer else Range(float(low), float(high), False, scale.log)
    if len(numbers) > _MOST_SEEN_FOR_STEPS:
        return whole
    written = [Decimal(number) if integer else Decimal(f"{number:.12g}").normalize() for number in numbers]
    unit = Decimal(10) ** min(int(number.as_tuple().exponent) for number in written)
    units = [int(number / unit) for number in written]
    step = math.gcd(*(each - units[0] for each in units)) or 1
    places = (units[-1] - units[0]) // step + 1
    is_fine = not integer and places > _MOST_STEPS
    if _is_list(counts, units, places, is_fine):
        return numbers
    if (step == 1 and integer) or is_fine or (scale.log and not integer):
        return whole
    grid = (low, step) if integer else (float(written[0]), float(step * unit))
    return Range(whole.low, whole.high, integer, False, grid=grid)


def _is_list(counts: Counter[Any], units: list[int], places: int, is_fine: bool) -> bool:
    """People list round numbers, and a list's values recur while those between them never come."""
    size, once = len(counts), sum(count == 1 for count in counts.values())
    if size == places:
        return size <= 3
    if (
        size <= _LONG_LIST
        and sum(map(_is_round, units)) >= 0.8 * size
        and (size <= _SHORT_LIST or size < 0.6 * places)
    ):
        return True
    if is_fine:  # a sampler may stop at the two ends, but it draws no other fraction twice
        return (
            size <= _LONGEST_LIST and sum(counts[number] > 1 for number in sorted(counts)[1:-1]) > size / 10
        )
    by_chance = places * (1 - (1 - 1 / places) ** counts.total())  # how many differ among draws from a range
    is_covered = size <= _SHORT_LIST or (size <= _LONG_LIST and once <= size / 2)
    return size <= 3 or (is_covered and size <= by_chance - max(0.9, by_chance / 5))


def _is_round(units: int) -> bool:
    digits = str(abs(units)).rstrip("0")
    is_power = any(abs(each).bit_count() == 1 for each in (units, units + 1))
    return len(digits) <= 1 or (len(digits) == 2 and (digits[-1] == "5" or units % 10 == 0)) or is_power


def are_drawn(values: Sequence[Any]) -> bool:
    """Whether they are many and not round, so that one which recurs was copied, and not drawn again."""
    numbers = {value for value in values if is_finite(value)}
    digits = (int(f"{number:.11e}".partition("e")[0].replace(".", "").rstrip("0") or 0) for number in numbers)
    return len(numbers) > _SHORT_LIST and sum(map(_is_round, digits)) < len(numbers) / 2


class Evidence:
    """Whether a parameter's values differ by branch."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._codes = _coded(values)
        self._counts = np.bincount(self._codes)
        self._numbers = np.array(values, float) if all(map(is_finite, values)) else None

    def of_branches(self, parents: Sequence[Any]) -> float:
        """The log of about the chance that a parent with no say would keep each group to so few values."""
        groups, numbers, kinds, chance = _coded(parents), self._numbers, len(self._counts), 0.0
        for group in range(groups.max() + 1):
            own = groups == group
            count, taken = int(own.sum()), np.unique(self._codes[own])
            ways = math.lgamma(kinds + 1) - math.lgamma(len(taken) + 1) - math.lgamma(kinds - len(taken) + 1)
            by_set, by_span = count * math.log(self._counts[taken].sum() / len(own)) + ways, 0.0
            if numbers is not None:
                inside = ((numbers >= numbers[own].min()) & (numbers <= numbers[own].max())).mean()
                by_span = (count - 1) * math.log(inside) + math.log(count)
            chance += min(by_set, by_span, 0.0)
        return chance

    def side_of(self, limits: Sequence[Any]) -> int:
        """1 or -1 if every value lies above or below its limit, which chance does not explain; else 0."""
        if self._numbers is None or not set(map(type, limits)) <= {int, float}:
            return 0
        for side in (1, -1):
            own, least = side * self._numbers, side * np.array(limits, float)
            if (own >= least).all():
                shares = 1 - np.searchsorted(np.sort(own), least) / len(own)
                return side if np.log(shares).sum() < math.log(_BOUNDED_BY_CHANCE) else 0
        return 0


def _coded(values: Sequence[Any]) -> np.ndarray:
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault((type(value), value), len(codes)) for value in values])


def repeated_columns(columns: Mapping[str, np.ndarray]) -> list[str]:
    """Those whose many numbers a later column repeats in every row. No search draws the two apart."""
    varied = {name: own.tobytes() for name, own in columns.items() if _is_varied(own[np.isfinite(own)])}
    last = {numbers: name for name, numbers in varied.items()}
    return [name for name, numbers in varied.items() if last[numbers] != name]


def _is_varied(numbers: np.ndarray) -> bool:
    """Fewer values are listed, and then each is a branch for the other column."""
    count = len(np.unique(numbers))
    return count > 3 and (count > _SHORT_LIST or 3 * count > len(numbers))
