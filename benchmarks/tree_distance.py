"""Time matrices of exact tree-edit distances beside zss and x-ted, and check that all three agree."""

import argparse
import time
from pathlib import Path
from random import Random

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


def random_tree(size, rng):
    """A node has one to three children, which share its other nodes at random."""
    cuts = sorted(rng.sample(range(1, size - 1), min(rng.randint(0, 2), size - 2))) if size > 1 else []
    sizes = np.diff([0, *cuts, size - 1]).tolist() if size > 1 else []
    return f"op{rng.randrange(20)}", tuple(random_tree(each, rng) for each in sizes)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def compare(name, a, b):
    pe.tree_distances(a[:20], b)  # compile, or load the compiled kernel
    matrix, seconds = timed(lambda: pe.tree_distances(a, b))
    rates = {"pipeemb": matrix.size / seconds}
    a, b = ([each.tree() if isinstance(each, pe.Pipeline) else each for each in side] for side in (a, b))

    def peer(name, count, prepare, distance):
        rows, columns = np.random.default_rng(0).integers([len(a), len(b)], size=(count, 2)).T
        left, right = (list(map(prepare, side)) for side in (a, b))
        found, seconds = timed(
            lambda: [distance(left[i], right[j]) for i, j in zip(rows, columns, strict=True)]
        )
        if not np.array_equal(found, matrix[rows, columns]):
            raise SystemExit(f"{name} gives other distances.")
        rates[name] = count / seconds

    peer("zss", 300 if len(a) > 500 else 30, lambda tree: tree, by_zss)
    try:
        from xted import x_ted_compute
    except ImportError:
        print("x-ted is not installed; it needs Python 3.12 or earlier.")
    else:
        peer("x-ted", 20_000, for_xted, lambda x, y: x_ted_compute(*x, *y))
    nodes = np.mean([len(for_xted(tree)[0]) for tree in a])
    print(f"{name}: {len(a):,} x {len(b):,} trees of {nodes:.0f} nodes")
    for package, rate in rates.items():
        print(f"  {package:8} {rate:14,.0f} pairs per CPU second {rate / rates['zss']:10,.0f} times zss")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--space", default="classic")
    parser.add_argument("--size", type=int, default=2000)
    parser.add_argument("--runs", type=Path, default=Path("../shared/data/evolved"), help="TPOT's runs")
    options = parser.parse_args()
    space, size, rng = pe.load_space(options.space), options.size, Random(0)
    compare(space.name, space.sample(size, seed=0), space.sample(size, seed=1))
    if runs := sorted(options.runs.glob("tpot0-*.json")):
        trees = [tree for run in runs for tree in pe.read_trials(run).pipelines.values()][:size]
        compare("TPOT", trees, trees)
    for nodes, count in ((18, size), (60, size // 4)):
        sides = (
            [random_tree(rng.randint(nodes // 2, nodes * 3 // 2), rng) for _ in range(count)] for _ in "ab"
        )
        compare("random", *sides)


if __name__ == "__main__":
    main()
