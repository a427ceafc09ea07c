"""One way to hand out fits, wherever they run."""

import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral, Real
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Protocol, Self

from pipeemb.errors import PipeembError, require
from pipeemb.evaluate import registry
from pipeemb.evaluate.workers.jobs import MEMORY_LIMIT, TIME_LIMIT, Job, Outcome, Setup, pack
from pipeemb.evaluate.workers.local import LocalProcesses

if TYPE_CHECKING:
    from pipeemb.data import Dataset

MAX_WORKERS = 256


class _Backend(Protocol):
    def size(self) -> int: ...
    def submit(self, job: Job) -> Any: ...
    def outcome(self, future: Any) -> Outcome: ...
    def close(self) -> None: ...


class Workers:
    """Runs jobs on one dataset. A fit that hangs, outgrows its memory or dies costs that one job.

    `time_limit` is in seconds and `memory_limit` in megabytes, each for one fit; None lifts the limit.
    With `scheduler`, the address of a Dask scheduler, the cluster's threads take the place of `workers`.
    """

    def __init__(
        self,
        data: "Dataset",
        workers: int = 1,
        scheduler: str | None = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        memory_limit: float | None = MEMORY_LIMIT,
        plugins: Iterable[str] = (),
    ) -> None:
        if os.name != "posix":
            raise PipeembError("Fitting pipelines needs Linux or macOS. On Windows, use WSL.")
        if not isinstance(workers, int | Integral) or not 1 <= workers <= MAX_WORKERS:
            raise PipeembError(f"The number of workers must be from 1 to {MAX_WORKERS}, not {workers!r}.")
        require(scheduler, str | None, "The scheduler", "Give its address.")
        registry.load_plugins(plugins)
        setup = Setup(
            _limit("time", time_limit),
            _limit("memory", memory_limit),
            registry.loaded_plugins(),
            pack((data, registry.user_components())),
        )
        self.time_limit, self.pending = setup.time_limit, 0
        self._finished: SimpleQueue[tuple[Job, Any]] = SimpleQueue()
        if scheduler is None:
            self._backend: _Backend = _Local(setup, workers)
        else:
            from pipeemb.evaluate.workers.cluster import Cluster

            self._backend = Cluster(setup, scheduler)

    @property
    def size(self) -> int:
        """How many fits can run at once."""
        return self._backend.size()

    def wait_until_ready(self) -> None:
        """Let local workers finish starting, for a caller that is about to start a clock."""
        if isinstance(self._backend, _Local) and not self.pending:
            self._backend.processes.wait_until_ready()

    def submit(self, job: Job) -> None:
        future = self._backend.submit(job._replace(tag=None))
        self.pending += 1
        future.add_done_callback(lambda done: self._finished.put((job, done)))

    def next_done(self) -> tuple[Job, Outcome]:
        """Wait for whichever submitted job finishes first."""
        if not self.pending:
            raise RuntimeError("No job is pending.")
        job, future = self._finished.get()
        self.pending -= 1
        return job, self._backend.outcome(future)

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Outcome]]:
        """Outcomes as they finish. A job is drawn from `jobs` only when a worker is free for it."""
        for job in jobs:
            self.submit(job)
            while self.pending >= self.size:
                yield self.next_done()
        while self.pending:
            yield self.next_done()

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Local:
    def __init__(self, setup: Setup, workers: int) -> None:
        self._workers = workers
        self.processes = LocalProcesses(setup, start_now=workers)
        self._threads = ThreadPoolExecutor(workers)

    def size(self) -> int:
        return self._workers

    def submit(self, job: Job) -> Future[Outcome]:
        return self._threads.submit(self.processes.run, job)

    def outcome(self, future: Future[Outcome]) -> Outcome:
        return future.result()

    def close(self) -> None:
        self.processes.close()
        self._threads.shutdown(cancel_futures=True)


def _limit(kind: str, value: float | None) -> float:
    if value is not None and not (isinstance(value, float | Real) and value > 0):
        raise PipeembError(f"The {kind} limit must be above 0, not {value!r}.")
    return math.inf if value is None else value
