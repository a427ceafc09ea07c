"""Searches whose clocks and limits count processor time, so that a busy machine changes nothing."""

import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import pipeemb.optimise.forest  # noqa: F401  # so that no run pays for importing SMAC
from models.build.forked import Forked
from pipeemb.optimise import fits, forecast, loop


@contextmanager
def processor_clock():
    """Yields the clock. Searches begun inside have one worker."""
    pools = []

    def start(data, *_, time_limit, **__):
        pools.append(Forked(data, time_limit))
        return pools[-1]

    clock = SimpleNamespace(monotonic=lambda: time.process_time() + sum(pool.seconds for pool in pools))
    with (
        patch.object(fits, "Workers", start),
        patch.object(loop, "time", clock),
        patch.object(forecast, "time", clock),
        patch.object(time, "perf_counter", time.process_time),
    ):
        yield clock.monotonic
