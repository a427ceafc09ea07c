"""`pipeemb evaluate`, and the knowledge that it and the project measure."""

import json
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

import pipeemb as pe
from pipeemb.evaluate import LANDMARKERS, landmark, make_folds, score
from pipeemb.evaluate.metrics import metrics_for
from pipeemb.evaluate.protocol import Protocol
from pipeemb.knowledge import measuring, systematic
from pipeemb.knowledge.systematic import measure_defaults


def test_the_command_prints_scikit_learns_losses_and_the_cause_of_a_crash(run_cli, wine):
    status, out, _ = run_cli(
        "evaluate", "wine", "PCA(features=99) -> KNN", "GaussianNB", "--json", "--workers", 2
    )
    crashed, bayes = json.loads(out)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    assert bayes["losses"] == pytest.approx(1 - cross_val_score(GaussianNB(), wine.X, wine.y, cv=folds))
    assert (status, crashed["status"], crashed["loss"], len(crashed["losses"])) == (1, "crashed", None, 1)
    assert "n_components=99" in crashed["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["KNM"], "Did you mean 'KNN'?"),
        (["KNN(k=3)"], "Unknown KNN parameter 'k'"),
        (["KNN -> PCA"], "must end with a predictor"),
        (["PCA(features=1.5) -> KNN"], "neither a share"),
        (["KNN("], "Cannot read the pipeline"),
        (["KNN", "--metric", "auc"], "Unknown metric 'auc'"),
        (["KNN", "--folds", 51], "too few for 51 folds"),
        (["KNN", "--out", "x.csv"], "Give no pipeline"),
        (["--source"], "exactly one pipeline"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, run_cli):
    status, out, err = run_cli("evaluate", "iris", *arguments)
    assert status != 0 and out == "" and message in err and err.count("\n") == 1


def test_users_add_datasets_and_resume_but_never_mix_settings(run_cli, tmp_path, monkeypatch):
    space, out = tmp_path / "two.bnf", tmp_path / "mine.csv"
    space.write_text("<model> ::= GaussianNB | LDA\n")

    def evaluate(name, *options):
        return run_cli("evaluate", name, "--space", space, "--out", out, "--folds", 3, "--json", *options)

    assert evaluate("iris")[0] == 0
    status, printed, _ = evaluate("wine")
    knowledge, saved = pe.read_knowledge(out), out.read_bytes()
    assert status == 0 and knowledge.counts.to_numpy().tolist() == [[3, 3], [3, 3]]
    assert {row["predictor"]: row["loss"] for row in json.loads(printed)} == pytest.approx(
        knowledge.losses.loc["wine"].to_dict()
    )
    for metric in ("error", "f1"):
        marks = knowledge.in_metric(metric).landmarks.loc["wine"].to_dict()
        assert marks == pytest.approx(landmark(pe.read_dataset("wine"), metric=metric), abs=1e-6)
    assert knowledge.measurements["dataset"].tolist() == ["iris", "iris", "wine", "wine"]

    monkeypatch.delattr(measuring, "Workers")
    monkeypatch.delattr(systematic, "Workers")  # nothing is left to fit
    assert evaluate("wine")[:2] == (0, printed)
    for arguments, message in [
        (["wine", "--seed", 1], "seed=0, not rows=178 folds=3 seed=1"),
        (["wine", "--rows", 100], "rows=178"),
        (["wine", "--metric", "f1"], "another --out"),
        (["wine", "--space", "classic"], "holds pipelines of two"),
        (["wine", "--name", "again"], "has this data already, as 'wine'"),
        (["breast_cancer", "--name", "iris"], "other data under the name 'iris'"),
    ]:
        status, _, err = evaluate(*arguments)
        assert status == 1 and message in err
    assert out.read_bytes() == saved


def test_two_commands_on_one_file_keep_both_datasets(tmp_path, wine):
    path, datasets = tmp_path / "two.csv", [pe.read_dataset("iris"), wine]
    ledgers = [
        systematic._Ledger(path, data, Protocol(), None, None) for data in datasets
    ]  # both find no file
    for ledger, data in zip(ledgers, datasets, strict=True):
        with ledger:
            ledger.add_rows(pd.DataFrame({"dataset": [data.name], "predictor": "LDA", "loss": 0.1}))
    assert list(pe.read_knowledge(path).signatures) == pe.read_knowledge(path).datasets == ["iris", "wine"]


def test_whole_pipelines_get_scikit_learns_losses_and_an_interrupted_run_resumes(tmp_path, wine):
    (tmp_path / "s.bnf").write_text(
        "<model> ::= GaussianNB | KNN <n_neighbors>\n<n_neighbors> ::= 5 | 1 | 3 | 9\n"
    )
    space, recorded = pe.load_space(tmp_path / "s.bnf"), []
    whole = measuring.measure_pipelines(space, wine, 5, rows=100)
    assert sorted(whole["pipeline"]) == sorted(pipeline.text for pipeline in space)
    train, test = wine.split_rows(1 - 100 / 178, 0)
    predicted = GaussianNB().fit(wine.X.iloc[train], wine.y[train]).predict(wine.X.iloc[test])
    bayes = whole[whole["pipeline"].str.contains("GaussianNB")].iloc[0]
    assert (len(train), bayes["origin"]) == (100, "default")
    assert bayes["balanced_error"] == pytest.approx(1 - balanced_accuracy_score(wine.y[test], predicted))

    again = measuring.measure_pipelines(space, wine, 5, rows=100, known=whole[:3], record=recorded.append)
    assert [row["pipeline"] for row in recorded] == whole["pipeline"][3:].tolist()
    pd.testing.assert_frame_equal(again.drop(columns="seconds"), whole.drop(columns="seconds"))
    chosen = measuring.measure_pipelines(space, wine, 1, rows=100, only=[space.parse(whole["pipeline"][4])])
    assert chosen[["pipeline", "error"]].to_numpy().tolist() == [whole.loc[4, ["pipeline", "error"]].tolist()]


def test_a_failed_predictor_stops_and_a_timeout_can_be_retried(tmp_path, wine):
    def slow_once():
        if not (tmp_path / "ran").exists():
            (tmp_path / "ran").touch()
            time.sleep(600)
        return GaussianNB()

    pe.register("SlowOnce", slow_once)
    pe.register("Broken", GaussianNB, defaults={"var_smoothing": -1})
    arguments = ["Broken", "LDA", "SlowOnce"], wine, tmp_path / "k.csv", Protocol(folds=3)
    first = measure_defaults(*arguments, time_limit=4).evaluations
    assert first["status"].tolist() == ["crashed", "ok", "ok", "ok", "timeout"]
    second = measure_defaults(*arguments, retry=True).evaluations
    assert second["status"].tolist() == ["crashed", *["ok"] * 6]
    pd.testing.assert_frame_equal(first[:4], second[:4])


def test_landmarking_copes_with_gaps_sparsity_and_few_rows(messy, counts, wine):
    for data in (messy, counts, wine.subsample(9)):
        losses = landmark(data)
        assert (
            list(losses) == list(LANDMARKERS["classification"]) and np.isfinite(list(losses.values())).all()
        )
    assert landmark(messy)["MajorityClass"] == pytest.approx(50 / 120)


@pytest.mark.parametrize(
    ("name", "fits", "pipelines"), [("classic", 10_000, 4_000), ("broad", 50_000, 20_000)]
)
def test_shipped_knowledge_covers_its_space(name, fits, pipelines):
    knowledge, space = pe.read_knowledge(name), pe.load_space(name)
    table = knowledge.measurements
    assert knowledge.space.key == space.key and set(knowledge.predictors) == set(space.predictors)
    assert len(knowledge.datasets) == len(knowledge.signatures) == table["dataset"].nunique() >= 80
    assert len(table) >= fits and table["pipeline"].nunique() >= pipelines
    assert set(knowledge.metrics) == set(metrics_for("classification")) and table["seconds"].notna().all()
    assert (knowledge.counts.max(axis=1) == 10).sum() == 16  # the paper's datasets, fold by fold
    for view in (knowledge, knowledge.in_metric("balanced_error")):
        assert len(view.datasets) == len(knowledge.datasets)
        assert view.landmarks[list(LANDMARKERS["classification"])].notna().all(axis=None)


def test_no_cell_of_the_opportunistic_knowledge_is_untried():
    rows = pe.read_knowledge("broad-opportunistic").evaluations
    assert len(rows[rows["status"] != "untried"].groupby(["dataset", "predictor"])) == 16 * 30


def test_shipped_losses_can_be_measured_again(shared):
    knowledge, data = pe.read_knowledge("broad"), pe.read_dataset(shared / "datasets" / "krvskp_train.arff")
    assert landmark(data) == pytest.approx(knowledge.landmarks.loc["krvskp"].to_dict(), abs=0.01)
    part = data.subsample(1000)
    losses = [score(pe.Pipeline.parse("BernoulliNB"), part, *fold) for fold in make_folds(part.y)]
    assert np.mean(losses) == pytest.approx(knowledge.losses.loc["krvskp", "BernoulliNB"], abs=1e-6)
