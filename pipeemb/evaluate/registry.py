"""The only way from a terminal's name to an estimator. No text from a grammar is imported or evaluated."""

import difflib
import importlib.util
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError, require, unknown
from pipeemb.evaluate.builtin import BUILT_IN, OPTIONAL
from pipeemb.evaluate.calls import resolve
from pipeemb.evaluate.component import Component, Kind
from pipeemb.files import PathLike

_added: dict[str, Component] = {}
_from_plugins: set[str] = set()
_plugins: list[str] = []


def register(
    name: str,
    factory: Callable[..., Any],
    *,
    regressor: Callable[..., Any] | None = None,
    kind: Kind | None = None,
    defaults: Mapping[str, Any] | None = None,
    features: str | None = None,
    accepts_missing: bool | None = None,
    accepts_sparse: bool | None = None,
    non_negative: bool = False,
    binary_only: bool = False,
) -> None:
    """Let the terminal `name` stand for `factory(**values)`: an estimator's class, or a function.

    `regressor` takes its place in regression, where that needs another.
    `features` names the parameter that sets how many columns come out. `kind` is needed for an imputer,
    for an outlier detector, and for a function that makes anything but a predictor.
    The last four options say what the estimator accepts; see docs/evaluation.md.
    """
    require(name, str, "A component's name")
    require(defaults, Mapping | None, "The defaults")
    if name in BUILT_IN:
        raise PipeembError(
            f"{name!r} is built in, and stored results depend on its meaning. Use another name."
        )
    for each in (factory, factory if regressor is None else regressor):
        if not callable(each):
            raise PipeembError(
                f"Register {name!r} with a class or a function, not with {type(each).__name__}."
            )
    if kind is not None and kind not in get_args(Kind):
        raise unknown("kind of component", kind, get_args(Kind))
    _added[name] = Component(
        name,
        factory,
        kind or _kind_of(factory),
        dict(defaults or {}),
        features,
        accepts_missing=True if kind == "imputer" else accepts_missing,
        accepts_sparse=accepts_sparse,
        non_negative=non_negative,
        binary_only=binary_only,
        regressor=regressor,
        only=None if regressor else _task_of(factory),
    )
    _from_plugins.discard(name)


def _kind_of(factory: Callable[..., Any]) -> Kind:
    if hasattr(factory, "fit_resample"):
        return "sampler"
    return "transformer" if hasattr(factory, "transform") and not hasattr(factory, "predict") else "predictor"


def _task_of(factory: Callable[..., Any]) -> Task | None:
    """A classifier would take a quantity's whole numbers for classes, and a regressor the other way round."""
    bases = {base.__name__ for base in getattr(factory, "__mro__", ())}
    return (
        "classification"
        if "ClassifierMixin" in bases
        else "regression"
        if "RegressorMixin" in bases
        else None
    )


def find(name: str) -> Component | None:
    return BUILT_IN.get(name) or _added.get(name) or OPTIONAL.get(name)


def component(name: str) -> Component:
    if found := find(name):
        return found
    close = difflib.get_close_matches(name, [*BUILT_IN, *_added, *OPTIONAL], n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    raise PipeembError(
        f"No estimator is registered as {name!r}. {guess}Add yours with pipeemb.register, "
        "which the command line finds in a --plugin file."
    )


def load_plugins(plugins: Iterable[PathLike]) -> None:
    """Run each `.py` file or module that the user named, once, so that it can call `register`."""
    require(plugins, Iterable | os.PathLike, "The plugins", "Give a list of files or modules.")
    for plugin in map(str, [plugins] if isinstance(plugins, str | os.PathLike) else plugins):
        is_file = plugin.endswith(".py") or not all(part.isidentifier() for part in plugin.split("."))
        key = str(Path(plugin).resolve()) if is_file else plugin
        if key in _plugins:
            continue
        before = dict(_added)
        try:
            _run_file(Path(key)) if is_file else importlib.import_module(key)
        except Exception as error:
            lines = [
                f":{at.lineno}" for at in traceback.extract_tb(error.__traceback__) if at.filename == key
            ]
            cause = error if isinstance(error, PipeembError) else f"{type(error).__name__}: {error}"
            raise PipeembError(
                f"{plugin}{lines[-1] if lines else ''}: cannot load the plugin. {cause}"
            ) from error
        _plugins.append(key)
        _from_plugins.update(name for name, added in _added.items() if added is not before.get(name))


def _run_file(path: Path) -> None:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise PipeembError("There is no such .py file. Check the path.")
    # The module takes its file's name, by which pickles and exported source can find it again.
    rival = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if rival and rival.origin and str(Path(rival.origin).resolve()) not in (str(path), *_plugins):
        raise PipeembError(f"It would hide the module {path.stem!r}. Rename the file.")
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception:
        del sys.modules[path.stem]
        raise


def loaded_plugins() -> list[str]:
    return list(_plugins)


def user_components() -> dict[str, Component]:
    """What was registered from Python, which another process cannot get by loading the plugins."""
    return {name: added for name, added in _added.items() if name not in _from_plugins}


def install(components: Mapping[str, Component]) -> None:
    """Take over another process's `user_components()`."""
    _added.update(components)


def preload() -> None:
    """Import every built-in estimator now, so that no fit is charged for it."""
    for target in (*(part.factory for part in BUILT_IN.values()), "imblearn.pipeline:Pipeline"):
        resolve(target)
