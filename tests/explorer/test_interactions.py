"""Moving about the map of classic, and looking at pipelines."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from ConfigSpace import ConfigurationSpace

import pipeemb as pe
from pipeemb.explorer import Explorer


@pytest.fixture(scope="module")
def tried(classic):
    """A pipeline of each predictor with PCA, and for KNN one with each other preprocessing."""

    def first(*structure):
        return classic.sample(1, stratified=True, where=lambda pipeline: pipeline.structure == structure)[0]

    found = {name: first("PCA", name) for name in classic.predictors}
    return found | {"alone": first("KNN"), "selected": first("SelectKBest", "KNN")}


@pytest.fixture(scope="module")
def opened(atlas, classic, tried, make_trials, open_page):
    results = {
        "everything": [
            (tried["RandomForest"], [0.5, 0.3]),
            (tried["MLP"], "ValueError: it diverged"),
            (tried["KNN"], [0.2, 0.1]),
            (tried["AdaBoost"], [0.45, 0.45]),
        ],
        "culled": [(tried["alone"], [0.35, 0.25]), (tried["selected"], [0.2, 0.2])],
    }
    trials = make_trials(
        classic,
        results,
        {"everything": {"tool": "pipeemb"}, "culled": {"space": classic.restrict("KNN")}},
        metric="error",
        columns=5,
    )
    rows = pd.DataFrame({"dataset": "d", "predictor": classic.predictors, "loss": [0.1, 0.2, 0.3, 0.4, 0.5]})
    knowledge = pe.Knowledge.from_rows(rows.assign(fold=0, status="ok", seconds=1.0), metric="error")
    return open_page(Explorer(atlas, trials, knowledge), permissions=["clipboard-read"]).ready()


@pytest.fixture
def page(opened):
    """One page serves all tests, as loading it costs most. Each test leaves it as it was."""
    before = opened.picture()
    yield opened
    opened.reset()
    assert opened.picture() == before
    assert opened.problems == []


def test_it_opens_on_the_trials_with_names_and_quality(page, atlas, classic):
    assert page.text("#subtitle") == "6 trials in 2 runs"
    assert set(page.texts(".side:first-child .names .region")) == set(classic.predictors)
    assert str(atlas.quality) in page.text("#quality")
    assert page.tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.tab.locator("#quality").bounding_box()["y"] < 720


def test_the_wheel_zooms_about_the_pointer_and_a_drag_pans(page, tried):
    (x, y), scale = page.where(tried["KNN"]), page.view()[2]
    page.tab.mouse.move(x, y)
    page.tab.mouse.wheel(0, -400)
    page.tab.wait_for_function("(old) => document.querySelector('.panel').dataset.scale > old * 2", arg=scale)
    assert page.where(tried["KNN"]) == pytest.approx((x, y), abs=2)
    page.drag((600, 300), (640, 280))
    assert page.where(tried["KNN"]) == pytest.approx((x + 40, y - 20), abs=2)


def test_each_colouring_has_its_legend_and_fills_a_finished_trial(page, tried):
    legends = {
        "predictor": "AdaBoost KNN LogisticRegression MLP RandomForest",
        "setting:preprocessor": "PCA SelectKBest StandardScaler none",
        "setting:KNN.n_neighbors": "1 3 5 7 9 11 15 21 31 45 not used",
        "rank": "1.0 (best) 5.0",
        "kept": "kept by all runs shown kept by some culled by all",
        "run": "everything culled",
        "loss": "0.15 0.45",
    }
    pictures, swatches = set(), {}
    for key, legend in legends.items():
        page.tab.select_option("#colour", key)
        assert page.tab.inner_text("#legend").split() == legend.split()
        assert min(page.colour_at(tried["AdaBoost"])) < 170  # not hollow, as a pruned one is
        pictures.add(page.picture())
        swatches[key] = page.tab.eval_on_selector_all(
            "#legend .swatch", "(all) => all.map((s) => s.style.background)"
        )
    assert len(pictures) == len(legends)
    assert not set(swatches["kept"]) & {*swatches["run"], *swatches["predictor"]}


def test_in_the_dark_every_colouring_stands_out_from_the_page(page):
    def luminance(channels):
        return np.dot((np.array(channels) / 255) ** 2.2, (0.2126, 0.7152, 0.0722)) + 0.05

    page.tab.click("#theme")
    for key in ("rank", "predictor", "setting:KNN.n_neighbors", "kept", "run", "loss"):
        page.tab.select_option("#colour", key)
        colours = re.findall(r"rgb\((\d+), (\d+), (\d+)", page.tab.inner_html("#legend"))
        assert min(luminance(list(map(int, each))) for each in colours) > 3 * luminance((20, 24, 29)), key
    page.tab.click("#theme")


def test_switching_a_run_off_greys_what_the_other_culled(page, tried):
    curves = page.picture(canvas="#curve canvas")
    page.tab.get_by_label("everything").uncheck()
    assert len(set(page.colour_at(tried["AdaBoost"]))) == 1
    assert page.tab.locator(".side:first-child .names .culled").count() == 4
    assert list(page.table()["run"]) == ["culled", "culled"]
    assert page.texts("#lacks li") == ["culled had no predictor except KNN."]
    assert page.picture(canvas="#curve canvas") != curves
    page.tab.get_by_label("everything").check()
    assert len(set(page.colour_at(tried["AdaBoost"]))) == 3


def test_side_by_side_views_are_linked(page, tried):
    page.tab.click("#split")
    assert page.colour_at(tried["AdaBoost"], 0) != page.colour_at(tried["AdaBoost"], 1)
    before = page.view(1)
    page.drag((500, 300), (530, 300))
    assert page.view(1) == page.view(0) != before
    page.tab.get_by_label("Right map").select_option(label="everything")
    assert page.picture(0) == page.picture(1)
    page.tab.click("#split")


def test_the_slider_and_play_replay_the_search_with_its_curve(page):
    end, curves = page.picture(), page.picture(canvas="#curve canvas")
    page.tab.fill("#time", "3")
    assert page.picture() != end and page.picture(canvas="#curve canvas") != curves
    page.tab.click("#best-pipeline")
    assert len(page.texts("#neighbours li")) == 4 and "Not yet tried" in page.text("#results")
    assert len(page.table()) == 4 and page.texts("#runs output") == ["0.4", "0.3"]
    page.tab.click("#play")
    page.tab.wait_for_function("() => document.querySelector('#time').value === '7'")
    assert page.text("#play") == "Play" and page.texts("#runs output") == ["0.15", "0.2"]
    assert len(page.texts("#neighbours li")) == 5 and "error 0.15" in page.text("#results")


def test_hover_and_clicks_show_pipelines_and_their_difference(page, tried):
    page.tab.mouse.move(*page.where(tried["KNN"]))
    assert page.text("#tooltip").startswith(str(tried["KNN"]).replace("->", "→"))
    assert page.text("#tooltip p") == "everything, trial 2: error 0.15 (2 folds)"
    page.tab.mouse.click(*page.where(tried["KNN"]))
    assert page.texts(".tree b") == tried["KNN"].tokens()[1:]
    assert page.texts(".folds li") == ["fold 0: 0.2", "fold 1: 0.1"]
    page.show("trials")
    assert "KNN" in page.text("#table .picked")
    page.tab.mouse.click(*page.where(tried["MLP"]))
    assert page.text(".error") == "ValueError: it diverged"
    ours, theirs = tried["KNN"].settings(), tried["MLP"].settings()
    pairs = ([name, ours.get(name, "–"), theirs.get(name, "–")] for name in ours | theirs)
    results = ["result", "error 0.15 (2 folds)", "crashed"]
    first, *rows = page.rows("#difference")
    assert first == results and sorted(rows) == sorted(pair for pair in pairs if pair[1] != pair[2])


def test_the_best_pipeline_is_a_few_tabs_away_and_its_copied_source_fits_on_text(page, tried):
    page.tab.focus("#best")
    for key in ("Tab", "Tab", "Enter"):
        page.tab.keyboard.press(key)
    assert page.texts(".tree b") == tried["KNN"].tokens()[1:]
    page.tab.click("#source .copy")
    names = {}
    exec(page.tab.evaluate("navigator.clipboard.readText()"), names)
    X = (
        pd.DataFrame(np.random.default_rng(0).random((60, 3)))
        .add_prefix("x")
        .assign(town=["Oslo", "Lima"] * 30)
    )
    X.loc[0, "x0"] = np.nan
    assert names["pipeline"].fit(X, X["town"] == "Oslo").score(X, X["town"] == "Oslo") > 0.9
    assert "KNeighborsClassifier" in str(names["pipeline"])


def test_counts_neighbours_and_exports_are_of_trials_until_samples_are_asked_for(page, atlas, classic, tried):
    page.lasso(atlas.islands[atlas.island_of([tried["KNN"]])[0]].outline[::6])
    assert page.text("#matches") == "1 trial"
    assert page.export()[["pipeline", "score"]].to_numpy().tolist() == [
        [tried["KNN"].text, pytest.approx(0.15)]
    ]
    page.tab.keyboard.press("Escape")
    assert page.find("knn") == "3 trials"
    page.tab.click("#best-pipeline")
    assert len(page.texts("#neighbours li")) == 5 and "untried" not in page.text("#neighbours")

    page.tab.check("#samples")
    assert page.text("#matches") == f"3 trials and {53 * 480 - 3:,} untried"
    assert (
        page.find("PCA weights = distance n_neighbors>21 status=untried")
        == f"0 trials and {36 * 48:,} untried"
    )
    assert set(page.export()["status"]) == {"untried"}
    titles = page.tab.eval_on_selector_all("#neighbours button", "(all) => all.map((each) => each.title)")
    neighbours = [classic.parse(title.replace("→", "->")) for title in titles]
    assert pe.tree_distances([tried["KNN"]], neighbours).tolist() == [[1] * 6]
    assert page.text("#neighbours").count("untried") == 6
    page.tab.uncheck("#samples")


def test_a_selection_in_a_grammar_is_copied_as_a_configspace_that_holds_it(page, classic, tried):
    page.find("knn")
    page.tab.click("#narrowed summary")
    page.tab.select_option("#narrowed select", "ConfigSpace")
    smaller = ConfigurationSpace.from_serialized_dict(json.loads(page.tab.text_content("#narrowed pre")))
    assert smaller["classifier"].choices == ("KNN",) and not any("MLP" in name for name in smaller)
    assert classic.from_config(smaller.get_default_configuration()) == tried["KNN"]
    assert all(classic.from_config(each).predictor == "KNN" for each in smaller.sample_configuration(20))


def test_the_table_sorts_and_picks(page):
    page.show("trials")
    for order in (["0.15", "0.2", "0.3", "0.4", "0.45", "–"], ["0.45", "0.4", "0.3", "0.2", "0.15", "–"]):
        page.tab.get_by_role("button", name="loss").click()
        assert list(page.table()["loss"]) == order
    page.tab.locator("#table tbody button").first.press("ArrowDown")
    page.tab.keyboard.press("Enter")
    assert page.text("#details h2").startswith("RandomForest")
    page.tab.get_by_role("button", name="step").click()


def test_the_map_works_by_keyboard(page):
    surface, (left, _, scale) = page.tab.locator(".pointer").first, page.view()
    surface.press("ArrowLeft")
    assert page.view()[0] == pytest.approx(left + 24)
    surface.press("s")
    assert page.text("#selection h2").startswith("6 trials")
    surface.press("+")
    assert page.view()[2] == pytest.approx(1.5 * scale)
    surface.press("Enter")
    assert page.tab.locator("#details .tree").count() > 0
