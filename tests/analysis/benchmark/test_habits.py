import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import pipeemb as pe

CLAIMS = ("closes in", "keeps to the bounds", "repeats itself", "never reaches")


def test_each_habit_is_told_of_the_optimiser_that_has_it(explorer):
    lines = {line.split()[0]: line for line in explorer.summary.lines()}
    told = {name: [claim for claim in CLAIMS if claim in lines[name]] for name in explorer.ranking}
    assert told == {
        "random": [],
        "closer": ["closes in"],
        "repeater": ["repeats itself"],
        "edger": ["keeps to the bounds", "never reaches"],
    }
    assert "100% of trials lie at the lower bound of a" in lines["edger"]
    assert explorer.benchmark.habits.loc["repeater", "repeats"] == pytest.approx(15 / 40)


def test_routes_lead_to_the_best_and_random_search_has_none(explorer):
    where = explorer.benchmark.whereabouts
    assert set(where.routes["optimiser"]) <= {"closer", "edger"} and len(where.ends) == 48
    route = where.routes.query("optimiser == 'closer'").iloc[0]
    best = where.ends.query("best")[["x", "y"]].mean().to_numpy()
    assert np.linalg.norm(route["late"] - best) < np.linalg.norm(route["early"] - best) / 2


def test_it_tells_what_matters_on_all_tasks_from_what_does_on_some(explorer):
    matters = explorer.benchmark.importance_by_task > 0
    assert {name: list(row.index[row]) for name, row in matters.iterrows()} == {
        "a": ["t0", "t1", "t2"],
        "b": ["t0", "t1", "t2"],
        "c": ["t0"],
    }
    assert "on some tasks only: c on t0." in str(explorer.summary)
    assert explorer.summary.importance.index[0] == "a"


def test_the_advised_space_is_smaller_and_keeps_every_tasks_best(explorer, planted):
    advised, tried = explorer.advice.space, explorer.trials.to_frame()
    kept = tried["pipeline_id"].map(lambda key: explorer.trials.pipeline(key) in advised)
    assert kept[tried.groupby(tried["run"].str[:2])["loss"].idxmin()].all() and not kept.all()


@pytest.mark.parametrize(("draw", "width"), [("optimisers", 3.4), ("optimisers", 7), ("benchmark", 3.4)])
def test_the_figures_fit_a_page_and_no_words_collide(explorer, draw, width):
    figure = getattr(pe.plot, draw)(explorer.benchmark, width=width)
    assert figure.get_figwidth() == width and figure.get_figheight() <= 9
    boxes = [text.get_window_extent() for text in figure.texts]
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 and box.y0 >= 0 for box in boxes)
    assert not any(one.padded(-1).overlaps(other.padded(-1)) for one, other in combinations(boxes, 2))
    assert "closer" in {text.get_text() for text in figure.findobj(Text)}


def test_past_a_figures_limit_the_command_writes_all_the_rest(
    planted, tmp_path, run_cli, monkeypatch, caplog
):
    monkeypatch.setattr("pipeemb.plot.whereabouts.MOST_OPTIMISERS", 1)
    planted.query("seed < 2 and trial < 20 and optimiser < 'r'").to_csv(tmp_path / "runs.csv", index=False)
    status, output, errors = run_cli("explore", tmp_path / "runs.csv", "--out", tmp_path / "out", "--json")
    assert status == 0 and "map.png is not drawn" in errors and "Grouped 12 runs" in caplog.text
    assert {row["optimiser"] for row in json.loads(output)} == {"closer", "edger"}
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert {"summary.png", "explorer.html", "advised.json", "standings.csv"} <= written
    assert pd.read_csv(tmp_path / "out/ranking.csv").iloc[-1].tolist() == [20, 1, 2]
