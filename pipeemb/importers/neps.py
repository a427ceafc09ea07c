"""NePS's summary of a run: its table, with what the names of its columns and trials say."""

import re
from pathlib import Path
from typing import Any

from pipeemb.importers.tables import Table, exports, names
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.union import Json, choice, numbers
from pipeemb.importers.values import literal
from pipeemb.space.objects import INDEX

MARK = "optimizer_info.yaml"

_TABLES = ("summary/full.csv", "summary_csv/config_data.csv")
_SCORE = "(result )?objective to minimi[sz]e|result loss"
_FIDELITY = "ENVIRONMENT__"
# NePS's own optimisers name a parameter by its place in the space and by its range.
_DECLARED = re.compile(r"SAMPLING__Resolvable\.(.+)::(integer|float|categorical)__(.+)")
_MOST_CHOICES = 10_000


def tables_in(folder: Path) -> list[Path]:
    return [folder / name for name in _TABLES if (folder / name).is_file()]


def layout_of(table: Table) -> Layout | None:
    """None unless the table is one of NePS's."""
    has_score = any(re.fullmatch(_SCORE, " ".join(names.words(name))) for name in table.columns)
    if not (has_score and any(name.startswith("config.") for name in table.columns)):
        return None
    layout = exports.known(
        table,
        "NePS",
        score=_SCORE,
        trial="id|config id",
        date="time end|metadata time end",
        status="state|status|reported as",
        seconds="evaluation duration|metadata evaluation duration",
        message="err",
        ignored="(metadata )?time .*|(metadata )?previous trial .*|.* worker id|learning curve",
    )
    layout.any_budget = True
    if "/".join(table.place[-2:]) + ".csv" in _TABLES:
        table.place = table.place[:-2]
    exports.prefixed(table, layout, "parameter", r"config\.")
    for column in layout.having("parameter"):
        _read_name(layout, column)
    _objectives(table, layout)
    if (ids := layout.first("trial")) and not layout.first("budget"):
        # 7_rung_0 and 7_rung_1 are one configuration, and differ in the fidelity alone.
        rungs = table.cells.groupby(table.cells[ids].str.partition("_")[0])
        rising = [name for name in layout.having("parameter") if rungs[name].nunique().max() > 1]
        layout.roles |= dict.fromkeys(rising if len(rising) == 1 else (), "budget")
    if ids and "learning_curve" in table.columns and not layout.first("budget"):
        _curves(table, layout, ids)
    return layout


def _read_name(layout: Layout, column: str) -> None:
    label = layout.label(column)
    if label.startswith(_FIDELITY):
        layout.roles[column], layout.labels[column] = "budget", label.removeprefix(_FIDELITY)
    elif declared := _DECLARED.fullmatch(label):
        name = layout.labels[column] = declared[1] + (INDEX if declared[2] == "categorical" else "")
        if domain := _domain(name, declared[2], list(map(literal, declared[3].split("_")))):
            layout.domains[name] = domain


def _domain(name: str, kind: str, facts: list[Any]) -> Json | None:
    match facts:
        case [int(count)] if kind == "categorical" and 0 < count <= _MOST_CHOICES:
            return choice(name, list(range(count)))
        case [int() | float() as low, int() | float() as high, bool(log)]:
            return numbers(name, low, high, kind == "integer", log)
    return None


def _objectives(table: Table, layout: Layout) -> None:
    """Several objectives are a list in one cell. NePS minimises them all."""
    columns = layout.having("score")[:1]
    if any(cell.startswith("[") for cell in table.filled(columns[0])):
        values = map(literal, table.cells[columns[0]])
        rows = [dict(enumerate(value)) if isinstance(value, tuple) else {} for value in values]
        del layout.roles[columns[0]]
        columns = list(table.spread(columns[0], [{str(at): row[at] for at in row} for row in rows]).values())
    layout.optimise(columns)
    layout.maximised = dict.fromkeys(columns, False)


def _curves(table: Table, layout: Layout, ids: str) -> None:
    """Where the user gave no learning curve, NePS makes one of the result alone."""
    curves = {}
    for trial, value in zip(table.cells[ids], map(literal, table.cells["learning_curve"]), strict=True):
        if (
            isinstance(value, tuple)
            and len(value) > 1
            and all(isinstance(each, int | float) for each in value)
        ):
            curves[trial] = {float(step): loss for step, loss in enumerate(value, 1)}
    layout.curves = lambda score: curves if [score] == layout.optimised[:1] else {}
