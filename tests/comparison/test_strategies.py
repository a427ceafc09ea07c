import pytest

import pipeemb as pe
from pipeemb.culling import PAPER_STRATEGIES
from pipeemb.optimise import Searcher
from pipeemb.optimise.contest import Contest
from pipeemb.optimise.plan import Budget


@pytest.fixture(scope="module")
def iris():
    return pe.read_dataset("iris")


def test_all_of_the_papers_strategies_settle_on_a_known_dataset(broad, shared):
    train, _ = pe.read_dataset(shared / "datasets/raisin/Raisin_Dataset.arff").split()
    entries = Contest(broad, train).entries(PAPER_STRATEGIES)
    assert len(entries) == 33
    assert "oracle" in Contest(broad, train).defaults()
    for entry in entries:
        if entry.strategy.culls:
            assert len(entry.plan.space.predictors) - entry.strategy.k in (
                0,
                1,
            )  # a base learner may be added
            assert ("left out as the target: raisin" in entry.reason) == (entry.strategy.kind != "oracle")


def test_a_space_without_knowledge_gets_the_strategies_that_need_none(iris, tmp_path):
    (tmp_path / "own.bnf").write_text("<s> ::= Mine | Yours")
    assert Contest(pe.load_space(tmp_path / "own.bnf"), iris).defaults() == ["avatar", "dynamic"]


def test_random_culling_is_drawn_anew_for_each_seed(broad, iris):
    entries = Contest(broad, iris, seeds=range(3)).entries(["random", "leaderboard"])
    assert len({entry.name for entry in entries}) == 6
    assert len({entry.plan.space.key for entry in entries[:3]}) == 3
    assert len({entry.plan.space.key for entry in entries[3:]}) == 1


def test_r30_keeps_the_baselines_structure_and_dynamic_ends_at_k(classic, iris):
    with Searcher(classic, iris, folds=2) as searcher:
        contest = Contest(classic, searcher.train, k=2)
        for entry in contest.entries(["r30", "dynamic"]):
            contest.run(searcher, entry, Budget(10))
        trials = searcher.trials()
    structure = trials.select("baseline").best.pipeline.structure
    assert {pipeline.structure for pipeline in trials.select("r30").pipelines.values()} == {structure}
    assert len(trials.runs["dynamic"].kept) == 2
    (from_earlier,) = Contest(classic, iris, earlier=trials.select("baseline")).entries(["r30"])
    assert from_earlier.plan.space.default.structure == structure


def test_landmarking_comes_out_of_the_time_budget(classic, iris):
    with Searcher(classic, iris, folds=2) as searcher:
        contest = Contest(classic, searcher.train)
        (entry,) = contest.entries(["landmarked"])
        contest.run(searcher, entry, Budget(1))
        assert searcher.trials().frame["elapsed"].min() > entry.spent_seconds > 0
