"""TPOT: the dict of version 0.12 and the frame of 1.x, live or saved."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.files import read_json
from pipeemb.importers.log import expecting
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table
from pipeemb.importers.trees.columns import SAVING

_SCORE = "internal_cv_score"
_OWN_COLUMNS = {"Parents", "Variation_Function", "Individual", "Generation"}
_SNIFFED = 200_000


def is_run(source: Any) -> bool:
    if isinstance(source, Mapping):
        return any(isinstance(each, Mapping) and _SCORE in each for each in list(source.values())[:1])
    is_tpot = any(kind.__module__.partition(".")[0] == "tpot" for kind in type(source).__mro__)
    return is_tpot or hasattr(source, "evaluated_individuals_") or hasattr(source, "evaluated_individuals")


def is_json(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".json" and _SCORE.encode() in file.read(_SNIFFED)


def read_json_file(path: Path) -> Table:
    with expecting("TPOT's evaluated_individuals_", path):
        return _table(read_json(path), str(path), (*path.resolve().parent.parts, path.stem))


def read_live(source: Any) -> tuple[Table, Layout | None]:
    held = source if isinstance(source, Mapping) else getattr(source, "evaluated_individuals_", None)
    held = getattr(source, "evaluated_individuals", None) if held is None else held
    if held is None or not len(held):
        raise PipeembError(f"This {type(source).__name__} has no results yet. Fit it first.")
    table = _table(held, "TPOT's run", ("tpot",))
    if layout := recognise(table):
        if isinstance(scoring := getattr(source, "scoring_function", None), str):
            layout.metric = scoring
        weights = getattr(source, "objective_function_weights", ())
        for name, weight in zip(getattr(source, "objective_names", ()), weights, strict=False):
            layout.maximised[name] = weight > 0
    return table, layout


def _table(held: Any, where: str, place: tuple[str, ...]) -> Table:
    frame = held if isinstance(held, pd.DataFrame) else pd.DataFrame(held, dtype=object)
    return Table.from_frame(frame.T if _SCORE in frame.index else frame, where, place)


def upright(table: Table) -> Table:
    """`DataFrame(evaluated_individuals_)` has a column for each pipeline, unless it was transposed."""
    if len(table) > 10 or _SCORE not in table.cells.iloc[:, 0].tolist():
        return table
    return _table(table.cells.set_index(table.columns[0]).rename_axis(None), table.where, table.place)


def recognise(table: Table) -> Layout | None:
    return (
        _dict(table)
        if _SCORE in table.columns
        else _frame(table)
        if {*table.columns} > _OWN_COLUMNS
        else None
    )


def _dict(table: Table) -> Layout:
    calls = (name for name in table.columns if name != "predecessor" and table.filled(name))
    trees = next((name for name in calls if "input_matrix" in table.filled(name)[0]), None)
    if trees is None:
        raise PipeembError(
            f"{table.where}: TPOT's pipelines were the index of this table, and it was saved without them. "
            "Save it again with its index."
        )
    layout = Layout("TPOT", {trees: "pipeline", _SCORE: "score"}, maximised={_SCORE: True})
    layout.labels[trees] = "(the index)" if trees.startswith("Unnamed") else trees
    layout.give("ignored", (name for name in table.columns if name.endswith("_count")))
    scores = pd.Series(table.floats(_SCORE)).dropna()
    if not (scores.is_monotonic_increasing or scores.is_monotonic_decreasing):
        layout.rows = "in order"  # whatever the generations say, as they start again after a warm start
    return layout


def _frame(table: Table) -> Layout:
    if "Instance" not in table.columns or table.filled("Instance")[0].startswith("["):
        lost = (
            "its graphs' settings" if "Instance" in table.columns else "the column Instance, its pipelines,"
        )
        raise PipeembError(f"{table.where}: {lost} were lost when TPOT's table was saved. {SAVING}")
    own = _OWN_COLUMNS | {"Instance", "Eval Error"}
    scores = [
        name
        for name in table.columns
        if name not in own and name not in table.unnamed and table.holds_numbers(name)
        and not name.endswith(("Timestamp", "Pareto_Front", "Budget", "_times"))
    ]  # fmt: skip
    # The first objective is a scorer of scikit-learn, which is maximised even where it is named as an error.
    layout = Layout("TPOT", dict.fromkeys(scores, "result") | {"Instance": "pipeline"})
    layout.roles |= dict.fromkeys(scores[:1], "score")
    layout.maximised |= dict.fromkeys(scores[:1], True)
    layout.optimised = [name for name in scores if not name.startswith("validation_")]
    layout.give("trial", table.unnamed[:1])
    layout.give("budget", (name for name in table.columns if name == "Budget"))
    layout.give("generation", ["Generation"])
    layout.give("parents", ["Parents"])
    if {"Eval Error", "Submitted Timestamp", "Completed Timestamp"} <= {*table.columns}:
        seconds = table.floats("Completed Timestamp") - table.floats("Submitted Timestamp")
        layout.roles[table.add("seconds", seconds)] = "seconds"
        states = zip(table.cells["Eval Error"], table.cells["Completed Timestamp"], strict=True)
        layout.roles[table.add("status", (_status(*state) for state in states))] = "status"
    layout.give("ignored", layout.free(table))
    return layout


def _status(error: str, completed: str) -> str:
    """TPOT calls any pipeline that raised INVALID, and leaves unscored those that it had no time for."""
    return "timeout" if error == "TIMEOUT" else "crashed" if error else "ok" if completed else "running"
