"""Training the projection: it learns UMAP's layout, and to keep unseen pipelines near their neighbours."""

from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np
import torch

from pipeemb.atlas.descent import descend, tensor
from pipeemb.atlas.structure.circles import in_disc
from pipeemb.threads import one_thread

_HIDDEN = 96
_STEPS = 900
_ISLANDS_PER_STEP = 3
_BATCH = 128
_NEAREST = 4
_DECAY = 0.05
_FILL = 0.7  # scales true squared distances, whose mean is 2, so that the points fill the unit disc


@one_thread()
def learn_network(
    inputs: np.ndarray, island: np.ndarray, layout: np.ndarray, spreading: float, seed: int, brief: bool
) -> dict[str, np.ndarray]:
    """Weights for `in_disc`, from standardised vectors (n, width) and their layout in unit discs (n, 2)."""
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(island == number) for number in range(island.max() + 1)]
    start = _first_weights(inputs, members, layout, rng)
    all_inputs, all_targets = tensor(inputs), tensor(layout)
    chances = np.array([len(rows) for rows in members]) ** 0.75
    steps = min(max(_STEPS, len(inputs) // 6), 150 + len(inputs)) // (2 if brief else 1)

    def loss_at(weights: Mapping[str, torch.Tensor], _: int) -> torch.Tensor:
        chosen = rng.choice(len(members), _ISLANDS_PER_STEP, p=chances / chances.sum())
        rows, real = _batch([members[number] for number in chosen], rng)
        batch = all_inputs[rows]
        points = in_disc(SimpleNamespace(**weights), batch, torch.tensor(chosen), torch.tanh)
        off_layout = ((points - all_targets[rows]) ** 2).sum(-1)[real].mean()
        return off_layout + _pair_loss(points, batch, real, spreading)

    return descend(start, loss_at, steps, _DECAY)


def _first_weights(
    inputs: np.ndarray, members: list[np.ndarray], layout: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The network starts as each island's ridge regression on its layout."""
    width = inputs.shape[1]
    linear = [
        np.linalg.solve(inputs[rows].T @ inputs[rows] + 0.02 * len(rows) * np.eye(width), inputs[rows].T)
        @ layout[rows]
        for rows in members
    ]
    return {
        "linear": np.array(linear),
        "weights1": rng.normal(0, 1, (width, _HIDDEN)),
        "bias1": rng.normal(0, 0.3, (len(members), _HIDDEN)),
        "weights2": rng.normal(0, _HIDDEN**-0.5, (_HIDDEN, _HIDDEN)),
        "bias2": np.zeros((len(members), _HIDDEN)),
        "weights3": np.zeros((_HIDDEN, 2)),
    }


def _batch(members: list[np.ndarray], rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows (islands, batch) drawn from each island, and which of them are not padding."""
    rows = np.array([np.resize(rng.permutation(part), _BATCH) for part in members])
    real = np.array([np.arange(_BATCH) < len(part) for part in members])
    return torch.tensor(rows), torch.tensor(real)


def _pair_loss(
    points: torch.Tensor, inputs: torch.Tensor, real: torch.Tensor, spreading: float
) -> torch.Tensor:
    """Low where a point's true neighbours are near it on the map, and distances keep their order."""
    pairs = real[:, :, None] & real[:, None, :] & ~torch.eye(_BATCH, dtype=torch.bool)
    counts = real.sum(1)[:, None, None]
    true = _squared_distances(inputs)
    gaps, nearest = true.masked_fill(~pairs, torch.inf).topk(_NEAREST, largest=False)
    mapped = _squared_distances(points)
    closeness = pairs / (1 + mapped * counts)
    share = (closeness.gather(2, nearest) + 1e-9) / (closeness.sum(2, keepdim=True) + 1e-9)
    found = gaps.isfinite()
    surprise = -(share.log() * found).sum() / found.sum().clamp(min=1)
    stress = ((mapped - true * _FILL) ** 2 * pairs).sum() / pairs.sum().clamp(min=1)
    crowding = (closeness**3).sum() / real.sum()
    return surprise + stress + spreading * crowding


def _squared_distances(points: torch.Tensor) -> torch.Tensor:
    lengths = (points**2).sum(-1)
    return (lengths[:, :, None] + lengths[:, None, :] - 2 * points @ points.transpose(1, 2)).clamp(min=0)
