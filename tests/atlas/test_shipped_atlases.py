import random
import subprocess
import sys
from itertools import combinations, islice, product

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

import pipeemb as pe
from pipeemb.atlas import choose_atlas
from pipeemb.atlas.atlas import shipped_atlases
from pipeemb.atlas.facts import facts
from pipeemb.space.usual import draw


@pytest.fixture(scope="module", params=["classic", "broad"])
def atlas(request):
    return pe.load_atlas(request.param)


@pytest.fixture(scope="module", params=["classic", "broad"])
def landscape(request):
    return pe.load_atlas(request.param, layout="behaviour")


@pytest.fixture(
    scope="module", params=product(["classic", "broad"], ["structure", "behaviour"]), ids="-".join
)
def either(request):
    return pe.load_atlas(*request.param)


def test_it_is_small_and_made_from_the_shipped_space_and_encoder(atlas):
    name, sample = atlas.space.name, atlas.references[:20]
    assert shipped_atlases()[name].stat().st_size < 3.5e6
    assert atlas.space.key == pe.load_space(name).key
    assert np.array_equal(atlas.encoder.embed(sample), pe.load_encoder(name).embed(sample))


def test_a_pipeline_has_one_place_alone_in_a_batch_shuffled_and_reloaded(either, tmp_path):
    atlas = either
    pipelines = atlas.space.sample(120, seed=4, stratified=True)
    together = atlas.place(pipelines)
    order = random.Random(0).sample(range(120), 120)
    atlas.save(tmp_path / "copy")
    assert np.array_equal(np.vstack([atlas.place([pipeline]) for pipeline in pipelines]), together)
    assert np.array_equal(atlas.place(pipelines[row] for row in order), together[order])
    assert np.array_equal(pe.load_atlas(tmp_path / "copy").place(pipelines), together)
    assert np.array_equal(atlas.place(pe.Pipeline.parse(pipeline.text) for pipeline in pipelines), together)
    assert atlas.place([]).shape == (0, 2)


def test_stored_positions_are_those_that_place_gives(either):
    atlas = either
    assert np.allclose(atlas.place(atlas.references[::25]), atlas.positions[::25], atol=1e-4)
    if atlas.space.name == "classic":
        assert len(atlas.everything) == 69_960
        assert np.allclose(
            atlas.place(islice(atlas.space, 0, 7000, 100)), atlas.everything[:7000:100], atol=1e-4
        )


def test_every_pipeline_lies_in_the_region_with_its_predictors_name_and_no_other(atlas):
    pipelines = atlas.space.sample(600, seed=9, stratified=True)
    points, regions = atlas.place(pipelines), atlas.regions
    assert sorted(region.name for region in regions) == sorted(atlas.space.predictors)
    for region in regions:
        own = [pipeline.predictor == region.name for pipeline in pipelines]
        assert Outline(region.outline).contains_points(points).tolist() == own
    for first, second in combinations([region.outline for region in regions], 2):
        assert not Outline(first).intersects_path(Outline(second))


def truth_of_names(atlas, pipelines):
    """For each part, whether its name is true of each of these pipelines that lies in it."""
    points = atlas.place(pipelines)
    inside = (np.flatnonzero(Outline(part.outline).contains_points(points)) for part in atlas.parts)
    return [
        [part.holds(pipelines[row]) for row in rows] for part, rows in zip(atlas.parts, inside, strict=True)
    ]


def test_a_landscapes_names_are_true_of_four_in_five_new_pipelines_under_them(landscape):
    pipelines = draw(landscape.space, 4000, seed=123)
    found = truth_of_names(landscape, pipelines)
    assert len(found) >= 6 and sum(map(len, found)) > 0.4 * len(pipelines)
    for part, true in zip(landscape.parts, found, strict=True):
        assert np.mean(true) >= 0.8, part.name


def test_the_clusters_within_the_structure_maps_circles_have_true_names():
    atlas = pe.load_atlas("classic")
    found = truth_of_names(atlas, atlas.space.sample(4000, seed=123))
    assert {atlas.islands[part.island].region for part in atlas.parts} == set(atlas.space.predictors)
    assert min(np.mean(true) for true in found if len(true) >= 50) >= 0.8


def test_the_words_of_names_mean_what_they_say(broad):
    def words(text):
        return facts(broad.parse(text))

    ridge = "Ridge(alpha=1.0, class_weight=None, fit_intercept=True)"
    assert {"linear", "scaled", "MinMaxScaler"} <= words(f"MinMaxScaler -> {ridge}")
    assert {"linear", "unscaled", "few features"} <= words(f"TruncatedSVD(features=0.15) -> {ridge}")
    assert not {"few features", "scaled", "forests"} & words(f"TruncatedSVD(features=0.6) -> {ridge}")
    assert {"OneVsOne", "Ridge", "linear"} <= words(f"OneVsOne(base={ridge})")


def test_a_landscape_fills_its_frame_and_is_the_default_for_any_culling(landscape):
    (frame,) = (region.outline for region in landscape.regions)
    cells = np.histogram2d(*landscape.positions.T, (8, 6), np.c_[frame.min(axis=0), frame.max(axis=0)])[0]
    assert cells.sum() == len(landscape.positions) and cells.min() / cells.mean() > 0.3
    assert landscape.space.key == pe.load_space(landscape.space.name).key
    assert choose_atlas(landscape.space.restrict(["KNN"]), layout=None).small_print == landscape.small_print
    assert landscape.quality.share > landscape.quality.controls["the structure map"]
    assert "unseen datasets" in landscape.small_print and "the predictor's name" in landscape.small_print


def test_every_shipped_map_has_predictors_so_other_spaces_need_not_open_one():
    paths = [*shipped_atlases("structure").values(), *shipped_atlases("behaviour").values()]
    assert paths and all(pe.load_atlas(path).space.predictors for path in paths)


def test_the_classic_map_keeps_distances_and_records_how_well():
    atlas = pe.load_atlas("classic")
    references = set(atlas.references)
    unseen = atlas.space.sample(
        1500, seed=77, where=lambda p: p not in references and atlas.encoder.held_out(p)
    )
    true, points = pe.tree_distances(unseen), atlas.place(unseen)
    trust = trustworthiness(true, points, n_neighbors=10, metric="precomputed")
    order = spearmanr(squareform(true), pdist(points)).statistic
    control = PCA(2).fit_transform(atlas.encoder.embed(unseen))
    assert trust >= 0.96 > trustworthiness(true, control, n_neighbors=10, metric="precomputed")
    assert order >= 0.8
    assert atlas.quality.trustworthiness == pytest.approx(trust, abs=0.005)
    assert atlas.quality.spearman == pytest.approx(order, abs=0.02)


def test_a_pipeline_of_another_space_is_refused(atlas):
    with pytest.raises(pe.PipeembError, match="Perceptron9"):
        atlas.place([pe.Pipeline.parse("Perceptron9")])


@pytest.mark.parametrize("wrong", [[{"predictor": "KNN"}], {"predictor": "KNN"}, "KNN", ["KNN"], None])
def test_what_is_no_list_of_pipelines_is_refused(wrong):
    with pytest.raises(pe.PipeembError, match="Make each with"):
        pe.load_atlas("classic").place(wrong)


def test_a_damaged_missing_or_other_file_is_refused(tmp_path):
    content = bytearray(shipped_atlases()["classic"].read_bytes())
    (tmp_path / "short").write_bytes(content[:-100])
    content[-100] ^= 1
    (tmp_path / "flipped").write_bytes(content)
    pe.load_encoder("classic").save(tmp_path / "encoder")
    causes = {"short": "damaged", "flipped": "damaged", "encoder": "not an atlas", "missing": "no such atlas"}
    for name, cause in causes.items():
        with pytest.raises(pe.PipeembError, match=cause):
            pe.load_atlas(tmp_path / name)


def test_placing_and_drawing_load_nothing_that_fitting_needs():
    script = """
import sys, pipeemb as pe
from pipeemb.atlas import choose_atlas, stored_atlas
smaller = pe.load_space("classic").restrict(["KNN"])
pe.plot.culled(choose_atlas(smaller, "structure"), smaller)
choose_atlas(smaller, layout="behaviour").place(smaller.sample(5))
print([name for name in ("umap", "numba", "torch", "sklearn", "matplotlib.pyplot") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_layout_that_does_not_ship_says_how_to_fit_it():
    with pytest.raises(pe.PipeembError, match="pipeemb map --layout umap"):
        pe.load_atlas("classic", "umap")
