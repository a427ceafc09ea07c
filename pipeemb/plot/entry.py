"""What every public figure does: check its arguments against their annotations, and find fonts."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from numbers import Integral, Real
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from matplotlib.artist import Artist

from pipeemb.errors import PipeembError, require
from pipeemb.plot.fonts import quiet_glyphs, use_fonts

_ALSO: dict[Any, tuple[type, ...]] = {
    float: (Real,),
    int: (Integral,),
    tuple: (tuple, list, np.ndarray),
    Sequence: (Iterable,),
    Mapping: (Mapping, pd.Series),
    Any: (object,),
}
_REMEDIES = {
    "atlas": 'Get one from pe.load_atlas("broad") or pe.explore(runs).atlas.',
    "trials": "Read them with pe.read_trials(runs).",
    "travelled": "Make it with pipeemb.analysis.journeys.journeys(atlas, trials).",
    "landscape": "Make it with pe.landscape(trials).",
    "smaller": "Make it with space.restrict(predictors) or space.narrow(changes).",
    "pipeline": "Make it with atlas.space.parse(text).",
}


@cache
def public(function: Callable[..., Any]) -> Callable[..., Any]:
    signature, hints = inspect.signature(function), get_type_hints(function)
    where = f"pe.plot.{function.__name__}"

    @wraps(function)
    def draw(*args: Any, **keywords: Any) -> Any:
        try:
            given = signature.bind(*args, **keywords).arguments
        except TypeError as error:
            raise PipeembError(f"{where}({', '.join(signature.parameters)}): {error}.") from None
        for name, value in given.items():
            require(value, _kinds(hints[name]), f"`{name}` of {where}", _REMEDIES.get(name, ""))
        with quiet_glyphs():
            drawing = function(*args, **keywords)
        if isinstance(drawing, Artist):
            use_fonts(drawing)
        return drawing

    return draw


def _kinds(hint: Any) -> tuple[type, ...]:
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        return tuple(kind for part in get_args(hint) for kind in _kinds(part))
    return _ALSO.get(origin, (origin,))


def require_columns(table: pd.DataFrame, columns: str, source: str) -> None:
    if missing := [name for name in columns.split() if name not in table]:
        raise PipeembError(f"The table has no column {missing[0]!r}. Give one from {source}.")
