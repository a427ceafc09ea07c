"""From a table and the roles of its columns to its runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pipeemb.data.cells import cell_error, is_gap
from pipeemb.errors import PipeembError
from pipeemb.importers.log import Evaluation, Log, Objective, expecting, seed
from pipeemb.importers.origin import seed_in
from pipeemb.importers.roles import ROLES, matching
from pipeemb.importers.tables import cv_results, names, scores, searches
from pipeemb.importers.tables.exports import layout_of
from pipeemb.importers.tables.guessing import guess_roles
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table, failure
from pipeemb.space import Space
from pipeemb.wording import listing

_REPEATING = ("run", "task", "optimiser", "fold", "seed", "budget")  # the roles over which a counter restarts
_YES = {
    "true": True,
    "yes": True,
    "1": True,
    "1.0": True,
    "false": False,
    "no": False,
    "0": False,
    "0.0": False,
}


def read_table(
    table: Table,
    objective: Objective = None,
    maximise: bool | None = None,
    roles: Mapping[str, str] | None = None,
    parameters: Sequence[str] = (),
    layout: Layout | None = None,
    space: Space | None = None,
) -> list[Log]:
    """The table's runs. `layout` is for a reader that knows more than the columns say.

    A column that the `space` names is a parameter.
    """
    table.drop_summaries()
    if layout is None and cv_results.is_cv_results(table.columns):
        layout, objective = cv_results.layout_of(table, objective)
    layout = layout or layout_of(table)
    if space is not None:
        wanted = {item["name"] for item in space.configspace_dict()["hyperparameters"]}
        named = (name for name in table.columns if name in wanted)
        layout.give(
            "parameter", (name for name in named if not (names.is_result(name) and table.holds_numbers(name)))
        )
    with np.errstate(all="ignore"):  # a cell may be infinite
        score = _assign(table, layout, objective, roles or {}, parameters)
    maximise = layout.maximised.get(score, maximise)
    if maximise is None:
        maximise = scores.direction(table, layout, score)
    columns = {name: layout.label(name) for name in table.columns if layout.roles[name] == "parameter"}
    if len(set(columns.values())) < len(columns):
        columns = {name: name for name in columns}
    table.drop_rows_without(columns)
    if not len(table):
        raise PipeembError(
            f"{table.where}: no column holds a parameter. Add one for each that was searched, "
            "or name them with --parameters (parameters= in Python)."
        )
    _restore_order(table, layout)
    configs = table.configs({label: name for name, label in columns.items()}, layout.one_process)
    rows = _evaluations(table, layout, score, maximise)
    runs = searches.split(table, layout, configs, rows)
    is_repeated = any(len({(row.fold, row.seed) for row in own}) > 1 for _, own in runs.values())
    repeats = " (mean over repeats)" if is_repeated else ""
    shown = {name: layout.roles[name] for name in table.columns if name not in table.added}
    remark = _described(table.where, layout, shown, maximise)
    return [
        Log(
            table.place if len(runs) == 1 else (*table.place, run or "unnamed"),
            layout.tool,
            [configs[row.config] for row in own],
            [Evaluation(index, *row[1:]) for index, row in enumerate(own)],
            layout.metric or layout.label(score) + repeats,
            maximise,
            any_budget=layout.any_budget,
            domains=dict(layout.domains),
            objectives=layout.objectives or tuple(map(layout.label, [score, *layout.having("result")])),
            origin=origin,
            roles=shown,
            remark=remark,
        )
        for run, (origin, own) in runs.items()
    ]


def _assign(
    table: Table, layout: Layout, objective: Objective, roles: Mapping[str, str], parameters: Sequence[str]
) -> str:
    """Settle every column's role, and return the score's column. The user's word comes before the tool's."""
    layout.labels |= {name: f"(column {name})" for name in table.unnamed if name.isdigit()}
    labels = {name: layout.label(name) for name in table.columns}
    given = {name: "parameter" for pattern in parameters for name in matching(pattern, labels, table.where)}
    if parameters:
        layout.roles |= dict.fromkeys(layout.having("parameter"), "ignored")
        layout.all_parameters_known = True
    given |= {
        name: role for pattern, role in roles.items() for name in matching(pattern, labels, table.where)
    }
    if objective is not None and not str(objective).isdigit():
        given = {scores.named_score(table, layout, str(objective)): "score"} | given
        objective = None
    declared = layout.first("score")
    layout.roles = given | {name: role for name, role in layout.roles.items() if name not in given}
    guess_roles(table, layout)
    layout.roles |= {name: "ignored" for name in layout.having("parameter") if not table.filled(name)}
    score = layout.first("score") if objective is None else None
    score = score or scores.choose_score(table, layout, objective)
    layout.roles |= dict.fromkeys(layout.having("score"), "result") | {score: "score"}
    if score != declared:
        layout.metric = None
    searches.find_origins(table, layout, given)
    # Of several columns for one fact the first is used, though a table's own counter comes before pandas'.
    for role in set(ROLES) - {"parameter", "result", "ignored", "task", "optimiser"}:
        rivals = sorted(
            layout.having(role), key=lambda name: name not in given and _weakness(table, role, name)
        )
        layout.roles |= dict.fromkeys(rivals[1:], "ignored")
    return score


def _weakness(table: Table, role: str, name: str) -> int:
    if role == "seconds":
        said = set(names.words(name))
        return len(said & {"inference", "predict", "prediction", "test", "latency", "std", "per"}) - (
            "total" in said
        )
    return 2 * (name in table.unnamed) + (not table.holds_numbers(name)) if role == "trial" else 0


def _restore_order(table: Table, layout: Layout) -> None:
    """Put the trials in the order in which they ran, as people sort them by score, and tools newest first."""
    if layout.rows == "in order":
        return
    counter, date = layout.first("trial"), layout.first("date")
    numbered = counter is not None and table.holds_numbers(counter) and layout.tool != "NePS"
    if counter and numbered:
        repeated = [name for role in _REPEATING for name in layout.having(role)]
        numbered = table.distinct(counter, *repeated) == len(table)
    weak = counter in table.unnamed
    keys = [date, counter if numbered else None] if weak else [counter if numbered else None, date]
    if layout.rows == "newest first":
        keys = [date]
        table.keep(np.arange(len(table))[::-1])
    for key in filter(None, keys):
        if (moments := table.moments(key)) is not None:
            falling = (np.diff(moments) <= 0).all() and moments[0] > moments[-1]
            table.keep(np.arange(len(table))[::-1] if falling else np.argsort(moments, kind="stable"))
            return


def _described(where: str, layout: Layout, roles: Mapping[str, str], maximised: bool) -> str:
    kind = "" if layout.tool == "table" else f" ({layout.tool})"
    score = layout.label(layout.having("score")[0])
    lines = [f"{where}{kind}: {'maximising' if maximised else 'minimising'} {score}."]
    for role in ROLES[1:]:
        if columns := [layout.label(name) for name in roles if roles[name] == role]:
            lines.append(f"  {role + ':':10} {listing(columns, 50 if role == 'parameter' else 12)}")
    return "\n".join(lines)


def _statuses(table: Table, layout: Layout, score: str) -> list[str]:
    statuses = ["ok"] * len(table)
    if name := layout.first("status"):
        meanings = {cell: _status(table, name, cell) for cell in table.cells[name].unique()}
        statuses = [meanings[cell] for cell in table.cells[name]]
    for at in np.flatnonzero(np.isnan(table.floats(score))).tolist():
        if statuses[at] == "ok":
            statuses[at] = failure(table.cells[score].iloc[at]) or "crashed"
    if name := layout.first("feasible"):
        for at, cell in enumerate(table.cells[name]):
            if cell.casefold() not in _YES and not is_gap(cell):
                raise cell_error(
                    table.where, table.cells[name], cell, "is neither True nor False. Correct it."
                )
            if statuses[at] == "ok" and not _YES.get(cell.casefold(), True):
                statuses[at] = "infeasible"
    return statuses


def _status(table: Table, name: str, cell: str) -> str:
    if cell.casefold() in ("true", "false"):  # in a column such as `success` or `failed`
        return "ok" if _YES[cell.casefold()] == (names.status(name) != "crashed") else "crashed"
    # A reason may follow, as in "failed: out of range".
    if status := names.status(cell) or names.status(cell.partition(":")[0].partition("(")[0]):
        return status
    cause = f"is no status. Write one of {', '.join(names.STATUS_WORDS)}, or give the column another role."
    raise cell_error(table.where, table.cells[name], cell, cause)


def _evaluations(table: Table, layout: Layout, score: str, maximised: bool) -> list[Evaluation]:
    def column(role: str, read: Callable[[str], Any], absent: Any) -> list[Any]:
        name = layout.first(role)
        return [absent] * len(table) if name is None else np.asarray(read(name), object).tolist()

    def texts(name: str) -> list[str | None]:
        return [cell or None for cell in table.cells[name]]

    def seeds(name: str) -> list[int | None]:
        if not table.holds_numbers(name):
            return list(map(seed_in, table.cells[name]))
        with expecting("a table of trials", table.where):
            return [None if math.isnan(number) else seed(number) for number in table.numbers(name)]

    def ids(name: str) -> list[Any]:
        cells = [cell.removesuffix(".0") if cell[:1].isdigit() else cell for cell in table.cells[name]]
        whole = all(len(cell) < 19 and cell.isdecimal() and str(int(cell)) == cell for cell in cells if cell)
        return [(int(cell) if whole else cell) if cell else None for cell in cells]

    losses = table.numbers(score) * (-1 if maximised else 1)
    fields = (
        _statuses(table, layout, score),
        losses.tolist(),
        column("seconds", table.seconds, math.nan),
        column("fold", texts, None),
        column("seed", seeds, None),
        column("budget", table.numbers, math.nan),
        column("message", texts, None),
        column("trial", ids, None),
    )
    return [Evaluation(index, *row) for index, row in enumerate(zip(*fields, strict=True))]
