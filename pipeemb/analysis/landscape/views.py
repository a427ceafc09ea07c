"""The landscape under one neighbourhood: its statistics, and how far it agrees with another."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pipeemb.analysis.landscape.neighbourhoods import Distances, Neighbourhoods, find_neighbours
from pipeemb.analysis.landscape.optima import Basins, descend, escapes, funnel_bottoms
from pipeemb.trials.results import ranks_of

MEAN_CONTROL = "mean of all (control)"
COMPONENT_CONTROL = "same components (control)"


@dataclass(frozen=True)
class View:
    losses: np.ndarray
    rank: np.ndarray
    near: Neighbourhoods
    basins: Basins
    network: pd.DataFrame

    @classmethod
    def of(cls, name: str, distances: Distances, counts: np.ndarray, table: pd.DataFrame) -> "View":
        """`table` has the state and loss of the pipelines that `distances` compares."""
        losses, measured = table["loss"].to_numpy(), table["state"].eq("measured").to_numpy()
        rank = ranks_of(losses)
        near = find_neighbours(name, distances, counts, losses, rank == rank.min())
        basins = descend(near.graph, rank, np.isnan(losses), measured)
        return cls(losses, rank, near, basins, escapes(basins, distances, near.counts))

    def statistics(self, tolerance: float) -> dict[str, float]:
        source, target = self.near.graph.nonzero()
        step = np.abs(self.losses[source] - self.losses[target])
        neutral = ((self.rank[source] == self.rank[target]) | (step <= tolerance))[np.isfinite(step)]
        is_global = self.rank[self.basins.optima] == self.rank.min()
        return {
            "neighbours": len(source) / len(self.rank),
            "fitness_distance": correlation(self.rank, rankdata(self.near.to_best.round(9))),
            "ruggedness": 1 - correlation(self.rank[source], self.rank[target]),
            "neutrality": neutral.mean() if len(neutral) else np.nan,
            "optima": len(self.basins.optima),
            "funnels": int(funnel_bottoms(self.basins, self.network, self.rank).sum()),
            "best_basin": self.basins.sizes[is_global].sum() / len(self.rank),
        }

    def agreement(self, tree: "View", held_out: np.ndarray | None) -> dict[str, float]:
        """Each figure is 1 where this view and the tree's are the same."""
        from sklearn.metrics import adjusted_rand_score

        both = self.near.graph.multiply(tree.near.graph).sum(axis=1)
        jaccard = both / (self.near.graph + tree.near.graph).sum(axis=1)
        shared = self.basins.on_optimum & tree.basins.on_optimum
        same = dict(zip(self.basins.basin[shared], tree.basins.basin[shared], strict=True))
        return {
            "neighbours": jaccard.mean(),
            "neighbours_held_out": np.nan
            if held_out is None or not held_out.any()
            else jaccard[held_out].mean(),
            "optima_found": len(np.unique(tree.basins.basin[shared])) / len(tree.basins.optima),
            "optima_true": len(same) / len(self.basins.optima),
            "basins": adjusted_rand_score(tree.basins.basin, self.basins.basin),
            "network": _network_overlap(self.network, tree.network, same),
        }


def _network_overlap(own: pd.DataFrame, tree: pd.DataFrame, same: Mapping[int, int]) -> float:
    """From an optimum that both have, the share of kicks that end at the same optimum in both."""
    renamed = own.assign(source=own["source"].map(same), target=own["target"].map(same)).dropna()
    weights = renamed.astype({"source": int, "target": int}).groupby(["source", "target"])["weight"].sum()
    expected = tree.set_index(["source", "target"])["weight"].reindex(weights.index, fill_value=0)
    sources = weights.index.get_level_values("source")
    shares = weights / sources.map(pd.Series(list(same.values())).value_counts())  # a split plateau
    return float(np.minimum(shares, expected).sum() / len(set(same.values())))


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else np.nan


def prediction(views: Mapping[str, View], losses: np.ndarray, components: Sequence[Hashable]) -> pd.DataFrame:
    """How well the other pipelines predict each one's loss: a row per neighbourhood and k, and two controls.

    `skill` is the share of the squared error of the mean that is saved, and is below 0 for a loss to it.
    """
    known = np.isfinite(losses)
    truth = pd.Series(losses[known])
    overall = (truth.sum() - truth) / (len(truth) - 1)
    alike = truth.groupby(pd.factorize(pd.Series(components))[0][known])
    others = alike.transform("size") - 1
    by_components = ((alike.transform("sum") - truth) / others).where(others > 0, overall)
    guesses = [
        *(
            (name, k, values[known])
            for name, view in views.items()
            for k, values in view.near.predicted.items()
        ),
        (COMPONENT_CONTROL, None, by_components),
        (MEAN_CONTROL, None, overall),
    ]
    table = pd.DataFrame(
        {
            "neighbourhood": name,
            "k": k,
            "rmse": np.sqrt(np.mean((guess - truth) ** 2)),
            "mae": np.mean(np.abs(guess - truth)),
            # Leaving one out ranks a mean backwards, which says nothing.
            "spearman": np.nan
            if guess is overall
            else correlation(*map(ranks_of, map(np.array, (guess, truth)))),
        }
        for name, k, guess in guesses
    ).astype({"k": "Int64"})
    varies = np.ptp(ranks_of(truth.to_numpy())) > 0
    return table.assign(skill=1 - (table["rmse"] / table["rmse"].iloc[-1]) ** 2 if varies else np.nan)


def verdict(table: pd.DataFrame) -> str:
    """In words, which rows of `prediction` are no better than a control."""
    errors = table.set_index("neighbourhood")["rmse"]
    tried = table[~table["neighbourhood"].str.endswith("(control)")]
    sentences = []
    for control in (MEAN_CONTROL, COMPONENT_CONTROL):
        losers = tried[tried["rmse"] >= errors[control]].groupby("neighbourhood", sort=False)["k"]
        listed = "; ".join(f"{name} at k = {', '.join(map(str, ks))}" for name, ks in losers)
        sentences.append(f"No better than {control}: {listed}." if listed else f"All beat {control}.")
    return "\n".join(sentences)
