"""The trained networks in numpy, so that embedding does not wait for torch to load.

Pipelines come in stacks of one length, and every product is taken pipeline by pipeline. There is no
padding, and the arithmetic on one pipeline is the same to the bit whatever else is in the stack.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array, diags_array

from pipeemb.embed.vocabulary import Tokens, per_pipeline

HEADS = 4
_NORM_EPSILON = 1e-5


@lru_cache(maxsize=256)
def sinusoids(length: int, width: int) -> np.ndarray:
    angles = np.arange(length)[:, None] / 10_000 ** (np.arange(0, width, 2) / width)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(length, width).astype(np.float32)


class Network:
    """A token's vector is its row of a table, its Transformer output, or the sum of the two."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights = weights
        self.has_transformer = "inputs" in weights
        self._table = diags_array(weights["scales"]).tocsr() if "scales" in weights else weights.get("table")
        self.width: int = (weights["inputs"] if self._table is None else self._table).shape[1]
        self._layers = sorted({name.split(".")[1] for name in weights if name.startswith("layers.")}, key=int)
        self._matrices = {
            name: matrix.T.copy() for name, matrix in weights.items() if name.endswith("weight")
        }

    def __call__(self, features: csr_array, tokens: Tokens, summed: bool) -> np.ndarray:
        """(pipelines, tokens, width), or (pipelines, 1, width) if `summed`."""
        count, parts = len(tokens.lengths), []
        if self._table is not None:
            rows = (per_pipeline(features, tokens) if summed else features) @ self._table
            parts.append(
                (rows.toarray() if "scales" in self.weights else rows).reshape(count, -1, self.width)
            )
        if self.has_transformer:
            context = self._transform(features, count)
            context = context.sum(axis=1, keepdims=True) if summed else context
            parts.append(context @ self.weights["projection"] if parts else context)
        return sum(parts[1:], parts[0])

    def _transform(self, features: csr_array, count: int) -> np.ndarray:
        inputs = self.weights["inputs"]
        vectors = (features @ inputs).reshape(count, -1, inputs.shape[1])
        vectors += sinusoids(*vectors.shape[1:])
        for layer in (f"layers.{number}." for number in self._layers):
            vectors += self._attend(self._norm(vectors, layer + "norm1."), layer + "self_attn.")
            hidden = self._linear(self._norm(vectors, layer + "norm2."), layer + "linear1.")
            vectors += self._linear(np.maximum(hidden, 0, out=hidden), layer + "linear2.")
        return self._norm(vectors, "norm.")

    def _linear(self, vectors: np.ndarray, name: str) -> np.ndarray:
        out = vectors @ self._matrices[name + "weight"]
        out += self.weights[name + "bias"]
        return out

    def _norm(self, vectors: np.ndarray, name: str) -> np.ndarray:
        out = vectors - vectors.mean(axis=2, keepdims=True)
        out /= np.sqrt(np.square(out).mean(axis=2, keepdims=True) + _NORM_EPSILON)
        out *= self.weights[name + "weight"]
        out += self.weights[name + "bias"]
        return out

    def _attend(self, vectors: np.ndarray, name: str) -> np.ndarray:
        count, length, width = vectors.shape
        joined = self._linear(vectors, name + "in_proj_").reshape(count, length, 3, HEADS, -1)
        queries, keys, values = joined.transpose(
            2, 0, 3, 1, 4
        )  # each (pipelines, heads, tokens, width / heads)
        # Keys run down the columns: numpy reduces short rows slowly.
        shares = keys @ queries.swapaxes(2, 3)
        shares -= shares.max(axis=2, keepdims=True)
        shares /= math.sqrt(width / HEADS)
        np.exp(shares, out=shares)
        shares /= shares.sum(axis=2, keepdims=True)
        mixed = (shares.swapaxes(2, 3) @ values).swapaxes(1, 2).reshape(count, length, width)
        return self._linear(mixed, name + "out_proj.")
