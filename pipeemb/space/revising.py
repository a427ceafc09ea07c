"""A grammar with other values for named choices.

Each rule is copied for every place that uses it, the copies are changed, and those that came out alike
become one rule again. A copy keeps the name after its last dot, so ids stay.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from pipeemb.space import grammar
from pipeemb.space.choices import Revise, typed
from pipeemb.space.domains import Range
from pipeemb.space.grammar import Alternative, Rules, Symbol
from pipeemb.space.naming import Names, name_of


class _Use(NamedTuple):
    """A rule in one place."""

    rule: str
    owner: str | None  # the component whose children it derives; None for steps
    name: str | None  # that of the nodes that it makes; None at the start, whose symbols name the steps
    filled: bool = False  # it must derive a node
    empty: bool = False  # it must derive none


_Written = tuple[_Use | Symbol, ...]


def revised(rules: Rules, names: Names, changes: Mapping[str, Revise]) -> Rules:
    """The rules with each named choice revised. Empty if no pipeline is left."""
    start = _Use(next(iter(rules)), None, None)
    copier, copies, pending = _Copier(rules, names, changes), {}, [start]
    for use in pending:
        if use not in copies:
            copies[use] = list(copier.alternatives(use))
            pending += [part for written in copies[use] for part in written if isinstance(part, _Use)]
    labels = _labels(copies, rules)
    merged: Rules = {
        labels[use]: tuple(
            tuple(Symbol(labels[part], True) if isinstance(part, _Use) else part for part in written)
            for written in alternatives
        )
        for use, alternatives in copies.items()
    }
    return grammar.pruned(merged, labels[start])


class _Copier:
    def __init__(self, rules: Rules, names: Names, changes: Mapping[str, Revise]) -> None:
        self.rules, self.names, self.changes = rules, names, changes
        self.nullable = grammar.nullable(rules)

    def alternatives(self, use: _Use) -> Iterator[_Written]:
        for written in self.rules[use.rule]:
            if not grammar.makes_node(written):
                yield from self._sequences(written, use)
            elif not use.empty:
                name = grammar.child_name(use.rule) if use.name is None else use.name
                if use.name is None and set(self._required(None)) - {name}:
                    continue
                owner = name if grammar.read_range(written[0].text) else written[0].text
                bodies = list(self._sequences(written[1:], _Use(use.rule, owner, None)))
                yield from (
                    (head, *body) for head in self._terminals(written[0], use, name) for body in bodies
                )

    def _terminals(self, symbol: Symbol, use: _Use, name: str) -> list[Symbol]:
        revise = self.changes.get(name_of(use.owner, name))
        if revise is None:
            return [symbol]
        choice = grammar.read_range(symbol.text) or typed(symbol.text)
        return [symbol if new is choice else Symbol(_spelled(new)) for new in revise(choice)]

    def _required(self, owner: str | None) -> list[str]:
        """The optional children that may no longer be left out."""
        revisers = {
            child: self.changes.get(name_of(owner, child)) for child in self.names.optional.get(owner, ())
        }
        return [child for child, revise in revisers.items() if revise and not revise(None)]

    def _sequences(self, symbols: Alternative, use: _Use) -> Iterator[_Written]:
        own = [grammar.child_name(s.text) if s.is_rule else "" for s in symbols]
        names = own if use.name is None else [use.name] * len(symbols)
        found: list[_Written] = [()]
        for symbol, name in zip(symbols, names, strict=True):
            parts: list[Any] = [_Use(symbol.text, use.owner, name, empty=use.empty)]
            if not symbol.is_rule:
                parts = [] if use.empty else self._terminals(symbol, use, name)
            found = [(*before, part) for before in found for part in parts]
        for required in self._required(use.owner) if use.name is None else ([use.name] if use.filled else []):
            places = [index for index, name in enumerate(names) if name == required]
            found = [filled for written in found for filled in self._filled(written, places)]
        return iter(found)

    def _filled(self, written: _Written, places: list[int]) -> Iterator[_Written]:
        """The ways in which some symbol at these places derives a node, by which is the first to do so."""
        uses = {
            i: part for i in places if isinstance(part := written[i], _Use) and part.rule in self.nullable
        }
        if len(uses) < len(places):
            yield written
            return
        parts = list(written)
        for index, use in uses.items():
            yield *parts[:index], use._replace(filled=True), *parts[index + 1 :]
            parts[index] = use._replace(empty=True)


def _spelled(choice: Any) -> str:
    if not isinstance(choice, Range):
        return str(choice)
    kind = ("LOG" if choice.log else "RAND") + ("INT" if choice.integer else "FLOAT")
    return f"{kind}({choice.text(choice.low)}, {choice.text(choice.high)})"


def _labels(copies: Mapping[_Use, list[_Written]], rules: Rules) -> dict[_Use, str]:
    """One rule name for the copies that derive the same. The fullest copy of a rule keeps its name."""
    groups = _grouped(copies, lambda use: use.rule)
    while True:

        def content(use: _Use, groups: Mapping[Any, int] = groups) -> Hashable:
            return groups[use], *(tuple(groups.get(part, part) for part in each) for each in copies[use])

        if (finer := _grouped(copies, content)) == groups:
            break
        groups = finer
    labels: dict[int, str] = {}
    taken: set[str] = set()
    for use in sorted(copies, key=lambda use: -len(copies[use])):
        if groups[use] not in labels:
            label, prefix = use.rule, re.sub(r"\W", "_", use.owner or "step")
            while label in taken or (label != use.rule and label in rules):
                label = f"{prefix}.{label}"
            labels[groups[use]] = label
            taken.add(label)
    return {use: labels[group] for use, group in groups.items()}


def _grouped(copies: Mapping[_Use, Any], key: Callable[[_Use], Hashable]) -> dict[_Use, int]:
    numbers: dict[Hashable, int] = {}
    return {use: numbers.setdefault(key(use), len(numbers)) for use in copies}
