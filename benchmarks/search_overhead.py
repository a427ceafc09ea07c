"""What a search costs beyond its fits. Run it on an idle machine.

python -m benchmarks.search_overhead overhead    milliseconds per fold beyond the fit, beside pynisher
python -m benchmarks.search_overhead workers     fits per minute with two workers, and with one
python -m benchmarks.search_overhead endurance   memory and open files over 10,000 evaluations
"""

import argparse
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pynisher

import pipeemb as pe
from pipeemb.evaluate import make_folds, score
from pipeemb.evaluate.workers import Job, Workers


def timed_fit(pipeline, data, fold):
    start = time.perf_counter()
    score(pipeline, data, *fold)
    return time.perf_counter() - start


def overhead(folder, scale):
    data, pipeline = pe.read_dataset("breast_cancer"), pe.Pipeline.parse("GaussianNB")
    folds = make_folds(data.y) * 10

    def show(what, seconds, fits):
        print(f"{what:45} {1000 * (seconds - sum(fits)) / len(fits):6.2f} ms per fold ({len(fits)} folds)")

    timed_fit(pipeline, data, folds[0])
    start, limited = time.perf_counter(), pynisher.limit(timed_fit, wall_time=60, context="fork")
    fits = [limited(pipeline, data, fold) for fold in folds]
    show("pynisher, which SMAC uses for limits", time.perf_counter() - start, fits)

    with Workers(data) as pool:
        pool.wait_until_ready()
        start = time.perf_counter()
        fits = [outcome.seconds for _, outcome in pool.run(Job(pipeline, *fold) for fold in folds)]
        show("pipeemb's worker", time.perf_counter() - start, fits)

    for optimiser in ("random", "forest"):
        frame = pe.search(
            "classic", data, round(50 * scale), out=folder / optimiser, optimiser=optimiser
        ).frame
        show(f"whole search ({optimiser}), with the store", frame["elapsed"].max(), frame["seconds"])


def workers(folder, scale):
    grammar = folder / "slow.bnf"
    grammar.write_text("<pipeline> ::= RandomForest <n_estimators>\n<n_estimators> ::= RANDINT(600,640)")
    rates = []
    for count in (1, 2):
        frame = pe.search(grammar, "digits", seconds=30 * scale, folds=3, workers=count).frame
        rates.append(60 * len(frame) / frame["elapsed"].max())
        print(f"{count} worker(s): {rates[-1]:.1f} fits per minute, of {frame['seconds'].mean():.2f} s each")
    print(f"Two workers give {rates[1] / rates[0]:.2f} times one.")


def endurance(folder, scale):
    grammar = folder / "quick.bnf"
    grammar.write_text("<pipeline> ::= GaussianNB <var_smoothing>\n<var_smoothing> ::= LOGFLOAT(1e-12,1e-9)")
    me, due = psutil.Process(), 1000 * scale
    print("evaluations  search MB  workers MB  search files  workers files")
    with ThreadPoolExecutor(1) as background:
        # These pipelines all tie, so each runs on four folds.
        trials = round(2600 * scale)
        searching = background.submit(pe.search, grammar, "iris", trials, out=folder, optimiser="random")
        while wait([searching], timeout=0.25).not_done:
            if (done := evaluations_in(folder / "trials.sqlite")) >= due:
                due += 1000 * scale
                groups = [me], me.children(recursive=True)
                memory = [sum(process.memory_info().rss for process in group) / 2**20 for group in groups]
                files = [sum(process.num_fds() for process in group) for group in groups]
                print(
                    f"{done:11} {memory[0]:10.1f} {memory[1]:11.1f} {files[0]:13} {files[1]:14}", flush=True
                )
        searching.result()


def evaluations_in(store):
    if not store.with_name(f"{store.name}-wal").exists():
        return 0
    with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM evaluations").fetchone()[0]


def main():
    benchmarks = {benchmark.__name__: benchmark for benchmark in (overhead, workers, endurance)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--scale", type=float, default=1.0, help="Make the run this many times as long.")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        benchmarks[options.benchmark](Path(folder), options.scale)


if __name__ == "__main__":
    main()
