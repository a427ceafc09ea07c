"""The processor time of a default comparison on many rows, beside the estimates that it prints."""

import argparse
import logging

from sklearn.datasets import make_classification

import pipeemb as pe
from benchmarks.processor_clock import processor_clock


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file, or a number of rows to make with 20 columns and two classes")
    parser.add_argument("--strategies", nargs="+")
    parser.add_argument("--estimate", action="store_true", help="stop at the first estimate")
    options = parser.parse_args()

    data = options.data
    if data.isdigit():
        data = make_classification(int(data), n_informative=10, n_clusters_per_class=4, random_state=0)
    with processor_clock() as clock:
        start, handler = clock(), logging.Handler()

        def show(record):
            print(f"{clock() - start:5.0f} s  {record.getMessage()[:100]}", flush=True)
            if options.estimate and "will take" in record.getMessage():
                raise SystemExit

        handler.emit = show
        logging.getLogger("pipeemb").addHandler(handler)
        result = pe.compare(data, strategies=options.strategies)
        print(result, f"{clock() - start:.0f} s in all", sep="\n")
    frame = result.trials.frame
    print(frame[~frame["reused"]].groupby(["budget", "status"])["seconds"].agg(["size", "sum"]).round())


if __name__ == "__main__":
    main()
