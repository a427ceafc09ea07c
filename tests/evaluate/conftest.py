import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import pipeemb as pe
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


@pytest.fixture(scope="session")
def wine():
    """Three classes, and no negative value."""
    return pe.read_dataset("wine")


@pytest.fixture(scope="session")
def messy():
    """Gaps, negative values, a category with gaps and a level that occurs once, and uneven text labels."""
    rng = np.random.default_rng(0)
    y = np.repeat(["ash", "beech", "cedar"], [70, 35, 15])
    numbers = rng.normal(size=(120, 5)) + (y == "beech")[:, None] - (y == "cedar")[:, None]
    numbers[rng.random(numbers.shape) < 0.08] = np.nan
    soil = rng.choice(["clay", 'it\'s "sand"', "peat", None], 120)
    soil[7] = "chalk"
    X = pd.DataFrame(numbers, columns=list("abcde"))
    X.insert(2, "soil", pd.Categorical(soil))
    return pe.Dataset(X, y, "messy")


@pytest.fixture(scope="session")
def counts():
    """A sparse matrix of word counts."""
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    rates = 0.1 + 0.9 * (np.arange(24) % 3 == y[:, None])
    return pe.Dataset(sparse.csr_matrix(rng.poisson(rates).astype(float)), y, "counts")
