"""The page of one run, on the map that its results shaped. `Trials.to_frame` gives the right answers."""

import json

import numpy as np
import optuna
import pytest
from ConfigSpace import Configuration, ConfigurationSpace

MODEL = "model:__choice__"
ACCENT, UNSELECTED = "#0068a3", "#b4bcc6"


@pytest.fixture(scope="module")
def frame(tuned):
    return tuned.to_frame()


@pytest.fixture(scope="module")
def opened(open_page, tuned_explorer):
    return open_page(tuned_explorer).ready()


@pytest.fixture
def page(opened):
    before = opened.picture()
    yield opened
    opened.reset()
    assert opened.picture() == before
    assert opened.problems == []


def test_it_opens_on_the_summary_and_the_advice(page, tuned_explorer):
    assert page.text("#subtitle") == "120 trials in 1 run"
    assert page.texts("#finding > .lines li, #course li") == tuned_explorer.summary.lines()
    assert page.texts("#advice li") == tuned_explorer.advice.lines()
    assert page.tab.text_content("#advice pre") == tuned_explorer.advice.files()["advised_optuna.py"]
    stage, curve = (page.tab.locator(part).bounding_box() for part in ("#stage", "#curve"))
    assert stage["width"] * stage["height"] > 0.45 * 1280 * 720 and curve["y"] + curve["height"] < 720
    page.show("plots")
    assert page.texts("#plots figcaption")[0].startswith("rate")
    assert len(options := page.texts("#colour option")) == len(set(options))


def test_the_terrain_is_called_a_prediction_and_can_be_switched_off(page):
    assert "not measured" in page.text("#terrain-key")
    shaded = page.picture()
    page.tab.uncheck("#terrain")
    assert page.picture() != shaded
    page.tab.check("#terrain")


def test_brush_search_lasso_and_slider_make_one_selection(page, tuned, frame):
    page.show("plots")
    plot = page.picture(1, "#plots canvas")
    page.brush("rate", 0.25, 0.75)
    kept = frame["rate"].between(0.01, 1)
    assert set(page.export()["trial"]) == set(frame["trial"][kept])
    assert page.picture(1, "#plots canvas") != plot

    kept &= frame[MODEL] != "net"
    assert page.find("model!=net") == f"{kept.sum()} trials"
    assert page.table(".results")["failed"][0] == str((frame["status"][kept] == "crashed").sum())

    tree = next(region for region in page.atlas.regions if region.name == "tree").outline
    page.lasso(tree + 0.04 * (tree - tree.mean(axis=0)))
    kept &= frame[MODEL] == "tree"
    assert page.text("#matches") == f"{kept.sum()} trials"
    assert page.pixels(ACCENT, "canvas.pointer") and page.pixels(ACCENT, "#plots canvas")
    low, high = frame["rate"][kept].agg(["min", "max"])
    assert ["rate", f"{low:.4g} to {high:.4g}", "100%"] in [row[:3] for row in page.rows(".traits")]

    page.tab.fill("#best", "10")
    corrected = frame["pipeline_id"].map(tuned.results.set_index("pipeline_id")["loss"])
    kept &= corrected.rank(method="min") <= np.ceil(corrected.count() / 10)
    assert set(page.export()["trial"]) == set(frame["trial"][kept]) and kept.any()
    assert len(page.texts(".chip")) == 4
    page.tab.get_by_title("Remove model!=net").click()
    assert page.tab.input_value("#search") == ""


def test_unselected_trials_are_one_grey_however_they_stack(page):
    page.find("nowhere")
    page.show("plots")
    page.tab.uncheck("#terrain")
    for _ in range(2):
        page.tab.click("#zoom-out")
    darkest = """(canvas) => canvas.getContext('2d').getImageData(60, 8, canvas.width - 80, 70)
        .data.reduce((least, value) => Math.min(least, value))"""
    assert page.pixels(UNSELECTED) > 300
    assert page.tab.locator("#plots canvas").nth(0).evaluate(darkest) == pytest.approx(
        int(UNSELECTED[1:3], 16), abs=3
    )
    page.tab.check("#terrain")


def test_search_finds_what_the_trials_hold(page, frame):
    partial = frame["loss"].notna() & ~frame["complete"]
    expected = {
        "loss<0.25": frame["loss"] < 0.25,
        "error >= 0.4": frame["loss"] >= 0.4,
        "crashed": frame["status"] == "crashed",
        "partial": partial,
        "1<rate<2": frame["rate"].between(1, 2),
        "noise 100 to 300": frame["noise"].between(100, 300),
        "model=tree features=None": frame["tree:features"].map(lambda value: value is None),
        "model=tre": frame[MODEL] == "tre",
        "model=tre*": frame[MODEL] == "tree",
        "dropout!=true": frame["net:dropout"].eq(False).fillna(False),
        "trial=17": frame["trial"] == 17,
        "tpe, trial 15: crashed": frame["trial"] == 15,
        "rate above 2.5.": frame["rate"] > 2.5,
        "rate between 0.1 and 2": frame["rate"].between(0.1, 2),
        "not (model=net or model=tree)": frame[MODEL] == "linear",
        "(model=net rate>1) or (tree not rate>0.01)": frame.eval("rate > 1").where(
            frame[MODEL] == "net", (frame[MODEL] == "tree") & (frame["rate"] < 0.01)
        ),
        "not model=net(dropout=True)": ~(
            (frame[MODEL] == "net") & frame["net:dropout"].eq(True).fillna(False)
        ),
        "status=failed": frame["status"] == "crashed",
        "rate in 0.1 to 2": frame["rate"].between(0.1, 2),
        "Search rate in 0.1 to 2, not 0.001 to 10: the best came 9th.": frame["rate"].between(0.1, 2),
        f"Drop net, linear from {MODEL}: the best came 9th.": frame[MODEL] != "tree",
        "model=net or model=tree and not crashed": (frame[MODEL] != "linear") & (frame["status"] == "ok"),
    }
    for query, rows in expected.items():
        assert page.find(query).split()[0] == str(rows.sum()), query


def test_a_search_that_finds_nothing_says_what_there_is(page):
    assert page.find("model=forest rate>1") == "0 trials"
    assert page.text("#hint").startswith("Nothing has model=forest.") and "linear" in page.text("#hint")


def test_parallel_coordinates_brush_the_one_selection(page, frame):
    page.show("parallel")
    chart, before = page.tab.locator("#parallel .chart"), page.picture(canvas="#parallel canvas")
    (x, zero, one), box = json.loads(chart.get_attribute("data-axes"))["rate"], chart.bounding_box()
    page.drag(*((box["x"] + x, box["y"] + zero + place * (one - zero)) for place in (0.25, 0.75)))
    chosen = set(page.export()["trial"])
    inner, outer = (set(frame["trial"][frame["rate"].between(0.01 / by, by)]) for by in (0.9, 1.1))
    assert inner <= chosen <= outer and page.picture(canvas="#parallel canvas") != before
    page.show("plots")
    assert page.pixels(ACCENT, "#plots canvas")


def test_the_menu_draws_the_trials_by_any_two_parameters(page, tuned, frame):
    page.tab.select_option("#layout", "two parameters")
    page.tab.select_option("#across", "noise")
    page.tab.select_option("#up", "rate")
    page.find("ok or crashed or partial")
    table = page.export()
    assert np.corrcoef(table["map_x"], table["param_noise"])[0, 1] > 0.9999
    assert np.corrcoef(table["map_y"], np.log(table["param_rate"]))[0, 1] > 0.9999
    page.tab.mouse.click(*page.screen(*table[["map_x", "map_y"]].iloc[0]))
    assert f"error {tuned.best.loss:.4g}" in page.text("#results") and "--axes noise,rate" in page.text(
        "#quality"
    )
    page.tab.select_option("#layout", "behaviour")


def test_what_is_printed_can_be_searched_for(page, tuned_explorer):
    said = [line for line in tuned_explorer.advice.lines() if line.startswith(("Search", "Drop"))]
    assert said and all(0 < int(page.find(line).split()[0]) < 120 for line in said)
    page.find("")
    table = page.table()
    dropping = table[table["pipeline"].str.contains(r"dropout=True\(share=")]
    for row in [*dropping.head(2).itertuples(), *table.head(2).itertuples()]:
        assert page.find(row.pipeline) in ("1 trial", "2 trials")
        assert page.table()["trial"][0] == row.trial
    assert page.find(f"loss={table['loss'][0]}") == "1 trial" and len(dropping)
    page.tab.click("#table tbody tr")
    assert page.find(page.text("#results .result p")) == "1 trial"
    page.reset()
    page.brush(MODEL, 0.3, 1.1)
    label, count = page.text(".chip"), page.text("#matches")
    page.reset()
    assert " or " in label and page.find(label) == count


def test_a_query_that_is_not_understood_says_so(page):
    page.show("trials")
    wrong = ["rte>1", "rate>fast", "rate=", "<2", 'model="net', "1<2<3<4", "net | tree", "-net", "net or"]
    for query in [*wrong, "(net", "net)", "(" * 5000]:
        assert page.find(query).startswith("Not understood: "), query
        assert page.text("#table-count") == "120 trials"


def test_partial_results_are_marked_and_never_lead(page, tuned, frame):
    assert frame["loss"].min() < tuned.best.loss  # one easy fold flatters a partial result
    page.show("trials")
    page.tab.get_by_role("button", name="loss").click()
    table = page.table()
    assert table["loss"][0] == f"{tuned.best.loss:.4g}" and set(table["status"]) == {"ok"}
    page.find("partial")
    assert page.table()["loss"].astype(float).is_monotonic_increasing
    page.find("")
    page.tab.locator(".pointer").first.press("s")
    assert page.table(".results")["best"][0] == f"{tuned.best.loss:.4g}"
    exported = page.export()
    assert len(exported) == 120 and exported["score"][0] == pytest.approx(tuned.best.loss)
    partial = exported[exported["status"] == "partial"]
    assert set(partial["trial"]) == set(frame["trial"][frame["loss"].notna() & ~frame["complete"]])
    assert set(partial["folds"]) == {1}
    page.tab.get_by_role("button", name="step").click()


@pytest.mark.parametrize("query", ["0.01<rate<1 model!=net", "model=net", "features=1.0", "trial=0"])
def test_a_selection_is_copied_as_the_smallest_space_that_holds_it(page, tuned, frame, query):
    page.find(query)
    chosen = frame[frame["trial"].isin(page.export()["trial"])]
    page.tab.click("#narrowed summary")
    names = {}
    exec(page.tab.text_content("#narrowed pre"), names)
    page.tab.select_option("#narrowed select", "ConfigSpace")
    smaller = ConfigurationSpace.from_serialized_dict(json.loads(page.tab.text_content("#narrowed pre")))
    for key in chosen["pipeline_id"]:
        Configuration(smaller, tuned.space.to_config(tuned.pipeline(key)))

    drawn = [dict(each) for each in smaller.sample_configuration(30)]
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: drawn.append(names["suggest"](trial)) or 0, 30)
    assert len(drawn) > 45
    for values in drawn:
        values = tuned.space.params(tuned.space.from_config(values))
        assert values[MODEL] in set(chosen[MODEL])
        assert 0.9999 * chosen["rate"].min() <= values["rate"] <= 1.0001 * chosen["rate"].max()
        assert repr(values.get("tree:features", "")) in {"''", *map(repr, chosen["tree:features"])}


def test_the_dark_theme_reaches_the_canvases_and_is_remembered(page):
    page.tab.click("#theme")
    assert page.pixels("#14181d") > 10_000 and page.pixels("#ffffff") == 0
    assert "right, rgb(255, 226, 168)" in page.tab.get_attribute(
        "#legend .swatch", "style"
    )  # the best is bright
    page.tab.reload()
    assert page.ready().tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"
    page.tab.click("#theme")


def test_on_a_phone_it_fits_and_two_fingers_zoom(open_page, tuned_explorer):
    page = open_page(
        tuned_explorer, size=(390, 800), has_touch=True, is_mobile=True, color_scheme="dark"
    ).ready()
    page.find("model=tree")
    page.tab.touchscreen.tap(*page.where(tuned_explorer.trials.best.pipeline))
    for part in ("#stage", "#legend", "#matches", "#details h2"):
        assert 0 <= page.tab.locator(part).bounding_box()["y"] < 760, part
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 390
    assert page.tab.locator("#time").bounding_box()["width"] > 120
    assert page.pixels("#14181d") > 10_000
    page.tab.locator("#time").scroll_into_view_if_needed()
    box, scale = page.tab.locator(".panel").first.bounding_box(), page.view()[2]
    assert (box["width"], box["y"]) == (390, 0)  # it stays in sight
    touch = page.tab.context.new_cdp_session(page.tab)
    for kind, apart in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", None)):
        fingers = [{"x": 195 + side * apart, "y": box["y"] + 150} for side in (-1, 1)] if apart else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert page.view()[2] == pytest.approx(3 * scale, rel=0.05)
    assert page.problems == []
