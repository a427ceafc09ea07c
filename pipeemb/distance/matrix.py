"""Matrices of tree-edit distances: the choice of lanes, and the division of work among cores."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np

from pipeemb.distance.forests import Blocks, Forests
from pipeemb.distance.packed import PackedTrees
from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline, Tree

_ROWS_PER_TASK = 64
_MAX_LANE_TABLE_BYTES = 2**27
_SECONDS_PER_CELL = 2.5e-9
_MOST_MIXED_CELLS = 2**19
_ALIKE = 12  # trees of each shape, from which the kernel for one shape is the faster

# The rows' trees as the kernel numbers them, each column's block, and what fills in some rows.
_Prepared: TypeAlias = tuple[np.ndarray, np.ndarray, Callable[[np.ndarray], None]]


def tree_distances(
    a: Iterable[Pipeline | Tree],
    b: Iterable[Pipeline | Tree] | None = None,
    tags: bool = False,
    cost: str = "unit",
) -> np.ndarray:
    """The exact edit distance from each of `a` to each of `b` (or of `a`), as a `(len(a), len(b))` array.

    Inserting, deleting or renaming a node costs 1. With `cost="graded"`, changing a number costs its
    distance on that parameter's own scale, from 0 to 1. `tags` chooses the tree form of pipelines.
    """
    if isinstance(a, Pipeline) or isinstance(b, Pipeline):
        raise PipeembError("tree_distances compares lists. Write a single pipeline as [pipeline].")
    first = list(a)
    packed = PackedTrees([*first, *(() if b is None else b)], tags, cost)
    rows, columns = np.split(np.arange(len(packed)), [len(first)])
    try:
        return distance_matrix(packed, rows, None if b is None else columns)
    except MemoryError:
        raise PipeembError("These distances do not fit in memory. Compare fewer or smaller trees.") from None


def distance_matrix(
    packed: PackedTrees, rows: np.ndarray, columns: np.ndarray | None = None, threads: int | None = None
) -> np.ndarray:
    """Distances between trees of `packed`, given by index."""
    others = rows if columns is None else columns
    if len(others) < len(rows):  # lanes run along the columns, so make them the longer side
        return np.ascontiguousarray(distance_matrix(packed, others, rows, threads).T)
    out = np.zeros((len(rows), len(others)))
    if not out.size:
        return out
    if packed.is_aligned:
        _compare_in_place(packed, rows, others, out)
        return out
    _edit(packed, rows, others, columns is None, out, threads)
    return np.maximum(out, out.T) if columns is None else out


def pair_seconds(packed: PackedTrees, together: int) -> float:
    """A typical core's time for one pair, where `together` trees are compared at once.

    It is worked out from the trees alone, so that what is planned with it can be repeated exactly.
    """
    size = packed.sizes.mean()
    if packed.is_aligned:
        return float(size * _SECONDS_PER_CELL)
    subtree = packed.subtree_sizes + 1
    cells = (subtree[packed.is_keyroot].sum() / len(packed)) ** 2 + 2 * size**2
    alike = np.bincount(packed.shapes)[packed.shapes] * together / len(packed)
    lanes = len(_lanes(packed, packed.sizes.max(), packed.sizes.max()))
    return float(cells * _SECONDS_PER_CELL * np.mean(1 / np.clip(alike, 1, lanes)))


def affordable(
    pipelines: Sequence[Pipeline], seconds: float, tags: bool = False, cost: str = "unit"
) -> Sequence[Pipeline]:
    """As many of the first pipelines as a typical core compares, each with each, in about `seconds`."""
    if len(pipelines) <= 20:
        return pipelines
    packed, count = PackedTrees(pipelines, tags, cost), len(pipelines)
    while count > 20 and count**2 / 2 * pair_seconds(packed, count) > seconds:
        count = max(20, math.floor(count * 0.9))
    return pipelines[:count]


def usable_threads() -> int:
    """The cores, or fewer where OMP_NUM_THREADS or NUMBA_NUM_THREADS says so."""
    import numba

    cores, asked = numba.config.NUMBA_NUM_THREADS, os.environ.get("OMP_NUM_THREADS", "")  # type: ignore[attr-defined]
    return min(cores, int(asked) or cores) if asked.isdecimal() else int(cores)


def _compare_in_place(packed: PackedTrees, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    from scipy.spatial.distance import cdist

    size = packed.sizes[0]
    labels = packed.labels.reshape(-1, size)
    graded = np.zeros(size, bool)
    if packed.numbers is not None:
        parameters, positions = (values.reshape(-1, size) for values in packed.numbers)
        graded |= positions.any(axis=0)
        simple = graded & (parameters == parameters[0]).all(axis=0)
        out += cdist(positions[rows][:, simple], positions[columns][:, simple], "cityblock")
        for place in np.flatnonzero(graded & ~simple):  # numbers beside other values, such as None
            moved = np.abs(positions[rows, place, None] - positions[columns, place])
            out += np.where(parameters[rows, place, None] == parameters[columns, place], moved, 1)
    plain = labels[:, ~graded]
    out += np.rint(cdist(plain[rows], plain[columns], "hamming") * plain.shape[1])


def _lanes(packed: PackedTrees, size_a: int, size_b: int) -> tuple[np.generic, ...]:
    """A table cell: 32 bytes of the narrowest exact integers, or 8 floats; one lane for huge trees."""
    if packed.numbers is None:
        dtype = np.min_scalar_type(size_a + size_b + 1)
        count = 32 // dtype.itemsize
    else:
        dtype, count = np.dtype(float), 8
    fits = size_a * size_b * count * dtype.itemsize <= _MAX_LANE_TABLE_BYTES
    return (dtype.type(0),) * (count if fits else 1)


def _is_mixed(packed: PackedTrees, rows: np.ndarray, columns: np.ndarray) -> bool:
    """Whether the trees are small, and too few share a shape to fill the lanes of the kernel for those."""
    cells = packed.forest_counts[rows].max() * packed.forest_counts[columns].max()
    return bool(cells <= _MOST_MIXED_CELLS and len(columns) < _ALIKE * len(np.unique(packed.shapes[columns])))


def _edit(
    packed: PackedTrees,
    rows: np.ndarray,
    columns: np.ndarray,
    half: bool,
    out: np.ndarray,
    threads: int | None,
) -> None:
    """Run a kernel. With `half`, rows and columns are the same, and each pair is filled in one way."""
    order = np.lexsort((packed.shapes[columns], packed.forest_counts[columns]))
    prepare = _mixed if _is_mixed(packed, rows, columns) else _alike
    places = order if half else np.arange(len(rows))
    trees, block_of, fill = prepare(packed, rows[places], columns[order], order, out)
    row_list = np.column_stack([trees, places, block_of if half else np.zeros_like(rows)])
    threads = threads or usable_threads()
    step = min(_ROWS_PER_TASK, math.ceil(len(rows) / threads))
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, [row_list[start : start + step] for start in range(0, len(rows), step)]))


def _alike(
    packed: PackedTrees, rows: np.ndarray, columns: np.ndarray, targets: np.ndarray, out: np.ndarray
) -> _Prepared:
    from pipeemb.distance.kernel import fill_rows

    size_a, size_b = int(packed.sizes[rows].max()), int(packed.sizes[columns].max())
    lanes = _lanes(packed, size_a, size_b)
    shapes = np.cumsum(np.diff(packed.shapes[columns], prepend=0) != 0)
    opens_block = (np.arange(len(shapes)) - np.searchsorted(shapes, shapes)) % len(lanes) == 0
    blocks = np.append(np.flatnonzero(opens_block), len(shapes))
    column_list = np.column_stack([columns, targets])
    nodes = packed.starts, packed.labels, packed.left, packed.is_keyroot

    def fill(part: np.ndarray) -> None:
        cells = [np.empty((size_a + 1) * (size_b + 1) * len(lanes), lanes[0].dtype) for _ in range(2)]
        staged = [np.zeros(size_b * len(lanes), dtype) for dtype in (np.int32, np.int32, float)]
        fill_rows(nodes, packed.numbers, part, column_list, blocks, lanes, (*cells, *staged), out)

    return rows, np.cumsum(opens_block) - 1, fill


def _mixed(
    packed: PackedTrees, rows: np.ndarray, columns: np.ndarray, targets: np.ndarray, out: np.ndarray
) -> _Prepared:
    from pipeemb.distance.mixed import fill_rows

    lanes = _lanes(packed, packed.sizes[rows].max(), packed.sizes[columns].max())
    own = Forests.of(packed, rows)
    blocks, nodes = Blocks.of(packed, columns, targets, len(lanes), lanes[0].dtype)
    forests = *own[:-1], packed.labels[own.nodes]
    numbers = packed.numbers and tuple(values[at] for at in (own.nodes, nodes) for values in packed.numbers)
    height = (packed.forest_counts[rows].max() + 1) * len(lanes)

    def fill(part: np.ndarray) -> None:
        tables = tuple(np.empty(height * width, lanes[0].dtype) for width in (blocks.ends.max() + 1, 1))
        fill_rows(forests, numbers, part, tuple(blocks), lanes, tables, out)

    return np.arange(len(rows)), np.arange(len(columns)) // len(lanes), fill
