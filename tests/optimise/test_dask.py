"""A real scheduler and real workers, on loopback only."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client

import pipeemb as pe
from pipeemb.evaluate.workers import Workers

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path, eventually):
    """The scheduler's address, and its two workers."""
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        start("scheduler", "--port", "0")
        workers = [
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path) for _ in "ab"
        ]
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)
        yield address, workers


def test_a_search_on_dask_outlives_a_hang_and_a_killed_worker(
    fit_log, cluster, toy_space, plugin, eventually, is_gone
):
    address, workers = cluster
    space = pe.load_space(toy_space(k="1 | 3 | 9 | 27", pause="0.1"))
    with ThreadPoolExecutor(1) as background:
        options = {"folds": 5, "scheduler": address, "plugins": [plugin]}
        searching = background.submit(pe.search, space, "wine", trials=4, **options)
        eventually(lambda: len(fit_log()) >= 4 or searching.done())
        busy = psutil.Process(int(fit_log()[-1][0])).parent().parent()
        orphans = busy.children(recursive=True)
        busy.kill()
        trials = searching.result()
    assert busy in workers
    assert set(trials.frame["status"]) == {"ok"} and len(trials.pipelines) == 4
    assert not trials.frame.duplicated(["pipeline_id", "fold"]).any()
    assert trials.runs["search"].info["test_loss"] < 0.5
    [survivor] = [worker for worker in workers if worker != busy]
    eventually(lambda: all(map(is_gone, orphans + survivor.children(recursive=True))))

    hanging = pe.search(toy_space(fault="hang", k="1"), "wine", time_limit=0.3, **options)
    assert hanging.frame["status"][0] == "timeout"


def test_an_address_that_is_none_gets_a_clear_message():
    with pytest.raises(pe.PipeembError, match="No Dask scheduler answers"):
        Workers(pe.read_dataset("iris"), scheduler="nonsense://127.0.0.1")
