"""Fits in persistent processes that can be killed, on this machine or on a Dask cluster."""

from pipeemb.evaluate.workers.jobs import MEMORY_LIMIT, TIME_LIMIT, Job, Outcome
from pipeemb.evaluate.workers.pool import Workers

__all__ = ["MEMORY_LIMIT", "TIME_LIMIT", "Job", "Outcome", "Workers"]
