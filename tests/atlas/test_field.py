"""Behaviour maps from knowledge whose losses have known causes."""

import json

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.atlas import choose_atlas, choosing
from pipeemb.atlas.field import learning
from pipeemb.atlas.field.judging import hold_out
from pipeemb.atlas.structure import learning as structure_learning
from pipeemb.surrogate import training

GRAMMAR = """
<pipeline> ::= <scaler> <classifier>
<scaler> ::= "" | StandardScaler
<classifier> ::= RandomForest <n> <idle> | ExtraTrees <n> <idle> | Ridge <n> <idle> | KNN <n> <idle>
<n> ::= 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8
<idle> ::= a | b | c | d | e | f | g | h | i | j | k | l
"""


@pytest.fixture(scope="module")
def knowledge(tmp_path_factory):
    path = tmp_path_factory.mktemp("landscape") / "planted.bnf"
    path.write_text(GRAMMAR)
    space, rng, rows = pe.load_space(path), np.random.default_rng(0), []
    for dataset in "uvwxyz":
        trees, unscaled = rng.uniform(0.1, 0.3, 2)
        for pipeline in space:
            is_trees = pipeline.predictor in ("RandomForest", "ExtraTrees")
            loss = 0.5 - (trees if is_trees else -unscaled * (len(pipeline.steps) == 1))
            loss += 0.03 * int(pipeline.settings()[f"{pipeline.predictor}.n"]) + rng.normal(0, 0.01)
            rows.append((dataset, pipeline.text, loss / 2))
    return pe.Knowledge.from_measurements(pd.DataFrame(rows, columns=["dataset", "pipeline", "error"]), space)


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(learning, "_STEPS", 150)
    monkeypatch.setattr(training, "_FEWEST_STEPS", 150)
    monkeypatch.setattr(structure_learning, "_STEPS", 30)
    monkeypatch.setattr(choosing, "_BRIEF_STEPS", 0)


def test_a_map_is_judged_on_datasets_and_pipelines_that_it_does_not_learn_from(knowledge):
    learnt, judged = hold_out(knowledge, None, 0)
    assert judged["dataset"].nunique() == 2 and len(learnt.datasets) == 4
    for column in ("dataset", "pipeline"):
        assert not set(judged[column]) & set(learnt.measurements[column])
    with pytest.raises(pe.PipeembError, match="Unknown dataset"):
        hold_out(knowledge, ["iris"], 0)
    with pytest.raises(pe.PipeembError, match="none to learn from"):
        hold_out(knowledge, knowledge.datasets, 0)


def test_the_command_fits_a_map_on_which_near_means_performing_alike(knowledge, tmp_path, run_cli):
    knowledge.save(tmp_path / "known.csv")
    command = ["map", "--knowledge", tmp_path / "known.csv", "--out", tmp_path / "atlas", "--json"]
    status, output, errors = run_cli(*command, "--hold-out", "y,z")
    assert status == 0, errors
    shares = {row["position"]: row["explained_share"] for row in json.loads(output)}
    assert shares["this map"] > 0.7 and shares["this map"] > shares["the structure map"] > 0
    assert shares["this map"] > shares["the predictor's name"] > 0
    atlas = pe.load_atlas(tmp_path / "atlas")
    assert atlas.layout == "behaviour" and atlas.profiles.datasets == list("uvwx")
    assert all(f"{share:.2f}" in atlas.small_print for share in shares.values())
    with pytest.raises(pe.PipeembError, match="only a structure map"):
        _ = atlas.encoder
    with pytest.raises(pe.PipeembError, match="not a structure map"):
        pe.load_atlas(tmp_path / "atlas", layout="structure")


def test_a_space_has_a_behaviour_map_only_with_knowledge_and_that_is_cached(knowledge, monkeypatch):
    assert choose_atlas(knowledge.space, layout=None).layout == "structure"
    with pytest.raises(pe.PipeembError, match="takes knowledge"):
        choose_atlas(knowledge.space, layout="behaviour")
    with pytest.raises(pe.PipeembError, match="Did you mean 'behaviour'"):
        choose_atlas(knowledge.space, layout="behavior")
    atlas = choose_atlas(knowledge.space, layout=None, knowledge=knowledge)
    monkeypatch.delattr("pipeemb.atlas.field.fitting.fit_field")
    again = choose_atlas(knowledge.space.restrict(["KNN", "Ridge"]), layout=None, knowledge=knowledge)
    assert atlas.layout == "behaviour" and np.array_equal(atlas.positions, again.positions)
