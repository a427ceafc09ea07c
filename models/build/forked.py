"""Fits under a limit of processor time, so that a busy machine measures the same as an idle one."""

import signal
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context

from pipeemb.evaluate.registry import preload
from pipeemb.evaluate.scoring import prepare, score_every_metric
from pipeemb.evaluate.workers import Outcome

_inherited = {}


class Forked:
    """Stands in for `Workers` where every metric is wanted. It forks this process, and so starts at once."""

    def __init__(self, data, time_limit):
        preload()
        prepare(data)
        _inherited["data"], self._limit, self._child = data, time_limit, None

    def fit(self, job):
        self._child = self._child or ProcessPoolExecutor(1, get_context("fork"))
        try:
            return self._child.submit(_fit, job, self._limit).result()
        except BrokenExecutor:
            self._child = None
            return Outcome("timeout", None, self._limit)

    def run(self, jobs):
        return ((job, self.fit(job)) for job in jobs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._child:
            self._child.shutdown()


def _fit(job, limit):
    signal.setitimer(signal.ITIMER_PROF, limit)  # its signal ends the process, even inside C code
    start, rows = time.process_time(), (job.train_rows, job.test_rows)
    try:
        status, losses = (
            "ok",
            score_every_metric(job.pipeline, _inherited["data"], *rows, job.impute, job.seed),
        )
    except Exception:
        status, losses = "crashed", None
    return Outcome(status, None, time.process_time() - start, losses=losses)
