import json
import runpy
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.culling import PAPER_STRATEGIES, parse_strategy
from pipeemb.knowledge import Knowledge, challenge, knowledge_for, recognise

FAIR = ("leaderboard", "landmarked", "portfolio", "tailored")
LANDMARKERS = ["MajorityClass", "DecisionStump", "RandomTree", "GaussianNB", "NearestNeighbour"]


def knowledge_of(losses, predictors="ABCDEFGH", **facts):
    table = pd.DataFrame(losses).T.rename(columns=dict(enumerate(predictors)))
    rows = table.stack().rename_axis(["dataset", "predictor"]).rename("loss").reset_index()
    return Knowledge.from_rows(rows, **facts)


@pytest.fixture(scope="module")
def paper(shared):
    def read(base):
        stem = shared / f"paper-meta/{base}_meta"
        return pe.read_knowledge(f"{stem}_mean_error.csv", order=f"{stem}_order.csv")

    return {1: read("automl"), 2: read("default")}


def test_the_papers_leaderboards(paper, shared):
    first = pe.cull(paper[1], "M1-k4", dataset="adult", include_target=True)
    # Default settings tie often, and the published order among true ties is arbitrary.
    second = pe.cull(shared / "paper-meta/default_meta_mean_error.csv", "M2-k4")
    assert first.predictors == ["RandomForest", "J48", "PART", "JRip"]
    assert first.ranking.index("NaiveBayesMultinomial") + 1 == 18
    assert second.ranking.index("NaiveBayesMultinomial") + 1 == 25
    assert pe.cull(paper[1], "M1-k4", dataset="adult").scores != first.scores


def test_table_5_of_most_similar_datasets(paper, shared):
    table = pd.read_csv(shared / "paper-tables/table05_most_similar.csv", index_col=0).drop("kddcup")
    for name, (first, second) in table.iterrows():
        defaults = paper[2].filled.loc[name, ["ZeroR", "OneR", "RandomTree", "NaiveBayes", "IBk"]].to_dict()
        assert pe.cull(paper[1], "L1-k4", dataset=name, landmarkers=defaults).nearest == first
        assert pe.cull(paper[2], "L2-k4", dataset=name).nearest == second


def test_table_7_of_random_culling_and_table_6_of_the_oracle(paper, shared):
    random = pd.read_csv(shared / "paper-tables/table07_random_optimal_loss.csv", index_col=0)
    for k in (1, 4, 8, 10, 19, 30):
        assert (pe.random_culling_loss(paper[1], k) - random[f"R1_k{k}"]).abs().max(skipna=False) < 0.055
    oracle = pd.read_csv(shared / "paper-tables/table06_oracle_average_loss.csv", index_col=0)["eO1_k8"]
    for name, printed in oracle.items():
        kept = pe.cull(paper[1], "O1-k8", dataset=name).predictors
        assert paper[1].filled.loc[name, kept].mean() == pytest.approx(printed, abs=0.055)


def test_random_culling_loss_is_the_mean_over_all_choices():
    losses = [0.3, 0.1, np.nan, 0.1, 0.7]
    for k in range(1, 6):
        expected = np.mean([min(choice) for choice in combinations(np.nan_to_num(losses, nan=1), k)])
        assert pe.random_culling_loss(knowledge_of({"x": losses}), k)["x"] == pytest.approx(expected)


def test_regret_on_oboe(shared):
    bench = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/culling_regret.py"))
    whole = pe.read_knowledge(shared / "oboe/error_matrix.csv")
    assert pe.cull(whole, "leaderboard", 4, "40474").left_out[1:]  # its repeats under other ids
    strategies = {kind: (kind, False) for kind in ("leaderboard", "portfolio", "tailored")}
    table = bench["regrets"](bench["without_repeats"](whole), [4], bench["OBOE_LANDMARKERS"], strategies)[4]
    assert len(table) == 408
    assert table[["random", "leaderboard"]].mean().tolist() == pytest.approx([3.90, 2.76], abs=0.01)
    assert table["portfolio"].mean() <= 1.55
    assert table["tailored"].mean() <= 1.2


def test_a_portfolio_takes_a_complement_where_the_leaderboard_takes_a_twin():
    knowledge = knowledge_of({"x": [0.1, 0.11, 0.3], "y": [0.1, 0.11, 0.3], "z": [0.4, 0.41, 0.1]})
    assert pe.cull(knowledge, "leaderboard", 2).predictors == ["A", "B"]
    assert pe.cull(knowledge, "portfolio", 2).predictors == ["A", "C"]


def test_easy_datasets_can_weigh_less():
    easy, hard = [0.1, 0.101, 0.102, 0.103, 0.9], [0.5, 0.1, 0.51, 0.52, 0.53]
    knowledge = knowledge_of({"x": easy, "y": easy, "z": hard})
    assert challenge(knowledge)["z"] == pytest.approx((np.mean(hard) - 0.1) / 0.43)
    assert pe.cull(knowledge, "leaderboard", 1).predictors == ["A"]
    assert pe.cull(knowledge, "leaderboard", 1, downweight_easy=True).predictors == ["B"]


@pytest.fixture(scope="module")
def with_wine():
    """A table in which only wine's own row, stored as `vino`, speaks for the predictor Secret."""
    rng = np.random.default_rng(0)
    losses = {name: [*rng.uniform(0.2, 0.5, 5), 0.9] for name in ("iris", "p", "q")}
    losses["vino"] = [0.6, 0.4, 0.15, 0.03, 0.25, 0.0]
    signatures = {"vino": pe.read_dataset("wine").signature, "iris": pe.read_dataset("iris").signature}
    return knowledge_of(losses, [*LANDMARKERS, "Secret"], signatures=signatures)


@pytest.mark.parametrize("strategy", FAIR)
def test_only_the_oracle_sees_the_target_whatever_it_is_called(with_wine, strategy):
    data = replace(pe.read_dataset("wine").subsample(90), name="iris")
    kept, blind = (pe.cull(table, strategy, 2, data) for table in (with_wine, with_wine.without(["vino"])))
    assert (kept.left_out, blind.left_out) == (["vino"], [])
    assert kept.scores == blind.scores
    assert (kept.seconds > 0) == (strategy in ("landmarked", "tailored"))
    assert pe.cull(with_wine, "oracle", 1, data).predictors == ["Secret"]


def test_the_oracle_refuses_a_namesake_and_another_target(with_wine):
    wine = pe.read_dataset("wine")
    relabelled = replace(wine, y=np.arange(178) < 20)
    for data in (replace(pe.read_dataset("breast_cancer"), name="vino"), relabelled):
        with pytest.raises(pe.PipeembError, match="oracle does not apply"):
            pe.cull(with_wine, "oracle", 1, data)
    assert pe.cull(with_wine, "portfolio", 1, relabelled).left_out == ["vino"]


def test_shipped_knowledge_and_the_papers_tables_recognise_a_renamed_file(paper, shared):
    data = pe.read_dataset(shared / "datasets/germancredit_test.arff", name="loans")
    assert recognise(pe.read_knowledge("classic"), data) == recognise(paper[2], data) == ["gcredit"]
    assert recognise(paper[2], pe.read_dataset("iris", name="adult")) == []


def test_strategy_names():
    strategies = [parse_strategy(name.lower()) for name in PAPER_STRATEGIES]
    assert [strategy.name for strategy in strategies] == list(PAPER_STRATEGIES)
    assert len({(s.kind, s.base, s.k) for s in strategies}) == 33
    assert [s.name for s in strategies if not s.validity] == ["baseline", "r30"]
    named = parse_strategy("L2-k10", k=3)
    assert (named.kind, named.base, named.k) == ("landmarked", 2, 10)
    assert parse_strategy("dynamic", k=3).k == 3
    for bad in ("M3-k4", "leaderbord", "baseline-k4", "M1-k0", ""):
        with pytest.raises(pe.PipeembError):
            parse_strategy(bad)


def test_each_base_takes_its_own_table():
    tables = [knowledge_of({base: [0.1, 0.2]}, base=base) for base in ("opportunistic", "systematic")]
    assert [knowledge_for(None, base, tables).datasets for base in (1, 2)] == [
        ["opportunistic"],
        ["systematic"],
    ]
    with pytest.raises(pe.PipeembError, match="opportunistic"):
        knowledge_for(None, 1, tables[1:])


def test_mistakes_are_named(classic):
    knowledge = knowledge_of({"x": [0.1, 0.2, 0.3], "y": [0.3, 0.2, 0.1]})
    for arguments, options, message in [
        (("leaderboard", 4), {}, "from 1 to 3"),
        (("oracle", 1), {}, "needs a dataset"),
        (("leaderboard", 1, "z"), {}, "Unknown dataset"),
        (("landmarked", 1, "x"), {}, "stores no landmarkers"),
        (("baseline",), {}, "culls nothing"),
        (("portfolio", 1), {"space": classic}, "classic lacks these predictors of the knowledge: A, B, C"),
    ]:
        with pytest.raises(pe.PipeembError, match=message):
            pe.cull(knowledge, *arguments, **options)
    with pytest.raises(pe.PipeembError, match="no dataset but the target"):
        pe.cull(knowledge.without(["y"]), "portfolio", 1, "x")


def test_the_command_exports_and_draws_the_smaller_space(run_cli, classic, tmp_path):
    losses = {"x": [0.1, 0.2, 0.3, 0.4, 0.5], "$y$": [0.5, 0.4, 0.3, 0.2, 0.1]}
    knowledge_of(losses, classic.predictors).save(tmp_path / "k.csv")
    out = tmp_path / "out"
    command = ("cull", "--knowledge", tmp_path / "k.csv", "--dataset", "x", "--out", out, "--json")
    status, printed, errors = run_cli(*command, "--show", "$y$")
    kept = [row["predictor"] for row in json.loads(printed) if row["kept"]]
    assert (status, kept) == (0, classic.predictors[:2:-1])
    assert "left out as the target: x" in errors
    expected = classic.restrict(kept)
    assert set(pe.load_space(out / "space.bnf")) == set(expected)
    assert set(pe.load_space(out / "space.json").predictors) == set(kept)
    assert len(list(out.glob("*.png"))) == 3
    assert run_cli(*command, "--no-draw")[0] == 0
    status, _, errors = run_cli(*command, "-k", 3)
    assert status == 1 and "different settings" in errors


def test_an_ensemble_keeps_the_learner_that_earned_its_place_unless_the_papers_name_is_used(broad):
    names = [
        "Calibrated",
        "RandomForest",
        "LinearSVC",
        *set(broad.predictors) - {"Calibrated", "RandomForest", "LinearSVC"},
    ]
    knowledge = knowledge_of({"x": np.linspace(0.1, 0.4, 30)}, names)
    ours, papers = (broad.restrict(pe.cull(knowledge, name, 2)) for name in ("leaderboard", "M2"))
    assert set(ours.predictors) == set(papers.predictors) == {"Calibrated", "RandomForest"}
    assert set(ours.parameters["Calibrated.base"]) == {"LinearSVC", "RandomForest"}
    assert papers.parameters["Calibrated.base"] == ["RandomForest"]
