"""Work that goes on in a copy of this process, while this one does something else."""

import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import TypeVar

from pipeemb.progress import progress

Result = TypeVar("Result")

_MOST_COPIES = 4
_WITH_THREADS = {"torch", "numba"}  # a copy would wait for ever on their threads


def aside(job: Callable[[], Result]) -> Callable[[], Result]:
    """Start `job`, and return what fetches its result. It must change nothing that this process relies on.

    Where no copy can safely be made, or the job fails there, fetching runs it here.
    """
    if not _can_fork():
        return job
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(job, receiver, sender), daemon=True)
    try:
        with (
            sender,
            warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        ):  # of BLAS's threads
            process.start()
    except OSError:
        return job

    def fetch() -> Result:
        with receiver, suppress(EOFError, OSError):
            result: Result = receiver.recv()
            return result
        return job()

    return fetch


def share_out(task: str, jobs: Sequence[Callable[[], object]]) -> None:
    """Run jobs that each write a file of their own, dealt out among the cores, and show progress."""
    hands = min(len(os.sched_getaffinity(0)), len(jobs), _MOST_COPIES) if _can_fork() else 1

    def run(hand: int) -> None:
        for job in jobs[hand::hands]:
            job()

    others, own = [aside(partial(run, hand)) for hand in range(1, hands)], jobs[:: max(hands, 1)]
    with progress(task, len(jobs)) as report:
        for done, job in enumerate(own, 1):
            job()
            report(min(done * hands, len(jobs)))
        for finish in others:
            finish()


def _work(job: Callable[[], object], receiver: Connection, sender: Connection) -> None:
    receiver.close()  # so that sending fails, and does not wait, if the original has ended
    with suppress(BaseException):
        sender.send(job())


def _can_fork() -> bool:
    """A notebook has threads, and would not show the notes of a copy."""
    return (
        sys.platform == "linux"
        and len(os.sched_getaffinity(0)) > 1
        and threading.active_count() == 1
        and sys.stderr is sys.__stderr__
        and not multiprocessing.current_process().daemon
        and _WITH_THREADS.isdisjoint(sys.modules)
    )
