"""One run: hand SMAC's requests to the workers, and their outcomes to the store and back to SMAC."""

import math
import time
from collections.abc import Callable
from typing import Any

from pipeemb.evaluate.workers import Outcome
from pipeemb.optimise import dropping
from pipeemb.optimise.encoding import Encoding
from pipeemb.optimise.fits import Fits
from pipeemb.optimise.history import History
from pipeemb.optimise.plan import MAX_INVALID_IN_A_ROW, Budget, Plan
from pipeemb.optimise.proposals import Proposer
from pipeemb.optimise.racing import Race
from pipeemb.pipeline import Pipeline
from pipeemb.trials.store import Evaluation, Store


class Loop:
    """Continues the run `name` from wherever the store has it. Its `info` gains what it drops."""

    def __init__(
        self,
        name: str,
        plan: Plan,
        budget: Budget,
        fits: Fits,
        store: Store,
        info: dict[str, Any],
        why_invalid: Callable[[Pipeline], str | None],
    ) -> None:
        self._name, self._plan, self._budget = name, plan, budget
        self._fits, self._store, self._info, self._why_invalid = fits, store, info, why_invalid
        self._history = History(len(fits.folds))
        encoding = Encoding(plan.space)
        self._race = Race(encoding, self._history, self._challenger, plan.seed)
        self._proposer = Proposer(plan.space, encoding, self._history, plan.seed, plan.ranking)
        if info.get("dropped"):
            self._proposer.narrow(info["kept"])
        self._ended = "trials"
        self._step = 0
        self._charged: float = info["seconds"]
        self._started = time.monotonic()

    @property
    def _elapsed(self) -> float:
        """Time that passed, over all sittings, and time charged for landmarking and reused evaluations."""
        return self._charged + time.monotonic() - self._started

    def run(self, report: Callable[[float, str], None]) -> dict[str, Any]:
        """Returns the facts of how the run ended, for its info."""
        for evaluation in self._store.evaluations(self._name):
            self._absorb(evaluation)
            self._charged = max(self._charged, evaluation.elapsed)
        self._started = time.monotonic()
        self._search(report)
        history, incumbent = self._history, self._race.incumbent
        return {
            "ended": self._ended,
            "trials": len(history.failed.union(pipeline for pipeline, own in history.losses.items() if own)),
            "failed": len(history.failed),
            "invalid": len(history.invalid),
            "seconds": self._elapsed,
        } | ({"best": incumbent[0].text, "loss": incumbent[1]} if incumbent else {})

    def _search(self, report: Callable[[float, str], None]) -> None:
        workers = self._fits.workers
        while True:
            while workers.pending < workers.size and (fit := self._next_fit()):
                self._start(*fit)
                self._report(report)
            if not workers.pending:
                return
            pipeline, fold, outcome = self._fits.next_done()
            if outcome is None:
                self._ended = "seconds"
            else:
                self._record(pipeline, fold, outcome)
            self._report(report)

    def _next_fit(self) -> tuple[Pipeline, int] | None:
        if self._seconds_for_a_fit() <= 0:
            self._ended = "seconds"
            return None
        return self._race.ask()

    def _seconds_for_a_fit(self) -> float:
        """The clock stops no race until there is an incumbent, so that a short run still has a result."""
        return self._budget.seconds_left(self._elapsed) if self._race.incumbent else math.inf

    def _start(self, pipeline: Pipeline, fold: int) -> None:
        allowed = self._seconds_for_a_fit()
        observed = self._store.earlier(pipeline, fold)
        if observed is None:
            self._charged -= self._fits.wait_for_workers()
            self._fits.submit(pipeline, fold, allowed)
            return
        outcome = Outcome(*observed)
        cost = outcome.seconds / self._fits.workers.size  # it would have held up one worker of several
        self._charged += min(cost, max(allowed, 0))
        if cost <= allowed:
            self._record(pipeline, fold, outcome, reused=True)

    def _challenger(self) -> Pipeline | None:
        """A new pipeline that is worth fitting. Invalid ones on the way are recorded, and are free."""
        while not (reason := self._reason_to_stop()):
            pipeline = self._propose()
            if pipeline is None:
                reason = "exhausted"
                break
            problem = self._why_invalid(pipeline)
            if problem is None:
                self._history.start(pipeline)
                return pipeline
            self._record(pipeline, None, Outcome("invalid", None, 0.0, problem))
        self._ended = reason
        return None

    def _reason_to_stop(self) -> str | None:
        if len(self._history.losses) >= (self._budget.trials or math.inf):
            return "trials"
        if self._history.losses and self._budget.seconds_left(self._elapsed) <= 0:
            return "seconds"
        return "invalid" if self._history.invalid_in_a_row >= MAX_INVALID_IN_A_ROW else None

    def _propose(self) -> Pipeline | None:
        if self._plan.drop_to is not None:
            self._drop_predictors(self._plan.drop_to)
        if self._plan.optimiser == "random":
            return self._proposer.at_random()
        surveying = self._plan.drop_to is not None and self._share_used() < dropping.ROUNDS[0]
        return self._proposer.guided(surveying)

    def _drop_predictors(self, final: int) -> None:
        space = self._proposer.space
        keep = dropping.number_to_keep(len(self._plan.space.predictors), final, self._share_used())
        if keep >= len(space.predictors):
            return
        losses = dropping.best_losses(space, self._history.estimates())
        kept = dropping.survivors(space, losses, keep, self._plan.ranking)
        known = {name: loss for name, loss in losses.items() if loss < math.inf}
        when = {"step": self._step, "trials": len(self._history.losses)}
        dropped = [
            {"predictor": name, **when, "tried": name in losses, "loss": known.get(name)}
            for name in space.predictors
            if name not in kept
        ]
        self._info.update(kept=kept, dropped=self._info.get("dropped", []) + dropped)
        self._store.set_info(self._name, self._info)
        self._proposer.narrow(kept)

    def _record(self, pipeline: Pipeline, fold: int | None, outcome: Outcome, reused: bool = False) -> None:
        status, loss, seconds, error = outcome[:4]
        evaluation = Evaluation(
            pipeline, fold, self._fits.seed, status, loss, seconds, error, self._elapsed, reused
        )
        incumbent_loss = self._absorb(evaluation)
        self._store.add(self._name, self._step, evaluation, incumbent_loss)

    def _absorb(self, evaluation: Evaluation) -> float | None:
        self._step += 1
        if evaluation.fold is None:
            self._history.add(evaluation.pipeline, None, None)
            return None
        return self._race.tell(evaluation.pipeline, evaluation.fold, evaluation.loss)

    def _share_used(self) -> float:
        return self._budget.share_used(len(self._history.losses), self._elapsed)

    def _report(self, report: Callable[[float, str], None]) -> None:
        total = self._budget.trials or self._budget.seconds or 1
        unit = "pipelines" if self._budget.trials else "seconds"
        best = f", best loss {self._race.incumbent[1]:.4f}" if self._race.incumbent else ""
        report(min(1.0, self._share_used()) * total, unit + best)
