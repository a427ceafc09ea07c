"""Training the profiles' network, in torch. `profiles.py` runs the same weights without it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.stats import spearmanr
from torch import Tensor, nn
from torch.nn import functional

from pipeemb.evaluate.registry import find
from pipeemb.knowledge import Knowledge
from pipeemb.knowledge.boosters import booster_of, columns_in, fits_in, with_early_stopping
from pipeemb.knowledge.facts import TIMED, Facts, facts_in
from pipeemb.progress import progress
from pipeemb.surrogate.features import Features, Meanings
from pipeemb.surrogate.profiles import USUAL_GROWTH, USUAL_ROWS, Profiles
from pipeemb.surrogate.targets import Targets
from pipeemb.threads import one_thread

NUMBERS = 24
RAMPS = 4
TIMES = 4  # numbers for the fit time: its growth with columns, classes and rows, and its level
_FIRST = 256  # units; the second layer has half as many
_FOR_ONE_MODEL = 128, 2500  # units and steps, as more of either predicts unseen datasets no better
_BATCH = 256
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 30, 600, 5000
_RATE, _DECAY, _DROPOUT = 4e-3, 1.0, 0.12
_SHRINKING = 1.5  # how many results' worth pulls a dataset's vector towards the common one
_SHRINKING_OF_FACTS = 4  # times as strong, on what a fact adds to every vector
_TIME_WEIGHT = 0.01
_FAMILIAR_DATASETS, _FAMILIAR_SHARE, _MOST_FAMILIAR = 6, 0.4, 300
_HELD_BACK_ONE_IN, _FEWEST_JUDGED = 20, 10


class Plain(nn.Module):
    """From a row of the features to `NUMBERS` numbers and a few more for the fit time."""

    def __init__(self, features: csr_array | np.ndarray, first: int = _FIRST) -> None:
        super().__init__()
        second = first // 2
        self.features = features
        self.first = nn.Parameter(0.15 * torch.randn(features.shape[1], first))
        self.first_bias = nn.Parameter(torch.zeros(first))
        self.second = nn.Parameter(torch.randn(first, second) / first**0.5)
        self.second_bias = nn.Parameter(torch.zeros(second))
        self.last = nn.Parameter(0.3 * torch.randn(second, NUMBERS + TIMES) / second**0.5)
        self.direct = nn.Parameter(torch.zeros(features.shape[1], NUMBERS + TIMES))

    def forward(self, rows: np.ndarray) -> Tensor:
        features = torch.from_numpy(_dense(self.features[rows]))
        hidden = functional.dropout((features @ self.first + self.first_bias).relu(), _DROPOUT, self.training)
        return (hidden @ self.second + self.second_bias).relu() @ self.last + features @ self.direct


class _Datasets(nn.Module):
    """A vector for each metric and dataset: the metric's, the facts', the dataset's and its own, summed."""

    def __init__(self, targets: Targets) -> None:
        super().__init__()
        metrics, datasets = len(targets.metrics), len(targets.datasets)
        self.common = nn.Parameter(0.05 * torch.randn(metrics, 1, NUMBERS) + 0.1 * torch.randn(NUMBERS))
        self.shared = nn.Parameter(0.01 * torch.randn(datasets, NUMBERS))
        self.own = nn.Parameter(torch.zeros(metrics, datasets, NUMBERS))
        self.offsets = nn.Parameter(torch.full((metrics, datasets), 0.6))
        known = np.isfinite(targets.facts)
        means = np.nansum(targets.facts, axis=0) / known.sum(axis=0).clip(1)
        self.facts = torch.tensor(np.where(known, targets.facts, means), dtype=torch.float32)
        self.by_facts = nn.Parameter(torch.zeros(self.facts.shape[1], NUMBERS))
        self.seconds_by_facts = nn.Parameter(torch.zeros(TIMES - 2))
        times = targets.log_seconds
        self.log_seconds = nn.Parameter(
            torch.full((datasets,), float(times.data.mean()) if times.nnz else 0.0)
        )

    @property
    def vectors(self) -> Tensor:
        return self.common + (self.facts - self.facts.mean(0)) @ self.by_facts + self.shared + self.own


def train(knowledge: Knowledge, seed: int = 0) -> Profiles:
    """One pipeline in twenty is held back, to measure the skill."""
    targets, features, matrix, fits = _examples(knowledge)
    order = np.random.default_rng(seed).permutation(fits.max() + 1)
    # Pipelines that were measured everywhere, as defaults are, teach too much to be held back.
    counts = np.zeros(len(order))
    np.maximum.at(counts, fits, np.diff(targets.scores.indptr))
    usual = order[counts[order] <= 2 * np.median(counts)]
    held = np.isin(fits, usual[: max(len(usual) // _HELD_BACK_ONE_IN, min(len(usual) // 5, 100))])
    first, steps = _FOR_ONE_MODEL if isinstance(features, Meanings) else (_FIRST, _MOST_STEPS)
    network, weights = fit(lambda: Plain(matrix, first), targets, np.flatnonzero(~held), seed, steps)
    weights |= {name: weight.detach().numpy() for name, weight in network.named_parameters()}
    weights = {name: weight.astype(np.float16).astype(np.float32) for name, weight in weights.items()}
    profiles = Profiles(features, weights, targets.datasets, targets.metrics, targets.metrics[0], {})
    outputs = profiles.outputs_of(_dense(matrix[np.flatnonzero(held)]))
    known = [] if isinstance(features, Meanings) else familiar(targets)
    return replace(profiles, familiar=known, skills=_skills(profiles, outputs, targets.scores[held]))


def _examples(knowledge: Knowledge) -> tuple[Targets, Features, csr_array | np.ndarray, np.ndarray]:
    """With each pipeline's features, and a number that it shares with other readings of the same fit."""
    table, metrics, facts = knowledge.measurements, list(knowledge.metrics), facts_in(knowledge)
    if booster := booster_of(knowledge.space):
        targets = Targets.of(with_early_stopping(table, metrics), metrics, facts)
        columns = columns_in(targets.texts)
        meanings = Meanings.of_values(booster, columns, RAMPS)
        return targets, meanings, meanings.of_columns(columns), fits_in(targets.texts)
    targets = Targets.of(table, metrics, facts)
    pipelines = [knowledge.pipelines[text] for text in targets.texts]
    # Data with gaps admits only pipelines that impute, so the network would take an imputer for a sign of
    # those datasets, and credit it with what is peculiar to them.
    steps = {step.value for pipeline in pipelines for step in pipeline.steps if not step.qualified}
    imputers = [name for name in sorted(steps) if (part := find(name)) and part.kind == "imputer"]
    features = Features.of(pipelines, RAMPS, imputers)
    return targets, features, features(pipelines), np.arange(len(pipelines))


def _dense(matrix: csr_array | np.ndarray) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def familiar(targets: Targets) -> list[str]:
    """The pipelines that were measured on many of the datasets; of very many, those that did best."""
    scores = targets.scores[:, : len(targets.datasets)]
    counts, datasets = np.diff(scores.indptr), len(np.unique(scores.indices))
    fewest = max(min(_FAMILIAR_DATASETS, datasets), _FAMILIAR_SHARE * datasets)
    rows = np.flatnonzero(counts >= fewest)
    rows = rows[np.argsort(scores.sum(axis=1)[rows] / counts[rows], kind="stable")]
    return [targets.texts[row] for row in rows[:_MOST_FAMILIAR]]


@one_thread()
def fit(
    make: Callable[[], nn.Module],
    targets: Targets,
    rows: np.ndarray,
    seed: int,
    most_steps: int = _MOST_STEPS,
) -> tuple[nn.Module, dict[str, np.ndarray]]:
    """A network from rows of `targets` to numbers, trained on `rows`, and the weights of the datasets."""
    steps = int(np.clip(_EPOCHS * len(rows) / _BATCH, _FEWEST_STEPS, most_steps))
    per_batch = targets.scores[rows].nnz * min(1, _BATCH / len(rows))
    rng = np.random.default_rng(seed)
    facts = torch.tensor(targets.facts, dtype=torch.float32)
    sizes, shapes = (facts[:, 0] - Facts(USUAL_ROWS).numbers()[0]).nan_to_num(), facts[:, TIMED].nan_to_num()
    with torch.random.fork_rng(), progress("Learning from the knowledge", steps) as report:
        torch.manual_seed(seed)
        network, datasets = make(), _Datasets(targets)
        groups: list[dict[str, Any]] = [
            {"params": network.parameters()},
            {"params": datasets.parameters(), "weight_decay": 0},
        ]
        optimiser = torch.optim.AdamW(groups, _RATE, weight_decay=_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps, pct_start=0.1)
        waiting = np.empty(0, int)
        for step in range(steps):
            if len(waiting) < _BATCH:
                waiting = rng.permutation(rows)
            batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
            outputs = network(batch)
            scores = outputs[:, :NUMBERS] @ datasets.vectors.flatten(0, 1).T + datasets.offsets.flatten()
            loss = _squared_error(scores, targets.scores[batch]) / per_batch
            log_seconds = outputs[:, -1:] + (USUAL_GROWTH + outputs[:, -2:-1]) * sizes + datasets.log_seconds
            log_seconds += (datasets.seconds_by_facts + outputs[:, NUMBERS:-2]) @ shapes.T
            times = _squared_error(log_seconds, targets.log_seconds[batch])
            loss += _TIME_WEIGHT * len(targets.metrics) * times / per_batch
            spread = len(targets.metrics) * datasets.shared.square().sum() + 4 * datasets.own.square().sum()
            spread += _SHRINKING_OF_FACTS * len(targets.metrics) * datasets.by_facts.square().sum()
            spread += (
                _TIME_WEIGHT * len(targets.metrics) * datasets.log_seconds.var(correction=0) * len(facts)
            )
            loss += _SHRINKING * spread / targets.scores.nnz
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            report(step + 1)
    names = ["vectors", "offsets", "facts", "by_facts"]
    if targets.log_seconds.nnz:
        names += ["log_seconds", "seconds_by_facts"]
    weights = {name: getattr(datasets, name).detach().numpy() for name in names}
    # Other facts reorder the pipelines, and leave their mean score as it is.
    usual = network.eval()(rng.permutation(rows)[: 20 * _BATCH])[:, :NUMBERS].mean(0).detach().numpy()
    weights["by_facts"] = np.column_stack([weights["by_facts"], -weights["by_facts"] @ usual])
    measured = np.bincount(targets.scores.indices, minlength=targets.scores.shape[1]) > 0
    return network, weights | {"measured": measured.reshape(weights["offsets"].shape)}


def _squared_error(predicted: Tensor, known: csr_array) -> Tensor:
    cells = known.tocoo()
    places = torch.from_numpy(cells.row.astype(np.int64) * known.shape[1] + cells.col)
    return (predicted.flatten().index_select(0, places) - torch.from_numpy(cells.data)).square().sum()


def _skills(profiles: Profiles, outputs: np.ndarray, known: csr_array) -> dict[str, float]:
    """How well the other datasets' mean orders these pipelines' scores, pooled over the datasets."""
    skills, count = {}, len(profiles.learnt_from)
    for number, metric in enumerate(profiles.metrics):
        scores = profiles.in_metric(metric).scores_of(outputs)
        cells = known[:, number * count + np.flatnonzero(profiles.weights["measured"][number])].tocoo()
        others = scores.sum(axis=1)[cells.row] - scores[cells.row, cells.col] * (scores.shape[1] > 1)
        if cells.nnz >= _FEWEST_JUDGED and np.ptp(cells.data) > 0 and np.ptp(others) > 0:
            skills[metric] = round(float(spearmanr(others, cells.data).statistic), 4)
    return skills
