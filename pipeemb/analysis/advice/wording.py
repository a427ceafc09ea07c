"""The rows of `Advice.changes`, and its verdict. What is measured and what is predicted are said apart."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from pipeemb.analysis.advice.cutting import Cut
from pipeemb.analysis.advice.evidence import REACH, Results
from pipeemb.analysis.advice.widening import Pressure
from pipeemb.space import Space
from pipeemb.space.changes import Change
from pipeemb.space.choices import listed
from pipeemb.space.table import Column
from pipeemb.space.unset import UNSET, optional
from pipeemb.trials import Observations, Trials
from pipeemb.wording import counted, in_prose

_MOST_TOLD_APART = 3
_FEWEST_IN_A_PART = 10
_GOOD = 0.15  # each part must hold one of this best share of the trials
_SLIGHT = 0.15  # a difference in mean rank


def cut_rows(cuts: Sequence[Cut], observed: Observations, smaller: Space) -> Iterator[Change]:
    order = {
        name: place for place, name in enumerate(dict.fromkeys(cut.slice.dimension.name for cut in cuts))
    }
    left = dict(smaller.parameters)
    left |= {name: [*listed(left[name]), UNSET] for name in optional(smaller) & left.keys()}
    for axis, group in groupby(
        sorted(cuts, key=lambda c: order[c.slice.dimension.name]), lambda c: c.slice.dimension
    ):
        each = list(group)
        action = "drop" if all(cut.slice.side == "word" for cut in each) else "narrow"
        alike = [[cut] for cut in each]
        if len(each) > _MOST_TOLD_APART:
            alike = [
                [cut for cut in each if cut.witness is one] for one in dict.fromkeys(c.witness for c in each)
            ]
        evidence = "; ".join(_evidence(group, observed) for group in alike)
        if axis.presence:
            yield Change(action, axis.name, [None, axis.name], [None], evidence, "absent")
        else:
            own = smaller.dimensions[axis.name].branches if axis.name in left else {}
            yield Change(action, axis.name, axis.domain, left.get(axis.name, [None]), evidence, branches=own)


def _evidence(cuts: list[Cut], observed: Observations) -> str:
    """For cuts of one parameter that have one witness."""
    first, rows = cuts[0], observed.rows
    datasets = first.witness.datasets
    column = (first.witness.columns if datasets else observed.settings)[first.slice.dimension.name]
    inside = np.any([cut.slice.holds(column) for cut in cuts], axis=0)
    where = "with those" if cuts[1:] else str(first.slice)
    if datasets:
        return f"{inside.sum():,} results {where} did worse on {datasets} other datasets"
    finished = rows[~rows["early"]]
    own = inside[finished.index]
    count, stopped = own.sum(), inside.sum() - own.sum()
    also = f", and {stopped:,} more stopped early" if stopped else ""
    if np.isinf(finished["loss"][own]).all():
        return f"{counted(count, 'trial')} {where} failed or were infeasible{also}"
    if len(observed.objectives) > 1:
        return f"none of {count:,} trials {where} is on the Pareto front{also}"
    place = _ordinal(int(finished.groupby("task")["rank"].rank(method="min")[own].min()))
    among = " in its task" if rows["task"].nunique() > 1 else ""
    if len(finished) < len(rows):
        best = "the one finished trial" if count == 1 else f"the best of {count:,} finished trials"
        return f"{best} {where} came {place}{among or f' of {len(finished):,}'}{also}"
    return f"the best of {count:,} trials {where} came {place}{among}"


def _ordinal(place: int) -> str:
    ending = "th" if place % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place:,}{ending}"


def widen_row(pressure: Pressure, wider: Space) -> Change:
    axis, side = pressure.dimension, "upper" if pressure.upper else "lower"
    evidence = (
        f"{pressure.crowding} of the best {pressure.good} trials lie near the {side} bound of "
        f"{pressure.bound:g}, and nothing beyond it was tried"
    )
    now = wider.dimensions[axis.name]
    return Change("widen", axis.name, axis.domain, now.domain, evidence, branches=now.branches)


def idle_row(column: Column, own: Results) -> Change | None:
    """For a parameter all of whose values were tried, with much the same results, good ones among them."""
    axis = column.dimension
    parts = [column.words == index for index in range(len(axis.words))]
    if axis.marks:
        tried, marks = column.positions, axis.positions(axis.marks)
        if not all((np.abs(tried - mark) <= REACH).any() for mark in marks):
            return None
        thirds = np.minimum(tried * 3, 2) // 1
        parts += [thirds == third for third in np.unique(np.minimum(marks * 3, 2) // 1)]
    if min(part.sum() for part in parts) < _FEWEST_IN_A_PART:
        return None
    means = []
    for ranks in own.by_objective or [own.ranks]:
        means += (each := [ranks[part].mean() for part in parts])
        if np.ptp(each) > _SLIGHT or max(ranks[part].min() for part in parts) > np.quantile(ranks, _GOOD):
            return None
    over = "its values" if axis.words or axis.numbers else "the thirds of its range"
    evidence = (
        f"in {column.active.sum():,} trials the mean rank, from 0 to 1, stayed between "
        f"{min(means):.2f} and {max(means):.2f} over {over}"
    )
    return Change("no difference", axis.name, axis.domain, axis.domain, evidence)


def verdict(trials: Trials, own: Results, share_left: float, datasets: int) -> str:
    basis = counted(len(trials), "trial")
    if len(own.ranks) != len(trials):
        basis = f"{counted(len(own.ranks), 'result')} of {basis}"
    if datasets:
        basis += f" and {datasets} known datasets"
    if share_left < 1:
        size = f"about {share_left:.0%}" if share_left >= 0.01 else "under 1%"
        held = (
            "the whole Pareto front"
            if own.by_objective
            else "each task's best trial"
            if trials.tasks[1:]
            else "the best trial"
        )
        return f"From {basis}, the advised space is {size} of the whole, and holds {held}."
    if trials.observations.only_improvements:
        return "Keep the whole space: the log has only the trials that improved, and advice needs all."
    if own.strong:
        matter = f"{in_prose(own.strong, 3)} {'matter' if own.strong[1:] else 'matters'}"
        slow = " A part in which too few finished may only be slow to start." if own.early.any() else ""
        return f"Keep the whole space: {matter}, but from {basis} no range or choice can safely be cut.{slow}"
    if len(own.ranks) < _FEWEST_IN_A_PART:
        return f"Keep the whole space: advice needs more results, and has only {basis}."
    return f"Keep the whole space: in {basis}, each parameter predicts the result no better than chance."
