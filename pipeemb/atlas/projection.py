"""The fitted function from an embedding to the map, in numpy alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Projection:
    """A small network puts a vector in the unit disc, which is then moved and scaled onto its island."""

    means: np.ndarray  # (islands, width)
    spreads: np.ndarray  # (islands,)
    linear: np.ndarray  # (islands, width, 2)
    weights1: np.ndarray  # (width, hidden)
    bias1: np.ndarray  # (islands, hidden)
    weights2: np.ndarray  # (hidden, hidden)
    bias2: np.ndarray  # (islands, hidden)
    weights3: np.ndarray  # (hidden, 2)
    centres: np.ndarray  # (islands, 2)
    radii: np.ndarray  # (islands,)

    def __call__(self, vectors: np.ndarray, island: np.ndarray) -> np.ndarray:
        positions = np.empty((len(vectors), 2))
        for number in np.unique(island):
            rows = island == number
            inputs = (vectors[rows].astype(float) - self.means[number]) / self.spreads[number]
            positions[rows] = self.centres[number] + self.radii[number] * in_disc(
                self, inputs, number, np.tanh
            )
        # Single precision hides the last bits, in which a matrix product depends on the size of its batch.
        return positions.astype(np.float32).astype(float)


def in_disc(network: Any, inputs: Any, island: Any, tanh: Any) -> Any:
    """The network, on numpy arrays or in training on torch tensors: (..., n, width) to (..., n, 2)."""
    hidden = inputs @ network.weights1 + network.bias1[island][..., None, :]
    hidden = hidden * (1 + tanh(hidden)) / 2
    hidden = hidden @ network.weights2 + network.bias2[island][..., None, :]
    hidden = hidden * (1 + tanh(hidden)) / 2
    free = hidden @ network.weights3 + inputs @ network.linear[island]
    return free / (1 + (free**2).sum(-1)[..., None] ** 2) ** 0.25
