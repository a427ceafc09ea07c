"""The paper's objective: a decoder must write each pipeline out again from the encoder's vectors."""

import math
from collections.abc import Callable

import numpy as np
import torch

from pipeemb.distance import affordable, tree_distances
from pipeemb.embed.agreement import Yardstick, vector_distances
from pipeemb.embed.model import Autoencoder
from pipeemb.embed.settings import Reserve, Settings
from pipeemb.embed.vocabulary import Tokens, Vocabulary
from pipeemb.errors import PipeembError
from pipeemb.progress import progress
from pipeemb.space import Space

BATCH = 32
PATIENCE, LEAST_GAIN = 5, 1e-8
MAX_TOKENS = 512
_WATCHED, _WATCHED_SECONDS = 200, 1.0


def fit(
    space: Space, settings: Settings, reserve: Reserve, device: torch.device
) -> tuple[Autoencoder, int, list[dict[str, float | None]]]:
    """The model, the most tokens in a pipeline that was drawn, and the learning curve."""
    assert settings.size and settings.dimensions and settings.epochs and settings.learning_rate
    vocabulary = Vocabulary.of(space, settings, segments=4)
    training = vocabulary.tokenise(space.sample(settings.size, settings.seed, where=reserve.allows))
    if not len(training.lengths):
        raise PipeembError(
            f"Every pipeline of {space.name} is reserved or excluded, so none is left to learn."
        )
    test = vocabulary.tokenise(space.sample(math.ceil(settings.size / 4), settings.seed, where=reserve.holds))
    length = int(max(training.lengths.max(), test.lengths.max(initial=0)))
    if length > MAX_TOKENS:
        raise PipeembError(
            f"{space.name} has pipelines of {length:,} tokens; reconstruction takes {MAX_TOKENS} at most. "
            "Use the metric objective."
        )

    spearman = _watch(space, settings, reserve, vocabulary)
    model = Autoencoder(vocabulary, settings.dimensions).to(device)
    optimiser = torch.optim.Adam(model.parameters(), settings.learning_rate, (0.9, 0.98), 1e-9, fused=True)
    rng = np.random.default_rng(settings.seed)
    history: list[dict[str, float | None]] = []
    losses: list[float] = []
    count = len(training.lengths)
    with progress("Training the encoder", settings.epochs * count) as report:
        while len(losses) < settings.epochs and not has_converged(losses):
            model.train()
            total = 0.0
            for index, batch in enumerate(_batches(training, rng.permutation(count))):
                optimiser.zero_grad()
                loss = model(batch)
                loss.backward()
                optimiser.step()
                total += loss.item() * len(batch.kinds)
                report(len(losses) * count + index * BATCH, f"epoch {len(losses) + 1}")
            losses.append(total / len(training.kinds))
            model.eval()
            reserved = {"test_loss": _test(model, test), "spearman": spearman(model)}
            history.append({"epoch": len(losses), "train_loss": losses[-1], **reserved})
    return model, length, history


def has_converged(losses: list[float]) -> bool:
    """The paper's early stop. It watches the training loss, so that reserved pipelines steer nothing."""
    return len(losses) > PATIENCE and not min(losses[-PATIENCE:]) < min(losses[:-PATIENCE]) - LEAST_GAIN


def _watch(
    space: Space, settings: Settings, reserve: Reserve, vocabulary: Vocabulary
) -> Callable[[Autoencoder], float | None]:
    """A measure of a model: Spearman's correlation of its Euclidean distances with tree-edit distance.

    The reserved pipelines are the same for every seed and setting, so that curves can be compared.
    """
    sample, cost = space.sample(_WATCHED, stratified=True, where=reserve.holds), settings.cost or "unit"
    short = [pipeline for pipeline in sample if len(pipeline.tokens(settings.tags)) <= MAX_TOKENS]
    pipelines = affordable(short, _WATCHED_SECONDS, settings.tags, cost)
    if len(pipelines) < 3:
        return lambda _: None
    yardstick = Yardstick(tree_distances(pipelines, tags=settings.tags, cost=cost))
    tokens = vocabulary.tokenise(pipelines)

    @torch.no_grad()
    def spearman(model: Autoencoder) -> float | None:
        vectors = model.embed(tokens, settings.aggregate)
        products = (vectors @ vectors.T).cpu().numpy()
        found = yardstick.measure(vector_distances(products, "euclidean"))["spearman"]
        return found if math.isfinite(found) else None

    return spearman


def _batches(tokens: Tokens, order: np.ndarray) -> list[Tokens]:
    return [tokens.take(order[start : start + BATCH]) for start in range(0, len(order), BATCH)]


@torch.no_grad()
def _test(model: Autoencoder, tokens: Tokens) -> float | None:
    losses = [
        model(batch).item() * len(batch.kinds) for batch in _batches(tokens, np.argsort(tokens.lengths))
    ]
    return sum(losses) / len(tokens.kinds) if losses else None
