"""The roles of the columns that no tool and no user has fixed, from their names, values and order.

People write a trial's settings first and its results after them, or the other way round. Settings come
from short lists or are drawn at random; results are nearly all different, and are seldom round.
"""

import re

import numpy as np
import pandas as pd

from pipeemb.errors import PipeembError
from pipeemb.importers.origin import field_named
from pipeemb.importers.roles import DIRECTIONS
from pipeemb.importers.tables import names
from pipeemb.importers.tables.layout import Layout
from pipeemb.importers.tables.table import Table

_ENOUGH_ROWS = 8  # in fewer, even a setting may differ in every row
_LABEL = re.compile(r"[0-9a-f-]{8,}|.*[/\\].*[/\\.].*|\D{2,}[_ -]\d+")
_VALUE = re.compile(rf"[(\[{{<]|(?!(?:{_LABEL.pattern})$)\d")  # as (64, 32) or 3x3


def guess_roles(table: Table, layout: Layout) -> None:
    """Give a role to every column. The score is chosen later, from those whose role is `result`."""
    empty = (name for name in layout.free(table) if not table.filled(name))
    layout.give("ignored", (name for name in empty if not names.is_result(layout.label(name))))
    layout.give("result", (name for name in layout.free(table) if _is_plain_result(table, layout, name)))
    if layout.doubtful in layout.free(table) and not layout.all_parameters_known:
        raise ambiguous(table, str(layout.doubtful), f", as {layout.tool} lists results and then parameters")
    facts = {name: _fact(table, layout, name) for name in layout.free(table)}
    layout.roles |= {name: role for name, role in facts.items() if role}
    if layout.all_parameters_known:
        layout.give("result", (name for name in layout.free(table) if table.holds_numbers(name)))
        layout.give("ignored", layout.free(table))
        return _epochs(table, layout, [name for name, role in facts.items() if role in (None, "run")])
    for guess in (_generic_names, _labels, _heading, _by_order):
        guess(table, layout)
    _epochs(table, layout, list(facts))
    _doubt_followers(table, layout, list(facts))
    if not layout.having("parameter"):  # as in a table of the loss for each `rank`, or each `step`
        lone = [name for name in facts if facts[name] and names.suggested_role(name) in ("rank", "step")]
        lone += [name for name in facts if names.words(name) == ("model", "id")]  # as in a leaderboard
        layout.roles |= dict.fromkeys(lone[:1], "parameter")


def ambiguous(table: Table, column: str, why: str = "") -> PipeembError:
    return PipeembError(
        f"{table.where}: the column {column!r} may be a parameter or a result{why}. Say which: --role "
        f"'{column}=parameter' or --role '{column}=result' (in Python, roles={{{column!r}: 'result'}})."
    )


def _looks_set(table: Table, name: str) -> bool:
    """Whether the values are those that people choose: words, or round numbers that recur."""
    if not table.holds_numbers(name):
        return True
    values = np.unique(numbers := table.finite(name))
    if len(values) > max(len(numbers) / 2, _ENOUGH_ROWS):
        return False
    whole = bool((values % 1 == 0).all())
    digits = max([0, *(len(f"{value:.6e}".partition("e")[0].strip("-0").strip(".")) for value in values)])
    if len(values) <= len(numbers) / 2:
        return whole or digits <= 3
    doubling = whole and bool((np.log2(abs(values) + 1e-99) % 1 == 0).all())
    return doubling or (digits <= 1 and values.max() >= 10 * values.min())


def looks_measured(table: Table, name: str) -> bool:
    return not _looks_set(table, name) and bool(np.nansum(table.floats(name) % 1))


def _is_plain_result(table: Table, layout: Layout, name: str) -> bool:
    metric = names.metric(layout.label(name))
    if metric is None or metric.generic or not table.holds_numbers(name):
        return False
    # `trial_f1` recurs in a small grid as a setting would, but a weight such as `aux_loss` is rounder.
    said, scores = names.words(name), [names.words(score)[:1] for score in layout.having("score")]
    odd = np.nansum((table.floats(name) * (1 if said[:1] in scores else 20)).round(6) % 1)
    return metric.sure or bool(odd and names.is_result(said[-1])) or looks_measured(table, name)


def results_in(table: Table, layout: Layout) -> list[str]:
    return [name for name in table.columns if layout.roles.get(name) in ("score", "result", *DIRECTIONS)]


def _counts_rows(table: Table, name: str) -> bool:
    """Whether the numbers are those of a counter, perhaps shuffled or with gaps."""
    numbers = np.unique(table.finite(name))
    is_whole = len(numbers) >= max(0.8 * len(table), 1) and not (numbers % 1).any()
    return is_whole and (len(numbers) == 1 or np.diff(numbers).min() == 1)


def _fact(table: Table, layout: Layout, name: str) -> str | None:
    """The role of a column that records something about a trial, and neither a setting nor a result."""
    label, cells = layout.label(name), table.filled(name)
    role, numeric = names.suggested_role(label), table.holds_numbers(name)
    statuses = [names.status(cell) for cell in set(cells)] if not numeric or role == "status" else []
    if name in table.unnamed:
        return "trial" if table.distinct(name) > len(table) / 2 else "ignored"
    if table.holds_dates(name) or (numeric and cells and _are_timestamps(table, name)):
        return "date"
    if names.is_time(label) or (table.holds_durations(name) and not names.is_setting(label)):
        return "seconds" if not _is_chosen_time(table, layout, name) else None
    if role == "status" and (any(statuses) or "status" in names.words(label)):
        return "status"
    if role is None and "ok" in statuses and all(statuses):
        return "status"
    if names.status(label) in ("ok", "crashed") and {cell.casefold() for cell in cells} <= {"true", "false"}:
        return "status"
    if role == "run":
        return _run_or_trial(table, name)
    if role == "trial":
        return "trial" if numeric or table.distinct(name) > len(table) / 2 else None
    if role == "step":
        return "trial" if _counts_rows(table, name) else None
    if role == "rank":
        results = [*results_in(table, layout), *filter(names.is_result, layout.free(table))]
        ranked = (rank_direction(table, name, other) is not None for other in results)
        return "ignored" if any(ranked) else None
    if role == "fold" and label.casefold() == "split" and not all(map(str.isdigit, cells)):
        return None  # a rule for splitting, or a share
    if role in ("seed", "budget") and not numeric:
        return "ignored"
    return None if role in ("status", "epoch") else role


def _are_timestamps(table: Table, name: str) -> bool:
    first = table.filled(name)[0].partition(".")[0]
    if len(first) not in (10, 13):
        return False
    seconds = table.floats(name) / 10 ** (len(first) - 10)
    return bool(1.2e9 < seconds.min() < seconds.max() < min(seconds.min() + 3e7, 2.5e9))


def _is_chosen_time(table: Table, layout: Layout, name: str) -> bool:
    """A time that was set, as in a recipe, takes a few values and stands before the results."""
    results = results_in(table, layout)
    early = bool(results) and table.columns.index(name) < table.columns.index(results[0])
    few = 1 < table.distinct(name) <= len(table) / 4
    return early and few and len(names.words(name)) == 1 and _looks_set(table, name)


def _run_or_trial(table: Table, name: str) -> str:
    groups = table.distinct(name)
    if groups > max(len(table) / 2, 1):
        return "trial"
    if names.words(name)[0] != "run" or not table.holds_numbers(name):
        return "run"
    # A counter that starts again for each model makes many runs of a few rows each.
    counting = (np.diff(table.floats(name)) == 1).mean() > 0.5 if len(table) > 1 else False
    return "trial" if counting and groups > len(table) / groups else "run"


def rank_direction(table: Table, rank: str, score: str, rows: np.ndarray | None = None) -> bool | None:
    """True if the column ranks the score's highest first, False if its lowest, and else None."""
    ranks, scores = table.floats(rank), table.floats(score)
    known = np.isfinite(ranks) & np.isfinite(scores) & (True if rows is None else rows)
    ranks, scores = ranks[known], scores[known]
    # The places of a competition are unlike the ranks 4, 8 and 16 of a matrix.
    if not known.any() or (rows is None and (ranks.min() > 1.5 or ranks.max() > len(ranks) * 1.25)):
        return None
    for maximised in (True, False):
        losses = -scores if maximised else scores
        by_rank = losses[np.lexsort((losses, ranks))]
        spread = pd.Series(scores).groupby(ranks).nunique().max()
        if (np.diff(by_rank) >= 0).all() and by_rank[0] < by_rank[-1] and (spread == 1 or rows is not None):
            return maximised
    return None


def _generic_names(table: Table, layout: Layout) -> None:
    """`cost`, `value` or `y` is a result, unless a clearer one follows and it stands among the settings."""
    free = layout.free(table)
    metrics = {name: names.metric(layout.label(name)) for name in free}
    generic = [name for name, read in metrics.items() if read and read.generic and table.holds_numbers(name)]
    if len(generic) > 1 and {"x", "y"} <= {name.casefold() for name in free}:
        generic = [name for name in generic if name.casefold() != "y"]
    clear = results_in(table, layout) or generic[-1:]
    for name in generic:
        if name not in clear and not _stands_among_settings(table, layout, name, clear[0]):
            layout.roles[name] = "result"
    layout.give("result", clear)


def _stands_among_settings(table: Table, layout: Layout, name: str, result: str) -> bool:
    at, end = table.columns.index(name), table.columns.index(result)
    others = [other for other in layout.free(table) if other != name]
    siblings = {other.casefold() for other in others}
    if name.casefold() == "y":
        return "x" in siblings or _looks_set(table, name)
    is_cost = name.casefold() == "cost"
    if is_cost and siblings & {"gamma", "kernel", "sigma", "rbf_sigma", "epsilon", "degree"}:
        return True
    before = [other for other in others if table.columns.index(other) < min(at, end)]
    if at > end:
        return not before and _looks_set(table, name)
    between = [other for other in others if at < table.columns.index(other) < end and not names.metric(other)]
    if is_cost and before and not (between or _looks_set(table, name)):
        raise ambiguous(table, name)
    return is_cost or _looks_set(table, name)


def _labels(table: Table, layout: Layout) -> None:
    """Text that differs in every row names the trials, if the other columns describe them."""
    for name in layout.free(table):
        cells, named_so = table.filled(name), names.is_label(name) and not names.is_setting(name)
        others = [other for other in layout.free(table) if other != name] + layout.having("parameter")
        if not others or len(cells) < 2 or len(set(cells)) < 0.9 * len(cells):
            continue
        if table.holds_numbers(name):
            counts = np.array_equal(table.floats(name) - table.floats(name)[0], np.arange(len(table)))
            is_label = counts and name == table.columns[0] and table.floats(name)[0] in (0, 1)
            is_label = is_label and len(table) >= _ENOUGH_ROWS and not names.is_setting(name)
            is_label = is_label or (names.is_label(name) and _counts_rows(table, name))
        elif not named_so and any(map(_VALUE.match, cells)):
            continue
        else:
            is_label = len(cells) >= _ENOUGH_ROWS or names.is_label(name) or all(map(_LABEL.fullmatch, cells))
        if is_label and (named_so or table.distinct(*others) >= 0.8 * len(table)):
            layout.roles[name] = "trial" if len(cells) >= min(len(table), 500) * 0.9 else "ignored"


def _heading(table: Table, layout: Layout) -> None:
    """People open a row with who ran it and when. So words before the date, and no settings, are notes."""
    free, date = layout.free(table), layout.first("date")
    before = [name for name in free if date and table.columns.index(name) < table.columns.index(date)]
    if len(before) < len(free) and not any(map(table.holds_numbers, before)):
        results = results_in(table, layout)
        if date and all(table.columns.index(date) < table.columns.index(name) for name in results):
            layout.give("ignored", (name for name in before if not names.is_setting(name)))


def _by_order(table: Table, layout: Layout) -> None:
    free, results, position = layout.free(table), results_in(table, layout), table.columns.index
    if not results:
        return layout.give("parameter", free)
    first, last = position(results[0]), position(results[-1])
    leading = [name for name in free if position(name) < first]
    trailing = [name for name in free if position(name) > first]
    known = [name for name in layout.having("parameter") if position(name) < first]
    shown = [name.casefold() for name in table.columns if name not in table.unnamed]
    mixed = any(names.is_setting(name) for name in trailing)
    varied = (name for name in leading if table.distinct(name) > 1)
    if mixed and len(shown) > 4 and shown == sorted(shown):  # the keys of a dict, whose order says nothing
        leading, trailing = free, []
    elif not known and all(_sets_no_trial(table, layout, name, leading) for name in varied):
        among = [name for name in trailing if position(name) < last and not names.is_setting(name)]
        layout.give("result", (name for name in among if looks_measured(table, name)))
        leading, trailing = layout.free(table), []
    layout.give("result", (name for name in leading if says_outcome(table, name)))
    settings = known + [name for name in leading if name not in layout.roles]
    # A grid that tells every row apart leaves nothing to set for an odd column between it and the results.
    while len(settings) > 2:
        *grid, odd = settings
        if names.is_setting(odd) or not looks_measured(table, odd) or not _is_grid(table, grid):
            break
        layout.roles[settings.pop()] = "result"
    layout.give("parameter", settings)
    for name in trailing:
        layout.roles[name] = _after_the_results(table, name, settings)
        settings += [name] if layout.roles[name] == "parameter" else []


def _sets_no_trial(table: Table, layout: Layout, name: str, leading: list[str]) -> bool:
    """An outcome does not, nor do a task and an optimiser that many trials share."""
    keys = [*leading, *(each for role in ("seed", "fold", "budget") for each in layout.having(role))]
    keys = [each for each in keys if names.suggested_role(each) != "step"]
    is_shared = field_named(name) or names.suggested_role(name) == "step"
    if is_shared and keys and table.distinct(*keys) <= len(table) / _ENOUGH_ROWS:
        return True
    return names.is_outcome(name) or says_outcome(table, name)


def says_outcome(table: Table, name: str) -> bool:
    """As `best_epoch` or `n_params` do, wherever they stand."""
    said = set(names.words(name))
    ended = said & {"best", "stopped", "actual", "round"}
    named = ended and said & {"epoch", "epochs", "iteration", "iter", "step"}
    counted = said & {"params", "parameters", "flops"} and len(said) <= 2
    gauged = said & {"mb", "gb", "memory", "throughput", "second", "sec"} and looks_measured(table, name)
    return bool(named or counted or gauged) and table.holds_numbers(name)


def _is_grid(table: Table, columns: list[str]) -> bool:
    """Whether each combination of the columns' values comes exactly once."""
    sizes = [size for name in columns if (size := table.distinct(name)) > 1]
    return len(sizes) > 1 and np.prod(sizes, dtype=float) == len(table) == table.distinct(*columns)


def _after_the_results(table: Table, name: str, settings: list[str]) -> str:
    """A column behind the first result is most likely another, but people also add settings at the end."""
    other = "result" if table.holds_numbers(name) else "ignored"
    if re.search(r"\w(:|__)\w", name):  # as in `svc:C`
        return "parameter"
    if names.is_outcome(name) or names.metric(name) or _is_grid(table, settings):
        return other
    if names.is_setting(name):
        ran = {"epochs", "iterations", "estimators"} & set(names.words(name))  # until it stopped early
        sized = {"model", "size"} <= set(names.words(name))
        return other if sized or (ran and not _looks_set(table, name)) else "parameter"
    if _is_conditional(table, name, settings):
        return "parameter"
    values, cells = table.distinct(name), table.filled(name)
    if not (1 < values <= len(table) / 2 and _looks_set(table, name)) or max(map(len, cells)) > 20:
        return other
    if table.distinct(name, *settings) >= 1.5 * table.distinct(*settings):
        return "parameter"  # without it, the rows would repeat each other
    if len(table) >= _ENOUGH_ROWS and values <= len(table) / 3 and len(cells) >= min(len(table), 500):
        raise ambiguous(table, name)
    return other


def _is_conditional(table: Table, name: str, settings: list[str]) -> bool:
    """Whether a choice decides which rows have a value. A frame of dicts puts such late keys last."""
    filled = table.cells[name] != ""
    choices = (other for other in settings if 1 < table.distinct(other) <= len(table) / 2)
    deciding = (filled.groupby(table.cells[other]).nunique().max() == 1 for other in choices)
    return 1 < filled.sum() < len(table) and any(deciding)


def _epochs(table: Table, layout: Layout, guessed: list[str]) -> None:
    """A row for each epoch of each trial is a learning curve: the epoch is a budget, and any may be best."""
    clocks = [name for name in guessed if names.suggested_role(name) in ("epoch", "step")]
    if not (clocks := list(filter(table.holds_numbers, clocks))) or layout.first("budget"):
        return
    clock = max(clocks, key=table.distinct)
    is_epoch, steps = names.suggested_role(clock) == "epoch", np.unique(table.finite(clock))
    ids = [name for name in guessed if names.is_label(name) and not re.search("(?i)data|task|model", name)]
    ids = [name for name in (*layout.having("trial"), *ids) if 1 < table.distinct(name) <= len(table) / 2][:1]
    settings = [name for name in layout.having("parameter") if name not in (*ids, *clocks)]
    # Within a trial only results change, and perhaps a rate on a schedule.
    changing = [name for name in settings if ids and table.distinct(*ids, name) > table.distinct(*ids)]
    tied = ids and len(changing) < (len(settings) if is_epoch else 1)
    counts = len(steps) > (1 if is_epoch else 4) and (np.diff(steps) == 1).mean() >= 0.5
    # Unlike a counter of the trials, it starts again for each setting.
    counts = counts and table.distinct(*settings) <= (table.floats(clock) == steps[0]).sum() <= len(table) / 2
    if settings and len(steps) > 1 and (tied or counts):
        own = ids[0] if tied else table.add("trial", table.cells.groupby(settings, sort=False).ngroup())
        layout.roles |= dict.fromkeys([*clocks, *layout.having("trial")], "ignored")
        layout.roles |= dict.fromkeys(changing if tied else (), "result") | {clock: "budget", own: "trial"}
        layout.any_budget = True


def may_be_metric(table: Table, name: str) -> bool:
    """False where the name is a setting's, as `lr`, `x1`, `max_bin` and `svc__C` are."""
    is_symbol = re.fullmatch(r"(?i)[a-z]_?\d*|cost|m(in|ax)_.*|.*\w(:|__)\w.*", name)
    return not (is_symbol or names.is_setting(name)) and table.holds_numbers(name)


def _doubt_followers(table: Table, layout: Layout, guessed: list[str]) -> None:
    """A metric under an unknown name follows another, and depends on the settings as no drawn value does."""
    settings = [name for name in layout.having("parameter") if table.distinct(name) > 1]
    results = layout.having("score") or list(filter(names.metric, results_in(table, layout)))
    position = table.columns.index
    suspects = [name for name in settings if results and name in guessed and may_be_metric(table, name)]
    for name in sorted(suspects, key=lambda name: abs(position(name) - position(results[0]))):
        own, others = pd.Series(table.floats(name)).dropna(), [other for other in settings if other != name]
        is_free = not _looks_set(table, name) or names.metric(name) or _is_grid(table, others)
        for result in results if others and is_free else ():
            beside = abs(position(name) - position(result)) == 1 and len(own) >= 12
            follows = abs(own.rank().corr(pd.Series(table.floats(result)).rank(), min_periods=5))
            if follows >= (0.8 if beside else 0.95) and not _looks_drawn(table, own, others):
                raise ambiguous(table, name, f", as it follows {layout.label(result)}")


def _looks_drawn(table: Table, own: pd.Series, others: list[str]) -> bool:
    """Whether the values are evenly spaced, or many, uniform on some scale and independent of the others."""
    scales = [np.sort(own), *([np.log(np.sort(own))] if own.min() > 0 else [])]
    gap = min(abs((each - each[0]) / np.ptp(each) - np.linspace(0, 1, len(own))).max() for each in scales)
    drifts = abs(own.rank().corr(own.index.to_series())) > 2 / len(own) ** 0.5  # as a sampler closes in
    if gap < 0.01 or len(own) < 20 or (gap > 1.63 / len(own) ** 0.5 and not drifts):  # Kolmogorov's, at 1%
        return bool(gap < 0.01)
    levels = (table.floats(name) if table.holds_numbers(name) else table.cells[name].array for name in others)
    quarters = ((pd.Series(each).rank(pct=True) * 3.99 // 1).fillna(4) for each in levels)
    shares = (own.rank().groupby(each).transform("mean").var() / own.rank().var() for each in quarters)
    return bool(max(shares) < max(14 / len(own), 0.3 if drifts else 0))  # Kruskal and Wallis's, at 0.3%
