"""A pipeline: a frozen tree of components and values, with its text, id, tree forms and tokens."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from pipeemb.errors import PipeembError, require

Tree: TypeAlias = tuple[str, tuple["Tree", ...]]

ROOT = "pipeline"
MAX_DEPTH = 100


class Node(NamedTuple):
    """A component or a value. The last four fields come from the space and are no part of the id."""

    name: str  # the step's role or the parameter's name; empty for a terminal written in place
    value: str
    children: tuple["Node", ...] = ()
    position: float | None = None  # where a number lies on its parameter's own scale, from 0 to 1
    ranged: bool = False  # drawn from a range, so no vocabulary lists the value
    qualified: bool = False  # labelled `name=value`, as in a ConfigSpace
    keyed: bool = False  # labelled so too, as in a run's own trees, where a component's settings vary

    @property
    def label(self) -> str:
        return f"{self.name}={self.value}" if self.qualified or self.keyed else self.value

    @property
    def shown(self) -> str:
        """The value as people write it: a ConfigSpace's tuple is a JSON list in the canonical text."""
        if self.qualified and self.value.startswith("["):
            with suppress(ValueError, RecursionError):
                return repr(_as_tuple(json.loads(self.value)))
        return self.value

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    """Steps in the order in which they run. Pipelines are equal when their canonical text is."""

    steps: tuple[Node, ...]
    predictor: str | None
    checked_by: str | None = field(default=None, init=False)  # a space's key; spares checking it again

    @classmethod
    def parse(cls, text: str) -> "Pipeline":
        """Read `PCA(whiten=True) -> KNN`, outside any space. `Space.parse` also checks membership."""
        require(text, str, "A pipeline's text")
        steps = _read_steps(text)
        return cls(steps, steps[-1].value)

    @cached_property
    def text(self) -> str:
        """The canonical form, which `Space.parse` reads back."""
        return " -> ".join(map(_write, self.steps))

    @cached_property
    def id(self) -> str:
        return hashlib.blake2b(self.text.encode(errors="surrogatepass"), digest_size=8).hexdigest()

    @property
    def structure(self) -> tuple[str, ...]:
        """The steps' components, without their values."""
        return tuple(step.label for step in self.steps if step.position is None)

    def walk(self) -> Iterator[Node]:
        """Every node, depth first."""
        for step in self.steps:
            yield from step.walk()

    def settings(self) -> dict[str, str]:
        """Every choice by name: `classifier` for a step's role, `KNN.weights` for a parameter."""
        found: dict[str, str] = {}

        def add(nodes: Iterable[Node], prefix: str) -> None:
            for node in nodes:
                key = node.name if node.qualified else prefix + node.name
                unique, repeat = key, 1
                while unique in found:
                    repeat += 1
                    unique = f"{key}#{repeat}"
                found[unique] = node.shown
                add(node.children, f"{node.value}.")

        add(self.steps, "")
        return found

    def tree(self, tags: bool = False) -> Tree:
        """Plain tuples `(label, children)`. With `tags`, each node hangs under a node with its name."""
        return ROOT, tuple([_tree(step, tags) for step in self.steps])

    def tokens(self, tags: bool = False) -> list[str]:
        """The labels of `tree(tags)` in depth-first order."""
        labels, pending = [], [self.tree(tags)]
        while pending:
            label, children = pending.pop()
            labels.append(label)
            pending.extend(reversed(children))
        return labels

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __str__(self) -> str:
        steps = (step if step.qualified or step.keyed else step._replace(name="") for step in self.steps)
        return " -> ".join(_write(step, shown=True) for step in steps)

    def __repr__(self) -> str:
        return f"<Pipeline {self}>"


def branches(children: tuple[Node, ...]) -> tuple[Node, ...]:
    """The children, where those that share a name hang under one node, as the steps of one branch do.

    Otherwise `Union(a=P, a=Q, b=R)` and `Union(a=P, b=Q, b=R)` would be the same tree.
    """
    if len(children) < 2 or len({child.name for child in children}) == len(children):
        return children
    found: list[Node] = []
    for name, group in groupby(children, attrgetter("name")):
        own = tuple(group)
        is_branch = name and len(own) > 1 and not (own[0].keyed or own[0].qualified)
        found += [Node("", f"<{name}>", tuple(step._replace(name="") for step in own))] if is_branch else own
    return tuple(found)


def _tree(node: Node, tags: bool) -> Tree:
    tree: Tree = node.label, ()
    if children := node.children:
        tree = tree[0], tuple([_tree(child, tags) for child in (children if tags else branches(children))])
    return (f"<{node.name}>", (tree,)) if tags and node.name else tree


_BARE_WORD = r"(?:[\w.:+*/]|-(?!>))+"
_BARE = re.compile(_BARE_WORD)
_TOKEN = re.compile(rf'{_BARE_WORD}|"(?:[^"\\]|\\.)*"|->|\S')


@lru_cache(maxsize=8192)
def _quote(word: str) -> str:
    return word if _BARE.fullmatch(word) else json.dumps(word, ensure_ascii=False)


def _write(node: Node, shown: bool = False) -> str:
    value = _quote(node.shown if shown else node.value)
    head = f"{_quote(node.name)}={value}" if node.name else value
    return (
        f"{head}({', '.join([_write(child, shown) for child in node.children])})" if node.children else head
    )


def _as_tuple(value: object) -> object:
    return tuple(map(_as_tuple, value)) if isinstance(value, list) else value


def _read_steps(text: str) -> tuple[Node, ...]:
    """One by one where that is safe, as the pipelines of a space share most of their steps."""
    if '"' not in text:
        with suppress(PipeembError):  # the message should quote the whole text
            return tuple(step for part in text.split(" -> ") for step in _read_part(part))
    return _TextReader(text).steps()


@lru_cache(maxsize=8192)
def _read_part(text: str) -> tuple[Node, ...]:
    return _TextReader(text).steps()


class _TextReader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = ["", *reversed(_TOKEN.findall(text))]

    def steps(self) -> tuple[Node, ...]:
        steps = [self.node(1)]
        while self.take("->"):
            steps.append(self.node(1))
        if self.tokens[-1]:
            raise self.error("'->'")
        return tuple(steps)

    def node(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise PipeembError(f"The pipeline is nested more than {MAX_DEPTH} deep, which is the limit.")
        name, value = "", self.word()
        if self.take("="):
            name, value = value, self.word()
        children: list[Node] = []
        if self.take("(") and not self.take(")"):
            children.append(self.node(depth + 1))
            while self.take(","):
                children.append(self.node(depth + 1))
            if not self.take(")"):
                raise self.error("',' or ')'")
        return Node(name, value, tuple(sorted(children, key=lambda child: child.name)))

    def word(self) -> str:
        token = self.tokens[-1]
        if token and _quote(token) == token:
            return self.tokens.pop()
        try:
            word: str = json.loads(token)
        except ValueError:
            raise self.error("a name or a value") from None
        self.tokens.pop()
        return word

    def take(self, token: str) -> bool:
        return self.tokens[-1] == token and bool(self.tokens.pop())

    def error(self, expected: str) -> PipeembError:
        found = repr(self.tokens[-1]) if self.tokens[-1] else "the end"
        return PipeembError(
            f"Cannot read the pipeline {self.text[:200]!r}: expected {expected}, found {found}. "
            "Write it as in 'PCA(whiten=True) -> KNN(n_neighbors=5)'."
        )
