"""Real Chromium, offline. Every test also fails on a console error or a request."""

import os
import shutil

import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.explorer import Explorer
from pipeemb.trials import Run, Trials

FRAME = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("needs Chromium on PATH, or its path in $CHROMIUM")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu"])


class Page:
    def __init__(self, browser, path, atlas, width=1366):
        self.atlas, self.problems = atlas, []
        self.tab = browser.new_context(viewport={"width": width, "height": 768}, offline=True).new_page()
        self.tab.set_default_timeout(120_000)
        self.tab.on(
            "console", lambda line: line.type in ("error", "warning") and self.problems.append(line.text)
        )
        self.tab.on("pageerror", lambda error: self.problems.append(error.stack))
        self.tab.on("request", lambda sent: sent.url == path.as_uri() or self.problems.append(sent.url))
        self.tab.goto(path.as_uri())

    def ready(self):
        self.tab.wait_for_selector("body[data-stage=ready]")
        return self

    def settle(self):
        self.tab.evaluate(FRAME)

    def text(self, selector):
        return " ".join(self.tab.inner_text(selector).split())

    def rows(self, selector):
        cells = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        return self.tab.eval_on_selector_all(f"{selector} tbody tr", cells)

    def view(self, side=0):
        """A place (x, y) on the map is drawn at left + x * scale, top - y * scale."""
        self.settle()
        return self.tab.locator(".panel").nth(side).evaluate("({dataset: d}) => [+d.left, +d.top, +d.scale]")

    def screen(self, x, y, side=0):
        (left, top, scale), box = self.view(side), self.tab.locator(".panel").nth(side).bounding_box()
        return float(box["x"] + left + x * scale), float(box["y"] + top - y * scale)

    def where(self, pipeline):
        return self.screen(*self.atlas.place([pipeline])[0])

    def picture(self, side=0):
        self.settle()
        return self.tab.locator("canvas.searches").nth(side).evaluate("(canvas) => canvas.toDataURL()")

    def colour_at(self, pipeline, side=0):
        (left, top, scale), (x, y) = self.view(side), self.atlas.place([pipeline])[0]
        read = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3)"
        place = [int(left + x * scale), int(top - y * scale)]
        return self.tab.locator("canvas.searches").nth(side).evaluate(read, place)

    def drag(self, *corners):
        self.tab.mouse.move(*corners[0])
        self.tab.mouse.down()
        for corner in corners[1:]:
            self.tab.mouse.move(*corner)
        self.tab.mouse.up()

    def find(self, query):
        before = self.text("#matches")
        self.tab.fill("#search", query)
        self.tab.wait_for_function(
            "(old) => document.querySelector('#matches').textContent !== old", arg=before
        )
        return self.text("#matches")

    def export(self):
        with self.tab.expect_download() as download:
            self.tab.click("#export")
        return pd.read_csv(download.value.path())


@pytest.fixture(scope="session")
def atlas():
    return pe.load_atlas("classic")


@pytest.fixture(scope="session")
def make_trials():
    """Trials from {run: [(pipeline, fold losses, or an error's text)]}, with the running best as the path."""

    def make(space, results, spaces=None, **fields):
        rows, incumbents = [], []
        for run, tried in results.items():
            step, best = 0, float("inf")
            for pipeline, outcome in tried:
                failed = isinstance(outcome, str)
                for fold, loss in enumerate([None] if failed else outcome):
                    step += 1
                    facts = (
                        {"status": "crashed", "error": outcome} if failed else {"status": "ok", "loss": loss}
                    )
                    rows.append({"run": run, "step": step, "pipeline_id": pipeline.id, "fold": fold, **facts})
                if not failed and (mean := sum(outcome) / len(outcome)) < best:
                    best = mean
                    incumbents.append({"run": run, "step": step, "pipeline_id": pipeline.id, "loss": mean})
        runs = [Run(run, (spaces or {}).get(run, space), **fields) for run in results]
        pipelines = [pipeline for tried in results.values() for pipeline, _ in tried]
        return Trials(space, runs, pipelines, pd.DataFrame(rows), pd.DataFrame(incumbents))

    return make


@pytest.fixture(scope="session")
def open_page(browser, tmp_path_factory):
    def open_it(explorer, width=1366):
        path = tmp_path_factory.mktemp("explorer") / "explorer.html"
        path.write_text(explorer.html if isinstance(explorer, Explorer) else explorer, encoding="utf-8")
        return Page(browser, path, getattr(explorer, "atlas", None), width)

    return open_it
