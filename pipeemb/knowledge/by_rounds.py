"""Measuring knowledge of a boosted model on one dataset: many fits, each read after several rounds."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.data import Dataset, splits
from pipeemb.evaluate.metrics import EVERY_METRIC, metrics_for
from pipeemb.evaluate.rounds import ROUNDS
from pipeemb.evaluate.workers import Job, Outcome, Workers
from pipeemb.knowledge.boosters import RATE, TRAINED_ON
from pipeemb.progress import progress
from pipeemb.space import Range, Space

MOST_ROWS, _MOST_SCORED_ROWS = 20_000, 3_000
_BATCH, _RANDOM_BATCHES, _NEAR_IN_BATCH, _PARENTS = 5, 3, 2, 3
_ANYWHERE, _AT_DEFAULT = 0.15, 0.1  # the chances that a value is not drawn from its usual range
_STAGES, _STAGE_FACTOR = 8, 1.75
_SHARE_OF_LIMIT = 0.25  # of the time limit, after which a fit takes no more rounds
_LENGTHS = Range(10, 120, integer=False, log=True)  # rate times rounds; longer fits only overfit further
_USUAL = {
    "learning_rate": (0.01, 0.4),
    "num_leaves": (4, 200),
    "max_depth": (2, 14),
    "min_child_samples": (2, 120),
    "min_child_weight": (0.01, 30),
    "min_split_gain": (1e-4, 2),
    "gamma": (1e-3, 6),
    "subsample": (0.4, 1),
    "subsample_freq": (0, 3),
    "colsample_bytree": (0.3, 1),
    "colsample_bylevel": (0.6, 1),
    "reg_alpha": (1e-3, 10),
    "reg_lambda": (1e-2, 50),
}
# Their chances of staying at the default.
_SELDOM_TUNED = {
    "min_split_gain": 0.5,
    "gamma": 0.3,
    "colsample_bylevel": 0.5,
    "extra_trees": 0.4,
    "reg_alpha": 0.2,
}

Values = dict[str, Any]
Rows = list[dict[str, Any]]


def measure_by_rounds(
    space: Space,
    data: Dataset,
    fits: int,
    *,
    rows: int | None,
    known: pd.DataFrame,
    record: Callable[[Rows], None],
    seed: int,
    pool: Callable[..., Any] = Workers,
    **pool_options: Any,
) -> None:
    """Fit the defaults and about so many `fits`, and `record` the results of each that `known` lacks.

    Each batch depends only on those before it, so asking for more fits later goes on from the same ones.
    """
    fold = _split(data, min(rows or MOST_ROWS, len(data.y) * 2 // 3), seed)
    domains = {name: domain for name, domain in space.parameters.items() if name != space.predictor_parameter}
    default = {name: value for name, value in space.params(space.default).items() if name in domains}
    metric = TRAINED_ON[data.task]
    losses = dict(zip(known["pipeline"], known.get(metric, known["rows"] * np.nan), strict=True))
    scored: list[tuple[float, Values]] = []

    def texts(origin: str, values: Values) -> dict[int, str]:
        counts = (
            [values[ROUNDS]]
            if origin == "default"
            else _stages(values[ROUNDS], space.dimensions[ROUNDS].marks[0])
        )
        return {count: space.from_config(values | {ROUNDS: count}).text for count in counts}

    with ExitStack() as stack, progress(data.name, fits) as report:
        started = cache(lambda: stack.enter_context(pool(data, **pool_options)))
        for number in range(math.ceil(fits / _BATCH)):
            best = [values for _, values in sorted(scored, key=lambda each: each[0])]
            chosen = _batch(domains, default, best, number, Random(f"{data.name} {seed} {number}"))
            jobs = [
                Job(
                    space.from_config(values),
                    *fold,
                    EVERY_METRIC,
                    False,
                    seed,
                    (origin, own),
                    None,
                    tuple(own),
                    started().time_limit * _SHARE_OF_LIMIT,
                )
                for origin, values in ([("default", default), *chosen] if number == 0 else chosen)
                if next(iter((own := texts(origin, values)).values())) not in losses
            ]
            for job, outcome in started().run(jobs) if jobs else ():
                record(results := _results(data, job, outcome))
                losses |= {row["pipeline"]: row[metric] for row in results}
            for origin, values in chosen:
                reached = [losses.get(text, math.nan) for text in texts(origin, values).values()]
                if not np.isnan(reached).all():
                    scored.append((float(np.nanmin(reached)), values))
            report((number + 1) * _BATCH, "fits")


def _results(data: Dataset, job: Job, outcome: Outcome) -> Rows:
    """Five digits keep the file small. A fit that failed has one row, at its fewest rounds."""
    origin, texts = job.tag
    facts = {"dataset": data.name, "origin": origin, "rows": len(job.train_rows), "status": outcome.status}
    return [
        facts
        | {"pipeline": texts[count], "seconds": seconds}
        | {name: float(f"{losses.get(name, math.nan):.5g}") for name in metrics_for(data.task)}
        for count, seconds, losses in outcome.stages or [(min(texts), outcome.seconds, {})]
    ]


def _split(data: Dataset, rows: int, seed: int) -> splits.Fold:
    """So many training rows, and others to score on that share no group with them and are no earlier."""
    groups = np.arange(len(data.y)) if data.groups is None else pd.factorize(data.groups)[0]
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    order = np.argsort(shuffled if data.times is None else data.times, kind="stable")
    train, rest = order[:rows], order[rows:]
    rest = rest[~np.isin(groups[rest], groups[train])]
    return (np.sort(train), np.sort(rest[:_MOST_SCORED_ROWS])) if len(rest) else data.split_rows(1 / 3, seed)


def _batch(
    domains: Mapping[str, Any], default: Values, best: Sequence[Values], number: int, rng: Random
) -> list[tuple[str, Values]]:
    """Each fit's origin and values. `best` has the earlier fits, the best first."""
    near = _NEAR_IN_BATCH if best and number >= _RANDOM_BATCHES else 0
    chosen = [("random", _drawn(domains, default, rng)) for _ in range(_BATCH - near)]
    chosen += [("near", _moved(domains, default, rng.choice(best[:_PARENTS]), rng)) for _ in range(near)]
    for _, values in chosen:
        rounds = domains[ROUNDS]
        values[ROUNDS] = rounds.at(
            min(rounds.position(_LENGTHS.draw(rng) / values[RATE]), rng.uniform(0.8, 1))
        )
    return chosen


def _stages(rounds: int, fewest: float) -> list[int]:
    counts = (round(rounds / _STAGE_FACTOR**stage) for stage in reversed(range(_STAGES)))
    return [count for count in counts if count >= fewest]


def _drawn(domains: Mapping[str, Any], default: Values, rng: Random) -> Values:
    return {name: _value(name, domain, default[name], rng) for name, domain in domains.items()}


def _value(name: str, domain: Any, default: Any, rng: Random) -> Any:
    if rng.random() < _SELDOM_TUNED.get(name, _AT_DEFAULT):
        return default
    if not isinstance(domain, Range):
        return rng.choice(list(domain))
    if name in _USUAL and rng.random() > _ANYWHERE:
        low, high = _USUAL[name]
        domain = (
            Range(low, high, domain.integer, domain.log)
            if domain.low <= low and high <= domain.high
            else domain
        )
    return _short(domain.draw(rng), domain)


def _moved(domains: Mapping[str, Any], default: Values, parent: Values, rng: Random) -> Values:
    values = dict(parent)
    for name, domain in domains.items():
        if name != RATE and rng.random() < 0.2:
            values[name] = _value(name, domain, default[name], rng)
        elif isinstance(domain, Range) and rng.random() < 0.6:
            moved = (
                parent[name] * math.exp(rng.gauss(0, 0.5))
                if domain.log
                else parent[name] + rng.gauss(0, 0.12) * (domain.high - domain.low)
            )
            values[name] = _short(domain.at(domain.position(moved)), domain)
    return values


def _short(value: float, domain: Range) -> float:
    """Three digits keep the knowledge's file small."""
    return value if domain.integer else min(max(float(f"{value:.3g}"), domain.low), domain.high)
