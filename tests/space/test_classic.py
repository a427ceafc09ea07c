import collections
import json
import os
import subprocess
import sys
from random import Random

import pytest
from ConfigSpace import Configuration, ConfigurationSpace
from scipy import stats

import pipeemb as pe

PCA_KNN = (
    "PCA(features=0.3, svd_solver=full, whiten=True) -> "
    "KNN(algorithm=brute, leaf_size=30, n_neighbors=5, p=2, weights=uniform)"
)
SIZES = {"RandomForest": 720, "KNN": 480, "MLP": 72, "LogisticRegression": 24, "AdaBoost": 24}


@pytest.fixture(scope="module")
def everything(classic):
    return list(classic)


def test_it_has_the_papers_size(classic, everything):
    assert classic.size == len({pipeline.id for pipeline in everything}) == 69_960
    counts = collections.Counter(pipeline.predictor for pipeline in everything)
    assert counts == {name: 53 * size for name, size in SIZES.items()}


def test_the_whole_space_survives_the_configspace_round_trip(classic, everything):
    configspace = classic.configspace()
    for pipeline in everything:
        configuration = Configuration(configspace, values=classic.to_config(pipeline))
        assert classic.from_config(configuration) == pipeline


def test_the_exported_configspace_holds_nothing_more(classic):
    document = classic.configspace_dict()
    document["hyperparameters"][0]["meta"] = None
    assert pe.load_space(ConfigurationSpace.from_serialized_dict(document)).size == 69_960
    assert len(classic.configspace()) == 30  # reading the document took it apart, but not the space


def test_an_export_comes_back_as_the_grammar_unless_it_was_edited(classic, tmp_path):
    path = tmp_path / "space.json"
    classic.restrict(["KNN"]).configspace().to_json(path)
    assert classic.parse(PCA_KNN) in pe.load_space(path)
    document = json.loads(path.read_text())
    next(item for item in document["hyperparameters"] if item["name"] == "KNN:p")["sequence"].append("3")
    path.write_text(json.dumps(document))
    assert pe.load_space(path).size == 53 * 720


def test_both_tree_forms_and_their_tokens(classic):
    pipeline = classic.parse("StandardScaler(with_std=False, with_mean=True) -> AdaBoost(0.5, 10)")
    assert pipeline.tree() == (
        "pipeline",
        (("StandardScaler", (("True", ()), ("False", ()))), ("AdaBoost", (("0.5", ()), ("10", ())))),
    )
    assert " ".join(pipeline.tokens()) == "pipeline StandardScaler True False AdaBoost 0.5 10"
    assert " ".join(pipeline.tokens(tags=True)) == (
        "pipeline <preprocessor> StandardScaler <with_mean> True <with_std> False "
        "<classifier> AdaBoost <learning_rate> 0.5 <n_estimators> 10"
    )


def test_ids_and_samples_are_the_same_in_another_process(classic):
    code = "import pipeemb as pe; print(*(p.id for p in pe.load_space('classic').sample(9, 3, True)))"
    environment = {**os.environ, "PYTHONHASHSEED": "77"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == [pipeline.id for pipeline in classic.sample(9, 3, True)]


def test_a_uniform_sample_follows_the_regions_sizes(classic):
    sample = classic.sample(4000, seed=1)
    counts = collections.Counter(pipeline.predictor for pipeline in sample)
    expected = [4000 * size / 1320 for size in SIZES.values()]
    assert len(set(sample)) == 4000
    assert stats.chisquare([counts[name] for name in SIZES], expected).pvalue > 0.01
    assert sample != classic.sample(4000, seed=2)


def test_a_stratified_sample_balances_predictors_and_reaches_every_structure(classic):
    sample = classic.sample(1000, stratified=True)
    assert set(collections.Counter(pipeline.predictor for pipeline in sample).values()) == {200}
    assert len({pipeline.structure for pipeline in sample}) == 20


@pytest.mark.parametrize("stratified", [False, True])
def test_asking_for_more_than_there_is_gives_all_that_is_wanted(classic, stratified):
    small = classic.restrict(["AdaBoost"])

    def wanted(pipeline):
        return pipeline.id < "4"

    sample = small.sample(5000, stratified=stratified, where=wanted)
    assert sorted(p.id for p in sample) == sorted(p.id for p in small if wanted(p))


def test_restricting_keeps_ids_and_exports_as_bnf(classic, everything, tmp_path):
    (tmp_path / "small.bnf").write_text(classic.restrict(["MLP", "AdaBoost"]).to_bnf())
    smaller = pe.load_space(tmp_path / "small.bnf")
    expected = {pipeline.id for pipeline in everything if pipeline.predictor in ("MLP", "AdaBoost")}
    assert {pipeline.id for pipeline in smaller} == expected
    assert classic.parse(PCA_KNN) not in smaller


def test_restricting_to_an_unknown_predictor_names_it(classic):
    with pytest.raises(pe.PipeembError, match=r"'KNM'.*Did you mean 'KNN'"):
        classic.restrict(["KNM"])


def test_neighbours_of_one_structure_are_those_that_differ_in_one_value(classic):
    pipeline = classic.parse(PCA_KNN)
    same_structure = classic.with_structure(pipeline)
    assert same_structure.size == 36 * 480
    own = pipeline.settings().items()
    expected = {other for other in same_structure if len(other.settings().items() - own) == 1}
    neighbours = classic.neighbours(pipeline)
    assert {other for other in neighbours if other.structure == pipeline.structure} == expected
    assert len(neighbours) == len(expected) + 3 + 4


def test_mutate_changes_something_and_resample_keeps_the_components(classic):
    pipeline, rng = classic.parse(PCA_KNN), Random(0)
    assert all(classic.mutate(pipeline, rng) != pipeline for _ in range(50))
    resampled = {classic.resample(pipeline, rng) for _ in range(50)}
    assert len(resampled) > 40
    assert {other.structure for other in resampled} == {("PCA", "KNN")}


def test_shares_become_counts_of_columns(classic):
    counted = classic.with_columns(4)
    assert {node.value for _, node in counted.vocabulary if node.name == "features"} == {"1", "2", "3", "4"}
    assert counted.size == (1 + 4 + 4 * 6 + 4 * 2) * 1320


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PCA_KNN.replace("p=2", "p=7"), "KNN has no p=7"),
        ("SVC", "it has no SVC"),
        ("AdaBoost(n_estimators=10)", "AdaBoost takes learning_rate, n_estimators"),
        ("AdaBoost(0.5, 10) -> AdaBoost(0.5, 10)", "its steps are preprocessor, classifier"),
        ("KNN(p=2", "expected ',' or"),
        ("A(" * 200, "nested more than"),
    ],
)
def test_a_pipeline_from_outside_is_explained(classic, text, cause):
    with pytest.raises(pe.PipeembError, match=cause):
        classic.parse(text)
