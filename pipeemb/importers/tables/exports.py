"""Tools' exports, each known by its own columns, and what those say about the others."""

import re
from collections.abc import Container
from copy import copy
from functools import partial
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers.log import Objective, choose_objective
from pipeemb.importers.tables import names
from pipeemb.importers.tables.guessing import looks_measured, may_be_metric, says_outcome
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table
from pipeemb.importers.values import literal
from pipeemb.space.objects import INDEX

_PARAMETERS = r"(params?[_.]|config[/.])(?!(id|name|count|hash|file|path|index)$)"
_SPLIT = re.compile(r"((data|eval|evaluation) ?)?(split|set|subset|partition|phase|stage)|mode")
_DICTS_OF_PARAMETERS = re.compile(r"param|config|hyper|setting|^(hps?|args|vals|cfg|space)$", re.IGNORECASE)
_DICTS_OF_RESULTS = re.compile(r"summary|metrics|results?|scores", re.IGNORECASE)


def layout_of(table: Table) -> Layout:
    """What the table's tool fixes. A column of dicts becomes a column for each of their keys."""
    by_step = re.search("(?i)step|epoch|time", table.columns[0]) and len(table.columns) > 1
    if (by_step or table.columns[-1].endswith("__MAX")) and all(" - " in name for name in table.columns[1:]):
        raise PipeembError(
            f"{table.where}: this is the export of a W&B chart, with a curve in each column and no "
            "parameters. Export the runs table instead."
        )
    if not (layout := next(filter(None, (recognise(table) for recognise in _EXPORTS)), None)):
        prefixed(table, layout := Layout(), "parameter", _PARAMETERS)
        spread_dicts(table, layout)
    for name in (name for name in table.columns if "tuner/" in name):  # keras-tuner's books, among the values
        layout.roles[name] = "budget" if name.endswith("tuner/epochs") else "ignored"
        layout.any_budget = True
    return layout


def keep_one_metric(table: Table, layout: Layout, objective: Objective) -> Objective:
    """Where one column names each row's metric, keep the rows of one, and return what is left to look for."""
    free = layout.free(table)
    kinds = [name for name in free if re.fullmatch("(x )?metric( name| type)?", _key(name))]
    values = [name for name in free if re.fullmatch("mean|(x )?estimate|(metric )?value|score", _key(name))]
    found = list(table.cells[kinds[0]].unique()) if kinds and values else []
    if not found or not (kinds[0] == ".metric" or all(map(names.metric, found))):
        return objective
    if objective in (None, values[0]) and len(found) > 1:
        raise PipeembError(
            f"{table.where}: {values[0]} mixes {', '.join(found[:12])}, as the column {kinds[0]} says. "
            f"Name one: --objective '{found[0]}', or objective={found[0]!r} in Python."
        )
    metric = found[choose_objective(found, None if objective == values[0] else objective, table.where)]
    kept = (table.cells[kinds[0]] == metric).to_numpy()
    layout.remarks += [] if kept.all() else [f"Rows of other metrics are left out ({(~kept).sum():,})."]
    table.keep(kept)
    layout.roles |= {kinds[0]: "ignored", values[0]: "score"}
    layout.labels[values[0]], layout.objectives = metric, tuple(found)
    return None


def keep_one_split(table: Table, layout: Layout, given: Container[str]) -> None:
    """Where a column says on which rows each result was measured, keep validation's, or else the test's."""
    for name in (name for name in layout.free(table) if name not in given and _SPLIT.fullmatch(_key(name))):
        splits = table.cells[name].map(lambda cell: names.SPLITS.get(cell.casefold()))
        if splits.notna().all() and splits.nunique() > 1:
            kept = (splits == splits.min()).to_numpy()
            layout.remarks.append(f"Only the rows with {name} = {table.cells[name][kept].iloc[0]} are read.")
            layout.roles[name] = "ignored"
            return table.keep(kept)


def spread_dicts(table: Table, layout: Layout) -> None:
    declared = layout.having("parameter")
    for name in layout.free(table):
        if (rows := table.dicts(name)) is None:
            continue
        if _DICTS_OF_PARAMETERS.search(name) and declared:
            layout.roles[name] = "ignored"
        elif _DICTS_OF_PARAMETERS.search(name):
            take_parameters(table, layout, table.spread(name, rows))
        elif _DICTS_OF_RESULTS.fullmatch(name):
            layout.labels |= {column: key for key, column in table.spread(name, rows).items()}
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


def known(table: Table, tool: str, **roles: str) -> Layout:
    """A layout with each role's columns, whose names are given as a pattern of words in lower case."""
    layout = Layout(tool)
    for role, pattern in roles.items():
        for wanted in pattern.split("|"):  # in this order, as the first of a role is the one that is used
            layout.give(role, (name for name in table.columns if re.fullmatch(wanted, _key(name))))
    return layout


def prefixed(table: Table, layout: Layout, role: str, prefix: str) -> None:
    found = {name: match for name in table.columns if (match := re.match(prefix, name, re.IGNORECASE))}
    layout.roles |= dict.fromkeys(found, role)
    layout.labels |= {name: name[match.end() :] for name, match in found.items()}
    layout.all_parameters_known |= role == "parameter" and bool(found)


def _ours(table: Table) -> Layout | None:
    """That of `Trials.to_frame`, whose loss is the score negated where that was maximised."""
    columns = table.columns
    if not {"run", "status", "loss", "score", "complete", "budget", "pipeline", "pipeline_id"} <= set(
        columns
    ):
        return None
    layout, loss, score = Layout(), table.floats("loss"), table.floats("score")
    settings = columns[columns.index("pipeline_id") + 1 :]
    if "tree size" not in settings:  # else the trees are read, and these restate them
        layout.give("ignored", ["pipeline", "pipeline_id"])
        own = (name.removeprefix("param_") for name in settings)
        labels = (bare if bare in columns else name for bare, name in zip(own, settings, strict=True))
        layout.labels, layout.all_parameters_known = dict(zip(settings, labels, strict=True)), True
        layout.give("parameter", settings)
    signs = set((score == loss)[np.isfinite(score) & (score != 0)].tolist())
    metrics = set(table.cells["scored_by"]) if "scored_by" in columns else {"score"}
    is_alike = len(signs) <= 1 and len(metrics) == 1
    objectives = columns[columns.index("score") + 1 : columns.index("complete")]
    objectives = [name for name in objectives if name != "scored_by"]  # the first restates the score
    layout.optimise(["score" if is_alike else "loss", *objectives[1:]])
    layout.maximised = {"score": signs == {False}, "loss": False}
    layout.labels |= {"score": metrics.pop()} if is_alike else {}
    layout.any_budget = table.cells["budget"][table.cells["complete"] == "True"].nunique() > 1
    layout.give("message", set(columns) & {"error"})
    layout.give("ignored", set(columns) & {"loss", "score", "scored_by", "complete", *objectives})
    return layout


def _optuna(table: Table) -> Layout | None:
    if not (_has(table, "number", "state", "datetime start") >= 2 and _starting(table, "params")):
        return None
    layout = known(table, "Optuna", trial="number", status="state", seconds="duration")
    layout.optimise(name for name in table.columns if re.fullmatch("values?( .*)?", _key(name)))
    prefixed(table, layout, "parameter", _PARAMETERS)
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
    own = _has(table, "source type", "source name", "artifact uri", "experiment id", "start time", "user")
    has_prefixes = _starting(table, "metrics.") and _starting(table, "params.")
    has_source = _has(table, "source type", "source name") == 2
    if not (has_prefixes or has_source or (_has(table, "run id") and own >= 2)):
        return None
    books = "experiment id|experiment name|artifact uri|source type|source name|tags? .*|mlflow .*|user"
    roles = {"trial": "run id|name|run name", "date": "start time", "status": "status", "seconds": "duration"}
    layout = known(table, "MLflow", **roles, ignored=f"{books}|end time|description|version|models")
    layout.rows, layout.results_in_any_order = "newest first", True
    layout.parents = [name for name in table.columns if name.endswith("parentRunId")]
    prefixed(table, layout, "parameter", r"params\.")
    prefixed(table, layout, "result", r"metrics\.")
    if not layout.all_parameters_known:
        _sorted_blocks(table, layout)
    if layout.first("seconds") is None and {"start_time", "end_time"} <= set(table.columns):
        moments = partial(pd.to_datetime, format="ISO8601", utc=True, errors="coerce")
        took = moments(table.cells["end_time"]) - moments(table.cells["start_time"])
        layout.roles[table.add("seconds", took.dt.total_seconds())] = "seconds"
    if _has(table, "metrics rank test score", "tags mlflow autologging") == 2:
        layout.rows = "without order"
        layout.remarks.append("By default autolog keeps a search's best five. Its cv_results.csv has all.")
    return layout


def _wandb(table: Table) -> Layout | None:
    columns = set(table.columns)
    from_api = {"summary", "config"} <= columns or {"_runtime", "_step", "_wandb"} & columns
    own = _has(table, "state", "notes", "user", "tags", "created", "runtime", "sweep")
    if not (from_api or (_has(table, "name") and own >= 2 and _has(table, "created", "runtime", "sweep"))):
        return None
    layout = Layout("W&B", rows="unsorted" if from_api else "newest first", results_in_any_order=True)
    spread_dicts(table, layout)
    for name in layout.free(table):
        key = layout.label(name)
        if key.startswith("_") or key[0].isupper() or key in ("name", "id", "state", "created_at"):
            roles = (role for role, pattern in _WANDB.items() if re.fullmatch(pattern, _key(key)))
            role = next(roles, "ignored" if key.startswith("_") else None)
            layout.roles |= {name: role} if role else {}
        elif key in ("epoch", "step", "trainer/global_step", "global_step"):
            layout.roles[name] = "result"
    groups = ("Job Type", "Group", *(("job_type", "group") if from_api else ()))
    layout.parents = [name for name in groups if name in columns]
    layout.give("ignored", layout.parents)
    if not layout.all_parameters_known:
        _sorted_blocks(table, layout)
    return layout


_WANDB = {"trial": "name|id", "date": "created( at)?|timestamp", "status": "state", "seconds": "runtime"}
_WANDB["ignored"] = "notes|user|tags|sweep|updated|end time|hostname|description|commit|agent|git hub|gpu .*"


def _sorted_blocks(table: Table, layout: Layout) -> None:
    """The web pages sort the parameters and then the results, which begin where the alphabet does."""
    free = [name for name in layout.free(table) if table.filled(name)]
    scores = [at for at, name in enumerate(free) if names.metric(name) and table.holds_numbers(name)]
    scores = [at for at in scores if table.distinct(free[at]) > 1]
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
    repeats = (name for name in free if names.suggested_role(name) in ("seed", "run", "fold"))
    layout.give("parameter", (name for name in repeats if table.distinct(name) < len(table)))


def ray(table: Table) -> Layout | None:
    own = _has(table, "training iteration", "time total s", "time this iter s", "node ip", "logdir", "pid")
    printed = _has(table, "trial name") and _has(table, "loc", "iter", "total time s")
    if not (printed or own >= 2 or (own and _has(table, "trial id"))):
        return None
    books = "date|done|pid|hostname|node ip|loc|time this iter s|.* since restore|experiment id|warmup time"
    books += "|experiment tag|checkpoint dir name|should checkpoint|timesteps total|episodes total"
    roles = {"trial": "trial id|trial name|logdir", "date": "timestamp", "status": "status", "ignored": books}
    roles |= {"budget": "training iteration|iter", "seconds": "time total s|total time s"}
    layout = known(table, "Ray Tune", **roles)
    layout.any_budget = True
    prefixed(table, layout, "parameter", r"config[/.:]")
    spread_dicts(table, layout)
    ids, counted = layout.first("trial"), layout.first("budget")
    if printed and counted and _key(table.columns[-1]) != "trial name":
        layout.give("result", table.columns[table.columns.index(counted) :])
    if ids and counted and table.distinct(ids) < len(table):  # Ray judges a trial by its last result
        whole, steps = copy(table), np.nan_to_num(table.floats(counted))
        reports = pd.Series(steps).sort_values(kind="stable").groupby(pd.Series(table.cells[ids].to_numpy()))
        layout.curves = lambda score: {
            str(key): dict(zip(own, whole.floats(score)[own.index], strict=True)) for key, own in reports
        }
        table.keep(np.union1d(reports.tail(1).index, np.flatnonzero(table.cells[ids] == "")))
    return layout


def _ax(table: Table) -> Layout | None:
    if not (_has(table, "arm name") and _has(table, "trial index", "trial status")):
        return None
    books = {"ignored": "arm name|generation .*|trial type|trial properties .*", "message": ".*reason"}
    layout = known(table, "Ax", trial="trial index", status="trial status", feasible="is feasible", **books)
    layout.results_in_any_order = True
    layout.remarks.append("Ax's table does not say what was optimised, which way, or under what constraints.")
    # Ax lists metrics and then parameters. A parameter is known before a trial has run, and a metric is not.
    free, position = layout.free(table), table.columns.index
    ended = table.cells[layout.first("status") or free[0]].map(names.status).to_numpy()
    unfinished = np.isin(ended, ("running", "crashed", "pruned")) & bool(layout.first("status"))
    sure = [name for name in free if unfinished.any() and ((table.cells[name] == "") == unfinished).all()]
    if (limit := layout.first("feasible")) and position(limit) < position(free[-1]):
        sure += [name for name in free if position(name) < position(limit)]
    layout.give("result", sure)
    if not _has(table, "trial index") or position(layout.having("trial")[0]) > 1:
        return layout
    for at, name in enumerate(takewhile(table.holds_numbers, free[:-1])):
        named = names.is_time(name) or says_outcome(table, name) or _key(name) == "model size"
        if not at or named or (names.metric(name) and (names.is_result(name) or looks_measured(table, name))):
            layout.roles[name] = "result"
        elif name not in sure:
            is_odd = may_be_metric(table, name) and looks_measured(table, name)
            layout.doubtful = name if is_odd and not sure else None
            break
    return layout


def _mlr3(table: Table) -> Layout | None:
    if not (_has(table, "batch nr", "runtime learners", "uhash") >= 2 or _starting(table, "x_domain")):
        return None
    books = "batch nr|uhash|warnings|errors|resample result|x domain|internal tuned values|iteration|acq .*"
    layout = known(table, "mlr3", ignored=books, seconds="runtime learners", date="timestamp")
    layout.give("result", filter(re.compile(r"(classif|regr|surv|clust)\.\w+").fullmatch, table.columns))
    # The plain columns are on the tuner's own scale, and these have what the learner was given.
    prefixed(table, layout, "parameter", r"x_domain[_.]")
    layout.give("ignored", set(layout.labels.values()) & set(table.columns))
    return layout


def _tidymodels(table: Table) -> Layout | None:
    if not _starting(table, ".metric", "x.metric"):  # R's `read.csv` puts an X first
        return None
    layout = known(table, "tidymodels", trial="(x )?config", fold="id", ignored=".*estimator|n|std err|iter")
    layout.rows = "in order" if ".iter" in table.columns else "without order"
    return layout


def _autogluon(table: Table) -> Layout | None:
    if not (_has(table, "score val") and _has(table, "stack level", "fit order", "can infer")):
        return None
    roles = {"trial": "fit order", "seconds": "fit time marginal", "parameter": "model", "ignored": ".*"}
    layout = known(table, "AutoGluon", score="score val", result="score test|pred time .*", **roles)
    layout.maximised = dict.fromkeys(_starting(table, "score"), True)
    return layout


def _syne_tune(table: Table) -> Layout | None:
    if not (_has(table, "trial id") and _has(table, "st decision", "st status", "st tuner time")):
        return None
    layout = known(table, "Syne Tune", trial="trial id")
    layout.rows, layout.any_budget = "in order", True
    prefixed(table, layout, "parameter", "config[_ ]")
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
    books = "state|spec|exp key|owner|version|book time|refresh time|misc (?!vals).*"
    layout = known(
        table, "hyperopt", score="(result )?loss", trial="tid", status="(result )?status", ignored=books
    )
    layout.maximised = dict.fromkeys(layout.having("score"), False)
    drawn = {name.partition("vals.")[2]: name for name in _starting(table, "vals.", "misc.vals.")}
    if drawn:  # each is a list of one value, or of none if unused. Only an index is an int, even among counts
        rows = [{key: value[0] for key, value in row.items() if value} for row in table.configs(drawn)]
        rows = [{key + INDEX if type(v) is int else key: v for key, v in row.items()} for row in rows]
        layout.give("ignored", drawn.values())
        take_parameters(table, layout, table.spread("drawn", rows))
    return layout


_EXPORTS = _ours, _optuna, _syne_tune, _ax, ray, _mlflow, _wandb, _hyperopt, _mlr3, _tidymodels, _autogluon
