"""Time a matrix of exact tree-edit distances beside zss and x-ted, and check that all three agree."""

import argparse
import time

import numba
import numpy as np
import zss

import pipeemb as pe


def by_zss(a, b):
    return zss.simple_distance(
        a, b, lambda node: list(node[1]), lambda node: node[0], lambda x, y: int(x != y)
    )


def for_xted(tree):
    """Each node's parent and label, in depth-first order."""
    parents, labels, pending = [], [], [(tree, -1)]
    while pending:
        (label, children), parent = pending.pop()
        pending += [(child, len(labels)) for child in reversed(children)]
        parents.append(parent)
        labels.append(label)
    return parents, labels


def timed(work):
    cpu, wall = time.process_time(), time.perf_counter()
    return work(), time.process_time() - cpu, time.perf_counter() - wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--space", default="classic")
    parser.add_argument("--size", type=int, default=2000)
    options = parser.parse_args()
    space, size = pe.load_space(options.space), options.size
    a, b = space.sample(size, seed=0), space.sample(size, seed=1)
    pe.tree_distances(a[:50], b[:50])  # compile, or load the compiled kernel
    matrix, cpu, wall = timed(lambda: pe.tree_distances(a, b))
    rates = {"pipeemb": matrix.size / cpu}

    def peer(name, count, prepare, distance):
        rows, columns = np.random.default_rng(0).integers(size, size=(2, count))
        left, right = ([prepare(pipeline.tree()) for pipeline in side] for side in (a, b))
        found, seconds, _ = timed(
            lambda: [distance(left[i], right[j]) for i, j in zip(rows, columns, strict=True)]
        )
        if not np.array_equal(found, matrix[rows, columns]):
            raise SystemExit(f"{name} gives other distances.")
        rates[name] = count / seconds

    peer("zss", 1_000, lambda tree: tree, by_zss)
    try:
        from xted import x_ted_compute
    except ImportError:
        print("x-ted is not installed; it needs Python 3.12 or earlier.")
    else:
        peer("x-ted", 50_000, for_xted, lambda x, y: x_ted_compute(*x, *y))

    threads = numba.config.NUMBA_NUM_THREADS
    print(
        f"{size:,} x {size:,} pipelines of {space.name}: {wall:.2f} s on {threads} threads, {cpu:.2f} CPU s"
    )
    for name, rate in rates.items():
        print(f"{name:8} {rate:14,.0f} pairs per CPU second {rate / rates['zss']:10,.0f} times zss")


if __name__ == "__main__":
    main()
