"""Choices that a space holds as their text, since JSON and trees cannot: infinity, dicts and estimators."""

import ast
import math
import re
import warnings
from typing import Any

UNKNOWN = ...  # the value of a choice whose text only describes it
INDEX = " (index)"  # ends the name of a parameter of which a tool logged only the place in a list

_LONGEST = 10_000
_INFINITY = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(inf|Infinity)\b""")
_NUMPY = re.compile(r"\bnp\.(?:float|int|uint|str_|bool)\w*(?=\()")


def described(value: Any) -> str:
    return " ".join(str(value).split())


def restored(text: str) -> Any:
    """The plain value that Python wrote as `text`, or UNKNOWN. Nothing in the text is run."""
    if text.lower() == "nan":
        return math.nan
    source = _INFINITY.sub(lambda found: "1e999" if found[1] else found[0], _NUMPY.sub("", text))
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(source) if len(source) <= _LONGEST else UNKNOWN
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return UNKNOWN
    return value if _is_plain(value) else UNKNOWN


def _is_plain(value: Any) -> bool:
    """An abridged text, such as `[1, ..., 9]`, parses too."""
    if isinstance(value, dict):
        return all(map(_is_plain, value.items()))
    if isinstance(value, list | tuple | set):
        return all(map(_is_plain, value))
    return value is not UNKNOWN
