import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import pipeemb as pe
from pipeemb.embed import AGGREGATES, Settings, model, storage
from pipeemb.embed.inference import Network
from pipeemb.embed.vocabulary import UNKNOWN, Vocabulary
from pipeemb.pipeline import Pipeline

FORMAT_1 = Path(__file__).parents[1] / "formats" / "v1.encoder.safetensors"


@pytest.mark.parametrize("aggregate", AGGREGATES)
def test_a_vector_is_the_same_to_the_bit_in_any_batch(shipped, classic, aggregate):
    pipelines = classic.sample(700, stratified=True)
    together = shipped.embed(pipelines, aggregate)
    assert np.array_equal(shipped.embed(pipelines[::-1], aggregate)[::-1], together)
    for index in range(0, 700, 23):
        assert np.array_equal(shipped.embed([pipelines[index]], aggregate)[0], together[index])


def test_the_aggregates_are_of_the_same_token_vectors(shipped, classic):
    pipelines = classic.sample(40, stratified=True)
    lengths = np.array([len(pipeline.tokens()) for pipeline in pipelines])
    total, mean, concat = (shipped.embed(pipelines, aggregate) for aggregate in AGGREGATES)
    tokens = concat.reshape(40, shipped.length, shipped.dimensions)
    assert tokens.any(axis=2).sum(axis=1).tolist() == lengths.tolist()
    assert np.allclose(tokens.sum(axis=1), total, atol=1e-5)
    assert np.allclose(mean * lengths[:, None], total, atol=1e-5)


@pytest.mark.parametrize("kind", ["metric", "counts", "reconstruct"])
def test_numpy_gives_what_torch_gives_on_a_padded_batch(classic, kind):
    vocabulary = Vocabulary.of(classic, Settings(tags=True, cost="graded"), segments=4)
    tokens = vocabulary.tokenise(classic.sample(12, stratified=True))
    network = {
        "metric": model.MetricModel(vocabulary, tokens, 16),
        "counts": model.WeightedCounts(vocabulary),
        "reconstruct": model.Autoencoder(vocabulary, 16),
    }[kind].eval()
    generator = torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data += 0.2 * torch.randn(weight.shape, generator=generator)
    if kind == "reconstruct":
        is_token = torch.tensor(np.arange(tokens.lengths.max()) < tokens.lengths[:, None])
        expected = (network.transformer(vocabulary.features(tokens), is_token) * is_token[..., None]).sum(1)
    else:
        expected = network(tokens)
    run = Network(model.encoder_weights(network))
    singles = [tokens.take(np.array([index])) for index in range(12)]
    found = [run(vocabulary.features(single), single, summed=True)[0, 0] for single in singles]
    assert np.allclose(found, expected.detach(), atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "aggregate"), [("metric", "mean"), ("metric", "concat"), ("counts", "mean")]
)
def test_training_sees_the_vectors_that_embed_gives(shipped, classic, kind, aggregate):
    pipelines, vocabulary = classic.sample(12, stratified=True), shipped.vocabulary
    tokens = vocabulary.tokenise(pipelines)
    network = model.WeightedCounts(vocabulary, aggregate)
    if kind == "metric":
        network = model.MetricModel(vocabulary, tokens, 16, aggregate)
        network.projection.data += 0.2 * torch.randn(network.projection.shape)
    weights = Network(model.encoder_weights(network))
    encoder = replace(shipped, network=weights, length=tokens.lengths.max())
    assert np.allclose(encoder.embed(pipelines, aggregate), network(tokens).detach(), atol=1e-3)


@pytest.mark.parametrize("tags", [False, True])
def test_the_papers_vocabulary_spells_the_pipelines_tokens(classic, tags):
    vocabulary = Vocabulary.of(classic, Settings("reconstruct", tags), segments=4)
    for pipeline in classic.sample(30, stratified=True):
        kinds = vocabulary.tokenise([pipeline]).kinds
        assert [vocabulary.kinds[kind].label for kind in kinds] == pipeline.tokens(tags)
    assert vocabulary.tokenise([Pipeline.parse("Nothing")]).kinds[-1] == UNKNOWN


def test_the_same_value_under_two_parameters_is_told_apart(shipped, classic):
    rest = "-> AdaBoost(n_estimators=10, learning_rate=0.5)"
    flags = ["with_mean=True, with_std=False", "with_mean=False, with_std=True"]
    a, b = shipped.embed([classic.parse(f"StandardScaler({text}) {rest}") for text in flags])
    assert np.square(a - b).sum() == pytest.approx(2, abs=0.5)


def test_embedding_loads_neither_torch_nor_numba():
    code = (
        "import sys, pipeemb as pe; e = pe.load_encoder('classic'); e.embed(e.space.sample(3));"
        "print({'torch', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_no_pipelines_give_no_rows(shipped):
    assert shipped.embed([]).shape == (0, shipped.dimensions)


def test_mistakes_in_embedding_are_named(shipped, classic):
    with pytest.raises(pe.PipeembError, match="not in the space classic"):
        shipped.embed([Pipeline.parse("SVC(C=1)")])
    with pytest.raises(pe.PipeembError, match="Did you mean 'concat'"):
        shipped.embed([], "concatenate")
    for wrong in (classic.default, ["KNN"]):
        with pytest.raises(pe.PipeembError, match="list of pipelines"):
            shipped.embed(wrong)


def test_saving_and_loading_changes_nothing(shipped, classic, tmp_path):
    shipped.save(tmp_path / "copy.safetensors")
    copy, pipelines = pe.load_encoder(tmp_path / "copy.safetensors"), classic.sample(20)
    assert np.array_equal(copy.embed(pipelines), shipped.embed(pipelines))
    assert (copy.settings, copy.history, copy.space.key) == (shipped.settings, shipped.history, classic.key)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"<html>Not found</html>",
        lambda data: data[:-100],
        lambda data: data[:-5] + bytes([data[-5] ^ 1]) + data[-4:],
        lambda data: data.replace(b"gini", b"gino"),
    ],
)
def test_a_damaged_file_is_refused(shipped, tmp_path, damage):
    path = tmp_path / "e.safetensors"
    shipped.save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(pe.PipeembError, match=r"e\.safetensors: .*damaged"):
        pe.load_encoder(path)


def test_other_files_are_refused_with_the_reason(shipped, tmp_path):
    arrays, meta = shipped.to_state()
    cases = {
        "newer": ("encoder", 3, arrays),
        "an atlas file": ("atlas", 1, arrays),
        "damaged": ("encoder", 1, {**arrays, "table": arrays["table"][:5]}),
    }
    for reason, state in cases.items():
        storage.write_state(tmp_path / "e.safetensors", *state, meta)
        with pytest.raises(pe.PipeembError, match=reason):
            pe.load_encoder(tmp_path / "e.safetensors")
    with pytest.raises(pe.PipeembError, match="Did you mean 'classic'"):
        pe.load_encoder("clasic")
    with pytest.raises(pe.PipeembError, match="no such encoder"):
        pe.load_encoder(tmp_path / "missing.safetensors")


def test_format_2_opens_whole():
    encoder = pe.load_encoder(FORMAT_1.with_name("v2.encoder.safetensors"))
    assert encoder.aggregate == "mean"
    assert encoder.embed([encoder.space.parse("Scale -> SVC(C=2.5)")])[0] == pytest.approx(
        [-0.74715, -0.93663, 0.1628, -0.41703], abs=1e-4
    )


def test_format_1_opens_whole():
    encoder = pe.load_encoder(FORMAT_1)
    assert encoder.aggregate == "sum"
    excluded = encoder.space.parse("KNN(k=1)")
    assert (encoder.cost, encoder.tags, encoder.settings.seed, len(encoder.history)) == (
        "graded",
        False,
        3,
        5,
    )
    assert encoder.reserve.excluded == {int(excluded.id, 16)}
    assert encoder.embed([encoder.space.parse("Scale -> SVC(C=2.5)")])[0] == pytest.approx(
        [-0.62139, -1.15885, 0.04472, -0.6211], abs=1e-4
    )
