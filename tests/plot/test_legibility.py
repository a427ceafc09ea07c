"""Figures fit a printed page, their names can be read, and their colours are fair."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path

import pipeemb as pe
from pipeemb.analysis.pairs import example_pairs
from pipeemb.trials import Run, Trials


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid and artist.get_visible()]


def maps(figure):
    return [ax for ax in figure.axes if ax.get_gid() == "map"]


def strategies(space, count, searches):
    spaces = [space] + [space.restrict(space.predictors[n % 3 :][:3]) for n in range(1, count)]
    return searches(space, [Run(f"strategy {n}", each) for n, each in enumerate(spaces)], 12)


@pytest.mark.parametrize(("which", "width"), [("atlas", 3.4), ("broad_atlas", 3.4), ("atlas", 7)])
def test_six_strategies_fit_a_page_with_their_kept_regions_named(which, width, searches, request):
    atlas = request.getfixturevalue(which)
    trials = strategies(atlas.space, 6, searches)
    figure = pe.plot.comparison(atlas, trials, width=width)
    figure.draw_without_rendering()
    assert figure.get_figwidth() == width and figure.get_figheight() <= 9
    for ax, run in list(zip(maps(figure), trials.runs.values(), strict=True))[1:]:
        names = {text.get_text().replace("\n", ""): text for text in ax.texts if text.get_visible()}
        assert all(names[name].get_fontsize() >= 4 for name in run.space.predictors)
    legends = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    boxes = [each.get_window_extent() for each in [*figure.texts, *legends, *maps(figure)]]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)


def test_a_figure_that_cannot_fit_a_page_says_so(atlas, classic, searches, caplog):
    pe.plot.comparison(atlas, strategies(classic, 18, searches), width=3.4)
    assert "Choose fewer runs or a greater width" in caplog.text


def test_no_circle_name_lies_under_a_point_or_a_path(atlas, two_strategies):
    figure = pe.plot.comparison(atlas, two_strategies)
    figure.draw_without_rendering()
    for ax in maps(figure):
        boxes = [name.get_window_extent() for name in drawn(ax, "circle")]
        points = ax.transData.transform(drawn(ax, "trials")[0].get_offsets())
        path = Path(ax.transData.transform(drawn(ax, "path")[0].get_xydata()))
        assert len(boxes) >= 16  # of 20: hiding them is the last resort
        assert not any(box.padded(2).count_contains(points) for box in boxes)
        assert not any(path.intersects_bbox(box, filled=False) for box in boxes)


def test_no_circle_name_lies_under_a_pair(atlas):
    ax = pe.plot.pairs(atlas, example_pairs(atlas, 2))
    ax.figure.draw_without_rendering()
    paths = [Path(ax.transData.transform(line.get_xydata())) for line in ax.lines]
    boxes = [name.get_window_extent() for name in drawn(ax, "circle")]
    assert len(boxes) >= 16
    assert not any(path.intersects_bbox(box, filled=False) for path in paths for box in boxes)


def test_on_a_crowded_map_the_names_lie_above_the_points(atlas, classic, searches):
    ax = pe.plot.trace(atlas, searches(classic, [Run("r", classic)], 500))
    assert min(name.get_zorder() for name in drawn(ax, "circle")) > drawn(ax, "trials")[0].get_zorder()


@pytest.mark.parametrize("sign", [1, -1])
def test_one_easy_fold_does_not_colour_a_pipeline_as_the_best(atlas, classic, sign):
    best, other, raced, lucky = pipelines = classic.sample(4, stratified=True)
    losses = {best: [0.1, 0.3], other: [0.2, 0.4], raced: [0.15], lucky: [0.05]}
    rows = [(p.id, fold, loss) for p, own in losses.items() for fold, loss in enumerate(own)]
    frame = pd.DataFrame(rows, columns=["pipeline_id", "fold", "loss"])
    frame = frame.assign(run="r", step=frame.index + 1, status="ok")
    path = pd.DataFrame([{"run": "r", "step": 2, "pipeline_id": best.id, "loss": 0.2}])
    trials = Trials(classic, [Run("r", classic, maximised=sign < 0)], pipelines, frame, path)
    (points,) = drawn(pe.plot.trace(atlas, trials), "trials")
    assert np.array_equal(points.get_offsets(), atlas.place([other, raced, lucky, best]))
    assert np.allclose(points.get_array() * sign, [0.3, 0.25, 0.2, 0.2])
    assert min(np.multiply(points.get_clim(), sign)) == pytest.approx(0.2)


ONE_FREE_CORNER = [("stuck", 1, 0, 0.3), ("stuck", 9, 0, 0.3), ("quick", 1, 0, 0.3), ("quick", 2, 1, 0.1)]
NO_FREE_CORNER = [(f"run {n}", step, 0, n / 10) for n in range(1, 7) for step in (1, 30)]


@pytest.mark.parametrize("rows", [ONE_FREE_CORNER, NO_FREE_CORNER])
@pytest.mark.parametrize("alone", [True, False])
def test_the_legend_hides_no_curve(atlas, classic, rows, alone):
    pipelines = classic.sample(2)
    frame = pd.DataFrame(rows, columns=["run", "step", "pipeline_id", "loss"])
    frame["pipeline_id"] = [pipelines[which].id for which in frame["pipeline_id"]]
    runs = [Run(name, classic) for name in frame["run"].unique()]
    trials = Trials(classic, runs, pipelines, frame.assign(status="ok"), frame)
    figure = pe.plot.best_so_far(trials).figure if alone else pe.plot.comparison(atlas, trials)
    (ax,) = [ax for ax in figure.axes if ax.get_title("left") == "Best so far"]
    figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    paths = [ax.transData.transform_path(line.get_path()) for line in ax.lines]
    assert not any(path.intersects_bbox(legend, filled=False) for path in paths)


def test_the_distance_plot_shows_the_curve_that_training_aims_at(atlas):
    ax = pe.plot.fidelity(atlas.encoder)
    (target,), (cells,) = ax.lines, ax.collections
    tree, embedding = cells.get_offsets().T
    misses = abs(np.interp(tree, *target.get_data()) - embedding)
    assert np.average(misses, weights=cells.get_array()) < 0.1


def test_the_shading_of_several_seeds_leaves_the_reference_dots_visible(atlas, classic, searches):
    ax = pe.plot.trace(atlas, searches(classic, [Run("a", classic), Run("b", classic)], 5))
    (shading,), (dots,) = drawn(ax, "density"), drawn(ax, "references")
    assert shading.get_zorder() > dots.get_zorder() and shading.get_facecolor()[:, 3].max() <= 0.51


def test_a_long_estimator_keeps_its_class_name(tmp_path):
    forest = "RandomForestClassifier(n_estimators=8, random_state=0)"
    (tmp_path / "own.bnf").write_text(f"<s> ::= '{forest}' <n> | SVC <n>\n<n> ::= 1 | 2 | 3")
    space = pe.load_space(tmp_path / "own.bnf")
    ax = pe.plot.space(pe.Atlas.fit(space, pe.train(space, steps=0)))
    assert "RandomForestClassifier(…)" in [text.get_text().replace("\n", "") for text in ax.texts]
