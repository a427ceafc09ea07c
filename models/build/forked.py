"""Fits under a limit of processor time, so that a busy machine measures the same as an idle one."""

import signal
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context

from pipeemb.evaluate.registry import preload
from pipeemb.evaluate.scoring import prepare
from pipeemb.evaluate.workers import Outcome, supervisor

_inherited = {}


class Forked:
    """Stands in for `Workers` of one. It forks this process, and so starts at once."""

    size = 1

    def __init__(self, data, time_limit, memory_limit=None):
        preload()
        prepare(data)
        self._data, self.time_limit, self._child, self._jobs = data, time_limit, None, []
        self.seconds = 0.0  # of all its fits

    def fit(self, job):
        _inherited["data"], limit = self._data, max(job.time_limit or self.time_limit, 1e-3)
        self._child = self._child or ProcessPoolExecutor(1, get_context("fork"))
        try:
            outcome = self._child.submit(_fit, job, limit).result()
        except BrokenExecutor:
            self._child, outcome = None, Outcome("timeout", None, limit)
        self.seconds += outcome.seconds
        return outcome

    def run(self, jobs):
        return ((job, self.fit(job)) for job in jobs)

    def submit(self, job):
        self._jobs.append(job)

    def next_done(self):
        job = self._jobs.pop()
        return job, self.fit(job)

    @property
    def pending(self):
        return len(self._jobs)

    def wait_until_ready(self):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._child:
            self._child.shutdown()


def _fit(job, limit):
    signal.setitimer(signal.ITIMER_PROF, limit)  # its signal ends the process, even inside C code
    start = time.process_time()
    outcome = supervisor._fit(job, _inherited["data"])
    signal.setitimer(signal.ITIMER_PROF, 0)
    return outcome._replace(seconds=time.process_time() - start)
