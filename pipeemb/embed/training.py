"""`train`: an encoder for a space, by either objective."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeemb.embed.encoder import Encoder
from pipeemb.embed.inference import Network
from pipeemb.embed.settings import Reserve, Settings
from pipeemb.errors import PipeembError, require
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

if TYPE_CHECKING:
    import torch


def train(
    space: Space,
    exclude: Iterable[Pipeline] = (),
    seed: int = 0,
    *,
    device: str | None = None,
    **options: Any,
) -> Encoder:
    """Train an encoder on four fifths of the space, less `exclude`. A GPU is used where there is one.

    `options` are the fields of `Settings`. With objective="metric", the default, squared Euclidean
    distance is fitted to tree-edit distance, between vectors joined by `aggregate`: "sum", "mean" or
    "concat". objective="reconstruct" is the paper's autoencoder.
    """
    require(space, Space, "The space", "Load one with pe.load_space.")
    return train_with(space, Settings(seed=seed, **options), exclude, device)


def train_with(
    space: Space, settings: Settings, exclude: Iterable[Pipeline] = (), device: str | None = None
) -> Encoder:
    settings = settings.for_space(space)
    reserve = Reserve(int(space.adopt(pipeline).id, 16) for pipeline in exclude if pipeline in space)

    from pipeemb.embed import metric, reconstruction
    from pipeemb.embed.model import encoder_weights

    objective = metric if settings.objective == "metric" else reconstruction
    with _seeded(settings.seed, device) as chosen:
        model, length, history = objective.fit(space, settings, reserve, chosen)
    weights = encoder_weights(model)
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise PipeembError(f"Training diverged. Use a learning rate below {settings.learning_rate:g}.")
    return Encoder(space, settings, model.vocabulary, Network(weights), reserve, length, history)


@contextmanager
def _seeded(seed: int, name: str | None) -> Iterator["torch.device"]:
    """Yield the device with its random state seeded, and give the caller's state back afterwards."""
    import torch

    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        if device.type not in ("cpu", "cuda"):
            raise RuntimeError(name)
        device = torch.empty(0, device=device).device
    except (AssertionError, RuntimeError) as error:
        raise PipeembError(f"torch cannot train on {name!r} here. Use cpu, or cuda with a GPU.") from error
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), torch.enable_grad():
        for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
            generator.manual_seed(seed)
        yield device
