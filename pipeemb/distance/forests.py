"""The subproblems of Zhang and Shasha's algorithm, listed for the kernel that compares mixed shapes."""

from typing import NamedTuple

import numpy as np

from pipeemb.distance.packed import PackedTrees


class Forests(NamedTuple):
    """For each top of a leftmost path, the first one, two, three... nodes of its subtree in post-order.

    Tree `t` has those from `starts[t]` up to `starts[t + 1]`, and numbers them from 1, with 0 for no forest.
    """

    starts: np.ndarray
    sizes: np.ndarray
    rests: np.ndarray  # the number of the forest that is left without its last tree
    subtrees: np.ndarray  # the number of that last tree
    nodes: np.ndarray  # its root, as an index into the packed nodes

    @classmethod
    def of(cls, packed: PackedTrees, trees: np.ndarray) -> "Forests":
        counts = packed.sizes[trees]
        places = _counting(counts)
        nodes = np.repeat(packed.starts[trees], counts) + places
        own, lengths = np.arange(len(nodes)), places - packed.left[nodes] + 1
        tops = np.flatnonzero(packed.tops[nodes])
        sizes = _counting(lengths[tops]) + 1
        lasts = np.repeat(tops - lengths[tops], lengths[tops]) + sizes
        owned = np.bincount(np.repeat(np.arange(len(trees)), counts)[lasts], minlength=len(trees))
        numbers, is_tree = _counting(owned) + 1, lengths[lasts] == sizes
        own[lasts[is_tree]] = numbers[is_tree]
        rests = np.where(is_tree, 0, numbers - lengths[lasts])
        return cls(np.append(0, np.cumsum(owned)), sizes, rests, own[lasts], nodes[lasts])


class Blocks(NamedTuple):
    """Trees side by side, a lane each. Block `b` has the columns from `bounds[b]` up to `bounds[b + 1]`."""

    bounds: np.ndarray
    targets: np.ndarray  # each tree's place in the result
    ends: np.ndarray  # the number of the forest that is the whole of it
    sizes: np.ndarray  # this and the next two by column and lane
    rest_sizes: np.ndarray
    labels: np.ndarray
    flags: np.ndarray  # for each column, a mask of the lanes that hold a leaf, and one of those with a tree
    reads: np.ndarray  # for each column, where its reads of rests begin, and where those of subtrees do
    sources: np.ndarray  # for each read, the number of a forest
    masks: np.ndarray  # and the lanes that want it

    @classmethod
    def of(
        cls, packed: PackedTrees, trees: np.ndarray, targets: np.ndarray, lanes: int, dtype: np.dtype
    ) -> tuple["Blocks", np.ndarray]:
        """Also returns the packed node of each column and lane."""
        forests = Forests.of(packed, trees)
        ends, members = np.diff(forests.starts), np.arange(len(trees))
        bounds = np.append(0, np.cumsum(np.maximum.reduceat(ends, members[::lanes])))
        column = np.repeat(bounds[members // lanes], ends) + _counting(ends)
        lane, split = np.repeat(members % lanes, ends), forests.rests > 0

        def spread(values: np.ndarray, padding: int) -> np.ndarray:
            table = np.full((bounds[-1], lanes), padding)
            table[column, lane] = values
            return table

        rest_sizes = forests.sizes[np.repeat(forests.starts[:-1], ends) + forests.rests - 1] * split
        sizes, rest_sizes, nodes = spread(forests.sizes, 1), spread(rest_sizes, 0), spread(forests.nodes, 0)
        wide = ends.max() + 1
        keys = [2 * column * wide + forests.rests, (2 * column + 1) * wide + forests.subtrees]
        wanted, read = np.unique(np.concatenate([each[split] for each in keys]), return_inverse=True)
        masks = np.zeros((len(wanted), lanes), np.int8)
        masks[read, np.tile(lane[split], 2)] = -1
        flags = -np.hstack([sizes == 1, rest_sizes == 0]).astype(np.int8)
        reads = np.searchsorted(wanted // wide, np.arange(2 * bounds[-1] + 1))
        by_lane = sizes.astype(dtype).ravel(), rest_sizes.astype(dtype).ravel(), packed.labels[nodes].ravel()
        blocks = cls(bounds, targets, ends, *by_lane, flags.ravel(), reads, wanted % wide, masks.ravel())
        return blocks, nodes.ravel()


def _counting(counts: np.ndarray) -> np.ndarray:
    """0, 1, 2... up to each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
