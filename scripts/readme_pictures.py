"""Redraw the pictures of the README.

    python scripts/readme_pictures.py [run] [compare] [sampler --results FILE]

FILE is what `python -m benchmarks.boosting` wrote.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import optuna
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVR

import pipeemb as pe

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
DPI = 130
CURVES = [("TPE", 50, "TPE, Optuna's default", "#E69F00"), ("guided", 10, "pe.Sampler", "#0072B2")]


def run():
    """An ordinary Optuna study, with its default sampler."""
    X, y = load_diabetes(return_X_y=True)

    def objective(trial):
        model = SVR(
            C=trial.suggest_float("C", 0.01, 10_000, log=True),
            gamma=trial.suggest_float("gamma", 0.01, 1000, log=True),
            epsilon=trial.suggest_float("epsilon", 0.1, 10, log=True),
        )
        return -cross_val_score(model, X, y, cv=2, scoring="neg_root_mean_squared_error").mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(study_name="SVR on diabetes", sampler=optuna.samplers.TPESampler(seed=0))
    study.set_metric_names(["rmse"])
    study.optimize(objective, n_trials=60)
    explorer = pe.explore(study)
    print(explorer.summary, explorer.advice, sep="\n")
    return pe.plot.comparison(explorer.atlas, explorer.trials, surrogate=explorer.surrogate)


def compare():
    """The comparison of scripts/demo."""
    return pe.compare("breast_cancer", trials=20).figure()


def sampler(results):
    """The validation loss of the best trial so far, in percent behind TPE's after 50 trials."""
    groups = {}
    for row in map(json.loads, results.read_text().splitlines()):
        pairs = groups.setdefault("Large" if row["dataset"].endswith("-large") else "Small", {})
        losses = np.minimum.accumulate([trial[0] for trial in row["trials"]])
        pairs.setdefault((row["model"], row["dataset"]), {})[row["search"]] = losses
    figure = Figure(figsize=(7, 4.8), layout="constrained")
    figure.suptitle("Tuning LightGBM and XGBoost in users' own ranges", x=0.01, ha="left", weight="bold")
    (axes,) = figure.subplots(1, len(groups), sharey=True, squeeze=False)
    for ax, (size, pairs) in zip(axes, sorted(groups.items()), strict=True):
        own = [searches for searches in pairs.values() if {"TPE", "guided"} <= set(searches)]
        for search, count, label, colour in CURVES:
            behind = np.median([100 * (each[search][:count] / each["TPE"][49] - 1) for each in own], axis=0)
            ax.plot(range(1, count + 1), behind, "-o", markevery=[-1], color=colour, lw=2.5, label=label)
        ax.axhline(0, color="grey", lw=0.8, ls=":")
        ax.set_title(f"{size} datasets, median of {len(own)} studies", size=10)
        ax.set_xlabel("trials")
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("best validation loss, % above TPE's after 50 trials")
    axes[0].legend(frameon=False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=["run", "compare", "sampler"])
    parser.add_argument("--results", type=Path, default=Path("results.jsonl"))
    options = parser.parse_args()
    pictures = {"run": run, "compare": compare, "sampler": lambda: sampler(options.results)}
    for name in options.names:
        pe.plot.save(pictures[name](), IMAGES / f"{name}.png", dpi=DPI)
