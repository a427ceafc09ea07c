"""Live scikit-learn pipelines and TPOT's graphs as text in full, since their own repr cuts long ones."""

import inspect
import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers.trees.text import MAX_NODES
from pipeemb.pipeline import MAX_DEPTH, Pipeline

_LONGEST = 200 * MAX_NODES


def with_trees_written(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with text for its live pipelines. A search's `param_` columns hold choices, and stay."""
    for name in frame.columns[frame.dtypes == "object"].drop_duplicates(keep=False):
        cells = frame[name]
        if not str(name).startswith("param_") and any(map(_is_live, cells.dropna().head(50))):
            frame = frame.copy(deep=False)
            frame[name] = [_written(cell, 0) if _is_live(cell) else cell for cell in cells]
    return frame


def _is_live(cell: Any) -> bool:
    return isinstance(cell, Pipeline) or (hasattr(cell, "get_params") and not isinstance(cell, type))


def _written(value: Any, depth: int) -> str:
    if depth > MAX_DEPTH:
        raise PipeembError(f"A pipeline is nested more than {MAX_DEPTH} deep, which is the limit.")
    if isinstance(value, Pipeline):
        return value.text
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if hasattr(value, "graph") and hasattr(value, "root"):
        return _graph(value.graph, value.root, depth, {})
    if _is_live(value):
        return _call(value, [], depth)
    if isinstance(value, list | tuple):
        items = ", ".join(_written(item, depth + 1) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, str):
        return json.dumps(value)
    if hasattr(value, "split") and hasattr(value, "get_n_splits"):
        return type(value).__name__
    return json.dumps(getattr(value, "__name__", None) or _plain_repr(value))


def _plain_repr(value: Any) -> str:
    return type(value).__name__ if " at 0x" in (text := repr(value)) else " ".join(text.split())


def _call(estimator: Any, inputs: list[str], depth: int) -> str:
    """As in scikit-learn's repr, a value that is the default is left out."""
    kind: type = type(estimator)
    defaults = _defaults(kind)
    settings = [
        f"{name}={_written(value, depth + 1)}"
        for name, value in estimator.get_params(deep=False).items()
        if not _is_default(value, defaults.get(name))
    ]
    return f"{kind.__name__}({', '.join([*inputs, *settings])})"


def _is_default(value: Any, default: Any) -> bool:
    is_plain = isinstance(value, str | int | float | tuple | np.generic)
    return value is default or (is_plain and repr(value) == repr(default))


@cache
def _defaults(kind: type) -> Mapping[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def _graph(graph: Any, node: str, depth: int, done: dict[str, str]) -> str:
    """A node that feeds several others is repeated under each. TPOT orders inputs by their names."""
    if node not in done:
        if depth > MAX_DEPTH:
            raise PipeembError(f"A graph is more than {MAX_DEPTH} nodes deep, which is the limit.")
        inputs = [_graph(graph, each, depth + 1, done) for each in sorted(graph.successors(node))]
        done[node] = _call(graph.nodes[node]["instance"], inputs, depth)
        if len(done[node]) > _LONGEST:
            raise PipeembError(f"With its shared nodes repeated, a graph has over {MAX_NODES:,} parts.")
    return done[node]
