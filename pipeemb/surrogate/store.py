"""Finding the profiles for some knowledge: shipped ones, cached ones, or new ones."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from pipeemb.embed.storage import read_state, write_state
from pipeemb.errors import NotApplicable, PipeembError, require
from pipeemb.files import PathLike
from pipeemb.knowledge.reading import read_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.progress import note
from pipeemb.shipped import MODELS
from pipeemb.space import Space, read_space, shipped_spaces
from pipeemb.surrogate.profiles import Arrays, Profiles

FORMAT_VERSION = 2
SUFFIX = ".surrogate.safetensors"
_LEAST_SHARE = 0.6  # of the datasets at hand, that stored profiles must have learnt from to serve
_FEWEST_PIPELINES = 20

Stored = list[tuple[frozenset[str], Profiles]]


def profiles_for(knowledge: Knowledge, seed: int = 0) -> Profiles:
    """Profiles that learnt from this knowledge, or from most of its datasets, and from no other dataset.

    A shipped file also holds profiles that each went without a third of the datasets, so that leaving
    out the target needs no training.
    """
    digests = _digests(knowledge)
    key = hashlib.blake2b(f"{sorted(digests)} {seed}".encode(), digest_size=8).hexdigest()
    folder = Path(os.environ.get("PIPEEMB_CACHE") or user_cache_path("pipeemb"))
    cached = folder / f"surrogates-{FORMAT_VERSION}" / f"{key}{SUFFIX}"
    for path in [*sorted(MODELS.glob(f"*{SUFFIX}")), *([cached] if cached.is_file() else [])]:
        try:
            stored = read_profiles(path)
        except PipeembError as error:
            note(f"Passing over a stored surrogate. {error}")
            continue
        for seen, profiles in stored if digests <= stored[0][0] else ():
            if seen <= digests and len(seen) >= _LEAST_SHARE * len(digests):
                return profiles
    profiles = learn(knowledge, seed)
    try:
        write_profiles(cached, [(knowledge, profiles)])
    except PipeembError as error:
        note(f"The surrogate is not cached. Set PIPEEMB_CACHE to a writable folder. {error}")
    return profiles


def shipped_profiles(name: str) -> Profiles:
    """Those that learnt from all of a shipped space's knowledge."""
    return read_profiles(MODELS / f"{name}{SUFFIX}")[0][1]


def space_and_profiles(knowledge: Knowledge | PathLike) -> tuple[Space, Profiles]:
    """For a shipped name, the knowledge's own file is not even read."""
    require(
        knowledge, Knowledge | str | os.PathLike, "The knowledge", 'Give "lightgbm", "xgboost" or your own.'
    )
    if isinstance(knowledge, str) and knowledge in shipped_spaces():
        return read_space(knowledge), shipped_profiles(knowledge)
    known = read_knowledge(knowledge)
    if known.space is None:
        raise PipeembError(
            f"{known.name} knows predictors by name only, and guiding needs whole pipelines. "
            "Measure them with `pipeemb evaluate`, or give runs on past datasets."
        )
    return known.space, profiles_for(known).in_metric(known.metric)


def can_learn(knowledge: Knowledge) -> bool:
    return bool(knowledge.measurements["pipeline"].nunique() >= _FEWEST_PIPELINES)


def learn(knowledge: Knowledge, seed: int = 0) -> Profiles:
    from pipeemb.surrogate.training import train

    if not can_learn(knowledge):
        count = knowledge.measurements["pipeline"].nunique()
        raise NotApplicable(
            f"{knowledge.name} holds {count} whole pipelines, and a surrogate needs "
            f"{_FEWEST_PIPELINES}. Measure more with `pipeemb evaluate`."
        )
    return train(knowledge, seed)


def write_profiles(path: PathLike, models: Sequence[tuple[Knowledge, Profiles]]) -> None:
    """Each with the knowledge that it learnt from, the largest first."""
    arrays, described = Arrays(), []
    for number, (knowledge, profiles) in enumerate(models):
        own, meta = profiles.to_state()
        arrays |= {f"{number}.{name}": array for name, array in own.items()}
        described.append({"learnt from": sorted(_digests(knowledge)), "profiles": meta})
    write_state(path, "surrogate", FORMAT_VERSION, arrays, {"models": described})
    read_profiles.cache_clear()


@lru_cache(maxsize=8)
def read_profiles(path: Path) -> Stored:
    arrays, meta = read_state(path, "surrogate", FORMAT_VERSION)
    stored = []
    for number, model in enumerate(meta["models"]):
        prefix = f"{number}."
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        stored.append((frozenset(model["learnt from"]), Profiles.from_state(own, model["profiles"])))
    return stored


def _digests(knowledge: Knowledge) -> frozenset[str]:
    """For each dataset, a text that changes with any of its pipelines or losses."""
    table = knowledge.measurements
    with np.errstate(over="ignore"):  # a regressor that diverges loses more than float32 holds
        losses = table[sorted(knowledge.metrics)].astype("float32")
    hashes = pd.util.hash_pandas_object(losses.assign(pipeline=table["pipeline"]), index=False)
    sums = (hashes % 2**40).groupby(table["dataset"], observed=True).sum()
    return frozenset(f"{dataset} {total:x}" for dataset, total in sums.items())
