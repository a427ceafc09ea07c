"""A pipeline as Python source that runs without pipeemb."""

import inspect
import keyword
import math
import sys
import textwrap
from functools import cache
from typing import Any

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate import script
from pipeemb.evaluate.build import describe
from pipeemb.evaluate.calls import Call, Function, Target, resolve
from pipeemb.evaluate.component import Shape
from pipeemb.evaluate.metrics import METRICS
from pipeemb.evaluate.registry import find
from pipeemb.evaluate.table import ENCODER, encoder_for, prepare
from pipeemb.pipeline import Pipeline

_WIDTH = 100
_INDENT = "    "
_EXAMPLE = Shape(rows=1_000, columns=10, sparse=False, gaps=True, negative=True)
_ARRAYS = {"import numpy as np", "import pandas as pd"}
# The modules whose members are copied into the source, and what those need.
_COPIED = {
    "pipeemb.evaluate.helpers": {
        "import numpy as np",
        "from typing import Any",
        "from sklearn.base import BaseEstimator",
        "from sklearn.base import ClassifierMixin",
        "from sklearn.base import clone",
    },
    "pipeemb.evaluate.encoding": {
        *_ARRAYS,
        "import re",
        "import unicodedata",
        "from typing import Any",
        "from scipy.sparse import csr_matrix, hstack",
        "from sklearn.base import BaseEstimator",
        "from sklearn.base import TransformerMixin",
    },
}


def to_source(pipeline: Pipeline, data: Dataset, seed: int = 0, *, metric: str | None = None) -> str:
    """A module that defines `pipeline`, the same unfitted object that `to_sklearn` gives.

    It holds no cell of the data. For data from a file it also defines `read(path)`. With a `metric` and
    test rows in `data.test`, running it on that file prints the loss on those rows.
    """
    writer, shape, encoder = Writer(), prepare(data).shape, encoder_for(data)
    body = [f"pipeline = {writer.write(describe(pipeline, shape, encoder, seed))}\n"]
    if not (data.origin and data.origin.reader):
        return writer.module(
            pipeline, ["Call pipeline.fit(X, y), with the columns that were searched on."], body
        )
    writer.imports |= _ARRAYS
    body.append(script.reading_function("read", data, bool(encoder), writer.write))
    usage = ["Call pipeline.fit(*read(FILE)), with the file that was searched."]
    if metric and (test := data.test) and test.origin and test.origin.reader:
        files = "FILE TEST_FILE" if script.is_own_file(test) else "FILE"
        usage.append(f"Run as a script on {files}, this prints the test loss that the search reported.")
        if script.is_own_file(test):
            body.append(script.reading_function("read_test", test, bool(encoder), writer.write))
        body.append(script.testing_block(data, metric))
    return writer.module(pipeline, usage, body)


def portable_source(pipeline: Pipeline, columns: int | None, seed: int = 0, metric: str | None = None) -> str:
    """As `to_source`, for data that is not at hand. It has this many `columns` once encoded, if known.

    The task is that of the `metric`, or else of the pipeline's own components.
    """
    tasks = [METRICS[metric].task] if metric in METRICS else []
    tasks += [part.only for node in pipeline.walk() if (part := find(node.value)) and part.only]
    task = tasks[0] if tasks else "classification"
    writer, shape = Writer(), _EXAMPLE._replace(columns=columns or _EXAMPLE.columns, task=task)
    body = f"pipeline = {writer.write(describe(pipeline, shape, Call(ENCODER), seed))}\n"
    usage = ["Call pipeline.fit(X, y), with a table of numbers and categories that holds no ids or dates."]
    if any((part := find(node.value)) and part.features for node in pipeline.walk()):
        usage.append(
            f"Counts of features are for {'the' if columns else 'an example of'} {shape.columns} columns."
        )
    return writer.module(pipeline, usage, [body])


@cache
def _copy_of(target: str) -> str:
    return inspect.getsource(resolve(target))


class Writer:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.helpers: dict[str, str] = {}

    def module(self, pipeline: Pipeline, usage: list[str], body: list[str]) -> str:
        paragraphs = [f"Made by pipeemb: {pipeline}", *usage]
        header = [
            textwrap.fill(text, _WIDTH, initial_indent="# ", subsequent_indent="# ") for text in paragraphs
        ]
        imports = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        return "\n".join([*header, "", *imports, "", "", "\n\n".join([*self.helpers.values(), *body])])

    def write(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, Function):
            return self.name(value.target)
        if isinstance(value, Call):
            items = [self.write(item, depth + 1) for item in value.arguments]
            items += [_keyword(key, self.write(item, depth + 1)) for key, item in value.keywords.items()]
            return _bracket(self.name(value.target) + "(", items, ")", depth)
        if type(value) is dict:
            items = [f"{key!r}: {self.write(item, depth + 1)}" for key, item in value.items()]
            return _bracket("{", items, "}", depth)
        if type(value) in (list, tuple):
            items = [self.write(item, depth + 1) for item in value]
            if type(value) is list:
                return _bracket("[", items, "]", depth)
            return f"({items[0]},)" if len(items) == 1 else _bracket("(", items, ")", depth)
        if type(value) is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if inspect.isclass(value) or inspect.isfunction(value):
            return self.name(value)
        if hasattr(value, "get_params"):
            return self.write(Call(type(value), value.get_params(deep=False)), depth)
        raise PipeembError(f"Cannot write {value!r} as source. Make it inside a function, and register that.")

    def name(self, target: Target) -> str:
        module, name = (target if isinstance(target, str) else _address(target)).split(":")
        if module in _COPIED:
            self.helpers[name] = _copy_of(f"{module}:{name}")
            self.imports |= _COPIED[module]
        elif module != "builtins":
            self.imports.add(f"from {module} import {name}")
        return name


def _address(target: Any) -> str:
    """The shortest import of a user's class or function."""
    name = getattr(target, "__qualname__", "")
    parts = getattr(target, "__module__", "").split(".")
    for length in range(1, len(parts) + 1):
        module = ".".join(parts[:length])
        if parts[length - 1].isidentifier() and getattr(sys.modules.get(module), name, None) is target:
            return f"{module}:{name}"
    raise PipeembError(
        f"Cannot write an import for {name or target!r}. Define it at the top level of a module."
    )


def _keyword(name: str, text: str) -> str:
    return (
        f"{name}={text}" if name.isidentifier() and not keyword.iskeyword(name) else f"**{{{name!r}: {text}}}"
    )


def _bracket(opening: str, items: list[str], closing: str, depth: int) -> str:
    line = opening + ", ".join(items) + closing
    if "\n" not in line and len(_INDENT * depth + line) <= _WIDTH - len("transformers="):
        return line
    rows = "".join(f"{_INDENT * (depth + 1)}{item},\n" for item in items)
    return f"{opening}\n{rows}{_INDENT * depth}{closing}"
