import json
from pathlib import Path

import numpy as np
import pytest

import pipeemb as pe
from pipeemb.atlas import UmapSettings, choose_atlas, stored_atlas
from pipeemb.atlas.atlas import FORMAT_VERSION
from pipeemb.atlas.choosing import cache_folder
from pipeemb.atlas.structure import learning
from pipeemb.embed.storage import read_state, write_state

SAVED = Path(__file__).parents[1] / "formats" / "atlas-1.safetensors"
NUMERIC = """
<pipeline> ::= <classifier>
<classifier> ::= SVC <C> <gamma> <kernel> | KNN <k> <weights>
<C> ::= LOGFLOAT(0.001, 1000)
<gamma> ::= LOGFLOAT(0.0001, 1)
<kernel> ::= rbf | poly | sigmoid
<k> ::= RANDINT(1, 99)
<weights> ::= uniform | distance
"""


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(learning, "_STEPS", 120)


def grammar(folder, text, name="space"):
    (folder / f"{name}.bnf").write_text(text)
    return pe.load_space(folder / f"{name}.bnf")


def flat_space(folder, choices):
    parameters = [
        {"type": "categorical", "name": "depth", "choices": choices},
        {"type": "categorical", "name": "bootstrap", "choices": ["yes", "no"]},
    ]
    (folder / "flat.json").write_text(
        json.dumps({"hyperparameters": parameters, "conditions": [], "forbiddens": []})
    )
    return pe.load_space(folder / "flat.json")


def test_a_sweep_of_one_number_moves_across_the_map_in_small_steps(tmp_path):
    space = grammar(tmp_path, NUMERIC)
    atlas = pe.Atlas.fit(space, pe.train(space, steps=0), references=500)
    sweep = atlas.place(
        space.parse(f"SVC(C={c:.4g}, gamma=0.01, kernel=rbf)") for c in np.logspace(-3, 3, 40)
    )
    extent = np.linalg.norm(np.ptp(sweep, axis=0))
    assert extent > 0.05 * np.ptp(atlas.positions, axis=0).max()
    assert 0 < np.linalg.norm(np.diff(sweep, axis=0), axis=1).max() < extent / 5
    assert atlas.quality.unseen and atlas.quality.trustworthiness > 0.95


@pytest.mark.parametrize(
    "text",
    [
        "<p> ::= Only",
        "<p> ::= A | B",
        "<p> ::= <s> <c>\n<s> ::= '' | Scale\n<c> ::= A <n> | B <n>\n<n> ::= 1 | 2 | 3 | 4 | 5 | 6 | 7",
    ],
)
def test_a_tiny_space_gives_each_pipeline_its_own_place(tmp_path, text):
    space = grammar(tmp_path, text)
    atlas = pe.Atlas.fit(space, pe.train(space, steps=0))
    points = atlas.place(space)
    assert len(np.unique(points.round(2), axis=0)) == space.size
    assert not atlas.quality.unseen
    pe.plot.save(pe.plot.space(atlas), tmp_path / "map.png", dpi=50)


def test_the_seed_decides_the_map(tmp_path):
    space = flat_space(tmp_path, list("abcdefgh"))
    encoder = pe.train(space, steps=0)
    first, again, other = (pe.Atlas.fit(space, encoder, seed).positions for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_flat_space_is_one_disc_that_a_parameter_colours(tmp_path):
    space = flat_space(tmp_path, list("abc"))
    ax = pe.plot.space(pe.Atlas.fit(space, pe.train(space, steps=0)), "depth")
    assert len(ax.patches) == 1
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b", "c"]


def test_an_encoder_of_another_space_is_refused(tmp_path):
    with pytest.raises(pe.PipeembError, match="classic"):
        pe.Atlas.fit(grammar(tmp_path, "<p> ::= A | B"), pe.load_encoder("classic"))


@pytest.mark.parametrize("wrong", [{"neighbours": 1}, {"min_distance": float("nan")}, {"metric": "cosin"}])
def test_bad_umap_settings_are_refused(wrong):
    with pytest.raises(pe.PipeembError):
        UmapSettings(**wrong)


def test_a_culling_of_a_shipped_space_gets_the_shipped_map(classic, broad):
    assert choose_atlas(classic.restrict(["MLP"]), "structure").space.key == classic.key
    assert choose_atlas(broad.restrict(["RandomForest"]), "structure").space.key == broad.key


def test_a_cached_map_serves_until_trials_fall_outside_it(tmp_path, make_trials, monkeypatch, caplog):
    monkeypatch.setattr("pipeemb.atlas.choosing._BRIEF_STEPS", 0)
    monkeypatch.setenv("PIPEEMB_CACHE", str(tmp_path / "cache"))
    first, narrower, wider = (flat_space(tmp_path, list(letters)) for letters in ("abc", "ab", "abcd"))
    places = choose_atlas(first, "structure").place(narrower)
    assert np.array_equal(choose_atlas(narrower, "structure").place(narrower), places)
    assert "refitted" not in caplog.text and len(list(cache_folder().iterdir())) == 1

    run = make_trials(wider, {"run": [(pipeline, [0.1]) for pipeline in wider]})
    assert choose_atlas(run, "structure").space.key == wider.key
    assert "refitted" in caplog.text
    assert np.array_equal(choose_atlas(narrower, "structure").place(narrower), places)

    assert stored_atlas(wider, narrower, inferred=True).space.key == first.key

    (cache_folder() / f"{wider.key}.atlas.safetensors").write_text("cut short")
    assert choose_atlas(wider, "structure").space.key == wider.key
    assert "damaged" in caplog.text


def test_the_map_command_tunes_and_overwrites_no_other_map(tmp_path, run_cli, monkeypatch):
    monkeypatch.setattr(learning, "_STEPS", 10)
    pe.train(flat_space(tmp_path, list("abcdefgh")), steps=0).save(tmp_path / "encoder")
    command = ["map", "--encoder", tmp_path / "encoder", "--out", tmp_path / "atlas", "--json"]
    status, output, _ = run_cli(*command, "--tune")
    rows = json.loads(output)
    (chosen,) = (row for row in rows if row["chosen"])
    assert status == 0 and len(rows) == 9
    assert chosen == max(rows, key=lambda row: row["trustworthiness"] + row["spearman"])
    assert pe.load_atlas(tmp_path / "atlas").made_with["neighbours"] == chosen["neighbours"]

    saved = (tmp_path / "atlas").read_bytes()
    status, _, errors = run_cli(*command, "--seed", 1)
    assert status == 1 and "another map" in errors and (tmp_path / "atlas").read_bytes() == saved


def test_the_first_format_opens_whole():
    atlas = pe.load_atlas(SAVED)
    assert {island.title for island in atlas.islands} == {"A", "B", "Scale -> A", "Scale -> B"}
    assert set(atlas.references) == set(atlas.space) and atlas.quality.pipelines == atlas.space.size == 8
    assert np.allclose(atlas.place(atlas.references), atlas.positions, atol=1e-4)
    assert np.allclose(atlas.place(atlas.space), atlas.everything, atol=1e-4)


@pytest.mark.parametrize("kind", ["circles", "landscape", "panels"])
def test_the_second_format_opens_whole(kind):
    atlas = pe.load_atlas(SAVED.with_name(f"atlas-2-{kind}.safetensors"))
    assert atlas.kind == kind and np.allclose(atlas.place(atlas.references), atlas.positions, atol=1e-4)
    assert str(atlas.quality)[1:] in atlas.small_print
    if kind == "panels":
        assert [axis.label[:7] for axis in atlas.regions[0].axes] == ["a", "typical"]
    if kind == "landscape":
        assert "forests" in " ".join(part.name for part in atlas.parts)


def test_a_newer_format_is_refused(tmp_path):
    write_state(tmp_path / "newer", "atlas", FORMAT_VERSION + 1, *read_state(SAVED, "atlas", FORMAT_VERSION))
    with pytest.raises(pe.PipeembError, match="newer pipeemb"):
        pe.load_atlas(tmp_path / "newer")
