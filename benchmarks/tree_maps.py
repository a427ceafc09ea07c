"""The map of trees: its quality on TPOT's runs beside token counts, and its time from empty caches."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import pipeemb as pe
from pipeemb.atlas.quality import explained_share, measure

UNSEEN = {"bupa-0": "bupa-1", "bupa-1": "bupa-0"}  # the housing run has other components


def judged(points, trees, losses):
    quality = measure(points, pe.tree_distances(trees))
    share = explained_share(points, losses.fillna(np.inf).rank(pct=True).to_numpy())
    return {"trustworthiness": quality.trustworthiness, "spearman": quality.spearman, "explained": share}


def quality(folder):
    runs = {path.stem[6:]: pe.read_trials(path) for path in sorted(folder.glob("tpot0-*.json"))}
    rows = {}
    for name, trials in runs.items():
        atlas, own = pe.explore(trials).atlas, list(trials.pipelines.values())
        counts = make_pipeline(CountVectorizer(analyzer=pe.Pipeline.tokens), PCA(2, random_state=0)).fit(own)
        for shown in filter(None, (name, UNSEEN.get(name))):
            frame = runs[shown].frame
            frame = frame if shown == name else frame[~frame["pipeline_id"].isin(trials.pipelines)]
            trees = list(map(runs[shown].pipeline, frame["pipeline_id"]))
            for method, place in (("map", atlas.place), ("token counts", counts.transform)):
                rows[name, shown, len(trees), method] = judged(place(trees), trees, frame["loss"])
    print(pd.DataFrame(rows).T.rename_axis(["fitted to", "judged on", "trees", "by"]).round(3).to_string())


def cpu_seconds(*arguments):
    """Of a new process, with neither maps nor compiled kernels in its caches."""
    with tempfile.TemporaryDirectory() as scratch:
        empty = {"PIPEEMB_CACHE": f"{scratch}/maps", "NUMBA_CACHE_DIR": f"{scratch}/numba"}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, env=os.environ | empty, cwd=scratch, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def speed(folder, count):
    run = folder.resolve() / "tpot0-bupa-0.json"
    with tempfile.TemporaryDirectory() as scratch:
        trees, large = pe.load_space(run).sample(count), Path(scratch, "large.csv")
        losses = np.random.default_rng(0).normal([len(tree.text) / 100 for tree in trees])
        pd.DataFrame({"tree": map(str, trees), "loss": losses}).to_csv(large, index=False)
        placing = "import sys, pipeemb as pe; run = pe.explore(sys.argv[1]); "
        placing += "run.atlas.place(run.trials.pipelines.values())"
        for name, path in (("783", run), (f"{count:,}", large)):
            mapped, whole = cpu_seconds("-c", placing, path), cpu_seconds("-m", "pipeemb", "explore", path)
            print(f"{name} trees: {mapped:.1f} CPU s to map and place them; {whole:.1f} for all of explore")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["quality", "speed"])
    parser.add_argument("--runs", type=Path, default=Path("../shared/data/evolved"))
    parser.add_argument("--trees", type=int, default=20_000)
    options = parser.parse_args()
    quality(options.runs) if options.part == "quality" else speed(options.runs, options.trees)


if __name__ == "__main__":
    main()
