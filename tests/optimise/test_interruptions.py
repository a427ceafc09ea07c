"""Whole programs, stopped as a night stops them."""

import os
import resource
import signal
import subprocess
import sys

import psutil

import pipeemb as pe
from pipeemb.trials.store import read_store

COURSE = ["step", "pipeline_id", "fold", "status", "loss"]

UNGUARDED_SCRIPT = """
import ctypes, pathlib, subprocess, sys
import pipeemb as pe
from sklearn.dummy import DummyClassifier

class Stuck(DummyClassifier):
    def fit(self, X, y):
        subprocess.Popen(["sleep", "600"])
        pathlib.Path("stuck").touch()
        ctypes.PyDLL(None).sleep(600)

print("started", flush=True)
pe.register("Stuck", Stuck)
pathlib.Path("stuck.bnf").write_text("<pipeline> ::= Stuck")
pe.search("stuck.bnf", "iris", time_limit=None)
"""


def start(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def test_a_plain_script_runs_once_and_its_stuck_workers_die_with_it(tmp_path, eventually, is_gone):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    with start("script.py", cwd=tmp_path) as script:
        try:
            eventually(lambda: (tmp_path / "stuck").exists() or script.poll() is not None)
            family = psutil.Process(script.pid).children(recursive=True)
        finally:
            script.kill()
        assert script.communicate()[0] == "started\n"
    assert len(family) == 3
    eventually(lambda: all(map(is_gone, family)))


def test_a_search_survives_a_full_disk_ctrl_c_and_kill(
    tmp_path, toy_space, plugin, fit_log, eventually, is_gone, run_cli
):
    space, out = toy_space(fault="none | raise", pause="0.03"), tmp_path / "out"
    arguments = [
        "search",
        "wine",
        "--space",
        space,
        "--plugin",
        plugin,
        "--trials",
        30,
        "--folds",
        5,
        "--out",
        out,
    ]

    def launch(hash_seed, prepare):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return start("-m", "pipeemb", *arguments, env=environment, preexec_fn=prepare, start_new_session=True)

    # No file may grow past this size, which fails a write as a full disk does.
    with launch("1", lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000))) as search:
        errors = search.communicate()[1]
    assert search.returncode == 1 and "Free some disk space" in errors and "Traceback" not in errors
    saved = read_store(out).frame
    assert len(saved) == len(fit_log()) - 1 > 0

    for hash_seed, stop, status in (("2", signal.SIGINT, 130), ("3", signal.SIGKILL, -9)):
        enough = len(fit_log()) + 6
        with launch(hash_seed, lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as search:
            try:
                eventually(lambda enough=enough: len(fit_log()) >= enough)
                search.send_signal(signal.SIGSTOP)
                family = psutil.Process(search.pid).children(recursive=True)
                live = read_store(out).frame
                assert "Another pipeemb is writing" in run_cli(*arguments)[2]
            finally:
                os.killpg(search.pid, stop)
                search.send_signal(signal.SIGCONT)
            assert "Traceback" not in search.communicate()[1]
        assert search.returncode == status
        eventually(lambda family=family: all(map(is_gone, family)))
        assert len(live) >= len(saved) + 5
        saved = read_store(out).frame
        assert saved[: len(live)].equals(live)

    assert run_cli(*arguments)[0] == 0
    resumed = read_store(out)
    assert len(fit_log()) <= len(resumed.frame) + 1 + 3  # the test fit, and the one in hand at each stop
    whole = pe.search(space, "wine", trials=30, folds=5)
    assert resumed.frame[COURSE].equals(whole.frame[COURSE])
    assert resumed.incumbents.equals(whole.incumbents)
