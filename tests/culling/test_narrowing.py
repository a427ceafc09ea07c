"""The narrowed strategy, on a planted truth and on the shipped knowledge."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ConfigSpace import Configuration, ConfigurationSpace

import pipeemb as pe
from pipeemb.evaluate import Validity
from pipeemb.optimise import Searcher
from pipeemb.optimise.contest import Contest
from pipeemb.optimise.plan import Budget


def true_loss(values, favourite):
    """Each of two models wins on half of the datasets. The third is always second, and far behind."""
    loss = {favourite: 0.1, "steady": 0.25}.get(values["model"], 0.45)
    return loss + 0.1 * (values["step"] == "harmful") + 0.15 * max(0, 0.6 - values["rate"])


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    rng, rows = np.random.default_rng(0), []
    for number in range(12 * 120):
        values = {
            "model": rng.choice(["left", "right", "steady"]),
            "step": rng.choice(["none", "harmful", "idle"]),
            "rate": round(rng.uniform(), 4),
            "idle": rng.choice(["a", "b"]),
        }
        loss = true_loss(values, ["left", "right"][number % 2]) + rng.normal(0, 0.01)
        rows.append({"dataset": f"d{number % 12}", **values, "loss": loss})
    path = tmp_path_factory.mktemp("planted") / "past.csv"
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def test_it_keeps_what_wins_somewhere_and_drops_what_wins_nowhere(planted):
    knowledge = pe.read_knowledge(planted)
    kept = pe.cull(knowledge, "narrowed")
    left = kept.space.parameters
    assert pe.cull(knowledge, "leaderboard", 3).scores["steady"] <= 2  # as good as any, by mean rank
    assert set(kept.predictors) == set(kept.space.predictors) == {"left", "right"}
    assert set(left["step"]) == {"none", "idle"} and len(left["idle"]) == 2
    assert 0.3 < left["rate"].low <= 0.8 and left["rate"].high == 1
    assert {each.predictor for each in kept.first[:2]} == {"left", "right"}
    assert all(each in kept.space for each in kept.first)
    assert kept.evidence.set_index("parameter").loc["step", "dropped"] == "harmful"
    assert knowledge.space.restrict(kept).key == kept.space.key
    assert pe.cull(knowledge, "narrowed") == kept


def test_the_command_exports_the_space_with_first_configurations_that_it_takes(planted, run_cli, tmp_path):
    status, printed, _ = run_cli("cull", "--knowledge", planted, "--out", tmp_path, "--no-draw")
    assert status == 0 and "dropped harmful. What went is predicted" in " ".join(printed.split())
    space = ConfigurationSpace.from_json(tmp_path / "space.json")
    first = [Configuration(space, values) for values in json.loads((tmp_path / "first.json").read_text())]
    for favourite in ("left", "right"):
        assert min(true_loss(values, favourite) for values in first) < 0.11
    assert "harmful" not in (tmp_path / "space_optuna.py").read_text()


def test_an_imputer_stays_unless_the_data_has_no_gaps(broad):
    wine = pe.read_dataset("wine")
    gappy = replace(wine, X=wine.X.mask(np.random.default_rng(0).uniform(size=wine.X.shape) < 0.1))
    whole, kept = (pe.cull("broad", "narrowed", dataset=data) for data in (wine, gappy))
    assert whole.changes["imputation"] == [None] and "SimpleImputer" in kept.space.parameters["imputation"]
    validity = Validity(gappy, impute=False)
    assert len(kept.first) == 5 and not any(map(validity.why_invalid, kept.first))
    assert 1 < len(kept.predictors) < 15 and kept.space.size < broad.size / 1000


def test_it_needs_whole_pipelines_and_takes_no_k():
    with pytest.raises(pe.PipeembError, match="needs whole pipelines"):
        pe.cull(pe.read_knowledge("classic").by_predictor(), "narrowed")
    for name, k in (("narrowed", 4), ("narrowed-k4", None)):
        with pytest.raises(pe.PipeembError, match="no chosen number"):
            pe.cull("classic", name, k)


def test_a_run_of_an_earlier_release_goes_on_in_its_own_space(tmp_path, classic, caplog):
    data, old = pe.read_dataset("iris"), classic.restrict(["KNN"])
    with Searcher(classic, data, tmp_path, folds=2) as searcher:
        searcher.run("narrowed", old, trials=2, optimiser="random")
        contest = Contest(classic, searcher.train, optimiser="random")
        [entry] = contest.entries(["narrowed"])
        run = contest.run(searcher, entry, Budget(4))
        assert entry.plan.space.key != old.key == run.space.key and "earlier release" in caplog.text
        assert run.trials == 4 and all(each in old for each in searcher.trials().pipelines.values())
