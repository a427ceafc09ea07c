"""The embedding paper's best setting, trained on four fifths of `classic` and judged on the other fifth.

    python -m benchmarks.paper_objective FOLDER --epochs 5

An epoch takes about 45 CPU seconds for each seed; the paper allows 50. FOLDER keeps each encoder as it ends,
so the same command takes an interrupted run up again. The controls are the same networks untrained, and token
counts.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd

import pipeemb as pe
from pipeemb.embed.correlation import PAPER_SIZE
from pipeemb.embed.settings import Settings
from pipeemb.embed.sweep import curves, file_name, train_all

BEST = Settings("reconstruct", tags=False, dimensions=64, learning_rate=1e-4, aggregate="sum")
UNTRAINED = replace(BEST, size=1, epochs=1, learning_rate=1e-12)


def encoders(space: pe.Space, settings: Settings, seeds: int, folder: Path) -> list[pe.Encoder]:
    repeats = [replace(settings, seed=seed).for_space(space) for seed in range(seeds)]
    return train_all([(space, repeat, folder / file_name(space, repeat)) for repeat in repeats])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--size", type=int, default=PAPER_SIZE, help="reserved pipelines to judge on")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    space = pe.load_space("classic")
    # Training draws only from the four fifths that are not reserved, so this size takes all of them.
    whole = replace(BEST, size=space.size, epochs=options.epochs)
    groups = {
        name: encoders(space, settings, options.seeds, options.folder)
        for name, settings in (("trained", whole), ("untrained", UNTRAINED))
    }

    history = curves(groups["trained"])
    for measure in ("train_loss", "test_loss", "spearman"):
        print(f"\n{measure}\n{history.pivot(index='seed', columns='epoch', values=measure).round(4)}")
    tables = {
        name: pe.correlate(group, samples=1, size=options.size, aggregates=["sum"])
        for name, group in groups.items()
    }
    shown = ["vectors", "metric", "spearman", "spearman_ci", "pearson", "recall", "size"]
    print(f"\n{pd.concat(tables)[shown].droplevel(1).round(3).to_string()}")


if __name__ == "__main__":
    main()
