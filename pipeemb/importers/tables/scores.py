"""Which of a table's results is its score, and which way is better."""

import re

import numpy as np

from pipeemb.errors import PipeembError
from pipeemb.importers.log import Objective, choose_objective
from pipeemb.importers.roles import matching
from pipeemb.importers.tables import names
from pipeemb.importers.tables.guessing import rank_direction, results_in
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table

_FOLD = re.compile(r"\b(fold|split|cv) ?\d+\b")
_UNNAMED = names.Metric(None, names.UNSTATED, sure=False, generic=True, detail=False, aside=False)


def named_score(table: Table, layout: Layout, objective: str) -> str:
    """The column that the user means: `AUC` finds `auc`, `metrics.auc`, or else `val_auc`."""
    wanted = names.words(objective)
    labels = {name: layout.label(name) for name in table.columns}
    columns = sorted(labels, key=lambda name: layout.roles.get(name) == "parameter")
    for alike in (
        [name for name in columns if objective == name],
        [name for name in columns if objective == labels[name]],
        [name for name in columns if wanted in (names.words(name), names.words(labels[name]))],
    ):
        if alike:
            return table.unwrap(alike[0])
    holding = [name for name in columns if {*wanted} <= {*names.words(name)} and names.metric(labels[name])]
    if wanted and (holding := list(filter(table.holds_numbers, holding))):
        return _likeliest(table, layout, holding)
    return matching(objective, labels, table.where)[0]


def choose_score(table: Table, layout: Layout, objective: Objective) -> str:
    results = list(filter(table.holds_numbers, results_in(table, layout)))
    named = [name for name in results if names.metric(layout.label(name))]
    if objective is not None:
        return (named or results)[choose_objective(named or results, objective, table.where)]
    deviations = {name for name in results if names.is_deviation(layout.label(name))}
    if len(results) == 1 and not deviations:
        return results[0]
    if deviations.issuperset(named):
        numeric = list(filter(table.holds_numbers, table.columns))
        candidates = results if results and not deviations else numeric
        if not candidates:
            raise PipeembError(f"{table.where}: no column holds numbers. Add one with each trial's score.")
        raise PipeembError(
            f"{table.where}: no column is named like a score (loss, error, accuracy, score, ...). "
            f"Name one of {', '.join(candidates[:20])} with --objective (objective= in Python)."
        )
    return _over_folds(table, layout, _likeliest(table, layout, named), named)


def _over_folds(table: Table, layout: Layout, score: str, results: list[str]) -> str:
    """The score, or if each fold has such a column, a new one with their mean."""
    stems = {name: _FOLD.subn("", " ".join(names.words(layout.label(name)))) for name in results}
    folds = [name for name in results if stems[name] == stems[score] and stems[name][1]]
    if len(folds) < 2:
        return score
    mean = table.add("mean", np.mean(list(map(table.floats, folds)), axis=0).tolist())
    layout.labels[mean] = f"mean {' '.join(stems[score][0].split())} over {len(folds)} folds"
    return mean


def placeholders(table: Table, layout: Layout, score: str) -> np.ndarray:
    """The rows in which -1 or the like stands for no result, in a metric that is never below zero."""
    numbers, label = table.floats(score), layout.label(score)
    below, above = numbers[numbers < 0], numbers[numbers > 0]
    is_unsigned = names.metric(label, 1) != names.metric(label, -1)
    is_mark = is_unsigned and len(above) and len(set(below)) == 1 and below[0] % 1 == 0
    return np.asarray((numbers < 0) & bool(is_mark))


def keep_scored(table: Table, layout: Layout, score: str) -> None:
    """Rows that have their result under another name did not fail, but neither can they be compared."""
    lacking = (table.cells[score] == "").to_numpy()
    if status := layout.first("status"):  # a pruned or failed trial may log what no finished one does
        lacking = lacking & (table.cells[status].map(names.status) == "ok").to_numpy()
    others = [name for name in layout.having("result") if names.is_result(layout.label(name))]
    for name in others if 0 < lacking.sum() < len(table) else ():
        own = np.isfinite(table.floats(name))
        if own.any() and not (own & ~lacking).any():
            instead = f"{layout.label(name)} and no {layout.label(score)}"
            layout.remarks.append(f"Trials that have {instead} are left out ({own.sum()}).")
            return table.keep(~own)


def _metric(table: Table, layout: Layout, name: str) -> names.Metric:
    numbers = table.finite(name)
    return names.metric(layout.label(name), int((numbers > 0).any()) - int((numbers < 0).any())) or _UNNAMED


def _ranks(layout: Layout) -> list[str]:
    return [name for name in layout.having("ignored") if names.suggested_role(name) == "rank"]


def _likeliest(table: Table, layout: Layout, results: list[str]) -> str:
    """Validation before test before training. Equally likely columns must agree on the best row."""
    metrics = {name: _metric(table, layout, name) for name in results}
    filled = {name: len(table.finite(name)) for name in results}

    def doubt(name: str) -> tuple[int, ...]:
        metric, is_rare = metrics[name], filled[name] < max(filled.values()) / 2
        unfit = metric.detail or not filled[name], metric.split == names.TRAINING, metric.maximised is None
        return *unfit, metric.generic, is_rare, metric.split, not metric.sure, metric.aside

    score, *others = sorted(results, key=doubt)
    for rank in _ranks(layout):
        ranked = [name for name in (score, *others) if rank_direction(table, rank, name) is not None]
        if ranked and metrics[ranked[0]].split <= metrics[score].split:
            return ranked[0]
    first = metrics[score]
    rivals = [name for name in others if doubt(name) == doubt(score)]
    if first.maximised is not None and not layout.results_in_any_order:
        # Of accuracy and F1, people put first the one that they care about. A loss comes first by habit.
        rivals = [name for name in rivals if metrics[name].maximised != first.maximised]
    if first.split == names.UNSTATED and not any(each.split == names.TRAINING for each in metrics.values()):
        # Beside `test_loss`, a bare `loss` may be of the training rows as well as of validation rows.
        tested = first._replace(split=names.TEST)
        rivals += [name for name in others if metrics[name]._replace(maximised=first.maximised) == tested]
    if first.maximised is not None:
        best = _best_rows(table, score, first.maximised)
        rivals = [name for name in rivals if not _best_rows(table, name, metrics[name].maximised)[best].any()]
    if rivals:
        labels = [layout.label(name) for name in (score, *rivals)]
        raise PipeembError(
            f"{table.where}: the score may be any of {', '.join(labels[:12])}, and they differ on the best "
            f"trial. Name one: --objective '{labels[0]}', or objective={labels[0]!r} in Python."
        )
    return score


def _best_rows(table: Table, name: str, maximised: bool | None) -> np.ndarray:
    losses = np.nan_to_num(table.floats(name) * (-1 if maximised else 1), nan=np.inf, neginf=np.inf)
    return np.asarray(losses == losses.min())


class NoDirection(PipeembError):
    """Nothing in a table says which way its score is better."""


def direction(table: Table, layout: Layout, score: str) -> bool | None:
    """Whether a higher score is better: as a column of ranks shows, or else as its name and sign say."""
    ranked = (rank_direction(table, rank, score) for rank in _ranks(layout))
    named = False if names.is_time(layout.label(score)) else _metric(table, layout, score).maximised
    return next((maximised for maximised in ranked if maximised is not None), named)
