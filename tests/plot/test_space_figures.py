import json

import numpy as np
import pytest
import zss

import pipeemb as pe
from pipeemb.analysis.pairs import example_pairs, nearest_neighbours
from pipeemb.analysis.regions import describe, references_in, survey

KNN = "KNN(algorithm=brute, leaf_size=30, n_neighbors=5, p=2, weights=uniform)"


def fills(ax):
    return {patch.get_label()[1:]: patch for patch in ax.patches}


def test_culling_greys_the_base_learners_inside_a_kept_meta_predictor(broad_atlas, broad):
    kept = {"Bagging", "RandomForest", "KNN"}
    smaller = broad.restrict(sorted(kept))
    ax = pe.plot.culled(broad_atlas, smaller)
    assert {
        name for name, patch in fills(ax).items() if patch.get_facecolor()[2] > patch.get_facecolor()[0]
    } == kept
    rows = references_in(broad_atlas, "Bagging")
    used = [
        {node.value for node in broad_atlas.references[row].walk()} & set(broad.predictors) for row in rows
    ]
    expected = [predictors <= kept for predictors in used]
    assert survey(broad_atlas, smaller).references["kept"][rows].tolist() == expected
    assert 0 < sum(expected) < len(expected)


def test_a_fixed_structure_keeps_one_island(atlas, broad_atlas, classic, broad):
    islands = survey(atlas, classic.with_structure(classic.parse(KNN))).islands
    assert islands.loc[islands["kept"], ["region", "name"]].to_numpy().tolist() == [["KNN", "alone"]]
    (pipeline,) = broad.sample(1, seed=5)
    regions = survey(broad_atlas, broad.with_structure(pipeline)).regions
    assert regions.loc[regions["kept"], "name"].tolist() == [pipeline.predictor]


def test_a_culling_of_another_space_is_refused(atlas, broad):
    with pytest.raises(pe.PipeembError):
        pe.plot.culled(atlas, broad)


def test_the_map_by_a_parameter_puts_each_value_in_its_own_colour(atlas):
    ax = pe.plot.space(atlas, "weights")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["distance", "uniform", "no weights"]
    by_distance = [pipeline.settings().get("KNN.weights") == "distance" for pipeline in atlas.references]
    assert np.array_equal(ax.collections[1].get_offsets(), atlas.positions[by_distance])


def test_regions_take_their_predictors_values(atlas):
    ax = pe.plot.regions(atlas, {"KNN": 1, "MLP": 3, "Elsewhere": 99}, label="rank")
    brightness = {name: sum(patch.get_facecolor()[:3]) for name, patch in fills(ax).items()}
    assert brightness["KNN"] < brightness["MLP"] < brightness["AdaBoost"] == 3
    with pytest.raises(pe.PipeembError, match="None of the values"):
        pe.plot.regions(atlas, {"Elsewhere": 1})


def test_a_planted_region_is_described_by_what_was_planted(classic):
    def planted(pipeline):
        chosen = pipeline.settings()
        return chosen.get("KNN.weights") == "distance" and int(chosen["KNN.n_neighbors"]) <= 7

    table = describe(classic.sample(150, where=planted), classic.sample(1000, seed=1))
    assert table[["setting", "value", "share"]].head(2).to_numpy().tolist() == [
        ["KNN.n_neighbors", "1 to 7", 1.0],
        ["KNN.weights", "distance", 1.0],
    ]
    assert table["background_share"][1] == pytest.approx(480 / 1320 / 2, abs=0.04)


def test_similar_pairs_lie_nearer_than_different_ones(atlas, classic):
    table = example_pairs(atlas, 3)
    for row in table.itertuples():
        trees = classic.parse(row.first).tree(), classic.parse(row.second).tree()
        expected = zss.simple_distance(
            *trees, lambda tree: list(tree[1]), lambda tree: tree[0], lambda a, b: a != b
        )
        assert row.tree_distance == expected
    similar, different = (
        table.loc[table["kind"] == kind, "embedding_distance"] for kind in ("similar", "different")
    )
    assert similar.max() < different.min()


def test_the_nearest_neighbours_differ_in_one_value(atlas, classic):
    table = nearest_neighbours(atlas, classic.parse(KNN))
    assert table["tree_distance"].tolist() == [1] * 10
    assert table["embedding_distance"].is_monotonic_increasing
    assert table["difference"].str.fullmatch(r"KNN\.\w+=\w+").all()


@pytest.mark.parametrize(
    ("arguments", "column"),
    [(["zoom", "PCA -> KNN"], "share"), (["pairs"], "kind"), (["neighbours", KNN], "difference")],
)
def test_commands_draw_and_print_their_tables(run_cli, tmp_path, arguments, column):
    status, output, _ = run_cli("plot", *arguments, "--json", "--out", tmp_path / "figure.svg")
    assert status == 0 and column in json.loads(output)[0]
    assert "trustworthiness" in (tmp_path / "figure.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["culled", "KNN,Forest"], "Forest"),
        (["space", "--by", "preprocesor"], "Did you mean 'preprocessor'"),
        (["zoom", "SVC"], "Unknown region"),
        (["zoom", "--box", 90, 99, 90, 99], "No pipeline lies"),
        (["space", "--space", "broad", "--atlas", "classic"], "classic"),
        (["no-such-results"], "no such file"),
    ],
)
def test_mistakes_get_one_line(run_cli, tmp_path, arguments, cause):
    status, _, errors = run_cli("plot", *arguments, "--out", tmp_path / "figure.png")
    assert status == 1 and cause in errors and errors.count("\n") == 1
    assert not list(tmp_path.iterdir())
