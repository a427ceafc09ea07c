"""Train a shipped surrogate: on all of a space's knowledge, and again without each third of its datasets."""

import argparse

import pipeemb as pe
from models.build import shared_datasets
from pipeemb.shipped import MODELS
from pipeemb.surrogate.store import SUFFIX, learn, write_profiles


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--space", default="broad")
    options = parser.parse_args()

    knowledge, models = pe.read_knowledge(options.space), []
    developed_on, held_out = shared_datasets.split(options.folder)
    for left_out in ([], held_out, developed_on[::2], developed_on[1::2]):
        part = knowledge.without(left_out)
        models.append((part, learn(part)))
        print(models[-1][1], "has skill", models[-1][1].skills, flush=True)
    write_profiles(MODELS / f"{options.space}{SUFFIX}", models)


if __name__ == "__main__":
    main()
