"""From the trials in hand, a better space for the next ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.advice import wording
from pipeemb.analysis.advice.cutting import Cut, choose_cuts
from pipeemb.analysis.advice.evidence import Results, known_results
from pipeemb.analysis.advice.matched import advise_matched
from pipeemb.analysis.advice.result import COLUMNS, Advice
from pipeemb.analysis.advice.widening import pressures
from pipeemb.analysis.benchmark import is_benchmark
from pipeemb.errors import require
from pipeemb.files import PathLike
from pipeemb.knowledge.boosters import booster_of
from pipeemb.knowledge.matching import matches
from pipeemb.knowledge.reading import read_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.space import Space
from pipeemb.space.choices import bounds
from pipeemb.space.dimension import Dimension
from pipeemb.space.trees.anatomy import linked_by
from pipeemb.space.unset import UNSET, always_setting, with_unset
from pipeemb.space.usual import draw
from pipeemb.surrogate import Surrogate
from pipeemb.threads import one_thread
from pipeemb.trials import Observations, Trials
from pipeemb.trials.importance import what_matters
from pipeemb.trials.slices import cuttable

__all__ = ["Advice", "advise"]

_PROBES_PER_PARAMETER, _FEWEST_PROBES, _MOST_PROBES = 60, 1500, 6000
_MOST_WEIGHED = 2000  # trials; more of them move no cut
_SPARED = 3


@one_thread()
def advise(
    trials: Trials,
    knowledge: Knowledge | PathLike | None = None,
    *,
    surrogate: Surrogate | None = None,
    fixed: Mapping[str, Any] | None = None,
) -> Advice:
    """What to cut from the trials' space, where to widen it, and what made no difference.

    A part is cut only if it was tried to the end, did worse, and holds next to none of the pipelines that are
    predicted to be good. The best trials and the Pareto front stay.
    With `knowledge`, results on other datasets count too.
    `surrogate` spares fitting one, for a caller that has one of these trials.
    A space of one model is matched to the knowledge by its names, and `fixed` has what it does not tune.
    """
    require(trials, Trials, "The trials", "Read a run with pe.read_trials.")
    require(surrogate, Surrogate | None, "The surrogate")
    known = None if knowledge is None else read_knowledge(knowledge)
    if known and (matches(known, trials.space) or (booster_of(known.space) and booster_of(trials.space))):
        return advise_matched(trials, known, fixed, lambda: advise(trials))
    observed = trials.observations
    searched, matters = observed.space, what_matters(observed)
    own = Results.of(observed, matters.parameters, bool(trials.foresight and trials.foresight.foretold))
    can_fit = own.columns and (known is not None or own.strong)
    if can_fit and own.by_objective:  # knowledge, like a caller's surrogate, is of one objective
        overall = observed.overall
        known, surrogate = None, Surrogate(trials.space, None, overall.losses, observed=overall)
    elif can_fit and (surrogate is None or known is not None):
        surrogate = Surrogate.fit(trials.space, known, trials)
    has_skill = bool(can_fit and surrogate and surrogate.has_skill)
    cuts: list[Cut] = []
    share_left, witnesses = 1.0, _witnesses(observed, own, known, surrogate)
    if surrogate and has_skill:
        chosen = [each for each in searched.dimensions.values() if each.varies and not each.derived]
        count = _PROBES_PER_PARAMETER * len(chosen)
        probes = draw(searched, int(np.clip(count, _FEWEST_PROBES, _MOST_PROBES)))
        tables = searched.table(probes), trials.table(_spared(trials))
        drawn, spared = (cuttable(with_unset(searched, table)) for table in tables)
        cuts, share_left = choose_cuts(drawn, surrogate.predict(probes), spared, witnesses)
    verdict = wording.verdict(trials, own, share_left, witnesses[-1].datasets)
    return _advice(trials.space, observed, own, cuts, has_skill, verdict)


def _spared(trials: Trials) -> list[str]:
    """Each task's best on each objective with all that tie with them, its front, and each run's best.

    In a benchmark the bests of the losing runs lie anywhere, so only each task's winning run counts.
    """
    finals = trials.finals.sort_values("loss", kind="stable")
    finals = finals[~finals["run"].map(trials.task_of).duplicated()] if is_benchmark(trials) else finals
    ids = [*finals["pipeline_id"], *trials.tried["pipeline_id"][trials.on_front]]
    for each in trials.observations.by_objective:
        rows = each.rows[np.isfinite(each.rows["loss"])]
        ids += rows["pipeline_id"][rows.groupby("task")["rank"].rank(method="min") <= _SPARED].tolist()
        rows = rows[~rows["early"]]
        ids += rows["pipeline_id"][rows.groupby("task")["rank"].rank(method="min") <= _SPARED].tolist()
    return list(dict.fromkeys(ids))


def _advice(
    whole: Space, observed: Observations, own: Results, cuts: list[Cut], has_skill: bool, verdict: str
) -> Advice:
    searched, finished = observed.space, np.flatnonzero(~own.early)
    needed = [cut.slice.dimension.name for cut in cuts if cut.slice.value == UNSET]
    space, exported = (always_setting(each.narrow(_changes(cuts)), needed) for each in (whole, searched))
    left = exported.parameters
    cuts = [
        cut for cut in cuts if cut.slice.dimension.name in left or cut.slice.dimension.name in searched.roles
    ]
    pressing = [
        pressure
        for name, column in own.columns.items()
        if has_skill and name in left and not own.by_objective
        for pressure in pressures(column.take(finished), own.ranks[finished], name in own.strong)
        if pressure.bound in (bounds(left[name]) or ())
    ]
    further: dict[str, tuple[float, float]] = {}
    for pressure in pressing:
        low, high = further.get(name := pressure.dimension.name, (pressure.bound, pressure.bound))
        further[name] = min(low, pressure.further), max(high, pressure.further)
    wider = exported.widen(further)

    noted = {*own.strong, *further, *(cut.slice.dimension.name for cut in cuts)}
    noted |= {str(cut.slice.value) for cut in cuts if cut.slice.side == "word"}  # as a tree's root
    noted |= {component for name in own.strong for component in linked_by(name)}
    idle = [
        name for name in own.columns if name in left and name not in noted and not observed.only_improvements
    ]
    rows = [
        *wording.cut_rows(cuts, observed, exported),
        *(wording.widen_row(pressure, wider) for pressure in pressing),
        *filter(None, (wording.idle_row(own.columns[name], own) for name in idle)),
    ]
    return Advice(
        space,
        space.widen(further),
        pd.DataFrame([change.row() for change in rows], columns=COLUMNS),
        verdict,
        (exported, wider),
    )


def _witnesses(
    observed: Observations, own: Results, known: Knowledge | None, surrogate: Surrogate | None
) -> list[Results]:
    witnesses = [Results.of(observed.sample(_MOST_WEIGHED), own.strong, own.foretold)]
    if known is not None and surrogate and surrogate.profiles:
        others = known.without(surrogate.left_out) if surrogate.left_out else known
        witnesses.append(known_results(others, surrogate.profiles.metric, observed.space))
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
        words = [word for index, word in enumerate(axis.words) if index not in dropped and word != UNSET]
        changes[axis.name] = words + ([(ends["below"], ends["above"])] if axis.marks else [])
    return changes
