"""The `cv_results_` of scikit-learn and auto-sklearn, as a table."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers.log import Objective, choose_objective, expecting
from pipeemb.importers.tables import names
from pipeemb.importers.tables.exports import take_parameters
from pipeemb.importers.tables.guessing import rank_direction
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table
from pipeemb.importers.values import plain

SCORE = "mean_test_"
_PARAMETER = "param_"


def is_cv_results(columns: Iterable[object]) -> bool:
    folded = [str(name).lower() for name in columns]
    has_parameters = any(name == "params" or name.startswith((_PARAMETER, "params.")) for name in folded)
    return has_parameters and any(name.startswith(SCORE) for name in folded)


def table_of(results: Mapping[str, Any], name: str) -> Table:
    """The dict `cv_results_`, with each parameter's value as it was given."""
    with expecting("a search's cv_results_", name):
        rows = [{key: plain(value) for key, value in config.items()} for config in results["params"]]
        others = {key: list(results[key]) for key in results if not key.startswith("param")}
        table = Table.from_frame(pd.DataFrame(others), name, (name,))
        table.spread("params", rows)
    return table


def layout_of(table: Table, objective: Objective, scoring: str = "score") -> tuple[Layout, Objective]:
    """The layout, and the objective if it still has to be looked for, as it is none of the test scores."""
    columns = {name.lower(): name for name in table.columns}
    auto = "status" in columns and ("budgets" in columns or "rank_test_scores" in columns)
    layout = Layout("auto-sklearn" if auto else "scikit-learn", any_budget=auto, one_process=True)
    layout.objectives = tuple(name[len(SCORE) :] for key, name in columns.items() if key.startswith(SCORE))
    other = objective in table.columns and not str(objective).lower().startswith(SCORE)
    wanted = re.sub(f"(?i)^{SCORE}", "", objective) if isinstance(objective, str) else objective
    metric = layout.objectives[choose_objective(layout.objectives, None if other else wanted, table.where)]
    score = columns[SCORE + metric.lower()]
    layout.roles[score] = "score"
    layout.maximised[score] = _is_maximised(table, columns, metric, auto)
    layout.give("ignored", (name for key, name in columns.items() if re.match(r"rank_|std_|split\d", key)))
    layout.give("status", [columns["status"]] if "status" in columns else [])
    for name in filter(None, map(columns.get, ("n_resources", "budgets"))):
        layout.roles[name] = "budget" if table.floats(name).any() else "ignored"  # 0 stands for no budget
    splits = sum(bool(re.fullmatch(rf"split\d+_test_{re.escape(metric.lower())}", key)) for key in columns)
    times = [columns[key] for key in ("mean_fit_time", "mean_score_time") if key in columns]
    if times and splits:
        layout.roles[table.add("seconds", sum(map(table.floats, times), np.zeros(1)) * splits)] = "seconds"
    layout.give("seconds" if auto else "ignored", times)
    layout.give("result", (name for key, name in columns.items() if key.startswith("mean_") or key == "iter"))
    _parameters(table, layout, columns)
    for budget in map(table.floats, layout.having("budget")):  # halving's `resource` is among the parameters
        same = (name for name in layout.having("parameter") if np.array_equal(table.floats(name), budget))
        layout.roles |= dict.fromkeys(same, "ignored")
    if not table.unnamed:
        layout.roles["index" if "index" in table.columns else table.add("index", range(len(table)))] = "trial"
    folds = f" over {splits} folds" if splits > 1 else ""
    layout.metric = f"mean test {scoring if metric.lower() == 'score' else metric}{folds}"
    return layout, objective if other else None


def _is_maximised(table: Table, columns: Mapping[str, str], metric: str, auto: bool) -> bool:
    """scikit-learn negates its losses, but auto-sklearn does not. Its ranks tell which it has."""
    succeeded = np.ones(len(table), bool)
    if "status" in columns:
        succeeded = (table.cells[columns["status"]].map(names.status) == "ok").to_numpy()
    for key in (f"rank_test_{metric.lower()}", "rank_test_scores"):
        # With one success, its rank above the failures' worst score still tells.
        for rows in (succeeded, np.ones(len(table), bool)) if key in columns else ():
            ranked = rank_direction(table, columns[key], columns[SCORE + metric.lower()], rows)
            if ranked is not None:
                return ranked
    named = names.metric(metric) if auto else None
    return named is None or named.maximised is not False


def _parameters(table: Table, layout: Layout, columns: Mapping[str, str]) -> None:
    cells = {name[len(_PARAMETER) :]: name for key, name in columns.items() if key.startswith(_PARAMETER)}
    spread = {name.removeprefix("params."): name for name in table.columns if name.startswith("params.")}
    try:
        rows = table.dicts(columns["params"]) if "params" in columns else None
    except PipeembError:
        if not cells:
            raise
        rows = None
    if rows is not None:
        # The dicts keep what the cells lose: those leave None empty, as if unused, and write 4 as 4.0.
        # A dict is one choice to scikit-learn, so it is taken whole from its cell.
        nested = {name.partition(".")[0] for row in rows for name in row if "." in name}.intersection(cells)
        texts = table.configs({key: cells[key] for key in cells if key in nested}, True)
        rows = [
            {name: value for name, value in row.items() if name.partition(".")[0] not in text} | text
            for row, text in zip(rows, texts, strict=True)
        ]
        spread = table.spread(columns["params"], rows)
        table.cells = table.cells.drop(columns=list(cells.values()))
    layout.give("ignored", ["params"] if "params" in table.cells else [])
    take_parameters(table, layout, spread or cells)
