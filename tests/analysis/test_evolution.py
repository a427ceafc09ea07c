from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.analysis.ancestry import ancestry, changes
from pipeemb.analysis.evolution import evolution_of
from pipeemb.analysis.traces import place_trials


@pytest.fixture(scope="module")
def evolution(evolved):
    return evolved.summary.evolutions["trials"]


def test_what_matters_is_the_planted_component_and_link(evolved):
    assert set(evolved.summary.importance.index[:2]) == {"Noise", "Scale feeds KNN"}
    assert not {"PCA", "Bin", "Cut", "KNN.k", "Tree.k"} & set(evolved.summary.importance.index)


def test_advice_drops_the_harmful_component_and_no_idle_one(evolved):
    assert "Drop the component Noise: the best of" in str(evolved.advice)
    assert set(evolved.trials.space.components) - set(evolved.advice.space.components) <= {"Noise", "Tree"}
    assert evolved.trials.best.pipeline in evolved.advice.space


def test_the_path_is_the_ancestry_of_the_best(evolved, evolution):
    table, line = evolved.trials.to_frame().set_index("trial"), evolution.ancestry
    assert line["generation"].iloc[0] == 0 and line["pipeline_id"].iloc[-1] == evolved.trials.best.pipeline.id
    assert all(table.at[child, "parents"] == (parent,) for parent, child in pairwise(line["trial"]))
    assert (
        place_trials(evolved.atlas, evolved.trials).incumbents["pipeline_id"].tolist()
        == line["pipeline_id"].tolist()
    )


def test_generations_and_takeovers_agree_with_plain_pandas(evolved, evolution):
    table = evolved.trials.to_frame()
    by_generation = table.groupby("generation")
    assert evolution.generations["best"].tolist() == by_generation["score"].min().tolist()
    assert evolution.generations["size"].tolist() == pytest.approx(by_generation["tree size"].mean().tolist())
    founders = list(map(evolved.trials.pipeline, by_generation.get_group(0)["pipeline_id"]))
    assert evolution.generations["diversity"][0] == pytest.approx(
        pe.tree_distances(founders).sum() / (40 * 39)
    )
    takeover = next(each for each in evolution.takeovers if each.component == "Scale")
    shares = by_generation["Scale"].mean()
    assert takeover.before == 0 and shares[takeover.at - 1] <= 0.5 < shares.loc[takeover.at :].mean()
    assert f"Scale took over in generation {takeover.at}" in str(evolved.summary)


def test_nothing_takes_over_by_chance_and_a_sorted_table_has_no_course(evolved):
    table = evolved.trials.to_frame()[["pipeline", "loss"]]
    for seed in range(3):
        shuffled = pe.read_trials(table.sample(frac=1, random_state=seed).reset_index(drop=True))
        assert not evolution_of(shuffled, "trials").takeovers
    assert evolution_of(pe.read_trials(table.sort_values("loss", ignore_index=True)), "trials") is None


def test_of_two_parents_the_ancestry_follows_the_nearer():
    trees = ["sin(cos(y))", "add(x, mul(x, x))", "add(x, mul(x, y))"]
    trials = pe.read_trials(pd.DataFrame({"tree": trees, "parents": ["", "", "0;1"], "loss": [3, np.nan, 1]}))
    assert ancestry(trials, "trials")["trial"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("KNN(data, k=3)", "KNN(PCA(data, n=2), k=5)", "+PCA, KNN.k 3 → 5"),
        ("Scale -> KNN -> PCA(n=2) -> SVC", "Bin -> KNN -> SVC", "Scale → Bin, −PCA"),
    ],
)
def test_a_change_is_said_by_its_components_and_values(before, after, said):
    assert changes(pe.Pipeline.parse(before), pe.Pipeline.parse(after)) == said


def test_the_sheet_draws_the_best_with_its_edits_from_its_founder(evolved):
    axes = {ax.get_title("left"): ax for ax in pe.plot.summary(evolved.summary).axes}
    assert {"Scores", "Diversity", "Size", "What matters", "Ancestry of the best"} <= axes.keys()
    texts = [text.get_text() for text in axes["The best pipeline"].texts]
    assert {"+ Scale", "Δ Scale"} & set(texts) and "data" in texts


def test_a_tree_too_large_to_read_is_folded_and_says_how_much():
    text = "x"
    for _ in range(7):
        text = f"add({text}, {text})"
    texts = [each for each in pe.plot.tree(pe.Pipeline.parse(text)).texts if each.get_text()]
    assert min(each.get_fontsize() for each in texts) >= 4.5
    words = [each.get_text().split()[0] for each in texts]
    assert sum(int(word) if word.isdigit() else 1 for word in words) == 255
