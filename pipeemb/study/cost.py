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
from pipeemb.knowledge.facts import Facts
from pipeemb.optimise.fits import Fits
from pipeemb.optimise.forecast import expected_fits
from pipeemb.optimise.plan import Budget
from pipeemb.optimise.stages import Stages
from pipeemb.pipeline import Pipeline
from pipeemb.progress import progress
from pipeemb.space.usual import draw
from pipeemb.study.design import Design
from pipeemb.study.ledger import Ledger
from pipeemb.study.running import open_ledgers, require_files
from pipeemb.surrogate import Profiles, Surrogate

_DRAWN, _PROBES = 1000, 12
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
            seconds = sum(_run_seconds(ledger, design.budget, sample, kind) for kind in kinds)
            seconds += _PER_DATASET if kinds and design.budget.trials else 0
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


def _run_seconds(ledger: Ledger, budget: Budget, sample: Callable[[], Likely], kind: str = "") -> float:
    limit = budget.seconds or math.inf
    if budget.trials is None:
        return limit
    optimiser = kind if kind == "guided" else ledger.design.optimiser
    seconds, stages = _timing(ledger, sample)
    fits = expected_fits(stages, budget.trials, optimiser)
    return min(limit, fits * (seconds + _PER_FIT) + budget.trials * _PER_TRIAL)


def _timing(ledger: Ledger, sample: Callable[[], Likely]) -> tuple[float, Stages]:
    """The mean time of a search's fits on a whole fold. A few are timed here, to scale the known times."""
    if ledger.fit_seconds is None:
        fits = Fits(ledger.design.space, ledger.read_data(), ledger.design.protocol)
        (likely, profiles), stages = sample(), fits.stages
        first = -len(stages.samples)

        def expected(stage: int) -> np.ndarray:
            facts = Facts.of(fits.train)._replace(rows=stages.rows_of(stage))
            in_proportion = np.full(len(likely), stages.rows_of(stage))
            is_timed = profiles and "log_seconds" in profiles.weights
            return profiles.for_data(facts).seconds(likely) if profiles and is_timed else in_proportion

        valid = (number for number, pipeline in enumerate(likely) if not fits.why_invalid(pipeline))
        probes, seconds = list(islice(valid, _PROBES)) or [0], 0.0
        with fits.start():
            for number in probes:
                fits.submit(likely[number], first, math.inf)
                if outcome := fits.next_done()[2]:
                    seconds += outcome.cpu_seconds or outcome.seconds
        mean = seconds / expected(first)[probes].sum() * expected(0).mean()
        ledger.save(fit_seconds=float(mean), stages=stages)
    return ledger.fit_seconds or 0.0, ledger.stages


def _likely(design: Design) -> Likely:
    """Pipelines such as searches fit, and what knows their fit times, if anything does."""
    drawn = draw(design.space, _DRAWN, design.protocol.seed)
    try:
        surrogate = Surrogate.fit(
            design.space, knowledge_for(design.space, None, design.knowledge, design.protocol.metric)
        )
    except NotApplicable:
        return drawn, None
    # Searches spend most of their fits on good pipelines, which are often slow ones.
    good = np.argsort(surrogate.predict(drawn))[: 1 + len(drawn) // 10]
    likely = [drawn[number] for number in good] + drawn[: len(good) // 2]
    Random(0).shuffle(likely)
    return likely, surrogate.profiles
