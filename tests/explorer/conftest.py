"""Real browsers, offline. Every test of a page also fails on a console error or a request."""

import os
import shutil
import socket

import pandas as pd
import pytest

from pipeemb.explorer import Explorer

FRAME = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
PIXELS = """(canvas, places) => places.map(
    ([x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3))"""
DIGEST = """(canvas) => new Uint32Array(canvas.getContext('2d')
    .getImageData(0, 0, canvas.width, canvas.height).data.buffer)
    .reduce((sum, pixel) => (Math.imul(sum, 31) + pixel) | 0, 0)"""
SHOW = """(view) => document.querySelector(
    view ? `#${view}-tab[aria-pressed=false]` : '#tabs [aria-pressed=true]')?.click()"""
# These spare Playwright's checks before each action, which cost more than the page's own work.
FIND = """(query) => {
    const box = Object.assign(document.querySelector('#search'), { value: query });
    box.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter' }));
    return ['#problem', '#matches'].map((id) => document.querySelector(id).textContent).find(Boolean) ?? ''
}"""
RESET = """() => {
    document.dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape' }));
    for (const each of document.querySelectorAll('#zoom-reset, #tabs [aria-pressed=true]')) each.click()
}"""


def program(variable, *names):
    path = next(filter(None, map(shutil.which, (os.environ.get(variable, names[0]), *names))), None)
    return path or pytest.skip(f"needs {names[0]} on PATH, or its path in ${variable}")


@pytest.fixture(scope="session")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    path = program("CHROMIUM", "chromium", "chromium-browser", "google-chrome")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def firefox(tmp_path):
    """The stock browser, by Mozilla's own driver. Playwright drives only its own build."""
    path = program("FIREFOX", "firefox", "firefox-esr")
    marionette = pytest.importorskip("marionette_driver.marionette", reason="needs marionette-driver")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = marionette.Marionette(
        port=port,
        bin=path,
        app="fxdesktop",
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "log"),
    )
    browser.start_session()
    yield browser
    browser.cleanup()


class Page:
    def __init__(self, browser, path, atlas, size=(1280, 720), **context):
        self.atlas, self.problems = atlas, []
        self.tab = browser.new_context(viewport={"width": size[0], "height": size[1]}, **context).new_page()
        self.tab.set_default_timeout(90_000)
        self.tab.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        self.tab.on("pageerror", lambda error: self.problems.append(error.stack))
        self.tab.on("request", lambda sent: sent.url.startswith("http") and self.problems.append(sent.url))
        self.tab.goto(path.as_uri())

    def ready(self):
        self.tab.wait_for_selector("body[data-stage=ready]")
        return self

    def settle(self):
        self.tab.evaluate(FRAME)

    def text(self, selector):
        return " ".join(self.tab.text_content(selector).split())

    def texts(self, selector):
        return self.tab.locator(selector).all_text_contents()

    def rows(self, selector):
        cells = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        return self.tab.eval_on_selector_all(f"{selector} tbody tr", cells)

    def show(self, view):
        """Open a view under the map. None closes the one that is open."""
        self.tab.evaluate(SHOW, view)
        self.settle()

    def table(self, selector="#table"):
        if selector == "#table":
            self.show("trials")
        return pd.DataFrame(self.rows(selector), columns=self.texts(f"{selector} th"))

    def view(self, side=0):
        """A place (x, y) on the map is drawn at left + x * scale, top - y * scale."""
        self.settle()
        return self.tab.locator(".panel").nth(side).evaluate("({dataset: d}) => [+d.left, +d.top, +d.scale]")

    def screen(self, x, y, side=0):
        (left, top, scale), box = self.view(side), self.tab.locator(".panel").nth(side).bounding_box()
        return float(box["x"] + left + x * scale), float(box["y"] + top - y * scale)

    def where(self, pipeline):
        return self.screen(*self.atlas.place([pipeline])[0])

    def picture(self, side=0, canvas="canvas.searches"):
        self.settle()
        return self.tab.locator(canvas).nth(side).evaluate(DIGEST)

    def colours_at(self, positions, side=0):
        left, top, scale = self.view(side)
        places = [[int(left + x * scale), int(top - y * scale)] for x, y in positions]
        return self.tab.locator("canvas.searches").nth(side).evaluate(PIXELS, places)

    def colour_at(self, pipeline, side=0):
        return self.colours_at(self.atlas.place([pipeline]), side)[0]

    def pixels(self, colour, canvas="canvas.searches", side=0):
        """How many pixels have exactly this colour, given as #rrggbb."""
        self.settle()
        count = """(canvas, wanted) => new Uint32Array(canvas.getContext('2d')
            .getImageData(0, 0, canvas.width, canvas.height).data.buffer)
            .filter((pixel) => pixel === wanted).length"""
        wanted = int.from_bytes(bytes.fromhex(f"{colour[1:]}ff"), "little")
        return self.tab.locator(canvas).nth(side).evaluate(count, wanted)

    def drag(self, *corners):
        self.tab.mouse.move(*corners[0])
        self.tab.mouse.down()
        for corner in corners[1:]:
            self.tab.mouse.move(*corner)
        self.tab.mouse.up()

    def lasso(self, outline):
        self.tab.keyboard.down("Shift")
        (x, y), scale = self.screen(0, 0), self.view()[2]
        self.drag(*((float(x + across * scale), float(y - up * scale)) for across, up in outline))
        self.tab.keyboard.up("Shift")

    def brush(self, name, *places):
        """Drag across a parameter's plot, between two places on its scale."""
        self.show("plots")
        chart = self.tab.locator("#plots figure", has_text=name).locator(".chart")
        (zero, one), box = chart.evaluate("({dataset: d}) => [+d.x0, +d.x1]"), chart.bounding_box()
        self.drag(*((box["x"] + zero + place * (one - zero), box["y"] + 20) for place in places))

    def find(self, query):
        """What the page answers: a count, or why it does not understand."""
        return self.tab.evaluate(FIND, query)

    def export(self):
        with self.tab.expect_download() as download:
            self.tab.click("#export")
        return pd.read_csv(download.value.path())

    def reset(self):
        self.find("")
        self.tab.mouse.move(0, 0)
        self.tab.evaluate(RESET)
        self.settle()


@pytest.fixture(scope="session")
def open_page(chromium, tmp_path_factory):
    def open_it(explorer, **options):
        path = tmp_path_factory.mktemp("explorer") / "explorer.html"
        path.write_text(explorer.html if isinstance(explorer, Explorer) else explorer, encoding="utf-8")
        return Page(chromium, path, getattr(explorer, "atlas", None), offline=True, **options)

    return open_it
