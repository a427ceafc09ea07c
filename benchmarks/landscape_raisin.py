"""The landscape of a complete part of `classic` on Raisin, and the figure of docs/landscape.md.

    python -m benchmarks.landscape_raisin RAISIN.arff [FOLDER]

It takes about seven core-minutes, and resumes from what FOLDER (pipeemb-out/raisin) already holds.
"""

import sys
from pathlib import Path

from PIL import Image

from pipeemb.cli import main
from pipeemb.files import atomic

HERE = Path(__file__).parent
FIGURE = HERE.parent / "docs" / "images" / "landscape-raisin.png"
FIGURE_PIXELS = 1980


def pipeemb(*arguments):
    main([str(argument) for argument in arguments])


def run(data, folder="pipeemb-out/raisin"):
    space, encoder = HERE / "landscape_raisin.bnf", Path(folder, "reconstruct.encoder.safetensors")
    pipeemb("landscape", "evaluate", data, "--space", space, "--folds", 5, "--out", folder)
    if not encoder.exists():
        pipeemb("train", "--objective", "reconstruct", "--size", 1000, "--out", encoder)
    pipeemb("landscape", folder, "--encoder", encoder, "--out", folder)
    with Image.open(Path(folder, "landscape.png")) as image, atomic(FIGURE) as scratch:
        image.thumbnail((FIGURE_PIXELS, FIGURE_PIXELS), Image.Resampling.LANCZOS)
        image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(scratch, optimize=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    run(*sys.argv[1:])
