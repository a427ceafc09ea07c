import os
import signal
import sys
from functools import partial

import pytest

from pipeemb import forking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Copies are made on Linux alone.")


@pytest.fixture
def forks(monkeypatch):
    monkeypatch.setattr(forking, "_can_fork", lambda: True)


def test_a_large_result_comes_back_from_another_process(forks):
    worker, text = forking.aside(lambda: (os.getpid(), "x" * 10**6))()
    assert worker != os.getpid() and text == "x" * 10**6


def test_a_job_that_fails_or_is_killed_there_runs_here(forks):
    here = os.getpid()
    assert (
        forking.aside(lambda: here if os.getpid() == here else os.kill(os.getpid(), signal.SIGKILL))() == here
    )
    fetch = forking.aside(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fetch()


def test_no_copy_is_made_where_notes_are_caught(capsys):
    assert forking.aside(os.getpid)() == os.getpid()


@pytest.mark.parametrize("count", [0, 1, 7])
def test_every_job_that_is_shared_out_runs_once(forks, tmp_path, count):
    paths = [tmp_path / str(number) for number in range(count)]
    forking.share_out("Writing", [partial(path.touch, exist_ok=False) for path in paths])
    assert sorted(tmp_path.iterdir()) == paths
