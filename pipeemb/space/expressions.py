"""A space as a graph of choices and sequences with shared parts, each of which knows its count.

A derivation is the list of decisions met in depth-first order: an option's index at each Choice,
and a number at each range.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, TypeAlias

from pipeemb.pipeline import Node
from pipeemb.space.domains import Options, Range
from pipeemb.space.grammar import Alternative

MAX_NODES = 10_000
_MOST_REMEMBERED = 10_000
_SMALL = 12  # nodes; such a step recurs in many pipelines

Decide: TypeAlias = Callable[[Any], Any]  # from a domain to a value in it
Matches: TypeAlias = dict[int, tuple[Any, ...]]  # a derivation for each index at which a match can end
Memo: TypeAlias = dict[tuple["Expression", int], Matches]


class TooLargeError(Exception):
    pass


class Expression(ABC):
    """A set of node sequences."""

    count: int  # a continuous range counts once
    most_nodes: int
    nested: bool  # some node has children
    parts: tuple["Expression", ...]

    @abstractmethod
    def build(self, decide: Decide, out: list[Node]) -> None: ...

    @abstractmethod
    def unrank(self, index: int, out: list[Node]) -> None: ...

    @abstractmethod
    def match(self, nodes: Sequence[Node], start: int, memo: Memo) -> Matches: ...


class Chain(Expression):
    def __init__(self, parts: Sequence[Expression]) -> None:
        self.parts = tuple(parts)
        self.most_nodes = sum(part.most_nodes for part in parts)
        if self.most_nodes > MAX_NODES:
            raise TooLargeError
        self.count = math.prod(part.count for part in parts)
        self.nested = any(part.nested for part in parts)

    def build(self, decide: Decide, out: list[Node]) -> None:
        for part in self.parts:
            part.build(decide, out)

    def unrank(self, index: int, out: list[Node]) -> None:
        for part in self.parts:
            index, own = divmod(index, part.count)
            part.unrank(own, out)

    def match(self, nodes: Sequence[Node], start: int, memo: Memo) -> Matches:
        reached: Matches = {start: ()}
        for part in self.parts:
            further: Matches = {}
            for middle, before in reached.items():
                for end, after in part.match(nodes, middle, memo).items():
                    further.setdefault(end, before + after)
            reached = further
        return reached


NOTHING = Chain(())


class Make(Expression):
    """One node, with a fixed value or one out of a range, whose children come from `body`."""

    def __init__(
        self,
        name: str,
        value: str | Range,
        body: Expression = NOTHING,
        written: Alternative = (),
        position: float | None = None,
    ) -> None:
        self.name, self.body, self.written = name, body, written
        self.range = value if isinstance(value, Range) else None
        self.node = (
            self._number(value, value.default)
            if isinstance(value, Range)
            else Node(name, value, (), position)
        )
        self.count = body.count * (int(self.range.count) if self.range and self.range.integer else 1)
        self.most_nodes = 1 + body.most_nodes
        self.nested = body is not NOTHING
        self.parts = ()
        self._unranked: dict[int, Node] = {}
        self._matched: dict[tuple[Node, ...], tuple[Any, ...] | None] = {}

    def _number(self, scale: Range, number: float) -> Node:
        return Node(self.name, scale.text(number), (), scale.position(number), ranged=True)

    def build(self, decide: Decide, out: list[Node]) -> None:
        node = self._number(self.range, decide(self.range)) if self.range else self.node
        if self.nested:
            children: list[Node] = []
            self.body.build(decide, children)
            node = Node(node.name, node.value, tuple(children), node.position, node.ranged)
        out.append(node)

    def unrank(self, index: int, out: list[Node]) -> None:
        node = self._unranked.get(index) or self._node_at(index)
        if self.count <= _MOST_REMEMBERED:
            self._unranked[index] = node
        out.append(node)

    def _node_at(self, index: int) -> Node:
        node = self.node
        if self.range:
            offset, index = divmod(index, self.body.count)
            node = self._number(self.range, self.range.low + offset)
        if self.nested:
            children: list[Node] = []
            self.body.unrank(index, children)
            node = Node(node.name, node.value, tuple(children), node.position, node.ranged)
        return node

    def match(self, nodes: Sequence[Node], start: int, memo: Memo) -> Matches:
        # A node without a name matches any, so that people can leave out a step's role.
        if start == len(nodes) or (node := nodes[start]).name not in (self.name, ""):
            return {}
        own: tuple[Any, ...] = ()
        if self.range:
            own = (self.range.read(node.value),)
            if own[0] is None:
                return {}
        elif node.value != self.node.value:
            return {}
        if not self.nested:
            return {} if node.children else {start + 1: own}
        try:
            below = self._matched[node.children]
        except KeyError:
            below = self.body.match(node.children, 0, {}).get(len(node.children))
            if self.most_nodes <= _SMALL and len(self._matched) < _MOST_REMEMBERED:
                self._matched[node.children] = below
        return {} if below is None else {start + 1: own + below}


class Choice(Expression):
    def __init__(self, options: Sequence[Expression]) -> None:
        self.parts = tuple(options)
        self.domain = Options(len(options))
        self._starts = [0, *accumulate(option.count for option in options)]
        self.count = self._starts[-1]
        self.most_nodes = max(option.most_nodes for option in options)
        self.nested = any(option.nested for option in options)
        self._by_value: dict[str, list[int]] = {}
        self._others: list[int] = []
        for index, option in enumerate(options):
            if isinstance(option, Make) and not option.range:
                self._by_value.setdefault(option.node.value, []).append(index)
            else:
                self._others.append(index)

    def build(self, decide: Decide, out: list[Node]) -> None:
        self.parts[decide(self.domain)].build(decide, out)

    def unrank(self, index: int, out: list[Node]) -> None:
        option = bisect_right(self._starts, index) - 1
        self.parts[option].unrank(index - self._starts[option], out)

    def match(self, nodes: Sequence[Node], start: int, memo: Memo) -> Matches:
        if self._others and (self, start) in memo:
            return memo[self, start]
        named = self._by_value.get(nodes[start].value, ()) if start < len(nodes) else ()
        found: Matches = {}
        for index in (*named, *self._others):
            for end, decisions in self.parts[index].match(nodes, start, memo).items():
                found.setdefault(end, (index, *decisions))
        if self._others:
            memo[self, start] = found
        return found


def outermost(expression: Expression) -> list[Make]:
    """What can make a node of the expression's own sequence, leaving those nodes' children aside."""
    seen: dict[Expression, None] = {}

    def visit(part: Expression) -> None:
        if part not in seen:
            seen[part] = None
            for inner in part.parts:
                visit(inner)

    visit(expression)
    return [part for part in seen if isinstance(part, Make)]


def all_makers(expression: Expression) -> list[tuple[str, Make]]:
    """What can make a node at any depth, with the value of its parent."""
    found = [("", maker) for maker in outermost(expression)]
    opened = set()
    for _, maker in found:
        if maker.nested and maker not in opened:
            opened.add(maker)
            found += [(maker.node.value, child) for child in outermost(maker.body)]
    return found
