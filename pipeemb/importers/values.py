"""Parameters' values in one plain form, from live objects and from the text that Python writes for them.

Nothing here evaluates text.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from pipeemb.space.choices import typed
from pipeemb.space.objects import described, restored

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\[\](){}<>,]""")
_ITEM = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)")\s*:(.*)""", re.DOTALL)
_NUMPY = re.compile(r"(?:np|numpy)\.(?:float|int|uint|str|bool)\w*\((.*)\)|(?:np|numpy)\.(True|False)_")
_WORDS = {"null": None, "true": True, "false": False}
_DESCRIPTION = re.compile(r"<(class|function|built-in) .*>|.* at 0x[0-9a-fA-F]+>.*", re.DOTALL)
_OBJECT = re.compile(r"(\w+\.)*[A-Z]\w*[a-z]\w*\(.*\)|[A-Z]\w*\((\w+=.*)?\)|\{.*\}|-?inf", re.DOTALL)
_NUMPY_VALUES = (np.generic, np.ndarray)
_MOST_NESTED = 8


class ObjectText(str):
    """The text of a value that was no string, such as infinity, a dict or an estimator."""


def plain(value: Any) -> Any:
    """None, a bool, a finite number, text, or a tuple of these. JSON has made lists of all tuples."""
    if isinstance(value, _NUMPY_VALUES):
        value = value.tolist()
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if isinstance(value, str) and not _DESCRIPTION.fullmatch(value):
        return value if type(value) in (str, ObjectText) else str(value)
    return ObjectText(described(value))


def source_of(value: Any) -> str | None:
    """How Python wrote a plain value that is or holds an object, or None if it holds none."""
    if isinstance(value, tuple) and any(map(source_of, value)):
        return f"({''.join(f'{source_of(each) or repr(each)}, ' for each in value)})"
    return str(value) if isinstance(value, ObjectText) else None


def without_addresses(values: Iterable[Any], one_process: bool = True) -> list[Any]:
    """The values without memory addresses, and numbered where those alone told them apart, as with lambdas.

    Over several processes one object has many addresses. That shows in that none of them comes twice.
    """
    values = list(values)
    texts = [str(value) for value in values if isinstance(value, str | tuple)]
    addressed = [text for text in texts if " at 0x" in text]
    if not addressed:
        return values
    numbered = one_process or len(set(addressed)) < len(addressed)
    namesakes: dict[str, list[str]] = {}
    renamed = {}
    for text in dict.fromkeys(addressed):
        bare = _ADDRESS.sub("", text)
        namesakes.setdefault(bare, []).append(text)
        count = len(namesakes[bare])
        is_numbered = count > 1 and (numbered or "<lambda>" in bare)
        renamed[text] = ObjectText(f"{bare} #{count}" if is_numbered else bare)
    return [renamed.get(str(value), value) for value in values]


def flattened(values: Mapping[Any, Any], joint: str = ".") -> dict[str, Any]:
    """Nested settings under joined names. A dict whose keys are no text, as class weights, is one value."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping) and value and all(isinstance(key, str) for key in value):
            flat |= {f"{name}{joint}{key}": inner for key, inner in flattened(value, joint).items()}
        else:
            flat[str(name)] = plain(value)
    return flat


@lru_cache(maxsize=4096)
def literal(text: str, depth: int = 0) -> Any:
    """The value that Python or JSON wrote as `text`, or the text itself where it is no plain value."""
    text = text.strip()
    if wrapped := _NUMPY.fullmatch(text):
        text = wrapped[1] or wrapped[2] or text
    if text in _WORDS:
        return _WORDS[text]
    if not isinstance(value := typed(text), str):
        return plain(value)
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        unescaped = restored(text) if "\\" in text else None
        return plain(unescaped if isinstance(unescaped, str) else text[1:-1])
    if text[:1] + text[-1:] in ("()", "[]") and depth < _MOST_NESTED and (parts := _parts(text)) is not None:
        values = tuple(literal(part, depth + 1) for part in parts)
        return values[0] if text[0] == "(" and "," not in text and values else values
    return ObjectText(described(text)) if depth or _OBJECT.fullmatch(text) else plain(text)


def read_dict(text: str, depth: int = 0) -> dict[str, Any] | None:
    """The `flattened` dict that Python or JSON wrote as `text`, or None if it is no dict of names."""
    if text[:1] + text[-1:] != "{}" or depth >= _MOST_NESTED or (parts := _parts(text)) is None:
        return None
    values: dict[str, Any] = {}
    for part in parts:
        if not (item := _ITEM.fullmatch(part)):
            return None
        name, written = item[1] or item[2] or "", item[3].strip()
        if inner := read_dict(written, depth + 1):
            values |= {f"{name}.{key}": value for key, value in inner.items()}
        else:
            values[name] = literal(written, 1)
    return values


def _parts(text: str) -> list[str] | None:
    """What stands between the commas of one pair of brackets; None if the text is more than one such pair."""
    cuts = list(_cuts(text))
    if not cuts or cuts[-1] != len(text) - 1:
        return None
    parts = (text[start + 1 : end] for start, end in zip([0, *cuts], cuts, strict=False))
    return [part for part in parts if part.strip()]


def _cuts(text: str) -> Iterator[int]:
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        if depth == 0 or (depth == 1 and token[0] == ","):
            yield token.start()
        if depth == 0:
            return
