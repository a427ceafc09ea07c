"""The program of a worker process.

It loads the libraries and the data once, and forks a child that does the fits. Since it runs no fit itself,
it can always kill that child: past a limit, or when the caller has gone. A new child takes milliseconds.
"""

import ctypes
import os
import pickle
import resource
import signal
import sys
import time
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn

import psutil

from pipeemb.data import Dataset
from pipeemb.evaluate import registry
from pipeemb.evaluate.metrics import EVERY_METRIC
from pipeemb.evaluate.scoring import prepare, score, score_by_rounds, score_every_metric
from pipeemb.evaluate.workers.jobs import Job, Outcome, Setup

_POLL_SECONDS = 0.02
_MEGABYTE = 2**20
_PR_SET_PDEATHSIG = 1
_MAX_ERROR_CHARACTERS = 500


class _Fitter:
    """The child that fits, as its supervisor sees it."""

    def __init__(self, data: Dataset, caller: Connection) -> None:
        self.connection, theirs = Pipe()
        pid = os.fork()
        if pid == 0:
            try:
                caller.close()
                self.connection.close()
                _serve(theirs, data)
            finally:
                os._exit(1)
        theirs.close()
        self.process = psutil.Process(pid)

    def megabytes(self) -> float:
        return float(self.process.memory_info().rss / _MEGABYTE)

    def kill(self) -> int:
        """End the child and whatever it started, and return its exit code."""
        for process in [*self.process.children(recursive=True), self.process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.connection.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.process.pid, 0)[1])


def _serve(supervisor: Connection, data: Dataset) -> NoReturn:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    while True:
        supervisor.send(_fit(supervisor.recv(), data))


def _fit(job: Job, data: Dataset) -> Outcome:
    start, cpu_start = time.perf_counter(), time.process_time()
    try:
        outcome = _score(job, data)
    except (Exception, SystemExit) as error:
        status = "memout" if isinstance(error, MemoryError) else "crashed"
        outcome = Outcome(status, None, 0.0, _describe(error))
    return outcome._replace(seconds=time.perf_counter() - start, cpu_seconds=time.process_time() - cpu_start)


def _score(job: Job, data: Dataset) -> Outcome:
    fit = job.pipeline, data, job.train_rows, job.test_rows
    if job.rounds:
        return Outcome(
            "ok", None, 0.0, stages=score_by_rounds(*fit, job.rounds, job.enough_seconds, job.seed)
        )
    if job.metric == EVERY_METRIC:
        return Outcome("ok", None, 0.0, losses=score_every_metric(*fit, job.impute, job.seed))
    return Outcome("ok", score(*fit, metric=job.metric, impute=job.impute, seed=job.seed), 0.0)


def _describe(error: BaseException) -> str:
    text = " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_ERROR_CHARACTERS]
    return text.encode(errors="replace").decode()


def _watch(fitter: _Fitter, job: Job, caller: Connection, setup: Setup) -> Outcome:
    """The outcome of one job. The fitter is killed unless it answers within the limits."""
    start, resting = time.monotonic(), fitter.megabytes()
    time_limit = setup.time_limit if job.time_limit is None else job.time_limit
    fitter.connection.send(job)
    while True:
        ready = wait([fitter.connection, caller], _POLL_SECONDS)
        seconds = time.monotonic() - start
        if caller in ready:
            raise EOFError
        if ready:
            try:
                outcome: Outcome = fitter.connection.recv()
            except (EOFError, OSError):
                return Outcome("crashed", None, seconds, _cause_of_death(fitter.kill()))
            return outcome
        if seconds > time_limit:
            fitter.kill()
            return Outcome("timeout", None, seconds, f"Stopped at the limit of {time_limit:g} s")
        if fitter.megabytes() - resting > setup.memory_limit:
            fitter.kill()
            return Outcome("memout", None, seconds, f"Stopped at the limit of {setup.memory_limit:g} MB")


def _cause_of_death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"The fit ended its process with exit code {exit_code}"
    return f"The fit's process died of signal {-exit_code} ({signal.strsignal(-exit_code)})"


def _supervise(caller: Connection) -> None:
    setup: Setup = caller.recv()
    try:
        registry.load_plugins(setup.plugins)
        data, components = pickle.loads(setup.payload)
        registry.install(components)
        registry.preload()
        prepare(data)
    except Exception as error:
        caller.send(_describe(error))
        return
    warnings.simplefilter("ignore")
    caller.send(None)

    bloated = psutil.Process().memory_info().rss / _MEGABYTE + setup.memory_limit / 4
    fitter = _Fitter(data, caller)
    while True:
        job = caller.recv()
        # An idle child has nothing to say unless it has died; one that leaks is replaced before it matters.
        if not fitter.connection.closed and (fitter.connection.poll() or fitter.megabytes() > bloated):
            fitter.kill()
        if fitter.connection.closed:
            fitter = _Fitter(data, caller)
        caller.send(_watch(fitter, job, caller, setup))


def main(descriptor: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.set_inheritable(descriptor, False)
    try:
        _supervise(Connection(descriptor))
    finally:
        # This process leads its own group, which holds the fitter and all that a fit has started.
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]))
