"""The networks, in torch. `inference.py` runs the same weights without it."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from pipeemb.embed.inference import HEADS, sinusoids
from pipeemb.embed.vocabulary import PAD, START, Tokens, Vocabulary, per_pipeline

LAYERS = 2
CONTEXT_WIDTH = 32
_DROPOUT = 0.1
_LABEL_SMOOTHING = 0.1


def _sum_rows(features: csr_array, table: Tensor) -> Tensor:
    """`features @ table`."""
    parts = features.indices.astype(np.int64), features.indptr[:-1].astype(np.int64), features.data
    rows, starts, weights = (torch.as_tensor(part, device=table.device) for part in parts)
    return functional.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)


def _is_token(tokens: Tokens, device: torch.device) -> Tensor:
    """(batch, longest), False on padding."""
    return torch.as_tensor(np.arange(tokens.lengths.max()) < tokens.lengths[:, None], device=device)


def _with_order(vectors: Tensor) -> Tensor:
    return vectors + torch.tensor(sinusoids(*vectors.shape[1:]), device=vectors.device)


def _join(vectors: Tensor, is_token: Tensor, aggregate: str) -> Tensor:
    """A row per pipeline, from (batch, longest, width). `concat` leaves out places that no row fills."""
    vectors = vectors * is_token[..., None]
    if aggregate == "concat":
        return vectors.flatten(1)
    return vectors.sum(dim=1) / (is_token.sum(dim=1, keepdim=True) if aggregate == "mean" else 1)


def _head_start(vocabulary: Vocabulary, examples: Tokens, width: int) -> Tensor:
    """A (features, width) table that keeps the distances between weighted feature counts.

    Most columns are the counts' principal axes, as a random projection would blur them by a tenth.
    What those leave out is projected at random into the others, so that no rare token is lost.
    """
    lengths = torch.tensor(vocabulary.feature_lengths)
    axes = torch.zeros(len(lengths), 0)
    if len(examples.lengths):
        counts = torch.tensor(per_pipeline(vocabulary.features(examples), examples).toarray()) * lengths
        axes = torch.pca_lowrank(counts, min(3 * width // 4, *counts.shape))[2]
    scattered = functional.normalize(torch.randn(len(lengths), width - axes.shape[1]))
    table = torch.cat([axes, scattered - axes @ (axes.T @ scattered)], dim=1)
    ramps = table[vocabulary.ramps].view(-1, vocabulary.segments + 1, width)
    left, _, right = torch.linalg.svd(ramps, full_matrices=False)
    ramps.copy_(left @ right)  # the nearest directions that are orthonormal within each number
    return table * lengths[:, None]


class Transformer(nn.Module):
    """A pre-norm encoder, which gives each token a normalised vector."""

    def __init__(self, vocabulary: Vocabulary, width: int, dropout: float) -> None:
        super().__init__()
        self.inputs = nn.Parameter(torch.randn(vocabulary.feature_count, width))
        self.inputs.data *= torch.tensor(vocabulary.feature_lengths * 2**0.5)[:, None]
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, HEADS, 2 * width, dropout, batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, features: csr_array, is_token: Tensor) -> Tensor:
        vectors = self.inputs.new_zeros(*is_token.shape, self.inputs.shape[1])  # (batch, longest, width)
        vectors[is_token] = _sum_rows(features, self.inputs)
        vectors = _with_order(vectors)
        for layer in self.layers:
            vectors = layer(vectors, src_key_padding_mask=~is_token)
        return self.norm(vectors)


class MetricModel(nn.Module):
    """Starts as weighted counts of features, and learns a correction from each token's context."""

    def __init__(self, vocabulary: Vocabulary, examples: Tokens, width: int, aggregate: str = "sum") -> None:
        super().__init__()
        self.vocabulary, self.aggregate = vocabulary, aggregate
        self.table = nn.Parameter(_head_start(vocabulary, examples, width))
        self.transformer = Transformer(vocabulary, CONTEXT_WIDTH, dropout=0.0)
        self.projection = nn.Parameter(torch.zeros(CONTEXT_WIDTH, width))
        # Left free, a number's ramps learn to zigzag, and a sweep of it no longer moves steadily.
        self.table.register_hook(self._hold_ramps)

    def _hold_ramps(self, gradient: Tensor) -> Tensor:
        held = gradient.clone()
        held[self.vocabulary.ramps] = 0
        return held

    def forward(self, tokens: Tokens) -> Tensor:
        """A row for each pipeline: its tokens' vectors, joined by the aggregate."""
        features, is_token = self.vocabulary.features(tokens), _is_token(tokens, self.table.device)
        context = self.transformer(features, is_token)
        if self.aggregate == "concat":
            vectors = context @ self.projection
            vectors[is_token] += _sum_rows(features, self.table)
            return _join(vectors, is_token, "concat")
        rows = _sum_rows(per_pipeline(features, tokens), self.table)
        total = rows + _join(context, is_token, "sum") @ self.projection
        return total / is_token.sum(dim=1, keepdim=True) if self.aggregate == "mean" else total


class WeightedCounts(nn.Module):
    """For very long pipelines: a dimension per feature, where a narrow table would blur them together."""

    def __init__(self, vocabulary: Vocabulary, aggregate: str = "sum") -> None:
        super().__init__()
        self.vocabulary, self.aggregate = vocabulary, aggregate
        self.scales = nn.Parameter(torch.tensor(vocabulary.feature_lengths))

    def forward(self, tokens: Tokens) -> Tensor:
        counts = per_pipeline(self.vocabulary.features(tokens), tokens).toarray()
        if self.aggregate == "mean":
            counts /= tokens.lengths[:, None]
        return torch.as_tensor(counts, device=self.scales.device) * self.scales


class Autoencoder(nn.Module):
    """The paper's network: a decoder writes the tokens out again from the encoder's vectors."""

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.transformer = Transformer(vocabulary, width, _DROPOUT)
        self.written = nn.Embedding(vocabulary.feature_count, width)
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(width, HEADS, 2 * width, _DROPOUT, batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        )
        self.predict = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary.feature_count))

    def embed(self, tokens: Tokens, aggregate: str) -> Tensor:
        is_token = _is_token(tokens, self.written.weight.device)
        return _join(self.transformer(self.vocabulary.features(tokens), is_token), is_token, aggregate)

    def forward(self, tokens: Tokens) -> Tensor:
        """The label-smoothed cross-entropy per token that is not padding."""
        device = self.written.weight.device
        features, is_token = self.vocabulary.features(tokens), _is_token(tokens, device)
        memory = self.transformer(features, is_token)
        targets = torch.full(is_token.shape, PAD, device=device)
        targets[is_token] = torch.as_tensor(self.vocabulary.spelling(tokens), device=device)
        vectors = _with_order(self.written(functional.pad(targets[:, :-1], (1, 0), value=START)))
        future = nn.Transformer.generate_square_subsequent_mask(targets.shape[1], device)
        for layer in self.decoder:
            vectors = layer(vectors, memory, future, memory_key_padding_mask=~is_token, tgt_is_causal=True)
        scores = self.predict(vectors[is_token])
        return functional.cross_entropy(scores, targets[is_token], label_smoothing=_LABEL_SMOOTHING)


def encoder_weights(model: nn.Module) -> dict[str, np.ndarray]:
    """What embedding needs: all but the decoder."""
    return {
        name.removeprefix("transformer."): weight.cpu().numpy().copy()
        for name, weight in model.state_dict().items()
        if not name.startswith(("written", "decoder", "predict"))
    }
