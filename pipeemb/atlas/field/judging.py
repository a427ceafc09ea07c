"""Keeping datasets and pipelines back from a map, and measuring it on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeemb.atlas.quality import Explained, explained_share, group_mean, share_of
from pipeemb.errors import PipeembError, unknown
from pipeemb.knowledge import Knowledge
from pipeemb.pipeline import Pipeline

_DATASETS_ONE_IN, _PIPELINES_ONE_IN = 3, 5
_FEWEST_JUDGED = 30  # pipelines on one dataset

Placer = Callable[[Sequence[Pipeline]], np.ndarray]


def hold_out(knowledge: Knowledge, names: Sequence[str] | None, seed: int) -> tuple[Knowledge, pd.DataFrame]:
    """The knowledge to learn from, and measurements of other pipelines, on other datasets if it has three."""
    table, rng = knowledge.measurements, np.random.default_rng(seed)
    datasets = sorted(table["dataset"].unique())
    if names is None:
        names = rng.permutation(datasets)[: len(datasets) // _DATASETS_ONE_IN].tolist()
    for name in names:
        if name not in datasets:
            raise unknown(f"dataset of {knowledge.name}", name, datasets)
    if set(datasets) <= set(names):
        raise PipeembError("Every dataset is held out, which leaves none to learn from. Hold out fewer.")
    learnt = knowledge.without(names) if names else knowledge
    judged = table[table["dataset"].isin(names or datasets) & table[knowledge.metric].notna()]
    if (judged["origin"] == "random").any():  # a search's favourites are no fair sample
        judged = judged[judged["origin"] == "random"]
    new = ~judged["pipeline"].isin(learnt.measurements["pipeline"])
    if new.mean() < 1 / _PIPELINES_ONE_IN:  # a full table, whose datasets all have the same pipelines
        texts = sorted(judged["pipeline"].unique())
        held = rng.permutation(texts)[: len(texts) // _PIPELINES_ONE_IN]
        rest = learnt.measurements[~learnt.measurements["pipeline"].isin(held)]
        learnt, new = replace(learnt, measurements=rest), judged["pipeline"].isin(held)
    return learnt, judged[new]


def judge(
    place: Placer, structure: Placer, knowledge: Knowledge, judged: pd.DataFrame, seen: Sequence[str]
) -> Explained:
    """The mean explained share over the judged datasets, beside the structure map's and the predictor's."""
    judged = judged.groupby(["dataset", "pipeline"], observed=True, as_index=False)[knowledge.metric].mean()
    row, texts = pd.factorize(judged["pipeline"])
    pipelines = [knowledge.pipelines[text] for text in texts]
    maps, predictor = (
        (place(pipelines), structure(pipelines)),
        np.array([str(p.predictor) for p in pipelines]),
    )
    shares = []
    for _, own in judged.assign(row=row).groupby("dataset", observed=True):
        ranks, rows = own[knowledge.metric].rank().to_numpy(), own["row"].to_numpy()
        if len(own) >= _FEWEST_JUDGED and np.ptp(ranks) > 0:
            by_name = share_of(group_mean(predictor[rows], ranks), ranks)
            shares.append([*(explained_share(points[rows], ranks) for points in maps), by_name])
    if not shares:
        return Explained(None, {}, "")
    share, by_structure, by_name = np.mean(shares, axis=0).tolist()
    controls = {"the structure map": by_structure} | (
        {"the predictor's name": by_name} if len(set(predictor)) > 1 else {}
    )
    which = "known" if judged["dataset"].isin(seen).any() else "unseen"
    return Explained(
        share,
        controls,
        f"for unseen pipelines on {len(shares)} {which} dataset{'s' if len(shares) > 1 else ''}",
    )
