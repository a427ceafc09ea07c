"""What the second release stored or computed, and users depend on. `released.json` is its record."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.optimise.contest import Contest
from pipeemb.optimise.plan import Budget
from pipeemb.optimise.searcher import Searcher
from pipeemb.surrogate.store import read_profiles

HERE = Path(__file__).parent
ATLASES = [(name, layout) for name in ("classic", "broad") for layout in ("structure", "behaviour")]
ATLASES += [(path.name, None) for path in sorted(HERE.glob("atlas-[12]*.safetensors"))]


def atlas_of(name, layout):
    return pe.load_atlas(name if layout else HERE / name, layout)


@pytest.fixture(scope="module")
def record():
    return json.loads((HERE / "released.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["classic", "broad"])
def test_ids_and_keys_stay(record, name):
    space, recorded = pe.load_space(name), record["spaces"][name]
    assert space.key == recorded["key"]
    assert space.restrict(space.predictors[:2]).key == recorded["culled key"]
    assert {text: space.parse(text).id for text in recorded["ids"]} == recorded["ids"]


@pytest.mark.parametrize(("name", "layout"), ATLASES)
def test_positions_stay(record, name, layout):
    atlas, recorded = atlas_of(name, layout), record["atlases"][f"{name} {layout}"]
    places = atlas.place(map(atlas.space.parse, recorded))
    assert places.ravel() == pytest.approx([each for place in recorded.values() for each in place], abs=1e-4)


def test_a_stored_surrogate_predicts_what_it_did(record):
    [(_, profiles)] = read_profiles(HERE / "v1.surrogate.safetensors")
    predicted = profiles.scores(list(map(pe.Pipeline.parse, record["surrogate"]))).mean(axis=1)
    assert predicted == pytest.approx(list(record["surrogate"].values()), abs=1e-4)


def test_a_comparison_opens_whole(record, tmp_path):
    trials = pe.read_trials(shutil.copy(HERE / "trials-v1-compared.sqlite", tmp_path / "trials.sqlite"))
    assert {name: run.loss for name, run in trials.runs.items()} == record["comparison"]["losses"]
    assert trials.frame["loss"].sum() == pytest.approx(record["comparison"]["sum"])


def test_a_culling_of_the_release_is_recognised_as_the_same(tmp_path):
    folder = shutil.copytree(HERE / "cull-v1", tmp_path / "cull")
    pe.cull(HERE / "v1.knowledge.csv", "leaderboard", 1).save(folder, draw=False)
    assert (folder / "culling.json").read_text() == (HERE / "cull-v1/culling.json").read_text()


def test_a_landscape_is_drawn_again(run_cli, tmp_path):
    status, _, errors = run_cli("plot", HERE / "landscape-v1", "--out", tmp_path / "landscape.png")
    assert status == 0, errors
    assert (tmp_path / "landscape.png").stat().st_size > 50_000


def test_a_culled_run_of_the_first_release_goes_on_in_its_own_space(tmp_path):
    """Its ensemble kept no base learner of its own. The table ranks as that release's knowledge did."""
    store = shutil.copy(HERE / "trials-v1-culled.sqlite", tmp_path / "trials.sqlite")
    (before,) = pe.read_trials(store).runs.values()
    order = [*before.kept, "KNN"]
    rows = [f"{name},{','.join(str((at + 1) / 10) for at in range(len(order)))}" for name in ("a", "b")]
    (tmp_path / "known.csv").write_text("\n".join([f"dataset,{','.join(order)}", *rows]))
    space, data = pe.load_space("broad"), pe.read_dataset("wine")
    contest = Contest(space, data.split()[0], k=4, knowledge=[tmp_path / "known.csv"])
    with Searcher(space, data, tmp_path, folds=2) as searcher:
        after = contest.run(searcher, *contest.entries(["leaderboard"]), Budget(2))
    assert (after.space.key, before.budget["trials"], after.budget["trials"]) == (before.space.key, 1, 2)


def test_knowledge_of_few_pipelines_is_culled_by_predictor_and_drawn(tmp_path):
    space = pe.load_space("classic")
    rows = [
        {"dataset": f"d{number}", "pipeline": pipeline.text, "loss": (at + number) % 7 / 10}
        for at, pipeline in enumerate(space.sample(12, stratified=True))
        for number in range(20)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "few.csv", index=False)
    kept = pe.cull(pe.read_knowledge(tmp_path / "few.csv", space=space), space=space)
    assert kept.strategy == "portfolio" and (kept.save(tmp_path / "out") / "knowledge.png").is_file()
