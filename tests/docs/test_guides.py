"""Runs each guide's blocks in order, in an empty folder, and checks what the guide says they produce."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import pipeemb as pe

GUIDES = Path(__file__).parents[2] / "docs" / "guides"
INTERPRETERS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Follow a guide and return all that it printed. A block that starts with `# NAME.EXT` is that file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PIPEEMB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("PYTHONHASHSEED", "0")  # or SMAC takes another course each time

    def run(guide, **smaller):
        printed = ""
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", (GUIDES / guide).read_text(), re.S | re.M):
            for setting, value in smaller.items():
                block = re.sub(rf"^{setting} = .*", f"{setting} = {value}", block, flags=re.M)
            if name := re.match(r"[#%] (\S+\.\w+)\n", block):
                Path(name[1]).write_text(block)
                continue
            done = subprocess.run([*INTERPRETERS[language], block], capture_output=True, text=True)
            assert done.returncode == 0, block + done.stderr
            printed += done.stderr + done.stdout
        return printed

    return run


def has_picture(path):
    with Image.open(path) as image:
        return image.convert("L").getextrema()[0] < 100


def test_every_guide_is_followed_here():
    assert all(f'follow("{guide.name}"' in Path(__file__).read_text() for guide in GUIDES.glob("*.md"))


def test_own_grammar(follow):
    printed = follow("own-grammar.md")
    assert float(re.search(r"Prototypes\(per_class=2\) +ok (\S+)", printed)[1]) < 0.1
    assert "Prototypes" in pe.load_encoder("mine.encoder.safetensors").space.predictors
    table = pd.read_csv("check/correlations.csv").query("metric == 'euclidean'")
    spearman = table.set_index("vectors")["spearman"]
    assert spearman["encoder"] > max(0.95, spearman["one-hot"], spearman["token counts"])
    assert has_picture("check/distances.png")


def test_own_data(follow):
    printed = follow("own-data.md")
    assert "left out column 'Sample ID'" in printed and "'GRIGNOLINO' are read as 'Grignolino'" in printed
    summary = pd.read_csv("results/summary.csv")
    assert summary["strategy"].tolist() == ["avatar", "leaderboard"]
    assert summary["test_loss"].max() < 0.4  # the commonest class alone gives 0.6
    assert "No winner" in printed and "Classes: Barbera Barolo Grignolino" in printed
    assert has_picture("results/map.png") and Path("results/explorer.html").is_file()


def test_smac_run(follow):
    printed = follow("smac-run.md")
    for seed in range(3):
        logged = json.loads(Path(f"smac3_output/wine/{seed}/intensifier.json").read_text())["trajectory"]
        row = re.search(rf"wine/{seed} +SMAC +20 +20 +0 +(\S+)", printed)
        assert float(row[1]) == pytest.approx(logged[-1]["costs"][0], rel=1e-3)
    atlas = pe.load_atlas("explored/map.atlas.safetensors")
    assert atlas.kind == "panels" and "no map of" not in printed  # neither figure had to train an encoder
    assert has_picture("explored/map.png") and has_picture("seed-0.png")
    assert Path("explored/explorer.html").is_file()


def test_own_knowledge(follow):
    printed = follow("own-knowledge.md")
    past = pe.read_knowledge("culled/knowledge.csv")
    assert set(past.datasets) == {"iris", "breast_cancer", "digits"} and "What went is predicted" in printed
    smaller, first = pe.load_space("culled/space.json"), json.loads(Path("culled/first.json").read_text())
    assert sum(each in smaller for each in past.pipelines.values()) < len(past.pipelines) * 0.8
    tried = pe.read_trials("new.db", space=smaller)
    assert tried.to_frame()["status"].eq("ok").all()
    assert smaller.from_config(first[0]) in tried.pipelines.values()
    assert float(re.search(r"Best: (\S+)", printed)[1]) < 0.1
    assert len(pe.read_knowledge("mine.csv").measurements) == 15


def test_nas_bench_201(follow, shared):
    Path("nas-bench-201.csv.gz").symlink_to(shared / "evolved/nas-bench-201.csv.gz")
    printed = follow("nas-bench-201.md", SEEDS=2, TRIALS=25)
    assert "18 runs: 3 optimisers (random, TPE and evolution) on 3 tasks" in printed
    means = (
        pd.read_csv("nas.csv").groupby(["task", "optimiser", "seed"])["error"].min().unstack().mean(axis=1)
    )
    ranks = means.round(9).unstack().rank(axis=1).mean().to_dict()
    assert pd.read_csv("nas/ranking.csv", index_col=0).loc[25].to_dict() == pytest.approx(ranks)
    assert has_picture("nas/map.png") and has_picture("nas/summary.png")


def test_paper_figure(follow):
    follow("paper-figure.md")
    for name in ("column.pdf", "curves.pdf"):
        content = Path(name).read_bytes()
        width, height = map(float, re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", content).groups())
        assert width / 72 == pytest.approx(3.4) and height / 72 <= 9
        assert b"/FontFile2" in content and b"/Type3" not in content


def test_the_gallery_holds_just_the_pictures_of_its_page_and_they_are_small():
    docs = GUIDES.parent
    shown = {docs / link for link in re.findall(r"images/gallery/[\w.]+", (docs / "gallery.md").read_text())}
    assert shown and shown == set((docs / "images/gallery").iterdir())
    assert all(has_picture(path) and path.stat().st_size < 150_000 for path in shown)


def test_optuna_one_model(follow):
    printed = follow("optuna-one-model.md")
    assert "Search C in" in printed and "Consider widening C" in printed
    advised, trials = pe.load_space("explored/advised.json"), pe.read_trials("study.db")
    second = trials.select("second")
    assert len(second) > 30 and all(pipeline in advised for pipeline in second.pipelines.values())
    assert not all(pipeline in advised for pipeline in trials.pipelines.values())
    assert has_picture("explored/map.png") and has_picture("both/map.png")


def test_lightgbm_xgboost(follow):
    pytest.importorskip("lightgbm")
    printed = " ".join(follow("lightgbm-xgboost.md").split())
    assert float(re.search(r"Best: (\S+)", printed)[1]) < 57  # the library's defaults give 59
    assert "names are LightGBM's" in printed and "subsample has no effect" in printed
    assert len(json.loads(Path("explored/advised_first.json").read_text())) == 5
    assert has_picture("explored/map.png") and Path("explored/advised_optuna.py").is_file()


def test_recursive_grammar(follow):
    printed = follow("recursive-grammar.md")
    assert "LogisticRegression" in printed and "[[2.]]" in printed
    assert has_picture("map.png") and has_picture("edits.png")
