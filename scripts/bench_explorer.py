"""Size and speed of explorer.html for all of classic, in headless Chromium without a GPU or a network.

Beside it, as the peer: the same points as a plain plotly.js WebGL scatter plot.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import plotly.graph_objects as go
from playwright.sync_api import sync_playwright
from synthetic_runs import write_run

import pipeemb as pe
from pipeemb.explorer import write_explorer

RUNS = 4
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
ACTIONS = {
    "zoom": "$('#zoom-in').click()",
    "time slider": "$('#time').value = $('#time').max - 9; $('#time').oninput()",
    "colour": "$('#colour').value = 'setting:KNN.p'; $('#colour').onchange()",
    "click": "$('#table tbody tr').click()",
    "sort": "$('#table th:nth-child(3) button').click()",
    "select": "$('.pointer').dispatchEvent(new KeyboardEvent('keydown', {key: 's'}))",
}


def opened(browser, path, *marks):
    """The page, and the wall and main-thread CPU seconds until each mark appeared."""
    page = browser.new_context(viewport={"width": 1366, "height": 768}, offline=True).new_page()
    meter = page.context.new_cdp_session(page)
    meter.send("Performance.enable")

    def cpu():
        return next(
            m["value"] for m in meter.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime"
        )

    started, times = time.perf_counter(), []
    page.goto(path.as_uri(), wait_until="commit")
    for mark in marks:
        page.wait_for_selector(mark, state="attached", timeout=300_000)
        times.append(time.perf_counter() - started)
    return page, times, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], help="numbers of trials")
    atlas = pe.load_atlas("classic")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for size in parser.parse_args().sizes:
            folders = [
                write_run(Path(scratch, f"run{seed}"), atlas.space, size // RUNS, seed)
                for seed in range(RUNS)
            ]
            trials, path = pe.read_trials(folders), Path(scratch, "explorer.html")
            started = time.process_time()
            write_explorer(atlas, trials, path)
            print(
                f"{size:,} trials: {path.stat().st_size / 1e6:.1f} MB, written in {time.process_time() - started:.1f} CPU s"
            )
            page, (usable, whole), cpu = opened(browser, path, "body[data-stage]", "body[data-stage=ready]")
            print(f"  map usable after {usable:.1f} s, with curves {whole:.1f} s ({cpu():.1f} CPU s)")
            for name, action in ACTIONS.items():
                before, started = cpu(), time.perf_counter()
                page.evaluate(
                    f"async () => {{ const $ = (s) => document.querySelector(s); {action}; {PAINTED} }}"
                )
                print(
                    f"  {name}: {1000 * (time.perf_counter() - started):.0f} ms ({1000 * (cpu() - before):.0f} CPU ms)"
                )
            page.close()
        peer = Path(scratch, "peer.html")
        scatter = go.Scattergl(x=atlas.everything[:, 0], y=atlas.everything[:, 1], mode="markers")
        go.Figure(scatter).write_html(peer, post_script="document.body.dataset.stage = 'ready'")
        _, (drawn,), cpu = opened(browser, peer, "body[data-stage]")
        print(
            f"plotly scatter, positions only: {peer.stat().st_size / 1e6:.1f} MB, {drawn:.1f} s ({cpu():.1f} CPU s)"
        )


if __name__ == "__main__":
    main()
