"""What to expect of each strategy if the knowledge were the truth."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from pipeemb.analysis.knowledge.overview import NotApplicable
from pipeemb.culling import Culling, cull
from pipeemb.errors import PipeembError
from pipeemb.knowledge import Knowledge, random_culling_loss
from pipeemb.knowledge.similarity import landmarks_of
from pipeemb.progress import note, progress
from pipeemb.wording import listing

STRATEGIES = ("landmarked", "leaderboard", "portfolio")
MEASURES = ("average", "optimal")


def cullings(
    knowledge: Knowledge,
    *,
    landmarkers: Sequence[str] | None = None,
    landmarks_from: Knowledge | None = None,
    include_target: bool = False,
) -> dict[str, dict[str, Culling]]:
    """By dataset and strategy, the ranking that the other datasets give, where the strategy applies.

    `landmarks_from` supplies each target's own landmarker losses, as a new dataset would measure them.
    """

    def choose(strategy: str, dataset: str) -> Culling:
        marks: Sequence[str] | Mapping[str, float] | None = landmarkers
        if strategy == "landmarked" and landmarks_from:
            marks = landmarks_of(landmarks_from, dataset, landmarkers).target.to_dict()
        return cull(knowledge, strategy, 1, dataset, landmarkers=marks, include_target=include_target)

    if landmarkers:  # a misspelt name is an error, where a table without landmarkers is not
        landmarks_of(knowledge, knowledge.datasets[0], landmarkers)
    chosen: dict[str, dict[str, Culling]] = {dataset: {} for dataset in knowledge.datasets}
    refused: dict[str, dict[str, str]] = {}
    with progress("Culling for each dataset", len(chosen)) as report:
        for number, dataset in enumerate(chosen, 1):
            for strategy in STRATEGIES:
                try:
                    chosen[dataset][strategy] = choose(strategy, dataset)
                except PipeembError as error:
                    refused.setdefault(strategy, {})[dataset] = str(error)
            report(number)
    for strategy, causes in refused.items():
        where = "" if len(causes) == len(chosen) else f" on {listing(causes, 5)}"
        note(f"Left out {strategy}{where}. {next(iter(causes.values()))}")
    return chosen


def expected_losses(
    knowledge: Knowledge, chosen: Mapping[str, Mapping[str, Culling]], ks: Iterable[int]
) -> pd.DataFrame:
    """The `average` and the `optimal` (lowest) mean loss among the k predictors that a strategy keeps.

    For `random` both are exact expectations over all choices. A failure counts as total loss.
    """
    random_optimal, rows = {k: random_culling_loss(knowledge, k) for k in ks}, []
    for dataset, losses in knowledge.filled.iterrows():
        orders = {"oracle": np.sort(losses)} | {
            strategy: losses[culling.ranking].to_numpy() for strategy, culling in chosen[dataset].items()
        }
        for k, optimal in random_optimal.items():
            rows += [(dataset, name, k, order[:k].mean(), order[:k].min()) for name, order in orders.items()]
            rows.append((dataset, "random", k, losses.mean(), optimal[dataset]))
    return pd.DataFrame(rows, columns=["dataset", "strategy", "k", *MEASURES])


def normalised_scores(expected: pd.DataFrame) -> pd.DataFrame:
    """Eq. 8: 0 is the oracle and 1 is random culling. There is no score where those two are equal."""
    table = expected.set_index(["strategy", "dataset", "k"]).sort_index(
        level="strategy", sort_remaining=False
    )
    oracle, random = table.loc["oracle"], table.loc["random"]
    informed = expected[expected["strategy"].isin(STRATEGIES)].reset_index(drop=True)
    cells = pd.MultiIndex.from_frame(informed[["dataset", "k"]])
    best, span = oracle.reindex(cells).to_numpy(), (random - oracle).reindex(cells).to_numpy()
    scores = (informed[list(MEASURES)] - best) / np.where(span > 1e-12, span, np.nan)
    if scores.isna().all(axis=None):
        raise NotApplicable("This needs two datasets, and a k at which random culling trails the oracle.")
    return informed.assign(**scores.round(12).abs()).dropna(subset=list(MEASURES), how="all")
