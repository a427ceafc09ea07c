"""The same worker processes, started beside each worker of a Dask cluster."""

import logging
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, Reschedule, SchedulerPlugin, WorkerPlugin, get_worker
from distributed.utils import silence_logging_cmgr

from pipeemb.errors import PipeembError
from pipeemb.evaluate.workers.jobs import Job, Outcome, Setup
from pipeemb.evaluate.workers.local import Closed, LocalProcesses
from pipeemb.progress import note

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2.0


class Cluster:
    def __init__(self, setup: Setup, address: str) -> None:
        self._address = address
        self._name = f"pipeemb-{uuid4().hex}"
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PipeembError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed."
            ) from error
        try:
            self._client.register_plugin(_Sweeper(self._name, self._client.id), name=self._name)
            self._client.register_plugin(_Processes(setup), name=self._name)
        except Exception as error:
            self._client.close()
            raise self._unfit(error) from error
        self._threads, self._counted = self._count_threads(), time.monotonic()
        if not self._threads:
            note(f"Waiting for a Dask worker to join {address}.")

    def size(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            self._threads, self._counted = self._count_threads(), time.monotonic()
        return max(1, self._threads)

    def submit(self, job: Job) -> Future:
        if self._client.status != "running":
            raise self._lost()
        return self._client.submit(_Fit(self._name, job), key=f"fit-{uuid4().hex}")

    def outcome(self, future: Future) -> Outcome:
        try:
            outcome: Outcome = future.result()
        except KilledWorker:
            return Outcome("crashed", None, 0.0, "Every Dask worker that took this fit died")
        except (CancelledError, OSError) as error:
            raise self._lost() from error
        except (ImportError, KeyError) as error:  # from a worker that joined later
            raise self._unfit(error) from error
        return outcome

    def close(self) -> None:
        with silence_logging_cmgr(logging.CRITICAL):  # a client that has lost its scheduler logs a traceback
            self._client.close()

    def _count_threads(self) -> int:
        if self._client.status != "running":
            raise self._lost()
        try:
            return sum(self._client.nthreads().values())
        except OSError as error:
            raise self._lost() from error

    def _unfit(self, error: Exception) -> PipeembError:
        return PipeembError(
            f"The cluster at {self._address} cannot run pipeemb ({error}). Install it on every machine."
        )

    def _lost(self) -> PipeembError:
        return PipeembError(f"Lost the Dask scheduler at {self._address}. Run the command again to resume.")


class _Fit:
    """A callable, because Dask would search a job given as an argument for keys of other tasks."""

    def __init__(self, plugin: str, job: Job) -> None:
        self.plugin, self.job = plugin, job

    def __call__(self) -> Outcome:
        plugin: Any = get_worker().plugins[self.plugin]
        try:
            outcome: Outcome = plugin.processes.run(self.job)
        except Closed:
            raise Reschedule from None  # this Dask worker is shutting down
        return outcome


class _Processes(WorkerPlugin):
    """The scheduler keeps this, with the dataset in it, and hands it once to each worker that joins."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def setup(self, worker: Any) -> None:
        self.processes = LocalProcesses(self._setup)

    def teardown(self, worker: Any) -> None:
        self.processes.close()


class _Sweeper(SchedulerPlugin):
    """Frees the dataset and the processes when the client leaves, even if it was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.loop.add_callback(self._sweep, scheduler)

    async def _sweep(self, scheduler: Any) -> None:
        scheduler.remove_plugin(self.name)
        with suppress(ValueError):  # the client left before it had sent the dataset
            await scheduler.unregister_worker_plugin(None, self.name)
