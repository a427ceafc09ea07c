"""How well an atlas keeps tree-edit distance, beside untrained controls, and how fast it places pipelines.

python -m benchmarks.structure_maps [ATLAS] [--stock-umap] [--place N]
python -m benchmarks.structure_maps SPACE_OR_RUN --first-fit
"""

import argparse
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time

import pandas as pd

import pipeemb as pe
from pipeemb.atlas.layout import principal_plane
from pipeemb.atlas.quality import measure

CHECKED = 1500


def quality(atlas, samples, stock_umap):
    """Pipelines that are no reference of the map, and that the encoder never trained on."""
    references, encoder, rows = set(atlas.references), atlas.encoder, []
    for stratified, seed in itertools.product((False, True), range(100, 100 + samples)):
        pipelines = atlas.space.sample(
            CHECKED, seed, stratified, where=lambda p: p not in references and encoder.held_out(p)
        )
        true = pe.tree_distances(pipelines, tags=encoder.tags, cost=encoder.cost)
        vectors = encoder.embed(pipelines)
        maps = {"atlas": atlas.place(pipelines), "PCA": principal_plane(vectors.astype(float))}
        if stock_umap:
            from umap import UMAP

            maps["stock UMAP"] = UMAP(random_state=0, n_jobs=1, compatibility_layout=True).fit_transform(
                vectors
            )
        for name, points in maps.items():
            found = measure(points, true)
            rows.append(
                ("stratified" if stratified else "uniform", name, found.trustworthiness, found.spearman)
            )
    table = pd.DataFrame(rows, columns=["sample", "map", "trustworthiness", "spearman"])
    print(table.groupby(["sample", "map"], sort=False).agg(["mean", "min"]).round(3))
    print("The controls are fitted on the very pipelines that they are measured on; the atlas is not.")


def placing(atlas, count):
    pipelines = atlas.space.sample(5000)
    for total in (count // 10, count, 3 * count):
        wall, cpu = time.perf_counter(), time.process_time()
        atlas.place(itertools.islice(itertools.cycle(pipelines), total))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{total:>9,} pipelines: {wall:5.1f} s wall, {cpu:5.1f} s CPU, peak memory {peak:.0f} MB")


def first_fit(source):
    """The map that a space gets on first use, beside the full fit of `pipeemb map`. Imports count in each."""
    fits = {
        "on first use": "choose_atlas(space, 'structure')",
        "in full": "pe.Atlas.fit(space, pe.train(space))",
    }
    for name, fit in fits.items():
        script = (
            "import sys, time, pipeemb as pe; from pipeemb.atlas import choose_atlas; "
            f"space = pe.load_space(sys.argv[1]); start = time.process_time(); atlas = {fit}; "
            f"print(f'{name}: {{time.process_time() - start:.1f}} s CPU; {{atlas.quality}}')"
        )
        with tempfile.TemporaryDirectory() as cache:
            subprocess.run(
                [sys.executable, "-c", script, source], env=os.environ | {"PIPEEMB_CACHE": cache}, check=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas", nargs="?", default="classic")
    parser.add_argument("--samples", type=int, default=3)
    parser.add_argument("--stock-umap", action="store_true", help="add UMAP at its defaults as a control")
    parser.add_argument("--place", type=int, metavar="N", help="time placing N pipelines instead")
    parser.add_argument("--first-fit", action="store_true", help="time fitting a new space's map instead")
    arguments = parser.parse_args()
    if arguments.first_fit:
        return first_fit(arguments.atlas)
    atlas = pe.load_atlas(arguments.atlas)
    if arguments.place:
        placing(atlas, arguments.place)
    else:
        quality(atlas, arguments.samples, arguments.stock_umap)


if __name__ == "__main__":
    main()
