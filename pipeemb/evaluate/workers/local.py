"""Worker processes on this machine, each lent to one thread at a time."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path

from pipeemb.errors import PipeembError
from pipeemb.evaluate.workers.jobs import Job, Outcome, Setup

_ONE_THREAD = dict.fromkeys(
    [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")]
    + ["VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"],
    "1",
)


class Closed(Exception):
    """The processes were closed while a job was on its way."""


class _Process:
    """A new interpreter rather than `multiprocessing`, which would run the user's script again."""

    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self.ready = False
        module_path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
        with theirs:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.supervisor", str(theirs.fileno())],
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": module_path},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def prepare(self, setup: Setup) -> None:
        if not self.ready:
            self.connection.send(setup)
            if problem := self.connection.recv():
                raise PipeembError(f"A worker could not start ({problem}). Check the plugins that it loads.")
            self.ready = True

    def run(self, job: Job, setup: Setup) -> Outcome:
        self.prepare(setup)
        self.connection.send(job)
        outcome: Outcome = self.connection.recv()
        return outcome

    def kill(self) -> None:
        if self._popen.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.wait()


class LocalProcesses:
    """`run` blocks, and takes as many processes as there are threads that call it at once."""

    def __init__(self, setup: Setup, start_now: int = 0) -> None:
        self._setup = setup
        self._lock = threading.Lock()
        self._idle = [_Process() for _ in range(start_now)]
        self._all = set(self._idle)
        self._closed = False

    def wait_until_ready(self) -> None:
        for process in self._idle:
            with suppress(EOFError, OSError):  # `run` replaces a process that has died
                process.prepare(self._setup)

    def run(self, job: Job) -> Outcome:
        # A fit cannot normally harm its supervisor, so the first loss of one is not held against the job.
        for _ in range(2):
            process, start = self._borrow(), time.monotonic()
            try:
                outcome = process.run(job, self._setup)
            except (EOFError, OSError):
                with self._lock:
                    process.kill()
                    self._all.discard(process)
                process.connection.close()
            else:
                self._idle.append(process)
                return outcome
        if not process.ready:
            raise PipeembError("The workers die as they start. Check the free memory and the plugins.")
        return Outcome(
            "crashed", None, time.monotonic() - start, "The worker was killed twice during this fit"
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._all:
                process.kill()
            while self._idle:
                self._idle.pop().connection.close()

    def _borrow(self) -> _Process:
        with self._lock:
            if self._closed:
                raise Closed
            process = self._idle.pop() if self._idle else _Process()
            self._all.add(process)
            return process
