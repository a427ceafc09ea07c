"""Training the landscape's network: it learns UMAP's layout, and then to keep alike pipelines near."""

from collections.abc import Mapping

import numpy as np
import torch

from pipeemb.atlas.descent import descend, tensor
from pipeemb.atlas.field.projection import HEIGHT, WIDTH, in_square
from pipeemb.threads import one_thread

_HIDDEN = 96
_STEPS = 900
_BATCH = 384
_COPYING = 0.25  # the share of the steps that only copy UMAP's layout
_REACH = 0.28  # on the map, of the neighbourhood from which a pipeline's vector is guessed
_ANCHOR, _FILLING = 0.02, 0.45
_SLICES = 16


@one_thread()
def learn_network(
    inputs: np.ndarray, alike: np.ndarray, layout: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Weights for `in_square`. Neighbours on the map should have similar rows of `alike`."""
    rng = np.random.default_rng(seed)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.3 * inputs.std(axis=0).max()) + 1e-9
    width = inputs.shape[1]
    start = {
        "weights1": rng.normal(0, width**-0.5, (width, _HIDDEN)),
        "bias1": rng.normal(0, 0.3, _HIDDEN),
        "weights2": rng.normal(0, _HIDDEN**-0.5, (_HIDDEN, _HIDDEN)),
        "bias2": np.zeros(_HIDDEN),
        "weights3": np.zeros((_HIDDEN, 2)),
        "bias3": np.zeros(2),
    }
    half = np.array([WIDTH, HEIGHT]) / 2
    given, wanted, targets = map(tensor, ((inputs - mean) / spread, alike, evened(layout, rng) * half))

    def loss_at(weights: Mapping[str, torch.Tensor], step: int) -> torch.Tensor:
        rows = torch.tensor(rng.permutation(len(inputs))[:_BATCH])
        points = in_square(weights, given[rows], torch.tanh) * tensor(half)
        loss = ((points - targets[rows]) ** 2).sum(1).mean()
        is_copying = step < _COPYING * _STEPS or len(rows) < 2
        return loss if is_copying else _ANCHOR * loss + _neighbourhood_loss(points, wanted[rows])

    learnt = descend(start, loss_at, _STEPS, 0.02)
    first = learnt["weights1"] / spread[:, None]
    folded = {"weights1": first, "bias1": learnt["bias1"] - mean @ first}
    return {name: array.astype(np.float32) for name, array in (learnt | folded).items()}


def evened(layout: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The points moved until they fill a square from -1 to 1, by sliced optimal transport."""
    points = (layout - layout.mean(axis=0)) / (layout.std(axis=0) + 1e-9) / np.sqrt(3)
    even = rng.uniform(-1, 1, points.shape)
    for _ in range(60):
        angles = (rng.random() + np.arange(_SLICES)) * np.pi / _SLICES
        directions = np.array([np.cos(angles), np.sin(angles)])
        along = points @ directions
        wanted = np.take_along_axis(np.sort(even @ directions, axis=0), along.argsort(0).argsort(0), 0)
        points += 2 * (wanted - along) @ directions.T / _SLICES
    return points.clip(-1, 1)


def _neighbourhood_loss(points: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
    """Low where each vector is near the mean of its neighbours', and the points are equally dense everywhere.

    The first is a smooth form of the explained share.
    """
    scaled, count = points / _REACH, len(points)
    lengths = (scaled**2).sum(1)
    exponent = (2 * scaled @ scaled.T - lengths - lengths[:, None]).clamp(min=-30)
    closeness = exponent.fill_diagonal_(-torch.inf).exp()
    crowd = closeness.sum(1, keepdim=True)
    unexplained = ((closeness @ vectors / crowd - vectors) ** 2).sum(1).mean()
    # The squared difference from an even density, less a constant. `inside` is what the edges leave of it.
    half = torch.tensor([WIDTH, HEIGHT]) / 2 / _REACH
    inside = (((half - scaled).erf() + (half + scaled).erf()) / 2).prod(1)
    density = crowd[:, 0] / (count - 1) * WIDTH * HEIGHT / (torch.pi * _REACH**2)
    return unexplained + _FILLING * (density - 2 * inside).mean()
