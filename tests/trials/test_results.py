"""One result per pipeline, the best of them, and the table of trials."""

import math

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.trials import Run, Trials, running_best


@pytest.fixture(scope="module")
def knns(classic):
    return classic.restrict("KNN").sample(6)


def logged(space, rows, **run):
    """Trials from (pipeline, loss or status, further columns), with the running best as incumbents."""
    frame = pd.DataFrame(
        {"run": "r", "step": step, "pipeline_id": pipeline.id, **more}
        | ({"status": result} if isinstance(result, str) else {"status": "ok", "loss": result})
        for step, (pipeline, result, more) in enumerate(rows, 1)
    )
    parts = space, [Run("r", space, **run)], [row[0] for row in rows]
    path = running_best(Trials(*parts, frame, pd.DataFrame()).frame)
    return Trials(*parts, frame, path.assign(run="r"))


def test_planted_losses_are_recovered_from_easy_and_hard_folds(classic, knns):
    merits, difficulty = [0.2, 0.25, 0.3, 0.35, 0.4], [-0.15, 0.0, 0.15]
    met = [[0, 1, 2], [2], [0], [0, 1], [0]]
    rows = [
        (pipeline, merit + difficulty[fold], {"fold": fold})
        for pipeline, merit, folds in zip(knns, merits, met, strict=False)
        for fold in folds
    ]
    trials = logged(classic, rows)
    assert trials.results["mean_loss"].argmin() == 2
    assert trials.results["loss"].tolist() == pytest.approx(merits)
    assert trials.results["complete"].tolist() == [True, False, False, False, False]
    assert trials.observations.ranks.tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert trials.best.pipeline == knns[0]


@pytest.mark.parametrize(
    "rival",
    [
        [(0.0, {"seed": 0}), ("crashed", {"seed": 1}), ("crashed", {"seed": 2})],
        [(0.0, {"seed": 0})],
        [("infeasible", {"seed": seed}) for seed in range(3)],
        [(0.0, {"seed": seed, "budget": 1}) for seed in range(3)],
    ],
    ids=["crashed on two seeds", "one lucky seed", "infeasible", "a small budget"],
)
def test_only_a_complete_pipeline_is_the_best(classic, knns, rival):
    rows = [(knns[1], result, {"budget": 9} | more) for result, more in rival]
    rows += [(knns[0], 0.1 * (seed + 1), {"seed": seed, "budget": 9}) for seed in range(3)]
    trials = logged(classic, rows)
    assert (trials.best.pipeline, trials.best.loss) == (knns[0], pytest.approx(0.2))
    assert trials.results["complete"].tolist() == [False, True]
    assert not trials.results["loss"][0] <= 0.2 + 1e-12


def test_a_retry_undoes_a_crash_and_a_seed_for_each_trial_makes_none_partial(classic, knns):
    rows = [(knns[0], "crashed", {"seed": 7}), (knns[0], 0.3, {"seed": 7}), (knns[1], 0.1, {"seed": 8})]
    trials = logged(classic, [*rows, (knns[0], 0.5, {"seed": 9})])
    assert trials.results["loss"].tolist() == pytest.approx([0.4, 0.1])
    assert trials.results["complete"].all()


def test_the_frame_has_a_typed_row_for_each_of_optunas_trials():
    optuna = pytest.importorskip("optuna")

    def objective(trial):
        kind = trial.suggest_categorical("loss", ["hinge", "log"])
        depth = trial.suggest_int("depth", 1, 2) if kind == "log" else 0
        return depth + trial.suggest_categorical("scaled", [True, False])

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, 15)
    trials = pe.read_trials(study)
    frame, theirs = trials.to_frame(), study.trials_dataframe()
    assert len(trials) == len(frame) == 15 > len(trials.pipelines)
    assert frame["trial"].tolist() == theirs["number"].tolist()
    assert frame["score"].tolist() == theirs["value"].tolist()
    assert frame["param_loss"].tolist() == theirs["params_loss"].tolist()
    np.testing.assert_array_equal(frame["depth"].astype(float), theirs["params_depth"])
    assert (str(frame["depth"].dtype), frame["scaled"].dtype) == ("Int64", bool)
    assert (trials.best.params, trials.best.score) == (study.best_params, study.best_value)


def test_runs_of_different_metrics_have_no_common_best(classic, knns):
    one = logged(classic, [(knns[0], 0.1, {})])
    frame, path = (pd.concat([table, table.assign(run="f1")]) for table in (one.frame, one.incumbents))
    both = Trials(classic, [one.runs["r"], Run("f1", classic, "f1")], knns, frame, path)
    with pytest.raises(pe.PipeembError, match=r"trials.select\('r'\).best"):
        _ = both.best
    assert logged(classic, [(knns[0], "crashed", {})]).best is None


def test_the_notebook_display_keeps_names_as_text():
    table = pd.DataFrame({"kernel": ["<script>", "rbf", "poly"], "loss": [0.1, 0.2, math.nan]})
    html = pe.read_trials(table)._repr_html_()
    assert "&lt;script&gt;" in html and "<script>" not in html and "crashed" in html
