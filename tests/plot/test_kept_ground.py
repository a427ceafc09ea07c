"""What is shown as kept or culled, against the spaces themselves, and axes that can be read."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

import pipeemb as pe
from pipeemb.analysis.kept import Kept, kept_ground
from pipeemb.analysis.membership import lacking
from pipeemb.analysis.regions import survey, within
from pipeemb.analysis.terrain import Grid, terrain
from pipeemb.analysis.traces import place_trials
from pipeemb.space import load_configspace_dict
from pipeemb.trials import Run

KINDS = ["gradient_boosted_trees", "dropouts_meet_trees", "one_side_sampling", "random_forest_mode"]
LONG = "the_least_number_of_rows_that_a_leaf_of_any_tree_may_hold"


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid and artist.get_visible()]


@pytest.fixture(scope="module")
def flat():
    parameters = [
        {"name": "kind", "type": "categorical", "choices": KINDS},
        {"name": LONG, "type": "uniform_float", "lower": 1e-5, "upper": 1e5, "log": True},
        {"name": "word", "type": "categorical", "choices": [f"averyverylongword{n}" for n in range(12)]},
    ]
    return load_configspace_dict({"hyperparameters": parameters}, "flat")


@pytest.mark.parametrize("layout", ["behaviour", "structure"])
def test_no_kept_pipeline_stands_on_culled_ground_nor_a_culled_one_on_kept(broad, searches, layout):
    atlas = pe.load_atlas("broad", layout=layout)
    smaller = broad.narrow({"transformation": [None], "predictor": ["SVC", "ExtraTrees", "OneVsOne"]})
    # As `dynamic` does, it tried much that it culled later.
    visits = place_trials(atlas, searches(broad, [Run("kept", smaller), Run("early", broad)], 12)).visits
    land = survey(atlas, smaller, visits=visits)
    levels, grid = kept_ground(land), Grid.of(atlas)
    kept = np.array([pipeline in smaller for pipeline in atlas.references])
    under = levels[grid.cells(atlas.positions)]
    assert land.references["kept"].tolist() == kept.tolist()
    assert under[kept].min() > Kept.NONE and under[~kept].max() < Kept.ALL
    assert levels[grid.cells(visits[["x", "y"]].to_numpy())].min() > Kept.NONE
    assert (under == Kept.NONE).mean() > 0.25
    fresh = atlas.place(smaller.sample(200, seed=5, stratified=True))
    assert (levels[grid.cells(fresh)] > Kept.NONE).mean() > 0.9


def test_on_axes_a_culled_choice_is_a_grey_band_and_a_cut_elsewhere_is_stripes(flat, searches):
    smaller = flat.narrow({"kind": [KINDS[0], KINDS[2]]})
    trials = searches(flat, [Run("later", smaller)], 12)
    for axes, is_band in ((["kind", LONG], True), (["word", LONG], False)):
        atlas = pe.explore(trials, axes=axes).atlas
        ax, kept = pe.plot.trace(atlas, trials), np.array([each in smaller for each in atlas.references])
        assert len(drawn(ax, "divider")) == len(flat.parameters[axes[0]]) - 1
        assert bool(drawn(ax, "veil")) == is_band != bool(drawn(ax, "stripes"))
        if is_band:
            assert drawn(ax, "veil")[0].get_paths()[0].contains_points(atlas.positions).tolist() == list(
                ~kept
            )


def test_what_a_run_lacks_is_said(flat, classic):
    assert lacking(flat, flat) == ""
    smaller = flat.narrow({"kind": KINDS[:3], LONG: (0.01, 100)})
    assert sorted(lacking(smaller, flat).split("; ")) == [
        f"no kind set to {KINDS[3]}",
        f"no {LONG} below 0.01 or above 100",
    ]
    assert lacking(classic.restrict("KNN"), classic) == "no predictor except KNN"
    assert lacking(
        classic.narrow({"preprocessor": ["PCA", None]}).restrict(classic.predictors[1:]), classic
    ) == (f"no {classic.predictors[0]}; no preprocessor set to StandardScaler or SelectKBest")


@pytest.mark.parametrize("width", [None, 3.4])
def test_no_tick_or_label_is_cut_short_or_overprinted(flat, searches, width):
    explorer = pe.explore(searches(flat, [Run("run", flat)], 12), axes=["kind", LONG, "word"])
    figure = pe.plot.comparison(explorer.atlas, explorer.trials, width=width)
    figure.draw_without_rendering()
    texts = [text for ax in figure.axes for gid in ("tick", "direction") for text in drawn(ax, gid)]
    assert {text.get_text().replace("\n", "") for text in texts} >= {*KINDS, LONG, *flat.parameters["word"]}
    boxes = [text.get_window_extent() for text in [*texts, *figure.texts]]
    assert not any(
        first.padded(-0.5).overlaps(second.padded(-0.5)) for first, second in combinations(boxes, 2)
    )
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)


def test_two_ticks_in_one_corner_stand_apart(searches):
    ranges = [
        {"name": name, "type": "uniform_float", "lower": 0.01, "upper": 100, "log": True} for name in "xy"
    ]
    space = load_configspace_dict({"hyperparameters": ranges}, "corner")
    trials = searches(space, [Run("run", space)], 3)
    ax = pe.plot.trace(pe.explore(trials, axes="x,y").atlas, trials)
    first, second = (tick.get_window_extent() for tick in drawn(ax, "tick") if tick.get_text() == "0.01")
    assert not first.overlaps(second)


@pytest.mark.parametrize("count", [25, 120])
def test_no_disc_hides_the_path_where_a_search_closes_in(flat, make_trials, count):
    values = {"kind": KINDS[0], "word": "averyverylongword0"}
    closing = [flat.from_config(values | {LONG: 10 ** (4 * 0.8**at)}) for at in range(count)]
    trials = make_trials(flat, {"run": [(each, [1 + at % 4 - at / 500]) for at, each in enumerate(closing)]})
    ax = pe.plot.trace(pe.explore(trials, axes=[LONG, "word"]).atlas, trials)
    (discs,), corners = drawn(ax, "numbered"), ax.transData.transform(drawn(ax, "path")[0].get_xydata())
    centres, radii = (
        ax.transData.transform(discs.get_offsets()),
        discs.get_sizes() ** 0.5 * ax.figure.dpi / 144,
    )
    legs = np.linspace(corners[:-1], corners[1:], 50)
    in_sight = (np.linalg.norm(legs[:, :, None] - centres, axis=-1) > radii).all(axis=-1)
    assert len(corners) > 5 and in_sight.mean(axis=0).min() > 0.25
    assert "image/png" in DisplayFormatter().format(ax)[0]  # so a notebook shows it


def test_a_clusters_name_points_to_it_and_covers_no_trial(evolved):
    atlas, ax = evolved.atlas, pe.plot.trace(evolved.atlas, evolved.trials)
    ax.figure.draw_without_rendering()
    trials = ax.transData.transform(drawn(ax, "trials")[0].get_offsets())
    outlines, names = {part.name: part.outline for part in atlas.parts}, drawn(ax, "part")
    lines = [line.get_xydata() for line in drawn(ax, "pointer") if len(line.get_xydata())]
    assert names and f"made from the trees of {atlas.space.name}" in atlas.small_print
    for name, line in zip(names, lines, strict=True):
        assert within(outlines[name.get_text().replace("\n", " ")], line[1:]).all()
        assert not name.get_window_extent().count_contains(trials)


def test_a_search_that_crowds_on_good_ground_stands_on_ground_shown_as_good():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((60, 3)), columns=["rate", "depth", "idle"])
    table.loc[10:, "rate"] /= 10
    table += 1  # so that no log scale is inferred
    explorer = pe.explore(table.assign(loss=table["rate"] + rng.normal(0, 0.01, 60)), parameters=list(table))
    ground, crowd = terrain(explorer.atlas, explorer.surrogate), place_trials(explorer.atlas, explorer.trials)
    assert np.median(ground.ranks[ground.grid.cells(crowd.visits[["x", "y"]].to_numpy())]) < 0.2
