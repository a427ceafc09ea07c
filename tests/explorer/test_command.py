"""From a study to a better space, and the follow-up on the same map."""

import re
import runpy
import subprocess
import sys

import numpy as np
import optuna
import pytest
from PIL import Image

import pipeemb as pe
from pipeemb.analysis.regions import survey


def loss(values):
    """It is lowest at the lower bound of `leaf`, so the advice widens that."""
    return (np.log10(values["rate"]) + 1) ** 2 + 0.15 * values["leaf"]


def original(trial):
    rate, leaf = trial.suggest_float("rate", 1e-4, 10, log=True), trial.suggest_int("leaf", 20, 80)
    return {"rate": rate, "leaf": leaf, "noise": trial.suggest_float("noise", 0, 1)}


def study(suggest, count, name):
    made = optuna.create_study(study_name=name, sampler=optuna.samplers.RandomSampler(count))
    made.optimize(lambda trial: loss(suggest(trial)), count)
    return made


def stored(made, path):
    optuna.create_study(storage=f"sqlite:///{path}", study_name=made.study_name).add_trials(made.trials)
    return path


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("pipeemb.explorer.folder._png", lambda *_: b"")


def test_the_advised_follow_up_lands_on_the_same_map_with_the_cut_ground_grey(tmp_path, run_cli, no_figures):
    first, out = stored(study(original, 80, "first"), tmp_path / "first.db"), tmp_path / "out"
    status, printed, notes = run_cli("explore", first, "--out", out)
    assert status == 0 and "variation in rank: leaf (" in printed and "Search rate in" in printed
    assert "cross-validated" in notes and f"--atlas {out / 'map.atlas.safetensors'}" in notes
    before = pe.load_atlas(out / "map.atlas.safetensors")
    tried = list(pe.read_trials(first).pipelines.values())

    advised = runpy.run_path(out / "advised_optuna.py")["suggest"]
    second = stored(study(lambda trial: advised(trial, widen=True), 30, "second"), tmp_path / "second.db")
    followed = pe.explore(second, atlas=out / "map.atlas.safetensors")
    assert followed.trials.to_frame()["leaf"].min() < 20
    assert np.array_equal(followed.atlas.place(tried), before.place(tried))
    kept = survey(followed.atlas, followed.trials.runs["second"].space).references["kept"].to_numpy()
    rates = np.array([followed.atlas.space.params(each)["rate"] for each in followed.atlas.references])
    assert kept.any() and not kept[rates < 1e-3].any()

    status, _, notes = run_cli(
        "explore", first, second, "--atlas", out / "map.atlas.safetensors", "--out", out
    )
    assert status == 0 and "no point has moved" in notes
    status, _, notes = run_cli("explore", first, second, "--out", out)
    assert status == 0 and "refitted" in notes
    assert np.array_equal(pe.load_atlas(out / "previous.atlas.safetensors").place(tried), before.place(tried))
    assert "refitted" not in run_cli("explore", first, second, "--out", out)[2]


def test_python_writes_the_folder_that_the_command_writes(tmp_path, run_cli, no_figures):
    source = stored(study(original, 40, "first"), tmp_path / "first.db")
    assert run_cli("explore", source, "--out", tmp_path / "command")[0] == 0
    folder = pe.explore(source).save(tmp_path / "python")
    for path in (tmp_path / "command").glob("[!.]*"):
        assert path.suffix == ".safetensors" or (folder / path.name).read_bytes() == path.read_bytes()
    with pytest.raises(pe.PipeembError, match="other runs"):
        pe.explore(study(original, 40, "second")).save(folder)


def test_the_folder_of_findings_is_not_taken_for_a_run(tmp_path, no_figures):
    folder = pe.explore(study(original, 12, "first")).save(tmp_path)
    with pytest.raises(pe.PipeembError, match="Give the run that it read"):
        pe.read_trials(folder)


def test_a_usual_study_loads_no_heavy_library_and_is_told_before_it_is_drawn(tmp_path):
    """In a process of its own, which may also make copies of itself. They report their imports too."""
    source, out = stored(study(original, 60, "usual"), tmp_path / "usual.db"), tmp_path / "out"
    command = [sys.executable, "-u", "-X", "importtime", "-m", "pipeemb", "explore", source, "--out", out]
    printed = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    loaded = set(re.findall(r"\| +([\w.]+)$", printed, re.MULTILINE))
    heavy = {"sklearn", "scipy.stats._stats_py", "scipy.optimize._minimize", "ConfigSpace", "optuna", "torch"}
    assert "matplotlib.axes" in loaded and not loaded & {*heavy, "numba", "matplotlib.pyplot"}
    assert printed.index("Search rate in") < printed.index(" matplotlib.")
    assert all(Image.open(out / name).getextrema()[0][0] < 50 for name in ("map.png", "summary.png"))
    assert (out / "explorer.html").read_text(encoding="utf-8") == pe.explore(source).html
