"""A table that holds many searches: which columns tell them apart, and which rows belong to each."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from pipeemb.importers.log import Config, Evaluation, identity
from pipeemb.importers.origin import Origin, field_named, is_fitting_method, is_searcher, seed_in
from pipeemb.importers.tables import names
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table

_FEWEST_TRIALS = 5  # of a search
_PLAIN_NAMES = {"optimizer", "optimiser", "sampler", "searcher", "tuner"}  # unlike `method`
_TRACKERS = ("MLflow", "W&B")  # to these, whatever was logged is a parameter


def by_metric(table: Table) -> list[Table]:
    """A table for each metric, if the tasks are each measured by their own. Otherwise none."""
    tasks = [name for name in table.columns if field_named(name) == "task"]
    if not tasks or table.distinct(*tasks) > len(table) / _FEWEST_TRIALS:
        return []
    task, results = pd.Series(_joined(table, tasks)), list(filter(names.is_result, table.columns))
    if kinds := [
        name for name in results if names.words(name) == ("metric",) and not table.holds_numbers(name)
    ]:
        metrics = pd.Series(table.cells[kinds[0]].to_numpy())
    else:
        filled = (table.cells[results] != "").groupby(task.to_numpy()).any()
        if not results or filled.all().any() or not filled.any(axis=1).all():
            return []
        metrics = task.map(filled.idxmax(axis=1))
    if metrics.nunique() < 2 or metrics.groupby(task).nunique().max() > 1:
        return []
    parts = []
    for metric, rows in metrics.groupby(metrics, sort=False).indices.items():
        cells = table.cells.iloc[rows]
        parts.append(Table(cells.loc[:, (cells != "").any()], table.where, (*table.place, str(metric))))
        parts[-1].unnamed = [name for name in table.unnamed if name in parts[-1].columns]
    return parts


def find_origins(table: Table, layout: Layout, given: Collection[str]) -> None:
    """Give their roles to the columns of tasks, optimisers and seeds. The user has settled those `given`."""
    if layout.tool in _TRACKERS:
        logged = (name for name in layout.having("parameter") if name not in given)
        layout.roles |= {name: "ignored" for name in logged if _is_bookkeeping(table, layout, name)}
    is_declared = layout.all_parameters_known and layout.tool not in _TRACKERS
    searched = [
        name
        for name in layout.having("parameter")
        if is_declared and (layout.tool != "table" or layout.label(name) != name)  # as `param_sampler` is
    ]
    fields = {
        name: field_named(layout.label(name))
        for name in table.columns
        if name not in given and name not in searched and layout.roles[name] != "score" and table.filled(name)
    }
    for name, field in fields.items():
        if field == "task" and table.distinct(name) <= max(len(table) / 2, 1):
            layout.roles[name] = "task"
        elif field == "seed" and layout.roles[name] in ("ignored", "result") and not layout.first("seed"):
            layout.roles[name] = "seed" if None not in map(seed_in, table.filled(name)) else "ignored"
    keys = [*(name for name, field in fields.items() if field), *layout.having("run")]
    for name in fields if keys and set(layout.having("trial")) <= set(table.unnamed) else ():
        if names.suggested_role(layout.label(name)) == "step" and _counts_within(table, name, keys):
            layout.roles[name] = "trial"
            break
    for name, field in fields.items():
        if field == "optimiser" and not layout.first("optimiser") and _names_optimisers(table, layout, name):
            layout.roles[name] = "optimiser"
    # To SMAC an instance is a fold, on which a setting is run again. In a benchmark it is a task.
    for name in fields if layout.first("optimiser") and not layout.first("task") else ():
        if (
            names.words(name) == ("instance",)
            and table.distinct(*layout.having("parameter")) > len(table) / 2
        ):
            layout.roles[name] = "task"


def _is_bookkeeping(table: Table, layout: Layout, name: str) -> bool:
    """A path, a label or a counter that differs in every run."""
    label = layout.label(name)
    if table.distinct(name) < max(0.9 * len(table), _FEWEST_TRIALS) or len(layout.having("parameter")) < 2:
        return False
    is_label = names.is_label(label) and not table.holds_numbers(name)
    return is_label or names.suggested_role(label) in ("trial", "seed")


def _counts_within(table: Table, name: str, keys: Sequence[str]) -> bool:
    counts = np.unique(table.floats(name))
    is_counter = len(counts) >= _FEWEST_TRIALS and bool((np.diff(counts) == 1).all())
    return is_counter and table.distinct(name, *keys) == len(table)


def _names_optimisers(table: Table, layout: Layout, name: str) -> bool:
    """`optimizer` and `method` are also the names of parameters, whose values change within a search."""
    values = set(table.cells[name]) - {""}
    if any(map(is_fitting_method, values)) or len(values) > max(len(table) / _FEWEST_TRIALS, 1):
        return False
    known = [value for value in values if is_searcher(value)]
    if len(known) >= len(values) / 2 and {value.casefold() for value in known} - {"random", "grid"}:
        return True
    others = [column for role in ("task", "run", "seed") for column in layout.having(role)]
    within = [*others, *layout.having("fold"), *layout.having("budget")]
    restarts = any(
        table.distinct(name, counter, *within) > 1.2 * table.distinct(counter, *within)
        for counter in layout.having("trial")
    )
    follows_runs = layout.first("run") and table.distinct(name, *others) == table.distinct(*others)
    is_plain = bool(known) or bool(_PLAIN_NAMES & set(names.words(name)))
    if len(values) < 2 or not _search_alike(table, layout, name):
        return False
    if restarts or follows_runs:
        return is_plain or bool(restarts and layout.first("seed"))
    if not (is_plain and layout.first("seed")):
        return False
    # Seeds that repeat trials, like the values of a grid, would bring the same settings again.
    settings = [
        column for role in ("parameter", "pipeline") for column in layout.having(role) if column != name
    ]
    are_new = bool(known or layout.first("task")) and table.distinct(*settings) > len(table) / 2
    return are_new or (bool(known) and _in_blocks(table.cells[[name, *others]]))


def _search_alike(table: Table, layout: Layout, name: str) -> bool:
    """Models that were each tuned in turn have parameters of their own."""
    parameters = [column for column in layout.having("parameter") if column != name]
    return bool((table.cells[parameters] != "").groupby(table.cells[name]).any().all(axis=None))


def _in_blocks(keys: pd.DataFrame) -> bool:
    """Whether the rows of each key stand together, and are enough for a search."""
    blocks = (keys != keys.shift()).any(axis=1).sum()
    return bool(blocks == len(keys.drop_duplicates()) <= len(keys) / _FEWEST_TRIALS)


def split(
    table: Table, layout: Layout, configs: Sequence[Config], evaluations: Sequence[Evaluation]
) -> dict[str, tuple[Origin, list[Evaluation]]]:
    """By name, each run's origin and evaluations. A seed that is a run's is none of its trials'."""
    keys = pd.DataFrame(
        {role: _joined(table, layout.having(role)) for role in ("task", "optimiser", "run", "seed")}
    )
    if not _repeats_searches(table, layout, keys, configs):
        keys["seed"] = ""
    elif not layout.first("optimiser") and _repeat_runs(keys):
        keys["optimiser"], keys["run"] = keys["run"], ""
    groups = keys.groupby(list(keys), sort=False).indices
    named_by_run = keys["run"].nunique() == len(groups)
    varying = ["run"] if named_by_run else [role for role in keys if keys[role].nunique() > 1]
    runs = {}
    for rows in sorted(groups.values(), key=lambda rows: rows[0]):
        key = keys.iloc[rows[0]]
        origin = Origin(key["task"] or None, key["optimiser"] or None, seed_in(key["seed"] or key["run"]))
        source = "the table's columns" if key["task"] or key["optimiser"] or key["seed"] else None
        name = "/".join(key[role] or "unnamed" for role in varying)
        own = [evaluations[row]._replace(seed=None) if key["seed"] else evaluations[row] for row in rows]
        runs[name] = origin._replace(source=source) if source else Origin(), own
    return runs


def _joined(table: Table, columns: Sequence[str]) -> list[str]:
    cells = [table.cells[name].tolist() for name in columns]
    return [" ".join(row).strip() for row in zip(*cells, strict=True)] if cells else [""] * len(table)


def _repeat_runs(keys: pd.DataFrame) -> bool:
    """Whether what names the runs was run with several seeds, and so names an optimiser."""
    return bool(keys["run"].nunique() > 1 and keys.groupby(["task", "run"])["seed"].nunique().max() > 1)


def _repeats_searches(table: Table, layout: Layout, keys: pd.DataFrame, configs: Sequence[Config]) -> bool:
    """Whether each seed is a search of its own. The other kind of seed fits the same settings again.

    One optimiser's seeds decide for all, since a grid tries the same settings whatever its seed.
    """
    if not layout.first("seed"):
        return False
    groups = keys.groupby(["task", "optimiser", "run"], sort=False)
    if groups["seed"].nunique().max() == 1:
        return groups.ngroups > 1
    counter, has_rivals = layout.first("trial"), keys["optimiser"].nunique() > 1
    rows = keys.assign(line=table.cells.index, trial=np.nan)
    if counter:
        rows["trial"] = table.cells[counter].to_numpy()
    further = [table.cells[name].to_numpy() for role in ("fold", "budget") for name in layout.having(role)]
    for own in groups.indices.values():
        settings = [identity(configs[row]) for row in own]
        fits = list(zip(settings, *(column[own] for column in further), strict=True))
        if _are_searches(rows.iloc[own].assign(config=settings, fit=fits), has_rivals):
            return True
    return False


def _are_searches(rows: pd.DataFrame, has_rivals: bool) -> bool:
    seeds = rows.groupby("seed", sort=False)
    if seeds.ngroups < 2 or seeds.size().median() < (2 if has_rivals else _FEWEST_TRIALS):
        return False
    if rows["trial"].nunique() and rows["trial"].nunique() < len(rows.drop_duplicates(["seed", "trial"])):
        numbered = rows[rows.groupby("trial")["seed"].transform("nunique") > 1]
        return bool((numbered.groupby("trial")["config"].nunique() > 1).mean() > 0.5)
    first = rows["seed"] == seeds.size().idxmax()
    tried_again = rows["config"][~first].isin(rows["config"][first]).mean() > 0.9
    if tried_again and not rows.duplicated(["seed", "fit"]).any():  # a search of a small space repeats itself
        return False
    return has_rivals or _in_blocks(rows.sort_values("line")[["seed"]])
