"""Measure the shipped knowledge of LightGBM or XGBoost as `pipeemb evaluate` does, in so many CPU seconds.

Each dataset gets a share of the time that grows with its size. The same command resumes.
"""

import argparse

import pipeemb as pe
from models.build import boosting_datasets
from pipeemb.evaluate.protocol import Protocol
from pipeemb.knowledge.boosters import fits_in
from pipeemb.knowledge.systematic import measure
from pipeemb.shipped import MODELS

FEWEST_FITS, MOST_FITS = 5, 150


def share_of(entry):
    return 4.5 if entry.part == "large" else 1.5 if entry.rows > 1500 else 0.8


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--space", choices=["lightgbm", "xgboost"], required=True)
    parser.add_argument("--seconds", type=float, default=7200)
    parser.add_argument("--out")
    options = parser.parse_args()

    space, index = pe.load_space(options.space), boosting_datasets.index(options.folder)
    out = options.out or MODELS / f"{options.space}.knowledge.csv.xz"
    entries = list(index[~index["held_back"]].itertuples())
    for entry in entries:
        data = boosting_datasets.read(entry)
        allowed = options.seconds * share_of(entry) / sum(map(share_of, entries))
        protocol = Protocol(time_limit=6 if entry.part == "large" else 1.6)
        fits = FEWEST_FITS
        while True:
            known = measure(space, data, out, protocol, fits, rows=boosting_datasets.training_rows(entry))
            own = known.measurements[known.measurements["dataset"] == data.name]
            spent = own.groupby(fits_in(own["pipeline"]))["seconds"].max().sum()
            if spent >= allowed or fits >= MOST_FITS:
                break
            fits = min(MOST_FITS, fits + max(FEWEST_FITS, round(min(2, allowed / spent - 1) * fits)))


if __name__ == "__main__":
    main()
