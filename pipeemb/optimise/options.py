"""The arguments that `pe.search` and `pe.compare` share."""

import os
from collections.abc import Iterable
from dataclasses import fields
from inspect import signature
from typing import Any

from pipeemb.data import Dataset, read_dataset
from pipeemb.data.imbalance import note_imbalance
from pipeemb.errors import require, unknown
from pipeemb.evaluate.protocol import Protocol
from pipeemb.evaluate.spaces import DEFAULT_SPACES
from pipeemb.files import PathLike
from pipeemb.importers import load_space
from pipeemb.space import Space

_READING = [*signature(read_dataset).parameters][1:]
_PROTOCOL = [each.name for each in fields(Protocol)]
_WORKING = ["workers", "scheduler", "plugins"]


def take_apart(
    space: Space | PathLike | None, data: Any, out: PathLike | None, **options: Any
) -> tuple[Space, Dataset, Protocol, dict[str, Any]]:
    """The space, the dataset as the options say to read it, the protocol, and options for a `Searcher`."""
    require(out, str | os.PathLike | None, "out")
    known = [*_READING, "predictor", "rows", *_PROTOCOL, *_WORKING]
    for name in options.keys() - known:
        raise unknown("option", name, known)
    protocol = Protocol(**{name: options[name] for name in _PROTOCOL if name in options})
    dataset = read_dataset(data, **{name: options.pop(name) for name in _READING if name in options})
    rows = options.pop("rows", None)
    options["plugins"] = listed(options.get("plugins"))
    dataset = dataset if rows is None else dataset.subsample(rows)
    note_imbalance(dataset, protocol.metric_on(dataset), protocol.test_share, protocol.seed)
    space = space_for(dataset, space, options.pop("predictor", None))
    return space, dataset, protocol, options


def space_for(data: Dataset, space: Space | PathLike | None, predictor: str | None = None) -> Space:
    """The space that was given, or else the one for the data's task."""
    return load_space(DEFAULT_SPACES[data.task] if space is None else space, predictor)


def listed(given: Any) -> list[Any]:
    """An argument that takes none, one or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
