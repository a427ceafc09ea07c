"""The table of the points' parameters. The page reads values and their places here, and derives neither."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.explorer.packing import as_bytes, plain_list
from pipeemb.explorer.points import Points
from pipeemb.space.dimension import Dimension
from pipeemb.space.table import Column, distinct_objects
from pipeemb.trials import Trials

_MOST_WORDS = 6


def parameters(points: Points, trials: Trials) -> list[dict[str, Any]]:
    tried = np.fromiter(points.point_of.values(), int)
    searched = trials.searched_space.dimensions
    return [
        _column(column, _as_tried(column, searched.get(name), tried))
        for name, column in points.table.items()
        if column.active.any()
    ]


def _as_tried(column: Column, searched: Dimension | None, tried: np.ndarray) -> Dimension:
    """Plots are small, so a range reaches as far as it was searched, and a long list has the words tried."""
    scale = searched if searched and searched.range else column.dimension
    if scale.numbers_end or len(scale.values) <= _MOST_WORDS or scale is not column.dimension:
        return scale
    words = column.words[tried]
    kept = [*scale.numbers, *(scale.words[word] for word in np.unique(words[words >= 0]))]
    return replace(scale, domain=kept) if len(kept) > 1 else scale


def _column(column: Column, scale: Dimension) -> dict[str, Any]:
    """Its distinct `values`, the numbers first and in order. A point's code counts them from 1, or is 0."""
    rows = np.flatnonzero(column.active)
    objects, which = distinct_objects(column.values[rows])
    texts, _ = pd.factorize(np.array(list(map(repr, objects)), object))  # 1 is not 1.0 or True
    found, _ = pd.factorize(texts[which])  # numbered in the order of the rows, whatever that of the objects
    firsts = rows[np.unique(found, return_index=True)[1]]
    order = np.lexsort((column.words[firsts], column.numbers[firsts]))
    values, codes = column.values[firsts[order]].tolist(), np.zeros(len(column.active), int)
    codes[rows] = np.argsort(order)[found] + 1
    width = np.min_scalar_type(len(values)).itemsize
    absent = "none" if scale.picks_component else "None"
    return {
        "name": column.name,
        "values": [absent if value is None else str(value) for value in values],
        "strings": [at for at, value in enumerate(values) if isinstance(value, str)],
        "absent": next((at + 1 for at, value in enumerate(values) if value is None), None),
        "codes": as_bytes(codes, width),
        "width": width,
        "places": plain_list(pd.Series(scale.place(values)).round(4)),
        "picksComponent": scale.picks_component,
        "ranged": bool(scale.range),
        "ordered": scale.numbers_end is not None,
        "gap": scale.gap,
        "limits": scale.limits,
        "ticks": [(at, absent if text == "None" else text) for at, text in scale.ticks],
    }
