"""Measure the shipped knowledge of LightGBM or XGBoost as `pipeemb evaluate` does, in so many CPU seconds.

Each dataset gets a share of the time that grows with its size. All that is finished is kept under --work, so
the same command resumes, and one with more seconds goes on.
"""

import argparse
from pathlib import Path

import pandas as pd

import pipeemb as pe
from models.build import boosting_datasets
from models.build.forked import Forked
from pipeemb.evaluate.protocol import Protocol
from pipeemb.knowledge.boosters import fits_in
from pipeemb.knowledge.systematic import measure
from pipeemb.shipped import MODELS

FEWEST_FITS, MOST_FITS = 5, 300


def share_of(entry):
    return 4.5 if entry.part == "large" else 1.5 if entry.rows > 1500 else 0.8


def measured(space, entry, path, seconds):
    data, rows = boosting_datasets.read(entry), boosting_datasets.training_rows(entry)
    protocol, fits = Protocol(time_limit=6 if entry.part == "large" else 1.6), FEWEST_FITS
    while True:
        known = measure(space, data, path, protocol, fits, rows=rows, pool=Forked)
        by_fit = known.measurements.groupby(fits_in(known.measurements["pipeline"]))
        spent = by_fit["seconds"].max().sum()
        print(f"{data.name}: {by_fit.ngroups} fits, {spent:.0f} of {seconds:.0f} s", flush=True)
        if spent >= seconds or fits >= MOST_FITS:
            return known
        more = round(min(2, 0.8 * (seconds / spent - 1)) * by_fit.ngroups)
        fits = min(MOST_FITS, max(fits, by_fit.ngroups) + max(FEWEST_FITS, more))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--space", choices=["lightgbm", "xgboost"], required=True)
    parser.add_argument("--seconds", type=float, default=7200)
    parser.add_argument("--work", type=Path, default=Path("pipeemb-out/measured"))
    parser.add_argument("--out", type=Path, default=MODELS, help="the folder for the knowledge file")
    options = parser.parse_args()

    space, index = pe.load_space(options.space), boosting_datasets.index(options.folder)
    entries = list(index[~index["held_back"]].itertuples())
    unit = options.seconds / sum(map(share_of, entries))
    parts = [
        measured(space, entry, options.work / space.name / f"{entry.Index}.csv", unit * share_of(entry))
        for entry in entries
    ]
    signatures = {name: text for part in parts for name, text in part.signatures.items()}
    table = pd.concat(part.measurements for part in parts)
    knowledge = pe.Knowledge.from_measurements(table, space, "log_loss", signatures)
    knowledge.save(options.out / f"{space.name}.knowledge.csv.xz")


if __name__ == "__main__":
    main()
