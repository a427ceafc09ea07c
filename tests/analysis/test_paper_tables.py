"""The culling paper's tables from its authors' own bases, apart from the cells where those two disagree."""

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.analysis.knowledge import Analysis, NotApplicable
from pipeemb.analysis.knowledge.agreement import LEADERBOARD_ROW

ROUNDING = 0.055  # the bases have one decimal, and the tables two
KS = (1, 4, 8, 10, 19)


@pytest.fixture(scope="module")
def paper(shared):
    def read(name):
        stem = shared / f"paper-meta/{name}_meta"
        return pe.read_knowledge(f"{stem}_mean_error.csv", order=f"{stem}_order.csv")

    automl, default = read("automl"), read("default")
    welch = shared / "paper-meta/default_meta_welch.csv"
    return {
        1: Analysis(automl, default, landmarks_from=default, include_target=True),
        2: Analysis(default, welch=welch, include_target=True),
    }


def printed(shared, number):
    return pd.read_csv(next((shared / "paper-tables").glob(f"table{number:02}_*.csv")), index_col=0)


def by_dataset(analysis, name):
    return analysis.table(name).set_index("dataset")


def differing(ours, theirs, tolerance):
    return set(theirs.index[~((ours.reindex(theirs.index) - theirs).abs() <= tolerance)])


def differing_cells(analysis, strategy, measure, table, prefix):
    rows = analysis.table("expected").query(f"strategy == '{strategy}'")
    ours = rows.pivot(index="dataset", columns="k", values=measure)
    return {(name, k) for k in (*KS, 30) for name in differing(ours[k], table[f"{prefix}_k{k}"], ROUNDING)}


def test_table_4_groups(paper, shared):
    table, groups = printed(shared, 4), by_dataset(paper[2], "groups")
    # The base misprints one of dorothea's errors as 0.4, which makes a best group of its own.
    for column in ("best_n", "second_n"):
        assert differing(groups[column], table[column], 0) == {"dorothea"}
    assert differing(groups["overlap"], table["n_overlap"], 0) == {"dorothea"}
    for column in (f"{group}_{how}" for group in ("best", "second") for how in ("mean", "min", "max")):
        assert differing(groups[column], table[column], ROUNDING) == {"dorothea"}


def test_table_4_chances(paper, shared):
    table, hits = printed(shared, 4), by_dataset(paper[2], "hits")
    wrong = set().union(*(differing(100 * hits[f"k{k}"], table[f"pct_k{k}"], 0.5) for k in KS))
    assert wrong == {"dorothea", "dexter"}  # dexter's are printed for 8 best predictors, and it lists 7


def test_table_4_skewness_median_and_mean(paper, shared):
    table, automl, default = printed(shared, 4), *(by_dataset(paper[base], "challenge") for base in (1, 2))
    assert differing(automl["skewness"], table["skew_automl"], 0.011) == {"gcredit", "gisette"}  # swapped
    assert differing(default["skewness"], table["skew_default"], 0.011) == {"dorothea", "gcredit", "gisette"}
    assert differing(default["median"], table["median_error"], ROUNDING) == {"dorothea"}
    assert differing(default["mean"], table["mean_error"], ROUNDING) == {"dorothea"}


@pytest.mark.parametrize("base", [1, 2])
def test_table_5(paper, shared, base):
    table = printed(shared, 5).drop("kddcup")  # which the paper leaves blank
    assert (
        by_dataset(paper[base], "oracle")["most_similar"].drop("kddcup").to_dict()
        == table[f"L{base}"].to_dict()
    )


def test_table_6(paper, shared):
    table = printed(shared, 6)
    first, second = (differing_cells(paper[base], "oracle", "average", table, f"eO{base}") for base in (1, 2))
    assert first == {("dorothea", 19), ("kddcup", 19), ("secom", 4)}
    assert {cell for cell in second if cell[0] not in ("dorothea", "gisette")} == {
        ("kddcup", 19),
        ("abalone", 19),
        ("amazon", 8),
        ("amazon", 19),
        ("cifar10small", 19),
        ("gcredit", 8),
        ("krvskp", 10),
        ("semeion", 4),
    }


def test_table_7(paper, shared):
    table = printed(shared, 7)
    first, second = (differing_cells(paper[base], "random", "optimal", table, f"R{base}") for base in (1, 2))
    assert first == set()
    assert {name for name, _ in second} == {"dorothea", "gisette"}


def test_table_3_from_the_violins(shared):
    knowledge = pe.read_knowledge(shared / "paper-meta/automl_meta_violin_stats.csv")
    ours, table = (
        by_dataset(Analysis(knowledge), "component-ranks")["correlation"],
        printed(shared, 3)["pearson"],
    )
    assert differing(ours, table, 0.02) == {"adult"}  # whose violins also differ from its heat map


def test_what_the_paper_says_of_its_correlations(shared):
    # Without the published orders, which are arbitrary among the many true ties.
    automl, default = (
        pe.read_knowledge(shared / f"paper-meta/{name}_meta_mean_error.csv") for name in ("automl", "default")
    )
    paper = {
        1: Analysis(automl, default, landmarks_from=default, include_target=True),
        2: Analysis(default, include_target=True),
    }
    bases = by_dataset(paper[1], "bases")
    assert bases.loc[LEADERBOARD_ROW, "ranks"] == pytest.approx(0.41, abs=0.02)
    assert bases.loc[LEADERBOARD_ROW, "ranks_without_meta"] == pytest.approx(0.84, abs=0.02)
    landmarks_win = {
        base: set(by_dataset(paper[base], "oracle").drop("kddcup").query("landmarked > leaderboard").index)
        for base in (1, 2)
    }
    assert landmarks_win == {1: {"secom", "semeion"}, 2: {"convex", "dorothea", "secom", "waveform", "yeast"}}


def test_what_the_paper_says_of_its_normalised_scores(paper):
    first, second = (
        paper[base].table("normalised").set_index(["strategy", "dataset", "k"]) for base in (1, 2)
    )
    assert np.allclose(second.loc["landmarked", "mnist", 10], (0.55, 0.26), atol=0.01)
    assert first.loc[("leaderboard", "dorothea", 1), "optimal"] == pytest.approx(0.06, abs=0.01)
    assert first.loc[("leaderboard", "dorothea", 4), "optimal"] == pytest.approx(0.03, abs=0.01)
    assert (first.xs("leaderboard")["average"] < 1).all()


@pytest.mark.parametrize("name", ["counts", "components", "welch", "groups", "hits"])
def test_means_alone_do_not_pass_for_folds(paper, name):
    with pytest.raises(NotApplicable, match="means only"):
        paper[1].table(name)
