"""The datasets on which LightGBM and XGBoost are measured, and the quarter that is held back to judge them.

FOLDER holds `collection/` and `large/`, each with an INDEX.csv.
"""

import hashlib
import re
from pathlib import Path

import pandas as pd

import pipeemb as pe

# Tables that share rows or a source, beyond those that the index names and those of the same name.
_RELATED = {
    "heart_h": "heart_c",
    "cholesterol": "heart_c",
    "breasttumor": "breast_cancer",
    "wisconsin": "breast_w",
}


def index(folder):
    """A row for each dataset, by name, with its `path`, `task`, `family` and whether it is `held_back`."""
    parts = {part: pd.read_csv(Path(folder, part, "INDEX.csv")) for part in ("collection", "large")}
    table = pd.concat(parts, names=["part"]).reset_index(level=0).reset_index(drop=True)
    table["path"] = [
        Path(folder, part, file) for part, file in zip(table["part"], table["file"], strict=True)
    ]
    stems = table["file"].str.extract(r"/([^.]+)")[0]
    related = dict(_RELATED)
    for stem, others in zip(stems, table["same_family_as"].fillna(""), strict=True):
        related |= dict.fromkeys(re.findall(r"(\w+)\.csv", others), stem)
    table["family"] = stems.replace(related)
    is_large = table["part"] == "large"
    names = stems.mask(is_large, stems + "-large")
    table.index = names.mask(names.duplicated(), names + "-regression").rename("name")
    kinds = table.groupby("family").agg(part=("part", "max"), task=("task", "min"))
    kinds["hash"] = [hashlib.sha256(family.encode()).hexdigest() for family in kinds.index]
    held = kinds.groupby(["part", "task"])["hash"].rank(pct=True) <= 0.26
    return table.assign(held_back=table["family"].map(held))


def read(entry):
    """`entry` is a row of the index, from `itertuples`."""
    return pe.read_dataset(entry.path, "target", name=entry.Index, header=True, task=entry.task)


def training_rows(entry):
    """At most so many. A dataset with many columns or classes gets fewer, as each of its fits is slow."""
    work = (entry.features + 10) * (entry.classes if entry.classes > 2 else 1)
    steps, most = (
        ((20_000, 12_000, 8_000, 5_000, 2_500), 330_000)
        if entry.part == "large"
        else ((2_000, 1_000, 500), 200_000)
    )
    return next((rows for rows in steps if rows * work <= most), steps[-1])
