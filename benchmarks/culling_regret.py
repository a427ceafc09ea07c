"""Leave-one-dataset-out regret of each culling strategy, in points, beside random culling.

    python -m benchmarks.culling_regret [FOLDER]

FOLDER holds oboe/ and paper-meta/. Without it, only the shipped knowledge is judged. A dataset's regret is
the best loss among the kept predictors less the best among all. The ± is the standard error over datasets;
the last column is the paired difference between tailored and portfolio.
"""

import sys
from pathlib import Path

import pandas as pd

import pipeemb as pe
from pipeemb.knowledge import shipped_knowledge
from pipeemb.progress import progress

STRATEGIES = {
    "landmarked": ("landmarked", False),
    "leaderboard": ("leaderboard", False),
    "leaderboard, weighted": ("leaderboard", True),
    "portfolio": ("portfolio", False),
    "portfolio, weighted": ("portfolio", True),
    "tailored": ("tailored", False),
}
# Oboe has no majority class or stump. Trees that split only large nodes stand in for them.
OBOE_LANDMARKERS = [
    str({"algorithm": algorithm, "hyperparameters": settings})
    for algorithm, settings in [
        *(("DT", {"min_samples_split": rows}) for rows in (1024, 64, 2)),
        ("GNB", {}),
        ("KNN", {"n_neighbors": 1, "p": 2}),
    ]
]


def without_repeats(knowledge):
    return knowledge.without(knowledge.losses.index[knowledge.losses.duplicated()])


def regrets(knowledge, sizes, landmarkers=None, strategies=STRATEGIES):
    """For each k, a table with a row a dataset and a column a strategy."""
    losses, points = knowledge.filled, 1 if knowledge.unit == "percent" else 100
    found = {k: {"random": pe.random_culling_loss(knowledge, k)} for k in sizes}
    with progress(knowledge.name, len(strategies)) as report:
        for done, (label, (kind, weighted)) in enumerate(strategies.items(), 1):
            options = {"landmarkers": landmarkers, "downweight_easy": weighted}
            rankings = {name: pe.cull(knowledge, kind, 1, name, **options).ranking for name in losses.index}
            for k in sizes:
                found[k][label] = {
                    name: losses.loc[name, order[:k]].min() for name, order in rankings.items()
                }
            report(done)
    return {k: pd.DataFrame(table).sub(losses.min(axis=1), axis=0) * points for k, table in found.items()}


def tables(folder):
    if folder:
        yield (
            "Oboe",
            without_repeats(pe.read_knowledge(Path(folder, "oboe/error_matrix.csv"))),
            OBOE_LANDMARKERS,
        )
        for base in ("automl", "default"):
            yield (
                f"{base}-meta",
                pe.read_knowledge(Path(folder, f"paper-meta/{base}_meta_mean_error.csv")),
                None,
            )
    for name in shipped_knowledge():
        yield name, pe.read_knowledge(name), None


def main(folder=None):
    print(f"| Table | Datasets | k | random | {' | '.join(STRATEGIES)} | tailored − portfolio |")
    print("| --- " * (len(STRATEGIES) + 5) + "|")
    for name, knowledge, landmarkers in tables(folder):
        sizes = (1, 2) if len(knowledge.predictors) < 8 else (1, 4, 8)
        for k, table in regrets(knowledge, sizes, landmarkers).items():
            table["difference"] = table["tailored"] - table["portfolio"]
            cells = [f"{column.mean():.2f} ± {column.sem():.2f}" for _, column in table.items()]
            print(f"| {name} | {len(table)} | {k} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:2])
