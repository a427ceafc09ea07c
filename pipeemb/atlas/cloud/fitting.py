"""Fitting the paper's map: embed the references, lay them out by UMAP, name the parts, and measure."""

from random import Random

import numpy as np

from pipeemb.atlas.atlas import REFERENCES, Atlas, References
from pipeemb.atlas.cloud.clusters import named_clusters
from pipeemb.atlas.cloud.projection import Cloud, rounded
from pipeemb.atlas.cloud.umap import umap_layout
from pipeemb.atlas.layout import UmapSettings, check_references, principal_plane
from pipeemb.atlas.quality import measure
from pipeemb.atlas.references import CHECKED, Check, choose_references
from pipeemb.embed import Encoder, train
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.trees import TreeSpace

_BRIEF_STEPS, _POOL_NODES = 60, 20_000
_VARIATIONS_PER_TREE, _FEWEST_VARIATIONS, _MOST_VARIATIONS = 1.5, 300, 1500
_WIDTH, _HEIGHT = 4.0, 3.0  # at most; the other side keeps UMAP's proportions


def brief_encoder(space: Space, seed: int = 0) -> Encoder:
    """It starts from weighted counts of tokens, which are already close, so that a few steps serve."""
    nodes = np.mean([len(pipeline.tokens()) for pipeline in space.sample(30, seed)])
    return train(space, seed=seed, steps=_BRIEF_STEPS, cost="unit", size=max(200, round(_POOL_NODES / nodes)))


def fit_cloud(
    space: Space,
    encoder: Encoder,
    seed: int = 0,
    settings: UmapSettings | None = None,
    count: int = REFERENCES,
) -> Atlas:
    """The references are a run's own trees with variations of them, or else `count` of the space's."""
    check_references(count)
    settings = settings or UmapSettings()
    tried = space.examples if isinstance(space, TreeSpace) else []
    Random(seed).shuffle(tried)
    references = tried + _untried(space, tried, count, seed)
    vectors = encoder.embed(references)
    anchors, same = np.unique(rounded(vectors), axis=0, return_inverse=True)
    places = _framed(umap_layout(anchors.astype(np.float32), settings, seed))
    cloud = Cloud(encoder, anchors, places)
    if tried:
        check = Check.of(tried[:CHECKED], encoder, unseen=False)
    else:
        check = Check.drawn(space, encoder, set(references), CHECKED, seed + 2)
    points = cloud.place(check.pipelines, np.zeros(len(check.pipelines), int))
    positions = places[same.ravel()].astype(float)
    return Atlas(
        space,
        cloud,
        measure(points, check.distances, unseen=check.unseen),
        References(space, [pipeline.text for pipeline in references], references),
        positions,
        np.zeros(len(references), int),
        {"seed": seed, **vars(settings)},
        named_clusters(references, positions, len(tried) or len(references)),
    )


def _untried(space: Space, tried: list[Pipeline], count: int, seed: int) -> list[Pipeline]:
    if not tried:
        stratified, uniform = choose_references(space, count, seed)
        return stratified + uniform
    wanted = int(np.clip(_VARIATIONS_PER_TREE * len(tried), _FEWEST_VARIATIONS, _MOST_VARIATIONS))
    seen = set(tried)
    return space.sample(wanted, seed, where=lambda pipeline: pipeline not in seen)


def _framed(points: np.ndarray) -> np.ndarray:
    points = principal_plane(points)  # turned to lie across the page
    low, high = points.min(axis=0), points.max(axis=0)
    scale = ((high - low) / [_WIDTH, _HEIGHT]).max() or 1
    return ((points - (low + high) / 2) / scale).astype(np.float32)
