"""How each of the 16 published datasets is read, for the scripts that measure on them.

`python scripts/shared_datasets.py FOLDER` lists them. The names are those of the culling paper's tables.
"""

import sys
from pathlib import Path

import pipeemb as pe

_SPLIT_ARFF = {
    "abalone": "abalone",
    "adult": "adult",
    "car": "car",
    "dexter": "dexter",
    "gcredit": "germancredit",
    "krvskp": "krvskp",
    "madelon": "madelon",
    "secom": "secom",
    "semeion": "semeion",
    "shuttle": "shuttle",
    "waveform": "waveform",
    "winequality": "winequalitywhite",
    "yeast": "yeast",
}
# name: (training file, test file, target)
FILES = {name: (f"{stem}_train.arff", f"{stem}_test.arff", None) for name, stem in _SPLIT_ARFF.items()} | {
    "ml-prove": ("ml-prove/train.csv", "ml-prove/test.csv", "52-57"),
    "mushrooms": ("mushroom/agaricus-lepiota.data", None, "1"),
    "raisin": ("raisin/Raisin_Dataset.arff", None, None),
}
NAMES = sorted(FILES)


def read(folder, name):
    """The whole dataset, with its published test file, if it has one, in `.test`."""
    train, test, target = FILES[name]
    return pe.read_dataset(Path(folder, train), target, test=test and Path(folder, test), name=name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for dataset in NAMES:
        print(read(sys.argv[1], dataset))
