"""From the trials in hand, a better space for the next ones."""

from collections.abc import Mapping, Sequence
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
from pipeemb.meta.knowledge import Knowledge
from pipeemb.meta.reading import read_knowledge
from pipeemb.meta.surrogate import Surrogate
from pipeemb.meta.surrogate.sampling import draw
from pipeemb.space import Range, Space
from pipeemb.space.choices import bounds, listed
from pipeemb.space.helpers import NUMBER
from pipeemb.trials import Trials

__all__ = ["Advice", "advise"]

_PROBES_PER_PARAMETER, _FEWEST_PROBES, _MOST_PROBES = 60, 1500, 6000
_MOST_LEARNT = 2000  # trials; more of them move no cut
_SPARED = 3


def advise(
    trials: Trials, knowledge: Knowledge | PathLike | None = None, *, matters: Matters | None = None
) -> Advice:
    """What to cut from the trials' space, where to widen it, and what made no difference.

    A part is cut only if it was tried, did worse, and holds next to none of the pipelines that are
    predicted to be good. The best trials stay. With `knowledge`, results on other datasets count too.
    `matters` spares working out again which parameters matter.
    """
    require(trials, Trials, "The trials", "Read a run with pe.read_trials.")
    require(matters, Matters | None, "`matters`")
    known = None if knowledge is None else read_knowledge(knowledge)
    matters = matters or what_matters(trials)
    searched = _searched(trials)
    axes = axes_of(searched)
    own = Results(axes, columns_of(matters.pipelines, trials.space, axes), matters.ranks, matters.parameters)
    cuts, verdict, has_skill = _cuts(trials, searched, matters, own, known)

    space, exported = (whole.narrow(_changes(cuts)) for whole in (trials.space, searched))
    left = exported.parameters
    cuts = [cut for cut in cuts if cut.slice.axis.name in left or cut.slice.axis.name in searched.roles]
    pressing = [
        pressure
        for name, column in own.columns.items()
        if has_skill and name in left
        for pressure in pressures(axes[name], column, own.ranks, name in matters.parameters)
        if pressure.bound in (bounds(left[name]) or ())
    ]
    further: dict[str, tuple[float, float]] = {}
    for pressure in pressing:
        low, high = further.get(name := pressure.axis.name, (pressure.bound, pressure.bound))
        further[name] = min(low, pressure.further), max(high, pressure.further)
    wider = exported.widen(further)

    noted = {*matters.parameters, *further, *(cut.slice.axis.name for cut in cuts)}
    idle = [name for name in own.columns if name in left and name not in noted]
    rows = [
        *wording.cut_rows(cuts, own, exported),
        *(wording.widen_row(pressure, wider) for pressure in pressing),
        *filter(None, (wording.idle_row(axes[name], own.columns[name], own.ranks) for name in idle)),
    ]
    return Advice(
        space, space.widen(further), pd.DataFrame(rows, columns=COLUMNS), verdict, (exported, wider)
    )


def _searched(trials: Trials) -> Space:
    """The space without the margins that were added to ranges inferred from a table's values."""
    if not any(run.inferred for run in trials.runs.values()):
        return trials.space
    spans = {}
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


def _cuts(
    trials: Trials, space: Space, matters: Matters, own: Results, known: Knowledge | None
) -> tuple[list[Cut], str, bool]:
    """The cuts, the verdict, and whether there is a pattern to advise from."""
    count = len(own.ranks)
    if not own.columns or (count < 2 and known is None):
        return [], wording.verdict(count, None, False, 1, 0), False
    rows = np.sort(np.random.default_rng(0).permutation(count)[:_MOST_LEARNT])
    witnesses = [Results(own.axes, _rows(own.columns, rows), own.ranks[rows], own.strong)]
    if known is None:
        model = Surrogate.fit(space, trials={matters.pipelines[row]: own.ranks[row] for row in rows})
    else:
        model = Surrogate.fit(space, known, trials)
        assert model.profiles
        others = known.without(model.left_out) if model.left_out else known
        witnesses.append(known_results(others, model.profiles.metric, space, own.axes))
    cuts, share_left = [], 1.0
    if model.has_skill:
        probes = draw(
            space, int(np.clip(_PROBES_PER_PARAMETER * len(own.axes), _FEWEST_PROBES, _MOST_PROBES))
        )
        best = [matters.pipelines[row] for row in np.argsort(own.ranks, kind="stable")[:_SPARED]]
        best += map(trials.pipeline, trials.finals["pipeline_id"])
        cuts, left = choose_cuts(
            own.axes,
            columns_of(probes, space, own.axes),
            model.predict(probes),
            columns_of(best, trials.space, own.axes),
            witnesses,
        )
        share_left = float(left.mean())
    verdict = wording.verdict(count, model.skill, model.has_skill, share_left, witnesses[-1].datasets)
    return cuts, verdict, model.has_skill


def _rows(columns: Mapping[str, Column], rows: np.ndarray) -> dict[str, Column]:
    return {name: Column(column.numbers[rows], column.words[rows]) for name, column in columns.items()}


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
