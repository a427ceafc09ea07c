import os
import signal

import pytest

from pipeemb import forking

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="It takes fork.")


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
