import pytest

import pipeemb as pe
from pipeemb.meta import PAPER_STRATEGIES
from pipeemb.optimise import Searcher
from pipeemb.optimise.compare import applicable, prepare, run_entry


@pytest.fixture(scope="module")
def iris():
    return pe.read_dataset("iris")


def test_all_of_the_papers_strategies_settle_on_a_known_dataset(broad, shared):
    train, _ = pe.read_dataset(shared / "datasets/raisin/Raisin_Dataset.arff").split()
    entries = prepare(PAPER_STRATEGIES, broad, train)
    assert len(entries) == 33
    assert "oracle" in applicable(broad, train)
    for entry in entries:
        if entry.culling:
            assert len(entry.culling.predictors) == entry.strategy.k
            assert ("raisin" in entry.culling.left_out) == (entry.strategy.kind != "oracle")


def test_a_space_without_knowledge_gets_the_strategies_that_need_none(iris, tmp_path):
    (tmp_path / "own.bnf").write_text("<s> ::= Mine | Yours")
    assert applicable(pe.load_space(tmp_path / "own.bnf"), iris) == ["baseline", "avatar", "dynamic"]


def test_random_culling_is_drawn_anew_for_each_seed(broad, iris):
    entries = prepare(["random", "leaderboard"], broad, iris, seeds=range(3))
    assert len({entry.name for entry in entries}) == 6
    assert len({entry.space.key for entry in entries[:3]}) == 3
    assert len({entry.space.key for entry in entries[3:]}) == 1


def test_r30_keeps_the_baselines_structure_and_dynamic_ends_at_k(classic, iris):
    with Searcher(classic, iris, folds=2) as searcher:
        entries = prepare(["r30", "dynamic"], classic, searcher.train, k=2)
        results = {entry.name: run_entry(searcher, entry, trials=10) for entry in entries}
        trials = searcher.trials()
    structure = results["baseline"].best.structure
    assert {pipeline.structure for pipeline in trials.select("r30").pipelines.values()} == {structure}
    assert len(results["dynamic"].info["kept"]) == 2
    (from_earlier,) = prepare(["r30"], classic, iris, earlier=trials.select("baseline"))
    assert from_earlier.space.default.structure == structure


def test_landmarking_comes_out_of_the_time_budget(classic, iris):
    with Searcher(classic, iris, folds=2) as searcher:
        (entry,) = prepare(["landmarked"], classic, searcher.train)
        run_entry(searcher, entry, trials=1)
        assert searcher.trials().frame["elapsed"].min() > entry.culling.seconds > 0
