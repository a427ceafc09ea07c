"""Live scikit-learn pipelines and TPOT's graphs as text in full, since their own repr cuts long ones."""

import inspect
import json
import re
from collections.abc import Mapping
from functools import cache, partial
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers.trees.text import MAX_NODES
from pipeemb.pipeline import MAX_DEPTH, Pipeline

_LONGEST = 200 * MAX_NODES
_ADDRESS = re.compile(r" at 0x\w+")

Varied = set[tuple[type, str]]


def with_trees_written(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with text for its live pipelines. A search's `param_` columns hold choices, and stay."""
    for name in frame.columns[frame.dtypes == "object"].drop_duplicates(keep=False):
        cells = frame[name]
        if not str(name).startswith("param_") and any(map(_is_live, cells.dropna().head(50))):
            frame = frame.copy(deep=False)
            varied: Varied = set()
            for _ in range(2):  # the first pass finds the settings that are not always at their defaults
                frame[name] = [_written(cell, 0, varied) if _is_live(cell) else cell for cell in cells]
    return frame


def _is_live(cell: Any) -> bool:
    return isinstance(cell, Pipeline) or (hasattr(cell, "get_params") and not isinstance(cell, type))


def _written(value: Any, depth: int, varied: Varied) -> str:
    if depth > MAX_DEPTH:
        raise PipeembError(f"A pipeline is nested more than {MAX_DEPTH} deep, which is the limit.")
    if isinstance(value, Pipeline):
        return value.text
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if hasattr(value, "graph") and hasattr(value, "root"):
        return _graph(value.graph, value.root, depth, {}, varied)
    if _is_live(value):
        return _call(value, [], depth, varied)
    if isinstance(value, list | tuple):
        items = ", ".join(_written(item, depth + 1, varied) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, str):
        return json.dumps(value)
    if hasattr(value, "split") and hasattr(value, "get_n_splits"):
        return type(value).__name__
    return json.dumps(_plain_repr(value))


def _plain_repr(value: Any) -> str:
    """Without memory addresses, but with what tells two lambdas, partials or column selectors apart."""
    if isinstance(value, partial):
        return f"{_plain_repr(value.func)} with {_ADDRESS.sub('', repr((*value.args, value.keywords)))}"
    if (name := getattr(value, "__name__", None)) == "<lambda>":
        code = repr((value.__code__.co_code, value.__code__.co_consts, value.__code__.co_names))
        return f"lambda {crc32(_ADDRESS.sub('', code).encode()):x}"
    if name or not _ADDRESS.search(text := repr(value)):
        return name or " ".join(text.split())
    facts = {
        key: own for key, own in getattr(value, "__dict__", {}).items() if own is not None and key[0] != "_"
    }
    return _ADDRESS.sub("", f"{type(value).__name__} {facts or ''}").strip()


def _call(estimator: Any, inputs: list[str], depth: int, varied: Varied) -> str:
    """A value that is the default is left out, unless that setting has `varied`."""
    kind: type = type(estimator)
    defaults = _defaults(kind)
    values = estimator.get_params(deep=False)
    varied |= {(kind, name) for name, value in values.items() if not _is_default(value, defaults.get(name))}
    settings = [
        f"{name}={_written(value, depth + 1, varied)}"
        for name, value in values.items()
        if (kind, name) in varied
    ]
    return f"{kind.__name__}({', '.join([*inputs, *settings])})"


def _is_default(value: Any, default: Any) -> bool:
    is_plain = isinstance(value, str | int | float | tuple | np.generic)
    return value is default or (is_plain and repr(value) == repr(default))


@cache
def _defaults(kind: type) -> Mapping[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def _graph(graph: Any, node: str, depth: int, done: dict[str, str], varied: Varied) -> str:
    """A node that feeds several others is repeated under each. TPOT orders inputs by their names."""
    if node not in done:
        if depth > MAX_DEPTH:
            raise PipeembError(f"A graph is more than {MAX_DEPTH} nodes deep, which is the limit.")
        inputs = [_graph(graph, each, depth + 1, done, varied) for each in sorted(graph.successors(node))]
        done[node] = _call(graph.nodes[node]["instance"], inputs, depth, varied)
        if len(done[node]) > _LONGEST:
            raise PipeembError(f"With its shared nodes repeated, a graph has over {MAX_NODES:,} parts.")
    return done[node]
