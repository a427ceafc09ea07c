"""Zhang and Shasha's algorithm, for one tree against many small ones of different shapes at once.

The table has a row for each forest of the one tree, and a column for each forest of the others, which have a
lane each. A cell needs two earlier columns that differ from lane to lane. These are few among a block's
lanes, so the kernel reads each of them whole, and blends them by masks that it works out once for the block.
"""

from typing import Any

import numpy as np

from pipeemb.distance.lanes import add, choose, compiled, gap, least, load, splat, store, where_unequal


@compiled
def fill_rows(forests: Any, numbers: Any, rows: Any, blocks: Any, lanes: Any, tables: Any, out: Any) -> None:
    """Write the distance from each tree of `rows` to each tree of `blocks` into `out`.

    A row is (tree, index in `out`, the first block that it needs). `forests` and `blocks` are as in
    `Forests` and `Blocks`. `lanes` is a tuple whose type is that of a cell.
    """
    starts, sizes, rests, subtrees, labels = forests
    bounds, targets, ends, lane_sizes, lane_rests, lane_labels, flags, reads, sources, masks = blocks
    table, lasts = tables
    one, count = splat(1, lanes), len(lanes)
    for block in range(len(bounds) - 1):
        for row in range(len(rows)):
            if block < rows[row, 2]:
                continue
            first = starts[rows[row, 0]] - 1
            height = starts[rows[row, 0] + 1] - first
            for i in range(1, height):
                store(table, i, splat(sizes[first + i], one))
            for column in range(bounds[block], bounds[block + 1]):
                here = (column - bounds[block] + 1) * height
                top, names = load(lane_sizes, column, one), load(lane_labels, column, one)
                is_leaf, is_tree = load(flags, 2 * column, one), load(flags, 2 * column + 1, one)
                rest_reads, tree_reads, end = reads[2 * column], reads[2 * column + 1], reads[2 * column + 2]
                corner = choose(is_leaf, splat(0, one), load(lane_sizes, max(column - 1, 0), one))
                above, diagonal = top, corner
                for i in range(1, height):
                    forest = first + i
                    size, rest = sizes[np.uintp(forest)], rests[np.uintp(forest)]
                    if size == 1:
                        above, diagonal = top, corner
                    beside = choose(is_leaf, splat(size, one), load(table, here - height + i, one))
                    best = add(least(above, beside), one)
                    if rest:
                        before = load(table, rest, one)
                        for read in range(rest_reads, tree_reads):
                            cell = load(table, sources[np.uintp(read)] * height + rest, one)
                            before = choose(load(masks, read, one), cell, before)
                        best = least(best, add(before, load(lasts, subtrees[np.uintp(forest)], one)))
                    else:
                        last = top
                        for read in range(tree_reads, end):
                            cell = load(table, sources[np.uintp(read)] * height + i, one)
                            last = choose(load(masks, read, one), cell, last)
                        cost = where_unequal(splat(labels[np.uintp(forest)], names), names, one)
                        if numbers is not None:
                            parameter = splat(numbers[0][forest], names)
                            unrelated = where_unequal(parameter, load(numbers[2], column, one), one)
                            moved = gap(splat(numbers[1][forest], one), load(numbers[3], column, one))
                            cost = least(cost, add(unrelated, moved))
                        apart = add(load(lane_rests, column, one), last)
                        best = least(best, choose(is_tree, add(diagonal, cost), apart))
                        store(lasts, i, choose(is_tree, best, last))
                    store(table, here + i, best)
                    above, diagonal = best, beside
            for member in range(block * count, min(block * count + count, len(targets))):
                out[rows[row, 1], targets[member]] = table[
                    (ends[member] * height + height - 1) * count + member - block * count
                ]
