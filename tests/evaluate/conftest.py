import pytest
from threadpoolctl import threadpool_limits

from pipeemb.evaluate import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})
    monkeypatch.setattr(registry, "_from_plugins", set())
    monkeypatch.setattr(registry, "_plugins", [])


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    registry.preload()
    with threadpool_limits(1):
        yield
