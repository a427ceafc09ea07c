"""From the trials in hand, a better space for the next ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.advice import wording
from pipeemb.analysis.advice.axes import Axis, Column, axes_of, columns_of
from pipeemb.analysis.advice.cutting import Cut, choose_cuts
from pipeemb.analysis.advice.evidence import Results, known_results
from pipeemb.analysis.advice.result import COLUMNS, Advice
from pipeemb.analysis.advice.widening import pressures
from pipeemb.analysis.matters import Matters, what_matters
from pipeemb.errors import require
from pipeemb.files import PathLike
from pipeemb.knowledge.reading import read_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.space import Range, Space
from pipeemb.space.choices import bounds, listed
from pipeemb.space.helpers import NUMBER
from pipeemb.space.usual import draw
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials

__all__ = ["Advice", "advise", "searched_space"]

_PROBES_PER_PARAMETER, _FEWEST_PROBES, _MOST_PROBES = 60, 1500, 6000
_MOST_WEIGHED = 2000  # trials; more of them move no cut
_MOST_MODELLED = 5000  # results that the surrogate learns from, where it has no knowledge
_SPARED = 3
_BEYOND_DOUBT = 3.3


def advise(
    trials: Trials,
    knowledge: Knowledge | PathLike | None = None,
    *,
    matters: Matters | None = None,
    surrogate: Surrogate | None = None,
) -> Advice:
    """What to cut from the trials' space, where to widen it, and what made no difference.

    A part is cut only if it was tried, did worse, and holds next to none of the pipelines that are
    predicted to be good. The best trials stay. With `knowledge`, results on other datasets count too.
    `matters` and `surrogate` spare working those out again, for a caller that has them of these trials.
    """
    require(trials, Trials, "The trials", "Read a run with pe.read_trials.")
    require(matters, Matters | None, "`matters`")
    require(surrogate, Surrogate | None, "The surrogate")
    known = None if knowledge is None else read_knowledge(knowledge)
    matters = matters or what_matters(trials)
    searched = searched_space(trials)
    axes = axes_of(searched)
    own = Results(axes, columns_of(matters.pipelines, trials.space, axes), matters.ranks, matters.parameters)
    can_fit = own.columns and (known is not None or len(own.ranks) > 1)
    if can_fit and known is None and surrogate is None and len(own.ranks) > _MOST_MODELLED:
        rows = np.random.default_rng(0).permutation(len(own.ranks))[:_MOST_MODELLED]
        surrogate = Surrogate.fit(trials.space, None, {matters.pipelines[at]: own.ranks[at] for at in rows})
    elif can_fit and (surrogate is None or known is not None):
        surrogate = Surrogate.fit(trials.space, known, trials)
    skill = surrogate.skill if can_fit and surrogate else None
    has_skill = bool(can_fit and surrogate and surrogate.has_skill)
    if surrogate and has_skill and known is None and not matters.parameters:
        # A second test, as noise passes one now and then.
        has_skill = (skill or 0) * np.sqrt(len(surrogate.losses)) > _BEYOND_DOUBT
    cuts: list[Cut] = []
    share_left, witnesses = 1.0, _witnesses(own, searched, known, surrogate)
    if surrogate and has_skill:
        best = [matters.pipelines[row] for row in np.argsort(own.ranks, kind="stable")[:_SPARED]]
        spared = columns_of([*best, *map(trials.pipeline, trials.finals["pipeline_id"])], trials.space, axes)
        probes = draw(searched, int(np.clip(_PROBES_PER_PARAMETER * len(axes), _FEWEST_PROBES, _MOST_PROBES)))
        cuts, share_left = choose_cuts(
            axes, columns_of(probes, searched, axes), surrogate.predict(probes), spared, witnesses
        )
    verdict = wording.verdict(len(own.ranks), skill, has_skill, share_left, witnesses[-1].datasets)
    return _advice(trials.space, searched, own, cuts, has_skill, verdict)


def _advice(
    whole: Space, searched: Space, own: Results, cuts: list[Cut], has_skill: bool, verdict: str
) -> Advice:
    axes = own.axes
    space, exported = (each.narrow(_changes(cuts)) for each in (whole, searched))
    left = exported.parameters
    cuts = [cut for cut in cuts if cut.slice.axis.name in left or cut.slice.axis.name in searched.roles]
    pressing = [
        pressure
        for name, column in own.columns.items()
        if has_skill and name in left
        for pressure in pressures(axes[name], column, own.ranks, name in own.strong)
        if pressure.bound in (bounds(left[name]) or ())
    ]
    further: dict[str, tuple[float, float]] = {}
    for pressure in pressing:
        low, high = further.get(name := pressure.axis.name, (pressure.bound, pressure.bound))
        further[name] = min(low, pressure.further), max(high, pressure.further)
    wider = exported.widen(further)

    noted = {*own.strong, *further, *(cut.slice.axis.name for cut in cuts)}
    idle = [name for name in own.columns if name in left and name not in noted]
    rows = [
        *wording.cut_rows(cuts, own, exported),
        *(wording.widen_row(pressure, wider) for pressure in pressing),
        *filter(None, (wording.idle_row(axes[name], own.columns[name], own.ranks) for name in idle)),
    ]
    return Advice(
        space, space.widen(further), pd.DataFrame(rows, columns=COLUMNS), verdict, (exported, wider)
    )


def searched_space(trials: Trials) -> Space:
    """The space without the margins that were added to ranges inferred from a table's values."""
    if not any(run.inferred for run in trials.runs.values()):
        return trials.space
    spans: dict[str, list[float]] = {}
    for item in trials.space.configspace_dict()["hyperparameters"]:
        if "pipeemb_guessed" in (item.get("meta") or ()):
            spans[item["name"]] = []
    for pipeline in trials.pipelines.values() if spans else ():
        for node in pipeline.walk():
            if node.name in spans:
                spans[node.name].append(float(node.value))
    parameters, changes = trials.space.parameters, {}
    for name, seen in spans.items():
        if seen and min(seen) < max(seen):
            name = name if name in parameters else name.removesuffix(NUMBER)
            words = [choice for choice in listed(parameters[name]) if not isinstance(choice, Range)]
            changes[name] = [*words, (min(seen), max(seen))]
    return trials.space.narrow(changes)


def _witnesses(
    own: Results, space: Space, known: Knowledge | None, surrogate: Surrogate | None
) -> list[Results]:
    rows = np.random.default_rng(0).permutation(len(own.ranks))[:_MOST_WEIGHED]
    columns = {name: Column(column.numbers[rows], column.words[rows]) for name, column in own.columns.items()}
    witnesses = [Results(own.axes, columns, own.ranks[rows], own.strong)]
    if known is not None and surrogate and surrogate.profiles:
        others = known.without(surrogate.left_out) if surrogate.left_out else known
        witnesses.append(known_results(others, surrogate.profiles.metric, space, own.axes))
    return witnesses


def _changes(cuts: Sequence[Cut]) -> dict[str, list[Any]]:
    """The cuts as `narrow` takes them."""
    by_axis: dict[Axis, list[Cut]] = {}
    for cut in cuts:
        by_axis.setdefault(cut.slice.axis, []).append(cut)
    changes = {}
    for axis, own in by_axis.items():
        ends = {"below": -np.inf, "above": np.inf} | {cut.slice.side: cut.slice.value for cut in own}
        dropped = {axis.word(cut.slice.value) for cut in own if cut.slice.side == "word"}
        words = [word for index, word in enumerate(axis.words) if index not in dropped]
        changes[axis.name] = words + [(ends["below"], ends["above"])] * bool(axis.marks)
    return changes
