"""Whatever a file holds, reading gives trials or a one-line PipeembError."""

import json
import pickle
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

import pipeemb as pe
from pipeemb.importers import log

LEAVES = st.sampled_from(
    [None, True, -1, 0, 1, 2, 10**30, 10**400, 0.5, 1e308, float("nan"), float("inf"), "", "x"]
)
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("1"), inner), max_leaves=3
)
CHOICES = json.dumps({"name": "CategoricalDistribution", "attributes": {"choices": ["a", None]}})
RANGE = json.dumps({"name": "IntDistribution", "attributes": {"low": 1, "high": 9, "step": 1, "log": True}})


def read(source):
    try:
        trials = pe.read_trials(source)
    except pe.PipeembError as error:
        assert str(error)
        return
    assert set(trials.frame["pipeline_id"]) >= set(trials.incumbents["pipeline_id"])
    assert all(pipeline in trials.space for pipeline in trials.pipelines.values())


def damaged(value, data):
    """A copy with one part, at any depth, replaced or removed."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 9)) == 9:
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    if data.draw(st.integers(0, 7)) == 7:
        del copy[key]
    else:
        copy[key] = damaged(value[key], data)
    return copy


@settings(max_examples=250)
@given(data=st.data())
def test_damaged_smac_files(tmp_path, definition, write_smac, data):
    configs = [{"model": "svm", "C": 1.0}, {"model": "tree", "depth": 3}]
    write_smac(tmp_path, definition, configs, trajectory=[{"config_ids": [1], "costs": [0.5], "trial": 1}])
    (tmp_path / "scenario.json").write_text('{"objectives": ["error"]}')
    path = (
        tmp_path
        / f"{data.draw(st.sampled_from(['runhistory', 'configspace', 'intensifier', 'scenario']))}.json"
    )
    path.write_text(json.dumps(damaged(json.loads(path.read_text()), data)))
    if data.draw(st.integers(0, 3)) == 3:
        (tmp_path / "configspace.json").unlink()
    read(tmp_path)


@settings(max_examples=150)
@given(data=st.data())
def test_damaged_journals(tmp_path, data):
    parameters = {"params": {"p": 0, "q": 3}, "distributions": {"p": CHOICES, "q": RANGE}}
    entries = [
        {"op_code": 0, "study_name": "s", "directions": [2]},
        {"op_code": 4, "study_id": 0, "state": 1, "value": 0.5, **parameters},
        {"op_code": 4, "study_id": 0, "datetime_start": "2025-01-01T00:00:00"},
        {"op_code": 5, "trial_id": 1, "param_name": "p", "param_value_internal": 1, "distribution": CHOICES},
        {
            "op_code": 6,
            "trial_id": 1,
            "state": 1,
            "values": [0.7],
            "datetime_complete": "2025-01-01T00:00:01",
        },
    ]
    at = data.draw(st.integers(0, len(entries) - 1))
    entries[at] = damaged(entries[at], data)
    (tmp_path / "journal.log").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    read(tmp_path / "journal.log")


@settings(max_examples=25)
@given(
    target=st.sampled_from(
        [
            "trials.state",
            "trials.study_id",
            "trial_params.param_value",
            "trial_params.distribution_json",
            "trial_values.value",
        ]
    ),
    value=st.sampled_from([None, -7, 1e308, "x", "{}", RANGE, b"\xff"]),
    length=st.sampled_from([None, None, None, 50, 9000]),
)
def test_damaged_databases(tmp_path, runs, target, value, length):
    path = shutil.copyfile(runs / "optuna-cash.db", tmp_path / "cash.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as database, suppress(sqlite3.IntegrityError):
        database.execute("UPDATE {} SET {} = ? WHERE rowid = 3".format(*target.split(".")), [value])
    path.write_bytes(path.read_bytes()[:length])
    read(path)


@settings(max_examples=60)
@given(
    name=st.sampled_from(
        [
            "keras-tuner-folder/trial_00/trial.json",
            "keras-tuner-folder/oracle.json",
            "ray-folder/fit_aa11b_00000/result.json",
            "hpbandster-folder/configs.json",
            "hpbandster-folder/results.json",
            "flaml-log.log",
        ]
    ),
    data=st.data(),
)
def test_a_damaged_file_gives_trials_or_a_message(tmp_path, name, data):
    reports, top = Path(__file__).with_name("reports"), name.partition("/")[0]
    if top != name:
        shutil.copytree(reports / top, tmp_path / top, dirs_exist_ok=True)
    first, *others = map(json.loads, (reports / name).read_text().splitlines())
    (tmp_path / name).write_text("".join(json.dumps(line) + "\n" for line in (damaged(first, data), *others)))
    read(tmp_path / top)


NAMES = [
    "",
    "x",
    "loss",
    "score",
    "seed",
    "run",
    "status",
    "fold",
    "budget",
    "param_x",
    "params",
    "mean_test_score",
]
CELLS = [
    "",
    "1",
    "2",
    "0.5",
    "-3e400",
    "1e308",
    "-1e308",
    "inf",
    "None",
    "ok",
    '"1,5"',
    "{'x': 1e}",
    '"',
    "9" * 30,
]


@settings(max_examples=200)
@given(
    names=st.lists(st.sampled_from(NAMES), min_size=3, max_size=3, unique=True),
    rows=st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), max_size=4),
    score=st.sampled_from(["val_loss", "mean_test_f1"]),
)
def test_odd_tables(tmp_path, names, rows, score):
    lines = [[*names, score], *([*row, "0.5"] for row in rows)]
    (tmp_path / "trials.csv").write_text("\n".join(map(",".join, lines)))
    read(tmp_path / "trials.csv")


@given(st.binary(max_size=200))
def test_any_bytes(tmp_path, content):
    (tmp_path / "run").write_bytes(content)
    read(tmp_path / "run")


def test_a_pickle_is_refused_with_the_way_round_whatever_its_name(tmp_path):
    (tmp_path / "study.db").write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(pe.PipeembError, match=r"pickle.*pipeemb\.read_trials"):
        pe.read_trials(tmp_path / "study.db")


def test_what_is_no_run(tmp_path):
    for source, message in (
        (tmp_path, "no runhistory.json"),
        (tmp_path / "gone", "No such file"),
        (7, "is no run"),
    ):
        with pytest.raises(pe.PipeembError, match=message):
            pe.read_trials(source)


@pytest.mark.parametrize("limit", ["MAX_EVALUATIONS", "MAX_FILE_BYTES"])
@pytest.mark.parametrize("name", ["smac-cash", "optuna-cash.db", "sklearn-cv-results.csv"])
def test_a_run_past_a_limit_is_refused(runs, monkeypatch, name, limit):
    monkeypatch.setattr(log, limit, 50)
    with pytest.raises(pe.PipeembError, match="than the limit"):
        pe.read_trials(runs / name)
