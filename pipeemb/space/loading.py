"""A space from a shipped name, a file, a ConfigurationSpace, or what one of our own files stored."""

import json
import os
from collections.abc import Callable
from operator import methodcaller
from pathlib import Path
from typing import Any

from pipeemb.errors import PipeembError, require
from pipeemb.files import PathLike, read_json, read_text, write_text
from pipeemb.output import Taken, locked
from pipeemb.shipped import GRAMMARS
from pipeemb.space.base import Space
from pipeemb.space.exports import configspace_json, optuna_code
from pipeemb.space.grammar_space import read_grammar
from pipeemb.space.parameter_space import ParameterSpace
from pipeemb.space.parameters import value_text
from pipeemb.space.pcs import read_pcs
from pipeemb.space.trees import TreeSpace

MAX_FILE_BYTES = 20_000_000
SUFFIXES = (".bnf", ".json", ".yaml", ".yml", ".pcs")


def shipped_spaces() -> list[str]:
    return sorted(_shipped_files())


def _shipped_files() -> dict[str, Path]:
    return {path.stem: path for path in GRAMMARS.iterdir() if path.suffix in SUFFIXES}


def read_space(source: Any, predictor: str | None = None) -> Space:
    """The part of `pe.load_space` that reads definitions. Runs are read in a layer above this one."""
    require(predictor, str | None, "The predictor's rule or parameter")
    if isinstance(source, Space):
        return source if predictor is None else Space.from_dict({**source.to_dict(), "predictor": predictor})
    if hasattr(source, "to_serialized_dict"):
        return load_configspace_dict(
            _plain(source.to_serialized_dict()), source.name or "ConfigSpace", predictor
        )
    if not isinstance(source, str | os.PathLike):
        raise PipeembError(
            f"A {type(source).__name__} is no space. Give a name, a path, a ConfigurationSpace or a run."
        )
    path = _shipped_files()[str(source)] if source in shipped_spaces() else Path(source)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise PipeembError(
            f"Unknown space {str(source)!r}. Give {', '.join(shipped_spaces())}, "
            f"a file that ends in {', '.join(SUFFIXES)}, or a run."
        )
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise PipeembError(
            f"{path}: a space's file may have {MAX_FILE_BYTES // 10**6} MB. Is it the right one?"
        )
    if suffix == ".bnf":
        return read_grammar(read_text(path), str(path), path.stem, predictor and predictor.strip("<>"), None)
    if suffix == ".pcs":
        document = _plain(read_pcs(read_text(path), str(path)).to_serialized_dict())
    else:
        document = read_json(path) if suffix == ".json" else _read_yaml(path)
    if isinstance(document, dict) and TreeSpace._STORED_AS in document:
        return Space.from_dict(document)
    space = load_configspace_dict(document, str(path), predictor)
    if isinstance(space, ParameterSpace):
        space.name = path.stem
    return space


def export_space(space: Space, path: PathLike) -> None:
    """Save as ConfigSpace JSON, BNF or an Optuna function, by the ending. A different file is kept."""
    require(space, Space, "The space", "Load one with load_space.")
    require(path, str | os.PathLike, "The path")
    target = Path(path)
    writers: dict[str, Callable[[Space], str]] = {
        ".json": configspace_json,
        ".bnf": methodcaller("to_bnf"),
        ".py": optuna_code,
    }
    if target.suffix.lower() not in writers:
        raise PipeembError(f"{target}: a space is exported as .json, .bnf or .py. Change the ending.")
    text = writers[target.suffix.lower()](space)
    with locked(target, wait=True):
        if target.exists() and read_text(target) != text:
            raise Taken(f"{target} holds something else. Remove it, or choose another name.")
        write_text(target, text)


def load_configspace_dict(document: Any, name: str = "ConfigSpace", predictor: str | None = None) -> Space:
    """A space from ConfigSpace's JSON form. An unedited export of a grammar gives that grammar back."""
    try:
        space = ParameterSpace(document, name, predictor)
    except RecursionError:
        raise PipeembError(f"{name}: it is nested too deeply. Flatten its clauses.") from None
    metas = (item.get("meta") for item in document["hyperparameters"])
    stored = next((meta["pipeemb"] for meta in metas if isinstance(meta, dict) and "pipeemb" in meta), None)
    if stored is not None and predictor is None:
        origin = Space.from_dict(stored)
        if _outline(ParameterSpace(origin.configspace_dict(), name)) == _outline(space):
            return origin
    return space


def _outline(space: ParameterSpace) -> tuple[Any, ...]:
    """What decides which configurations are legal, whatever ConfigSpace added on saving."""
    document = space.configspace_dict()
    bounds = [
        (item["name"], item["log"], *(round(item[side], 12) for side in ("lower", "upper")))
        for item in document["hyperparameters"]
        if "lower" in item
    ]
    listed = {(node.name, node.value) for _, node in space.vocabulary if not node.ranged}
    return bounds, listed, document["conditions"], document["forbiddens"]


def _plain(document: Any) -> Any:
    return json.loads(
        json.dumps(document, default=lambda v: v.tolist() if hasattr(v, "tolist") else value_text(v))
    )


def _read_yaml(path: Path) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """ConfigSpace writes a tuple with a Python tag, which we read as a list and nothing more."""

    Loader.add_constructor(
        "tag:yaml.org,2002:python/tuple", lambda loader, node: loader.construct_sequence(node)
    )
    try:
        document = yaml.load(read_text(path), Loader)
        if _expanded_size(document, {}) > MAX_FILE_BYTES:
            raise ValueError("its aliases expand too far")
        return _plain(document)
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark else path
        cause = getattr(error, "problem", None) or error
        raise PipeembError(f"{where}: broken YAML ({cause}). Mend it, or save the space as JSON.") from None


def _expanded_size(value: Any, known: dict[int, int]) -> int:
    """About the characters of a value written out in full. Aliases let a small file stand for a huge one."""
    if id(value) not in known:
        if isinstance(value, dict | list | tuple):
            parts = [*value, *value.values()] if isinstance(value, dict) else value
            known[id(value)] = 2 + sum(_expanded_size(part, known) for part in parts)
        else:
            known[id(value)] = 1 + len(str(value))
    return known[id(value)]
