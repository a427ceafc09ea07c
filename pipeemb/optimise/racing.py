"""The race: a new pipeline runs on one fold after another, for as long as it keeps up with the incumbent."""

import math
from collections import deque
from collections.abc import Callable
from random import Random
from statistics import fmean, variance

from pipeemb.optimise.history import History
from pipeemb.pipeline import Pipeline

# One fold of a small dataset often gives two pipelines the same loss, which is no reason to drop either.
_FOLDS_TO_SETTLE_A_TIE = 4
_TIE = 1e-12
_FEWEST_COMPLETE, _MOST_COMPLETE = 3, 10
# By optimiser. SMAC as it comes runs every fold. A guide proposes only good pipelines, so they lie close.
PATIENCE = {"smac": math.inf, "guided": 1.5}


class Race:
    """Says which pipeline to fit on which fold. `challenger` gives a new pipeline, or None for no more.

    With `patience`, a pipeline may trail by that many standard deviations of what the remaining folds could
    make up. With an infinite one, only a failure ends a pipeline early.
    """

    def __init__(
        self, history: History, challenger: Callable[[], Pipeline | None], seed: int, patience: float = 0
    ) -> None:
        self._history, self._challenger, self._seed, self._patience = history, challenger, seed, patience
        self._entrants: dict[Pipeline, list[int]] = {}  # each with the folds that were not yet handed out
        self._complete: deque[Pipeline] = deque(maxlen=_MOST_COMPLETE)
        self.incumbent: tuple[Pipeline, float] | None = None

    def ask(self) -> tuple[Pipeline, int] | None:
        """The next fit, or None if there is none until a running one has been told."""
        pipeline = next(filter(self._may_go_on, self._entrants), None) or self._challenger()
        return None if pipeline is None else self.admit(pipeline)

    def admit(self, pipeline: Pipeline) -> tuple[Pipeline, int]:
        """The next fit of this pipeline, which may be new to the race."""
        return pipeline, self._enter(pipeline).pop(0)

    def expected_seconds(self, pipeline: Pipeline) -> float:
        """Nothing is known of a fit's time beforehand."""
        return 0.0

    def tell(self, pipeline: Pipeline, fold: int, loss: float | None, seconds: float = 0.0) -> float | None:
        """Returns the pipeline's mean loss if it has now become the incumbent."""
        history = self._history
        has_raced = history.losses.get(pipeline) or pipeline in history.failed
        waiting = self._entrants.get(pipeline, []) if has_raced else self._enter(pipeline)
        if fold in waiting:  # a stored evaluation, which nobody has asked for
            waiting.remove(fold)
        history.add(pipeline, fold, loss)
        losses, lead = history.losses[pipeline], self._lead(pipeline)
        if len(losses) == history.folds:
            self._complete.append(pipeline)
        hope = lead + self._allowance(history.folds - len(losses))
        is_behind = hope < -_TIE or (hope <= _TIE and len(losses) >= _FOLDS_TO_SETTLE_A_TIE)
        if history.has_ended(pipeline) or is_behind:
            self._entrants.pop(pipeline, None)
        if len(losses) < history.folds or lead <= _TIE:
            return None
        self.incumbent = pipeline, fmean(losses.values())
        return self.incumbent[1]

    def _enter(self, pipeline: Pipeline) -> list[int]:
        """A pipeline meets the folds in an order that is its own, and that survives a resume."""
        if pipeline not in self._entrants:
            self._entrants[pipeline] = list(range(self._history.folds))
            Random(f"{self._seed} {pipeline.id}").shuffle(self._entrants[pipeline])
        return self._entrants[pipeline]

    def _may_go_on(self, pipeline: Pipeline) -> bool:
        """Free workers may run ahead by as many folds as the pipeline has survived."""
        waiting, survived = len(self._entrants[pipeline]), len(self._history.losses[pipeline])
        return waiting > 0 and (self._patience == math.inf or self._history.folds - waiting < 2 * survived)

    def _lead(self, pipeline: Pipeline) -> float:
        """By how much its losses add up to less than the incumbent's on the same folds."""
        if self.incumbent is None:
            return float("inf")
        theirs = self._history.losses[self.incumbent[0]]
        return sum(theirs[fold] - loss for fold, loss in self._history.losses[pipeline].items())

    def _allowance(self, folds_left: int) -> float:
        """How far a pipeline may trail. Those that ran on all folds show how much of a gap is chance."""
        if not self._patience:
            return 0.0
        if self.incumbent is None or self._patience == math.inf or len(self._complete) < _FEWEST_COMPLETE:
            return math.inf
        theirs, losses = self._history.losses[self.incumbent[0]], self._history.losses
        others = (losses[pipeline] for pipeline in self._complete if pipeline != self.incumbent[0])
        chance = fmean(variance([loss - theirs[fold] for fold, loss in own.items()]) for own in others)
        return self._patience * math.sqrt(chance * folds_left)
