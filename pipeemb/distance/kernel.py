"""Zhang and Shasha's algorithm, for one tree against several of one shape at once.

Trees of one shape share their control flow, so each table cell is a vector with a lane per tree.
Nodes are numbered in post-order, and `left[i]` is the first node of the subtree at `i`.
"""

from typing import Any

import numba
import numpy as np

from pipeemb.distance.lanes import add, compiled, gap, least, load, splat, store, where_unequal

_inner = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]


@_inner
def _against_leaves(trees: Any, left: Any, other_left: Any, stride: int, other_stride: int, one: Any) -> None:
    """A leaf is best renamed to the cheapest node of a subtree, and the other nodes inserted."""
    for node in range(len(left)):
        child = node - 1
        while child >= left[node]:
            below = splat(node - left[node], one)
            beside = splat(node - left[node] - child + left[child], one)
            for leaf in range(len(other_left)):
                if other_left[leaf] == leaf:
                    cell = node * stride + leaf * other_stride
                    best = load(trees, cell, one)
                    if child == node - 1:  # the cell still holds the cost of renaming `node` itself
                        best = add(best, below)
                    within = add(load(trees, child * stride + leaf * other_stride, one), beside)
                    store(trees, cell, least(best, within))
            child = left[child] - 1


@_inner
def _against_keyroot(trees: Any, forests: Any, left_a: Any, left_b: Any, a: int, b: int, one: Any) -> None:
    """Fill in the distances between the inner nodes on the leftmost paths below `a` and `b`."""
    first_a, first_b, size_b = left_a[a], left_b[b], len(left_b)
    width = b - first_b + 2
    for column in range(width):
        store(forests, column, splat(column, one))
    for i in range(first_a, a + 1):
        row = (i - first_a + 1) * width
        before = (left_a[i] - first_a) * width - first_b
        on_path = left_a[i] == first_a and i > first_a
        best = splat(i - first_a + 1, one)
        store(forests, row, best)
        for j in range(first_b, b + 1):
            cell, first = row + j - first_b + 1, left_b[np.uintp(j)]
            whole_trees = on_path and first == first_b and j > first_b
            rest = load(forests, cell - width - 1 if whole_trees else before + first, one)
            matched = add(rest, load(trees, i * size_b + j, one))
            best = least(least(matched, add(load(forests, cell - width, one), one)), add(best, one))
            store(forests, cell, best)
            if whole_trees:
                store(trees, i * size_b + j, best)


@compiled
def fill_rows(
    nodes: Any,
    numbers: Any,
    rows: Any,
    columns: Any,
    blocks: Any,
    lanes: Any,
    tables: Any,
    out: Any,
) -> None:
    """Write the distance from each tree of `rows` to each of `columns` into `out`.

    Both are lists of (tree, index in `out`), and each row also has the first block that it needs.
    `blocks` bounds runs of columns that share a shape. `lanes` is a tuple whose type is that of a cell.
    """
    starts, labels, left, is_keyroot = nodes
    trees, forests, lane_labels, lane_parameters, lane_positions = tables
    one, count = splat(1, lanes), len(lanes)
    for block in range(len(blocks) - 1):
        members = columns[blocks[block] : blocks[block + 1]]
        start_b, stop_b = starts[members[0, 0]], starts[members[0, 0] + 1]
        left_b, size_b = left[start_b:stop_b], stop_b - start_b
        for lane in range(len(members)):
            for j in range(size_b):
                node = starts[members[lane, 0]] + j
                lane_labels[j * count + lane] = labels[node]
                if numbers is not None:
                    lane_parameters[j * count + lane] = numbers[0][node]
                    lane_positions[j * count + lane] = numbers[1][node]
        integers = load(lane_labels, 0, one)

        for row in range(len(rows)):
            if block < rows[row, 2]:
                continue
            start_a, stop_a = starts[rows[row, 0]], starts[rows[row, 0] + 1]
            left_a, size_a = left[start_a:stop_a], stop_a - start_a
            for i in range(size_a):
                label = splat(labels[start_a + i], integers)
                for j in range(size_b):
                    cost = where_unequal(label, load(lane_labels, j, one), one)
                    if numbers is not None:
                        parameter = splat(numbers[0][start_a + i], integers)
                        unrelated = where_unequal(parameter, load(lane_parameters, j, one), one)
                        moved = gap(splat(numbers[1][start_a + i], one), load(lane_positions, j, one))
                        cost = least(cost, add(unrelated, moved))
                    store(trees, i * size_b + j, cost)

            _against_leaves(trees, left_a, left_b, size_b, np.intp(1), one)
            _against_leaves(trees, left_b, left_a, np.intp(1), size_b, one)
            for a in range(size_a):
                if is_keyroot[start_a + a]:
                    for b in range(size_b):
                        if is_keyroot[start_b + b]:
                            _against_keyroot(trees, forests, left_a, left_b, a, b, one)
            for lane in range(len(members)):
                out[rows[row, 1], members[lane, 1]] = trees[(size_a * size_b - 1) * count + lane]
