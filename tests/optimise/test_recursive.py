import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import pipeemb as pe
from pipeemb.optimise.tree_forest import TreeForest


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "chain.bnf"
    path.write_text(
        '<pipeline> ::= <chain> <model>\n<chain> ::= "" | <step> <chain>\n'
        "<step> ::= StandardScaler | MinMaxScaler\n<model> ::= GaussianNB | DecisionStump\n"
    )
    return pe.load_space(path)


@pytest.mark.parametrize("optimiser", ["forest", "smac"])
def test_a_recursive_grammar_is_searched(chain, optimiser):
    trials = pe.search(chain, "iris", trials=6, folds=2, optimiser=optimiser)
    assert len(trials) == 6 and all(pipeline in chain for pipeline in trials.pipelines.values())


def test_a_configspace_too_deep_to_build_is_refused_and_a_shallow_part_offered(chain):
    with pytest.raises(pe.PipeembError, match=r"nest 2\d deep"):
        chain.configspace()
    drawn = chain.shallow().configspace().sample_configuration(20)
    assert all(chain.shallow().from_config(each) in chain for each in drawn)


def test_the_forest_of_a_recursive_grammar_finds_promise_in_what_did_well(chain):
    pipelines, forest = chain.sample(60), TreeForest(chain, 0)
    forest.train({each: float(each.predictor != "GaussianNB") for each in pipelines[:40]})
    promise = forest.promise(pipelines[40:])
    assert max(promise, key=promise.get).predictor == "GaussianNB"


def test_a_union_is_scikit_learns_own_and_counts_its_columns():
    data = pe.read_dataset("wine")
    pipeline = pe.load_space("branching").parse(
        "Union(left=StandardScaler, left=PCA(features=0.3), right=passthrough) "
        "-> SelectKBest(features=0.6) -> GaussianNB"
    )
    union = make_union(make_pipeline(StandardScaler(), PCA(4)), "passthrough")
    expected = make_pipeline(union, SelectKBest(k=10), GaussianNB()).fit(data.X, data.y)
    written = {}
    exec(pe.to_source(pipeline, data), written)
    for model in (pe.to_sklearn(pipeline, data), written["pipeline"]):
        found = model.fit(data.X, data.y).predict_proba(data.X)
        assert np.allclose(found, expected.predict_proba(data.X), atol=1e-4)


def test_a_union_refuses_a_step_that_changes_rows():
    with pytest.raises(pe.PipeembError, match="cannot hold SMOTE"):
        pe.to_sklearn(pe.Pipeline.parse("Union(SMOTE, PCA) -> KNN"), pe.read_dataset("iris"))
