import os
import random
import subprocess
import sys

import numpy as np
import pytest
import zss
from ConfigSpace import Categorical, ConfigurationSpace, Float
from hypothesis import given, settings, strategies as st

import pipeemb as pe
from pipeemb.distance import PackedTrees, affordable, matrix
from pipeemb.distance.edits import mark_edits
from pipeemb.distance.matrix import usable_threads
from pipeemb.pipeline import Node, Pipeline

labels = st.sampled_from(["a", "b", "c", ""])
trees = st.recursive(
    st.tuples(labels, st.just(())),
    lambda below: st.tuples(labels, st.lists(below, min_size=1, max_size=4).map(tuple)),
    max_leaves=8,
)


def reference(a, b, rename=lambda x, y: x != y):
    def unit(node):
        return 1

    return zss.distance(a, b, lambda node: list(node[1]), unit, unit, lambda x, y: rename(x[0], y[0]))


def graded_reference(a, b):
    def tree(node, parent):
        return (node, parent), [tree(child, node.value) for child in node.children]

    def rename(first, second):
        (x, above_x), (y, above_y) = first, second
        if x.label == y.label:
            return 0
        related = (x.name, above_x) == (y.name, above_y) and None not in (x.position, y.position)
        return abs(x.position - y.position) if related else 1

    return reference(*(tree(Node("", "pipeline", p.steps), "") for p in (a, b)), rename)


def relabel(tree, rng):
    return rng.choice("abc"), tuple(relabel(child, rng) for child in tree[1])


def chain(labels):
    tree = ()
    for label in labels:
        tree = ((label, tree),)
    return tree[0]


@settings(max_examples=120)
@given(st.lists(trees, min_size=1, max_size=3), st.lists(trees, min_size=1, max_size=3))
def test_any_trees_match_zss(a, b):
    assert pe.tree_distances(a, b).tolist() == [[reference(x, y) for y in b] for x in a]


@settings(max_examples=8)
@given(trees, trees)
def test_every_lane_matches_zss(a, shape):
    rng = random.Random(0)
    alike = [relabel(shape, rng) for _ in range(40)]
    assert pe.tree_distances([a], alike)[0].tolist() == [reference(a, tree) for tree in alike]


def test_lanes_of_different_shapes_match_zss_and_the_kernel_for_one_shape(monkeypatch):
    rng = random.Random(0)

    def grown(depth):
        return rng.choice("abc"), tuple(grown(depth - 1) for _ in range(rng.randint(0, 3) if depth else 0))

    mixed = [grown(4) for _ in range(100)]
    found = pe.tree_distances(mixed)
    for i, j in np.random.default_rng(0).integers(100, size=(20, 2)):
        assert found[i, j] == reference(mixed[i], mixed[j])
    monkeypatch.setattr(matrix, "_MOST_MIXED_CELLS", 0)
    assert np.array_equal(pe.tree_distances(mixed), found)


@pytest.mark.parametrize("cost", ["unit", "graded"])
def test_unions_that_split_their_steps_differently_are_apart(cost):
    texts = ["Union(a=P, a=Q, b=R) -> KNN", "Union(a=P, b=Q, b=R) -> KNN", "Union(a=R, b=P, b=Q) -> KNN"]
    found = pe.tree_distances(map(Pipeline.parse, texts), cost=cost)
    assert (found + np.eye(3) > 0).all()


@pytest.mark.parametrize("tags", [False, True])
def test_pipelines_match_zss_in_both_forms(classic, tags):
    pipelines = classic.sample(150, stratified=True)
    found = pe.tree_distances(pipelines, tags=tags)
    assert np.array_equal(found, pe.tree_distances(pipelines, pipelines, tags=tags))
    for i, j in np.random.default_rng(0).integers(150, size=(40, 2)):
        assert found[i, j] == reference(pipelines[i].tree(tags), pipelines[j].tree(tags))


@pytest.mark.parametrize("size", [127, 128, 255, 256, 3000])
def test_distances_pass_a_byte_and_the_recursion_limit(size):
    star = ("root", (("leaf", ()),) * (size - 1))
    # A chain and a star can match two nodes at most.
    assert pe.tree_distances([chain("x" * size)], [star])[0, 0] == 2 * size - 2


def test_one_lane_gives_the_same_distances(classic, monkeypatch):
    pipelines = classic.sample(60, stratified=True)
    expected = pe.tree_distances(pipelines)
    monkeypatch.setattr(matrix, "_MAX_LANE_TABLE_BYTES", 0)
    assert np.array_equal(pe.tree_distances(pipelines), expected)


def test_graded_cost_matches_zss_and_never_exceeds_unit_cost(classic):
    pipelines = classic.sample(200, stratified=True)
    graded, unit = (pe.tree_distances(pipelines, cost=cost) for cost in ("graded", "unit"))
    assert (graded <= unit).all() and (graded < unit).any()
    for i, j in np.random.default_rng(0).integers(200, size=(80, 2)):
        assert graded[i, j] == pytest.approx(graded_reference(pipelines[i], pipelines[j]), abs=1e-12)


@pytest.mark.parametrize("tags", [False, True])
def test_graded_cost_follows_a_log_scale(tags):
    space = pe.load_space(ConfigurationSpace({"C": Float("C", (1e-3, 1e3), log=True)}))
    pipelines = [space.from_config({"C": value}) for value in (1.0, 1.1, 1000.0)]
    found = pe.tree_distances(pipelines, tags=tags, cost="graded")[0]
    assert found == pytest.approx([0, np.log10(1.1) / 6, 0.5])


def test_the_shortcut_for_flat_spaces_matches_zss():
    parameters = {
        "x": (0.0, 1.0),
        "n": (1, 4),
        "kind": ["a", "b"],
        "depth": Categorical("depth", [2, 9, "no"]),
    }
    pipelines = pe.load_space(ConfigurationSpace(parameters)).sample(12)
    assert PackedTrees(pipelines, cost="graded").is_aligned
    unit = [[reference(a.tree(), b.tree()) for b in pipelines] for a in pipelines]
    graded = [[graded_reference(a, b) for b in pipelines] for a in pipelines]
    assert pe.tree_distances(pipelines).tolist() == unit
    assert pe.tree_distances(pipelines, cost="graded") == pytest.approx(np.array(graded))


def test_trees_of_one_shape_may_still_shift():
    assert pe.tree_distances([chain("abcdef"), chain("bcdefg")])[0, 1] == 2


def test_step_order_matters_and_parameter_order_does_not():
    texts = ["A(x=1, y=2) -> B -> C", "A(y=2, x=1) -> B -> C", "B -> A(x=1, y=2) -> C"]
    assert pe.tree_distances(map(Pipeline.parse, texts))[0].tolist() == [0, 0, 2]


def test_empty_lists_give_empty_matrices():
    assert pe.tree_distances([]).shape == (0, 0)
    assert pe.tree_distances([("a", ())], []).shape == (1, 0)


@pytest.mark.parametrize("bad", [["PCA"], [("a", None)], [([], ())], ("a", ()), Pipeline.parse("KNN")])
def test_what_is_not_a_list_of_trees_is_refused(bad):
    with pytest.raises(pe.PipeembError, match=r"(?i)tree"):
        pe.tree_distances(bad)


def test_an_unknown_cost_is_refused():
    with pytest.raises(pe.PipeembError, match="graded"):
        pe.tree_distances([], cost="grade")


def test_a_smaller_budget_affords_fewer_pipelines(classic):
    pipelines = classic.sample(600)
    assert len(affordable(pipelines, 10)) == 600
    assert 20 <= len(affordable(pipelines, 1e-3)) < 600


def test_the_kernel_loads_where_no_cache_can_be_written():
    only_zip_files = {"NUMBA_CACHE_LOCATOR_CLASSES": "ZipCacheLocator"}
    code = "from pipeemb.distance.kernel import fill_rows; print(fill_rows.stats.cache_path)"
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | only_zip_files, text=True)
    assert output.strip() == "None"


@pytest.mark.parametrize(("asked", "threads"), [("1", 1), ("3", 3), ("64", 8), ("", 8), ("0", 8)])
def test_the_threads_keep_to_omp_num_threads(monkeypatch, asked, threads):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 8)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert usable_threads() == threads


@settings(max_examples=40)
@given(trees, trees)
def test_as_many_edits_are_marked_as_the_distance_counts(a, b):
    def node(tree):
        return Node("", tree[0], tuple(map(node, tree[1])))

    before, after = (Pipeline((node(tree),), None) for tree in (a, b))
    old, new = ([each.mark for each in marked.walk()] for marked in mark_edits(before, after))
    assert old.count("changed") == new.count("changed")
    assert old.count("removed") + len(new) - new.count("kept") == pe.tree_distances([before], [after])[0, 0]
