"""Failed, partly raced and unfinished pipelines."""

import json
import math

import numpy as np
import pytest

import pipeemb as pe
from pipeemb.analysis.landscape.report import states_of
from pipeemb.trials import Run, Trials

FOLD_OFFSETS = (-0.09, 0.02, 0.07)


def folds(loss, count=3):
    return [{"fold": fold, "loss": loss + offset} for fold, offset in enumerate(FOLD_OFFSETS[:count])]


def test_an_easy_first_fold_makes_no_optimum_of_the_pipelines_raced_out_on_it(grid, wells, plant, atlas):
    deep, shallow, losses, _ = wells
    trials = plant(grid, {p: folds(loss, 3 if loss < 0.16 else 1) for p, loss in losses.items()})
    assert trials.results.sort_values("mean_loss")["pipeline_id"].iloc[0] != deep.id
    found = pe.landscape(trials, atlas)
    table = found.pipelines.set_index("pipeline_id")
    assert table["loss"].to_dict() == pytest.approx({p.id: loss for p, loss in losses.items()})
    assert list(found.optima.query("neighbourhood == 'tree'")["pipeline_id"]) == [deep.id, shallow.id]
    assert found.counts["measured"] == 18 and not found.complete
    assert "estimated from their folds or budgets: 462" in found.scope
    assert found.statistics["neighbourhood"].iloc[-1] == "tree, measured only"


def test_a_lucky_fold_does_not_become_the_best(grid, wells, plant, atlas):
    deep, _, losses, edits = wells
    lucky = min((p for p in grid if edits(p, deep) == 3), key=lambda p: p.id)
    results = {p: folds(loss) for p, loss in losses.items()} | {lucky: [{"fold": 0, "loss": 0.0}]}
    found = pe.landscape(plant(grid, results), atlas)
    best = found.optima.iloc[0]
    assert found.statistics["best_basin"][0] == best["basin"] / 480
    assert (best["pipeline_id"], best["state"]) == (deep.id, "measured")


def test_a_small_budget_is_put_on_the_scale_of_the_largest(grid, plant):
    promoted, dropped, stranger = grid.sample(3)
    results = {
        promoted: [{"budget": 1, "loss": 0.5}, {"budget": 9, "loss": 0.1}],
        dropped: [{"budget": 1, "loss": 0.6}],
        stranger: [{"budget": 2, "loss": 0.3}],
    }
    table = states_of(plant(grid, results)).loc[[p.id for p in results]]
    assert list(table["state"]) == ["measured", "estimated", "unfinished"]
    assert list(table["loss"]) == pytest.approx([0.1, 0.2, math.nan], nan_ok=True)


def test_failures_rank_last_are_counted_and_are_never_optima(grid, wells, plant, atlas):
    deep, shallow, losses, _ = wells
    broken = [p for p in grid if p.settings()["KNN.algorithm"] == "ball_tree"]
    results = losses | dict.fromkeys(broken, "crashed") | {broken[0]: "invalid", broken[1]: math.inf}
    results[broken[2]] = [{"loss": 0.0, "fold": 0}, {"status": "timeout", "fold": 1}]
    found = pe.landscape(plant(grid, results), atlas)
    failed = found.pipelines.query("state == 'failed'")
    assert found.complete and len(failed) == 160 and "ranked last: 160" in found.scope
    assert failed["rank"].min() > found.pipelines.query("state == 'measured'")["rank"].max()
    assert list(found.optima.query("neighbourhood == 'tree'")["pipeline_id"]) == [deep.id, shallow.id]
    assert found.importance["choice"][0] == "KNN.algorithm"
    assert list(found.describe(failed["pipeline_id"])["rule"]) == ["KNN.algorithm = ball_tree"]
    assert np.isfinite(found.prediction["rmse"]).all()


def test_pruned_pipelines_are_left_out_in_plain_sight(grid, wells, plant, atlas):
    found = pe.landscape(plant(grid, wells[2] | dict.fromkeys(grid.sample(7), "pruned")), atlas)
    assert len(found.pipelines) == 473 and not found.complete
    assert "left out, which may hide poor pipelines: 7" in found.scope


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"metric": "f1"}, "metric"),
        ({"dataset": "wine"}, "dataset"),
        ({"folds": 3}, "folds"),
    ],
)
def test_runs_that_measure_different_things_are_not_pooled(grid, wells, plant, other, cause):
    one = plant(grid, wells[2])
    frame = one.frame.assign(run=["planted", "other"] * 240)
    both = Trials(grid, [*one.runs.values(), Run("other", grid, **other)], grid, frame, one.incumbents)
    with pytest.raises(pe.PipeembError, match=f"differ in their {cause}.*--run"):
        pe.landscape(both)


def test_too_little_and_bad_settings_are_refused(grid, wells, plant, atlas):
    with pytest.raises(pe.PipeembError, match="needs 8 pipelines with a loss, not 0"):
        pe.landscape(plant(grid, dict.fromkeys(grid, "crashed")))
    for settings in ({"neighbours": 480}, {"neighbours": 1.5}, {"tolerance": math.nan}):
        with pytest.raises(pe.PipeembError, match="must be"):
            pe.landscape(plant(grid, wells[2]), atlas, **settings)


def test_smacs_race_over_instances_keeps_its_incumbent_as_the_best(shared):
    trials = pe.read_trials(shared / "runs" / "smac-instances")
    table, incumbent = states_of(trials), trials.incumbents.iloc[-1]
    history = json.loads((shared / "runs/smac-instances/run/0/runhistory.json").read_text())
    ran_on = [
        {row["instance"] for row in history["data"] if row["config_id"] == int(n)} for n in history["configs"]
    ]
    assert table["state"].eq("measured").sum() == sum(len(instances) == 5 for instances in ran_on)
    assert table.loc[incumbent["pipeline_id"], "loss"] == pytest.approx(incumbent["loss"])
    assert table["loss"].min() == pytest.approx(incumbent["loss"])
