"""`pipeemb plot FOLDER` draws what `analyse` and `study` drew."""

from pathlib import Path

import numpy as np
import pandas as pd

import pipeemb as pe
from pipeemb.analysis.study import findings
from pipeemb.files import write_csv


def test_an_analysis_is_drawn_again_from_its_folder_alone(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = pd.MultiIndex.from_product([["007", "NA", "-x"], list("ABCD")], names=["dataset", "predictor"])
    pd.Series(np.random.default_rng(0).random(12).round(3) / 2, cells, name="error").to_csv("known.csv")
    assert run_cli("analyse", "known.csv", "--only", "ranks", "--only", "challenge", "--out", "out")[0] == 0
    Path("known.csv").unlink()
    assert run_cli("plot", "out", "--out", "again.png")[0] == 0
    for name in ("ranks", "challenge"):
        assert Path(f"again-{name}.png").read_bytes() == Path(f"out/{name}.png").read_bytes()


def test_a_study_is_drawn_again_from_its_runs(run_cli, tmp_path):
    cells = pd.MultiIndex.from_product([["007", "b"], ["avatar", "guided"], [0, 1]])
    runs = cells.to_frame(False, ["dataset", "strategy", "seed"]).assign(group="small", status="ok")
    runs[["cv_loss", "test_loss"]] = np.random.default_rng(0).random((8, 2))
    runs = runs.assign(type=runs["strategy"], base=None, k=None, structure="KNN", problem=None)
    (tmp_path / "datasets").mkdir()
    status, _, errors = run_cli("plot", tmp_path)
    assert status == 1 and "Run that command again" in errors

    write_csv(tmp_path / "runs.csv", runs.assign(fold_losses="0.1 0.2"))
    pe.plot.save(
        pe.plot.study_ranks(findings(runs.assign(fold_losses=[[0.1, 0.2]] * 8))), tmp_path / "ranks.png"
    )
    assert run_cli("plot", tmp_path, "--out", tmp_path / "again.png")[0] == 0
    assert (tmp_path / "again.png").read_bytes() == (tmp_path / "ranks.png").read_bytes()
