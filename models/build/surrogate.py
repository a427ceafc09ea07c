"""Train a shipped surrogate: on all of a space's knowledge, and again without each third of its datasets."""

import argparse

import pipeemb as pe
from models.build import boosting_datasets, shared_datasets
from pipeemb.knowledge.boosters import booster_of
from pipeemb.shipped import MODELS
from pipeemb.surrogate.store import SUFFIX, learn, write_profiles


def thirds(folder, knowledge):
    """A large dataset goes with the small one of its family. The first third is kept for reporting."""
    if booster_of(knowledge.space):
        families = boosting_datasets.index(folder)["family"][knowledge.datasets]
        return [families.index[families.isin(sorted(set(families))[start::3])].tolist() for start in range(3)]
    parts = [[], [], []]
    if "classification" in knowledge.tasks:
        developed_on, held_out = shared_datasets.split(folder)
        parts = [held_out, developed_on[::2], developed_on[1::2]]
    parts = [shared_datasets.with_relatives(folder, part) for part in parts]
    for name in knowledge.datasets:
        if not any(name in part for part in parts):
            smallest = min(parts, key=lambda part: len(set(part) & set(knowledge.datasets)))
            smallest += shared_datasets.with_relatives(folder, [name])
    return parts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--space", default="broad")
    options = parser.parse_args()

    knowledge, models = pe.read_knowledge(options.space), []
    for left_out in [[], *thirds(options.folder, knowledge)]:
        part = knowledge.without(left_out)
        models.append((part, learn(part)))
        print(models[-1][1], "has skill", models[-1][1].skills, flush=True)
    write_profiles(MODELS / f"{options.space}{SUFFIX}", models)


if __name__ == "__main__":
    main()
