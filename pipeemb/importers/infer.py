"""A ConfigSpace, with conditions, from the trials of tools that declare none.

Sets of trials are bit masks, so that a condition is tested on all of them in one operation.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import reduce
from itertools import combinations
from operator import and_, or_
from statistics import median
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.importers.log import Config
from pipeemb.importers.union import Json, listed, switched, wider_parameter
from pipeemb.space.choices import distinct, is_number
from pipeemb.space.helpers import NUMBER, with_switches
from pipeemb.space.parameters import GUESSED, configspace_document, is_met

MAX_PARAMETERS = 1_000
MAX_CHOICES = 1_000

_MOST_NUMBERS_LISTED = 12
_MOST_IN_A_GRID = 40
_MOST_PAIRED, _MOST_IN_THREES = 40, 8
_FEWEST_ORDERS = 10_000  # in which the trials could have lain, for a threshold to be no accident


@dataclass
class _Column:
    name: str
    parameter: Json
    present: int
    by_value: list[tuple[Any, int]]  # each value and its trials; empty for very many values
    fractions: dict[int, float]  # by trial, of a range of them


def infer(
    configs: Sequence[Config],
    finished: Sequence[bool],
    declared: Mapping[str, Json],
    stated: Mapping[str, Json],
) -> Json:
    """A space that holds `configs`. One that is not `finished` may have stopped before it had all values.

    `declared` parameters are widened to what was tried, and `stated` conditions kept where the trials agree.
    """
    values = _values_by_name(configs)
    declared = {name: wide for name, one in declared.items() if (wide := _holding(one, values.get(name, [])))}
    if split := {name + NUMBER for name, seen in values.items() if name not in declared and _mixed(seen)}:
        configs = [with_switches(config, split) for config in configs]
        values = _values_by_name(configs)
    if len(values) > MAX_PARAMETERS:
        raise PipeembError(f"{len(values):,} parameters are more than the limit of {MAX_PARAMETERS:,}")
    if not values:
        raise PipeembError("no trial has a parameter")
    columns = [
        _column(declared.get(name) or _parameter(name, seen), configs) for name, seen in values.items()
    ]
    # A parent is in every trial that its child is in, and choices come before the numbers that they govern.
    columns.sort(key=lambda column: (-column.present.bit_count(), listed(column.parameter) is None))
    everyone, whole = (1 << len(configs)) - 1, _mask([row for row, done in enumerate(finished) if done])
    parameters, conditions = [column.parameter for column in columns], []
    for name, told in stated.items():
        if name in declared and all(is_met(told, config) == (name in config) for config in configs):
            parameters += [declared[name]] if name not in values else []
            conditions.append(told)
    settled = {told["child"] for told in conditions}
    for index, column in enumerate(columns):
        if column.present == everyone or column.name in settled:
            continue
        condition = _condition(column, columns[:index], everyone)
        if not whole & ~column.present:
            if condition is None:
                continue
        elif condition is None or condition["type"] not in ("EQ", "IN"):
            # Anything more intricate may only describe which trials were stopped early.
            condition = _condition(column, columns[:index], whole | column.present) or condition
        if condition is None:
            switch, condition = switched(column.name)
            parameters.append(switch)
        conditions.append(condition)
    return configspace_document(None, parameters, conditions, [])


def _holding(parameter: Json, seen: list[Any]) -> Json | None:
    """The parameter with room for enqueued values outside it. None if they are of another kind."""
    if listed(parameter) is None:
        if not _all_numbers(seen):
            return None
        seen = (
            [min(seen), max(seen), *[value for value in seen if isinstance(value, float)][:1]] if seen else []
        )
    return (
        wider_parameter(parameter, {"name": parameter["name"], "choices": distinct(seen)})
        if seen
        else parameter
    )


def _mixed(seen: list[Any]) -> bool:
    return not _all_numbers(seen) and len(set(filter(is_number, seen))) > _MOST_NUMBERS_LISTED


def _all_numbers(seen: list[Any]) -> bool:
    return set(map(type, seen)) <= {int, float}


def completed(config: Config, definition: Json) -> Config:
    """A trial that stopped before all its values were drawn, with the first value of each one missing."""
    conditions = {condition["child"]: condition for condition in definition["conditions"]}
    whole = dict(config)

    for parameter in definition["hyperparameters"]:  # a Space lists parents first
        if (name := parameter["name"]) not in conditions or is_met(conditions[name], whole):
            whole.setdefault(name, (listed(parameter) or [parameter.get("lower")])[0])
    return whole


def _values_by_name(configs: Iterable[Config]) -> dict[str, list[Any]]:
    values = defaultdict(list)
    for config in configs:
        for name, value in config.items():
            values[name].append(value)
    return values


def _parameter(name: str, seen: list[Any]) -> Json:
    few = len(set(seen)) <= _MOST_NUMBERS_LISTED
    # To scikit-learn, 1 is a count and 1.0 a share.
    if not _all_numbers(seen) or (few and len(set(seen)) < len(distinct(seen)) <= _MOST_NUMBERS_LISTED):
        choices = sorted(
            distinct(seen), key=lambda value: (0, value) if is_number(value) else (1, str(value))
        )
        if len(choices) > MAX_CHOICES:
            raise PipeembError(f"{name} has {len(choices):,} choices, and the limit is {MAX_CHOICES:,}")
        return {"name": name, "type": "categorical", "choices": choices}
    numbers = sorted(set(seen))
    is_grid = len(numbers) <= _MOST_NUMBERS_LISTED and len(seen) >= 3 * len(numbers)
    is_grid |= len(numbers) <= _MOST_IN_A_GRID and _is_sparse_grid(numbers, seen)
    if is_grid or len(numbers) == 1:
        return {"name": name, "type": "ordinal", "sequence": numbers}
    whole = all(isinstance(number, int) for number in seen)
    lowest, highest, middle = float(numbers[0]), float(numbers[-1]), float(median(seen))
    # Values drawn on a log scale have their median nearer to the geometric middle than to the linear one.
    log = 0 < 8 * lowest < highest and middle < (math.sqrt(lowest * highest) + (lowest + highest) / 2) / 2
    lower, upper = _round_ends(numbers[0], numbers[-1], log)
    guessed = {"name": name, "log": log, "meta": {GUESSED: True}}  # no advice rests on its ends
    if whole:
        lower = max(lower, Decimal(1)) if lowest > 0 else lower  # a count that was never 0 rarely may be
        return guessed | {"type": "uniform_int", "lower": int(lower), "upper": int(upper)}
    return guessed | {"type": "uniform_float", "lower": float(lower), "upper": float(upper)}


def _is_sparse_grid(numbers: list[Any], seen: list[Any]) -> bool:
    """Whether each number recurs often, though they are not simply the whole numbers of a range."""
    dense = all(isinstance(number, int) for number in numbers) and numbers[-1] - numbers[0] < 2 * len(numbers)
    return not dense and min(Counter(seen).values()) >= 5


def _round_ends(lowest: float, highest: float, log: bool) -> tuple[Decimal, Decimal]:
    """Ends as people write them, just outside what was seen, so that later trials tend to fall inside."""
    low, high = Decimal(str(lowest)), Decimal(str(highest))
    if log:
        ends = Decimal(10) ** low.adjusted(), Decimal(10) ** high.adjusted()
        return ends[0], ends[1] if ends[1] == high else ends[1] * 10
    unit = Decimal(10) ** (high - low).adjusted()
    lower = (low / unit).to_integral_value(ROUND_FLOOR) * unit
    return min(lower, low), max((high / unit).to_integral_value(ROUND_CEILING) * unit, high)


def _column(parameter: Json, configs: Sequence[Config]) -> _Column:
    name = parameter["name"]
    rows = [row for row, config in enumerate(configs) if name in config]
    by_value: dict[str, tuple[Any, list[int]]] = {}
    if parameter["type"] != "uniform_float":
        for row in rows:
            by_value.setdefault(repr(configs[row][name]), (configs[row][name], []))[1].append(row)
    groups = by_value.values() if len(by_value) <= MAX_CHOICES else ()
    fractions = {row: configs[row][name] for row in rows} if parameter["type"] == "uniform_float" else {}
    return _Column(name, parameter, _mask(rows), [(value, _mask(at)) for value, at in groups], fractions)


def _mask(rows: list[int]) -> int:
    bits = bytearray(max(rows, default=0) // 8 + 1)
    for row in rows:
        bits[row // 8] |= 1 << row % 8
    return int.from_bytes(bits, "little")


def _condition(child: _Column, earlier: list[_Column], judged: int) -> Json | None:
    """What explains which of the `judged` trials have the child: one parent if one does, else a few."""
    parents = [parent for parent in earlier if parent.by_value and parent.present & child.present]
    parents.sort(key=lambda parent: (not _named_after(child, parent), listed(parent.parameter) is None))
    needed: list[tuple[Json, int]] = []
    enough: list[tuple[Json, int]] = []
    for parent in parents:
        with_child = [(value, rows & judged) for value, rows in parent.by_value if rows & child.present]
        only_child = [(value, rows) for value, rows in with_child if not rows & ~child.present]
        for found, groups in ((needed, with_child), (enough, only_child)):
            if not 0 < len(groups) < len(parent.by_value):
                continue
            rows = reduce(or_, (rows for _, rows in groups))
            test = _test(child.name, parent, [value for value, _ in groups])
            if test and rows == child.present:
                return test
            if test and (found is enough or not child.present & ~rows):
                found.append((test, rows))
    for kind, found, count in (("AND", needed, 2), ("OR", enough, 2), ("AND", needed[:_MOST_IN_THREES], 3)):
        for some in combinations(found[:_MOST_PAIRED], count):
            if reduce(and_ if kind == "AND" else or_, (rows for _, rows in some)) == child.present:
                return {"type": kind, "child": child.name, "conditions": [test for test, _ in some]}
    return next(filter(None, (_threshold(child, parent, judged) for parent in earlier)), None)


def _threshold(child: _Column, parent: _Column, judged: int) -> Json | None:
    """The roundest number that parts the trials with the child from the others, if chance does not."""
    if not parent.fractions or child.present & ~parent.present:
        return None
    has, counts = f"{child.present:b}"[::-1].ljust(judged.bit_length(), "0"), f"{judged:b}"[::-1]
    sides: dict[str, list[float]] = {"0": [], "1": []}
    for row, value in parent.fractions.items():
        if counts[row : row + 1] == "1":
            sides[has[row]].append(value)
    with_child, without = sides["1"], sides["0"]
    if math.comb(len(with_child) + len(without), min(len(with_child), len(without), 20)) < _FEWEST_ORDERS:
        return None
    for kind, below, above in (("GT", without, with_child), ("LT", with_child, without)):
        if (low := max(below)) < (high := min(above)):
            middles = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 13))
            if (bound := next((each for each in middles if low < each < high), None)) is not None:
                return {"type": kind, "child": child.name, "parent": parent.name, "value": bound}
    return None


def _named_after(child: _Column, parent: _Column) -> bool:
    """As `clf__C` is after `clf`, and `svc:C` after the value `svc`."""
    stems = [parent.name.removesuffix(":__choice__")]
    stems += [value for value, rows in parent.by_value if isinstance(value, str) and rows & child.present]
    name = child.name.lower()
    return any(name.startswith(stem.lower()) and re.match(r"[\W_]", name[len(stem) :]) for stem in stems)


def _test(child: str, parent: _Column, values: list[Any]) -> Json | None:
    """The condition that `parent` has one of `values`; on a range, only a threshold makes sense."""
    if listed(parent.parameter) is not None:
        return _among(child, parent.name, values)
    others = {value for value, _ in parent.by_value} - set(values)
    if max(others) < min(values):
        return {"type": "GT", "child": child, "parent": parent.name, "value": max(others)}
    if min(others) > max(values):
        return {"type": "LT", "child": child, "parent": parent.name, "value": min(others)}
    return None


def _among(child: str, parent: str, values: list[Any]) -> Json:
    if len(values) == 1:
        return {"type": "EQ", "child": child, "parent": parent, "value": values[0]}
    return {"type": "IN", "child": child, "parent": parent, "values": sorted(values, key=str)}
