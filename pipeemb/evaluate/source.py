"""A pipeline as Python source that runs without pipeemb."""

import inspect
import keyword
import math
import sys
import textwrap
from typing import Any

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.evaluate import helpers
from pipeemb.evaluate.build import describe
from pipeemb.evaluate.calls import Call, Function, Target
from pipeemb.pipeline import Pipeline

_WIDTH = 100
_INDENT = "    "
_HELPERS_IMPORTS = {
    "import numpy as np",
    "from typing import Any",
    "from sklearn.base import BaseEstimator, clone",
}


def to_source(pipeline: Pipeline, data: Dataset, seed: int = 0) -> str:
    """A module that defines `pipeline`, the same unfitted object that `to_sklearn` gives."""
    writer = Writer()
    body = f"pipeline = {writer.write(describe(pipeline, data, seed))}"
    title = textwrap.fill(str(pipeline), _WIDTH, initial_indent="# ", subsequent_indent="# ")
    header = f"# Made by pipeemb. Call pipeline.fit(X, y), with the columns that were searched on.\n{title}"
    imports = "\n".join(sorted(writer.imports))
    return f"{header}\n\n{imports}\n\n\n" + "\n\n".join([*writer.helpers.values(), body]) + "\n"


class Writer:
    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.helpers: dict[str, str] = {}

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
        if module == helpers.__name__:
            self.helpers[name] = inspect.getsource(getattr(helpers, name))
            self.imports |= _HELPERS_IMPORTS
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
