"""The paper's check: do distances between vectors follow tree-edit distance on unseen pipelines?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeemb.distance import affordable, tree_distances
from pipeemb.embed.agreement import Yardstick, inner_products, vector_distances
from pipeemb.embed.controls import CONTROLS, control_vectors
from pipeemb.embed.encoder import Encoder
from pipeemb.embed.settings import AGGREGATES
from pipeemb.errors import PipeembError, require, unknown
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note, progress
from pipeemb.space import Space

if TYPE_CHECKING:
    import pandas as pd

METRICS = ("euclidean", "cosine")
MEASURES = ("spearman", "pearson", "recall")
PAPER_SIZE, MAX_SIZE = 5_000, 10_000
_SECONDS_PER_SAMPLE = 10.0
_NODES_PER_SAMPLE = 300_000
_MOST_CONCAT_NUMBERS = 10**8


def correlate(
    encoder: Encoder | Sequence[Encoder],
    space: Space | None = None,
    *,
    samples: int = 5,
    size: int | None = None,
    seed: int = 0,
    aggregates: Sequence[str] | None = None,
    cost: str | None = None,
) -> "pd.DataFrame":
    """A row per aggregate and metric, then the untrained controls, over all pairs of reserved pipelines.

    `aggregates` defaults to all three, the encoder's own first. `size` defaults to the paper's 5,000, or
    to fewer where trees are costly to compare. Each `_ci` column is half a 95% interval. The samples
    overlap, so to compare settings give a list of encoders that differ only in their seed: the intervals
    are then over seeds.
    """
    import pandas as pd

    require(encoder, Encoder | Sequence, "The encoder", "Get one from pe.load_encoder or pe.train.")
    require(space, Space | None, "The space", "Load one with pe.load_space.")
    encoders = [encoder] if isinstance(encoder, Encoder) else list(encoder)
    asked = [aggregates] if isinstance(aggregates, str) else aggregates
    _check(encoders, samples, size, asked or [])
    first, cost = encoders[0], cost or encoders[0].cost
    aggregates = list(dict.fromkeys([first.aggregate, *AGGREGATES] if asked is None else asked))
    most = max(3, _MOST_CONCAT_NUMBERS // (first.length * first.dimensions))
    usual = min(PAPER_SIZE, most) if first.aggregate == "concat" else PAPER_SIZE
    drawn = _draw(encoders, space or first.space, samples, size, usual, seed, cost)
    if "concat" in aggregates and len(drawn[0]) > most:
        note("Left out concat, whose vectors are too long here. A smaller sample size brings it back.")
        aggregates = [name for name in aggregates if name != "concat"]

    scores: dict[tuple[str, str, str], list[dict[str, float]]] = defaultdict(list)
    total = len(drawn) * (len(encoders) * len(aggregates) + len(CONTROLS))
    with progress("Correlating", total) as report:
        for pipelines in drawn:
            yardstick = Yardstick(tree_distances(pipelines, tags=first.tags, cost=cost))
            for name, aggregate, products in _candidates(encoders, aggregates, pipelines):
                for metric in METRICS:
                    scores[name, aggregate, metric].append(
                        yardstick.measure(vector_distances(products, metric))
                    )
                report(sum(map(len, scores.values())) / len(METRICS))

    rows = []
    for (name, aggregate, metric), found in scores.items():
        row: dict[str, Any] = {"vectors": name, "aggregate": aggregate, "metric": metric}
        over_seeds = name == "encoder" and len(encoders) > 1
        for measure in MEASURES:
            values = np.reshape([score[measure] for score in found], (len(drawn), -1))
            row[measure], row[f"{measure}_ci"] = mean_and_interval(values.mean(axis=0 if over_seeds else 1))
        row["ci_over"] = "seeds" if over_seeds else "samples"
        rows.append(row | {"cost": cost, "samples": len(drawn), "size": min(map(len, drawn))})
    return pd.DataFrame(rows)


def distance_pairs(encoder: Encoder, *, size: int = 400, cost: str | None = None) -> "pd.DataFrame":
    """The `tree` and the Euclidean `embedding` distance for each pair in a sample of reserved pipelines."""
    import pandas as pd

    cost = cost or encoder.cost
    sample = encoder.space.sample(size, stratified=True, where=encoder.reserve.holds)
    pipelines = affordable(sample, _SECONDS_PER_SAMPLE / 5, encoder.tags, cost)
    upper = np.triu_indices(len(pipelines), 1)
    embedded = vector_distances(inner_products(encoder.embed(pipelines)), "euclidean")
    edits = tree_distances(pipelines, tags=encoder.tags, cost=cost)
    return pd.DataFrame({"tree": edits[upper], "embedding": embedded[upper]})


def mean_and_interval(values: np.ndarray) -> tuple[float, float]:
    """The mean and half its 95% Student interval, which is missing for a single value."""
    from scipy.special import stdtrit

    count = len(values)
    spread = stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return float(values.mean()), float(spread)


def setting_of(encoder: Encoder) -> tuple[Any, ...]:
    """What the repeats of one experiment share."""
    return encoder.space.key, replace(encoder.settings, seed=0)


def _check(encoders: list[Encoder], samples: int, size: int | None, aggregates: Sequence[str]) -> None:
    if not all(isinstance(each, Encoder) for each in encoders) or len(set(map(setting_of, encoders))) != 1:
        raise PipeembError("Give one encoder, or a list of encoders that differ only in their seed.")
    if len({each.settings.seed for each in encoders}) < len(encoders):
        raise PipeembError("Two of the encoders have the same settings and seed. Give each once.")
    if samples < 1:
        raise PipeembError(f"Cannot correlate over {samples} samples. Ask for 1 or more.")
    if size is not None and not 3 <= size <= MAX_SIZE:
        raise PipeembError(f"A sample holds from 3 to {MAX_SIZE:,} pipelines, not {size:,}.")
    for name in aggregates:
        if name not in AGGREGATES:
            raise unknown("aggregate", name, AGGREGATES)


def _draw(
    encoders: list[Encoder], space: Space, samples: int, size: int | None, usual: int, seed: int, cost: str
) -> list[list[Pipeline]]:
    first = encoders[0]

    def is_reserved(pipeline: Pipeline) -> bool:
        return all(each.reserve.holds(pipeline) for each in encoders)

    def sample(count: int, index: int) -> list[Pipeline]:
        found = space.sample(count, seed * samples + index, stratified=True, where=is_reserved)
        return found if space.key == first.space.key else [first.space.adopt(pipeline) for pipeline in found]

    wanted = size or min(usual, _NODES_PER_SAMPLE // len(first.space.default.tokens()))
    drawn = [sample(wanted, 0)]
    if len(drawn[0]) < 3:
        raise PipeembError(
            f"Only {len(drawn[0])} pipelines of {space.name} are held out, and a correlation needs 3."
        )
    if len(drawn[0]) < wanted:  # that is all of them, so every sample would be the same
        samples = 1
    if size is None:
        drawn[0] = list(affordable(drawn[0], _SECONDS_PER_SAMPLE, first.tags, cost))
    return drawn + [sample(len(drawn[0]), index) for index in range(1, samples)]


def _candidates(
    encoders: list[Encoder], aggregates: Sequence[str], pipelines: list[Pipeline]
) -> Iterator[tuple[str, str, np.ndarray]]:
    for encoder in encoders:
        for aggregate in aggregates:
            yield "encoder", aggregate, inner_products(encoder.embed(pipelines, aggregate))
    for name in CONTROLS:
        yield name, "none", inner_products(control_vectors(name, pipelines, encoders[0].tags))
