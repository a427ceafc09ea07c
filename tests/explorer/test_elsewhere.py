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


def test_firefox_draws_selects_and_copies(firefox, open_in, tuned_explorer, tuned):
    # Not every Firefox lets a driver override these.
    unset = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")
    page, frame = open_in(firefox, tuned_explorer, **unset).ready(), tuned.to_frame()
    assert page.texts("#finding > .lines li, #course li") == tuned_explorer.summary.lines()
    assert page.pixels("#5c0a2e", "#plots canvas") > 0 and page.pixels("#0072b2") > 50
    page.brush("rate", 0.25, 0.75)
    kept = frame["rate"].between(0.01, 1) & (frame["model:__choice__"] == "tree")
    assert page.find("model=tree") == f"{kept.sum()} trials"
    page.tab.click("#narrowed summary")
    assert 'suggest_categorical("model:__choice__", ["tree"])' in page.text("#narrowed pre")
    page.tab.click("#narrowed .copy")
    assert page.text("#narrowed .copy") == "Copied"
    page.tab.mouse.click(*page.where(tuned.best.pipeline))
    assert f"error {tuned.best.loss:.4g}" in page.text("#results")
    assert page.problems == []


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
    assert 0 < int(first.locator("#table-count").inner_text().split()[0]) < 60
    assert second.locator("#table-count").inner_text() == "80 trials"
    second.locator("#best-pipeline").click()
    second.locator("#source .copy").click()
    assert second.locator("#source .copy").inner_text() == "Copied" and first.locator("#details").is_hidden()
    assert page.problems == []
