import dataclasses

import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.explorer import Explorer
from pipeemb.space import load_configspace_dict

MARKUP = '</script><img src=x onerror="window.ran=1"> $& ${x}'
FORMULA = "=1+1, (a -> b)"


def test_a_configspace_with_markup_in_every_name_and_a_maximised_score(make_trials, open_page):
    parameters = [
        {"name": MARKUP, "type": "categorical", "choices": [MARKUP, FORMULA]},
        {"name": "rate", "type": "uniform_float", "lower": 0.001, "upper": 1.0, "log": True},
    ]
    conditions = [{"type": "EQ", "child": "rate", "parent": MARKUP, "value": MARKUP}]
    space = load_configspace_dict({"hyperparameters": parameters, "conditions": conditions}, MARKUP)
    rates = [0.25001, 0.25004, *(0.002 * 1.09**at for at in range(50))]
    pipelines = [space.from_config({MARKUP: MARKUP, "rate": rate}) for rate in rates]
    scores = [(pipeline, [-rate]) for pipeline, rate in zip(pipelines, rates, strict=True)]
    failing = space.from_config({MARKUP: FORMULA})
    results = {MARKUP: [*scores[2:], (failing, MARKUP)], FORMULA: scores[:2]}
    trials = make_trials(space, results, metric=MARKUP, maximised=True, logged_path=False)
    page = open_page(pe.explore(trials), size=(900, 720)).ready()

    assert "higher is better" in page.text("#curve-note") and "running best" in page.text("#curve-note")
    page.show("trials")
    page.tab.get_by_role("button", name="score").click()
    for row in (1, 0):
        page.tab.locator("#table tbody tr").nth(row).click()
    results, rate = page.rows("#difference")
    assert rate == ["rate", "0.25001", "0.25004"] and results[1:] == [f"{MARKUP} {each}" for each in rate[1:]]
    names = {}
    exec(page.tab.text_content("#source pre"), names)
    assert names["config"] == space.to_config(pipelines[1])
    assert page.find(page.table()["pipeline"][5]) == "1 trial"
    page.reset()
    page.tab.mouse.click(*page.where(failing))
    assert page.texts(".tree b") == [FORMULA]
    page.tab.locator(".pointer").first.press("s")
    for selector in ("#title", "#finding", "#runs", "#legend-title", "#table", ".error", "#histogram"):
        assert MARKUP in page.tab.text_content(selector)
    table = page.export()
    assert set(table["run"]) == {MARKUP, f"'{FORMULA}"}
    assert sorted(table["score"].dropna()) == pytest.approx(sorted(rates))
    assert page.tab.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert page.tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.problems == []


def test_a_space_without_trials_shows_its_samples(atlas, open_page):
    page = open_page(Explorer(dataclasses.replace(atlas, everything=None))).ready()
    assert page.text("#subtitle") == f"A sample of {len(atlas.references):,} pipelines"
    assert len(page.texts("#legend li")) == len(atlas.space.predictors)
    assert page.tab.locator("#timeline").is_hidden()
    assert page.find("predictor=KNN") == f"{atlas.predictors.count('KNN'):,} pipelines"
    assert page.rows(".traits")[0][:3] == ["classifier", "KNN", "100%"]
    assert page.problems == []


def test_optunas_sample_is_told_in_trials(shared, open_page):
    page = open_page(pe.explore(shared / "runs" / "optuna-cash.db")).ready()
    assert page.text("#subtitle") == "100 trials in 1 run"
    assert page.find("classifier=knn") == "15 trials" == f"{len(page.export())} trials"
    assert "score, not a loss" in page.find("loss<0.03")
    written = """() => new Promise((done) => {
        const [words, canvas] = [[], CanvasRenderingContext2D.prototype];
        canvas.fillText = function (text) { if (this.canvas.className === 'land') words.push(text) };
        document.querySelector('#zoom-reset').click();
        requestAnimationFrame(() => done(words))
    })"""
    words = page.tab.evaluate(written)  # each axis that names one preprocessor names the others
    assert words.count("standardize") == words.count("pca") > 2 and not any("…" in word for word in words)
    assert page.problems == []


def test_the_file_is_repeatable_and_small(tmp_path, atlas, classic, make_trials):
    atlas = dataclasses.replace(atlas, everything=None)
    trials = make_trials(classic, {"run": [(p, [at / 300]) for at, p in enumerate(classic.sample(300))]})
    Explorer(atlas, trials).save(tmp_path / "explorer.html")
    assert (tmp_path / "explorer.html").stat().st_size < 2_000_000
    assert (tmp_path / "explorer.html").read_text(encoding="utf-8") == Explorer(atlas, trials).html


def test_trials_of_another_space_are_refused(tmp_path, atlas, broad, make_trials):
    with pytest.raises(pe.PipeembError, match="not in the space classic"):
        Explorer(atlas, make_trials(broad, {"run": [(broad.default, [0.1])]})).save(
            tmp_path / "explorer.html"
        )
    assert not list(tmp_path.iterdir())


def test_wrong_kinds_of_argument_are_refused(atlas, tuned):
    for call in (
        lambda: Explorer(tuned),
        lambda: Explorer(atlas, pd.DataFrame()),
        lambda: Explorer(atlas, knowledge="broad"),
        lambda: Explorer(atlas).summary,
        lambda: pe.explore(tuned, atlas=3),
        lambda: pe.explore(tuned, layout="flat"),
        lambda: pe.explore(tuned, atlas=atlas, layout="behaviour"),
        lambda: pe.explore(tuned, knowledge=tuned),
        lambda: pe.explore(3),
    ):
        with pytest.raises(pe.PipeembError):
            call()
