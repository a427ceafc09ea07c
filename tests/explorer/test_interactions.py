import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.analysis.regions import survey
from pipeemb.explorer import Explorer
from pipeemb.meta import Knowledge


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
    trials = make_trials(classic, results, {"culled": classic.restrict("KNN")}, metric="error")
    rows = pd.DataFrame({"dataset": "d", "predictor": classic.predictors, "loss": [0.1, 0.2, 0.3, 0.4, 0.5]})
    knowledge = Knowledge.from_rows(rows.assign(fold=0, status="ok", seconds=1.0), metric="error")
    return open_page(Explorer(atlas, trials, knowledge)).ready()


@pytest.fixture
def page(opened):
    """One page serves all tests, as loading it costs most. Each test leaves it as it was."""
    before = opened.picture()
    yield opened
    opened.tab.keyboard.press("Escape")
    opened.tab.click("#zoom-reset")
    assert opened.picture() == before
    assert opened.problems == []


def curves(page):
    return page.tab.evaluate("document.querySelector('#curve').data.map((line) => [line.x, line.y])")


def test_it_opens_on_all_of_classic_with_names_and_quality(page, atlas, classic, tried):
    assert "All 69,960 pipelines" in page.text("#subtitle")
    assert set(page.tab.locator(".names .region").all_inner_texts()) == set(classic.predictors)
    assert str(atlas.quality) in page.text("#quality")
    assert page.tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.tab.locator("#quality").bounding_box()["y"] < 768
    assert curves(page)[0] == [[2, 5, 7], pytest.approx([0.4, 0.15, 0.15])]


def test_the_wheel_zooms_about_the_pointer_and_a_drag_pans(page, tried):
    (x, y), scale = page.where(tried["KNN"]), page.view()[2]
    page.tab.mouse.move(x, y)
    page.tab.mouse.wheel(0, -400)
    page.tab.wait_for_function("(old) => document.querySelector('.panel').dataset.scale > old * 2", arg=scale)
    assert page.where(tried["KNN"]) == pytest.approx((x, y), abs=2)
    page.drag((600, 300), (640, 280))
    assert page.where(tried["KNN"]) == pytest.approx((x + 40, y - 20), abs=2)


def test_each_colouring_changes_the_map_and_its_legend(page):
    legends = {
        "predictor": "AdaBoost KNN LogisticRegression MLP RandomForest",
        "setting:preprocessor": "PCA SelectKBest StandardScaler none",
        "setting:KNN.n_neighbors": "1 3 5 7 9 11 15 21 31 45 not used",
        "rank": "1.0 (best) 5.0",
        "kept": "kept by all runs shown kept by some culled by all",
        "run": "everything culled",
        "loss": "0.15 0.45",
    }
    pictures = set()
    for key, legend in legends.items():
        page.tab.select_option("#colour", key)
        assert page.text("#legend") == legend
        pictures.add(page.picture())
    assert len(pictures) == len(legends)


def test_switching_a_run_off_greys_what_the_other_culled(page, tried):
    page.tab.get_by_label("everything").uncheck()
    assert len(set(page.colour_at(tried["AdaBoost"]))) == 1
    assert page.tab.locator(".names .culled").count() == 4
    assert [row[0] for row in page.rows("#table")] == ["culled", "culled"]
    assert len(curves(page)) == 1
    page.tab.get_by_label("everything").check()
    assert page.colour_at(tried["AdaBoost"]) == [253, 231, 37]


def test_side_by_side_views_are_linked(page, tried):
    page.tab.click("#split")
    assert page.colour_at(tried["AdaBoost"], 0) != page.colour_at(tried["AdaBoost"], 1)
    before = page.view(1)
    page.drag((300, 300), (330, 300))
    assert page.view(1) == page.view(0) != before
    page.tab.get_by_label("Right map").select_option(label="everything")
    assert page.picture(0) == page.picture(1)
    page.tab.click("#split")


def test_the_slider_and_play_replay_the_search_with_its_curve(page, tried):
    end = page.picture()
    page.tab.fill("#time", "3")
    assert page.picture() != end and len(page.rows("#table")) == 4
    assert page.tab.locator("#runs output").all_inner_texts() == ["0.4", "0.3"]
    cursor, plot = (page.tab.locator(name).bounding_box() for name in ("#future", "#curve .nsewdrag"))
    assert cursor["x"] == pytest.approx(plot["x"] + 3 / 7 * plot["width"], abs=1.5)
    page.tab.click("#play")
    page.tab.wait_for_function("() => document.querySelector('#time').value === '7'")
    assert page.text("#play") == "Play"
    assert page.tab.locator("#runs output").all_inner_texts() == ["0.15", "0.2"]


def test_hover_and_clicks_show_pipelines_and_their_difference(page, tried):
    page.tab.mouse.move(*page.where(tried["KNN"]))
    assert page.text("#tooltip").startswith(str(tried["KNN"]).replace("->", "→"))
    assert "error 0.15 from 2 evaluations" in page.text("#tooltip")
    page.tab.mouse.click(*page.where(tried["KNN"]))
    assert page.tab.locator(".tree b").all_inner_texts() == tried["KNN"].tokens()[1:]
    assert page.text(".folds") == "fold 0: 0.2 fold 1: 0.1"
    assert "KNN" in page.text("#table .picked")
    page.tab.mouse.click(*page.where(tried["MLP"]))
    assert page.text(".error") == "ValueError: it diverged"
    ours, theirs = tried["KNN"].settings(), tried["MLP"].settings()
    pairs = ([name, ours.get(name, "–"), theirs.get(name, "–")] for name in ours | theirs)
    assert page.rows("#difference") == [pair for pair in pairs if pair[1] != pair[2]]


def test_neighbours_are_one_edit_away_and_the_source_builds_the_same_estimators(page, classic, tried):
    page.tab.mouse.click(*page.where(tried["KNN"]))
    titles = page.tab.eval_on_selector_all("#neighbours button", "(all) => all.map((each) => each.title)")
    neighbours = [classic.parse(title.replace("→", "->")) for title in titles]
    assert pe.tree_distances([tried["KNN"]], neighbours).tolist() == [[1] * 6]
    names = {}
    exec(page.tab.inner_text("#source pre"), names)
    data = pe.read_dataset((np.random.default_rng(0).random((30, 20)), np.arange(30) % 2))
    assert str(names["pipeline"].steps) == str(pe.to_sklearn(tried["KNN"], data).steps[-2:])
    page.tab.locator("#neighbours button").first.click()
    assert len(page.rows("#difference")) == 1 and "No run tried it" in page.text("#results")


def test_search_counts_what_the_space_holds(page):
    assert page.find("knn") == f"{53 * 480:,} pipelines"
    assert len(page.rows("#table")) == 3
    assert page.find("PCA weights = distance n_neighbors>21") == f"{36 * 48:,} pipelines"
    assert page.find("C=1") == f"{53 * 8} pipelines"
    page.find("")


def test_a_lasso_describes_the_planted_good_region_and_exports_it(page, atlas, tried):
    island = survey(atlas).islands.iloc[atlas.island_of([tried["KNN"]])[0]]
    turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    reach = 1.02 * island["radius"]
    page.tab.click("#lasso")
    page.drag(*(page.screen(island["x"] + reach * np.cos(t), island["y"] + reach * np.sin(t)) for t in turns))
    assert page.text("#selection h2").startswith(f"{36 * 480:,} pipelines")
    assert page.rows(".traits") == [
        ["classifier", "KNN", "100%", "36%"],
        ["preprocessor", "PCA", "100%", "68%"],
    ]
    assert page.rows(".visits") == [
        ["everything", "1", "25%", "0.15", "0.15"],
        ["culled", "0", "0%", "–", "–"],
    ]
    assert len(page.rows("#table")) == 1
    table = page.export()
    assert table["pipeline"].nunique() == 36 * 480
    assert table.dropna(subset="run")[["pipeline", "score"]].to_numpy().tolist() == [
        [tried["KNN"].text, pytest.approx(0.15)]
    ]


def test_the_table_sorts_and_picks(page, tried):
    head = page.tab.locator("#table th button")
    head.nth(2).click()
    assert [row[2] for row in page.rows("#table")] == ["0.15", "0.2", "0.3", "0.4", "0.45", "–"]
    head.nth(2).click()
    assert [row[2] for row in page.rows("#table")] == ["0.45", "0.4", "0.3", "0.2", "0.15", "–"]
    page.tab.locator("#table tbody button").first.press("Enter")
    assert page.text("#details h2").startswith("AdaBoost")
    head.nth(1).click()


def test_the_map_works_by_keyboard(page):
    surface, (left, _, scale) = page.tab.locator(".pointer").first, page.view()
    surface.press("ArrowLeft")
    assert page.view()[0] == pytest.approx(left + 24)
    surface.press("s")
    assert page.text("#selection h2").startswith("69,960")
    page.tab.wait_for_selector("#histogram .bars")
    surface.press("+")
    assert page.view()[2] == pytest.approx(1.5 * scale)
    surface.press("Enter")
    assert page.tab.locator("#details .tree").count() > 0
