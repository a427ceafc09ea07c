import collections
from types import SimpleNamespace

import pytest

import pipeemb as pe


def learners(pipeline, space):
    return [node.value for node in pipeline.steps[-1].walk() if node.value in space.predictors]


def test_it_has_the_culling_papers_shape(broad):
    assert (len(broad.predictors), len(broad.meta_predictors)) == (30, 8)
    assert isinstance(broad.size, int)
    assert broad.size > 8 * 10**11
    components = [len(p.steps) - 1 + len(learners(p, broad)) for p in broad.sample(2000)]
    assert max(components) == 7


def test_configspace_counts_the_same_pipelines(broad):
    configspace = broad.configspace()
    for parameter in configspace.values():
        parameter.meta = None
    assert pe.load_space(configspace).size == broad.size


def test_round_trips_in_both_directions(broad):
    for pipeline in broad.sample(300, stratified=True):
        assert broad.from_config(broad.to_config(pipeline)) == pipeline == broad.parse(str(pipeline))
    configspace = broad.configspace()
    configspace.seed(0)
    for configuration in configspace.sample_configuration(100):
        assert broad.to_config(broad.from_config(configuration)) == dict(configuration)


def test_a_stratified_sample_is_even(broad):
    counts = collections.Counter(pipeline.predictor for pipeline in broad.sample(600, stratified=True))
    assert counts == dict.fromkeys(broad.predictors, 20)


def test_restricting_reaches_base_learners(broad):
    kept = {"Bagging", "AdaBoost", "DecisionTree", "KNN"}
    smaller = broad.restrict(kept)
    for pipeline in broad.sample(3000, stratified=True):
        assert (pipeline in smaller) == kept.issuperset(learners(pipeline, broad))
    assert all(pipeline in broad for pipeline in smaller.sample(200))


def test_a_culling_of_meta_predictors_gains_its_best_base_learner(broad, caplog):
    ranking = ["Bagging", "AdaBoost", "Calibrated", "DecisionTree", "KNN"]
    smaller = broad.restrict(SimpleNamespace(predictors=ranking[:2], ranking=ranking))
    assert set(smaller.predictors) == {"Bagging", "AdaBoost", "DecisionTree"}
    assert "Added DecisionTree" in caplog.text
    with pytest.raises(pe.PipeembError, match="Keep a base learner"):
        broad.restrict(ranking[:2])


def test_a_fixed_structure_fixes_the_base_learner(broad):
    pipeline = next(p for p in broad.sample(100, stratified=True) if p.predictor == "Bagging")
    for other in broad.with_structure(pipeline).sample(50):
        assert other in broad
        assert (other.structure, learners(other, broad)) == (pipeline.structure, learners(pipeline, broad))
