"""Vectors that need no training, which an encoder has to beat."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from pipeemb.pipeline import Node, Pipeline

BINS = 8  # for numbers from a range, each of which would otherwise be a token of its own


def _label(node: Node) -> Hashable:
    return (node.name, min(int((node.position or 0) * BINS), BINS - 1)) if node.ranged else node.label


def _tokens(pipeline: Pipeline, tags: bool) -> Iterator[Hashable]:
    for node in pipeline.walk():
        yield _label(node)
        if tags and node.name:
            yield f"<{node.name}>"


def _choices(pipeline: Pipeline, tags: bool) -> Iterable[Hashable]:
    return zip(pipeline.settings(), map(_label, pipeline.walk()), strict=True)


CONTROLS: dict[str, Callable[[Pipeline, bool], Iterable[Hashable]]] = {
    "token counts": _tokens,
    "one-hot": _choices,
}


def control_vectors(name: str, pipelines: Sequence[Pipeline], tags: bool) -> np.ndarray | csr_array:
    index: dict[Hashable, int] = {}
    rows = [[index.setdefault(item, len(index)) for item in CONTROLS[name](p, tags)] for p in pipelines]
    columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    counts = csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), len(index)))
    return counts.toarray() if len(index) <= 20_000 else counts
