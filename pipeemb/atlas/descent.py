"""The training loop of the small networks that place pipelines."""

from collections.abc import Callable, Mapping

import numpy as np
import torch

from pipeemb.progress import progress

_RATE, _WARMING_STEPS = 0.01, 30


def descend(
    start: Mapping[str, np.ndarray],
    loss_at: Callable[[Mapping[str, torch.Tensor], int], torch.Tensor],
    steps: int,
    decay: float,
) -> dict[str, np.ndarray]:
    """`loss_at` takes the weights and the step."""
    weights = {name: tensor(array).requires_grad_() for name, array in start.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=decay, fused=True)
    with progress("Fitting the map", steps) as report:
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = _RATE * min(1 - step / steps, (step + 1) / _WARMING_STEPS)
            optimiser.zero_grad()
            loss_at(weights, step).backward()
            optimiser.step()
            report(step + 1)
    return {name: each.detach().numpy() for name, each in weights.items()}


def tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
