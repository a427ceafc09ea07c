"""One run: hand the race's requests to the workers, and their outcomes to the store and back to the race."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from pipeemb.evaluate.workers import Outcome
from pipeemb.optimise import dropping
from pipeemb.optimise.fits import Fits
from pipeemb.optimise.guided import Guide
from pipeemb.optimise.history import History
from pipeemb.optimise.ladder import Ladder
from pipeemb.optimise.plan import DEFAULT_TRIALS, MAX_INVALID_IN_A_ROW, Budget, Plan
from pipeemb.optimise.proposals import ForestProposer, at_random
from pipeemb.optimise.racing import PATIENCE, Race
from pipeemb.pipeline import Pipeline
from pipeemb.trials.run import Drop, Run
from pipeemb.trials.store import Evaluation, Store
from pipeemb.wording import as_figure


class Loop:
    """Continues a run from wherever the store has it."""

    def __init__(self, run: Run, plan: Plan, budget: Budget, fits: Fits, store: Store) -> None:
        self._run, self._plan, self._budget, self._fits, self._store = run, plan, budget, fits, store
        self._history = history = History(fits.stages.folds, len(fits.stages.samples))
        self._race = (
            Ladder(history, self._challenger, plan.seed, self._seconds_of_fits_left)
            if fits.stages.samples
            else Race(history, self._challenger, plan.seed, PATIENCE.get(plan.optimiser, 0))
        )
        self._space = plan.space.restrict(run.kept) if run.dropped else plan.space
        self._proposer = self._new_proposer()
        self._ended = "trials"
        self._step = 0
        self._charged = run.seconds or 0.0
        self._started = time.monotonic()

    def _new_proposer(self) -> Callable[[], Pipeline | None]:
        """What gives the next new pipeline of the present space, or None if there is none."""
        plan, space, history = self._plan, self._space, self._history
        if plan.optimiser == "random":
            return lambda: at_random(space, history, plan.seed)
        if plan.optimiser == "smac":
            from pipeemb.optimise.stock_smac import StockSmac

            return StockSmac(space, history, plan.seed, self._budget.trials or DEFAULT_TRIALS).propose
        if plan.optimiser == "guided":
            assert plan.surrogate is not None
            guide = Guide(space, plan.surrogate, plan.seed, lambda pipeline: not self._why_invalid(pipeline))
            return lambda: guide.propose(history.estimates(), history) or at_random(space, history, plan.seed)
        forest = ForestProposer(plan, space, history)
        return lambda: forest.propose(plan.drop_to is not None and self._share_used() < dropping.ROUNDS[0])

    def _why_invalid(self, pipeline: Pipeline) -> str | None:
        return self._fits.why_invalid(pipeline) if self._plan.validity else None

    @property
    def _elapsed(self) -> float:
        """Time that passed, over all sittings, and time charged for landmarking and reused evaluations."""
        return self._charged + time.monotonic() - self._started

    def run(self, report: Callable[[float, str], None]) -> Run:
        """Returns the run as it ended."""
        for evaluation in self._store.evaluations(self._run.name):
            self._absorb(evaluation)
            self._charged = max(self._charged, evaluation.elapsed)
        self._started = time.monotonic()
        self._search(report)
        history, (best, loss) = self._history, self._race.incumbent or (None, None)
        return replace(
            self._run,
            ended=self._ended,
            trials=len(history.fitted),
            failed=len(history.failed),
            invalid=len(history.invalid),
            seconds=self._elapsed,
            best=best.text if best else None,
            loss=loss,
        )

    def _search(self, report: Callable[[float, str], None]) -> None:
        workers = self._fits.workers
        while True:
            while workers.pending < workers.size and (fit := self._next_fit()):
                self._start(*fit)
                self._report(report)
            if not workers.pending:
                return
            pipeline, stage, outcome = self._fits.next_done()
            if outcome is None:
                self._ended = "seconds"
            else:
                self._record(pipeline, stage, outcome)
            self._report(report)

    def _next_fit(self) -> tuple[Pipeline, int] | None:
        if self._seconds_for_a_fit() <= 0:
            self._ended = "seconds"
            return None
        return self._race.ask()

    def _seconds_for_a_fit(self) -> float:
        """The clock stops no race until there is an incumbent, so that a short run still has a result."""
        return self._budget.seconds_left(self._elapsed) if self._race.incumbent else math.inf

    def _seconds_of_fits_left(self) -> float:
        """Further workers help little at the end, when one pipeline is left."""
        return self._budget.seconds_left(self._elapsed) * min(self._fits.workers.size, 1.5)

    def _start(self, pipeline: Pipeline, stage: int) -> None:
        allowed, limit = self._seconds_for_a_fit(), self._fits.workers.time_limit
        observed = self._store.earlier(pipeline, *self._fits.stages.stored(stage))
        is_new_to_folds = not self._history.losses.get(pipeline)
        if (
            observed is None
            and is_new_to_folds
            and (expected := self._race.expected_seconds(pipeline)) > limit
        ):
            why = (
                f"Given up, as its times on samples predict {expected:.0f} s on "
                f"{self._fits.stages.rows:,} rows, and the limit is {limit:g} s"
            )
            self._record(pipeline, stage, Outcome("timeout", None, 0.0, why))
            return
        if observed is None:
            self._charged -= self._fits.wait_for_workers()
            self._fits.submit(pipeline, stage, allowed)
            return
        outcome = Outcome(*observed)
        cost = outcome.seconds / self._fits.workers.size  # it would have held up one worker of several
        self._charged += min(cost, max(allowed, 0))
        if cost <= allowed:
            self._record(pipeline, stage, outcome, reused=True)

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
        return (
            next((each for each in self._plan.first if each not in self._history), None) or self._proposer()
        )

    def _drop_predictors(self, final: int) -> None:
        space = self._space
        keep = dropping.number_to_keep(len(self._plan.space.predictors), final, self._share_used())
        if keep >= len(space.predictors):
            return
        losses = dropping.best_losses(space, self._history.estimates())
        kept = dropping.survivors(space, losses, keep, self._plan.ranking)
        known = {name: loss for name, loss in losses.items() if loss < math.inf}
        step, trials = self._step, len(self._history.losses)
        dropped = [
            Drop(predictor=name, step=step, trials=trials, tried=name in losses, loss=known.get(name))
            for name in space.predictors
            if name not in kept
        ]
        self._run = self._store.save_run(
            replace(self._run, kept=kept, dropped=[*self._run.dropped, *dropped])
        )
        self._space = space.restrict(kept)
        self._proposer = self._new_proposer()

    def _record(self, pipeline: Pipeline, stage: int | None, outcome: Outcome, reused: bool = False) -> None:
        status, loss, seconds, error = outcome[:4]
        fold, budget = (None, None) if stage is None else self._fits.stages.stored(stage)
        evaluation = Evaluation(
            pipeline, fold, self._fits.seed, status, loss, seconds, error, self._elapsed, reused, budget
        )
        incumbent_loss = self._absorb(evaluation)
        self._store.add(self._run.name, self._step, evaluation, incumbent_loss)

    def _absorb(self, evaluation: Evaluation) -> float | None:
        self._step += 1
        if evaluation.fold is None:
            self._history.add(evaluation.pipeline, None, None)
            return None
        stage = self._fits.stages.stage_of(evaluation.fold, evaluation.budget)
        return self._race.tell(evaluation.pipeline, stage, evaluation.loss, evaluation.seconds)

    def _share_used(self) -> float:
        return self._budget.share_used(len(self._history.losses), self._elapsed)

    def _report(self, report: Callable[[float, str], None]) -> None:
        total = self._budget.trials or self._budget.seconds or 1
        unit = "pipelines" if self._budget.trials else "seconds"
        best = f", best loss {as_figure(self._race.incumbent[1])}" if self._race.incumbent else ""
        report(min(1.0, self._share_used()) * total, unit + best)
