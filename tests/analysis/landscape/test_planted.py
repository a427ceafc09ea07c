"""Landscapes whose answers are known by construction."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array
from scipy.stats import spearmanr
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import pipeemb as pe
from pipeemb.analysis.landscape import neighbourhoods
from pipeemb.analysis.landscape.optima import descend
from pipeemb.analysis.landscape.report import TABLES
from pipeemb.analysis.landscape.views import verdict


def of(table, name="tree"):
    return table[table["neighbourhood"] == name]


def test_two_wells_are_the_optima_and_share_the_space_as_planted(two_wells, wells):
    deep, shallow, losses, edits = wells
    optima, table = of(two_wells.optima), two_wells.pipelines.set_index("pipeline_id")
    assert two_wells.complete and "sample" not in two_wells.scope
    assert list(optima["pipeline_id"]) == [deep.id, shallow.id]
    planted = {p.id: int(edits(p, shallow) < edits(p, deep)) for p in losses}
    assert table["basin: tree"].to_dict() == planted
    assert list(optima["basin"]) == [Counter(planted.values())[number] for number in (0, 1)]
    expected = spearmanr(np.round(list(losses.values()), 9), [edits(p, deep) for p in losses]).statistic
    assert of(two_wells.statistics)["fitness_distance"].item() == pytest.approx(expected)


def test_the_metric_encoder_agrees_and_the_random_control_does_not(two_wells):
    table = two_wells.agreement.set_index("neighbourhood")
    assert table.loc["one-hot", ["neighbours", "optima_found", "optima_true", "basins"]].eq(1).all()
    assert table.loc["metric encoder", "neighbours_held_out"] > 0.9
    assert table.loc["random (control)", "neighbours"] < 0.05
    assert abs(table.loc["random (control)", "basins"]) < 0.05


def test_a_kick_reaches_over_the_ridge_into_the_better_basin(grid, plant, atlas, wells):
    deep, _, _, edits = wells
    trap = grid.parse("KNN(n_neighbors=7, weights=distance, algorithm=kd_tree, leaf_size=20, p=2)")
    losses = {p: float(edits(p, deep)) for p in grid} | {trap: 1.5}
    found = pe.landscape(plant(grid, losses), atlas)
    assert list(of(found.optima)["pipeline_id"]) == [deep.id, trap.id]
    assert list(of(found.optima)["funnel"]) == [True, False]
    basin = found.pipelines.set_index("pipeline_id")["basin: tree"]
    kicked = [basin[p.id] for p in grid if edits(p, trap) in (1, 2)]
    weights = of(found.network).set_index(["source", "target"])["weight"]
    assert weights[1, 0] == pytest.approx(kicked.count(0) / len(kicked))
    assert found.agreement.set_index("neighbourhood").loc["one-hot", "network"] == pytest.approx(1)


def test_one_switch_has_the_ruggedness_and_neutrality_that_theory_gives(grid, plant, atlas):
    losses = {p: 0.2 + 0.1 * (p.settings()["KNN.p"] == "1") for p in grid}
    found = pe.landscape(plant(grid, losses), atlas)
    row = of(found.statistics).iloc[0]
    assert row["neighbours"] == 16
    assert row["ruggedness"] == pytest.approx(2 / 16)
    assert row["neutrality"] == pytest.approx(15 / 16)
    assert row["fitness_distance"] == pytest.approx(1)
    assert of(found.optima)[["plateau", "basin"]].to_numpy().tolist() == [[240, 480]]
    assert list(found.rules["rule"]) == ["KNN.p = 2"]
    assert of(pe.landscape(plant(grid, losses), atlas, tolerance=0.11).statistics)["neutrality"].item() == 1


def test_noise_is_rugged_and_teaches_nothing(grid, plant, atlas, wells):
    losses = dict(zip(grid, np.random.default_rng(0).random(480), strict=True))
    found, edits = pe.landscape(plant(grid, losses), atlas), wells[3]
    better = {p: [q for q in losses if losses[q] < losses[p]] for p in losses}
    expected = {p.id for p in losses if not any(edits(p, q) == 1 for q in better[p])}
    assert set(of(found.optima)["pipeline_id"]) == expected
    assert of(found.statistics)["ruggedness"].item() == pytest.approx(1, abs=0.06)
    assert found.rules.empty and found.importance.empty
    voted = of(found.prediction, "2-D map")  # no ties there, and k noisy votes add 1/k to the error
    assert list(voted["skill"]) == pytest.approx([-1, -1 / 5, -1 / 20], rel=0.3, abs=0.06)
    assert found.prediction["skill"].max() < 0.05
    assert "No better than mean of all (control): tree at k = 1, 5, 20" in verdict(found.prediction)


@pytest.mark.filterwarnings("error")
def test_a_flat_landscape_is_one_plateau(grid, plant, atlas):
    losses = {p: 0.1 + 0.2 if number % 2 else 0.3 for number, p in enumerate(grid)}  # equal but for rounding
    found = pe.landscape(plant(grid, losses), atlas)
    row = of(found.statistics).iloc[0]
    assert (row["optima"], row["neutrality"]) == (1, 1)
    assert np.isnan(row["ruggedness"]) and found.rules.empty and found.prediction["skill"].isna().all()


def test_a_sample_says_so_and_its_order_changes_nothing(grid, plant, atlas, wells, monkeypatch):
    some = [(p, wells[2][p]) for p in grid.sample(120)]
    found = pe.landscape(plant(grid, dict(some)), atlas)
    assert not found.complete and "the optima are those of the sample" in found.scope
    monkeypatch.setattr(neighbourhoods, "_CELLS_AT_ONCE", 1000)
    again = pe.landscape(plant(grid, dict(reversed(some))), atlas)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(found, name), getattr(again, name))


def test_prediction_is_scikit_learns_leave_one_out(classic, plant, atlas):
    pipelines = classic.sample(60, stratified=True)
    losses = np.random.default_rng(1).random(60)
    found = pe.landscape(plant(classic, dict(zip(pipelines, losses, strict=True))), atlas)
    errors = of(found.prediction, "2-D map").set_index("k")["rmse"]
    for k in (1, 5, 20):
        guesses = cross_val_predict(KNeighborsRegressor(k), atlas.place(pipelines), losses, cv=LeaveOneOut())
        assert errors[k] == pytest.approx(np.sqrt(np.mean((guesses - losses) ** 2)))
    assert found.prediction["rmse"].iloc[-1] == pytest.approx(losses.std() * 60 / 59)


def test_the_component_control_wins_where_only_components_matter(classic, plant, atlas):
    losses = {p: classic.predictors.index(p.predictor) / 10 for p in classic.sample(200, stratified=True)}
    reconstruction = pe.train(classic, objective="reconstruct", size=32, epochs=1)
    found = pe.landscape(plant(classic, losses), atlas, encoders=[reconstruction])
    assert of(found.prediction, "same components (control)")["skill"].item() > 0.9
    assert "reconstruction encoder at k" in verdict(found.prediction)
    assert of(found.agreement, "reconstruction encoder")["neighbours"].item() < 1


@given(st.lists(st.integers(0, 3), min_size=2, max_size=20))
def test_on_a_path_the_optima_are_the_runs_lower_than_both_sides(heights):
    count, rank = len(heights), np.array(heights)
    graph = csr_array(np.eye(count, k=1) + np.eye(count, k=-1))
    basins = descend(graph, rank, np.zeros(count, bool), np.ones(count, bool))
    runs = np.split(np.arange(count), np.flatnonzero(np.diff(rank)) + 1)
    padded = [9, *heights, 9]
    lowest = [run for run in runs if padded[run[0]] > rank[run[0]] < padded[run[-1] + 2]]
    assert sorted(basins.optima) == [run[0] for run in lowest]
    assert list(np.flatnonzero(basins.on_optimum)) == list(np.concatenate(lowest))
    for start, end in enumerate(basins.optima[basins.basin]):
        way = rank[start : end + 1] if start < end else rank[end : start + 1][::-1]
        assert (np.diff(way) <= 0).all()
