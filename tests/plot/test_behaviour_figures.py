"""Terrain, veils and the main figure, on the behaviour map of broad and on maps that runs have shaped."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from matplotlib.text import Text
from PIL import Image
from scipy.spatial.distance import pdist

import pipeemb as pe
from pipeemb.analysis.finding import finding
from pipeemb.analysis.terrain import surrogate_for, terrain
from pipeemb.atlas import choose_atlas
from pipeemb.space.usual import draw
from pipeemb.trials import Run, Trials

FORESTS = ["RandomForest", "ExtraTrees"]


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid and artist.get_visible()]


def words(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def maps(figure):
    return {ax.get_label(): ax for ax in figure.axes if ax.get_gid() == "map"}


@pytest.fixture(scope="module")
def landscape():
    return pe.load_atlas("broad", layout="behaviour")


@pytest.fixture(scope="module")
def five_seeds(broad, searches):
    spaces = {"avatar": broad, "leaderboard": broad.restrict(FORESTS), "guided": broad}
    spaces |= {"landmarked": broad.restrict(["SVC", "MLP"]), "narrowed": broad.narrow({"reduction": [None]})}
    facts = {"metric": "error rate", "dataset": "breast_cancer", "tool": "pipeemb"}
    runs = [
        Run(f"{name} {seed}", space, strategy=name, kind=name, test_loss=0.1 + seed / len(name) / 9, **facts)
        for name, space in spaces.items()
        for seed in range(5)
    ]
    trials = searches(broad, runs, 20)
    return Trials(broad, runs, trials.pipelines.values(), trials.frame.assign(fold=0), trials.incumbents)


@pytest.fixture(scope="module")
def one_seed(five_seeds):
    return five_seeds.select("avatar 1", "leaderboard 1")


def test_the_terrain_is_the_predicted_rank_of_other_pipelines_that_lie_there(landscape):
    surrogate = surrogate_for(landscape)
    ground, fresh = terrain(landscape, surrogate), draw(landscape.space, 400, seed=77)
    at_their_places = ground.ranks[ground.grid.cells(landscape.place(fresh))]
    assert np.corrcoef(at_their_places, surrogate.predict(fresh))[0, 1] > 0.85
    assert abs(np.mean(at_their_places - surrogate.predict(fresh))) < 0.03


def test_trials_are_numbered_in_order_and_hide_neither_each_other_nor_a_name(landscape, one_seed):
    figure = pe.plot.comparison(landscape, one_seed)
    figure.draw_without_rendering()
    expected, whole, culled = maps(figure).values()
    assert len(drawn(expected, "part")) >= 6 and drawn(culled, "veil") and not drawn(whole, "veil")
    for ax, run in zip((whole, culled), one_seed.runs, strict=True):
        (discs,), results = drawn(ax, "numbered"), one_seed.select(run).results
        numbers = [int(text.get_text()) for text in drawn(ax, "number")]
        assert discs.get_array().tolist() == [results["loss"][number - 1] for number in numbers]
        assert len(numbers) == results["loss"].count()
        centres, radii = (
            ax.transData.transform(discs.get_offsets()),
            discs.get_sizes() ** 0.5 * figure.dpi / 144,
        )
        assert (pdist(centres) >= [a + b for a, b in combinations(radii, 2)]).all()
        path = Path(ax.transData.transform(drawn(ax, "path")[0].get_xydata()))
        for box in (name.get_window_extent() for name in drawn(ax, "part")):
            assert not box.padded(0.7 * radii.min()).count_contains(centres)
            assert not path.intersects_bbox(box, filled=False)


def test_five_strategies_with_five_seeds_fit_one_column_and_read_in_grey(landscape, five_seeds, tmp_path):
    figure = pe.plot.comparison(landscape, five_seeds, width=3.4)
    pe.plot.save(figure, tmp_path / "column.png", dpi=100)
    panels = maps(figure)
    assert figure.get_figheight() <= 9 and len(panels) == 6
    assert all(len(drawn(panels[name], "best")) == 5 for name in ("no knowledge", "narrowed"))
    assert "avatar" not in words(figure)
    assert min(ax.bbox.width for ax in panels.values()) > 1.5 * figure.dpi
    boxes = [each.get_window_extent() for each in [*figure.texts, *panels.values()]]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)
    grey, ax = np.array(Image.open(tmp_path / "column.png").convert("L")), next(iter(panels.values()))
    x, y = (ax.transData.transform(landscape.positions) * 100 / figure.dpi).astype(int).T
    ranks = surrogate_for(landscape).predict(list(landscape.references))
    shades = pd.Series(grey[-1 - y, x]).groupby(pd.qcut(ranks, 4, labels=False)).median()
    assert shades.is_monotonic_increasing and np.ptp(shades) > 70


def contest(classic, outcomes):
    """Runs of one pipeline on four folds, from each strategy's (loss, test loss) for each seed."""
    (pipeline,), runs, rows = classic.sample(1), [], []
    for name, seeds in outcomes.items():
        for seed, (loss, test) in enumerate(seeds):
            runs.append(Run(f"{name} {seed}", classic, "error", strategy=name, dataset="d", test_loss=test))
            rows += [(runs[-1].name, fold + 1, fold, loss * (0.97 + fold / 50)) for fold in range(4)]
    frame = pd.DataFrame(rows, columns=["run", "step", "fold", "loss"]).assign(pipeline_id=pipeline.id)
    ends = frame.groupby(["run", "pipeline_id"], as_index=False).agg({"step": "max", "loss": "mean"})
    return Trials(classic, runs, [pipeline], frame.assign(status="ok"), ends)


LOW, NEAR, HIGH = ([(loss + gap, loss) for gap in (0, 0.01, 0.02)] for loss in (0.1, 0.101, 0.3))


@pytest.mark.parametrize(
    ("outcomes", "headline"),
    [
        ({"a": HIGH[:1], "b": LOW[:1]}, "b leads; one seed cannot rule out noise"),
        ({"a": [(0.3, 0.05)], "b": LOW[:1]}, "b leads in cross-validation but not on the test rows; one"),
        ({"a": HIGH, "b": LOW}, "b wins in cross-validation, beyond noise"),
        ({"a": NEAR, "b": LOW}, "b leads in cross-validation; the differences are within noise"),
        ({"a": HIGH, "b": LOW, "c": NEAR}, "b beats a in cross-validation, beyond noise; it ties with c"),
        ({"a": LOW, "b": LOW}, "the strategies tie"),
        ({"a": [(0.1, 0.4)], "b": LOW[:1], "c": HIGH[:1]}, "a and b lead in cross-validation; one seed"),
    ],
)
def test_the_title_says_who_leads_and_whether_beyond_noise(classic, outcomes, headline):
    title, tests = finding(contest(classic, outcomes))
    assert title.startswith(f"On d, {headline}") and "b 0.1" in " ".join(tests.split())


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A table of 80 trials, in which a high rate is good and depth matters a little."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("tuned") / "trials.csv"
    table = pd.DataFrame(rng.uniform(1, 9, (80, 3)), columns=["rate", "depth", "idle"])
    table.assign(loss=12 - table["rate"] + 0.3 * table["depth"]).to_csv(path, index=False)
    return path


def test_a_run_shaped_map_has_real_values_on_its_axes_and_greys_what_was_cut(tuned):
    trials = pe.read_trials(tuned)
    atlas, (run,) = choose_atlas(trials), trials.runs.values()
    smaller = trials.space.narrow({"rate": (5, 8.5)})
    inside = [key for key, pipeline in trials.pipelines.items() if pipeline in smaller]
    tables = (table[table["pipeline_id"].isin(inside)] for table in (trials.frame, trials.incumbents))
    later = Trials(trials.space, [replace(run, space=smaller)], trials.pipelines.values(), *tables)
    ax = pe.plot.trace(atlas, later)
    assert [text.get_text() for text in drawn(ax, "direction")] == ["rate", "depth"]
    ticks = np.array(
        [(float(tick.get_text()), tick.xy[0]) for tick in drawn(ax, "tick") if not tick.get_rotation()]
    )
    rates = np.array([trials.space.params(pipeline)["rate"] for pipeline in trials.pipelines.values()])
    places = atlas.place(trials.pipelines.values())
    assert np.polyval(np.polyfit(*ticks.T, 1), rates) == pytest.approx(places[:, 0], abs=0.02)
    veiled = drawn(ax, "veil")[0].get_paths()[0].contains_points(places)
    assert veiled[rates < 4.7].all() and not veiled[(rates > 5.3) & (rates < 8.2)].any()
    assert drawn(ax, "terrain") and f"predicted from {len(inside)} results" in words(ax.figure)


def test_the_plot_command_takes_a_run_for_a_space_and_either_layout(tuned, run_cli, tmp_path):
    assert run_cli("plot", "space", "--space", tuned, "--by", "idle", "--out", tmp_path / "run.svg")[0] == 0
    assert ">rate<" in (tmp_path / "run.svg").read_text()
    for layout, small_print in ([], "Position explains"), (["--layout", "structure"], "trustworthiness"):
        assert (
            run_cli("plot", "culled", "KNN", "--space", "broad", *layout, "--out", tmp_path / "culled.svg")[0]
            == 0
        )
        assert small_print in (tmp_path / "culled.svg").read_text()
