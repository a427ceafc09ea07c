"""What the rest of a study will cost."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from random import Random

import numpy as np
import pandas as pd

from pipeemb.errors import NotApplicable
from pipeemb.files import PathLike
from pipeemb.knowledge import knowledge_for
from pipeemb.optimise.fits import Fits
from pipeemb.optimise.plan import Budget
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress
from pipeemb.space.usual import draw
from pipeemb.study.design import Design
from pipeemb.study.ledger import Ledger
from pipeemb.study.running import open_ledgers, require_files
from pipeemb.surrogate import Profiles, Surrogate

_DRAWN, _PROBES = 1000, 12
_FOLDS_PER_CHALLENGER = 1.5  # most lose the race on their first fold
_INCUMBENTS = 3  # and these few run on every fold
_GUIDED_SHARE = 0.7  # of all folds, in its more patient race
# Seconds beside the fits themselves: for a proposal, to hand over and store a fit, and to start on a dataset.
_PER_TRIAL, _PER_FIT, _PER_DATASET = 0.03, 0.01, 3.0

Likely = tuple[list[Pipeline], Profiles | None]


def estimate_cost(design: Design, out: PathLike, datasets: Sequence[str] = ()) -> pd.DataFrame:
    """A row per dataset: the runs left, and their hours on one worker.

    A budget in seconds needs no data. For one in trials, a few pipelines are timed on each dataset.
    """
    ledgers, rows = open_ledgers(design, out, datasets), []
    if design.budget.trials:
        require_files(design, ledgers)
    sample = cache(lambda: _likely(design))
    with progress("Estimating the cost", len(ledgers)) as report:
        for ledger in ledgers:
            kinds, r30 = [plan.kind for plan, _ in ledger.pending], design.r30_budget
            awaits_r30 = kinds.count("r30") == len(design.seeds)
            seconds = sum(_run_seconds(ledger, design.budget, sample, kind == "guided") for kind in kinds)
            if kinds and design.budget.trials:
                seconds += _PER_DATASET * (1 + ("narrowed" in kinds))  # narrowing takes about as long
            rows.append(
                {
                    "dataset": ledger.source.name,
                    "runs_left": len(kinds),
                    "hours": seconds / 3600,
                    "r30_hours": _run_seconds(ledger, r30, sample) / 3600 if r30 and awaits_r30 else 0.0,
                }
            )
            report(len(rows), ledger.source.name)
    return pd.DataFrame(rows)


def _run_seconds(ledger: Ledger, budget: Budget, sample: Callable[[], Likely], guided: bool = False) -> float:
    limit = budget.seconds or math.inf
    if budget.trials is None:
        return limit
    folds = ledger.design.protocol.folds
    raced = budget.trials * _FOLDS_PER_CHALLENGER + _INCUMBENTS * folds
    fits = (
        min(max(raced, guided * _GUIDED_SHARE * budget.trials * folds), budget.trials * folds) + 1
    )  # the test
    return min(limit, fits * (_fit_seconds(ledger, sample) + _PER_FIT) + budget.trials * _PER_TRIAL)


def _fit_seconds(ledger: Ledger, sample: Callable[[], Likely]) -> float:
    """The mean time of the fits that a search will make. A few are timed here, to scale the known times."""
    if ledger.fit_seconds is None:
        space, protocol = ledger.design.space, ledger.design.protocol
        fits = Fits(space, ledger.read_data(), protocol)
        likely, profiles = sample()
        expected = profiles.seconds(likely, len(fits.folds[0][0])) if profiles else np.ones(len(likely))
        valid = (number for number, pipeline in enumerate(likely) if not fits.why_invalid(pipeline))
        probes, seconds = list(islice(valid, _PROBES)) or [0], 0.0
        with fits.start():
            for number in probes:
                fits.submit(likely[number], 0, math.inf)
                if outcome := fits.next_done()[2]:
                    seconds += outcome.cpu_seconds or outcome.seconds
        ledger.save(fit_seconds=float(seconds / expected[probes].sum() * expected.mean()))
    return ledger.fit_seconds or 0.0


def _likely(design: Design) -> Likely:
    """Pipelines such as searches fit, and what knows their fit times, if anything does."""
    drawn = draw(design.space, _DRAWN, design.protocol.seed)
    try:
        surrogate = Surrogate.fit(design.space, knowledge_for(design.space, None, design.knowledge))
    except NotApplicable:
        return drawn, None
    # Searches spend most of their fits on good pipelines, which are often slow ones.
    good = np.argsort(surrogate.predict(drawn))[: 1 + len(drawn) // 10]
    likely = [drawn[number] for number in good] + drawn[: len(good) // 2]
    Random(0).shuffle(likely)
    return likely, surrogate.profiles
