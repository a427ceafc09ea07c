"""The lock on results, also on the file systems of clusters, which may lack `flock` or every lock."""

import errno
import fcntl
import os
import signal
import subprocess
import sys

import pytest

from pipeemb.output import Taken, locked

HOLDER = """
import errno, fcntl, sys
from pipeemb.output import locked
def missing(*_): raise OSError(errno.ENOSYS, "")
fcntl.flock = missing
with locked(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


def take_away(monkeypatch, name, code):
    def missing(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, name, missing)


@pytest.mark.parametrize("code", [None, errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_second_writer_is_refused_until_the_first_is_done(tmp_path, monkeypatch, code):
    if code:
        take_away(monkeypatch, "flock", code)
    with locked(tmp_path), pytest.raises(Taken, match="Another pipeemb"), locked(tmp_path):
        pass
    with locked(tmp_path):
        pass


def test_without_flock_a_job_holds_the_folder_until_it_is_killed(tmp_path, monkeypatch):
    take_away(monkeypatch, "flock", errno.ENOSYS)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as job:
        assert job.stdout.readline() == b"\n"
        with pytest.raises(Taken), locked(tmp_path):
            pass
        job.send_signal(signal.SIGKILL)
    with locked(tmp_path):
        pass


def test_without_any_lock_the_work_goes_on_and_the_user_is_told(tmp_path, monkeypatch, caplog):
    for name in ("flock", "lockf"):
        take_away(monkeypatch, name, errno.ENOLCK)
    with locked(tmp_path):
        assert "without locks" in caplog.text
