"""How much fitting a run takes, and from that how long the rest of some runs will take."""

import time
from collections.abc import Mapping

from pipeemb.optimise.fits import Fits
from pipeemb.optimise.plan import Budget
from pipeemb.optimise.stages import GROWTH, Stages
from pipeemb.progress import note

_FOLDS_PER_CHALLENGER = 1.5  # most lose the race on their first fold
_INCUMBENTS = 3  # and these few run on every fold
_SHARE_IF_PATIENT = {"guided": 0.7, "smac": 1.0}  # of all folds
_FIRST_SECONDS, _WORTH_SAYING = 8.0, 30.0
_EFFICIENCY = 0.7  # of each further worker, as fits wait for one another's results


def expected_fits(stages: Stages, trials: int, optimiser: str) -> float:
    """The work of a run with its test, as so many fits on a whole fold."""
    folds = stages.folds
    if stages.samples:
        entrants, work = float(trials), 1.5
        for rows in stages.samples:
            work += entrants * rows / stages.rows
            entrants = min(entrants, entrants // GROWTH + 1)
        return work + folds + (entrants - 1) * _FOLDS_PER_CHALLENGER
    raced = trials * _FOLDS_PER_CHALLENGER + _INCUMBENTS * folds
    return min(max(raced, _SHARE_IF_PATIENT.get(optimiser, 0) * trials * folds), trials * folds) + 1


class Forecast:
    """Says how long some runs will still take: after their first seconds, and again after each run."""

    def __init__(self, fits: Fits, optimisers: Mapping[str, str], budget: Budget) -> None:
        self._fits, self._budget, self._started = fits, budget, time.monotonic()
        self._left = dict(optimisers)  # by the name of the run
        self._work_before = fits.work
        self._is_due = True

    def update(self, run: str) -> None:
        fits = self._fits
        if not self._is_due or not fits.work or time.monotonic() - self._started < _FIRST_SECONDS:
            return
        self._is_due, seconds = False, 0.0
        pace = fits.seconds / fits.work / (1 + _EFFICIENCY * (fits.workers.size - 1))
        for name, optimiser in self._left.items():
            work = expected_fits(fits.stages, self._budget.trials or 10**6, optimiser)
            done = fits.work - self._work_before if name == run else 0
            seconds += min(max(work - done, work / 4) * pace, self._budget.seconds_left(done * pace))
        if seconds > _WORTH_SAYING:
            note(f"By the fits so far, the rest will take roughly {duration(seconds)}.")

    def finish(self, run: str) -> None:
        self._left.pop(run, None)
        self._work_before, self._is_due = self._fits.work, True


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 100 * 60 else f"{seconds / 3600:.1f} hours"
