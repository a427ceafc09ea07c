"""Time all of `pipeemb explore`, with an empty cache, beside one empty figure and Optuna's own four plots.

    python -m benchmarks.explore_speed [--space classic] [--repeats 3] [RUN ...]

Each is a process of its own. The studies are Optuna's, of made-up scores, and the known space gets synthetic
SMAC runs. Ratios are to the process that saves one empty matplotlib figure.
"""

import argparse
import compileall
import math
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import optuna
import pandas as pd

import pipeemb as pe
from benchmarks.synthetic_runs import write_run

EMPTY_FIGURE = "import matplotlib.pyplot as plt; plt.subplots()[0].savefig('empty.png')"
FOUR_PLOTS = """
import sys, optuna, matplotlib.pyplot as plt
from optuna.visualization import matplotlib as plots
study = optuna.load_study(study_name=None, storage=f"sqlite:///{sys.argv[1]}")
for name in ("optimization_history", "param_importances", "slice", "parallel_coordinate"):
    getattr(plots, f"plot_{name}")(study)
    plt.savefig(name)
"""


def write_study(path: Path, trials: int, has_pattern: bool = True) -> Path:
    rng = random.Random(0)

    def loss(trial: optuna.Trial) -> float:
        rate = trial.suggest_float("rate", 1e-4, 1, log=True)
        depth, dropout = trial.suggest_int("depth", 2, 12), trial.suggest_float("dropout", 0, 0.8)
        solver = trial.suggest_categorical("solver", ["adam", "sgd", "rmsprop"])
        trial.suggest_float("decay", 1e-6, 0.1, log=True)
        trial.suggest_int("width", 16, 512, log=True)
        pattern = (math.log10(rate) + 2) ** 2 + (depth - 8) ** 2 / 20 + dropout + (solver == "sgd")
        return rng.gauss(1, 0.1) + (pattern if has_pattern else 0)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(loss, trials)
    optuna.create_study(study_name=path.stem, storage=f"sqlite:///{path}").add_trials(study.trials)
    return path


def timed(arguments: list[object]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"PIPEEMB_CACHE": scratch, "MPLBACKEND": "agg"}
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=environment, cwd=scratch, capture_output=True, text=True)
        wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def jobs(folder: Path, spaces: list[str], others: list[Path]) -> dict[str, list[object]]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    usual = write_study(folder / "usual.db", 100)
    runs = {
        "A study of 100 trials": usual,
        "A study of 12 trials": write_study(folder / "short.db", 12),
        "100 trials with no pattern": write_study(folder / "noise.db", 100, has_pattern=False),
    }
    for number, source in enumerate(spaces):
        space = pe.load_space(source)
        for size in (2_000, 20_000):
            runs[f"{size:,} trials of {space.name}"] = write_run(folder / f"{number}-{size}", space, size)
    runs |= {path.name: path.resolve() for path in others}
    peers = {"One empty figure": ["-c", EMPTY_FIGURE], "Optuna's plots of 100": ["-c", FOUR_PLOTS, usual]}
    return peers | {name: ["-m", "pipeemb", "explore", run] for name, run in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", nargs="*", type=Path, help="further runs to time")
    parser.add_argument("--space", action="append", help="a shipped space or a file (default: classic)")
    parser.add_argument("--repeats", type=int, default=2, help="the least time of each counts")
    options = parser.parse_args()
    compileall.compile_dir(Path(pe.__file__).parent, quiet=1)  # as installing does, and did for the peers
    with tempfile.TemporaryDirectory() as scratch:
        work = jobs(Path(scratch), options.space or ["classic"], options.runs)
        rows = [(name, *timed(job)) for _ in range(options.repeats) for name, job in work.items()]
    seconds = pd.DataFrame(rows, columns=["job", "wall", "CPU"]).groupby("job", sort=False).min()
    print(seconds.join((seconds / seconds.iloc[0]).add_suffix(" ratio")).round(2).to_string())


if __name__ == "__main__":
    main()
