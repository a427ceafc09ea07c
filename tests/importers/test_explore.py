import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pipeemb as pe
from pipeemb.atlas import choosing
from pipeemb.explorer import explore

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def knn_run(tmp_path, classic, write_smac):
    smaller = classic.restrict("KNN")
    configs = map(smaller.to_config, smaller.sample(6))
    return write_smac(tmp_path / "knn", smaller.configspace_dict(), list(configs))


def test_a_run_on_a_shipped_grammar_is_drawn_without_training(tmp_path, knn_run, snapshot):
    before = snapshot(knn_run)
    code = (
        "import sys; from pipeemb.cli import main; main();"
        "assert not {'torch', 'umap', 'numba', 'smac', 'ConfigSpace'} & sys.modules.keys()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "explore", knn_run, "--json"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    (row,) = json.loads(done.stdout)
    assert (row["run"], row["best"], row["path"]) == ("knn", pytest.approx(1 / 7), "running best")
    written = {path.name for path in (tmp_path / "pipeemb-out" / "explore-knn").iterdir()}
    assert written > {"map.png", "summary.png", "explorer.html", "map.atlas.safetensors", "advised.json"}
    assert snapshot(knn_run) == before


def test_only_more_of_the_same_replaces_results(tmp_path, knn_run, run_cli):
    other, out = shutil.copytree(knn_run, tmp_path / "other"), tmp_path / "out"
    assert run_cli("explore", knn_run, "--out", out)[0] == 0
    assert "other runs" in run_cli("explore", other, "--out", out)[2]
    assert "different settings (atlas)" in run_cli("explore", knn_run, "--atlas", "classic", "--out", out)[2]
    assert run_cli("explore", other, knn_run, "--out", out)[0] == 0
    shutil.copy(FORMATS / "settings-v1.json", out / "explore.settings.json")
    assert "other runs" in run_cli("explore", knn_run, "--out", out)[2]
    (out / "explore.settings.json").write_text('{"version": 2}')
    assert "newer pipeemb" in run_cli("explore", knn_run, "--out", out)[2]
    (out / "explore.settings.json").unlink()
    assert "another command" in run_cli("explore", knn_run, "--out", out)[2]


def test_a_pinned_atlas_that_lacks_the_run_says_why(tmp_path, definition, write_smac, run_cli):
    folder = write_smac(tmp_path / "run", definition, [{"model": "knn"}])
    status, _, errors = run_cli("explore", folder, "--atlas", "classic", "--out", tmp_path / "out")
    assert status == 1 and "classic" in errors and errors.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_more_trials_move_no_point_until_they_leave_the_inferred_space(tmp_path, monkeypatch, caplog):
    def quick_atlas(space):
        atlas = pe.Atlas.fit(space, pe.train(space, steps=0), references=100)
        atlas.save(choosing.cache_folder() / f"{space.key}{choosing.SUFFIX}")
        return atlas

    def places(*more):
        rows = [f"svm,{size},,0.5" for size in (0.5, 2.5, 7.5)] + [
            "tree,,gini,0.4",
            "tree,,entropy,0.3",
            *more,
        ]
        (tmp_path / "trials.csv").write_text("\n".join(["model,C,split,loss", *rows]))
        explorer = explore(tmp_path / "trials.csv", layout="structure")
        assert explorer.trials.runs["trials"].space.key == explorer.atlas.space.key  # so nothing is grey
        return explorer.atlas.place(list(explorer.trials.pipelines.values())[:5])

    monkeypatch.setenv("PIPEEMB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(choosing, "_new_atlas", quick_atlas)
    first = places()
    assert np.array_equal(places("svm,0.25,,0.2", "svm,9.5,,0.1", "svm,8.5,,0.1"), first)
    assert "refitted" not in caplog.text
    places("svm,5000,,0.1")
    assert "refitted" in caplog.text


@pytest.mark.parametrize("suffix", [".bnf", ".pcs", ".yaml"])
def test_a_broken_space_is_not_read_again_as_a_table_of_trials(tmp_path, suffix):
    path = tmp_path / f"space{suffix}"
    path.write_text("C,loss\n" + "".join(f"{n * 7 % 11 + 0.5},{1 / (n + 2)}\n" for n in range(10)))
    with pytest.raises(pe.PipeembError, match=path.name):
        pe.load_space(path)
