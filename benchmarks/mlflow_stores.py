"""Time reading MLflow's stores, beside MLflow's own `search_runs`. It needs MLflow, which writes them."""

import math
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pipeemb as pe

RUNS, PARAMETERS, METRICS, STEPS = 300, 10, ("val_loss", "train_loss", "train_accuracy"), 30


def write(address: str, artifacts: Path) -> None:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    client, rng = MlflowClient(address), random.Random(0)
    experiment = client.create_experiment("search", artifacts.as_uri())
    for _ in range(RUNS):
        run, values = client.create_run(experiment).info.run_id, [rng.random() for _ in range(PARAMETERS)]
        reports = [Metric(name, values[0] + 1 / (at + 1), at, at) for name in METRICS for at in range(STEPS)]
        client.log_batch(run, reports, [Param(f"x{at}", str(value)) for at, value in enumerate(values)])
        client.set_terminated(run)


def fastest(read: Callable[[], float]) -> tuple[float, float]:
    """The least CPU seconds of seven readings, and the best loss."""
    seconds = []
    for _ in range(7):
        start, best = time.process_time(), read()
        seconds.append(time.process_time() - start)
    return min(seconds), best


def compare(store: Path, address: str) -> None:
    import mlflow

    write(address, store.with_name("artifacts"))
    mlflow.set_tracking_uri(address)
    ours, best = fastest(lambda: pe.read_trials(store).frame["loss"].min())
    theirs, known = fastest(lambda: mlflow.search_runs(experiment_names=["search"])["metrics.val_loss"].min())
    assert math.isclose(best, known)
    print(f"{store.name}: pipeemb {ours:.2f} s, MLflow {theirs:.2f} s")


if __name__ == "__main__":
    os.environ.update(MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_DISABLE_TELEMETRY="true")
    with tempfile.TemporaryDirectory() as scratch:
        folder, database = Path(scratch, "mlruns"), Path(scratch, "mlflow.db")
        compare(folder, folder.as_uri())
        compare(database, f"sqlite:///{database}")
