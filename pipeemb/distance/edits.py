"""Which edits turn one pipeline into another: a cheapest set, where the kernels only count them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from pipeemb.errors import PipeembError
from pipeemb.pipeline import ROOT, Node, Pipeline, branches

MAX_CELLS = 4_000_000
_UNRELATED = 1e-4  # among equally cheap sets of edits, prefer those that change a setting to its like


@dataclass(eq=False)
class Marked:
    """A node of `Pipeline.tree()`, with what became of it."""

    node: Node
    children: list["Marked"]
    mark: Literal["kept", "changed", "added", "removed"] = "kept"
    partner: "Marked | None" = field(default=None, repr=False)

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Marked":
        def below(node: Node) -> Marked:
            return cls(node, list(map(below, branches(node.children))))

        return cls(Node("", ROOT), list(map(below, pipeline.steps)))

    def walk(self) -> Iterator["Marked"]:
        """In post-order."""
        for child in self.children:
            yield from child.walk()
        yield self


def mark_edits(before: Pipeline, after: Pipeline) -> tuple[Marked, Marked]:
    """Both trees, marked with as many edits as `tree_distances` counts between them."""
    first, second = Marked.of(before), Marked.of(after)
    old, new = list(first.walk()), list(second.walk())
    for each in old:
        each.mark = "removed"
    for each in new:
        each.mark = "added"
    for i, j in _Matcher(old, new).pairs():
        old[i].partner, new[j].partner = new[j], old[i]
        old[i].mark = new[j].mark = "kept" if old[i].node.label == new[j].node.label else "changed"
    return first, second


class _Matcher:
    """Zhang and Shasha's algorithm, with the way back through its tables."""

    def __init__(self, old: list[Marked], new: list[Marked]) -> None:
        self._old, self._new = [each.node for each in old], [each.node for each in new]
        self._left, self._other_left = _leftmost(old), _leftmost(new)
        tops = [
            sorted({first: at for at, first in enumerate(left)}.values())
            for left in (self._left, self._other_left)
        ]
        rows, columns = (
            sum(at - left[at] + 1 for at in own)
            for own, left in zip(tops, (self._left, self._other_left), strict=True)
        )
        if rows * columns > MAX_CELLS:
            raise PipeembError(
                f"Trees of {len(old):,} and {len(new):,} nodes are too large to mark their edits."
            )
        self._trees = [[0.0] * len(new) for _ in old]
        for a in tops[0]:
            for b in tops[1]:
                self._forests(a, b)

    def _rename(self, i: int, j: int) -> float:
        old, new = self._old[i], self._new[j]
        return 0 if old.label == new.label else 1 if old.name == new.name else 1 + _UNRELATED

    def _forests(self, a: int, b: int) -> list[list[float]]:
        first, other_first = self._left[a], self._other_left[b]
        table = [[float(x + y) for y in range(b - other_first + 2)] for x in range(a - first + 2)]
        for x, i in enumerate(range(first, a + 1), 1):
            for y, j in enumerate(range(other_first, b + 1), 1):
                rest, other_rest = self._left[i] - first, self._other_left[j] - other_first
                apart = min(table[x - 1][y], table[x][y - 1]) + 1
                if rest or other_rest:
                    table[x][y] = min(apart, table[rest][other_rest] + self._trees[i][j])
                else:
                    table[x][y] = self._trees[i][j] = min(apart, table[x - 1][y - 1] + self._rename(i, j))
        return table

    def pairs(self) -> Iterator[tuple[int, int]]:
        pending = [(len(self._old) - 1, len(self._new) - 1)]
        for a, b in pending:
            table, first, other_first = self._forests(a, b), self._left[a], self._other_left[b]
            x, y = a - first + 1, b - other_first + 1
            while x and y:
                i, j = first + x - 1, other_first + y - 1
                rest, other_rest = self._left[i] - first, self._other_left[j] - other_first
                if (rest or other_rest) and table[x][y] == table[rest][other_rest] + self._trees[i][j]:
                    pending.append((i, j))
                    x, y = rest, other_rest
                elif not (rest or other_rest) and table[x][y] == table[x - 1][y - 1] + self._rename(i, j):
                    yield i, j
                    x, y = x - 1, y - 1
                elif table[x][y] == table[x - 1][y] + 1:
                    x -= 1
                else:
                    y -= 1


def _leftmost(nodes: list[Marked]) -> list[int]:
    left: dict[Marked, int] = {}
    for at, each in enumerate(nodes):
        left[each] = left[each.children[0]] if each.children else at
    return list(left.values())
