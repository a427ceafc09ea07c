"""The page of a comparison on broad: four strategies with three seeds each."""

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.analysis.comparison import judge, summarise_strategies
from pipeemb.analysis.regions import within
from pipeemb.explorer import Explorer

KEPT = {
    "leaderboard": ["HistGradientBoosting", "ExtraTrees", "RandomForest", "LogisticRegression"],
    "landmarked": ["BalancedBagging", "AttributeSelected", "GaussianProcess", "NearestCentroid"],
}
COLOURS = {"avatar": "#0072b2", "dynamic": "#e69f00", "leaderboard": "#009e73", "landmarked": "#d55e00"}


@pytest.fixture(scope="module")
def trials(broad, make_trials):
    """avatar and dynamic take the very same path, and dynamic drops all but three predictors at step 6."""
    drops = [{"predictor": name, "step": 6} for name in broad.predictors if name not in ("KNN", "SVC", "LDA")]
    results, own = {}, {}
    for number, strategy in enumerate(COLOURS):
        space = broad.restrict(KEPT[strategy]) if strategy in KEPT else broad
        pipelines = (space if strategy in KEPT else broad.restrict(["KNN", "SVC", "LDA"])).sample(
            4, stratified=True
        )
        for seed, extra in enumerate((0, 0.01, 0.11)):  # so that the mean is not the median
            name, last = f"{strategy}-{seed}", 0.1 + 0.01 * number + extra
            results[name] = [
                (each, [last + 0.1 * (3 - at), last + 0.12 * (3 - at)]) for at, each in enumerate(pipelines)
            ]
            own[name] = {"space": space, "strategy": strategy, "seed": seed, "test_loss": last + 0.02}
            if strategy == "landmarked":  # equal but for rounding
                own[name]["test_loss"] = 0.3 + 1e-16 * seed
            own[name] |= {"dropped": drops, "kept": ["KNN", "SVC", "LDA"]} if strategy == "dynamic" else {}
    made = make_trials(broad, results, own, metric="error", tool="pipeemb", folds=2, dataset="made-up")
    made.frame["seed"] = 7
    return made


@pytest.fixture(scope="module")
def opened(open_page, trials):
    return open_page(Explorer(pe.load_atlas("broad"), trials)).ready()


@pytest.fixture
def page(opened):
    yield opened
    only(opened, *COLOURS)
    assert opened.problems == []


def only(page, *strategies):
    for number, strategy in enumerate(COLOURS):
        page.tab.locator("#runs > li > label input").nth(number).set_checked(strategy in strategies)


def test_it_opens_on_the_summary_and_the_verdict(page, trials):
    summary, shown = summarise_strategies(trials), page.table(".summary")
    assert page.text("#verdict") == str(judge(trials))
    assert list(shown["strategy"]) == ["no knowledge", *summary["strategy"][1:]]
    assert "avatar" not in page.tab.inner_text("body")
    for ours, theirs in (("cross-validated", "cv_loss"), ("test", "test_loss")):
        assert [float(cell.split()[0]) for cell in shown[ours]] == pytest.approx(list(summary[theirs]))
    assert shown["test"].iloc[-1] == "0.3 ± 0"
    assert list(map(float, page.texts("#runs > li > label output"))) == pytest.approx(
        list(summary["cv_loss"])
    )
    assert page.texts("#kept p:first-child")[:2] == [
        "no knowledge kept all 30 predictors",
        "dynamic kept KNN, SVC, LDA",
    ]
    assert page.texts("#colour option").count("predictor") == 1


def test_side_by_side_shows_the_ticked_two_with_each_kept_name_on_its_own_ground(page, trials):
    only(page, *KEPT)
    page.tab.click("#split")
    outlines = {region.name: region.outline for region in page.atlas.regions}
    for side, strategy in enumerate(KEPT):
        (left, top, scale), panel = page.view(side), page.tab.locator(".side").nth(side)
        assert panel.locator("option:checked").text_content() == strategy
        read = """(all) => all.map(({ textContent, className, style }) =>
            [textContent, className, parseFloat(style.left), parseFloat(style.top)])"""
        names = panel.locator(".region").evaluate_all(read)
        kept = set(trials.runs[f"{strategy}-0"].space.predictors)
        assert {name for name, kind, *_ in names if "culled" not in kind} == kept
        for name, _, x, y in names:
            assert within(outlines[name], np.array([[(x - left) / scale, (top - y) / scale]]))[0], name
    only(page, "dynamic", *KEPT)
    only(page, "dynamic", "landmarked")
    assert page.texts(".side option:checked") == ["dynamic", "landmarked"]
    page.tab.click("#split")


def test_no_table_is_cut_off(page):
    page.tab.fill("#best", "60")
    page.show("trials")
    for row in (0, 20):
        page.tab.locator("#table tbody tr").nth(row).click()
    cut = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.id)"
    for width in (1100, 390, 1280):
        page.tab.set_viewport_size({"width": width, "height": 720})
        page.tab.fill("#best", str(40 + width % 7))
        assert page.tab.eval_on_selector_all("#fared, #difference, #shared, body", cut) == []
    page.reset()


def test_kept_and_culled_agrees_with_the_summary_and_with_each_space(page, trials, broad):
    summary, atlas = summarise_strategies(trials).set_index("strategy"), page.atlas
    page.tab.select_option("#colour", "kept")
    only(page, "leaderboard")
    is_grey = (np.array(page.colours_at(atlas.positions)) == 0xE6).all(axis=1)
    greys = pd.Series(is_grey).groupby(np.array(atlas.predictors)).mean()
    assert set(greys.index[greys < 0.5]) == set(summary["kept"]["leaderboard"].split(", "))
    assert page.texts(".lacks")[1].startswith("leaderboard had no predictor except")

    only(page, "dynamic")  # it tried only what it kept to the end, so each of its marks is green
    assert page.pixels("#1e7b34") > 0 == page.pixels("#b97a00")
    assert page.pixels("#d3edc6") > 0 == page.pixels("#fcf4bd")  # and so is its ground
    assert page.texts("#legend li") == ["kept", "culled"]
    only(page, *KEPT)  # which share no pipeline
    assert page.pixels("#b97a00") > 0 == page.pixels("#1e7b34")
    page.tab.select_option("#colour", "loss")


def test_a_shared_star_opens_its_pipeline_with_its_test_loss_and_its_seed(page, trials):
    x, y = page.where(best := trials.best.pipeline)
    page.tab.mouse.click(x - 7, y)
    assert page.texts(".tree b") == best.tokens()[1:] and "test 0.12" in page.text("#results")
    assert "random_state=0" not in page.text("#source")
    assert page.find("strategy=avatar") == page.find('strategy="no knowledge"') == "12 trials"
    page.find("leaderboard extratrees")
    page.table()
    page.tab.click("#table tbody tr")
    assert "random_state=7" in page.text("#source")
    page.reset()


def test_no_colour_names_two_predictors(page, trials):
    page.tab.select_option("#colour", "predictor")
    colours = page.tab.eval_on_selector_all("#legend .swatch", "(all) => all.map((s) => s.style.background)")
    assert len(set(colours)) == len(colours)
    assert set(page.texts("#legend li")) == {"other", *(each.predictor for each in trials.pipelines.values())}
    page.tab.select_option("#colour", "loss")


def test_no_path_hides_another(page):
    only(page, "avatar")
    alone = page.pixels(COLOURS["avatar"])
    only(page, "avatar", "dynamic")
    assert min(page.pixels(COLOURS["avatar"]), page.pixels(COLOURS["dynamic"])) > 0.4 * alone > 20


def test_dynamic_replays_each_culling_at_its_step(page):
    only(page, "dynamic")
    for step, culled in ((5, False), (6, True), (0, False), (8, True)):
        page.tab.fill("#time", str(step))
        page.settle()
        assert (
            (page.pixels("#e6e6e6") > 5_000) == culled == bool(page.texts(".side:first-child .names .culled"))
        )


def test_the_layouts_switch_and_the_selection_stays(page, trials):
    best, landscape = trials.best.pipeline, pe.load_atlas("broad", layout="behaviour")
    page.lasso(page.atlas.regions[page.atlas.island_of([best])[0]].outline[::6])
    chosen = page.text("#matches")
    page.tab.select_option("#layout", "behaviour")
    page.settle()
    assert page.text("#matches") == chosen != "0 trials"
    assert str(landscape.quality)[1:] in page.text("#quality") and "known datasets" in page.text(
        "#terrain-key"
    )
    assert set(page.texts(".side:first-child .names .part")) <= {part.name for part in landscape.parts}
    assert len(page.texts(".side:first-child .names .part")) > 2 and not page.texts(
        ".side:first-child .names .region"
    )
    page.tab.mouse.click(*page.screen(*landscape.place([best])[0]))
    assert page.texts(".tree b") == best.tokens()[1:]
    page.tab.select_option("#layout", "structure")
    page.reset()
