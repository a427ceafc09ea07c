"""The metric objective: squared Euclidean distance is regressed on tree-edit distance."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle, islice
from random import Random
from typing import Any

import numpy as np
import torch

from pipeemb.distance import PackedTrees, distance_matrix, pair_seconds
from pipeemb.distance.matrix import usable_threads
from pipeemb.embed.model import MetricModel, WeightedCounts
from pipeemb.embed.settings import Reserve, Settings
from pipeemb.embed.vocabulary import Tokens, Vocabulary
from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress
from pipeemb.space import Space
from pipeemb.threads import one_thread

GROUP = 8
GROUPS_PER_BATCH = 12
MAX_ATTENDED_NODES = 80  # in a typical pipeline; past this, attention costs too much and adds little
_CURVE_POINTS = 25
_HEAD_START_RATE = 0.06  # of the learning rate: weights outside the Transformer start close to the answer
_CONCAT_RATE = 0.5  # concat's start far from it, as one more token early on shifts all the others
_PROBE = 100
_TRIES = 20

# The default plan is sized from these costs on a typical core, never from the clock, so that it repeats.
_DEFAULT_STEPS = 1_000
_DEFAULT_SECONDS = 15.0
_POOL_NODES_PER_STEP = 160
_STEP_SECONDS, _TOKEN_SECONDS, _WEIGHT_SECONDS, _MOST_DISTANCE_SECONDS = 3e-3, 6e-6, 8e-9, 0.04

Model = MetricModel | WeightedCounts
Batch = tuple[Tokens, np.ndarray]


def fit(
    space: Space, settings: Settings, reserve: Reserve, device: torch.device
) -> tuple[Model, int, list[dict[str, float | None]]]:
    """The model, the most tokens in a pipeline that was drawn, and the learning curve."""
    probe = space.sample(_PROBE, settings.seed, stratified=True)
    nodes = float(np.mean([len(pipeline.tokens()) for pipeline in probe]))
    size = settings.size or round(_POOL_NODES_PER_STEP * (settings.steps or _DEFAULT_STEPS) / nodes)
    is_long = nodes > MAX_ATTENDED_NODES and settings.dimensions is None
    if is_long and settings.aggregate == "concat":
        raise PipeembError(
            f"The pipelines of {space.name} have about {nodes:,.0f} tokens, which makes concat's vectors "
            "too long. Train for sum or mean, or set few dimensions."
        )
    vocabulary = Vocabulary.of(space, settings, segments=2 if is_long else 4)

    def pool_of(count: int, wanted: Callable[[Pipeline], bool]) -> _Pool:
        return _Pool(_groups(space, count, wanted, settings.seed, 4 * nodes + 20), vocabulary, settings)

    pool = pool_of(min(size, GROUP * len(probe)) if len(probe) < _PROBE else size, reserve.allows)
    probed = vocabulary.tokenise(probe).lengths
    length = int(pool.tokens.lengths.max(initial=probed.max()))
    with one_thread():
        model: Model = WeightedCounts(vocabulary, settings.aggregate)
        if not is_long:
            needed = vocabulary.ramps.stop + vocabulary.places / 4
            width = settings.dimensions or min(256, 64 * math.ceil(needed / 64))
            examples = pool.tokens.take(np.arange(0, pool.count * GROUP, 1 + pool.count // 500))
            model = MetricModel(vocabulary, examples, width, settings.aggregate)
        # A mean divides by the number of tokens, so its vectors start, and move, that many times as far.
        scale = float(probed.mean()) if settings.aggregate == "mean" else 1.0
        for weight in model.parameters(recurse=False):
            weight.data *= scale
        model.to(device)
        if settings.steps == 0 or not pool.count:
            return model, length, []
        reserved = pool_of(pool.per_batch * GROUP, reserve.holds)
        test = reserved.batch(np.arange(reserved.count)) if reserved.count else None
        steps = settings.steps or _default_steps(model, pool)
        share = _CONCAT_RATE if settings.aggregate == "concat" else _HEAD_START_RATE * scale
        history = _descend(model, pool.batches(steps, settings.seed), test, steps, settings, share)
        return model, length, history


def _groups(
    space: Space, size: int, wanted: Callable[[Pipeline], bool], seed: int, most_nodes: float
) -> list[list[Pipeline]]:
    """Groups of relatives, as random pairs alone would teach nothing about short distances."""
    count, rng = math.ceil(size / GROUP), Random(seed)

    def suits(pipeline: Pipeline) -> bool:
        # One giant from a recursive grammar would pad its whole batch.
        return wanted(pipeline) and len(pipeline.tokens()) <= most_nodes

    def group(founder: Pipeline) -> list[Pipeline]:
        members = [founder]
        while len(members) < GROUP:
            vary = space.resample if len(members) % 2 == 0 else space.mutate
            parent = founder if len(members) % 2 == 0 else members[-1]
            members.append(next(filter(suits, (vary(parent, rng) for _ in range(_TRIES))), founder))
        return members

    founders = space.sample(count - count // 3, seed, stratified=True, where=suits)
    founders += space.sample(count // 3, seed + 1, where=suits)
    return [group(founder) for founder in islice(cycle(founders), count)]


class _Pool:
    """Groups of pipelines, prepared once and drawn from for every batch."""

    def __init__(self, groups: list[list[Pipeline]], vocabulary: Vocabulary, settings: Settings) -> None:
        pipelines = [pipeline for group in groups for pipeline in group]
        self.count = len(groups)
        self.tokens = vocabulary.tokenise(pipelines)
        self.packed = PackedTrees(pipelines, settings.tags, settings.cost or "unit")
        self.pair_seconds = pair_seconds(self.packed, GROUP * GROUPS_PER_BATCH) if groups else math.inf
        affordable = int(math.sqrt(2 * _MOST_DISTANCE_SECONDS / self.pair_seconds) / GROUP)
        self.per_batch = min(self.count, GROUPS_PER_BATCH, max(2, affordable))

    def batch(self, groups: np.ndarray) -> Batch:
        rows = (groups[:, None] * GROUP + np.arange(GROUP)).ravel()
        return self.tokens.take(rows), distance_matrix(self.packed, rows, threads=1)

    def batches(self, steps: int, seed: int) -> Iterator[Batch]:
        """A second thread, where one is allowed, works out the distances a few batches ahead."""
        rng = np.random.default_rng(seed)
        if usable_threads() == 1:
            yield from (self.batch(rng.choice(self.count, self.per_batch, False)) for _ in range(steps))
            return
        ahead: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(1) as helper:
            for step in range(steps):
                while len(ahead) < min(4, steps - step):
                    ahead.append(helper.submit(self.batch, rng.choice(self.count, self.per_batch, False)))
                yield ahead.popleft().result()


def _default_steps(model: Model, pool: _Pool) -> int:
    size = pool.per_batch * GROUP
    network = _STEP_SECONDS + _WEIGHT_SECONDS * sum(weight.numel() for weight in model.parameters())
    padded = size * np.quantile(pool.tokens.lengths, 0.95)
    network += padded * _TOKEN_SECONDS * (1 + padded / size / 60 if isinstance(model, MetricModel) else 0.05)
    affordable = _DEFAULT_SECONDS / max(network, size**2 / 2 * pool.pair_seconds)
    return int(np.clip(min(affordable, 100 + 5 * pool.count), 10, _DEFAULT_STEPS))


def _loss(model: Model, batch: Batch) -> torch.Tensor:
    vectors = model(batch[0])
    distances = torch.as_tensor(batch[1], dtype=vectors.dtype, device=vectors.device)
    vectors = vectors - vectors.mean(dim=0)  # keeps the subtraction below precise
    products = vectors @ vectors.T
    squared = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return ((squared - distances).square() / (distances + 1)).mean()


def _descend(
    model: Model, batches: Iterator[Batch], test: Batch | None, steps: int, settings: Settings, share: float
) -> list[dict[str, float | None]]:
    """The weights outside the Transformer learn at `share` times the rate."""
    rate, named = settings.learning_rate or 0, list(model.named_parameters())
    fresh = [weight for name, weight in named if name.startswith("transformer.")]
    started = [weight for name, weight in named if not name.startswith("transformer.")]
    rates: list[dict[str, Any]] = [{"params": started, "lr": rate * share}, {"params": fresh}]
    optimiser = torch.optim.Adam(rates, rate, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.1 * steps), 1, (steps - step) / (0.7 * steps))
    )
    history: list[dict[str, float | None]] = []
    losses = []
    with progress("Training the encoder", steps) as report:
        for step, batch in enumerate(batches, start=1):
            optimiser.zero_grad()
            loss = _loss(model, batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
            if step % math.ceil(steps / _CURVE_POINTS) == 0 or step == steps:
                with torch.no_grad():
                    test_loss = _loss(model, test).item() if test else None
                history.append({"step": step, "train_loss": float(np.mean(losses)), "test_loss": test_loss})
                losses.clear()
            report(step)
    return history
