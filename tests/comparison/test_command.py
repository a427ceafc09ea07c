import base64
import gzip
import json
import pkgutil
import re
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.datasets import load_wine

import pipeemb as pe
from pipeemb.cli import commands

QUICK = ["--space", "classic", "--trials", "4", "--folds", "3"]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """The main job in a process of its own, with the modules that it had loaded by the end."""
    folder = tmp_path_factory.mktemp("compare")
    load_wine(as_frame=True).frame.to_csv(folder / "wine.csv", index=False)
    code = "import sys; from pipeemb.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["compare", "wine.csv", *QUICK, "--out", "out"]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    printed, modules = done.stdout.strip().rsplit("\n", 1)
    return folder, printed, modules.split()


def test_the_summary_reports_each_strategys_own_search(compared):
    folder, printed, _ = compared
    summary = pd.read_csv(folder / "out/summary.csv").set_index("strategy")
    trials = pe.read_trials(folder / "out")
    assert (
        ["avatar", "leaderboard", "landmarked", "narrowed", "guided"]
        == list(summary.index)
        == list(trials.runs)
    )
    for strategy, row in summary.iterrows():
        frame = trials.select(strategy).frame
        best, kept = frame[frame["pipeline_id"] == row["pipeline_id"]], row["kept"].split(", ")
        assert (len(best), best["loss"].mean()) == (3, pytest.approx(row["cv_loss"]))
        assert len(kept) == {"avatar": 5, "guided": 5, "narrowed": len(kept)}.get(strategy, 2)
        assert row["failed_pipelines"] == frame.query("status == 'crashed'")["pipeline_id"].nunique()
        assert {trials.pipeline(each).predictor for each in frame["pipeline_id"]} <= set(kept)
        assert row["best_pipeline"] == str(trials.pipeline(row["pipeline_id"]))
        assert 0 <= row["test_loss"] < 0.5
        assert f"{strategy.replace('avatar', '“no knowledge”')} kept" in printed
    assert "No winner is called" in printed and "avatar" not in printed


def test_it_draws_without_training_or_umap(compared):
    folder, _, modules = compared
    assert (folder / "out/map.png").read_bytes().startswith(b"\x89PNG")
    packed = re.search(r"H4sI[\w+/=]+", (folder / "out/explorer.html").read_text())
    assert b"leaderboard" in gzip.decompress(base64.b64decode(packed[0]))
    assert not {"umap", "torch", "numba"} & set(modules)
    assert sorted(path.name for path in folder.iterdir()) == ["out", "wine.csv"]


def test_the_same_command_repeats_no_work(compared, run_cli):
    folder, _, _ = compared
    before = pe.read_trials(folder / "out").frame
    status, printed, _ = run_cli("compare", folder / "wine.csv", *QUICK, "--out", folder / "out", "--json")
    assert status == 0
    assert [row["strategy"] for row in json.loads(printed)] == list(before["run"].unique())
    pd.testing.assert_frame_equal(pe.read_trials(folder / "out").frame, before)


@pytest.mark.parametrize("change", [["-k", "3"], ["--seed", "1"], ["--strategy", "baseline"]])
def test_other_settings_leave_the_results_alone(compared, run_cli, change):
    folder, _, _ = compared
    summary = (folder / "out/summary.csv").read_text()
    status, _, errors = run_cli("compare", folder / "wine.csv", *QUICK, *change, "--out", folder / "out")
    assert status == 1
    assert "different settings" in errors
    assert (folder / "out/summary.csv").read_text() == summary


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "absent.csv"),
        (["iris", "--target", "colour"], "colour"),
        (["iris", "--strategy", "leaderbord"], "Did you mean 'leaderboard'"),
        (["iris", "--strategy", "oracle"], "oracle does not apply"),
        (["iris", "-k", "6"], "5"),
        (["iris", "-k", "0"], "0"),
        (["iris", "--trials", "0"], "--trials"),
        (["iris", "--space", "broken.bnf"], "broken.bnf:1"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run_cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.bnf").write_text("<a> ::= <b>")
    status, printed, errors = run_cli("compare", "--space", "classic", *arguments)
    assert status != 0
    assert (printed, errors.count("\n")) == ("", 1)
    assert cause in errors
    assert [path.name for path in tmp_path.iterdir()] == ["broken.bnf"]


def test_help_loads_nothing_heavy():
    code = "import sys; from pipeemb.cli import main; main(['--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    words, listed = set(printed.split()), re.findall(r"^  (\w+)  ", printed, re.MULTILINE)
    assert listed[:2] == ["compare", "explore"]
    assert sorted(listed) == [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert not words & {"torch", "umap", "smac", "numba", "matplotlib", "numpy", "pandas", "sklearn"}
