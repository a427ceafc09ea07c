"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) for regression, in numpy.

scikit-learn's take longer to import than these take to grow, and walk through the zeros that make up most of
a conditional space's inputs. Here many trees grow together, a level at a time, on the other entries alone.
"""

from typing import NamedTuple

import numpy as np

_ENTRIES_AT_ONCE = 300_000  # more are no quicker, and take memory
_LEVELS_AT_ONCE = 4
_TIED = 1e-9  # gains that differ by less than this share are ordered at random
_LEFT, _RIGHT, _DROPPED = np.arange(3, dtype=np.int8)


class Grove(NamedTuple):
    """The nodes of some trees, roots first. A leaf has an infinite cut and is its own left child."""

    trees: int
    feature: np.ndarray
    cut: np.ndarray  # inputs above it go right
    left: np.ndarray  # the right child follows it
    mean: np.ndarray

    def votes(self, inputs: np.ndarray) -> np.ndarray:
        node, flat = np.repeat(np.arange(self.trees), len(inputs)), inputs.ravel()
        going, starts = np.arange(len(node)), np.tile(np.arange(len(inputs)) * inputs.shape[1], self.trees)
        at = node.copy()
        while len(going):
            for _ in range(_LEVELS_AT_ONCE):
                at = self.left[at] + (flat[starts + self.feature[at]] > self.cut[at])
            node[going] = at
            on = np.flatnonzero(self.left[at] != at)
            going, at, starts = going[on], at[on], starts[on]
        return self.mean[node].reshape(self.trees, len(inputs))


class ExtraTrees:
    """Each node tries one random cut of every input, and takes that which leaves the least squared error."""

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, count: int, leaf: int, seed: int) -> None:
        self._least, rng = inputs.min(axis=0), np.random.default_rng(seed)
        raised = inputs - self._least
        step = max(1, _ENTRIES_AT_ONCE // max(int(np.count_nonzero(raised)), 1))
        self._groves = [
            _grow(raised, targets, min(step, count - at), leaf, rng) for at in range(0, count, step)
        ]

    def votes(self, inputs: np.ndarray) -> np.ndarray:
        """A row for each tree."""
        raised = inputs - self._least
        return np.concatenate([grove.votes(raised) for grove in self._groves])


def _grow(inputs: np.ndarray, targets: np.ndarray, trees: int, leaf: int, rng: np.random.Generator) -> Grove:
    """No input is negative. A sample is a row in one tree, and an entry is one of its inputs above 0.

    The entries of one node and feature lie together, in a stretch whose length is in `sizes`.
    """
    length, (columns, rows) = len(inputs), np.nonzero(inputs.T)
    features, sizes = (np.tile(each, trees) for each in np.unique(columns, return_counts=True))
    values = np.tile(inputs[rows, columns], trees)
    samples = (np.arange(trees)[:, None] * length + rows).ravel()
    targets, node_of = np.tile(targets, trees), np.repeat(np.arange(trees), length)
    count, total = np.full(trees, length), np.full(trees, targets[:length].sum())  # by node of this level
    alive, first, levels = np.arange(trees * length), 0, []
    while nodes := len(count):
        starts = sizes.cumsum() - sizes
        node = node_of[samples[starts]]
        whole, high = count[node], np.maximum.reduceat(values, starts)
        low = np.minimum.reduceat(values, starts) * (sizes == whole)
        cuts = low + (high - low) * rng.random(len(starts), np.float32)
        above = values > np.repeat(cuts, sizes)
        right = np.add.reduceat(above, starts, dtype=np.int32)
        sums = np.add.reduceat(targets[samples] * above, starts)
        pairs = right * (whole - right)
        gains = (sums - right * (total / count)[node]) ** 2 / np.maximum(pairs, 1)
        gains *= 1 + _TIED * rng.random(len(starts))
        gains[pairs < leaf * (whole - leaf)] = -1  # a side would be too small

        most, chosen = np.zeros(nodes), np.full(nodes, -1)
        np.maximum.at(most, node, gains)
        best = np.flatnonzero(gains == most[node])
        chosen[node[best]] = best
        splits = (chosen >= 0) & (count >= 2 * leaf)
        picked, child = chosen[splits], 2 * splits.cumsum() - 2
        feature, cut = np.zeros(nodes, int), np.full(nodes, np.inf, np.float32)
        feature[splits], cut[splits] = features[picked], cuts[picked]
        left = first + np.where(splits, nodes + child, np.arange(nodes))
        levels.append((feature, cut, left, total / count))
        first += nodes
        count, total = (
            np.column_stack([both[splits] - own[picked], own[picked]]).ravel()
            for both, own in ((count, right), (total, sums))
        )

        alive = alive[splits[node_of[alive]]]
        parent = node_of[alive]
        side = np.full(len(targets), _DROPPED)
        side[alive] = inputs[alive % length, feature[parent]] > cut[parent]
        node_of[alive] = child[parent] + side[alive]
        side[alive[count[node_of[alive]] < 2 * leaf]] = _DROPPED
        goes = side[samples] | np.repeat(_DROPPED * (low == high), sizes)  # a constant is of no more use
        lefts, rights = goes == _LEFT, goes == _RIGHT
        kept = np.concatenate([np.flatnonzero(lefts), np.flatnonzero(rights)])
        samples, values = samples[kept], values[kept]
        sizes = np.concatenate([np.add.reduceat(each, starts, dtype=np.int32) for each in (lefts, rights)])
        used = np.flatnonzero(sizes)
        features, sizes = np.tile(features, 2)[used], sizes[used]
    return Grove(trees, *map(np.concatenate, zip(*levels, strict=True)))
