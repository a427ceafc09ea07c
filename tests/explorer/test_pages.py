import dataclasses

import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.explorer import Explorer, write_explorer
from pipeemb.space import load_configspace_dict
from pipeemb.trials import Run, Trials

MARKUP = '</script><img src=x onerror="window.ran=1"> $& ${x}'
FORMULA = "=1+1, (a -> b)"


def test_a_configspace_with_markup_in_every_name_and_a_maximised_score(make_trials, open_page):
    parameters = [
        {"name": MARKUP, "type": "categorical", "choices": [MARKUP, FORMULA]},
        {"name": "rate", "type": "uniform_float", "lower": 0.001, "upper": 1.0, "log": True},
    ]
    conditions = [{"type": "EQ", "child": "rate", "parent": MARKUP, "value": MARKUP}]
    space = load_configspace_dict({"hyperparameters": parameters, "conditions": conditions}, MARKUP)
    atlas = pe.Atlas.fit(space, pe.train(space, steps=0), references=100)
    first, second = space.from_config({MARKUP: MARKUP, "rate": 0.25}), space.from_config({MARKUP: FORMULA})
    results = {MARKUP: [(first, [-0.5]), (second, MARKUP)], FORMULA: [(first, [-0.75])]}
    trials = make_trials(space, results, metric=MARKUP, maximised=True, logged_path=False)
    page = open_page(Explorer(atlas, trials), width=900).ready()

    assert page.tab.locator("#runs output").all_inner_texts() == ["0.5", "0.75"]
    assert "higher is better (running best" in page.text("#curve-note")
    page.tab.mouse.click(*page.where(first))
    names = {}
    exec(page.tab.inner_text("#source pre"), names)
    assert names["config"] == space.to_config(first)
    page.tab.mouse.click(*page.where(second))
    assert page.tab.locator(".tree b").all_inner_texts() == [FORMULA]
    page.tab.locator(".pointer").first.press("s")
    page.tab.wait_for_selector("#histogram .bars")
    for selector in ("#title", "#runs", "#legend-title", "#table", ".error", "#histogram .xtitle"):
        assert MARKUP in page.tab.text_content(selector)
    table = page.export()
    assert set(table["run"].dropna()) == {MARKUP, f"'{FORMULA}"}
    assert set(table["score"].dropna()) == {0.5, 0.75}
    assert page.tab.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert page.tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.problems == []


def test_a_space_without_trials_shows_in_a_notebook(atlas, open_page):
    page = open_page(Explorer(dataclasses.replace(atlas, everything=None))._repr_html_())
    frame = page.tab.frame_locator("iframe")
    frame.locator("body[data-stage=ready]").wait_for()
    assert frame.locator("#subtitle").inner_text() == f"A sample of {len(atlas.references):,} pipelines"
    assert frame.locator("#legend li").count() == len(atlas.space.predictors)
    assert frame.locator("#timeline").is_hidden()
    assert page.problems == []


def test_the_file_is_repeatable_and_small(tmp_path, atlas, classic, make_trials):
    trials = make_trials(
        classic, {"run": [(p, [at / 10_000]) for at, p in enumerate(classic.sample(10_000))]}
    )
    write_explorer(atlas, trials, tmp_path / "explorer.html")
    assert (tmp_path / "explorer.html").stat().st_size < 10_000_000
    assert (tmp_path / "explorer.html").read_text(encoding="utf-8") == Explorer(atlas, trials).html


def test_trials_of_another_space_are_refused(tmp_path, atlas, broad, make_trials):
    with pytest.raises(pe.PipeembError, match="not in the space classic"):
        write_explorer(
            atlas, make_trials(broad, {"run": [(broad.default, [0.1])]}), tmp_path / "explorer.html"
        )
    assert not list(tmp_path.iterdir())


def test_a_raced_pipeline_has_the_colour_of_its_estimate(open_page, atlas):
    best, other, raced, twin = pipelines = atlas.space.sample(4, stratified=True)
    losses = {best: [0.1, 0.5], other: [0.3, 0.7], raced: [0.2], twin: [0.2, 0.6]}
    rows = [(p.id, fold, loss) for p, own in losses.items() for fold, loss in enumerate(own)]
    frame = pd.DataFrame(rows, columns=["pipeline_id", "fold", "loss"])
    frame = frame.assign(run="r", step=frame.index + 1, status="ok")
    path = pd.DataFrame([{"run": "r", "step": 2, "pipeline_id": best.id, "loss": 0.3}])
    page = open_page(Explorer(atlas, Trials(atlas.space, [Run("r", atlas.space)], pipelines, frame, path)))
    assert page.colour_at(raced) == page.colour_at(twin) != page.colour_at(other)
