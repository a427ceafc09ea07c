"""Size and speed of explorer.html for runs on classic, in headless Chromium without a GPU or a network."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import pipeemb as pe
from benchmarks.synthetic_runs import write_run
from pipeemb.explorer import Explorer

RUNS = 4
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
ACTIONS = {
    "zoom": "$('#zoom-in').click()",
    "time slider": "$('#time').value = $('#time').max - 9; $('#time').oninput()",
    "colour": "$('#colour').value = 'setting:KNN.p'; $('#colour').onchange()",
    "open the table": "$('#trials-tab').click()",
    "click": "$('#table tbody tr').click()",
    "sort": "$('#table th:nth-child(4) button').click()",
    "best 10%": "$('#best').value = 10; $('#best').oninput()",
    "clear": "document.onkeydown({key: 'Escape'})",
    "search": "$('#search').value = 'pca loss<0.2'; $('#search').onkeydown({key: 'Enter'})",
    "clear again": "document.onkeydown({key: 'Escape'})",
    "select": "$('.pointer').dispatchEvent(new KeyboardEvent('keydown', {key: 's'}))",
    "open the plots": "$('#plots-tab').click()",
    "open the parallel coordinates": "$('#parallel-tab').click()",
}


def megabytes(path):
    return f"{path.stat().st_size / 1e6:.1f} MB"


def opened(browser, path):
    """The page, the seconds until it was ready, and a clock of its main thread's CPU time."""
    page = browser.new_context(viewport={"width": 1366, "height": 768}, offline=True).new_page()
    meter = page.context.new_cdp_session(page)
    meter.send("Performance.enable")

    def cpu():
        return next(
            m["value"] for m in meter.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime"
        )

    started = time.perf_counter()
    page.goto(path.as_uri(), wait_until="commit")
    page.wait_for_selector("body[data-stage=ready]", state="attached", timeout=300_000)
    return page, time.perf_counter() - started, cpu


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
            Explorer(atlas, trials).save(path)
            writing = time.process_time() - started
            print(f"{size:,} trials: {megabytes(path)}, written in {writing:.1f} CPU s")
            page, ready, cpu = opened(browser, path)
            print(f"  interactive after {ready:.1f} s ({cpu():.1f} CPU s)")
            for name, action in ACTIONS.items():
                before, started = cpu(), time.perf_counter()
                page.evaluate(
                    f"async () => {{ const $ = (s) => document.querySelector(s); {action}; {PAINTED} }}"
                )
                wall = time.perf_counter() - started
                print(f"  {name}: {1000 * wall:.0f} ms ({1000 * (cpu() - before):.0f} CPU ms)")
            page.close()


if __name__ == "__main__":
    main()
