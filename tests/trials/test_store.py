import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import pipeemb as pe
from pipeemb.trials import Run
from pipeemb.trials.store import Evaluation, Store, read_store

SAVED = Path(__file__).parents[1] / "formats" / "trials-v1.sqlite"


def fill(path, space, settings):
    store = Store(path, space, settings)
    store.open_run(Run("a", space), {"seed": 1})
    store.add("a", 1, Evaluation(space.default, 0, 0, "ok", 0.25, 1.0, None, 1.0, False), 0.25)
    return store


def test_the_first_format_opens_whole():
    trials = read_store(SAVED)
    assert (trials.space.size, [run.space.size for run in trials.runs.values()]) == (4, [4, 1])
    assert trials.frame.groupby("run", sort=False)["status"].agg(list).to_dict() == {
        "whole": ["ok", "ok", "invalid", "ok", "ok", "crashed"],
        "culled": ["ok", "ok"],
    }
    best = trials.incumbents.iloc[-1]
    assert (str(trials.pipeline(best["pipeline_id"])), best["step"]) == ("GaussianNB", 2)
    assert best["loss"] == trials.runs["culled"].info["loss"] == trials.frame["loss"][-2:].mean()
    assert trials.frame["reused"].tolist() == [False] * 6 + [True] * 2


def test_a_store_is_read_while_open_and_is_one_file_once_closed(tmp_path, classic):
    store = fill(tmp_path / "a?b #%20" / "trials.sqlite", classic, {})
    assert read_store(tmp_path / "a?b #%20").frame["loss"].tolist() == [0.25]
    store.close()
    [file] = (tmp_path / "a?b #%20").glob("trials*")
    assert read_store(shutil.copy(file, tmp_path / "copy")).pipelines == {classic.default.id: classic.default}


def test_a_second_writer_is_refused_until_the_first_has_gone(tmp_path, classic):
    path = tmp_path / "trials.sqlite"
    with closing(fill(path, classic, {})), pytest.raises(pe.PipeembError, match="Another pipeemb is writing"):
        Store(path, classic, {})
    Store(path, classic, {}).close()


def test_other_settings_are_refused_by_name_and_change_nothing(tmp_path, classic):
    path = tmp_path / "trials.sqlite"
    fill(path, classic, {"folds": 10}).close()
    before = path.read_bytes()
    with pytest.raises(pe.PipeembError, match=r"folds 10, not 5; another space.*another --out"):
        Store(path, classic.restrict(["KNN"]), {"folds": 5})
    assert path.read_bytes() == before
    with (
        closing(Store(path, classic, {"folds": 10})) as store,
        pytest.raises(pe.PipeembError, match="seed 1, not 2"),
    ):
        store.open_run(Run("a", classic), {"seed": 2})


def test_a_store_without_results_takes_new_settings(tmp_path, classic):
    path = tmp_path / "trials.sqlite"
    with closing(Store(path, classic, {"folds": 10})) as store:
        store.open_run(Run("a", classic), {"seed": 2})
    assert read_store(path).frame.empty
    fill(path, classic.restrict(["KNN"]), {"folds": 5}).close()
    assert read_store(path).space.predictors == ["KNN"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 3", "format 3.*Upgrade"),
        ("PRAGMA application_id = 0", "not written by pipeemb"),
        ("DROP TABLE incumbents", "no such table"),
        ("DELETE FROM search", "damaged"),
        ("UPDATE runs SET info = '{'", "damaged"),
        ("UPDATE pipelines SET text = 'GaussianNB'", "damaged"),
    ],
)
def test_a_foreign_newer_or_damaged_store_is_refused(tmp_path, damage, message):
    path = shutil.copy(SAVED, tmp_path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(damage)
    with pytest.raises(pe.PipeembError, match=message):
        read_store(path)


@pytest.mark.parametrize(
    "content", [b"some,other\nfile,1\n" * 20, SAVED.read_bytes()[:5000]], ids=["text", "cut"]
)
def test_another_file_is_neither_read_nor_overwritten(tmp_path, classic, content):
    path = tmp_path / "trials.sqlite"
    path.write_bytes(content)
    for attempt in (lambda: read_store(path), lambda: Store(path, classic, {})):
        with pytest.raises(pe.PipeembError, match="whole pipeemb store"):
            attempt()
    assert path.read_bytes() == content
