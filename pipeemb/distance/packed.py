"""Trees laid end to end in flat arrays, in post-order, ready to be compared many times."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from pipeemb.errors import PipeembError, unknown
from pipeemb.pipeline import ROOT, Node, Pipeline, Tree, branches

COSTS = ("unit", "graded")


class PackedTrees:
    """Tree `t` has the nodes from `starts[t]` up to `starts[t + 1]`."""

    def __init__(self, trees: Iterable[Pipeline | Tree], tags: bool = False, cost: str = "unit") -> None:
        if cost not in COSTS:
            raise unknown("cost", cost, COSTS)
        labels: list[Any] = []
        shapes: dict[tuple[int, ...], int] = {}
        shape_of = []
        for tree in trees:
            plain: Any = tree
            if isinstance(tree, Pipeline):
                plain = (ROOT, _graded(tree.steps, "", tags)) if cost == "graded" else tree.tree(tags)
            shape_of.append(shapes.setdefault(_flatten(plain, labels), len(shapes)))
        layouts = [_layout(shape) for shape in shapes]

        self.shapes = np.array(shape_of, np.intp)
        self.sizes = np.array([len(shape) for shape in shapes], np.intp)[self.shapes]
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        nodes = np.concatenate([np.empty((2, 0), np.intp), *(layouts[shape] for shape in shape_of)], axis=1)
        self.left, self.tops = nodes[0], nodes[1].astype(bool)

        # A label that is no number is a parameter of its own, so that one formula gives every cost.
        self.numbers: tuple[np.ndarray, np.ndarray] | None = None
        if cost == "graded" and any(isinstance(label, _Number) for label in labels):
            rows = [label if isinstance(label, _Number) else (label, label, 0.0) for label in labels]
            labels = [row[0] for row in rows]
            self.numbers = _codes([row[1] for row in rows]), np.array([row[2] for row in rows], float)
        self.labels = _codes(labels)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def subtree_sizes(self) -> np.ndarray:
        return np.arange(len(self.left)) - np.repeat(self.starts[:-1], self.sizes) - self.left + 1

    @cached_property
    def is_keyroot(self) -> np.ndarray:
        """Whether a node tops a leftmost path, and is no leaf."""
        return self.tops & (self.subtree_sizes > 1)

    @cached_property
    def forest_counts(self) -> np.ndarray:
        """For each tree, how many forests the algorithm compares."""
        return np.add.reduceat(self.subtree_sizes * self.tops, self.starts[:-1])

    @cached_property
    def is_aligned(self) -> bool:
        """Whether all trees have one shape, in which each label and parameter keeps to one place.

        Any node that is not matched to its own place then costs 1, so matching in place is optimal.
        """
        if not len(self) or self.shapes.any():
            return False
        places = np.tile(np.arange(self.sizes[0]), len(self))
        for codes in [self.labels] if self.numbers is None else [self.labels, self.numbers[0]]:
            place_of = np.zeros(codes.max() + 1, np.intp)
            place_of[codes] = places
            if (place_of[codes] != places).any():
                return False
        return True


class _Number(tuple[str, Hashable, float]):
    """A label, its parameter, and its position on that parameter's scale."""

    __slots__ = ()


def _graded(nodes: tuple[Node, ...], parent: str, tags: bool) -> list[Any]:
    trees = []
    for place, node in enumerate(nodes):
        label: Any = node.label
        if node.position is not None:
            parameter = ("" if node.qualified else parent, node.name or place)
            label = _Number((label, parameter, node.position))
        children = node.children if tags else branches(node.children)
        tree = label, _graded(children, node.value, tags) if children else ()
        trees.append((f"<{node.name}>", (tree,)) if tags and node.name else tree)
    return trees


def _flatten(tree: Tree, labels: list[Any]) -> tuple[int, ...]:
    """Append the labels in post-order, and return each node's number of children."""
    found, arities, pending = [], [], [tree]
    try:
        while pending:
            label, children = pending.pop()
            found.append(label)
            arities.append(len(children))
            pending.extend(children)
    except (TypeError, ValueError):
        raise PipeembError(
            "Tree distances need lists of pipelines, or of trees written as (label, (child, ...))."
        ) from None
    labels.extend(reversed(found))
    return tuple(reversed(arities))


def _layout(arities: tuple[int, ...]) -> np.ndarray:
    """Each node's leftmost leaf, and whether it tops a leftmost path."""
    left, tops = list(range(len(arities))), [True] * len(arities)
    finished: list[int] = []
    for node, arity in enumerate(arities):
        if arity:
            first_child = finished[-arity]
            left[node], tops[first_child] = left[first_child], False
            del finished[-arity:]
        finished.append(node)
    return np.array([left, tops], np.intp)


def _codes(values: list[Any]) -> np.ndarray:
    try:
        code = {value: index for index, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        raise PipeembError("A tree's labels must be text or other hashable values.") from None
    return np.fromiter(map(code.__getitem__, values), np.int32, len(values))
