"""How the 96 published datasets are read, for the scripts that measure on them.

FOLDER holds `datasets/`, with the culling paper's 16 under the names of its tables, and
`collection/classification/`, with a CSV file for each of 80 more.
`python -m models.build.shared_datasets FOLDER` lists them.
"""

import sys
from pathlib import Path
from random import Random

import pipeemb as pe
from models.build.boosting_datasets import index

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


def split(folder):
    """The names of the datasets to develop on, and of the third that is kept for reporting.

    `adult` and `shuttle` are among the latter, as the study also runs on all their rows.
    """
    collection = [path.stem for path in Path(folder, "collection/classification").glob("*.csv")]
    large = ["adult", "shuttle"]
    names = sorted({*collection, *NAMES} - set(large))
    Random(0).shuffle(names)
    cut = (len(names) + len(large)) * 2 // 3
    return names[:cut], names[cut:] + large


def with_relatives(folder, names):
    """These datasets, and the large ones of the same families."""
    listed = index(folder)
    families = {listed["family"].get(name, name) for name in names}
    related = listed.index[listed["family"].isin(families) & (listed["part"] == "large")]
    return list(dict.fromkeys([*names, *related]))


def read(folder, name):
    """The whole dataset, with its published test file, if it has one, in `.test`."""
    if name not in FILES:
        return pe.read_dataset(Path(folder, f"collection/classification/{name}.csv"), "target", name=name)
    train, test, target = FILES[name]
    folder = Path(folder, "datasets")
    return pe.read_dataset(folder / train, target, test=test and folder / test, name=name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for part in split(sys.argv[1]):
        for dataset in part:
            print(read(sys.argv[1], dataset))
