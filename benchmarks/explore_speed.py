"""Time the whole of `pipeemb explore` on 1,000 and 20,000 trials, each time with an empty cache.

    python -m benchmarks.explore_speed broad path/to/space.pcs

Each space gets synthetic SMAC runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pipeemb as pe
from benchmarks.synthetic_runs import write_run

TARGETS = {1_000: 8, 20_000: 20}


def timed(run: Path) -> tuple[float, float]:
    before, started = os.times(), time.perf_counter()
    folder = run if run.is_dir() else run.parent
    command = [sys.executable, "-m", "pipeemb", "explore", run, "--out", folder / "out"]
    environment = os.environ | {"PIPEEMB_CACHE": str(folder / "cache")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    wall, after = time.perf_counter() - started, os.times()
    if done.returncode:
        sys.exit(done.stderr)
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("spaces", nargs="*", default=["broad"])
    print("| Space | Trials | Wall s | CPU s | Target s |\n| --- | --- | --- | --- | --- |")
    for source in parser.parse_args().spaces:
        for size, target in TARGETS.items():
            with tempfile.TemporaryDirectory() as scratch:
                wall, cpu = timed(write_run(Path(scratch, "run"), pe.load_space(source), size))
            print(f"| {Path(source).name} | {size:,} | {wall:.1f} | {cpu:.1f} | {target} |", flush=True)


if __name__ == "__main__":
    main()
