"""A space's parameters by name, and what a user's changes keep of each."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from numbers import Real
from typing import Any, TypeAlias

from pipeemb.errors import PipeembError, require, unknown
from pipeemb.space.domains import Range

Domain: TypeAlias = list[Any] | Range  # a grammar's list may hold ranges, as in `None | RANDINT(1, 9)`
Revise: TypeAlias = Callable[[Any], list[Any]]  # from a value or a range to those that take its place

_WORDS = {"None": None, "True": True, "False": False}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_FEWEST_IN_STEPS = 6
_SEPARATOR = re.compile(r"[.:]|__")


@lru_cache(maxsize=8192)
def typed(text: str) -> Any:
    """The Python value that a grammar's terminal spells: None, a bool, a number, or else the text."""
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _WORDS.get(text, text)


def plain(value: Any) -> Any:
    """A value without numpy's types, and with tuples for the lists that JSON made of them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return str.__str__(value)
    return tuple(map(plain, value)) if isinstance(value, list | tuple) else value


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def is_finite(value: Any) -> bool:
    """Whether it is a number that has a place on a scale. This is asked of every value of every trial."""
    return (type(value) in (float, int) or is_number(value)) and -math.inf < value < math.inf


def identical(one: Any, other: Any) -> bool:
    """Stricter than `==`, to which 1, 1.0 and True are the same."""
    return type(one) is type(other) and (one == other or (one != one and other != other))


def distinct(values: Iterable[Any]) -> list[Any]:
    """Without repeats, where True is not 1 and a list can be a value."""
    return list({_spelling(value): value for value in values}.values())


def _spelling(value: Any) -> str:
    return f"{value!r} {value.grid}" if isinstance(value, Range) else repr(value)


def listed(domain: Domain) -> list[Any]:
    return [domain] if isinstance(domain, Range) else domain


def as_range(domain: Domain) -> Domain:
    """A long list of whole numbers at even steps as the range that it is, and any other domain unchanged."""
    if isinstance(domain, Range) or len(domain) < _FEWEST_IN_STEPS or set(map(type, domain)) != {int}:
        return domain
    step, *others = {after - before for before, after in pairwise(domain)}
    if step <= 0 or others:
        return domain
    return Range(domain[0], domain[-1], True, False, grid=(domain[0], step) if step > 1 else None)


def describe(domain: Domain, most: int = 12) -> str:
    choices = listed(as_range(domain))
    parts = [_range_in_words(choice) if isinstance(choice, Range) else str(choice) for choice in choices]
    return ", ".join(parts if len(parts) <= most else [*parts[:most], "..."])


def _range_in_words(scale: Range) -> str:
    if scale.grid and (ends := scale.ends_within(scale.low, scale.high)):
        return f"{_brief(ends[0])} to {_brief(ends[1])} in steps of {_brief(scale.grid[1])}"
    return f"{_brief(scale.low)} to {_brief(scale.high)}"


def _brief(number: float) -> str:
    """A bound that someone wrote stays as it is; one that was drawn keeps four digits."""
    text = f"{number:.7g}"
    return text if float(text) == number or abs(number) >= 1000 else f"{number:.4g}"


class Kept:
    """The values and the spans of numbers that one change keeps of one parameter."""

    def __init__(self, change: Any, domain: Domain) -> None:
        self._choices = listed(domain)
        self.values: list[Any] = []
        self.spans: list[tuple[float, float]] = []
        self.unknown: list[Any] = []
        is_one = isinstance(change, str) or not isinstance(change, Iterable)
        if is_one or (isinstance(change, tuple) and (_span(change) or self._choices_for(plain(change)))):
            change = [change]
        for wanted in map(plain, change):
            if not isinstance(wanted, Range) and (found := self._choices_for(wanted)):
                self.values += found
            elif span := _span(wanted):
                self.spans.append(span)
            else:
                self.unknown.append(wanted)

    def _choices_for(self, wanted: Any) -> list[Any]:
        if found := [choice for choice in self._choices if identical(choice, wanted)]:
            return found
        if isinstance(wanted, str):
            return (
                self._choices_for(None if wanted in ("", "none") else typed(wanted))
                if _spells(wanted)
                else []
            )
        if is_number(wanted):
            numbers: Iterable[Any] = (c.read(wanted) if isinstance(c, Range) else c for c in self._choices)
            if found := [number for number in numbers if is_number(number) and _close(number, wanted)]:
                return found
        return [choice for choice in self._choices if choice == str(wanted)]

    def of(self, choice: Any) -> list[Any]:
        """What is left of a value or a range: values and ranges that do not overlap."""
        if not isinstance(choice, Range):
            inside = is_number(choice) and any(low <= choice <= high for low, high in self.spans)
            return [choice] if inside or any(identical(choice, value) for value in self.values) else []
        points = [choice.read(value) for value in self.values if is_number(value)]
        spans = [*self.spans, *((point, point) for point in points if point is not None)]
        joined: list[list[float]] = []
        for low, high in sorted(spans):
            low, high = max(low, choice.low), min(high, choice.high)
            if low > high:
                continue
            low, high = (math.ceil(low), math.floor(high)) if choice.integer else (float(low), float(high))
            if joined and low <= joined[-1][1]:
                joined[-1][1] = max(high, joined[-1][1])
            elif low <= high:
                joined.append([low, high])
        parts = [(low, high) for low, high in joined if low == high or choice.ends_within(low, high)]
        return [low if low == high else with_bounds(choice, low, high) for low, high in parts]


def with_bounds(scale: Range, low: float, high: float) -> Range:
    preferred = None if scale.preferred is None else min(max(scale.preferred, low), high)
    return replace(scale, low=low, high=high, preferred=preferred)


def _spells(text: str) -> bool:
    return text in ("", "none") or not isinstance(typed(text), str)


def _close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-12)


def _span(change: Any) -> tuple[float, float] | None:
    if isinstance(change, Range):
        return change.low, change.high
    if isinstance(change, tuple) and len(change) == 2 and all(is_number(end) for end in change):
        return change[0], change[1]
    return None


def named(key: Any, parameters: Mapping[str, Domain], source: str) -> list[str]:
    """The parameter with this name, or else all whose names end in it."""
    if key in parameters:
        return [key]
    ending = _SEPARATOR.split(str(key))
    found = [name for name in parameters if _SEPARATOR.split(name)[-len(ending) :] == ending]
    if not found:
        raise unknown(f"parameter of {source}", key, parameters)
    return found


def read_changes(changes: Any, parameters: Mapping[str, Domain], source: str) -> dict[str, Revise]:
    """What the changes keep of each parameter, leaving out those of which they keep all."""
    require(changes, Mapping, "The changes", 'Write them as in {"p": [1], "learning_rate": (0.05, 0.5)}.')
    found: dict[str, list[Kept]] = {}
    for key, change in changes.items():
        if isinstance(change, Iterable) and not isinstance(change, str | tuple):
            change = list(change)
        each = {name: Kept(change, parameters[name]) for name in named(key, parameters, source)}
        left = {name: remains([kept], *listed(parameters[name])) for name, kept in each.items()}
        offered = "; ".join(f"{name} has {describe(parameters[name])}" for name in each)
        for wanted in next(iter(each.values())).unknown:
            if all(any(identical(wanted, other) for other in kept.unknown) for kept in each.values()):
                raise PipeembError(f"{key} cannot be {wanted!r} in {source}: {offered}.")
        if not any(left.values()):
            raise PipeembError(
                f"{change!r} keeps no value of {key}: {offered}. Give a list of values to keep, or "
                "(low, high). [None] keeps only the pipelines without an optional step."
            )
        for name, kept in each.items():
            if left[name] != listed(parameters[name]):
                found.setdefault(name, []).append(kept)
    return {name: partial(remains, each) for name, each in found.items()}


def remains(changes: Iterable[Kept], *choices: Any) -> list[Any]:
    """What all of the changes keep of these values and ranges."""
    left = list(choices)
    for kept in changes:
        left = [part for choice in left for part in kept.of(choice)]
    return left


def read_widening(
    changes: Mapping[str, Any], parameters: Mapping[str, Domain], source: str
) -> dict[str, Revise]:
    """How each named parameter reaches out to a `(low, high)`. A list of numbers gains the two ends."""
    found: dict[str, Revise] = {}
    for key, change in changes.items():
        for name in named(key, parameters, source):
            span, ends = _span(plain(change)), bounds(parameters[name])
            if span is None or ends is None or not all(map(math.isfinite, span)):
                raise PipeembError(f"{name} cannot be widened to {change!r}. Give (low, high) for numbers.")
            if span[0] <= 0 and any(isinstance(c, Range) and c.log for c in listed(parameters[name])):
                raise PipeembError(f"{name} is on a log scale, so it cannot reach {span[0]}. Stay above 0.")
            found[name] = partial(_widened, span, ends)
    return found


def bounds(domain: Domain) -> tuple[float, float] | None:
    """The least and the greatest number, if there is any."""
    ends = [end for c in listed(domain) for end in ((c.low, c.high) if isinstance(c, Range) else (c,))]
    numbers = list(filter(is_number, ends))
    return (min(numbers), max(numbers)) if numbers else None


def _widened(span: tuple[float, float], ends: tuple[float, float], choice: Any) -> list[Any]:
    if (own := bounds([choice])) is None:
        return [choice]
    low = min(span[0], own[0]) if own[0] == ends[0] else own[0]
    high = max(span[1], own[1]) if own[1] == ends[1] else own[1]
    if not isinstance(choice, Range):
        return [*([low] if low < choice else []), choice, *([high] if high > choice else [])]
    return [with_bounds(choice, *((math.floor(low), math.ceil(high)) if choice.integer else (low, high)))]
