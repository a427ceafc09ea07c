"""ConfigSpace's JSON form, old or new, read into parameters and the clauses between them."""

import copy
import json
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from pipeemb.errors import PipeembError
from pipeemb.pipeline import Node
from pipeemb.space.choices import Domain, is_number, plain
from pipeemb.space.domains import Options, Range, ranks
from pipeemb.space.legacy import current_parameter
from pipeemb.space.objects import described, restored

Item: TypeAlias = dict[str, Any]

MAX_PARAMETERS = 10_000
NESTS_UNDER = "pipeemb_nests_under"
GRID = "pipeemb_grid"
GUESSED = "pipeemb_guessed"
# These two change what is drawn from a space and not what it holds, so they are no part of its key.
BRANCHES = "pipeemb_branches"
OBJECTS = "pipeemb_objects"

SIGNS = {"EQ": "==", "EQUALS": "==", "NEQ": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}

_LISTINGS = {"categorical": "choices", "ordinal": "sequence"}
_RANGES = {f"{shape}_{kind}" for shape in ("uniform", "normal", "beta") for kind in ("int", "float")}
_COMPARISONS = {
    **dict.fromkeys(("EQ", "EQUALS"), operator.eq),
    **dict.fromkeys(("LT", "LESS"), operator.lt),
    **dict.fromkeys(("GT", "GREATER"), operator.gt),
    "NEQ": operator.ne,
    "LE": operator.le,
    "GE": operator.ge,
}


def configspace_document(
    name: str | None, parameters: list[Any], conditions: list[Any], forbiddens: list[Any]
) -> dict[str, Any]:
    """A copy of its own, as ConfigSpace's reader takes a document apart."""
    parameters, conditions, forbiddens = copy.deepcopy((parameters, conditions, forbiddens))
    return {
        "name": name,
        "hyperparameters": parameters,
        "conditions": conditions,
        "forbiddens": forbiddens,
        "python_module_version": "1.2.0",
        "format_version": 0.4,
    }


def with_tuples(entry: Any) -> Any:
    """A document with tuples for the values that JSON made lists of."""
    if isinstance(entry, list):
        return list(map(with_tuples, entry))
    if not isinstance(entry, dict):
        return entry
    values = {key: plain(entry[key]) for key in ("value", "default_value") if key in entry}
    lists = {key: list(plain(entry[key])) for key in ("choices", "sequence", "values") if key in entry}
    sections = ("hyperparameters", "conditions", "forbiddens", "clauses")
    return entry | values | lists | {key: with_tuples(entry[key]) for key in sections if key in entry}


def value_text(value: Any) -> str:
    """The same text for a value and for its numpy, tuple or PCS spelling."""
    if isinstance(value, str):
        return str(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    return json.dumps(value, default=value_text) if isinstance(value, list | tuple | dict) else str(value)


class Parameter:
    """Its value is a number in a Range, or an index into `choices`."""

    def __init__(self, item: Mapping[str, Any]) -> None:
        self.item = current_parameter(item)
        self.name: str = self.item["name"]
        self.kind: str = self.item["type"]
        if not isinstance(self.name, str) or not self.name:
            raise ValueError("its name must be text")
        self.structural = False
        self.meta = self.item["meta"] if isinstance(self.item.get("meta"), dict) else {}
        # The parents that it had before narrowing changed its condition. They keep its place in the tree.
        self.nests_under = list(map(str, self.meta.get(NESTS_UNDER, ())))
        self.grid = _grid(self.meta.get(GRID))
        self.branches = [(_branch_domain(each), each.get("when")) for each in self.meta.get(BRANCHES, ())]
        self.objects = {text: restored(source) for text, source in self.meta.get(OBJECTS, {}).items()}
        self.choices: list[Any] = []
        self._nodes: list[Node] = []
        self._by_text: dict[str, int] = {}
        self.domain: Range | Options = self._range() if self.kind in _RANGES else self._options()

    def _range(self) -> Range:
        number = int if self.kind.endswith("int") else float
        low, high, default = (
            number(self.item["lower"]),
            number(self.item["upper"]),
            self.item.get("default_value"),
        )
        domain = Range(low, high, number is int, bool(self.item.get("log")))
        return Range(low, high, domain.integer, domain.log, domain.read(default), self.grid)

    def _options(self) -> Options:
        if self.kind != "constant" and self.kind not in _LISTINGS:
            raise ValueError(f"the type {self.kind!r} is unknown")
        written = [self.item["value"]] if self.kind == "constant" else self.item[_LISTINGS[self.kind]]
        self.choices = list(map(plain, written))
        texts = self._texts_apart()
        if not texts or len(set(texts)) < len(texts):
            raise ValueError("its choices are missing or repeated")
        positions = ranks(texts)
        if self.kind == "ordinal" and len(texts) > 1:
            positions = {text: rank / (len(texts) - 1) for rank, text in enumerate(texts)}
        self._nodes = [Node(self.name, text, (), positions.get(text), qualified=True) for text in texts]
        self._by_text = {node.shown: index for index, node in enumerate(self._nodes)}
        self._by_text |= {text: index for index, text in enumerate(texts)}
        return Options(len(texts), int(self.encode(self.item.get("default_value", self.choices[0])) or 0))

    def _texts_apart(self) -> list[str]:
        others = {value_text(choice) for choice in self.choices if not isinstance(choice, str)}
        return [repr(c) if isinstance(c, str) and c in others else value_text(c) for c in self.choices]

    def encode(self, value: Any) -> float | None:
        """The inner form of a user's value, or None if the parameter cannot take it."""
        if not self.choices and isinstance(self.domain, Range):
            return self.domain.read(value)
        text = value_text(value)
        index = self._by_text.get(repr(text)) if isinstance(value, str) else None
        if index is None and (index := self._by_text.get(text)) is None:
            # ConfigSpace turns the 1 in [1, 2.5] into 1.0.
            index = next((i for i, c in enumerate(self.choices) if _same_number(c, text)), None)
        return self._by_text.get(described(value)) if index is None else index

    def from_text(self, text: str) -> float | None:
        return self._by_text[text] if text in self._by_text else self.encode(text)

    def decode(self, value: Any) -> Any:
        return self.choices[value] if self.choices else value

    def value(self, choice: Any) -> Any:
        """The user's own value of a choice, which may be held as its text."""
        return self.objects.get(str(choice), choice) if isinstance(choice, str | tuple) else choice

    def node(self, value: Any) -> Node:
        if isinstance(self.domain, Options):
            return self._nodes[int(value)]
        return Node(self.name, self.domain.text(value), (), self.domain.position(value), True, True)

    @property
    def offered(self) -> Domain:
        return self.domain if isinstance(self.domain, Range) else list(self.choices)


def _grid(given: Any) -> tuple[float, float] | None:
    match given:
        case [start, step] if is_number(start) and is_number(step) and step > 0:
            return start, step
    return None


def _branch_domain(branch: Item) -> Domain:
    if "values" in branch:
        return list(plain(branch["values"]))
    low, high, integer, log, grid = branch["range"]
    return Range(low, high, integer, log, grid=_grid(grid))


def _same_number(choice: Any, text: str) -> bool:
    try:
        return type(choice) in (int, float) and float(text) == choice
    except ValueError:
        return False


@dataclass(frozen=True)
class Clause:
    """A condition or a forbidden combination, judged on the values of the active parameters."""

    parameters: tuple[Parameter, ...]
    holds: Callable[[Mapping[Parameter, Any]], bool]
    thresholds: tuple[tuple[Parameter, Any], ...] = ()  # values near which it can flip; None for any


def leaves(clause: Mapping[str, Any]) -> list[Any]:
    """The tests that a condition or a forbidden clause joins."""
    parts = clause.get("conditions") or clause.get("clauses")
    return [leaf for part in parts for leaf in leaves(part)] if parts else [clause]


def in_words(clause: Mapping[str, Any]) -> str:
    """As in "model = forest and depth > 2"."""
    if parts := clause.get("conditions") or clause.get("clauses"):
        words = (f"({in_words(part)})" if len(leaves(part)) > 1 else in_words(part) for part in parts)
        return f" {clause['type'].lower()} ".join(words)
    name, values = clause.get("parent") or clause["name"], clause.get("values", [clause.get("value")])
    if len(values) > 1:
        return f"{name} in ({', '.join(map(str, values))})"
    return f"{name} {SIGNS.get(clause['type'].removeprefix('CLAUSE_'), '=').replace('==', '=')} {values[0]}"


def is_met(condition: Mapping[str, Any], config: Mapping[str, Any]) -> bool:
    """A condition judged on a trial's own values, for readers that have no space yet."""
    if "conditions" in condition:
        join = all if condition["type"] == "AND" else any
        return join(is_met(part, config) for part in condition["conditions"])
    if (parent := condition["parent"]) not in config:
        return False
    if condition["type"] == "IN":
        return config[parent] in condition["values"]
    return bool(_COMPARISONS[condition["type"]](config[parent], condition["value"]))


def read_clause(item: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> Clause:
    kind = item["type"].removeprefix("CLAUSE_")
    if kind in ("AND", "OR"):
        parts = [read_clause(part, parameters) for part in item.get("conditions") or item["clauses"]]
        if not parts:
            raise ValueError("it joins nothing")
        join = all if kind == "AND" else any
        return Clause(
            tuple(dict.fromkeys(parameter for part in parts for parameter in part.parameters)),
            lambda values: join(part.holds(values) for part in parts),
            tuple(threshold for part in parts for threshold in part.thresholds),
        )
    if kind.startswith("RELATION"):
        compare = _COMPARISONS[item["lambda"] if kind == "RELATION" else kind.removeprefix("RELATION_")]
        return _relation(parameters[item["left"]], parameters[item["right"]], compare)
    parameter = parameters[item.get("parent") or item["name"]]
    given = item["values"] if kind == "IN" else [item["value"]]
    wanted: list[Any] = [parameter.encode(value) if parameter.choices else float(value) for value in given]
    if None in wanted:
        raise ValueError(f"{parameter.name!r} has no value {given[wanted.index(None)]!r}")
    thresholds = tuple((parameter, value) for value in wanted)
    if kind in ("IN", "EQ", "EQUALS"):
        members = frozenset(wanted)
        return Clause((parameter,), lambda values: values.get(parameter) in members, thresholds)
    compare, bound = _COMPARISONS[kind], wanted[0]
    # As when ConfigSpace samples, "not equal" also holds for an inactive parent.
    return Clause(
        (parameter,),
        lambda values: compare(values[parameter], bound) if parameter in values else kind == "NEQ",
        thresholds,
    )


def _relation(left: Parameter, right: Parameter, compare: Callable[[Any, Any], bool]) -> Clause:
    def holds(values: Mapping[Parameter, Any]) -> bool:
        try:
            return bool(compare(left.decode(values[left]), right.decode(values[right])))
        except (KeyError, TypeError):  # one is inactive, or the two have no order
            return False

    return Clause((left, right), holds, ((left, None), (right, None)))


def read_section(document: Any, section: str, source: str, read: Callable[[Any], Any]) -> Iterator[Any]:
    """`read` of each item in a section, with any fault in one turned into a message that names it."""
    items = document.get(section) or []
    if not isinstance(items, list):
        raise PipeembError(f"{source}: {section!r} must be a list. Export the space again.")
    for number, item in enumerate(items, start=1):
        try:
            yield read(item)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            name = item.get("child") or item.get("name") if isinstance(item, dict) else None
            cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
            entry = f"entry {number} of {section!r}" + (f" ({name})" if name else "")
            raise PipeembError(f"{source}: {entry}: {cause}. Mend or remove it.") from None
