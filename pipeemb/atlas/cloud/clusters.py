"""Naming a cloud's clusters by what their trees share."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial import Delaunay

from pipeemb.atlas.facts import facts, family_of
from pipeemb.atlas.names import TRUE_OF, Part, hull
from pipeemb.pipeline import Pipeline

_SHARED = 0.9  # of a cluster; above TRUE_OF, as its outline may take in strangers
_MOST_CLUSTERED, _MOST_PARTS, _MOST_CLAUSES = 2000, 14, 3
_SMALLEST, _FEWEST = 0.015, 8
# A name tells of each of its pipelines as much as it is rare. These are the prices of a name and of a clause.
_NAME_COSTS, _CLAUSE_COSTS = 0.02, 0.35
_OF_FAMILY, _OF_VALUE = 0.9, 0.3  # how much such a word tells, beside a component


def named_clusters(pipelines: Sequence[Pipeline], positions: np.ndarray, tried: int) -> list[Part]:
    """Largest first. A name is true of 80% of the pipelines in its outline, and of the first `tried` too."""
    known = list(map(facts, pipelines))
    smallest = max(_FEWEST, _SMALLEST * len(known))
    counts = Counter(word for own in known for word in own)
    words = sorted(word for word, count in counts.items() if _SHARED * smallest <= count < 0.9 * len(known))
    if not words:
        return []
    has = np.array([[word in own for word in words] for own in known])
    parts: dict[tuple[str, ...], Part] = {}
    for rows, columns in _best_clusters(has, _weights(words, pipelines), positions):
        outline, true = hull(positions[rows]), np.asarray(has[:, columns].all(axis=1))
        inside = Delaunay(outline, qhull_options="QJ").find_simplex(positions, tol=1e-6) >= 0
        own = true[:tried][inside[:tried]]
        if len(own) and min(own.mean(), true[inside].mean()) >= TRUE_OF:
            root = Counter(pipelines[row].predictor for row in rows).most_common(1)[0][0]
            name = tuple(sorted((words[column] for column in columns), key=lambda word: word != root))
            x, y = positions[rows].mean(axis=0).tolist()
            clauses = tuple((word,) for word in name)
            parts.setdefault(name, Part(clauses, outline, x, y, float(true[inside].mean()), 0))
    return list(parts.values())[:_MOST_PARTS]


def _weights(words: list[str], pipelines: Sequence[Pipeline]) -> np.ndarray:
    nodes = (node for pipeline in pipelines for node in pipeline.walk())
    components = {node.value for node in nodes if node.position is None and (node.children or not node.name)}
    components |= {step.value for pipeline in pipelines for step in pipeline.steps if not step.qualified}
    families = set(map(family_of, components))
    weights = np.array([1 if w in components else _OF_FAMILY if w in families else _OF_VALUE for w in words])
    return np.asarray(weights / weights.max())


def _best_clusters(
    has: np.ndarray, weights: np.ndarray, positions: np.ndarray
) -> list[tuple[np.ndarray, list[int]]]:
    """The cut through the tree of clusters whose names tell the most: each one's rows and words."""
    sample = np.sort(np.random.default_rng(0).permutation(len(has))[:_MOST_CLUSTERED])
    members = [sample[[row]] for row in range(len(sample))]
    best: list[tuple[float, list[tuple[np.ndarray, list[int]]]]] = [(0, [])] * len(sample)
    for first, second in linkage(positions[sample], "average")[:, :2].astype(int).tolist():
        members.append(rows := np.concatenate([members[first], members[second]]))
        best.append((best[first][0] + best[second][0], best[first][1] + best[second][1]))
        if len(rows) >= max(_FEWEST, _SMALLEST * len(sample)):
            told, columns = _name(has, rows, weights)
            if (worth := told * len(rows) / len(sample) - _NAME_COSTS) > best[-1][0]:
                best[-1] = worth, [(rows, columns)]
    return sorted(best[-1][1], key=lambda cluster: -len(cluster[0]))


def _name(has: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> tuple[float, list[int]]:
    """How much the best name of these rows tells of each, and its words."""
    columns: list[int] = []
    told, true = 0.0, np.ones(len(has), bool)
    shared = np.flatnonzero(has[rows].mean(axis=0) >= _SHARED)
    while len(shared) and len(columns) < _MOST_CLAUSES:
        both = has[:, shared] & true[:, None]
        gains = -np.log(both.sum(axis=0).clip(1) / true.sum()) * weights[shared]
        gains[both[rows].mean(axis=0) < _SHARED] = 0
        gains -= _CLAUSE_COSTS if columns else 0
        if gains.max() <= 1e-9:
            break
        told, true = told + gains.max(), both[:, gains.argmax()]
        columns.append(int(shared[gains.argmax()]))
    return told, columns
