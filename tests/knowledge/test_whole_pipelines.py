"""Knowledge of whole pipelines: its file, its view by predictor, and where it comes from."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.knowledge import Knowledge, knowledge_for, merge_knowledge, recognise
from pipeemb.trials import Run, Trials

SAVED = Path(__file__).parents[1] / "formats" / "v2.knowledge.csv"
BY_PARAMETER = """task,model,C,depth,accuracy
007,svc,1,,0.9
007,svc,10,,0.7
007,tree,,2,0.6
b,svc,1,,0.5
b,tree,,2,0.8
b,tree,,4,
"""


def test_the_second_format_opens_whole_and_saves_as_it_was(tmp_path):
    knowledge = pe.read_knowledge(SAVED)
    assert (knowledge.datasets, knowledge.metrics) == (["flowers", "=007"], ["error", "f1"])
    assert knowledge.measurements["status"].tolist() == ["ok", "ok", "ok", "timeout", "ok"]
    assert set(knowledge.pipelines.values()) < set(knowledge.space)
    assert recognise(knowledge, pe.read_dataset("iris")) == ["flowers"]
    # Folds come first where there are some, and then the better of the defaults.
    np.testing.assert_allclose(knowledge.losses[["KNN", "LDA"]], [[0.375, np.nan], [0.2, np.nan]])
    by_f1 = pe.read_knowledge(SAVED, metric="f1")
    assert by_f1.losses["KNN"].to_dict() == {"flowers": 0.5, "=007": 0.1}
    assert (knowledge.landmarks.iloc[0, 0], by_f1.landmarks.loc["flowers", "KNN"]) == (0.75, 0.8)
    knowledge.save(tmp_path / "again.csv.gz")
    assert gzip.decompress((tmp_path / "again.csv.gz").read_bytes()) == SAVED.read_bytes()


def test_a_file_that_a_spreadsheet_saved_again_reads_the_same(tmp_path):
    pd.read_csv(SAVED).to_csv(tmp_path / "k.csv", sep=";", decimal=",", index=False, float_format="%g")
    again, knowledge = pe.read_knowledge(tmp_path / "k.csv"), pe.read_knowledge(SAVED)
    pd.testing.assert_frame_equal(again.measurements, knowledge.measurements)
    pd.testing.assert_frame_equal(again.rows, knowledge.rows)


def test_a_damaged_file_gets_its_cause(tmp_path):
    table = pd.read_csv(SAVED)
    for damaged, message in [
        (table[table["pipeline"] != table["pipeline"].dropna().iloc[0]], "no row gives this pipeline's text"),
        (table.drop(columns="loss:error"), "'loss:error' is gone"),
        (table.drop(columns="number"), "need the columns"),
        (table.replace({"version": {2: 3}}), "Upgrade"),
    ]:
        damaged.to_csv(tmp_path / "k.csv", index=False)
        with pytest.raises(pe.PipeembError, match=message):
            pe.read_knowledge(tmp_path / "k.csv")


def test_parts_and_merges_keep_their_pipelines(classic):
    knowledge = pe.read_knowledge(SAVED)
    flowers, other = knowledge.without(["=007"]), knowledge.without(["flowers"])
    assert (flowers.datasets, len(flowers.pipelines), dict(other.signatures)) == (["flowers"], 1, {})
    merged = merge_knowledge([flowers, other.in_metric("f1"), other])
    assert (merged.metric, len(merged.measurements)) == ("error", 5)
    pd.testing.assert_frame_equal(merged.losses, knowledge.losses)
    assert knowledge_for(None, None, [knowledge], "f1").metric == "f1"
    assert knowledge.covers(knowledge.space.restrict(["KNN"])) and not knowledge.covers(classic)
    assert len(merge_knowledge([knowledge, pe.read_knowledge("classic").in_metric("f1")]).measurements) == 5


def test_a_table_with_a_column_per_parameter(tmp_path):
    (tmp_path / "t.csv").write_text(BY_PARAMETER)
    knowledge = pe.read_knowledge(tmp_path / "t.csv")
    table = knowledge.measurements
    assert (knowledge.metric, knowledge.datasets, len(knowledge.pipelines)) == ("error", ["007", "b"], 4)
    np.testing.assert_allclose(table["error"], [0.1, 0.3, 0.4, 0.5, 0.2, np.nan])
    assert knowledge.space.params(knowledge.pipelines[table["pipeline"][1]]) == {"model": "svc", "C": 10}
    np.testing.assert_allclose(knowledge.losses[["svc", "tree"]], [[0.2, 0.4], [0.5, 0.2]])
    knowledge.save(tmp_path / "k.csv")
    pd.testing.assert_frame_equal(pe.read_knowledge(tmp_path / "k.csv").measurements, table)


def test_a_table_of_pipelines_as_text(classic, tmp_path):
    pipelines = classic.sample(2)
    table = pd.DataFrame({"dataset": "x", "pipeline": [each.text for each in pipelines], "loss": [0.1, 0.2]})
    table.to_csv(tmp_path / "t.csv", index=False)
    knowledge = pe.read_knowledge(tmp_path / "t.csv")
    assert knowledge.space.key == classic.key and set(knowledge.pipelines.values()) == set(pipelines)
    with pytest.raises(pe.PipeembError, match="not in the space"):
        Knowledge.from_measurements(table.assign(pipeline="LDA"), classic)


def test_tensoroboe_gives_its_own_cells(shared):
    folder = shared / "tables/tensoroboe"
    knowledge, errors = pe.read_knowledge(folder), pd.read_csv(folder / "error.csv.gz", index_col=0)
    assert (len(knowledge.measurements), len(knowledge.pipelines)) == (errors.count().sum(), 5856)
    described = pd.read_csv(folder / "pipelines.csv", index_col=0)
    knn = described.index[(described["estimator"] == "KNN") & (described["KNN.n_neighbors"] == 3)]
    table = knowledge.measurements.query("dataset == '3' and predictor == 'KNN'")
    ours = [
        knowledge.space.params(knowledge.pipelines[text])["KNN.n_neighbors"] == 3
        for text in table["pipeline"]
    ]
    assert table.loc[ours, "error"].tolist() == errors.loc[3, knn.astype(str)].dropna().tolist()


def test_one_models_table_needs_no_predictor(shared):
    knowledge = pe.read_knowledge(shared / "tables/xgboost.csv.gz")
    expected = pd.read_csv(shared / "tables/xgboost.csv.gz").groupby("task")["loss"].mean()
    assert knowledge.measurements.groupby("dataset")["error"].mean().to_dict() == pytest.approx(
        expected.to_dict()
    )
    with pytest.raises(pe.PipeembError, match="Use the strategy narrowed"):
        pe.cull(knowledge, "portfolio")


def test_easy_folds_do_not_flatter_a_predictor(classic):
    winner, lucky = (classic.restrict([name]).default for name in ("KNN", "MLP"))
    rows = [(winner.id, 0, 0.0), (winner.id, 1, 0.3), (winner.id, 2, 0.3), (lucky.id, 0, 0.1)]
    frame = pd.DataFrame(rows, columns=["pipeline_id", "fold", "loss"]).assign(
        run="r", status="ok", step=range(1, 5)
    )
    trials = Trials(
        classic, [Run("r", classic, metric_name="error", folds=3)], [winner, lucky], frame, pd.DataFrame()
    )
    knowledge = pe.knowledge_from_trials(trials, "x")
    assert knowledge.losses.loc["x", ["KNN", "MLP"]].tolist() == pytest.approx([0.2, 0.3])
    assert knowledge.measurements["error"].tolist() == pytest.approx([0.2, 0.3])
    assert pe.cull(knowledge, "oracle", 1, "x").predictors == ["KNN"]
    hopeless = frame.assign(loss=[0.0, 0.3, 0.3, 0.95])
    corrected = pe.knowledge_from_trials(
        Trials(classic, trials.runs.values(), [winner, lucky], hopeless, pd.DataFrame()), "x"
    )
    assert (corrected.unit, corrected.losses.loc["x", "MLP"]) == ("fraction", 1)


def test_runs_on_several_datasets_share_one_space():
    runs = {
        name: pd.DataFrame({"C": np.geomspace(low, 100 * low, 20), "val_accuracy": np.linspace(0.5, 0.9, 20)})
        for name, low in (("a", 0.01), ("b", 5.0))
    }
    together = pe.knowledge_from_trials(runs)
    in_turn = merge_knowledge(pe.knowledge_from_trials(table, name) for name, table in runs.items())
    for knowledge in (together, in_turn):
        assert (knowledge.datasets, knowledge.metric, len(knowledge.pipelines)) == (["a", "b"], "error", 40)
        assert knowledge.measurements["error"].min() == pytest.approx(0.1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: pe.read_knowledge({"x": 1}),
        lambda: pe.cull("classic", 4),
        lambda: pe.cull("classic", k="4"),
        lambda: pe.cull("classic", dataset=pd.DataFrame()),
        lambda: pe.cull("classic", space="classic"),
        lambda: pe.knowledge_from_trials(3),
        lambda: pe.random_culling_loss([0.1]),
        lambda: merge_knowledge([]),
        lambda: Knowledge.from_rows({"dataset": "x"}),
        lambda: Knowledge.from_measurements(pd.DataFrame(), "classic"),
        lambda: pe.read_knowledge(SAVED).without(3),
        lambda: pe.read_knowledge(SAVED).only(None),
        lambda: pe.read_knowledge(SAVED).covers("classic"),
    ],
)
def test_a_wrong_kind_of_argument_is_named(call):
    with pytest.raises(pe.PipeembError):
        call()
