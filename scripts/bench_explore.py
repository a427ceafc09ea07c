"""Time `pipeemb explore` as a user runs it: on a new space, then on 2,000 and 20,000 trials of a known one.

    python scripts/bench_explore.py classic path/to/space.pcs path/to/smac_run

A space gets synthetic SMAC runs. A run is also timed as it is, and its space then gets the synthetic ones.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from synthetic_runs import write_run

import pipeemb as pe

TARGETS = {2_000: 6, 20_000: 15}
NEW_SPACE_TARGET = 60


def report(name, case, run, target, scratch, cache):
    out = tempfile.mkdtemp(dir=scratch)
    before, started = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "pipeemb", "explore", run, "--out", out]
    done = subprocess.run(command, env=os.environ | {"PIPEEMB_CACHE": cache}, capture_output=True, text=True)
    wall, after = time.perf_counter() - started, os.times()
    if done.returncode:
        sys.exit(done.stderr)
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"| {name} | {case} | {wall:.1f} | {cpu:.1f} | {target} |", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sources", nargs="*", default=["classic"], help="spaces, or SMAC run folders")
    parser.add_argument(
        "--cache", help="a cache of maps to reuse; by default an empty one, so each space is new"
    )
    options = parser.parse_args()
    print("| Space | Case | Wall s | CPU s | Target s |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or str(Path(scratch, "cache"))
        for number, source in enumerate(options.sources):
            name, is_run = Path(source).name, Path(source).is_dir()
            space = pe.read_trials(source).space if is_run else pe.load_space(source)
            runs = {size: write_run(Path(scratch, f"{number}-{size}"), space, size) for size in TARGETS}
            report(name, "first call", source if is_run else runs[2_000], NEW_SPACE_TARGET, scratch, cache)
            if is_run:
                report(name, "the run itself, again", source, TARGETS[2_000], scratch, cache)
            for size, target in TARGETS.items():
                report(name, f"{size:,} trials", runs[size], target, scratch, cache)


if __name__ == "__main__":
    main()
