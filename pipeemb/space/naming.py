"""A grammar's choices by name: `classifier` for a step's role, and `KNN.weights` for a parameter.

A name holds wherever its component stands. None stands for an optional step or child that is left out.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pipeemb.pipeline import Node
from pipeemb.space.choices import Domain, identical, typed
from pipeemb.space.domains import Range
from pipeemb.space.expressions import Chain, Expression, Make, outermost

_MOST_REMEMBERED = 20_000


def name_of(owner: str | None, child: str) -> str:
    """`owner` is None for a step."""
    return (child or "value") if owner is None else f"{owner}.{child or 'value'}"


def owner_of(node: Node) -> str:
    return node.name if node.ranged else node.value


class Names:
    def __init__(self, root: Expression) -> None:
        bodies: dict[str | None, dict[Expression, None]] = {None: {root: None}}
        choices: dict[str, dict[str, Any]] = {}
        self.children: dict[str | None, dict[str, None]] = {}
        pending: list[tuple[str | None, Expression]] = [(None, root)]
        for owner, body in pending:
            for maker in outermost(body):
                self.children.setdefault(owner, {})[maker.name] = None
                choice = maker.range or typed(maker.node.value)
                choices.setdefault(name_of(owner, maker.name), {})[repr(choice)] = choice
                if maker.body not in (known := bodies.setdefault(owner_of(maker.node), {})):
                    known[maker.body] = None
                    pending.append((owner_of(maker.node), maker.body))
        self._remembered = lru_cache(_MOST_REMEMBERED)(self._of_node)  # pipelines share most of their steps
        self.optional: dict[str | None, list[str]] = {}
        self.domains: dict[str, Domain] = {}
        certain: dict[Expression, frozenset[str]] = {}
        for owner, children in self.children.items():
            always = frozenset.intersection(*(_certain(body, certain) for body in bodies[owner]))
            self.optional[owner] = [child for child in children if child not in always]
            for child in children:
                values = list(choices[name_of(owner, child)].values())
                if child not in always and not any(identical(value, None) for value in values):
                    values.insert(0, None)
                is_range = len(values) == 1 and isinstance(values[0], Range)
                self.domains[name_of(owner, child)] = values[0] if is_range else values

    def params(self, steps: Sequence[Node]) -> dict[str, Any]:
        pairs = self._pairs(None, steps)
        if len(found := dict(pairs)) == len(pairs):
            return found
        found = {}
        for name, value in pairs:
            unique, repeat = name, 1
            while unique in found:
                repeat += 1
                unique = f"{name}#{repeat}"
            found[unique] = value
        return found

    def _pairs(self, owner: str | None, nodes: Sequence[Node]) -> list[tuple[str, Any]]:
        pairs: list[tuple[str, Any]] = []
        for child in self.children.get(owner, ()):
            before = len(pairs)
            for node in nodes:
                if node.name == child:
                    pairs += self._remembered(owner, node)
            if len(pairs) == before:
                pairs.append((name_of(owner, child), None))
        return pairs

    def _of_node(self, owner: str | None, node: Node) -> list[tuple[str, Any]]:
        return [(name_of(owner, node.name), typed(node.value)), *self._pairs(owner_of(node), node.children)]


def _certain(expression: Expression, known: dict[Expression, frozenset[str]]) -> frozenset[str]:
    """The names that every sequence of the expression has."""
    if expression not in known:
        parts = [_certain(part, known) for part in expression.parts]
        if isinstance(expression, Make):
            known[expression] = frozenset([expression.name])
        elif isinstance(expression, Chain):
            known[expression] = frozenset().union(*parts)
        else:
            known[expression] = frozenset.intersection(*parts)
    return known[expression]
