"""Fit the shipped behaviour maps, each without the datasets that are kept for reporting.

python -m models.build.behaviour_maps DATASETS [SPACE...]
"""

import sys

import pipeemb as pe
from models.build.surrogate import thirds
from pipeemb.atlas.atlas import SUFFIX
from pipeemb.cli import main
from pipeemb.knowledge.boosters import booster_of
from pipeemb.shipped import MODELS

# With fewer, the good pipelines of one learner, which are many and alike, drift away from the rest of it.
NEIGHBOURS = {"broad": 150, "broad-regression": 100, "classic": 15, "lightgbm": 50, "xgboost": 50}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for space in sys.argv[2:] or NEIGHBOURS:
        knowledge = pe.read_knowledge(space)
        held_out = set(thirds(sys.argv[1], knowledge)[0]) & set(knowledge.datasets)
        out = MODELS / f"{space}-behaviour{SUFFIX}"
        out.unlink(missing_ok=True)
        main(
            [
                "map",
                f"--neighbours={NEIGHBOURS[space]}",
                *(["--references=3000"] if booster_of(knowledge.space) else []),
                "--knowledge",
                space,
                *(f"--hold-out={name}" for name in sorted(held_out)),
                "--out",
                str(out),
            ]
        )
        out.with_name(f".{out.name}.lock").unlink(missing_ok=True)
