import re
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from PIL import Image

import pipeemb as pe
from pipeemb.analysis.traces import best_so_far, usual_range
from pipeemb.plot.shading import CULLED
from pipeemb.trials import Run, Trials


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def words(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(mpl.text.Text))


def maps(figure):
    return {ax.get_label(): ax for ax in figure.axes if ax.get_gid() == "map"}


def grey_regions(ax):
    return {
        patch.get_label()[1:]
        for patch in ax.patches
        if same_color(patch.get_facecolor(), CULLED["facecolor"])
    }


def logged(classic, losses, path, **run):
    """A run that tried a pipeline per loss, with incumbents given as (step, which pipeline, loss)."""
    pipelines = classic.sample(len(losses), stratified=True)
    statuses = [loss if isinstance(loss, str) else "ok" for loss in losses]
    frame = pd.DataFrame({"run": "r", "step": range(1, len(losses) + 1), "status": statuses})
    frame = frame.assign(pipeline_id=[p.id for p in pipelines], loss=pd.to_numeric(losses, errors="coerce"))
    rows = [("r", step, pipelines[which].id, loss) for step, which, loss in path]
    incumbents = pd.DataFrame(rows, columns=["run", "step", "pipeline_id", "loss"])
    return pipelines, Trials(classic, [Run("r", classic, **run)], pipelines, frame, incumbents)


def test_each_strategy_has_a_panel_with_its_culling_and_one_colour_scale(atlas, two_strategies):
    figure = pe.plot.comparison(atlas, two_strategies)
    panels = maps(figure)
    assert grey_regions(panels["baseline"]) == set()
    assert grey_regions(panels["leaderboard"]) == {"AdaBoost", "LogisticRegression", "RandomForest"}
    points = {name: drawn(ax, "trials")[0] for name, ax in panels.items()}
    assert points["baseline"].get_clim() == points["leaderboard"].get_clim()
    tried = two_strategies.select("leaderboard").results.dropna(subset="loss").sort_values("loss")[::-1]
    assert np.allclose(
        points["leaderboard"].get_offsets(), atlas.place(map(two_strategies.pipeline, tried.pipeline_id))
    )
    assert np.allclose(points["leaderboard"].get_array(), tried["loss"])
    for expected in ("raisin", "2 of 5 predictors", "error (lower is better)", str(atlas.quality)):
        assert expected in words(figure)


def test_predictors_dropped_during_a_run_are_grey(atlas, classic, searches):
    info = {"kept": ["AdaBoost", "KNN", "LogisticRegression", "RandomForest"], "dropped": ["MLP"]}
    ax = pe.plot.trace(atlas, searches(classic, [Run("dynamic", classic, **info)], 5))
    assert grey_regions(ax) == {"MLP"} and re.search(
        "4 of 5 predictors[^;]* left at the end", words(ax.figure)
    )


def test_adding_a_run_moves_no_point(atlas, two_strategies):
    alone = maps(pe.plot.comparison(atlas, two_strategies.select("baseline")))["baseline"]
    beside = maps(pe.plot.comparison(atlas, two_strategies))["baseline"]
    assert np.array_equal(*(drawn(ax, "trials")[0].get_offsets() for ax in (alone, beside)))


def test_a_path_that_returns_and_rises_is_drawn_as_logged(atlas, classic):
    path = [(1, 0, 0.3), (2, 1, 0.1), (4, 0, 0.25)]
    pipelines, trials = logged(classic, [0.3, 0.1, 0.05, 0.4], path)
    ax = pe.plot.trace(atlas, trials)
    places = atlas.place(pipelines)[[0, 1, 0]]
    assert np.array_equal(drawn(ax, "path")[0].get_xydata(), places)
    assert np.array_equal(drawn(ax, "best")[0].get_xydata(), places[-1:])
    for arrow, move in zip(drawn(ax, "arrows")[0].get_paths(), np.diff(places, axis=0), strict=True):
        assert np.arctan2(*arrow.vertices[0]) == pytest.approx(np.arctan2(*move))
    assert "best loss 0.25" in words(ax.figure) and "as logged" in words(ax.figure)
    assert best_so_far(trials)["score"].tolist() == [0.3, 0.1, 0.25]


def test_a_maximised_score_is_shown_as_the_score(atlas, classic):
    path = [(1, 0, -0.8), (2, 1, -0.95)]
    run = {"metric": "mean test accuracy", "maximised": True, "logged_path": False}
    figure = pe.plot.comparison(atlas, logged(classic, [-0.8, -0.95, -0.9], path, **run)[1])
    points = drawn(maps(figure)["r"], "trials")[0]
    assert points.get_array().tolist() == [0.8, 0.9, 0.95]
    assert sum(points.to_rgba(0.95)) < sum(points.to_rgba(0.8))  # the best is still the darkest
    for expected in ("best mean test accuracy 0.95", "(higher is better)", "running best"):
        assert expected in words(figure)


def test_failures_and_pareto_sets_are_marked(atlas, classic):
    path = [(1, 0, np.nan), (4, 2, 0.3), (4, 3, 0.2)]
    pipelines, trials = logged(
        classic, ["crashed", "timeout", 0.3, 0.2, "invalid", "pruned", "infeasible"], path
    )
    ax, places = pe.plot.trace(atlas, trials), atlas.place(pipelines)
    for gid, rows in {"crashed": [0, 1], "invalid": [4], "pruned": [5], "infeasible": [6]}.items():
        assert np.array_equal(drawn(ax, gid)[0].get_xydata(), places[rows])
    assert "infeasible" in words(ax.figure)
    assert np.array_equal(drawn(ax, "front")[0].get_xydata(), places[[2, 3]])
    assert np.array_equal(drawn(ax, "path")[0].get_xydata(), places[[0, 3]])


def test_a_result_from_fewer_folds_gets_a_smaller_point(atlas, classic):
    pipelines, trials = logged(classic, [0.3, 0.2, 0.1], [(2, 1, 0.2)])
    first = trials.frame.assign(fold=0)
    again = [first.iloc[[0]].assign(step=4), first.iloc[[1]].assign(step=5, fold=1)]
    raced = Trials(classic, trials.runs.values(), pipelines, pd.concat([first, *again]), trials.incumbents)
    repeated, one_fold, both_folds = drawn(pe.plot.trace(atlas, raced), "trials")[0].get_sizes()
    assert repeated == one_fold < both_folds


def test_a_run_in_which_nothing_succeeded_says_so(atlas, classic, tmp_path):
    figure = pe.plot.comparison(atlas, logged(classic, ["crashed", "memout"], [])[1])
    pe.plot.save(figure, tmp_path / "map.png", dpi=40)
    assert "none succeeded" in words(figure)


def test_a_few_terrible_losses_do_not_swamp_the_scale():
    assert usual_range(pd.Series([*np.linspace(0.1, 0.2, 20), 0.9, 2e9, np.nan])) == (0.1, 0.2)


def test_seeds_share_a_panel_with_their_visits_and_a_median_curve(atlas, classic, searches):
    runs = [Run(f"seed {seed}", classic.restrict(["KNN", "MLP"]), strategy="s") for seed in range(3)]
    trials = searches(classic, runs)
    (ax,) = maps(pe.plot.comparison(atlas, trials)).values()
    assert len(drawn(ax, "path")) == 3 and drawn(ax, "density")
    tried = trials.results
    knn = tried["pipeline_id"].map(lambda each: trials.pipeline(each).predictor == "KNN")
    assert f"KNN {knn.groupby(tried['run']).mean().mean():.0%}" in words(ax.figure)
    finals = trials.incumbents.groupby("run")["loss"].last()
    assert best_so_far(trials).iloc[-1].tolist() == ["s", 30, finals.median(), finals.min(), finals.max()]


def test_runs_that_measure_different_things_share_no_axis(atlas, classic, searches):
    trials = searches(classic, [Run("a", classic, "cost"), Run("b", classic, "accuracy", maximised=True)])
    figure = pe.plot.comparison(atlas, trials)
    assert {"cost (lower is better)", "accuracy (higher is better)"} <= {
        ax.get_ylabel() for ax in figure.axes
    }
    assert "rank within its run" in words(figure)


@pytest.mark.parametrize("width", [None, 3.4])
@pytest.mark.parametrize("which", ["atlas", "broad_atlas"])
def test_every_predictor_is_named_and_no_text_overlaps_or_leaves_the_page(which, width, searches, request):
    atlas = request.getfixturevalue(which)
    figure = pe.plot.comparison(atlas, searches(atlas.space, [Run("r", atlas.space)], 60), width=width)
    figure.draw_without_rendering()
    names = [text for text in maps(figure)["r"].texts if text.get_visible()]
    assert set(atlas.space.predictors) <= {text.get_text().replace("\n", "") for text in names}
    legends = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    boxes = [text.get_window_extent() for text in [*names, *figure.texts, *legends]]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)


def test_33_strategies_make_a_grid_with_a_short_legend(atlas, classic, searches):
    figure = pe.plot.comparison(atlas, searches(classic, [Run(f"s{n}", classic) for n in range(33)], 5))
    assert len(maps(figure)) == 33 and "26 others" in words(figure)
    assert not any(a.bbox.overlaps(b.bbox) for a, b in combinations(figure.axes, 2))


def test_saving_keeps_text_as_text_and_leaves_matplotlib_alone(atlas, classic, searches, tmp_path):
    before, name = dict(mpl.rcParams.copy()), r"_$\frac{$ <b>"
    trials = searches(classic, [Run(name, classic, metric="US$ or A$")], 10)
    figure = pe.plot.comparison(atlas, trials)
    for suffix in ("png", "SVG", "pdf"):
        pe.plot.save(figure, tmp_path / f"map.{suffix}", dpi=40)
    svg = (tmp_path / "map.SVG").read_text()
    assert svg.count(r">_$\frac{$ &lt;b&gt;<") == 2 and "best US$ or A$" in svg and "<image" in svg
    assert b"/Type3" not in (tmp_path / "map.pdf").read_bytes()
    assert dict(mpl.rcParams.copy()) == before
    with pytest.raises(pe.PipeembError, match=r"\.png, \.svg or \.pdf"):
        pe.plot.save(figure, tmp_path / "map.doc")


def test_a_trace_draws_on_the_callers_axes_only(atlas, two_strategies):
    figure = Figure((9, 4))
    left, right = figure.subplots(1, 2)
    assert pe.plot.trace(atlas, two_strategies, ax=right) is right
    assert not left.has_data() and figure.get_size_inches().tolist() == [9, 4]


def test_an_animation_reveals_the_trials_in_order(atlas, two_strategies, tmp_path):
    pe.plot.animate(atlas, two_strategies.select("baseline"), tmp_path / "search.gif", frames=4)
    with Image.open(tmp_path / "search.gif") as image:
        assert image.n_frames == 4
        darkness = []
        for frame in range(4):
            image.seek(frame)
            darkness.append((np.array(image.convert("L"))[:, : image.width // 2] < 130).sum())
    assert darkness == sorted(set(darkness))


def test_the_plot_command_redraws_a_store_and_keeps_earlier_figures(run_cli, tmp_path, classic):
    pe.search(classic.restrict(["KNN"]), pe.read_dataset("iris"), trials=2, folds=2, out=tmp_path)
    for _ in range(2):
        assert run_cli("plot", tmp_path / "trials.sqlite", "--width", 3.4, "--out", tmp_path)[0] == 0
    assert (tmp_path / "map.png").read_bytes() == (tmp_path / "map-2.png").read_bytes()
    status, _, errors = run_cli("plot", tmp_path, "--run", "serch")
    assert status == 1 and "Did you mean" in errors


def test_skipping_an_invalid_pipeline_costs_no_evaluation_on_the_curve(classic):
    _, trials = logged(classic, ["invalid", 0.3, "invalid", "invalid", 0.2, 0.4], [(2, 1, 0.3), (5, 4, 0.2)])
    assert best_so_far(trials)[["step", "score"]].to_numpy().tolist() == [[1, 0.3], [2, 0.2], [3, 0.2]]
