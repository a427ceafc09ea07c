"""Tools' exports, each known by its own columns, and what those say about the others."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from pipeemb.importers.tables import names
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table
from pipeemb.importers.values import literal

_PARAMETERS = r"(params?[_.]|config[/.])(?!(id|name|count|hash|file|path|index)$)"
_DICTS_OF_PARAMETERS = re.compile(r"param|config|hyper|setting|^(hps?|args|vals|cfg|space)$", re.IGNORECASE)
_DICTS_OF_RESULTS = re.compile(r"summary|metrics|results?|scores", re.IGNORECASE)


def layout_of(table: Table) -> Layout:
    """What the table's tool fixes. A column of dicts becomes a column for each of their keys."""
    for recognise in _EXPORTS:
        if layout := recognise(table):
            return layout
    layout = Layout()
    _prefixed(table, layout, "parameter", _PARAMETERS)
    spread_dicts(table, layout)
    return layout


def spread_dicts(table: Table, layout: Layout) -> None:
    declared = {layout.label(column) for column in layout.having("parameter")}
    for name in layout.free(table):
        if (rows := table.dicts(name)) is None:
            continue
        if _DICTS_OF_PARAMETERS.search(name):
            if declared:
                layout.roles[name] = "ignored"
            else:
                take_parameters(table, layout, table.spread(name, rows))
        elif _DICTS_OF_RESULTS.fullmatch(name):
            for key, column in table.spread(name, rows).items():
                layout.labels[column] = key
        elif not layout.all_parameters_known:
            table.spread(name, rows)


def take_parameters(table: Table, layout: Layout, columns: dict[str, str]) -> None:
    """These columns, by their parameters' names, and any that says which model they belong to."""
    layout.give("parameter", columns.values())
    layout.labels |= {column: name for name, column in columns.items()}
    models = [name for name in layout.free(table) if names.is_setting(name) and name not in columns]
    layout.give("parameter", (name for name in models if _is_choice(table, name)))
    layout.all_parameters_known = True


def _is_choice(table: Table, name: str) -> bool:
    is_label = names.is_label(name) and table.distinct(name) == len(table)
    return not (is_label or table.holds_numbers(name) or table.filled(name)[0].startswith("{"))


def _key(name: str) -> str:
    return " ".join(names.words(name))


def _has(table: Table, *wanted: str) -> int:
    return len(set(wanted) & set(map(_key, table.columns)))


def _starting(table: Table, *prefixes: str) -> list[str]:
    return [name for name in table.columns if name.lower().startswith(prefixes)]


def _known(table: Table, tool: str, **roles: str) -> Layout:
    """A layout with each role's columns, whose names are given as a pattern of words in lower case."""
    layout = Layout(tool)
    for role, pattern in roles.items():
        for wanted in pattern.split("|"):  # in this order, as the first of a role is the one that is used
            layout.give(role, (name for name in table.columns if re.fullmatch(wanted, _key(name))))
    return layout


def _prefixed(table: Table, layout: Layout, role: str, prefix: str) -> None:
    found = {name: match for name in table.columns if (match := re.match(prefix, name, re.IGNORECASE))}
    layout.roles |= dict.fromkeys(found, role)
    layout.labels |= {name: name[match.end() :] for name, match in found.items()}
    layout.all_parameters_known |= role == "parameter" and bool(found)


def _optuna(table: Table) -> Layout | None:
    if not (_has(table, "number", "state", "datetime start") >= 2 and _starting(table, "params")):
        return None
    layout = _known(
        table, "Optuna", trial="number", status="state", seconds="duration", result="values?|values? .*"
    )
    _prefixed(table, layout, "parameter", _PARAMETERS)
    if values := layout.having("result"):
        layout.roles[values[0]] = "score"
    if limits := _starting(table, "system_attrs_constraints"):
        rows = zip(*(table.cells[name] for name in limits), strict=True)
        layout.roles[table.add("constraints", (all(map(_is_met, row)) for row in rows))] = "feasible"
    layout.give("ignored", _starting(table, "datetime", "system_attrs"))
    layout.give("result", _starting(table, "user_attrs"))
    return layout


def _is_met(cell: str) -> bool:
    value = literal(cell)
    return not any(isinstance(each, int | float) and each > 0 for each in np.ravel(np.array(value, object)))


def _mlflow(table: Table) -> Layout | None:
    prefixed = _starting(table, "metrics.") and _starting(table, "params.")
    own = _has(table, "source type", "source name", "artifact uri", "experiment id", "start time", "user")
    if not (
        prefixed or (_has(table, "run id") and own >= 2) or _has(table, "source type", "source name") == 2
    ):
        return None
    layout = _known(
        table,
        "MLflow",
        trial="run id|name|run name",
        date="start time",
        status="status",
        seconds="duration",
        ignored="experiment id|experiment name|artifact uri|end time|source type|source name|user|tags? .*"
        "|mlflow .*|description|version|models",
    )
    layout.rows, layout.results_in_any_order = "newest first", True
    parents, ids = (name for name in table.columns if name.endswith("parentRunId")), layout.first("trial")
    for parent in parents if ids else ():  # the run of a whole search repeats its best trial
        table.keep(~table.cells[ids].isin(table.cells[parent]).to_numpy())
    _prefixed(table, layout, "parameter", r"params\.")
    _prefixed(table, layout, "result", r"metrics\.")
    if not layout.all_parameters_known:
        _sorted_blocks(table, layout)
    if layout.first("seconds") is None and {"start_time", "end_time"} <= set(table.columns):
        layout.roles[table.add("seconds", table.seconds_between("start_time", "end_time"))] = "seconds"
    return layout


def _wandb(table: Table) -> Layout | None:
    from_api = {"summary", "config"} <= set(table.columns) or {"_runtime", "_step", "_wandb"} & {
        *table.columns
    }
    own = _has(table, "state", "notes", "user", "tags", "created", "runtime", "sweep")
    if not (from_api or (_has(table, "name") and own >= 2 and _has(table, "created", "runtime", "sweep"))):
        return None
    layout = Layout("W&B", rows="newest first", results_in_any_order=True)
    spread_dicts(table, layout)
    for name in layout.free(table):
        key = layout.label(name)
        if key.startswith("_") or key[0].isupper() or key in ("name", "id", "state", "created_at"):
            role = _WANDB.get(_key(key), "ignored" if key.startswith("_") else None)
            layout.roles |= {name: role} if role else {}
        elif key in ("epoch", "step", "trainer/global_step", "global_step"):
            layout.roles[name] = "result"
    if not layout.all_parameters_known:
        _sorted_blocks(table, layout)
    return layout


_WANDB = {
    **dict.fromkeys(("name", "id"), "trial"),
    **dict.fromkeys(("created", "created at", "timestamp"), "date"),
    "state": "status",
    "runtime": "seconds",
    **dict.fromkeys(
        ("notes", "user", "tags", "sweep", "group", "job type", "updated", "end time"), "ignored"
    ),
    **dict.fromkeys(
        ("hostname", "description", "commit", "git hub", "gpu count", "gpu type", "agent"), "ignored"
    ),
}


def _sorted_blocks(table: Table, layout: Layout) -> None:
    """The web pages sort the parameters and then the results, which begin where the alphabet does."""
    free = [name for name in layout.free(table) if table.filled(name)]
    scores = [at for at, name in enumerate(free) if names.metric(name) and _varies(table, name)]
    first = next((at for at in scores if names.is_result(free[at])), scores[-1] if scores else 0)
    pairs = enumerate(pairwise(free[: first + 1]), 1)
    breaks = [at for at, (one, other) in pairs if other < one and other.casefold() < one.casefold()]
    if len(breaks) == 1:
        start, opening = breaks[0], free[breaks[0]]
        # People drag columns about too, so the alphabet alone must not take a parameter away.
        likely = names.is_outcome(opening) or names.is_result(opening) or start == first
        if likely or (start >= 3 and not names.is_setting(opening)):
            results = free[start:]
            is_sorted = results in (sorted(results), sorted(results, key=str.casefold))
            layout.give("result", results if is_sorted else free[start:first])
    if layout.tool == "MLflow" and first:  # its export has a fixed order, and ends with tags
        layout.give("result", filter(table.holds_numbers, free[first:]))
        layout.give("ignored", free[first:])
    # To these tools each run stands alone, whatever its seed.
    layout.give(
        "parameter",
        (
            name
            for name in free
            if names.suggested_role(name) in ("seed", "run", "fold") and table.distinct(name) < len(table)
        ),
    )


def _varies(table: Table, name: str) -> bool:
    return table.holds_numbers(name) and table.distinct(name) > 1


def ray(table: Table) -> Layout | None:
    own = _has(table, "training iteration", "time total s", "time this iter s", "node ip", "logdir", "pid")
    printed = _has(table, "trial name") and _has(table, "loc", "iter", "total time s")
    if not (printed or own >= 2 or (own and _has(table, "trial id"))):
        return None
    layout = _known(
        table,
        "Ray Tune",
        trial="trial id|trial name|logdir",
        date="timestamp",
        status="status",
        budget="training iteration|iter",
        seconds="time total s|total time s",
        ignored="date|done|pid|hostname|node ip|loc|time this iter s|.* since restore|experiment id"
        "|experiment tag|checkpoint dir name|should checkpoint|warmup time|timesteps total|episodes total",
    )
    layout.any_budget = True
    _prefixed(table, layout, "parameter", r"config[/.:]")
    spread_dicts(table, layout)
    if printed and _key(table.columns[-1]) != "trial name" and (counted := layout.first("budget")):
        layout.give("result", table.columns[table.columns.index(counted) :])
    if (ids := layout.first("trial")) and (counted := layout.first("budget")):
        table.keep(np.sort(_last_rows(table.cells[ids], table.floats(counted))))
    return layout


def _last_rows(ids: Iterable[str], budgets: np.ndarray) -> np.ndarray:
    """Ray judges a trial by its last result."""
    labels = list(ids)
    order = np.argsort(np.nan_to_num(budgets), kind="stable")
    return np.array(list({labels[at] or at: at for at in order}.values()))


def _ax(table: Table) -> Layout | None:
    if not (_has(table, "arm name") and _has(table, "trial index", "trial status")):
        return None
    layout = _known(
        table,
        "Ax",
        trial="trial index",
        status="trial status",
        feasible="is feasible",
        message="reason|fail reason|status reason",
        ignored="arm name|generation .*|trial type|trial properties .*",
    )
    # Ax lists metrics and then parameters. A parameter is known before a trial has run, and a metric is not.
    free = layout.free(table)
    ended = table.cells[layout.first("status") or free[0]].map(names.status).to_numpy()
    unfinished = np.isin(ended, ("running", "crashed", "pruned")) & bool(layout.first("status"))
    measured = [name for name in free if unfinished.any() and (table.cells[name][unfinished] == "").all()]
    measured = [name for name in measured if (table.cells[name][~unfinished] != "").all()]
    if limit := layout.first("feasible"):
        before = [name for name in table.columns[: table.columns.index(limit)] if name in free]
        measured += before if len(before) < len(free) else []
    in_order = _has(table, "trial index") and table.columns.index(layout.having("trial")[0]) <= 1
    layout.give("result", [*free[:1] * bool(in_order and _varies(table, free[0])), *measured])
    layout.results_in_any_order = True
    return layout


def _neps(table: Table) -> Layout | None:
    scores = "objective to minimi[sz]e|result loss|result objective to minimi[sz]e"
    if not any(re.fullmatch(scores, _key(name)) for name in table.columns):
        return None
    if not _starting(table, "config."):
        return None
    layout = _known(
        table,
        "NePS",
        score=scores,
        trial="id|config id",
        date="time end|metadata time end",
        status="state|status|reported as",
        seconds="evaluation duration|metadata evaluation duration",
        message="err",
    )
    layout.maximised, layout.any_budget = dict.fromkeys(layout.having("score"), False), True
    _prefixed(table, layout, "parameter", r"config\.")
    if ids := layout.first("trial"):  # 7_0 and 7_1 are one configuration, and differ in the fidelity alone
        rungs = table.cells.groupby(table.cells[ids].str.partition("_")[0])
        rising = [name for name in layout.having("parameter") if rungs[name].nunique().max() > 1]
        layout.roles |= dict.fromkeys(rising if len(rising) == 1 else (), "budget")
    return layout


def _syne_tune(table: Table) -> Layout | None:
    if not (_has(table, "trial id") and _has(table, "st decision", "st status", "st tuner time")):
        return None
    layout = _known(table, "Syne Tune", trial="trial id")
    layout.rows, layout.any_budget = "in order", True
    _prefixed(table, layout, "parameter", "config[_ ]")
    reports = table.cells.groupby(layout.having("trial")[0], sort=False).cumcount().to_numpy()
    for name in sorted(layout.free(table), key=_starting(table, "st_").__contains__):
        if reports.any() and any(np.array_equal(table.floats(name), reports + start) for start in (0, 1)):
            layout.roles[name] = "budget"
    layout.give("budget", (name for name in layout.free(table) if name in ("epoch", "step")))
    layout.give("ignored", _starting(table, "st_", "st "))
    return layout


def _hyperopt(table: Table) -> Layout | None:
    """The frame of `Trials.trials`, or a loop's own with hyperopt's `tid` or `vals`."""
    if not (_has(table, "tid", "book time", "refresh time", "misc", "vals") >= 2):
        return None
    for name in ("result", "misc", "vals"):
        if name in table.cells and (rows := table.dicts(name)) is not None:
            table.spread(name, rows)
    layout = _known(
        table,
        "hyperopt",
        score="result loss|loss",
        trial="tid",
        status="result status|status",
        ignored="state|spec|exp key|owner|version|book time|refresh time|misc (?!vals).*",
    )
    layout.maximised = dict.fromkeys(layout.having("score"), False)
    drawn = {
        re.sub(r"(misc\.)?vals\.", "", name): name
        for name in table.columns
        if re.match(r"(misc\.)?vals\.", name)
    }
    if drawn:  # each is a list of one value, or of none where the parameter was not used
        rows = [{key: value[0] for key, value in row.items() if value} for row in table.configs(drawn)]
        layout.give("ignored", drawn.values())
        take_parameters(table, layout, table.spread("drawn", rows))
    return layout


_EXPORTS: tuple[Callable[[Table], Layout | None], ...] = (
    *(_optuna, _syne_tune, _neps, _ax, ray),
    *(_mlflow, _wandb, _hyperopt),
)
