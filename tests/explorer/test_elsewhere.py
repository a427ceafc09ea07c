"""The page in Firefox, and twice in a notebook that a real kernel ran."""

import pytest

CELLS = [
    """import numpy as np, pandas as pd, pipeemb as pe
def run(count):
    table = pd.DataFrame(np.random.default_rng(count).random((count, 2)), columns=["rate", "depth"])
    return table.assign(loss=table["rate"] ** 2 + 0.1 * table["depth"])""",
    "pe.explore(run(60))",
    "pe.explore(run(80))",
]


# Errors that the page throws, from its first line on.
LISTENER = """<script>var problems = [];
onerror = onunhandledrejection = (problem) => problems.push(String(problem))</script>"""
AFTER_PAINT = """const $ = (selector) => document.querySelector(selector);
requestAnimationFrame(() => setTimeout(() => arguments[0]({})))"""
COLOURS = "new Set(new Uint32Array($('{}').getContext('2d').getImageData(0, 0, 300, 99).data.buffer)).size"


def test_firefox_draws_selects_and_copies(firefox, tuned_explorer, tuned, tmp_path):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def read(expression):
        return firefox.execute_async_script(AFTER_PAINT.format(expression), sandbox=None)

    def drag(*places):
        mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*map(round, places[0])).pointer_down().pointer_move(
            *map(round, places[-1])
        ).pointer_up().perform()

    (path := tmp_path / "explorer.html").write_text(
        tuned_explorer.html.replace("<body>", f"<body>{LISTENER}"), "utf-8"
    )
    firefox.timeout.implicit = firefox.timeout.script = 90
    firefox.set_window_rect(width=1280, height=900)
    firefox.navigate(path.as_uri())
    find("body[data-stage=ready]")
    assert find("#finding li").text == tuned_explorer.summary.lines()[0]
    find("#plots-tab").click()
    read("0")
    assert min(read(COLOURS.format(canvas)) for canvas in ("canvas.searches", "#plots canvas")) > 100

    frame, plot, scale = (
        tuned.to_frame(),
        find("#plots .chart").rect,
        read("({...$('#plots .chart').dataset})"),
    )
    zero, one = float(scale["x0"]), float(scale["x1"])
    drag(*((plot["x"] + zero + place * (one - zero), plot["y"] + 20) for place in (-0.03, 0.5)))
    find("#search").send_keys("model=tree\ue007")  # ends with Enter
    low, high = (
        ((frame["rate"] < edge) & (frame["model:__choice__"] == "tree")).sum() for edge in (0.095, 0.105)
    )
    assert 0 < low <= int(find("#matches").text.split()[0]) <= high
    find("#narrowed summary").click()
    assert 'suggest_categorical("model:__choice__", ["tree"])' in find("#narrowed pre").text
    find("#narrowed .copy").click()
    assert find("#narrowed .copy").text == "Copied"

    (x, y), panel, view = (
        tuned_explorer.atlas.place([tuned.best.pipeline])[0],
        find(".panel").rect,
        read("({...$('.panel').dataset})"),
    )
    left, top, zoom = (float(view[name]) for name in ("left", "top", "scale"))
    drag((panel["x"] + left + x * zoom, panel["y"] + top - y * zoom))
    assert f"error {tuned.best.loss:.4g}" in find("#results").text
    assert read("problems") == []


def test_two_explorers_in_an_executed_notebook_work_apart(open_page, tmp_path, monkeypatch):
    nbclient, nbformat, _ = (
        pytest.importorskip(name, reason=f"needs {name}") for name in ("nbclient", "nbformat", "ipykernel")
    )
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    nbclient.execute(notebook, kernel_name="python3", timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    page = open_page(
        "<!doctype html>" + "".join(each.data["text/html"] for each in outputs if "data" in each),
        size=(1100, 1900),
    )
    first, second = (page.tab.frame_locator(f"iframe >> nth={number}") for number in (0, 1))
    for frame in (first, second):
        frame.locator("body[data-stage=ready]").wait_for()
    first.locator("#search").fill("rate<0.5")
    first.locator("#selection h2").wait_for()
    assert 0 < int(first.locator("#matches").inner_text().split()[0]) < 60
    assert (
        second.locator("#selection").is_hidden() and "80 trials" in second.locator("#subtitle").inner_text()
    )
    second.locator("#best-pipeline").click()
    second.locator("#source .copy").click()
    assert second.locator("#source .copy").inner_text() == "Copied" and first.locator("#details").is_hidden()
    assert page.problems == []
