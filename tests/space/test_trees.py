import json
from random import Random

import pytest

import pipeemb as pe
from pipeemb.space import Space
from pipeemb.space.trees import TreeSpace, anatomy, census

parse = pe.Pipeline.parse


@pytest.fixture(scope="module")
def tried():
    inputs = ["data", "PCA(data, n=2)", "Scaler(data)", "Join(data, Scaler(PCA(data, n=5)))"]
    return [
        parse(f"{root}({each}, k={k})") for root in ("KNN", "Tree") for each in inputs for k in range(1, 20)
    ]


@pytest.fixture(scope="module")
def space(tried):
    return TreeSpace.of(tried, "tried")


def test_it_holds_every_tree_of_its_components_and_no_other(space):
    assert parse("PCA(KNN(Join(data, data, data), k=500, p=1), n=7)") in space
    with pytest.raises(pe.PipeembError, match="no component SVC"):
        space.parse("SVC(data)")


def test_samples_are_new_and_near_what_was_tried(space, tried):
    sample = space.sample(200)
    nearest = pe.tree_distances(sample, space.examples).min(axis=1)
    assert (nearest > 0).sum() > 50 and (nearest <= 4).mean() > 0.8
    assert all(space.parse(each.text).steps == each.steps for each in sample)
    assert space.mutate(tried[0], Random(0)) != tried[0]
    assert anatomy(space.resample(tried[30], Random(0))).links == anatomy(tried[30]).links


def test_its_dimensions_say_which_components_there_are_and_which_feeds_which(space):
    table = space.table([parse("KNN(Scaler(data), k=3)"), parse("Tree(PCA(data, n=2), k=4)")])
    assert table["Scaler"].values.tolist() == table["Scaler feeds KNN"].values.tolist() == [True, False]
    assert table["root"].values.tolist() == ["KNN", "Tree"]
    assert table["KNN.k"].active.tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("A -> Join(Pipeline(B, C), D) -> E", {"AJ", "BC", "CP", "PJ", "DJ", "JE"}),
        ("Join(left=B(n=1), left=C(n=1), right=D(n=1))", {"BC", "CJ", "DJ"}),
    ],
)
def test_steps_feed_the_next_and_inputs_their_component(text, links):
    assert {source[0] + target[0] for source, target in anatomy(parse(text)).links} == links


def test_a_narrowed_space_lacks_what_was_cut_and_survives_its_file(space, tmp_path):
    smaller = space.narrow({"PCA": [False], "KNN.k": (3, 9)})
    (tmp_path / "space.json").write_text(json.dumps(smaller.to_dict()))
    for each in (smaller, pe.load_space(tmp_path / "space.json")):
        assert each.key == smaller.key != space.key
        assert parse("KNN(Scaler(data), k=3)") in each
        assert parse("Tree(PCA(data))") not in each and parse("KNN(KNN(data, k=1), k=3)") not in each
        assert not any("PCA" in pipeline.text for pipeline in each.sample(50))
    assert parse("KNN(data, k=99)") in space.widen({"KNN.k": (1, 40)})
    assert Space.from_dict(space.to_dict()).sample(20) == space.sample(20)


def test_the_examples_of_very_many_trees_still_have_every_part(space, tried, monkeypatch):
    monkeypatch.setattr(census, "_MOST_EXAMPLES", 3)
    sampled = TreeSpace.of(tried, "sampled")
    assert len(sampled.examples) < len(tried) / 2
    assert set(sampled.components) == set(space.components)
    assert sampled.parameters["KNN.k"] == space.parameters["KNN.k"]
