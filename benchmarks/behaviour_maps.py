"""The explained share of behaviour maps, beside their controls, on results that they never saw.

python -m benchmarks.behaviour_maps runs DATA/tables/xgboost.csv.gz DATA/tables/random-forest.csv.gz
python -m benchmarks.behaviour_maps shipped broad classic
"""

import argparse
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.neighbors import KNeighborsRegressor

import pipeemb as pe
from pipeemb.atlas.atlas import assemble
from pipeemb.atlas.field.judging import hold_out
from pipeemb.atlas.panels.fitting import NoPattern, fit_panels, plain_panels
from pipeemb.trials import Observations


def explained(points, losses):
    """The measure again, through scikit-learn, so that the product does not judge itself."""
    ranks = rankdata(losses)
    guesses = KNeighborsRegressor(10).fit(points, ranks).predict(None)
    return 1 - ((guesses - ranks) ** 2).mean() / ranks.var()


def runs(path, trials, tasks):
    """The first rows of each task are a run, and the rest judge its map."""
    knowledge, found, rng = pe.read_knowledge(path), [], np.random.default_rng(0)
    space, metric = knowledge.space, knowledge.metrics[0]
    for _, table in list(knowledge.measurements.groupby("dataset", observed=True))[:tasks]:
        pipelines, losses = (
            [knowledge.pipelines[text] for text in table["pipeline"]],
            table[metric].to_numpy(),
        )
        run, ranks = pipelines[:trials], rankdata(losses[:trials])
        observed, shuffled = (
            Observations.of_losses(space, dict(zip(run, each, strict=True)))
            for each in (ranks, rng.permutation(ranks))
        )
        fitted = fit_panels(space, observed)
        is_shaped = not isinstance(fitted, NoPattern)
        views = assemble(space, fitted if is_shaped else plain_panels(space, observed)).views
        x, y, *further = np.hstack([view.place(pipelines[trials:]) for view in views]).T
        row = {
            "shaped": is_shaped,
            "shaped if shuffled": not isinstance(fit_panels(space, shuffled), NoPattern),
            "has a further panel": bool(further),
            "map": explained(np.column_stack([x, y]), losses[trials:]),
            "with the further panel": explained(np.column_stack([x, y, *further[1:]]), losses[trials:]),
            "printed": fitted.quality.share if is_shaped else np.nan,
        }
        values = pd.DataFrame(map(space.params, pipelines)).rank(pct=True).fillna(0).to_numpy()
        values = values + rng.normal(0, 1e-6, values.shape)
        forest = ExtraTreesRegressor(100, min_samples_leaf=2, random_state=0).fit(values[:trials], ranks)
        first = np.argsort(-forest.feature_importances_)[:4]
        pairs = [explained(values[trials:, pair], losses[trials:]) for pair in combinations(first, 2)]
        found.append(row | {"two axes": pairs[0], "two axes, in hindsight": max(pairs)})
    table = pd.DataFrame(found).astype(float)
    print(f"{knowledge.name}: means over {len(table)} tasks, from {trials} trials each")
    print(table.mean().round(3).to_string())
    print(f"the map's worst against two axes: {(table['map'] - table['two axes']).min():+.2f}\n")


def shipped(name):
    """A shipped landscape beside the profiles that it flattens, which set its ceiling."""
    atlas, knowledge, found = pe.load_atlas(name, layout="behaviour"), pe.read_knowledge(name), {}
    unseen = [dataset for dataset in knowledge.datasets if dataset not in atlas.profiles.datasets]
    for dataset, table in hold_out(knowledge, unseen, 0)[1].groupby("dataset", observed=True):
        pipelines, losses = list(map(atlas.space.parse, table["pipeline"])), table[knowledge.metric]
        if len(table) >= 30 and losses.nunique() > 1:
            shares = (
                explained(points, losses) for points in (atlas.place(pipelines), atlas.embed(pipelines))
            )
            found[dataset] = len(table), *shares
    table = pd.DataFrame.from_dict(found, "index", columns=["pipelines", "map", "profiles"])
    print(name, table.describe().round(2).to_string(), sep="\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    kinds = parser.add_subparsers(dest="kind", required=True)
    of_runs = kinds.add_parser("runs", help="maps shaped by one run")
    of_runs.add_argument("tables", nargs="+")
    of_runs.add_argument("--trials", type=int, default=100)
    of_runs.add_argument("--tasks", type=int, help="only so many of each table")
    kinds.add_parser("shipped", help="the shipped landscapes").add_argument("spaces", nargs="+")
    options = parser.parse_args()
    for path in getattr(options, "tables", ()):
        runs(path, options.trials, options.tasks)
    for name in getattr(options, "spaces", ()):
        shipped(name)


if __name__ == "__main__":
    main()
