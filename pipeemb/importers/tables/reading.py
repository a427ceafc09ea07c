"""From a table and the roles of its columns to its runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pipeemb.data.cells import cell_error, is_gap
from pipeemb.errors import PipeembError
from pipeemb.importers import searches
from pipeemb.importers.log import Config, Evaluation, Log, Objective, expecting, identity, seed
from pipeemb.importers.nesting import gather_children
from pipeemb.importers.origin import seed_in
from pipeemb.importers.roles import DIRECTIONS, ROLES, matching
from pipeemb.importers.tables import cv_results, names, scores
from pipeemb.importers.tables.exports import keep_one_metric, keep_one_split, layout_of
from pipeemb.importers.tables.guessing import guess_roles
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table, failure
from pipeemb.importers.trees import tpot
from pipeemb.importers.trees.columns import claim_trees, with_descent, with_trees
from pipeemb.importers.tried import repeated_columns
from pipeemb.space import Space
from pipeemb.wording import listing

_REPEATING = ("run", "task", "optimiser", "fold", "seed", "budget")  # the roles over which a counter restarts
_YES = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


def read_table(
    table: Table,
    objective: Objective = None,
    maximise: bool | None = None,
    roles: Mapping[str, str] | None = None,
    parameters: Sequence[str] = (),
    layout: Layout | None = None,
    space: Space | None = None,
) -> list[Log]:
    """The table's runs. `layout` is for a reader that knows more. What the `space` names is a parameter."""
    table = tpot.upright(table)
    table.drop_summaries()
    if layout is None and objective is None and (parts := searches.by_metric(table)):
        return [
            log for part in parts for log in read_table(part, None, maximise, roles, parameters, None, space)
        ]
    if layout is None and cv_results.is_cv_results(table.columns):
        layout, objective = cv_results.layout_of(table, objective)
    layout = layout or tpot.recognise(table) or layout_of(table)
    keep_one_split(table, layout, [*(roles or ()), *parameters])
    claim_trees(table, layout, roles or {}, space)
    if space is not None and not layout.having("pipeline"):
        wanted = {item["name"] for item in space.configspace_dict()["hyperparameters"]}
        wanted -= {name for name in table.columns if names.is_result(name) and table.holds_numbers(name)}
        layout.give("parameter", (name for name in table.columns if name in wanted))
    with np.errstate(all="ignore"):  # a cell may be infinite
        score = _assign(table, layout, keep_one_metric(table, layout, objective), roles or {}, parameters)
    others = _other_objectives(table, layout, score, maximise)
    maximise = layout.maximised.get(score, maximise)
    if maximise is None and (maximise := scores.direction(table, layout, score)) is None:
        raise scores.NoDirection(
            f"{table.where}: is a higher {layout.label(score)} better or worse? "
            "Give --maximise or --minimise (maximise=True or False in Python)."
        )
    if not (parameters or roles or layout.tool == "scikit-learn"):  # whose dicts may tie two arguments
        twins = repeated_columns({name: table.floats(name) for name in layout.having("parameter")})
        layout.roles |= dict.fromkeys(set(twins) - set(space.parameters if space else ()), "ignored")
    columns = {name: layout.label(name) for name in table.columns if layout.roles[name] == "parameter"}
    if len(set(columns.values())) < len(columns):
        columns = {name: name for name in columns}
    scores.keep_scored(table, layout, score)
    table.drop_rows_without(layout.having("pipeline") or columns)
    if not len(table):
        raise PipeembError(
            f"{table.where}: no column holds a parameter. Add one for each that was searched, "
            "or name them with --parameters (parameters= in Python)."
        )
    _restore_order(table, layout)
    configs = table.configs({label: name for name, label in columns.items()}, layout.one_process)
    configs = with_trees(table, layout, configs)
    rows = with_descent(table, layout, _evaluations(table, layout, score, -1 if maximise else 1, others))
    runs = searches.split(table, layout, configs, rows)
    is_repeated = any(_has_repeats(own, configs) for _, own in runs.values())
    repeats = " (mean over repeats)" if is_repeated else ""
    shown = {name: layout.roles[name] for name in table.columns if name not in table.added}
    remark, results = _described(table.where, layout, shown, maximise), layout.having("result")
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
            objectives=layout.objectives or tuple(map(layout.label, [score, *others, *results])),
            other_objectives={layout.label(name): DIRECTIONS[layout.roles[name]] for name in others},
            ordered=layout.rows != "without order",
            origin=origin,
            roles=shown,
            remark=remark,
        )
        for run, (origin, own) in runs.items()
    ]


def _has_repeats(rows: list[Evaluation], configs: list[Config]) -> bool:
    """Whether a setting was scored on several folds or seeds."""
    if len({(row.fold, row.seed) for row in rows}) < 2:
        return False
    fits = {(identity(configs[row.config]), row.fold, row.seed) for row in rows}
    return len(fits) > len({setting for setting, _, _ in fits})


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
    for pattern, role in roles.items():
        given |= dict.fromkeys(matching(pattern, labels, table.where), role)
    if objective is not None and not str(objective).isdigit():
        given = {scores.named_score(table, layout, str(objective)): "score"} | given
        objective = None
    declared, directed = layout.first("score"), [name for name in given if given[name] in DIRECTIONS]
    layout.maximised |= {name: DIRECTIONS[given[name]] for name in directed}
    scored = [name for name in given if given[name] == "score"]
    layout.optimised = [name for name in layout.optimised if name not in given] + scored
    layout.roles = given | {name: role for name, role in layout.roles.items() if name not in given}
    guess_roles(table, layout)
    if layout.parents is not None:
        gather_children(table, layout, given)
    layout.roles |= {name: "ignored" for name in layout.having("parameter") if not table.filled(name)}
    stated = [*layout.having("score"), *(directed if len(directed) > 1 else ())]
    score = stated[0] if stated and objective is None else scores.choose_score(table, layout, objective)
    layout.roles |= dict.fromkeys(layout.having("score"), "result") | {score: "score"}
    if score != declared:
        layout.metric = None
    searches.find_origins(table, layout, given)
    # Of several columns for one fact the first is used, though a table's own counter comes before pandas'.
    for role in set(ROLES) - {*DIRECTIONS, "parameter", "result", "ignored", "task", "optimiser", "parents"}:
        rivals = {name: name not in given and _weakness(table, role, name) for name in layout.having(role)}
        layout.roles |= dict.fromkeys(sorted(rivals, key=rivals.__getitem__)[1:], "ignored")
    return score


def _other_objectives(table: Table, layout: Layout, score: str, maximise: bool | None) -> list[str]:
    for name in (name for name in layout.optimised if name != score):
        maximised = layout.maximised.get(name, scores.direction(table, layout, name))
        if maximised is None and maximise is not False:  # a maximised score is often set against a cost
            layout.remarks.append(f"{name} is no objective yet. Give --role '{name}=minimised' or maximised.")
        else:
            layout.roles[name] = "maximised" if maximised else "minimised"
    return [name for name in table.columns if layout.roles[name] in DIRECTIONS]


def _weakness(table: Table, role: str, name: str) -> int:
    if role == "seconds":
        lesser = {"inference", "predict", "prediction", "test", "latency", "std", "per"}
        return len(lesser.intersection(names.words(name))) - ("total" in names.words(name))
    return 2 * (name in table.unnamed) + (not table.holds_numbers(name)) if role == "trial" else 0


def _restore_order(table: Table, layout: Layout) -> None:
    """Put the trials in the order in which they ran, as people sort them by score, and tools newest first."""
    if layout.rows in ("in order", "without order"):
        return
    counter, date = layout.first("trial"), layout.first("date")
    numbered = counter is not None and table.holds_numbers(counter) and layout.tool != "NePS"
    if counter and numbered:
        repeated = [name for role in _REPEATING for name in layout.having(role)]
        numbered = table.distinct(counter, *repeated) == len(table)
    weak = counter in table.unnamed
    keys = [date, counter if numbered else None] if weak else [counter if numbered else None, date]
    if layout.rows == "newest first":
        keys, layout.rows = [date], "in order" if date else "without order"
        table.keep(np.arange(len(table))[::-1])
    for key in filter(None, [*keys, layout.first("generation")]):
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
            lines.append(f"{role + ':':10} {listing(columns, 50 if role == 'parameter' else 12)}")
    return "\n  ".join([*lines, *layout.remarks])


def _statuses(table: Table, layout: Layout, score: str) -> list[str]:
    statuses = ["ok"] * len(table)
    if name := layout.first("status"):
        meanings = {cell: _status(table, name, cell) for cell in table.cells[name].unique()}
        statuses = [meanings[cell] for cell in table.cells[name]]
    unscored = np.isnan(table.floats(score)) | scores.placeholders(table, layout, score)
    for at in np.flatnonzero(unscored).tolist():
        if statuses[at] == "ok":
            statuses[at] = failure(table.cells[score].iloc[at]) or "crashed"
    if name := layout.first("feasible"):
        for at, cell in enumerate(table.cells[name]):
            if cell.casefold() not in _YES and not is_gap(cell):
                raise cell_error(table.where, table.cells[name], cell, "is not True or False. Correct it.")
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


def _evaluations(table: Table, layout: Layout, score: str, sign: int, others: list[str]) -> list[Evaluation]:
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

    reports = layout.curves(score) if layout.curves else {}
    reported = (reports.get(key, {}) for key in column("trial", texts, None))
    curves = [{step: sign * value for step, value in own.items()} or None for own in reported]
    budgets = column("budget", table.numbers, None)
    fields = (
        _statuses(table, layout, score),
        (table.numbers(score) * sign).tolist(),
        column("seconds", table.seconds, math.nan),
        column("fold", texts, None),
        column("seed", seeds, None),
        budgets if layout.first("budget") else [max(own or [math.nan]) for own in curves],
        column("message", texts, None),
        column("trial", ids, None),
        list(zip(*map(table.numbers, others), strict=True)) or [()] * len(table),
        curves,
    )
    return [Evaluation(index, *row) for index, row in enumerate(zip(*fields, strict=True))]
