"""From pipelines to the numbers that the network reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeemb.embed.settings import Settings
from pipeemb.pipeline import ROOT, Node, Pipeline
from pipeemb.space import Space

PAD, UNKNOWN, START = range(3)


class Kind(NamedTuple):
    """A token. The parent and name are empty where its label means the same everywhere."""

    parent: str
    name: str
    label: str | None  # None for a number, which is read from its position on its scale


@dataclass(frozen=True)
class Tokens:
    """Pipelines laid end to end in depth-first order."""

    kinds: np.ndarray
    positions: np.ndarray  # from 0 to 1 for a number, else 0
    lengths: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def take(self, pipelines: np.ndarray) -> "Tokens":
        lengths = self.lengths[pipelines]
        shifts = self.starts[pipelines] - (np.cumsum(lengths) - lengths)
        tokens = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        return Tokens(self.kinds[tokens], self.positions[tokens], lengths)


class Vocabulary:
    """Each kind of token has a feature. A number also has `segments` ramps that rise one after another.

    With orthogonal ramps, the squared distance between two numbers is close to their graded cost.
    """

    def __init__(self, kinds: Iterable[Kind], tags: bool, graded: bool, segments: int) -> None:
        self.kinds, self.tags, self.graded, self.segments = list(kinds), tags, graded, segments
        self.is_number = np.array([kind.label is None for kind in self.kinds])
        self.feature_count = len(self.kinds) + segments * int(self.is_number.sum())
        self._first_ramp = len(self.kinds) + segments * (np.cumsum(self.is_number) - 1)
        self._index: dict[tuple[str | None, ...], int] = {}
        for index, kind in enumerate(self.kinds):
            for key in (kind, kind[1:], kind[2:]):
                self._index.setdefault(key, index)

    @classmethod
    def of(cls, space: Space, settings: Settings, segments: int) -> "Vocabulary":
        """The paper's objective has a token per label. Ours tells `True` apart by its parameter."""
        by_label = settings.objective == "reconstruct"
        graded = settings.cost == "graded" and not by_label
        components = {*space.predictors, *(parent for parent, _ in space.vocabulary)}
        kinds = [Kind("", "", label) for label in ("<pad_token>", "<unk_token>", "<sos_token>", ROOT)]
        for parent, node in space.vocabulary:
            if settings.tags and node.name:
                kinds.append(Kind("", "", f"<{node.name}>"))
            if node.ranged or (graded and node.position is not None):
                kinds.append(Kind("" if node.qualified else parent, node.name, None))
            elif by_label or node.qualified or node.value in components:
                kinds.append(Kind("", "", node.label))
            else:
                kinds.append(Kind(parent, node.name, node.label))
        return cls(dict.fromkeys(kinds), settings.tags, graded, segments)

    def tokenise(self, pipelines: Sequence[Pipeline]) -> Tokens:
        kinds: list[int] = []
        positions: list[float] = []
        index, tags, graded = self._index, self.tags, self.graded

        def add(nodes: tuple[Node, ...], parent: str) -> None:
            for node in nodes:
                if tags and node.name:
                    kinds.append(index.get((f"<{node.name}>",), UNKNOWN))
                    positions.append(0.0)
                is_number = node.ranged or (graded and node.position is not None)
                key = parent, node.name, None if is_number else node.label
                kinds.append(index.get(key) or index.get(key[1:]) or index.get(key[2:], UNKNOWN))
                positions.append(is_number and node.position or 0.0)
                if node.children:
                    add(node.children, node.value)

        starts = [0]
        for pipeline in pipelines:
            kinds.append(index[ROOT,])
            positions.append(0.0)
            add(pipeline.steps, "")
            starts.append(len(kinds))
        return Tokens(np.array(kinds, np.intp), np.array(positions, np.float32), np.diff(starts))

    def features(self, tokens: Tokens) -> csr_array:
        """A sparse (tokens, features) matrix."""
        steps = np.arange(self.segments)
        columns = np.column_stack([tokens.kinds, self._first_ramp[tokens.kinds, None] + steps])
        weights = np.ones(columns.shape, np.float32)
        weights[:, 1:] = np.clip(tokens.positions[:, None] * self.segments - steps, 0, 1)
        used = weights > 0
        starts = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
        return csr_array((weights[used], columns[used], starts), shape=(len(columns), self.feature_count))


def per_pipeline(features: csr_array, tokens: Tokens) -> csr_array:
    """The sum of each pipeline's rows."""
    shape = len(tokens.lengths), features.shape[1]
    return csr_array((features.data, features.indices, features.indptr[tokens.starts]), shape=shape)
