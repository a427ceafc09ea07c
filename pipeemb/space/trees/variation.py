"""Small random edits of a tree, made of parts that other trees showed."""

from collections.abc import Callable, Iterable, Iterator
from random import Random

from pipeemb.pipeline import Node, Pipeline
from pipeemb.space.trees.anatomy import SEQUENCE, is_free_setting, is_setting

Path = tuple[int, ...]
Vary = Callable[[str, Node, Random], Node]  # from a component and one of its settings to a nearby value

_LAST = "last"  # the place of a pipeline's last step, which only a root may take
_NEARBY = 0.5  # how often a setting moves a little, rather than taking another tree's value


class Parts:
    """The subtrees of some trees, by the kind of place in which each stood."""

    def __init__(self, trees: Iterable[Pipeline], vary: Vary) -> None:
        self._vary = vary
        self._at: dict[tuple[str, str], list[Node]] = {}
        self._wrappers: list[Node] = []
        for tree in trees:
            for path, parent, node in _places(whole(tree)):
                self._at.setdefault(_kind(path, parent, node), []).append(node)
                if len(path) > 1 and not node.name and _inputs(node):
                    self._wrappers.append(node)

    def edited(self, top: Node, rng: Random) -> Node:
        """`top` holds a pipeline's steps. The result may be the same, where the edit drawn does not apply."""
        path, parent, node = rng.choice(list(_places(top)))
        return _replaced(top, path, self._edit(path, parent, node, rng))

    def revalued(self, top: Node, rng: Random) -> Node:
        """The same components, with the values of other trees."""
        for path, parent, node in _places(top):
            if _is_value(path, parent, node) and _is_value(
                path, parent, other := self._other(path, parent, node, rng)
            ):
                top = _replaced(top, path, (other,))
        return top

    def _other(self, path: Path, parent: Node, node: Node, rng: Random) -> Node:
        return rng.choice(self._at.get(_kind(path, parent, node), [node]))

    def _edit(self, path: Path, parent: Node, node: Node, rng: Random) -> tuple[Node, ...]:
        """What takes the node's place."""
        other, inputs = self._other(path, parent, node, rng), _inputs(node)
        if node.keyed or _is_value(path, parent, node):
            is_nearby = node.ranged and rng.random() < _NEARBY
            return (self._vary(parent.value if len(path) > 1 else "", node, rng) if is_nearby else other,)
        is_last = _kind(path, parent, node)[1] == _LAST
        edit = rng.choice(("swap", "swap", "graft", "remove", "insert"))
        if edit == "swap":
            return (_with_inputs(other, [node.children[at] for at in inputs]),)
        if edit == "graft":
            return (other,)
        if parent.value == SEQUENCE and not is_last:
            return (node, other) if edit == "insert" else () if len(parent.children) > 1 else (node,)
        if is_last:
            earlier = self._at.get((SEQUENCE, ""))
            return (rng.choice(earlier), node) if edit == "insert" and earlier else (node,)
        if edit == "remove":
            return (node.children[rng.choice(inputs)] if inputs else node,)
        return (_with_inputs(rng.choice(self._wrappers), [node]) if self._wrappers else node,)


def whole(tree: Pipeline) -> Node:
    return Node("", SEQUENCE, tree.steps)


def _places(parent: Node, path: Path = ()) -> Iterator[tuple[Path, Node, Node]]:
    for at, node in enumerate(parent.children):
        yield (*path, at), parent, node
        if node.children:
            yield from _places(node, (*path, at))


def _is_value(path: Path, parent: Node, node: Node) -> bool:
    return is_setting(node) if len(path) > 1 else is_free_setting(node, parent.children)


def _kind(path: Path, parent: Node, node: Node) -> tuple[str, str]:
    if len(path) == 1 and path[0] == len(parent.children) - 1 and not node.keyed:
        return "", _LAST
    return parent.value, node.name if node.keyed else ""


def _inputs(node: Node) -> list[int]:
    return [at for at, child in enumerate(node.children) if not child.name]


def _with_inputs(node: Node, inputs: list[Node]) -> Node:
    """The component with these as its first inputs, as far as it takes so many."""
    taken = min(len(inputs), len(_inputs(node)))
    return node._replace(children=(*inputs[:taken], *node.children[taken:]))


def _replaced(parent: Node, path: Path, nodes: tuple[Node, ...]) -> Node:
    at, children = path[0], parent.children
    new = nodes if len(path) == 1 else (_replaced(children[at], path[1:], nodes),)
    return parent._replace(children=(*children[:at], *new, *children[at + 1 :]))
