"""The pipelines on which a map of structure is fitted, and those on which it is measured."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pipeemb.atlas.layout import FEWEST_REFERENCES
from pipeemb.distance import affordable, tree_distances
from pipeemb.embed import Encoder
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

CHECKED = 1500
_NODES_PER_REFERENCE = 50  # larger trees get fewer references, which keeps the time level
_FEWEST_CHECKED = 200
_CHECK_SECONDS = 1.0


def choose_references(space: Space, count: int, seed: int) -> tuple[list[Pipeline], list[Pipeline]]:
    """Three fifths take the predictors in turn, so that rare ones are mapped too. The rest are uniform."""
    nodes = np.mean([len(pipeline.tokens()) for pipeline in space.sample(30, seed)])
    count = max(
        int(count * min(1, _NODES_PER_REFERENCE / nodes)), FEWEST_REFERENCES, 2 * len(space.predictors)
    )
    stratified = space.sample(count * 3 // 5, seed, stratified=True)
    taken = set(stratified)
    return stratified, space.sample(
        count - len(taken), seed + 1, where=lambda pipeline: pipeline not in taken
    )


class Check(NamedTuple):
    """Pipelines to measure a map on, their true distances, and whether they are new to it."""

    pipelines: list[Pipeline]
    distances: np.ndarray
    unseen: bool

    @classmethod
    def of(cls, pipelines: Sequence[Pipeline], encoder: Encoder, unseen: bool) -> "Check":
        sample = list(affordable(pipelines, _CHECK_SECONDS, encoder.tags, encoder.cost))
        return cls(sample, tree_distances(sample, tags=encoder.tags, cost=encoder.cost), unseen)

    @classmethod
    def drawn(
        cls,
        space: Space,
        encoder: Encoder,
        seen: Collection[Pipeline],
        count: int,
        seed: int,
        stratified: bool = False,
    ) -> "Check":
        sample = space.sample(count, seed, stratified, where=lambda pipeline: pipeline not in seen)
        unseen = len(sample) >= _FEWEST_CHECKED
        return cls.of(sample if unseen else space.sample(count, seed, stratified), encoder, unseen)
