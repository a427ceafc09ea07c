"""What Syne Tune's `metadata.json` adds to its table: the metric, its mode and the space."""

import json
from pathlib import Path

import numpy as np

from pipeemb.files import read_json
from pipeemb.importers.log import check_size, expecting
from pipeemb.importers.tables import Table, exports
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.union import Json, choice, numbers
from pipeemb.importers.values import plain

METADATA = "metadata.json"

_MOST_LISTED = 1000
_RESULTS = ("results.csv.zip", "results.csv")


def results_in(folder: Path) -> Path | None:
    found = next((folder / name for name in _RESULTS if (folder / name).is_file()), None)
    return found if found and b'"st_tuner_' in check_size(folder / METADATA).read_bytes() else None


def layout_of(table: Table, path: Path) -> Layout | None:
    """None unless the table lies in its experiment's folder."""
    if not (path.name in _RESULTS and path.with_name(METADATA).is_file() and results_in(path.parent)):
        return None
    layout, metadata = exports.layout_of(table), read_json(path.with_name(METADATA))
    table.place = path.resolve().parent.parts
    with expecting("the metadata of Syne Tune", path.with_name(METADATA)):
        names, modes = metadata.get("metric_names") or [], metadata.get("metric_mode")
        modes = modes if isinstance(modes, list) else [modes] * len(names)
        layout.optimise(name for name in names if name in table.columns)
        layout.maximised |= {name: mode == "max" for name, mode in zip(names, modes, strict=False) if mode}
        space = metadata.get("config_space") or {}
        for name, item in (json.loads(space) if isinstance(space, str) else space).items():
            if isinstance(item, dict) and (domain := _domain(name, item)):
                layout.domains[name] = domain
    return layout


def _domain(name: str, item: Json) -> Json | None:
    kind, given = item.get("domain_cls", ""), item.get("domain_kwargs", {})
    if "categories" in given:
        return choice(name, list(map(plain, given["categories"])), ordered=kind.startswith("Ordinal"))
    if kind not in ("Float", "Integer", "FiniteRange"):
        return None
    log = item.get("sampler_cls") == "LogUniform" or bool(given.get("log_scale"))
    low, high, whole = given["lower"], given["upper"], kind == "Integer" or bool(given.get("cast_int"))
    if kind != "FiniteRange" or not 1 < given["size"] <= _MOST_LISTED:
        return numbers(name, low, high, whole, log)
    # Syne Tune's own arithmetic, so that the values are those in its table to the last digit.
    start, end = np.log([low, high]) if log else (low, high)
    grid = np.arange(given["size"]) * ((end - start) / (given["size"] - 1)) + start
    grid = np.clip([np.exp(value) if log else value for value in grid], low, high)
    return choice(name, (grid.round().astype(int) if whole else grid).tolist(), ordered=True)
