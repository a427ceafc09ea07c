from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness

import pipeemb as pe
from pipeemb.analysis.regions import within
from pipeemb.atlas import UmapSettings
from pipeemb.atlas.cloud.fitting import fit_cloud
from pipeemb.atlas.cloud.umap import fuzzy_graph, umap_layout
from pipeemb.atlas.quality import measure

SAVED = Path(__file__).parents[1] / "formats" / "atlas-3-cloud.safetensors"


def test_umap_parts_clusters_that_the_principal_plane_overlays():
    vectors, cluster = make_blobs(300, 12, centers=8 * np.eye(12), random_state=0)
    graph, points = fuzzy_graph(vectors, UmapSettings()), umap_layout(vectors, UmapSettings(), 0)
    assert np.allclose(graph.toarray(), graph.toarray().T) and np.allclose(graph.max(axis=1).toarray(), 1)
    assert (cluster[graph.row] == cluster[graph.col]).all()
    assert trustworthiness(vectors, points, n_neighbors=10) > 0.97


def test_trees_get_one_map_that_keeps_neighbours_also_of_unseen_ones(evolved):
    atlas, tried = evolved.atlas, list(evolved.trials.pipelines.values())
    assert (atlas.layout, len(atlas.islands)) == ("umap", 1)
    seen = set(atlas.references)
    for trees in (tried, atlas.space.sample(200, seed=7, where=lambda tree: tree not in seen)):
        assert measure(atlas.place(trees), pe.tree_distances(trees)).trustworthiness > 0.8


def test_a_place_depends_on_one_tree_and_survives_the_file(evolved, tmp_path):
    atlas, trees = evolved.atlas, evolved.atlas.space.sample(30, seed=3)
    atlas.save(tmp_path / "map.atlas.safetensors")
    again = pe.load_atlas(tmp_path / "map.atlas.safetensors")
    assert np.array_equal(np.vstack([again.place([tree]) for tree in trees]), atlas.place(trees))
    assert np.allclose(atlas.place(atlas.references[:50]), atlas.positions[:50], atol=1e-4)


def test_a_name_is_true_of_the_trees_in_its_outline(evolved):
    atlas = evolved.atlas
    assert {"KNN", "Tree"} <= {part.name.partition(",")[0] for part in atlas.parts}
    for part in atlas.parts:
        inside = [atlas.references[row] for row in np.flatnonzero(within(part.outline, atlas.positions))]
        assert np.mean(list(map(part.holds, inside))) >= 0.8


def test_a_later_run_has_a_place_unless_it_has_another_component(evolved):
    later = pd.DataFrame({"tree": ["Tree(KNN(Bin(Bin(data)), k=900), depth=2)", "PCA(data)"], "loss": [1, 2]})
    pinned = pe.explore(later, atlas=evolved.atlas)
    assert within(pinned.atlas.islands[0].outline, pinned.atlas.place(pinned.trials.pipelines.values())).all()
    with pytest.raises(pe.PipeembError, match="no component SVC"):
        pe.explore(later.replace("PCA(data)", "SVC(data)"), atlas=evolved.atlas)


def test_a_grammar_gathers_by_predictor_without_being_told(atlas):
    cloud = fit_cloud(atlas.space, atlas.encoder, count=400)
    gaps = np.linalg.norm(cloud.positions[:, None] - cloud.positions, axis=2) + 9 * np.eye(400)
    predictors = np.array(cloud.predictors)
    assert (predictors[gaps.argmin(axis=1)] == predictors).mean() > 0.9 and cloud.quality.unseen


def test_a_stored_cloud_places_trees_where_it_did():
    atlas = pe.load_atlas(SAVED)
    found = atlas.place(map(atlas.space.parse, ["add(x, sin(y))", "sin(mul(0.5, add(y, x)))"]))
    assert found.ravel() == pytest.approx([0.34235, -0.11745, -0.43737, -0.01328], abs=1e-4)
