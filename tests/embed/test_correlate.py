import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import pipeemb as pe
from pipeemb.embed.agreement import Yardstick
from pipeemb.embed.correlation import mean_and_interval

SWEEP = ["train", "--sweep", "--dimensions", 8, "--learning-rate", 0.01, "--size", 32, "--epochs", 2]


def test_every_row_matches_scipy_on_reserved_pipelines(shipped, classic):
    table = pe.correlate(shipped, classic, samples=1, size=150).set_index(["vectors", "aggregate", "metric"])
    pipelines = classic.sample(150, stratified=True, where=shipped.held_out)
    edits = squareform(pe.tree_distances(pipelines))
    vectors = {("encoder", name): shipped.embed(pipelines, name) for name in ("sum", "mean", "concat")}
    vectors["token counts", "none"] = pd.DataFrame([Counter(p.tokens()[1:]) for p in pipelines]).fillna(0)
    vectors["one-hot", "none"] = pd.get_dummies(pd.DataFrame([p.settings() for p in pipelines]), dtype=float)
    assert len(table) == 10
    for (name, aggregate, metric), row in table.iterrows():
        distances = pdist(vectors[name, aggregate], metric).round(10)
        assert row["pearson"] == pytest.approx(stats.pearsonr(distances, edits)[0], abs=1e-4)
        assert row["spearman"] == pytest.approx(stats.spearmanr(distances, edits)[0], abs=1e-3)


def test_recall_allows_ties_among_the_true_nearest():
    rng = np.random.default_rng(0)
    edits, distances = squareform(rng.integers(1, 9, 780)), squareform(rng.random(780, np.float32))
    hits = []
    for row in range(40):
        others = [column for column in range(40) if column != row]
        tenth = sorted(edits[row, others])[9]
        hits += [
            edits[row, column] <= tenth for column in sorted(others, key=distances[row].__getitem__)[:10]
        ]
    assert Yardstick(edits).measure(distances)["recall"] == pytest.approx(np.mean(hits))


def test_intervals_are_students():
    values = np.array([0.7, 0.75, 0.9])
    mean, half = mean_and_interval(values)
    assert (mean - half, mean + half) == pytest.approx(
        stats.t.interval(0.95, 2, values.mean(), stats.sem(values))
    )


def test_repeats_get_intervals_over_seeds(classic):
    encoders = [pe.train(classic, seed=seed, steps=0, size=8, dimensions=8) for seed in range(3)]
    options = {"samples": 2, "size": 40, "aggregates": ["sum"]}
    singles = np.array([pe.correlate(encoder, **options)["spearman"][0] for encoder in encoders])
    row = pe.correlate(encoders, **options).iloc[0]
    assert (row["spearman"], row["spearman_ci"]) == pytest.approx(mean_and_interval(singles))
    assert row["ci_over"] == "seeds"


def test_a_small_space_is_checked_once_on_all_that_it_reserves(shipped, classic):
    small = classic.restrict(["AdaBoost"])
    row = pe.correlate(shipped, small, aggregates=["sum"]).iloc[0]
    assert (row["samples"], row["size"]) == (1, sum(map(shipped.held_out, small)))


def test_what_cannot_be_correlated_is_named(shipped, broad, grammar):
    with pytest.raises(pe.PipeembError, match="not in the space classic"):
        pe.correlate(shipped, broad, size=10)
    with pytest.raises(pe.PipeembError, match="needs 3"):
        pe.correlate(pe.train(grammar("<start> ::= A | B"), steps=0))
    with pytest.raises(pe.PipeembError, match="same settings and seed"):
        pe.correlate([shipped, shipped])


def test_a_sweep_resumes_keeps_other_results_and_is_correlated(run_cli, tmp_path):
    def files():
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.glob("*.safetensors")}

    assert run_cli(*SWEEP, "--repeats", 1, "--out", tmp_path)[0] == 0
    first = files()
    _, out, _ = run_cli(*SWEEP, "--repeats", 2, "--out", tmp_path, "--json")
    assert [(row["form"], row["seeds"]) for row in json.loads(out)] == [("tagged", 2), ("untagged", 2)]
    assert (len(first), len(files())) == (2, 4)
    assert first.items() <= files().items()
    assert (tmp_path / "learning-curves.png").exists()
    curves = pd.read_csv(tmp_path / "learning-curves.csv").groupby(["form", "epoch"])["spearman"].mean()
    ends = [[row["first_spearman"], row["spearman"]] for row in json.loads(out)]
    assert curves.tolist() == pytest.approx(np.ravel(ends), abs=1e-5)
    encoder = pe.load_encoder(tmp_path / next(iter(first)))
    drawn = pe.plot.learning_curves(encoder).axes[1].lines[0].get_ydata()
    assert list(drawn) == [point["spearman"] for point in encoder.history]

    status, _, errors = run_cli(*SWEEP, "--epochs", 3, "--out", tmp_path)
    assert status == 1 and "other settings" in errors

    check = ["correlate", tmp_path, "--samples", 2, "--out", tmp_path]
    _, out, _ = run_cli(*check, "--size", 30, "--json")
    table = pd.DataFrame(json.loads(out))
    assert table.groupby(["form", "ci_over"]).size().tolist() == [4, 6, 4, 6]
    assert [label.get_text().count("tagged") for label in pe.plot.correlations(table).get_yticklabels()] == [
        1,
        1,
    ]
    status, _, errors = run_cli(*check, "--size", 40)
    assert status == 1 and "different settings" in errors


def test_encoders_for_each_aggregate_share_a_folder(run_cli, tmp_path):
    train = ["train", "--aggregate", "sum", "--aggregate", "concat", "--steps", 1, "--size", 16]
    assert run_cli(*train, "--out", tmp_path)[0] == 0
    _, out, _ = run_cli("correlate", tmp_path, "--samples", 1, "--size", 20, "--out", tmp_path, "--json")
    firsts = pd.DataFrame(json.loads(out)).groupby("trained_for")["aggregate"].first()
    assert firsts.to_dict() == {"concat": "concat", "sum": "sum"}


def test_train_resolves_feature_shares_into_one_file(run_cli, tmp_path):
    path = tmp_path / "raisin.safetensors"
    assert run_cli("train", "--columns", 7, "--steps", 2, "--out", path)[0] == 0
    counts = {node.value for _, node in pe.load_encoder(path).space.vocabulary if node.name == "features"}
    assert counts == {"1", "2", "3", "4", "5", "6"}


def test_the_command_shows_controls_and_says_what_supervised_the_encoder(run_cli, tmp_path, caplog):
    status, out, _ = run_cli("correlate", "--size", 50, "--samples", 2, "--out", tmp_path)
    assert status == 0
    assert all(word in out for word in ("token counts", "one-hot", "concat", "cosine", "±"))
    assert "supervised by the very distance" in caplog.text
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        "spearman-euclidean",
        "spearman-cosine",
        "distances",
    }


def test_figures_draw_the_numbers_that_they_are_given(shipped):
    table = pe.correlate(shipped, samples=2, size=30)
    drawn = [bar.lines[0].get_xdata()[0] for bar in pe.plot.correlations(table, metric="cosine").containers]
    assert drawn == table[table["metric"] == "cosine"]["spearman"].tolist()
    curve = pe.plot.learning_curves(shipped).axes[0].lines[1]
    assert list(curve.get_ydata()) == [point["test_loss"] for point in shipped.history]
