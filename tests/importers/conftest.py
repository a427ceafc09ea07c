import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def runs(shared):
    return shared / "runs"


@pytest.fixture(scope="session")
def expected(runs):
    return json.loads((runs / "expected.json").read_text())


@pytest.fixture
def definition():
    """A small ConfigSpace in its JSON form."""
    return {
        "name": "small",
        "hyperparameters": [
            {"name": "model", "type": "categorical", "choices": ["svm", "tree", "knn"]},
            {"name": "C", "type": "uniform_float", "lower": 0.01, "upper": 100.0, "log": True},
            {"name": "depth", "type": "uniform_int", "lower": 1, "upper": 9, "log": False},
        ],
        "conditions": [
            {"type": "EQ", "child": "C", "parent": "model", "value": "svm"},
            {"type": "EQ", "child": "depth", "parent": "model", "value": "tree"},
        ],
        "forbiddens": [],
    }


@pytest.fixture(scope="session")
def write_smac():
    """Write a SMAC 2 folder with one successful trial for each config, or with the given rows."""

    def write(folder, definition, configs, costs=None, rows=None, trajectory=None):
        costs = costs or [1 / (number + 2) for number in range(len(configs))]
        rows = rows or [[at, None, 0, None, cost, 1.0, 1, at, at + 1, {}] for at, cost in enumerate(costs, 1)]
        history = {"data": rows, "configs": dict(enumerate(configs, 1)), "config_origins": {"1": None}}
        files = {
            "runhistory": history,
            "configspace": definition,
            "intensifier": trajectory and {"trajectory": trajectory},
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            if content:
                (folder / f"{name}.json").write_text(json.dumps(content))
        return folder

    return write


@pytest.fixture(scope="session")
def snapshot():
    def take(folder):
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    return take


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """Toy searches as MLflow 3.19 and NePS 0.17 wrote them, with other paths and without unread files."""
    folder = tmp_path_factory.mktemp("written")
    with tarfile.open(Path(__file__).with_name("written-by-tools.tar.gz")) as packed:
        packed.extractall(folder, filter="data")
    return folder
