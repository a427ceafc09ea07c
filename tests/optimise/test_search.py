"""Searches with real workers and real fits."""

import json
import runpy
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import pipeemb as pe
from pipeemb.cli.commands.search import command
from pipeemb.evaluate.workers import MEMORY_LIMIT, TIME_LIMIT
from pipeemb.optimise import Searcher
from pipeemb.trials.store import read_store


class LocalTree(DecisionTreeClassifier):
    """No worker can import this module."""


def mixed_data():
    """Numbers with gaps and a category, and test rows that have a level of their own."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(size=200), "b": rng.normal(size=200), "c": rng.choice(list("xyz"), 200)}
    )
    y = (X["a"] + (X["c"] == "x") + rng.normal(size=200) > 0.3).to_numpy().astype(int)
    X.loc[::9, "b"] = np.nan
    X.loc[190:, "c"] = "new"
    data = pe.read_dataset((X, y))
    return replace(data.take(range(120)), test=data.take(range(120, 200)))


def test_losses_equal_scikit_learns(tmp_path):
    pe.register("LocalTree", LocalTree)
    grammar = tmp_path / "trees.bnf"
    grammar.write_text(
        "<p> ::= LocalTree <max_depth> <max_features>\n<max_depth> ::= 1 | 2 | 4\n<max_features> ::= 2 | 3"
    )
    data = mixed_data()
    trials = pe.search(grammar, data, trials=5, seed=3)
    best = trials.incumbents.iloc[-1]
    model = pe.to_sklearn(trials.pipeline(best["pipeline_id"]), data, seed=3)

    expected = 1 - cross_val_score(
        model, data.X, data.y, cv=StratifiedKFold(10, shuffle=True, random_state=3)
    )
    folds = trials.frame[trials.frame["pipeline_id"] == best["pipeline_id"]].sort_values("fold")
    assert folds["loss"].tolist() == pytest.approx(expected)
    assert best["loss"] == pytest.approx(expected.mean())
    test_loss = 1 - model.fit(data.X, data.y).score(data.test.X, data.test.y)
    assert trials.runs["search"].info["test_loss"] == pytest.approx(test_loss)


def test_runs_share_fits_and_only_their_best_meets_the_test_rows(tmp_path, toy_space, plugin, fit_log):
    space, data = pe.load_space(toy_space(k="1 | 5 | 15 | 40", pause="0.1")), pe.read_dataset("iris")
    with Searcher(space, data, tmp_path, folds=4, plugins=[plugin], workers=2) as searcher:
        first = searcher.run("first", trials=4)
        second = searcher.run("second", trials=4, seed=1, optimiser="random")
        made = fit_log()
        assert np.mean(
            searcher.store.fold_losses("first", searcher.space.parse(first.best))
        ) == pytest.approx(first.loss)
        assert searcher.run("first", trials=4).info == first.info
        with pytest.raises(pe.PipeembError, match="a budget of 4 trials"):
            searcher.run("first", trials=3)
        trials = searcher.trials()
    assert fit_log() == made
    assert len({fit[1:] for fit in made}) == len(made)
    assert len({fit[0] for fit in made}) == 2
    assert trials.select("second").frame["reused"].any()
    assert trials.runs["second"].optimiser == "random"
    assert {int(fit[3]) for fit in made} == {84, 112}  # three of the four folds, or all, of 112 training rows
    assert sum(fit[3] == "112" for fit in made) == len({first.best, second.best})


def test_a_search_stored_in_the_first_format_resumes_with_its_own_optimiser(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "formats/trials-v1.sqlite", tmp_path / "trials.sqlite")
    whole = read_store(path).select("whole")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:  # as if killed after one pipeline
        for table in ("evaluations", "incumbents"):
            database.execute(f"DELETE FROM {table} WHERE run = 'culled' OR step > 2")
            database.execute(f"UPDATE {table} SET run = 'search'")
        database.execute("DELETE FROM runs WHERE name = 'culled'")
        database.execute("UPDATE runs SET name = 'search', info = json_remove(info, '$.ended')")
    with pytest.raises(pe.PipeembError, match="proposals forest, not smac"):
        pe.search(whole.space, "iris", 4, rows=40, folds=2, out=tmp_path, optimiser="smac")
    resumed = pe.search(whole.space, "iris", 4, rows=40, folds=2, out=tmp_path)
    assert resumed.frame[:2].drop(columns="run").equals(whole.frame[:2].drop(columns="run"))
    assert (resumed.best.pipeline, resumed.best.loss) == (whole.best.pipeline, pytest.approx(whole.best.loss))


def test_a_patients_rows_stay_together_so_noise_cannot_be_learnt(classic, tmp_path):
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd"))
    table = patients.assign(who=range(60), label=rng.choice(["ill", "well"], 60)).loc[np.repeat(range(60), 5)]
    table[list("abcd")] += rng.normal(0, 0.01, (300, 4))
    options = {"folds": 3, "out": tmp_path, "optimiser": "random"}
    best = pe.search(classic.restrict("RandomForest"), table, 1, group="who", **options).best
    assert min(best.loss, best.test_loss) > 0.25
    with pytest.raises(pe.PipeembError, match=r"splitting .*'who'.*, not unset"):
        pe.search(classic.restrict("RandomForest"), table.drop(columns="who"), 1, group="none", **options)


def test_the_clock_stops_a_hanging_fit_without_blaming_it(toy_space, plugin):
    space = pe.load_space(toy_space(fault="none | hang", k="1"))
    trials = pe.search(space, "iris", seconds=2, folds=2, time_limit=None, plugins=[plugin])
    assert set(trials.frame["status"]) == {"ok"}
    assert trials.runs["search"].info["ended"] == "seconds"


def test_the_command_writes_a_store_and_runnable_source(tmp_path, run_cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output, _ = run_cli("search", "wine", "--trials", 3, "--folds", 2, "--json")
    [summary] = json.loads(output)
    out = tmp_path / "pipeemb-out" / "search"
    assert (status, summary["trials"], list(tmp_path.iterdir())) == (0, 3, [out.parent])
    assert read_store(out).incumbents["pipeline_id"].iloc[-1] == summary["pipeline_id"]
    train, test = pe.read_dataset("wine").split()
    assert summary["optimiser"] == "guided"
    model = runpy.run_path(out / "best_pipeline.py")["pipeline"].fit(train.X, train.y)
    assert 1 - model.score(test.X, test.y) == pytest.approx(summary["test_loss"])

    status, output, _ = run_cli("search", "wine", "--trials", 3, "--folds", 2)
    assert status == 0 and summary["pipeline"] in output
    status, _, errors = run_cli("search", "iris", "--trials", 3, "--folds", 2)
    assert status == 1 and "another dataset" in errors


@pytest.mark.parametrize("name", ["dexter", "abalone"], ids=["sparse", "classes of one row"])
def test_the_command_takes_published_data_with_its_test_file(shared, tmp_path, run_cli, name):
    train, test = (shared / "datasets" / f"{name}_{part}.arff" for part in ("train", "test"))
    _, output, _ = run_cli(
        "search",
        train,
        "--test",
        test,
        "--space",
        "classic",
        "--optimiser",
        "forest",
        "--trials",
        1,
        "--out",
        tmp_path,
        "--json",
    )
    data = pe.read_dataset(train, test=test)
    model = runpy.run_path(tmp_path / "best_pipeline.py")["pipeline"].fit(data.X, data.y)
    assert json.loads(output)[0]["test_loss"] == pytest.approx(1 - model.score(data.test.X, data.test.y))


def test_the_command_says_why_nothing_ran(tmp_path, run_cli, toy_space, plugin, caplog):
    space = toy_space(fault="raise")
    status, _, _ = run_cli(
        "search", "iris", "--space", space, "--plugin", plugin, "--trials", 4, "--out", tmp_path
    )
    assert status == 1
    assert "4 failed and 0 were invalid. The commonest cause: ValueError: not today" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metric", "eror"], "Did you mean 'error'"),
        (["--folds", 500], "too few for 500 folds"),
        (["--trials", 0], "--trials"),
        (["--seconds", "inf"], "finite"),
        (["--plugin", "absent.py"], "absent.py"),
        (["--workers", 9999], "from 1 to 256"),
    ],
)
def test_bad_options_get_one_line(tmp_path, run_cli, arguments, message):
    status, _, errors = run_cli("search", "iris", "--out", tmp_path, *arguments)
    assert status != 0 and message in errors and errors.count("\n") == 1


def test_the_command_has_the_librarys_limits():
    defaults = {option.name: option.default for option in command.params}
    assert (defaults["time_limit"], defaults["memory_limit"]) == (TIME_LIMIT, MEMORY_LIMIT)
