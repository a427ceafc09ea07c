"""Regret of 10 random draws from a narrowed space, on TensorOboe datasets that the surrogate never saw.

Regret is the best drawn pipeline's error less the dataset's lowest, in points, as an exact expectation over
draws from the measured pipelines. The narrowing's settings were chosen on `--part tuning`.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import comb
from scipy.stats import wilcoxon

import pipeemb as pe

DRAWS, JUDGED, LEAST_MEASURED = 10, 100, 0.95


def error_table(knowledge):
    table = knowledge.measurements.pivot(index="dataset", columns="pipeline", values=knowledge.metric)
    return table.set_axis(table.index.astype(str)).set_axis(table.columns.astype(str), axis=1)


def parts(errors):
    """The datasets to report on and to tune on, each with those that must be kept from the surrogate.

    OpenML holds many datasets several times, so any that ranks the pipelines nearly alike is kept away too.
    """
    whole = errors.index[errors.notna().mean(axis=1) >= LEAST_MEASURED]
    order = np.random.default_rng(0).permutation(sorted(whole))
    ranks = errors.rank(axis=1, pct=True).fillna(0.5)
    alike = pd.DataFrame(np.corrcoef(ranks), errors.index, errors.index) > 0.9
    report, tuning = order[:JUDGED], order[JUDGED : 2 * JUDGED]
    hidden = [set(errors.index[alike[names].any(axis=1)]) | set(names) for names in (report, tuning)]
    tuning = [name for name in tuning if name not in hidden[0]]
    return {"report": (list(report), hidden[0]), "tuning": (tuning, hidden[0] | hidden[1])}


def regrets(errors, texts, draws=DRAWS):
    def expected_best(row):
        losses = np.sort(row[texts].dropna().to_numpy())
        n, k = len(losses), min(draws, len(losses))
        return losses @ (comb(n - 1 - np.arange(n), k - 1) / comb(n, k)) if n else row.max()

    return 100 * (errors.apply(expected_best, axis=1) - errors.min(axis=1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="TensorOboe's error.csv.gz and pipelines.csv")
    parser.add_argument("--part", choices=["report", "tuning"], default="report")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    whole = pe.read_knowledge(options.folder)
    errors = error_table(whole)
    judged, hidden = parts(errors)[options.part]
    known, errors = whole.without(hidden), errors.loc[judged]
    spaces = {"whole space": whole.space}
    for kind in ("leaderboard", "portfolio"):
        spaces[f"{kind}, 4 predictors"] = pe.cull(known, kind, 4, space=whole.space).space
    for seed in range(options.seeds):
        pe.Surrogate.fit(whole.space, known, seed=seed)  # so that training is not timed
        start = time.process_time()
        spaces[f"narrowed, seed {seed}"] = pe.cull(known, "narrowed", seed=seed).space
        print(f"Seed {seed} narrowed in {time.process_time() - start:.1f} s of processor time.")

    control, rows = regrets(errors, errors.columns), {}
    for name, space in spaces.items():
        texts = [text for text, pipeline in whole.pipelines.items() if pipeline in space]
        found = regrets(errors, texts)
        rows[name] = {
            "pipelines": len(texts),
            "regret": found.mean(),
            "ratio": found.mean() / control.mean(),
            "better on": (found < control).mean(),
            "p": wilcoxon(found, control).pvalue if (found != control).any() else np.nan,
            **{f"regret of {draws}": regrets(errors, texts, draws).mean() for draws in (50, 100)},
        }
    print(f"Learnt from {len(known.datasets)} datasets, judged on {len(judged)} others.")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
