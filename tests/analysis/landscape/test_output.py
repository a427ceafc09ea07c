"""The figures and the command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe


def drawn(ax, gid):
    return next(artist for artist in ax.get_children() if artist.get_gid() == gid)


def test_the_terrain_predicts_untried_pipelines_and_covers_only_the_runs_space(classic, plant, atlas):
    part = classic.restrict(["KNN", "MLP"])
    losses = {p: 0.1 if p.predictor == "KNN" else 0.4 for p in part.sample(100, 0, True)}
    ground = pe.landscape(plant(part, losses), atlas).terrain
    untried = [p for p in classic.sample(300, 1, True) if p not in losses]
    ranks = pd.Series(ground.ranks[ground.grid.cells(atlas.place(untried))])
    by_predictor = ranks.groupby([p.predictor for p in untried])
    assert by_predictor.max()["KNN"] < 0.4 and by_predictor.min()["MLP"] > 0.6
    assert by_predictor.count()["AdaBoost"] == 0


def test_losses_without_a_pattern_get_no_terrain(grid, plant, atlas):
    losses = dict(zip(grid.sample(60), np.random.default_rng(0).random(60), strict=True))
    ax = pe.plot.surface(pe.landscape(plant(grid, losses), atlas))
    assert not ax.images and len(drawn(ax, "losses").get_offsets()) == 60
    assert "no terrain" in ax.get_legend().get_texts()[0].get_text()


def test_optima_and_basins_are_drawn_where_they_lie(two_wells, wells, atlas):
    ax = pe.plot.optima(two_wells)
    assert np.array(drawn(ax, "optima").get_offsets())[::-1] == pytest.approx(atlas.place(wells[:2]))
    assert len(drawn(ax, "basins").get_segments()) == 480
    assert drawn(ax, "best").get_xydata() == pytest.approx(atlas.place(wells[:1]))
    with pytest.raises(pe.PipeembError, match="Did you mean 'one-hot'"):
        pe.plot.optima(two_wells, "onehot")


def test_a_maximised_sample_is_shown_as_scores_with_its_failures(grid, wells, plant, atlas):
    first, *others = grid.sample(40)
    results = {p: wells[2][p] - 1 for p in others} | {first: "crashed"}
    ax = pe.plot.surface(pe.landscape(plant(grid, results, metric="accuracy", maximised=True), atlas))
    assert drawn(ax, "losses").get_array().min() > 0.6
    assert np.array(drawn(ax, "failed").get_offsets()) == pytest.approx(atlas.place([first]))
    assert any("sample" in text.get_text() for text in ax.texts)


def test_the_charts_draw_the_tables(two_wells):
    bars = pe.plot.importance(two_wells).patches
    assert [bar.get_width() for bar in bars] == list(two_wells.importance["share"].head(10))
    assert list(pe.plot.agreement(two_wells).lines[0].get_xdata()) == list(two_wells.agreement["neighbours"])
    lines = {line.get_label(): line.get_xdata()[0] for line in pe.plot.prediction(two_wells).lines}
    assert lines["mean of all (control)"] == two_wells.prediction["rmse"].iloc[-1]


@pytest.fixture
def table(classic, wells, tmp_path, monkeypatch):
    """The two wells as another tool's table of accuracies."""
    monkeypatch.chdir(tmp_path)
    rows = [classic.to_config(p) | {"accuracy": 1 - loss} for p, loss in wells[2].items()]
    pd.DataFrame(rows).to_csv("runs.csv", index=False)
    return "runs.csv", "--space", "classic"


def test_the_command_reads_another_tools_table_and_overwrites_nothing(table, wells, run_cli):
    status, output, _ = run_cli("landscape", "--json", *table)
    result = json.loads(output)
    assert status == 0 and result["maximised"] and not result["complete"]
    assert result["optima"][0]["pipeline_id"] == wells[0].id
    assert len(pd.read_csv("pipeemb-out/landscape/landscape-pipelines.csv")) == 480

    status, _, errors = run_cli("landscape", *table, "--neighbours", 1, "--out", "pipeemb-out/landscape")
    assert status == 1 and "different settings (neighbours)" in errors
    status, output, _ = run_cli("landscape", *table, "--neighbours", 1)
    assert status == 0 and "The best local optima of the sample" in output and " 0.9 measured" in output
    assert Path("pipeemb-out/landscape-2/landscape.png").is_file()

    assert run_cli("plot", "pipeemb-out/landscape", "--out", "again.png")[0] == 0
    assert Path("again.png").read_bytes() == Path("pipeemb-out/landscape/landscape.png").read_bytes()
