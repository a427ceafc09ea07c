import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import pipeemb as pe
from pipeemb.importers.trees.text import read_tree

KNN = "KNeighborsClassifier({}, KNeighborsClassifier__n_neighbors={})"
FIRST, SECOND = KNN.format("input_matrix", 3), "GaussianNB(PCA(input_matrix, PCA__svd_solver=randomized))"
CHILD = KNN.format("CombineDFs(input_matrix, PCA(input_matrix, PCA__svd_solver=randomized))", 3)


def individual(generation, score, *parents):
    counts = {"mutation_count": 0, "crossover_count": 0, "operator_count": 1}
    return {
        "generation": generation,
        **counts,
        "predecessor": parents or ("ROOT",),
        "internal_cv_score": score,
    }


INDIVIDUALS = {
    FIRST: individual(0, 0.84),
    SECOND: individual(0, -np.inf),
    CHILD: individual(1, 0.98, FIRST, SECOND),
    KNN.format("input_matrix", 5): individual(1, 0.9, FIRST),
}


def written(path, text):
    path.write_text(text)
    return path


FORMS = {
    "dict": lambda folder: INDIVIDUALS,
    "live": lambda folder: SimpleNamespace(evaluated_individuals_=INDIVIDUALS, scoring_function="accuracy"),
    "json": lambda folder: written(folder / "run.json", json.dumps(INDIVIDUALS, indent=1)),
    "frame": lambda folder: pd.DataFrame(INDIVIDUALS).T,
    "wide frame": lambda folder: pd.DataFrame(INDIVIDUALS),
    "csv": lambda folder: written(folder / "run.csv", pd.DataFrame(INDIVIDUALS).T.to_csv(sep=";")),
    "wide csv": lambda folder: written(folder / "run.csv", pd.DataFrame(INDIVIDUALS).to_csv()),
    "frame as json": lambda folder: written(folder / "run.json", pd.DataFrame(INDIVIDUALS).T.to_json()),
}


@pytest.mark.parametrize("form", FORMS)
def test_tpot_0_is_the_same_run_in_every_form(form, tmp_path):
    trials = pe.read_trials(FORMS[form](tmp_path))
    table = trials.to_frame()
    assert trials.best.score == 0.98
    assert trials.best.pipeline.text == (
        "KNeighborsClassifier(CombineDFs(input_matrix, PCA(input_matrix, svd_solver=randomized)), "
        "n_neighbors=3)"
    )
    assert table["status"].tolist() == ["ok", "crashed", "ok", "ok"]
    assert table["generation"].tolist() == [0, 0, 1, 1]
    assert table["parents"].tolist() == [(), (), (0, 1), (0,)]
    assert table["PCA"].tolist() == [False, True, True, False]


def test_our_own_table_of_trees_reads_back(tmp_path):
    trials = pe.read_trials(INDIVIDUALS)
    trials.to_frame().to_csv(tmp_path / "saved.csv")
    again = pe.read_trials(tmp_path / "saved.csv")
    assert list(again.pipelines) == list(trials.pipelines)
    assert again.frame["parents"].tolist() == trials.frame["parents"].tolist()
    assert again.best.pipeline == trials.best.pipeline
    assert [(run.metric, run.maximised) for run in again.runs.values()] == [("internal_cv_score", True)]


@pytest.mark.parametrize("maximise", [True, False])
def test_our_own_table_of_settings_reads_back(tmp_path, maximise):
    table = pd.DataFrame({"rate": [0.1, 0.5, 0.3], "metric": list("aba"), "gain": [-1.0, 3.0, 2.0]})
    frame = pe.read_trials(table.rename_axis("trial"), objective="gain", maximise=maximise).to_frame()
    frame.to_csv(tmp_path / "trials.csv")
    pd.testing.assert_frame_equal(pe.read_trials(tmp_path / "trials.csv").to_frame(), frame)


def test_a_fitness_may_be_a_tuple_of_one():
    table = pd.DataFrame({"individual": ["add(x, 1)", "sub(x, 1)", "mul(x, sin(x))"]})
    for name, objective in ("fitness", None), ("mine", "mine"):
        given = table.assign(**{name: [(0.5,), (np.float64(0.2),), (3,)]})
        trials = pe.read_trials(given, objective=objective, maximise=False)
        assert trials.to_frame()["loss"].tolist() == [0.5, 0.2, 3]
    with pytest.raises(pe.PipeembError, match="no column holds numbers"):
        pe.read_trials(table.assign(fitness=[(1, 2), (2, 1), (3, 3)]))


def test_real_tpot_runs_keep_their_order_best_and_parents(shared):
    logged = json.loads((path := shared / "evolved" / "tpot0-housing-0.json").read_text())
    table, rows = pe.read_trials(path).to_frame(), {text: row for row, text in enumerate(logged)}
    assert table["score"].tolist() == [each["internal_cv_score"] for each in logged.values()]
    assert table["pipeline_id"].nunique() == len(logged)
    parents = [{rows[text] for text in each["predecessor"] if text != "ROOT"} for each in logged.values()]
    assert list(map(set, table["parents"])) == parents


@pytest.mark.parametrize(
    ("name", "lost"), [("linear", "steps are lost from 1 of"), ("graph", "settings were lost")]
)
def test_a_csv_of_tpot_1_says_what_it_lost(shared, name, lost):
    with pytest.raises(pe.PipeembError, match=lost):
        pe.read_trials(shared / "evolved" / f"tpot1-{name}.csv")


class Graph:
    """What TPOT's GraphPipeline offers. An edge runs from a node to its input."""

    def __init__(self, edges, **instances):
        self.graph, self.root = nx.DiGraph(edges), edges[0][0]
        nx.set_node_attributes(self.graph, instances, "instance")

    def get_params(self, deep): ...


def test_tpot_1_repeats_a_shared_node_and_maximises_its_scorer():
    nodes = {"svc": SVC(C=2.0), "b": PCA(3), "a": SelectKBest(), "scaler": StandardScaler()}
    graph = Graph([("svc", "b"), ("svc", "a"), ("a", "scaler"), ("b", "scaler")], **nodes)
    frame = pd.DataFrame(
        {
            "mean_squared_error": [-3.0, np.nan, -2.0, np.nan, np.nan],
            "Parents": [np.nan, np.nan, (0, 0), (0, 1), (2, 2)],
            "Variation_Function": "ind_mutate",
            "Individual": object(),
            "Generation": [0.0, 0.0, 1.0, 1.0, 2.0],
            "Submitted Timestamp": 1.7e9,
            "Completed Timestamp": [*[1.7e9 + 2] * 4, np.nan],
            "Eval Error": [None, "INVALID", None, "TIMEOUT", None],
            "Instance": [SVC(), GaussianNB(), graph, SVC(C=3), SVC(C=4)],
        }
    )
    trials = pe.read_trials(SimpleNamespace(evaluated_individuals=frame))
    assert (
        str(trials.best.pipeline)
        == "SVC(SelectKBest(StandardScaler), PCA(StandardScaler, n_components=3), C=2.0)"
    )
    assert trials.frame["status"].tolist() == ["ok", "crashed", "ok", "timeout", "running"]
    assert trials.frame["parents"].tolist() == [(), (), (0,), (0, 1), (2,)]


def test_live_pipelines_equal_their_repr_and_keep_what_it_would_cut():
    columns = ColumnTransformer([("x", PCA(2), ["a", "b"]), ("y", "passthrough", [2])])
    union = make_union(make_pipeline(StandardScaler(), PCA()), SelectKBest(chi2, k=np.int64(3)))
    short = [
        make_pipeline(columns, GaussianNB()),
        make_pipeline(union, BaggingClassifier(SVC(C=0.5), n_jobs=2)),
    ]
    long = [make_pipeline(*(PCA(n if n != 45 else last) for n in range(1, 60)), SVC()) for last in (98, 99)]
    assert repr(long[0]) == repr(long[1])
    trials = pe.read_trials(pd.DataFrame({"model": short + long, "accuracy": [0.1, 0.2, 0.3, 0.4]}))
    found = list(trials.pipelines.values())
    for each in short:
        alone = pe.read_trials(pd.DataFrame({"model": [each], "accuracy": [0.1]}))
        assert alone.best.pipeline == read_tree(repr(each))
    assert str(found[1]) == (  # with the default of a setting that others vary
        "FeatureUnion(Pipeline(StandardScaler, PCA(n_components=None)), SelectKBest(k=3, score_func=chi2)) "
        "-> BaggingClassifier(estimator=SVC(C=0.5))"
    )
    assert pe.tree_distances(found)[2, 3] == 1


@pytest.mark.parametrize(
    ("first", "second", "edits"),
    [
        ("sub(X0, X1)", "sub(X1, X0)", 2),
        ("add(x, mul(-1, 0.5))", "add(x, mul(-1, 0.25))", 1),
        ("PCA -> SVC(C=2)", "PCA -> SVC(degree=2)", 1),
        ("Union(a=P, a=Q, b=R) -> KNN", "Union(a=P, b=Q, b=R) -> KNN", 1),
        ("|conv~0|+|none~0|conv~1|", "|none~0|+|conv~0|none~1|", 3),
    ],
)
def test_order_names_and_edges_count(first, second, edits):
    trials = pe.read_trials(pd.DataFrame({"program": [first, second], "loss": [1, 2]}))
    assert pe.tree_distances(trials.pipelines.values())[0, 1] == edits


def test_a_table_names_parents_by_id_and_may_set_more_than_the_tree():
    table = pd.DataFrame(
        {
            "id": ["a", "b", "c", "d"],
            "gen": [0, 0, 1, 1],
            "expression": ["sin(x)", "add(x, 1)", "sin(add(x, 1))", "add(sin(x), x)"],
            "depth": [1, 1, 2, 2],
            "learning_rate": [0.1, 0.1, 0.1, 0.3],
            "parent_1": [None, None, "a", "b"],
            "parent_2": [None, None, "b", "lost"],
            "mse": [4.0, 3.0, 2.0, 1.0],
        }
    )
    trials = pe.read_trials(table)
    assert trials.frame["parents"].tolist() == [(), (), ("a", "b"), ("b",)]
    assert str(trials.best.pipeline) == "learning_rate=0.3 -> add(sin(x), x)"


def test_our_own_text_finds_its_shipped_space(classic):
    pipelines = classic.sample(20)
    trials = pe.read_trials(pd.DataFrame({"pipeline": map(str, pipelines), "loss": range(20)}))
    assert trials.space.key == classic.key
    assert list(trials.pipelines) == [each.id for each in pipelines]


def test_a_few_calls_beside_other_settings_stay_choices():
    table = pd.DataFrame(
        {"model": ["PCA -> SVC(C=1)", "SVC(C=2)"] * 10, "tol": np.arange(20) / 7, "loss": range(20)}
    )
    assert pe.read_trials(table).space.parameters["model"] == ["PCA -> SVC(C=1)", "SVC(C=2)"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("add(x, y", "expected ',' or"),
        ("f(" * 200 + "x" + ")" * 200, "nested more"),
        (f"f({'x, ' * 9000}x)", "parts"),
    ],
    ids=["broken", "deep", "wide"],
)
def test_a_cell_that_is_no_tree_is_refused_by_its_line(tmp_path, cell, cause):
    cells = [*(f"add(x, sin({number}))" for number in range(9)), cell]
    pd.DataFrame({"tree": cells, "loss": range(10)}).to_csv(tmp_path / "run.csv", index=False)
    with pytest.raises(pe.PipeembError, match=f"run.csv:11: .*{cause}"):
        pe.read_trials(tmp_path / "run.csv")


def test_a_call_is_never_run(tmp_path):
    cells = [f"exec(open('{tmp_path / name}', 'w'))" for name in "ab"]
    assert len(pe.read_trials(pd.DataFrame({"tree": cells, "loss": [1, 2]}))) == 2
    assert not list(tmp_path.iterdir())
