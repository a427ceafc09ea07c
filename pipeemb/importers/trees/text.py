"""A tree from the text that a tool wrote for it. The text is parsed, and never evaluated."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from pipeemb.errors import PipeembError
from pipeemb.pipeline import MAX_DEPTH, Node, Pipeline
from pipeemb.space.trees.anatomy import SEQUENCE

MAX_NODES = 5_000

_WORD = r"""(?:[^\s()\[\]{}<,='"-]|-(?!>))+"""
_TOKEN = re.compile(
    rf"{_WORD}(?:(?: (?=\w){_WORD})+(?: \(\w+\))?)?"  # a feature may be called `petal width (cm)`
    r"""|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|->"""
    r"|<\w(?:[^<>]|<[^<>]*>)*>|\{(?:[^{}]|\{[^{}]*\})*\}|<|\S"
)
_CLOSING = {"(": ")", "[": "]"}
_NO_WORD = frozenset(("", ")", "]", "{", "}", ",", "=", "->", "'", '"'))
_NUMPY = re.compile(r"(np|numpy)\.\w+|array")
_OBJECT = re.compile(r"<(?:function|class|ufunc) '?(?:[\w.<>]+\.)?([\w<>]+)'?(?: at 0x\w+)?>|(<.*) at 0x\w+>")
_WORDS = {"np.True_": "True", "np.False_": "False"}
_NO_CHOICE = frozenset(("random_state", "n_jobs", "verbose", "verbosity", "memory"))
_LISTS_OF_MEMBERS = ("steps", "transformer_list", "transformers", "estimators", SEQUENCE, "FeatureUnion")
_CLASSES = {"make_pipeline": SEQUENCE, "make_union": "FeatureUnion"}
_CELL = re.compile(r"\|(?:[^|~+]+~\d+\|)+(?:\+\|(?:[^|~+]+~\d+\|)+)*")


class _Group(NamedTuple):
    """What stands in one pair of brackets that is no call."""

    opening: str
    items: list["Node | _Group"]


def read_tree(text: str) -> Pipeline:
    """Nested calls, scikit-learn's repr, steps joined by `->`, or a cell of NAS-Bench-201."""
    steps = (_cell(text),) if is_cell(text) else tuple(_flattened(_Reader(text).steps()))
    return Pipeline(steps, steps[-1].value)


def is_cell(text: str) -> bool:
    return bool(_CELL.fullmatch(text))


def _cell(text: str) -> Node:
    """Each edge is a setting, so that two cells are as many edits apart as they have different edges."""
    edges = (
        Node(f"edge{source}-{target}", operation)
        for target, incoming in enumerate(text.split("+"), 1)
        for operation, _, source in (edge.partition("~") for edge in incoming.strip("|").split("|"))
    )
    return Node("", "cell", tuple(sorted(edges)))


def _flattened(steps: list[Node]) -> list[Node]:
    """A pipeline that is a step of the whole one adds nothing but its own steps."""
    found = []
    for step in steps:
        inner = [child for child in step.children if not child.name] if step.value == SEQUENCE else []
        found += _flattened(inner) or [step]
    return found


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(text))]
        self._nodes = 0

    def steps(self) -> list[Node]:
        steps: list[Node] = []
        while not steps or self._take("->"):
            name, item = self._argument(1, 1)
            if not isinstance(item, Node):
                raise PipeembError("it is a list, and no call")
            steps.append(item._replace(name=name))
        if self._tokens[-1]:
            raise self._error("the end")
        return steps

    def _argument(self, depth: int, brackets: int) -> tuple[str, Node | _Group]:
        name = ""
        if len(self._tokens) > 2 and self._tokens[-2] == "=":
            name = _word(self._tokens.pop())
            self._tokens.pop()
        return name, self._item(depth, brackets)

    def _item(self, depth: int, brackets: int) -> Node | _Group:
        self._nodes += 1
        if depth > MAX_DEPTH or brackets > 2 * MAX_DEPTH:
            raise PipeembError(f"it is nested more than {MAX_DEPTH} deep, which is the limit")
        if self._nodes > MAX_NODES:
            raise PipeembError(f"it has more than {MAX_NODES:,} parts, which is the limit")
        if self._tokens[-1] in _NO_WORD:
            raise self._error("a name or a value")
        token = self._tokens.pop()
        if token in _CLOSING:
            return _Group(token, [item for _, item in self._arguments(_CLOSING[token], depth, brackets)])
        if not self._take("("):
            return Node("", _word(token))
        arguments = self._arguments(")", depth + 1, brackets)
        if arguments and _NUMPY.fullmatch(token) and not _holds_call(first := arguments[0][1]):
            return first
        return _call(_CLASSES.get(token) or _word(token), arguments)

    def _arguments(self, closing: str, depth: int, brackets: int) -> list[tuple[str, Node | _Group]]:
        found = []
        while not self._take(closing):
            found.append(self._argument(depth, brackets + 1))
            if not self._take(",") and self._tokens[-1] != closing:
                raise self._error(f"',' or '{closing}'")
        return found

    def _take(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _error(self, expected: str) -> PipeembError:
        found = repr(self._tokens[-1][:40]) if self._tokens[-1] else "the end"
        return PipeembError(f"expected {expected}, found {found}")


def _word(token: str) -> str:
    if token[0] == '"':
        with suppress(ValueError):
            return str(json.loads(token))
    if token[0] in "'\"":
        return token[1:-1]
    if token[0] == "<" and (found := _OBJECT.fullmatch(token)):
        return found[1] or f"{found[2]}>"
    return " ".join(token.split()) if token[0] == "{" else _WORDS.get(token, token)


def _call(component: str, arguments: list[tuple[str, Node | _Group]]) -> Node:
    children: list[Node] = []
    for written, item in arguments:
        name = written.removeprefix(f"{component}__")  # as TPOT writes it
        if name in _NO_CHOICE:
            continue
        if isinstance(item, Node):
            is_splitter = name == "cv" or name.endswith("_cv")
            children.append(Node(name, item.value, () if is_splitter else item.children))
        else:
            children += _members(name or component, item) or [Node(name, _written(item))]
    return Node("", component, tuple(sorted(children, key=lambda child: child.name)))


def _members(name: str, group: _Group) -> list[Node]:
    """The components in a list such as a union's, where each may be `(its name, itself, its columns)`."""
    if not (_holds_call(group) or name in _LISTS_OF_MEMBERS):
        return []
    found = []
    for item in group.items:
        if isinstance(item, Node):
            found.append(item)
        elif len(item.items) in (2, 3) and isinstance(member := item.items[1], Node):
            columns = [Node("columns", _written(each)) for each in item.items[2:]]
            children = sorted([*member.children, *columns], key=lambda child: child.name)
            found.append(member._replace(children=tuple(children)))
        else:
            return []
    return found


def _holds_call(item: Node | _Group) -> bool:
    return bool(item.children) if isinstance(item, Node) else any(map(_holds_call, item.items))


def _written(item: Node | _Group) -> str:
    if isinstance(item, Node):
        return Pipeline((item,), None).text if item.children else item.value
    comma = "," if item.opening == "(" and len(item.items) == 1 else ""
    return f"{item.opening}{', '.join(map(_written, item.items))}{comma}{_CLOSING[item.opening]}"
