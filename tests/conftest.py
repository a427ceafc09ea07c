from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import pipeemb as pe
from pipeemb.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's datasets, runs and spaces, which the project does not ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data, which is not part of the repository")
    return folder


@pytest.fixture(scope="session")
def classic():
    return pe.load_space("classic")


@pytest.fixture(scope="session")
def broad():
    return pe.load_space("broad")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PIPEEMB_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def run_cli(capsys):
    """Run `pipeemb ARGUMENTS` in this process, and return its exit status, output and errors."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        captured = capsys.readouterr()
        return status, captured.out, captured.err

    return run
