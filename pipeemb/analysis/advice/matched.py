"""Advice on a user's own ranges of a model that the knowledge has measured."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.analysis.advice.result import COLUMNS, Advice
from pipeemb.culling.ranges import NO_EFFECT, review
from pipeemb.frames import ranked
from pipeemb.knowledge import Knowledge
from pipeemb.knowledge.matching import match
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials
from pipeemb.trials.importance import what_matters
from pipeemb.wording import counted

_FEWEST_TO_DISAGREE, _FEWEST_TO_CONFIRM, _SURE = 10, 30, 1.64


def advise_matched(
    trials: Trials, knowledge: Knowledge, fixed: Mapping[str, Any] | None, alone: Callable[[], Advice]
) -> Advice:
    """Where the trials do not bear the knowledge out, the changes are those that they suggest `alone`."""
    matter = what_matters(trials.observations).parameters
    if knowledge.space and set(matter) & set(match(knowledge.space, trials.space.dimensions, fixed).idle()):
        fixed = {"subsample_freq": 1, **(fixed or {})}  # the trials show that the user's code sets it
    surrogate, searched = Surrogate.fit(trials.space, knowledge, trials, fixed=fixed), trials.searched_space
    if reason := _why_alone(surrogate, trials, knowledge):
        advice = alone()
        found = review(surrogate, advice.space)
        idle = pd.DataFrame(
            [each.row() for each in found.changes if each.action == NO_EFFECT], columns=COLUMNS
        )
        others = advice.changes[
            (advice.changes["action"] != "no difference")
            | ~advice.changes["parameter"].isin(idle["parameter"])
        ]
        changes = pd.concat([others, idle], ignore_index=True)
        first = found.first if len(trials.objectives) == 1 else []
        return replace(advice, changes=changes, verdict=f"{reason} {advice.verdict}", first=first)
    found = review(surrogate, searched)
    space = trials.space.narrow(found.kept)
    results = f" and {counted(len(surrogate.losses), 'result')}" if surrogate.losses else ""
    return Advice(
        space,
        space.widen(found.further),
        pd.DataFrame([change.row() for change in found.changes], columns=COLUMNS),
        f"By the knowledge of {counted(found.datasets, 'dataset')}{results}, {found.verdict}.",
        found.spaces(searched),
        first=found.first,
    )


def _why_alone(surrogate: Surrogate, trials: Trials, knowledge: Knowledge) -> str | None:
    if len(trials.objectives) > 1:
        return f"The knowledge of {knowledge.name} is of one objective, so the trials alone decide."
    losses = np.array([*surrogate.losses.values()])
    if len(losses) < _FEWEST_TO_DISAGREE:
        return None
    expected = replace(surrogate, losses={}).predict(surrogate.losses)
    varies = len(set(losses)) > 1 and np.ptp(expected) > 0
    agreement = float(np.corrcoef(ranked(expected), ranked(losses))[0, 1]) if varies else 0.0
    # A few trials must refute the knowledge, and many must confirm it.
    needed = _SURE if len(losses) >= _FEWEST_TO_CONFIRM else -_SURE
    if agreement * np.sqrt(len(losses) - 1) > needed:
        return None
    return (
        f"The trials do not rank as the knowledge of {knowledge.name} expects "
        f"(rank correlation {agreement:.2f}), so they alone decide."
    )
