"""Similar and different pipelines, and a pipeline's nearest neighbours."""

import random
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeemb.atlas import Atlas
from pipeemb.distance import tree_distances
from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline

_CANDIDATES = 200


def compare_pairs(atlas: Atlas, pairs: Sequence[tuple[Pipeline, Pipeline]]) -> pd.DataFrame:
    """A row per pair: both pipelines, their tree, embedding and map distances, and their places."""
    first, second = ([atlas.space.adopt(pair[side]) for pair in pairs] for side in (0, 1))
    encoder = atlas.encoder
    start, end = atlas.place(first), atlas.place(second)
    return pd.DataFrame(
        {
            "first": map(str, first),
            "second": map(str, second),
            "tree_distance": tree_distances(first, second, tags=encoder.tags, cost=encoder.cost).diagonal(),
            "embedding_distance": np.linalg.norm(encoder.embed(first) - encoder.embed(second), axis=1),
            "map_distance": np.linalg.norm(start - end, axis=1),
            "x1": start[:, 0],
            "y1": start[:, 1],
            "x2": end[:, 0],
            "y2": end[:, 1],
        }
    )


def example_pairs(atlas: Atlas, count: int = 1, seed: int = 0) -> pd.DataFrame:
    """`count` pairs that differ in one choice and `count` far apart. Trees choose them, not vectors."""
    sample = atlas.space.sample(max(_CANDIDATES, 3 * count), seed=seed, stratified=True)
    if len(sample) < 2 * count:
        raise PipeembError(
            f"The space has {len(sample)} pipelines, too few for {count} of each kind of pair."
        )
    rng = random.Random(seed)
    rng.shuffle(sample)
    similar = [(pipeline, _one_value_apart(atlas, pipeline, rng)) for pipeline in sample[:count]]
    starts = sample[count : 2 * count]
    distances = tree_distances(starts, sample, tags=atlas.encoder.tags, cost=atlas.encoder.cost)
    different = [(start, sample[row.argmax()]) for start, row in zip(starts, distances, strict=True)]
    table = compare_pairs(atlas, [*similar, *different])
    table.insert(0, "kind", ["similar"] * count + ["different"] * count)
    return table


def _one_value_apart(atlas: Atlas, pipeline: Pipeline, rng: random.Random) -> Pipeline:
    """The nearest of some random changes, as a change of component is one choice too, but no small one."""
    changed = [atlas.space.mutate(pipeline, rng) for _ in range(20)]
    return changed[tree_distances([pipeline], changed).argmin()]


def nearest_neighbours(atlas: Atlas, pipeline: Pipeline, count: int = 10) -> pd.DataFrame:
    """The nearest in the embedding, among the references and all that differ in one choice."""
    own = atlas.space.adopt(pipeline)
    others = [
        other for other in dict.fromkeys([*atlas.space.neighbours(own), *atlas.references]) if other != own
    ]
    if not others:
        raise PipeembError("The space has one pipeline, so that has no neighbours.")
    gaps = np.linalg.norm(atlas.encoder.embed(others) - atlas.encoder.embed([own]), axis=1)
    nearest = [others[row] for row in np.argsort(gaps, kind="stable")[:count]]
    table = compare_pairs(atlas, [(own, other) for other in nearest])
    table.insert(2, "difference", [difference(own, other) for other in nearest])
    table = table.drop(columns=["first", "x1", "y1"])
    return table.rename(columns={"second": "pipeline", "x2": "x", "y2": "y"})


def difference(first: Pipeline, second: Pipeline) -> str:
    """What `second` chooses where it differs from `first`. A step that it lacks is `none`."""
    before, after = first.settings(), second.settings()
    changed = [f"{name}={value}" for name, value in after.items() if before.get(name) != value]
    dropped = [f"{step.name}=none" for step in first.steps if step.name not in after]
    return ", ".join(changed + dropped)
