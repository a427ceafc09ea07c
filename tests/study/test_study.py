import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.cli import main
from pipeemb.culling import PAPER_STRATEGIES
from pipeemb.study import estimate_cost, read_design, read_results, run_study

ROOT = Path(__file__).parents[2]
DESIGN = """
space = "classic"
strategies = ["baseline", "leaderboard", "oracle"]
knowledge = ["known.csv"]
k = 1
trials = 2
folds = 2

[datasets]
iris = "iris"
own = { file = "own.csv", target = "label", rows = 40 }
"""
KNOWLEDGE = """dataset,KNN,LogisticRegression,RandomForest,MLP,AdaBoost
own,0.3,0.1,0.4,0.4,0.4
other,0.1,0.3,0.4,0.4,0.4
"""


def write_study(folder, text=DESIGN):
    features = np.random.default_rng(0).normal(size=(60, 3))
    table = pd.DataFrame(features, columns=list("abc")).assign(
        label=np.where(features[:, 0] > 0, "up", "down")
    )
    table.to_csv(folder / "own.csv", index=False)
    (folder / "known.csv").write_text(KNOWLEDGE)
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    main(["study", str(write_study(folder)), "--out", str(folder / "out")])
    return folder


@pytest.fixture
def copied(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_report_says_what_the_searches_logged(finished):
    runs = pd.read_csv(finished / "out/runs.csv").set_index(["dataset", "strategy"])
    for dataset in ("iris", "own"):
        trials = pe.read_trials(finished / "out/datasets" / dataset)
        for name, run in trials.runs.items():
            row, best = runs.loc[dataset, name], trials.incumbents.query(f"run == '{name}'").iloc[-1]
            folds = trials.frame.query(f"run == '{name}' and pipeline_id == '{best['pipeline_id']}'")
            assert [row["cv_loss"], row["test_loss"]] == pytest.approx([best["loss"], run.info["test_loss"]])
            logged = folds.sort_values("fold")["loss"].tolist()
            assert list(map(float, row["fold_losses"].split())) == pytest.approx(logged, abs=1e-6)
    assert runs.loc["own", "kept"].dropna().to_dict() == {
        "leaderboard": "KNN",
        "oracle": "LogisticRegression",
    }


def test_a_strategy_that_cannot_start_is_a_failure_and_the_study_goes_on(finished):
    out = finished / "out"
    (failure,) = pd.read_csv(out / "failures.csv").itertuples()
    assert (failure.dataset, failure.strategy) == ("iris", "oracle")
    assert "oracle does not apply" in failure.problem and failure.problem in (out / "report.html").read_text()
    ranks = pd.read_csv(out / "ranks.csv").set_index(["dataset", "strategy"])
    assert ranks.loc[("iris", "oracle"), ["cv_rank", "test_rank"]].tolist() == [3, 3]


def test_it_draws_and_explores(finished):
    files = ["ranks.png", "explorer.html", "datasets/iris/map.png", "datasets/own/explorer.html"]
    files += ["summary.png", "map.png"]
    assert all((finished / "out" / name).stat().st_size > 10_000 for name in files)


def test_an_interrupted_study_reports_and_then_ends_as_if_never_stopped(finished, tmp_path, run_cli):
    design = read_design(write_study(tmp_path))

    def interrupt(line):
        if "leaderboard" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(design, tmp_path / "out", datasets=["own"], announce=interrupt)
    status, output, _ = run_cli(
        "study", tmp_path / "study.toml", "--report", "--no-maps", "--out", tmp_path / "out"
    )
    assert status == 0 and "1 of 6 runs have ended, and 0 failed" in output
    started = []
    run_study(design, tmp_path / "out", datasets=["own"], announce=started.append)
    assert started == ["[2/3] own: leaderboard, seed 0", "[3/3] own: oracle, seed 0"]
    resumed, whole = (
        read_results(design, folder / "out").query("dataset == 'own'").drop(columns="seconds")
        for folder in (tmp_path, finished)
    )
    pd.testing.assert_frame_equal(resumed, whole, check_dtype=False)


def test_r30_follows_a_search_of_its_own_budget(tmp_path):
    text = """
        space = "classic"
        strategies = ["r30"]
        trials = 1
        folds = 2
        r30.trials = 3
        datasets.iris = "iris"
    """
    design = read_design(write_study(tmp_path, text))
    run_study(design, tmp_path)
    trials = pe.read_trials(tmp_path / "datasets/iris")
    assert [run.info["trials"] for run in trials.runs.values()] == [3, 1]
    earlier = trials.pipeline(trials.incumbents.query("run != 'r30'")["pipeline_id"].iloc[-1])
    assert read_results(design, tmp_path)["structure"].tolist() == [" -> ".join(earlier.structure)]


def test_more_seeds_add_to_a_study(copied):
    edit(copied / "study.toml", "k = 1", "k = 1\nseeds = 2")
    cost = estimate_cost(read_design(copied / "study.toml"), copied / "out")
    assert cost["runs_left"].tolist() == [4, 3]  # the oracle is tried on iris again
    assert (cost["hours"] > 0).all()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("study.toml", "trials = 2", "trials = 3", "trials 2, not 3"),
        ("study.toml", "k = 1", "k = 2", "k for leaderboard 1, not 2"),
        ("known.csv", "other,0.1", "other,0.5", "another knowledge"),
        ("own.csv", "up", "high", "another dataset"),
        ("out/datasets/own/results.json", '"version": 1', '"version": 2', "Upgrade pipeemb"),
        ("out/datasets/own/results.json", '"runs"', '"ruins"', "is damaged"),
    ],
)
def test_results_of_other_settings_are_kept(copied, run_cli, file, old, new, message):
    edit(copied / file, old, new)
    before = [path.read_bytes() for path in sorted(copied.glob("out/**/*.*"))]
    status, _, errors = run_cli("study", copied / "study.toml", "--out", copied / "out")
    assert status == 1 and message in errors
    assert [path.read_bytes() for path in sorted(copied.glob("out/**/*.*"))] == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trials = 2", "trails = 2", "Did you mean 'trials'"),
        ("trials = 2", "", "no budget"),
        ("trials = 2", 'trials = "2"', "trials must be a whole number"),
        ("trials = 2", "trials = ", "not valid TOML"),
        ("trials = 2", "trials = 2\nseeds = 999999999", "the limit is 100,000"),
        ("trials = 2", "version = 2\nfuture = 1", "Upgrade pipeemb"),
        ("k = 1", "k = 6", "Choose k from 1 to 5"),
        ('"oracle"', '"orcale"', "Did you mean 'oracle'"),
        ('iris = "iris"', '"../iris" = "iris"', "cannot name a dataset"),
        ('iris = "iris"', 'iris = "iris"\nseeds = 3', "Move it above"),
        ('"own.csv"', '"gone.csv"', "gone.csv: no such file"),
        ('"known.csv"', '"gone.csv"', "gone.csv"),
        ("rows = 40", "row = 40", "Did you mean 'own.rows'"),
    ],
)
def test_mistakes_stop_a_study_before_it_starts(tmp_path, run_cli, old, new, message):
    edit(write_study(tmp_path), old, new)
    status, _, errors = run_cli("study", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert status == 1 and message in errors and errors.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_the_papers_design_costs_what_the_paper_says(run_cli, tmp_path):
    file = ROOT / "studies/paper.toml"
    status, output, errors = run_cli("study", file, "--estimate", "--json", "--out", tmp_path)
    assert status == 0 and "3,300 of 3,300 runs are left: 6,600 CPU hours" in errors
    assert len(json.loads(output)) == 20
    assert tuple(plan.name for plan in read_design(file).strategies) == PAPER_STRATEGIES


@pytest.mark.parametrize("name", ["six-strategies", "every-strategy"])
def test_the_small_studies_name_published_files(shared, name):
    design = read_design(ROOT / f"studies/{name}.toml", shared / "datasets")
    assert design.datasets and not any(source.missing_files for source in design.datasets)


def test_the_kept_results_are_of_the_whole_design(tmp_path):
    design = read_design(ROOT / "studies/every-strategy.toml")
    kept, grid = pd.read_csv(ROOT / "studies/results/every-strategy.csv"), ["dataset", "strategy", "seed"]
    assert kept[grid].to_numpy().tolist() == read_results(design, tmp_path)[grid].to_numpy().tolist()
    assert set(kept["status"]) == {"ok"} and set(kept["pipelines"]) == {design.budget.trials}


def test_the_first_formats_open():
    folder = ROOT / "tests/formats/study-v1"
    runs = read_results(read_design(folder / "study.toml"), folder)
    assert runs["status"].tolist() == ["ok", "failed"]
    assert np.mean(runs.loc[0, "fold_losses"]) == pytest.approx(runs.loc[0, "cv_loss"])
