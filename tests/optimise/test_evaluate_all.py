"""Evaluating a whole space."""

import sqlite3
from contextlib import closing

import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import pipeemb as pe

SMALL = """
<pipeline> ::= KNN <n_neighbors> <p>
<n_neighbors> ::= 1 | 5 | 15 | 45 | 0
<p> ::= 2 | 1
"""


def test_a_sample_is_continued_to_the_whole_space_with_scikit_learns_losses(tmp_path, run_cli):
    (tmp_path / "small.bnf").write_text(SMALL)
    command = "landscape", "evaluate", "iris", "--space", tmp_path / "small.bnf", "--out", tmp_path, "--folds"
    assert run_cli(*command, 3, "--sample", 4)[0] == 0
    with closing(sqlite3.connect(tmp_path / "trials.sqlite")) as database, database:
        (step,) = database.execute("SELECT max(step) FROM evaluations WHERE fold = 2").fetchone()
        for table in ("evaluations", "incumbents"):  # as a kill between two folds would leave it
            database.execute(f"DELETE FROM {table} WHERE step >= ?", [step])
    before = pe.read_trials(tmp_path).frame
    status, output, _ = run_cli(*command, 3)
    assert status == 0 and "10 evaluated (2 failed)" in output

    trials = pe.read_trials(tmp_path)
    assert list(trials.frame["seconds"][: len(before)]) == list(before["seconds"])
    assert len(trials.frame) == 8 * 3 + 2
    scored = trials.by_pipeline().dropna()
    for row in scored.itertuples():
        model = KNeighborsClassifier(
            **{n.name: int(n.value) for n in trials.pipeline(row.pipeline_id).steps[0].children}
        )
        splits = StratifiedKFold(3, shuffle=True, random_state=0)
        assert row.loss == pytest.approx(
            1 - cross_val_score(model, *load_iris(return_X_y=True), cv=splits).mean()
        )
    assert trials.incumbents["loss"].iloc[-1] == pytest.approx(scored["loss"].min())

    status, _, errors = run_cli(*command, 4)
    assert status == 1 and "folds 3, not 4" in errors


def test_a_space_too_large_to_evaluate_is_refused_at_once(tmp_path, run_cli):
    status, _, errors = run_cli(
        "landscape", "evaluate", "iris", "--space", "broad", "--out", tmp_path / "out"
    )
    assert status == 1 and "--sample" in errors and not (tmp_path / "out").exists()
