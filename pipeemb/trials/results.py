"""One comparable loss for each pipeline, whatever folds, seeds, budgets and failures its evaluations met.

A *condition* is one fold and seed at one budget. Conditions differ more than good pipelines do, so the
plain mean of a pipeline that stopped early says more about its folds than about the pipeline.
"""

import numpy as np
import pandas as pd

from pipeemb.frames import TEXT

FAILED = ("crashed", "timeout", "memout")
ROUNDING = 1e-11  # means of the same fold losses in another order differ by less than this share
RESULT_COLUMNS = [
    "step",
    "trial",
    "status",
    "loss",
    "complete",
    "mean_loss",
    "budget",
    "evaluations",
    "seconds",
]


def results_of(frame: pd.DataFrame, folds: int | None = None) -> pd.DataFrame:
    """By pipeline id, the result of these rows of `Trials.frame`, which must share a metric and a dataset.

    `folds` is how many a complete pipeline has, where that is known. `Trials.results` explains the columns.
    """
    own, ids = pd.factorize(frame["pipeline_id"])
    fold, seed = (pd.factorize(frame[name])[0] for name in ("fold", "seed"))
    budget, status = frame["budget"].fillna(0).to_numpy(), frame["status"].to_numpy()
    loss = frame["loss"].to_numpy()
    scored = np.isfinite(loss)
    reached = np.full(len(ids), -np.inf)
    np.maximum.at(reached, own[scored], budget[scored])
    furthest = scored & (budget == reached[own])

    # A failure stands unless the same fit succeeded when tried again, or a larger budget did.
    fit = _numbered(own, budget, fold, seed)
    fatal = np.isin(status, [*FAILED, "invalid", "infeasible", "ok"]) & ~np.isin(fit, fit[scored])
    fatal &= budget >= reached[own]
    statuses = np.empty(len(ids), dtype=object)
    statuses[own] = status
    statuses[own[scored]] = "ok"
    statuses[own[fatal]] = np.where(status[fatal] == "ok", "crashed", status[fatal])

    usable = scored & (statuses == "ok")[own]
    condition = _numbered(budget, fold, seed if _share_seeds(own, seed) else 0 * seed)
    cell = _numbered(own[usable], condition[usable])
    rows = np.flatnonzero(usable)[np.unique(cell, return_index=True)[1]]
    losses, complete = corrected(
        len(ids), own[rows], condition[rows], _means(cell, loss[usable]), budget[rows], folds
    )
    first = np.unique(own, return_index=True)[1]
    columns = (
        frame["step"].to_numpy()[first],
        frame["trial"].to_numpy()[first],
        pd.array(statuses, dtype=TEXT),
        losses,
        complete,
        _means(own[furthest], loss[furthest], len(ids)),
        np.where(reached > 0, reached, np.nan),
        np.bincount(own[furthest], minlength=len(ids)),
        np.bincount(own, frame["seconds"].fillna(0), len(ids)),
    )
    return pd.DataFrame(dict(zip(RESULT_COLUMNS, columns, strict=True)), pd.Index(ids, name="pipeline_id"))


def corrected(
    count: int,
    pipelines: np.ndarray,
    conditions: np.ndarray,
    losses: np.ndarray,
    budgets: np.ndarray,
    folds: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The loss of each of `count` pipelines, and whether it is complete, from one loss for each condition."""
    if not len(losses):
        return np.full(count, np.nan), np.zeros(count, dtype=bool)
    final = budgets == budgets.max()
    met = np.bincount(pipelines[final], minlength=count)
    complete = met >= max(met.max(), folds or 0)
    means = _means(pipelines[final], losses[final], count)
    if complete[pipelines].all():
        return means, complete
    reached = np.zeros(count)
    np.maximum.at(reached, pipelines, budgets)
    last = budgets == reached[pipelines]
    eased = losses - _difficulty(count, pipelines, conditions, losses, final)[conditions]
    estimates = _means(pipelines[last], eased[last], count)
    if complete.any():  # one lucky fold must not pass for the best pipeline, nor tie with it
        best = means[complete].min()
        estimates = estimates.clip(min=best + 100 * ROUNDING * (abs(best) or 1))
    return np.where(complete, means, estimates), complete


def ranks_of(given: np.ndarray | pd.Series) -> np.ndarray:
    """From 0 for the best to 1, with equal losses tied, and missing or infinite ones tied last."""
    losses = np.asarray(given, float)
    if len(losses) < 2:
        return np.full(len(losses), 0.5)
    known = np.unique(losses[np.isfinite(losses)])
    level = np.cumsum(np.append(~np.isclose(known[1:], known[:-1], rtol=ROUNDING, atol=0), True))
    levels = np.append(0, level)[np.searchsorted(known, losses)]
    counts = np.bincount(levels)
    return np.asarray((counts.cumsum() - (counts + 1) / 2)[levels] / (len(losses) - 1))


def ranks_in_runs(table: pd.DataFrame, column: str) -> pd.Series:
    """`ranks_of` within each run, for the rows that have a value."""
    return table.dropna(subset=column).groupby("run")[column].transform(ranks_of).reindex(table.index)


def running_best(frame: pd.DataFrame) -> pd.DataFrame:
    """One run's incumbents, for a tool that logs none: the best so far at the largest budget so far.

    Where rows are folds or seeds, a pipeline counts with its mean when its last row is in, and only if it
    failed on none and has as many as any other at that budget. Otherwise each row counts by itself.
    """
    repeated = frame["fold"].notna().to_numpy() | frame["seed"].notna().to_numpy()
    tables = [(frame, ~repeated & np.isfinite(frame["loss"].to_numpy()))]
    for _, rows in frame[repeated].groupby("budget", dropna=False) if repeated.any() else ():
        results = results_of(rows).assign(step=rows.groupby("pipeline_id")["step"].max())
        tables.append((results.reset_index(), results["complete"].to_numpy()))
    step, ids, loss, budget = (
        np.concatenate([table[name].to_numpy()[counts] for table, counts in tables])
        for name in ("step", "pipeline_id", "loss", "budget")
    )
    order = np.argsort(step, kind="stable")
    merit = _numbered(-np.nan_to_num(budget), loss)[order]
    best = order[merit < np.minimum.accumulate(np.append(np.inf, merit))[:-1]]
    return pd.DataFrame({"step": step[best], "pipeline_id": ids[best], "loss": loss[best]})


def _difficulty(
    count: int, pipelines: np.ndarray, conditions: np.ndarray, losses: np.ndarray, final: np.ndarray
) -> np.ndarray:
    """How much harder each condition is than the final ones: least squares of loss = pipeline + condition.

    It is unknown for a condition that no chain of pipelines ties to those.
    """
    from scipy.sparse import coo_array, csgraph
    from scipy.sparse.linalg import lsqr

    ends, size = count + conditions, count + conditions.max() + 1
    graph = coo_array((np.ones(len(losses)), (pipelines, ends)), shape=(size, size))
    group = csgraph.connected_components(graph, directed=False)[1]
    main = group[count:] == np.bincount(group[pipelines[final]]).argmax()
    rows = np.tile(np.arange(len(losses)), 2)
    design = coo_array((np.ones(len(rows)), (rows, np.append(pipelines, ends)))).tocsr()
    effects = lsqr(design, losses, atol=1e-14, btol=1e-14, iter_lim=10_000)[0][count:]
    effects[~main] = np.nan
    return np.asarray(effects - np.nanmean(effects[np.unique(conditions[final])]))


def _share_seeds(pipelines: np.ndarray, seeds: np.ndarray) -> bool:
    """Whether the seeds are one set that pipelines work through, and not a new one for each trial."""
    firsts = np.unique(_numbered(pipelines, seeds), return_index=True)[1]
    return bool(np.bincount(pipelines[firsts]).max(initial=0) == len(np.unique(seeds)))


def _numbered(*columns: np.ndarray) -> np.ndarray:
    """A number for each distinct row of the columns, in their sorted order."""
    numbers = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        values, places = np.unique(column, return_inverse=True)
        numbers = np.unique(numbers * len(values) + places, return_inverse=True)[1]
    return numbers


def _means(groups: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.bincount(groups, values, count) / np.bincount(groups, minlength=count))
