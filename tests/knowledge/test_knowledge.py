from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.knowledge import Knowledge, knowledge_from_trials, merge_knowledge, recognise
from pipeemb.trials import Run, Trials

SAVED = Path(__file__).parents[1] / "formats" / "v1.knowledge.csv"
WIDE = "dataset,KNN,MLP\niris,0.1,0.25\nwine,0.3,\n"
LONG = "dataset,predictor,loss\niris,KNN,0.05\niris,KNN,0.15\niris,MLP,0.25\nwine,KNN,0.3\nwine,MLP,NA\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_text(content)
        return pe.read_knowledge(tmp_path / "table.csv", **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        LONG,
        "Results\n\n" + WIDE.replace(",", ";").replace(".", ",") + "Mean;0,2;0,25\n",
        "KNN,MLP,Data set,Remarks\n0.1,0.25,iris,checked\n0.3,-,wine,\n",
        "Algorithm,iris,wine\nKNN,0.1,0.3\nMLP,0.25,\n",
        LONG.replace("predictor,loss", "Classifier,Error rate").replace("iris,KNN,0.15", "Iris,knn.,0.15"),
        "model,dataset,accuracy\nKNN,iris,0.9\nMLP,iris,0.75\nKNN,wine,0.7\n",
    ],
)
def test_wide_and_long_tables_as_people_write_them(read, content):
    knowledge = read(content)
    assert (knowledge.datasets, knowledge.predictors) == (["iris", "wine"], ["KNN", "MLP"])
    assert (knowledge.metric, knowledge.unit) == ("error", "fraction")
    np.testing.assert_allclose(knowledge.filled, [[0.1, 0.25], [0.3, 1]])


def test_a_table_keeps_its_unit(read):
    assert read("dataset,A,B\nx,12,\n").filled.loc["x"].tolist() == [12, 100]
    assert read("dataset,A,B\nx,0.5%,\n").filled.loc["x"].tolist() == [0.5, 100]
    assert read("dataset,A,B,C\nx,7,2,\n", metric="log_loss").ranks.loc["x"].tolist() == [2, 1, 3]
    assert read("dataset,A,B\nx,90,80\n", metric="accuracy").losses.loc["x"].tolist() == [10, 20]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dataset,A,B\n", "no rows"),
        ("dataset,A,B\nx,,\n", "nothing to learn"),
        ("dataset,A,B\nx,0.9,0.8\n", "look like accuracies"),
        ("iris,0.1,0.2\nwine,0.3,0.4\n", "Add a header"),
        ("A,B\n0.1,0.2\n", "must name the datasets"),
        (WIDE + "iris,0.2,0.2\n", "csv:4: 'iris' has a second row"),
        (WIDE + "car,oops,0.2\n", "csv:4: 'oops'"),
        ("dataset,predictor,score\nx,A,0.9\n", "long table needs"),
        ("dataset,predictor,metric,value\nx,A,recall,0.9\n", "higher when better"),
        ("dataset,predictor,loss,metric\nx,A,0.1,error\nx,B,0.1,f1\n", "csv:3: 'f1'"),
        ("dataset,predictor,loss,version\nx,A,0.1,3\n", "Upgrade"),
        ("dataset,predictor,loss,signature\nx,A,0.1,s1:abcd\n", "csv:2: the signature is damaged"),
    ],
)
def test_a_bad_table_gets_its_cause(read, content, message):
    with pytest.raises(pe.PipeembError, match=message):
        read(content)


def test_the_first_format_opens_whole_and_saves_whole_as_the_second(tmp_path):
    knowledge = pe.read_knowledge(SAVED)
    assert (knowledge.metric, knowledge.unit, knowledge.base) == ("error", "fraction", "systematic")
    assert knowledge.filled.loc["flowers"].to_dict() == {"KNN": 0.375, "=MLP": 1}  # one of its folds failed
    assert knowledge.counts.loc["flowers"].tolist() == [2, 1]
    assert knowledge.seconds.loc["flowers", "KNN"] == 0.5
    assert knowledge.landmarks.loc["flowers"].to_dict() == {"KNN": 0.75}
    assert set(knowledge.rows["protocol"]) == {"folds=2"}
    assert recognise(knowledge, pe.read_dataset("iris")) == ["flowers"]
    knowledge.save(tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == SAVED.read_text().replace("folds=2,1,", "folds=2,2,")
    assert pe.read_knowledge(tmp_path / "again.csv").rows.equals(knowledge.rows)
    assert "'=MLP" in SAVED.read_text()


def test_merging_adds_datasets_and_replaces_results(read):
    merged = merge_knowledge([read(WIDE), read("dataset,KNN,MLP\nwine,0.2,0.4\ncar,0.5,0.5\n")])
    assert merged.losses["KNN"].to_dict() == {"iris": 0.1, "wine": 0.2, "car": 0.5}
    assert merge_knowledge([pe.read_knowledge(SAVED), read(WIDE)]).failed.loc["flowers", "=MLP"]
    for other in (read("dataset,KNN\ncar,20\n"), read(WIDE, metric="f1")):
        with pytest.raises(pe.PipeembError, match="metric and unit agree"):
            merge_knowledge([read(WIDE), other])
    saved = pe.read_knowledge(SAVED)
    namesake = Knowledge.from_rows(saved.rows, signatures={"flowers": pe.read_dataset("wine").signature})
    with pytest.raises(pe.PipeembError, match="other content"):
        merge_knowledge([saved, namesake])


def test_opportunistic_knowledge_is_the_mean_of_single_evaluations(classic, tmp_path):
    def one(predictor, steps):
        return classic.sample(
            1, stratified=True, where=lambda p: (p.predictor, len(p.steps)) == (predictor, steps)
        )[0]

    alone, prepared, mlp, boost = one("KNN", 1), one("KNN", 2), one("MLP", 2), one("AdaBoost", 1)
    evaluations = [
        (alone, "ok", 0.1),
        (alone, "ok", 0.2),
        (prepared, "ok", 0.6),
        (prepared, "crashed", None),
        (mlp, "ok", 0.5),
        (boost, "timeout", None),
    ]
    frame = pd.DataFrame(
        [(p.id, *rest) for p, *rest in evaluations], columns=["pipeline_id", "status", "loss"]
    )
    data = pe.read_dataset("iris")
    run = Run("r", classic, dataset="flowers", signature=data.signature, metric_name="error")
    frame = frame.assign(run="r", step=range(1, 7), fold=0)
    trials = Trials(classic, [run], [alone, prepared, mlp, boost], frame, pd.DataFrame())
    knowledge_from_trials(trials).save(tmp_path / "k.csv")
    knowledge = pe.read_knowledge(tmp_path / "k.csv")
    assert set(knowledge.predictors) == set(classic.predictors)
    assert knowledge.losses.loc["flowers"].dropna().to_dict() == pytest.approx({"KNN": 0.3, "MLP": 0.5})
    single = knowledge_from_trials(trials, multi_component=False)
    assert single.filled.loc["flowers", ["KNN", "MLP"]].tolist() == pytest.approx([0.15, 1])
    assert merge_knowledge([knowledge, knowledge]).counts.loc["flowers", "KNN"] == 6
    assert recognise(knowledge, data) == ["flowers"]


def test_an_imported_run_becomes_knowledge(shared):
    trials = pe.read_trials(shared / "runs/smac-cash")
    predictors = [trials.pipeline(pipeline_id).predictor for pipeline_id in trials.frame["pipeline_id"]]
    expected = trials.frame["loss"].groupby(predictors).mean().to_dict()
    assert knowledge_from_trials(trials, "digits").losses.loc["digits"].to_dict() == pytest.approx(expected)
    with pytest.raises(pe.PipeembError, match="which dataset"):
        knowledge_from_trials(trials)


def test_a_maximised_accuracy_becomes_an_error_rate(classic):
    pipeline = classic.default
    frame = pd.DataFrame({"run": "r", "step": [1], "pipeline_id": pipeline.id, "status": "ok", "loss": -0.75})
    trials = Trials(
        classic, [Run("r", classic, "accuracy", maximised=True)], [pipeline], frame, pd.DataFrame()
    )
    assert knowledge_from_trials(trials, "x", metric="error").losses.loc["x", pipeline.predictor] == 0.25
    assert knowledge_from_trials(trials, "x").ranks.loc["x", pipeline.predictor] == 1


def test_the_violin_table_gives_its_means_with_and_without_multi_component_pipelines(shared):
    knowledge = pe.read_knowledge(shared / "paper-meta/automl_meta_violin_stats.csv")
    assert knowledge.losses.loc["abalone", "NaiveBayes"] == pytest.approx(75.7, abs=0.06)
    assert knowledge.single_component().losses.count().sum() == 383


def test_accuracies_are_refused_whatever_their_file_is_called(read, shared):
    table = pd.read_csv(shared / "reports/datasets/knowledge-of-accuracies.csv", index_col=0)
    halved = table / 2  # as on tasks with many classes
    for content, sign in [
        (table, "over one half"),
        (halved, "MajorityClass has lower ones"),
        (halved.drop(columns="MajorityClass"), "crowd towards the highest"),
    ]:
        with pytest.raises(pe.PipeembError, match=sign):
            read(content.to_csv())
    ranking = pe.cull(read(table.to_csv(), metric="accuracy"), "leaderboard", 4).ranking
    assert ranking == pe.cull(read((1 - table).to_csv()), "leaderboard", 4).ranking
    assert ranking[0] == "RandomForest"
