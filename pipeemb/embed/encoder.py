"""A trained encoder: embedding, saving and loading."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pipeemb.embed.inference import Network
from pipeemb.embed.settings import AGGREGATES, Reserve, Settings
from pipeemb.embed.storage import Arrays, read_state, write_state
from pipeemb.embed.vocabulary import Kind, Tokens, Vocabulary
from pipeemb.errors import PipeembError, unknown
from pipeemb.files import PathLike, as_path
from pipeemb.pipeline import Pipeline
from pipeemb.shipped import MODELS
from pipeemb.space import Space

FORMAT_VERSION = 2  # adds the aggregate to the settings
SUFFIX = ".encoder.safetensors"
MAX_ATTENDED_TOKENS = 4_000
MAX_CONCAT_NUMBERS = 10**9
_PIPELINES_AT_ONCE = 4_096
_TOKENS_AT_ONCE = 2_048  # so that the activations stay in the processor's cache


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """Turns the pipelines of one space into vectors. Get one from `train` or `load_encoder`."""

    space: Space
    settings: Settings
    vocabulary: Vocabulary
    network: Network
    reserve: Reserve
    length: int  # the number of tokens that `concat` has room for
    history: list[dict[str, float | None]]  # step or epoch, train_loss, test_loss, and by epoch spearman

    @property
    def tags(self) -> bool:
        return self.settings.tags

    @property
    def cost(self) -> str:
        return self.settings.cost or "unit"

    @property
    def aggregate(self) -> str:
        return self.settings.aggregate

    @property
    def dimensions(self) -> int:
        return self.network.width

    def held_out(self, pipeline: Pipeline) -> bool:
        """Whether training could not have seen this pipeline."""
        try:
            return self.reserve.holds(self.space.adopt(pipeline))
        except PipeembError:
            return True

    def embed(self, pipelines: Iterable[Pipeline], aggregate: str | None = None) -> np.ndarray:
        """A float32 row for each pipeline, which does not depend on the others.

        `aggregate` defaults to the one that the encoder was trained for. Rows are `dimensions` wide, or
        `length` times that for `concat`, which pads with zeros and adds further tokens into its last place.
        """
        aggregate = self.aggregate if aggregate is None else aggregate
        if aggregate not in AGGREGATES:
            raise unknown("aggregate", aggregate, AGGREGATES)
        listed = list(pipelines) if isinstance(pipelines, Iterable) else [None]
        if not all(isinstance(pipeline, Pipeline) for pipeline in listed):
            raise PipeembError(
                "embed takes a list of pipelines, as from space.sample() or [space.parse(text)]."
            )
        places = self.length if aggregate == "concat" else 1
        if places > 1 and len(listed) * places * self.dimensions > MAX_CONCAT_NUMBERS:
            raise PipeembError(
                f"concat would give over {MAX_CONCAT_NUMBERS:,} numbers. Use sum, or fewer pipelines."
            )
        out = np.zeros((len(listed), places, self.dimensions), np.float32)
        for start in range(0, len(listed), _PIPELINES_AT_ONCE):
            part = slice(start, start + _PIPELINES_AT_ONCE)
            tokens = self.vocabulary.tokenise([self.space.adopt(pipeline) for pipeline in listed[part]])
            self._fill(out[part], tokens, aggregate)
        return out.reshape(len(listed), places * self.dimensions)

    def _fill(self, out: np.ndarray, tokens: Tokens, aggregate: str) -> None:
        for length in np.unique(tokens.lengths).tolist():
            if length > MAX_ATTENDED_TOKENS and self.network.has_transformer:
                raise PipeembError(f"A pipeline has {length:,} tokens. The limit is {MAX_ATTENDED_TOKENS:,}.")
            alike, step = np.flatnonzero(tokens.lengths == length), max(1, _TOKENS_AT_ONCE // length)
            for rows in np.split(alike, range(step, len(alike), step)):
                stack = tokens.take(rows)
                vectors = self.network(self.vocabulary.features(stack), stack, summed=aggregate != "concat")
                last = min(vectors.shape[1], out.shape[1]) - 1
                out[rows, :last] = vectors[:, :last]
                out[rows, last] = vectors[:, last:].sum(axis=1) / (length if aggregate == "mean" else 1)

    def to_state(self) -> tuple[Arrays, dict[str, Any]]:
        """Everything about the encoder, as arrays and as JSON data."""
        meta = {
            "version": FORMAT_VERSION,
            "space": self.space.to_dict(),
            "settings": asdict(self.settings),
            "kinds": [list(kind) for kind in self.vocabulary.kinds],
            "segments": self.vocabulary.segments,
            "length": self.length,
            "history": self.history,
        }
        return {**self.network.weights, "excluded": np.array(sorted(self.reserve.excluded), np.uint64)}, meta

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> "Encoder":
        try:
            if meta["version"] > FORMAT_VERSION:
                raise PipeembError("A newer pipeemb wrote this encoder. Upgrade pipeemb to open it.")
            space, settings = Space.from_dict(meta["space"]), Settings(**meta["settings"])
            kinds = [Kind(*kind) for kind in meta["kinds"]]
            vocabulary = Vocabulary(space, kinds, settings, meta["segments"])
            network = Network({name: array for name, array in arrays.items() if name != "excluded"})
            reserve = Reserve(arrays["excluded"].tolist())
            encoder = cls(space, settings, vocabulary, network, reserve, meta["length"], meta["history"])
            encoder.embed([space.default])  # weights that do not fit together fail here, not later
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise PipeembError(f"The encoder is damaged ({error!r}). Train it again.") from error
        return encoder

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, with the space in it."""
        arrays, meta = self.to_state()
        write_state(path, "encoder", FORMAT_VERSION, arrays, meta)

    def __repr__(self) -> str:
        aim = self.settings.objective + ("" if self.aggregate == "sum" else f" for {self.aggregate}")
        return f"<Encoder for {self.space.name}: {aim}, {self.dimensions} dimensions>"


def load_encoder(source: PathLike) -> Encoder:
    """A shipped encoder by the name of its space, or a saved one by its path."""
    shipped = {path.name.removesuffix(SUFFIX): path for path in sorted(MODELS.glob(f"*{SUFFIX}"))}
    given = as_path(source, "The encoder to load", f"Give a file, or {' or '.join(shipped)}.")
    path = shipped.get(source, given) if isinstance(source, str) else given
    if not path.exists() and str(path) == path.stem:
        raise unknown("encoder", str(source), shipped)
    state = read_state(path, "encoder", FORMAT_VERSION)
    try:
        return Encoder.from_state(*state)
    except PipeembError as error:
        raise PipeembError(f"{path}: {error}") from error
