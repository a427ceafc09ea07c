"""From the trials in hand, a better space for the next ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.advice import wording
from pipeemb.analysis.advice.cutting import Cut, choose_cuts
from pipeemb.analysis.advice.evidence import Results, known_results
from pipeemb.analysis.advice.result import COLUMNS, Advice
from pipeemb.analysis.advice.slices import cuttable
from pipeemb.analysis.advice.widening import pressures
from pipeemb.errors import require
from pipeemb.files import PathLike
from pipeemb.knowledge.reading import read_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.space import Space
from pipeemb.space.choices import bounds
from pipeemb.space.dimension import Dimension
from pipeemb.space.table import take
from pipeemb.space.usual import draw
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials
from pipeemb.trials.importance import what_matters

__all__ = ["Advice", "advise"]

_PROBES_PER_PARAMETER, _FEWEST_PROBES, _MOST_PROBES = 60, 1500, 6000
_MOST_WEIGHED = 2000  # trials; more of them move no cut
_SPARED = 3
_BEYOND_DOUBT = 3.3


def advise(
    trials: Trials,
    knowledge: Knowledge | PathLike | None = None,
    *,
    surrogate: Surrogate | None = None,
) -> Advice:
    """What to cut from the trials' space, where to widen it, and what made no difference.

    A part is cut only if it was tried, did worse, and holds next to none of the pipelines that are
    predicted to be good. The best trials stay. With `knowledge`, results on other datasets count too.
    `surrogate` spares fitting one, for a caller that has one of these trials.
    """
    require(trials, Trials, "The trials", "Read a run with pe.read_trials.")
    require(surrogate, Surrogate | None, "The surrogate")
    known = None if knowledge is None else read_knowledge(knowledge)
    observed = trials.observations
    searched, matters = observed.space, what_matters(observed)
    own = Results(cuttable(observed.columns), observed.ranks, matters.parameters)
    can_fit = own.columns and (known is not None or len(own.ranks) > 1)
    if can_fit and (surrogate is None or known is not None):
        surrogate = Surrogate.fit(trials.space, known, trials)
    skill = surrogate.skill if can_fit and surrogate else None
    has_skill = bool(can_fit and surrogate and surrogate.has_skill)
    if surrogate and has_skill and known is None and not matters.parameters:
        # A second test, as noise passes one now and then.
        has_skill = (skill or 0) * np.sqrt(len(surrogate.losses)) > _BEYOND_DOUBT
    cuts: list[Cut] = []
    share_left, witnesses = 1.0, _witnesses(own, searched, known, surrogate)
    if surrogate and has_skill:
        best = observed.rows["pipeline_id"].iloc[np.argsort(own.ranks, kind="stable")[:_SPARED]]
        spared = cuttable(trials.table([*best, *trials.finals["pipeline_id"]]))
        count = _PROBES_PER_PARAMETER * sum(each.varies for each in searched.dimensions.values())
        probes = draw(searched, int(np.clip(count, _FEWEST_PROBES, _MOST_PROBES)))
        drawn = cuttable(searched.table(probes))
        cuts, share_left = choose_cuts(drawn, surrogate.predict(probes), spared, witnesses)
    verdict = wording.verdict(len(own.ranks), skill, has_skill, share_left, witnesses[-1].datasets)
    return _advice(trials.space, searched, own, cuts, has_skill, verdict)


def _advice(
    whole: Space, searched: Space, own: Results, cuts: list[Cut], has_skill: bool, verdict: str
) -> Advice:
    space, exported = (each.narrow(_changes(cuts)) for each in (whole, searched))
    left = exported.parameters
    cuts = [
        cut for cut in cuts if cut.slice.dimension.name in left or cut.slice.dimension.name in searched.roles
    ]
    pressing = [
        pressure
        for name, column in own.columns.items()
        if has_skill and name in left
        for pressure in pressures(column, own.ranks, name in own.strong)
        if pressure.bound in (bounds(left[name]) or ())
    ]
    further: dict[str, tuple[float, float]] = {}
    for pressure in pressing:
        low, high = further.get(name := pressure.dimension.name, (pressure.bound, pressure.bound))
        further[name] = min(low, pressure.further), max(high, pressure.further)
    wider = exported.widen(further)

    noted = {*own.strong, *further, *(cut.slice.dimension.name for cut in cuts)}
    idle = [name for name in own.columns if name in left and name not in noted]
    rows = [
        *wording.cut_rows(cuts, own, exported),
        *(wording.widen_row(pressure, wider) for pressure in pressing),
        *filter(None, (wording.idle_row(own.columns[name], own.ranks) for name in idle)),
    ]
    return Advice(
        space,
        space.widen(further),
        pd.DataFrame([change.row() for change in rows], columns=COLUMNS),
        verdict,
        (exported, wider),
    )


def _witnesses(
    own: Results, space: Space, known: Knowledge | None, surrogate: Surrogate | None
) -> list[Results]:
    rows = np.random.default_rng(0).permutation(len(own.ranks))[:_MOST_WEIGHED]
    witnesses = [Results(take(own.columns, rows), own.ranks[rows], own.strong)]
    if known is not None and surrogate and surrogate.profiles:
        others = known.without(surrogate.left_out) if surrogate.left_out else known
        witnesses.append(known_results(others, surrogate.profiles.metric, space))
    return witnesses


def _changes(cuts: Sequence[Cut]) -> dict[str, list[Any]]:
    """The cuts as `narrow` takes them."""
    by_axis: dict[Dimension, list[Cut]] = {}
    for cut in cuts:
        by_axis.setdefault(cut.slice.dimension, []).append(cut)
    changes = {}
    for axis, own in by_axis.items():
        ends = {"below": -np.inf, "above": np.inf} | {cut.slice.side: cut.slice.value for cut in own}
        dropped = {axis.word(cut.slice.value) for cut in own if cut.slice.side == "word"}
        words = [word for index, word in enumerate(axis.words) if index not in dropped]
        changes[axis.name] = words + ([(ends["below"], ends["above"])] if axis.marks else [])
    return changes
