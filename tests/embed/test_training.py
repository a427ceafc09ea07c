from random import Random

import numpy as np
import pytest
import torch
from ConfigSpace import ConfigurationSpace, Float

import pipeemb as pe
from pipeemb.atlas.atlas import assemble
from pipeemb.atlas.structure.fitting import Fitter
from pipeemb.embed import reconstruction
from pipeemb.embed.vocabulary import Vocabulary

RECONSTRUCT = {"objective": "reconstruct", "dimensions": 16, "size": 64, "epochs": 2}


def spearman(encoder, size=200):
    table = pe.correlate(encoder, samples=1, size=size, aggregates=[encoder.aggregate])
    return table[table["metric"] == "euclidean"].set_index("vectors")["spearman"]


def test_training_beats_its_start_and_both_controls(classic):
    start, trained = (spearman(pe.train(classic, steps=steps, size=1600)) for steps in (0, 100))
    assert trained["encoder"] >= 0.975 > start["encoder"] > max(start["token counts"], start["one-hot"])


@pytest.mark.parametrize("aggregate", ["mean", "concat"])
def test_training_for_another_aggregate_beats_both_controls(classic, aggregate):
    found = spearman(pe.train(classic, aggregate=aggregate, steps=150, size=2400))
    assert found["encoder"] > max(0.9, found["token counts"], found["one-hot"])


@pytest.mark.parametrize("aggregate", ["mean", "concat"])
def test_what_uses_an_encoder_follows_its_aggregate(classic, aggregate, tmp_path):
    small = classic.restrict(["AdaBoost"])
    pe.train(small, aggregate=aggregate, steps=2, size=80, dimensions=32).save(tmp_path / "e.safetensors")
    encoder, pipelines = pe.load_encoder(tmp_path / "e.safetensors"), small.sample(5)
    vectors = encoder.embed(pipelines, aggregate)
    assert np.array_equal(encoder.embed(pipelines), vectors)
    assert pe.correlate(encoder, samples=1, size=20)["aggregate"][0] == aggregate
    atlas = assemble(small, Fitter(small, encoder, 0, 100).fit(None))
    atlas.save(tmp_path / "a.safetensors")
    again = pe.load_atlas(tmp_path / "a.safetensors")
    assert np.array_equal(again.embed(pipelines), vectors)
    assert np.array_equal(again.place(pipelines), atlas.place(pipelines))


@pytest.mark.parametrize(("name", "least"), [("classic", 0.975), ("broad", 0.95)])
def test_the_shipped_encoders_meet_their_targets(name, least):
    encoder = pe.load_encoder(name)
    assert encoder.space.key == pe.load_space(name).key
    found = spearman(encoder, 500)
    assert found["encoder"] >= least
    assert found.idxmax() == "encoder"


@pytest.mark.parametrize("options", [{"steps": 3, "size": 200}, RECONSTRUCT])
def test_training_repeats_and_leaves_torch_as_it_was(classic, options):
    pipelines, state, threads = classic.sample(10), torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (pe.train(classic, seed=seed, **options).embed(pipelines) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("options", [{"steps": 6, "size": 160}, RECONSTRUCT])
def test_no_gradient_comes_from_a_held_out_pipeline(classic, monkeypatch, options):
    small = classic.restrict(["AdaBoost"])
    excluded, seen = small.sample(400), []
    features = Vocabulary.features

    def spy(self, tokens):
        if torch.is_grad_enabled():
            seen.extend(map(tuple, np.split(tokens.kinds, tokens.starts[1:-1])))
        return features(self, tokens)

    monkeypatch.setattr(Vocabulary, "features", spy)
    encoder = pe.train(small, exclude=excluded, **options)
    by_tokens = {tuple(encoder.vocabulary.tokenise([pipeline]).kinds): pipeline for pipeline in small}
    assert len(set(seen)) > 50
    assert not any(encoder.held_out(by_tokens[tokens]) for tokens in seen)
    assert all(map(encoder.held_out, excluded))


def test_a_fifth_is_reserved(shipped, classic):
    assert np.mean([shipped.held_out(pipeline) for pipeline in classic.sample(2000)]) == pytest.approx(
        0.2, abs=0.03
    )


@pytest.mark.parametrize("count", [1, 2, 5, 50])
def test_tiny_spaces_get_distinct_vectors(grammar, count):
    space = grammar("<start> ::= " + " | ".join(f"Model{index}" for index in range(count)))
    vectors = pe.train(space, steps=10).embed(space)
    assert np.isfinite(vectors).all()
    assert len(np.unique(vectors.round(3), axis=0)) == count


def test_a_recursive_grammar_learns_order_and_takes_longer_pipelines(grammar):
    space = grammar("<start> ::= <steps> KNN\n<steps> ::= <step> | <step> <steps>\n<step> ::= A | B | C")
    encoder = pe.train(space, steps=60, size=400)
    ab, ba = encoder.embed([space.parse("A -> B -> C -> KNN"), space.parse("C -> B -> A -> KNN")])
    assert np.square(ab - ba).sum() > 0.05
    long = space.sample(1)
    joined = encoder.embed(long, "concat").reshape(encoder.length, -1)
    assert np.allclose(joined.sum(axis=0), encoder.embed(long)[0], atol=1e-4)


def test_a_sweep_of_one_number_moves_steadily():
    parameters = {"C": Float("C", (1e-3, 1e3), log=True), "kernel": ["rbf", "poly"], "degree": (1, 9)}
    space = pe.load_space(ConfigurationSpace(parameters))
    encoder = pe.train(space, steps=60, size=800)
    assert encoder.cost == "graded"
    sweep = [space.from_config({"C": c, "kernel": "rbf", "degree": 3}) for c in np.logspace(-3, 3, 41)]
    vectors = encoder.embed(sweep)
    for end in (vectors, vectors[::-1]):
        assert (np.diff(np.linalg.norm(end - end[0], axis=1)) > 0).all()
    strides = np.linalg.norm(np.diff(vectors, axis=0), axis=1)
    assert strides.max() < 2 * strides.min()  # overlapping ramps alone vary the speed by 1.4


def test_a_thousand_active_parameters_are_followed():
    rng = Random(0)
    space = pe.load_space(
        ConfigurationSpace({f"p{i}": rng.choice([(0.0, 1.0), list("abc")]) for i in range(1000)})
    )
    assert spearman(pe.train(space, steps=3, size=32), 40)["encoder"] > 0.95
    with pytest.raises(pe.PipeembError, match="Train for sum or mean"):
        pe.train(space, aggregate="concat")


def test_reconstruction_learns_to_write_reserved_pipelines(classic):
    encoder = pe.train(classic, **RECONSTRUCT | {"epochs": 15, "learning_rate": 1e-2})
    assert [point["epoch"] for point in encoder.history] == list(range(1, 16))
    assert encoder.history[-1]["test_loss"] < 0.6 * encoder.history[0]["test_loss"]
    assert encoder.embed(classic.sample(3)).shape == (3, 16)


@pytest.mark.parametrize("options", [{}, {"aggregate": "mean"}, {"aggregate": "concat", "tags": True}])
def test_each_epoch_records_what_correlate_would_find(classic, options):
    encoder = pe.train(classic, **RECONSTRUCT, **options, learning_rate=1e-2)
    first, last = (point["spearman"] for point in encoder.history)
    assert last == pytest.approx(spearman(encoder)["encoder"], abs=1e-3)
    assert first != pytest.approx(last, abs=1e-3)


def test_a_space_that_reserves_too_few_has_no_correlation(grammar):
    encoder = pe.train(grammar("<start> ::= A | B"), **RECONSTRUCT)
    assert [point["spearman"] for point in encoder.history] == [None, None]
    assert len(pe.plot.learning_curves(encoder).axes) == 1


def test_the_early_stop_waits_five_epochs_without_a_gain():
    assert not reconstruction.has_converged([3, 2, 2, 2, 2, 2])
    assert reconstruction.has_converged([3, 2, 2, 2.1, 2, 2, 2 - 1e-9])
    assert not reconstruction.has_converged([3, 2, 2, 2.1, 2, 2, 1.99])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "reconstruction"}, "Did you mean 'reconstruct'"),
        ({"aggregate": "means"}, "Did you mean 'mean'"),
        ({"epochs": 3}, "steps, not epochs"),
        ({"dimensions": 0}, "from 4 to"),
        ({"objective": "reconstruct", "dimensions": 30}, "multiple of 4"),
        ({"learning_rate": 0}, "above 0"),
        ({"learning_rate": 1e30, "steps": 5}, "diverged"),
        ({"device": "abacus"}, "cannot train on 'abacus'"),
    ],
)
def test_bad_settings_are_named(classic, options, message):
    with pytest.raises(pe.PipeembError, match=message):
        pe.train(classic, **options)
