"""A space from anything that names one: its own file, or a run that searched it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeemb import space as spaces
from pipeemb.errors import PipeembError
from pipeemb.importers import read_trials
from pipeemb.space import Space
from pipeemb.space.loading import SUFFIXES
from pipeemb.trials import Trials


def load_space(source: Any, predictor: str | None = None) -> Space:
    """Load a shipped name, a .bnf, .json, .yaml or .pcs file, a ConfigurationSpace, or the space of a run.

    A run is anything that `read_trials` takes. `predictor` names the rule or parameter that chooses the
    predictor. By default that is a grammar's last step, or the categorical with the most descendants.
    """
    if isinstance(source, Trials):
        return spaces.load_space(source.space, predictor)
    try:
        return spaces.load_space(source, predictor)
    except PipeembError:
        suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else ""
        if suffix == ".json" and _may_be_run(source):
            with suppress(PipeembError):  # some tools log in JSON, but a broken space is the likelier cause
                return _space_of_run(source, predictor)
        if suffix in SUFFIXES or not _may_be_run(source):
            raise
    return _space_of_run(source, predictor)


def _may_be_run(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        is_there = "://" in os.fspath(source) or os.path.exists(os.path.expanduser(source))  # noqa: PTH110, PTH111
        return is_there and source not in spaces.shipped_spaces()
    is_value = source is None or isinstance(source, int | float)
    return not (is_value or isinstance(source, Space) or hasattr(source, "to_serialized_dict"))


def _space_of_run(source: Any, predictor: str | None) -> Space:
    try:
        return read_trials(source, predictor=predictor).space
    except PipeembError:
        with suppress(
            PipeembError
        ):  # a table may not tell its score's direction, which a space does not need
            return read_trials(source, predictor=predictor, maximise=False).space
        raise
