import math

import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.trials import Run, Trials

GRID = """
<pipeline> ::= <classifier>
<classifier> ::= KNN <n_neighbors> <weights> <algorithm> <leaf_size> <p>
<n_neighbors> ::= 1 | 3 | 5 | 7 | 9 | 11 | 15 | 21 | 31 | 45
<weights> ::= uniform | distance
<algorithm> ::= brute | kd_tree | ball_tree
<leaf_size> ::= 20 | 30 | 40 | 60
<p> ::= 2 | 1
"""


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    """480 pipelines of `classic`, each one edit away from 9 + 1 + 2 + 3 + 1 = 16 others."""
    path = tmp_path_factory.mktemp("landscape") / "grid.bnf"
    path.write_text(GRID)
    return pe.load_space(path)


@pytest.fixture(scope="session")
def atlas():
    return pe.load_atlas("classic")


@pytest.fixture(scope="session")
def plant():
    """Trials from a dict of each pipeline's loss, its status, or a list of its rows as dicts."""

    def row(result):
        return {"status": result, "loss": math.nan} if isinstance(result, str) else {"loss": result}

    def make(space, results, **run):
        rows = [
            {"run": "planted", "pipeline_id": pipeline.id, "status": "ok", **each}
            for pipeline, result in results.items()
            for each in (result if isinstance(result, list) else [row(result)])
        ]
        frame = pd.DataFrame(rows).assign(step=range(1, len(rows) + 1))
        return Trials(space, [Run("planted", space, **run)], results, frame, pd.DataFrame())

    return make


@pytest.fixture(scope="session")
def wells(grid):
    """Two optima that differ in every value, and a loss that rises with the edits from the nearer one."""
    deep = grid.parse("KNN(n_neighbors=5, weights=uniform, algorithm=brute, leaf_size=20, p=2)")
    shallow = grid.parse("KNN(n_neighbors=31, weights=distance, algorithm=kd_tree, leaf_size=60, p=1)")

    def edits(a, b):
        return sum(x != y for x, y in zip(a.tokens(), b.tokens(), strict=True))

    losses = {p: min(0.1 + 0.05 * edits(p, deep), 0.12 + 0.05 * edits(p, shallow)) for p in grid}
    return deep, shallow, losses, edits


@pytest.fixture(scope="session")
def two_wells(grid, wells, plant, atlas):
    return pe.landscape(plant(grid, wells[2]), atlas)
