"""From pipelines to the numbers that the network reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from pipeemb.embed.settings import Settings
from pipeemb.pipeline import ROOT, Node, Pipeline
from pipeemb.space import Space
from pipeemb.space.trees import TreeSpace

PAD, UNKNOWN, START = range(3)

# A tally has a feature for its first token, one for its second, and so on, so that the squared distance
# between two tallies is their difference. Most of an edit distance is such differences in size.
_TALLY = 24
_TALLIED_STEPS = 8
_PART_TALLIES = 4  # leaves and inner nodes, within the last step and before it
# Each feature's share of the squared distance at the start of training. A rename changes two tokens.
_TOKEN_SHARE, _NUMBER_SHARE, _PART_SHARE, _STEP_SHARE = 0.5, 0.3, 0.3, 0.1
# In a run's own trees, a component also has a hashed feature for where it stands, as order counts.
_PLACES, _PLACE_SHARE = 512, 0.35
_RAMP_OVERLAP = 0.75  # the segments' worth of squared distance that smoothing takes away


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
    steps: np.ndarray  # the token's step, counted back from the last, which is 0
    is_leaf: np.ndarray
    places: np.ndarray  # the hash of its label and its path from the root, from 1; 0 where none is kept
    lengths: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def take(self, pipelines: np.ndarray) -> "Tokens":
        lengths = self.lengths[pipelines]
        shifts = self.starts[pipelines] - (np.cumsum(lengths) - lengths)
        tokens = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        parts = self.kinds, self.positions, self.steps, self.is_leaf, self.places
        kinds, positions, steps, is_leaf, places = (part[tokens] for part in parts)
        return Tokens(kinds, positions, steps, is_leaf, places, lengths)


class Vocabulary:
    """Each kind of token has a feature. A number also has ramps, which rise one after another.

    With orthogonal ramps, the squared distance between two numbers is close to their graded cost.
    The ramps overlap, so that a number traces a smooth curve that never turns back.
    For the metric objective, a token also has features for its bare label and for its place in the tree.
    """

    def __init__(self, space: Space, kinds: Iterable[Kind], settings: Settings, segments: int) -> None:
        self.kinds, self.segments = list(kinds), segments
        self.tags, self.graded = settings.tags, settings.grades_numbers
        self.shaped = settings.objective == "metric"
        self._is_number = np.array([kind.label is None for kind in self.kinds])
        self._first_ramp = len(self.kinds) + (segments + 1) * (np.cumsum(self._is_number) - 1)
        shares = np.where(self._is_number, _NUMBER_SHARE, _TOKEN_SHARE).tolist()
        shares += [1 / (segments - _RAMP_OVERLAP)] * ((segments + 1) * self._is_number.sum())
        self.ramps = slice(len(self.kinds), len(shares))

        # Tree-edit distance sees labels alone, so `True` under one parameter is partly `True` under another.
        self._first_label = np.zeros(len(self.kinds), np.intp)
        if self.shaped:
            uses = Counter(kind.label for kind in self.kinds if kind.label is not None)
            shared = [label for label, count in uses.items() if count > 1]
            first = {label: len(shares) + 2 * number for number, label in enumerate(shared)}
            for index, kind in enumerate(self.kinds):
                if kind.label in first:
                    self._first_label[index], shares[index] = first[kind.label], _TOKEN_SHARE / 2
            shares += [_TOKEN_SHARE / 2] * (2 * len(shared))
            self._first_tally = len(shares)
            shares += [_PART_SHARE] * (_PART_TALLIES * _TALLY) + [_STEP_SHARE] * (_TALLIED_STEPS * _TALLY)
        self.places = _PLACES if self.shaped and isinstance(space, TreeSpace) else 0
        shares += [_PLACE_SHARE] * self.places
        self.feature_lengths = np.sqrt(shares, dtype=np.float32)
        self.feature_count = len(shares)

        self._index: dict[tuple[str | None, ...], int] = {}
        for index, kind in enumerate(self.kinds):
            for key in (kind, kind[1:], kind[2:]):
                self._index.setdefault(key, index)

    @classmethod
    def of(cls, space: Space, settings: Settings, segments: int) -> "Vocabulary":
        """The paper's objective has a token per label. Ours tells `True` apart by its parameter."""
        by_label = settings.objective == "reconstruct"
        components = {*space.predictors, *(parent for parent, _ in space.vocabulary)}
        kinds = [Kind("", "", label) for label in ("<pad_token>", "<unk_token>", "<sos_token>", ROOT)]
        for parent, node in space.vocabulary:
            if settings.tags and node.name:
                kinds.append(Kind("", "", f"<{node.name}>"))
            if node.ranged or (settings.grades_numbers and node.position is not None):
                kinds.append(Kind("" if node.qualified else parent, node.name, None))
            elif by_label or node.qualified or node.value in components:
                kinds.append(Kind("", "", node.label))
            else:
                kinds.append(Kind(parent, node.name, node.label))
        return cls(space, dict.fromkeys(kinds), settings, segments)

    def tokenise(self, pipelines: Sequence[Pipeline]) -> Tokens:
        rows: list[float] = []  # the first five fields of Tokens, token after token
        index, tags, graded, places = self._index, self.tags, self.graded, self.places

        def add(nodes: tuple[Node, ...], parent: str, step: int, above: int) -> None:
            for at, node in enumerate(nodes):
                if tags and node.name:
                    rows.extend((index.get((f"<{node.name}>",), UNKNOWN), 0, step, False, 0))
                is_number = node.ranged or (graded and node.position is not None)
                key = parent, node.name, None if is_number else node.label
                kind = index.get(key) or index.get(key[1:]) or index.get(key[2:], UNKNOWN)
                path = place = 0
                if places and (node.children or not node.keyed):
                    path = _hash(node.name if node.keyed else str(at), above)
                    place = 1 + _hash(key[2] or "", path) % places
                rows.extend((kind, (node.position or 0) if is_number else 0, step, not node.children, place))
                if node.children:
                    add(node.children, node.value, step, path)

        ends = [0]
        for pipeline in pipelines:
            rows.extend((index[ROOT,], 0, len(pipeline.steps), False, 0))
            for number, node in enumerate(pipeline.steps, start=1):
                add((node,), "", len(pipeline.steps) - number, len(pipeline.steps) - number)
            ends.append(len(rows) // 5)
        kinds, positions, steps, is_leaf, place = np.array(rows, np.float32).reshape(-1, 5).T
        numbered = [each.astype(np.intp) for each in (kinds, steps, place)]
        return Tokens(numbered[0], positions, numbered[1], is_leaf > 0, numbered[2], np.diff(ends))

    def features(self, tokens: Tokens) -> csr_array:
        """A sparse (tokens, features) matrix."""
        found = [(tokens.kinds, np.ones(len(tokens.kinds), np.float32))]
        for ramp in range(self.segments + 1 if self._is_number.any() else 0):
            # Centred, so that all values of a number lie about equally far from other tokens.
            middle = (_rise(0 - ramp) + _rise(self.segments - ramp)) / 2
            risen = (_rise(tokens.positions * self.segments - ramp) - middle) * self._is_number[tokens.kinds]
            found.append((self._first_ramp[tokens.kinds] + ramp, risen.astype(np.float32)))
        if self.shaped:
            found += self._shape_features(tokens)
        if self.places:
            found.append(
                (self.feature_count - tokens.places.clip(min=1), (tokens.places > 0).astype(np.float32))
            )
        columns, weights = (np.column_stack(part) for part in zip(*found, strict=True))
        used = weights != 0
        starts = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
        return csr_array((weights[used], columns[used], starts), shape=(len(columns), self.feature_count))

    def spelling(self, tokens: Tokens) -> np.ndarray:
        """One feature for each token, for a decoder to write. For a number, it is the nearest ramp."""
        ramps = self._first_ramp[tokens.kinds] + np.rint(tokens.positions * self.segments).astype(np.intp)
        return np.where(self._is_number[tokens.kinds], ramps, tokens.kinds)

    def _shape_features(self, tokens: Tokens) -> list[tuple[np.ndarray, np.ndarray]]:
        """Columns, and whether each token has them."""
        is_last, labels = tokens.steps == 0, self._first_label[tokens.kinds]
        found = [(labels + is_last, labels > 0)]
        owners = np.repeat(np.arange(len(tokens.lengths)), tokens.lengths)
        for tally, is_counted in (
            (2 * is_last + tokens.is_leaf, True),
            (_PART_TALLIES + tokens.steps, tokens.steps < _TALLIED_STEPS),
        ):
            count = _count_before(owners * (tally.max() + 1) + tally)
            found.append((self._first_tally + tally * _TALLY + count, is_counted & (count < _TALLY)))
        return found


def _hash(text: str, seed: int) -> int:
    return crc32(f"{text}/".encode(errors="surrogatepass"), seed)


def _rise(at: np.ndarray | int) -> np.ndarray:
    """A smooth step from 0 at -1 to 1 at +1."""
    clipped = np.clip(at, -1, 1)
    return 0.5 + clipped * (1 - np.abs(clipped) / 2)


def _count_before(values: np.ndarray) -> np.ndarray:
    """For each value, how many earlier ones equal it."""
    order = np.argsort(values, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def per_pipeline(features: csr_array, tokens: Tokens) -> csr_array:
    """The sum of each pipeline's rows."""
    shape = len(tokens.lengths), features.shape[1]
    return csr_array((features.data, features.indices, features.indptr[tokens.starts]), shape=shape)
