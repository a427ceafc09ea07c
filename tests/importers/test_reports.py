"""Small files in the shape of those that people publish, each with its right reading."""

import json
from pathlib import Path

import pytest

import pipeemb as pe

REPORTS = Path(__file__).with_name("reports")
ANSWERS = json.loads((REPORTS / "expected.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_the_right_reading(name):
    answer = dict(ANSWERS[name])
    trials = pe.read_trials(REPORTS / name, **answer.pop("options", {}))
    (run,) = trials.runs.values()
    assert answer.pop("shows", "") in " ".join(map(str, trials.pipelines.values()))
    found = {
        "trials": len(trials.frame),
        "best": pytest.approx(trials.best.score),
        "direction": "maximise" if run.maximised else "minimise",
        "parameters": sorted(trials.space.parameters),
        "best_step": trials.finals["step"].iloc[0],
        "pipelines": len(trials.pipelines),
        "status": trials.frame["status"].value_counts().to_dict(),
    }
    assert {key: found[key] for key in answer} == answer


@pytest.mark.parametrize(
    ("name", "trial", "budget"),
    [
        ("keras-tuner-folder", "04", 3),
        ("ray-folder", "aa11b_00004", 1),
        ("ray-status-table.csv", "fit_aa11b_00004", 9),
        ("hpbandster-folder", "(0, 0, 4)", 3),
        ("flaml-log.log", 4, 500),
        ("syne-tune-results.csv", 4, 2),
        ("config-id-column.csv", 5, 9),
        ("smac-promoted-incumbent", 24, 27),
    ],
)
def test_the_best_trial_has_its_own_id_and_budget(name, trial, budget):
    trials = pe.read_trials(REPORTS / name)
    frame = trials.to_frame()
    assert frame.loc[frame["loss"] == trials.best.loss, ["trial", "budget"]].to_numpy().tolist() == [
        [trial, budget]
    ]
