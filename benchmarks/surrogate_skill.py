"""The surrogate's skill on datasets and pipelines that it never saw, beside a Transformer and a forest.

Skill is the Spearman correlation of predicted and true ranks over a dataset's other random pipelines.
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.stats import spearmanr

import pipeemb as pe
from models.build import shared_datasets
from pipeemb.embed.model import Transformer
from pipeemb.embed.settings import Settings
from pipeemb.embed.vocabulary import Vocabulary
from pipeemb.surrogate import Profiles, Surrogate, training
from pipeemb.surrogate.store import profiles_for
from pipeemb.surrogate.targets import Targets

RESULTS, REPEATS = (0, 20, 100), 3
FEWEST_JUDGED = 30
WIDTH = 48


class Encoder(torch.nn.Module):
    """The embeddings' Transformer, with its tokens' vectors averaged, in place of the plain network."""

    def __init__(self, space, pipelines):
        super().__init__()
        self.vocabulary = Vocabulary.of(space, Settings(cost="graded"), segments=training.RAMPS)
        self.tokens = self.vocabulary.tokenise(pipelines)
        self.transformer = Transformer(self.vocabulary, WIDTH, dropout=0.0)
        self.last = torch.nn.Linear(WIDTH, training.NUMBERS + training.TIMES)

    def forward(self, rows):
        return self.encode(self.tokens.take(rows))

    def encode(self, tokens):
        is_token = torch.as_tensor(np.arange(tokens.lengths.max()) < tokens.lengths[:, None])
        vectors = self.transformer(self.vocabulary.features(tokens), is_token) * is_token[..., None]
        return self.last(vectors.sum(dim=1) / is_token.sum(dim=1, keepdim=True))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EncoderProfiles(Profiles):
    encoder: Encoder

    def outputs(self, pipelines):
        if not pipelines:
            return np.empty((0, training.NUMBERS + training.TIMES))
        with torch.no_grad():
            return self.encoder.encode(self.encoder.vocabulary.tokenise(pipelines)).numpy().astype(float)


def transformer(knowledge, plain):
    targets = Targets.of(knowledge.measurements, list(knowledge.metrics))
    pipelines = [knowledge.pipelines[text] for text in targets.texts]
    rows = np.arange(len(pipelines))
    encoder, weights = training.fit(lambda: Encoder(knowledge.space, pipelines), targets, rows, 0)
    return EncoderProfiles(
        plain.features, weights, targets.datasets, targets.metrics, "error", {}, encoder=encoder
    )


def skills(knowledge, datasets, seen, models):
    """A row for each dataset, model, number of results and repeat. All models get the same results."""
    table, rows = knowledge.measurements, []
    table = table[(table["origin"] == "random") & (table["status"] == "ok")]
    for name in datasets:
        own = table[table["dataset"] == name]
        pipelines, losses = np.array([knowledge.pipelines[text] for text in own["pipeline"]]), own["error"]
        unseen, losses = ~own["pipeline"].isin(seen).to_numpy(), losses.to_numpy()
        for count in RESULTS:
            for repeat in range(REPEATS if count else 1):
                given, others = np.split(np.random.default_rng(repeat).permutation(len(own)), [count])
                judged = others[unseen[others]]
                results = dict(zip(pipelines[given], losses[given], strict=True))
                for model, profiles in models.items() if len(judged) >= FEWEST_JUDGED else ():
                    if profiles or count:
                        start = time.process_time()
                        ranks = Surrogate(knowledge.space, profiles, results).predict(pipelines[judged])
                        seconds = time.process_time() - start
                        skill = spearmanr(ranks, losses[judged]).statistic if np.ptp(ranks) else 0.0
                        rows.append((name, model, count, skill, seconds))
    return pd.DataFrame(rows, columns=["dataset", "model", "results", "skill", "seconds"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of published datasets")
    parser.add_argument("--space", default="broad")
    options = parser.parse_args()

    knowledge, held_out = pe.read_knowledge(options.space), shared_datasets.split(options.folder)[1]
    known = knowledge.without(held_out)
    plain = profiles_for(known)
    models = {"plain network": plain, "Transformer": transformer(known, plain), "forest": None}
    table = skills(knowledge, held_out, set(known.measurements["pipeline"]), models)
    print(table.pivot_table("skill", "model", "results").round(3))
    print("Datasets judged:", table.groupby("results")["dataset"].nunique().to_dict())
    slowest = table.loc[table["model"] == "plain network", "seconds"].max()
    print(f"Adding results and predicting took at most {slowest:.2f} s.")


if __name__ == "__main__":
    main()
